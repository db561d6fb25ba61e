"""The project's own ways to run its tests: package scripts, make targets, shell scripts, tox and CI."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.runners.commands import Invocation, invocations
from foldwork.acceptance.reading.runners.selection import Selection, effective, first_with_tests
from foldwork.acceptance.reading.side import Side

Entries = dict[str, list[Invocation]]
"""The test runs behind each name that a person or CI can call."""

_CI = re.compile(r"^\.github/workflows/.*\.ya?ml$|^\.(gitlab-ci|travis|circleci/config)\.yml$|^azure-pipelines\.yml$")
_MAKEFILE = re.compile(r"(^|/)((GNUm|[Mm])akefile|[Jj]ustfile|[^/]*\.mk)$")
_TOLERATED = re.compile(r"(?m)^[\s-]*((continue-on-error|allow_failure|continueOnError): *true|if: *(\$\{\{ *)?false)")
_OTHER_SCRIPT = re.compile(
    r"\b(?:npm run(?:-script)?|npm|yarn(?: run)?|pnpm(?: run)?|run-[sp]) (?:-s |--silent )?([\w:.-]+)(?: --(?= ))?"
)
MAX_EXPANDED = 100_000


def weakened_scripts(delivery: Delivery) -> Iterator[Finding]:
    """Each entry of the base must still run what it ran. A new entry may be as narrow as it likes."""
    files = [(it, _entries(delivery.head, it.new_path or "")) for it in delivery.files]
    for change, now in files:
        before = _entries(delivery.base, change.old_path or "")
        arrived = [run for title, runs in now.items() if title not in before for run in runs]
        elsewhere = [run for other, entries in files if other != change for runs in entries.values() for run in runs]
        for title, old in before.items():
            new = now.get(title, arrived or elsewhere)
            if title == "CI":
                new = [*new, *(run for other, entries in files if other != change for run in entries.get("CI", ()))]
            folder = "" if title in ("CI", "the script") else posixpath.dirname(change.path)
            if (title in now or title in ("test", "CI")) and (loss := _loss(delivery, folder, old, new)):
                name = title[0].upper() + title[1:] if title in ("CI", "the script") else f"`{title}`"
                yield Finding(loss[0], f"{name} {loss[1]}.", change.path, delivery.new_line(change))


def _loss(delivery: Delivery, folder: str, old: list[Invocation], new: list[Invocation]) -> tuple[Kind, str] | None:
    for run in (run for run in old if run not in new):
        if not new:
            return Kind.TESTS_DESELECTED, "no longer runs any tests"
        counting = [it for it in new if it.forcing <= run.forcing]
        if not counting:
            return Kind.SUCCESS_FORCED, f"can now succeed when tests fail, through {min(new[0].forcing - run.forcing)}"
        wide = [it for it in counting if not effective(it.filters - run.filters, delivery.base)]
        if not wide:
            return Kind.TESTS_DESELECTED, f"now leaves tests out with `{min(counting[0].filters - run.filters)}`"
        lost = {delivery.new_path.get(path, path) for path in _selected(run, folder, delivery.base)}
        lost -= {path for it in wide for path in _selected(it, folder, delivery.head)}
        if path := first_with_tests(lost, delivery.head):
            return Kind.TESTS_DESELECTED, f"no longer runs {path}"
    return None


def _selected(run: Invocation, folder: str, side: Side) -> set[str]:
    """A word that names no test is taken for an option's value, unless it looks like a test's path."""
    files = Selection(folder).of(side.test_files)
    targets = [
        it
        for it in run.targets
        if re.search(r"(test|spec)[^.]*(\.py|\.[jt]s)?$", it) or Selection(folder, places=(it,)).of(files)
    ]
    return Selection(folder, tuple(targets), excludes=run.excludes).of(files)


def _entries(side: Side, path: str) -> Entries:
    if path.endswith("package.json"):
        return _package_scripts(side.text(path))
    if _MAKEFILE.search(path):
        return _make_targets(side.text(path))
    if path.endswith((".sh", ".bash")):
        return {"the script": list(invocations(side.text(path), stops_at_failure=False))}
    if path.endswith("tox.ini"):
        commands = re.findall(r"(?m)^commands *=(.*(?:\n[ \t]+.*)*)", side.text(path))
        return {"tox": list(invocations(re.sub(r"(?m)^\s*- ", "-", "\n".join(commands)), stops_at_failure=True))}
    return {"CI": list(_ci_runs(side.text(path)))} if _CI.search(path) else {}


def _package_scripts(text: str) -> Entries:
    try:
        scripts = {title: str(script) for title, script in json.loads(text)["scripts"].items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}

    def expanded(script: str) -> str:
        for _ in range(4):
            script = _OTHER_SCRIPT.sub(lambda call: scripts.get(call[1], call[0]), script)[:MAX_EXPANDED]
        return script

    return {title: list(invocations(expanded(script), True)) for title, script in scripts.items()}


def _make_targets(text: str) -> Entries:
    text = text.replace("\\\n", " ")
    variables = dict(re.findall(r"(?m)^(?:export )?(\w+) *[:?+]?= *(.*)", text)) | {"MAKE": "make"}
    for _ in range(3):
        text = re.sub(r"\$[({](\w+)[)}]", lambda use: variables.get(use[1], use[0]), text)[:MAX_EXPANDED]
    rules = {it[0]: it[1:] for it in re.findall(r"(?m)^([\w./-]+) *:(?!=)(.*)((?:\n(?:[ \t]+.*|#.*|(?=\n)))*)", text)}

    def recipe(target: str, seen: set[str]) -> str:
        needs, lines = rules[target] if target in rules and target not in seen else ("", "")
        seen.add(target)
        lines = re.sub(r"(?m)^\s+@?make ([\w-]+)$", lambda call: recipe(call[1], seen) or call[0], lines)
        return "\n".join([*(recipe(need, seen) for need in needs.split()), lines])

    exports = "\n".join(
        f"export {title}='{value}'" for title, value in variables.items() if title.endswith(("OPTS", "OPTIONS"))
    )
    ignoring = frozenset({"`.IGNORE`"} if re.search(r"(?m)^\.IGNORE|^MAKEFLAGS.*(-i\b|--ignore-errors)", text) else ())
    return {
        target: [
            replace(run, forcing=run.forcing | ignoring)
            for run in invocations(f"{exports}\n{recipe(target, set())}", True)
        ]
        for target in rules
        if not target.startswith(".")
    }


def _ci_runs(text: str) -> Iterator[Invocation]:
    """Read by lines. A setting that tolerates failure holds for the step or job that it stands in."""
    lines = text.splitlines()
    depths = [len(line) - len(line.lstrip(" -")) for line in lines]
    tolerated: dict[int, str] = {}
    for number, setting in ((number, it[1]) for number, line in enumerate(lines) if (it := _TOLERATED.match(line))):
        edges = [
            at for at, line in enumerate(lines) if line.strip() and len(line) - len(line.lstrip()) < depths[number]
        ]
        start = max((at for at in edges if at <= number), default=0)
        tolerated |= dict.fromkeys(range(start, min((at for at in edges if at > number), default=len(lines))), setting)
    for number, line in enumerate(lines):
        command = re.sub(r"^[\s-]*((run|script|command): *)?", "", line)
        for run in invocations(command, True) if not re.match(r"[\w-]+:( |$)", command) else ():
            yield replace(run, forcing=run.forcing | ({f"`{tolerated[number]}`"} if number in tolerated else set()))
