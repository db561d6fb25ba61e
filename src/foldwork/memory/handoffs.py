"""Handoffs: where a session stood, for its own next context or for the next session."""

import hashlib
import os
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from foldwork.errors import Refusal
from foldwork.memory.entries import FORMAT, check_format, module_id
from foldwork.memory.index import Problem
from foldwork.memory.sections import Headings, read_section, with_section
from foldwork.memory.store import Store
from foldwork.storage.files import inside, write_atomically
from foldwork.storage.frontmatter import Document, Unreadable, read_document
from foldwork.text import Language, one_line

_CARRY_OVER = timedelta(hours=24)
_FOLDER, _LATEST = "handoff", "latest.md"
_MOST_LOOKED_AT = 20
_KEYS = ("generated", "session", "reason", "module", "next_step_given", "note_given")
_TEXTS: dict[str, Headings] = {
    "goal": ("Goal", "目标"),
    "next_step": ("Next step", "下一步"),
    "note": ("Note", "备注"),
    "instruction": ("Last instruction", "最近指令"),
}
_LISTS: dict[str, Headings] = {
    "tasks": ("Open tasks", "进行中的任务"),
    "todos": ("Open to-dos", "未完成的待办"),
    "contracts": ("Breaking contracts", "契约"),
    "questions": ("Open questions", "未决问题"),
    "decisions": ("Recent decisions", "最近决策"),
    "files": ("Active files", "活跃文件"),
}
_RESUME_ORDER = ("next_step", "goal", "note", "todos", "tasks", "instruction", "files")


@dataclass(frozen=True)
class Handoff:
    generated: str
    session: str
    reason: str
    module: str | None = None
    next_step_given: str = ""
    """When someone gave the next step. Empty if it was worked out from the to-dos or the module's card."""
    note_given: str = ""
    goal: str = ""
    next_step: str = ""
    note: str = ""
    instruction: str = ""
    tasks: list[str] = field(default_factory=list)
    todos: list[str] = field(default_factory=list)
    contracts: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    decisions: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    path: str = ""

    def body(self, language: Language) -> str:
        body = ""
        for name, headings in _TEXTS.items():
            if text := getattr(self, name):
                # Indented, so that a quoted merge conflict does not make the file unreadable.
                body = with_section(body, headings, re.sub("(?m)^(?=<{7}|>{7})", " ", text), language)
        for name, headings in _LISTS.items():
            if items := getattr(self, name):
                body = with_section(body, headings, "\n".join(f"- {one_line(item, 300)}" for item in items), language)
        return body.replace("\0", "")

    def digest(self, budget: int) -> str:
        """What matters most for carrying on, in `budget` characters. Short parts leave their room to long ones."""
        parts = {
            name: "; ".join(value) if name in _LISTS else value
            for name in _RESUME_ORDER
            if (value := getattr(self, name))
        }
        lines = [f"{(_TEXTS | _LISTS)[name][0]}: {one_line(text, budget)}" for name, text in parts.items()]
        lines = lines[: max(1, budget // 50)]
        width = budget
        while sum(min(len(line), width) + 1 for line in lines) > budget + 1:
            width -= 1
        return "\n".join(one_line(line, width) for line in lines)


def carries_over(given: str) -> bool:
    """Whether a next step or note given at this time still goes into the session's next handoff."""
    try:
        return datetime.now(UTC) - datetime.fromisoformat(given).astimezone(UTC) < _CARRY_OVER
    except ValueError:
        return False


def save(store: Store, handoff: Handoff, language: Language, *, may_write: bool) -> Handoff:
    """Write the session's own file, and `latest.md` as a copy of it."""
    keys = {name: getattr(handoff, name) or None for name in _KEYS}
    text = Document.of(keys | {"format": str(FORMAT)}, handoff.body(language)).text()
    with store.session_folder(may_write) as parent:
        folder = inside(parent, _FOLDER)
        own = inside(folder, _file_name(handoff.session))
        replaceable = _set_aside(folder)
        if own.exists():
            _read(own)  # refuses to overwrite what it cannot understand
        for path in (own, folder / _LATEST) if replaceable else (own,):
            write_atomically(path, text, private=parent == store.private)
    return replace(handoff, path=str(own))


def own_handoff(store: Store, session: str) -> Handoff | None:
    return _newest([folder / _file_name(session) for folder in _folders(store)], None)


def latest(store: Store, module: str | None = None) -> Handoff | None:
    """The newest handoff of any session, or of a session of `module` if there is a recent one."""
    files = [file for folder in _folders(store) for file in os.scandir(folder) if file.name.endswith(".md")]
    files.sort(key=lambda file: (file.stat(follow_symlinks=False).st_mtime_ns, file.name != _LATEST), reverse=True)
    found = _newest([Path(file) for file in files[:_MOST_LOOKED_AT]], module)
    if found and Path(found.path).name == _LATEST:  # a copy, which the next handoff replaces
        own = own_handoff(store, found.session)
        return own if own and replace(own, path=found.path) == found else found
    return found


def handoff_problems(store: Store) -> list[Problem]:
    """Only `latest.md` is looked at, as the one that git may have merged."""
    path = f"{_FOLDER}/{_LATEST}"
    found = store.parsed(path, read_document) if (store.folder / path).exists() else None
    return [found] if isinstance(found, Problem) else []


def forget_handoffs(store: Store, session: str) -> None:
    """Delete a session's handoffs, which quote its user."""
    for folder in _folders(store):
        (folder / _file_name(session)).unlink(missing_ok=True)
        if (copy := _newest([folder / _LATEST], None)) and copy.session == session:
            (folder / _LATEST).unlink(missing_ok=True)


def _newest(paths: list[Path], module: str | None) -> Handoff | None:
    """Of equally new ones, the first."""
    found = []
    for path in paths:
        try:
            found.append(_read(path))
        except (Refusal, OSError):  # absent, or named when its session next saves
            continue
    return max(found, key=lambda one: (module is not None and one.module == module, one.generated), default=None)


def _folders(store: Store) -> list[Path]:
    folders = [inside(store.project, store.folder / _FOLDER), store.private / _FOLDER]
    return [folder for folder in folders if folder.is_dir()]


def _set_aside(folder: Path) -> bool:
    """Keep what only `latest.md` holds, a hand edit or another plugin's handoff. False if it has to stay as it is."""
    copy = folder / _LATEST
    if not copy.exists():
        return True
    try:
        own = inside(folder, _file_name(_read(copy).session))
    except Refusal:
        return False
    content = copy.read_bytes()
    if not own.exists() or (own.stat().st_mtime_ns < copy.stat().st_mtime_ns and own.read_bytes() != content):
        write_atomically(own, content)
    return True


def _read(path: Path) -> Handoff:
    if not inside(path.parent, path).is_file():
        raise Refusal(f"{path}: not a plain file")
    try:
        document = read_document(path)
        check_format(document)
    except Unreadable as fault:
        raise Refusal(f"{path}:{fault.line}: {fault.reason}") from None
    parts: dict[str, Any] = {name: read_section(document.body, headings) for name, headings in _TEXTS.items()}
    for name, headings in _LISTS.items():
        lines = read_section(document.body, headings).splitlines()
        parts[name] = [re.sub(r"^[-*] +", "", line.strip()) for line in lines if line.strip()]
    parts |= {key: document.get(key) or "" for key in _KEYS}
    if not document.get("format"):  # dsh-project-control's, which holds only next steps that were given
        parts["next_step_given"] = parts["generated"]
    parts["module"] = module_id(parts["module"])
    return Handoff(**parts, path=str(path))


def _file_name(session: str) -> str:
    plain = re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,99}", session) and session != "latest"
    return f"{session if plain else hashlib.sha256(session.encode()).hexdigest()[:16]}.md"
