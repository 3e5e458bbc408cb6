"""An exported model holds no training text, and predicts as the whole one does."""

import io
import zlib
from contextlib import suppress
from zipfile import ZipFile

import numpy as np
import pytest

from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example
from tutee.kinds import find_kind
from tutee.kinds.slots.value import Slots, Span
from tutee.training.model_file import dump_model, read_model, write_model
from tutee.training.model_info import ModelInfo
from tutee.training.trainer import make_trainer

TOWNS = ["leeds", "derby", "ely", "bath", "york", "hull", "ripon", "wells"]
LEARNERS = {"slots": ["rapier"], "trees": ["span", "collins", "ltag", "pcfg"], "forms": ["beam", "chill"]}


def example(kind, town):
    text = f"{town}secret {town}private works in {town} today"
    document = Document(town, text)
    if kind == "slots":
        return Example(document, Slots((Span(text.index(" in ") + 4, text.index(" today"), "town"),)))
    row = {"tree": f"(S (NP {town}secret {town}private) (VP works (PP in {town}) today))", "form": f"works({town})"}
    return Example(document, find_kind(kind).from_row(document, row))


def readable(path):
    with ZipFile(path) as archive:
        documents = [name for name in archive.namelist() if name.endswith(".json")]
        text = "".join(archive.read(name).decode() for name in sorted(documents))
        for name in set(archive.namelist()) - set(documents):
            with suppress(zlib.error):
                text += zlib.decompress(np.load(archive.open(name)).tobytes()).decode()
    return text


@pytest.mark.parametrize(("kind", "learner"), [(kind, name) for kind, names in LEARNERS.items() for name in names])
def test_an_export_leaves_out_what_only_retraining_needs(kind, learner, tmp_path):
    trainer = make_trainer(TrainingConfig(kind, learner=learner, encoder="none"))
    examples = [example(kind, town) for town in TOWNS]
    documents = [one.document for one in examples]
    model = trainer.fit(examples[:-1])
    write_model(exported := tmp_path / "model.tutee", trainer, model, ModelInfo.of(trainer, examples))
    text = readable(exported)
    if kind == "forms":  # These parsers need their vocabulary. In alphabetical order, it spells no question.
        places = [text.rindex(f"{town}p") for town in sorted(TOWNS[:-1])]
        assert places == sorted(places)
    else:
        assert "secret" not in text
        assert learner in ("span", "ltag") or "secret" in readable(io.BytesIO(dump_model(trainer, model)))
    _, loaded = read_model(exported)
    assert loaded.predict(documents) == model.predict(documents)
    if learner != "chill":  # That one builds on its rules alone. The others start afresh.
        assert trainer.fit(examples, loaded).predict(documents) == trainer.fit(examples).predict(documents)
