"""The manual's commands run as they are written, and its links lead somewhere."""

import json
import re
import runpy
import shlex
import shutil

import pytest

from tests.live.annotator import Annotator
from tests.manual.pages import PAGES, ROOT, blocks_of, prose_of
from tests.manual.readers_files import FILES
from tutee.store.work import JobName
from tutee_server.http.app import create_app

SYNC = [JobName.ADOPT, JobName.ROUND, JobName.SCAN]
SLOW_PAGES = {"bootstrapping.md", "encoders.md", "strategies.md", "serving.md", "teachers.md", "tuning.md"}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands_of(page):
    """The words of each shell command that no other test runs."""
    code = "".join(block.code for block in blocks_of(page) if block.language == "sh" and not block.run_by)
    return [words for line in code.replace("\\\n", " ").splitlines() if (words := shlex.split(line, comments=True))]


def run(rig, words):
    """Run `tutee ...`, perhaps after `echo TEXT |`; or `curl ... URL --json BODY`."""
    typed = None
    if words[0] == "curl":
        *_, url, _, body = words
        answer = create_app(rig.runtime).test_client().post(url, data=body, auth=("", rig.runtime.secret))
        assert answer.status_code == 200, answer.text
        return
    if words[0] == "echo":
        _, typed, _, *words = words
    assert words[0] == "tutee", "Only tutee's own commands run here. Name the test of this one in a comment above it."
    rig.tutee(*words[1:], typed=typed)
    rig.settle(within=0, only=SYNC)


def rename_a_label(rig, annotator):
    rig.studio.change_project(rig.project, label_config=annotator.config().replace("company", "employer"))


def restore_a_backup(rig, annotator):
    backup = rig.studio.backup()
    rig.travel(60)
    annotator.label_next(rig.studio, rig.project, 2)
    rig.settle(only=SYNC)
    rig.studio.restore(backup)


EVENTS = {"rename-label": rename_a_label, "lost": restore_a_backup}  # What a command is the answer to.


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.acceptance] * (page.name in SLOW_PAGES))
        for page in PAGES
        if commands_of(page)
    ],
)
def test_a_pages_commands_run_in_order(page, rig, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "service", "service", ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    commands = commands_of(page)
    for name in FILES.keys() & {word for words in commands for word in words}:
        FILES[name](tmp_path / name)
    annotator, events = Annotator.for_stock_project(), dict(EVENTS)
    first = next((words for words in commands if {"new", "1", "curl"} & {*words}), None)
    if first and "new" not in first:
        pool = annotator.tasks(0, 12, labelled=True) + annotator.tasks(12, 30)
        rig.connect(rig.studio.make_project(annotator.config(), pool)[0])
        rig.settle(within=0, only=SYNC)
    for words in commands:
        if event := events.pop(words[1], None):
            event(rig, annotator)
            rig.wait(40, only=SYNC)
        run(rig, words)


@every_page
def test_every_block_is_run_or_read_by_a_test(page):
    assert not re.findall(r"\n\n {4}(?:tutee|python|make) .*", prose_of(page)), "Put commands in a block marked sh."
    for block in blocks_of(page):
        if block.run_by:
            assert (ROOT / block.run_by).exists()
        elif block.language == "json":
            json.loads(block.code)
        elif block.language == "python":
            assert f'code_of("{page.name}")' in (ROOT / "tests/library/test_plugins.py").read_text()
        else:
            assert block.language in ("sh", "text")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_reference_is_current():
    made = runpy.run_path(ROOT / "docs" / "make_reference.py")
    assert made["PAGE"].read_text(encoding="utf-8") == made["reference"](), "Run `make reference`."
