"""The settings of one installation."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from tutee.core.environment import setting
from tutee.core.errors import TuteeError
from tutee.core.home import home_folder

_ADDRESS = re.compile(r"https?://([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?(/[^\s?#]*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Settings:
    home: Path
    database_url: str = field(repr=False)
    broker_url: str = field(repr=False)
    label_studio_url: str | None = None
    label_studio_key: str | None = field(default=None, repr=False)
    label_studio_public_url: str | None = None  # As people's browsers reach it, for links.
    url: str | None = None  # tutee as Label Studio reaches it.
    secret: str | None = field(default=None, repr=False)

    @classmethod
    def load(cls) -> Settings:
        """Read the environment. Where that names no Label Studio, the one that tutee runs itself, if any."""
        home = home_folder()
        url, key = _address("LABEL_STUDIO_URL"), setting("LABEL_STUDIO_API_KEY")
        if not url and (login := local_login_file(home)).exists():
            local = json.loads(login.read_text(encoding="utf-8"))
            url, key = local["url"], local["token"]
        return cls(
            home=home,
            database_url=setting("TUTEE_DATABASE_URL") or f"sqlite:///{home / 'store.db'}",
            broker_url=setting("TUTEE_BROKER_URL") or f"embedded+sqlite:///{home / 'broker.db'}",
            label_studio_url=url,
            label_studio_key=key,
            label_studio_public_url=_address("LABEL_STUDIO_PUBLIC_URL") or url,
            url=_address("TUTEE_URL"),
            secret=setting("TUTEE_SECRET"),
        )

    def project_link(self, project_id: int) -> str:
        """The project's list of tasks. In its label stream, a browser that is new to it would skip the queue."""
        return f"{self.label_studio_public_url}/projects/{project_id}/data"

    def task_link(self, project_id: int, task_id: int) -> str:
        return f"{self.project_link(project_id)}?task={task_id}"


def local_login_file(home: Path) -> Path:
    return home / "label-studio" / "login.json"


def _address(name: str) -> str | None:
    value = setting(name)
    if value and not _ADDRESS.fullmatch(value):
        raise TuteeError(f"{name} must look like http://localhost:8080 or https://example.com/path, with no password.")
    return value and value.rstrip("/")
