"""A folder that is brought back to a plan before each run, by copying only what differs."""

# pathlib would double the time that a large tree takes.
# ruff: noqa: PTH101, PTH102, PTH108, PTH211
import os
import shutil
import stat
import time
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from pathlib import Path

from foldwork.errors import Refusal

Stamp = tuple[int, int, int, int]


@dataclass
class Plan:
    """What a folder should hold. Paths are relative to it."""

    folders: set[str] = field(default_factory=set)
    files: dict[str, str] = field(default_factory=dict)
    """Where each file's content lies."""
    links: dict[str, str] = field(default_factory=dict)

    def add_folder(self, path: str) -> None:
        while path and path not in self.folders:
            self.folders.add(path)
            path = path.rpartition("/")[0]

    def update(self, other: "Plan") -> None:
        self.folders |= other.folders
        self.files |= other.files
        self.links |= other.links


class Mirror:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._copied: dict[str, tuple[str, Stamp]] = {}

    def match(self, plan: Plan, fresh: Container[str]) -> None:
        """The files in `fresh` all get the time of this call. The others keep their originals' times."""
        if self.folder.resolve() != self.folder:
            clear(self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        intact = self._sweep(plan)
        for path in sorted(plan.folders - intact):
            os.mkdir(f"{self.folder}/{path}")
        for path, text in plan.links.items():
            if path not in plan.folders:
                os.symlink(text, f"{self.folder}/{path}")
        now = time.time_ns()
        for path, source in plan.files.items():
            if path not in plan.folders and (path in fresh or path not in intact):
                target = f"{self.folder}/{path}"
                try:
                    modified = now if path in intact else _copy(source, target)
                except (FileNotFoundError, PermissionError):  # an ignored file may come and go, or be another user's
                    if path in fresh:
                        raise
                    continue
                os.utime(target, ns=(now, now if path in fresh else modified))
                self._copied[path] = source, _stamp(os.lstat(target))

    def _sweep(self, plan: Plan) -> set[str]:
        """Remove whatever the plan lacks or a run has touched, and give the paths that are left."""
        intact, pending = set(), [""]
        while pending:
            prefix = pending.pop()
            os.chmod(f"{self.folder}/{prefix}", 0o755)
            for entry in list(os.scandir(f"{self.folder}/{prefix}")):
                path = prefix + entry.name
                if not entry.is_dir(follow_symlinks=False):
                    if self._copied.get(path) == (plan.files.get(path), _stamp(entry.stat(follow_symlinks=False))):
                        intact.add(path)
                    else:
                        os.unlink(entry.path)
                elif path in plan.folders:
                    intact.add(path)
                    pending.append(f"{path}/")
                else:
                    remove(Path(entry.path))
        return intact


def _copy(source: str, target: str) -> int:
    """Gives the time at which the original was modified."""
    status = os.lstat(source)
    shutil.copyfile(source, target, follow_symlinks=False)
    os.chmod(target, stat.S_IMODE(status.st_mode))
    return status.st_mtime_ns


def _stamp(status: os.stat_result) -> Stamp:
    """A program can put the time of modification back, but not that of the change."""
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def clear(folder: Path) -> None:
    """Remove a folder under the scratch folder, which the tests may have swapped for a link to somewhere else."""
    if folder.parent.resolve() != folder.parent:
        raise Refusal(f"The scratch folder {folder.parent} is reached through a link. Remove the link.")
    remove(folder)


def remove(folder: Path) -> None:
    """Remove a folder in which tests may have left read-only things."""

    def unlock(_: Callable[..., object], path: str, __: object) -> None:
        for locked in (Path(path).parent, Path(path)):
            if locked.exists() and not locked.is_symlink() and locked.is_relative_to(folder):
                locked.chmod(stat.S_IRWXU)

    for _ in range(20):  # each round opens one more level of locked folders
        if folder.is_symlink():
            folder.unlink()
        if folder.exists():
            shutil.rmtree(folder, onerror=unlock)
