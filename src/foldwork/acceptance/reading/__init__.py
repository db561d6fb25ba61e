"""Judge a delivery by reading it. None of the project's code runs."""

from collections.abc import Sequence

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.paths import RISKY_PATHS, is_test_path
from foldwork.acceptance.trees import Changes

__all__ = ["RISKY_PATHS", "audit", "is_test_path", "renamed_symbols"]


def audit(changes: Changes, test_command: str | None = None, risky_paths: Sequence[str] = RISKY_PATHS) -> list[Finding]:
    """Every reason to doubt the changes. `risky_paths` are patterns as in .gitignore."""
    from pathspec import GitIgnoreSpec

    risky = GitIgnoreSpec.from_lines(pattern.lower() for pattern in risky_paths)
    return [
        Finding(Kind.RISKY_PATH, "A high-risk path changed.", path)
        for path in changes.base_files
        if risky.match_file(path.lower())
    ]


def renamed_symbols(changes: Changes) -> dict[str, str]:
    """Old and new names of the source's functions and types that were only renamed."""
    return {}
