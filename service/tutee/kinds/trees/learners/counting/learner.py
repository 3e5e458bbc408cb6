"""Training by counting: add the trees that are new since the previous model, and take away those that have gone.

Trees without tags get predicted ones if enough of the others are tagged. Otherwise all trees get induced word classes.
Everything is counted afresh only when that choice changes, or the head rules do.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tutee.core.data import Example
from tutee.core.learner import Capabilities, Model, Resources, Saved
from tutee.kinds.trees.learners.counting.counted_trees import CountedTrees, Entry
from tutee.kinds.trees.learners.counting.model import CountingConfig, CountingModel
from tutee.kinds.trees.learners.counting.parse import Grammar, WeightedTree
from tutee.kinds.trees.learners.counting.tagger import Tagger
from tutee.kinds.trees.learners.symbolic import word_classes
from tutee.kinds.trees.learners.symbolic.heads import head_rules
from tutee.kinds.trees.learners.symbolic.nodes import TAG, Symbol, branches
from tutee.kinds.trees.learners.symbolic.numbers import Ints, Numbering
from tutee.kinds.trees.learners.symbolic.treebank import (
    HeadOptions,
    commonest_root,
    needs_induced_classes,
    tree_weights,
)
from tutee.kinds.trees.tokens import plain_words
from tutee.kinds.trees.value import Tree


@dataclass(frozen=True)
class CountingLearner:
    name: str
    restore: Callable[[Mapping[str, Ints] | None], Grammar]  # From its arrays, or empty.
    options: type[Any] = HeadOptions
    capabilities = Capabilities(incremental=True, calibrated=True)

    def fit(
        self, examples: Sequence[Example[Tree]], previous: Model[Tree] | None, resources: Resources
    ) -> CountingModel:
        rules = resources.typed(HeadOptions).head_rules
        head_rules(rules)  # Bad rules are an error even before there is a tree.
        weights = tree_weights(examples)
        config = CountingConfig(self.name, rules, needs_induced_classes(weights))
        if isinstance(previous, CountingModel) and previous.config == config and previous.trees:
            trees, symbols = previous.trees.copy(), Numbering(previous.symbols.values)
            model = CountingModel(config, symbols, previous.tagger.copy(), previous.grammar.copy(), trees)
        else:
            trees = CountedTrees()
            model = CountingModel(config, Numbering(), Tagger.empty(), self.restore(None), trees)
        _recount(model, trees.entries(), weights)
        model.root = commonest_root(weights)
        return model

    def load(self, saved: Saved, resources: Resources) -> CountingModel:
        return CountingModel.load(saved, self.restore)


def _recount(model: CountingModel, entries: dict[Tree, Entry], weights: Mapping[Tree, int]) -> None:
    """Update the model's counts, and the `entries` of its counted trees, to just these trees."""
    changes = {tree: -entry.weight for tree, entry in entries.items() if tree not in weights}
    for tree, weight in weights.items():
        counted = entries[tree].weight if tree in entries else 0
        if weight != counted:
            changes[tree] = weight - counted
    # The tagger learns from all tagged trees before it tags the others.
    for group in ([tree for tree in changes if tree.is_tagged], [tree for tree in changes if not tree.is_tagged]):
        tags = {tree: entries[tree].tags if tree in entries else _tags_for(tree, model) for tree in group}
        if trees := [_count_tags(model, tree, tags[tree], changes[tree]) for tree in group]:
            model.grammar.count(trees, model.symbols, model.config.head_rules)
        for tree in group:
            if tree in weights:
                entries[tree] = Entry(weights[tree], tags[tree])
            else:
                del entries[tree]


def _tags_for(tree: Tree, model: CountingModel) -> tuple[str, ...]:
    if model.config.induced:
        return word_classes.induce(tree, plain_words(tree.words))
    if tree.tags and tree.is_tagged:
        return tree.tags
    tags = model.tagger.tag(plain_words(tree.words), tree.parents())
    return tuple([model.symbols.values[tag].name for tag in tags])


def _count_tags(model: CountingModel, tree: Tree, tags: Sequence[str], weight: int) -> WeightedTree:
    words = plain_words(tree.words)
    numbers = [model.symbols(Symbol(tag, TAG)) for tag in tags]
    leaves = model.tagger.learn(words, numbers, tree.parents(), weight)
    return WeightedTree(branches(tree, words, tags), words, leaves, weight)
