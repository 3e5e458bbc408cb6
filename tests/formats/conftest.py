import json

import pytest

from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS


@pytest.fixture
def saved(tmp_path):
    """Saves a text, or rows as JSON Lines, and gives the path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else "".join(json.dumps(row) + "\n" for row in content)
        path.write_bytes(text.encode())
        return path

    return save


@pytest.fixture
def corpus(saved):
    """Saves a file, and reads it as slots."""
    return lambda name, content, **reading: SLOTS.read_labelled(saved(name, content), Reading(**reading))
