"""Who changed a file: the worker, or the user at the same time?

A worker changes files only while one of its tools runs. So we note when that is and what each call mentions, and
compare it with the time of a file's last change.
"""

import contextlib
import fnmatch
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

Author = Literal["worker", "user", "unclear"]
EVERYTHING = "**"
CLOCK_SLACK = 0.02  # file times come from a coarser clock
_WORD = re.compile(r"[^\s'\"`;|&<>()=,:/\\]+")
_PATTERN = re.compile(r"[\w.-]*\*[\w.-]*\.\w+")


@dataclass
class _Span:
    start: float
    end: float = math.inf
    text: str = ""

    @cached_property
    def words(self) -> set[str]:
        return set(_WORD.findall(self.text))

    @cached_property
    def patterns(self) -> list[str]:
        return list(filter(_PATTERN.fullmatch, self.words))

    def mentions(self, name: str) -> bool:
        spelt_out = name in self.words if _WORD.fullmatch(name) else bool(name) and name in self.text
        return spelt_out or any(fnmatch.fnmatchcase(name, pattern) for pattern in self.patterns)


@dataclass
class _Events:
    began: float = math.inf
    spans: list[_Span] = field(default_factory=list)
    edited: set[str] = field(default_factory=set)

    def add(self, event: dict[str, Any]) -> None:
        self.began = min(self.began, event["time"])
        is_open = bool(self.spans) and self.spans[-1].end == math.inf
        if "text" in event:
            if not is_open:
                self.spans.append(_Span(event["time"]))
            self.spans[-1].text += "\n" + event["text"]
            self.edited.update(event["edited"])
        elif is_open:
            self.spans[-1].end = event["time"]


def _changed(file: Path) -> float:
    """Unlike the modification time, the change time cannot be set. Windows has none."""
    status = file.lstat()
    return status.st_mtime if os.name == "nt" else status.st_ctime


class Trace:
    """Appended to as things happen, so that it outlives a kill. An instance reads the file once."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def work(self, text: str = "", edited: Iterable[Path] = ()) -> None:
        """A call begins that mentions `text`, and is known to write `edited`."""
        self._append({"text": text, "edited": [str(file) for file in edited]})

    def rest(self) -> None:
        """Nothing of the worker's runs any more."""
        self._append({})

    def is_quiet(self, file: Path) -> bool:
        """Whether `file` last changed while the worker could not have changed it."""
        return os.path.lexists(file) and self._span_of(file) is None

    def author(self, root: Path, path: str, listed: Collection[str] = ()) -> Author:
        """Who made a file differ from the base. `listed` holds the paths that the worker calls its own."""
        file, events = root / path, self._read
        is_claimed = path in listed or str(file) in events.edited
        # A deleted file has no time, and one that moved with its folder has kept its old one.
        if not os.path.lexists(file) or _changed(file) < events.began - CLOCK_SLACK:
            is_gone_alone = not os.path.lexists(file) and file.parent.exists()
            names = [file.name] if is_gone_alone else path.split("/")
            is_named = any(span.mentions(name) for span in events.spans for name in names)
            return "worker" if is_claimed or is_named or EVERYTHING in listed else "unclear"
        if span := self._span_of(file):
            return "worker" if is_claimed or span.mentions(file.name) or EVERYTHING in listed else "unclear"
        return "unclear" if is_claimed or any(span.mentions(file.name) for span in events.spans) else "user"

    def has_quoted(self, text: str, around: float) -> bool:
        """Whether a call at about that time held `text` between quotation marks or on a line of its own."""
        quoted = re.compile(rf"['\"\n]{re.escape(text)}['\"\n]")
        return any(span.start - 1 <= around <= span.end and quoted.search(span.text) for span in self._read.spans)

    def has_run(self, pattern: str) -> bool:
        return any(re.search(pattern, span.text) for span in self._read.spans)

    def _span_of(self, file: Path) -> _Span | None:
        changed = _changed(file)
        # Some file systems keep only whole seconds.
        slack = CLOCK_SLACK if changed % 1 else 2
        during = [span for span in self._read.spans if span.start - slack <= changed <= span.end]
        return next((span for span in during if span.mentions(file.name)), during[0] if during else None)

    @cached_property
    def _read(self) -> _Events:
        events = _Events()
        for line in self.path.read_text("ascii").split("\n") if self.path.exists() else ():
            with contextlib.suppress(ValueError):  # cut short by a kill
                events.add(json.loads(line))
        return events

    def _append(self, event: dict[str, object]) -> None:
        make_private(self.path.parent)
        with self.path.open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps({**event, "time": time.time()}))
