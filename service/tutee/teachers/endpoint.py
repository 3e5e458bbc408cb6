"""A teacher's HTTP server: requests to it, and its failures sorted by whether and when to ask again.

The rules are those of OpenAI's API and its own clients. 408, 409, 429 and 5xx may be retried, unless `x-should-retry`
says otherwise or the quota is spent. `retry-after-ms` and `Retry-After` say when, and nothing is sent while the
`x-ratelimit` headers show a limit used up.
"""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from tutee.core.data import Json
from tutee.core.environment import number_setting
from tutee.core.errors import TuteeError, Unusable
from tutee.core.teacher import TeacherDown, TeacherRefuses, TeacherTimedOut
from tutee.label_studio.errors import is_loopback

_ADDRESS = re.compile(r"https?://([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?(/[^\s?#]*)?", re.IGNORECASE)
_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_CONNECT_SECONDS = 10
_MOST_BYTES = 4_000_000
_LONGEST_WAIT = 24 * 3600.0
_ABOUT_THE_REQUEST = (400, 413, 422)


class Rejected(Unusable):
    """The server will not take this request as it is."""


class Endpoint:
    """Redirects are not followed, and loopback takes no proxy, so texts and the key go to no other address."""

    def __init__(self, address: str, key: str | None, headers: dict[str, str]) -> None:
        """`headers` carry the key, which is blanked in whatever the server says."""
        if not _ADDRESS.fullmatch(address):
            raise TuteeError(
                "A teacher's address must look like http://localhost:8080/v1, with no password or query. "
                "Put a key in an environment variable, and name that with --teacher-key-env."
            )
        if key and not (key.isascii() and key.isprintable()):
            raise TuteeError("The teacher's key has a character that no key has. Copy it again.")
        self.address = address.rstrip("/")
        self._key, self._headers = key, headers
        self._seconds = number_setting("TUTEE_TEACHER_TIMEOUT", 120)
        self._context = httpx.create_ssl_context()
        self._open_at = 0.0

    def request(self, path: str, body: Json | None = None) -> Any:
        """POST a body, or GET without one, and return the JSON of the reply."""
        if (wait := self._open_at - time.time()) > 0:
            raise TeacherDown("The teacher's rate limit is used up.", wait)
        response, content = self._send(f"{self.address}{path}", body)
        self._open_at = max(self._open_at, time.time() + _until_reset(response.headers))
        if not response.is_success:
            raise self._failure(response, content.decode(errors="replace"))
        try:
            return httpx.Response(200, content=content).json()
        except ValueError, RecursionError:
            raise Unusable("The teacher's reply is not JSON.") from None

    def _send(self, url: str, body: Json | None) -> tuple[httpx.Response, bytes]:
        """The time limit is for the whole reply, since a server can send it a byte at a time."""
        deadline, content = time.monotonic() + self._seconds, bytearray()
        timeout = httpx.Timeout(self._seconds, connect=min(self._seconds, _CONNECT_SECONDS))
        method = "GET" if body is None else "POST"
        try:
            with httpx.stream(
                method,
                url,
                json=body,
                headers=self._headers,
                timeout=timeout,
                verify=self._context,
                trust_env=not is_loopback(url),
            ) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > _MOST_BYTES:
                        raise Unusable("The teacher's reply is far too long.")
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
        except httpx.ReadTimeout:
            raise TeacherTimedOut(
                f"The teacher at {self.address} gave no answer in {self._seconds:g} s. "
                "TUTEE_TEACHER_TIMEOUT gives it longer."
            ) from None
        except httpx.HTTPError as error:
            raise TeacherDown(f"The teacher at {self.address} cannot be reached ({type(error).__name__}).") from None
        return response, bytes(content)

    def _failure(self, response: httpx.Response, text: str) -> TuteeError:
        status, advice = response.status_code, response.headers.get("x-should-retry")
        failed = f"The teacher at {self.address} answers HTTP {status}"
        if status in (401, 403):  # The reply can quote a part of the key.
            return TeacherRefuses(f"{failed}. Check its key, which --teacher-key-env names.")
        if "insufficient_quota" in text:
            return TeacherRefuses(f"{failed}: the account's quota is spent.")
        if advice == "true" or (advice != "false" and (status in (408, 409, 429) or status >= 500)):
            return TeacherDown(f"{failed}.", _retry_after(response.headers))
        if status in _ABOUT_THE_REQUEST:
            return Rejected(f"{failed}: {text.replace(self._key, '…') if self._key else text!r:.200}")
        return TeacherRefuses(f"{failed}. Check its address, and --teacher-model.")


def _retry_after(headers: httpx.Headers) -> float | None:
    """The seconds that the server asks for, in any of the three ways of saying so."""
    readings = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for read in readings:
        with suppress(KeyError, ValueError):
            if (seconds := read()) > 0:  # type: ignore[no-untyped-call]
                return min(float(seconds), _LONGEST_WAIT)
    return _until_reset(headers) or None


def _until_reset(headers: httpx.Headers) -> float:
    """Seconds until the limits that are used up begin anew. A time is written as in `6m0s`."""
    spent = [limit for limit in ("requests", "tokens") if headers.get(f"x-ratelimit-remaining-{limit}") == "0"]
    times = [_DURATION.findall(headers.get(f"x-ratelimit-reset-{limit}", "")) for limit in spent]
    seconds = [sum(float(number) * _SECONDS[unit] for number, unit in parts) for parts in times]
    return min(max(seconds, default=0.0), _LONGEST_WAIT)
