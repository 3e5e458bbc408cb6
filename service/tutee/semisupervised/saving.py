"""A run's state as bytes: a zip of model files, and of the machine labels by their places in the pool."""

import io
import json
from collections.abc import Sequence
from typing import Any
from zipfile import ZipFile

from tutee.core.data import Document
from tutee.core.kind import Kind
from tutee.core.learner import Model
from tutee.semisupervised.cotraining import Cotraining, State
from tutee.training.model_file import dump_model, load_model

_MANIFEST = "state.json"


def dump_state[A](cotraining: Cotraining[A], pool: Sequence[Document], state: State[A]) -> bytes:
    places = {document: at for at, document in enumerate(pool)}
    to_row = cotraining.kind.to_row
    taught = [[(places[text], to_row(text, value)) for text, value in own.items()] for own in state.taught]
    data = io.BytesIO()
    with ZipFile(data, "w") as archive:
        archive.writestr(_MANIFEST, json.dumps({"round": state.round, "taught": taught}))
        for trainer, model in zip(cotraining.trainers, state.models, strict=True):
            archive.writestr(f"{trainer.config.learner}.model", dump_model(trainer, model))
    return data.getvalue()


def load_state[A](kind: Kind[A], pool: Sequence[Document], data: bytes) -> State[A]:
    with ZipFile(io.BytesIO(data)) as archive:
        saved = json.loads(archive.read(_MANIFEST))
    taught = [{pool[at]: kind.from_row(pool[at], row) for at, row in own} for own in saved["taught"]]
    return State(saved["round"], load_models(data), taught)


def load_models(data: bytes) -> list[Model[Any]]:
    with ZipFile(io.BytesIO(data)) as archive:
        return [load_model(archive.read(name))[1] for name in archive.namelist() if name != _MANIFEST]
