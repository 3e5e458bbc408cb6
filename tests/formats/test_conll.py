import pytest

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
