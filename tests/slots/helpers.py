import json
from functools import cache

from tutee.core.kind import Reading
from tutee.core.label_config import LabelConfig
from tutee.kinds.slots.kind import SLOTS


@cache
def postings():
    return SLOTS.read_labelled(SLOTS.sample.pool, Reading()).examples


def quoted(example):
    return [(example.document.text[start:end], label) for start, end, label in example.value.spans]


def targets_of(xml):
    return SLOTS.editor.targets(LabelConfig.parse(xml))


def region(start, end, labels=("city",), name="label", **more):
    return {"from_name": name, "type": "labels", "value": {"start": start, "end": end, "labels": list(labels), **more}}


@cache
def whole_postings():
    """The sample with its question and its relation."""
    spans, answers = (SLOTS.sample.pool.with_name(name) for name in ("postings.jsonl", "answers.jsonl"))
    rows = zip(spans.read_text(encoding="utf-8").splitlines(), answers.read_text().splitlines(), strict=True)
    return [json.loads(one) | json.loads(other) for one, other in rows]
