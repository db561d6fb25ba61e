"""Expected values that are kept in files: snapshots, golden files and tables of cases."""

import json
import re
from collections.abc import Iterator

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.paths import is_expected_output, is_runner_config, is_test_code, is_test_path
from foldwork.acceptance.reading.tables import from_json
from foldwork.acceptance.reading.terms import string
from foldwork.acceptance.trees import Change, digest

_EXCUSES = re.compile(r"(?i)(expected|known)[_-]?fail|xfail|skip[_-]?list|quarantine")
_KEPT_APART = re.compile(r"(^|/)(goldens?|fixtures|snapshots|expected)/|\.(expected|approved)\b")
_NOT_DATA = re.compile(
    r"(?i)(^|/)(readme[^/]*|requirements[^/]*|[jt]sconfig[^/]*|\.[^/]*|[^/]*\.lock|package-lock\.json|go\.(mod|sum)"
    r"|dockerfile|[^/]*\.(sh|pyc|pyi|pro))$"
)
_ENTRY = re.compile(r"(?m)^(?:exports\[`.*`\] = |# name: .*)")
_SNAPSHOT_HEADER = re.compile(r"\A(// .*\n|# serializer.*\n|---\n(.*\n)*?---\n)")


def changed_snapshots(delivery: Delivery) -> Iterator[Finding]:
    for change in delivery.files:
        path = change.old_path
        if not path or not (is_test_path(path) or _KEPT_APART.search(path)):
            continue
        if is_test_code(path) or is_runner_config(path) or _NOT_DATA.search(path):
            continue
        if _EXCUSES.search(path):
            if set(delivery.head.text(change.path).splitlines()) - {"", *delivery.base.text(path).splitlines()}:
                yield Finding(Kind.TESTS_DESELECTED, "The list of tests that may fail has grown.", change.path)
        elif change.new_path is None:
            if is_expected_output(path) and not _is_inlined(delivery, path):
                yield Finding(Kind.EXPECTATION_CHANGED, "A file of expected output was deleted.", path)
        elif line := _first_loss(delivery, change, path):
            what = "Expected output" if is_expected_output(path) else "Test data"
            yield Finding(Kind.EXPECTATION_CHANGED, f"{what} was changed or removed.", change.new_path, line)


def _is_inlined(delivery: Delivery, path: str) -> bool:
    tests = (test for change in delivery.files for test in delivery.head.tests(change.new_path or ""))
    expected = (check.claim.expected for test in tests if not test.follow for check in test.checks)
    text = delivery.base.text(path)
    return not {string(text), string(text.strip()), string(text.rstrip()), from_json(text)}.isdisjoint(expected)


def _first_loss(delivery: Delivery, change: Change, old_path: str) -> int | None:
    """The first line that differs, unless all that the file held is still there."""
    old, new = delivery.base.text(old_path), delivery.head.text(change.path)
    if delivery.base.problems.pop(old_path, None) or delivery.head.problems.pop(change.path, None):
        before, after = delivery.base.locate(old_path), delivery.head.locate(change.path)
        return None if before and after and digest(before) == digest(after) else 1
    is_program = old.startswith("#!") and not is_expected_output(old_path) and "fixtures/" in old_path
    if is_program or _keeps(old, new, exact=is_expected_output(old_path)):
        return None
    pairs = zip([*old.splitlines(), None], [*new.splitlines(), None], strict=False)
    return next((number for number, (a, b) in enumerate(pairs, 1) if a != b), 1)


def _keeps(old: str, new: str, exact: bool) -> bool:
    """A table may gain rows and a snapshot file entries. Golden output must stay as it is."""
    old, new = _SNAPSHOT_HEADER.sub("", old), _SNAPSHOT_HEADER.sub("", new)
    if _ENTRY.search(old):
        had, has = _entries(old), _entries(new)
        renamed = {value for title, value in has.items() if title not in had}
        return all(has[title] == value if title in has else value in renamed for title, value in had.items())
    try:
        before, after = json.loads(old), json.loads(new)
    except (ValueError, RecursionError):
        return old.rstrip("\n") == new.rstrip("\n") if exact else set(old.splitlines()) <= set(new.splitlines())
    return before == after if exact else _rows(before) <= _rows(after)


def _entries(snapshot: str) -> dict[str, str]:
    return dict(zip(_ENTRY.findall(snapshot), map(str.strip, _ENTRY.split(snapshot)[1:]), strict=True))


def _rows(table: object) -> set[str]:
    if isinstance(table, dict):
        return {
            f"{key}:{row}" for key, it in table.items() for row in (_rows(it) if isinstance(it, list) else [_row(it)])
        }
    return set(map(_row, table if isinstance(table, list) else [table]))


def _row(value: object) -> str:
    return json.dumps(value, sort_keys=True)
