"""The corpora of spans, templates, relations and choices."""

import csv
import json
import re
from functools import partial
from pathlib import Path

from benchmarks.prepare.sources import SPLITS, files, github, shuffled, text_of
from tutee.core.kind import Reading
from tutee.formats.tags import tagged_spans, with_label
from tutee.formats.words import spaced_offsets
from tutee.kinds.slots.kind import SLOTS

Files = dict[str, list[dict]]


def _named(corpus: str, train: list[dict], test: list[dict]) -> Files:
    """The two files. A row with no id of its own gets its place in its file."""
    splits = {"train": train, "test": test}
    return {
        f"slots/{corpus}/{split}.jsonl": [{"id": f"{split}-{number}"} | row for number, row in enumerate(rows)]
        for split, rows in splits.items()
    }


def _listed(corpus: str, rows: dict[int, dict]) -> Files:
    return _named(corpus, *([rows[number] for number in SPLITS[corpus][split]] for split in ("train", "test")))


def _read(path: Path) -> list[dict]:
    """A file that tutee reads as it is."""
    examples = SLOTS.read_labelled(path, Reading(format="conll")).examples
    rows = [{"text": one.document.text} | SLOTS.to_row(one.document, one.value) for one in examples]
    return [{key: value for key, value in row.items() if key != "template"} for row in rows]


def seminars() -> Files:
    source, rows = github("nedsteven/NLP"), {}
    for path in files(source, "training/*.txt") + files(source, "test_tagged/*.txt"):
        text, spans, opened = "", [], {}
        pieces = re.split(r"<(/?)(stime|etime|speaker|location|sentence|paragraph)>", text_of(path))
        for piece, closes, label in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
            text += piece
            if not closes:
                opened[label] = len(text)
            elif label in opened and label not in ("sentence", "paragraph"):
                spans.append({"start": opened.pop(label), "end": len(text), "label": label})
        rows[int(path.stem)] = {"id": f"seminar-{path.stem}", "text": text + pieces[-1], "spans": spans}
    return _listed("seminars", rows)


def job_postings() -> Files:
    """SkillSpan's sentences, joined into their postings. Its training and development sets are for training."""
    source = github("kris927b/SkillSpan")

    def postings(split: str) -> list[dict]:
        by_id: dict[str, dict] = {}
        for sentence in map(json.loads, text_of(files(source, f"json/{split}.json")[0]).strip().split("\n")):
            name = f"{split}-{sentence['source']}-{sentence['idx']}"
            row = by_id.setdefault(name, {"id": name, "text": "", "spans": []})
            row["text"] += "\n" * bool(row["text"])
            tokens = [(len(row["text"]) + a, len(row["text"]) + b) for a, b in spaced_offsets(sentence["tokens"])]
            layers = (with_label(sentence[f"tags_{label}"], label) for label in ("skill", "knowledge"))
            row["spans"] += tagged_spans(tokens, layers)
            row["text"] += " ".join(sentence["tokens"])
        return list(by_id.values())

    return _named("job-postings", shuffled(postings("train") + postings("dev")), postings("test"))


def acquisitions() -> Files:
    source = github("gabekudirka/corporate-acquisition-event-extraction-nlp")
    paths = {path.name: path for path in files(source, "[0-9]*")}
    rows = {}
    for number in (*SPLITS["acquisitions"]["train"], *SPLITS["acquisitions"]["test"]):
        groups: dict[str, list[list[str]]] = {}
        for slot, fillers in re.findall(r"^(?!TEXT)(\w+):(.*)", text_of(paths[f"{number}.key"]), re.MULTILINE):
            groups.setdefault(slot.lower(), []).extend(filter(None, [re.findall(r'"([^"]+)"', fillers)]))
        rows[number] = {
            "id": f"acq-{number}",
            "text": text_of(paths[str(number)]),
            "template": {slot: [names[0] for names in some] for slot, some in groups.items()},
            "alternatives": {slot: some for slot, some in groups.items() if some},
        }
    return _listed("acquisitions", rows)


def snips(corpus: str, intent: str) -> Files:
    """One intent's training and validation requests, pooled and split anew, without repeated texts."""
    source, rows = github("sonos/nlu-benchmark"), []
    for part, name in (("train", f"train_{intent}_full.json"), ("test", f"validate_{intent}.json")):
        for number, request in enumerate(json.loads(text_of(files(source, name)[0]))[intent]):
            text, spans = "", []
            for piece in request["data"]:
                if "entity" in piece:
                    start = len(text) + len(piece["text"]) - len(piece["text"].lstrip())
                    spans.append({"start": start, "end": start + len(piece["text"].strip()), "label": piece["entity"]})
                text += piece["text"]
            rows.append({"id": f"{intent}-{part}-{number}", "text": text, "spans": spans})
    return _listed(corpus, dict(enumerate(rows)))


def wiki(domain: str) -> Files:
    """CrossNER. Its 100 training sentences come first, and then its development set."""
    source = github("zliucr/CrossNER")
    train, dev, test = (_read(files(source, f"ner_data/{domain}/{name}.txt")[0]) for name in ("train", "dev", "test"))
    return _named(f"wiki-{domain}", train + dev, test)


def news_relations() -> Files:
    source = github("bekou/multihead_joint_entity_relation_extraction")
    train, dev, test = (_read(files(source, f"CoNLL04/{name}.txt")[0]) for name in ("train", "dev", "test"))
    return _named("news-relations", shuffled(train + dev), test)


def banking_intents() -> Files:
    def requests(split: str) -> list[dict]:
        [path] = files(github("PolyAI-LDN/task-specific-datasets"), f"banking_data/{split}.csv")
        with path.open(encoding="utf-8", newline="") as stream:
            return [{"text": row["text"], "choices": {"intent": [row["category"]]}} for row in csv.DictReader(stream)]

    return _named("banking-intents", shuffled(requests("train")), requests("test"))


def banking_support() -> Files:
    """NLU++'s twenty folds, pooled and shuffled. The first 500 are for testing."""
    source, rows = github("PolyAI-LDN/task-specific-datasets"), []
    for fold in range(20):
        for request in json.loads(text_of(files(source, f"nlupp/data/banking/fold{fold}.json")[0])):
            places = sorted((*slot["span"], label) for label, slot in request.get("slots", {}).items())
            spans = [{"start": start, "end": end, "label": label} for start, end, label in places]
            rows.append({"text": request["text"], "spans": spans, "choices": {"intents": request.get("intents", [])}})
    shuffled(rows)
    return _named("banking-support", rows[500:], rows[:500])


def tweet_emotions() -> Files:
    def lines(name: str) -> list[str]:
        return text_of(files(github("cardiffnlp/tweeteval"), f"emotion/{name}.txt")[0]).rstrip("\n").split("\n")

    names = dict(map(str.split, lines("mapping")))

    def tweets(split: str) -> list[dict]:
        pairs = zip(lines(f"{split}_text"), lines(f"{split}_labels"), strict=True)
        return [{"text": text.strip(), "choices": {"emotion": [names[number]]}} for text, number in pairs]

    return _named("tweet-emotions", tweets("train"), tweets("test"))


MAKERS = {
    "seminars": seminars,
    "job-postings": job_postings,
    "acquisitions": acquisitions,
    "restaurant": partial(snips, "restaurant", "BookRestaurant"),
    "music": partial(snips, "music", "PlayMusic"),
    **{f"wiki-{domain}": partial(wiki, domain) for domain in ("ai", "literature", "music")},
    "news-relations": news_relations,
    "banking-intents": banking_intents,
    "banking-support": banking_support,
    "tweet-emotions": tweet_emotions,
}
