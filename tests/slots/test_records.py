import pytest

from tutee.core.data import Document, Evidence, Example, Prediction
from tutee.core.schema import Schema
from tutee.kinds.slots.normalising import learn_type, normal_form
from tutee.kinds.slots.records import SlotShape, learn_shapes, to_record
from tutee.kinds.slots.schema import SlotsOptions
from tutee.kinds.slots.value import Slots, Span


def marked(label, *fillers):
    """A text that is just these fillers."""
    spans, start = [], 0
    for filler in fillers:
        spans.append(Span(start, start + len(filler), label))
        start += len(filler) + 2
    return Document("1", "; ".join(fillers)), Slots(tuple(spans))


def record(shape, certainties):
    document, value = marked("slot", *certainties)
    parts = {span.part: Evidence(sure) for span, sure in zip(value.spans, certainties.values(), strict=True)}
    return to_record(document, Prediction(value, 0.5, parts), {"slot": shape, "empty": shape}, Schema())


@pytest.mark.parametrize(
    ("text", "slot_type", "form"),
    [
        ("3pm", "time", "15:00"),
        ("3.30 p.m.", "time", "15:30"),
        ("12 noon", "time-12", "12:00"),
        ("9:05", "time", "09:05"),
        ("9:05", "time-12", None),
        ("3", "time", None),
        ("17-Apr-95", "date", "1995-04-17"),
        ("2024-03-04", "date-dmy", "2024-03-04"),
        ("03/04/2024", "date", None),
        ("03/04/2024", "date-dmy", "2024-04-03"),
        ("May 30", "date", "--05-30"),
        ("March 2021", "date", "2021-03"),
        ("next Monday", "date", None),
        ("Monday", "date", None),
        ("1,200", "number", 1200),
        ("-2.5", "number", -2.5),
        ("1.125 million", "number", 1_125_000),
        ("5m", "number", None),
        ("$16.50/hr", "amount", {"amount": 16.5, "currency": "$"}),
        ("1.200,50 €", "amount", {"amount": 1200.5, "currency": "€"}),
        ("£40-50k", "amount", {"amount": 40_000, "currency": "£", "to": 50_000}),
        ("$73,000 to $81,000 a year", "amount", {"amount": 73_000, "currency": "$", "to": 81_000}),
        ("$20 for 3 hours", "amount", None),
        ("9" * 50, "date", None),
    ],
)
def test_normal_forms_are_never_guessed(text, slot_type, form):
    assert normal_form(text, slot_type) == form


@pytest.mark.parametrize(
    ("fillers", "slot_type"),
    [
        (["3pm", "4:30", "11:00 AM"], "time-12"),
        (["25/12/2020", "01/02/2021", "3 May 2020"], "date-dmy"),
        (["$5", "€7.50", "£40k"], "amount"),
        (["12", "1,400", "7"], "number"),
        (["02139", "94110", "10001"], "text"),
        (["Room 12", "Wean 5409", "Hall"], "text"),
    ],
)
def test_a_slots_type_is_learned_from_its_fillers(fillers, slot_type):
    assert learn_type(fillers) == slot_type


def test_mentions_of_one_time_are_one_value_that_beats_a_surer_stray():
    made = record(SlotShape(True, "time-12"), {"3pm": 0.7, "4:00 PM": 0.9, "3:00 PM": 0.8, "3:00": 0.6})
    entry = {"value": "15:00", "text": "3:00 PM", "certainty": 0.8, "mentions": [[0, 3], [14, 21], [23, 27]]}
    assert made == {"slot": entry, "empty": None}


def test_a_list_merges_spellings_but_not_parts():
    made = record(SlotShape(), {"SQL": 0.7, "SQL Server": 0.9, "sql": 0.8})
    assert [(entry["text"], len(entry["mentions"])) for entry in made["slot"]] == [("sql", 2), ("SQL Server", 1)]
    assert made["empty"] == []


def test_one_value_is_learned_from_enough_texts_unless_it_is_declared():
    def single(fillers, count=12, **options):
        return learn_shapes([Example(*marked("who", *fillers))] * count, (), SlotsOptions(**options))["who"].single

    assert single(["Mara Quill", "Quill"]) and not single(["Mara Quill"], count=3)
    assert not single(["Mara", "Bo"]) and single(["Mara", "Bo"], single=["who"])
    assert not single(["Mara"], several=["who"])
