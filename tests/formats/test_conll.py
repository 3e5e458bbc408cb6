import pytest
from openpyxl import Workbook

from tests.slots.helpers import quoted
from tutee.core.data import Document
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS

WORDS = ["Ana", "Ruiz", "Bo", "#", "in", "Rio", "de", "Janeiro"]
WANTED = [("Ana Ruiz", "per"), ("Bo", "per"), ("Rio de Janeiro", "loc")]
SCHEMES = {
    "BIO": "B-per I-per B-per O O B-loc I-loc I-loc",
    "IOB1": "I-per I-per B-per O O I-loc I-loc I-loc",
    "BILOU": "B-per L-per U-per O O B-loc I-loc L-loc",
    "IOBES": "B-per E-per S-per O O B-loc I-loc E-loc",
    "lower case": "b-per i-per b-per o o b-loc i-loc i-loc",
}


def examples_in(path, content):
    path.write_bytes(content.encode())
    corpus = SLOTS.read_labelled(path, Reading())
    assert corpus.problems == []
    return corpus.examples


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(("name", "gap"), [("a.conll", " "), ("train.txt", "   "), ("a.tsv", "\t")])
def test_every_scheme_gives_the_same_spans(tmp_path, scheme, name, gap):
    sentence = "".join(f"{word}{gap}{tag}\r\n" for word, tag in zip(WORDS, SCHEMES[scheme].split(), strict=True))
    content = f"-DOCSTART- -X- O\r\n\r\n# id = 1\r\n{sentence} \r\n\r\n{sentence}"
    assert [quoted(example) for example in examples_in(tmp_path / name, content)] == [WANTED, WANTED]


@pytest.mark.parametrize("line", ["{place}\t{word}\t{tag}\n", "{tag} {word}\n", "{word}\t{tag}\t\r\n"])
@pytest.mark.parametrize("name", ["a.conll", "train.txt"])
def test_the_columns_may_be_numbered_or_turned_round_under_a_header(tmp_path, line, name):
    rows = enumerate(zip(WORDS, SCHEMES["BIO"].split(), strict=True), 1)
    sentence = "".join(line.format(place=place, word=word, tag=tag) for place, (word, tag) in rows)
    content = "\n" + line.format(place="id", word="Word", tag="Tag") + f"{sentence}\n{sentence}"
    assert [quoted(example) for example in examples_in(tmp_path / name, content)] == [WANTED, WANTED]


@pytest.mark.parametrize(
    ("name", "header", "line"),
    [
        ("a.tsv", "tokens\tner_tags\n", "{word}\t{tag}{end}"),
        ("a.txt", "sentence_id word tag\n", "{sentence} {word} {tag}"),
        ("a.conll", "", "{sentence}\t{word}\t{tag}"),
        ("a.conll", "", "{slipped} {word} {tag}{end}"),
        ("a.csv", "Sentence #,Word,POS,Tag\n", "{opening},{word},NN,{tag}"),
        ("a.csv", '"sentence";"token";"tag"\n', '{sentence};"{word}";"{tag}"'),
    ],
)
def test_a_table_with_a_row_a_word(tmp_path, name, header, line):
    lines = [
        line.format(
            word=word,
            tag=tag,
            sentence=sentence,
            slipped=place + (place > 3),
            opening=f"Sentence: {sentence}" * (place == 1),
            end="\n" * (place == len(WORDS)),
        )
        for sentence in (1, 2)
        for place, (word, tag) in enumerate(zip(WORDS, SCHEMES["BIO"].split(), strict=True), 1)
    ]
    examples = examples_in(tmp_path / name, header + "\n".join(lines))
    assert [(example.document.text, quoted(example)) for example in examples] == [(" ".join(WORDS), WANTED)] * 2


def test_a_word_that_could_name_a_column_is_no_header(tmp_path):
    (example,) = examples_in(tmp_path / "a.txt", "O\tthe\nB-title\tbody\nI-title\tsnatchers\nO\tfilm\n")
    assert quoted(example) == [("body snatchers", "title")]


def test_numbers_stay_words_and_a_spreadsheets_quotes_come_off(tmp_path):
    assert examples_in(tmp_path / "a.conll", "12 CD B-n\n7 CD O\n")[0].document.text == "12 7"
    assert examples_in(tmp_path / "a.conll", '""""\tO\nHi\tO\n","\tO\n"\tO\n')[0].document.text == '" Hi , "'


def test_tokens_and_tags_survive_the_trip(tmp_path):
    (example,) = examples_in(tmp_path / "a.conll", "the DT B-NP O\nU.S. NNP I-NP B-loc\n")
    assert example.document == Document("1", "the U.S.", ((0, 3), (4, 8)), ("DT", "NNP"))
    for name in ("out.conll", "out.jsonl"):
        SLOTS.write_labelled(tmp_path / name, [example])
        assert SLOTS.read_labelled(tmp_path / name, Reading()).examples == [example]


@pytest.mark.parametrize("key", ["tags", "ner_tags"])
def test_chunk_tags_in_json_are_labels_and_not_input(tmp_path, key):
    (example,) = examples_in(tmp_path / "a.jsonl", f'{{"tokens": ["in", "Oslo"], "{key}": ["O", "B-loc"]}}')
    assert (quoted(example), example.document.tags) == ([("Oslo", "loc")], None)


def rows_of(*names):
    """A table of two sentences with a row a word, and these columns."""
    rows = []
    for sentence in (1, 2):
        for place, (word, tag) in enumerate(zip(WORDS, SCHEMES["BIO"].split(), strict=True), 1):
            cells = {"": len(rows), "doc_id": "d1", "sentence_id": sentence, "n": place, "word": word, "tag": tag}
            cells |= {"Sentence #": f"Sentence: {sentence}" * (place == 1), "exponent": f"{place:.2E}", "note": ""}
            rows.append([cells[name] for name in names])
    return rows


def saved_table(path, rows):
    if path.suffix == ".xlsx":
        book = Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        path.write_text("".join(",\t"[path.suffix == ".tsv"].join(map(str, row)) + "\n" for row in rows))
    return [(one.document.text, quoted(one)) for one in SLOTS.read_labelled(path, Reading()).examples]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
@pytest.mark.parametrize(
    "header",
    [
        ["sentence_id", "word", "tag"],
        ["", "sentence_id", "word", "tag"],
        ["", "Sentence #", "word", "tag"],
        ["doc_id", "Sentence #", "word", "tag"],
        ["word", "tag", "sentence_id"],
        ["sentence_id", "word", "tag", "note"],
        ["n", "word", "tag"],
        ["exponent", "word", "tag"],
    ],
)
def test_sentences_follow_their_column_across_an_empty_row(tmp_path, name, header):
    rows = rows_of(*header)
    rows.insert(1, [""] * len(header))
    assert saved_table(tmp_path / name, [header, *rows]) == [(" ".join(WORDS), WANTED)] * 2


@pytest.mark.parametrize("first", ["n", "exponent"])
def test_numbered_words_need_no_header(tmp_path, first):
    rows = rows_of(first, "word", "tag")
    rows = [rows[0], [], *rows[1:8], [], *rows[8:]]
    assert saved_table(tmp_path / "a.tsv", rows) == [(" ".join(WORDS), WANTED)] * 2


def test_empty_rows_part_the_sentences_of_one_document(tmp_path):
    rows = rows_of("doc_id", "word", "tag")
    rows = [["doc_id", "word", "tag"], *rows[:8], [], *rows[8:]]
    assert saved_table(tmp_path / "a.tsv", rows) == [(" ".join(WORDS), WANTED)] * 2


def test_an_empty_word_does_not_move_the_cells_after_it(tmp_path):
    rows = [["sent", "word", "pos", "tag"], [1, "Bo", "NNP", "B-per"], [1, "", "NN", "O"], [1, "left", "VB", "O"]]
    assert saved_table(tmp_path / "a.csv", rows) == [("Bo left", [("Bo", "per")])]


def test_a_hashtag_with_a_bare_tag_is_no_comment(tmp_path):
    (example,) = examples_in(tmp_path / "a.conll", "# a place\nRio place\nor O\n#oslo place\nnow O\n")
    assert quoted(example) == [("Rio", "place"), ("#oslo", "place")]
