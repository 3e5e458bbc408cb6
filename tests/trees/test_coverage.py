from dataclasses import dataclass

import pytest

from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Evidence, Part, Prediction
from tutee.selection.auto import Auto
from tutee.selection.strategy import QueryContext
from tutee.training.trainer import make_trainer

# Each sentence's doubtful phrase, by its words' positions, and its certainty.
DOUBTS = {
    "Whence , then , such thunder ?": ((0, 1), 0.3),
    "She cut the rope with a knife .": ((4, 7), 0.4),
    "He hit the nail with a stone .": ((4, 7), 0.4),
    "We ate the soup with a spoon .": ((4, 7), 0.4),
    "The ferry left early .": ((0, 2), 1.0),
}


@dataclass
class Doubter:
    doubts: dict

    def predict(self, documents):
        found = [self.doubts[document.text] for document in documents]
        return [Prediction(None, certainty, {Part("PP", span): Evidence(certainty)}) for span, certainty in found]


def chosen(encoder, doubts, size):
    strategy = Auto(QueryContext(make_trainer(TrainingConfig("trees", encoder=encoder)), Doubter(doubts), []))
    documents = [Document(text, text) for text in doubts]
    return [choice.position for choice in strategy.choose(documents, strategy.priorities(documents), size)]


def test_without_an_encoder_the_most_doubt_for_the_work_comes_first():
    assert chosen("none", DOUBTS, 1) == [0]


def test_a_doubt_that_others_share_comes_before_a_greater_odd_one():
    order = chosen("english", DOUBTS, 9)
    assert order[0] in (1, 2, 3) and order[-1] == 4 and sorted(order) == list(range(5))


@pytest.mark.parametrize("doubts", [{}, {"Fog .": ((0, 1), 1.0)}])
def test_a_pool_with_no_doubts_is_still_served(doubts):
    assert chosen("english", doubts, 3) == list(range(len(doubts)))
