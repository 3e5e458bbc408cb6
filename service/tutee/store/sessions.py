"""The dashboard's sessions. A cookie opens nothing unless its session is here."""

import secrets
import time

from sqlalchemy import delete

from tutee.store.database import Transaction
from tutee.store.tables.server import LoginSession
from tutee.store.tokens import digest_of

SESSION_SECONDS = 12 * 3600


def open_session(db: Transaction, token_name: str | None) -> str:
    """Begin a session for a named token or for the secret, and return its own token. Expired ones are deleted."""
    token = secrets.token_urlsafe()
    db.execute(delete(LoginSession).where(LoginSession.expires_at <= time.time()))
    db.add(LoginSession(digest=digest_of(token), expires_at=time.time() + SESSION_SECONDS, token_name=token_name))
    return token


def find_session(db: Transaction, token: str) -> LoginSession | None:
    """The session, if it is still open."""
    found = db.get(LoginSession, digest_of(token))
    return found if found and found.expires_at > time.time() else None


def end_session(db: Transaction, token: str) -> None:
    db.execute(delete(LoginSession).where(LoginSession.digest == digest_of(token)))
