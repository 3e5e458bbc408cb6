"""A language model behind an OpenAI-compatible server, hosted or local."""

from collections.abc import Sequence
from functools import cached_property

from tutee.core.data import Document, Json
from tutee.core.errors import Unusable
from tutee.core.teacher import Assignment, Demonstration, TeacherRefuses
from tutee.teachers.endpoint import Endpoint, Rejected
from tutee.teachers.prompts import Prompt, most_spans

_TOKENS_A_SPAN = 40
_THINKING_TOKENS = 2000  # A reasoning model's thoughts count towards the limit.


class OpenAiTeacher:
    at_once = 4

    def __init__(self, address: str, assignment: Assignment) -> None:
        key = assignment.key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._endpoint = Endpoint(address.rstrip("/").removesuffix("/chat/completions"), key, headers)
        self._named_model = assignment.model
        self._prompt = Prompt(assignment)
        self._dialect: int | None = None  # The first that the server has taken.

    @cached_property
    def _model(self) -> str:
        """The model that the user named, or else the server's only one."""
        if self._named_model:
            return self._named_model
        try:
            names = [str(model["id"]) for model in self._endpoint.request("/models")["data"]]
        except Unusable, LookupError, TypeError:
            names = []
        if len(names) != 1:
            offered = f" It has {', '.join(names[:10]):.300}." if names else ""
            raise TeacherRefuses(f"Name a model of {self._endpoint.address} with --teacher-model.{offered}")
        return names[0]

    def identity(self) -> str:
        return f"{self._endpoint.address} {self._model} {self._prompt.system}"

    def answer(self, document: Document, demonstrations: Sequence[Demonstration]) -> Json:
        request = {"model": self._model, "messages": self._prompt.messages(document.text, demonstrations)}
        reply = self._complete(request, self._dialects(document.text))
        match reply:
            case {"choices": [{"message": {"content": str() as content}}, *_]}:
                return self._prompt.read(document.text, content)
        raise Unusable("The teacher's reply has no message.")

    def _dialects(self, text: str) -> list[Json]:
        """The ways to ask for structured output, the strictest first. Servers and models differ in what they take."""
        schema = {"name": "labels", "strict": True, "schema": self._prompt.schema(text)}
        structured = {"response_format": {"type": "json_schema", "json_schema": schema}}
        tokens = _THINKING_TOKENS + _TOKENS_A_SPAN * most_spans(text)
        greedy = {"temperature": 0, "max_tokens": tokens}
        return [
            structured | greedy,
            structured | {"max_completion_tokens": tokens},
            {"response_format": {"type": "json_object"}} | greedy,
            greedy,
        ]

    def _complete(self, request: Json, dialects: Sequence[Json]) -> object:
        rejections = []
        for number in range(len(dialects)) if self._dialect is None else [self._dialect]:
            try:
                reply = self._endpoint.request("/chat/completions", request | dialects[number])
            except Rejected as rejection:
                rejections.append(rejection)
            else:
                self._dialect = number
                return reply
        raise rejections[0]
