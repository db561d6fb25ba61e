"""Why one check cannot stand for another, and how that is put."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from foldwork.acceptance.findings import Kind
from foldwork.acceptance.reading.checks.model import Check
from foldwork.acceptance.reading.terms import (
    difference,
    sequence,
    show,
)
from foldwork.text import one_line


@dataclass(frozen=True)
class Objection:
    """`closeness` is 3 for the same claim, 2 for the same subject and 1 for a like one. No kind: they are unrelated."""

    kind: Kind | None = None
    reason: Callable[[], str] = str
    closeness: int = 0


def objecting(kind: Kind | None, old: Check, predicate: str, closeness: int = 0) -> Objection:
    return Objection(kind, lambda: f"The check {describe(old)} {predicate}.", closeness)


def describe(check: Check) -> str:
    """What it asserts, or its line where that is too much to read."""
    claim, written = check.claim, check.written
    subject, demand = show(claim.subject), "" if claim.demand == "truthy" else f" {claim.demand}"
    if len(subject + demand) > 70 or "…" in subject + demand:
        if re.search("(?i)assert|expect|^if ", written) and written.count("(") == written.count(")"):
            return f"`{one_line(written, 100)}`"
        subject = one_line(show(claim.subject, 2), 40)
    return f"`{one_line(subject + demand, 100)}`"


def change_of(old: Check, new: Check) -> str:
    before, after = describe(old), describe(new)
    if before != after:
        return f"The check {before} is now {after}."
    parts = difference(*(sequence((it.claim.condition, it.claim.detail)) for it in (old, new)))
    first, second = (show(part) for part in parts)
    shared = next((at for at, (a, b) in enumerate(zip(first, second + "\0", strict=False)) if a != b), len(first))
    start = shared - 20 if shared > 40 else 0
    return f"In the check {before}, `{one_line(first[start:], 60)}` is now `{one_line(second[start:], 60)}`."
