"""Other tools' files, each in the variations that are met in the wild."""

import csv
import json
import zipfile

import pytest

from tests.formats.test_commands import tutee
from tests.slots.helpers import quoted, region
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS

TEXT = "Mara Quill left Visby ."
WORDS, BIO = TEXT.split(), ["B-person", "I-person", "O", "B-place", "O"]
MARA, VISBY = ("Mara Quill", "person"), ("Visby", "place")
PLACES = [(0, 10, "person"), (16, 21, "place")]
SPANS = [{"start": start, "end": end, "label": label} for start, end, label in PLACES]


def spans_in(corpus):
    return [quoted(example) for example in corpus.examples]


def causes(corpus):
    return " ".join(problem.cause for problem in corpus.problems)


@pytest.mark.parametrize(
    "row",
    [
        {"words": WORDS, "labels": BIO},
        {"Tokens": WORDS, "NER": BIO, "pos_tags": [1, 1, 2, 1, 3]},
        {"text": WORDS, "tags": BIO},
        {"sentence": TEXT, "word_labels": ",".join(BIO)},
        {"tokens": WORDS, "chunks": ["B-NP", "I-NP", "B-VP", "B-NP", "O"], "names": BIO},
        {"tokens": WORDS, "tags": ["person", "person", "O", "place", "O"]},
        {"tokens": ["", *WORDS, " "], "ner_tags": ["O", *BIO, "O"]},
        {
            "tokens": WORDS,
            "entities": [{"type": "person", "start": 0, "end": 2}, {"type": "place", "start": 3, "end": 4}],
        },
        {"tokens": WORDS, "ner": [[0, 1, "person"], [3, 3, "place"]]},
        {"text": TEXT, "label": [[0, 9, "person"], [16, 20, "place"]]},
        {"text": TEXT, "mentions": [{"begin": s, "end": e, "tag": label} for s, e, label in PLACES]},
        {"text": TEXT, "entities": [{"start": s, "end": e, "value": "x", "entity": label} for s, e, label in PLACES]},
        {"text": TEXT, "slots": {label: {"span": [str(s), float(e)]} for s, e, label in PLACES}},
        {"text": TEXT, "slots": {"person": "Mara Quill", "place": "Visby"}},
        {"text": TEXT, "entities": [[label, s, e] for s, e, label in PLACES]},
        {"text": TEXT, "label": {"person": {"Mara Quill": [[0, 9]]}, "place": {"Visby": [[16, 20]]}}},
        {"text": TEXT, "entities": [{"text": "Mara Quill", "type": "person"}, {"text": "Visby", "type": "place"}]},
        {"classes": ["person", "place"], "annotations": [[TEXT, {"entities": PLACES}]]},
        {"nlu": {"synonyms": [], "common_examples": [{"text": TEXT, "entities": SPANS}]}},
        {
            "id": 0,
            "paragraphs": [
                {"sentences": [{"tokens": [{"orth": w, "ner": t} for w, t in zip(WORDS, BIO, strict=True)]}]}
            ],
        },
    ],
    ids=lambda row: json.dumps(row)[:70],
)
def test_spans_and_tags_in_any_usual_shape(corpus, row):
    assert spans_in(corpus("a.json", [row])) == [[MARA, VISBY]]


def test_lists_in_a_csv_as_numpy_prints_them(corpus):
    content = "tokens,ner_tags\n\"['Mara' 'Quill' \"\"it's\"\"\n 'Visby']\",[1 2 0 3]\n"
    assert spans_in(corpus("a.csv", content, tag_names=["O", *BIO[:2], "B-place"])) == [[MARA, VISBY]]
    with pytest.raises(TuteeError, match="the tag 3, but --labels names only 0 to 2"):
        corpus("a.csv", content, tag_names=["O", *BIO[:2]])


def test_spans_that_are_meant_to_cut_words_stay(corpus):
    rows = [{"text": f"In {town}", "label": [[3, 8, "place"]]} for town in ("Visbyn", "Visbyssa", "Visbyhyn")]
    assert spans_in(corpus("a.jsonl", rows)) == [[VISBY]] * 3


def test_two_fields_of_spans_need_a_choice(corpus):
    rows = [{"text": TEXT, "gold": SPANS, "guessed": SPANS[:1]}]
    with pytest.raises(TuteeError, match=r"'gold' and 'guessed'.*--spans-from"):
        corpus("a.jsonl", rows)
    assert spans_in(corpus("a.jsonl", rows, spans_from=["gold"])) == [[MARA, VISBY]]


def test_a_file_whose_labels_are_mostly_lost_is_refused_but_one_that_is_mostly_unlabelled_is_not(saved, tmp_path):
    good, odd = {"text": TEXT, "entities": SPANS}, {"text": TEXT, "entities": [{"where": "0:10"}]}
    arguments = "--out", tmp_path / "out.jsonl"
    said = tutee(
        "convert", "slots", saved("a.jsonl", [good, odd, odd, {"text": "Hi", "entities": []}]), *arguments, status=1
    )
    assert "labels on 3 texts, and those of 2 cannot be read. First, a.jsonl, line 2: A span must" in said.stderr
    said = tutee("convert", "slots", saved("b.jsonl", [good, *[{"text": "Hi", "site": "x"}] * 3]), *arguments)
    assert "Read 1 text from" in said.stderr


def lines(*columns):
    return "".join("\t".join(cells) + "\n" for cells in zip(*columns, strict=True))


@pytest.mark.parametrize(
    "columns",
    [
        [["NNP", "NNP", "VBD", "NNP", "."], ["B-NP", "I-NP", "B-VP", "B-NP", "O"], BIO],
        [BIO, ["B-NP", "I-NP", "B-VP", "B-NP", "O"]],
        [BIO, ["-"] * 5, ["ann"] * 5],
        [[*BIO[:3], "O", "O"], ["O", "O", *BIO[2:]]],
        [["B", "E", "S", "S", "S"], BIO],
        [["person", "person", "O", "place", "O"]],
        [["person-B", "person-I", "O", "place-B", "O"]],
    ],
)
def test_conll_with_any_columns(corpus, columns):
    assert spans_in(corpus("a.conll", lines(WORDS, *columns))) == [[MARA, VISBY]]


def test_gold_and_predicted_columns_need_a_choice_but_their_texts_do_not(corpus, saved):
    content = lines(WORDS, BIO, [*BIO[:3], "O", "O"])
    with pytest.raises(TuteeError, match="--spans-from 1"):
        corpus("a.conll", content)
    assert spans_in(corpus("a.conll", content, spans_from=["2"])) == [[MARA]]
    assert [item.document.text for item in SLOTS.read_pool(saved("a.conll", content), Reading())] == [TEXT]


def test_format_settles_what_a_file_is(saved):
    path = saved("a.txt", "Oslo B-city\nis O\n")
    assert [len(SLOTS.read_pool(path, Reading(format=name))) for name in (None, "conll", "text")] == [1, 1, 2]
    with pytest.raises(TuteeError, match="no format 'bio'"):
        SLOTS.read_pool(path, Reading(format="bio"))


def test_conllu_has_its_written_tokens_and_the_spans_in_misc(corpus):
    words = [("1", "Vue", "_"), ("2-3", "du", "_"), ("2", "de", "_"), ("3", "le", "NER=B-place"), ("3.1", "x", "_")]
    words += [("4", "Havre", "NER=I-place|SpaceAfter=No"), ("5", "!", "Gloss=E-mail")]
    content = "# sent_id = s1\n" + "".join(f"{n}\t{word}\t_\tX\t_\t_\t_\t_\t_\t{misc}\n" for n, word, misc in words)
    [example] = corpus("train.txt", content).examples
    assert (example.document[:2], quoted(example)) == (("s1", "Vue du Havre!"), [("du Havre", "place")])


def test_brats_broken_spans_events_and_attributes(saved):
    saved("x/annotation.conf", "[entities]\n")
    saved("x/unread.txt", "Nobody has read this.")
    saved("x/a.txt", "Mara\r\nQuill left Visby, and left")
    marks = ["T1\tperson 0 4;6 11\tMara Quill", "T2\tmove 12 16\tleft", "T3\tmove 28 32\tleft", "E1\tmove:T2 Agent:T1"]
    marks += ["A1\tdoubtful E1", "A2\trole T1 chef", "#1\tAnnotatorNotes T1\tSure?", "R1\tknows Arg1:T1 Arg2:T9"]
    corpus = SLOTS.read_labelled(saved("x/a.ann", "\r\n".join(marks)).parent, Reading())
    [example] = corpus.examples
    mara, left, again = example.value.spans
    assert quoted(example)[0] == ("Mara\r\nQuill", "person")
    assert example.value.relations == ((left, mara, "Agent"),)
    answers = [example.value.answers(span) for span in example.value.spans]
    assert answers == [{"role": ("chef",)}, {"doubtful": ("yes",)}, {"doubtful": ()}] and again.label == "move"
    assert [problem.where for problem in corpus.problems] == ["a.ann", "unread.txt"]


def test_webanno_counts_utf16_and_has_relations(corpus):
    content = "#FORMAT=WebAnno TSV 3.3\n#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue\n"
    content += "#T_SP=webanno.custom.Name|identifier|value\n#T_RL=webanno.custom.Link|sort|BT_webanno.custom.Name\n\n"
    content += (
        "#Text=😀 Mara Quill Visby\n2-1\t50-52\t😀\tX\t_\t_\t_\t_\n2-2\t53-57\tMara\tN\t*[1]\tthe\\_cook[1]\t_\t_\n"
    )
    content += "2-3\t58-63\tQuill\tN\t*[1]\tthe\\_cook[1]\t_\t_\n2-4\t64-69\tVisby\tN\t*\tplace\tleft\t2-2[1_0]\n"
    [example] = corpus("a.tsv", content).examples
    assert quoted(example) == [("Mara Quill", "the_cook"), VISBY]
    assert example.value.relations == ((*example.value.spans, "left"),)


def decision(answer, text=TEXT, **more):
    return {"text": text, "_input_hash": len(text), "answer": answer, **more}


def test_prodigys_rows_are_merged_and_nothing_rejected_is_gold(corpus):
    wrong = {"start": 11, "end": 15, "label": "place"}
    rows = [decision("accept", spans=[span], _view_id="ner") for span in SPANS]
    rows += [decision("reject", spans=[wrong], _view_id="ner"), decision("reject", "Only wrong ones", spans=[wrong])]
    rows += [decision("accept", "Nothing here"), decision("ignore", "Skipped")]
    rows += [decision("accept", TEXT + "!", spans=[SPANS[0], wrong | {"answer": "reject"}])]
    read = corpus("a.jsonl", rows)
    assert spans_in(read) == [[MARA, VISBY], [], [MARA]]
    assert (len(read.problems), read.lost) == (2, [])


def test_prodigys_classes(corpus):
    rows = [decision("accept", label="travel"), decision("reject", label="food")]
    assert corpus("a.jsonl", rows).examples[0].value.answers() == {"food": ("no",), "travel": ("yes",)}
    rows = [decision("accept", options=[{"id": "a"}, {"id": "b"}], accept=["b"])]
    assert corpus("a.jsonl", rows).examples[0].value.answers() == {"label": ("b",)}


def test_doccanos_unopened_texts(corpus, saved, tmp_path):
    marked, empty = {"id": 1, "text": TEXT, "label": PLACES}, {"id": 2, "text": "To Oslo", "label": []}
    assert "1 of its 2 texts have nothing marked" in causes(corpus("all.jsonl", [marked, empty]))
    said = tutee("convert", "slots", tmp_path / "all.jsonl", "--skip-empty", "--out", tmp_path / "out.jsonl").stderr
    assert "Read 1 text from" in said and "1 text with nothing marked left out" in said

    approved = [marked | {"annotation_approver": "a"}, empty, empty | {"annotation_approver": "a", "text": "Hi"}]
    assert [one.document.text for one in corpus("b.jsonl", approved).examples] == [TEXT, "Hi"]
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("admin.jsonl", json.dumps(marked))
        archive.writestr("unknown.jsonl", json.dumps(empty))
    assert spans_in(SLOTS.read_labelled(tmp_path / "export.zip", Reading())) == [[MARA, VISBY]]


def test_doccanos_classes_and_relations(corpus):
    [example] = corpus("a.jsonl", [{"text": TEXT, "label": ["travel"], "Comments": []}]).examples
    assert (example.value.answers(), example.value.spans_known) == ({"label": ("travel",)}, False)
    entities = [{"id": 7 + s, "label": label, "start_offset": s, "end_offset": e} for s, e, label in PLACES]
    row = {"text": TEXT, "entities": entities, "relations": [{"from_id": 7, "to_id": 23, "type": "left"}]}
    [example] = corpus("a.jsonl", [row]).examples
    assert example.value.relations == ((*example.value.spans, "left"),)


def test_target_storage_has_a_file_for_each_annotation(saved):
    task = {"id": 3, "data": {"text": TEXT}, "is_labeled": True}
    for number, person, place in [(1, 5, (0, 4)), (2, 5, (16, 21))]:
        annotation = {"id": number, "result": [region(*place, ["place"])], "completed_by": {"id": person}, "task": task}
        path = saved(f"storage/{number}", json.dumps(annotation, indent=2))
    assert spans_in(SLOTS.read_labelled(path.parent, Reading())) == [[VISBY]]
    assert [(item.document.text, item.columns) for item in SLOTS.read_pool(path.parent, Reading())] == [
        (TEXT, {"id": 3})
    ]


def test_a_data_column_of_spans_never_beats_the_annotators(corpus, tmp_path):
    regions = [region(s, e, [label])["value"] for s, e, label in PLACES]
    row = {"text": TEXT, "guess": regions, "id": 1, "label": regions[1:], "annotator": 1, "annotation_id": 1}
    assert spans_in(corpus("min.json", json.dumps([row]))) == [[VISBY]]

    def as_csv(guess, **reading):
        with (tmp_path / "a.csv").open("w", newline="") as stream:
            cells = row | {"guess": json.dumps(guess), "label": json.dumps(row["label"])}
            csv.writer(stream).writerows([cells, cells.values()])
        return spans_in(SLOTS.read_labelled(tmp_path / "a.csv", Reading(**reading)))

    assert as_csv(SPANS) == as_csv(regions, spans_from=["label"]) == [[VISBY]]
    with pytest.raises(TuteeError, match=r"'guess', 'label' hold spans.*--spans-from"):
        as_csv(regions)


def test_a_flat_export_of_classes(corpus):
    rows = [
        {"text": TEXT, "category": "web", "id": n, "sentiment": mood, "annotation_id": n}
        for n, mood in enumerate(["glad", "sad"], 1)
    ]
    assert [one.value.answers() for one in corpus("a.json", rows).examples] == [
        {"sentiment": (m,)} for m in ("glad", "sad")
    ]


@pytest.mark.parametrize("line", ["{0}.0\t{1}\t{2}\n", '"{0}"\t"{1}"\t"{2}"\n', "{0};{1};{2}\n", "{1},{2}\n"])
def test_conll_that_a_spreadsheet_saved_again(corpus, line):
    content = "".join(line.format(*cells) for cells in zip(range(1, 6), WORDS, BIO, strict=True))
    assert spans_in(corpus("a.csv", content)) == [[MARA, VISBY]]


def test_an_intent_beside_columns_of_slots_in_one_spelling(corpus):
    read = corpus("a.csv", "text,city,intent\nBook Oslo,Oslo,book\nBook Rome,Rome,book\nTo Riga,Riga,Book.\n")
    assert [(quoted(one)[0][1], one.value.answers()) for one in read.examples] == [("city", {"intent": ("book",)})] * 3


def test_a_layer_of_bare_roles_for_each_label(corpus):
    people, places = ["B", "I", "O", "O", "O"], ["O", "O", "O", "B", "O"]
    assert spans_in(corpus("a.jsonl", [{"tokens": WORDS, "tags_person": people, "place_tags": places}])) == [
        [MARA, VISBY]
    ]
    assert spans_in(corpus("a.conll", lines(WORDS, people, places))) == [
        [("Mara Quill", "entity 1"), ("Visby", "entity 2")]
    ]


def test_a_second_layer_of_tags_is_never_dropped_in_silence(corpus):
    rows = [{"tokens": WORDS, "ner_tags": BIO, "nested": ["B-name", "O", "O", "O", "O"]}]
    assert "--spans-from ner_tags,nested" in causes(corpus("a.jsonl", rows))
    assert spans_in(corpus("a.jsonl", rows, spans_from=["ner_tags", "nested"])) == [[("Mara", "name"), MARA, VISBY]]


def test_conll_with_relations_whose_sentences_only_the_numbers_part(corpus):
    links = ["['N']\t[0]", "['left', 'knows']\t[3, 3]", "['N']\t[2]", "['N']\t[3]", "['N']\t[4]"]
    first, second = corpus("test.txt", ("#doc 7\n" + lines("01234", WORDS, BIO, links)) * 2).examples
    assert quoted(second) == [MARA, VISBY]
    assert first.value.relations == tuple((*first.value.spans, label) for label in ("knows", "left"))


def test_a_pools_own_columns_stay_whatever_their_names(saved):
    columns = {"words": ["Visby", "Mara"], "sents": 1, "ents": "two", "paragraphs": [], "tags": ["a"], "slots": ["x"]}
    [item] = SLOTS.read_pool(saved("a.jsonl", [{"text": TEXT} | columns]), Reading())
    assert (item.document.tokens, item.columns) == (None, columns)


@pytest.mark.parametrize(
    "entities",
    [
        [[start, end, TEXT[start:end], label] for start, end, label in PLACES],
        [[start, end, label, TEXT[start:end]] for start, end, label in PLACES],
        [[TEXT[start:end], start, end, label] for start, end, label in PLACES],
        [[TEXT[start:end], label, start, end] for start, end, label in PLACES],
        [{"entity": TEXT[start:end], "start": start, "end": end, "kind": label} for start, end, label in PLACES],
        [{"category": label, "offset": start, "length": end - start} for start, end, label in PLACES],
        [{"start": f"{start:.1E}", "end": f"{end:.1E}", "label": label} for start, end, label in PLACES],
        {"entities": SPANS},
        {"start": [0, 16], "end": [10, 21], "label": ["person", "place"]},
    ],
)
def test_neither_a_quote_nor_a_key_is_taken_for_the_label(corpus, entities):
    assert spans_in(corpus("a.jsonl", [{"text": TEXT, "annotations": entities}])) == [[MARA, VISBY]]


def test_gliners_rows(corpus):
    row = {"tokenized_text": WORDS, "ner": [[0, 1, "person"], [3, 3, "place"]]}
    assert spans_in(corpus("a.jsonl", [row, row])) == [[MARA, VISBY]] * 2


def test_a_table_with_a_row_a_span(corpus):
    rows = "".join(f"{TEXT},{TEXT[start:end]},{start},{end},{label}\n" for start, end, label in PLACES)
    assert spans_in(corpus("a.csv", f"text,entity,start,end,label\n{rows}Nobody came,,,,\n")) == [[MARA, VISBY], []]
    subtitles = corpus("b.csv", "text,start,end,label\nGood day,0,4,greeting\nSee you,5,7,farewell\n")
    assert [one.value.answers() for one in subtitles.examples] == [{"label": ("greeting",)}, {"label": ("farewell",)}]


@pytest.mark.parametrize("relation", [{"head": 1, "tail": 2}, {"head_span": SPANS[0], "child_span": SPANS[1]}])
def test_a_relation_finds_its_own_ends(corpus, relation):
    spans = [SPANS[0] | {"id": 1}, SPANS[1] | {"id": 2}, {"start": 0, "end": 4, "label": "name", "id": 3}]
    row = {
        "text": TEXT,
        "spans": spans if "head" in relation else spans[::-1],
        "relations": [relation | {"label": "r"}],
    }
    assert corpus("a.jsonl", [row]).examples[0].value.relations == ((*PLACES, "r"),)


def test_prodigys_last_annotator_does_not_overrule_the_others(corpus):
    marked = [("a", []), ("a", SPANS), ("b", SPANS), ("c", [])]
    read = corpus("a.jsonl", [decision("accept", _task_hash=1, _annotator_id=who, spans=some) for who, some in marked])
    assert spans_in(read) == [[MARA, VISBY]]
    assert "3 annotators differ" in causes(read)


def test_doccanos_text_is_not_empty_for_those_who_left_it_to_another(saved, tmp_path):
    saved("export/ana.jsonl", [{"text": TEXT, "label": PLACES}])
    saved("export/bo.jsonl", [{"text": TEXT, "label": []}])
    assert spans_in(SLOTS.read_labelled(tmp_path / "export", Reading())) == [[MARA, VISBY]]


def test_doccanos_csv_of_classes(corpus):
    read = corpus("a.csv", "id,text,label,Comments\n1,Good day,fun#warm,[]\n2,It compiles,C#,[]\n3,Not opened,,[]\n")
    assert [one.value.answers() for one in read.examples] == [{"label": ("fun", "warm")}, {"label": ("C#",)}]
    assert "nothing marked" not in causes(read)
