"""Read Prolog terms by operator precedence, as SWI-Prolog does with its standard operators.

Operators that a program declares, dicts and back-quoted text are not read.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import cast

from tutee.core.errors import Unusable
from tutee.kinds.forms.lexing import Token, tokens, value_of
from tutee.kinds.forms.operators import INFIX, PREFIX, TOP
from tutee.kinds.forms.terms import AND, EMPTY_LIST, LIST, OPEN_LIST, Compound, Number, Term, compound

MAX_CHARACTERS, MAX_TOKENS, MAX_DEPTH = 20_000, 2_000, 100
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class BadSyntax(Unusable):
    def __init__(self, cause: str, source: str, position: int) -> None:
        super().__init__(cause, source, position)
        self.cause, self.source, self.position = cause, source, position

    def __str__(self) -> str:
        return self.message()

    def message(self, line: int | None = None) -> str:
        """Say what is wrong, and where. Passing `line` spares counting lines from the top of a long source."""
        if line is None and "\n" in self.source.rstrip():
            line = self.source.count("\n", 0, self.position) + 1
        column = self.position - self.source.rfind("\n", 0, self.position)
        return f"Syntax error at {f'line {line}, ' if line else ''}character {column}: {self.cause}."


def read_term(text: str) -> Term:
    """Parse one term, with or without a full stop. Raises Unusable, as BadSyntax where there is a position."""
    if len(text) > MAX_CHARACTERS or len(found := list(islice(tokens(text), MAX_TOKENS + 2))) > MAX_TOKENS + 1:
        raise Unusable(f"The form is too long: the limits are {MAX_CHARACTERS:,} characters and {MAX_TOKENS:,} tokens.")
    if found[0].sort == "stop":
        raise Unusable("The form is empty.")
    return _Reader(text, found).whole()


def read_form(text: str) -> Term:
    """Parse a form that a person wrote, dropping Prolog's `?-` prompt."""
    match term := read_term(text):
        case Compound("?-", (query,)):
            return query
    return term


def read_clauses(source: str) -> Iterator[tuple[int, Term | BadSyntax]]:
    """Yield each clause's offset, and its term or its syntax error."""
    clause: list[Token] = []
    for token in tokens(source):
        clause.append(token)
        swallowed_end = token.sort == "bad" and token.text.rstrip().endswith(".")
        if (token.sort in ("end", "stop") or swallowed_end) and clause[0].sort != "stop":
            try:
                yield clause[0].start, _Reader(source, [*clause, Token("stop", "", token.end)]).whole()
            except BadSyntax as error:
                yield clause[0].start, error
            clause = []


class _Reader:
    def __init__(self, source: str, found: Sequence[Token]) -> None:
        self.source, self.tokens, self.at = source, found, 0

    @property
    def next(self) -> Token:
        return self.tokens[self.at]

    def whole(self) -> Term:
        term = self.term(TOP, 0, ())
        if self.next.sort == "end":
            self.at += 1
            if self.next.sort != "stop":
                raise self.error("there is more after the full stop")
        if self.next.sort != "stop":
            closes = self.next.text in _CLOSERS.values()
            raise self.error(f"this {self.next.text} closes nothing") if closes else self.expected("an operator")
        if len(self.tokens) > MAX_DEPTH and _depth(term) > MAX_DEPTH:
            raise self.error(f"terms are nested more than {MAX_DEPTH} deep", self.tokens[0])
        return term

    def term(self, limit: int, depth: int, separators: tuple[str, ...]) -> Term:
        """Parse a term of at most priority `limit`, which ends at any of `separators`."""
        if depth > 2 * MAX_DEPTH:  # Brackets count here too; this only guards Python's stack.
            raise self.error(f"terms are nested more than {MAX_DEPTH} deep")
        left, priority = self.operand(limit, depth + 1, separators)
        while (name := self.next.text) in INFIX and name not in separators:
            operator = INFIX[name]
            if operator.priority > limit or priority > operator.left:
                break
            operands = [left]
            while len(operands) == 1 or name == AND == self.next.text:
                self.at += 1
                operands.append(self.term(operator.left if name == AND else operator.right, depth + 1, separators))
            left, priority = compound(name, operands), operator.priority
        return left

    def operand(self, limit: int, depth: int, separators: tuple[str, ...]) -> tuple[Term, int]:
        token = self.next
        if token.text in _CLOSERS:
            return self.bracketed(depth), 0
        if token.sort in ("punctuation", "end", "stop", "bad"):
            raise self.expected("a term")
        value = self.value()
        touching = self.next.start == token.end
        if touching and self.next.text == "(":
            if not isinstance(value, str):
                raise self.error(f"{token.text[:30]} cannot name a predicate; start with a small letter", token)
            return self.call(value, token, depth), 0
        if token.text == "-" and touching and self.next.sort == "number":
            number = cast(Number, self.value())
            return (number if number.text == "0" else Number("-" + number.text)), 0
        if token.text in PREFIX and self.operand_follows():
            operator = PREFIX[token.text]
            inner = self.term(min(operator.right, limit), depth, separators)
            return Compound(token.text, (inner,)), min(operator.priority, limit)
        return value, 0

    def value(self) -> Term:
        try:
            value = value_of(self.next)
        except ValueError as error:
            raise self.error(str(error)) from error
        self.at += 1
        return value

    def operand_follows(self) -> bool:
        token = self.next
        if token.sort in ("punctuation", "end", "stop"):
            return token.text in _CLOSERS
        after = self.tokens[self.at + 1]
        return token.text not in INFIX or token.text in PREFIX or (after.text == "(" and after.start == token.end)

    def call(self, name: str, token: Token, depth: int) -> Term:
        opener = self.next
        self.at += 1
        args = self.items(depth, (",",))
        self.close(opener)
        if name == LIST or (name in (AND, OPEN_LIST) and len(args) != 2):
            raise self.error(f"{token.text} cannot take these arguments", token)
        return compound(name, args)

    def bracketed(self, depth: int) -> Term:
        opener = self.next
        self.at += 1
        term: Term
        if opener.text != "(" and self.next.text == _CLOSERS[opener.text]:
            term = EMPTY_LIST if opener.text == "[" else "{}"
        elif opener.text == "[":
            items, tail = self.items(depth, (",", "|")), []
            if self.next.text == "|":
                self.at += 1
                tail.append(self.term(TOP, depth, (",", "|")))
            term = compound(OPEN_LIST if tail else LIST, items + tail)
        else:
            inner = self.term(TOP, depth, ())
            term = inner if opener.text == "(" else Compound("{}", (inner,))
        self.close(opener)
        return term

    def items(self, depth: int, separators: tuple[str, ...]) -> list[Term]:
        items = [self.term(TOP, depth, separators)]
        while self.next.text == ",":
            self.at += 1
            items.append(self.term(TOP, depth, separators))
        return items

    def close(self, opener: Token) -> None:
        closer = _CLOSERS[opener.text]
        if self.next.sort in ("stop", "end"):
            raise self.error(f"this {opener.text} is never closed; a {closer} is missing", opener)
        if self.next.text != closer:
            raise self.expected(f"a comma or {closer}")
        self.at += 1

    def expected(self, wanted: str) -> BadSyntax:
        token = self.next
        if token.sort == "bad":
            opened = {"'": "quote", '"': "quote", "/": "comment"}.get(token.text[0])
            hint = "; use the plain quote '" if token.text in "‘’“”`´" else ""
            return self.error(f"this {opened} is never closed" if opened else f"{token.text!r} is not Prolog{hint}")
        if token.text == "(" and self.tokens[self.at - 1].sort == "name":
            return self.error("remove the space before this (")
        return self.error(f"expected {wanted}, found {token.text[:30] or 'the end'}")

    def error(self, cause: str, token: Token | None = None) -> BadSyntax:
        return BadSyntax(cause, self.source, (token or self.next).start)


def _depth(term: Term) -> int:
    depth, level = 0, [term]
    while level := [arg for parent in level if isinstance(parent, Compound) for arg in parent.args]:
        depth += 1
    return depth
