"""Give out, list and revoke named tokens."""

from collections.abc import Collection
from typing import TypedDict

from tutee.projects.audit_log import record
from tutee.store import tokens
from tutee.store.database import Store
from tutee.store.tables.server import Scope


class ListedToken(TypedDict):
    name: str
    scopes: list[Scope]
    created_at: float


def create(store: Store, name: str, scopes: Collection[Scope]) -> str:
    """Make a named token and return it. It cannot be shown again."""
    with store.session() as db:
        token = tokens.create_token(db, name, scopes)
    record(store, None, f"Made the token {name}, with the scopes {', '.join(sorted(set(scopes)))}.")
    return token


def listed(store: Store) -> list[ListedToken]:
    with store.session() as db:
        return [ListedToken(name=t.name, scopes=t.scopes, created_at=t.created_at) for t in tokens.list_tokens(db)]


def revoke(store: Store, name: str) -> None:
    with store.session() as db:
        tokens.revoke_token(db, name)
    record(store, None, f"Revoked the token {name}.")
