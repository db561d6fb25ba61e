"""Whether a condition holds, as far as that is known without the project's code."""

import operator
from collections.abc import Callable

from foldwork.acceptance.reading.tables import (
    items_of,
)
from foldwork.acceptance.reading.terms import (
    FALSE,
    LITERALS,
    NULL,
    TRUE,
    Term,
    is_constant,
    operation,
    string,
    value_of,
)

EQUAL, UNEQUAL = ("~=", "==", "==="), ("!~", "!=", "!==")
ORDER: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_TYPES = {"num": ("int", "float"), "str": ("str",), "list": ("list", "tuple", "Array"), "map": ("dict",)}
_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "starts": str.startswith,
    "ends": str.endswith,
    # A pattern is the project's text and may take for ever to match, so only a plain one is tried.
    "matches": lambda text, pattern: pattern.strip("^$") in text,
}


def truth(term: Term) -> bool | None:
    """Whether a condition holds, or None if that depends on what the code does."""
    if term.op in LITERALS:
        return term.text not in {"num": ("0",), "str": ("",), "const": ("false", "null", "undefined")}[term.op]
    if term.op in ("func", "lambda") or (term.op == "list" and term.args):
        return True
    if term.op != "op":
        return None
    if term.text == "not":
        inner = truth(term.args[0])
        return None if inner is None else not inner
    if term.text in ("and", "or"):
        parts, decisive = [truth(part) for part in term.args], term.text == "or"
        if decisive and any(_opposite(part) in term.args for part in term.args):
            return True
        return decisive if decisive in parts else None if None in parts else not decisive
    return _compare(term.text, *term.args[:2]) if len(term.args) > 1 else None


def _opposite(condition: Term) -> Term:
    if condition.is_op(*EQUAL):
        return operation(UNEQUAL[EQUAL.index(condition.text)], *condition.args)
    if condition.is_op(*ORDER):
        return operation(OPPOSITE[condition.text], *condition.args)
    return operation("not", condition)


def _compare(symbol: str, left: Term, right: Term) -> bool | None:
    x, y = value_of(left), value_of(right)
    if symbol in ORDER and x is not None and y is not None:
        return ORDER[symbol](x, y)
    if left.op == "length" and y is not None and ((symbol == ">=" and y <= 0) or (symbol == ">" and y < 0)):
        return True
    if symbol in _TEXT_TESTS and left.op == right.op == "str":
        return _TEXT_TESTS[symbol](left.text, right.text)
    if symbol == "contains" and (right == string("") or (left.op == "list" and right in left.args)):
        return True
    if symbol == "contains" and is_constant(right) and is_constant(left) and (items := items_of(left)) is not None:
        return right in items
    if symbol == "instance" and right.text in ("object", "Object"):
        return True
    if symbol == "instance" and (left.op in _TYPES or is_constant(left)) and right.op == "name":
        return right.text in _TYPES.get(left.op, ("bool",) if left != NULL else ())
    if symbol in EQUAL + UNEQUAL:
        if is_constant(left) and is_constant(right):
            absent = left.op == right.op == "const" and {left.text, right.text} == {"null", "undefined"}
            return (left == right or (absent and symbol in ("~=", "!~"))) == (symbol in EQUAL)
        if right == NULL and left.op in ("list", "map", "func"):
            return symbol in UNEQUAL
        if left.op == "op" and right in (TRUE, FALSE) and (inner := truth(left)) is not None:
            return (inner == (right == TRUE)) == (symbol in EQUAL)
    return None
