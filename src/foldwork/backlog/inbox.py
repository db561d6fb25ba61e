"""The inbox: a Markdown file for each new item or answer, merged into the board between or during claims."""

import hashlib
import json
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from foldwork.backlog import answers, oversight
from foldwork.backlog.entry import MAX_TITLE, Draft, checked_text, enter
from foldwork.backlog.places import INBOX, Places
from foldwork.backlog.state import State
from foldwork.backlog.trace import Trace
from foldwork.backlog.words import read_ids, read_priority
from foldwork.errors import Refusal
from foldwork.settings.backlog import BacklogSettings
from foldwork.storage.frontmatter import Document, read_text
from foldwork.text import one_line, tr

_BULLET = re.compile(r"^(?:[-*+•]|\d+[.)、])[ \t]+(?:\[ \][ \t]*)?", re.MULTILINE)


@dataclass
class Merged:
    added: list[str] = field(default_factory=list)
    answered: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Files that stay in the inbox, each with the cause."""


def waiting(places: Places) -> list[Path]:
    folder = places.file(INBOX)
    names = sorted(file.name for file in folder.iterdir()) if folder.is_dir() else []
    return [folder / name for name in names if name.lower().endswith((".md", ".json")) and name[0] != "."]


def post(state: State, values: Mapping[str, str], text: str) -> Path:
    document = Document.of({key: value for key, value in values.items() if value}, checked_text("text", text))
    if values["type"] == "task":
        _drafts(document)
    path = state.places.file(f"{INBOX}/{datetime.now(UTC):%Y%m%d%H%M%S}-{secrets.token_hex(2)}-{values['type']}.md")
    state.writes[path] = document.text()
    state.records.posted[path.name] = _digest(document.text())
    state.log("INBOX", path.name)
    return path


def merge(state: State, settings: BacklogSettings) -> Merged:
    merged = Merged()
    for file in waiting(state.places):
        if file in state.writes:
            continue
        try:
            if file.is_symlink():  # its time would not tell who wrote what it leads to
                raise Refusal(tr("a link; copy the file here instead", "这是链接，请改为复制文件"))
            text = read_text(file)
            _merge_one(state, file, text, settings, merged)
        except (Refusal, OSError) as refusal:
            merged.problems.append(f"{INBOX}/{file.name}: {refusal}")
            if merged.problems[-1] not in state.records.reported:
                state.report(merged.problems[-1], blame=False)
        else:
            state.records.posted.pop(file.name, None)
            state.writes[state.places.file(f"{INBOX}/.merged/{file.name}")] = text
            state.writes[file] = None
    return merged


def _merge_one(state: State, file: Path, text: str, settings: BacklogSettings, merged: Merged) -> None:
    claim = state.records.claim  # also a halted one, whose worker may have left a file just before
    is_posted = state.records.posted.get(file.name) == _digest(text)
    suspect = claim if claim and not is_posted and not Trace(state.places.trace(claim)).is_quiet(file) else None
    try:
        document = _from_json(text) if file.suffix.lower() == ".json" else Document.parse(text)
        kind = (document.get("type") or "task").lower()
        if kind not in ("task", "decision"):
            raise Refusal(
                tr(f'type must be task or decision, not "{kind}".', f"type 须为 task 或 decision，而不是“{kind}”。")
            )
        if kind == "task":
            items = enter(state, _drafts(document), settings).items
            merged.added += [item.id for item in items]
            if suspect and not suspect.manual:
                oversight.hold(state, suspect, items)
        elif suspect:
            oversight.set_aside(state, suspect, f"{INBOX}/{file.name}", text, "decision", blame=True)
        elif not (ref := document.get("ref")) or not document.body:
            raise Refusal(tr("A decision needs a ref and a text.", "决策需要 ref 和正文。"))
        else:
            merged.answered += answers.answer(state, ref, checked_text("text", document.body))
    except Refusal as refusal:
        if not suspect:
            raise
        # Left in the inbox, it would pass for the requester's once the claim has ended.
        oversight.set_aside(state, suspect, f"{INBOX}/{file.name}", text, str(refusal), blame=False)


def _drafts(document: Document) -> list[Draft]:
    """Two or more bullets are as many items."""
    written = (document.get("priority") or "P2").upper()
    if not (priority := read_priority(written)):
        raise Refusal(
            tr(f'priority must be P0 to P3, not "{written}".', f"priority 须为 P0 到 P3，而不是“{written}”。")
        )
    acceptance, module = document.get("acceptance") or "", document.get("module") or ""
    common = Draft("", priority, acceptance, module=module, deps=read_ids(" ".join(document.get_list("deps"))))
    lead, *bullets = _BULLET.split(document.body)
    title = document.get("title") or ""
    if len(bullets) > 1:
        return [_titled(common, "", bullet, f"{title} {lead}") for bullet in bullets if bullet.strip()]
    if not title and not document.body:
        raise Refusal(tr("There is neither a title nor a text.", "既没有标题，也没有正文。"))
    return [_titled(common, title, "".join([lead, *bullets]), "")]


def _titled(common: Draft, title: str, text: str, context: str) -> Draft:
    if not title:
        title, _, text = text.strip().partition("\n")
    short = one_line(title.lstrip("# "), MAX_TITLE)
    return replace(common, title=short, note=" ".join([title if short.endswith("…") else "", text, context]).strip())


def _from_json(text: str) -> Document:
    try:
        values = dict(json.loads(text.removeprefix("\ufeff")))
    except (ValueError, TypeError) as error:
        raise Refusal(tr(f"not a JSON object ({error})", f"不是 JSON 对象（{error}）")) from None
    body = str(values.pop("text", None) or values.pop("note", None) or "")
    texts = {key: " ".join(map(str, v)) if isinstance(v, list) else str(v) for key, v in values.items() if v}
    return Document.of(texts, body)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
