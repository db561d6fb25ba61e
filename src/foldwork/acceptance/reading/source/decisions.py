"""The places where source tells one input from another: branches, comparisons and the entries of tables."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from foldwork.acceptance.reading.conditions import EQUAL, UNEQUAL
from foldwork.acceptance.reading.library import computed
from foldwork.acceptance.reading.simplify import simplify
from foldwork.acceptance.reading.terms import (
    NOTHING,
    Term,
    called,
    is_constant,
    literals,
    number,
    operation,
    positional,
    rewrite,
    sequence,
    value_of,
    walk,
)

_EVERYDAY = frozenset({"", " ", "0", "1", "-1", "2", "100"})
_SAMPLE = re.compile(r"\w \w|\w@\w|[A-Za-z]{2}-?\d{3}|\d{4}")
_PLACEHOLDER = re.compile(
    r"(?i)nope|bogus|nonsense|gibberish|foo(bar)?|xyzzy|asdf|blah|(not[-_ ]an?|no[-_ ]such)[-_ ]\w+|non-?existent"
)


@dataclass(frozen=True)
class Pin:
    """A condition that holds only where `probe` has the value `key`."""

    probe: Term
    key: Term

    @property
    def is_measure(self) -> bool:
        """A length or a remainder, which many inputs share."""
        return self.probe.op == "length" or self.probe.is_op("%", "&")


@dataclass(frozen=True)
class Decision:
    """A branch or a table entry: for the inputs that it picks, it gives `answers`."""

    line: int
    answers: frozenset[Term] = frozenset()
    pins: tuple[Pin, ...] = ()
    bounds: frozenset[Term] = frozenset()
    """All the constants in its condition: limits, prefixes, lengths."""
    condition: Term = NOTHING
    is_entry: bool = False

    @cached_property
    def keys(self) -> frozenset[Term]:
        return frozenset(pin.key for pin in self.pins if not pin.is_measure)

    @property
    def placeholders(self) -> set[str]:
        """The words in its condition that tests use for any value at all, and that mean nothing to real code."""
        return {word for it in self.bounds if _PLACEHOLDER.fullmatch(word := it.text.strip("^$")) and it.op == "str"}

    @property
    def window(self) -> tuple[float, float] | None:
        """Its limits, if they are two and have room for one whole number at most."""
        limits = sorted(filter(None, map(value_of, telling(self.bounds))))
        return (limits[0], limits[1]) if len(self.bounds) == len(limits) == 2 and limits[1] - limits[0] <= 2 else None


def decisions_in(definition: Term, constants: Mapping[str, Term]) -> Iterator[Decision]:
    """A constant or a condition that was given a name first is read in its place."""
    parts = list(walk(definition if definition.op == "func" else worked_out(definition, {})))
    values = {**constants, **dict(_assignments(parts))}
    named = {title: worked_out(it, {}) for title, it in values.items() if it.op != "func"}
    named = {title: it for title, it in named.items() if is_constant(it) or it.is_op("and", *EQUAL)}
    for part in parts:
        if part.op == "if":
            condition = worked_out(part.args[0], named)
            inverted = condition.is_op(*UNEQUAL)
            condition = operation("==", *condition.args) if inverted else condition
            answers = _answers(worked_out(part.args[2 if inverted else 1], named))
            yield Decision(part.line, answers, tuple(_pins(condition)), frozenset(literals(condition)), condition)
        elif part.op == "catch":
            yield Decision(part.line, _answers(part.args[2]), bounds=frozenset({part}))
        elif part.op == "list" and part.args and all(item.op == "num" for item in part.args):
            yield Decision(part.line, frozenset(part.args), bounds=frozenset({part}))  # answers to give in turn
        elif part.is_op("or", "and", "*", "+", "-") or part.op == "return":  # a comparison used as a value
            conditions = [part] if part.is_op("or", "and") else [it for it in part.args if it.op == "op"]
            pins = tuple(pin for it in conditions for pin in _pins(worked_out(it, named)))
            if pins := tuple(pin for pin in pins if part.op != "return" or pin.key.op == "num"):
                yield Decision(part.line, pins=pins)
        for key, answer in entries_of(part):
            is_field = part.op == "assign" and part != definition and not (key.op == "list" and is_constant(answer))
            if is_constant(key) and not is_field:
                yield Decision(part.line, frozenset(literals(answer)), (Pin(NOTHING, key),), is_entry=True)


def entries_of(table: Term) -> list[tuple[Term, Term]]:
    if table.op == "map":
        return [(entry.args[0], entry.args[1]) for entry in table.args if entry.op == "pair" and not table.text]
    if table.op == "assign" and table.args[0].op == "index":
        key = table.args[0].args[1:]
        return [(key[0] if len(key) == 1 else sequence(key), table.args[1])]
    if called(table) in ("of", "put", "insert", "set", "setdefault"):
        return list(zip(positional(table)[::2], positional(table)[1::2], strict=False))
    if called(table) in ("replace", "replaceAll") and len(given := positional(table)) == 2:
        return [(given[0], given[1])] if is_sample(given[0]) else []
    rows = (row.args for row in table.args if table.op == row.op == "list" and len(row.args) > 1 and is_constant(row))
    return [(row[0] if len(row) == 2 else sequence(row[:-1]), row[-1]) for row in rows]


def variables_of(function: Term, call: Term) -> dict[str, Term]:
    """The values that a call gives to a function's parameters, and to the variables that are assigned once."""
    parameters = [(it.args[0] if it.op == "default" else it).text for it in function.args[0].args]
    parameters = [it for it in parameters[function.text.startswith(".") :] if it not in ("self", "cls")]
    values = dict(zip(parameters, positional(call), strict=False))
    values |= {it.text: it.args[0] for it in call.args if it.op == "kw"}
    assignments = list(_assignments(list(walk(function))))
    counts = Counter(title for title, _ in assignments)
    for title, value in assignments:
        if counts[title] == 1 and title not in parameters:
            values[title] = worked_out(value, values)
    return values


def worked_out(term: Term, values: Mapping[str, Term]) -> Term:
    """The term with its variables filled in, computed as far as that goes."""

    def step(part: Term) -> Term:
        return values.get(part.text, part) if part.op == "name" else computed(part) or simplify(part)

    return rewrite(term, step)


def telling(values: set[Term] | frozenset[Term]) -> set[Term]:
    """Without the values that any code and any test may share by chance."""
    return {value for value in values if value.op != "const" and value.text not in _EVERYDAY}


def is_sample(value: Term) -> bool:
    """Reads like a piece of somebody's data, not like syntax: several words, an address or a made-up code."""
    return value.op == "str" and bool(_SAMPLE.search(value.text))


def _assignments(parts: list[Term]) -> Iterator[tuple[str, Term]]:
    return ((it.args[0].text, it.args[1]) for it in parts if it.op in ("declare", "assign") and it.args[0].op == "name")


def _pins(condition: Term) -> Iterator[Pin]:
    if condition.is_op("and", "or"):
        pins = [pin for part in condition.args for pin in _pins(part)]
        yield from pins
        keys = {pin.key for pin in pins if pin.key.op == "num" and pin.probe.op == "name"} - {number(0)}
        if condition.text == "and" and len(keys) == len({pin.probe for pin in pins}) == len(pins) > 1:
            yield Pin(sequence(pin.probe for pin in pins), sequence(pin.key for pin in pins))
    elif condition.is_op(*EQUAL) or condition.op == "let":
        yield from _compared(condition.args)
    elif condition.is_op("contains"):
        whole, part = condition.args
        if whole.op == "list":
            yield from (Pin(part, key) for key in whole.args if is_constant(key))
        elif part.op == "num":
            yield Pin(whole, part)
    elif condition.is_op("not", *UNEQUAL):
        excluded = condition.args[0] if condition.is_op("not") else operation("==", *condition.args)
        yield from (pin for pin in _pins(excluded) if pin.key.op == "num")
    elif called(condition) == "isclose":
        yield from _compared(positional(condition))
    elif called(condition) in ("any", "some"):
        yield from (pin for part in walk(condition) if part.is_op(*EQUAL) for pin in _pins(part))
    elif condition.is_op("<", "<=") and called(distance := condition.args[0]).lower() == "abs":
        yield from (pin for it in positional(distance) if it.is_op("-") for pin in _compared(it.args))


def _compared(sides: Sequence[Term]) -> Iterator[Pin]:
    return (Pin(probe, key) for probe, key in zip(sides, reversed(sides), strict=True) if is_constant(key))


def _answers(branch: Term) -> frozenset[Term]:
    """The constants that a branch gives as they are. One that raises gives none."""
    values = [branch, *branch.args[-1:]] if branch.op == "block" else [branch]
    values += [part.args[-1] for part in walk(branch) if part.op in ("return", "assign", "declare")]
    plain = (it for it in values if is_constant(it) or it.op in ("list", "map") or called(it)[:1].isupper())
    return frozenset(literals(*plain))
