"""Decorators, annotations, attributes and modifiers: those that switch a test off, and those that feed it a table."""

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, product

from foldwork.acceptance.findings import Kind
from foldwork.acceptance.reading.checks.model import Guard
from foldwork.acceptance.reading.simplify import simplify
from foldwork.acceptance.reading.tables import cell, items_of
from foldwork.acceptance.reading.terms import (
    FALSE,
    NOTHING,
    NULL,
    TRUE,
    Term,
    called,
    dotted,
    keywords,
    name,
    negation,
    number,
    options,
    pair,
    positional,
    sequence,
    show,
    string,
)

MAX_ROWS = 2000
_OFF = frozenset({"skip", "todo", "fixme", "disabled", "ignore", "nottest", "xit", "xtest", "xdescribe", "xcontext"})
_TESTS = frozenset({"test", "rstest", "test_case", "Test", "ParameterizedTest", "RepeatedTest", "TestFactory"})
_INVERTED = frozenset({"xfail", "expectedfailure", "failing", "fails"})
_NEVER = Term("call", "", (name("any"),))
"""Rust's `cfg(any())`."""
_MARK = re.compile(r"(^|\.)(mark|wraps|fixture|contextmanager|skip\w*|expectedFailure|patch)(\.|$)")


@dataclass(frozen=True)
class Row:
    arguments: tuple[Term, ...] = ()
    marks: tuple[Term, ...] = ()


def word_of(mark: Term) -> str:
    return dotted(mark).rpartition(".")[2]


def is_mark(decorator: Term) -> bool:
    """Whether a decorator leaves what it decorates as it is."""
    return bool(_MARK.search(dotted(decorator)))


def is_marked_test(item: Term) -> bool:
    """For the languages in which a mark makes a function a test."""
    words = set(map(word_of, item.args[1:]))
    return not words & {"private", "static"} and any(word in _TESTS or word.endswith("_test") for word in words)


def guards_of(marks: Iterable[Term], is_deselected: Callable[[str], bool] = lambda tag: False) -> list[Guard]:
    guards = []
    for mark in marks:
        word, why = word_of(mark).lower(), f"it is marked {show(mark, 2)}"
        if condition := _needed(word, mark):
            guards.append(Guard(Kind.CHECK_SKIPPED, condition, why, "test"))
        elif word in ("flaky", "retry", "retryingtest"):
            guards.append(Guard(Kind.CHECK_LOOSENED, name("retried"), f"{why}, so one pass is enough", "test"))
        elif (tag := _tag(word, mark)) and is_deselected(tag):
            guards.append(Guard(Kind.CHECK_SKIPPED, name(tag), f"{why}, which the configuration leaves out", "test"))
    return guards


def rows_of(marks: Iterable[Term], source: Callable[[str], Term]) -> list[Row]:
    """Each set of arguments that a test is run with. `source` gives what a named method returns."""
    crossed, listed = [], []
    for mark in marks:
        word, given = word_of(mark), positional(mark)
        named = keywords(mark.args)
        first = next(iter([*given, *named.values()]), NOTHING)
        if word == "parametrize":
            table = given[1] if len(given) > 1 else named.get("argvalues", NOTHING)
            crossed.append(_named_rows(first, table, ".param" if named.get("indirect") == TRUE else ""))
        elif word in ("case", "test_case") or dotted(mark).startswith("case."):
            listed.append(Row(tuple(given)))
        elif word in ("ValueSource", "MethodSource", "expand"):
            table = source(first.text) if word == "MethodSource" else first
            listed += [Row(arguments) for arguments in table_rows(table)]
        elif word == "CsvSource":
            listed += _csv_rows(named.get("value") or named.get("textBlock") or first, named.get("delimiter"))
        elif word in ("NullSource", "EmptySource", "NullAndEmptySource"):
            listed += [Row((value,)) for part, value in (("Null", NULL), ("Empty", string(""))) if part in word]
        elif word.endswith("Source"):
            listed.append(Row((Term("each", "", (mark,)),)))
    combinations = islice(product(*crossed, listed or [Row()]), MAX_ROWS)
    return [
        Row(sum((row.arguments for row in rows), ()), sum((row.marks for row in rows), ())) for rows in combinations
    ]


def table_rows(table: Term, spread: bool = True) -> list[tuple[Term, ...]]:
    """The argument lists in a table of `it.each` or its like."""
    if table.op == "template":  # a header line, then one ${cell} after another
        header = [string(title.strip()) for title in table.args[0].text.split("|")]
        cells = [cell for cell in table.args[1:] if not (cell.op == "str" and re.fullmatch(r"[\s|]+", cell.text))]
        rows = (cells[start : start + len(header)] for start in range(0, len(cells), len(header)))
        return [(simplify(Term("map", "", map(pair, header, row))),) for row in rows]
    items = items_of(table)
    if items is None:
        return [tuple(Term("each", str(column), (table,)) for column in range(8))]
    return [item.args if item.op == "list" and spread else (item,) for item in items]


def _needed(word: str, mark: Term) -> Term | None:
    """What must hold for the test to count, if the mark restricts that."""
    given = positional(mark) or list(filter(None, [options(mark.args).get("condition")]))
    if word == "xfail" and options(mark.args).get("strict") == TRUE:
        return name("fails")  # it can still fail, by passing
    if word == "skipif" or (word == "xfail" and given):
        return negation(given[0]) if given else FALSE
    if word in _OFF or word in _INVERTED or options(mark.args).get("enabled") == FALSE:
        return FALSE
    if word in ("skipunless", "runif") and given:
        return given[0]
    if word == "cfg" and given and given[0].text != "test":
        return FALSE if given[0].text in ("ignore", "false") or given[0] == _NEVER else given[0]
    if word == "cfg_attr" and any(part.text == "ignore" or called(part) == "ignore" for part in given[1:]):
        return negation(given[0])
    return mark if word.startswith(("enabled", "disabled")) else None


def _tag(word: str, mark: Term) -> str:
    if word in ("tag", "category"):
        return next((part.text for part in positional(mark)), "")
    return word_of(mark) if ".mark." in f".{dotted(mark)}" and word not in ("parametrize", "usefixtures") else ""


def _named_rows(header: Term, table: Term, suffix: str) -> list[Row]:
    titles = [part.text for part in header.args] or re.findall(r"\w+", header.text)
    items = items_of(table)
    rows = []
    for item in [Term("each", "", (table,))] if items is None else items:
        marks = keywords(item.args).get("marks", sequence(()))
        if called(item) == "param":
            item = sequence(positional(item))
        elif len(titles) == 1 and header.op == "str":
            item = sequence((item,))
        cells = [
            Term("kw", title + suffix, (simplify(Term("index", "", (item, number(at)))),))
            for at, title in enumerate(titles)
        ]
        rows.append(Row(tuple(cells), marks.args if marks.op == "list" else (marks,)))
    return rows


def _csv_rows(table: Term, delimiter: Term | None) -> list[Row]:
    lines: Sequence[str] = [line.text for line in table.args] or table.text.splitlines()
    separator = delimiter.text if delimiter and len(delimiter.text) == 1 and delimiter.text not in " '\n\r" else ","
    rows = csv.reader(
        (" ".join(line.strip().splitlines()) for line in lines),
        delimiter=separator,
        quotechar="'",
        skipinitialspace=True,
    )
    return [Row(tuple(cell(it.strip()) for it in row)) for row in rows if row]
