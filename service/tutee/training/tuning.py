"""Fine-tune a trainer's encoder on some examples. The trainer's learner is then fitted on its vectors as on any.

So a tuned model is an ordinary one, with all that its learner can do, and needs torch only while it is tuned.
"""

import io
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from zipfile import ZipFile, ZipInfo

import numpy as np

from tutee.core.data import Example
from tutee.core.errors import TuteeError
from tutee.core.learner import Progress
from tutee.core.lessons import Lesson, Lessons
from tutee.encoders.recipe import Recipe, word_source
from tutee.encoders.sentences import sentence_source
from tutee.encoders.sources import checkpoint_folder, naming
from tutee.encoders.tuned import SENTENCES, WORDS, TunedEncoder, Tuning, digest_of
from tutee.training.trainer import Trainer

_CALIBRATION_TEXTS, _CALIBRATION_WORDS = 60, 60

Stage = Callable[[str], AbstractContextManager[Progress]]  # Follows a stage of the work, given its description.


def check_tunable(trainer: Trainer[Any]) -> None:
    """Raise TuteeError unless a trainer has an encoder that can be fine-tuned."""
    config = trainer.config
    if trainer.kind.lessons([], trainer.resources, np.random.default_rng()) is None:
        raise TuteeError(f"There is no fine-tuning for {config.kind}. Leave --tune out.")
    if config.encoder == "none":
        raise TuteeError(
            f"There is no encoder to fine-tune: {config.learner} is set to work without one. "
            f"Choose the learner {trainer.kind.default_learner}, and an encoder other than none."
        )
    if not word_source(config.encoder):
        raise TuteeError(f"The encoder {config.encoder} is a plug-in, which cannot be fine-tuned. Choose another.")


def check_installed() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise TuteeError("Fine-tuning needs torch and transformers. Install tutee with its extra: tutee[tune].")


def tune_encoder[A](
    trainer: Trainer[A],
    examples: Sequence[Example[A]],
    stage: Stage,
    epochs: int | None = None,
    saved: Path | None = None,
) -> TunedEncoder:
    """Tune the networks that the trainer uses. With the folder `saved`, a run that was killed goes on where it was."""
    check_tunable(trainer)
    check_installed()
    name, resources = trainer.config.encoder, trainer.resources
    rejected = trainer.kind.rejected(examples, resources)
    kept = [example for at, example in enumerate(examples) if at not in rejected and example.weight > 0]

    def lessons(rng: np.random.Generator) -> Lessons:
        return trainer.kind.lessons(kept, resources, rng) or Lessons([], [])

    first, widths = lessons(np.random.default_rng(resources.seed)), {WORDS: 0, SENTENCES: 0}
    with tempfile.TemporaryDirectory() as scratch:
        for part, source in ((WORDS, word_source(name)), (SENTENCES, sentence_source(name))):
            recipe = source and Recipe(source, part == SENTENCES, epochs)
            if recipe and (first.of_sentences if recipe.for_sentences else first.of_words and resources.encoder):
                state = saved and saved / f"{part}.safetensors"
                widths[part] = _tune(recipe, lessons, resources.seed, stage, state, Path(scratch, part))
        if not any(widths.values()):
            raise TuteeError("The labels hold nothing to fine-tune on. Label some more first.")
        archive = _zipped(Path(scratch))
    return TunedEncoder(Tuning(digest_of(archive), name, widths[WORDS], widths[SENTENCES]), lambda: archive)


def _tune(
    recipe: Recipe,
    lessons: Callable[[np.random.Generator], Lessons],
    seed: int,
    stage: Stage,
    saved: Path | None,
    folder: Path,
) -> int:
    """Tune one network and write it into `folder`. Returns the width of its vectors."""
    from tutee.encoders.pieces import Splitter
    from tutee.encoders.preparation import convert, open_checkpoint
    from tutee.encoders.tuning.batches import Window, sentence_windows, word_windows
    from tutee.encoders.tuning.optimisation import device_name, tune_network

    with naming(recipe.source.repository):
        checkpoint = open_checkpoint(checkpoint_folder(recipe.source))
    splitter = Splitter(checkpoint.tokenizer)

    def own_lessons(rng: np.random.Generator) -> list[Lesson]:
        return lessons(rng).of_sentences if recipe.for_sentences else lessons(rng).of_words

    def draw(rng: np.random.Generator) -> list[Window]:
        return (sentence_windows if recipe.for_sentences else word_windows)(own_lessons(rng), splitter)

    first = own_lessons(np.random.default_rng(seed))
    heads = {targets.head: targets for lesson in first for targets in lesson.targets}
    with stage(f"Fine-tuning {Path(recipe.source.repository).name} on {device_name()}") as progress:
        tuned = tune_network(checkpoint, draw, heads, recipe, seed, progress, saved)
    kept_layers = recipe.kept_layers(tuned.architecture.layers)
    convert(tuned, kept_layers, folder, [] if recipe.for_sentences else _calibration_sample(first))
    return len(kept_layers) * tuned.architecture.width


def _calibration_sample(lessons: Sequence[Lesson]) -> list[Sequence[str]]:
    """Some stretches of the texts. A tuned network's states on other text say little about those on its own."""
    stretches = [
        lesson.words[at : at + _CALIBRATION_WORDS]
        for lesson in lessons
        for at in range(0, len(lesson.words), _CALIBRATION_WORDS)
    ]
    return [*stretches[:: len(stretches) // _CALIBRATION_TEXTS + 1]]


def _zipped(folder: Path) -> bytes:
    data = io.BytesIO()
    with ZipFile(data, "w") as archive:
        for file in sorted(folder.glob("*/*")):
            archive.writestr(ZipInfo(file.relative_to(folder).as_posix()), file.read_bytes())
    return data.getvalue()
