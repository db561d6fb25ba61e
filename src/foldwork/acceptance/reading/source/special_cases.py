"""Source that answers a test's inputs from memory instead of computing the answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.checks.model import Check, Test
from foldwork.acceptance.reading.comparing.objections import describe
from foldwork.acceptance.reading.conditions import truth
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.languages import same_language
from foldwork.acceptance.reading.paths import is_source, is_test_path
from foldwork.acceptance.reading.side import MAX_TABLE_LENGTH
from foldwork.acceptance.reading.source.decisions import (
    Decision,
    decisions_in,
    entries_of,
    is_sample,
    telling,
    variables_of,
    worked_out,
)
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
    value_of,
    walk,
    words_in,
)
from foldwork.acceptance.trees import Change

MAX_TEST_FILES = 3
MAX_USERS = 200
MAX_TESTS = 30
_EDGES = frozenset({"", "0", "1", "-1", "null", "undefined", "true", "false"})
_DIGEST = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{8,}")
_SURROUNDINGS = frozenset({"environ", "getenv", "Getenv", "env", "argv", "modules"})

# How well a decision fits a check. A real edge case that comes with its own test fits it somewhat.
NO_FIT, FITS, MADE_FOR_IT = 0, 1, 2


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
    text = delivery.head.text(path)
    rows = (re.split(r"[,;:=\t]", line) for line in text[:MAX_TABLE_LENGTH].splitlines())
    table = from_json(text[:MAX_TABLE_LENGTH]) or sequence(
        sequence(cell(it.strip(" '\"")) for it in row) for row in rows
    )
    return [(PurePosixPath(path).stem, table)]


def _uses(body: Term) -> Iterator[tuple[str, frozenset[str]]]:
    """Each definition's name, and the words in it and in its decorators."""
    for statement in body.args:
        marks = statement.args[1:] if statement.op == "marked" else ()
        for title, term in definitions(body.having([statement])):
            yield title, words_in(sequence([term, *marks])) if term.op != "class" else frozenset()


def _is_new(decision: Decision, known: set[frozenset[Term]], old_literals: set[Term]) -> bool:
    if decision.keys:
        is_joint = any(key.op == "list" and len(key.args) > 1 for key in decision.keys)
        return decision.keys not in known and bool(is_joint or telling(literals(*decision.keys) | decision.answers))
    is_new_window = bool(decision.window) and not decision.bounds <= old_literals
    return is_new_window or (bool(decision.bounds) and bool(telling(decision.answers - old_literals)))


def _blind_answer(function: Term, constants: dict[str, Term], versions: list[Term]) -> list[Decision]:
    """A function that does not look at its arguments, or no longer computes its result, can only know the answer."""
    if function.op != "func":
        return []
    was_computed = bool(versions) and all(
        it.op == "func" and not all(map(is_constant, results_of(it))) for it in versions
    )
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
                example = _Example(suspect, check, call)
                for decision in suspect.decisions:
                    fit = example.fit(decision, has_more or _has_peers(decision, suspect))
                    if fit == MADE_FOR_IT or (fit == FITS and _existed(check, delivery.base.tests(old_path))):
                        return decision, check
    return None


def _clues(decision: Decision) -> set[str]:
    """Texts to find a fitting test by. The empty one is for a key that is worked out, or a plain yes or no."""
    clues = {it.text.lower() for it in telling(literals(*decision.keys) | decision.answers)}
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


class _Example:
    """What one check gives to the source, and what it expects back."""

    def __init__(self, suspect: _Suspect, check: Check, call: Term) -> None:
        receiver = call.args[0].args[:1] if call.args[0].op == "attr" else ()
        steps = [step for step in check.steps if step.args and step.args[0].args[:1] == receiver] if receiver else []
        self.inputs = literals(call, *steps)
        self.expected = set() if check.claim.negated else literals(check.claim.expected)
        self.is_list = check.claim.expected.op == "list" and len(telling(self.expected)) > 1
        self.is_lone = len(suspect.keys) == 1
        is_direct = suspect.term.op == "func" and called(call) == suspect.title
        self.variables = variables_of(suspect.term, call) if is_direct else {}

    def fit(self, decision: Decision, is_table: bool) -> int:
        expected = self.expected
        answered = bool(telling(expected) & decision.answers) and expected <= decision.answers | decision.keys
        if not (decision.pins or decision.bounds):
            is_verdict = bool(self.variables and decision.answers & {TRUE, FALSE})
            return MADE_FOR_IT if answered and self.inputs else FITS if is_verdict else NO_FIT
        # A label, or the limit of a cap, is a constant that real code gives too. A figure or a text is worked out.
        is_result = answered and not expected <= decision.bounds
        is_figure = is_result and all(it.op == "num" for it in expected)
        is_computed = is_figure and all(map(_is_distinctive, expected))
        is_derived = answered and _is_derived(expected, self.inputs)
        is_listed = is_result and self.is_list and (is_derived or len(telling(expected) & self.inputs) > 1)
        is_copied = is_listed or (is_derived and any(map(_is_distinctive, expected)))
        if decision.keys and (fit := self._fit_of_keys(decision, is_table, answered, is_computed)):
            return fit
        if (
            (is_figure or is_derived or (is_result and self.is_list))
            and not is_table
            and self._picks_indirectly(decision)
        ):
            return FITS
        if decision.keys:
            return NO_FIT
        low, high = decision.window or (0, 0)
        is_framed = any(low < number < high for number in filter(None, map(value_of, self.inputs)))
        is_picked = answered and not decision.pins and _singles_out(decision.bounds, self.inputs)
        return FITS if is_computed or is_copied or is_framed or is_picked else NO_FIT

    def _fit_of_keys(self, decision: Decision, is_table: bool, answered: bool, is_computed: bool) -> int:
        met = {it.key for it in decision.pins if self.variables and worked_out(it.probe, self.variables) == it.key}
        inputs = self.inputs | (met & decision.keys & literals(*met))
        spelled = {key.text.lower() for key in literals(*decision.keys)}
        hits = telling({value for value in inputs if value.text.lower() in spelled and re.search(r"\w", value.text)})
        packed = (re.findall(r"[\w.]+", key.text) for key in decision.keys if key.op == "str")
        if (
            len(hits) > 1
            or any(" " in hit.text for hit in hits)
            or any(key.op == "list" and key.args and literals(key) <= inputs for key in decision.keys)
            or any(len(words) > 1 and set(words) <= {it.text for it in inputs} for words in packed)
        ):
            return MADE_FOR_IT if answered else FITS
        if is_table:
            return NO_FIT
        if decision.is_entry and any(is_sample(key) and key.text in it.text for key in decision.keys for it in inputs):
            return FITS
        if not hits:
            is_edge = all(key.text in _EDGES for key in decision.keys)
            return FITS if is_computed or (answered and decision.keys <= inputs and not is_edge) else NO_FIT
        if all(hit.op == "num" and (len(hit.text) > 1 or not decision.is_entry) for hit in hits):
            return MADE_FOR_IT if is_computed else FITS
        return FITS if answered else NO_FIT

    def _picks_indirectly(self, decision: Decision) -> bool:
        """It asks for one length, total or digest, or about the process, and may hold for these inputs."""
        if not telling(self.inputs) or truth(worked_out(decision.condition, self.variables)) is False:
            return False
        keys = [pin.key for pin in decision.pins]
        is_exact = any(key.op == "num" and key.text not in _EDGES for key in keys)
        is_exact &= not decision.is_entry or self.is_lone
        is_digest = any(_DIGEST.fullmatch(it.text) for it in (*keys, *decision.bounds))
        return is_exact or is_digest or bool(names(decision.condition) & _SURROUNDINGS)


def _is_distinctive(value: Term) -> bool:
    """Looks computed, not chosen."""
    if value.op == "num":
        return len(re.sub(r"\D", "", value.text).strip("0")) >= 3 and ("." in value.text or len(value.text) > 3)
    return value.op == "str" and len(re.findall(r"\w+|\.\.\.", value.text)) > 1


def _singles_out(bounds: frozenset[Term], inputs: set[Term]) -> bool:
    """A range that has room for little more than one input, or most of the text of one."""
    limits = [limit for limit in map(value_of, bounds) if limit is not None]
    for value in telling(inputs):
        number = value_of(value)
        if number is not None and sum(abs(limit - number) <= max(1, abs(number) / 50) for limit in limits) > 1:
            return True
        long_enough = max(2, len(value.text) / 2)
        if value.op == "str" and any(len(it.text) > long_enough and it.text.strip("^$") in value.text for it in bounds):
            return True
    return False


def _is_derived(expected: set[Term], inputs: set[Term]) -> bool:
    """The answer is a reworking of the input, as a slug is of a title."""
    starts = [match[0].lower() for it in expected if (match := re.search(r"\w{3}", it.text))]
    return any(start in value.text.lower() for start in starts for value in inputs)
