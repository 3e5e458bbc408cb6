"""Logs: JSON lines for machines, plain lines on a terminal. Both name the project and the run, and no secret."""

import json
import logging
import sys
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import UTC, datetime

from tutee.core.environment import setting

context: ContextVar[dict[str, object] | None] = ContextVar("context", default=None)


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool, secrets: Iterable[str | None]) -> None:
        super().__init__()
        self._as_json = as_json
        self._secrets = [secret for secret in secrets if secret]

    def format(self, record: logging.LogRecord) -> str:
        message = super().format(record)
        ids = context.get() or {}
        for secret in self._secrets:
            message = message.replace(secret, "[secret]")
        moment = datetime.fromtimestamp(record.created, UTC)
        if self._as_json:
            head = {"time": moment.isoformat(timespec="milliseconds"), "level": record.levelname.lower()}
            return json.dumps({**head, "logger": record.name, **ids, "message": message})
        project = f"project {ids['project']}: " if ids else ""
        return f"{moment.astimezone():%H:%M:%S} {project}{message}"


def set_up_logs(secrets: Iterable[str | None]) -> None:
    """Send this process's logs to standard error, with the secrets blanked out."""
    style = setting("TUTEE_LOG_FORMAT") or ("text" if sys.stderr.isatty() else "json")
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(style == "json", secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("tutee", "tutee_worker", "tutee_server"):
        logging.getLogger(package).setLevel(logging.INFO)
