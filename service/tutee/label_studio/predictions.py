"""Writing the queue as predictions: one of tutee's on a task, changed in place and never deleted.

Submit names the prediction that the annotator started from, and fails if that is gone.
"""

from collections.abc import Callable

from tutee.core.data import Json
from tutee.label_studio.names import QUEUE, RESERVE
from tutee.label_studio.protocol import LabelStudio, PredictionFields


def ours(task: Json) -> list[Json]:
    """tutee's predictions on a task, those in the queue first."""
    listed = [prediction for prediction in task.get("predictions") or () if isinstance(prediction, dict)]
    mine = [prediction for prediction in listed if prediction.get("model_version") in (QUEUE, RESERVE)]
    return sorted(mine, key=lambda prediction: (prediction["model_version"] != QUEUE, prediction["id"]))


def others(task: Json) -> list[Json]:
    """The predictions of other models on a task."""
    listed = [prediction for prediction in task.get("predictions") or () if isinstance(prediction, dict)]
    return [
        one for one in listed if one.get("model_version") not in (QUEUE, RESERVE) and isinstance(one["result"], list)
    ]


def queue_scores(task: Json) -> list[float]:
    """The scores of a task's predictions in the queue. There should be one at most."""
    return [prediction["score"] for prediction in ours(task) if prediction["model_version"] == QUEUE]


def is_served(task: Json) -> bool:
    """Whether a task is in the queue and nobody has labelled it."""
    return bool(queue_scores(task)) and all(annotation["was_cancelled"] for annotation in task["annotations"])


def queued_prediction(task: Json) -> Json | None:
    """A task's prediction in the queue, if it has exactly one."""
    return ours(task)[0] if len(queue_scores(task)) == 1 else None


def same_answer(result: list[Json], other: list[Json]) -> bool:
    """Whether two results put the same on the screen, their certainties and explanations aside."""

    def shown(items: list[Json]) -> list[Json]:
        return [{key: value for key, value in item.items() if key not in ("score", "meta")} for item in items]

    return shown(result) == shown(other)


class Publisher:
    """Writes a project's predictions. `before_write` is called ahead of each request, and can raise to prevent it."""

    def __init__(self, client: LabelStudio, before_write: Callable[[], None]) -> None:
        self._client = client
        self._before_write = before_write

    def put(self, task: Json, result: list[Json] | None, score: float) -> float:
        """Give a task one prediction in the queue, which keeps its result if there is no new one.

        Returns the time of the write, by the server's clock.
        """
        existing = ours(task)
        self._retire(existing[1:])
        self._before_write()
        fields = PredictionFields(score=score, model_version=QUEUE)
        if result is not None:
            fields["result"] = result
        if existing:
            return self._client.update_prediction(existing[0]["id"], **fields)
        return self._client.create_prediction(task["id"], **fields)

    def withdraw(self, task: Json) -> None:
        """Take a task out of the queue."""
        self._retire(ours(task))

    def _retire(self, predictions: list[Json]) -> None:
        for prediction in predictions:
            if prediction["model_version"] == QUEUE:
                self._before_write()
                self._client.update_prediction(prediction["id"], model_version=RESERVE)
