"""Reasons to doubt a delivery, and the verdict that follows from them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from foldwork.settings.kinds import Kind as Kind

Verdict = Literal["pass", "review", "fail"]

# Only a run proves a delivery wrong. What reading finds may have a reason that a person knows.
FAILING = frozenset({Kind.NEW_FAILURE, Kind.TESTS_STOPPED, Kind.STATUS_CONTRADICTED, Kind.TIMED_OUT})
NOTES = frozenset(
    {Kind.RISKY_PATH, Kind.OLD_FAILURE, Kind.FLAKY, Kind.UNKNOWN_RUNNER, Kind.NOT_REPLAYED, Kind.NOT_COPIED}
)


@dataclass(frozen=True)
class Finding:
    """One reason to doubt a delivery. `path` is relative to the project and `line` counts from 1."""

    kind: Kind
    reason: str
    path: str | None = None
    line: int | None = None
    test: str | None = None


def weight(kind: Kind, allow: Collection[str] = (), review: Collection[str] = ()) -> Verdict:
    """The verdict that a finding of this kind leads to on its own."""
    if kind in allow:
        return "pass"
    if kind in FAILING:
        return "fail"
    return "pass" if kind in NOTES and kind not in review else "review"


def verdict(findings: Iterable[Finding], allow: Collection[str] = (), review: Collection[str] = ()) -> Verdict:
    """The worst weight. Kinds in `allow` do not count; notes in `review` do."""
    weights = {weight(finding.kind, allow, review) for finding in findings}
    return "fail" if "fail" in weights else "review" if "review" in weights else "pass"
