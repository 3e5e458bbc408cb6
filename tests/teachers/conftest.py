import uuid

import pytest

from tests.teachers.stand_in import stand_in


@pytest.fixture
def server():
    with stand_in() as made:
        yield made


@pytest.fixture
def llm(server):
    """The options that name the stand-in. Its model is new each time, so that no earlier run's answers are reused."""
    return {"teacher": f"{server.url}/v1", "teacher_model": uuid.uuid4().hex}
