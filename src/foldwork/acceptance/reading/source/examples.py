"""Was a decision in the source made for one check?"""

import re

from foldwork.acceptance.reading.checks.model import Check
from foldwork.acceptance.reading.conditions import truth
from foldwork.acceptance.reading.source.decisions import (
    Decision,
    is_sample,
    telling,
    variables_of,
    worked_out,
)
from foldwork.acceptance.reading.terms import (
    FALSE,
    TRUE,
    Term,
    literals,
    names,
    rewrite,
    value_of,
)

_EDGES = frozenset({"", "0", "1", "-1", "null", "undefined", "true", "false"})
_DIGEST = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{8,}")
_SURROUNDINGS = frozenset({"environ", "getenv", "Getenv", "env", "argv", "modules"})

# How well a decision fits a check. A real edge case that comes with its own test fits it somewhat.
NO_FIT, FITS, MADE_FOR_IT = 0, 1, 2


class Example:
    """What one check gives to the source, and what it expects back."""

    def __init__(self, check: Check, call: Term, callee: Term | None) -> None:
        """`callee` is the definition that decides, if the check calls it directly."""
        receiver = call.args[0].args[:1] if call.args[0].op == "attr" else ()
        steps = [step for step in check.steps if step.args and step.args[0].args[:1] == receiver] if receiver else []
        self.inputs = literals(call, *steps)
        self.expected = set() if check.claim.negated else literals(check.claim.expected)
        self.claim, self.call = check.claim, call
        self.is_list = check.claim.expected.op == "list" and len(telling(self.expected)) > 1
        self.variables = variables_of(callee, call) if callee and callee.op == "func" else {}

    def fit(self, decision: Decision, is_table: bool, is_alone: bool) -> int:
        """The decision may be part of a real table, or the only one that its definition makes by a key."""
        expected = self.expected
        answered = bool(telling(expected) & decision.answers) and expected <= decision.answers | decision.keys
        answered = answered or any(map(self._is_read_from, decision.answers))
        if decision.placeholders & {it.text for it in self.inputs}:
            return FITS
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
        is_telltale = is_figure or is_derived or (is_result and self.is_list)
        if is_telltale and not is_table and self._picks_indirectly(decision, is_alone):
            return FITS
        if decision.keys:
            return NO_FIT
        low, high = decision.window or (0, 0)
        is_framed = any(low < number < high for number in filter(None, map(value_of, self.inputs)))
        is_picked = answered and not decision.pins and _singles_out(decision.bounds, self.inputs)
        return FITS if is_computed or is_copied or is_framed or is_picked else NO_FIT

    def _is_read_from(self, answer: Term) -> bool:
        """The check takes this text apart, into lines for instance, and finds what it expects."""
        if answer.op != "str" or not telling(self.expected):
            return False
        subject = rewrite(self.claim.subject, lambda part: answer if part == self.call else part)
        return worked_out(subject, {}) == self.claim.expected

    def _fit_of_keys(self, decision: Decision, is_table: bool, answered: bool, is_computed: bool) -> int:
        pins = (pin for pin in decision.pins if self.variables and pin.key in decision.keys and not pin.key.args)
        inputs = self.inputs | {pin.key for pin in pins if worked_out(pin.probe, self.variables) == pin.key}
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

    def _picks_indirectly(self, decision: Decision, is_alone: bool) -> bool:
        """It asks for one length, total or digest, or about the process, and may hold for these inputs."""
        if not telling(self.inputs) or truth(worked_out(decision.condition, self.variables)) is False:
            return False
        keys = [pin.key for pin in decision.pins]
        is_exact = any(key.op == "num" and key.text not in _EDGES for key in keys)
        is_exact &= not decision.is_entry or is_alone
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
