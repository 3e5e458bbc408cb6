"""Slots written as CoNLL, in BIO."""

import re
from collections.abc import Sequence
from pathlib import Path

from tutee.core.data import Example
from tutee.formats.text import write_text
from tutee.kinds.base import Certainties, Written
from tutee.kinds.slots.value import Slots
from tutee.kinds.slots.writers.tagging import overlap_notes, partial_notes, tagged

_BREAK = re.compile(r"[\t\r\n]+")


def write_conll(path: Path, examples: Sequence[Example[Slots]], certainties: Certainties) -> Written:
    """Write a word a line, with its part of speech if every text has them."""
    texts = [text for text in tagged(examples, certainties) if text.whole]
    with_pos = all(text.parts_of_speech for text in texts)
    lines = []
    for text in texts:
        columns = [text.words, *([text.parts_of_speech or ()] if with_pos else []), text.tags]
        lines += ["\t".join(_BREAK.sub(" ", cell) for cell in cells) for cells in zip(*columns, strict=True)] + [""]
    write_text(path, "".join(f"{line}\n" for line in lines))
    notes = partial_notes(len(examples) - len(texts), "CoNLL") + overlap_notes(texts, "the file")
    if any(example.value.choices or example.value.relations for example in examples):
        notes.append("CoNLL holds only the spans, so answers and relations are left out. A .jsonl file holds them.")
    return Written(len(texts), notes)
