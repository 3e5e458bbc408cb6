"""What the encoders are fine-tuned on. None of this needs torch."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tutee
from tests.encoders.tiny import write_tiny_bert
from tutee.core.data import Document, Example
from tutee.core.errors import TuteeError
from tutee.core.lessons import NOWHERE, Lesson, Targets, each_word
from tutee.core.schema import Question, Schema
from tutee.encoders.architecture import WINDOW
from tutee.encoders.checkpoint import read_checkpoint
from tutee.encoders.pieces import Splitter
from tutee.encoders.tuning.batches import pack, word_windows
from tutee.kinds.slots.lessons import slot_lessons
from tutee.kinds.slots.value import Asked, Choice, Relation, Slots, Span
from tutee.kinds.trees.lessons import tree_lessons
from tutee.kinds.trees.tokens import document_of
from tutee.kinds.trees.value import Constituent, Tree

MARA, OXO, BO = Span(0, 10, "person"), Span(16, 19, "company"), Span(0, 2, "person")
LEFT = Example(Document("1", "Mara Quill left Oxo."), Slots((MARA, OXO), relations=(Relation(OXO, MARA, "employs"),)))
SANG = Example(Document("2", "Bo sang"), Slots((BO,)), known_labels=frozenset({"person"}))


def by_head(lesson):
    return {targets.head: targets for targets in lesson.targets}


def test_tags_and_relations_follow_the_spans_that_are_swapped():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(40):
        lesson, _ = slot_lessons([LEFT, SANG], Schema(relations=("employs",)), rng).of_words
        tags, relations = by_head(lesson)["spans"], by_head(lesson)["relations"]
        seen.add((" ".join(lesson.words), tuple(tags.classes), tuple(relations.words[0])))
        assert relations.classes.tolist() == [[False, True]]
    assert seen == {
        ("Mara Quill left Oxo .", (3, 4, 0, 1, 0), (0, 1, 3, 3)),
        ("Bo left Oxo .", (3, 0, 1, 0), (0, 0, 2, 2)),
    }


def test_what_nobody_was_asked_is_not_taught_as_absent():
    topic = Question("topic", ("jobs", "music"))
    asked = Example(Document("3", "La la"), Slots(choices=(Choice(Asked("topic"), ("music",)),), spans_known=False))
    lessons = slot_lessons([LEFT, SANG, asked], Schema(True, ("employs",), (topic,)), np.random.default_rng(0))
    assert [list(by_head(lesson)) for lesson in lessons.of_words] == [["spans", "relations"], ["spans"]]
    assert by_head(lessons.of_words[1])["spans"].known.tolist() == [True, False, False, True, True]
    assert [(lesson.words, lesson.targets[0].classes.tolist()) for lesson in lessons.of_sentences] == [
        (("La la",), [1])
    ]


def test_every_span_of_a_tree_is_classified_by_the_words_at_its_ends():
    words = ("The", "dog", "ran")
    tree = Tree.from_spans(words, [Constituent(0, 2, "NP"), Constituent(2, 3, "VP"), Constituent(0, 3, "S")])
    phrases = by_head(tree_lessons([Example(document_of("1", words), tree)])[0])["phrases"]
    found = {tuple(seen_by): label for seen_by, label in zip(phrases.words, phrases.classes, strict=True) if label}
    assert len(phrases.words) == 6
    assert found == {(NOWHERE, 0, 1, 2): 1, (1, 2, 2, NOWHERE): 2, (NOWHERE, 0, 2, NOWHERE): 3}


@pytest.fixture(scope="module")
def splitter(tmp_path_factory):
    return Splitter(read_checkpoint(write_tiny_bert(tmp_path_factory.mktemp("bert"))).tokenizer)


@given(st.lists(st.tuples(st.integers(1, 20), st.integers(1, 120)), min_size=1, max_size=4))
def test_a_long_text_is_cut_into_windows_in_which_each_word_keeps_its_target(splitter, runs):
    words = tuple("x" * length for length, count in runs for _ in range(count))
    sizes = np.array([min(len(word), 16) for word in words])
    targets = Targets("size", each_word(len(words)), sizes, np.ones(17, np.bool_))
    windows = word_windows([Lesson(words, (targets,))], splitter)
    assert all(len(window.pieces) <= WINDOW + 2 for window in windows)
    batch = pack(windows)
    rows = batch.heads["size"]
    assert (batch.pooling > 0).sum(axis=1)[rows.words[:, 0]].tolist() == rows.classes.tolist() == sizes.tolist()


def test_without_the_extra_tuning_says_what_to_install(monkeypatch):
    monkeypatch.setattr("tutee.training.tuning.find_spec", lambda name: None)
    with pytest.raises(TuteeError, match=r"tutee\[tune\]"):
        tutee.train("slots", [{"text": "Oslo", "spans": []}], tune=True)
