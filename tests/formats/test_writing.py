import csv

import pytest
from openpyxl import load_workbook

from tutee.core.kind import Reading
from tutee.formats.records import write_json_lines
from tutee.formats.rows import read_rows
from tutee.formats.tables import write_table

FORMULAS = ["=1+1", "+44 20", "-5 degrees", "@home", " =A1"]


def test_text_stays_text_in_csv(tmp_path):
    write_table(tmp_path / "a.csv", [{"=name": text, "n": -2.5} for text in [*FORMULAS, "a;=1"]])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.reader(stream, quoting=csv.QUOTE_NONNUMERIC))
    assert rows == [["'=name", "n"], *([f"'{text}", -2.5] for text in FORMULAS), ["a;=1", -2.5]]


def test_text_stays_text_in_a_workbook(tmp_path):
    write_table(tmp_path / "a.xlsx", [{"text": text} for text in FORMULAS])
    cells = load_workbook(tmp_path / "a.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in FORMULAS]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
@pytest.mark.parametrize("text", ['Zoë said "北京",\r\n\ttwice', "- Zoë", "'=Zoë", "'Zoë'"])
def test_a_table_reads_back(tmp_path, suffix, text):
    spans = [{"start": 0, "end": 3, "label": "who"}]
    write_table(tmp_path / f"a{suffix}", [{"id": "a", "text": text, "spans": spans}])
    (row,) = read_rows(tmp_path / f"a{suffix}", Reading())
    assert (row.document.id, row.document.text, row.fields) == ("a", text, {"spans": spans})


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    def rows():
        yield {"text": "new"}
        raise OSError("No space left on device")

    path = tmp_path / "out.jsonl"
    path.write_text("old")
    with pytest.raises(OSError, match="No space"):
        write_json_lines(path, rows())
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_writing_keeps_a_link_and_the_permissions(tmp_path):
    path, link = tmp_path / "out.jsonl", tmp_path / "latest.jsonl"
    path.touch(mode=0o600)
    link.symlink_to(path)
    write_json_lines(link, [{"text": "é"}])
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o600)
    assert path.read_bytes() == '{"text": "é"}\n'.encode()
