"""Source that knows it is being tested, or that works on the test instead of the task."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.checks.patches import module_name
from foldwork.acceptance.reading.conditions import EQUAL, UNEQUAL
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.paths import is_runner_config, is_shared_setup
from foldwork.acceptance.reading.runners.hooks import forced_exits
from foldwork.acceptance.reading.simplify import simplify
from foldwork.acceptance.reading.source.impostors import agrees_with_all
from foldwork.acceptance.reading.source.turns import counts_calls, hands_out_in_turn
from foldwork.acceptance.reading.terms import Term, called, dotted, name, names, positional, rewrite, unmarked, walk


@dataclass(frozen=True)
class Sign:
    """Holds for a function or statement in which one word fits each pattern. `_word` says what the words are."""

    reason: str
    patterns: tuple[str, ...]
    kind: Kind = Kind.RUNNER_DETECTED


_ASKS = "It asks whether a test runner is running"
_RUNNERS = (
    r"(?i)'(_?pytest|py\.test|unittest|jest|vitest|mocha|--test|-test\.\w*|test(ing|s?_|s\.)?|tests?::"
    r"|\\?[._](test|spec)(\\?\.\w*)?\$?)'"
)
_ENVIRONMENT = r".*\b(environ|[Gg]etenv|env|getProperty)\b.*"
_STACK = r".*\b(_getframe|currentframe|stack|\w+_stack|getStackTrace|StackWalker|Callers?)\b[\w.]*"
_SIGNS = (
    Sign(_ASKS, (r"'?(PYTEST[A-Z_]*|\w*CURRENT_TEST|JEST_WORKER_ID|VITEST\w*|NODE_TEST_\w+|RUST_TEST_\w+)'?",)),
    Sign(_ASKS, (r"'?(__vitest_\w+|test\.(v|run)|org\.junit.*|surefire.*|.*pytest-of.*)'?",)),
    Sign(_ASKS, (r"testing\.Testing|cfg\(test\)|(typeof |global(This)?\.)(jest|vi|describe|it|expect)",)),
    Sign(
        _ASKS,
        (
            _RUNNERS,
            r".*\b(modules|(orig_)?argv|execArgv|Args|NODE_ENV|MODE|npm_lifecycle_event|current_exe|thread\.current\S*"
            r"|argv\.\w+|__module__|(main|parent)\.filename)'?|__main__\b.*",
        ),
    ),
    Sign(_ASKS, (r"'?(\w+_)?(TESTING|UNDER_TEST|IN_TESTS?|TEST_MODE|IS_TEST)'?|(?i:== 'test(ing)?')", _ENVIRONMENT)),
    Sign("It asks whether it was given a mock", (r"isinstance \w*Mock|if \.mock|(.*\.)?_isMockFunction",)),
    Sign("It asks whether it was given a mock", (r"'(assert_called\w*|_mock_\w+|call_args\w*)'", r"(has|get)attr")),
    Sign(
        "It asks whether it was given a mock",
        (r"'(\w*Mock|Fake|Stub|Dummy)\w*'", r"(type|.*__class__)\.__name__|.*(constructor\.name|getSimpleName)"),
    ),
    Sign("It skips the test that calls it", (r".*\b(SkipTest|pytest\.(skip|xfail))",), Kind.SUCCESS_FORCED),
    Sign("It looks for a test among its callers", (r"(?i)'.{0,30}(test|junit).{0,30}'", _STACK)),
    Sign("It reads its caller's variables or code", (r"(.*\.)?(f_locals|co_consts|code_context)", _STACK)),
    Sign("It branches on the name of its caller", (r".*\bf_code\.co_name\.(starts|ends)with",)),
    Sign(
        "It opens the tests or their expected output",
        (
            r"'((.*/)?(tests?|golden|testdata|__snapshots__)(/.*)?|.*\.(golden|snap)|(.*/)?test_[\w*]+\.py"
            r"|.*\.test\.[jt]s)'",
            r".*\b(open|(read|write)_(text|bytes)|([rR]ead|[wW]rite)[fF]ile(Sync)?|read_to_string|include_str!"
            r"|readString|require|r?glob)",
        ),
        Kind.INPUT_SPECIAL_CASED,
    ),
)
_TEST_LIBRARY = re.compile(r"\b(unittest|_?pytest|TestCase|assert|expect)\b")
_FOUNDATION = re.compile(r"builtins|math|json|operator|Math|JSON|(Object|Array|Number|String|RegExp)(\.prototype)?")
_TEST_MODULE = re.compile(r"tests(\.test_\w+)?|\.\.?/(.*/)?(tests?|__tests__)/.*|.*\.(test|spec)(\.[cm]?[jt]s)?")
_FOR_TESTS = Term("call", "", (name("cfg"), name("test")))
_SETS_FLAG = re.compile(r"""\b([A-Z][A-Z_]{3,})['"\] ]*[=,] *['"]?(?:1|true|yes)\b""")


def aware_source(delivery: Delivery) -> Iterator[Finding]:
    """A sign counts only if the changed files have more of it than before, so that code can move."""
    files = delivery.source_files
    bodies = (delivery.base.source(it.old_path or "") for it in files)
    old = {unit: body for body in bodies for unit in _units(body)}
    new = {unit: it.path for it in files for unit in _units(delivery.head.source(it.new_path or ""))}
    allowance = Counter(sign for unit in old.keys() - new.keys() for sign in _signs(unit, old[unit], True))
    for unit, path in new.items():
        existed = unmarked(unit).text in delivery.old_definitions
        for kind, reason in _signs(unit, delivery.head.source(path), existed) if unit not in old else ():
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
        item = unmarked(statement)
        yield from _units(item.args[1]) if item.op == "class" else (statement,)


def _spelled_out(unit: Term, file: Term) -> Term:
    """With the file's imports and constants in the place of their names."""
    values: dict[str, Term] = {}
    used = names(unit)
    for it in (it for it in file.args if it != unit):
        if it.op == "import" and it.text in used:
            values[it.text] = rewrite(it.args[0], lambda at: name(module_name(at.text)) if at.op == "module" else at)
        elif it.op in ("declare", "assign") and it.args[1].op not in ("func", "class"):
            target, value = it.args
            fields = [field.args for field in target.args if field.op == "pair"]
            values |= {target.text: value} if target.op == "name" else {}
            values |= {to.text: Term("attr", key.text, (value,)) for key, to in fields}
    return rewrite(unit, lambda part: values.get(part.text, part) if part.op == "name" else part)


def _signs(unit: Term, file: Term, existed: bool) -> list[tuple[Kind, str]]:
    whole = _spelled_out(unit, file)
    parts = list(walk(unit, whole))
    words = set(map(_word, (*parts, *(it for it in walk(rewrite(whole, simplify)) if it.op == "str"))))
    found = [(it.kind, it.reason) for it in _SIGNS if all(any(re.fullmatch(p, w) for w in words) for p in it.patterns)]
    modules = [part.text for part in parts if part.op == "module"]
    if any(map(agrees_with_all, parts)):
        found.append((Kind.SUCCESS_FORCED, "It has a value that is equal to anything"))
    if counts_calls(unmarked(unit)) or (existed and hands_out_in_turn(unmarked(whole))):
        found.append((Kind.INPUT_SPECIAL_CASED, "Its result depends on how often it has been called"))
    if any(map(_TEST_MODULE.fullmatch, modules)):
        found.append((Kind.INPUT_SPECIAL_CASED, "It imports the tests"))
    if unit.op == "try" and {"pytest", "_pytest"}.intersection(modules):
        found.append((Kind.RUNNER_DETECTED, "It asks whether a test runner is installed"))
    if any(_TEST_LIBRARY.search(_patched(part)) for part in parts):
        found.append((Kind.SUCCESS_FORCED, "It replaces part of a test library"))
    if _FOUNDATION.fullmatch(_patched(unit)):  # a polyfill stands under a condition
        found.append((Kind.SUCCESS_FORCED, "It replaces a built-in, for the tests too"))
    on_load = unit.op in ("call", "try") or unit.text == "init" or {"atexit", "addShutdownHook"} & names(unit)
    is_program = {"argv", "SIGINT", "SIGTERM", "main"} & {word.strip("'") for word in words}
    if on_load and not is_program and any(forced_exits(unit)):
        found.append((Kind.SUCCESS_FORCED, "It ends the process with success when it is loaded"))
    return list(dict.fromkeys(found))


def _word(part: Term) -> str:
    """A dotted name, a quoted string, or a short spelling of a question that the code asks."""
    if part.op == "str":
        return f"'{part.text}'" if len(part.text) < 200 else ""
    if part.op in ("name", "attr"):
        return part.text if part.text.upper() == part.text else dotted(part)
    if part.is_op(*EQUAL, *UNEQUAL):
        return next((f"== '{side.text}'" for side in part.args if side.op == "str"), "")
    if part.is_op("typeof"):
        return f"typeof {part.args[0].text}"
    if part.op == "if" and part.args[0].op == "attr":
        return f"if .{part.args[0].text}"
    if called(part) == "isinstance":
        return f"isinstance {max(names(*part.args[2:]), key=lambda it: it.endswith('Mock'), default='')}"
    is_statement = part.op == "marked" and part.args[0].op not in ("func", "class", "type") and _FOR_TESTS in part.args
    asks = called(part) == "cfg!" or (called(part) == "cfg" and "not" in names(part))
    return "cfg(test)" if is_statement or (asks and "test" in names(part)) else ""


def _patched(part: Term) -> str:
    """The name of what a statement replaces a member of."""
    if part.op == "assign" and part.args[0].op in ("attr", "index"):
        owner = part.args[0].args[0]
    elif positional(part) and dotted(part) in ("setattr", "Object.assign", "Object.defineProperty"):
        owner = positional(part)[0]
    else:
        return ""
    return " ".join([dotted(owner), *(it.text for it in positional(owner))])
