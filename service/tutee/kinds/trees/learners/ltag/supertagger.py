"""The supertagger: for each word, the few elementary trees that the parser may choose among.

A maximum-entropy tagger guesses parts of speech from the words alone. A second classifier, which sees those guesses on
both sides, scores each pair of a tag and a tree. Each stage learns from guesses that the stage before made on sentences
that it had not learned, so that it knows how far to trust them.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from tutee.core.learner import Floats
from tutee.kinds.trees.learners.ltag.classifier import MOST_PARTS, Cases, probabilities, train
from tutee.kinds.trees.learners.ltag.grammar import Grammar
from tutee.kinds.trees.learners.ltag.templates import Templates
from tutee.kinds.trees.learners.ltag.weights import Weights
from tutee.kinds.trees.learners.symbolic.numbers import Doubles, Ints, Numbering, hash_text

_OF_WORDS = """
    , word, word look, end1 look, end2, end3, end4, end2 look, start2, start4, stem, shape, look, look word-1,
    word-1, word+1, word-2, word+2, end2-1, end2+1, look-1 look look+1, word-1 end1, word+1 end1
"""
_TAGGER = Templates(_OF_WORDS)
_SUPERTAGGER = Templates(
    _OF_WORDS
    + """, tag, tag rival, tag-1, tag+1, tag-2, tag+2, tag-1 tag, tag tag+1, tag-1 tag+1, tag-2 tag-1, tag+1 tag+2,
    tag-1 word, word tag+1, tag-1 end1, tag-1 rival-1, tag+1 rival+1"""
)
_ATOMS = ("word", "end1", "end2", "end3", "end4", "start2", "start4", "stem", "shape", "look")
_WINDOW = 2
_FOLDS = 4
_EPOCHS = 5
_RATE = 0.06
_DROPOUT = 0.5
_RIVAL = 0.1  # The probability from which a word's second tag is worth a mention.
_MOST_TREES = 8  # For a word,
_BEAM = 0.005  # and the least share of its best tree's probability that another may have.


class Candidates(NamedTuple):
    """A sentence's supertags, in the order of the words, and the likeliest of each word first."""

    words: Ints
    trees: Ints
    tags: Ints  # The likeliest with that tree.
    probs: Doubles
    best_tags: Ints  # [word]


class Supertagged(NamedTuple):
    """A sentence to learn from."""

    words: Sequence[str]
    supertags: Ints
    weight: float


@dataclass(frozen=True)
class Supertagger:
    grammar: Grammar
    tagger: Weights
    weights: Weights

    def candidates(self, words: Sequence[str]) -> Candidates:
        atoms = _atoms(words)
        tags = probabilities(self.tagger, self._tag_parts, _keys(_TAGGER, atoms))
        keys = _keys(_SUPERTAGGER, atoms | _tag_atoms(tags))
        return self._best(probabilities(self.weights, self._parts, keys))

    def learn(self, sentences: Sequence[Supertagged], random: np.random.Generator) -> list[Candidates]:
        """Train, and return the candidates that each sentence got while it was held out, with its own trees added."""
        pairs, supertags = self._pairs, np.concatenate([sentence.supertags for sentence in sentences])
        sizes = [len(sentence.words) for sentence in sentences]
        weights = np.repeat([sentence.weight for sentence in sentences], sizes)
        folds = np.repeat(np.arange(len(sentences)) % _FOLDS, sizes)

        def learn_stage[T](
            table: Weights, parts: Ints, keys: list[Ints], classes: Ints, read: Callable[[int, Floats], T]
        ) -> list[T]:
            cases, results = Cases(np.concatenate(keys), classes, weights), {}
            for fold in range(_FOLDS + 1):  # The last has no sentence, and so trains the table itself on them all.
                trained, rest = table.copy() if fold < _FOLDS else table, np.flatnonzero(folds != fold)
                order = np.concatenate([random.permutation(rest) for _ in range(_EPOCHS)])
                train(trained, parts, cases, order, _RATE, _DROPOUT)
                for at in range(fold, len(keys) if fold < _FOLDS else 0, _FOLDS):
                    results[at] = read(at, probabilities(trained, parts, keys[at]))
            return [results[at] for at in range(len(keys))]

        atoms = [_atoms(sentence.words) for sentence in sentences]
        keys = [_keys(_TAGGER, own) for own in atoms]
        tags = learn_stage(self.tagger, self._tag_parts, keys, pairs[supertags, 0], lambda _, probs: _tag_atoms(probs))
        keys = [_keys(_SUPERTAGGER, own | guessed) for own, guessed in zip(atoms, tags, strict=True)]

        def with_own_trees(at: int, probs: Floats) -> Candidates:
            return self._best(probs, pairs[sentences[at].supertags, 1])

        return learn_stage(self.weights, self._parts, keys, supertags, with_own_trees)

    def _best(self, probs: Floats, needed: Ints | None = None) -> Candidates:
        """Keep each word's likeliest trees, and the one that is `needed`."""
        tags, trees = self._pairs.T
        by_tree = _sums(probs, trees)
        best = np.argsort(-by_tree, axis=1, kind="stable")[:, :_MOST_TREES]
        shares = np.take_along_axis(by_tree, best, axis=1)
        kept = shares >= _BEAM * shares[:, :1]
        if needed is not None:
            lacking = ~(kept & (best == needed[:, None])).any(axis=1)
            best, kept = np.column_stack([best, needed]), np.column_stack([kept, lacking])
        words, chosen = np.arange(len(kept)).repeat(kept.sum(axis=1)), best[kept]
        own_tags = tags[np.where(trees == chosen[:, None], probs[words], -1).argmax(axis=1)]
        return Candidates(words, chosen, own_tags, by_tree[words, chosen].astype(float), _sums(probs, tags).argmax(1))

    @cached_property
    def _pairs(self) -> Ints:
        return np.array(self.grammar.supertags.values)

    @cached_property
    def _tag_parts(self) -> Ints:
        """Number the parts of each tag: itself, and its family."""
        parts: Numbering[object] = Numbering()
        rows = [[parts(tag), parts((family_of(tag),))] for tag in self.grammar.tags.values]
        return np.asarray(np.array(rows) % MOST_PARTS)

    @cached_property
    def _parts(self) -> Ints:
        """Number the parts of each supertag: its tag, the tag's family, its spine, and its right substitution nodes."""
        parts: Numbering[object] = Numbering()
        rows = []
        for tag, number in self.grammar.supertags.values:
            name, tree = self.grammar.tags.values[tag], self.grammar.trees.values[number]
            spine = ("spine", *[(node.label, node.left) for node in tree])
            slots = ("slots", *[label for node in tree for label in node.right])
            rows.append([parts(name), parts((family_of(name),)), parts(spine), parts(slots), parts((tag, number))])
        return np.asarray(np.array(rows) % MOST_PARTS)


def family_of(tag: str) -> str:
    """What a tag has in common with its kin, as VBD has with VBZ."""
    return tag.removeprefix("~")[:2]


def _sums(probs: Floats, groups: Ints) -> Floats:
    """Add up the columns of each group. No group is empty."""
    order = np.argsort(groups, kind="stable")
    return np.add.reduceat(probs[:, order], np.searchsorted(groups[order], np.arange(groups.max() + 1)), axis=1)


@lru_cache(maxsize=100_000)
def _word_atoms(word: str, opens: bool) -> tuple[int, ...]:
    lower = word.lower()
    signs = "".join("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in word)
    shape = re.sub(r"(.)\1+", r"\1", signs)
    look = f"{'^' if opens and shape[:1] == 'A' else shape[:1]}{'0' in shape:d}{'-' in shape:d}"
    stem = re.sub(r"(?<=...)(e?s|e?d|ing|e)$", "", lower)
    ends = [lower[-size:] for size in range(1, 5)]
    return tuple(map(hash_text, [lower, *ends, lower[:2], lower[:4], stem, shape + "^" * opens, look]))


def _atoms(words: Sequence[str]) -> dict[str, Ints]:
    first = next((position for position, word in enumerate(words) if word[:1].isalnum()), 0)
    columns = np.array([_word_atoms(word, position == first) for position, word in enumerate(words)]).T
    return dict(zip(_ATOMS, columns, strict=True))


def _tag_atoms(probs: Floats) -> dict[str, Ints]:
    order = np.argsort(-probs, axis=1, kind="stable")
    best, second = order[:, 0], order[:, :2][:, -1]
    return {"tag": best + 1, "rival": np.where(probs[np.arange(len(probs)), second] > _RIVAL, second + 1, 0)}


def _keys(templates: Templates, atoms: dict[str, Ints]) -> Ints:
    """Hash each word's features. In a template, `word-1` is the atom `word` of the word before."""
    size = len(atoms["word"])
    padded = np.zeros((len(atoms), size + 2 * _WINDOW), np.int64)
    padded[:, _WINDOW:-_WINDOW] = list(atoms.values())
    around = {
        name: padded[row, _WINDOW + offset : _WINDOW + offset + size]
        for row, atom in enumerate(atoms)
        for offset in range(-_WINDOW, _WINDOW + 1)
        if (name := f"{atom}{offset:+}" if offset else atom) in templates.factors
    }
    return np.asarray(templates.own + templates.keys(around))
