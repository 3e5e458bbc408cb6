import io
import json
from zipfile import ZipFile

import numpy as np
import pytest

from tests.slots.helpers import postings
from tutee.core.config import TrainingConfig
from tutee.core.errors import TuteeError
from tutee.training.model_file import dump_model, load_model
from tutee.training.trainer import make_trainer


def trained(**options):
    trainer = make_trainer(TrainingConfig("slots", **options))
    return trainer, trainer.fit(postings()[:6])


def with_member(data, name, content):
    changed = io.BytesIO()
    with ZipFile(io.BytesIO(data)) as old, ZipFile(changed, "w") as new:
        for member in old.namelist():
            new.writestr(member, content if member == name else old.read(member))
    return changed.getvalue()


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


@pytest.fixture(scope="module")
def data():
    return dump_model(*trained(encoder="none"))


@pytest.mark.parametrize("learner", ["crf", "rapier"])
def test_a_loaded_model_has_its_recipe_and_predicts_the_same(learner):
    trainer, model = trained(
        learner=learner, encoder="none", options={"word_lists": {"city": ["Leeds", "São Paulo"]}}, seed=3
    )
    loaded_trainer, loaded = load_model(dump_model(trainer, model))
    documents = [example.document for example in postings()[:12]]
    assert loaded_trainer.config == trainer.config
    assert loaded.predict(documents) == model.predict(documents)


def test_the_same_training_gives_the_same_bytes(data):
    assert dump_model(*trained(encoder="none")) == data


def test_a_damaged_file_is_refused(data):
    middle = len(data) // 2
    flipped = data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]
    pickled = with_member(data, "arrays/0.npy", npy(np.array([{}], object)))
    for damaged in (b"", b'{"text": "a"}', data[:middle], flipped, pickled, with_member(data, "model.json", "[]")):
        with pytest.raises(TuteeError, match="not a tutee model, or it is damaged"):
            load_model(damaged)


def test_an_array_that_claims_74_gb_is_damage(data):
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**10,)}
    )
    with pytest.raises(TuteeError, match=r"damaged.*shorter than it says"):
        load_model(with_member(data, "arrays/0.npy", header.getvalue()))


def test_a_newer_format_asks_for_an_upgrade(data):
    with pytest.raises(TuteeError, match=r"format 3.*Upgrade"):
        load_model(with_member(data, "model.json", json.dumps({"format": 3})))


def test_the_encoder_is_checked_on_loading():
    data = dump_model(*trained(encoder="english"))
    assert load_model(data)[0].resources.encoder.name == "english"
    recorded = np.load(io.BytesIO(ZipFile(io.BytesIO(data)).read("probe.npy")))
    with pytest.raises(TuteeError, match="other vectors"):
        load_model(with_member(data, "probe.npy", npy(recorded[:, ::-1])))
