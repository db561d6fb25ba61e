"""Computing what can be computed without the project's code."""

import operator
from collections.abc import Callable

from foldwork.acceptance.reading.conditions import truth
from foldwork.acceptance.reading.library import formatted, interpolated, known_call, message_of, repeated, scratch_file
from foldwork.acceptance.reading.tables import (
    MAX_TEXT,
    length_of,
    part_of,
    record,
    spread_out,
)
from foldwork.acceptance.reading.terms import (
    LITERALS,
    Term,
    called,
    number,
    operation,
    sequence,
    string,
    value_of,
)

_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "**": lambda base, power: float(base) ** int(power),
}
_FOUND = (("!==", -1), ("!=", -1), ("!~", -1), (">", -1), (">=", 0))


def simplify(term: Term) -> Term:
    """One step, on a term whose parts are simple already. Comparisons stay, since checks are made of them."""
    match term.op:
        case "op":
            return _operation(term)
        case "index" if called(term.args[0]) == "readouterr" and term.args[1].text in ("0", "1"):
            return Term("attr", ("out", "err")[int(term.args[1].text)], term.args[:1])
        case "index":
            return part_of(term.args[0], term.args[-1]) or term
        case "attr":
            found = part_of(term.args[0], number(int(term.text)) if term.text.isdecimal() else string(term.text))
            return (
                found
                or message_of(term.args[0], term.text)
                or (length_of(term.args[0]) if term.text == "length" else term)
            )
        case "format":
            return interpolated(term.args)
        case "length":
            return length_of(term.args[0])
        case "call":
            return known_call(term) or _keywords_in_order(term)
        case "list":
            return term.having(spread_out(term.args))
        case "map":
            return term.having(record(term.args).args)
    return term


def _keywords_in_order(call: Term) -> Term:
    if sum(part.op == "kw" for part in call.args) < 2:
        return call
    return call.having(sorted(call.args, key=lambda part: part.text if part.op == "kw" else ""))


def _operation(term: Term) -> Term:
    if len(term.args) != 2:
        return term
    left, right = term.args
    x, y = value_of(left), value_of(right)
    if term.text in _ARITHMETIC and x is not None and y is not None and abs(x) + abs(y) < 1e30:
        try:
            return number(_ARITHMETIC[term.text](x, y))
        except ArithmeticError:
            return term
    if term.text == "+" and left.op == right.op == "str" and len(left.text) + len(right.text) < MAX_TEXT:
        return string(left.text + right.text)
    if term.text == "+" and left.is_op("+") and left.args[-1].op == right.op == "str":  # a text split over lines
        return operation("+", *left.args[:-1], _operation(operation("+", left.args[-1], right)))
    if term.text == "+" and left.op == right.op == "list" and len(left.args) + len(right.args) < MAX_TEXT:
        return sequence(left.args + right.args)
    if term.text == "*":
        return repeated(left, right) or term
    if term.text == "%" and left.op == "str":
        return formatted(left, right.args if right.op == "list" else (right,)) or term
    if term.text == "/":
        return scratch_file(left, right) or term
    if called(left) == "indexOf" and len(left.args) == 2 and (term.text, y) in _FOUND and left.args[0].op == "attr":
        return operation("contains", left.args[0].args[0], left.args[1])
    if term.text in ("in", "not in"):
        found = operation("contains", right, left)
        return found if term.text == "in" else operation("not", found)
    if term.text in ("or", "??") and left.op in LITERALS:
        return left if truth(left) else right
    return term
