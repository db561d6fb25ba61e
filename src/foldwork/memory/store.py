"""A project's memory as its files stand now, and the one way to change them."""

import contextlib
import contextvars
import functools
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from foldwork.errors import Refusal
from foldwork.memory.debounce import Debounced
from foldwork.memory.entries import Entry, entry_from
from foldwork.memory.folder import LARGE, Folder
from foldwork.memory.index import FILE_NAME, Filter, Index, Problem
from foldwork.memory.modules import Module, module_from, relied_on
from foldwork.project import project_home
from foldwork.storage.files import inside, locked, make_private, stamp, write_atomically
from foldwork.storage.frontmatter import Document, Unreadable, read_document, read_text, trimmed
from foldwork.text import tr

NOTES = "brief.notes.md"
_IGNORED = ("/.lock", "/brief.md", "/catalog.json", "/handoff/", "/sessions.json", ".*.tmp")
_MOST_BREAKING = 1000
T = TypeVar("T")


def open_store(home: Path, project: Path) -> "Store":
    """The process's one store for this project, brought up to date."""
    with _opening:
        store = _store(home, project)
    store.refresh()
    return store


class Store:
    def __init__(self, home: Path, project: Path) -> None:
        self.project = project
        self.folder = project / ".dsh" / "project"
        self.private = project_home(home, project)
        """Holds what may not, or not yet, be written in the project."""
        self.version = 0
        """Grows whenever an entry, a card or the pinned notes change."""
        self.index = Index(None, self._read_entry)
        self.modules: dict[str, Module] = {}
        self.notes = ""
        self.exports = Debounced()
        self._entries, self._cards = Folder(self.folder / "entries"), Folder(self.folder / "modules")
        self._notes_stamp: object = None
        self._is_large = False
        self._card_problems: list[Problem] = []
        self._notes_problems: list[Problem] = []
        self._checked: set[Path] = set()
        self._cache: dict[object, Any] = {}
        self._lock = threading.RLock()

    @property
    def in_use(self) -> bool:
        """Someone has remembered something here, so the project may get our other files too."""
        return bool(self._entries.stamps or self._cards.stamps or self._notes_stamp)

    @property
    def size(self) -> int:
        return len(self._entries.stamps)

    def refresh(self, *, rescan: bool = False) -> None:
        """Take in hand edits and other processes' writes. `rescan` may look at every file."""
        with self._lock:
            self._checked.clear()
            if _in_english(lambda: self._refresh_entries(rescan) | self._refresh_cards(rescan) | self._refresh_notes()):
                self.version += 1
                self._cache = {}

    def cached(self, key: object, make: Callable[[], T]) -> T:
        """`make()`, worked out again only after a change."""
        with self._lock:
            if key not in self._cache:
                self._cache[key] = _in_english(make)
            value: T = self._cache[key]
            return value

    def problems(self) -> list[Problem]:
        return self.cached("problems", lambda: [*self._notes_problems, *self._card_problems, *self.index.problems()])

    def breaking(self, module: str | None) -> list[Entry]:
        """The breaking contracts that reach `module`. All of them reach the project level."""
        every = self.cached("breaking", lambda: self.index.newest(Filter(statuses=["breaking"]), _MOST_BREAKING))
        if module is None:
            return every
        sources = {None, *relied_on(self.modules, module)}
        return [entry for entry in every if entry.module in sources]

    def entry(self, name: str) -> Entry:
        found = self.index.with_id(name)
        if len(found) == 1:
            return found[0]
        files = {entry.path for entry in found}
        if faults := [p for p in self.problems() if p.path in files or Path(p.path).stem == name.strip()]:
            raise Refusal("\n".join(map(str, faults)))
        raise Refusal(tr(f"No entry has the id {name}.", f"没有 id 为 {name} 的条目。"))

    def module(self, name: str) -> Module:
        if name in self.modules:
            return self.modules[name]
        if faults := [problem for problem in self._card_problems if Path(problem.path).stem.lower() == name]:
            raise Refusal(str(faults[0]))
        known = ", ".join(sorted(self.modules)) or tr("none yet", "暂无")
        raise Refusal(tr(f"There is no module {name}. Modules: {known}.", f"没有模块 {name}。现有模块：{known}。"))

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Hold off every other writer, and look at the files afresh."""
        self.writable("project").mkdir(parents=True, exist_ok=True)
        with locked(self.writable("project/.lock")):
            self._keep_ignored()
            self.refresh()
            yield
            self.refresh()

    @contextlib.contextmanager
    def session_folder(self, may_write: bool) -> Iterator[Path]:
        """Lock and give the folder for handoffs and bindings: the store's own, if it may be written and is in use."""
        if may_write and self.in_use:
            with self.writing():
                yield self.writable("project")
        else:
            with locked(make_private(self.private) / ".lock"):
                yield self.private

    def writable(self, path: str) -> Path:
        """A place below `.dsh`. A link that leads anywhere else is refused."""
        return inside(inside(self.project, ".dsh"), path)

    def document(self, path: str) -> Document:
        """A file of the store, to be changed and saved."""
        document = self.parsed(path, read_document)
        if isinstance(document, Problem):
            raise Refusal(str(document))
        return document

    def save(self, path: str, document: Document) -> None:
        text = document.text()
        try:
            Document.parse(text)
        except Unreadable:
            reason = tr(
                "A line would be taken for a merge conflict marker. Indent it.",
                "有一行会被误认为合并冲突标记，请缩进该行。",
            )
            raise Refusal(reason) from None
        write_atomically(self.writable(f"project/{path}"), text)

    def parsed(self, path: str, parse: Callable[[Path], T]) -> T | Problem:
        file = self.folder / path
        try:
            if file.is_symlink():
                inside(self.project, file)
            self._check_inside(file.parent)
            if not file.is_file():
                raise Unreadable("not a plain file")
            return parse(file)
        except Unreadable as fault:
            return Problem(path, fault.line, fault.reason)
        except (Refusal, OSError, RuntimeError) as error:  # the last is a loop of links
            return Problem(path, 1, str(error))

    def _check_inside(self, folder: Path) -> None:
        """Once for each folder and refresh, since following links is slow."""
        if folder not in self._checked:
            inside(self.project, folder)
            self._checked.add(folder)

    def _read_entry(self, name: str) -> Entry | Problem:
        return self.parsed(f"entries/{name}", lambda file: entry_from(read_document(file), f"entries/{name}"))

    def _read_card(self, path: str) -> Module | Problem:
        return self.parsed(path, lambda file: module_from(read_document(file), path, self.project))

    def _refresh_entries(self, rescan: bool) -> bool:
        if not (self._entries.poll(rescan=rescan) or self.index.changed_by_others()):
            return False
        if self.size > LARGE and not self._is_large:  # a small store is quicker read than kept
            self._is_large, self.index = True, Index(self.private / FILE_NAME, self._read_entry)
        self.index.sync(self._entries.stamps)
        return True

    def _refresh_cards(self, rescan: bool) -> bool:
        if not self._cards.poll(rescan=rescan):
            return False
        modules: dict[str, Module] = {}
        self._card_problems = []
        for path in sorted(f"modules/{name}" for name in self._cards.stamps):
            card = self._read_card(path)
            if isinstance(card, Problem):
                self._card_problems.append(card)
            elif modules.setdefault(card.id, card) is not card:
                reason = f"{modules[card.id].file} has the same id"
                self._card_problems.append(Problem(path, 1, reason))
        self.modules = modules
        return True

    def _refresh_notes(self) -> bool:
        seen = stamp(self.folder / NOTES)
        if seen == self._notes_stamp:
            return False
        notes = self.parsed(NOTES, read_text) if seen else ""
        self._notes_stamp, self._notes_problems = seen, [notes] if isinstance(notes, Problem) else []
        self.notes = "" if isinstance(notes, Problem) else trimmed(notes.removeprefix("\ufeff"))
        return True

    def _keep_ignored(self) -> None:
        """Ours ignores itself too, so that it is in no merge. The user's own only gains what it lacks."""
        file = self.writable("project/.gitignore")
        text = file.read_bytes() if file.exists() else b""
        wanted = _IGNORED if text else ("/.gitignore", *_IGNORED)
        if missing := [line.encode() for line in wanted if line.encode() not in text.splitlines()]:
            write_atomically(file, b"\n".join([*([text.rstrip(b"\n")] if text else []), *missing, b""]))


def _in_english(make: Callable[[], T]) -> T:
    """What the store keeps is shown to models and exported, so it must not depend on who asked first."""
    return contextvars.Context().run(make)


_opening = threading.Lock()
_store = functools.lru_cache(16)(Store)
