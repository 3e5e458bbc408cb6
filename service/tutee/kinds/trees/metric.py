"""Labelled bracket scores, by the conventions of EVALB's COLLINS.prm.

Tags and the wrapper are not brackets. Commas, colons, full stops and quotation marks are taken out before spans are
compared, going by the gold tags, or by the words where the gold has none. PRT counts as ADVP. A sentence's length
includes its punctuation. Unlike EVALB, no sentence is skipped: one without a parse loses all of its brackets.
"""

from collections.abc import Sequence
from itertools import accumulate

import regex

from tutee.core.data import Json, Part
from tutee.core.scoring import Tally
from tutee.kinds.trees.penn import WRAPPERS
from tutee.kinds.trees.value import NO_TAG, Tree

SHORT_SENTENCE = 40

_PUNCTUATION_TAGS = frozenset({",", ":", ".", "``", "''", "PU", "PUNC", "PUNCT", "PONCT", "$,", "$."})
_PUNCTUATION = regex.compile(r"[\p{Terminal_Punctuation}\p{Quotation_Mark}\p{Dash}`…]+")
_EQUIVALENT = {"PRT": "ADVP"}


def tally(gold: Tree, predicted: Tree | None) -> Tally:
    counted = [
        not _PUNCTUATION.fullmatch(word) if tag == NO_TAG else tag not in _PUNCTUATION_TAGS
        for word, tag in zip(gold.words, gold.tags or [NO_TAG] * len(gold.words), strict=True)
    ]
    before = [0, *accumulate(map(int, counted))]

    def brackets(tree: Tree) -> list[Part]:
        return [
            Part(_EQUIVALENT.get(label, label), (before[start], before[end]))
            for start, end, label, _ in tree.constituents
            if label not in WRAPPERS and before[start] < before[end]
        ]

    return Tally.of(brackets(gold), brackets(predicted) if predicted else ())


def report(golds: Sequence[Tree], predictions: Sequence[Tree | None]) -> Json:
    tallies = [tally(gold, predicted) for gold, predicted in zip(golds, predictions, strict=True)]
    short = [one for one, gold in zip(tallies, golds, strict=True) if len(gold.words) <= SHORT_SENTENCE]
    figures = _figures(tallies) | {f"up_to_{SHORT_SENTENCE}_words": _figures(short)}
    tagged = [
        gold_tag == predicted_tag
        for gold, predicted in zip(golds, predictions, strict=True)
        if gold.tags and predicted and predicted.tags
        for gold_tag, predicted_tag in zip(gold.tags, predicted.tags, strict=True)
        if gold_tag != NO_TAG
    ]
    if tagged:
        figures["tagging_accuracy"] = 100 * sum(tagged) / len(tagged)
    pairs = [(gold, predicted) for gold, predicted in zip(golds, predictions, strict=True) if predicted]
    if any(predicted.has_functions for _, predicted in pairs) and any(gold.has_functions for gold, _ in pairs):
        functions = Tally.total(_function_tally(*pair) for pair in pairs if pair[0].has_functions)
        figures["function_tags_f1"] = functions.report()["score"]
    return figures | {"labels": Tally.total(tallies).report()["labels"]}


def _function_tally(gold: Tree, predicted: Tree) -> Tally:
    """Count function tags on the brackets that both trees have."""
    shared = set(gold.parts()) & set(predicted.parts())

    def functions(tree: Tree) -> list[Part]:
        return [Part(name, one.part) for one in tree.constituents if one.part in shared for name in one.functions]

    return Tally.of(functions(gold), functions(predicted))


def _figures(tallies: Sequence[Tally]) -> Json:
    total = Tally.total(tallies).report()
    exact = sum(one.predicted == one.gold for one in tallies if one.true_positives == one.gold)
    return {name: total[name] for name in ("score", "precision", "recall")} | {
        "complete_match": 100 * exact / max(len(tallies), 1),
        "sentences": len(tallies),
    }
