"""The entries in SQLite, for ranked search and quick lists. It is a copy: whatever goes wrong, it is built again."""

import contextlib
import functools
import json
import sqlite3
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from foldwork.memory import scope, terms
from foldwork.memory.entries import Entry, gist
from foldwork.storage.files import make_private

FILE_NAME = "memory-1.sqlite"
_FILES_PER_COMMIT = 2000
_MANY = 2000
_SUMMARY_CHARS = 120
_SCHEMA = """
PRAGMA synchronous = OFF;
PRAGMA cache_size = -32000;
CREATE TABLE IF NOT EXISTS files (n INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp INTEGER, line INTEGER, reason TEXT);
CREATE INDEX IF NOT EXISTS files_unreadable ON files (path) WHERE reason IS NOT NULL;
CREATE TABLE IF NOT EXISTS entries (n INTEGER PRIMARY KEY, id, type, status, module, created, tags, gist);
CREATE INDEX IF NOT EXISTS entries_by_id ON entries (id);
CREATE INDEX IF NOT EXISTS entries_by_gist ON entries (gist);
CREATE INDEX IF NOT EXISTS entries_by_age ON entries (created, id, type, status, module);
CREATE INDEX IF NOT EXISTS entries_by_module ON entries (module, created, id, type, status);
CREATE INDEX IF NOT EXISTS entries_by_kind ON entries (status, type, module);
CREATE TABLE IF NOT EXISTS records (n INTEGER PRIMARY KEY, record TEXT);
CREATE TABLE IF NOT EXISTS summaries (n INTEGER PRIMARY KEY, summary TEXT);
CREATE TABLE IF NOT EXISTS scopes (n INTEGER, anchor TEXT, pattern TEXT);
CREATE INDEX IF NOT EXISTS scopes_by_anchor ON scopes (anchor, pattern);
CREATE INDEX IF NOT EXISTS scopes_by_entry ON scopes (n);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(title, tags, body, tokenize='porter unicode61 remove_diacritics 2');
"""
_RANK = "bm25(words, 5.0, 3.0, 1.0) * CASE WHEN status IN ('rejected', 'superseded') THEN 0.5 ELSE 1 END"
_NEWEST = "created DESC, id DESC"
T = TypeVar("T")


@dataclass(frozen=True)
class Problem:
    """A file that could not be understood. `path` starts at the store's folder."""

    path: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f".dsh/project/{self.path}:{self.line}: {self.reason}"


@dataclass(frozen=True)
class Filter:
    """Which entries. An empty field admits all; among `modules`, None is the project level."""

    types: Sequence[str] = ()
    statuses: Sequence[str] = ()
    modules: Sequence[str | None] = ()
    tags: Sequence[str] = ()

    def sql(self) -> tuple[str, list[str]]:
        columns = {"type": self.types, "status": self.statuses, "module": [name or "" for name in self.modules]}
        tests = [f"{column} IN ({_marks(values)})" for column, values in columns.items() if values]
        tests += ["instr(entries.tags, ?)"] * len(self.tags)
        values = [value for values in columns.values() for value in values] + [_tags([tag]) for tag in self.tags]
        return " AND ".join(tests) or "1", values

    def index(self) -> str:
        """The quickest way to the newest of them. Left to itself, SQLite sorts them all."""
        if list(self.statuses) == ["breaking"]:
            return "entries_by_kind"
        return "entries_by_module" if len(self.modules) == 1 else "entries_by_age"


class Index:
    """`path` is shared by every process that uses the project; None keeps the index in memory."""

    def __init__(self, path: Path | None, read: Callable[[str], Entry | Problem]) -> None:
        self.path, self._read = path, read
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._wanted: dict[str, int] = {}
        self._held: dict[str, int] = {}
        self._data_version: int | None = None

    def sync(self, stamps: Mapping[str, int]) -> None:
        """Make the index match these files, reading only those whose stamp it does not hold."""
        with self._lock:
            self._wanted = dict(stamps)
            self._using(self._sync)

    def changed_by_others(self) -> bool:
        return self.path is not None and self._rows("PRAGMA data_version")[0][0] != self._data_version

    def newest(self, which: Filter, limit: int, offset: int = 0) -> list[Entry]:
        where, values = which.sql()
        sql = f"SELECT n FROM entries INDEXED BY {which.index()} WHERE {where} ORDER BY {_NEWEST} LIMIT ? OFFSET ?"
        return self._entries(sql, *values, limit, offset)

    def count(self, which: Filter) -> int:
        where, values = which.sql()
        return int(self._rows(f"SELECT count(*) FROM entries WHERE {where}", *values)[0][0])

    def census(self) -> list[tuple[str, str, str, int]]:
        """How many entries there are of each type, status and module ("" for none)."""
        return self._rows("SELECT type, status, module, count(*) FROM entries GROUP BY 2, 1, 3")

    def search(self, question: str, which: Filter, limit: int, offset: int = 0) -> tuple[list[Entry], int]:
        """A page of the matches, best first, and how many there are."""
        where, values = which.sql()
        matches = f"FROM words CROSS JOIN entries ON n = words.rowid WHERE words MATCH ? AND {where}"
        for query in terms.queries(question, self._share):
            if total := self._rows(f"SELECT count(*) {matches}", query, *values)[0][0]:
                sql = f"SELECT n {matches} ORDER BY {_RANK}, {_NEWEST} LIMIT ? OFFSET ?"
                return self._entries(sql, query, *values, limit, offset), total
        return [], 0

    def with_id(self, name: str) -> list[Entry]:
        return self._entries("SELECT n FROM entries WHERE id = ?", name.strip().lower())

    def with_title(self, title: str) -> list[Entry]:
        return self._entries(f"SELECT n FROM entries WHERE gist = ? ORDER BY {_NEWEST}", gist(title))

    def covering(self, path: str) -> list[str]:
        """The ids of the entries in force whose scope covers a file of the project: constraints, then the newest."""
        starts = scope.anchors(path)
        near = self._rows(f"SELECT DISTINCT anchor, pattern FROM scopes WHERE anchor IN ({_marks(starts)})", *starts)
        sql = "SELECT type = 'constraint', created, id FROM scopes JOIN entries USING (n) "
        sql += "WHERE anchor = ? AND pattern = ?"
        found = {row for key in near if scope.covers(key[1], path) for row in self._rows(sql, *key)}
        return [name for *_, name in sorted(found, reverse=True)]

    def summaries(self) -> list[str]:
        """Each entry without its body, as JSON, oldest first."""
        sql = "SELECT summary FROM entries CROSS JOIN summaries USING (n) ORDER BY created, id"
        return [summary for (summary,) in self._rows(sql)]

    def problems(self) -> list[Problem]:
        unreadable = self._rows("SELECT 'entries/' || path, line, reason FROM files WHERE reason IS NOT NULL")
        shared = "SELECT id FROM entries GROUP BY id HAVING count(*) > 1"
        twins = self._rows(f"SELECT 'entries/' || path, id FROM entries JOIN files USING (n) WHERE id IN ({shared})")
        clash = "another file has the id {} too; change one"
        return [Problem(*row) for row in sorted(unreadable + [(path, 1, clash.format(name)) for path, name in twins])]

    def _share(self, query: str) -> float:
        """The part of the entries that match. In a small store no word is too frequent to rank by."""
        if len(self._held) < _MANY:
            return 0
        return int(self._rows("SELECT count(*) FROM words WHERE words MATCH ?", query)[0][0]) / len(self._held)

    def _entries(self, sql: str, *values: object) -> list[Entry]:
        """The entries whose numbers `sql` selects. Their text is fetched for the final rows only."""
        record = "SELECT (SELECT record FROM records WHERE records.n = found.n)"
        return [_entry(text) for (text,) in self._rows(f"{record} FROM ({sql}) AS found", *values)]

    def _rows(self, sql: str, *values: object) -> list[Any]:
        return self._using(lambda db: db.execute(sql, values).fetchall())

    def _using(self, use: Callable[[sqlite3.Connection], T]) -> T:
        with self._lock:
            try:
                return use(self._db or self._connect())
            except (sqlite3.DatabaseError, OSError) as error:
                if self.path is None:
                    raise
                # Damaged, busy or unwritable. This process carries on in memory, and the next one starts afresh.
                if self._db:
                    self._db.close()
                if getattr(error, "sqlite_errorname", "") != "SQLITE_BUSY":
                    with contextlib.suppress(OSError):
                        self.path.unlink()
                self.path = None
                return use(self._connect())

    def _connect(self) -> sqlite3.Connection:
        if self.path:
            make_private(self.path.parent)
        self._db = sqlite3.connect(self.path or ":memory:", timeout=5, isolation_level=None, check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self._data_version = None
        self._sync(self._db)
        return self._db

    def _sync(self, db: sqlite3.Connection) -> None:
        while self._differs(db):
            with db:
                db.execute("BEGIN IMMEDIATE")
                if self._differs(db):  # another process may have done it while we waited
                    for path in self._held.keys() - self._wanted.keys():
                        self._drop(db, path)
                    stale = [path for path, stamp in self._wanted.items() if self._held.get(path) != stamp]
                    # In batches, so that a first build which is cut short keeps its progress.
                    for path in stale[:_FILES_PER_COMMIT]:
                        self._drop(db, path)
                        self._add(db, path)
            if self._held == self._wanted:
                return

    def _differs(self, db: sqlite3.Connection) -> bool:
        (version,) = db.execute("PRAGMA data_version").fetchone()
        if version != self._data_version:
            self._held, self._data_version = dict(db.execute("SELECT path, stamp FROM files")), version
        return self._held != self._wanted

    def _drop(self, db: sqlite3.Connection, path: str) -> None:
        if self._held.pop(path, None) is not None:
            row = db.execute("SELECT n FROM files WHERE path = ?", [path]).fetchone()
            db.execute("DELETE FROM words WHERE rowid = ?", row)
            for table in ("files", "entries", "records", "summaries", "scopes"):
                db.execute(f"DELETE FROM {table} WHERE n = ?", row)

    def _add(self, db: sqlite3.Connection, path: str) -> None:
        entry = self._read(path)
        stamp = self._held[path] = self._wanted[path]
        fault = (entry.line, entry.reason) if isinstance(entry, Problem) else (None, None)
        n = db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?)", [path, stamp, *fault]).lastrowid
        if isinstance(entry, Problem):
            return
        row = [entry.id.lower(), entry.type, entry.status, entry.module or "", entry.created, _tags(entry.tags)]
        db.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [n, *row, gist(entry.title)])
        db.execute("INSERT INTO records VALUES (?, ?)", [n, _json([getattr(entry, key) for key in Entry.__slots__])])
        db.execute("INSERT INTO summaries VALUES (?, ?)", [n, _summary(entry)])
        texts = (entry.title, " ".join([*entry.tags, *entry.scope]), entry.body)
        db.execute("INSERT INTO words (rowid, title, tags, body) VALUES (?, ?, ?, ?)", [n, *map(terms.indexed, texts)])
        if entry.status not in ("rejected", "superseded"):
            patterns = map(scope.normal, entry.scope)
            db.executemany("INSERT INTO scopes VALUES (?, ?, ?)", [(n, scope.anchor(p), p) for p in patterns])


_json = json.JSONEncoder(ensure_ascii=False).encode


@functools.lru_cache(4096)
def _entry(record: str) -> Entry:
    return Entry(*json.loads(record))


def _summary(entry: Entry) -> str:
    keys = ("id", "type", "title", "status", "tags", "created", "updated", "path", "module")
    start = " ".join(entry.body[:_SUMMARY_CHARS].split())
    return _json({key: getattr(entry, key) for key in keys} | {"summary": start})


def _tags(tags: Sequence[str]) -> str:
    return "".join(f"\n{gist(tag)}\n" for tag in tags)


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))
