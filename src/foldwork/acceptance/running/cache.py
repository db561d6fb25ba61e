"""Results of earlier runs, found by the content of the tree that they ran on."""

import contextlib
import hashlib
import os
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from foldwork import __version__
from foldwork.acceptance.running.outcomes import Run
from foldwork.acceptance.trees import Tree, digest
from foldwork.storage.files import write_atomically

KEPT = 20
VARIABLES = ("PATH", "VIRTUAL_ENV", "CI", "PYTHON", "PYTEST", "NODE", "GO", "RUST", "JAVA")


class RunCache:
    """It only saves time, so a folder that cannot be written, or a damaged entry, is a miss."""

    def __init__(self, folder: Path | None, *terms: str) -> None:
        variables = sorted(item for item in os.environ.items() if item[0].startswith(VARIABLES))
        self.folder, self.salt = folder, ascii((__version__, terms, variables)).encode()
        self.digest = cache(digest)

    def entry(self, tree: Tree) -> Path | None:
        """Ask before the run, since the user may edit the tree meanwhile."""
        if not self.folder:
            return None
        key = hashlib.sha256(self.salt)
        for path, file in sorted(tree.items()):
            key.update(os.fsencode(path) + b"\0" + self.digest(file))
        return self.folder / f"{key.hexdigest()}.json"


def load(entry: Path | None) -> Run | None:
    with contextlib.suppress(OSError, ValidationError):
        return TypeAdapter(Run).validate_json(entry.read_bytes()) if entry else None
    return None


def store(entry: Path | None, run: Run) -> None:
    if not entry or run.timed_out or (run.status and not run.ran_tests):
        return
    with contextlib.suppress(OSError, ValueError):
        write_atomically(entry, TypeAdapter(Run).dump_json(run), private=True, durable=False)
        for old in sorted(entry.parent.glob("*.json"), key=lambda file: -file.stat().st_mtime)[KEPT:]:
            old.unlink()
