"""Making a project in Label Studio and filling it, in such a way that a second run takes up the first.

The store remembers which project a file went into. A later run finds that project and imports
only what it lacks: after a failure the rest of the file, and in a demo the rows that were added meanwhile.
"""

import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.core.kind import PoolItem
from tutee.core.learner import Progress
from tutee.label_studio.protocol import LabelStudio, all_tasks
from tutee.projects.admin.connect import connect, find_remote
from tutee.projects.admin.create import NewProject
from tutee.projects.admin.update import draft_update
from tutee.projects.context import digest
from tutee.projects.correcting.items import INSTRUCTIONS
from tutee.projects.reports.status import status
from tutee.projects.runtime import Runtime
from tutee.projects.sync.reading import TOKENS_KEY
from tutee.store.database import in_chunks
from tutee.store.settings import read_setting, write_setting

_TASKS_IN_AN_IMPORT = 2000


class Made(NamedTuple):
    project_id: int
    is_new: bool
    imported: int  # Tasks, in this run.


def make_project(runtime: Runtime, new: NewProject, progress: Progress) -> Made:
    """Make and connect a project, or finish the one that a failed run began."""
    key = f"unfinished:{digest([new.update.kind, new.title, new.labels, _texts(new.pool), bool(new.update.corpus)])}"
    made = _make_or_resume(runtime, new, [key], progress, keep_texts=False)
    with runtime.store.session() as db:
        write_setting(db, key, "")
    return made


def make_demo(runtime: Runtime, new: NewProject, progress: Progress) -> Made:
    """Make the demo's project, or resume the one of the same file or the same texts. Returns once it has a queue."""
    keys = [f"demo:{digest([new.update.kind, new.labels, same])}" for same in (str(new.source), _texts(new.rows))]
    made = _make_or_resume(runtime, new, keys, progress, keep_texts=True)
    while status(runtime, made.project_id)["state"] == "working":  # So that the first task is already tutee's choice.
        time.sleep(0.3)
    return made


def _make_or_resume(
    runtime: Runtime, new: NewProject, keys: Sequence[str], progress: Progress, keep_texts: bool
) -> Made:
    """Make a project or finish one. `keep_texts` notes its texts, so that no later run brings a deleted one back."""
    studio = runtime.label_studio
    remote, present = _earlier_project(runtime, new, keys) or (None, Counter())
    is_new = remote is None
    if remote is None:
        unmade = {"id": 0, "created_at": "", "title": new.title, "label_config": new.label_config}
        draft_update(runtime, unmade, new.update)  # So that a bad option leaves no project behind.
        remote = studio.project(studio.create_project(new.title, new.label_config))
    project_id = remote["id"]
    if new.update.corpus and not remote["expert_instruction"]:
        studio.change_project(project_id, expert_instruction=INSTRUCTIONS)
    missing = _lacking(new.pool, present)
    done = 0
    with runtime.store.session() as db:
        for key in keys:
            write_setting(db, key, str(project_id))
    try:
        for chunk in in_chunks(missing, _TASKS_IN_AN_IMPORT):
            studio.import_tasks(project_id, [_task_data(item) for item in chunk])
            done += len(chunk)
            progress(done, len(missing))
        if keep_texts:
            with runtime.store.session() as db:
                write_setting(db, _imported_key(remote), " ".join((present | _digests(_texts(new.pool))).elements()))
        connect(runtime, project_id, new.update)
    except TuteeError as error:
        raise TuteeError(
            f"{error} Project {project_id} has {len(new.pool) - len(missing) + done:,} of the {len(new.pool):,} "
            "texts. Run the command again to finish it."
        ) from error
    return Made(project_id, is_new, done)


def _earlier_project(runtime: Runtime, new: NewProject, keys: Sequence[str]) -> tuple[Json, Counter[str]] | None:
    """The project that is remembered under a key, with the digests of the texts that it has or once had.

    One that shares no text with the file does not count: the file was replaced, or Label Studio has reused the id.
    """
    wanted = _digests(_texts(new.pool))
    for key in keys:
        with runtime.store.session() as db:
            project_id = read_setting(db, key)
        if not project_id or not (remote := find_remote(runtime, int(project_id))):
            continue
        with runtime.store.session() as db:
            present = Counter((read_setting(db, _imported_key(remote)) or "").split())
        if not wanted <= present:
            present |= _digests(_project_texts(runtime.label_studio, remote["id"]))
        if wanted & present or (not present and remote["title"] == new.title):
            return remote, present
    return None


def _project_texts(studio: LabelStudio, project_id: int) -> list[str]:
    return [task["data"].get("text") for task in all_tasks(studio, project_id)]


def _lacking(pool: Sequence[PoolItem], present: Counter[str]) -> list[PoolItem]:
    """The items that a project lacks. Of a text that the file repeats, those are the last ones."""
    seen: Counter[str] = Counter()
    lacking = []
    for item in pool:
        text = digest(item.document.text)
        seen[text] += 1
        if seen[text] > present[text]:
            lacking.append(item)
    return lacking


def _imported_key(remote: Json) -> str:
    return f"imported:{remote['id']}:{remote['created_at']}"


def _texts(pool: Sequence[PoolItem]) -> list[str]:
    return [item.document.text for item in pool]


def _digests(texts: Sequence[str]) -> Counter[str]:
    return Counter(map(digest, texts))


def _task_data(item: PoolItem) -> Json:
    data: Json = {"text": item.document.text}
    data |= {name: value for name, value in item.columns.items() if name != "text"}
    if item.document.tokens:
        data[TOKENS_KEY] = item.document.tokens
    return data
