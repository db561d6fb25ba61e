"""Commands run through the host's sandbox, with the session's own policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from foldwork.errors import Refusal
from foldwork.operations.base import Session
from foldwork.shell import Completed


@dataclass(frozen=True)
class SandboxRunner:
    session: Session | None

    def run(
        self, command: str | Sequence[str], *, cwd: Path, timeout: float = 60, env: Mapping[str, str] | None = None
    ) -> Completed:
        if self.session is None:
            raise Refusal("Commands run only for an open session. Send it a prompt first.")
        import shlex

        line = command if isinstance(command, str) else shlex.join(command)
        exports = "".join(f"export {name}={shlex.quote(value)}; " for name, value in (env or {}).items())
        done = self.session.ask_host("runCommand", command=exports + line, workdir=str(cwd), timeoutMs=timeout * 1000)
        out, err = done["stdout"], done["stderr"]
        status = -1 if done["exitCode"] is None else done["exitCode"]
        return Completed(status, out["text"], err["text"], done["timedOut"], out["truncated"] or err["truncated"])
