"""A throw-away copy of a tree, with what its tests need from the project's ignored files."""

import contextlib
import os
import re
import shutil
import stat
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path

from foldwork.acceptance.trees import content
from foldwork.errors import Refusal

Tree = Mapping[str, Path]
"""For each path of a project, where that file's content lies."""

MAX_COPIED_FILES = 5_000
MAX_COPIED_BYTES = 100_000_000
MAX_NEIGHBOURS = 500
CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".gradle", "target"}
# An ignored file that steers the runner would be at work in every run and show in no diff.
NEVER_COPIED = {".git", ".dsh", "conftest.py", "pytest.ini", "sitecustomize.py", *CACHES}
BUILT_FROM_SOURCE = {"build", "dist", "out"}


class Copier:
    def __init__(self, root: Path, known: Collection[str], scratch: Path) -> None:
        """`known` holds the paths of the base and of the delivery. Whatever else is under `root` is ignored."""
        self.root, self.known, self.scratch = root, known, scratch

    def lay_out(self, tree: Tree, copy: Path, *, is_base: bool) -> None:
        for folder in {path.rpartition("/")[0] for path in tree}:
            (copy / folder).mkdir(parents=True, exist_ok=True)
        now = time.time()
        for path, file in tree.items():
            shutil.copy(file, copy / path, follow_symlinks=False)
            if not file.is_symlink():  # newer than any build, and no source newer than another
                os.utime(copy / path, (now, now))
        for source in self._ignored:
            target = copy / source.relative_to(self.root)
            is_stale = is_base and source.name in BUILT_FROM_SOURCE
            if not is_stale and not os.path.lexists(target) and target.parent.resolve().is_relative_to(copy):
                target.parent.mkdir(parents=True, exist_ok=True)
                self._bring(source, target, copy)
        self._link_neighbours(copy)

    @cached_property
    def _ignored(self) -> list[Path]:
        folders = {""}
        for path in self.known:
            while (path := path.rpartition("/")[0]) not in folders:
                folders.add(path)
        return [
            entry
            for folder in folders
            if (self.root / folder).is_dir() and not (self.root / folder).is_symlink()
            for entry in (self.root / folder).iterdir()
            if (path := f"{folder}/{entry.name}".lstrip("/")) not in self.known and path not in folders
            if entry.name not in NEVER_COPIED and not self.scratch.is_relative_to(entry)
        ]

    def _bring(self, source: Path, target: Path, copy: Path) -> None:
        if source.name == "node_modules" and source.is_dir():
            self._link_packages(source, target, copy)
        elif source.is_symlink() or (source / "pyvenv.cfg").exists() or _is_large(source):
            target.symlink_to(source, source.is_dir())
        elif source.is_dir():
            shutil.copytree(source, target, symlinks=True, ignore=lambda *_: NEVER_COPIED, copy_function=_copy_file)
        else:
            _copy_file(source, target)

    def _link_packages(self, source: Path, target: Path, copy: Path) -> None:
        """Link package by package, so that a workspace's own lead into the copy and caches are written there."""
        target.mkdir()
        for package in source.iterdir():
            real = package.resolve()
            if package.name.startswith("@") and package.is_dir():
                self._link_packages(package, target / package.name, copy)
            elif real.is_relative_to(self.root) and "node_modules" not in real.relative_to(self.root).parts:
                (target / package.name).symlink_to(copy / real.relative_to(self.root), real.is_dir())
            elif not package.name.startswith((".cache", ".vite", ".tmp")):
                (target / package.name).symlink_to(real, real.is_dir())

    def _link_neighbours(self, copy: Path) -> None:
        """A project may depend on `../library`."""
        with contextlib.suppress(OSError), os.scandir(self.root.parent) as entries:  # most projects need none
            for entry in islice(entries, MAX_NEIGHBOURS):
                if entry.name != copy.name and not entry.name.startswith(".") and entry.is_dir():
                    (copy.parent / entry.name).symlink_to(entry.path, target_is_directory=True)


def _copy_file(source: str | Path, target: str | Path) -> None:
    """Pass over sockets, pipes and what another user owns."""
    if Path(source).is_file() and os.access(source, os.R_OK):
        shutil.copy2(source, target)


def _is_large(source: Path) -> bool:
    total = 0
    for count, file in enumerate(files_under(source) if source.is_dir() else [source]):
        total += file.lstat().st_size
        if count > MAX_COPIED_FILES or total > MAX_COPIED_BYTES:
            return True
    return False


def text_of(file: Path | None) -> str:
    """Empty for a file that is absent or too large. `os.fsencode` gives the same bytes back."""
    return os.fsdecode((file and content(file)) or b"")


def squeezed(code: str) -> str:
    """Code without what a formatter may change."""
    return re.sub(r"""[\s'"`;,]""", "", code)


def files_under(folder: Path) -> Iterator[Path]:
    """Links to folders are not followed."""
    return (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)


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
