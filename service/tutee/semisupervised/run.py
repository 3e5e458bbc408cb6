"""A whole run in one process: its rounds, the curve on development examples, the best model, and the checkpoint."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from tutee.core.data import Document, Example
from tutee.core.errors import TuteeError
from tutee.core.learner import Model
from tutee.formats.text import replacing
from tutee.semisupervised.cotraining import Cotraining, State, guess
from tutee.semisupervised.saving import dump_state, load_state
from tutee.training.model_file import dump_model, load_model

_WORK_FOR_A_SAVE = 10  # A checkpoint is written when this many times its own cost is at stake.


class Point(NamedTuple):
    round: int
    taught: int  # Machine labels that the first learner has.
    score: float | None  # Its score on the development examples, in the rounds that are scored.


class Run[A]:
    def __init__(
        self, cotraining: Cotraining[A], pool: Sequence[Document], dev: Sequence[Example[A]] = (), score_every: int = 1
    ) -> None:
        """Set a run up. `pool` is in the order in which it is drawn."""
        self._cotraining = cotraining
        self._pool = pool
        self._dev = dev
        self._score_every = score_every
        self._state: State[A] | None = None
        self._kept: Model[A] | None = None
        self.curve: list[Point] = []

    @property
    def best(self) -> Point:
        """The earliest round with the highest score, which may be the start; without scores, the last."""
        scored = [point for point in self.curve if point.score is not None]
        return max(scored, key=lambda point: point.score or 0.0, default=self.curve[-1])

    @property
    def model(self) -> Model[A]:
        """The first learner's model from the best round."""
        assert self._kept, "no round has run"
        return self._kept

    def rounds(self, checkpoint: Path | None = None) -> Iterator[Point]:
        """Run the rounds that remain. Round 0 is the training on people's labels alone."""
        cotraining, save_after = self._cotraining, 0.0
        while len(self.curve) <= cotraining.settings.rounds:
            self._state = state = cotraining.run_round(self._state, self._pool) if self._state else cotraining.start()
            scored = self._dev and (state.round % self._score_every == 0 or state.round == cotraining.settings.rounds)
            self.curve.append(
                Point(state.round, len(state.taught[0]), self._score(state.models[0]) if scored else None)
            )
            if self.best.round == state.round:
                self._kept = state.models[0]
            if checkpoint and (began := time.monotonic()) >= save_after:
                self._save(state, checkpoint)
                save_after = began + _WORK_FOR_A_SAVE * (time.monotonic() - began)
            yield self.curve[-1]

    def resume(self, checkpoint: Path) -> bool:
        """Go on from a checkpoint. False if it is damaged, or is of a run with other files or settings."""
        try:
            with ZipFile(checkpoint) as archive:
                saved = json.loads(archive.read("run.json"))
                if saved["run"] != self._identity:
                    return False
                state = load_state(self._cotraining.kind, self._pool, archive.read("state.zip"))
                kept = load_model(archive.read("kept.model"))[1]
        except BadZipFile, KeyError, ValueError, TuteeError:
            return False
        self._state, self._kept, self.curve = state, kept, [Point(*point) for point in saved["curve"]]
        return True

    def _save(self, state: State[A], checkpoint: Path) -> None:
        with replacing(checkpoint) as stream, ZipFile(stream, "w") as archive:
            archive.writestr("run.json", json.dumps({"run": self._identity, "curve": self.curve}))
            archive.writestr("state.zip", dump_state(self._cotraining, self._pool, state))
            archive.writestr("kept.model", dump_model(self._cotraining.trainers[0], self.model))

    @cached_property
    def _identity(self) -> str:
        cotraining = self._cotraining
        options = [
            asdict(cotraining.settings),
            self._score_every,
            [one.config.to_json() for one in cotraining.trainers],
        ]
        labels = [
            [(one.document, cotraining.kind.to_row(one.document, one.value)) for one in examples]
            for examples in (cotraining.labelled, self._dev)
        ]
        return blake2b(json.dumps([options, labels, self._pool]).encode()).hexdigest()

    def _score(self, model: Model[A]) -> float:
        kind, resources = self._cotraining.kind, self._cotraining.trainers[0].resources
        guesses = guess(kind, model, [example.document for example in self._dev])
        return float(kind.report(self._dev, [one.value for one in guesses], resources)["score"])
