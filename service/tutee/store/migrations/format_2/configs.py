"""Format 2: a config keeps the options of its kind and learner under `options`, and so has a new hash.

The old hash is replaced wherever it is stored, so that a project goes on building on its models.
"""

import hashlib
import json
from typing import Any

import sqlalchemy as sa
from alembic import op

_DEFAULT_LEARNERS = {"slots": "crf", "trees": "span", "forms": "beam"}
_LEARNERS_WITH = {
    "facts": ("beam", "chill"),
    "word_lists": ("crf", "rapier"),
    "head_rules": ("collins", "ltag"),
    "use_tags": ("rapier",),
}

_projects = sa.table("projects", sa.column("id"), sa.column("recipe", sa.JSON))
_models = sa.table("models", sa.column("project_id"), sa.column("basis"))
_notes = sa.table("notes", sa.column("project_id"), sa.column("name"), sa.column("value", sa.JSON))


def upgrade() -> None:
    db = op.get_bind()
    for project_id, old in db.execute(sa.select(_projects)).all():
        config = {name: value for name, value in old.items() if name not in _LEARNERS_WITH}
        config["options"] = {name: old[name] for name in _LEARNERS_WITH if old[name]}
        db.execute(_projects.update().where(_projects.c.id == project_id).values(recipe=config))

        hashes = _new_hashes(old, config["options"])
        for before, after in hashes.items():
            db.execute(_models.update().filter_by(project_id=project_id, basis=before).values(basis=after))
        for _, name, value in db.execute(sa.select(_notes).filter_by(project_id=project_id)).all():
            text = json.dumps(value)
            for before, after in hashes.items():
                text = text.replace(before, after)
            db.execute(_notes.update().filter_by(project_id=project_id, name=name).values(value=json.loads(text)))


def _new_hashes(old: dict[str, Any], options: dict[str, Any]) -> dict[str, str]:
    """The new hash for the old one, with each encoder that the project may have settled on."""
    learner = old["learner"] or _DEFAULT_LEARNERS[old["kind"]]
    used = {name: value for name, value in options.items() if learner in _LEARNERS_WITH[name]}
    hashes = {}
    for encoder in ("english", "multilingual", "none"):
        before = _digest(old | {"learner": learner, "encoder": encoder, "strategy": "", "batch": None, "labels": []})
        hashes[before] = _digest([old["kind"], learner, encoder, old["seed"], used])
    return hashes


def _digest(value: object) -> str:
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=12).hexdigest()
