"""Prolog source as tokens. Nothing here raises: what is not a token becomes one of the sort "bad"."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import regex

from tutee.kinds.forms.terms import Number, String, Term, Var

LETTERS = r"[\p{Ll}\p{Lo}\p{Lm}][\p{L}\p{M}\p{Nd}_]*+"
SYMBOLS = r"[-+*/\\^<>=~:.?@#&$]++"
_ESCAPE = r"\\(?:x[0-9a-fA-F]++\\?|[0-7]++\\?|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|\r\n|.)"
_TOKEN = regex.compile(
    rf"""(?:[\s\ufeff]++|%[^\n]*+|/\*.*?\*/)*+
    (?: (?P<punctuation>[(),|\[\]{{}}])
      | (?P<end>\.(?=\s|%|\Z))
      | (?P<bad>/\*.*)
      | (?P<name>{LETTERS}|{SYMBOLS}|[!;])
      | (?P<variable>[_\p{{Lu}}\p{{Lt}}][\p{{L}}\p{{M}}\p{{Nd}}_]*+)
      | (?P<code>0'(?:{_ESCAPE}|''|[^\\']))
      | (?P<number>0x[0-9a-fA-F]++|0o[0-7]++|0b[01]++|[0-9]++(?:_[0-9]++)*+(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?)
      | (?P<quoted>'(?:[^'\\\n]++|''|{_ESCAPE})*+')
      | (?P<string>"(?:[^"\\\n]++|""|{_ESCAPE})*+")
      | (?P<bad>['"][^\n]*+|.)
      | (?P<stop>\Z))""",
    regex.VERBOSE | regex.DOTALL,
)
_CHARACTERS = dict(zip("abefnrstv\\'\"`", "\a\b\x1b\f\n\r \t\v\\'\"`", strict=True)) | {"\n": "", "\r\n": ""}
_HALF_CHARACTER = regex.compile(r"\p{Cs}")
_LONGEST_NUMBER = 400


class Token(NamedTuple):
    sort: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokens(source: str) -> Iterator[Token]:
    """Split Prolog source into tokens, the last of which is of the sort "stop"."""
    for match in _TOKEN.finditer(source):
        sort = match.lastgroup
        yield Token(sort, match[sort], match.start(sort))
        if sort == "stop":
            return


def value_of(token: Token) -> Term:
    """The term that one token spells. Raises ValueError with the cause."""
    match token.sort:
        case "variable":
            return Var(token.text)
        case "number":
            return _number(token.text)
        case "code":
            return Number.of(ord(_unescape(token.text[2:], "'") or "\n"))
        case "quoted":
            return _unescape(token.text[1:-1], "'")
        case "string":
            return String(_unescape(token.text[1:-1], '"'))
    return token.text


def _number(text: str) -> Number:
    if len(text) > _LONGEST_NUMBER:
        raise ValueError("this number is too long")
    if text[:2] in ("0x", "0o", "0b"):
        return Number.of(int(text, 0))
    if text.replace("_", "").isdigit():
        return Number.of(int(text))
    if math.isinf(float(text)):
        raise ValueError("this number is too large")
    return Number.of(float(text))


def _unescape(text: str, quote: str) -> str:
    if _HALF_CHARACTER.search(text):
        raise ValueError("this text holds half of an emoji; type it again")

    def character(match: regex.Match) -> str:
        if match[0] == quote * 2:
            return quote
        code = match[0][1:]
        if code in _CHARACTERS:
            return _CHARACTERS[code]
        if code[0] in "01234567" or (code[0] in "xuU" and len(code) > 1):
            point = int(code.lstrip("xuU").rstrip("\\"), 8 if code[0].isdigit() else 16)
            if point <= 0x10FFFF and not 0xD800 <= point <= 0xDFFF:
                return chr(point)
        raise ValueError(f"{match[0][:12]} is not an escape; write a backslash as \\\\")

    return regex.sub(f"(?s){quote * 2}|{_ESCAPE}", character, text) if "\\" in text or quote in text else text
