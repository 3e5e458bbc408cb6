import gc
import os
import shutil
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks.corpora import CORPORA
from tutee.core.matrix_threads import one_matrix_thread
from tutee.encoders.vector_cache import VectorCache

ROOT = Path(__file__).parent.parent
DEBIAN_PACKAGES = {
    "chromium": "chromium",
    "openssl": "openssl",
    "PostgreSQL": "postgresql",
    "redis-server": "redis-server",
    "swipl": "swi-prolog-nox",
}
pytest.register_assert_rewrite("tests.live", "tests.projects")
pytest_plugins = ["tests.live.fixtures"]

# Encoders and compiled code are kept between runs; nothing else touches the user's home folder.
os.environ.setdefault("TUTEE_CACHE_DIR", str(ROOT / ".venv" / "tutee-cache"))

gc.set_threshold(100_000)  # As the command does.

settings.register_profile("tutee", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("tutee")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("TUTEE_", "LABEL_STUDIO_")) and name != "TUTEE_CACHE_DIR":
            monkeypatch.delenv(name)
    monkeypatch.setenv("TUTEE_HOME", str(tmp_path / "home"))


@pytest.fixture(autouse=True)
def kept_vectors(monkeypatch):
    """`forget` empties the cache of vectors. It may do so only where a test has a cache of its own."""
    kept, clear = Path(os.environ["TUTEE_CACHE_DIR"]).absolute(), VectorCache.clear
    monkeypatch.setattr(VectorCache, "clear", lambda cache: cache._path.is_relative_to(kept) or clear(cache))


@pytest.fixture
def rig(tmp_path):
    """tutee in this process, on the fake Label Studio."""
    from tests.projects.rig import Rig

    with Rig(tmp_path / "home") as made:
        yield made


@pytest.fixture(scope="module", autouse=True)
def as_a_trainer_calls_learners(request):
    """The kinds' own tests call learners directly, below the Trainer that holds the matrix library to one thread."""
    with one_matrix_thread if request.path.parent.name in ("slots", "trees", "forms") else nullcontext():
        yield


@pytest.fixture(scope="session")
def program():
    """Finds a program on the PATH, or skips the test."""

    def find(name):
        return shutil.which(name) or pytest.skip(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def corpora():
    return CORPORA if CORPORA.is_dir() else pytest.skip(f"the public corpora are not in {CORPORA}; set CORPORA")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that need the real Label Studio stay in one process, so that it is started once."""
    for item in items:
        if "studio" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("live"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure: {report.longrepr[2]}"
    return report


def pytest_terminal_summary(terminalreporter):
    """End with why tests were skipped, and the command that installs what they need."""
    reports = terminalreporter.stats.get("skipped", ())
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in reports)
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"Skipped {count}: {reason}.", yellow=True)
    if packages := [package for name, package in DEBIAN_PACKAGES.items() if f"{name} is not installed" in reasons]:
        terminalreporter.write_line(f"To run them on Debian: sudo apt-get install {' '.join(packages)}", yellow=True)


@pytest.fixture(scope="session")
def postgres():
    from tests.databases import postgres_server

    with postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each sort."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'store.db'}"
    return request.getfixturevalue("postgres").new_database()
