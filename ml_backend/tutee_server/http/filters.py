"""How the templates show messages, numbers and times."""

import re
from datetime import UTC, datetime

from flask import url_for
from markupsafe import Markup, escape

from tutee.store.database import storable

# The commands that the dashboard has a button or a page for: its name, and the page that it is on.
_CONTROLS = {
    r"audit (\d+)(?: \w+)?": ("Queue check tasks", "pages.overview"),
    r"retrain (\d+)": ("Retrain", "pages.overview"),
    r"resume (\d+)": ("Resume", "pages.overview"),
    r"rollback (\d+) --release": ("Release", "pages.models"),
    r"rollback (\d+)(?: \w+)?": ("Roll back", "pages.models"),
    r"models (\d+)": ("The Models page", "pages.models"),
    r"team (\d+)": ("the Team page", "team.page"),
    r"status (\d+)": ("The Overview", "pages.overview"),
}
_QUOTED = re.compile(r"([Rr]un )?`([^`]+)`")


def prose(text: str) -> Markup:
    """A message with its `commands` set as code. One that has a button is shown as a link to that instead."""

    def shown(match: re.Match[str]) -> str:
        verb, command = match[1] or "", match[2]
        for pattern, (name, page) in _CONTROLS.items():
            if found := re.fullmatch(f"tutee {pattern}", command):
                press = {"Run ": "Press ", "run ": "press "}.get(verb, "")
                return f'{press}<a href="{url_for(page, project_id=int(found[1]))}">{name}</a>'
        return f"{verb}<code>{command}</code>"

    return Markup(_QUOTED.sub(shown, str(escape(text))))


def with_task_link(note: str, project_link: str) -> Markup:
    """A note in which the address of one of the project's tasks has become a link."""
    address = re.escape(f"{escape(project_link)}?task=")
    return Markup(re.sub(rf"{address}(\d+)", r'<a class="task" href="\g<0>">#\1</a>', str(prose(note))))


def moment(seconds: float) -> Markup:
    """A time in UTC, which the page's script turns into the reader's own."""
    time = datetime.fromtimestamp(seconds, UTC)
    return Markup(f'<time datetime="{time:%Y-%m-%dT%H:%M:%SZ}">{time:%d %b, %H:%M:%S} UTC</time>')


def encodable(value: object) -> object:
    """A value without halves of surrogate pairs, which JSON can carry and which would keep a page from being sent."""
    return type(value)(storable(value)) if isinstance(value, str) else value


FILTERS = {
    "prose": prose,
    "with_task_link": with_task_link,
    "moment": moment,
    "number": "{:,}".format,
    "score": "{:.1f}".format,
}
