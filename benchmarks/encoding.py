"""Words a second that each encoder manages on one core."""

import json
import os
import time

from benchmarks.corpora import CORPORA
from tutee.core.data import Document
from tutee.encoders.pretrained import SOURCES, fetch_encoder
from tutee.encoders.transformer import Transformer
from tutee.text.tokens import words_of

_TEXTS = {"restaurant": 600, "seminars": 20}


def main() -> None:
    os.environ["TUTEE_THREADS"] = "1"
    for name in SOURCES:
        transformer = Transformer(fetch_encoder(name))
        for corpus, count in _TEXTS.items():
            lines = (CORPORA / "slots" / corpus / "train.jsonl").read_text().splitlines()[:count]
            texts = [words_of(Document("", json.loads(line)["text"])) for line in lines]
            started = time.process_time()
            transformer(texts)
            rate = sum(map(len, texts)) / (time.process_time() - started)
            print(json.dumps({"encoder": name, "corpus": corpus, "words_a_second": round(rate)}))


if __name__ == "__main__":
    main()
