"""Comparing, copying and merging single files. None stands for a file that is absent."""

import shutil
from collections.abc import Mapping
from difflib import SequenceMatcher
from pathlib import Path

from foldwork.acceptance.trees import digest, is_present
from foldwork.storage.files import make_private

Edit = tuple[int, int, tuple[bytes, ...]]


def present(file: Path | None) -> Path | None:
    return file if file and is_present(file) else None


def fingerprint(file: Path | None) -> str:
    return digest(file).hex() if file and present(file) else ""


def copy_files(files: Mapping[str, Path | None], target: Path) -> None:
    make_private(target)
    for folder in {path.rpartition("/")[0] for path, file in files.items() if file}:
        (target / folder).mkdir(parents=True, exist_ok=True)
    for path, file in files.items():
        if file:
            shutil.copy(file, target / path, follow_symlinks=False)


def merged(before: Path | None, now: Path | None, after: Path | None, target: Path) -> Path | None:
    """`target` with both sides' changes, unless they touch the same or neighbouring lines, or are not text."""
    if not (before and now and after) or any(file.is_symlink() for file in (before, now, after)):
        return None
    base, ours, theirs = (file.read_bytes() for file in (before, now, after))
    if b"\0" in base + ours + theirs:
        return None
    lines = base.splitlines(keepends=True)
    result: list[bytes] = []
    done = -1
    for start, end, replacement in sorted(_edits(lines, ours) | _edits(lines, theirs)):
        if start <= done:
            return None
        result += [*lines[max(done, 0) : start], *replacement]
        done = end
    target.write_bytes(b"".join([*result, *lines[max(done, 0) :]]))
    shutil.copymode(after, target)
    return target


def _edits(base: list[bytes], text: bytes) -> set[Edit]:
    lines = text.splitlines(keepends=True)
    opcodes = SequenceMatcher(None, base, lines).get_opcodes()
    return {(start, end, tuple(lines[first:last])) for tag, start, end, first, last in opcodes if tag != "equal"}
