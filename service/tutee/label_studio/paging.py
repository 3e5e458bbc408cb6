"""Reading tasks in pages, from a server that may be slow or may fail on single tasks.

Pages go by id, not by number, so none is missed when tasks come and go meanwhile. A page that times out is halved, and
the size that works is kept. A page that answers 500 is listed again by id alone. If that fails too, the server is at
fault; otherwise halving finds the tasks that it cannot send, such as one with a lone surrogate in its text.
"""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import groupby

from tutee.core.data import Json
from tutee.label_studio.errors import LabelStudioError, TimedOut
from tutee.label_studio.protocol import PAGE_SIZE, Page, timestamp

_IDS_IN_A_REQUEST = 100  # They go in the address, whose length proxies limit.
_QUICK_SECONDS = 3.0  # After a page as quick as this, a halved size grows a little.


class Listing(Enum):
    WHOLE = auto()
    IDS = auto()  # Only `id` and `updated_at`, as in the next.
    NEWEST_FIRST = auto()


@dataclass(frozen=True)
class TaskQuery:
    project_id: int
    size: int
    after: int = 0
    up_to: int | None = None
    since: float | None = None
    annotated: bool = False
    drafted: bool = False
    ids: Sequence[int] | None = None
    listing: Listing = Listing.WHOLE


class TaskReader(ABC):
    """The protocol's methods that read tasks, built on one request."""

    def __init__(self) -> None:
        self._largest_page = PAGE_SIZE
        self._suspects: set[int] = set()  # Tasks that were unreadable before; the search tries them first.

    @abstractmethod
    def _list_tasks(self, query: TaskQuery) -> Page:
        """Make one request. The server may send fewer tasks than `query.size`."""

    def last_change(self, project_id: int) -> float | None:
        newest = self._list_tasks(TaskQuery(project_id, 1, listing=Listing.NEWEST_FIRST)).tasks
        return timestamp(newest[0]["updated_at"]) if newest else None

    def page(
        self,
        project_id: int,
        after: int = 0,
        *,
        since: float | None = None,
        annotated: bool = False,
        size: int = PAGE_SIZE,
    ) -> Page:
        return self._page(TaskQuery(project_id, size, after, since=since, annotated=annotated))

    def tasks(self, project_id: int, ids: Sequence[int]) -> list[Json]:
        found: list[Json] = []
        wanted = sorted(set(ids))
        while wanted:
            asked = wanted[:_IDS_IN_A_REQUEST]
            page = self._page(TaskQuery(project_id, len(asked), ids=asked))
            found += page.tasks
            last_read = page.last_id if page.remaining else asked[-1]
            wanted = [task_id for task_id in wanted if task_id > last_read]
        return found

    def drafted(self, project_id: int) -> set[int]:
        listed = self._list_tasks(TaskQuery(project_id, PAGE_SIZE, drafted=True, listing=Listing.IDS))
        return {task["id"] for task in listed.tasks}

    def _page(self, query: TaskQuery) -> Page:
        try:
            return self._page_in_time(query)
        except LabelStudioError as error:
            if error.status != 500:
                raise
        listed = self._list_tasks(replace(query, size=min(query.size, self._largest_page), listing=Listing.IDS))
        tasks, unreadable = self._read_by_halves(query, [task["id"] for task in listed.tasks])
        self._suspects.update(unreadable)
        return listed._replace(tasks=tasks, unreadable=unreadable)

    def _page_in_time(self, query: TaskQuery) -> Page:
        while True:
            size, started = min(query.size, self._largest_page), time.monotonic()
            try:
                page = self._list_tasks(replace(query, size=size))
            except TimedOut:
                # A server that cannot even list the ids is not slow because of the page's size.
                listed = self._list_tasks(replace(query, size=size, listing=Listing.IDS)).tasks
                if len(listed) <= 1:
                    raise
                self._largest_page = len(listed) // 2
                continue
            if len(page.tasks) == self._largest_page and time.monotonic() - started < _QUICK_SECONDS:
                self._largest_page = min(PAGE_SIZE, self._largest_page + self._largest_page // 8 + 1)
            return page

    def _read_by_halves(self, query: TaskQuery, ids: list[int]) -> tuple[list[Json], list[int]]:
        """The tasks with these ids, and the ids of those that cannot be read."""
        tasks: list[Json] = []
        unreadable = []
        parts = deque(self._suspects_apart(ids))
        while parts:
            part = parts.popleft()
            narrowed = replace(query, size=len(part), after=part[0] - 1, up_to=part[-1])
            found = self._try(narrowed)
            if found is None and len(part) == 1:
                self._list_tasks(
                    replace(narrowed, listing=Listing.IDS)
                )  # Raises if by now the server fails everything.
                found = self._try(narrowed)
            if found is not None:
                tasks += found
            elif len(part) == 1:
                unreadable += part
            else:
                parts.extendleft([part[len(part) // 2 :], part[: len(part) // 2]])
        return tasks, unreadable

    def _suspects_apart(self, ids: list[int]) -> list[list[int]]:
        """The ids in runs, with each suspect in a run of its own."""
        return [list(run) for _, run in groupby(ids, lambda task_id: task_id if task_id in self._suspects else None)]

    def _try(self, query: TaskQuery) -> list[Json] | None:
        try:
            return self._list_tasks(query).tasks
        except LabelStudioError as error:
            if error.status != 500:
                raise
            return None
