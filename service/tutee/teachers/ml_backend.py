"""Another ML backend of Label Studio's, asked as Label Studio would ask it. It gets no token for Label Studio."""

from base64 import b64encode
from collections.abc import Sequence

from tutee.core.data import Document, Json
from tutee.core.errors import Unusable
from tutee.core.teacher import Assignment, Demonstration
from tutee.formats.predictions import predicted_row
from tutee.label_studio.names import QUEUE, RESERVE
from tutee.teachers.endpoint import Endpoint


class BackendTeacher:
    at_once = 1

    def __init__(self, address: str, assignment: Assignment) -> None:
        key = assignment.key  # USER:PASSWORD, since backends have basic authentication.
        headers = {"Authorization": f"Basic {b64encode(key.encode()).decode()}"} if key else {}
        self._endpoint = Endpoint(address, key, headers)
        self._assignment = assignment
        self._is_set_up = False

    def answer(self, document: Document, demonstrations: Sequence[Demonstration]) -> Json:
        assignment, targets = self._assignment, self._assignment.targets
        if not self._is_set_up:
            self._endpoint.request("/setup", {"project": assignment.project, "schema": assignment.label_config})
            self._is_set_up = True
        stretches = targets.stretches(document.text)
        data = {key: document.text[stretches[text.name]] for text in targets.texts for key in text.keys[:1]}
        request = {
            "tasks": [{"id": int(document.id) if document.id.isdecimal() else 0, "data": data}],
            "project": assignment.project,
            "label_config": assignment.label_config,
            "model_version": assignment.model,
            "params": {"login": None, "password": None, "context": None},
        }
        match self._endpoint.request("/predict", request):
            case {"results": [{"result": list()} as prediction] | [[{"result": list()} as prediction, *_]]}:
                if prediction.get("model_version") in (QUEUE, RESERVE):
                    raise Unusable("That backend is tutee, whose own predictions are never a teacher's.")
                return predicted_row(targets, document.text, prediction["result"])
        raise Unusable("The backend's reply has no prediction.")
