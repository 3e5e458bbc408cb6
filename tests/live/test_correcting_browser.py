import pytest

from tests.live import browser

RIGHT = "( (S (NP-SBJ-1 (DT The) (NN {})) (VP (VBD tried) (S (NP-SBJ (-NONE- *-1)) (VP (TO to) (VP (VB reach) {})))) (. .)))\n"  # noqa: E501
LAKE = "(NP (DT the) (NN lake))"
BIRDS = ["heron", "goose", "swan", "crane", "duck", "tern"]


@pytest.mark.acceptance
def test_a_wrong_label_is_shown_first_and_mended_with_one_key(stack, studio, page, tmp_path):
    right = "".join(RIGHT.format(bird, LAKE) for bird in BIRDS)
    wrong = right.replace(RIGHT.format("crane", LAKE), RIGHT.format("crane", LAKE.replace("NP", "VP")))
    (bank := tmp_path / "birds.mrg").write_text(wrong)
    project = stack.new("trees", bank, "--correct", "--encoder", "none")
    stack.wait(project, lambda status: status["state"] == "idle" and "the lake" in status["reasons"][0])

    browser.open_label_stream(page, studio, project)
    browser.screenshot(page, "correcting")
    assert "“the lake” is VP here" in page.inner_text(".tutee-correct")
    start = len("The crane tried to reach ")
    browser.select(page, page.locator(f'[data-label$=":VP"][data-start="{start}"]'))
    page.keyboard.press("n")
    assert all(item["from_name"] != "tutee_doubts" for item in browser.submit(page)["result"])
    page.get_by_text("birds.mrg, line 1.").wait_for()
    browser.submit(page)

    stack.tutee("export", project, "corpus", "--out", out := tmp_path / "mended.mrg")
    assert out.read_text() == right
    stack.wait(project, lambda status: status["correcting"]["reviewed"] == 2)
    page.goto(f"{studio.url}/projects/{project}/data?task={stack.status(project)['queue'][-1]}")
    page.wait_for_selector(".tutee-correct")
    browser.screenshot(page, "correcting-from-the-list")
