import io
import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example, Prediction
from tutee.core.errors import TuteeError, Unusable
from tutee.core.kind import Reading
from tutee.core.label_config import LabelConfig
from tutee.core.learner import Resources
from tutee.kinds.forms.checking import check_form
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.forms.reading import read_term
from tutee.kinds.forms.sandbox import run_form
from tutee.training.trainer import make_trainer
from tutee_server.cli.main import main

LIBRARY = Resources(options={"facts": FORMS.sample.options["facts"].read_text()})
EDITOR = FORMS.editor
CONFIG = LabelConfig.parse(EDITOR.config(()))
TARGETS = EDITOR.targets(CONFIG)
QUESTION = Document("1", "Who wrote Glass Comet?")
FORM = "answer(A,wrote(A,'Glass Comet'))"


def labelled(path):
    return FORMS.read_labelled(path, Reading())


def typed(*texts):
    return [{"from_name": "form", "type": "textarea", "value": {"text": list(texts)}}]


def test_every_sample_form_has_an_answer(program):
    program("swipl")
    examples = labelled(FORMS.sample.labelled).examples + labelled(FORMS.sample.pool).examples
    assert len(examples) == 150
    assert all(run_form(example.value, LIBRARY.options["facts"]).total for example in examples)


def test_the_pool_does_not_show_its_forms():
    assert not any(item.columns for item in FORMS.read_pool(FORMS.sample.pool, Reading()))


@pytest.mark.parametrize("suffix", FORMS.label_suffixes)
def test_labels_survive_each_format(suffix, tmp_path):
    pairs = [("Who's  là, 東京? 3.5", "a(X,'it''s'),\\+ b(\"s\",[1,2.5])"), ("Is it out ?", "out")]
    examples = [Example(Document(str(n), text), read_term(form)) for n, (text, form) in enumerate(pairs, 1)]
    FORMS.write_labelled(tmp_path / f"labels{suffix}", examples)
    read = labelled(tmp_path / f"labels{suffix}").examples
    assert [(FORMS.words(e.document), e.value) for e in read] == [(FORMS.words(e.document), e.value) for e in examples]
    assert read == examples or suffix == ".pl"  # Its punctuation is set apart.


@pytest.mark.parametrize("name", ["pairs.pl", "PAIRS.PL", "pairs.txt", "pairs"])
@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_prolog_pairs_as_people_save_them(name, line_end, encoding, tmp_path):
    lines = [
        "% Questions",
        ":- dynamic parse/2.",
        "parse([who,wrote,'Été',in,1994,?], answer(A,wrote(A,x))).",
        "",
        "parse([is,Noor,on,e-mail,'.'],",
        "      reader('Noor')).",
        "parse([one,quote,'short], a).",
        "parse([one,bracket,short], a(b).",
        'parse("As a string?", b).',
        "stray(1).",
    ]
    (tmp_path / name).write_bytes(line_end.join(lines).encode(encoding))
    corpus = FORMS.read_labelled(tmp_path / name, Reading(encoding=encoding))
    texts = ["who wrote Été in 1994 ?", "is Noor on e-mail .", "As a string?"]
    assert [example.document.text for example in corpus.examples] == texts
    assert [problem.where for problem in corpus.problems] == [f"{name}, line {line}" for line in (7, 8, 10)]
    with pytest.raises(TuteeError, match="line 7"):
        FORMS.read_pool(tmp_path / name, Reading(encoding=encoding))


PAIR = f'parse("{QUESTION.text}", {FORM}).'
EXAMPLE = Example(QUESTION, read_term(FORM))


def test_pairs_come_from_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(PAIR.encode())))
    assert labelled(Path("-")).examples == [EXAMPLE]


def test_a_folders_pairs_are_read_and_its_facts_are_not_taken_for_pairs(tmp_path):
    (tmp_path / "a.pl").write_text(PAIR)
    (tmp_path / "b.jsonl").write_text(json.dumps({"text": QUESTION.text, "form": FORM}))
    (tmp_path / "facts.pl").write_text("wrote('Mina Okafor', 'Glass Comet').")
    corpus = labelled(tmp_path)
    assert [(e.document.id, e.value) for e in corpus.examples] == [
        ("a.pl#1", EXAMPLE.value),
        ("b.jsonl#1", EXAMPLE.value),
    ]
    assert [problem.where for problem in corpus.problems] == ["facts.pl, line 1"]


def test_a_question_may_be_an_atom_under_any_predicate(tmp_path):
    (path := tmp_path / "a.pl").write_text(f"pair('who wrote it', {FORM}).")
    assert [(e.document.text, e.value) for e in labelled(path).examples] == [("who wrote it", EXAMPLE.value)]


@pytest.mark.parametrize("header", ["", "Question\tForm\n"])
@pytest.mark.parametrize("name", ["pairs.txt", "pairs.tsv"])
def test_a_line_can_hold_a_question_a_tab_and_a_form(header, name, tmp_path):
    (path := tmp_path / name).write_text(f"{header}{QUESTION.text}\t{FORM}\n")
    assert [(e.document.text, e.value) for e in labelled(path).examples] == [(QUESTION.text, EXAMPLE.value)]
    assert [(item.document.text, item.columns) for item in FORMS.read_pool(path, Reading())] == [(QUESTION.text, {})]


def test_a_form_may_follow_prologs_prompt():
    assert EDITOR.from_result(TARGETS, QUESTION, typed(f"?- {FORM}.")) == EXAMPLE.value
    assert FORMS.from_row(QUESTION, {"form": f"?- {FORM}."}) == EXAMPLE.value


def test_a_space_before_a_predicates_bracket_is_named():
    with pytest.raises(Unusable, match="character 8: remove the space"):
        read_term("answer (A, book(A))")


def test_a_question_of_invisible_characters_is_refused():
    with pytest.raises(Unusable, match="no words"):
        FORMS.words(Document("1", "\u200b"))


def test_a_config_that_shows_an_address_is_refused():
    with pytest.raises(TuteeError, match='valueType="url"'):
        EDITOR.targets(LabelConfig.parse(EDITOR.config(()).replace('value="$text"', 'value="$text" valueType="url"')))


def test_a_bad_row_is_reported_and_the_rest_are_kept(tmp_path):
    rows = [{"text": "a", "form": "f("}, {"text": "b", "form": None}, {"text": "c " * 201, "form": "f"}]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, [*rows, {"text": "d", "form": "f"}])))
    corpus = labelled(tmp_path / "rows.jsonl")
    assert (len(corpus.examples), len(corpus.problems)) == (1, 3)


def test_words_keep_numbers_and_language_names_whole():
    assert " ".join(FORMS.words(Document("", "C++ or c# for 40,000.50, a+b?"))) == "C++ or c# for 40,000.50 , a + b ?"


def test_the_filter_masks_names_and_takes_subsets():
    other, longer = Document("2", "who wrote Hollow Crown Road"), Document("3", "Who wrote Moth Atlas first?")
    assert FORMS.near_key(QUESTION, LIBRARY) == FORMS.near_key(other, LIBRARY) != FORMS.near_key(longer, LIBRARY)
    assert FORMS.near_key(QUESTION, Resources()) != FORMS.near_key(other, Resources())
    assert FORMS.teaching_words(QUESTION, LIBRARY) < FORMS.teaching_words(longer, LIBRARY)


def scores(resources):
    guesses = ["answer(B,wrote(B,'Glass Comet'))", "answer(A,from(A,nigeria))", "answer(A,writ(A))", None]
    examples = [Example(QUESTION, read_term(FORM))] * len(guesses)
    guesses = [guess and read_term(guess) for guess in guesses]
    report = FORMS.report(examples, guesses, resources)
    assert report["score"] == sum(FORMS.tally(examples[0], guess, resources).score for guess in guesses) / 4
    return report


def test_forms_are_scored_by_answers_where_there_are_facts(program):
    program("swipl")
    assert scores(LIBRARY).items() >= {"score": 50, "answers": 50, "equivalent": 25, "parsed": 75}.items()
    assert scores(Resources()).items() >= {"score": 25, "scored_by": "equivalence"}.items()


def test_a_label_that_does_not_run_is_reported(program):
    program("swipl")
    example = Example(QUESTION, read_term("answer(A,writ(A,b))"))
    report = FORMS.report([example], [example.value], LIBRARY)
    assert (report["score"], report["equivalent"]) == (0, 100)
    assert "Unknown predicate writ/2" in report["note"]
    assert FORMS.tally(example, example.value, LIBRARY).score == 100


def test_without_swi_prolog_everything_else_works(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    resources = Resources(options={"facts": LIBRARY.options["facts"] + "% Never loaded."})
    report = scores(resources)
    assert report["score"] == 25
    assert "SWI-Prolog is not installed" in report["note"]
    assert (
        "SWI-Prolog is not installed" in EDITOR.check(TARGETS, QUESTION, typed(FORM), resources)[0]["value"]["text"][0]
    )


def test_a_suggestion_has_its_answer_beneath_and_reads_back(program):
    program("swipl")
    result = EDITOR.to_result(TARGETS, QUESTION, Prediction(read_term(FORM), 0.9), LIBRARY)
    assert [(item["from_name"], *item["value"]["text"]) for item in result[:2]] == [
        ("form", FORM),
        ("note", f"Checked: {FORM}\nAnswer: Mina Okafor"),
    ]
    assert EDITOR.from_result(TARGETS, QUESTION, result[::-1]) == read_term(FORM)
    assert EDITOR.made(CONFIG)


def test_a_blank_task_has_a_box_a_button_and_the_predicates():
    form, _, predicates = (item["value"]["text"][0] for item in EDITOR.to_result(TARGETS, QUESTION, None, LIBRARY))
    assert form == "" and {"wrote(Author,Book)", "writer('Ada Quill',ireland)"} < set(predicates.splitlines())


def test_a_config_without_the_button_is_sent_only_what_it_has_boxes_for():
    boxes = "".join(f'<TextArea name="{name}" toName="text"/>' for name in ("note", "form"))
    targets = EDITOR.targets(LabelConfig.parse(f'<View><Text name="text" value="$text"/>{boxes}</View>'))
    result = EDITOR.to_result(targets, QUESTION, Prediction(read_term(FORM), 0.9), LIBRARY)
    assert [item["from_name"] for item in result] == ["form", "note"]
    assert EDITOR.to_result(targets, QUESTION, None, LIBRARY) == []


@pytest.mark.parametrize(
    ("country", "hint"),
    [("irelnd", "The nearest name is ireland."), ("Ireland", "Ireland is a variable that is used only once")],
)
def test_a_check_points_out_a_name_that_is_misspelt_or_read_as_a_variable(program, country, hint):
    program("swipl")
    assert hint in check_form(f"answer(A,from(A,{country}))", LIBRARY.options["facts"])
    assert "\n" not in check_form("answer(A,from(A,ireland))", LIBRARY.options["facts"])


def test_a_form_with_an_unknown_predicate_is_listed_and_never_suggested(program):
    program("swipl")
    slip = Example(Document("slip", "Who borrowed Counting Rain?"), read_term("answer(A,borowed(A,'Counting Rain'))"))
    examples = [*labelled(FORMS.sample.labelled).examples, slip]
    trainer = make_trainer(TrainingConfig("forms", learner="chill", options=LIBRARY.options))
    [(where, remark)] = trainer.passed_over(examples)
    assert where == "slip" and "The nearest known one is borrowed/2." in remark
    assert "borowed" not in " ".join(trainer.fit(examples).rules())
    only_names = make_trainer(TrainingConfig("forms", learner="chill", options={"facts": "name('Counting Rain')."}))
    assert only_names.passed_over(examples) == []


def test_prolog_pairs_have_punctuation_as_words_of_its_own(tmp_path):
    FORMS.write_labelled(tmp_path / "out.pl", [Example(QUESTION, read_term(FORM))])
    assert (tmp_path / "out.pl").read_text() == f"parse(['Who',wrote,'Glass','Comet',?], {FORM}).\n"


def test_a_check_never_overwrites_the_form():
    assert [item["from_name"] for item in EDITOR.check(TARGETS, QUESTION, typed("f("), LIBRARY)] == ["note"]
    assert EDITOR.check(TARGETS, QUESTION, [], LIBRARY) == []


@pytest.mark.parametrize("result", [[], typed(""), typed("f("), typed("a", "b")])
def test_an_annotation_without_one_good_form_is_unusable(result):
    with pytest.raises(Unusable):
        EDITOR.from_result(TARGETS, QUESTION, result)


keys = st.sampled_from(["from_name", "value", "text", "form"])
junk = st.recursive(
    keys | st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(keys, inner),
    max_leaves=6,
)


@given(st.lists(junk | st.fixed_dictionaries({"from_name": st.just("form"), "value": st.dictionaries(keys, junk)})))
def test_any_result_is_read_or_refused(result):
    assert len(EDITOR.check(TARGETS, QUESTION, result, Resources())) <= 1
    try:
        form = EDITOR.from_result(TARGETS, QUESTION, result)
    except Unusable:
        return
    assert FORMS.from_row(QUESTION, FORMS.to_row(QUESTION, form)) == form


def test_pages_get_text_not_markup():
    assert "<b>" not in FORMS.to_html(Document("", "<b>"), read_term("f('<b>')"))


def test_ask_prints_the_form_and_its_answer(program, tmp_path):
    program("swipl")

    def tutee(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)))

    model = tmp_path / "model"
    tutee(
        "train",
        "forms",
        FORMS.sample.pool,
        "--out",
        model,
        "--encoder",
        "none",
        "--facts",
        FORMS.sample.options["facts"],
    )
    assert tutee("ask", model, QUESTION.text).stdout == f"{FORM}\nMina Okafor\n"
    assert json.loads(tutee("ask", model, QUESTION.text, "--json").stdout)["answer"] == ["Mina Okafor"]
    assert "empty" in tutee("ask", model, " ").stderr
    (facts := tmp_path / "other.pl").write_text("book(a).")
    failed = tutee("ask", model, QUESTION.text, "--facts", facts)
    assert (failed.exit_code, failed.stdout) == (1, f"{FORM}\n")
    assert "Unknown predicate wrote/2" in failed.stderr
