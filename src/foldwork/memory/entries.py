"""An entry: one remembered fact, and its file."""

import re
import secrets
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Literal, TypeVar, get_args

from foldwork.storage.frontmatter import Document, Unreadable
from foldwork.text import one_line, tr

EntryType = Literal["decision", "constraint", "glossary", "question", "contract", "note"]
Status = Literal["active", "rejected", "proposed", "breaking", "superseded"]
TYPES: tuple[EntryType, ...] = get_args(EntryType)
STATUSES: tuple[Status, ...] = get_args(Status)
IN_FORCE: tuple[Status, ...] = ("active", "proposed")
PROJECT_LEVEL = "none"
"""What a caller writes in place of a module's id to mean no module."""

FORMAT = 1
MAX_TITLE = 200
_PREFIXES = dict(zip(TYPES, ("dec", "con", "glo", "que", "ctr", "not"), strict=True))
_TIME_IN_ID = re.compile(r"-(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)-")
Word = TypeVar("Word", bound=str)


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    type: EntryType
    title: str
    status: Status
    tags: list[str]
    created: str
    updated: str
    supersedes: list[str]
    superseded_by: str | None
    scope: list[str]
    module: str | None
    body: str
    path: str
    """Its file, from the store's folder."""

    @property
    def label(self) -> str:
        """The title, with a status that changes its meaning."""
        return one_line(self.title, MAX_TITLE) + ("" if self.status == "active" else f" ({self.status})")

    def heading(self) -> str:
        facts = [self.id, self.type]
        facts += [f"module {self.module}"] if self.module else []
        facts += [f"tags {' '.join(self.tags)}"] if self.tags else []
        facts += [f"scope {' '.join(self.scope)}"] if self.scope else []
        facts += [f"superseded by {self.superseded_by}"] if self.superseded_by else []
        return f"{self.label} [{one_line(', '.join(facts), 400)}]"

    def quoted(self, body_limit: int) -> str:
        """A list item with the start of the body, saying what is left."""
        body, left = self.body[:body_limit], len(self.body) - body_limit
        if left > 0:
            body += tr(f"… ({left:,} more characters: recall this id)", f"……（还有 {left:,} 个字符：请按 id 查询）")
        return "\n  ".join([f"- {self.heading()}", *body.splitlines()])


def entry_from(document: Document, path: str) -> Entry:
    """Every key is optional: the file's name, its folder and its first line stand in."""
    check_format(document)
    if not (document.body or document.get("title") or document.get("id")):
        raise Unreadable("no title and no text")
    file = PurePosixPath(path)
    name = document.get("id") or file.stem
    kind = (document.get("type") or file.parent.name).lower().removesuffix("s")
    created = document.get("created") or _time_in(name)
    return Entry(
        id=name,
        type=next((known for known in TYPES if known == kind), "note"),
        title=document.get("title") or one_line(document.body.partition("\n")[0].lstrip("# "), MAX_TITLE) or name,
        status=word_from(document, "status", STATUSES, "superseded" if document.get("superseded_by") else "active"),
        tags=document.get_list("tags"),
        created=created,
        updated=document.get("updated") or created,
        supersedes=document.get_list("supersedes"),
        superseded_by=document.get("superseded_by"),
        scope=document.get_list("scope"),
        module=module_id(document.get("module")),
        body=document.body,
        path=path,
    )


def check_format(document: Document) -> None:
    """A file that names no version is version 1."""
    version = document.get("format") or ""
    if version.isdecimal() and version != str(FORMAT):
        reason = f"format {version} needs a newer foldwork"
        raise Unreadable(reason, document.line_of("format"))


def word_from(document: Document, key: str, words: tuple[Word, ...], default: Word) -> Word:
    given = (document.get(key) or default).lower()
    if known := next((word for word in words if word == given), None):
        return known
    reason = f"{key} must be one of: {', '.join(words)}"
    raise Unreadable(reason, document.line_of(key))


def module_id(name: str | None) -> str | None:
    name = (name or "").strip().lower()
    return None if name in ("", PROJECT_LEVEL) else name


def new_id(kind: EntryType) -> str:
    """No counter, so that two branches can both add entries."""
    return f"{_PREFIXES[kind]}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def gist(text: str) -> str:
    """What is left of `text` when case, spacing and a final full stop or exclamation mark are ignored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".。!")


def _time_in(name: str) -> str:
    found = _TIME_IN_ID.search(name)
    return "{}-{}-{}T{}:{}:{}".format(*found.groups()) if found else ""
