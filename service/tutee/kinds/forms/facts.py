"""What a facts file says, read without SWI-Prolog: its ground facts and the names in them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from tutee.kinds.forms.reading import read_clauses
from tutee.kinds.forms.terms import Compound, Var, subterms
from tutee.kinds.forms.words import name_key

MASK = "<name>"
_NOT_FACTS = (":-", "?-", "-->", "=>")


@dataclass(frozen=True)
class Facts:
    rows: Mapping[str, Sequence[Compound]]  # The ground facts of each "name/arity".
    columns: Mapping[str, Sequence[str]]  # Each atom in them, and where it occurs, as "name/arity:argument".

    def masked(self, words: Sequence[str]) -> tuple[str, ...]:
        """Case-fold the words and put MASK in place of each name, longest match first, from left to right."""
        folded = tuple([word.casefold() for word in words])
        masked: list[str] = []
        start = 0
        while start < len(folded):
            ends = range(min(len(folded), start + self._longest_name), start, -1)
            end = next((end for end in ends if folded[start:end] in self._names), start + 1)
            name = self._names.get(folded[start:end], "")
            # Codes such as "in" and "or" are far more often plain words.
            is_name = len(name) > 2 or not name.isascii()
            masked += [MASK] if is_name else folded[start:end]
            start = end
        return tuple(masked)

    @cached_property
    def _names(self) -> dict[tuple[str, ...], str]:
        return {key: atom for atom in reversed(list(self.columns)) if (key := name_key(atom))}

    @cached_property
    def _longest_name(self) -> int:
        return max(map(len, self._names), default=0)


@lru_cache(maxsize=8)
def read_facts(source: str) -> Facts:
    """Index the ground facts. Rules are skipped, as are unreadable clauses, which SWI-Prolog reports."""
    rows: dict[str, list[Compound]] = defaultdict(list)
    columns: dict[str, dict[str, None]] = defaultdict(dict)
    for _, clause in read_clauses(source):
        if not isinstance(clause, Compound) or clause.name in _NOT_FACTS:
            continue
        parts = [(index, part) for index, arg in enumerate(clause.args, 1) for part in subterms(arg)]
        if not any(isinstance(part, Var) for _, part in parts):
            predicate = f"{clause.name}/{len(clause.args)}"
            rows[predicate].append(clause)
            for index, part in parts:
                if isinstance(part, str):
                    columns[part][f"{predicate}:{index}"] = None
    return Facts(dict(rows), {atom: tuple(places) for atom, places in columns.items()})
