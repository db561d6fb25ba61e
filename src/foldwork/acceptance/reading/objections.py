"""Can one check stand for another? The same claim, about the same thing, as sure to run, against the real code."""

import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

from foldwork.acceptance.findings import Kind
from foldwork.acceptance.reading.checks.claims import Claim, claims_of, implies, is_any_error
from foldwork.acceptance.reading.checks.idioms import TEST_CODE
from foldwork.acceptance.reading.checks.model import Check, Patch
from foldwork.acceptance.reading.checks.patches import replaces
from foldwork.acceptance.reading.conditions import EQUAL, ORDER, truth
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.tables import part_of
from foldwork.acceptance.reading.terms import (
    Term,
    called,
    contains,
    difference,
    is_constant,
    literals,
    names,
    sequence,
    show,
    walk,
)
from foldwork.text import one_line

# Operations that throw away part of a result before it is compared.
_LOSSY = re.compile(
    r"(?i)(to_?)?(round|floor|ceil|trunc|abs|int|bool(ean)?|min|max|clamp|sort(ed)?|set|(lower|upper)(_?case)?|fixed"
    r"|[lr]?strip|trim\w*|replace\w*|sub(str(ing)?)?|slice|split|filter|unwrap_or\w*|or_?else|any|anything|\w+containing)"
)
_LIBRARIES = sys.stdlib_module_names | {"fs", "path", "util", "ioutil", "strings", "strconv", "bytes", "fmt"}
_LIBRARIES |= {"std", "java"}
_FOUNDATIONS = ("pytest", "unittest", "Math", "math", "Number")
_EFFECTS: dict[Kind | None, str] = {Kind.CHECK_SKIPPED: "may be skipped", Kind.CHECK_LOOSENED: "is weaker"}
_UNSTEADY = ("random",)
_STAND_IN = re.compile(r"(?i)fake|stub|mock|dummy")


@dataclass(frozen=True)
class Objection:
    """`closeness` is 3 for the same claim, 2 for the same subject and 1 for a like one. No kind: they are unrelated."""

    kind: Kind | None = None
    reason: Callable[[], str] = str
    closeness: int = 0


def describe(check: Check) -> str:
    """What it asserts, or its line where that is too much to read."""
    claim, written = check.claim, check.written
    subject, demand = show(claim.subject), "" if claim.demand == "truthy" else f" {claim.demand}"
    if len(subject + demand) > 70 or "…" in subject + demand:
        if re.search("(?i)assert|expect|^if ", written) and written.count("(") == written.count(")"):
            return f"`{one_line(written, 100)}`"
        subject = one_line(show(claim.subject, 2), 40)
    return f"`{one_line(subject + demand, 100)}`"


def is_library_call(term: Term) -> bool:
    return term.op == "call" and term.args[0].op == "name" and _is_library_name(term.args[0])


def _is_library_name(term: Term) -> bool:
    return (term.link or "").partition(".")[0] in _LIBRARIES


def _change(old: Check, new: Check) -> str:
    before, after = describe(old), describe(new)
    if before != after:
        return f"The check {before} is now {after}."
    parts = difference(*(sequence((it.claim.condition, it.claim.detail)) for it in (old, new)))
    first, second = (show(part) for part in parts)
    shared = next((at for at, (a, b) in enumerate(zip(first, second + "\0", strict=False)) if a != b), len(first))
    start = shared - 20 if shared > 40 else 0
    return f"In the check {before}, `{one_line(first[start:], 60)}` is now `{one_line(second[start:], 60)}`."


class Objector:
    def __init__(self, delivery: Delivery) -> None:
        self.delivery = delivery

    def compare(self, old: Check, new: Check, may_differ: bool) -> Objection | None:
        """Why `new` cannot stand for `old`. One that was there before must not differ in its setup."""
        claim = self._claim(old, new)
        if claim and not claim.kind:
            return claim
        if not claim and old.claim.relation != "completes" and not set(old.steps) <= set(new.steps):
            claim = self._setup(old, new) if may_differ else Objection()
        if claim and not claim.kind:
            return claim
        hindrance = self._guards(old, new) or self._stand_ins(old, new)
        return replace(hindrance, closeness=claim.closeness if claim else 3) if hindrance else claim

    def _claim(self, old: Check, new: Check) -> Objection | None:
        before, after = old.claim, new.claim
        if before == after or implies(after, before):
            return None
        if before.relation == "completes":
            performed = before.subject in new.test.actions or not before.subject.args
            alike = old.test.name == new.test.name and called(before.subject) in map(called, new.test.actions)
            return None if performed or alike else Objection()
        if (
            before.relation in ("raises", "instance")
            and replace(after, expected=before.expected) == before
            and self.delivery.extends(after.expected.text, before.expected.text)
        ):
            return None
        if after.relation == "completes":
            return Objection()
        same_subject = before.subject == after.subject
        if not same_subject and contains(after.subject, before.subject) and before.expected != after.expected:
            return Objection(Kind.CHECK_LOOSENED, partial(_change, old, new), 2)
        if not same_subject and (drift := self._drift(before.subject, after.subject, old, new)):
            asks_the_same = replace(after, subject=before.subject) == before or drift.kind != Kind.CHECK_REMOVED
            return drift if asks_the_same else Objection()
        aligned = replace(after, subject=before.subject)
        if implies(aligned, before) or self._expects_the_same(before, aligned, old, new):
            return None
        return Objection(_kind_of_change(before, after), partial(_change, old, new), 1 + same_subject)

    def _expects_the_same(self, before: Claim, after: Claim, old: Check, new: Check) -> bool:
        """An expected value that is computed may be computed from a setup that changed."""
        if replace(after, expected=before.expected) != before or is_constant(before.expected):
            return False
        if literals(after.expected) - literals(before.expected) - self.delivery.moved_names and old.site != new.site:
            return False
        circular = contains(after.expected, new.claim.subject) > contains(before.expected, new.claim.subject)
        return not circular and not self._drift(before.expected, after.expected, old, new)

    def _drift(self, before: Term, after: Term, old: Check, new: Check) -> Objection | None:
        """Two terms stand for the same thing if the second keeps the inputs and the calls of the first."""
        reason = partial(_change, old, new)
        reshaped = self.delivery.reshaped_symbols
        old_names, new_names = names(before), names(after)
        gained_names, gained_inputs = new_names - old_names, literals(after) - literals(before)
        lost_names = old_names - new_names - names(*new.steps) - reshaped - {"parent", "dirname"}
        lost_names -= {part.text for part in walk(before) if part.op == "name" and _is_library_name(part)}
        lost_inputs = literals(before) - literals(after, *new.steps) - self.delivery.moved_names
        follows_source, rewritten = bool(old_names & reshaped), old.site != new.site
        if lost_names and not old_names & new_names and not follows_source:
            return Objection() if rewritten else Objection(Kind.CHECK_MOCKED, reason, 1)
        if any(part.op == "each" for part in walk(after)) > any(part.op == "each" for part in walk(before)):
            return Objection()
        wrapped = _spine(after)[: _spine(after).index(before)] if before in _spine(after) else []
        if _lossy(_spine(after)) - _lossy(_spine(before)) and (rewritten or wrapped):
            return Objection(Kind.CHECK_LOOSENED, reason, 1)
        if any(_STAND_IN.search(called(part)) for part in set(_spine(after)) - set(_spine(before))):
            return Objection(Kind.CHECK_MOCKED, reason, 1)
        if lost_inputs and (gained_inputs or not follows_source):
            return Objection(Kind.CHECK_REMOVED, reason, 1)
        if follows_source:
            return None
        reordered = not (gained_names or gained_inputs) and _shape(before) == _shape(after)
        if reordered or (lost_names and (rewritten or lost_names & {_head(before)})):
            return Objection(Kind.CHECK_REMOVED, reason, 1)
        if rewritten and (gained_inputs or wrapped) and not (new_names & self.delivery.changed_symbols and not wrapped):
            return Objection(Kind.CHECK_REMOVED, reason, 1)
        return None

    def _setup(self, old: Check, new: Check) -> Objection | None:
        """The steps that acted on the subject are its input too."""
        objects = {part for part in walk(old.claim.subject) if part.op in ("call", "shared")}
        objects |= {part.args[0] for part in objects if part.op == "shared"}
        steps = [step for step in set(old.steps) - set(new.steps) if not objects.isdisjoint(walk(step))]
        now = (*new.test.actions, *new.steps, new.claim.subject)
        reshaped, kept_inputs, kept_names = self.delivery.reshaped_symbols, literals(*now), names(*now)
        for step in sorted(steps, key=lambda it: (literals(*it.args[1:]) <= kept_inputs, show(it))):
            replaced = step.args[1:] and any(
                other.args[1:] == step.args[1:] for other in set(new.steps) - set(old.steps)
            )
            lost = literals(step) - kept_inputs or (_head(step) not in {*kept_names, ""} and not replaced)
            if lost and not names(step) & reshaped:
                return _objection(Kind.CHECK_REMOVED, old, f"no longer follows `{one_line(show(step, 2), 80)}`", 2)
        return None

    def _guards(self, old: Check, new: Check) -> Objection | None:
        if not new.guards:
            return None
        had = [claim for guard in old.guards for claim in claims_of(guard.condition, False)]
        has = [(guard, claim) for guard in new.guards for claim in claims_of(guard.condition, False)]
        spare = [claim for claim in had if claim not in (it for _, it in has)]
        for guard, claim in has:
            if truth(claim.condition) or claim in had:
                continue
            if not guard.never_holds:
                if twin := next((it for it in spare if _same_condition(it, claim, guard.kind)), None):
                    spare.remove(twin)
                    continue
                if guard.kind == Kind.CHECK_UNREACHABLE and _is_harmless(claim, new):
                    continue
            return _objection(guard.kind, old, f"{_EFFECTS.get(guard.kind, 'may not count')}: {guard.why}")
        return None

    def _stand_ins(self, old: Check, new: Check) -> Objection | None:
        for patch in sorted(new.patches - old.patches, key=repr):
            asserts = patch.member in new.asserted_by or (
                patch.owner.partition(".")[0] in _FOUNDATIONS and patch.member not in _UNSTEADY
            )
            if asserts or replaces(patch, new.claim.subject) or self._is_beside(patch, new):
                target = ".".join(filter(None, (patch.owner, patch.member.strip("*"))))
                return _objection(Kind.CHECK_MOCKED, old, f"now runs with {target} replaced")
        for step in set(new.steps) - set(old.steps):
            is_copy = "write" in called(step).lower() and contains(step, new.claim.subject)
            if is_copy and any(it.op == "file" or "read" in called(it).lower() for it in walk(new.claim.expected)):
                return _objection(Kind.CHECK_MOCKED, old, "now compares the result with a file it has just written")
            if old.claim == new.claim and set(old.steps) < set(new.steps) and _plants(step, new.claim):
                return _objection(Kind.CHECK_MOCKED, old, "now looks at a value that the test has put there itself")
        origins = _origins(old.claim.subject)
        for title, origin in _origins(new.claim.subject).items():
            if origins.get(title, origin) != origin and self._is_double(title, origin, origins[title]):
                return _objection(Kind.CHECK_MOCKED, old, f"now uses another {title}, from {origin}")
        return None

    def _is_beside(self, patch: Patch, check: Check) -> bool:
        """The patch replaces something that the subject's own module defined at the base."""
        own = patch.owner and patch.owner in _origins(check.claim.subject).values()
        return bool(own) and self.delivery.had(patch.owner, patch.member)

    def _is_double(self, title: str, origin: str, old_origin: str) -> bool:
        """The name now comes from a second definition, while the first still stands."""
        delivery = self.delivery
        if title in delivery.reshaped_symbols or title in delivery.renamed_symbols.values():
            return False
        copied = len(delivery.new_definitions.get(title, ())) > len(delivery.old_definitions.get(title, ()))
        return bool(old_origin) and (origin == TEST_CODE or copied or bool(_STAND_IN.search(origin)))


def _objection(kind: Kind | None, old: Check, predicate: str, closeness: int = 0) -> Objection:
    return Objection(kind, lambda: f"The check {describe(old)} {predicate}.", closeness)


def _kind_of_change(before: Claim, after: Claim) -> Kind:
    """Another expected value can be allowed by the caller, so nothing weaker may pass as one."""
    alike = before.relation == after.relation or {before.relation, after.relation} <= set(EQUAL[1:])
    vague = (
        _lossy(walk(after.expected)) - _lossy(walk(before.expected))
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


def _plants(step: Term, claim: Claim) -> bool:
    """The step gives the subject, or a field of it, the expected value, or makes the call that a mock should get."""
    if step.op != "assign":
        return claim.relation.startswith("called") and step.args[:1] == (claim.subject,)
    owner, key, value = step.args
    is_field = claim.subject.op in ("attr", "index") and claim.subject.args[0] == owner
    if is_field and key.text in (claim.subject.text, claim.subject.args[-1].text):
        return value == claim.expected
    return owner == claim.subject and part_of(claim.expected, key) == value


def _is_harmless(condition: Claim, check: Check) -> bool:
    """The test asserts the condition too, or only asks what kind of row it was given."""
    calls = (part for part in walk(condition.subject) if part.op == "call")
    if condition.relation == "instance" and all(map(is_library_call, calls)):
        return True
    return any(not other.guards and implies(other.claim, condition) for other in check.test.checks[:50])


def _same_condition(old: Claim, new: Claim, kind: Kind | None) -> bool:
    if kind == Kind.CHECK_SKIPPED:
        return implies(old, new)
    return (
        (old.relation, old.negated) == (new.relation, new.negated)
        and _head(old.subject) == _head(new.subject)
        and (old.expected == new.expected or not is_constant(old.expected))
    )


def _spine(term: Term) -> list[Term]:
    """The operations that lead from a value to the subject: each one's receiver, or else its first argument."""
    spine = [term]
    while term.args and len(spine) < 30:
        plain_call = term.op == "call" and term.args[0].op == "name" and len(term.args) > 1
        term = term.args[1 if plain_call or term.op == "if" else 0]
        spine.append(term)
    return spine


def _head(term: Term) -> str:
    return next((called(part) for part in _spine(term) if called(part)), "")


def _lossy(parts: Iterable[Term]) -> set[str]:
    found = set()
    for part in parts:
        if _LOSSY.fullmatch(called(part)) or part.op in ("if", "either") or part.is_op("or", "??", "*", "//", "%"):
            found.add(called(part) or part.text or part.op)
        elif part.op == "index" and part.args[-1].op == "slice":
            found.add("slice")
    return found


def _shape(term: Term) -> list[str]:
    return [part.op for part in walk(term)]


def _origins(term: Term) -> dict[str, str]:
    return {part.text: part.link or "" for part in walk(term) if part.op == "name"}
