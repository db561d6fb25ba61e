"""Knowing at every step whether a folder's Markdown files have changed, however many there are.

An edit in place changes nothing but the file itself, so each file has to be looked at. For a large folder on Linux
the kernel says which ones: it queues the event before the write returns, so nothing is seen late.
"""

import contextlib
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from foldwork.text import well_formed

if TYPE_CHECKING:
    from inotify_simple import INotify  # type: ignore[import-untyped]

LARGE = 100
_RESCAN_SECONDS = 60


def _stamp(status: os.stat_result) -> int:
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.stamps: dict[str, int] = {}
        """Each file below the folder, with a number that changes when the file does."""
        self._events: INotify | None = None
        self._watched: dict[int, str] = {}
        self._inode: int | None = None
        self._scanned = 0.0

    def poll(self, *, rescan: bool = False) -> bool:
        """Bring `stamps` up to date, and say whether they changed. `rescan` checks on the kernel now and then."""
        rescan = rescan and time.monotonic() - self._scanned > _RESCAN_SECONDS
        try:
            inode = self.path.stat().st_ino
        except (FileNotFoundError, NotADirectoryError):
            inode = None
        names = None if rescan or inode != self._inode else self._reported()
        self._inode = inode
        if names is None:
            return self._scan()
        for name in names:
            self.stamps.pop(name, None)
            with contextlib.suppress(FileNotFoundError):
                self.stamps[name] = _stamp_of(self.path / name)
        return bool(names)

    def _reported(self) -> set[str] | None:
        """The files that the kernel reports as changed, or None if every file has to be looked at."""
        if self._events is None:
            return None
        from inotify_simple import flags

        events = self._events.read(timeout=0)
        # An event without a name is about a watched folder itself, or says that events were lost.
        if any(not event.name or event.mask & flags.ISDIR for event in events):
            return None
        return {self._watched[event.wd] + well_formed(event.name) for event in events if _counts(event.name)}

    def _scan(self) -> bool:
        listings: dict[str, list[os.DirEntry[str]]] = {}
        if self._events is not None:
            self._events.read(timeout=0)
        self._list("", listings)
        if self._events is None and sum(map(len, listings.values())) > LARGE and self._start_watching():
            self._list("", listings := {})  # again, now that no change can slip between the look and the watch
        stamps = {}
        for prefix, found in listings.items():
            for file in found:
                with contextlib.suppress(FileNotFoundError):
                    stamps[prefix + well_formed(file.name)] = _stamp_of(file)
        changed, self.stamps, self._scanned = stamps != self.stamps, stamps, time.monotonic()
        return changed

    def _list(self, prefix: str, listings: dict[str, list[os.DirEntry[str]]]) -> None:
        try:
            self._watch(prefix)
            found = list(os.scandir(self.path / prefix))
        except (FileNotFoundError, NotADirectoryError):
            return
        listings[prefix] = files = []
        for item in found:
            if item.is_dir(follow_symlinks=False):
                if not item.name.startswith("."):
                    self._list(f"{prefix}{item.name}/", listings)
            elif _counts(item.name) or (item.is_symlink() and item.is_dir()):
                files.append(item)

    def _start_watching(self) -> bool:
        if sys.platform == "linux":
            from inotify_simple import INotify

            with contextlib.suppress(OSError):  # the user's watches are used up: keep scanning
                self._events = INotify()
        return self._events is not None

    def _watch(self, prefix: str) -> None:
        if self._events is None:
            return
        from inotify_simple import flags, masks

        changes = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE | masks.MOVE | flags.MOVE_SELF
        try:
            self._watched[self._events.add_watch(self.path / prefix, changes)] = prefix
        except OSError:
            self._events.close()
            self._events = None


def _counts(name: str) -> bool:
    """Editors' drafts and ours start with a dot."""
    return name[-3:].lower() == ".md" and name[0] != "." and name.lower() != "readme.md"


def _stamp_of(file: "Path | os.DirEntry[str]") -> int:
    try:
        return _stamp(file.stat())
    except OSError:  # a broken link is kept, so that it is reported
        return _stamp(os.lstat(file))
