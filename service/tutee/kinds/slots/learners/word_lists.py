"""Finds the phrases of the user's word lists, in any case: for each list, the longest at each place, left to right."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tutee.text.tokens import split


class Match(NamedTuple):
    first: int
    last: int
    name: str


class WordLists:
    """Named lists of phrases. They are compared without spaces, so they match however a text was tokenised."""

    def __init__(self, lists: Mapping[str, Sequence[str]]) -> None:
        self.source = lists
        self._names: dict[str, list[str]] = {}  # Every beginning of a phrase, with the lists that it is a phrase of.
        for name, phrases in sorted(lists.items()):
            for phrase in phrases:
                key = ""
                for start, end in split(phrase):
                    key += phrase[start:end].casefold()
                    self._names.setdefault(key, [])
                if key and name not in self._names[key]:
                    self._names[key].append(name)

    def find(self, sentences: Sequence[Sequence[str]]) -> list[Match]:
        """Find the lists' phrases. Tokens are numbered on through the sentences."""
        matches: list[Match] = []
        base = 0
        for sentence in sentences if self._names else ():
            words = [word.casefold() for word in sentence]
            covered: dict[str, int] = {}
            for first in (place for place, word in enumerate(words) if word in self._names):
                for name, last in self._longest(words, first).items():
                    if first > covered.get(name, -1):
                        covered[name] = last
                        matches.append(Match(base + first, base + last, name))
            base += len(words)
        return matches

    def _longest(self, words: Sequence[str], first: int) -> dict[str, int]:
        ends: dict[str, int] = {}
        key = ""
        for last in range(first, len(words)):
            key += words[last]
            if key not in self._names:
                break
            ends.update(dict.fromkeys(self._names[key], last))
        return ends
