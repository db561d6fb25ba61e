"""Tests that are declared by a call: `describe`, `it`, `test`, their hooks, and subtests."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from foldwork.acceptance.reading.checks.marks import guards_of, table_rows
from foldwork.acceptance.reading.checks.model import RUNNER
from foldwork.acceptance.reading.checks.suites import Declared, Suite
from foldwork.acceptance.reading.conditions import truth
from foldwork.acceptance.reading.terms import Term, dotted, name, options, root_of, show

if TYPE_CHECKING:
    from foldwork.acceptance.reading.checks.interpreter import Interpreter

_TESTS = frozenset({"it", "test", "specify", "xit", "xtest", "fit", "ava", "tape"})
_SUITES = frozenset({"describe", "suite", "context", "xdescribe", "xcontext", "fdescribe"})
_BEFORE = frozenset({"before", "beforeEach", "beforeAll"})
_AFTER = frozenset({"after", "afterEach", "afterAll"})
_MODIFIERS = frozenset({"skip", "only", "todo", "each", "for", "skipIf", "runIf", "fails", "failing", "fixme"})
_MODIFIERS |= {"concurrent", "sequential", "serial", "parallel", "extend", "default"}


def declare(run: Interpreter, callee: Term, arguments: Sequence[Term], written: Term) -> bool:
    """Whether the call declares a test, a suite or a hook. If so it has been taken note of."""
    body = next((part for part in reversed(arguments) if part.op == "func"), None)
    if body is None or (run.language.name != "javascript" and callee.text not in ("Run", "dynamicTest")):
        return False
    words = dotted(callee).split(".")
    word = next((word for word in reversed(words) if word not in _MODIFIERS), "")
    if run.suite and word in _BEFORE | _AFTER:
        (run.suite.before if word in _BEFORE else run.suite.after).append(body)
        return True
    subtest = word == "dynamicTest" or (root_of(callee) == RUNNER and word in ("Run", "test", "step"))
    if not (subtest or word in _TESTS | _SUITES):
        return False
    marks, rows = _modifiers(callee, arguments)
    title = arguments[0].text if arguments[0].op in ("str", "func") else show(arguments[0])
    for row in rows:
        if run.suite is None:
            _follow_at_once(run, body, row, marks)
        elif word in _SUITES:
            _describe(run, run.suite, Suite(title, marks=marks), body, row)
        else:
            run.suite.members.append(Declared(title, body, marks, tuple(run.trace.guards), row, written.line))
    return True


def is_focused(test: Declared, suites: Sequence[Suite]) -> bool:
    marks = (*test.marks, *(mark for suite in suites for mark in suite.marks))
    return any(mark.text in ("only", "fit", "fdescribe") for mark in marks)


def _modifiers(callee: Term, arguments: Sequence[Term]) -> tuple[tuple[Term, ...], list[tuple[Term, ...]]]:
    """The marks and rows in `it.skip.each(table)(title, {todo: true}, body)`."""
    marks, rows = [], [tuple[Term, ...]()]
    part = callee
    while part.op in ("call", "attr"):
        if part.op == "call" and len(part.args) > 1 and part.args[0].text in ("each", "for"):
            rows = table_rows(part.args[1], spread=part.args[0].text == "each")
        elif part.op == "call" and part.args[0].text in ("skipIf", "runIf"):
            marks.append(part)
        part = part.args[0]
    marks += [name(word) for word in dotted(callee).split(".") if word not in ("skipIf", "runIf")]
    for key, value in options(arguments).items():
        if truth(value) is None and key in ("skip", "todo"):
            marks.append(Term("call", "", (name("skipIf"), value)))
        elif truth(value):
            marks.append(name(key))
    return tuple(marks), rows


def _describe(run: Interpreter, outer: Suite, suite: Suite, body: Term, row: tuple[Term, ...]) -> None:
    trace, guards, patches = run.trace, len(run.trace.guards), len(run.trace.patches)
    outer.members.append(suite)
    run.suite = suite
    run.apply(body, row, lambda parameter: RUNNER)
    run.suite, trace.leaving = outer, ""
    suite.guards, suite.patches = trace.guards[guards:], trace.patches[patches:]
    del trace.guards[guards:], trace.patches[patches:]


def _follow_at_once(run: Interpreter, body: Term, row: tuple[Term, ...], marks: tuple[Term, ...]) -> None:
    trace, guards = run.trace, len(run.trace.guards)
    trace.guards += guards_of(marks)
    run.apply(body, row, lambda parameter: RUNNER)
    del trace.guards[guards:]
    trace.leaving = ""
