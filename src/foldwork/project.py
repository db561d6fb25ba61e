"""Where a project and foldwork's own files are. Found by reading, since the engine may not run git unconfined."""

import hashlib
import os
from pathlib import Path

_MARKERS = (".git", ".dsh/project", ".dsh/tasks")


def default_home() -> Path:
    return Path(os.environ.get("DSH_HOME") or "~/.dsh").expanduser().resolve()


def checkout_root(cwd: Path) -> Path:
    """The nearest folder at or above `cwd` that holds a repository or a store of ours; else `cwd`."""
    cwd = cwd.resolve()
    return next((folder for folder in (cwd, *cwd.parents) if any((folder / name).exists() for name in _MARKERS)), cwd)


def project_root(cwd: Path) -> Path:
    """Like `checkout_root`, but every git worktree belongs to its main checkout."""
    root = checkout_root(cwd)
    try:
        admin = (root / (root / ".git").read_text("utf-8").removeprefix("gitdir:").strip()).resolve()
        points_back = (admin / (admin / "gitdir").read_text("utf-8").strip()).resolve() == root / ".git"
    except (OSError, ValueError):  # `.git` is a folder, absent or a submodule's: no worktree
        return root
    # An agent can write the `.git` file, so the repository has to know this worktree too.
    if not points_back or admin.parent.name != "worktrees":
        return root
    repository = admin.parents[1]
    return repository.parent if repository.name == ".git" else repository  # a bare one has no main checkout


def project_home(home: Path, project: Path) -> Path:
    """The folder for what belongs to a project but must lie outside it."""
    digest = hashlib.sha256(os.fsencode(project)).hexdigest()[:12]
    return home / "foldwork" / "projects" / f"{project.name}-{digest}"
