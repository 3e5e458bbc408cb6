"""Which children are complements, that their head calls for, rather than adjuncts.

With Penn labels these are Collins's rules: a noun phrase or clause under a clause or verb phrase, unless a function tag
calls it adverbial, and a preposition's object. Without function tags, position stands in for them: a clause has one
subject, the last before its head, and a verb's complements end at the first comma or prepositional phrase.
With other labels, a head word's complement is the phrase next to it.
"""

from tutee.kinds.trees.learners.symbolic.heads import CONJUNCTIONS, PENN_LABELS
from tutee.kinds.trees.learners.symbolic.nodes import Branch

_CALLED_FOR = {"S": {"NP", "SBAR", "S"}, "VP": {"NP", "SBAR", "S", "VP"}, "SBAR": {"S"}}
_ADVERBIAL = frozenset({"ADV", "VOC", "BNF", "DIR", "EXT", "LOC", "MNR", "TMP", "CLR", "PRP"})
_MOST = 3  # On one side of a head.


def mark_complements(root: Branch) -> None:
    """Mark the complements of each phrase, whose head must be marked already."""
    has_functions = any(phrase.functions for phrase in root.phrases())
    for phrase in root.phrases():
        head = phrase.children[phrase.head]
        if len(phrase.children) == 1 or (head.label == phrase.label and not head.is_word):
            continue  # Coordination or adjunction.
        left, right = phrase.children[: phrase.head][::-1], phrase.children[phrase.head + 1 :]
        if phrase.label in _CALLED_FOR:
            sides = [_called_for(phrase.label, side, has_functions) for side in (left, right)]
        elif phrase.label == "PP" or (phrase.label not in PENN_LABELS and head.is_word):
            sides = [_neighbour(right) or (_neighbour(left) if phrase.label != "PP" else [])]
        else:
            continue
        for side in sides:
            for child in side[:_MOST]:
                child.complement = True


def _called_for(parent: str, outwards: list[Branch], has_functions: bool) -> list[Branch]:
    found: list[Branch] = []
    for child in outwards:
        if child.label in CONJUNCTIONS and found:
            break
        if not has_functions and parent == "VP" and (child.label == "PP" or child.word == ","):
            break
        if child.label in _CALLED_FOR[parent] and not child.is_word and _ADVERBIAL.isdisjoint(child.functions):
            found.append(child)
    return found[:1] if parent == "S" and not has_functions else found


def _neighbour(outwards: list[Branch]) -> list[Branch]:
    nearest = next((child for child in outwards if not child.is_punctuation), None)
    return [nearest] if nearest and not nearest.is_word else []
