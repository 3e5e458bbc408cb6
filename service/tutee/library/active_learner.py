"""The live loop's selection and training, with no server."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from tutee.core import data as core
from tutee.core.data import Example
from tutee.core.errors import TuteeError
from tutee.core.matrix_threads import one_matrix_thread
from tutee.library.consulting import Consultant
from tutee.library.inputs import Data, name_of, report_passed_over, split_options
from tutee.library.model import Model
from tutee.library.monitor import LOGGING, Monitor
from tutee.library.prediction import Prediction
from tutee.selection import check_strategy
from tutee.selection.batches import batch_size
from tutee.selection.pool import Pool
from tutee.selection.strategy import QueryContext
from tutee.training.model_info import ModelInfo
from tutee.training.predicting import fault_of
from tutee.training.trainer import make_trainer


class ActiveLearner:
    """Asks for the labels that would teach a model most: call `query`, label those texts, `teach` them, and repeat."""

    def __init__(
        self,
        kind: str,
        pool: Data,
        *,
        labelled: Data | None = None,
        checks: bool = True,
        shortlist: int | None = None,
        monitor: Monitor = LOGGING,
        **options: Any,
    ) -> None:
        """Start on `pool`, whose labels are not read. `labelled` is a head start; options are `tutee simulate`'s."""
        self._monitor = monitor
        self._teacher = Consultant(options, monitor)
        self._reader, config = split_options(kind, options, monitor)
        self._config = config
        self._items = []
        for item in self._reader.pool(pool):
            if fault := fault_of(self._reader.kind, item.document):
                monitor.warn(f"Text {item.document.id}: {fault} It is left out.")
            else:
                self._items.append(item._replace(document=self._teacher.as_answered(item.document)))
        if not self._items:
            raise TuteeError(f"{name_of(pool)} holds no usable texts.")
        documents = [item.document for item in self._items]
        self._trainer = make_trainer(config, documents)
        check_strategy(self._trainer)
        self._pool = Pool(documents, config.seed, batch_size(0, config.batch), checks=checks, most_ranked=shortlist)
        self._tasks_with_text: defaultdict[str, list[int]] = defaultdict(list)
        for task, document in enumerate(documents):
            self._tasks_with_text[document.text].append(task)
        self._examples: dict[int | str, Example[Any]] = {}  # By place in the pool, or by text if from outside it.
        self._model: Model | None = None
        examples = self._reader.examples(labelled)
        settled = make_trainer(config, documents, examples)
        self._teacher.open(settled, ModelInfo.of(settled, examples).labels)
        is_taught = self._teacher.choice.is_asked or any(document.teacher for document in documents)
        self._stale = self._trainer.zero_shot or (is_taught and settled.kind.takes_teacher)
        if examples:
            self._add(examples)

    @property
    def model(self) -> Model | None:
        """The model of all that has been taught, trained when it is first needed. None while there is none."""
        if self._stale:
            examples = list(self._examples.values())
            # New examples can show a new question or relation, which an earlier model knows nothing of.
            self._trainer = make_trainer(self._config, self._pool.documents, examples)
            earlier = self._model if self._model and self._model.trainer.config == self._trainer.config else None
            with self._monitor.progress("Training"):
                fitted = self._trainer.fit(examples, earlier.fitted if earlier else None)
            self._model = Model(self._trainer, fitted, ModelInfo.of(self._trainer, examples))
            self._stale = False
        return self._model

    @one_matrix_thread
    def query(self, size: int | None = None) -> list[Prediction]:
        """The texts to label next, most useful first, each with the model's suggestion and its `reason`.

        By default there are as many as a live round waits for. The list is empty once the pool is all labelled.
        """
        if size is None:
            size = batch_size(len(self._pool.labelled), self._trainer.config.batch)
        if size < 1:
            raise TuteeError(f"A query needs a size of 1 or more, not {size}.")
        model = self.model
        context = QueryContext(self._trainer, model.fitted, list(self._examples.values())) if model else None
        tasks = self._pool.query(context, size)
        items = list(self._teacher.items([self._items[task.id] for task in tasks], list(self._examples.values())))
        if model:
            predictions = list(model.predict_items(items))
        else:
            predictions = [Prediction(self._trainer.kind, item, core.Prediction(None, 0.0)) for item in items]
        return [replace(one, reason=task.reason) for one, task in zip(predictions, tasks, strict=True)]

    def teach(self, rows: Data) -> None:
        """Add labelled rows. One with a text of the pool takes it out of the pool; taught again, it is a correction."""
        self._add(self._reader.examples(rows))

    def _add(self, examples: list[Example[Any]]) -> None:
        report_passed_over(self._trainer, examples, self._monitor)
        for example in self._teacher.for_training(examples):
            task = self._task_of(example.document)
            if task is not None:
                self._pool.mark_labelled(task)
                answer = example.document.teacher or self._items[task].document.teacher
                example = replace(example, document=example.document._replace(teacher=answer))
            self._examples[example.document.text if task is None else task] = example
        self._stale = True

    def _task_of(self, document: core.Document) -> int | None:
        """A row's place in the pool: among copies of its text, the one with its id, or else the first unlabelled."""
        return min(
            self._tasks_with_text.get(document.text, ()),
            key=lambda task: (self._items[task].document.id != document.id, task in self._pool.labelled),
            default=None,
        )
