"""Who changed a file: the worker, or the user at the same time?

A worker changes files only while one of its tools runs. So we note when that is and what each call can reach, and
compare it with the time of a file's last change.
"""

import contextlib
import json
import math
import os
import re
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from foldwork.storage.files import make_private

Author = Literal["worker", "script", "unclear", "user"]
"""`script` is the worker by all appearances: a script of its ran at the time, and there is no sign of the user."""
EVERYTHING = "**"
CLOCK_SLACK = 0.02  # file times come from a coarser clock
_WORD = re.compile(r"[^\s'\"`;|&<>()=,:/\\]+")


@dataclass
class _Span:
    """A time in which the worker's tools ran."""

    start: float
    end: float = math.inf
    commands: str = ""
    names: str = ""
    edited: set[str] = field(default_factory=set)
    is_script: bool = False

    @cached_property
    def words(self) -> set[str]:
        return set(_WORD.findall(self.names))

    def mentions(self, name: str) -> bool:
        return name in self.words if _WORD.fullmatch(name) else name in self.names

    def writes(self, file: Path) -> bool:
        return str(file) in self.edited or self.mentions(file.name)


@dataclass
class _Events:
    began: float = math.inf
    spans: list[_Span] = field(default_factory=list)
    users: dict[str, float] = field(default_factory=dict)

    def add(self, event: dict[str, Any]) -> None:
        now, kind = event["time"], event["kind"]
        self.began = min(self.began, now)
        span = self.spans[-1] if self.spans and self.spans[-1].end == math.inf else None
        if kind == "work":
            if not span:
                self.spans.append(span := _Span(now))
            span.commands += "\n" + event["command"]
            span.names += "\n" + event["names"]
            span.edited.update(event["edited"])
            span.is_script |= event["is_script"]
        elif kind == "user":
            self.users[event["path"]] = now
        elif span and kind == "linger":
            span.is_script = False
        elif span:
            span.end = now


class Trace:
    """Appended to as things happen, so that it outlives a kill. An instance reads the file once."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def work(self, command: str = "", edited: Iterable[Path] = (), names: str = "", is_script: bool = False) -> None:
        """A call begins that is known to write `edited`. The others are the `Reach` of its command."""
        self._append("work", command=command, edited=list(map(str, edited)), names=names, is_script=is_script)

    def linger(self) -> None:
        """The calls' end cannot be seen, so their time no longer speaks against the user."""
        self._append("linger")

    def rest(self) -> None:
        """Nothing of the worker's runs any more."""
        self._append("rest")

    def note_users(self, path: str) -> None:
        self._append("user", path=path)

    @property
    def users(self) -> Collection[str]:
        """The files that the user was seen to change before the worker could."""
        return self._read.users.keys()

    def is_quiet(self, file: Path) -> bool:
        """Whether `file` last changed while the worker could not have changed it."""
        return os.path.lexists(file) and not self._spans_of(file)

    def is_new_edit(self, root: Path, path: str) -> bool:
        """Whether the user has changed a file since the claim, or since that was last noted."""
        events = self._read
        return _changed(root / path) > events.users.get(path, events.began) and self._author(root, path) == "user"

    def authors(self, root: Path, paths: Iterable[str], listed: Collection[str]) -> dict[str, Author]:
        """Who made each file differ from the base. `listed` holds the paths that the worker calls its own."""
        listed = {name.removeprefix(f"{root.as_posix()}/") for name in listed}
        found = {path: self._author(root, path, path in listed, EVERYTHING in listed) for path in sorted(paths)}
        is_user_about = self.users or "user" in found.values()
        return {path: "unclear" if author == "script" and is_user_about else author for path, author in found.items()}

    def has_quoted(self, text: str, around: float) -> bool:
        """Whether a command at about that time held `text` between quotation marks or on a line of its own."""
        quoted = re.compile(rf"['\"\n]{re.escape(text)}['\"\n]")
        return any(span.start - 1 <= around <= span.end and quoted.search(span.commands) for span in self._read.spans)

    def has_run(self, pattern: str) -> bool:
        return any(re.search(pattern, span.commands) for span in self._read.spans)

    def _author(self, root: Path, path: str, is_listed: bool = False, owns_all: bool = False) -> Author:
        file, spans = root / path, self._read.spans
        is_written = any(span.writes(file) for span in spans)
        # A deleted file has no time, and one that moved with its folder has kept its old one.
        if not os.path.lexists(file) or _changed(file) < self._read.began:
            folders = path.split("/")[:-1] if os.path.lexists(file) or not file.parent.exists() else []
            if is_written or is_listed or owns_all or any(span.mentions(name) for span in spans for name in folders):
                return "worker"
            is_stirred = not self.is_quiet(next(filter(os.path.lexists, file.parents)))
            return "script" if is_stirred and any(span.is_script for span in spans) else "unclear"
        if not (during := self._spans_of(file)):
            return "unclear" if is_written or is_listed else "user"
        if owns_all or any(span.writes(file) for span in during):
            return "worker"
        if any(span.is_script for span in during):
            return "worker" if is_written or is_listed else "script"
        # What ran then had no reason to write it. Listing it explains that, unless an earlier call does.
        return "worker" if is_listed and not is_written else "unclear"

    def _spans_of(self, file: Path) -> list[_Span]:
        changed = _changed(file)
        slack = CLOCK_SLACK if changed % 1 else 2  # some file systems keep only whole seconds
        return [span for span in self._read.spans if span.start - slack <= changed <= span.end]

    @cached_property
    def _read(self) -> _Events:
        events = _Events()
        for line in self.path.read_text("ascii").split("\n") if self.path.exists() else ():
            with contextlib.suppress(ValueError):  # cut short by a kill
                events.add(json.loads(line))
        return events

    def _append(self, kind: str, **fields: object) -> None:
        make_private(self.path.parent)
        with self.path.open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps({"kind": kind, **fields, "time": time.time()}))


def _changed(file: Path) -> float:
    """Unlike the modification time, the change time cannot be set. Windows has none."""
    status = file.lstat()
    return status.st_mtime if os.name == "nt" else status.st_ctime
