"""From labelled questions to a model: analyse the forms, replay their steps, and train a few networks on those."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Example
from tutee.core.learner import Floats, Resources
from tutee.kinds.forms.facts import read_facts
from tutee.kinds.forms.learners.alignment import Anchors, align, meanings, name_words, ubiquitous
from tutee.kinds.forms.learners.beam import transitions
from tutee.kinds.forms.learners.beam.ensemble import Derivation, make_batch, train_ensemble
from tutee.kinds.forms.learners.beam.grammar import Grammar
from tutee.kinds.forms.learners.beam.lexicon import (
    NAME,
    PLAIN,
    Lexicon,
    Senses,
    constant_entry,
    constant_role,
    count_senses,
    word_entries,
)
from tutee.kinds.forms.learners.beam.model import BeamModel, encode
from tutee.kinds.forms.learners.beam.pca import Pca
from tutee.kinds.forms.learners.beam.priors import Priors
from tutee.kinds.forms.learners.beam.questions import Featuriser, LeftOut, spelling_of
from tutee.kinds.forms.learners.beam.reranking import patterns
from tutee.kinds.forms.learners.names import SPELLINGS, Match, covered
from tutee.kinds.forms.learners.templates import Goal, Pair, all_goals, analyse
from tutee.kinds.forms.options import facts_of
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.terms import Term

MASKED_SHARE = 0.2  # The share of questions that are shown a second time, with their names masked as unseen words.


def train(examples: Sequence[Example[Term]], resources: Resources) -> BeamModel:
    rng = np.random.default_rng(resources.seed)
    pairs, names = analyse(examples, read_facts(facts_of(resources)))
    common = _leaders(pairs)
    pairs = [pair._replace(goals=_common_first(pair.goals, common)) for pair in pairs]
    anchors = align(pairs, resources.encoder)
    entries = [list(_entries(pair, found)) for pair, found in zip(pairs, anchors, strict=True)]
    encoded = encode([example.document for example in examples], resources.encoder)
    grammar = Grammar.of(pairs)
    phrases = [name_words(template) for template in grammar.templates]
    meant = meanings(phrases, resources.encoder) if resources.encoder else np.zeros((len(phrases), 0), np.float32)
    lexicon = Lexicon(count_senses(entry for own in entries for entry in own), names)
    pca = Pca.of(np.concatenate(encoded), rng)
    sums = sum(map(partial(_anchor_sums, grammar, pca), pairs, anchors, encoded, strict=True))
    featuriser = Featuriser(grammar, lexicon, pca, Priors(grammar, meant, np.asarray(sums)), *_copying(pairs))
    derivations, masked = [], []
    for pair, found, own, vectors in zip(pairs, anchors, entries, encoded, strict=True):
        derive = partial(_derive, featuriser, pair, found, vectors, count_senses(own))
        derivations.append(derive(mask_names=False))
        if _constants(pair) and rng.random() < MASKED_SHARE:
            masked.append(derive(mask_names=True))
    keys, batch = make_batch(derivations + masked, grammar.table)
    return BeamModel(
        resources.encoder,
        featuriser,
        keys,
        train_ensemble(batch, len(keys), rng),
        Counter(pattern for question, steps, _ in derivations for pattern in patterns(steps, question)),
        10 + 3 * max(len(derivation.steps) for derivation in derivations) // 2,
        Counter(example.value for example in examples).most_common(1)[0][0],
    )


def _derive(
    featuriser: Featuriser, pair: Pair, anchors: Anchors, encoded: NDArray[np.int8], senses: Senses, mask_names: bool
) -> Derivation:
    """Make a pair's gold derivation. A constant must be copied if no other pair has it, or if names are masked."""
    document, null = pair.example.document, len(pair.words)
    copyable = [match for match in _constants(pair) if spelling_of(document, match)]
    needed = {match[:3] for match in _constants(pair) if match not in copyable}
    hidden = frozenset(covered(copyable) if mask_names else ())
    new = {match.value for match in copyable if mask_names or not featuriser.lexicon.places(match, senses)}
    matches = featuriser.lexicon.names.matches(pair.words)
    known = [m for m in matches if m[:3] in needed or not (m.value in new or m.start in hidden)]
    left_out = LeftOut(senses, _anchor_sums(featuriser.grammar, featuriser.pca, pair, anchors, encoded), hidden)
    question = featuriser.read(document, encoded, known, left_out)
    mention = partial(featuriser.mention, question)
    steps = featuriser.grammar.steps(pair.goals, [null if at is None else at for at in anchors], null, mention)
    return Derivation(question, steps, pair.example.weight)


def _anchor_sums(grammar: Grammar, pca: Pca, pair: Pair, anchors: Anchors, encoded: NDArray[np.int8]) -> Floats:
    vectors = pca.reduce(encoded)
    sums = np.zeros((len(grammar.templates), vectors.shape[1]), np.float32)
    for goal, anchor in zip(all_goals(pair.goals), anchors, strict=True):
        if anchor is not None:
            sums[grammar.outputs[goal.template] - transitions.FIRST_TEMPLATE] += vectors[anchor]
    return sums


def _leaders(pairs: Sequence[Pair]) -> set[Term]:
    """Find the templates that nearly every form has, mostly at the head of a conjunction, where they can be moved."""
    bodies = [body for pair in pairs for goal in all_goals(pair.goals) for body in goal.bodies]
    heads = Counter(body[0].template for body in bodies + [pair.goals for pair in pairs])
    return {template for template in ubiquitous(pairs) if heads[template] > len(pairs) / 2}


def _common_first(goals: Sequence[Goal], common: set[Term]) -> list[Goal]:
    ordered = sorted(goals, key=lambda goal: goal.template not in common)
    return [goal._replace(bodies=[_common_first(body, common) for body in goal.bodies]) for goal in ordered]


def _constants(pair: Pair) -> list[Match]:
    return [match for goal in all_goals(pair.goals) for match in goal.constants]


def _entries(pair: Pair, anchors: Anchors) -> Iterator[tuple[str, str]]:
    """Yield the lexicon entries of one pair, each with its sense."""
    senses = [PLAIN] * len(pair.words)
    for goal, anchor in zip(all_goals(pair.goals), anchors, strict=True):
        if anchor is not None:
            senses[anchor] = show(goal.template)
        for hole, match in enumerate(goal.constants):
            senses[match.start : match.end] = [NAME] * (match.end - match.start)
            yield constant_entry(match), constant_role(goal.template, hole)
    for at, word in enumerate(pair.words):
        yield from ((entry, senses[at]) for entry in word_entries(word, at == 0))


def _copying(pairs: Sequence[Pair]) -> tuple[tuple[str, ...], int]:
    """The spellings in which a span may be copied, and the most words that it may have."""
    found = [(spelling_of(pair.example.document, match), match) for pair in pairs for match in _constants(pair)]
    needed = {spelling for spelling, _ in found} - {None} or {"lower"}
    longest = max((match.end - match.start for _, match in found), default=0)
    return tuple(spelling for spelling in SPELLINGS if spelling in needed), max(4, longest + 1)
