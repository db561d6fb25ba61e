"""Commands run through the host's sandbox, with the session's own policy."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from foldwork.errors import Refusal
from foldwork.operations.base import Session
from foldwork.shell import Completed
from foldwork.text import tr

MAX_STDOUT_BYTES = 16_000_000
MAX_TIMER_MS = 2**31 - 1
_SILENT = {"text": "", "truncated": False}


@dataclass(frozen=True)
class SandboxRunner:
    session: Session | None

    def run(
        self, command: str | Sequence[str], *, cwd: Path, timeout: float = 60, env: Mapping[str, str] | None = None
    ) -> Completed:
        if self.session is None:
            raise Refusal(
                tr(
                    "Commands run only for an open session. Open one first.",
                    "命令只能在已打开的会话中运行。请先打开会话。",
                )
            )
        done = self.session.ask_host(
            "runCommand",
            command=command if isinstance(command, str) else shlex.join(command),
            workdir=str(cwd),
            env=dict(env or {}),
            timeoutMs=math.ceil(min(timeout * 1000, MAX_TIMER_MS)),
            stdoutMaxBytes=MAX_STDOUT_BYTES,
        )
        if cause := done.get("noSandbox"):
            english = (
                "DSH has no sandbox here, so nothing is run and nothing is accepted. On Linux, install bubblewrap."
            )
            raise Refusal(
                tr(english, "DSH 在此处没有沙箱，因此不会运行或验收任何内容。在 Linux 上请安装 bubblewrap。")
                + f" ({cause})"
            )
        out, err = done.get("stdout", _SILENT), done.get("stderr", _SILENT)
        status = -1 if done["exitCode"] is None else done["exitCode"]
        return Completed(status, out["text"], err["text"], done["timedOut"], out["truncated"] or err["truncated"])
