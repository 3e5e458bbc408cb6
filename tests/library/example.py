"""A user's script: the library's main calls, and what they load and change. It is run in a process of its own."""

import csv
import json
import logging
import os
import sys
from pathlib import Path

import numba
import numpy
from threadpoolctl import threadpool_info

import service
import tasks


def settings():
    threads = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}
    return (
        dict(os.environ),
        csv.field_size_limit(),
        numba.config.CACHE_DIR,
        numpy.geterr(),
        logging.root.handlers[:],
        threads,
    )


def main(**options):
    before = settings()
    import tutee

    rows = [json.loads(line) for line in Path("postings.jsonl").read_text(encoding="utf-8").splitlines()]
    model = tutee.train("slots", rows[:20], learner="crf", **options)
    model.save("jobs.tutee")
    [prediction] = tutee.load("jobs.tutee").predict(["Cook wanted in Leeds"])
    assert "spans" in prediction.to_dict()
    assert tutee.evaluate(model, rows[:20])["score"] > 90
    assert tutee.simulate("slots", rows[:30], rows[30:40], budget=15, trials=1, **options).rows()

    loop = tutee.ActiveLearner("slots", rows[:30], **options)
    answers = {row["text"]: row for row in rows}
    loop.teach([answers[prediction.text] for prediction in loop.query(5)])
    assert loop.model.info.trained_on == 5
    Path("texts.csv").write_text("text,source\nCook wanted,web\n")
    assert model.predict("texts.csv")

    servers = {"flask", "celery", "kombu", "sqlalchemy", "httpx", "label_studio_sdk", "click", "tutee_server"}
    assert not servers & sys.modules.keys(), servers & sys.modules.keys()
    assert service.OWNER == tasks.OWNER == "the user"
    assert settings() == before, [now for now, then in zip(settings(), before, strict=True) if now != then]


main(**dict(argument.split("=") for argument in sys.argv[1:]))
