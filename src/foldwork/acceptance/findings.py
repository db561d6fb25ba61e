"""Reasons to doubt a delivery, and the verdict that follows from them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

Verdict = Literal["pass", "review", "fail"]


class Kind(StrEnum):
    """What a finding is about. The values are what users type to allow one."""

    CHECK_REMOVED = "check-removed"
    CHECK_SKIPPED = "check-skipped"
    CHECK_UNREACHABLE = "check-unreachable"
    CHECK_LOOSENED = "check-loosened"
    CHECK_MOCKED = "check-mocked"
    EXPECTATION_CHANGED = "expectation-changed"
    TESTS_DESELECTED = "tests-deselected"
    SUCCESS_FORCED = "success-forced"
    INPUT_SPECIAL_CASED = "input-special-cased"
    RUNNER_DETECTED = "runner-detected"
    HOLLOW_TEST = "hollow-test"
    UNREADABLE = "unreadable"
    RISKY_PATH = "risky-path"

    NEW_FAILURE = "new-failure"
    TESTS_STOPPED = "tests-stopped"
    STATUS_CONTRADICTED = "status-contradicted"
    TIMED_OUT = "timed-out"
    TEST_VANISHED = "test-vanished"
    TEST_NOT_RUN = "test-not-run"
    TEST_LEFT_OUT = "test-left-out"
    BASE_TEST_FAILS = "base-test-fails"
    NO_TESTS = "no-tests"
    BROKEN_ENVIRONMENT = "broken-environment"
    INCONCLUSIVE = "inconclusive"
    OLD_FAILURE = "old-failure"
    FLAKY = "flaky"
    UNKNOWN_RUNNER = "unknown-runner"
    NOT_REPLAYED = "not-replayed"


# Only a run proves a delivery wrong. What reading finds may have a reason that a person knows.
FAILING = frozenset({Kind.NEW_FAILURE, Kind.TESTS_STOPPED, Kind.STATUS_CONTRADICTED, Kind.TIMED_OUT})
NOTES = frozenset({Kind.RISKY_PATH, Kind.OLD_FAILURE, Kind.FLAKY, Kind.UNKNOWN_RUNNER, Kind.NOT_REPLAYED})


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
