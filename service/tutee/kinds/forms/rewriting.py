"""Corrected forms, written into the file that they came from."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate

from tutee.core.data import Json
from tutee.core.errors import Unusable
from tutee.formats.in_place.pieces import Edit, Piece, text_key
from tutee.formats.in_place.rows import row_pieces
from tutee.kinds.forms.lexing import Token, tokens
from tutee.kinds.forms.operators import ARGUMENT
from tutee.kinds.forms.pairs import read_pairs, starts_as_pairs
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.reading import read_form
from tutee.kinds.forms.terms import Term

_QUESTION_TAB_FORM = re.compile(r"(?<![^\r\n\ufeff])([^\t\r\n\ufeff]+)\t *(\(?[a-z]\w*\([^\r\n]*?) *(?![^\r\n])")
_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


def pieces(text: str) -> list[Piece]:
    if starts_as_pairs(text.lstrip("\ufeff")):
        return list(_pairs(text))
    return row_pieces(text, lambda rows: _rewrite_row, ["form"]) or [
        _piece(text, line[1], line.span(), line.span(2)) for line in _QUESTION_TAB_FORM.finditer(text)
    ]


def _pairs(text: str) -> Iterator[Piece]:
    clause: list[Token] = []
    for token in tokens(text):
        clause.append(token)
        if token.sort == "end":
            for row in read_pairs(text[clause[0].start : token.end], "")[0]:
                yield _piece(text, row.document.text, (clause[0].start, token.end), _second_argument(clause))
            clause = []


def _second_argument(clause: Sequence[Token]) -> tuple[int, int]:
    depths = accumulate(_DEPTHS.get(token.text, 0) for token in clause)
    comma = next((at for at, depth in enumerate(depths) if depth == 1 and clause[at].text == ","), 0)
    return clause[comma + 1].start, clause[-3].end


def _piece(text: str, question: str, whole: tuple[int, int], form: tuple[int, int]) -> Piece:
    return Piece(*whole, frozenset([text_key(question)]), partial(_rewrite_between, text, whole, form))


def _rewrite_between(text: str, whole: tuple[int, int], form: tuple[int, int], edit: Edit[Term]) -> str:
    return text[whole[0] : form[0]] + _rewritten(text[form[0] : form[1]], edit) + text[form[1] : whole[1]]


def _rewrite_row(fields: Json, edit: Edit[Term]) -> Json:
    if fields.get("answer") is not None:
        edit.remarks.append("Its `answer` is still that of the old form.")
    return {"form": _rewritten(fields.get("form"), edit)}


def _rewritten(source: object, edit: Edit[Term]) -> str:
    if not isinstance(source, str) or show(read_form(source)) != show(edit.original):
        raise Unusable("Its form is not written as text of its own, which could be replaced.")
    return show(edit.corrected, ARGUMENT) + ("." if source.rstrip().endswith(").") else "")
