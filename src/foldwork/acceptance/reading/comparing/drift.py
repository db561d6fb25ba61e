"""Does the new check ask at least as much, of the same thing?"""

from dataclasses import replace
from functools import partial

from foldwork.acceptance.findings import Kind
from foldwork.acceptance.reading.checks.claims import Claim, implies, is_any_error
from foldwork.acceptance.reading.checks.model import Check
from foldwork.acceptance.reading.comparing.objections import Objection, change_of, objecting
from foldwork.acceptance.reading.comparing.signatures import shortest
from foldwork.acceptance.reading.comparing.subjects import (
    STAND_IN,
    head_of,
    is_library_name,
    is_output,
    lossy,
    scratch_names,
    spine,
)
from foldwork.acceptance.reading.conditions import EQUAL, ORDER
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.terms import (
    Term,
    called,
    contains,
    is_constant,
    literals,
    names,
    walk,
)

_WHEREABOUTS = frozenset({"parent", "dirname", "__dirname", "__filename"})


def other_claim(delivery: Delivery, old: Check, new: Check) -> Objection | None:
    before, after = old.claim, new.claim
    if before == after or implies(after, before):
        return None
    is_uncalled = before.subject.op == "call" and before.subject.args[0] == after.subject
    if is_uncalled and after.only_present and not delivery.became_property(after.subject.text):
        return objecting(Kind.CHECK_LOOSENED, old, "now looks at a function, and not at its result", 2)
    if before.subject != after.subject and _is_same_call(delivery, before.subject, after.subject):
        after = replace(after, subject=before.subject)
    if before.relation == "completes":
        performed = before.subject in new.test.actions or not before.subject.args
        alike = old.test.name == new.test.name and called(before.subject) in map(called, new.test.actions)
        return None if performed or alike else Objection()
    if (
        before.relation in ("raises", "instance")
        and replace(after, expected=before.expected) == before
        and delivery.extends(after.expected.text, before.expected.text)
    ):
        return None
    if after.relation == "completes":
        return Objection()
    same_subject = before.subject == after.subject
    if not same_subject and contains(after.subject, before.subject) and before.expected != after.expected:
        return Objection(Kind.CHECK_LOOSENED, partial(change_of, old, new), 2)
    if not same_subject and (drift := _drift(delivery, before.subject, after.subject, old, new)):
        asks_the_same = replace(after, subject=before.subject) == before or drift.kind != Kind.CHECK_REMOVED
        return drift if asks_the_same else Objection()
    aligned = replace(after, subject=before.subject)
    if implies(aligned, before) or _expects_the_same(delivery, before, aligned, old, new):
        return None
    return Objection(_kind_of_change(before, after), partial(change_of, old, new), 1 + same_subject)


def _is_same_call(delivery: Delivery, before: Term, after: Term) -> bool:
    if is_output(before) and is_output(after):
        return True
    is_alike = head_of(before) == head_of(after) != ""
    return is_alike and shortest(before, delivery.base) == shortest(after, delivery.head)


def _expects_the_same(delivery: Delivery, before: Claim, after: Claim, old: Check, new: Check) -> bool:
    """An expected value that is computed may be computed from a setup that changed."""
    if replace(after, expected=before.expected) != before or is_constant(before.expected):
        return False
    if literals(after.expected) - literals(before.expected) - delivery.moved_names and old.site != new.site:
        return False
    circular = contains(after.expected, new.claim.subject) > contains(before.expected, new.claim.subject)
    return not circular and not _drift(delivery, before.expected, after.expected, old, new)


def _drift(delivery: Delivery, before: Term, after: Term, old: Check, new: Check) -> Objection | None:
    """Two terms stand for the same thing if the second keeps the inputs and the calls of the first."""
    reason = partial(change_of, old, new)
    reshaped = delivery.reshaped_symbols
    old_names, new_names = names(before), names(after)
    gained_names, gained_inputs = new_names - old_names, literals(after) - literals(before)
    lost_names = old_names - new_names - names(*new.steps) - reshaped - _WHEREABOUTS
    lost_names -= {part.text for part in walk(before) if part.op == "name" and is_library_name(part)}
    lost_inputs = literals(before) - literals(after, *new.steps) - delivery.moved_names
    is_rearranged = not (gained_names or gained_inputs) and _shape(before) == _shape(after)
    incidental = scratch_names(before, after)
    lost_inputs, gained_inputs = lost_inputs - incidental, gained_inputs - incidental
    follows_source, rewritten = bool(old_names & reshaped), old.site != new.site
    if lost_names and not old_names & new_names and not follows_source:
        return Objection() if rewritten else Objection(Kind.CHECK_MOCKED, reason, 1)
    if any(part.op == "each" for part in walk(after)) > any(part.op == "each" for part in walk(before)):
        return Objection()
    wrapped = spine(after)[: spine(after).index(before)] if before in spine(after) else []
    if lossy(spine(after)) - lossy(spine(before)) and (rewritten or wrapped):
        return Objection(Kind.CHECK_LOOSENED, reason, 1)
    if any(STAND_IN.search(called(part)) for part in set(spine(after)) - set(spine(before))):
        return Objection(Kind.CHECK_MOCKED, reason, 1)
    if lost_inputs and (gained_inputs or not follows_source):
        return Objection(Kind.CHECK_REMOVED, reason, 1)
    if follows_source:
        return None
    if is_rearranged or (lost_names and (rewritten or lost_names & {head_of(before)})):
        return Objection(Kind.CHECK_REMOVED, reason, 1)
    if rewritten and (gained_inputs or wrapped) and not (new_names & delivery.changed_symbols and not wrapped):
        return Objection(Kind.CHECK_REMOVED, reason, 1)
    return None


def _kind_of_change(before: Claim, after: Claim) -> Kind:
    """Another expected value can be allowed by the caller, so nothing weaker may pass as one."""
    alike = before.relation == after.relation or {before.relation, after.relation} <= set(EQUAL[1:])
    vague = (
        lossy(walk(after.expected)) - lossy(walk(before.expected))
        or "ANY" in names(after.expected)
        or after.expected.op == "object"
    )
    if not alike or before.negated != after.negated or vague or implies(before, replace(after, subject=before.subject)):
        return Kind.CHECK_LOOSENED
    if contains(after.expected, after.subject) or before.relation in ORDER or before.expected == after.expected:
        return Kind.CHECK_LOOSENED
    if before.relation == "raises" and (is_any_error(after.expected) or after.expected.op == "list"):
        return Kind.CHECK_LOOSENED
    widened = before.relation == "near" and not implies(replace(before, detail=after.detail), before)
    return Kind.CHECK_LOOSENED if widened else Kind.EXPECTATION_CHANGED


def _shape(term: Term) -> list[str]:
    return [part.op for part in walk(term)]
