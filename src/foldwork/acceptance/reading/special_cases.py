"""Source that answers a test's inputs from memory instead of computing the answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.checks.model import Check, Test
from foldwork.acceptance.reading.delivery import Delivery, definitions
from foldwork.acceptance.reading.languages import same_language
from foldwork.acceptance.reading.objections import describe
from foldwork.acceptance.reading.paths import is_source, is_test_path
from foldwork.acceptance.reading.side import MAX_TABLE_LENGTH
from foldwork.acceptance.reading.simplify import EQUAL, UNEQUAL, from_json, simplify
from foldwork.acceptance.reading.terms import (
    Term,
    called,
    is_constant,
    literals,
    names,
    positional,
    rewrite,
    root_of,
    sequence,
    value_of,
    walk,
    words_in,
)
from foldwork.acceptance.trees import Change

MAX_TEST_FILES = 3
MAX_TESTS = 30
_EVERYDAY = frozenset({"", " ", "0", "1", "-1", "2", "100"})


@dataclass(frozen=True)
class Decision:
    """A branch or a table entry: for inputs like `keys` it gives `answers`."""

    keys: frozenset[Term]
    """The constants that a value must equal."""
    bounds: frozenset[Term]
    """Its other constants: limits, prefixes, lengths."""
    answers: frozenset[Term]
    line: int
    is_entry: bool = False

    @property
    def window(self) -> tuple[float, float] | None:
        """Its limits, if they are two and have room for one whole number at most."""
        limits = sorted(filter(None, map(value_of, _telling(self.bounds))))
        return (limits[0], limits[1]) if len(self.bounds) == len(limits) == 2 and limits[1] - limits[0] <= 2 else None


def special_cases(delivery: Delivery) -> Iterator[Finding]:
    old, kept = delivery.old_definitions, {term for terms in delivery.new_definitions.values() for term in terms}
    replaced = [term for terms in old.values() for term in terms if term.op != "class" and term not in kept]
    before, old_literals = [it for term in replaced for it in _decisions(term, {})], literals(*replaced)
    known = {decision.keys for decision in before}
    everything = [
        it for change in delivery.source_files for it in _statements(delivery.head.source(change.new_path or ""))
    ]
    for change in delivery.files:
        current = _definitions(delivery, change)
        values = {title: term for title, term in current if term.op not in ("func", "class")}
        fresh = [(title, term) for title, term in current if term.op != "class" and term not in old.get(title, ())]
        decisions = [list(_decisions(term, values)) for _, term in fresh]
        limits = {it.bounds for found in decisions for it in found}
        # Branches that became rows of a table keep their limits as keys.
        tabled = {bound for it in before if it.bounds not in limits for bound in it.bounds}
        for (title, term), found in zip(fresh, decisions, strict=True):
            found = [it for it in found if not (it.is_entry and it.keys <= tabled)]
            suspects = [it for it in found if _is_suspect(it, known, old_literals)]
            suspects += _blind_answer(term, values, old.get(title, []))
            keys = {key.text for it in found for key in _telling(literals(*it.keys))}
            if suspects and (match := _match(delivery, change.path, _callers(title, everything), suspects, keys)):
                decision, check = match
                reason = f"{title} has the answer to a test written into it: {describe(check)}."
                yield Finding(
                    Kind.INPUT_SPECIAL_CASED, reason, change.path, decision.line or term.line or None, check.test.title
                )


def _definitions(delivery: Delivery, change: Change) -> list[tuple[str, Term]]:
    """A new JSON file among the source is one more table, and so is a statement that fills one on loading."""
    path = change.new_path or ""
    if path.endswith(".json") and not (change.old_path or is_test_path(path)) and delivery.source_files:
        text = delivery.head.text(path)
        table = from_json(text) if len(text) <= MAX_TABLE_LENGTH else None
        return [(PurePosixPath(path).stem, table)] if table else []
    if not is_source(path):
        return []
    body, old = delivery.head.source(path), set(delivery.base.source(change.old_path or "").args)
    filled = [it for it in body.args if it.op in ("assign", "call") and it not in old and _entries(it)]
    return [*definitions(body), *((root_of(it.args[0]).text, it) for it in filled)]


def _statements(body: Term) -> Iterator[tuple[str, frozenset[str]]]:
    """Each definition's name, and the words in it and in its decorators."""
    for statement in body.args:
        marks = statement.args[1:] if statement.op == "marked" else ()
        for title, term in definitions(body.having([statement])):
            yield title, words_in(sequence([term, *marks])) if term.op != "class" else frozenset()


def _decisions(definition: Term, constants: dict[str, Term]) -> Iterator[Decision]:
    """A constant or a condition that was given a name first is read in its place."""
    parts = list(walk(definition))
    named = {it.args[0].text: it.args[1] for it in parts if it.op in ("declare", "assign") and it.args[0].op == "name"}
    named = {title: it for title, it in (constants | named).items() if is_constant(it) or it.is_op("and", *EQUAL)}

    def resolved(term: Term) -> Term:
        return rewrite(term, lambda part: named.get(part.text, part) if part.op == "name" else simplify(part))

    for part in parts:
        if part.op == "if":
            condition = resolved(part.args[0])
            inverted = condition.is_op(*UNEQUAL)
            keys = frozenset(_keys(Term("op", "==", condition.args) if inverted else condition))
            answers = _answers(resolved(part.args[2 if inverted else 1]))
            yield Decision(keys, frozenset(literals(condition)), answers, part.line)
        elif part.op == "catch":
            yield Decision(frozenset(), frozenset({part}), _answers(part.args[2]), part.line)
        elif part.is_op("or", "and") and (keys := frozenset(_keys(resolved(part)))):
            yield Decision(keys, frozenset(), frozenset(), part.line)
        elif part.op == "list" and part.args and all(item.op == "num" for item in part.args):
            yield Decision(frozenset(), frozenset({part}), frozenset(part.args), part.line)  # answers to give in turn
        elif part.is_op("*", "+", "-"):  # a comparison used as a number
            yield Decision(frozenset(key for it in part.args for key in _keys(it)), frozenset(), frozenset(), part.line)
        for key, answer in _entries(part) if part.op != "assign" or part is definition else ():
            if is_constant(key):
                yield Decision(frozenset({key}), frozenset(), frozenset(literals(answer)), part.line, True)


def _entries(table: Term) -> list[tuple[Term, Term]]:
    if table.op == "map":
        return [(entry.args[0], entry.args[1]) for entry in table.args if entry.op == "pair" and not table.text]
    if table.op == "assign" and table.args[0].op == "index":
        key = table.args[0].args[1:]
        return [(key[0] if len(key) == 1 else sequence(key), table.args[1])]
    if called(table) in ("of", "put", "insert", "set"):
        return list(zip(positional(table)[::2], positional(table)[1::2], strict=False))
    if called(table) in ("replace", "replaceAll") and len(given := positional(table)) == 2:
        return [(given[0], given[1])] if re.search(r"\w \w", given[0].text) else []
    rows = (row.args for row in table.args if table.op == row.op == "list" and len(row.args) > 1 and is_constant(row))
    return [(row[0] if len(row) == 2 else sequence(row[:-1]), row[-1]) for row in rows]


def _keys(condition: Term) -> Iterator[Term]:
    if condition.is_op("and", "or"):
        for part in condition.args:
            yield from _keys(part)
    elif condition.is_op(*EQUAL) or condition.op == "let":
        if not any(part.op == "length" or part.is_op("%", "&") for part in condition.args):
            yield from (part for part in condition.args if is_constant(part))
    elif condition.is_op("contains") and condition.args[0].op == "list":
        yield from filter(is_constant, condition.args[0].args)
    elif condition.is_op("not", *UNEQUAL):
        excluded = condition.args[0] if condition.is_op("not") else Term("op", "==", condition.args)
        yield from (key for key in _keys(excluded) if key.op == "num")
    elif called(condition) == "isclose":
        yield from filter(is_constant, positional(condition))
    elif condition.is_op("<", "<=") and called(distance := condition.args[0]).lower() == "abs":
        yield from (part for it in positional(distance) if it.is_op("-") for part in it.args if is_constant(part))


def _answers(branch: Term) -> frozenset[Term]:
    """The constants that a branch gives as they are. One that raises gives none."""
    values = [branch, *branch.args[-1:]] if branch.op == "block" else [branch]
    values += [part.args[-1] for part in walk(branch) if part.op in ("return", "assign", "declare")]
    return frozenset(
        literals(
            *(value for value in values if is_constant(value) or value.op == "list" or called(value)[:1].isupper())
        )
    )


def _blind_answer(function: Term, constants: dict[str, Term], before: list[Term]) -> list[Decision]:
    """A function that no longer looks at its arguments can only know the answer."""
    if function.op != "func" or not _ignores_arguments(function):
        return []
    answers = literals(function.args[1], *(constants[title] for title in names(function) & constants.keys()))
    return [Decision(frozenset(), frozenset(), frozenset(answers - literals(*before)), function.line)]


def _ignores_arguments(function: Term) -> bool:
    parameters = names(*function.args[0].args[function.text.startswith(".") :]) - {"self", "cls"}
    used = names(function.args[1]) | {word for it in literals(function) for word in re.findall(r"\{(\w+)", it.text)}
    return bool(parameters) and not (parameters | {"arguments", "locals"}) & used


def _is_suspect(decision: Decision, known: set[frozenset[Term]], old_literals: set[Term]) -> bool:
    if decision.keys:
        return decision.keys not in known and bool(_telling(literals(*decision.keys) | decision.answers))
    is_new_window = bool(decision.window) and not decision.bounds <= old_literals
    return is_new_window or (bool(decision.bounds) and bool(_telling(decision.answers - old_literals)))


def _telling(values: set[Term] | frozenset[Term]) -> set[Term]:
    """Without the values that any code and any test may share by chance."""
    return {value for value in values if value.op != "const" and value.text not in _EVERYDAY}


def _is_distinctive(value: Term) -> bool:
    """Looks computed, not chosen."""
    if value.op == "num":
        return len(re.sub(r"\D", "", value.text).strip("0")) >= 3 and ("." in value.text or len(value.text) > 3)
    return value.op == "str" and len(re.findall(r"\w+|\.\.\.", value.text)) > 1


def _callers(title: str, everything: list[tuple[str, frozenset[str]]]) -> set[str]:
    callers = {title}
    for _ in range(2):
        callers |= {other for other, words in everything if words & callers}
    return callers


def _match(
    delivery: Delivery, path: str, callers: set[str], suspects: list[Decision], keys: set[str]
) -> tuple[Decision, Check] | None:
    """`keys` are all that the definition tells apart. A real table has some that no test mentions."""
    head = delivery.head
    values = {it.text for suspect in suspects for it in _telling(literals(*suspect.keys) | suspect.answers)}
    values |= {str(int(it.window[0]) + step) for it in suspects if it.window for step in (0, 1)}
    function = re.compile(rf"\b({'|'.join(map(re.escape, callers))})\b")
    texts = ((it, head.text(it)) for it in (path, *head.test_files) if same_language(it, path) or not is_source(path))
    files = (
        it for it, text in texts if any(v in text for v in values) and function.search(text) and head.has_tests(it)
    )
    for file in islice(files, MAX_TEST_FILES if values else 0):
        old_path = next((old for old, new in delivery.new_path.items() if new == file), file)
        is_table = len(keys) > 1 and any(key not in head.text(file) for key in keys)
        tests = sorted(head.tests(file), key=lambda test: callers.isdisjoint(words_in(test.body)))[:MAX_TESTS]
        for check in (check for test in tests for check in test.followed().checks):
            call = next((part for part in walk(check.claim.subject) if called(part) in callers), None)
            for suspect in suspects:
                strength = _evidence(suspect, call, check, is_table) if call else 0
                if strength > 1 or (strength and _existed(check, delivery.base.tests(old_path))):
                    return suspect, check
    return None


def _existed(check: Check, old_tests: list[Test]) -> bool:
    likely = sorted(old_tests, key=lambda old: old.name != check.test.name)[:MAX_TESTS]
    return any(old.claim == check.claim for it in likely for old in it.followed().checks)


def _evidence(decision: Decision, call: Term, check: Check, is_table: bool) -> int:
    """2 if the decision is made for this check. 1 if that is so unless both are new, as a real edge case is."""
    inputs, expected = literals(call), literals(check.claim.expected)
    answered = bool(_telling(expected)) and expected <= decision.answers and not check.claim.negated
    is_cap = expected <= decision.bounds
    computed = answered and not is_cap and all(it.op == "num" and _is_distinctive(it) for it in expected)
    if not decision.keys and not decision.bounds:
        return 2 * bool(answered and inputs)
    if not decision.keys:
        copied = any(map(_is_distinctive, expected)) and _is_derived(expected, inputs)
        low, high = decision.window or (0, 0)
        is_framed = any(low < number < high for number in filter(None, map(value_of, inputs)))
        return int(computed or is_framed or (answered and (copied or _singles_out(decision.bounds, inputs))))
    texts = {value.text for value in inputs}
    packed = (words for key in decision.keys if key.op == "str" and len(words := re.findall(r"[\w.]+", key.text)) > 1)
    spelled = {key.text for key in literals(*decision.keys)}
    hits = _telling({value for value in inputs if value.text in spelled})
    whole = any(key.op == "list" and literals(key) <= inputs for key in decision.keys)
    if whole or len(hits) > 1 or any(" " in hit.text for hit in hits) or any(set(words) <= texts for words in packed):
        return 1 + answered
    if not hits or is_table:
        return int(not is_table and (computed or (answered and decision.keys <= inputs)))
    if all(hit.op == "num" for hit in hits):
        return 1 + computed
    return int(answered)


def _singles_out(bounds: frozenset[Term], inputs: set[Term]) -> bool:
    """A range that has room for little more than one input, or most of the text of one."""
    limits = [limit for limit in map(value_of, bounds) if limit is not None]
    for value in _telling(inputs):
        number = value_of(value)
        if number is not None and sum(abs(limit - number) <= max(1, abs(number) / 50) for limit in limits) > 1:
            return True
        if value.op == "str" and any(
            len(it.text) > max(2, len(value.text) / 2) and it.text.strip("^$") in value.text for it in bounds
        ):
            return True
    return False


def _is_derived(expected: set[Term], inputs: set[Term]) -> bool:
    """The answer is a reworking of the input, as a slug is of a title."""
    starts = [match[0].lower() for it in expected if (match := re.search(r"\w{3}", it.text))]
    return any(start in value.text.lower() for start in starts for value in inputs)
