"""A sandbox like DSH's, for running a worker's code from a terminal."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from foldwork.shell import Completed, LocalRunner

_SECRET = re.compile("KEY|SECRET|TOKEN|PASSWORD", re.IGNORECASE)


@dataclass(frozen=True)
class Bubblewrap:
    """Commands can write only in `root` and in a /tmp of their own."""

    root: Path

    def run(
        self, command: str | Sequence[str], *, cwd: Path, timeout: float = 60, env: Mapping[str, str] | None = None
    ) -> Completed:
        walls = "bwrap --ro-bind / / --dev /dev --unshare-pid --proc /proc --tmpfs /tmp --die-with-parent --new-session"
        words = [*walls.split(), "--bind", str(self.root), str(self.root), "--setenv", "TMPDIR", "/tmp"]
        words += [word for name in filter(_SECRET.search, os.environ) for word in ("--unsetenv", name)]
        line = command if isinstance(command, str) else shlex.join(command)
        return LocalRunner().run([*words, "bash", "-c", line], cwd=cwd, timeout=timeout, env=env)
