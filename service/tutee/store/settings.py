"""Values that belong to the installation, and not to a project."""

from tutee.store.database import Transaction
from tutee.store.tables.projects import Setting


def read_setting(db: Transaction, name: str) -> str | None:
    setting = db.get(Setting, name)
    return setting.value if setting else None


def write_setting(db: Transaction, name: str, value: str) -> None:
    db.merge(Setting(name=name, value=value))
