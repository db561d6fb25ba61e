"""Control flow. A branch that cannot be decided is followed on both sides, each under a guard."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from foldwork.acceptance.findings import Kind
from foldwork.acceptance.reading.checks import idioms
from foldwork.acceptance.reading.checks.assertions import raises
from foldwork.acceptance.reading.checks.marks import is_marked_test, word_of
from foldwork.acceptance.reading.checks.model import Guard
from foldwork.acceptance.reading.checks.scope import Scope
from foldwork.acceptance.reading.checks.suites import Declared
from foldwork.acceptance.reading.checks.trace import NOT_RAISED, RAISED, SWALLOWED
from foldwork.acceptance.reading.conditions import truth
from foldwork.acceptance.reading.tables import items_of
from foldwork.acceptance.reading.terms import (
    NOTHING,
    Term,
    called,
    dotted,
    names,
    negation,
    sequence,
    show,
    unmarked,
    walk,
)

if TYPE_CHECKING:
    from foldwork.acceptance.reading.checks.interpreter import Interpreter

Result = TypeVar("Result")

MAX_TURNS = 16
_DEFINITIONS = ("func", "class", "marked", "macro")
_CATCHES_FAILURES = {
    "python": {"AssertionError", "Exception", "BaseException"},
    "java": {"AssertionError", "AssertionFailedError", "Error", "Throwable"},
}
_NOT_AWAITED = Guard(Kind.CHECK_UNREACHABLE, Term("awaited"), "the test does not wait for it")


def statements(run: Interpreter, block: Term, scope: Scope) -> Term:
    trace, value, body = run.trace, NOTHING, block.args
    if run.language.name != "python":  # functions can be used before they are defined
        body = tuple(sorted(body, key=lambda it: it.op not in ("import", "import_all", "func", "macro")))
    for statement in body:
        if trace.leaving:
            break
        if not run.helpers and statement.line:
            trace.site = statement
        if statement.op in _DEFINITIONS:
            _define(run, statement, scope)
        elif idioms.is_promise(run, statement, scope):
            with trace.under(replace(_NOT_AWAITED)):
                idioms.statement(run, statement, run.evaluate(statement, scope), scope)
        else:
            value = run.evaluate(statement, scope)
            idioms.statement(run, statement, value, scope)
    return value


def only_if(run: Interpreter, condition: Term) -> Guard:
    return Guard(Kind.CHECK_UNREACHABLE, condition, "it now depends on a condition", site=run.trace.site)


def branch(run: Interpreter, condition: Term, then: Callable[[], Term], otherwise: Callable[[], Term]) -> Term:
    if (holds := truth(condition)) is not None:
        return then() if holds else otherwise()
    trace, guards = run.trace, (only_if(run, condition), only_if(run, negation(condition)))
    checks = len(trace.test.checks)
    first, first_exit = _undecided(run, guards[0], then)
    if first_exit == "fail":  # the rest is no less certain for that
        return otherwise()
    second, second_exit = _undecided(run, guards[1], otherwise)
    if second_exit == "fail":
        trace.lift(guards[0], since=checks)
        trace.leaving = first_exit
        return first
    if first_exit and second_exit:
        trace.leaving = first_exit
    elif (leaving := first_exit or second_exit) in ("return", "break", "continue"):
        why = f"the test can {leaving} before it"
        trace.guards.append(
            replace(guards[bool(first_exit)], why=why, until="function" if leaving == "return" else "loop")
        )
    return first if first == second else Term("if", "", (condition, first, second))


def loop(run: Interpreter, table: Term, turn: Callable[[Term], object]) -> None:
    """Take one turn for each row of a known table, and one symbolic turn for any other."""
    items, guards = items_of(table), len(run.trace.guards)
    if items is not None and run.fuel > 0:
        for item in items:
            if not _goes_on(run, lambda item=item: turn(item)):  # type: ignore[misc]
                break
    else:
        _some_turns(run, Term("any_in", "", (table,)), lambda: turn(each_of(table)))
    run.trace.release(guards, "loop")


def each_of(table: Term) -> Term:
    return Term("each", "", (table,))


def _define(run: Interpreter, definition: Term, scope: Scope) -> None:
    title = unmarked(definition).text
    value = run.evaluate(definition, scope)
    if value.op in ("func", "object") and run.suite and run.language.name == "python":
        conditions = [Term("call", "", (Term("name", "runIf"), doubt)) for doubt in run.doubts]
        value = value.having([*value.args, *conditions])
    if value.op == "func" and run.suite and run.helpers and run.language.name == "rust" and is_marked_test(value):
        by_macro = Declared(run.look_up(title, scope).text, value, value.args[2:], line=value.line)
        run.suite.members.append(by_macro)
    elif title and value.op in ("func", "object", "macro", "call"):
        scope.values[title] = value
        if run.language.name == "java" and value.op == "func":
            scope.values[f"{title}/{len(value.args[0].args)}"] = value  # for overloads


def _undecided(run: Interpreter, guard: Guard, action: Callable[[], Result]) -> tuple[Result, str]:
    run.doubts.append(guard.condition)
    with run.trace.under(guard):
        value = action()
    run.doubts.pop()
    leaving, run.trace.leaving = run.trace.leaving, ""
    return value, leaving


def _goes_on(run: Interpreter, turn: Callable[[], object]) -> bool:
    trace, guards = run.trace, len(run.trace.guards)
    turn()
    trace.release(guards, "loop")
    leaving = trace.leaving
    if leaving in ("break", "continue"):
        trace.leaving = ""
    return leaving in ("", "continue")


def _some_turns(run: Interpreter, condition: Term, turn: Callable[[], object]) -> None:
    guard = replace(only_if(run, condition), why="it is now in a loop that may not run")
    _undecided(run, guard, lambda: _goes_on(run, turn))


def _inner(run: Interpreter, scope: Scope) -> Scope:
    return scope if run.language.name == "python" else Scope(scope.path, scope, len(run.doubts))


def _block(run: Interpreter, term: Term, scope: Scope) -> Term:
    return statements(run, term, _inner(run, scope))


def _body(run: Interpreter, term: Term, scope: Scope) -> Term:
    """A branch or loop body, which may be a statement without braces."""
    return run.evaluate(term if term.op == "block" or not term.args else Term("block", "", (term,)), scope)


def _if(run: Interpreter, term: Term, scope: Scope) -> Term:
    condition, then, otherwise = term.args
    if term.line and not run.helpers and then.op == "block":
        run.trace.site = term
    scope = _inner(run, scope) if condition.op == "let" and then is not NOTHING else scope
    return branch(
        run, run.evaluate(condition, scope), lambda: _body(run, then, scope), lambda: _body(run, otherwise, scope)
    )


def _case(run: Interpreter, term: Term, scope: Scope) -> Term:
    """One way through a `select` or a type switch."""
    return _undecided(run, only_if(run, Term("chosen")), lambda: _block(run, term, scope))[0]


def _for(run: Interpreter, term: Term, scope: Scope) -> Term:
    def turn(item: Term) -> None:
        inner = _inner(run, scope)
        run.bind(term.args[0], item, inner)
        _body(run, term.args[2], inner)

    loop(run, run.evaluate(term.args[1], scope), turn)
    return NOTHING


def _while(run: Interpreter, term: Term, scope: Scope) -> Term:
    condition, body, step = term.args
    for _ in range(MAX_TURNS if step is not NOTHING and run.fuel > 0 else 0):
        if not truth(run.evaluate(condition, scope)):
            break
        if not _goes_on(run, lambda: _body(run, body, scope)):
            return NOTHING
        run.evaluate(step, scope)
    if truth(run.evaluate(condition, scope)) is not False:
        if step.op == "assign":
            run.blur(step.args[0], scope)
        _some_turns(run, run.evaluate(condition, scope), lambda: _body(run, body, scope))
    return NOTHING


def _comprehension(run: Interpreter, term: Term, scope: Scope) -> Term:
    outer, run.collected = run.collected, []
    doubts = len(run.doubts)
    run.evaluate(term.args[0], Scope(scope.path, scope, doubts))
    collected, run.collected = run.collected, outer
    if all(len(entry.args) == doubts + 1 for entry in collected):
        return sequence(entry.args[0] for entry in collected)
    return Term("comprehension", "", collected)


def _collect(run: Interpreter, term: Term, scope: Scope) -> Term:
    entry = sequence([run.evaluate(term.args[0], scope), *run.doubts])
    run.collected.append(entry)
    return NOTHING


def _try(run: Interpreter, term: Term, scope: Scope) -> Term:
    body, last, *handlers = term.args
    trace, since, checks = run.trace, len(run.trace.actions), len(run.trace.test.checks)
    caught = [run.evaluate(handler.args[0], scope) for handler in handlers]
    marker = Guard(None, RAISED, site=Term("catch", "", caught[:1])) if handlers else None
    silent = [it for it, handler in zip(caught, handlers, strict=True) if not idioms.can_fail(handler.args[2])]
    silent += [NOTHING] * any(part.op == "return" for part in walk(last))  # a return in `finally` drops the error
    with trace.under(*_swallowing(run, silent), *filter(None, [marker])):
        value = run.evaluate(body, scope)
    must_raise = trace.leaving == "fail" and len(trace.test.checks) > checks
    leaving, trace.leaving = trace.leaving, ""
    error = Term("caught", "", (trace.outcome(since, value),))
    for handler in handlers:
        inner = _inner(run, scope)
        run.bind(handler.args[1], error, inner)
        guard = replace(only_if(run, RAISED), why="it now runs only if something is raised")
        guard = replace(guard, kind=None) if must_raise else guard
        ending = _undecided(run, guard, lambda it=handler.args[2], at=inner: _handle(run, it, at))[1]  # type: ignore[misc]
        if ending == "return" and not leaving:
            trace.guards.append(replace(only_if(run, NOT_RAISED), until="function"))
    run.evaluate(last, scope)
    trace.leaving = trace.leaving or ("" if handlers and leaving in ("fail", "throw") else leaving)
    return value


def _handle(run: Interpreter, body: Term, scope: Scope) -> Term:
    """A handler that only passes the error on adds no check: the error would fail the test without it."""
    passes_on = body.args and idioms.always_fails(body.args[-1])
    return run.evaluate(body.having(body.args[:-1]) if passes_on else body, scope)


def _swallowing(run: Interpreter, caught: Sequence[Term]) -> Iterable[Guard]:
    failures = _CATCHES_FAILURES.get(run.language.name, set())
    if any(types is NOTHING or names(types) & failures for types in caught):
        return [replace(SWALLOWED)]
    return [Guard(Kind.CHECK_UNREACHABLE, NOT_RAISED, f"{show(it)} is caught and ignored") for it in caught]


def _with(run: Interpreter, term: Term, scope: Scope) -> Term:
    trace, patches = run.trace, len(run.trace.patches)
    manager = run.look_up(called(term.args[1]), scope)
    if manager.op == "func" and "contextmanager" in map(word_of, manager.args[2:]):
        return _managed(run, term, scope)
    context = run.evaluate(term.args[1], scope)
    expects, site, since = context.is_op("raises"), trace.site, len(trace.actions)
    caught = context.args[1:2] if expects else context.args[1:] if called(context) == "suppress" else ()
    run.bind(term.args[0], context, scope)
    with trace.under(*_swallowing(run, caught)):
        value = run.evaluate(term.args[2], scope)
    if expects:
        action = trace.outcome(since, value)
        trace.site, trace.leaving = site, "" if trace.leaving == "throw" else trace.leaving
        trace.check(raises(action, *context.args[1:]))
        run.bind(term.args[0], Term("caught", "", (action,)), scope)
    del trace.patches[patches:]
    return value


def _managed(run: Interpreter, term: Term, scope: Scope) -> Term:
    """The block of a context manager of the tests' own runs where that yields."""
    helpers, outer = list(run.helpers), run.at_yield

    def block(value: Term) -> None:
        inside, run.helpers, run.at_yield = run.helpers, helpers, outer
        run.bind(term.args[0], value, scope)
        run.evaluate(term.args[2], scope)
        run.helpers = inside

    run.at_yield = block
    value = run.evaluate(term.args[1], scope)
    if run.at_yield is block:
        block(value)
    return value


def _return(run: Interpreter, term: Term, scope: Scope) -> Term:
    value = run.evaluate(term.args[0], scope)
    idioms.finish_chain(run, value)
    if term.op == "yield" and run.at_yield:
        run.at_yield(value)
    if not run.trace.leaving:
        if value is not NOTHING and value not in run.results:
            run.results.append(value)
        run.trace.leaving = "return" if term.op == "return" else ""
    return value


def _throw(run: Interpreter, term: Term, scope: Scope) -> Term:
    error, trace = run.evaluate(term.args[0], scope), run.trace
    kind = dotted(error).rpartition(".")[2]
    if kind in ("SkipTest", "Skipped", "TestAbortedException") or dotted(error).endswith("skip.Exception"):
        trace.skip(f"it raises {kind}")
    elif "Assertion" in kind or (run.doubts and Term("called_back") not in run.doubts):
        trace.fail()
    else:
        trace.act(Term("throw", "", (error,)))
        trace.leaving = "throw"
    return NOTHING


def _leave(run: Interpreter, term: Term, scope: Scope) -> Term:
    run.trace.leaving = term.text
    return NOTHING


def _defer(run: Interpreter, term: Term, scope: Scope) -> Term:
    """Go: a deferred `recover` that cannot fail the test lets a panic pass for success."""
    if "recover" in names(term) and not idioms.can_fail(term):
        run.trace.guards.append(Guard(Kind.CHECK_UNREACHABLE, NOT_RAISED, "a panic is recovered from", "function"))
    return run.evaluate(term.args[0], scope)


def _background(run: Interpreter, term: Term, scope: Scope) -> Term:
    return _undecided(run, replace(_NOT_AWAITED), lambda: run.evaluate(term.args[0], scope))[0]


HANDLERS: dict[str, Callable[[Interpreter, Term, Scope], Term]] = {
    "block": _block,
    "group": statements,
    "if": _if,
    "branch": _case,
    "for": _for,
    "while": _while,
    "comprehension": _comprehension,
    "collect": _collect,
    "try": _try,
    "with": _with,
    "return": _return,
    "yield": _return,
    "throw": _throw,
    "leave": _leave,
    "background": _background,
    "defer": _defer,
}
