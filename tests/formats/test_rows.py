"""Files as people, Windows and spreadsheets save them give the same texts as clean ones, or name the line at fault."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.formats.rows import read_rows, stream_rows
from tutee.formats.tables import write_table
from tutee.formats.text import read_text

TEXTS = ["Café Müller needs a cook, €30k", 'Join "Acme" today; nights']
QUOTED = ['"Café Müller needs a cook, €30k"', '"Join ""Acme"" today; nights"']
A, B = QUOTED
ROWS = [{"id": "a", "text": TEXTS[0]}, {"id": "b", "text": TEXTS[1]}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.fixture
def read(tmp_path):
    def rows(name, content, saved_as="utf-8", **reading):
        (tmp_path / name).write_bytes(content.encode(saved_as))
        return read_rows(tmp_path / name, Reading(**reading))

    return rows


def texts(rows):
    return [row.document.text for row in rows]


SAME_TEXTS = {
    "lines.txt": f"{TEXTS[0]}\n\n \n{TEXTS[1]}",
    "no-suffix": f"{TEXTS[0]}\n{TEXTS[1]}\n",
    "clean.csv": f"id,text\na,{A}\nb,{B}\n",
    "semicolons.csv": f"id;text\na;{TEXTS[0]}\nb;{B}\n",
    "bars.csv": f"id|text\na|{A}\nb|{B}\n",
    "tabs.csv": f"id\ttext\na\t{A}\nb\t{B}\n",
    "named-separator.csv": f"sep=:\nid:text\na:{A}\nb:{B}\n",
    "CAPITALS.CSV": f"ID, Text \na, {A}\nb, {B}\n",
    "title.csv": f"Postings, March\nText,\n,\nid,text,\na,{A},\n,,\n\nb,{B},\n",
    "joined.csv": f"id,text\na,{A}\nid,text\nb,{B}\n",
    "one-column.csv": f"text\n{TEXTS[0]}\n{B}\n",
    "other-name.csv": f"Our adverts\nref,advert\n1 a,{A}\n２,{B}\n",
    "unquoted.tsv": f'id\ttext\tnote\na\t{TEXTS[0]}\t"new" shop\nb\t{TEXTS[1]}\n',
    "excel-unicode.txt": f"id\ttext\na\t{A}\nb\t{B}\n",
    "excel-title.txt": f"Postings, March\n\nID\tSentence\na\t{A}\nb\t{B}\n",
    "excel-one-column.txt": f"Text\n{A}\n{B}\n",
    "csv-through-a-pipe": f"id,text\na,{A}\nb,{B}\n",
    "unnamed-series.csv": f",0\n0,{A}\n1,{B}\n",
    "data-frame.json": json.dumps({"id": {"0": "a", "7": "b"}, "text": {"0": TEXTS[0], "7": TEXTS[1]}}),
    "clean.jsonl": LINES,
    "gaps.jsonl": "\n" + LINES.replace("\n", "\n\n"),
    "lines.json": LINES,
    "json-as.txt": LINES,
    "capitals.jsonl": LINES.replace('"text"', '"Text"'),
    "array.jsonl": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"data": ROWS}),
    "strings.json": json.dumps(TEXTS),
    "tasks.json": json.dumps([{"data": {"text": text}} for text in TEXTS]),
    "undefined.json": json.dumps([{"data": {"$undefined$": text}} for text in TEXTS]),
    "nested.json": json.dumps([{"data": {"ad": {"body": text, "site": "the web"}}} for text in TEXTS]),
}


@pytest.mark.parametrize("name", SAME_TEXTS)
@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
def test_ordinary_files_give_the_same_texts(read, name, encoding, line_end):
    content = SAME_TEXTS[name].replace("\n", line_end).replace("２", "2" if encoding == "cp1252" else "２")
    assert texts(read(name, content, encoding, encoding=None if "utf-8" in encoding else encoding)) == TEXTS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\n1,fine\n2,one, two\n", "line 3: it has 3 cells but the header has 2"),
        ("a.csv", 'id,text\n1,fine\n2,"open\n3,more\n', "line 3: a quote is left open"),
        ("a.csv", "text,Text\na,b\n", "line 1: two columns are named 'text'"),
        ("a.csv", "We need a cook today\nAnd a waiter as well\n", "line 1: this looks like data"),
        ("a.csv", "1,Cook wanted\n2,Waiter wanted\n", "line 1: this looks like data"),
        ("a.csv", "Exported,2027-01-02\nref,advert\n1,Cook wanted\n", "line 1: this looks like data"),
        ("a.csv", "headline,advert\nCook wanted,Come and cook\n", "'headline', 'advert'.*--column"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b"\n{"text": "c"}\n', "line 2: this is not valid JSON"),
        ("a.json", '[\n{"text": "a"},\n{"text" "b"}\n]', "line 3: this is not valid JSON"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n7\n', "line 2: expected an object"),
        ("a.jsonl", '{"text": "a b", "tokens": ["b", "a"]}', "line 1: the token 'a' is not in the text"),
        ("a.jsonl", '{"tokens": ["a", "b"], "tags": ["DT"]}', "line 1: it has 2 tokens but 1 tags"),
        ("a.conll", "Oslo B-city\nis O\nnice\n", "line 3: expected a word, then a tag"),
        ("a.xlsx", "id,text\n", "not an Excel workbook"),
        ("a.pdf", "%PDF", "does not read .pdf"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused_with_its_line(read, name, content, message):
    with pytest.raises(TuteeError, match=message):
        read(name, content)


def test_the_column_can_be_named(read):
    assert texts(read("a.csv", "headline,Advert\nCook wanted,Come and cook\n", column="advert")) == ["Come and cook"]
    assert texts(read("a.jsonl", '{"ad": {"parts": ["a b", "c d"]}}', column="ad.parts[1]")) == ["c d"]
    assert texts(read("a.jsonl", '{"text": {"en": "a b", "fr": "c d"}}', column="text.fr")) == ["c d"]
    with pytest.raises(TuteeError, match="no column 'body'"):
        read("a.jsonl", LINES, column="body")


def test_rows_keep_their_ids_their_other_columns_and_their_place(read):
    rows = read("a.jsonl", '{"id": 7, "text": "a", "site": "x"}\n\n{"text": null}\n{"id": "q", "text": 12}')
    assert [row.document[:2] for row in rows] == [("7", "a"), ("2", ""), ("q", "12")]
    assert rows[0].fields == {"id": 7, "site": "x"}
    assert rows[1].where == "a.jsonl, line 3"


def test_line_endings_inside_a_text_are_kept(read):
    assert texts(read("a.csv", 'text\r\n"a\r\n\r\nb\nc"\r\n')) == ["a\r\n\r\nb\nc"]
    assert texts(read("a.txt", "a\u2028b\x0cc\n")) == ["a\u2028b\x0cc"]


def test_given_tokens_and_tags_are_kept(read):
    (row,) = read(
        "a.jsonl", '{"text": "New York\'s  bars", "tokens": ["New York", "\'s", "bars"], "tags": ["N", "P", "N"]}'
    )
    assert row.document[2:4] == (((0, 8), (8, 10), (12, 16)), ("N", "P", "N"))
    assert read("a.txt", "it 's  U.S.", tokens="whitespace")[0].document.tokens == ((0, 2), (3, 5), (7, 11))


def test_sentences_that_end_like_tags_are_not_conll(read):
    lines = ["Make a U-turn", "Send an e-mail", "Go with plan B"]
    assert texts(read("a.txt", "\n".join(lines))) == lines


def test_sentences_that_start_like_headers_are_not_a_sheet(read):
    lines = ["Body, mind and soul", "Question; answer", "Text,or call us after six"]
    assert texts(read("a.txt", "\n".join(lines))) == lines


@pytest.mark.parametrize("odd", ["Shampoo for hair,body,face", "Subject:\tQuestion"])
@pytest.mark.parametrize("place", [0, 1, 3])
def test_one_line_that_could_be_a_header_does_not_make_a_sheet(read, odd, place):
    texts = ["Soap, cheap", "A brush, a comb, a towel", "Nothing else"]
    texts.insert(place, odd)
    assert [row.document.text for row in read("a.txt", "\n".join(texts))] == texts


def test_joined_files_lose_the_mark_and_the_header_at_their_seam(read):
    assert texts(read("a.csv", "\ufeffid,text\r\n1,one\r\n" * 2)) == ["one", "one"]


def test_a_data_frames_gap_is_no_text(read):
    assert read("a.jsonl", '{"id": NaN, "text": NaN}')[0].document[:2] == ("1", "")


def test_half_an_emoji_keeps_the_offsets(read):
    assert texts(read("a.jsonl", r'{"text": "\ud83d Oslo"}')) == ["\ufffd Oslo"]


def test_a_folder_has_a_text_a_file(tmp_path):
    for name, content in {"b.txt": "two\r\nlines", "more/a.txt": "one", ".DS_Store": "x", "Thumbs.db": "x"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode())
    rows = read_rows(tmp_path, Reading())
    assert [row.document[:2] for row in rows] == [("b.txt", "two\r\nlines"), ("more/a.txt", "one")]


def test_a_workbook_with_a_cover_sheet_a_title_and_gaps(tmp_path):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Ads")
    for cells in (["March"], [], [None, "ID", "Text"], [None, 1, TEXTS[0]], [], [None, 2, TEXTS[1]]):
        sheet.append(cells)
    book.save(tmp_path / "a.xlsx")
    rows = read_rows(tmp_path / "a.xlsx", Reading())
    assert [row.document[:2] for row in rows] == [("1", TEXTS[0]), ("2", TEXTS[1])]
    assert rows[1].where == "a.xlsx, Ads row 6"


@pytest.mark.parametrize(
    ("text", "encoding", "line"),
    [("Мы ищем повара", "cp1251", 3001), ("İstanbul", "cp1254", 3001), ("Café", "cp1252", 3001), ("Oslo", "utf-16", 1)],
)
def test_another_encoding_is_never_guessed(read, text, encoding, line):
    content = "plain\r\n" * 3000 + text
    with pytest.raises(TuteeError, match=f"a.txt, line {line}: .*--encoding"):
        read("a.txt", content, encoding)
    assert texts(read("a.txt", content, encoding, encoding=encoding))[-1] == text


@pytest.mark.parametrize(
    ("saved_as", "given"),
    [("utf-16", None), ("utf-16", "cp1252"), ("utf-16-le", None), ("cp1252", None), ("utf-8-sig", "cp1252")],
)
def test_the_likely_encoding_is_named(read, saved_as, given):
    with pytest.raises(TuteeError, match=rf"--encoding {saved_as.removesuffix('-sig')}\.$"):
        read("a.csv", "text\nCafé\n", saved_as, encoding=given)


def test_an_encoding_meant_for_another_file_does_not_garble_utf8(read):
    with pytest.raises(TuteeError, match="line 2: this is UTF-8, not cp1252"):
        read("a.txt", "Cook\nBäckerin\n", "utf-8", encoding="cp1252")
    assert texts(read("a.txt", "Café\nCafÃ©\n", "cp1252", encoding="cp1252")) == ["Café", "CafÃ©"]


def test_one_stray_byte_is_named_with_its_line(tmp_path):
    (tmp_path / "a.txt").write_bytes("Bäckerin\nKoch\n".encode() + b"Caf\xe9\n")
    with pytest.raises(TuteeError, match="line 3: the byte 0xE9 is not text in UTF-8"):
        read_rows(tmp_path / "a.txt", Reading())


@pytest.mark.parametrize("encoding", ["klingon", "hex", "utf-16"])
def test_a_wrong_encoding_is_one_line(read, encoding):
    with pytest.raises(TuteeError, match="--encoding"):
        read("a.txt", "Oslo", encoding=encoding)


@pytest.mark.parametrize(("name", "line"), [("a.txt", "Oslo"), ("a.csv", "1,Oslo"), ("a.jsonl", '{"text": "Oslo"}')])
def test_rows_are_read_as_they_are_asked_for(tmp_path, name, line):
    header = "id,text\n" * (name == "a.csv")
    (tmp_path / name).write_bytes((header + f"{line}\n" * 40_000).encode() + b"\xff")
    rows = stream_rows(tmp_path / name, Reading())
    assert next(rows).document.text == "Oslo"
    with pytest.raises(TuteeError, match="0xFF"):
        list(rows)


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), st.sampled_from(["", "# coding: cp1252\n"])
)
def test_utf8_is_always_read_as_utf8(tmp_path_factory, text, opening):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_bytes((opening + text).encode())
    assert read_text(path) == opening + text


def test_a_workbook_formatted_in_its_last_column_and_one_with_damaged_compression(tmp_path):
    book, path = Workbook(), tmp_path / "a.xlsx"
    for row, text in enumerate(["text", *TEXTS], 1):
        book.active.cell(row, 1, text)
        book.active.cell(row, 16_384).number_format = "0.0"
    book.save(path)
    assert [(row.document.text, row.fields) for row in read_rows(path, Reading())] == [(text, {}) for text in TEXTS]
    data = path.read_bytes()
    start = data.index(b"xl/worksheets/sheet1.xml") + 24
    path.write_bytes(data[:start] + b"\xff" * 8 + data[start + 8 :])
    with pytest.raises(TuteeError, match="not an Excel workbook, or it is damaged"):
        read_rows(path, Reading())


def test_a_workbook_is_written_without_what_xml_forbids(tmp_path):
    write_table(tmp_path / "a.xlsx", [{"text": "a\uffff\ufffe\x00\ud83db"}])
    assert texts(read_rows(tmp_path / "a.xlsx", Reading())) == ["a" + "\ufffd" * 4 + "b"]
