"""Training: extend the grammar with the new trees, and teach them to the supertagger and then the attachment model.

A model is built on while trees are only added. Training starts from nothing once they have doubled, so that the
weights do not depend much on the order in which the trees came.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import blake2b

import numpy as np

from tutee.core.data import Example
from tutee.core.learner import Capabilities, Model, Resources, Saved
from tutee.kinds.trees.learners.counting.counted_trees import CountedTrees
from tutee.kinds.trees.learners.ltag.attachment import AttachmentModel
from tutee.kinds.trees.learners.ltag.extraction import extract
from tutee.kinds.trees.learners.ltag.grammar import Grammar
from tutee.kinds.trees.learners.ltag.model import History, LtagModel
from tutee.kinds.trees.learners.ltag.supertagger import Supertagged, Supertagger
from tutee.kinds.trees.learners.ltag.weights import Weights
from tutee.kinds.trees.learners.symbolic import word_classes
from tutee.kinds.trees.learners.symbolic.heads import head_rules
from tutee.kinds.trees.learners.symbolic.nodes import branches
from tutee.kinds.trees.learners.symbolic.sentences import LONGEST
from tutee.kinds.trees.learners.symbolic.treebank import (
    UNIT,
    HeadOptions,
    commonest_root,
    needs_induced_classes,
    tree_weights,
)
from tutee.kinds.trees.tokens import plain_words
from tutee.kinds.trees.value import Tree

_EPOCHS = 3  # Of the attachment model.


class Ltag:
    capabilities = Capabilities(incremental=True, calibrated=True)
    options = HeadOptions

    def fit(self, examples: Sequence[Example[Tree]], previous: Model[Tree] | None, resources: Resources) -> LtagModel:
        return _fit(tree_weights(examples), previous, resources)

    def load(self, saved: Saved, resources: Resources) -> LtagModel:
        if "grammar" in saved.meta:
            return LtagModel.load(saved)
        # In format 1 it was a counting parser, which kept all of its trees. They are learned again.
        counted = CountedTrees(saved.arrays["ledger"]).entries()
        return _fit({tree: entry.weight for tree, entry in counted.items()}, None, resources)


def _fit(weights: Mapping[Tree, int], previous: Model[Tree] | None, resources: Resources) -> LtagModel:
    rules, induced = resources.typed(HeadOptions).head_rules, needs_induced_classes(weights)
    head_rules(rules)  # Bad rules are an error even before there is a tree.
    trees = dict(sorted((_digest(tree, weight), tree) for tree, weight in weights.items()))
    known: set[int] = set()
    if (
        isinstance(previous, LtagModel)
        and (previous.head_rules, previous.induced) == (rules, induced)
        and previous.history
        and len(trees) < 2 * previous.history.at_cold_start
        and trees.keys() >= set(previous.history.digests.tolist())
    ):
        grammar, tables = previous.grammar, [table.copy() for table in previous.weights]
        known, at_cold_start = set(previous.history.digests.tolist()), previous.history.at_cold_start
    else:
        grammar, tables, at_cold_start = Grammar(), [Weights.zeros() for _ in range(3)], len(trees)
    models = Supertagger(grammar, *tables[:2]), AttachmentModel(grammar, tables[2])
    history = History(np.array(list(trees), np.int64), at_cold_start)
    model = LtagModel(*models, rules, induced, commonest_root(weights), history)
    new = [tree for digest, tree in trees.items() if digest not in known]
    random = np.random.default_rng([resources.seed % 2**32, len(trees)])
    # The supertagger learns from all tagged trees before it tags the others.
    for needs_tags in (False, True):
        if group := {tree: weights[tree] / UNIT for tree in new if needs_tags == (not induced and not tree.is_tagged)}:
            model = _taught(model, group, random)
    return model


def _taught(model: LtagModel, weights: Mapping[Tree, float], random: np.random.Generator) -> LtagModel:
    """Teach trees to a model that nobody uses yet, since its weights are changed in place."""
    words = [plain_words(tree.words) for tree in weights]
    tags = [_tags_for(tree, own, model) for tree, own in zip(weights, words, strict=True)]
    # Function tags are left out, so that a person's trees and a machine's have their complements in the same places.
    derivations = [
        extract(branches(tree.without_tags(), own, own_tags), len(own), head_rules(model.head_rules))
        for tree, own, own_tags in zip(weights, words, tags, strict=True)
    ]
    grammar = model.grammar.extended(derivations, tags)
    supertagger, attachment = replace(model.supertagger, grammar=grammar), replace(model.attachment, grammar=grammar)
    sentences = [
        Supertagged(own, grammar.supertags_of(own_tags, derivation.trees), weight)
        for own, own_tags, derivation, weight in zip(words, tags, derivations, weights.values(), strict=True)
    ]
    candidates = supertagger.learn(sentences, random)
    for _ in range(_EPOCHS):
        for at in random.permutation(len(words)).tolist():
            if len(words[at]) <= LONGEST:
                attachment.learn(words[at], candidates[at], derivations[at], sentences[at].weight)
    return replace(model, supertagger=supertagger, attachment=attachment)


def _tags_for(tree: Tree, words: Sequence[str], model: LtagModel) -> Sequence[str]:
    if model.induced:
        return word_classes.induce(tree, words)
    if tree.tags and tree.is_tagged:
        return tree.tags
    return [model.grammar.tags.values[tag] for tag in model.supertagger.candidates(words).best_tags]


def _digest(tree: Tree, weight: int) -> int:
    return int.from_bytes(blake2b(ascii((tree, weight)).encode(), digest_size=8).digest(), signed=True)
