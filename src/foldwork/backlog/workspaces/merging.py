"""A three-way merge by lines, for projects without git."""

from difflib import SequenceMatcher

Edit = tuple[int, int, tuple[bytes, ...]]


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if the two sides change the same or neighbouring lines in different ways, or are not text."""
    if b"\0" in base + ours + theirs:
        return None
    lines = base.splitlines(keepends=True)
    merged: list[bytes] = []
    done = -1
    for start, end, replacement in sorted(_edits(lines, ours) | _edits(lines, theirs)):
        if start <= done:
            return None
        merged += [*lines[max(done, 0) : start], *replacement]
        done = end
    return b"".join([*merged, *lines[max(done, 0) :]])


def _edits(base: list[bytes], text: bytes) -> set[Edit]:
    lines = text.splitlines(keepends=True)
    opcodes = SequenceMatcher(None, base, lines).get_opcodes()
    return {(start, end, tuple(lines[first:last])) for tag, start, end, first, last in opcodes if tag != "equal"}
