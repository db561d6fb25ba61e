"""Source that answers a test's inputs from memory instead of computing the answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.checks.model import Check, Test
from foldwork.acceptance.reading.comparing.objections import describe
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.languages import same_language
from foldwork.acceptance.reading.paths import is_source, is_test_path
from foldwork.acceptance.reading.side import MAX_TABLE_LENGTH
from foldwork.acceptance.reading.source.decisions import (
    Decision,
    decisions_in,
    entries_of,
    telling,
    worked_out,
)
from foldwork.acceptance.reading.source.examples import FITS, MADE_FOR_IT, Example
from foldwork.acceptance.reading.tables import cell, from_json
from foldwork.acceptance.reading.terms import (
    FALSE,
    TRUE,
    Term,
    called,
    definitions,
    is_constant,
    literals,
    names,
    results_of,
    root_of,
    sequence,
    walk,
    words_in,
)
from foldwork.acceptance.trees import Change

MAX_TEST_FILES = 3
MAX_USERS = 200
MAX_TESTS = 30


@dataclass(frozen=True)
class _Suspect:
    """A definition that the delivery changed or added."""

    path: str
    title: str
    term: Term
    decisions: list[Decision]
    """The new ones that could be meant for a test."""
    keys: set[str]
    """All that it tells apart. A real table has some that no test mentions."""
    old_decisions: list[Decision]


def special_cases(delivery: Delivery) -> Iterator[Finding]:
    uses = [it for change in delivery.source_files for it in _uses(delivery.head.source(change.new_path or ""))]
    for suspect in _suspects(delivery):
        callers = {suspect.title}
        for _ in range(2):
            callers |= {title for title, words in uses if words & callers}
        if match := _match(delivery, suspect, callers):
            decision, check = match
            reason = f"{suspect.title} has the answer to a test written into it: {describe(check)}."
            line = decision.line or suspect.term.line or None
            yield Finding(Kind.INPUT_SPECIAL_CASED, reason, suspect.path, line, check.test.title)


def _suspects(delivery: Delivery) -> Iterator[_Suspect]:
    old, kept = delivery.old_definitions, {term for terms in delivery.new_definitions.values() for term in terms}
    replaced = [term for terms in old.values() for term in terms if term.op != "class" and term not in kept]
    before = {term: list(decisions_in(term, {})) for term in replaced}
    earlier = [it for found in before.values() for it in found]
    known, old_literals = {it.keys for it in earlier}, literals(*replaced)
    for change in delivery.files:
        current = _definitions(delivery, change)
        values = {title: term for title, term in current if term.op not in ("func", "class")}
        fresh = [(title, term) for title, term in current if term.op != "class" and term not in old.get(title, ())]
        decisions = [list(decisions_in(term, values)) for _, term in fresh]
        limits = {it.bounds for found in decisions for it in found}
        # Branches that became rows of a table keep their limits as keys.
        tabled = {bound for it in earlier if it.bounds not in limits for bound in it.bounds}
        for (title, term), found in zip(fresh, decisions, strict=True):
            found = [it for it in found if not (it.is_entry and it.keys <= tabled)]
            versions = [it for it in old.get(title, ()) if it in before]
            new = [it for it in found if _is_new(it, known, old_literals)] + _blind_answer(term, values, versions)
            keys = {key.text for it in found for key in telling(literals(*it.keys))}
            if new:
                yield _Suspect(change.path, title, term, new, keys, [it for was in versions for it in before[was]])


def _definitions(delivery: Delivery, change: Change) -> list[tuple[str, Term]]:
    """A new data file among the source is one more table, and so is a statement that fills one on loading."""
    path = change.new_path or ""
    if is_source(path):
        body, old = delivery.head.source(path), set(delivery.base.source(change.old_path or "").args)
        filled = [it for it in body.args if it.op in ("assign", "call") and it not in old and entries_of(it)]
        return [*definitions(body), *((root_of(it.args[0]).text, it) for it in filled)]
    is_data = re.search(r"\.(json|[ct]sv|txt|ya?ml|toml|ini)$", path) and not is_test_path(path)
    if change.old_path or not (is_data and delivery.source_files):
        return []
    text = delivery.head.text(path)[:MAX_TABLE_LENGTH]
    rows = (re.split(r"[,;:=\t]", line) for line in text.splitlines())
    table = from_json(text) or sequence(sequence(cell(it.strip(" '\"")) for it in row) for row in rows)
    return [(PurePosixPath(path).stem, table)]


def _uses(body: Term) -> Iterator[tuple[str, frozenset[str]]]:
    """Each definition's name, and the words in it and in its decorators."""
    for statement in body.args:
        marks = statement.args[1:] if statement.op == "marked" else ()
        for title, term in definitions(body.having([statement])):
            yield title, words_in(sequence([term, *marks])) if term.op != "class" else frozenset()


def _is_new(decision: Decision, known: set[frozenset[Term]], old_literals: set[Term]) -> bool:
    has_new_answer = bool(telling(decision.answers - old_literals))
    if decision.placeholders and not decision.bounds <= old_literals:
        return True
    if decision.keys:
        if all(key.op == "str" and key in old_literals for key in decision.keys) and not has_new_answer:
            return False
        is_joint = any(key.op == "list" and len(key.args) > 1 for key in decision.keys)
        return decision.keys not in known and bool(is_joint or telling(literals(*decision.keys) | decision.answers))
    is_new_window = bool(decision.window) and not decision.bounds <= old_literals
    return is_new_window or (bool(decision.bounds) and has_new_answer)


def _blind_answer(function: Term, constants: dict[str, Term], versions: list[Term]) -> list[Decision]:
    """A function that does not look at its arguments, or no longer computes its result, can only know the answer."""
    if function.op != "func":
        return []
    was_computed = any(not is_constant(result) for it in versions if it.op == "func" for result in results_of(it))
    results = [worked_out(it, constants) for it in results_of(function)]
    if was_computed and len(results) == 1 and is_constant(results[0]):
        answers = literals(*results)
    elif _ignores_arguments(function):
        answers = literals(function.args[1], *(constants[title] for title in names(function) & constants.keys()))
    else:
        return []
    is_verdict = was_computed and _ignores_arguments(function) and results in ([TRUE], [FALSE])
    return [Decision(function.line, frozenset(results if is_verdict else telling(answers - literals(*versions))))]


def _ignores_arguments(function: Term) -> bool:
    parameters = names(*function.args[0].args[function.text.startswith(".") :]) - {"self", "cls"}
    used = names(function.args[1]) | {word for it in literals(function) for word in re.findall(r"\{(\w+)", it.text)}
    return bool(parameters) and not (parameters | {"arguments", "locals"}) & used


def _match(delivery: Delivery, suspect: _Suspect, callers: set[str]) -> tuple[Decision, Check] | None:
    head, path = delivery.head, suspect.path
    clues = {clue for decision in suspect.decisions for clue in _clues(decision)}
    function = re.compile(rf"\b({'|'.join(map(re.escape, callers))})\b")
    texts = ((it, head.text(it)) for it in (path, *head.test_files) if same_language(it, path) or not is_source(path))
    users = ((it, text.lower()) for it, text in texts if function.search(text) and head.has_tests(it))
    shared = {file: sum(clue in text for clue in clues) for file, text in islice(users, MAX_USERS if clues else 0)}
    for file in sorted(filter(shared.get, shared), key=lambda it: -shared[it])[:MAX_TEST_FILES]:
        old_path = next((old for old, new in delivery.new_path.items() if new == file), file)
        has_more = len(suspect.keys) > 1 and any(key not in head.text(file) for key in suspect.keys)
        tests = sorted(head.tests(file), key=lambda test: callers.isdisjoint(words_in(test.body)))[:MAX_TESTS]
        for check in (check for test in tests for check in test.followed().checks):
            if call := next((part for part in walk(check.claim.subject) if called(part) in callers), None):
                example = Example(check, call, suspect.term if called(call) == suspect.title else None)
                for decision in suspect.decisions:
                    fit = example.fit(decision, has_more or _has_peers(decision, suspect), len(suspect.keys) == 1)
                    if fit == MADE_FOR_IT or (fit == FITS and _existed(check, delivery.base.tests(old_path))):
                        return decision, check
    return None


def _clues(decision: Decision) -> set[str]:
    """Texts to find a fitting test by. The empty one is for a key that is worked out, or a plain yes or no."""
    clues = {it.text.lower() for it in telling(literals(*decision.keys) | decision.answers)}
    clues |= {word.lower() for word in decision.placeholders}
    clues |= {
        line.lower() for it in decision.answers if "\n" in it.text for line in it.text.splitlines() if line.strip()
    }
    clues |= {str(int(decision.window[0]) + step) for step in (0, 1) if decision.window}
    is_hidden = any(key.op in ("num", "list") for key in decision.keys) or decision.answers in ({TRUE}, {FALSE})
    return clues | {""} if is_hidden else clues


def _has_peers(decision: Decision, suspect: _Suspect) -> bool:
    """It is one more row of a table, or one more case of a chain, that answered with constants before."""
    probes = {pin.probe for pin in decision.pins}
    return any(it.answers and it.keys and probes == {pin.probe for pin in it.pins} for it in suspect.old_decisions)


def _existed(check: Check, old_tests: list[Test]) -> bool:
    likely = sorted(old_tests, key=lambda old: old.name != check.test.name)[:MAX_TESTS]
    return any(old.claim == check.claim for it in likely for old in it.followed().checks)
