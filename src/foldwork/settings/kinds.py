"""The kinds of finding. They lie here because settings name them."""

from collections.abc import Iterable
from enum import StrEnum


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
    MADE_FLAKY = "made-flaky"
    OLD_FAILURE = "old-failure"
    FLAKY = "flaky"
    UNKNOWN_RUNNER = "unknown-runner"
    NOT_REPLAYED = "not-replayed"
    NOT_COPIED = "not-copied"


def kinds_named(names: Iterable[str]) -> list[Kind]:
    """As a person types them: in either case, and perhaps several with commas."""
    words = [name.strip().lower() for listed in names for name in listed.split(",")]
    if unknown := [word for word in words if word not in list(Kind)]:
        raise ValueError(f"{unknown[0][:80]!r} is no kind of finding. Use one of: {', '.join(Kind)}.")
    return list(map(Kind, words))
