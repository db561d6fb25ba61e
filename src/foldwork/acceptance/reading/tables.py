"""Lists and records whose contents are known."""

import json
import re
from collections.abc import Iterable, Sequence

from foldwork.acceptance.reading.terms import (
    NOTHING,
    Term,
    joined,
    number,
    pair,
    sequence,
    string,
    value_of,
)

MAX_RANGE = 32
MAX_TEXT = 100_000


def record(parts: Iterable[Term]) -> Term:
    """Fields in one order, and of those with the same name the last."""
    fields = {part.args[0] if part.op == "pair" else part: part for part in spread_out(list(parts))}
    return Term("map", "", sorted(fields.values(), key=_field_name))


def from_json(text: str) -> Term | None:
    def term(value: object) -> Term:
        if isinstance(value, dict):
            return record([pair(string(key), term(item)) for key, item in value.items()])
        if isinstance(value, list):
            return sequence(map(term, value))
        if isinstance(value, int | float) and not isinstance(value, bool):
            return number(value)
        return string(value) if isinstance(value, str) else Term("const", json.dumps(value))

    try:
        return term(json.loads(text))
    except ValueError:
        return None


def cell(text: str) -> Term:
    """A value in a table of plain text."""
    if re.fullmatch(r"-?\d{1,99}(\.\d+)?", text):
        return number(float(text) if "." in text else int(text))
    return Term("const", text) if text in ("true", "false") else string(text)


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
    items, index = items_of(whole), value_of(key)
    if key.op == "slice":
        bounds = [_whole(bound) for bound in key.args]
        if bounds[2:] == [0] or any(b is None and it is not NOTHING for b, it in zip(bounds, key.args, strict=True)):
            return None
        if whole.op == "str":
            return string(whole.text[slice(*bounds)])
        return None if items is None else sequence(items[slice(*bounds)])
    return items[index] if items and isinstance(index, int) and -len(items) <= index < len(items) else None


def length_of(term: Term) -> Term:
    """An empty table may have been filled since, so its length stays open."""
    if term.op == "str":
        return number(len(term.text))
    return number(len(term.args)) if items_of(term) else Term("length", "", (term,))


def range_of(arguments: Sequence[Term]) -> Term | None:
    bounds = [bound for bound in map(_whole, arguments) if bound is not None]
    if (
        len(bounds) == len(arguments)
        and 1 <= len(bounds) <= 3
        and bounds[2:] != [0]
        and len(range(*bounds)) <= MAX_RANGE
    ):
        return sequence(map(number, range(*bounds)))
    return None


def table_call(title: str, table: Term, items: Sequence[Term], rest: Sequence[Term]) -> Term | None:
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


def _whole(term: Term) -> int | None:
    value = value_of(term)
    return value if isinstance(value, int) and abs(value) < 10**9 else None


def _field_name(field: Term) -> str:
    return field.args[0].text if field.op == "pair" else ""
