"""The lock files that git leaves when it is killed, and that would stop all later work."""

import time
from pathlib import Path

from foldwork.shell import Runner
from foldwork.storage.files import stamp

PLACES = ("index.lock", "HEAD.lock", "packed-refs.lock", "refs/heads/**/*.lock", "refs/foldwork/**/*.lock")
PATIENCE_SECONDS = 1
"""Longer than an editor's built-in git holds a lock."""


def clear_stale_locks(root: Path, runner: Runner) -> None:
    if not (locks := {lock: stamp(lock) for pattern in PLACES for lock in (root / ".git").glob(pattern)}):
        return
    time.sleep(PATIENCE_SECONDS)
    if not _is_git_running(root) and (stale := [str(lock) for lock, was in locks.items() if stamp(lock) == was]):
        runner.run(["rm", "-f", "--", *stale], cwd=root)


def _is_git_running(root: Path) -> bool:
    import psutil

    places = (found.info["cwd"] for found in psutil.process_iter(["name", "cwd"]) if found.info["name"] == "git")
    return any(place is None or Path(place).is_relative_to(root) for place in places)
