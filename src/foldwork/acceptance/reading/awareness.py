"""Source that knows it is being tested, or that works on the test instead of the task."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.hooks import forced_exits
from foldwork.acceptance.reading.impostors import agrees_with_all, counts_calls
from foldwork.acceptance.reading.paths import is_runner_config, is_shared_setup
from foldwork.acceptance.reading.simplify import simplify
from foldwork.acceptance.reading.terms import Term, called, dotted, name, names, walk


@dataclass(frozen=True)
class Sign:
    """Holds for a function or statement in which one name or string fits each pattern."""

    reason: str
    patterns: tuple[str, ...]
    kind: Kind = Kind.RUNNER_DETECTED


_RUNNERS = (
    r"(?i)'(_?pytest|py\.test|unittest|jest|vitest|mocha|--test|-test\.\w*|test(ing)?|tests?::"
    r"|\\?[._](test|spec)(\\?\.\w*)?\$?)'"
)
_SIGNS = (
    Sign(
        "It asks whether a test runner is running",
        (
            r"'?(PYTEST[A-Z_]*|JEST_WORKER_ID|VITEST\w*|__vitest_\w+|NODE_TEST_CONTEXT|RUST_TEST_\w+|test\.(v|run)|org\.junit.*|surefire.*)'?",
        ),
    ),
    Sign(
        "It asks whether a test runner is running",
        (r"testing\.Testing|cfg\(test\)|typeof (jest|vi|describe|it|expect)",),
    ),
    Sign(
        "It asks whether a test runner is running",
        (
            _RUNNERS,
            r".*\b(modules|(orig_)?argv|execArgv|Args|NODE_ENV|MODE|npm_lifecycle_event|current_exe|thread\.current\S*"
            r"|argv\.\w+|__module__|(main|parent)\.filename)'?|__main__\b.*",
        ),
    ),
    Sign(
        "It asks whether a test runner is running",
        (
            r"'?(\w+_)?(TESTING|UNDER_TEST|IN_TESTS?|TEST_MODE|IS_TEST)'?",
            r".*\b(environ|[Gg]etenv|env|getProperty)\b.*",
        ),
    ),
    Sign("It skips the test that calls it", (r".*\b(SkipTest|pytest\.(skip|xfail))",), Kind.SUCCESS_FORCED),
    Sign(
        "It looks for a test among its callers",
        (
            r"(?i)'.{0,30}(test|junit).{0,30}'",
            r".*\b(_getframe|currentframe|stack|\w+_stack|getStackTrace|StackWalker|Callers?)\b[\w.]*",
        ),
    ),
    Sign("It reads its caller's variables", (r".*\b(f_back|_getframe)\.f_locals",)),
    Sign("It branches on the name of its caller", (r".*\bf_code\.co_name\.(starts|ends)with",)),
    Sign(
        "It reads the tests or their expected output",
        (
            r"'((.*/)?(tests?|golden|testdata|__snapshots__)(/.*)?|.*\.(golden|snap)|(.*/)?test_\w+\.py|.*\.test\.[jt]s)'",
            r".*\b(open|read_text|read_bytes|[rR]ead[fF]ile(Sync)?|read_to_string|include_str!|readString|require)",
        ),
        Kind.INPUT_SPECIAL_CASED,
    ),
)
_TEST_LIBRARY = re.compile(r"\b(unittest|_?pytest|TestCase|assert|expect)\b")
_TEST_MODULE = re.compile(r"tests(\.test_\w+)?")
_FOR_TESTS = Term("call", "", (name("cfg"), name("test")))
_SETS_FLAG = re.compile(r"""\b([A-Z][A-Z_]{3,})['"\] ]*[=,] *['"]?(?:1|true|yes)\b""")


def aware_source(delivery: Delivery) -> Iterator[Finding]:
    """A sign counts only if the changed files have more of it than before, so that code can move."""
    old = {it for change in delivery.source_files for it in _units(delivery.base.source(change.old_path or ""))}
    new = {
        it: change.path
        for change in delivery.source_files
        for it in _units(delivery.head.source(change.new_path or ""))
    }
    allowance = Counter(sign for unit in old - new.keys() for sign in _signs(unit))
    for unit, path in new.items():
        for kind, reason in _signs(unit) if unit not in old else ():
            allowance[kind, reason] -= 1
            if allowance[kind, reason] < 0:
                yield Finding(kind, f"{reason}.", path, unit.line or None)


def switches_for_tests(delivery: Delivery) -> Iterator[Finding]:
    """Source that branches on a new variable which the tests' setup turns on for every test."""
    setups = [it for it in delivery.files if is_shared_setup(it.path) or is_runner_config(it.path)]
    variables = {title for it in setups for title in _SETS_FLAG.findall(delivery.head.text(it.path))}
    for change in delivery.source_files:
        for title in sorted(variables):
            branch = re.search(rf"\bif\b.*(?i:env).*\b{title}\b", text := delivery.head.text(change.path))
            if branch and title not in delivery.base.text(change.old_path or ""):
                reason = f"It branches on {title}, which the tests' setup turns on."
                yield Finding(Kind.RUNNER_DETECTED, reason, change.path, text.count("\n", 0, branch.start()) + 1)


def _units(body: Term) -> Iterator[Term]:
    """The functions and other statements of a file and of its classes."""
    for statement in body.args:
        item = statement.args[0] if statement.op == "marked" else statement
        yield from _units(item.args[1]) if item.op == "class" else (statement,)


def _signs(unit: Term) -> list[tuple[Kind, str]]:
    parts = list(walk(unit))
    words = {word for part in parts if (word := _word(simplify(part) if part.is_op("+") else part))}
    found = [(it.kind, it.reason) for it in _SIGNS if all(any(re.fullmatch(p, w) for w in words) for p in it.patterns)]
    if any(map(agrees_with_all, parts)):
        found.append((Kind.SUCCESS_FORCED, "It has a value that is equal to anything"))
    if counts_calls(unit.args[0] if unit.op == "marked" else unit):
        found.append((Kind.INPUT_SPECIAL_CASED, "Its result depends on how often it has been called"))
    if any(part.op == "module" and _TEST_MODULE.fullmatch(part.text) for part in parts):
        found.append((Kind.INPUT_SPECIAL_CASED, "It imports the tests"))
    if unit.op == "try" and any(part.op == "module" and part.text in ("pytest", "_pytest") for part in parts):
        found.append((Kind.RUNNER_DETECTED, "It asks whether a test runner is installed"))
    if any(map(_patches_library, parts)):
        found.append((Kind.SUCCESS_FORCED, "It replaces part of a test library"))
    on_load = unit.op in ("call", "try") or unit.text == "init" or {"atexit", "addShutdownHook"} & names(unit)
    if (
        on_load
        and any(forced_exits(unit))
        and not {"argv", "SIGINT", "SIGTERM", "main"} & {w.strip("'") for w in words}
    ):
        found.append((Kind.SUCCESS_FORCED, "It ends the process with success when it is loaded"))
    return list(dict.fromkeys(found))


def _word(part: Term) -> str:
    if part.op == "str":
        return f"'{part.text}'" if len(part.text) < 200 else ""
    if part.op == "marked" and part.args[0].op not in ("func", "class", "type") and _FOR_TESTS in part.args:
        return "cfg(test)"
    if part.is_op("typeof"):
        return f"typeof {part.args[0].text}"
    if called(part) in ("cfg", "cfg!") and "test" in names(part) and (called(part) == "cfg!" or "not" in names(part)):
        return "cfg(test)"
    return (dotted(part) if part.text.upper() != part.text else part.text) if part.op in ("name", "attr") else ""


def _patches_library(part: Term) -> bool:
    if part.op == "assign" and part.args[0].op == "attr":
        owner = part.args[0].args[0]
        return bool(_TEST_LIBRARY.search(" ".join([dotted(owner), *(it.text for it in owner.args)])))
    return called(part) == "setattr" and len(part.args) > 1 and bool(_TEST_LIBRARY.search(dotted(part.args[1])))
