"""Spans are checked against their quotes, and moved only where there is one place for them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutee.core.errors import Unusable
from tutee.formats.quotes import Quoted, align


@pytest.mark.parametrize(
    ("text", "spans", "expected"),
    [
        ("URGENT! Cook in Leeds", [(0, 4, "Cook"), (8, 13, "Leeds")], [(8, 12), (16, 21)]),
        ("😀😀 Off to Visby by ferry", [(12, 17, "Visby")], [(10, 15)]),
        ("😀 a a a", [(5, 6, "a")], [(4, 5)]),
        ("Go 😀, now", [(0, 5, "Go 😀")], [(0, 4)]),
        ("Mara Quill opened it", [(0, 10, "ra Qui")], [(0, 10)]),
        ("So: Ann met Bo, then Bo left", [(0, 3, "Ann"), (17, 19, "Bo")], [(4, 7), (21, 23)]),
        ("Ann really met Bo", [(0, 3, "Ann"), (8, 10, "Bo")], [(0, 3), (15, 17)]),
        ("Oh, Berlin is in it", [(10, 12, "in")], [(14, 16)]),
        ("Hi. To New\nYork", [(3, 11, "New\\nYork")], [(7, 15)]),
        ("Cook in Leeds", [(0, 3, "Cook")], [(0, 4)]),
        ("新的我在北京", [(2, 4, "北京")], [(4, 6)]),
        ("Cook in Leeds", [(8, 13, None)], [(8, 13)]),
    ],
    ids=[
        "a prefix", "UTF-16", "UTF-16 repeats", "UTF-16 inside", "snapped to words", "a repeat, placed by another",
        "an insertion between", "a whole word first", "a line break", "an inclusive end", "no spaces", "no quote",
    ],
)  # fmt: skip
def test_a_span_goes_where_its_quote_settles(text, spans, expected):
    assert align(text, [Quoted(*span) for span in spans]) == expected


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("Cook in York", [(8, 13, "Leeds")]),
        ("Oh, Bo met Bo", [(0, 2, "Bo")]),
        ("Oh, Ann met Bo", [(0, 3, "Ann"), (8, 10, None)]),
        ("Cook in Leedsville", [(0, 4, "Cook"), (5, 10, "Leeds")]),
        ("He visited Washington", [(0, 10, "Washington"), (19, 29, "Washington")]),
        ("She flew to Lima via Paris", [(0, 5, "Paris"), (14, 18, "Lima")]),
    ],
    ids=[
        "gone", "twice", "beside one with no quote", "only inside another word", "gone, but for another span's words",
        "gone, but for a repeat past another span",
    ],
)  # fmt: skip
def test_a_span_with_no_one_place_is_reported(text, spans):
    with pytest.raises(Unusable, match="no one place"):
        align(text, [Quoted(*span) for span in spans])


words = st.lists(st.sampled_from(["ab", "abc", "b", "cab", "Zoë", "d"]), min_size=1, max_size=8)


@given(words, words, st.data())
def test_an_aligned_span_always_covers_its_quote(prefix, body, data):
    old = " ".join(body)
    starts = [len(" ".join([*body[:at], ""])) if at else 0 for at in range(len(body))]
    chosen = data.draw(st.sets(st.sampled_from(range(len(body))), min_size=1))
    spans = [Quoted(starts[at], starts[at] + len(body[at]), body[at]) for at in sorted(chosen)]
    text = " ".join([*prefix, old])
    try:
        offsets = align(text, spans)
    except Unusable:
        assert any(text.split().count(span.quote) > 1 for span in spans)
    else:
        assert [text[start:end] for start, end in offsets] == [span.quote for span in spans]
