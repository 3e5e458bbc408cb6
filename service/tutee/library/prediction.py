"""A text with a model's answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from tutee.core import data
from tutee.core.data import Json
from tutee.core.errors import Unusable
from tutee.core.kind import PoolItem
from tutee.kinds.base import BaseKind, Recorder
from tutee.training.predicting import explained_parts, predicted_row


@dataclass(frozen=True, repr=False)
class Prediction:
    """A row of the input, and what a model makes of it. In a notebook it draws itself."""

    _kind: BaseKind[Any]
    _item: PoolItem
    _outcome: data.Prediction[Any] | Unusable
    _recorder: Recorder = field(default=lambda document, prediction: {}, compare=False)
    reason: str = field(default="", kw_only=True)  # Why an ActiveLearner asks for this text.

    @property
    def id(self) -> str | int:
        """The row's own id, or else its number from 1, as text."""
        given: str | int = self._item.columns.get("id", self._item.document.id)
        return given

    @property
    def text(self) -> str:
        return self._item.document.text

    @property
    def value(self) -> Any:
        """The kind's own value: slots, a tree or a term. None where the model has no answer."""
        return None if isinstance(self._outcome, Unusable) else self._outcome.value

    @property
    def certainty(self) -> float:
        return 0.0 if isinstance(self._outcome, Unusable) else float(self._outcome.certainty)

    @property
    def error(self) -> str | None:
        """Why the text cannot be used, if it cannot."""
        return str(self._outcome) if isinstance(self._outcome, Unusable) else None

    @property
    def kind(self) -> BaseKind[Any]:
        return self._kind

    @property
    def parts(self) -> Mapping[data.Part, data.Evidence]:
        """The certainty and the reason of each part of the value."""
        return {} if isinstance(self._outcome, Unusable) else self._outcome.parts

    def to_example(self) -> data.Example[Any]:
        return data.Example(self._item.document, self.value)

    def to_dict(self, explain: bool = False) -> Json:
        """The row that `tutee predict` prints, with the input's other keys. `explain` adds `parts`."""
        document, columns = self._item
        row = predicted_row(self._kind, document, self._outcome, self._recorder) | {"id": self.id}
        if explain and not isinstance(self._outcome, Unusable):
            row["parts"] = explained_parts(self._kind, document, self._outcome)
        return row | {key: value for key, value in columns.items() if key not in row}

    def __repr__(self) -> str:
        return f"Prediction({self.to_dict()!r})"

    def _repr_html_(self) -> str:
        style = Path(__file__).with_name("notebook.css").read_text(encoding="utf-8")
        drawing = self._kind.to_html(self._item.document, self.value)
        caption = " · ".join(filter(None, [self.error or f"certainty {self.certainty:.2f}", self.reason]))
        return f'<style>{style}</style><div class="tutee">{drawing}<small>{escape(caption)}</small></div>'
