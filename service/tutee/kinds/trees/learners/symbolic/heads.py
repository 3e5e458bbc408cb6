"""Which child heads each phrase.

A rule is a line: a phrase label, `left` or `right` for the end to search from, and categories in order of preference.
`A|B` takes whichever comes first, `*` stands for any characters, and `@word` for any word that is not punctuation.
A label's lines are tried in turn; one without categories takes the first child that is not punctuation.

The user's rules come first, then those for the Penn Treebank, after the table in Collins (1999). A phrase that neither
settles is headed by a child with its own label, else by one with its initial (N under NP), else by its first word,
else by its last phrase.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from tutee.core.errors import TuteeError
from tutee.kinds.trees.learners.symbolic.nodes import Branch

CONJUNCTIONS = frozenset({"CC", "CONJP", "CCONJ", "CONJ", "KON", "~conjunction"})

_ANY_WORD = "@word"
_PENN = """
ADJP   left  NNS QP NN $ ADVP JJ VBN VBG ADJP JJR NP JJS DT FW RBR RBS SBAR RB
ADJP   right @word
ADVP   right RB RBR RBS FW ADVP TO CD JJR JJ IN NP JJS NN @word
CONJP  right CC RB IN @word
FRAG   right
INTJ   left
LST    right LS : @word
NAC    left  NN NNS NNP NNPS NP NAC EX $ CD QP PRP VBG JJ JJS JJR ADJP FW @word
NP     right NN|NNP|NNPS|NNS|NX|POS|JJR|~NP-last*
NP     left  NP
NP     right $|ADJP|PRN CD JJ|JJS|RB|QP @word
NX     right NN|NNP|NNPS|NNS|~NX-last*
NX     left  NX
PP     right IN TO VBG VBN RP FW ~PP-first* ~PP-only*
PP     left  PP @word
PRN    left
PRT    right RP @word
QP     left  $ IN NNS NN JJ RB DT CD NCD QP JJR JJS
QP     right @word
RRC    right VP NP ADVP ADJP PP
S      left  TO IN VP V* S SBAR ADJP UCP NP
SBAR   left  WHNP WHPP WHADVP WHADJP IN DT ~SBAR-* S SQ SINV SBAR FRAG
SBARQ  left  SQ S SINV SBARQ FRAG
SINV   left  VBZ VBD VBP VB MD VP S SINV ADJP NP
SQ     left  VBZ VBD VBP VB MD ~SQ-* VP SQ
UCP    right
VP     left  TO VBD VBN MD VBZ VB VBG VBP ~VP-first* ~VP-only* V* ADJP NN NNS NP
WHADJP left  CC WRB JJ ADJP @word
WHADVP right CC WRB @word
WHNP   left  WDT WP WP$ WHADJP WHPP WHNP @word
WHPP   right IN TO FW @word
"""


class _Child(NamedTuple):
    label: str
    is_word: bool
    is_punctuation: bool


class _Rule(NamedTuple):
    from_right: bool
    categories: tuple[Callable[[str], object] | None, ...]  # None is any word.


def _read(text: str) -> dict[str, list[_Rule]]:
    rules: dict[str, list[_Rule]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not (fields := line.split()) or fields[0].startswith("#"):
            continue
        if len(fields) < 2 or fields[1].lower() not in ("left", "right"):
            raise TuteeError(
                f"Line {number} of the head rules is {line.strip()[:60]!r}. "
                "Write a label, then left or right, then the categories to look for: VP left VBD VB VP"
            )
        categories = tuple([None if field == _ANY_WORD else _matcher(field) for field in fields[2:]])
        rules.setdefault(fields[0], []).append(_Rule(fields[1].lower() == "right", categories))
    return rules


def _matcher(field: str) -> Callable[[str], object]:
    return re.compile("|".join(".*".join(map(re.escape, name.split("*"))) for name in field.split("|"))).fullmatch


PENN_LABELS = frozenset(line.split()[0] for line in _PENN.strip().splitlines())


class HeadRules:
    def __init__(self, text: str) -> None:
        self._own, self._penn = _read(text), _read(_PENN)
        self._head_of = lru_cache(maxsize=50_000)(self._choose)

    def mark(self, root: Branch) -> None:
        for phrase in root.phrases():
            if len(phrase.children) > 1:
                children = tuple([_Child(c.label, c.is_word, c.is_punctuation) for c in phrase.children])
                phrase.head = self._head_of(phrase.label, children)

    def _choose(self, label: str, children: tuple[_Child, ...]) -> int:
        labels = [child.label for child in children]
        positions = list(range(len(children)))
        content = [index for index in positions if not children[index].is_punctuation] or positions
        words = [index for index in content if children[index].is_word]
        for rule in self._own.get(label, []) + self._own.get("*", []):
            if found := _apply(rule, labels, content, words):
                return found[0]
        for rule in self._penn.get(label, []):
            if found := _apply(rule, labels, content, words):
                return _first_conjunct(found[0], children)
        same = [index for index in content if labels[index] == label]
        akin = [index for index in content if labels[index][:1].lower() == label[:1].lower()]
        return (same or akin or words or content[-1:])[0]


def _apply(rule: _Rule, labels: Sequence[str], content: list[int], words: list[int]) -> list[int]:
    """The children that fit the best category that any fits, nearest first."""
    direction = -1 if rule.from_right else 1
    for matches in rule.categories:
        found = [index for index, label in enumerate(labels) if matches(label)] if matches else words
        if found:
            return found[::direction]
    return [] if rule.categories else content[::direction]


def _first_conjunct(head: int, children: Sequence[_Child]) -> int:
    """Move the head to the earlier of two coordinated phrases."""
    if head < 2 or children[head].is_word or children[head - 2].is_punctuation:
        return head
    return head - 2 if children[head - 1].label in CONJUNCTIONS else head


@lru_cache(maxsize=8)
def head_rules(text: str) -> HeadRules:
    """Parse the user's head rules. Raises TuteeError if the text is not rules."""
    return HeadRules(text)
