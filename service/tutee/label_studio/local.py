"""A Label Studio of tutee's own, on loopback. It pins other versions of tutee's libraries, so it lives apart."""

import json
import logging
import os
import secrets
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from tutee.core.errors import TuteeError
from tutee.core.home import cache_folder
from tutee.core.settings import local_login_file
from tutee.formats.text import write_text

log = logging.getLogger(__name__)

VERSION = "1.23.2"
_PYTHONS = ">=3.11,<3.14"  # Its numpy has no wheel for 3.14.
_START = """
import os, sys, threading

# End with the parent, even one that is killed: that closes the standard input.
threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()

from label_studio import server

# As shipped, its SQLite fails a transaction that meets another writer, and with it an annotator's Submit.
# With these options a writer waits for its turn, and readers never block one.
sys.path.insert(0, server.LS_PATH)
from core.settings.base import DATABASES_ALL
DATABASES_ALL["sqlite"]["OPTIONS"] = {
    "init_command": "PRAGMA journal_mode = WAL", "timeout": 60, "transaction_mode": "IMMEDIATE"
}

server.main()
"""


@dataclass(frozen=True)
class Login:
    url: str
    email: str
    password: str
    token: str


def local_login(home: Path, port: int) -> Login:
    """The login of tutee's own Label Studio. It is generated once: the user is made on the first start only."""
    path = local_login_file(home)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    fresh = {"email": "admin@example.com", "password": secrets.token_urlsafe(12), "token": secrets.token_hex(20)}
    known = json.loads(path.read_text(encoding="utf-8")) if path.exists() else fresh
    login = Login(**known | {"url": f"http://127.0.0.1:{port}"})
    write_text(path, json.dumps(asdict(login)))
    return login


def install() -> Path:
    """Install Label Studio in an environment of its own, and return that one's Python."""
    folder = cache_folder() / f"label-studio-{VERSION}"
    python, done = folder / "bin" / "python", folder / "installed"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (done.exists() and python.exists()):
            log.warning("Installing Label Studio %s, once.", VERSION)
            _uv("venv", "--clear", "--python", _PYTHONS, folder)
            _uv("pip", "install", "--python", python, f"label-studio=={VERSION}")
            done.touch()
    return python


def command(python: Path, login: Login) -> list[str]:
    port = login.url.rpartition(":")[2]
    return [str(python), "-P", "-c", _START, "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", port]


def environment(home: Path, login: Login) -> dict[str, str]:
    """The variables to start Label Studio with. It inherits few, since it reads names as plain as HOST and DEBUG."""
    folder = str(local_login_file(home).parent)
    return {name: os.environ[name] for name in ("PATH", "LANG", "TMPDIR") if name in os.environ} | {
        "HOME": folder,
        "PYTHONUNBUFFERED": "1",
        "LABEL_STUDIO_BASE_DATA_DIR": folder,
        "LABEL_STUDIO_USERNAME": login.email,
        "LABEL_STUDIO_PASSWORD": login.password,
        "LABEL_STUDIO_USER_TOKEN": login.token,
        "LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN": "true",
        "DISABLE_SIGNUP_WITHOUT_LINK": "true",
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        # Its two address guards would keep it from calling tutee on this machine.
        "ML_BLOCK_LOCAL_IP": "false",
        "SSRF_PROTECTION_ENABLED": "false",
    }


def _uv(*arguments: object) -> None:
    words = [sys.executable, "-P", "-m", "uv", "--quiet", *map(str, arguments)]
    finished = subprocess.run(words, capture_output=True, text=True, check=False)
    if finished.returncode:
        raise TuteeError(
            f"Label Studio could not be installed: {' '.join(finished.stderr.split())[-400:]} "
            "Check the network; UV_DEFAULT_INDEX names a mirror of the package index."
        )
