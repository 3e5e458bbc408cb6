"""A model as one file: a zip of `model.json` and an `.npy` for each array. Nothing in it is run when it is loaded.

The JSON holds the format's number, the config (facts and word lists included, so that the file works on another
machine) and what the model says of itself. Arrays are stored uncompressed, since a project saves a model every round.
A file for a user also has `info.json`, which says where the model came from, and a tuned model's has its encoder.
"""

import io
import json
import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import msgspec
import numpy as np

from tutee.core.config import TrainingConfig
from tutee.core.data import Json
from tutee.core.errors import BadModel, TuteeError
from tutee.core.learner import Encoder, Model, Saved
from tutee.encoders.pretrained import check_probe, preload_encoder, probe
from tutee.encoders.tuned import TunedEncoder, Tuning
from tutee.formats.text import replacing
from tutee.training.model_info import ModelInfo
from tutee.training.trainer import Trainer, make_trainer

FORMAT = 2

_MANIFEST = "model.json"
_INFO = "info.json"
_PROBE = "probe.npy"
_ENCODER = "encoder.zip"
_DAMAGE = (BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError)


def dump_model[A](trainer: Trainer[A], model: Model[A], for_export: bool = False) -> bytes:
    """A model as bytes, which are always the same for it. An export leaves out what only retraining needs.

    Only an export holds a tuned encoder. A project keeps that once, for all the models that are fitted on it.
    """
    saved = model.save().for_export() if for_export else model.save()
    manifest = {"format": FORMAT, "config": trainer.config.to_json(), "model": saved.meta, "arrays": list(saved.arrays)}
    arrays = {f"arrays/{number}.npy": array for number, array in enumerate(saved.arrays.values())}
    if encoder := _frozen_encoder(trainer):
        arrays[_PROBE] = probe(encoder)
    if trainer.tuned:
        manifest["tuning"] = msgspec.to_builtins(trainer.tuned.tuning)
    data = io.BytesIO()
    with ZipFile(data, "w") as archive:
        archive.writestr(ZipInfo(_MANIFEST), json.dumps(manifest), ZIP_DEFLATED, compresslevel=1)
        for name, array in arrays.items():
            with archive.open(ZipInfo(name), "w") as member:
                np.save(member, array, allow_pickle=False)
        if trainer.tuned and for_export:
            archive.writestr(ZipInfo(_ENCODER), trainer.tuned.archive())
    return data.getvalue()


def load_model(
    data: bytes, preload: bool = False, open_tuned: Callable[[Tuning], TunedEncoder] | None = None
) -> tuple[Trainer[Any], Model[Any]]:
    """The inverse of `dump_model`. With `preload`, the encoder starts to load while the learner does.

    `open_tuned` finds a tuned encoder that the bytes do not hold.
    """
    with _reporting_damage():
        with _open(io.BytesIO(data)) as archive:
            manifest = json.loads(_read(archive, _MANIFEST))
            if manifest["format"] > FORMAT:
                raise TuteeError(
                    f"The model is in format {manifest['format']}, and this tutee reads up to {FORMAT}. Upgrade tutee."
                )
            config = _config(manifest)
            if preload and config.schema.get("spans", True) and "tuning" not in manifest:
                preload_encoder(config.encoder)
            trainer = make_trainer(config)
            if "tuning" in manifest:
                tuning = msgspec.convert(manifest["tuning"], Tuning)
                trainer = trainer.with_tuned(open_tuned(tuning) if open_tuned else _held_encoder(archive, tuning))
            arrays = {name: _array(archive, f"arrays/{number}.npy") for number, name in enumerate(manifest["arrays"])}
            recorded = _array(archive, _PROBE) if _frozen_encoder(trainer) else None
        model = trainer.kind.load(trainer.learner, Saved(manifest["model"], arrays), trainer.resources)
    if trainer.resources.encoder and recorded is not None:
        check_probe(trainer.resources.encoder, recorded)
    return trainer, model


def write_model[A](path: Path, trainer: Trainer[A], model: Model[A], info: ModelInfo) -> None:
    """Write a model file for a user to keep."""
    data = io.BytesIO(dump_model(trainer, model, for_export=True))
    with ZipFile(data, "a") as archive:
        archive.writestr(ZipInfo(_INFO), msgspec.json.encode(info))
    with replacing(path) as stream:
        stream.write(data.getvalue())


def read_model(path: Path) -> tuple[Trainer[Any], Model[Any]]:
    try:
        return load_model(path.read_bytes(), preload=True)
    except TuteeError as error:
        raise TuteeError(f"{path}: {error}") from error


def read_info(path: Path) -> ModelInfo:
    """What a model file says about itself. Its learner need not be installed."""
    with _reporting_damage(f"{path}: "), _open(path) as archive:
        if _INFO in archive.namelist():
            return msgspec.json.decode(_read(archive, _INFO), type=ModelInfo)
        config = _config(json.loads(_read(archive, _MANIFEST)))
        return ModelInfo(config.kind, config.learner, config.encoder, tuple(config.labels))


@contextmanager
def _reporting_damage(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise BadModel(
            f"{prefix}This is not a tutee model, or it is damaged ({error}). "
            "Copy it again, or make one with `tutee train`."
        ) from error


def _frozen_encoder(trainer: Trainer[Any]) -> Encoder | None:
    """The word encoder, if it is one that each machine prepares for itself."""
    return None if trainer.tuned and trainer.tuned.words else trainer.resources.encoder


def _held_encoder(archive: ZipFile, tuning: Tuning) -> TunedEncoder:
    data = _read(archive, _ENCODER)
    tuned = TunedEncoder(tuning, lambda: data)
    tuned.archive()  # This checks the digest, under which its vectors are cached.
    return tuned


def _config(manifest: Json) -> TrainingConfig:
    if manifest["format"] > 1:
        return TrainingConfig(**manifest["config"])
    general = manifest["recipe"]  # Format 1 has the options among the other fields.
    options = {name: general.pop(name) for name in ("facts", "word_lists", "head_rules", "use_tags")}
    return TrainingConfig(**general, options=options)


def _array(archive: ZipFile, name: str) -> Any:
    """Load an array, after checking that the file holds as much as its header would have NumPy set aside."""
    data = io.BytesIO(_read(archive, name))
    np.lib.format.read_magic(data)
    shape, _, dtype = np.lib.format.read_array_header_1_0(data)
    if math.prod(shape) * dtype.itemsize > archive.getinfo(name).file_size:
        raise ValueError(f"{name} is shorter than it says")
    data.seek(0)
    return np.load(data, allow_pickle=False)


def _open(source: Path | io.BytesIO) -> ZipFile:
    with _zip_errors():
        return ZipFile(source)


def _read(archive: ZipFile, name: str) -> bytes:
    """Read a member whole, so that its checksum is checked."""
    with _zip_errors():
        return archive.read(name)


@contextmanager
def _zip_errors() -> Iterator[None]:
    """Take a RuntimeError for damage to the file, since `zipfile` meets a bad header with one."""
    try:
        yield
    except RuntimeError as error:
        raise BadZipFile(error) from error
