"""The tree on the screen is the tree that is saved, whatever was done to it."""

from random import Random

import pytest

from tests.live import browser
from tests.live.firefox import firefox_page
from tests.live.tree_edits import TreeTask, opened_project

FLOOD = """(S (NP-SBJ (NN Nobody)) (VP (VBD expected) (NP (DT the) (NN causeway))
    (VP (TO to) (VP (VB flood) (ADVP (RB so) (RB quickly))))) (. .))"""
CHAINS = """(S (NP Mara) (VP said (SBAR (S (NP (QP two hundred)) (VP wanted (S (VP to (VP leave))))))) .)"""
ALTERNATIVES = {
    FLOOD: [
        "(S (NP-SBJ Nobody) (VP expected (S (NP-SBJ the causeway) (VP to (VP flood (ADVP so quickly))))) .)",
        "(S (NP-SBJ Nobody) (VP expected (NP the causeway) (S (VP to (VP flood))) (ADVP-MNR so quickly)) .)",
        "(S (NP-SBJ Nobody) (VP expected (NP the causeway) (VP to (VP flood (ADJP so quickly)))) .)",
    ],
    CHAINS: [
        "(S (NP Mara) (VP said (NP (QP two hundred)) (VP wanted (S (VP to (VP leave))))) .)",
        "(S (NP Mara) (VP said (SBAR (S (NP (NP two hundred) (VP wanted)) (VP to (VP leave))))) .)",
    ],
}
LONG = """(S (PP-TMP (IN After) (NP (NP (CD three) (NNS weeks)) (PP (IN of) (NP (RB very) (JJ heavy) (NN
    winter) (NN rain))))) (, ,) (NP-SBJ (NP (DT the) (NNS engineers)) (SBAR (WHNP (WP who)) (S (VP (VBP
    maintain) (NP (DT the) (JJ old) (NN causeway)))))) (VP (VBD told) (NP (DT the) (NN island) (NN
    council)) (SBAR (IN that) (S (NP-SBJ (NP (DT the) (JJ only) (NN road)) (PP-DIR (TO to) (NP (DT the)
    (JJ northern) (NNS farms)))) (VP (MD would) (VP (VB stay) (ADJP-PRD (VBN closed)) (SBAR-TMP (IN
    until) (S (NP-SBJ (PRP they)) (VP (VBD had) (VP (VBN inspected) (NP (NP (DT every) (NN culvert))
    (PP-LOC (IN between) (NP (NP (DT the) (NN harbour)) (CC and) (NP (DT the) (JJ new) (NN
    lighthouse)))))))))))))) (. .))"""


@pytest.fixture
def project(page, studio):
    with opened_project(page, studio) as project:
        yield project


@pytest.fixture(params=["chromium", pytest.param("firefox", marks=pytest.mark.acceptance)])
def page(request, program):
    if request.param == "chromium":
        opened = browser.new_page(request.getfixturevalue("chromium"))
    else:
        opened = firefox_page(program("firefox-esr"), program("geckodriver"))
    with opened as page:
        yield page


@pytest.mark.parametrize("page", ["chromium"], indirect=True)  # Firefox never displays <area>, which the handles are.
def test_a_phrase_drawn_over_a_resized_one_is_its_parent(page, studio, project):
    task = TreeTask(page, studio, project, FLOOD)
    task.remove((5, 8, "VP"))
    task.resize((4, 8, "VP"), 4, 6)
    task.draw(4, 6, "S")
    shown = task.shown()
    assert [label for start, end, label in shown if (start, end) == (4, 6)] == ["VP", "S"]
    assert task.save() == shown
    task.open()
    assert task.shown() == shown


def test_an_alternative_is_taken_with_a_click_and_undone_with_a_key(page, studio, project):
    task = TreeTask(page, studio, project, FLOOD, alternatives=ALTERNATIVES[FLOOD])
    before = task.shown()
    task.take(task.alternatives()[1])
    assert task.shown()[2:6] == [(5, 6, "VP"), (4, 6, "VP"), (4, 6, "S"), (6, 8, "ADVP-MNR")]
    assert len(task.alternatives()) == 1  # The third disagrees with it.
    task.press("Control+z")
    assert task.shown() == before and "stripes" not in task.state()
    task.take(task.alternatives()[2])
    task.take(task.alternatives()[0])
    task.give((0, 1, "NN"), "NNP")
    assert {(2, 8, "S"), (2, 4, "NP-SBJ"), (6, 8, "ADJP")} < set(task.shown())
    shown, tags = task.shown(), task.shown_tags()
    assert tags[:2] == ["NNP", "VBD"] and "stripes" not in task.state()
    assert (task.save(), task.saved_tags) == (shown, tags)


@pytest.mark.acceptance
def test_the_screen_says_what_is_wrong_with_a_tree(page, studio, project):
    task = TreeTask(page, studio, project, FLOOD, doubted=["ADVP"])
    doubt = "() => getComputedStyle(document.querySelector('[class*=_doubt]'), '::before').content"
    assert task.state() == '""' and "?" in page.evaluate(doubt)
    task.select((6, 8, "ADVP"))
    task.press("j")
    assert "Press Esc" in task.state() and "?" not in page.evaluate(doubt)
    task.press("Escape")
    task.remove((0, 9, "S"))
    assert "no root" in task.state()
    task.draw(0, 3, "PP")
    assert "red stripes" in task.state()
    browser.screenshot(page, "trees-crossing")


@pytest.mark.acceptance
def test_a_long_sentence_fits_a_laptops_screen(page, studio, project):
    task = TreeTask(page, studio, project, LONG, doubted=["ADJP"], alternatives=[LONG.replace("PP-DIR", "PP-LOC")])
    top = "() => document.querySelector('.tutee-tree').getBoundingClientRect().top"
    before = page.evaluate(top)
    task.select(task.shown()[-1])  # The root, which is taller than the room that the Data Manager's list leaves.
    assert page.evaluate(top) == before
    task.press("Escape")

    page.evaluate("() => document.querySelector('.lsf-label-view__table').remove()")  # As in the label stream.
    page.wait_for_timeout(300)
    browser.screenshot(page, "trees-long")
    assert len(task.document.tokens) == 45 and task.shown() == task.save()


def check_random_edits(page, studio, project, seeds):
    for seed in seeds:
        random = Random(seed)
        tree = random.choice([FLOOD, FLOOD, CHAINS])
        task = TreeTask(page, studio, project, tree, alternatives=ALTERNATIVES[tree])
        for _ in range(6):
            if "stripes" not in task.state():
                task.edit_at_random(random)
        shown, tags, state = task.shown(), task.shown_tags(), task.state()
        saved = task.save()
        print(f"Sequence {seed}: {state}")
        if "stripes" not in state:
            assert saved == (None if "no root" in state else shown), f"Sequence {seed}"
            assert saved is None or task.saved_tags == tags, f"Sequence {seed}"


def test_random_edits_are_saved_as_they_are_shown(page, studio, project):
    check_random_edits(page, studio, project, range(2))


@pytest.mark.acceptance
@pytest.mark.parametrize("first", range(0, 200, 10))
def test_many_random_edits_are_saved_as_they_are_shown(page, studio, project, first):
    check_random_edits(page, studio, project, range(first, first + 10))
