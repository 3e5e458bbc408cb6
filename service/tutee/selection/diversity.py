"""Keeps near-copies out of a batch, as Thompson, Califf and Mooney (1999, section 4) do."""

from collections.abc import Hashable, Iterable, Sequence

from tutee.core.data import Document
from tutee.core.kind import KnowsRedundancy
from tutee.selection.strategy import Choice, QueryContext


class Batch:
    """The texts chosen so far, and those passed over for being like one of them."""

    def __init__(self, context: QueryContext, documents: Sequence[Document]) -> None:
        self._kind = context.trainer.kind
        self._resources = context.trainer.resources
        self._words_of = self._kind.teaching_words if isinstance(self._kind, KnowsRedundancy) else None
        self._taught: list[frozenset[str]] = []
        self._documents = documents
        self._keys: set[Hashable] = set()
        self._passed_over: list[Choice] = []
        self.choices: list[Choice] = []

    def avoid(self, documents: Iterable[Document]) -> None:
        """Treat near-copies of these as near-copies of a chosen text."""
        self._keys.update(self._kind.near_key(document, self._resources) for document in documents)

    def avoid_subsets(self, documents: Iterable[Document]) -> None:
        """Pass over a text whose words are all in one of these, if the kind holds such a text to be redundant."""
        if self._words_of:
            self._taught += [self._words_of(document, self._resources) for document in documents]

    def lacks(self, position: int) -> bool:
        """Whether the batch has no near-copy of this text."""
        return self._kind.near_key(self._documents[position], self._resources) not in self._keys

    def _offer(self, choice: Choice) -> None:
        document = self._documents[choice.position]
        if self.lacks(choice.position) and not self._adds_nothing(document):
            self.avoid([document])
            self.avoid_subsets([document])
            self.choices.append(choice)
        else:
            self._passed_over.append(Choice(choice.position, f"{choice.reason}; like an earlier text"))

    def _adds_nothing(self, document: Document) -> bool:
        return self._words_of is not None and any(map(self._words_of(document, self._resources).issubset, self._taught))

    def filled(self, offers: Iterable[Choice], size: int) -> list[Choice]:
        """Take offers up to `size`. Near-copies come last, and only if nothing else is left."""
        for choice in offers:
            if len(self.choices) >= size:
                break
            self._offer(choice)
        return [*self.choices, *self._passed_over][:size]
