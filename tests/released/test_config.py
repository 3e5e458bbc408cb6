"""An upgraded project goes on building on its models."""

import shutil
from pathlib import Path

from tutee.core.settings import Settings
from tutee.projects.context import ProjectContext
from tutee.projects.runtime import Runtime
from tutee.store.tables.models import ModelRecord


def test_the_stored_models_have_the_hash_of_the_upgraded_config(tmp_path):
    file = shutil.copy(Path(__file__).with_name("store-1") / "store.db", tmp_path)
    store = Runtime(Settings(tmp_path, f"sqlite:///{file}", "")).store
    with store.session() as db:
        hashes = {record.config_hash for record in db.query(ModelRecord)}
    assert hashes == {ProjectContext(store.project(1)).config_hash}
