"""Judge a delivery by reading it. None of the project's code runs. Parsers load on first use."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from foldwork.acceptance.findings import Finding
from foldwork.acceptance.reading.paths import RISKY_PATHS, is_runner_config, is_test_path
from foldwork.acceptance.trees import Changes

__all__ = ["RISKY_PATHS", "audit", "changed_symbols", "is_runner_config", "is_test_path", "renamed_symbols", "tests_in"]


class WrittenTest(NamedTuple):
    name: str
    line: int
    end_line: int


def audit(changes: Changes, risky_paths: Sequence[str] = RISKY_PATHS) -> list[Finding]:
    """Every reason to doubt the changes. `risky_paths` are patterns as in .gitignore, of either case."""
    from foldwork.acceptance.reading.auditing import findings_in

    return findings_in(changes, risky_paths)


def renamed_symbols(changes: Changes) -> dict[str, str]:
    """Old and new names of the source's functions, types and constants that were renamed."""
    from foldwork.acceptance.reading.delivery import Delivery

    return Delivery(changes).renamed_symbols


def changed_symbols(changes: Changes) -> set[str]:
    """Names in the source that were changed or removed, and of what uses them in the changed files."""
    from foldwork.acceptance.reading.delivery import Delivery

    return Delivery(changes).changed_symbols


def tests_in(path: str, file: Path) -> list[WrittenTest] | None:
    """The tests that a runner would find in `file` if it lay at `path`. None for a language that is not read."""
    from foldwork.acceptance.reading.languages import language_of
    from foldwork.acceptance.reading.side import Side

    if not language_of(path):
        return None
    tests = Side({path: file}.get, frozenset({path})).tests(path)
    return [WrittenTest(test.name, test.line, test.end_line) for test in tests if test.is_collected]
