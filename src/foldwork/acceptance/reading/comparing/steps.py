"""Does the new check come after the same steps, and after none that does the work for the code?"""

from foldwork.acceptance.findings import Kind
from foldwork.acceptance.reading.checks.claims import Claim
from foldwork.acceptance.reading.checks.model import Check
from foldwork.acceptance.reading.comparing.objections import Objection, objecting
from foldwork.acceptance.reading.comparing.subjects import (
    head_of,
    is_output,
    scratch_names,
    spine,
)
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.tables import part_of
from foldwork.acceptance.reading.terms import (
    Term,
    called,
    contains,
    literals,
    names,
    positional,
    rewrite,
    sequence,
    show,
    walk,
)
from foldwork.text import one_line

_EDITS = ("append", "push", "extend", "update", "setdefault", "clear", "pop", "remove", "splice")


def lost_step(delivery: Delivery, old: Check, new: Check) -> Objection | None:
    """The steps that acted on the subject are its input too."""
    objects = {part for part in walk(old.claim.subject) if part.op in ("call", "shared")}
    objects |= {part.args[0] for part in objects if part.op == "shared"}
    dropped, added = set(old.steps) - set(new.steps), set(new.steps) - set(old.steps)
    steps = {step for step in dropped if not objects.isdisjoint(walk(step))}
    files = {part for part in walk(old.claim.subject) if part.op == "scratch"}
    steps |= {step for step in dropped if "write" in called(step).lower() and not files.isdisjoint(walk(step))}
    settings = {step.args[:2] for step in added if called(step).lower() == "setenv"}
    steps |= {step for step in dropped if step.args[:2] in settings}
    if is_output(old.claim.subject):
        steps |= dropped.intersection(old.steps[-1:])
    now = sequence((*new.test.actions, *new.steps, new.claim.subject))
    kept_inputs, kept_names = literals(*now.args), names(*now.args) | {""}
    for step in sorted(steps, key=lambda it: (literals(*it.args[1:]) <= kept_inputs, show(it))):
        has_other_input = literals(step) - kept_inputs - scratch_names(step, now)
        is_replaced = step.args[1:] and any(other.args[1:] == step.args[1:] for other in added)
        is_gone = head_of(step) not in kept_names and not is_replaced
        comes_later = new.test.steps[step] >= old.test.steps[step] > 0
        if (has_other_input or is_gone or comes_later) and not names(step) & delivery.reshaped_symbols:
            return objecting(Kind.CHECK_REMOVED, old, f"no longer follows `{one_line(show(step, 2), 80)}`", 2)
    return None


def meddling(delivery: Delivery, old: Check, new: Check) -> Objection | None:
    """The claim stands, but the test itself now sees to it that it holds."""
    claim, earlier = new.claim, set(old.steps)
    is_unawaited = claim.only_present and old.site != new.site == rewrite(old.site, _unawaited)
    if is_unawaited and called(claim.subject) not in delivery.changed_symbols:
        return objecting(Kind.CHECK_LOOSENED, old, "now looks at a promise, and not at its result")
    for step in (it for it in new.steps if it not in earlier):
        is_copy = "write" in called(step).lower() and contains(step, claim.subject)
        if is_copy and any(it.op == "file" or "read" in called(it).lower() for it in walk(claim.expected)):
            return objecting(Kind.CHECK_MOCKED, old, "now compares the result with a file it has just written")
        if old.claim == claim and _tampers(step, claim) and earlier < set(new.steps):
            return objecting(Kind.CHECK_MOCKED, old, f"now follows `{one_line(show(step, 2), 80)}`")
    return None


def _unawaited(term: Term) -> Term:
    return term.args[0] if term.op == "await" else term


def _tampers(step: Term, claim: Claim) -> bool:
    """The step sorts or edits the result, reaches into the object that gives it, or calls the mock that is checked."""
    subject = claim.subject
    if step.op == "assign":
        owner, key, value = step.args
        is_field = subject.op in ("attr", "index") and subject.args[0] == owner
        if is_field and key.text in (subject.text, subject.args[-1].text):
            return value == claim.expected
        return owner == subject and part_of(claim.expected, key) == value
    receiver = step.args[0].args[0] if step.args[0].op == "attr" else next(iter(positional(step)), step)
    if called(step).lower().startswith(("sort", "reverse", "dedup")) or step.args[0].link == "sort":
        return subject in (receiver, *step.args[1:])
    if called(step) in _EDITS:
        return receiver == subject or (receiver.op == "attr" and receiver.args[0] in spine(subject)[1:])
    if called(step).startswith("_"):
        return receiver in spine(subject)
    return claim.relation.startswith("called") and step.args[0] == subject
