import pytest

from tests.projects.fake_studio import FakeStudio


@pytest.fixture(params=["fake", pytest.param("real", marks=pytest.mark.xdist_group("live"))])
def person(request):
    """Someone who uses Label Studio: first the fake, and then the real one."""
    return FakeStudio() if request.param == "fake" else request.getfixturevalue("studio")
