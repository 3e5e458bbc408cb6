"""The tree on the screen is the tree that is saved, whatever was done to it."""

from random import Random

import pytest

from tests.live import browser
from tests.live.tree_edits import TreeTask, open_project

FLOOD = """(S (NP Nobody) (VP expected (NP the causeway) (VP to (VP flood (ADVP so quickly)))) .)"""
CHAINS = """(S (NP Mara) (VP said (SBAR (S (NP (QP two hundred)) (VP wanted (S (VP to (VP leave))))))) .)"""
LONG = """(S (PP After (NP (NP three weeks) (PP of (NP very heavy winter rain)))) , (NP (NP the engineers) (SBAR
    (WHNP who) (S (VP maintain (NP the old causeway))))) (VP told (NP the island council) (SBAR that (S (NP (NP the only
    road) (PP to (NP the northern farms))) (VP would (VP stay (ADJP closed) (SBAR until (S (NP they) (VP had
    (VP inspected (NP (NP every culvert) (PP between (NP (NP the harbour) and (NP the new lighthouse))))))))))))) .)"""


@pytest.fixture
def project(page, studio):
    project = open_project(page, studio)
    yield project
    studio.delete_project(project)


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


@pytest.mark.acceptance
def test_the_screen_says_what_is_wrong_with_a_tree(page, studio, project):
    task = TreeTask(page, studio, project, FLOOD, doubted=["ADVP"])
    doubt = "getComputedStyle(document.querySelector('[class*=_doubt]'), '::before').content"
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
    task = TreeTask(page, studio, project, LONG, doubted=["ADJP"])
    browser.screenshot(page, "trees-long")
    assert len(task.document.tokens) == 45 and task.shown() == task.save()


def check_random_edits(page, studio, project, seed):
    random = Random(seed)
    task = TreeTask(page, studio, project, random.choice([FLOOD, CHAINS]))
    for _ in range(6):
        if "stripes" not in task.state():
            task.edit_at_random(random)
    shown, state = task.shown(), task.state()
    saved = task.save()
    if "stripes" not in state:
        assert saved == (None if "no root" in state else shown), f"Sequence {seed}"


def test_random_edits_are_saved_as_they_are_shown(page, studio, project):
    for seed in range(2):
        check_random_edits(page, studio, project, seed)


@pytest.mark.acceptance
@pytest.mark.parametrize("first", range(0, 200, 10))
def test_many_random_edits_are_saved_as_they_are_shown(page, studio, project, first):
    for seed in range(first, first + 10):
        check_random_edits(page, studio, project, seed)
