"""A released `beam` model's weights belong to the feature keys of its release, so those keys must never change."""

from hashlib import sha256
from pathlib import Path
from random import Random

import numpy as np

from tutee.core.kind import Reading
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.forms.learners.beam import transitions
from tutee.kinds.forms.learners.beam.extraction import next_step, word_features
from tutee.kinds.forms.learners.beam.features import CROSSES, TABLE_STARTS
from tutee.kinds.forms.words import question_words
from tutee.training.model_file import read_model

RELEASED_KEYS = "e2817f980c6f3451"


def keys_on_a_random_walk(featuriser, document, random):
    """Integers only, so that every processor gives the same."""
    words, templates = question_words(document), featuriser.grammar.table
    vectors = np.zeros((len(words), len(featuriser.pca.mean)), np.int8)
    question = featuriser.read(document, vectors, featuriser.lexicon.names.matches(words))
    yield word_features(question.words.table, CROSSES, TABLE_STARTS)[0]
    state = transitions.first_state(len(words), 30)
    for _ in range(30):
        keys, _, choices, _, low, high = next_step(
            state, templates, question.words.table, question.mentions, CROSSES, TABLE_STARTS
        )
        yield keys
        if not len(choices) or state[transitions.COUNTS, transitions.OPEN_GOAL] == transitions.FINISHED:
            return
        output = 3 if state[transitions.COUNTS, transitions.STEPS] == 0 else random.randrange(low, high)  # answer(V,G)
        transitions.advance(state, templates, question.mentions, random.choice(choices), output)


def test_the_features_are_those_that_released_models_were_trained_on():
    _, model = read_model(Path(__file__).parent / "models-1" / "beam.tutee")
    digest, random = sha256(), Random(0)
    for item in FORMS.read_pool(FORMS.sample.pool, Reading()):
        for keys in keys_on_a_random_walk(model.featuriser, item.document, random):
            digest.update(keys.tobytes())
    assert digest.hexdigest()[:16] == RELEASED_KEYS, (
        "Users' models would now look up the wrong weights. Give a new feature a cross of its own, keep the old ones "
        "for the models that have them, and leave this digest as it is."
    )
