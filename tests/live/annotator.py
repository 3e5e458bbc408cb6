"""A simulated annotator of slots, who knows the right answers."""

import json

from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS

# Label Studio's stock template for named entities, with other names than tutee's own.
STOCK_CONFIG = '<View><Labels name="ner" toName="body">{}</Labels><Text name="body" value="$posting"/>{}</View>'


class Annotator:
    def __init__(self, path=SLOTS.sample.pool, control="slots", target="text", key="text"):
        examples = SLOTS.read_labelled(path, Reading()).examples
        self.answers = {example.document.text: set(example.value.spans) for example in examples}
        self.labels = sorted({span.label for spans in self.answers.values() for span in spans})
        self.control, self.target, self.key = control, target, key

    @classmethod
    def for_stock_project(cls):
        return cls(control="ner", target="body", key="posting")

    def config(self, labels=None, extra=""):
        return STOCK_CONFIG.format("".join(f'<Label value="{label}"/>' for label in labels or self.labels), extra)

    def tasks(self, start, stop, labelled=False):
        texts = list(self.answers)[start:stop]
        return [{"data": {self.key: t}, "annotations": [{"result": self.result(t)}] * labelled} for t in texts]

    def pool_file(self, folder, count=None):
        path = folder / "pool.jsonl"
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in list(self.answers)[:count]))
        return path

    def result(self, text, labels=None):
        region = {"from_name": self.control, "to_name": self.target, "type": "labels"}
        spans = [span for span in sorted(self.answers[text]) if labels is None or span.label in labels]
        return [region | {"value": {"start": start, "end": end, "labels": [label]}} for start, end, label in spans]

    def label(self, studio, task):
        return studio.submit(task, self.result(task["data"][self.key]))

    def label_next(self, studio, project, count=1):
        """The tasks that the label stream served."""
        served = []
        while len(served) < count and (task := studio.next_task(project)):
            self.label(studio, task)
            served.append(task)
        return served

    def suggestion_f1(self, tasks):
        values = [[region["value"] for region in task["predictions"][0]["result"]] for task in tasks]
        return self.f1(tasks, [{(v["start"], v["end"], v["labels"][0]) for v in each} for each in values])

    def f1(self, tasks, guesses):
        pairs = [(guess, self.answers[task["data"][self.key]]) for task, guess in zip(tasks, guesses, strict=True)]
        return 200 * sum(len(guess & wanted) for guess, wanted in pairs) / sum(len(a) + len(b) for a, b in pairs)
