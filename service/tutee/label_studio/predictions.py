"""Writing the queue as predictions: one of tutee's on a task, changed in place and never deleted.

Submit names the prediction that the annotator started from, and fails if that is gone.
"""

from collections.abc import Callable

from tutee.core.data import Json
from tutee.label_studio.names import QUEUE, RESERVE
from tutee.label_studio.protocol import LabelStudio


def score_of(generation: int, place: int) -> float:
    """A new ranking's scores lie below all older ones, so its first write already takes the head of the queue."""
    return 1 / (generation + 100 / (place + 101))


def ours(task: Json) -> list[Json]:
    """tutee's predictions on a task, those in the queue first."""
    mine = [
        p for p in task.get("predictions") or () if isinstance(p, dict) and p.get("model_version") in (QUEUE, RESERVE)
    ]
    return sorted(mine, key=lambda prediction: (prediction["model_version"] != QUEUE, prediction["id"]))


def queue_scores(task: Json) -> list[float]:
    return [prediction["score"] for prediction in ours(task) if prediction["model_version"] == QUEUE]


class Publisher:
    def __init__(self, client: LabelStudio, may_write: Callable[[], None]) -> None:
        self._client = client
        self._may_write = may_write

    def put(self, task: Json, result: list[Json], score: float) -> float:
        """Returns the time of the write, by the server's clock."""
        first, *_ = ours(task) or [{"id": None}]
        self.withdraw(task, but=first["id"])
        self._may_write()
        if first["id"] is None:
            return self._client.create_prediction(task["id"], result=result, score=score, model_version=QUEUE)
        return self._client.update_prediction(first["id"], result=result, score=score, model_version=QUEUE)

    def withdraw(self, task: Json, but: int | None = None) -> None:
        for prediction in ours(task):
            if prediction["model_version"] == QUEUE and prediction["id"] != but:
                self._may_write()
                self._client.update_prediction(prediction["id"], model_version=RESERVE)
