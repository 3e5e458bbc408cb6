"""Print a term on one line, so that this package's reader and SWI-Prolog's both read it back unchanged."""

from functools import lru_cache

import regex

from tutee.kinds.forms.lexing import SYMBOLS
from tutee.kinds.forms.operators import ARGUMENT, INFIX, PREFIX, TOP
from tutee.kinds.forms.terms import AND, LIST, OPEN_LIST, Compound, Number, String, Term, Var

# Other alphabets are quoted, as Prolog systems differ on which of their letters may start an atom.
_BARE = regex.compile(rf"[a-z][a-zA-Z0-9_]*|(?!/\*|\.\Z){SYMBOLS}|[!;]")
_ESCAPED = regex.compile(r"""[\\'"\p{Cc}\p{Zl}\p{Zp}]""")


def show(term: Term, limit: int = TOP) -> str:
    """Print a term. `limit` is the highest operator priority that needs no brackets here."""
    if isinstance(term, str):
        return _atom(term) if limit >= ARGUMENT or not (term in INFIX or term in PREFIX) else f"({_atom(term)})"
    if isinstance(term, Var):
        return term.name
    if isinstance(term, Number):
        return term.text
    if isinstance(term, String):
        return _quote(term.text, '"')
    text, priority = _compound(term)
    return f"({text})" if priority > limit else text


def _compound(term: Compound) -> tuple[str, int]:
    name, args = term
    if name == AND:
        return ",".join([_operand(arg, ARGUMENT) for arg in args]), INFIX[AND].priority
    if len(args) == 2 and name in INFIX:
        operator = INFIX[name]
        return f"{_operand(args[0], operator.left)} {name} {_operand(args[1], operator.right)}", operator.priority
    if len(args) == 1 and name == "\\+":  # Other prefix operators are as clear written as calls.
        return f"\\+ {_operand(args[0], PREFIX[name].right)}", PREFIX[name].priority
    if len(args) == 1 and name == "{}":
        return f"{{{_operand(args[0], TOP)}}}", 0
    shown = [show(arg, ARGUMENT) for arg in args]
    if name == LIST:
        return f"[{','.join(shown)}]", 0
    if name == OPEN_LIST:
        return f"[{','.join(shown[:-1])}|{shown[-1]}]", 0
    return f"{_atom(name)}({','.join(shown)})", 0


def _operand(term: Term, limit: int) -> str:
    return show(term, 0 if isinstance(term, str) else limit)


@lru_cache(maxsize=10_000)
def _atom(name: str) -> str:
    return name if _BARE.fullmatch(name) else _quote(name, "'")


def _quote(text: str, quote: str) -> str:
    def escape(match: regex.Match) -> str:
        character: str = match[0]
        if character in "\\'\"":
            return "\\" + character if character in ("\\", quote) else character
        return f"\\x{ord(character):x}\\"

    return f"{quote}{_ESCAPED.sub(escape, text)}{quote}"
