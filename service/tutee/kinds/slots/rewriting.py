"""Corrected slots, written into the file that they came from. What is added takes the shape of what is there."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from tutee.core.data import Document, Json
from tutee.core.errors import TuteeError, Unusable
from tutee.formats.columns import QUESTION_NAMES, plain
from tutee.formats.in_place.pieces import Edit, Piece
from tutee.formats.in_place.rows import row_pieces
from tutee.formats.tags import is_chunk_tag
from tutee.kinds.slots.files import from_row
from tutee.kinds.slots.retagging import Scheme, conll_pieces, corrected_spans, retagged
from tutee.kinds.slots.span_shapes import as_spans, holds_spans
from tutee.kinds.slots.templates import to_template
from tutee.kinds.slots.value import Relation, Slots, Span

_LISTS = ("spans", "entities", "label", "labels", "ner_tags", "tags")
_NUMBERED = ("id", "token_start", "token_end")
_OWN_SPAN = {"start": 0, "end": 1, "label": "label"}
_OWN_RELATION = {"from": 0, "to": 0, "label": ""}

_Listed = list[tuple[Span, Any]]  # Each span with its item in a row.
_Answers = Mapping[str, Sequence[str]]  # By question.


def pieces(text: str) -> list[Piece]:
    return row_pieces(text, _RowWriter, [*_LISTS, "choices", *QUESTION_NAMES]) or conll_pieces(text)


class _RowWriter:
    def __init__(self, rows: Sequence[Json]) -> None:
        self._name = _list_name(rows)
        lists = [row[self._name] for row in rows if isinstance(row.get(self._name), list)]
        items = [item for some in lists for item in some if holds_spans([item])]
        relations = [one for row in rows if isinstance(row.get("relations"), list) for one in row["relations"]]
        self._scheme = Scheme.of(some for some in lists if _are_tags(some))
        self._span_model = next(iter(items), _OWN_SPAN)
        self._relation_model = next((one for one in relations if isinstance(one, dict)), _OWN_RELATION)
        ids = (one.get("id") for one in (*items, *relations) if isinstance(one, dict))
        self._ids = count(1 + max((number for number in ids if isinstance(number, int)), default=0))
        self._columns = _answer_columns(rows, {*QUESTION_NAMES, "accept"} - {self._name})

    def __call__(self, fields: Json, edit: Edit[Slots]) -> Json:
        name, changed = self._name, dict[str, Any]()
        if edit.original.fillers is not None:
            raise Unusable("It is a filled template, which has no offsets to correct.")
        if not isinstance(items := fields.get(name) or [], list):
            raise Unusable(f"Its `{name}` is not a list.")
        if _are_tags(items):
            changed[name] = retagged(items, self._scheme, edit)
        else:
            old = _listed(edit, items)
            _shaped_like(self._span_model, Span(0, 1, "label"), Document("", "x"), 0)  # Raises if none could be added.
            new = self._spans(old, edit)
            if new or name in fields:
                changed[name] = [item for _, item in new]
            if (relations := self._relations(fields, old, new, edit)) or fields.get("relations"):
                changed["relations"] = relations
            if "template" in fields and edit.shown.spans != edit.corrected.spans:
                changed |= to_template(edit.document, Slots(tuple(sorted(span for span, _ in new))))
        if "record" in fields:
            edit.remarks.append("Its `record` is still that of the old label.")
        return changed | self._answers(fields, edit)

    def _answers(self, fields: Json, edit: Edit[Slots]) -> Json:
        """The fields of the text's answers that have changed, each where the file keeps that question's."""
        shown, corrected, changed = edit.shown.answers(), edit.corrected.answers(), dict[str, Any]()
        ticked = {"label": "accept"} if isinstance(fields.get("accept"), list) else {}  # Prodigy's options.
        named = {name: ticked.get(name, plain(name)) for name in edit.original.answers() | shown | corrected}
        column_of = {question: column for question, column in named.items() if column in self._columns}
        if homeless := sorted(edit.original.answers().keys() - {*column_of, *_listed_choices(fields)}):
            raise Unusable(f"Its answer to {homeless[0]!r} has no field of its own, in which it could be changed.")
        for question, column in column_of.items():
            if (answers := corrected.pop(question, ())) != shown.pop(question, ()):
                spelled = [self._columns[column].get(answer, answer) for answer in answers]
                if isinstance(fields.get(column), list) or (len(answers) > 1 and edit.original.spans_known):
                    changed[column] = spelled
                else:
                    changed[column] = spelled[0] if len(answers) == 1 else " | ".join(answers)
        return changed | _choices(fields, shown, corrected)

    def _spans(self, old: _Listed, edit: Edit[Slots]) -> _Listed:
        """The items that stay, in their order, and the new ones among them. A renamed span keeps its other keys."""

        def answered(item: Any, was: Span, now: Span) -> Any:
            shown, corrected = edit.shown.answers(was), edit.corrected.answers(now)
            return item | _choices(item, shown, corrected) if isinstance(item, dict) else item

        wanted = corrected_spans(edit)
        added, listed = sorted(wanted - {span for span, _ in old}), []
        for span, item in old:
            if span in wanted:
                listed.append((span, answered(item, span, span)))
            elif renamed := next((one for one in added if one[:2] == span[:2]), None):
                added.remove(renamed)
                listed.append((renamed, answered(_relabelled(item, renamed.label), span, renamed)))
        for span in added:
            place = next((at for at, (other, _) in enumerate(listed) if other.start > span.start), len(listed))
            item = _shaped_like(self._span_model, span, edit.document, next(self._ids))
            listed.insert(place, (span, answered(item, span, span)))
        return listed

    def _relations(self, fields: Json, old: _Listed, new: _Listed, edit: Edit[Slots]) -> list[Json]:
        """Every relation, pointing at its ends where they now are. One that stays keeps its other keys."""
        row = {"spans": [item for _, item in old]}
        listed = fields["relations"] if isinstance(fields.get("relations"), list) else []
        kept = {(from_row(edit.document, row | {"relations": [one]}).relations or ())[0]: one for one in listed}
        shown, corrected = (set(value.relations or ()) for value in (edit.shown, edit.corrected))
        wanted = [one for one in kept if one not in shown - corrected] + sorted(corrected - shown - set(kept))
        ends = {span: (at, item) for at, (span, item) in enumerate(new)}
        return [
            self._relation(one, kept.get(one), ends[one.source], ends[one.target])
            for one in wanted
            if one.source in ends and one.target in ends
        ]

    def _relation(self, relation: Relation, old: Json | None, source: tuple[int, Any], target: tuple[int, Any]) -> Json:
        model = old or self._relation_model
        pointers: Json = {"from": source[0], "to": target[0]}
        if "tail" in model:
            head, tail = (span.get("id", at) if isinstance(span, dict) else at for at, span in (source, target))
            pointers = {"head": head, "tail": tail}
        if old:  # Other tools point at a span's id or offsets, which stay.
            return old | pointers if pointers.keys() <= old.keys() else old
        item: Json = {"id": next(self._ids)} if isinstance(model.get("id"), int) else {}
        if "from_id" in model:
            item |= {"from_id": source[1].get("id"), "to_id": target[1].get("id")}
        elif "head_span" in model:
            item |= {"head": source[1].get("token_end"), "child": target[1].get("token_end")}
            item |= {"head_span": source[1], "child_span": target[1]}
        else:
            item |= pointers
        return item | {"type" if "type" in model else "label": relation.label}


def _list_name(rows: Sequence[Json]) -> str:
    """The field that lists the rows' spans or tags: one with a usual name, or else the first that does."""
    lists = [(name, value) for row in rows for name, value in row.items() if isinstance(value, list)]
    filled = dict.fromkeys(name for name, value in lists if holds_spans(value) or _are_tags(value))
    return next((name for name in (*_LISTS, *filled) if name in filled), "spans")


def _are_tags(items: Sequence[Any]) -> bool:
    return bool(items) and all(map(is_chunk_tag, items))


def _listed(edit: Edit[Slots], items: Sequence[Any]) -> _Listed:
    """Pair a row's items with their spans, which have to be just those that the row was read as."""
    text, listed = edit.document.text, []
    for item in items:
        spans = from_row(edit.document, {"spans": [item]}).spans
        if len(spans) != 1:
            raise Unusable("One of its spans has several labels, or covers no words.")
        span, given = spans[0], as_spans([item])[0]
        margins = text[given["start"] : span.start] + text[span.end : given["end"]]
        is_plain = given["start"] <= span.start and span.end <= given["end"] and not margins.strip()
        listed.append((span if is_plain and _label_in(item).strip() == span.label else None, item))
    if {span for span, _ in listed} == set(edit.original.spans):
        return [(span, item) for span, item in listed if span]
    if items and len(text.encode("utf-16-le", "replace")) > 2 * len(text):  # Then any row with an emoji is at risk.
        raise TuteeError("Its offsets count an emoji as two characters, as a new span's would not.")
    raise Unusable("Its labels are not one list of spans, spelled as tutee reads them, that could be changed in place.")


def _shaped_like(model: Any, span: Span, document: Document, number: int) -> Any:
    """A new item, made by putting a span's values where another item has its own. Its other keys are left out."""
    old = as_spans([model])[0]
    values = {old["text"]: document.text[span.start : span.end]} if old.get("text") else {}
    values |= {_label_in(model): span.label, old["start"]: span.start, old["end"]: span.end}
    covered = [at for at, (start, end) in enumerate(document.tokens or ()) if start < span.end and span.start < end]
    named = {"id": number} | ({"token_start": covered[0], "token_end": covered[-1]} if covered else {})

    def filled(value: Any) -> Any:
        if isinstance(value, list):
            return [one for one in map(filled, value) if one is not None] or None
        return values.get(value) if type(value) in (int, str) else None

    item = filled(model)
    if isinstance(model, dict):
        pairs = ((key, named.get(key) if key in _NUMBERED else filled(value)) for key, value in model.items())
        item = {key: value for key, value in pairs if value is not None}
    if not holds_spans([item]) or (*map(as_spans([item])[0].get, ("start", "end")), _label_in(item)) != span:
        raise Unusable("Its spans have a shape that tutee reads but cannot write.")
    return item


def _label_in(item: Any) -> Any:
    label = as_spans([item])[0]["label"]
    return label[0] if isinstance(label, list) and label else label


def _relabelled(item: Any, label: str) -> Any:
    old = _label_in(item)

    def renamed(value: Any) -> Any:
        return [label] if value == [old] else label if value == old else value

    if isinstance(item, list):
        return list(map(renamed, item))
    return {key: value if key == "text" else renamed(value) for key, value in item.items()}


def _answer_columns(rows: Sequence[Json], names: set[str]) -> dict[str, Json]:
    """The fields that may hold a question's answers outside `choices`, each with the file's spelling of them."""
    names = names - {plain(question) for row in rows for question in _listed_choices(row)}
    columns: dict[str, Json] = {}
    for row in rows:
        for name in row.keys() & names:
            answers = row[name] if isinstance(row[name], list) else [row[name]]
            columns.setdefault(name, {}).update({str(answer).strip(): answer for answer in answers})
    return columns


def _listed_choices(holder: Json) -> Json:
    choices = holder.get("choices")
    return {name.strip(): answers for name, answers in choices.items()} if isinstance(choices, dict) else {}


def _choices(holder: Json, shown: _Answers, corrected: _Answers) -> Json:
    """The `choices` of a row or of a span's item, if an answer has changed. A lone answer stays out of a list."""
    choices = _listed_choices(holder)
    changed = [name for name in {**shown, **corrected} if shown.get(name, ()) != corrected.get(name, ())]
    for name in changed:
        if (answers := corrected.get(name)) is None:
            choices.pop(name, None)
        else:
            choices[name] = answers[0] if len(answers) == 1 and isinstance(choices.get(name), str) else list(answers)
    return {"choices": choices} if changed else {}
