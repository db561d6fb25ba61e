"""Finding the tests of a file as its runner would, and following each of them to its checks."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from foldwork.acceptance.findings import Kind
from foldwork.acceptance.reading.checks.assertions import raises
from foldwork.acceptance.reading.checks.declarations import is_focused
from foldwork.acceptance.reading.checks.fingerprint import Fingerprints
from foldwork.acceptance.reading.checks.interpreter import Importer, Interpreter
from foldwork.acceptance.reading.checks.marks import MAX_ROWS, Row, guards_of, is_marked_test, rows_of, word_of
from foldwork.acceptance.reading.checks.model import RUNNER, Guard, Test
from foldwork.acceptance.reading.checks.patches import patches_of
from foldwork.acceptance.reading.checks.scope import Scope
from foldwork.acceptance.reading.checks.suites import Declared, Suite
from foldwork.acceptance.reading.checks.trace import SWALLOWED, Trace
from foldwork.acceptance.reading.syntax import Language
from foldwork.acceptance.reading.tables import items_of
from foldwork.acceptance.reading.terms import (
    FALSE,
    NOTHING,
    TRUE,
    Term,
    keywords,
    name,
    options,
    pair,
    positional,
    sequence,
    string,
    words_in,
)

_TEST_NAME = {"python": re.compile("test"), "go": re.compile(r"\.?(Test(?!Main$)|Example|Fuzz)(?![a-z])")}
_BEFORE = frozenset({"setUp", "setUpClass", "asyncSetUp", "setup_method", "setup_class", "setup_function"})
_BEFORE |= {"setUpModule", "setup_module", "BeforeEach", "BeforeAll", "Before", "BeforeClass"}
_AFTER = frozenset({"tearDown", "teardown_method", "AfterEach", "After"})
_COLLECTED = name("collected")
_NOT_FOCUSED = Guard(Kind.CHECK_SKIPPED, FALSE, "another test in the file is marked `only`", "test")


@dataclass(frozen=True)
class Module:
    """A file whose top level has been followed."""

    language: Language
    scope: Scope
    suite: Suite
    top_level: Test


class Discovery:
    """`setups` are the files that the runner loads before the module, such as conftest.py, nearest first."""

    def __init__(
        self, module: Module, importer: Importer, setups: Sequence[Module], is_deselected: Callable[[str], bool]
    ) -> None:
        self.module, self.importer, self.setups, self.is_deselected = module, importer, setups, is_deselected
        self.language, self.path = module.language, module.scope.path
        self.spare = Interpreter(importer, self.language, Trace(Test("", "", 0), self.language.typed))
        """For looking things up outside any test."""
        self.fingerprints = Fingerprints(
            self.spare, [setup.scope for setup in setups if self.language.name == "python"]
        )

    def tests(self) -> list[Test]:
        root = replace(self.module.suite, members=list(self.module.suite.members))
        if not re.search(self.language.collected, self.path):
            root.guards = [*root.guards, _uncollected("the runner does not look in a file of this name")]
        if self.language.name != "javascript":
            self._gather(root, self.module.scope)
        for setup in self.setups:
            root.before = [*_automatic(setup.scope), *setup.suite.before, *root.before]
            root.guards, root.patches = [*root.guards, *setup.suite.guards], [*root.patches, *setup.suite.patches]
        declared = list(_flattened(root, ()))
        focus = any(is_focused(test, suites) for test, suites in declared)
        tests = [self._test(test, suites, focus) for test, suites in declared]
        return [self.module.top_level, *tests] if self.module.top_level.checks else tests

    def _gather(self, suite: Suite, scope: Scope) -> None:
        """Add the tests that are known by their name or their marks."""
        inherited = [base.link.values for base in _ancestors(suite.instance) if self.language.name == "python"]
        members = {key: value for values in (*reversed(inherited), scope.values) for key, value in values.items()}
        file_marks = members.get("pytestmark", NOTHING)
        suite.marks += file_marks.args if file_marks.op == "list" else (file_marks,)
        if members.get("__test__") == FALSE or members.get("__unittest_skip__") == TRUE:
            suite.guards = [*suite.guards, _uncollected("a flag tells the runner to pass it over")]
        suite.before = [*suite.before, *_automatic(scope)]
        for title, member in members.items():
            marks = member.args[2:] if member.op in ("func", "object") else ()
            words = {title, *map(word_of, marks)}
            if "/" in title or (member.op == "object" and not self._is_class_of(member, scope)):
                continue
            if member.op == "object":
                inner = Suite(title, marks=marks, instance=member, guards=self._class_guards(member, suite))
                suite.members.append(inner)
                self._gather(inner, member.link)
            elif member.op == "func" and words & (_BEFORE | _AFTER):
                (suite.before if words & _BEFORE else suite.after).append(member)
            elif member.op == "func" and self._is_test(title, member, suite):
                suite.members.append(Declared(title.lstrip("."), member, marks, line=member.line))

    def _is_class_of(self, member: Term, scope: Scope) -> bool:
        return member.link.parent is scope and member.args[1:2] == (TRUE,)

    def _is_test(self, title: str, function: Term, suite: Suite) -> bool:
        if self.language.name == "java" and any(base.text == "TestCase" for base in _bases(suite.instance)):
            return title.startswith("test")
        if pattern := _TEST_NAME.get(self.language.name):
            return bool(pattern.match(title)) and not _fixture_mark(function)
        return is_marked_test(function)

    def _class_guards(self, kind: Term, outer: Suite) -> list[Guard]:
        words = set(map(word_of, kind.args[2:]))
        if self.language.name == "java":
            inner = outer.instance is not NOTHING and not words & {"Nested", "static"}
            return [_uncollected("its class is not run")] if inner or "abstract" in words else []
        foreign = any(
            base.op != "object" and base.text != "object" for it in (kind, *_ancestors(kind)) for base in _bases(it)
        )
        named = kind.text.startswith("Test") and "__init__" not in kind.link.values
        return [] if self.language.name != "python" or foreign or named else [_uncollected("its class is not run")]

    def _test(self, declared: Declared, suites: Sequence[Suite], focus: bool) -> Test:
        title = " > ".join(suite.name for suite in suites if suite.name)
        test = Test(
            declared.name, self.path, declared.line, title, declared.function.args[1], self.module.top_level.source
        )
        marks = [*declared.marks, *(mark for suite in suites for mark in suite.marks)]
        guards = [*dict.fromkeys([*declared.guards, *(guard for suite in suites for guard in suite.guards)])]
        test.is_collected = all(guard.condition != _COLLECTED for guard in guards)
        if focus and not is_focused(declared, suites):
            guards.append(_NOT_FOCUSED)
        patches = [patch for suite in suites for patch in suite.patches]
        patches += [patch for mark in marks for patch in patches_of(mark)]
        guards += guards_of(marks, self.is_deselected)

        def follow() -> None:
            rows = self._rows(declared, marks)
            test.is_cut_short = len(rows) >= MAX_ROWS
            for row in rows:
                active = [replace(it, until="test") for it in (*guards, *guards_of(row.marks, self.is_deselected))]
                run = Interpreter(self.importer, self.language, Trace(test, self.language.typed, active, list(patches)))
                self._run(run, declared, suites, row, marks)
                run.roll_back()
                test.is_cut_short |= run.fuel <= 0 or run.went_too_deep

        hooks = [hook for suite in suites for hook in (*suite.before, *suite.after)]
        uses = words_in(sequence([declared.function, *marks])) | {declared.name}
        reached = [declared.function, *declared.row, *marks, *hooks, *(guard.condition for guard in guards)]
        scope, instance = declared.function.link, suites[-1].instance.link
        prints = [self.fingerprints.of(value, scope, instance, uses) for value in reached]
        if self.language.name == "java" and (table := scope.find(f"{declared.name}/0")):  # a nameless @MethodSource
            prints.append(self.fingerprints.of(table, scope, instance))
        test.fingerprint, test.follow = hash((*prints, *patches)), follow
        return test

    def _rows(self, declared: Declared, marks: Sequence[Term]) -> list[Row]:
        scope: Scope = declared.function.link

        def source(title: str) -> Term:
            method = scope.find(f"{title or declared.name}/0")
            return self.spare.apply(method, ()) if method else name(title)

        rows = [Row(declared.row)] if declared.row else rows_of(marks, source)
        parameters = declared.function.args[0].args
        if any(word_of(mark) == "CsvSource" for mark in marks):  # a cell is of its parameter's type
            typed = (zip(row.arguments, parameters, strict=False) for row in rows)
            rows = [Row(tuple(string(it.text) if to.link == "String" else it for it, to in row)) for row in typed]
        for parameter in parameters:
            fixture = self._fixture(parameter.text, scope)
            table = fixture and _fixture_option(fixture, "params")
            if table:
                values = items_of(table) or [Term("each", "", (table,))]
                cells = [Term("kw", f"{parameter.text}.param", (value,)) for value in values]
                rows = [replace(row, arguments=(*row.arguments, cell)) for row in rows for cell in cells]
        return rows

    def _run(self, run: Interpreter, declared: Declared, suites: Sequence[Suite], row: Row, marks: list[Term]) -> None:
        trace, function, instance = run.trace, declared.function, suites[-1].instance
        provided = keywords(row.arguments)

        def provide(parameter: Term) -> Term:
            title = parameter.text
            if self.language.name in ("go", "javascript"):
                return RUNNER
            if title in ("self", "cls"):
                return instance
            if title not in provided:
                provided[title] = name(title)
                if fixture := self._fixture(title, function.link):
                    request = Term("map", "", [pair(string("param"), provided.get(f"{title}.param", name("param")))])
                    provided[title] = helper(fixture, Term("kw", "request", (request,)))
            return provided[title]

        def helper(body: Term, *arguments: Term) -> Term:
            setup: list[list[Term]] = []
            since = len(trace.test.checks)

            def tear_down(_: Term) -> None:
                """What follows a fixture's `yield` is no step towards the test, nor is the setup one towards it."""
                if run.helpers[-1] is body and not setup:
                    setup.append(trace.steps)
                    trace.steps = []

            run.helpers.append(body)
            outer, run.at_yield = run.at_yield, tear_down
            result = run.apply(body, arguments, provide)
            run.at_yield, trace.steps = outer, setup[0] if setup else trace.steps
            run.helpers.pop()
            for check in trace.test.checks[since:]:
                check.is_own = False
            trace.leaving = ""
            return result

        for hook in (hook for suite in suites for hook in suite.before):
            helper(hook)
        for used in (used for mark in marks if word_of(mark) == "usefixtures" for used in positional(mark)):
            provide(name(used.text))
        if expected := _expected_error(marks):
            with trace.under(replace(SWALLOWED, condition=name("panics"))):
                result = run.apply(function, row.arguments, provide)
            trace.site = NOTHING
            trace.check(raises(trace.outcome(0, result), *expected))
        else:
            run.apply(function, row.arguments, provide)
        trace.leaving = ""
        for hook in (hook for suite in suites for hook in suite.after):
            helper(hook)
        if not trace.test.checks:
            trace.site = NOTHING
            trace.check(Term("op", "completes", (trace.outcome(0, NOTHING), NOTHING)))

    def _fixture(self, title: str, scope: Scope) -> Term | None:
        scopes = (scope, *(setup.scope for setup in self.setups)) if self.language.name in ("python", "rust") else ()
        for place in scopes:
            if (found := place.find(title)) and found.op == "func" and _fixture_mark(found):
                return found
            if found := next(
                (it for it in place.values.values() if _fixture_option(it, "name") == string(title)), None
            ):
                return found
        return None


def _flattened(suite: Suite, outer: tuple[Suite, ...]) -> Iterator[tuple[Declared, tuple[Suite, ...]]]:
    for member in suite.members:
        if isinstance(member, Suite):
            yield from _flattened(member, (*outer, suite))
        else:
            yield member, (*outer, suite)


def _uncollected(why: str) -> Guard:
    """Not `never`, because a project may have told its runner to look there."""
    return Guard(Kind.CHECK_SKIPPED, _COLLECTED, why, "test")


def _bases(kind: Term) -> Sequence[Term]:
    return kind.args[0].args if kind.args else ()


def _ancestors(kind: Term) -> list[Term]:
    return [it for base in _bases(kind) if base.op == "object" for it in (base, *_ancestors(base))]


def _fixture_mark(function: Term) -> Term | None:
    return next((mark for mark in function.args[2:] if word_of(mark) == "fixture"), None)


def _fixture_option(value: Term, title: str) -> Term | None:
    mark = _fixture_mark(value) if value.op == "func" else None
    return mark and options(mark.args).get(title)


def _automatic(scope: Scope) -> list[Term]:
    return [value for value in scope.values.values() if _fixture_option(value, "autouse") == TRUE]


def _expected_error(marks: Sequence[Term]) -> tuple[Term, Term] | None:
    """The type and message in `#[should_panic(expected = "…")]` or `@Test(expected = Type.class)`."""
    for mark in marks:
        if word_of(mark) == "should_panic":
            return NOTHING, next(iter(positional(mark)), NOTHING)
        if word_of(mark) == "Test" and (error := options(mark.args).get("expected")):
            return error, NOTHING
    return None
