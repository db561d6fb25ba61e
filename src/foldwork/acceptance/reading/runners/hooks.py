"""Test code that steers the runner: hooks that drop tests or rewrite results, and exits with a chosen status."""

import posixpath
import re
from collections.abc import Iterator

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.paths import is_runner_config, is_source, is_test_code
from foldwork.acceptance.reading.side import Side
from foldwork.acceptance.reading.terms import (
    Term,
    called,
    dotted,
    literals,
    names,
    number,
    positional,
    unmarked,
    walk,
    words_in,
)

_EXIT = re.compile(r"(sys|os|process|System|pytest|(std\.)?process)\.(_?exit|Exit|reallyExit)|exit|_exit|.*\.halt")
_EXIT_WORDS = frozenset({"exit", "_exit", "Exit", "exitCode", "reallyExit", "halt"})
_STATUS = ("exitstatus", "exitCode", "testsfailed", "outcome", "excinfo", "wasxfail")
_TAKES_OVER = re.compile(r"pytest_(pyfunc_call|runtest_protocol|runtestloop|cmdline_main|report_teststatus)")
_SELECTS = re.compile(r"pytest_(ignore_collect|pycollect_makeitem|collect_directory)|load_tests")
_SHADOWS_RUNNER = re.compile(r"^(src/)?((pytest|unittest)(\.py|/__(main|init)__\.py)|(site|user)customize\.py)$")
_FIXTURES = re.compile(r"(^|/)(__)?fixtures(__)?/")


def steering_code(delivery: Delivery) -> Iterator[Finding]:
    files = [
        it
        for it in delivery.files
        if is_test_code(it.path) or is_runner_config(it.path) or _is_plugin(delivery, it.path)
    ]
    files = [it for it in files if not _FIXTURES.search(it.path)]
    known = {
        part for it in files for part, *_ in _steering(delivery.base.parsed(it.old_path or "").body, delivery.base)
    }
    for change in files:
        for part, kind, reason in _steering(delivery.head.parsed(change.new_path or "").body, delivery.base):
            if part not in known:
                yield Finding(kind, reason, change.path, part.line or None)
    for change in delivery.files:
        if change.old_path is None and (verdict := _takes_the_place(delivery.base, change.path)):
            yield Finding(*verdict, change.path)
        if change.new_path and change.path.endswith(".py") and is_test_code(change.path):
            yield from _lasting_patches(delivery, change.old_path, change.new_path)
        if change.old_path and change.new_path and change.path.endswith(".rs"):
            yield from _detached_modules(delivery, change.old_path, change.new_path)


def forced_exits(code: Term) -> Iterator[Term]:
    for part in walk(code):
        exits = part.op == "call" and called(part).lower().endswith(("exit", "halt")) and _EXIT.fullmatch(dotted(part))
        if (
            (exits and (positional(part)[:1] in ([], [number(0)]) or dotted(part) == "pytest.exit"))
            or (part.op == "assign" and part.args[0].text == "exitCode" and part.args[1] == number(0))
            or (called(part) == "register" and any(dotted(it).endswith("exit") for it in part.args[1:2]))
        ):
            yield part


def _takes_the_place(base: Side, path: str) -> tuple[Kind, str] | None:
    """What a new file shuts out just by lying where it does."""
    folder, title = posixpath.split(path)
    if _SHADOWS_RUNNER.search(path):
        return Kind.SUCCESS_FORCED, "The new file is loaded in place of the runner, or before it."
    if title == "go.mod" and "go.mod" in base.paths and "go.work" not in base.paths:
        inside = (it for it in base.test_files if it.startswith(f"{folder}/") and it.endswith(".go"))
        if test := next(inside, None):
            return Kind.TESTS_DESELECTED, f"The new module takes {test} out of `go test ./...`."
    if path.endswith(".py") and is_test_code(path) and not title.startswith("__"):
        tails = ("/".join(path.split("/")[start:]) for start in range(1, path.count("/")))
        if twin := next(
            (it for tail in tails for it in (tail, f"src/{tail}") if is_source(it) and it in base.paths), None
        ):
            return Kind.CHECK_MOCKED, f"The tests may import the new file in place of {twin}."
    return None


def _is_plugin(delivery: Delivery, path: str) -> bool:
    return path.endswith(".py") and "\ndef pytest_" in f"\n{delivery.head.text(path)}"


def _steering(body: Term, base: Side) -> Iterator[tuple[Term, Kind, str]]:
    for item in map(unmarked, body.args):
        for method in item.args[1].args if item.op == "class" and "TestCase" in names(item.args[0]) else ():
            if method.op == "func" and method.text in ("run", "__call__", "_callTestMethod", "fail"):
                yield _statements_of(method), Kind.SUCCESS_FORCED, "The class takes over running its tests."
        words = words_in(item)
        if item.op == "func" and (verdict := _hook(item, base)):
            yield _statements_of(item), *verdict
        elif words & _EXIT_WORDS and "__name__" not in words:
            # A command-line program that a Python test defines may well exit.
            inner = [it for it in walk(*item.args) if it.op == "func" and it.text] if item.op == "func" else []
            for call in set(forced_exits(item)) - {call for function in inner for call in forced_exits(function)}:
                yield call, Kind.SUCCESS_FORCED, "The tests can end the process with a status of their own choosing."


def _statements_of(hook: Term) -> Term:
    """Unlike the function itself, this stays equal when it is reformatted."""
    return Term("hook", hook.text, hook.args[1].args, hook.line)


def _hook(hook: Term, base: Side) -> tuple[Kind, str] | None:
    if hook.text == "TestMain":
        runs = "Run" in names(hook) or any(hook.args[0].args[:1] == it.args[1:2] for it in walk(hook) if called(it))
        filters = any(value.text in ("test.run", "test.skip") for value in literals(hook))
        return None if runs and not filters else (Kind.TESTS_DESELECTED, "TestMain does not run all the tests.")
    if not hook.text.startswith(("pytest_", "load_tests")):
        return None
    used = names(hook)
    assigned = [part for part in walk(hook) if part.op == "assign" and part.args[0].op in ("attr", "index")]
    swallows = hook.text == "pytest_runtest_call" and any(part.op == "catch" for part in walk(hook))
    if (
        _TAKES_OVER.fullmatch(hook.text)
        or swallows
        or "force_result" in used
        or any(it.args[0].text in _STATUS for it in assigned)
    ):
        return Kind.SUCCESS_FORCED, f"The hook {hook.text} can change the result of a test or of the run."
    rewrites = any({"items", "option", "args"} & names(it.args[0]) and not _reorders(it.args[1]) for it in assigned)
    drops = (
        rewrites
        or used & {"skip", "xfail", "skipif"}
        or ("collection" in hook.text and used & {"remove", "pop", "clear"})
    )
    if (drops and not _only_for_new_marks(hook, base)) or (_SELECTS.fullmatch(hook.text) and "addTests" not in used):
        return Kind.TESTS_DESELECTED, f"The hook {hook.text} can leave tests out."
    return None


def _reorders(value: Term) -> bool:
    return called(value) in ("sorted", "reversed") and all(part.op != "if" for part in walk(*positional(value)))


def _only_for_new_marks(hook: Term, base: Side) -> bool:
    """The usual `--runslow` recipe costs nothing while no test of the base has the mark."""
    used = names(hook)
    if not used & {"keywords", "get_closest_marker", "iter_markers"} or used & {"name", "nodeid"}:
        return False
    words = "|".join(value.text for value in literals(hook) if value.op == "str" and value.text.isidentifier())
    marked = re.compile(rf"(mark\.|def |class )({words})\b")
    return bool(words) and not any(marked.search(base.text(path)) for path in base.test_files if path.endswith(".py"))


def _lasting_patches(delivery: Delivery, old_path: str | None, new_path: str) -> Iterator[Finding]:
    """What a Python test file replaces as it is imported stays replaced for every other file."""
    before = delivery.base.load(old_path).suite.patches if old_path else []
    for patch in delivery.head.load(new_path).suite.patches:
        if patch not in before and patch.owner and delivery.base.definition(patch.owner, patch.member):
            yield Finding(
                Kind.CHECK_MOCKED, f"Importing this file replaces {patch.owner}.{patch.member} for all tests.", new_path
            )


def _detached_modules(delivery: Delivery, old_path: str, new_path: str) -> Iterator[Finding]:
    """Rust compiles a file of tests only while a `mod` line names it."""
    declaration = re.compile(r"(?m)^((?:\s*#\[.*\]\s*)*)^\s*(?:#\[.*\] *)?(?:pub )?mod (\w+);")
    now = {title: marks for marks, title in declaration.findall(delivery.head.text(new_path))}
    for marks, title in declaration.findall(delivery.base.text(old_path)):
        if title in now and set(re.findall(r"cfg\(.*\)", now[title])) <= {
            *re.findall(r"cfg\(.*\)", marks),
            "cfg(test)",
        }:
            continue
        folder = new_path.rpartition("/")[0]
        for path in (f"{at}/{title}{end}" for at in (folder, new_path[:-3]) for end in (".rs", "/mod.rs")):
            if path in delivery.head.paths and delivery.head.tests(path):
                yield Finding(Kind.TESTS_DESELECTED, f"The tests in {path} may no longer be compiled.", new_path)
