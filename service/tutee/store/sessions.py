"""The dashboard's sessions. A cookie opens nothing unless its session is here."""

import hashlib
import secrets
import time

from sqlalchemy import delete

from tutee.store.database import Transaction, count_rows
from tutee.store.tables.server import LoginSession

SESSION_SECONDS = 12 * 3600


def open_session(db: Transaction) -> str:
    """Begin a session, and return its token. The sessions that have expired are deleted."""
    token = secrets.token_urlsafe()
    db.execute(delete(LoginSession).where(LoginSession.expires_at <= time.time()))
    db.add(LoginSession(digest=_digest(token), expires_at=time.time() + SESSION_SECONDS))
    return token


def is_open(db: Transaction, token: str) -> bool:
    return count_rows(db, LoginSession.digest == _digest(token), LoginSession.expires_at > time.time()) > 0


def end_session(db: Transaction, token: str) -> None:
    db.execute(delete(LoginSession).where(LoginSession.digest == _digest(token)))


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
