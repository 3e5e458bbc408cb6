"""The words of a sentence, by offsets, split much as the Penn Treebank splits them.

Punctuation and English clitics (n't, 's) are words. Hyphens, other apostrophes, combining marks, numbers, abbreviations
and addresses stay whole. Text that is already split in this way comes out unchanged. Chinese, Japanese, Thai and their
like go by character, unless the sentence has spaces between its words.
"""

from collections.abc import Sequence
from functools import lru_cache

import regex

from tutee.core.data import Document, Offsets
from tutee.core.errors import Unusable

MAX_WORDS = 5_000
MAX_CHARACTERS = 100_000

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
_UNSPACED_RUN = regex.compile(rf"[{_UNSPACED}]+")
_TOKEN = regex.compile(
    r"""
      -[LR][RCS]B- | `` | '' | -{2,} | _{2,} | \.{2,} | [!?]+
    | (?:https?://|www\.)[^\s<>"“”]{1,2000}(?<![.,;:!?)\]'’])
    | (?<!\w)(?i:['’](?:s|re|ve|ll|d|m|em|til|\d\ds?))(?![\w'’])
    | (?<!\w)\.\d+
    | \p{Lu}{1,3}\$
    | (?P<word> (?=[\p{L}\p{N}])\w+ (?: (?: [-‐‑'’.&@/·] | \\/ | \.- | (?<=\d)[,:](?=\d) ) \w+ )* (?P<stop>\.(?!\.))? )
    | (?![\s\p{Cc}\p{Cf}])\X
    """,
    regex.VERBOSE,
)
_CLITIC = regex.compile(r"(?i)(?<=\w)(?:n['’]t|['’](?:s|re|ve|ll|d|m))$|(?<=^can)not$")
_SENTENCE_END = regex.compile(r"""[\s"'”’»)\]}]*$""")
_INITIALS = regex.compile(r"(?:\p{L}{1,2}\.){2,}|\p{Lu}\.")
_TITLES = "Mr Mrs Ms Messrs Dr Prof Rev Sen Rep Gov Gen Col Lt Sgt Capt St Mt Ft Jr Sr Mme Mlle Sra Hr Fr Nr No Fig Vol"
_SHORT = "Inc Corp Co Cos Ltd Bros Ave Blvd Jan Feb Aug Sept Oct Nov Dec Calif etc vs cf al approx pp bzw ca"
_ABBREVIATIONS = frozenset(f"{word}." for word in f"{_TITLES} {_SHORT}".split())
_PLAIN = {
    "-LRB-": "(", "-RRB-": ")", "-LCB-": "{", "-RCB-": "}", "-LSB-": "[", "-RSB-": "]", "``": "“", "''": "”",
    **{clitic.replace("'", "’"): clitic for clitic in ("'s", "n't", "'re", "'ve", "'ll", "'d", "'m")},
}  # fmt: skip


def is_abbreviation(word: str) -> bool:
    """Whether a word, given with its full stop, is an abbreviation or initials."""
    return word in _ABBREVIATIONS or bool(_INITIALS.fullmatch(word))


def split(text: str) -> tuple[Offsets, ...]:
    runs = _UNSPACED_RUN.findall(text)
    has_long_runs = sum(map(len, runs)) > 4 * len(runs)
    has_few_spaces = len(text.split()) < max(len(runs), 2)
    by_character = bool(runs) and (has_long_runs or has_few_spaces)
    tokens: list[Offsets] = []
    for match in _TOKEN.finditer(text):
        start, end = match.span()
        if not match["word"]:
            tokens.append((start, end))
            continue
        stop = end - 1 if match["stop"] and not _keeps_stop(match[0], text, end) else end
        word = text[start:stop]
        if by_character and _UNSPACED_RUN.search(word):
            pieces = regex.finditer(rf"(?=[{_UNSPACED}])\X|[^{_UNSPACED}]+", word)
            tokens += [(start + piece.start(), start + piece.end()) for piece in pieces]
        elif clitic := _CLITIC.search(word):
            tokens += [(start, start + clitic.start()), (start + clitic.start(), stop)]
        else:
            tokens.append((start, stop))
        if stop < end:
            tokens.append((stop, end))
    return tuple(tokens)


def _keeps_stop(word: str, text: str, end: int) -> bool:
    if _SENTENCE_END.match(text, end):
        return False
    following = text[end : end + 3].lstrip()[:1]
    return is_abbreviation(word) or not (following.isupper() or following in '"“”') or text.endswith(" .")


def check_length(words: int) -> None:
    if words > MAX_WORDS:
        raise Unusable(f"It has {words:,} words, and the limit for a sentence is {MAX_WORDS:,}. Split it.")


@lru_cache(maxsize=50_000)
def offsets_of(document: Document) -> tuple[Offsets, ...]:
    """Locate a sentence's words. Raises Unusable if there are none, or too many."""
    if len(document.text) > MAX_CHARACTERS:
        raise Unusable(
            f"It has {len(document.text):,} characters, and the limit for a sentence is {MAX_CHARACTERS:,}. Split it."
        )
    offsets = split(document.text) if document.tokens is None else document.tokens
    if not offsets:
        raise Unusable("Its text has no words.")
    check_length(len(offsets))
    return offsets


@lru_cache(maxsize=50_000)
def words_of(document: Document) -> tuple[str, ...]:
    """The words as they are written. A tree of this document has exactly these."""
    return tuple([document.text[start:end] for start, end in offsets_of(document)])


def plain_words(words: Sequence[str]) -> tuple[str, ...]:
    """The words as learners should see them: one spelling for a treebank's brackets and quotes and for raw text's."""
    plain = [_PLAIN.get(word) or word.replace("\\/", "/").replace("\\*", "*") for word in words]
    quotes = [position for position, word in enumerate(plain) if word == '"']
    for count, position in enumerate(quotes):
        plain[position] = "”" if count % 2 or position == len(plain) - 1 else "“"
    return tuple(plain)


@lru_cache(maxsize=50_000)
def plain_words_of(document: Document) -> tuple[str, ...]:
    return plain_words(words_of(document))


def document_of(identifier: str, words: Sequence[str]) -> Document:
    """Make a document of the words joined by spaces. It has no tags: a parser has to find its own."""
    offsets, start = [], 0
    for word in words:
        offsets.append((start, start + len(word)))
        start += len(word) + 1
    return Document(identifier, " ".join(words), tuple(offsets))
