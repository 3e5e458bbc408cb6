"""Models that run on this machine: Hugging Face's token and text classifiers, and GLiNER."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from tutee.core.data import Document, Json
from tutee.core.errors import TuteeError
from tutee.core.teacher import Assignment, Demonstration, TeacherRefuses
from tutee.encoders.sources import limit_hub_wait
from tutee.text.tokens import split

_INITIALS = re.compile(r"(?<=\.)\w\.|(?<!\w)\w\.(\w\.)+")  # From a span's last letter to the end of "U.S.".
_STRIDE = 64  # Word pieces that the windows of a long text share.
_WINDOW, _MARGIN = 250, 25  # In tokens. GLiNER reads 384 at most.


class HuggingFaceTeacher:
    """A token classifier marks spans and a text classifier answers, in their own labels.

    A model of entailment answers the project's own questions, as a zero-shot classifier.
    """

    at_once = 1

    def __init__(self, name: str, assignment: Assignment) -> None:
        _require(name, "hf:dslim/bert-base-NER", "transformers", "tune")
        self._name = name
        self._questions = [question for question in assignment.targets.schema.questions if not question.on_spans]

    def answer(self, document: Document, demonstrations: Sequence[Demonstration]) -> Json:
        classify, text = _loaded(_pipeline, self._name), document.text
        if classify.task == "token-classification":
            return {"spans": whole_names(text, [_span(found, found["entity_group"]) for found in classify(text)])}
        if classify.task == "text-classification":
            scores = {found["label"]: found["score"] for found in classify(text, top_k=None, truncation=True)}
            several = classify.model.config.problem_type == "multi_label_classification"
            return {"choices": {self._name: _chosen(scores, several)}}
        choices = {}
        for question in self._questions:
            found = classify(text, candidate_labels=list(question.answers), multi_label=question.multiple)
            choices[question.name] = _chosen(
                dict(zip(found["labels"], found["scores"], strict=True)), question.multiple
            )
        return {"choices": choices}


class GlinerTeacher:
    """GLiNER (Zaratiana et al. 2024) marks the project's own labels, which it knows by their names alone."""

    at_once = 1

    def __init__(self, name: str, assignment: Assignment) -> None:
        _require(name, "gliner:urchade/gliner_multi-v2.1", "gliner", "gliner")
        self._name = name
        self._labels = {label.replace("_", " "): label for label in assignment.targets.span_labels}
        if not self._labels:
            raise TuteeError("GLiNER marks spans, and there are none to learn here. Choose another teacher.")

    def answer(self, document: Document, demonstrations: Sequence[Demonstration]) -> Json:
        """A long text is read in overlapping windows, each of which answers for the spans that start in its middle."""
        model, tokens, spans = _loaded(_gliner, self._name), split(document.text), []
        for first in range(0, len(tokens), _WINDOW):
            own, read = tokens[first : first + _WINDOW], tokens[max(0, first - _MARGIN) : first + _WINDOW + _MARGIN]
            shift = read[0][0]
            for found in model.predict_entities(document.text[shift : read[-1][1]], list(self._labels)):
                if own[0][0] <= shift + found["start"] < own[-1][1]:
                    spans.append(_span(found, self._labels[found["label"]], shift))
        return {"spans": spans}


def whole_names(text: str, spans: Sequence[Json]) -> list[Json]:
    """Join up the names that a tagger broke at a dot or a hyphen, as in "John F. Kennedy" or "U.S.".

    Taggers learn a word's tag at its first piece, but the pipeline takes each mark in a word for a word of its own.
    """
    joined: list[Json] = []
    for span in sorted(spans, key=lambda span: span["start"]):
        gap = text[joined[-1]["end"] : span["start"]] if joined else " "
        if joined and joined[-1]["label"] == span["label"] and gap in ("", "-", "."):
            joined[-1] = joined[-1] | {"end": span["end"]}
        elif any(map(str.isalnum, text[span["start"] : span["end"]])):
            joined.append(span)
    for span in joined:
        if initials := _INITIALS.match(text, span["end"] - 1):
            span["end"] = initials.end()
    return joined


def _require(name: str, example: str, package: str, extra: str) -> None:
    if not name:
        raise TuteeError(f"Name the teacher's model or its folder, as in --teacher {example}.")
    if find_spec(package) is None:
        raise TuteeError(f"This teacher needs {package}. In tutee's folder, run: pip install '.[{extra}]'")


@lru_cache(maxsize=2)
def _loaded(load: Callable[[str], Any], name: str) -> Any:
    limit_hub_wait()
    try:
        return load(name)
    except (OSError, ValueError) as error:
        raise TeacherRefuses(f"The teacher {name} cannot be loaded: {' '.join(str(error).split()):.300}") from error


def _pipeline(name: str) -> Any:
    """Only safetensors are read, and none of a model's own code is run."""
    from transformers import AutoConfig, logging, pipeline

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    architecture = " ".join(config.architectures or ())
    options: Json = {"model": name, "trust_remote_code": False, "model_kwargs": {"use_safetensors": True}}
    if "TokenClassification" in architecture:
        return pipeline("token-classification", aggregation_strategy="first", stride=_STRIDE, **options)
    if "SequenceClassification" not in architecture:
        raise ValueError("it is neither a token classifier nor a text classifier.")
    if any(label.lower().startswith("entail") for label in config.label2id):
        return pipeline("zero-shot-classification", **options)
    return pipeline("text-classification", **options)


def _gliner(name: str) -> Any:
    from gliner import GLiNER

    return GLiNER.from_pretrained(name)


def _span(found: Json, label: str, shift: int = 0) -> Json:
    return {"start": shift + int(found["start"]), "end": shift + int(found["end"]), "label": label}


def _chosen(scores: dict[str, float], several: bool) -> list[str]:
    return [label for label in scores if scores[label] > 0.5] if several else [max(scores, key=scores.__getitem__)]
