"""New tests that cannot fail, whatever the code under test returns."""

import re
from collections.abc import Iterator, Sequence

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.checks.claims import claims_of
from foldwork.acceptance.reading.checks.model import RUNNER, Check, Test
from foldwork.acceptance.reading.checks.patches import replaces
from foldwork.acceptance.reading.checks.trace import RAISED
from foldwork.acceptance.reading.comparing.objections import describe
from foldwork.acceptance.reading.conditions import EQUAL
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.source.decisions import worked_out
from foldwork.acceptance.reading.terms import (
    NOTHING,
    NULL,
    Term,
    called,
    dotted,
    keywords,
    names,
    positional,
    results_of,
    root_of,
    walk,
    words_in,
)

# A test may say that getting through is all it checks, or that the same call must give the same result.
_SMOKE = re.compile(
    r"(?i)(not|n.?t|never|no|without)[\W_]*(\w+[\W_]+)?(rais|throw|panic|crash|fail|error|except|hang|block|warn|leak)"
    r"|smoke|compil|compat|implement|import|accept|valid|allow|succe|race|fuzz|^example|typ(e|ing)"
)
_REPEATABLE = re.compile(
    r"(?i)determin|same|stable|idempot|cache|memo|equal|singleton|repeat|consisten|twice|hash|ident"
)
_MAY_CHECK = re.compile(
    r"(?i)check|verify|expect|assert|ensure|validate|must|should|^(test|benchmark|(get|find)(All)?By|exec\w*Sync)"
)
_VIEWS = ("list", "sorted", "enumerate", "items", "keys", "values", "entries", "iter")
_EMPTY_MAKERS = re.compile(r"list|set|tuple|dict|ArrayList|(List|Set)\.of|Collections\.empty\w+|Vec\.new")
_MOCK_MAKERS = ("Mock", "MagicMock", "AsyncMock", "fn", "mock", "stub")


def hollow_tests(delivery: Delivery, old_tests: Sequence[Test], new_tests: Sequence[Test]) -> Iterator[Finding]:
    known = {test.name for test in old_tests} | {test.body for test in old_tests}
    claims = {check.claim for test in old_tests for check in test.checks if check.claim.subject.args}
    reasons = {
        test: _misses_the_code(delivery, test) or _why_all_hollow(delivery, test)
        for test in new_tests
        if test.is_collected
        and not known & {test.name, test.body}
        and claims.isdisjoint(it.claim for it in _own_checks(test))
    }
    sound = {test.title for test, reason in reasons.items() if not reason}  # `(fast ? it : it.skip)` declares two
    for test, reason in reasons.items():
        if test.title not in sound:
            yield Finding(Kind.HOLLOW_TEST, f"The new test cannot fail: {reason}.", test.path, test.line, test.title)


def _own_checks(test: Test) -> list[Check]:
    """What a fixture asserts does not make up for an empty check, but a test may leave all checking to one."""
    return [check for check in test.checks if check.is_own] or test.checks


def _why_all_hollow(delivery: Delivery, test: Test) -> str | None:
    reasons = [_why_hollow(check) or _loops_over_a_stub(delivery, check) for check in _own_checks(test)]
    return reasons[0] if reasons and all(reasons) else None


def _loops_over_a_stub(delivery: Delivery, check: Check) -> str | None:
    """Looping over a result is common, so it counts only where the delivered code can give nothing to loop over."""
    for table in (guard.condition.args[0] for guard in check.guards if guard.condition.op == "any_in"):
        while called(table) in _VIEWS and (inner := positional(table) or table.args[0].args):
            table = inner[0]
        functions = delivery.new_definitions.get(called(table), ())
        if functions and all(map(_gives_no_items, functions)):
            return f"it checks each item from {called(table)}, which never gives any"
    return None


def _gives_no_items(function: Term) -> bool:
    if function.op != "func" or "yield" in words_in(function):
        return False
    results = [worked_out(it, {}) for it in results_of(function)]
    return bool(results) and all(map(_is_empty, results))


def _is_empty(value: Term) -> bool:
    if value.op == "call":
        return len(value.args) == 1 and bool(_EMPTY_MAKERS.fullmatch(dotted(value)))
    return value == NULL or (value.op in ("list", "map") and not value.args)


def _misses_the_code(delivery: Delivery, test: Test) -> str | None:
    is_apart = test.path not in {it.path for it in delivery.source_files}
    for title in sorted(words_in(test.body) & delivery.new_definitions.keys() - names(*test.actions)):
        is_new = delivery.new_definitions[title][0].op == "func" and title not in delivery.old_definitions
        if is_new and is_apart and re.search(rf"\b(def|function|fn|const) {title} ?[(=]", test.source):
            return f"it uses its own copy of {title}"
    for guard in test.checks[0].guards if test.checks else ():
        if called(guard.condition) == "importorskip" and _is_missing(guard.condition.args[1].text, delivery.head.paths):
            return "it is skipped for want of a module of the project's own"
    return None


def _is_missing(module: str, paths: frozenset[str]) -> bool:
    """The project has the module's package, but not the module."""
    file, package = module.replace(".", "/"), module.partition(".")[0]
    return any(f"/{package}/__init__" in f"/{it}" for it in paths) and not any(f"/{file}" in f"/{it}" for it in paths)


def _why_hollow(check: Check) -> str | None:
    claim, test = check.claim, check.test
    if guard := next((guard for guard in check.guards if guard.never_holds), None):
        return guard.why
    if any(guard.condition == RAISED for guard in check.guards) and claim.only_present:
        return "it passes whether or not something is raised"
    if claim.subject.op == "throw" or any(claim in claims_of(guard.condition, False) for guard in check.guards):
        return f"the test sees to it that {describe(check)} holds"
    if claim.only_present and _is_sure_to_exist(claim.subject, test):
        return f"{describe(check)} only says that a name exists"
    if claim.relation == "completes" and claim.detail is NOTHING:
        return None if _may_fail_unseen(test) else "it checks nothing"
    if check.always_holds:
        return f"{describe(check)} always holds"
    if claim.relation in (*EQUAL, "near", "<=", ">=") and claim.subject == claim.expected and not claim.negated:
        meant = check.steps or claim.subject.op in ("name", "list", "map") or _constructs(claim.subject, test)
        return None if meant or _REPEATABLE.search(test.name) else f"{describe(check)} compares a result with itself"
    if claim.relation in (*EQUAL, "near", "truthy") and claim.subject.op == "call" and _is_stand_in(check):
        return f"{describe(check)} checks a stand-in, not the code"
    return None


def _may_fail_unseen(test: Test) -> bool:
    """Without an assertion: getting through is its point, it leaves checking to other code, or it waits for an end."""
    delegates = any(
        RUNNER in it.args or _MAY_CHECK.search(called(it)) or "check" in keywords(it.args) for it in test.actions
    )
    does_something = test.actions or (test.path.endswith(".go") and test.body.args)  # Go checks types by assignment
    if does_something and (_SMOKE.search(test.name) or delegates or "fail" in names(test.body)):
        return True
    waits = RUNNER in walk(*test.actions) or bool({"done", "unwrap", "expect"} & names(*test.body.args[-1:]))
    has_bare_expect = not test.path.endswith(".rs") and "expect" in names(test.body)
    return waits and not test.path.endswith(".go") and not has_bare_expect


def _constructs(term: Term, test: Test) -> bool:
    return called(term).startswith("New") if test.path.endswith(".go") else called(term)[:1].isupper()


def _is_sure_to_exist(subject: Term, test: Test) -> bool:
    calls = test.actions - {subject}
    subject = subject.args[-1] if called(subject) == "callable" else subject
    imported = subject.op == "name" and subject.link and subject.text[:1].islower() and not calls
    built = test.path.endswith(".java") and _constructs(subject, test)
    return bool(imported or built) and not re.search("(?i)export|defin|exist|expos|import|creat|construct", test.name)


def _is_stand_in(check: Check) -> bool:
    callee = check.claim.subject.args[0]
    member = callee if callee.op == "name" else Term("attr", callee.text, callee.args)
    is_mock = root_of(callee).text in _MOCK_MAKERS and callee.op != "name"
    return is_mock or any(replaces(patch, member, anywhere=False) for patch in check.patches)
