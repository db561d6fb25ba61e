"""One run of the test command on one tree."""

import contextlib
import os
import shlex
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from foldwork.acceptance.reading import is_test_path
from foldwork.acceptance.running.collecting import end_of, is_plain, reported, written_as_junit
from foldwork.acceptance.running.copies import Copy
from foldwork.acceptance.running.locating import Locator
from foldwork.acceptance.running.mirror import clear
from foldwork.acceptance.running.outcomes import Run
from foldwork.acceptance.running.probing import Probing
from foldwork.acceptance.trees import Tree, squeezed, text_of
from foldwork.errors import Refusal
from foldwork.shell import Runner
from foldwork.storage.files import stamp

SLOW_COPY_SECONDS = 20
PYTEST_FILES = {
    "pytest.ini": b"",
    "pytest.toml": b"",
    "pyproject.toml": b"[tool.pytest",
    "tox.ini": b"[pytest]",
    "setup.cfg": b"[tool:pytest]",
}


@dataclass
class Bench:
    command: str
    folder: str
    """Where the command runs, relative to the project."""
    timeout: float
    runner: Runner
    copy: Copy
    """Its path is the same for each run, so that messages compare and builds are reused."""
    place: Path
    """Made anew for each run, to hold its probes, reports and output."""
    builds: Path
    progress: Callable[[str], None]
    last_seconds: float = 0

    @property
    def root(self) -> Path:
        return self.copy.extras.root

    @cached_property
    def probing(self) -> Probing:
        return Probing(self.root, self.copy.root, self.place / "probes", self.place / "reports", self._virtualenv())

    def _virtualenv(self) -> str:
        """Poetry and Pipenv find theirs by the project's path, so from a copy they would make a new one."""
        project = self.root / self.folder
        if (project / ".venv").is_dir():
            return str(project / ".venv")
        for lock, question in (("poetry.lock", "poetry env info --path"), ("Pipfile.lock", "pipenv --venv")):
            if (project / lock).exists() and not (answer := self.runner.run(question, cwd=project)).status:
                return answer.stdout.strip()
        return os.environ.get("VIRTUAL_ENV", "")

    def run(self, tree: Tree, stage: str, *, is_base: bool = False) -> Run:
        self.progress(stage)
        with _ticking(self.progress):
            self._prepare(tree, is_base)
            started = time.monotonic()
            run = self._run(tree)
        self.last_seconds = time.monotonic() - started
        return run

    def _prepare(self, tree: Tree, is_base: bool) -> None:
        root, copy = self.root, self.copy.root
        clear(self.place)
        started = time.monotonic()
        plan = self.copy.lay_out(tree, is_base=is_base)
        if (seconds := time.monotonic() - started) > SLOW_COPY_SECONDS:
            self.progress(f"  Copying took {seconds:.0f} s. What acceptance.linked_paths lists is not copied.")
        (copy / self.folder).mkdir(parents=True, exist_ok=True)
        self.probing.install(tree, plan.files)
        if copy.is_relative_to(root) and _configures_pytest(root) and not _configures_pytest(copy):
            (copy.parent / "pytest.ini").touch()  # or pytest would climb to the delivery's settings
        if (root / ".git").exists():  # for tests that ask git for a version or a list of files
            source, target = shlex.quote(str(root)), shlex.quote(str(self.place / "clone"))
            clone = f"git clone -q --shared --no-checkout --template= {source} {target}"
            own = f"mv {target}/.git . && git remote remove origin && git read-tree HEAD"
            self.runner.run(f"unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE; {clone} && {own}", cwd=copy)

    def _run(self, tree: Tree) -> Run:
        root, copy, log = self.root, self.copy.root, self.place / "output"
        env = self.probing.environment()
        if any(path.endswith("Cargo.toml") for path in tree):
            env["CARGO_TARGET_DIR"] = str(self.builds / "cargo")
        if copy.is_relative_to(root):  # in a sandbox, where the home folder is read-only
            env["GOCACHE"] = str(self.builds / "go")
        started = self.probing.reports.stat().st_mtime_ns
        stamps = {path: stamp(copy / path) for path in tree if is_test_path(path)}
        line = _redirected(self.probing.adjusted(self.command), log)
        done = self.runner.run(line, cwd=copy / self.folder, timeout=self.timeout, env=env)
        locator = Locator(copy, tree.keys())
        try:
            records = reported(tree, log, self.probing.reports) or written_as_junit(tree, copy, started)
        except (ValueError, KeyError, TypeError) as error:
            if not done.timed_out:
                raise Refusal(f"The test run left a report that cannot be read: {error!r}") from error
            records = []
        runners = tuple(sorted({record.runner for record in records}))
        output = locator.plain(end_of(log) or done.stderr)
        touched = (path for path, was in stamps.items() if stamp(copy / path) != was)
        rewritten = (path for path in touched if squeezed(text_of(copy / path)) != squeezed(text_of(tree[path])))
        outcomes = tuple(locator.outcomes(records))
        return Run(done.status, done.timed_out, output, runners, outcomes, tuple(sorted(rewritten)))


def _redirected(command: str, log: Path) -> str:
    """Output goes to a file, because a runner may cut what it captures. The command may end in a comment."""
    return f'({command}) > "{log}" 2>&1' if os.name == "nt" else f"(\n{command}\n) > {shlex.quote(str(log))} 2>&1"


def _configures_pytest(folder: Path) -> bool:
    return any(is_plain(folder / name) and mark in (folder / name).read_bytes() for name, mark in PYTEST_FILES.items())


@contextlib.contextmanager
def _ticking(progress: Callable[[str], None]) -> Iterator[None]:
    """Redraw a clock in a terminal, and give a log one line a minute."""
    over = threading.Event()

    def tick() -> None:
        seconds = 0
        while not over.wait(2):
            seconds += 2
            progress(f"\r  {seconds} s" if seconds % 60 else f"  {seconds // 60} min so far")
        if seconds:
            progress("\r")

    clock = threading.Thread(target=tick, daemon=True)
    clock.start()
    try:
        yield
    finally:
        over.set()
        clock.join()
