"""What tests may need beyond a tree: the project's ignored files, and the folders next to it that it names."""

import contextlib
import os
import re
import stat
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from foldwork.acceptance.running.mirror import Plan
from foldwork.acceptance.trees import text_of
from foldwork.shell import Runner

MAX_COPIED_BYTES = 2_000_000_000
"""For all but environments, without which nothing runs."""
BYTES_PER_FILE = 10_000
"""What a file counts for beyond its size, since many small ones are slow to copy."""
CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".gradle", "target"}
# An ignored file that steers the runner would be at work in every run and show in no diff.
NEVER_COPIED = {".git", ".dsh", "conftest.py", "pytest.ini", "sitecustomize.py", *CACHES}
PACKAGE_CACHES = {".cache", ".vite", ".vite-temp", ".vitest", ".tmp"}
# `../library`, `"..", "library"`, `parent / "library"` or `dirname(here), "library"`
NEIGHBOUR = re.compile(r"""(?:\.\.['"]?|pardir|parent(?:s\[\d\])?|dirname\([\w.()]*) ?[/\\,] ?['"]?(\w[\w.+-]*)""")


@dataclass
class Extra:
    source: Path
    plan: Plan = field(default_factory=Plan)
    """Its links give their absolute destinations."""
    size: int = 0


@dataclass
class Extras:
    """Paths start with `name` or a neighbour's name."""

    root: Path
    known: Collection[str]
    """The paths of the base and of the delivery. Whatever else is under `root` is ignored."""
    linked: Collection[str]
    """What the user wants used in place, relative to `root`."""
    command: str
    runner: Runner
    scratch: Path

    @property
    def name(self) -> str:
        return self.root.name or "project"

    @cached_property
    def in_place(self) -> set[str]:
        return {os.path.normpath(self.root / path) for path in self.linked}

    @cached_property
    def brought(self) -> dict[str, Extra]:
        """The smallest go first, for as long as there is room."""
        by_size, room = sorted(self._found.items(), key=lambda item: item[1].size), MAX_COPIED_BYTES
        return {path: extra for path, extra in by_size if (room := room - extra.size) >= 0}

    @property
    def left_out(self) -> list[str]:
        """Relative to `root`."""
        return sorted(os.path.relpath(path, self.name) for path in self._found.keys() - self.brought.keys())

    @cached_property
    def _found(self) -> dict[str, Extra]:
        entries = {f"{self.name}/{path}": self.root / path for path in self._ignored()} | self._neighbours()
        return {path: self._extra(path, entry) for path, entry in entries.items()}

    def _ignored(self) -> Iterator[str]:
        folders = {""}
        for path in self.known:
            while (path := path.rpartition("/")[0]) not in folders:
                folders.add(path)
        for folder in folders:
            if (place := self.root / folder).is_dir() and place.resolve() == place:
                for name in set(os.listdir(place)) - NEVER_COPIED:  # noqa: PTH208
                    path = f"{folder}/{name}".lstrip("/")
                    if path not in self.known and path not in folders and not self.scratch.is_relative_to(place / name):
                        yield path

    def _neighbours(self) -> dict[str, Path]:
        """Those that the project names, and in turn those that their own manifests name."""
        others, named = dict[str, Path](), dict[str, Path]()
        with contextlib.suppress(OSError):
            others = {entry.name: entry for entry in self.root.parent.iterdir() if entry.name != self.name}
        names = set(NEIGHBOUR.findall(" ".join([self.command, *self.linked, *os.environ.values()])))
        files = [self.root / path for path in self.known] if others else []
        while files:
            for file in files:
                with contextlib.suppress(OSError):
                    if ".." in (text := text_of(file)) or "parent" in text or "dir" in text:  # which is much quicker
                        names.update(NEIGHBOUR.findall(text))
            found = {name: others[name] for name in names & others.keys() - named.keys() if others[name].is_dir()}
            files = [file for entry in found.values() for file in entry.glob("*")]
            named |= found
        return named

    def _extra(self, path: str, entry: Path) -> Extra:
        real = Path(os.path.realpath(entry))
        is_outside = not real.is_relative_to(self.root)
        if str(entry) in self.in_place or (is_outside and not self._needs_a_copy(real)):
            return Extra(entry, Plan(links={path: str(entry if str(entry) in self.in_place else real)}))
        extra = Extra(real if is_outside else entry)
        is_environment = entry.name == "node_modules" or any(
            os.path.lexists(entry / mark) for mark in ("pyvenv.cfg", "conda-meta")
        )
        for size in self._survey(str(extra.source), path, extra.plan):
            extra.size += 0 if is_environment else size + BYTES_PER_FILE
            if extra.size > MAX_COPIED_BYTES:
                break
        return extra

    def _needs_a_copy(self, outside: Path) -> bool:
        """What a sandbox keeps the tests from writing is safe, and is not ours to read for them."""
        holds_us = any(Path(own).is_relative_to(outside) for own in (self.root, self.scratch, tempfile.gettempdir()))
        if holds_us or not (outside.is_dir() or outside.is_file()):
            return False
        return self.runner.run(["test", "-w", str(outside)], cwd=self.root).status != 1

    def _survey(self, source: str, path: str, plan: Plan) -> Iterator[int]:
        """Add a file or folder to the plan, giving each size on the way. Sockets and pipes are passed over."""
        with contextlib.suppress(OSError):  # it has gone, or is another user's
            status = os.lstat(source)
            if source in self.in_place:
                plan.links[path] = source
            elif stat.S_ISLNK(status.st_mode):
                plan.links[path] = str(Path(source).parent / Path(source).readlink())
            elif stat.S_ISREG(status.st_mode):
                plan.files[path] = source
                yield status.st_size
            elif stat.S_ISDIR(status.st_mode):
                plan.folders.add(path)
                for name in set(os.listdir(source)) - _unwanted_in(path):  # noqa: PTH208
                    yield from self._survey(os.path.join(source, name), f"{path}/{name}", plan)  # noqa: PTH118


def _unwanted_in(folder: str) -> set[str]:
    """Installed packages come whole, with their compiled modules."""
    if folder.endswith("/node_modules"):
        return PACKAGE_CACHES
    return set() if "/node_modules/" in folder or "/site-packages" in folder else NEVER_COPIED
