"""Named tokens for people and programs. Only a hash of each is stored."""

import hashlib
import re
import secrets
import time
from collections.abc import Collection, Sequence

from sqlalchemy import delete, select

from tutee.core.errors import TuteeError
from tutee.store.database import Transaction, changed_rows
from tutee.store.tables.server import Scope, Token

ADMINISTRATOR = "administrator"  # The name of whoever holds the installation's secret.
_NAME = re.compile(r"\w[\w.@-]{0,63}")


def create_token(db: Transaction, name: str, scopes: Collection[Scope]) -> str:
    """Make a token and return it. It cannot be shown again."""
    if not _NAME.fullmatch(name) or name.casefold() == ADMINISTRATOR:
        raise TuteeError(f"{name!r} cannot name a token. Use up to 64 letters, digits and .@-_, as in prometheus.")
    if db.get(Token, name):
        raise TuteeError(f"There is a token named {name} already. Choose another name, or revoke that one first.")
    token = f"tutee_{secrets.token_urlsafe(32)}"
    db.add(Token(name=name, digest=digest_of(token), scopes=sorted(set(scopes)), created_at=time.time()))
    return token


def find_token(db: Transaction, offered: str) -> Token | None:
    return db.scalar(select(Token).where(Token.digest == digest_of(offered)))


def list_tokens(db: Transaction) -> Sequence[Token]:
    return db.scalars(select(Token).order_by(Token.name)).all()


def revoke_token(db: Transaction, name: str) -> None:
    """Delete a token. The dashboard's sessions that it opened end with it."""
    if not changed_rows(db, delete(Token).where(Token.name == name)):
        raise TuteeError(f"There is no token named {name!r}. `tutee token list` names them.")


def digest_of(token: str) -> str:
    """A quick hash is enough, since tokens are long and random."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
