"""Running commands. The parts see only `Runner`, so that in DSH the host's sandbox can stand in for this machine."""

import contextlib
import os
import subprocess
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

GIT_WITHOUT_HOOKS = ("git", "-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")
"""An agent can write the programs that git would otherwise start."""
_MARK = "FOLDWORK_COMMAND"


@dataclass(frozen=True)
class Completed:
    status: int
    stdout: str = ""
    stderr: str = ""
    timed_out: bool = False
    cut: bool = False
    """Part of the output is missing, so it may be shown but not parsed."""


class Runner(Protocol):
    def run(
        self, command: str | Sequence[str], *, cwd: Path, timeout: float = 60, env: Mapping[str, str] | None = None
    ) -> Completed:
        """Run a shell line, or a program with its arguments. `env` adds to the environment. No program: status 127."""


class LocalRunner:
    """Runs commands on this machine, unconfined. What a command leaves running after a time-out is ended."""

    def run(
        self, command: str | Sequence[str], *, cwd: Path, timeout: float = 60, env: Mapping[str, str] | None = None
    ) -> Completed:
        mark = uuid.uuid4().hex
        # Files, not pipes: a background child that keeps a pipe open would keep us waiting.
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            try:
                process = subprocess.Popen(
                    command,
                    shell=isinstance(command, str),
                    cwd=cwd,
                    env={**os.environ, **(env or {}), _MARK: mark},
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                )
            except (OSError, ValueError) as error:  # no such program, or a NUL in the line
                return Completed(127, stderr=str(error))
            try:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(timeout)
            finally:
                if timed_out := process.returncode is None:
                    _end_tree(process.pid, mark)
            return Completed(process.wait(), _read(stdout), _read(stderr), timed_out)


def _read(output: IO[bytes]) -> str:
    output.seek(0)
    return output.read().decode(errors="replace")


def _end_tree(pid: int, mark: str) -> None:
    """End a command's descendants, and the orphans among them, which only their environment gives away."""
    import psutil

    root = psutil.Process(pid)
    marked = [found for found in psutil.process_iter(["environ"]) if (found.info["environ"] or {}).get(_MARK) == mark]
    for process in (root, *root.children(recursive=True), *marked):
        with contextlib.suppress(psutil.Error):
            process.kill()
