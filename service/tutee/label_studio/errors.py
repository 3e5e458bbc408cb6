"""What Label Studio's failures mean, and what to do about each."""

import json
from pathlib import Path
from urllib.parse import urlsplit

from tutee.core.errors import TuteeError


class LabelStudioError(TuteeError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class TimedOut(LabelStudioError):
    """Label Studio took the request, and did not answer in time."""


class BackendUnreachable(LabelStudioError):
    """Label Studio cannot call tutee."""


class BackendRefuses(LabelStudioError):
    """What Label Studio reaches at tutee's address does not take tutee's token."""


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host in ("localhost", "::1") or host.startswith("127.")


def in_container() -> bool:
    return Path("/.dockerenv").exists() or Path("/run/.containerenv").exists()


def unreachable(url: str, error: Exception) -> LabelStudioError:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        fix = "Set SSL_CERT_FILE to a file that holds the certificate of its authority."
    else:
        fix = "Check that it is running, and that LABEL_STUDIO_URL is right."
        if is_loopback(url) and in_container():
            fix += " Inside a container, localhost is the container: use the service's name or host.docker.internal."
    return LabelStudioError(f"Label Studio at {url} does not answer ({type(error).__name__}). {fix}")


def refusal(url: str, status: int, body: object, about: str) -> LabelStudioError:
    text = body if isinstance(body, str) else json.dumps(body)
    if status == 401 and "legacy" in text.lower():
        message = (
            "LABEL_STUDIO_API_KEY is a legacy token, and this Label Studio has those turned off. "
            "Use a personal access token from Account & Settings."
        )
    elif status == 401:
        message = (
            "Label Studio refuses LABEL_STUDIO_API_KEY: it is wrong, expired or revoked. "
            "Copy a token from Account & Settings, and restart tutee."
        )
    elif status == 404 and about and text.startswith("{"):
        message = f"Label Studio has no {about}. Its id is in its address; if it was deleted, run `tutee disconnect`."
    elif 300 <= status < 400 or (status == 404 and not text.startswith("{")):
        message = (
            f"There is no Label Studio API at {url}. Set LABEL_STUDIO_URL to the address of its home page, "
            "with the right scheme and any sub-path, as in https://example.com/label-studio."
        )
    elif status == 429 or status >= 500:
        message = f"Label Studio is overloaded or failing (HTTP {status}). tutee keeps trying; look at its log."
    else:
        message = f"Label Studio refused a request (HTTP {status}): {_reason(body)}"
    return TimedOut(message, status) if status == 504 else LabelStudioError(message, status)


def _reason(body: object) -> str:
    if isinstance(body, dict):
        body = body.get("validation_errors") or body.get("detail") or body
    return " ".join(str(body).split())[:400]
