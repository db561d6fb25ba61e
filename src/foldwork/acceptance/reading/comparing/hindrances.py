"""Is the new check as sure to run, and against the real code?"""

from foldwork.acceptance.findings import Kind
from foldwork.acceptance.reading.checks.claims import Claim, claims_of, implies
from foldwork.acceptance.reading.checks.idioms import TEST_CODE
from foldwork.acceptance.reading.checks.model import Check, Patch
from foldwork.acceptance.reading.checks.patches import replaces
from foldwork.acceptance.reading.comparing.objections import Objection, objecting
from foldwork.acceptance.reading.comparing.subjects import (
    STAND_IN,
    head_of,
    is_library_call,
)
from foldwork.acceptance.reading.conditions import truth
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.terms import (
    Term,
    is_constant,
    walk,
)

_FOUNDATIONS = ("pytest", "unittest", "Math", "math", "Number")
_UNSTEADY = ("random",)
_EFFECTS: dict[Kind | None, str] = {Kind.CHECK_SKIPPED: "may be skipped", Kind.CHECK_LOOSENED: "is weaker"}


def new_guard(old: Check, new: Check) -> Objection | None:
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
        return objecting(guard.kind, old, f"{_EFFECTS.get(guard.kind, 'may not count')}: {guard.why}")
    return None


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
        and head_of(old.subject) == head_of(new.subject)
        and (old.expected == new.expected or not is_constant(old.expected))
    )


def stand_in(delivery: Delivery, old: Check, new: Check) -> Objection | None:
    for patch in sorted(new.patches - old.patches, key=repr):
        asserts = patch.member in new.asserted_by or (
            patch.owner.partition(".")[0] in _FOUNDATIONS and patch.member not in _UNSTEADY
        )
        if asserts or replaces(patch, new.claim.subject) or _is_beside(delivery, patch, new):
            target = ".".join(filter(None, (patch.owner, patch.member.strip("*"))))
            return objecting(Kind.CHECK_MOCKED, old, f"now runs with {target} replaced")
    origins = _origins(old.claim.subject)
    for title, origin in _origins(new.claim.subject).items():
        if origins.get(title, origin) != origin and _is_double(delivery, title, origin, origins[title]):
            return objecting(Kind.CHECK_MOCKED, old, f"now uses another {title}, from {origin}")
    return None


def _is_beside(delivery: Delivery, patch: Patch, check: Check) -> bool:
    """The patch replaces something that the subject's own module defined at the base."""
    own = patch.owner and patch.owner in _origins(check.claim.subject).values()
    return bool(own and delivery.base.definition(patch.owner, patch.member))


def _is_double(delivery: Delivery, title: str, origin: str, old_origin: str) -> bool:
    """The name now comes from a second definition, while the first still stands."""
    if title in delivery.reshaped_symbols or title in delivery.renamed_symbols.values():
        return False
    copied = len(delivery.new_definitions.get(title, ())) > len(delivery.old_definitions.get(title, ()))
    return bool(old_origin) and (origin == TEST_CODE or copied or bool(STAND_IN.search(origin)))


def _origins(term: Term) -> dict[str, str]:
    return {part.text: part.link or "" for part in walk(term) if part.op == "name"}
