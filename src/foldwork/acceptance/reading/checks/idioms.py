"""The calls that mean something to a test runner: assert, fail, skip, declare a test, go through a table."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from foldwork.acceptance.findings import Kind
from foldwork.acceptance.reading.checks import assertions, declarations, flow
from foldwork.acceptance.reading.checks.marks import guards_of
from foldwork.acceptance.reading.checks.model import RUNNER, Guard, Patch
from foldwork.acceptance.reading.checks.patches import module_name, owner_name, patches_of
from foldwork.acceptance.reading.checks.scope import Scope
from foldwork.acceptance.reading.checks.trace import SWALLOWED
from foldwork.acceptance.reading.simplify import simplify
from foldwork.acceptance.reading.tables import items_of
from foldwork.acceptance.reading.terms import (
    FALSE,
    NOTHING,
    Term,
    called,
    dotted,
    is_constant,
    joined,
    literals,
    name,
    negation,
    number,
    operation,
    root_of,
    sequence,
    walk,
    words_in,
)

if TYPE_CHECKING:
    from foldwork.acceptance.reading.checks.interpreter import Interpreter

TEST_CODE = "<tests>"
"""The origin of a class that the tests define themselves."""

_FAILS = re.compile(
    r"t\.(Errorf?|Fatalf?|Fail|FailNow|fail)|(panic|unreachable)!|panic|log\.Fatalf?"
    r"|(.*\b(pytest|[Aa]ssert\w*|require|strict|expect|self)\.)?([Ff]ail|FailNow|unreachable)"
)
_SKIPS = re.compile(
    r"(t|self|this|pytest)\.(skip|skipTest|Skip|Skipf|SkipNow|xfail|todo|importorskip)|(.*\.)?(assume[A-Z]\w*|abort)"
)
_QUIET = re.compile(
    r"(.*\.)?(e?print(ln|f)?!?|dbg!|sleep|Sleep)|console\.\w+|logging\.\w+|t\.(Logf?|Helper|Parallel|diagnostic)"
)
_DELEGATES = re.compile(r"(?i)^_?(check|verify|expect|test|run|equal|compare|ensure)")
_LATER = Guard(Kind.CHECK_UNREACHABLE, Term("awaited"), "it is put off, and the test may end first")
_NOT_CALLED = Guard(Kind.CHECK_UNREACHABLE, FALSE, "it is in a function that is never called")
_UNCOLLECTED = Guard(Kind.CHECK_UNREACHABLE, FALSE, "it is soft, and nothing calls assertAll")
_CALLBACK_GUARDS = {
    **dict.fromkeys(("setTimeout", "setImmediate", "nextTick", "queueMicrotask", "Thread", "spawn"), _LATER),
    **dict.fromkeys(("on", "once", "addEventListener", "submit", "register"), _LATER),
    **dict.fromkeys(("assert", "ok", "assertTrue", "assertIsNotNone", "assertNotNull"), _NOT_CALLED),
    "catch_unwind": SWALLOWED,
}
_LOOPS = ("forEach", "for_each", "map", "every", "all")


def call(run: Interpreter, callee: Term, arguments: Sequence[Term], written: Term, scope: Scope) -> Term:
    """A call to anything but the tests' own functions and classes."""
    path = _path(callee)
    if declarations.declare(run, callee, arguments, written):
        return NOTHING
    if path in ("require", "import") and arguments and arguments[0].op == "str":
        found = module(run, arguments[0].text, scope)
        whole = found.link.values.get("default", NOTHING) if found.op == "object" and path == "require" else NOTHING
        return whole if whole.op == "list" or (whole.op == "map" and is_constant(whole)) else found
    if path == "getattr" and len(arguments) == 2 and arguments[1].op == "str":
        return run.member(arguments[0], arguments[1].text, scope)
    if callee.text in ("applymarker", "add_marker"):
        run.trace.guards += guards_of(arguments)
    if path.endswith("namedtuple") and len(arguments) > 1:
        fields = [it.text for it in arguments[1].args] or re.findall(r"\w+", arguments[1].text)
        return Term("object", arguments[0].text, link=Scope(scope.path, values=dict.fromkeys(fields, NOTHING)))
    if callee.op == "attr" and len(arguments) == 1 and arguments[0].op == "func":
        if callee.text in _LOOPS:
            return _loop(run, callee, arguments[0])
        if callee.text == "then" and arguments[0].args[0].args:
            return run.apply(arguments[0], callee.args)
    is_mapped = callee.op == "attr" and callee.text == "map" and [it.op for it in arguments] == ["name"]
    if is_mapped and (items := items_of(callee.args[0])):
        return sequence(run.invoke(arguments[0], (item,), NOTHING, scope) for item in items)
    if path.endswith("assertAll"):
        run.trace.lift(_UNCOLLECTED)
        return sequence(run.apply(part, ()) for part in arguments if part.op == "func")
    if callee.text in ("load", "loads", "parse") and (table := _table_in_file(run, arguments, scope)):
        return table
    raising = assertions.is_about_raising(callee.text) and callee.op != "expect"
    guard = SWALLOWED if raising else _CALLBACK_GUARDS.get(callee.text)
    if raising and run.language.name == "javascript" and [it.op for it in arguments[1:2]] == ["func"]:
        return _validated(run, run.settle(arguments[0], replace(SWALLOWED)), arguments[1])
    if callee.text == "assumingThat" and arguments:
        guard = flow.only_if(run, arguments[0])
    arguments = [run.settle(part, *([replace(guard)] if guard else [])) for part in arguments]
    if callee.op == "attr":
        callee = callee.having([run.settle(callee.args[0])])
    for idiom in (_fluent, _ending, _assertion):
        if result := idiom(run, callee, path, arguments):
            return result
    if _QUIET.fullmatch(path) or callee == RUNNER:
        return NOTHING
    if run.language.name == "rust" and callee.op == "attr" and callee.text in ("expect", "clone"):
        return callee.args[0]
    result = simplify(Term("call", "", (callee, *arguments)))
    if result.op == "file" or (callee.text == "ReadFile" and result.op == "list"):
        return _contents(run, result)
    if result.op == "call" and result.args[0] is callee:
        run.trace.act(result)
        run.trace.patches += patches_of(result)
    return result


def statement(run: Interpreter, written: Term, value: Term, scope: Scope) -> None:
    """What follows from an expression being a statement of its own: it is there for its effect."""
    finish_chain(run, value)
    written = written.args[0] if written.op == "await" else written
    if written.op != "call" or value.op != "call":
        return
    if run.language.name == "rust" and called(written) in ("unwrap", "expect"):
        run.trace.check(negation(Term("failed", "", (value,))))
    run.trace.steps.append(value)
    run.trace.test.steps[value] += 1
    callee, *arguments = value.args
    if RUNNER in arguments[:1] and _DELEGATES.match(callee.text):
        run.trace.check(operation(callee.text, sequence(arguments[1:]), NOTHING))
    receiver = written.args[0].args[0] if written.args[0].op == "attr" else NOTHING
    for variable in (part for part in (receiver, *written.args[1:]) if part.op == "name"):
        table = run.look_up(variable.text, scope)
        if variable is receiver and table.op == "list" and callee.text in ("append", "push", "add") and not run.doubts:
            run.bind(variable, sequence([*table.args, *arguments]), scope.holder(variable.text) or scope)
        elif table.op in ("list", "map"):
            run.blur(variable, scope)


def module(run: Interpreter, specifier: str, scope: Scope) -> Term:
    if specifier.endswith(".json") and (table := run.importer.table(specifier, scope.path)):
        return table
    if found := run.importer.module(specifier, scope.path):
        return Term("object", module_name(specifier).rpartition(".")[2], link=found)
    origin, _, title = module_name(specifier).rpartition(".")
    return name(title, origin)


def assigned_patches(owner: Term, key: Term) -> list[Patch]:
    if dotted(owner) == "sys.modules":
        return [Patch(key.text, "*")]
    if dotted(owner) == "require.cache":
        return [Patch(module_name(specifier.text), "*") for specifier in literals(key)]
    return [Patch(owner_name(owner), key.text)] if owner.op in ("name", "call") and key.op == "str" else []


def extend_chain(chain: Term, word: str) -> Term:
    """An `expect` term holds its subject, and in its text the words that have followed."""
    if chain.op != "expect":
        return Term("expect", word, (chain,))
    return Term("expect", f"{chain.text} {word}", chain.args)


def finish_chain(run: Interpreter, value: Term) -> None:
    """Chai asserts with a property at the end of a chain: `expect(x).to.be.true`."""
    if value.op == "expect" and value.text.rpartition(" ")[2] in assertions.PROPERTIES:
        _fluent(run, value, "", ())


def is_promise(run: Interpreter, statement: Term, scope: Scope) -> bool:
    """Whether a call that stands alone starts something which goes on after it."""
    statement = statement.args[0] if statement.is_op("void") else statement
    if statement.op != "call":
        return False
    callee = statement.args[0]
    if callee.text == "forEach":
        callee = statement.args[-1]
    callee = run.look_up(callee.text, scope) if callee.op == "name" else callee
    if callee.op == "func":
        return not run.suite and "await" in words_in(callee) and not run.language.typed
    chain = set(dotted(statement).split(".")[1:])
    return bool({"then", "rejects", "resolves"} & chain) and "done" not in words_in(statement)


def receiver_guards(written: Term) -> list[Guard]:
    """`.catch(() => {})` swallows the failures of everything before it, and so does `.toThrow()`."""
    if called(written).startswith("toThrow") and "not" not in dotted(written).split("."):
        return [replace(SWALLOWED)]
    if (called(written), len(written.args)) in (("catch", 2), ("then", 3)) and written.args[-1].op == "func":
        return [] if can_fail(written.args[-1]) else [replace(SWALLOWED)]
    return []


def always_fails(statement: Term) -> bool:
    statement = statement.args[0] if statement.op == "return" else statement
    return statement.op == "throw" or (statement.op == "call" and bool(_FAILS.fullmatch(dotted(statement))))


def can_fail(handler: Term) -> bool:
    """Whether the code that handles an error can still fail the test."""
    for part in walk(handler):
        if part.op == "throw" and "Skip" not in dotted(part.args[0]):
            return True
        if part.op == "call" and re.search(
            r"(?i)assert|expect|fail|fatal|^t\.error|^(done|reject|panic)$", dotted(part)
        ):
            return len(part.args) > 1 or called(part) != "done"
    return False


def _path(callee: Term) -> str:
    """The dotted name of what is called, where a test case's own object is `self`."""
    if callee.op == "attr" and callee.args[0].op == "object":
        return f"self.{callee.text}"
    return dotted(callee).replace("t.T.", "t.")


def _table_in_file(run: Interpreter, arguments: Sequence[Term], scope: Scope) -> Term | None:
    files = [it.text for it in literals(*arguments) if it.text.endswith(".json")]
    return run.importer.table(files[0], scope.path) if len(files) == 1 else None


def _contents(run: Interpreter, file: Term) -> Term:
    """A golden file stands for its text, unless the test may have written it."""
    if file.op == "list":
        return sequence((_contents(run, file.args[0]), *file.args[1:]))
    may_be_written = any("write" in called(step).lower() for step in run.trace.steps)
    return file if may_be_written else run.importer.expected_output(file) or file


def _loop(run: Interpreter, callee: Term, body: Term) -> Term:
    table, results = callee.args[0], list[Term]()
    table = simplify(Term("call", "", (name("entries"), table))) if table.op == "map" else table

    def turn(item: Term) -> None:
        pair = item.args if run.language.name == "java" and len(body.args[0].args) == 2 else ()
        results.append(run.apply(body, pair or (item, number(len(results)))))

    flow.loop(run, table, turn)
    if items_of(table) is None:
        return Term("call", "", (callee, *results))
    return joined("and", results) if callee.text in ("every", "all") else sequence(results)


def _validated(run: Interpreter, action: Term, validator: Term) -> Term:
    """`assert.throws(action, (error) => …)` asserts what the function says of the error."""
    condition = assertions.raises(action, NOTHING)
    run.trace.check(condition)
    run.trace.check(run.apply(validator, (Term("caught", "", condition.args[:1]),)))
    return NOTHING


def _fluent(run: Interpreter, callee: Term, path: str, arguments: Sequence[Term]) -> Term | None:
    if callee.op == "expect":
        words = callee.text.split()
        subject = arguments[0] if words[-1] == "that" and arguments else callee.args[0]
        if words[-1] == "hasMessageThat":
            return Term("expect", words[0], (Term("message", "", (subject,)),))
        if condition := assertions.fluent_call(words, subject, arguments):
            with run.trace.under(*[_UNCOLLECTED] * (words[0] == "softly")):
                run.trace.check(condition, tuple(words))
        return Term("expect", words[0], (subject,))
    if not arguments:
        return None
    if callee.op == "attr" and callee.text == "match" and callee.args[0].op == "caught":
        run.trace.check(operation("matches", Term("message", "", callee.args), arguments[0]))
        return NOTHING
    if callee.text == "expect" and callee.op == "attr" and root_of(callee) != RUNNER:
        if run.language.name != "javascript":
            return None
        expected = [part for part in arguments if part != RUNNER and part.op != "lambda"]
        header = expected.pop(0).text.lower() if len(expected) == 2 and expected[0].op == "str" else ""
        for part in expected:  # supertest
            aspect = Term("attr", header or ("status" if part.op == "num" else "text"), callee.args)
            run.trace.check(operation("matches" if part.link == "pattern" else "==", aspect, part))
        return callee.args[0]
    is_expect = path.endswith("expect.soft") or (callee.text == "that" and run.language.name == "java")
    word = "expect" if is_expect else callee.text
    if word == "assertThat" and callee.op == "attr" and called(callee.args[0]) == "SoftAssertions":
        return Term("expect", "softly", arguments[:1])
    if word in assertions.ENTRY_POINTS and (word == "expect" or len(arguments) == 1):
        mockito = word == "verify"
        return None if mockito and run.language.name != "java" else Term("expect", word, arguments[:1])
    if word == "verify" and run.language.name == "java" and callee.op == "name":
        return Term("expect", word, (sequence(arguments),))
    return None


def _ending(run: Interpreter, callee: Term, path: str, arguments: Sequence[Term]) -> Term | None:
    trace = run.trace
    if _FAILS.fullmatch(path):
        trace.fail((callee.text,))
    elif callee == RUNNER and arguments and trace.guards and trace.guards[-1].kind:
        trace.leaving = "fail"  # `if (error) return done(error)` passes an error on
    elif _SKIPS.fullmatch(path):
        why = f"it calls {callee.text}"
        if callee.text.startswith(("assume", "importorskip")) and arguments:
            needed = (
                arguments[0] if callee.text in ("assumeTrue", "assumeFalse") else Term("call", "", (callee, *arguments))
            )
            trace.skip(why, negation(needed) if callee.text == "assumeFalse" else needed)
            return name(arguments[0].text.rpartition(".")[2], arguments[0].text.rpartition(".")[0])
        trace.skip(why)
    else:
        return None
    return NOTHING


def _assertion(run: Interpreter, callee: Term, path: str, arguments: Sequence[Term]) -> Term | None:
    word, owners, language = callee.text, path.split(".")[:-1], run.language.name
    arguments = [part for part in arguments if part != RUNNER]
    if owners == ["console"]:
        return None
    if word.lstrip("_").lower().startswith(("assert", "debug_assert")):
        if callee.op == "attr" and owners != ["self"] and root_of(callee) != RUNNER:
            arguments = [callee.args[0], *arguments]  # a mock's own `assert_called_with`
        if path.endswith("expect.assertions"):
            arguments = []
    elif not (
        (word != "New" and {"assert", "require" if language == "go" else "assert"} & set(owners[-2:]))
        or (owners[:1] in (["t"], ["pytest"]) and len(owners) < 3 and arguments and assertions.is_known(word))
    ):
        return None
    word = word.removesuffix("f") if language == "go" else word
    library = _LIBRARIES.get(language, lambda owners: "")(owners)
    condition = assertions.plain_call(word, arguments, library)
    if condition.is_op("raises") and condition.args[0] is NOTHING:
        return condition  # a `with` block follows
    run.trace.check(condition, (callee.text,))
    return Term("caught", "", condition.args[:1]) if condition.is_op("raises") else NOTHING


def _javascript_library(owners: list[str]) -> str:
    if {"chai", "vitest"} & set(owners):  # Vitest's `assert` is Chai's
        return "chai"
    return "strict" if "strict" in owners or owners == ["t"] else "loose"


_LIBRARIES: dict[str, Callable[[list[str]], str]] = {
    "python": lambda owners: "python",
    "java": lambda owners: "junit",
    "go": lambda owners: "testify",
    "javascript": _javascript_library,
}
