"""How long a text may be, and how far apart two related spans."""

from tutee.core.data import Document
from tutee.core.errors import Unusable
from tutee.text.tokens import words_of

MAX_CHARACTERS = 2_000_000
MAX_TOKENS = 500_000
MOST_APART = 40  # In spans.


def checked_words(document: Document) -> tuple[str, ...]:
    if len(document.text) > MAX_CHARACTERS:
        raise Unusable(f"It has {len(document.text):,} characters; the limit is {MAX_CHARACTERS:,}. Split it up.")
    if len(words := words_of(document)) > MAX_TOKENS:
        raise Unusable(f"It has {len(words):,} tokens; the limit is {MAX_TOKENS:,}. Split it up.")
    return words
