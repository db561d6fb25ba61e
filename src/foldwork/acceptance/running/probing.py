"""Getting a report from whichever runner a command starts, however deep in `make` or `npm`.

The files in `probes/` load through environment variables. Where a script sets such a variable
itself, or a runner has no variable for what is needed, the script's text is adjusted in the copy.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from foldwork.acceptance.trees import text_of

PROBES = Path(__file__).parent.parent / "probes"
SCRIPT = re.compile(r"(^|/)((GNU)?[Mm]akefile|[Jj]ustfile|package\.json|[^/]*\.(mk|sh))$")
LAUNCHER = re.compile(r"/\.?bin/[^/]+$")  # such as .venv/bin/pytest, which holds the path of its interpreter
INSTALLER = re.compile(r"\b(uv sync|uv pip install(?= -e)|poetry (install|sync)|pdm (install|sync))\b(?! --dry-run)")
GO_CALL = re.compile(r"\bgo test\b[^\n;&|]*")
CARGO_CALL = re.compile(r"\b(cargo(?: \+\S+)?(?: -q| --quiet)? test)\b([^\n;&|]*)")


@dataclass(frozen=True)
class Probing:
    root: Path
    copy: Path
    """Stands in for `root`."""
    probes: Path
    reports: Path
    virtualenv: str
    """The project's Python environment, if it has one."""

    def install(self, tree: Iterable[str], copied: Iterable[str]) -> None:
        """`copied` has every file in the copy, as seen from the folder above it."""
        self.reports.mkdir(parents=True)
        shutil.copytree(PROBES, self.probes, ignore=shutil.ignore_patterns("__pycache__"))
        for path in filter(SCRIPT.search, tree):
            _edit(self.copy / path, partial(self.adjusted, is_json=path.endswith(".json")))
        for path in filter(LAUNCHER.search, copied):
            _edit(self.copy.parent / path, self._relocated)

    def environment(self) -> dict[str, str]:
        """The variables to add."""
        env = {name: moved for name, value in os.environ.items() if (moved := self._relocated(value)) != value}
        for name, (ours, separator) in self._additions().items():
            env[name] = separator.join(filter(None, (ours, env.get(name) or os.environ.get(name))))
        if self.virtualenv and Path(self.virtualenv).is_relative_to(self.root):
            env["UV_NO_SYNC"] = "1"
        elif self.virtualenv:
            env["VIRTUAL_ENV"] = self.virtualenv
        return env | {
            "FOLDWORK_PROJECT": str(self.root),
            "FOLDWORK_COPY": str(self.copy),
            "FOLDWORK_REPORTS": str(self.reports),
            "FOLDWORK_RESTARTED": "",
            "GIT_CEILING_DIRECTORIES": str(self.copy.parent),
            "CARGO_TERM_COLOR": "never",
            "CARGO_TERM_QUIET": "false",
        }

    def adjusted(self, script: str, *, is_json: bool = False) -> str:
        """A command or script that stays in the copy, keeps the probes, names each test and outlasts a failure."""
        script = self._relocated(script)
        for name, (ours, separator) in self._additions().items():
            quoted = shlex.quote(ours + separator)
            script = _prefixed(script, rf"(?<![\w$]){name}=(?=[^\s;])", json.dumps(quoted)[1:-1] if is_json else quoted)
            script = _prefixed(script, rf"(?m)^(export +)?{name} +:?= *", ours + separator)  # a variable of make's
        if self.virtualenv:  # which an installer would point at a copy that is about to be removed
            script = INSTALLER.sub(r"\1 --dry-run", script)
        script = GO_CALL.sub(lambda call: re.sub(r" --?failfast\b(=true)?", "", call[0]), script)
        return CARGO_CALL.sub(_cargo_call, script)

    def _additions(self) -> dict[str, tuple[str, str]]:
        """For each variable, what goes in front of the user's value, and what parts the two."""
        preload = (self.probes / "node.cjs").as_posix()
        return {
            "PYTHONPATH": (str(self.probes), os.pathsep),
            "NODE_OPTIONS": (
                f"--require={json.dumps(preload, ensure_ascii=False) if ' ' in preload else preload}",
                " ",
            ),
            "GOFLAGS": ("-v", " "),
        }

    def _relocated(self, text: str) -> str:
        return re.sub(rf"(?<![\w./$)}}-]){re.escape(str(self.root))}(?![^/\\\s:;'\"])", lambda _: str(self.copy), text)


def _edit(file: Path, change: Callable[[str], str]) -> None:
    text = "" if file.is_symlink() else text_of(file)
    if "\0" not in text and (changed := change(text)) != text and os.access(file, os.W_OK):
        file.write_bytes(os.fsencode(changed))


def _prefixed(script: str, assignment: str, prefix: str) -> str:
    return re.sub(assignment, lambda found: found[0] + prefix, script)


def _cargo_call(call: re.Match[str]) -> str:
    return re.sub(r" (-q|--quiet)\b", "", f"{call[1]} --no-fail-fast{call[2].replace(' --no-fail-fast', '')}")
