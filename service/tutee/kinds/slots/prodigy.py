"""Prodigy's rows. Each is one decision about a text, so the rows of a text are merged into one label."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from tutee.core.data import Json
from tutee.formats.rows import Row

_MARKING_VIEWS = ("ner_manual", "spans_manual", "relations")


def merged_by_text(rows: Sequence[Row]) -> list[Row]:
    """A row for each text, with what was accepted. A text on which nothing was keeps its first row, to be reported."""
    by_text: dict[str, dict[str, list[Row]]] = {}
    for number, row in enumerate(rows):
        question = str(row.fields.get("_task_hash") or number) + str(row.fields.get("label"))
        by_text.setdefault(row.document.text, {}).setdefault(question, []).append(row)
    marks_spans = any(_listed(row, "spans") for row in rows)
    yes_or_no = any(_class_of(row) and row.fields.get("answer") == "reject" for row in rows)
    return [_merged(list(map(_settled, asked.values())), marks_spans, yes_or_no) for asked in by_text.values()]


def _settled(rows: Sequence[Row]) -> Row:
    """Of the rows of one question, the answer that most annotators gave. Each one's last counts, as in a tie."""
    answered = [row for row in rows if row.fields.get("answer") != "ignore"] or rows[:1]
    last: dict[str, Row] = {}
    for row in reversed(answered):
        last.setdefault(str(row.fields.get("_annotator_id", row.fields.get("_session_id"))), row)
    votes = Counter(map(_decision, last.values()))
    chosen = max(last.values(), key=lambda row: votes[_decision(row)])
    notice = f"Its {len(last)} annotators differ. The commonest answer is read, or of equals the latest."
    return chosen._replace(notices=(notice,)) if len(votes) > 1 else chosen


def _decision(row: Row) -> str:
    return str([row.fields.get("answer"), row.fields.get("accept"), sorted(map(_key, _listed(row, "spans")))])


def _merged(rows: Sequence[Row], marks_spans: bool, yes_or_no: bool) -> Row:
    accepted = [row for row in rows if row.fields.get("answer", "accept") == "accept"]
    fields: Json = {key: value for key, value in rows[0].fields.items() if key == "id"}
    marking = [row for row in accepted if _says_spans(row, marks_spans)]
    if marking:
        wrong = {_key(span) for row in rows for span in _listed(row, "spans") if _is_rejected(span, row)}
        spans = {_key(span): span for row in marking for span in _listed(row, "spans")}
        fields["spans"] = [span for key, span in spans.items() if key not in wrong]
        if any(isinstance(row.fields.get("relations"), list) for row in marking):
            fields["relations"] = [relation for row in marking for relation in _listed(row, "relations")]
        if all(row.fields.get("_view_id") == "ner" for row in marking):  # Nobody was asked about the other labels.
            fields["known_labels"] = sorted({str(span.get("label")) for span in fields["spans"]})
    if choices := _choices(rows, accepted, yes_or_no):
        fields["choices"] = choices
        fields.pop("known_labels", None)
    notices = tuple(dict.fromkeys(notice for row in rows for notice in row.notices))
    return (accepted or rows)[0]._replace(fields=fields, notices=notices) if marking or choices else rows[0]


def _choices(rows: Sequence[Row], accepted: Sequence[Row], yes_or_no: bool) -> Json:
    """The options that were ticked, or for classes that were each accepted or rejected, a question for each."""
    choices: Json = {}
    for row in accepted:
        if isinstance(row.fields.get("accept"), list):
            choices["label"] = row.fields["accept"]
        elif (name := _class_of(row)) and not yes_or_no:
            choices["label"] = [*choices.get("label", ()), name]
    for row in rows if yes_or_no else ():
        if (name := _class_of(row)) and row.fields.get("answer") in ("accept", "reject"):
            choices[name] = ["yes" if row.fields["answer"] == "accept" else "no"]
    return choices


def _class_of(row: Row) -> str | None:
    label = row.fields.get("label")
    return label if isinstance(label, str) else None


def _says_spans(row: Row, marks_spans: bool) -> bool:
    """Whether a row was about spans. One on which none was marked need not have the key."""
    view = row.fields.get("_view_id")
    if view == "classification" or (_class_of(row) and view not in _MARKING_VIEWS):  # Its spans only highlight a match.
        return False
    return view in _MARKING_VIEWS or "spans" in row.fields or (marks_spans and "accept" not in row.fields)


def _is_rejected(span: Json, row: Row) -> bool:
    is_binary = len(_listed(row, "spans")) == 1 and row.fields.get("_view_id") not in _MARKING_VIEWS
    return span.get("answer") in ("reject", "ignore") or (is_binary and row.fields.get("answer") == "reject")


def _listed(row: Row, key: str) -> list[Json]:
    items: Any = row.fields.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _key(span: Json) -> str:
    return str([span.get("start"), span.get("end"), span.get("label")])
