"""Slots written as CoNLL, which holds only spans that lie on whole tokens and do not overlap."""

import re
from collections.abc import Sequence

from tutee.core.data import Document, Example
from tutee.core.errors import TuteeError, Unusable
from tutee.kinds.slots.templates import missing_fillers
from tutee.kinds.slots.value import Slots
from tutee.text.tokens import offsets_of, words_of


def to_conll(examples: Sequence[Example[Slots]]) -> str:
    """Write the spans as BIO columns, with the parts of speech if every text has them."""
    tagged = all(example.document.tags for example in examples)
    blocks = []
    for example in examples:
        document = example.document
        try:
            columns = [words_of(document), *([document.tags or ()] if tagged else []), _bio(document, example.value)]
        except Unusable as error:
            raise TuteeError(
                f"CoNLL cannot hold text {document.id}. {error} A .jsonl file holds everything."
            ) from error
        blocks.append("".join("\t".join(line) + "\n" for line in zip(*columns, strict=True)) + "\n")
    return "".join(blocks)


def _bio(document: Document, value: Slots) -> list[str]:
    if not value.spans_known:
        raise Unusable("It has answers, and no spans.")
    if value.fillers and (missing := missing_fillers(document, value.fillers)):
        raise Unusable(missing[0])
    if any(re.search(r"[\t\r\n]", cell) for cell in (*words_of(document), *(span.label for span in value.spans))):
        raise Unusable("A token or a label has a tab or a line break in it.")
    tokens = offsets_of(document)
    firsts = {start: at for at, (start, _) in enumerate(tokens)}
    lasts = {end: at for at, (_, end) in enumerate(tokens)}
    tags = ["O"] * len(tokens)
    for start, end, label in value.spans:
        if start not in firsts or end not in lasts:
            raise Unusable(f"Its {label!r} span {document.text[start:end][:60]!r} starts or ends inside a token.")
        for at in range(firsts[start], lasts[end] + 1):
            if tags[at] != "O":
                raise Unusable(f"Its {label!r} and {tags[at][2:]!r} spans overlap at offset {tokens[at][0]}.")
            tags[at] = f"{'B' if at == firsts[start] else 'I'}-{label}"
    return tags
