"""Any file is read or refused with a message. A text past the limits costs little, and spoils no other."""

import json
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.limits import MAX_CHARACTERS, MAX_TOKENS

KEYS = "id text tokens tags ner_tags spans template alternatives start end label labels data annotations annotation_id"
keys = st.sampled_from([*KEYS.split(), "result", "value", "type", "from_name", "known_labels", "0"])
atoms = (
    st.none() | st.integers(-1, 8) | st.floats() | st.sampled_from(["To Oslo", "Oslo", "O", "B-x", "labels", "", " "])
)
values = st.recursive(atoms, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner), max_leaves=6)
rows = st.builds(dict.__or__, st.just({"text": "To Oslo"}) | st.just({}), st.dictionaries(keys, values, max_size=3))
PIECES = [*',;\t\n\r"[]{} #1', "\n\n", "text", "spans", "tokens", "Oslo", "O", "B-x", "sep=", "\ufeff", "\0", "é"]


def check(path):
    with suppress(TuteeError):
        SLOTS.read_pool(path, Reading())
        for example in SLOTS.read_labelled(path, Reading()).examples:
            assert all(0 <= start < end <= len(example.document.text) for start, end, _ in example.value.spans)


@settings(max_examples=200)
@given(st.lists(rows, min_size=1, max_size=2))
def test_any_json_is_read_or_refused(tmp_path_factory, some_rows):
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    path.write_text("\n".join(map(json.dumps, some_rows)))
    check(path)


@given(st.lists(st.dictionaries(st.sampled_from(["note", "source", "0"]), atoms), min_size=1, max_size=3))
def test_a_good_row_is_read_whatever_else_it_holds(tmp_path_factory, others):
    path = tmp_path_factory.getbasetemp() / "good.jsonl"
    good = {"text": "To Oslo", "spans": [{"start": 3, "end": 7, "label": "city"}]}
    path.write_text("\n".join(json.dumps(other | good) for other in others))
    examples = SLOTS.read_labelled(path, Reading()).examples
    assert [example.value.spans for example in examples] == [((3, 7, "city"),)] * len(others)


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.sampled_from([".csv", ".tsv", ".conll", ".txt"]))
def test_any_sheet_or_columns_are_read_or_refused(tmp_path_factory, content, suffix):
    path = tmp_path_factory.getbasetemp() / f"any{suffix}"
    path.write_bytes(content.encode())
    check(path)


UNDER_A_CAP = """
import json, pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (600 << 20, 600 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS
corpus = SLOTS.read_labelled(pathlib.Path(sys.argv[1]), Reading())
print(json.dumps([len(corpus.examples), *(problem.cause for problem in corpus.problems)]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_texts_past_the_limits_are_refused_alone_under_a_cap_on_memory_and_time(tmp_path):
    texts = ["word " * MAX_CHARACTERS, "." * (MAX_TOKENS + 1), "1" * 200_000 + "\u0301", "is fine"]
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps({"text": f"Oslo {text}", "city": "Oslo"}) for text in texts))
    printed = subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, tmp_path / "a.jsonl"])
    kept, characters, tokens = json.loads(printed)
    assert kept == 2
    assert "characters; the limit is" in characters and "tokens; the limit is" in tokens
