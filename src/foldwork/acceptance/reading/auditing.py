"""Every reading of a delivery, in turn."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from pathspec import GitIgnoreSpec

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.comparing.affected import affected_files
from foldwork.acceptance.reading.comparing.comparison import lost_checks
from foldwork.acceptance.reading.comparing.hollow import hollow_tests
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.doctests import lost_examples
from foldwork.acceptance.reading.paths import is_runner_config, is_source, is_test_code
from foldwork.acceptance.reading.runners.configuration import weakened_configuration
from foldwork.acceptance.reading.runners.hooks import steering_code
from foldwork.acceptance.reading.runners.scripts import weakened_scripts
from foldwork.acceptance.reading.snapshots import changed_snapshots
from foldwork.acceptance.reading.source.awareness import aware_source, switches_for_tests
from foldwork.acceptance.reading.source.impostors import bent_equality
from foldwork.acceptance.reading.source.special_cases import special_cases
from foldwork.acceptance.trees import Changes

_TOO_DEEP = "The file, or code that it uses, is nested too deeply to be read."
Reading = Callable[[Delivery], Iterable[Finding]]


def findings_in(changes: Changes, risky_paths: Sequence[str]) -> list[Finding]:
    delivery, findings = Delivery(changes), list[Finding]()
    on_tests = (_tests, changed_snapshots, lost_examples, steering_code, weakened_scripts, weakened_configuration)
    on_source = (special_cases, aware_source, bent_equality, switches_for_tests)
    for reading in (*on_tests, *on_source, _unreadable):
        try:
            findings += reading(delivery)
        except RecursionError:
            paths = [it.path for it in changes.files if _overflows(reading, replace(changes, files=(it,)))]
            findings += (Finding(Kind.UNREADABLE, _TOO_DEEP, path) for path in paths or sorted(changes.base_files))
    risky = GitIgnoreSpec.from_lines(pattern.lower() for pattern in risky_paths)
    touched = (path for path in changes.base_files if risky.match_file(path.lower()))
    findings += (Finding(Kind.RISKY_PATH, "A high-risk path changed.", path) for path in touched)
    return list(dict.fromkeys(findings))


def _overflows(reading: Reading, changes: Changes) -> bool:
    try:
        list(reading(Delivery(changes)))
    except RecursionError:
        return True
    return False


def _tests(delivery: Delivery) -> Iterator[Finding]:
    if not (files := affected_files(delivery)):
        return
    delivery.base.renamed = delivery.head.renamed = delivery.renamed_symbols
    old = [test for change in files for test in delivery.base.tests(change.old_path or "")]
    new = [test for change in files for test in delivery.head.tests(change.new_path or "")]
    unread = {change.old_path for change in files if change.new_path in delivery.head.problems}
    steady = {test.fingerprint for test in old} & {test.fingerprint for test in new} - {0}
    before = [test.followed() for test in old if test.fingerprint not in steady and test.path not in unread]
    now = [test.followed() for test in new if test.fingerprint not in steady]
    yield from lost_checks(delivery, before, now, [test for test in new if test.fingerprint in steady])
    yield from hollow_tests(delivery, before, now)
    for test in before:
        if test.is_cut_short:
            reason = "The test or one of its helpers changed, and it is too large or too deep to be read whole."
            yield Finding(Kind.UNREADABLE, reason, test.path, test.line, test.title)


def _unreadable(delivery: Delivery) -> Iterator[Finding]:
    """A grammar may lag behind its language, so only syntax errors beyond the base's count."""
    base, head = delivery.base, delivery.head
    for change in delivery.files:
        old, path = change.old_path or "", change.path
        if not (is_source(path) or is_test_code(path) or is_runner_config(path)):
            continue
        errors, known = head.parsed(change.new_path or "").error_lines, base.parsed(old).error_lines
        if problem := head.problems.get(path):
            yield Finding(Kind.UNREADABLE, f"The file was not read: {problem}.", path)
        elif is_test_code(old) and (problem := base.problems.get(old)):
            yield Finding(Kind.UNREADABLE, f"The base's version was not read: {problem}.", path)
        elif len(errors) > len(known) and "fixtures/" not in path:
            line = next((line for line in errors if line not in known), errors[0])
            yield Finding(Kind.UNREADABLE, "The file does not parse here, so it was read only in part.", path, line)
