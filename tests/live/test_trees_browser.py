import pytest

from tests.live import browser
from tests.live.tree_edits import TreeScreen
from tutee.core.data import Document
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.penn import from_brackets
from tutee.kinds.trees.value import Constituent
from tutee.projects.models import open_serving

SENTENCE = "Mara didn't watch the heron (a young one) with her binoculars."
AS_NOUN_MODIFIER = """(S (NP Mara) (VP did n't (VP watch (NP (NP (NP the heron) (PRN -LRB- (NP a young one) -RRB-))
    (PP with (NP her binoculars))))) .)"""
AS_VERB_MODIFIER = """(S (NP Mara) (VP did n't (VP watch (NP (NP the heron) (PRN -LRB- (NP a young one) -RRB-))
    (PP with (NP her binoculars)))) .)"""


@pytest.mark.acceptance
def test_a_prepositional_attachment_fixed_in_the_editor_is_in_the_next_model(stack, studio, page, tmp_path):
    pool, treebank = tmp_path / "pool.txt", tmp_path / "start.mrg"
    pool.write_text("The ferry is late.\n")
    # A starting tree about another bird teaches the parser the mistake.
    treebank.write_text(f"{TREES.sample.labelled.read_text()}{AS_NOUN_MODIFIER.replace('heron', 'egret')}\n")
    project = stack.new("trees", pool, "--labelled", treebank, "--prefill-checks", "--title", "Island treebank")
    first = studio.next_task(project)
    whole = {"start": 0, "end": len(first["data"]["text"]), "labels": ["S"]}
    studio.submit(first, [{"from_name": "tree", "to_name": "text", "type": "labels", "value": whole}])
    before = stack.settled(project, labelled=1)["trained_on"]
    [task] = studio.add_tasks(project, [{"text": SENTENCE}])  # Raw text, as someone would import it later.
    stack.wait(project, lambda status: status["state"] == "idle" and task in status["queue"])

    browser.open_label_stream(page, studio, project)
    browser.screenshot(page, "trees")
    start, end = SENTENCE.index("the heron"), len(SENTENCE) - 1
    browser.select(page, page.locator(f'[data-label$=":NP"][data-start="{start}"][data-end="{end}"]'))
    page.keyboard.press("Backspace")
    assert browser.submit(page)["task"] == task

    stack.settled(project, trained_on=before + 1)
    [example] = [example for example in stack.training_examples(project) if example.document.text == SENTENCE]
    assert example.value.without_tags() == TREES.from_row(Document("", SENTENCE), {"tree": AS_VERB_MODIFIER})
    _, model = open_serving(stack.runtime.store, stack.runtime.store.project(project))
    assert Constituent(4, 14, "NP") not in model.predict([example.document])[0].value.without_tags().constituents


@pytest.mark.acceptance
def test_an_alternative_a_tag_and_a_function_tag_reach_the_export(stack, studio, page, tmp_path):
    (pool := tmp_path / "pool.txt").write_text(
        "After the storm, her brother said that the keeper watched the boats from the harbour wall with a telescope."
    )
    options = ("--labelled", TREES.sample.labelled, "--prefill-checks", "--title", "Island treebank")
    project = stack.new("trees", pool, *options)
    page.add_init_script("localStorage.setItem('dm:labelstream:mode', 'all')")  # As Label All Tasks does.
    browser.open_label_stream(page, studio, project)
    screen = TreeScreen(page)
    page.mouse.move(*screen.alternatives()[0])
    browser.screenshot(page, "trees-alternatives")
    suggested = screen.shown()
    screen.take(screen.alternatives()[0])
    assert screen.shown() != suggested
    screen.give((2, 3, screen.shown_tags()[2]), "FW")
    screen.give((1, 3, "NP"), "NP-VOC")
    shown, tags = screen.shown(), screen.shown_tags()
    assert {item["from_name"] for item in browser.submit(page)["result"]} == {"words", "tags", "tree", "tutee_changes"}

    stack.settled(project, labelled=1)
    stack.tutee("export", project, "labels", "--out", tmp_path / "out.mrg")
    tree = from_brackets((tmp_path / "out.mrg").read_text())
    assert [(start, end, "-".join([label, *functions])) for start, end, label, functions in tree.constituents] == shown
    assert list(tree.tags) == tags and tags[2] == "FW" and (1, 3, "NP-VOC") in shown
