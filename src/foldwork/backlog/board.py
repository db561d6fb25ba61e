"""backlog.md: items by priority, open decisions, manual blockers, and the next free ids."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.resources import files

from foldwork.backlog import notes
from foldwork.backlog.notes import Label
from foldwork.backlog.tables import Document, Row, Table
from foldwork.backlog.words import (
    BLANKS,
    EMPTY,
    PRIORITIES,
    BlockerStatus,
    Column,
    Heading,
    Priority,
    Status,
    format_id,
    id_number,
    plain,
    read_id,
    read_ids,
)
from foldwork.errors import Refusal
from foldwork.storage.frontmatter import Unreadable, check_merged
from foldwork.text import Language, tr

ITEM_COLUMNS = (Column.ID, Column.TITLE, Column.MODULE, Column.STATUS, Column.DEPS, Column.NOTE)
COLUMNS = {Heading[priority]: ITEM_COLUMNS for priority in PRIORITIES} | {
    Heading.DECISIONS: (Column.ITEM, Column.QUESTION, Column.OPTIONS, Column.SINCE),
    Heading.BLOCKERS: (Column.NUMBER, Column.DESCRIPTION, Column.BLOCKS, Column.STATUS),
}
NOTHING = ("none", "暂无")

_STATUSES = Status.spellings()
_BLOCKER_STATUSES = BlockerStatus.spellings()
_HEADINGS = {plain(spelling.partition(" — ")[0]): heading for heading in Heading for spelling in heading.value}
_HEADING = re.compile(rf"\W*({'|'.join(sorted(_HEADINGS, key=len, reverse=True))})(?![a-z0-9])")
_COUNTER = re.compile(r"((?:next free[a-z ]*|下一个可用\s*(?:ID)?)\s*[:：]\s*\**)([TH])-(\d{1,9})", re.IGNORECASE)

Layout = dict[Column, int]


@dataclass(slots=True, eq=False)
class Entry:
    """A row whose cells are known by their column."""

    row: Row
    layout: Layout

    def get(self, column: Column) -> str:
        text = self.row.get(self.layout[column])
        return "" if text in BLANKS else text

    def set(self, column: Column, text: str) -> None:
        if self.get(column) != text:
            self.row.set(self.layout[column], " ".join(text.split()) or EMPTY)


@dataclass(slots=True, eq=False)
class Item(Entry):
    id: str
    priority: Priority
    status: Status

    @property
    def title(self) -> str:
        return self.get(Column.TITLE)

    @property
    def module(self) -> str:
        return self.get(Column.MODULE)

    @property
    def deps(self) -> list[str]:
        return read_ids(self.get(Column.DEPS))

    @property
    def note(self) -> str:
        return self.get(Column.NOTE)

    def clause(self, label: Label) -> str:
        return notes.value_of(self.note, label)


@dataclass(slots=True, eq=False)
class Blocker(Entry):
    id: str
    is_open: bool

    @property
    def blocks(self) -> list[str]:
        return read_ids(self.get(Column.BLOCKS))


@dataclass(eq=False)
class Board:
    document: Document
    language: Language
    items: dict[str, Item] = field(default_factory=dict)
    decisions: list[Entry] = field(default_factory=list)
    blockers: dict[str, Blocker] = field(default_factory=dict)
    unnumbered: list[Item | Blocker] = field(default_factory=list)
    """Rows typed without an id."""
    issued: dict[str, int] = field(default_factory=lambda: {"T": 0, "H": 0})
    """The highest number that has been given out, by letter."""
    _tables: dict[Heading, list[tuple[Table, Layout]]] = field(default_factory=dict)

    @classmethod
    def new(cls, language: Language) -> "Board":
        return cls.parse((files(__package__) / "texts" / f"board.{language}.md").read_text("utf-8"), language)

    @classmethod
    def parse(cls, text: str, language: Language = "en") -> "Board":
        """`language` is used only if the file does not show its own."""
        check_merged(text.removeprefix("\ufeff"))
        board = cls(Document(text), language)
        for table in board.document.tables:
            board._read_table(table)
        for line in board.document.lines:
            for counter in _COUNTER.finditer(line) if isinstance(line, str) else ():
                board.reserve(format_id(counter[2].upper(), max(int(counter[3]) - 1, 0)))
        return board

    def _read_table(self, table: Table) -> None:
        matches = (_HEADING.match(plain(text)) for text in table.headings)
        heading = next((_HEADINGS[found[1]] for found in matches if found), None)
        layout = heading and _layout(table, COLUMNS[heading])
        if not heading or not layout:  # the user's own table, to which rows may have been moved
            for row in table.rows:
                self.reserve(read_id(row.get(0)))
            return
        if table.header and not self._tables:
            self.language = "en" if table.header.get(layout[COLUMNS[heading][1]]).isascii() else "zh"
        self._tables.setdefault(heading, []).append((table, layout))
        for row in table.rows:
            if _is_blank(row, layout[COLUMNS[heading][0]]):
                continue
            if heading is Heading.DECISIONS:
                self.decisions.append(Entry(row, layout))
            elif heading is Heading.BLOCKERS:
                self._file(_read_blocker(row, layout))
            else:
                self._file(_read_item(row, layout, PRIORITIES[int(heading.name[1])], table))

    def _file(self, entry: Item | Blocker) -> None:
        if not entry.id:
            self.unnumbered.append(entry)
            return
        first = self.items.get(entry.id) or self.blockers.get(entry.id)
        if first:
            english = f"{entry.id} is also on line {first.row.number}. Delete one row, or empty its id to get a new one"
            chinese = f"{entry.id} 也出现在第 {first.row.number} 行。请删除其中一行，或清空其 ID 以重新分配"
            raise Unreadable(tr(english, chinese), entry.row.number)
        if isinstance(entry, Item):
            self.items[entry.id] = entry
        else:
            self.blockers[entry.id] = entry
        self.reserve(entry.id)

    def reserve(self, id: str | None) -> None:
        if id and (number := id_number(id)) > self.issued[id[0]]:
            self.issued[id[0]] = number

    def next_id(self, letter: str) -> str:
        self.issued[letter] += 1
        return format_id(letter, self.issued[letter])

    def number_rows(self) -> None:
        while self.unnumbered:
            entry = self.unnumbered.pop(0)
            entry.id = self.next_id("T" if isinstance(entry, Item) else "H")
            entry.set(Column.ID if isinstance(entry, Item) else Column.NUMBER, entry.id)
            if not entry.get(Column.STATUS):
                status = Status.PENDING if isinstance(entry, Item) else BlockerStatus.OPEN
                entry.set(Column.STATUS, status.spelt(self.language))
            self._file(entry)

    def say(self, english: str, chinese: str) -> str:
        """The wording for something that is written on this board."""
        return chinese if self.language == "zh" else english

    def item(self, id: str) -> Item:
        if found := self.items.get(read_id(id) or ""):
            return found
        raise Refusal(tr(f"There is no {id} on the board.", f"看板上没有 {id}。"))

    def in_order(self) -> list[Item]:
        return sorted(self.items.values(), key=lambda item: item.priority)

    def add_item(self, id: str, priority: Priority, status: Status, cells: Mapping[Column, str]) -> Item:
        entry = self._add(Heading[priority], {**cells, Column.ID: id, Column.STATUS: status.spelt(self.language)})
        self._file(item := Item(entry.row, entry.layout, id, priority, status))
        return item

    def remove(self, item: Item) -> None:
        del self.items[item.id]
        item.row.is_removed = True

    def set_status(self, item: Item, status: Status) -> None:
        item.status = status
        item.set(Column.STATUS, status.spelt(self.language))

    def annotate(self, item: Item, label: Label, text: str) -> None:
        item.set(Column.NOTE, notes.with_clause(item.note, label, text, self.language))

    def drop_clause(self, item: Item, label: Label) -> None:
        item.set(Column.NOTE, notes.without(item.note, label, self.language))

    def release(self, item: Item) -> None:
        """Put an item in the queue, without whatever in its note would keep it from being picked."""
        self.set_status(item, Status.PENDING)
        item.set(Column.NOTE, notes.released(item.note, self.language))

    def questions(self, id: str) -> list[Entry]:
        return [entry for entry in self.decisions if read_id(entry.get(Column.ITEM)) == id]

    def ask(self, cells: Mapping[Column, str]) -> None:
        self.decisions.append(self._add(Heading.DECISIONS, cells))

    def drop_questions(self, id: str) -> None:
        for entry in self.questions(id):
            entry.row.is_removed = True
            self.decisions.remove(entry)

    def add_blocker(self, id: str, description: str, blocks: str) -> Blocker:
        entry = self._add(Heading.BLOCKERS, {Column.NUMBER: id, Column.DESCRIPTION: description, Column.BLOCKS: blocks})
        self._file(blocker := Blocker(entry.row, entry.layout, id, True))
        self.set_open(blocker, True)
        return blocker

    def set_open(self, blocker: Blocker, is_open: bool) -> None:
        blocker.is_open = is_open
        blocker.set(Column.STATUS, (BlockerStatus.OPEN if is_open else BlockerStatus.CLEARED).spelt(self.language))

    def _add(self, heading: Heading, cells: Mapping[Column, str]) -> Entry:
        if heading not in self._tables:
            header = [column.spelt(self.language) for column in COLUMNS[heading]]
            table = self.document.append_table(heading.spelt(self.language), header)
            self._tables[heading] = [(table, {column: index for index, column in enumerate(COLUMNS[heading])})]
        table, layout = self._tables[heading][-1]
        entry = Entry(Row([EMPTY] * len(table.header.cells if table.header else layout)), layout)
        for column, text in cells.items():
            entry.set(column, text)
        table.added.append(entry.row)
        return entry

    def text(self) -> str:
        for heading, tables in self._tables.items():
            for table, layout in tables:
                self._tidy(table, layout, COLUMNS[heading])
        lines = self.document.lines
        for index, line in enumerate(lines):
            if isinstance(line, str):
                lines[index] = _COUNTER.sub(self._counter, line)
        return self.document.text()

    def _counter(self, found: re.Match[str]) -> str:
        letter = found[2].upper()
        return found[1] + format_id(letter, self.issued[letter] + 1)

    def _tidy(self, table: Table, layout: Layout, columns: tuple[Column, ...]) -> None:
        """Only an empty table has a row that says so, and a column that is written to has a name."""
        rows = [row for row in (*table.rows, *table.added) if not row.is_removed]
        if table.added:
            for row in rows:
                row.is_removed = len(rows) > 1 and _is_placeholder(row, layout[columns[0]])
        elif not rows and table.rows:
            table.added.append(Row([EMPTY, self.say(*NOTHING), *[""] * (len(layout) - 2)]))
        if table.header and max(layout.values()) >= len(table.header.cells):
            width = max((len(row.cells) for row in rows if row.line is None), default=0)
            self.document.widen(
                table, [c.spelt(self.language) for c in columns if len(table.header.cells) <= layout[c] < width]
            )


def _layout(table: Table, columns: tuple[Column, ...]) -> Layout | None:
    """Columns are found by name, or else by position. None for a table that is about something else."""
    names = [plain(cell) for cell in table.header.cells] if table.header else []
    named = {
        column: index
        for column in columns
        for index, name in reversed(list(enumerate(names)))
        if name in map(plain, column.value)
    }
    if columns[0] in named and columns[1] in named:
        missing = (column for column in columns if column not in named)
        return named | {column: index for index, column in enumerate(missing, len(names))}
    if names and len(names) < len(columns) and not any(read_id(row.get(0)) for row in table.rows):
        return None
    return {column: index for index, column in enumerate(columns)}


def _filled(row: Row) -> Iterator[str]:
    return (cell for cell in row.cells if cell not in BLANKS)


def _is_placeholder(row: Row, id_column: int) -> bool:
    return row.get(id_column) in BLANKS and [cell.lower() for cell in _filled(row)] in ([word] for word in NOTHING)


def _is_blank(row: Row, id_column: int) -> bool:
    return row.get(id_column) in BLANKS and (_is_placeholder(row, id_column) or not any(_filled(row)))


def _read_item(row: Row, layout: Layout, priority: Priority, table: Table) -> Item:
    if not (id := _read_own_id(row, layout[Column.ID], "T")) and row.get(layout[Column.TITLE]) in BLANKS:
        raise Unreadable(tr("this row has no title", "此行没有任务标题"), row.number)
    if (surplus := len(row.cells) - len(table.header.cells if table.header else layout)) > 0:
        _rejoin(row, layout, surplus)
    written = row.get(layout[Column.STATUS])
    if (status := _STATUSES.get(written) or _STATUSES.get(plain(written))) is None:
        known = ", ".join(status.spelt("en" if written.isascii() else "zh") for status in Status)
        raise Unreadable(
            tr(f'unknown status "{written}"; use one of: {known}', f"未知状态“{written}”，可用：{known}"), row.number
        )
    return Item(row, layout, id, priority, status)


def _rejoin(row: Row, layout: Layout, surplus: int) -> None:
    """Pipes typed without a backslash: those before the status belong to the title, the others to the note."""
    title, status, note = layout[Column.TITLE], layout[Column.STATUS], layout[Column.NOTE]
    shifts = range(surplus + 1) if title < status else ()
    fitting = [shift for shift in shifts if plain(row.get(status + shift)) in _STATUSES]
    shift = max(fitting, key=lambda shift: (bool(plain(row.get(status + shift))), shift), default=0)
    row.join(title, shift)
    if note == len(row.cells) - 1 - (surplus - shift):
        row.join(note, surplus - shift)


def _read_blocker(row: Row, layout: Layout) -> Blocker:
    id = _read_own_id(row, layout[Column.NUMBER], "H")
    written = plain(row.get(layout[Column.STATUS]))
    cleared = _BLOCKER_STATUSES.get(written) is BlockerStatus.CLEARED or written.startswith(BlockerStatus.CLEARED.value)
    return Blocker(row, layout, id, not cleared)


def _read_own_id(row: Row, column: int, letter: str) -> str:
    written = row.get(column)
    if (id := read_id(written)) and id[0] == letter:
        return id
    if written not in BLANKS and written.strip("?？") not in ("", f"{letter}-"):
        english = f'"{written}" is not an id such as {letter}-001; leave the cell empty to get one'
        raise Unreadable(tr(english, f"“{written}”不是形如 {letter}-001 的 ID；留空即可自动分配"), row.number)
    return ""
