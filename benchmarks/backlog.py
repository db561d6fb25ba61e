"""Time `foldwork backlog list` and `add` against Backlog.md as whole commands, and the tool in process.

npm install --prefix /some/folder backlog.md
python benchmarks/backlog.py --peer /some/folder/node_modules/.bin/backlog
"""

import argparse
import functools
import statistics
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

from stopwatch import FOLDWORK, Run, run, typical

from foldwork.operations import backlog
from foldwork.operations.base import Caller

CRITERION = "The export opens in a spreadsheet, and every total matches the screen"


def title(number: int) -> str:
    return f"Export report {number} with its filters and totals"


def our_project(root: Path, home: Path, size: int) -> Caller:
    caller = Caller(home, root)
    items = [
        {"title": title(n), "priority": f"P{n % 3 + 1}", "acceptance": CRITERION, "deps": [title(n - 1)] * (n % 5 == 0)}
        for n in range(1, size + 1)
    ]
    backlog.add_items.invoke(caller, {"items": items})
    return caller


def peer_project(root: Path, peer: str, size: int) -> None:
    """Its own first task, copied. Its slow look at other branches and remotes is off."""
    options = ("--integration-mode", "none", "--check-branches", "false", "--include-remote", "false")
    run(peer, "init", "benchmark", "--defaults", *options, cwd=root)
    run(peer, "task", "create", title(1), "--ac", CRITERION, "--priority", "high", cwd=root)
    first = next((root / "backlog/tasks").iterdir())
    for n in range(2, size + 1):
        text = first.read_text().replace("TASK-1", f"TASK-{n}").replace(title(1), title(n))
        text = text.replace("high", ("high", "medium", "low")[n % 3])
        if n % 5 == 0:
            text = text.replace("dependencies: []", f"dependencies:\n  - TASK-{n - 1}")
        first.with_name(f"task-{n} - {title(n).replace(' ', '-')}.md").write_text(text)


def compare(folder: Path, peer: str | None, size: int, repeats: int) -> None:
    ours, theirs, home = folder / "ours", folder / "theirs", folder / "home"
    for root in (ours, theirs):
        root.mkdir()
        run("git", "init", "-q", cwd=root)
    caller, numbers = our_project(ours, home, size), iter(range(size + 1, 10 * size + 1000))
    own = (*FOLDWORK, "backlog")
    cases: dict[str, list[Callable[[], Run]]] = {
        "list": [lambda: run(*own, "list", "--home", home, cwd=ours)],
        "add": [lambda: run(*own, "add", title(next(numbers)), "--acceptance", CRITERION, "--home", home, cwd=ours)],
    }
    if peer:
        peer_project(theirs, peer, size)
        cases["list"].append(lambda: run(peer, "task", "list", "--plain", cwd=theirs))
        cases["add"].append(lambda: run(peer, "task", "create", title(next(numbers)), "--ac", CRITERION, cwd=theirs))
    assert all(listing().output.count("Export report") == size for listing in cases["list"])
    for name, acts in cases.items():
        # They take turns, so that a busy spell slows them alike.
        rounds = [[act() for act in acts] for _ in range(repeats)]
        mine, *others = map(typical, zip(*rounds, strict=True))
        compared = f"{others[0]} | {mine.seconds / others[0].seconds:.2f}" if others else " | "
        print(f"| {size:,} | `{name}` | {mine} | {compared} |", flush=True)
    for name, arguments in {"status": {}, "show": {"id": "T-005"}, "list": {}}.items():
        ask = functools.partial(
            backlog.tool.invoke, Caller(caller.home, ours, is_agent=True), {"action": name, **arguments}
        )
        seconds = statistics.median(timeit.repeat(ask, number=1, repeat=repeats))
        print(f"| {size:,} | the tool's `{name}` | {1000 * seconds:.0f} ms | | |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", help="Backlog.md's program. Without it, only foldwork is timed.")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000])
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    version = run(options.peer, "--version").output.strip() if options.peer else ""
    print(f"| Items | Command | foldwork | Backlog.md {version} | Ratio |\n|---|---|---|---|---|")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder).resolve(), options.peer and str(Path(options.peer).absolute()), size, options.repeats)


if __name__ == "__main__":
    main()
