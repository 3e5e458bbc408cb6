import pytest

from tests.live import browser
from tutee.core.data import Document
from tutee.kinds.trees.kind import TREES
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
