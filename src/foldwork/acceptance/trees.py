"""The changes from a base, which is a git revision or a plain folder, to the working tree."""

import filecmp
import hashlib
import os
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from foldwork.acceptance.git import Git
from foldwork.errors import Refusal
from foldwork.shell import Runner

MAX_FILE_BYTES = 2_000_000
OWN_FOLDER = ".dsh"
ALWAYS_IGNORED = (".git", OWN_FOLDER, "__pycache__", ".pytest_cache", "node_modules", ".venv")
LINK_MODE, PROGRAM_MODE, SUBMODULE_MODE, ABSENT_MODE = "120000", "100755", "160000", "000000"


Tree = Mapping[str, Path]
"""For each path of a project, where that file's content lies."""


class Blob(NamedTuple):
    mode: str
    name: str


@dataclass(frozen=True)
class Change:
    """One file that differs. An added file has no `old_path`, a deleted one no `new_path`."""

    old_path: str | None
    new_path: str | None

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""


@dataclass(frozen=True)
class Changes:
    """Two trees, held as the working tree and the base's version of each file that differs.

    Paths are relative to `root` and use forward slashes.
    """

    root: Path
    files: tuple[Change, ...]
    paths: frozenset[str]
    """Every file in the working tree that is not ignored."""
    base_files: Mapping[str, Path | None]
    """For each changed path, where the base's version lies; None if the base has none."""

    def before(self, path: str) -> Path | None:
        """Where the base's version of any path lies."""
        return self.base_files[path] if path in self.base_files else self.after(path)

    def after(self, path: str) -> Path | None:
        return self.root / path if path in self.paths else None

    @cached_property
    def working_tree(self) -> Tree:
        return {path: file for path in self.paths if (file := self.after(path)) and is_present(file)}

    @cached_property
    def base_tree(self) -> Tree:
        return {path: file for path, file in {**self.working_tree, **self.base_files}.items() if file}

    @property
    def renames(self) -> dict[str, str]:
        return {
            change.old_path: change.new_path
            for change in self.files
            if change.old_path and change.new_path and change.old_path != change.new_path
        }


def content(file: Path) -> bytes | None:
    """A file's bytes, or None past MAX_FILE_BYTES. A link is its target's name, never followed."""
    if file.is_symlink():
        return os.fsencode(file.readlink())
    if not file.is_file():
        return b""
    return file.read_bytes() if file.stat().st_size <= MAX_FILE_BYTES else None


def text_of(file: Path | None) -> str:
    """Empty for a file that is absent or too large. `os.fsencode` gives the same bytes back."""
    return os.fsdecode((file and content(file)) or b"")


def squeezed(code: str) -> str:
    """Code without what a formatter may change."""
    return re.sub(r"""[\s'"`;,]""", "", code)


def changes_since(revision: str, root: Path, runner: Runner, scratch: Path) -> Changes:
    """Compare a git revision with the working tree, untracked files included.

    The result refers to files under `scratch`, which the caller removes when done with it.
    """
    scratch.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="changes-", dir=scratch)).resolve()
    git = _without_filters(Git(root, runner), folder)
    tree = _tree_of(git, revision)
    listed = git.records(folder, "ls-files", "-z", "-v", "--cached", "--others", "--exclude-standard")
    own = (f"{OWN_FOLDER}/", os.path.relpath(scratch, root).replace(os.sep, "/") + "/")
    tags = {line[2:].rstrip("/"): line[0] for line in listed if not line[2:].startswith(own)}
    blobs = {path: blob for path, blob in _differing(git, tree, tags, folder).items() if not path.startswith(own)}
    suspects = blobs.keys() | {path for path, tag in tags.items() if tag == "?"}
    gone = {path for path in suspects if not is_present(root / path)}
    paths = frozenset((tags.keys() | suspects) - gone)
    stored = _extracted(git, {path: blob for path, blob in blobs.items() if blob.mode != ABSENT_MODE}, folder)
    return _changes(root, paths, {path: stored.get(path) for path in suspects})


def changes_between(base: Path, root: Path, ignore: Sequence[str] = ()) -> Changes:
    """Compare a plain folder with the working tree. Needs no git, but honours .gitignore files."""
    if not base.is_dir():
        raise Refusal(f"The base {base} is not a folder.")
    old = frozenset(list_files(base, ignore))
    new = frozenset(list_files(root, ignore)) | {path for path in old if is_present(root / path)}
    versions = {path: base / path if path in old else None for path in old | new}
    return _changes(root, new, versions)


def list_files(root: Path, ignore: Sequence[str] = ()) -> Iterator[str]:
    """The files of a plain folder that git would not ignore. `ignore` adds patterns at the root."""
    from pathspec import GitIgnoreSpec

    def walk(prefix: str, specs: list[tuple[str, GitIgnoreSpec]]) -> Iterator[str]:
        if (rules := root / prefix / ".gitignore").is_file():
            lines = rules.read_text("utf-8-sig", "replace").splitlines()
            specs = [(prefix, GitIgnoreSpec.from_lines(lines)), *specs]
        for entry in os.scandir(root / prefix):
            is_folder = entry.is_dir(follow_symlinks=False)
            path = prefix + entry.name + "/" * is_folder
            answers = (spec.check_file(path[len(at) :]).include for at, spec in specs)
            if entry.name in ALWAYS_IGNORED or next((a for a in answers if a is not None), False):
                continue
            if is_folder:
                yield from walk(path, specs)
            elif entry.is_file() or entry.is_symlink():
                yield path

    return walk("", [("", GitIgnoreSpec.from_lines(ignore))])


def _changes(root: Path, paths: frozenset[str], versions: Mapping[str, Path | None]) -> Changes:
    differing = {
        path: old for path, old in sorted(versions.items()) if not _same(old, root / path if path in paths else None)
    }
    deleted = {path: old for path, old in differing.items() if old and path not in paths}
    added = {path: root / path for path, old in differing.items() if not old}
    origins = _origins(deleted, added)
    moved = set(origins.values())
    files = (
        Change(path if old else origins.get(path), path if path in paths else None)
        for path, old in differing.items()
        if path not in moved
    )
    return Changes(root, tuple(files), paths, differing)


def _origins(deleted: Mapping[str, Path], added: Mapping[str, Path]) -> dict[str, str]:
    """Pair added files with deleted files that share at least half of their lines."""
    if not deleted or not added:
        return {}
    old_lines = {path: _lines(file) for path, file in deleted.items()}
    holders = defaultdict(list)
    for path, lines in old_lines.items():
        for line in lines:
            holders[line].append(path)
    pairs = []
    for path, file in added.items():
        lines = _lines(file)
        # Lines that many files have, such as a licence, say nothing and cost quadratic time.
        votes = Counter(old for line in lines if len(holders[line]) <= 50 for old in holders[line])
        for old, _ in votes.most_common(10):
            share = len(lines & old_lines[old]) / max(len(lines), len(old_lines[old]))
            if share >= 0.5:
                pairs.append((share, Path(old).name == Path(path).name, old, path))
    origins: dict[str, str] = {}
    for *_, old, path in sorted(pairs, reverse=True):
        if path not in origins and old in old_lines:
            del old_lines[old]
            origins[path] = old
    return origins


def _lines(file: Path) -> set[bytes]:
    plain = (content(file) or b"").replace(b"'", b'"')
    return {line.strip(b" \t;") for line in plain.splitlines()} - {b""} or {digest(file)}


def digest(file: Path) -> bytes:
    """A hash of a file of any size."""
    if file.is_symlink() or not file.is_file():
        return hashlib.sha256(content(file) or b"").digest()
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def _same(old: Path | None, new: Path | None) -> bool:
    if old is None or new is None:
        return old is new
    if old.is_symlink() or new.is_symlink():
        return content(old) == content(new)
    return filecmp.cmp(old, new, shallow=False)


def is_present(file: Path) -> bool:
    return file.is_symlink() or file.is_file()


def _tree_of(git: Git, revision: str) -> str:
    question = ("rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{tree}}")
    answer = git.attempt(*question)
    if answer.status != 1:
        return git.run(*question) if answer.status else answer.stdout.strip()
    if not git.run("rev-list", "--all", "--max-count=1"):
        raise Refusal("This repository has no commits yet, so there is no base. Commit the starting point first.")
    raise Refusal(f"git knows no revision {revision!r} here. In a shallow clone, fetch it first.")


def _without_filters(git: Git, folder: Path) -> Git:
    """git passes a file whose time stamp it doubts through the project's filter programs."""
    filters = (key for key in git.records(folder, "config", "-z", "--name-only", "--list") if key.startswith("filter."))
    return replace(git, options=tuple(word for key in filters for word in ("-c", f"{key}=")))


def _differing(git: Git, tree: str, tags: Mapping[str, str], folder: Path) -> dict[str, Blob]:
    """What the base has at each path that may differ. `tags` are those of `ls-files -v`."""
    fields = git.records(folder, "diff-index", "-z", "--relative", "--ignore-submodules", tree, "--")
    heads = (head.lstrip(":").split() for head in fields[::2])
    blobs = {path: Blob(head[0], head[2]) for head, path in zip(heads, fields[1::2], strict=True)}
    # git does not look at files marked assume-unchanged or skip-worktree, so we do.
    unwatched = {path for path, tag in tags.items() if (tag.islower() or tag == "S") and is_present(git.root / path)}
    for line in git.records(folder, "ls-tree", "-rz", tree) if unwatched else ():
        head, _, path = line.partition("\t")
        if path in unwatched:
            mode, _, name = head.split()
            blobs[path] = Blob(mode, name)
    return {path: blob for path, blob in blobs.items() if blob.mode != SUBMODULE_MODE}


def _extracted(git: Git, blobs: Mapping[str, Blob], folder: Path) -> dict[str, Path]:
    """Write objects as numbered files, so that no name in the base decides where one lands."""
    (folder / "names").write_bytes("".join(f"{blob.name}\n" for blob in blobs.values()).encode())
    files = {path: folder / str(number) for number, path in enumerate(blobs)}
    with git.save(folder / "objects", "cat-file", "--batch", stdin=folder / "names").open("rb") as stream:
        for path, blob in blobs.items():
            size = stream.readline().split()[-1]
            if not size.isdigit():
                raise Refusal(f"The repository lacks the base's version of {path}. Fetch it.")
            data = stream.read(int(size) + 1)[:-1]
            if blob.mode == LINK_MODE:
                files[path].symlink_to(os.fsdecode(data))
            else:
                files[path].write_bytes(data)
                files[path].chmod(0o755 if blob.mode == PROGRAM_MODE else 0o644)
    return files
