"""Computing what can be computed without the project's code: arithmetic, tables, and the truth of conditions."""

import json
import operator
import re
from collections.abc import Callable, Sequence

from foldwork.acceptance.reading.terms import (
    FALSE,
    LITERALS,
    NOTHING,
    NULL,
    TRUE,
    Term,
    called,
    dotted,
    is_constant,
    joined,
    name,
    names,
    number,
    operation,
    options,
    pair,
    positional,
    sequence,
    string,
    value_of,
    walk,
)

MAX_RANGE = 32
MAX_TEXT = 100_000
EQUAL, UNEQUAL = ("~=", "==", "==="), ("!~", "!=", "!==")
ORDER: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "**": lambda base, power: float(base) ** int(power),
}
_LIST_MAKER = re.compile(r"(.*\.)?((List|Stream|Arguments|Set|ImmutableList)\.of|asList|singletonList|arguments)")
_SAME_VALUE = frozenset({"iter", "into_iter", "stream", "to_string", "to_owned", "to_vec", "as_str", "as_ref", "into"})
_SAME_VALUE |= {"as_slice", "copied", "cloned", "unwrap"}
_WRAPPER = re.compile(
    r"String\.from|Some|Ok|Object\.freeze|(Integer|Long|Double|Float|Boolean)\.valueOf|u?int(32|64)|float64"
)
_UTF_8 = frozenset(Term("kw", "encoding", (string(it),)) for it in ("utf-8", "utf8", "UTF-8"))
_MESSAGE = ("str", "String", "message", "getMessage")
_TYPES = {"num": ("int", "float"), "str": ("str",), "list": ("list", "tuple", "Array"), "map": ("dict",)}
_LENGTH = ("len", "length", "size")
_PREDICATES = {
    **dict.fromkeys(("equals", "DeepEqual", "Equal", "isDeepStrictEqual", "deepEquals"), "=="),
    **dict.fromkeys(("includes", "contains", "Contains"), "contains"),
    **dict.fromkeys(("startswith", "startsWith", "starts_with", "HasPrefix"), "starts"),
    **dict.fromkeys(("endswith", "endsWith", "ends_with", "HasSuffix"), "ends"),
    "isinstance": "instance",
    "Is": "wraps",
}
_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "starts": str.startswith,
    "ends": str.endswith,
    # A pattern is the project's text and may take for ever to match, so only a plain one is tried.
    "matches": lambda text, pattern: pattern.strip("^$") in text,
}


def simplify(term: Term) -> Term:
    """One step, on a term whose parts are simple already. Comparisons stay, since checks are made of them."""
    match term.op:
        case "op":
            return _operation(term)
        case "index":
            return part_of(term.args[0], term.args[-1]) or term
        case "attr":
            found = part_of(term.args[0], number(int(term.text)) if term.text.isdecimal() else string(term.text))
            return (
                found or _message(term.args[0], term.text) or (_length(term.args[0]) if term.text == "length" else term)
            )
        case "format" if all(part.op in ("str", "num") for part in term.args):
            return string("".join(part.text for part in term.args)[:MAX_TEXT])
        case "length":
            return _length(term.args[0])
        case "call":
            return _call(term) or term
        case "list" | "map":
            parts = spread_out(term.args)
            fields = {part.args[0] if part.op == "pair" else part: part for part in parts}
            return term.having(parts if term.op == "list" else sorted(fields.values(), key=_field_name))
    return term


def from_json(text: str) -> Term | None:
    def term(value: object) -> Term:
        if isinstance(value, dict):
            return simplify(Term("map", "", [pair(string(key), term(item)) for key, item in value.items()]))
        if isinstance(value, list):
            return sequence(map(term, value))
        if isinstance(value, int | float) and not isinstance(value, bool):
            return number(value)
        return string(value) if isinstance(value, str) else Term("const", json.dumps(value))

    try:
        return term(json.loads(text))
    except ValueError:
        return None


def spread_out(parts: Sequence[Term]) -> list[Term]:
    known = ("list", "map")
    return [
        item
        for part in parts
        for item in (part.args[0].args if part.op.startswith("spread") and part.args[0].op in known else (part,))
    ]


def items_of(table: Term) -> Sequence[Term] | None:
    """What a loop over `table` goes through, if that is known."""
    if table.op == "list" and all(item.op != "spread" for item in table.args):
        return table.args
    if table.op == "map" and table.args and all(field.op == "pair" for field in table.args):
        return [field.args[0] for field in table.args]
    return None


def part_of(whole: Term, key: Term) -> Term | None:
    if whole.op == "row":
        whole = whole.args[0 if key.op == "num" else 1]
    if whole.op == "map":
        return next((it.args[1] for it in whole.args if it.op == "pair" and it.args[0] == key), None)
    items = items_of(whole)
    if items is None:
        return None
    if key.op == "slice":
        bounds = [_whole(bound) for bound in key.args]
        known = all(isinstance(b, int) or it is NOTHING for b, it in zip(bounds, key.args, strict=True))
        return sequence(items[slice(*bounds)]) if known and bounds[2:] != [0] else None
    index = value_of(key)
    return items[index] if isinstance(index, int) and -len(items) <= index < len(items) else None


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
    return operation("not", condition)


def _compare(symbol: str, left: Term, right: Term) -> bool | None:
    x, y = value_of(left), value_of(right)
    if symbol in ORDER and x is not None and y is not None:
        return ORDER[symbol](x, y)
    if left.op == "length" and y is not None and ((symbol == ">=" and y <= 0) or (symbol == ">" and y < 0)):
        return True
    if symbol in _TEXT_TESTS and left.op == right.op == "str":
        return _TEXT_TESTS[symbol](left.text, right.text)
    if symbol == "contains" and right == string(""):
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


def _field_name(field: Term) -> str:
    return field.args[0].text if field.op == "pair" else ""


def _length(term: Term) -> Term:
    """An empty table may have been filled since, so its length stays open."""
    if term.op == "str":
        return number(len(term.text))
    return number(len(term.args)) if items_of(term) else Term("length", "", (term,))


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
    if term.text in ("in", "not in"):
        found = operation("contains", right, left)
        return found if term.text == "in" else operation("not", found)
    if term.text in ("or", "??") and left.op in LITERALS:
        return left if truth(left) else right
    return term


def _call(term: Term) -> Term | None:
    """The library calls that tables and conditions are written with. A method takes its receiver first."""
    callee, title = term.args[0], called(term)
    arguments = [*(callee.args if callee.op == "attr" else ()), *positional(term)]
    if callee.op == "name" and _LIST_MAKER.fullmatch(dotted(callee)):
        return sequence(arguments)
    if callee == name("dict") and not arguments:
        return simplify(Term("map", "", [pair(string(key), it) for key, it in options(term.args).items()]))
    if title in _PREDICATES and len(arguments) == 2:
        return operation(_PREDICATES[title], *arguments)
    if title == "range":
        return _range(arguments)
    if not arguments:
        return None
    first, *rest = arguments
    if not rest and (title in _SAME_VALUE or _WRAPPER.fullmatch(dotted(callee))):
        return first
    if not rest and title in ("resolve", "absolute") and positional(first) == [name("__file__")]:
        return first
    if title in ("open", "read_text", "write_text") and _UTF_8.intersection(term.args):
        return term.having(part for part in term.args if part not in _UTF_8)
    if not rest and title == "str" and first.op == "str":
        return first
    if not rest and title in ("is_ok", "is_err"):
        return Term("failed", "", (first,)) if title == "is_err" else operation("not", Term("failed", "", (first,)))
    if not rest and (message := _message(first, title)):
        return message
    if title == "matches!" and len(rest) == 1:
        return _pattern(first, rest[0])
    if dotted(callee).endswith("Map.of"):
        return simplify(Term("map", "", map(pair, arguments[::2], arguments[1::2])))
    if not rest and title in _LENGTH:
        return _length(first)
    if not rest and title in ("is_none", "is_some", "isEmpty", "is_empty"):
        subject, empty = (_length(first), number(0)) if "mpty" in title else (first, name("None"))
        return operation("!=" if title == "is_some" else "==", subject, empty)
    if title.lower() == "join" and len(rest) == 1 and (text := _join(first, rest[0]) or _join(rest[0], first)):
        return text
    if title == "entries" and (count := _range([first])):  # Go ranges over a number
        first = count
    items = items_of(first)
    return None if items is None else _table_call(title, first, items, rest)


def _message(error: Term, accessor: str) -> Term | None:
    """Each way to get at a caught error's message gives one term."""
    if error.op == "caught" and accessor in ("value", "exception"):
        return error
    return Term("message", "", (error,)) if error.op == "caught" and accessor in _MESSAGE else None


def _pattern(value: Term, pattern: Term) -> Term | None:
    """Rust's `matches!`."""
    if called(pattern) == "Err" and positional(pattern) == [name("_")]:
        return Term("failed", "", (value,))
    if pattern.is_op("|"):
        return (
            operation("contains", sequence(part for part in walk(pattern) if part.op in LITERALS), value)
            if is_constant(pattern.args[1])
            else None
        )
    return None if "_" in names(pattern) or pattern.op in ("range", "map") else operation("==", value, pattern)


def _join(parts: Term, separator: Term) -> Term | None:
    known = parts.op == "list" and parts.args and all(part.op == "str" for part in (*parts.args, separator))
    return string(separator.text[:100].join(part.text for part in parts.args)[:MAX_TEXT]) if known else None


def _whole(term: Term) -> int | None:
    value = value_of(term)
    return value if isinstance(value, int) and abs(value) < 10**9 else None


def _range(arguments: Sequence[Term]) -> Term | None:
    bounds = [bound for bound in map(_whole, arguments) if bound is not None]
    if len(bounds) == len(arguments) and 1 <= len(bounds) <= 2 and len(range(*bounds)) <= MAX_RANGE:
        return sequence(map(number, range(*bounds)))
    return None


def _table_call(title: str, table: Term, items: Sequence[Term], rest: Sequence[Term]) -> Term | None:
    match title, table.op, rest:
        case "items" | "entries", "map", []:
            return sequence(sequence(field.args) for field in table.args)
        case "values", "map", []:
            return sequence(field.args[1] for field in table.args)
        case "keys", "map", []:
            return sequence(items)
        case "enumerate" | "entries", "list", []:
            return sequence(sequence((number(index), item)) for index, item in enumerate(items))
        case "list" | "tuple" | "Map", "list", [] if items:
            return table
        case "all", "list", []:
            return joined("and", items)
        case "chain", "list", _ if all(other.op == "list" for other in rest):
            return sequence(item for part in (table, *rest) for item in part.args)
        case "product", "list", [other] if other.op == "list" and len(items) * len(other.args) < MAX_TEXT:
            return sequence(sequence((first, second)) for first in items for second in other.args)
        case "zip", "list", _ if all(other.op == "list" for other in rest):
            return sequence(map(sequence, zip(items, *(other.args for other in rest), strict=False)))
    return None
