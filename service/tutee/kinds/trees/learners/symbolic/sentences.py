"""From a parser's brackets to predictions.

A constituent's certainty is its posterior, and a sentence's is the F1 that those posteriors lead one to expect. Being
a ratio, it does not fall with length as a parse's probability does. Fragments have certainty 0. So has a sentence too
long for the chart: it is cut at punctuation, and the pieces' trees go under one root.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tutee.core.data import Document, Evidence, Part, Prediction
from tutee.core.environment import threads
from tutee.kinds.trees.learners.symbolic.nodes import is_punctuation
from tutee.kinds.trees.learners.symbolic.parse import Parse
from tutee.kinds.trees.tokens import plain_words, words_of
from tutee.kinds.trees.value import Constituent, Tree

LONGEST = 100  # Words parsed as one.
_PIECE = 40  # The most words in a piece of a longer sentence.
_SENTENCES_PER_THREAD = 16

SentenceParser = Callable[[Sequence[str]], Parse]  # For one thread. Its parses have a tag for every word.


class Names(NamedTuple):
    """What a parser's numbers stand for."""

    labels: Sequence[str]
    tags: Sequence[str] | None  # None if they are induced classes, which users are not shown.
    root: str | None  # The label that holds fragments together; None if the parser has learned no tree.


def predict_sentences(
    documents: Sequence[Document], make_parser: Callable[[], SentenceParser], names: Names
) -> list[Prediction[Tree]]:
    """Parse the sentences, sharing them among threads: the charts release the GIL."""
    if (root := names.root) is None:
        return [Prediction(None, 0.0) for _ in documents]
    count = min(threads(), 1 + len(documents) // _SENTENCES_PER_THREAD)
    parsers = [make_parser() for _ in range(count)]

    def predict_share(first: int) -> list[Prediction[Tree]]:
        return [_predict(parsers[first], words_of(document), names, root) for document in documents[first::count]]

    with ThreadPoolExecutor(count) as pool:
        shares = list(pool.map(predict_share, range(count)))
    return [shares[at % count][at // count] for at in range(len(documents))]


def _predict(parser: SentenceParser, words: Sequence[str], names: Names, root: str) -> Prediction[Tree]:
    plain = plain_words(words)
    constituents: list[Constituent] = []
    parts: dict[Part, Evidence] = {}
    tags: list[int] = []
    certainty = 0.0
    for offset, stop in _pieces(plain):
        parse = parser(plain[offset:stop])
        tags += [parse.tags[position] for position in range(stop - offset)]
        for start, end, symbol, posterior in parse.brackets:
            constituents.append(Constituent(offset + start, offset + end, names.labels[symbol]))
            parts[constituents[-1].part] = Evidence(posterior, _reason(posterior, parse.whole))
        if parse.whole and stop - offset == len(words):
            right = sum(bracket.posterior for bracket in parse.brackets)
            certainty = min(2 * right / (len(parse.brackets) + parse.expected), 1.0)
    if not any(end - start == len(words) for start, end, _, _ in constituents):
        constituents.append(Constituent(0, len(words), root))
        parts[constituents[-1].part] = Evidence(0.0, "No whole parse was found; this only holds the pieces.")
    shown = [names.tags[tag] for tag in tags] if names.tags else None
    return Prediction(Tree.from_spans(words, constituents, shown), certainty, parts)


def _reason(posterior: float, whole: bool) -> str:
    return f"In {posterior:.0%} of the {'sentence' if whole else 'fragment'}'s parses, by probability."


def _pieces(words: Sequence[str]) -> Iterator[tuple[int, int]]:
    start = 0
    while len(words) > LONGEST and len(words) - start > _PIECE:
        ends = range(start + _PIECE // 4, start + _PIECE + 1)
        end = max(ends, key=lambda end: (words[end - 1] in ".;!?。", is_punctuation(words[end - 1]), end))
        yield start, end
        start = end
    yield start, len(words)
