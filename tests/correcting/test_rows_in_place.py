import json
import shutil
import subprocess
from dataclasses import replace

import pytest

from tests.correcting.helpers import rewritten
from tutee.core.errors import Unusable
from tutee.formats.in_place.diff import diff_lines
from tutee.formats.in_place.pieces import spliced, without
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.forms.reading import read_form
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.value import Asked, Relation, Slots, Span, sorted_choices

TEXT = "Mara left New York"
MARA, YORK, NEW_YORK = Span(0, 4, "person"), Span(14, 18, "city"), Span(10, 18, "city")


def spans(*wanted):
    return lambda value: replace(value, spans=wanted)


@pytest.mark.parametrize(
    ("name", "item", "dump"),
    [
        ("spans", lambda s: {"start": s.start, "end": s.end, "label": s.label}, json.dumps),
        ("spans", lambda s: {"text": TEXT[s.start : s.end], **s._asdict()}, json.dumps),
        ("label", list, lambda row: json.dumps(row, separators=(",", ":"))),
        ("entities", lambda s: {"label": s.label, "start_offset": s.start, "end_offset": s.end}, json.dumps),
        ("mentions", lambda s: {"type": s.label, "span": [s.start, s.end]}, json.dumps),
        ("spans", lambda s: s._asdict(), lambda row: json.dumps(row, indent=4)),
    ],
)
def test_a_new_span_takes_the_shape_of_the_others(tmp_path, name, item, dump):
    def text(*rows):
        return "".join(dump({"id": at, "text": TEXT, name: [*map(item, row)], "x": 1.5}) + "\r\n" for at, row in rows)

    old = text((0, [YORK]), (1, []), (2, [MARA]))
    new = rewritten(SLOTS, tmp_path / "a.jsonl", old, {0: spans(NEW_YORK), 1: spans(MARA, YORK)})
    assert new == text((0, [NEW_YORK]), (1, [MARA, YORK]), (2, [MARA]))


def test_an_array_of_pairs_stays_one(tmp_path):
    old = json.dumps([[TEXT, {"entities": [YORK]}], [TEXT + "!", {"entities": []}]], indent=1)
    new = rewritten(SLOTS, tmp_path / "a.json", old, {1: spans(MARA)})
    assert new == json.dumps([[TEXT, {"entities": [YORK]}], [TEXT + "!", {"entities": [MARA]}]], indent=1)
    assert [json.loads(without(new, SLOTS.pieces(new), gone)) for gone in ([0], [1], [0, 1])] == [
        json.loads(new)[1:],
        json.loads(new)[:1],
        [],
    ]


def test_relations_follow_their_spans_and_other_keys_stay(tmp_path):
    left = Span(5, 9, "verb")
    row = {
        "text": TEXT,
        "spans": [MARA._asdict() | {"by": "kim"}, YORK._asdict()],
        "relations": [{"from": 0, "to": 1, "label": "left", "note": 1}],
        "choices": {"topic": "travel", "flags": []},
    }

    def correct(value):
        relations = tuple(sorted([*value.relations, Relation(MARA, left, "did")]))
        choices = sorted_choices({Asked("topic"): ["people"], Asked("flags"): []})
        return replace(value, spans=(MARA, left, YORK), relations=relations, choices=choices)

    assert json.loads(rewritten(SLOTS, tmp_path / "a.jsonl", json.dumps(row), {0: correct})) == {
        "text": TEXT,
        "spans": [MARA._asdict() | {"by": "kim"}, left._asdict(), YORK._asdict()],
        "relations": [{"from": 0, "to": 2, "label": "left", "note": 1}, {"from": 0, "to": 1, "label": "did"}],
        "choices": {"topic": "people", "flags": []},
    }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("B-person O O B-city", "B-person O B-city I-city"),
        ("I-person O O I-city", "I-person O I-city I-city"),
        ("S-person O O S-city", "S-person O B-city E-city"),
        ("U_person O O U_city", "U_person O B_city L_city"),
    ],
)
def test_tags_stay_in_their_scheme(tmp_path, old, new):
    def conll(*sentences):
        lines = (map("{} NNP B-NP  {}\n".format, TEXT.split(), tags.split(), strict=True) for tags in sentences)
        return "-DOCSTART- -X- -X- O\n\n# id = 1\n" + "\n".join(map("".join, lines))

    def rows(*sentences):
        return "".join(json.dumps({"tokens": TEXT.split(), "ner_tags": tags.split()}) + "\n" for tags in sentences)

    for name, text in {"a.conll": conll, "a.jsonl": rows}.items():
        assert rewritten(SLOTS, tmp_path / name, text(old, old), {0: spans(MARA, NEW_YORK)}) == text(new, old)
        with pytest.raises(Unusable, match="overlap"):
            rewritten(SLOTS, tmp_path / name, text(old, old), {0: spans(NEW_YORK, YORK)})


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.pl", ":- dynamic parse/2.\n% One.\nparse([who,',',?],\n   {}).\nparse([why], {}).\n"),
        ("a.tsv", "who ?\t{}\nwhy ?\t{}\n"),
        ("a.csv", '\ufeffid,Text,Form\r\n7,"who, ""then""\n?","{}"\r\n8,why,"{}"\r\n'),
        ("a.jsonl", '{{"text":"who ?","form":"{}","n":1.50}}\n{{"text": "why ?", "form": "{}"}}'),
    ],
)
def test_a_form_is_replaced_where_it_stands(tmp_path, name, layout):
    old, new = "answer(A, out(A))", "answer(A,(book(A),out(A)))"
    written = rewritten(FORMS, tmp_path / name, layout.format(old, old), {0: lambda _: read_form(new)})
    assert written == layout.format(new, old)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_diff_turns_the_old_file_into_the_new(tmp_path):
    old = "".join(f"line {number}\r\n" for number in range(40)) + "the end"
    changes = {"line 0": "a\r\nb", "line 4": "c", "line 20\r\nline 21": "d", "line 27": "e", "end": "f"}
    replacements = {(old.index(part), old.index(part) + len(part)): new for part, new in changes.items()}
    (tmp_path / "a.txt").write_bytes(old.encode())
    diff = "# In words.\n" + "".join(diff_lines("a.txt", old, replacements))
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=diff.encode(), cwd=tmp_path, check=True)
    assert (tmp_path / "a.txt").read_bytes().decode() == spliced(old, replacements)


@pytest.mark.parametrize("ids", [False, True])
def test_heads_and_tails_follow_their_spans(tmp_path, ids):
    left = Span(5, 9, "verb")
    items = [span._asdict() | ({"id": number} if ids else {}) for number, span in enumerate([MARA, YORK], 1)]
    row = {"text": TEXT, "entities": items, "relations": [{"head": 0 + ids, "tail": 1 + ids, "type": "left"}]}

    def correct(value):
        return replace(value, spans=(MARA, left, YORK), relations=(Relation(MARA, left, "did"), *value.relations))

    new = json.loads(rewritten(SLOTS, tmp_path / "a.jsonl", json.dumps(row), {0: correct}))
    assert [(one["head"], one["tail"]) for one in new["relations"]] == ([(1, 2), (1, 3)] if ids else [(0, 2), (0, 1)])


def test_a_quote_before_the_label_is_not_written_over(tmp_path):
    old = json.dumps({"text": TEXT, "entities": [[14, 18, "York", "city"]]})
    with pytest.raises(Unusable, match="changed in place"):
        rewritten(SLOTS, tmp_path / "a.jsonl", old, {0: spans(YORK._replace(label="town"))})


def answering(**answers):
    return lambda value: replace(value, choices=sorted_choices({Asked(name): one for name, one in answers.items()}))


@pytest.mark.parametrize(
    ("name", "layout", "question", "old", "new", "answers"),
    [
        ("a.csv", "text,Sentiment\nIt rains,@\nIt shines,good\n", "Sentiment", "good", "bad", ["bad"]),
        ("a.tsv", "label\ttext\n@\tIt rains\ngood\tIt shines\n", "label", "good", "bad | wet", ["bad", "wet"]),
        ("a.jsonl", '{"text": "It rains", "label": @}\n{"text": "Sun", "label": 1}', "label", "0", "1", ["1"]),
        ("a.jsonl", '{"text": "It rains", "labels": @}', "labels", '["good"]', '["wet"]', ["wet"]),
        ("a.jsonl", '{"text": "To Oslo", "intent": @, "entities": [[3, 7, "city"]]}', "intent", '"x"', '"go"', ["go"]),
        ("a.jsonl", '{"tokens": ["Oslo"], "ner_tags": ["B-city"], "intent": @}', "intent", '"x"', '"go"', ["go"]),
        ("a.jsonl", '{"text": "Go", "accept": @, "answer": "accept", "_input_hash": 1}', "label", "[]", '["x"]', ["x"]),
    ],
)
def test_an_answer_is_changed_in_the_field_that_holds_it(tmp_path, name, layout, question, old, new, answers):
    remarks, correct = [], answering(**{question: answers})
    written = rewritten(SLOTS, tmp_path / name, layout.replace("@", old), {0: correct}, remarks)
    assert written == layout.replace("@", new)
    assert not remarks


def test_a_renamed_span_loses_the_answer_that_it_is_no_longer_asked(tmp_path):
    row = {"text": TEXT, "spans": [YORK._asdict() | {"choices": {"size": "big"}}]}
    person = YORK._replace(label="person")
    new = rewritten(SLOTS, tmp_path / "a.jsonl", json.dumps(row), {0: lambda _: Slots((person,))})
    assert "big" not in new


def test_a_word_such_as_label_does_not_make_a_table_of_conll(tmp_path):
    old = "The\tO\nlabel\tO\nOxo\tB-city\n\nMara\tB-person\n"
    new = rewritten(SLOTS, tmp_path / "a.conll", old, {0: spans(Span(10, 13, "person"))})
    assert new == old.replace("city", "person")
