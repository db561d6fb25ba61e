"""Time `foldwork backlog list` and `add` against Backlog.md as whole commands, and the Web UI's views in process.

npm install --prefix /some/folder backlog.md
python benchmarks/backlog.py --peer /some/folder/node_modules/.bin/backlog
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from foldwork.operations import backlog
from foldwork.operations.base import Caller

FOLDWORK = str(Path(sys.executable).with_name("foldwork"))
CRITERION = "The export opens in a spreadsheet, and every total matches the screen"


def title(number: int) -> str:
    return f"Export report {number} with its filters and totals"


def run(folder: Path, *command: str) -> str:
    # Into a file: Backlog.md may exit before it has written a long list to a pipe.
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, check=True)
        output.seek(0)
        return output.read()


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
    run(root, peer, "init", "benchmark", "--defaults", *options)
    run(root, peer, "task", "create", title(1), "--ac", CRITERION, "--priority", "high")
    first = next((root / "backlog/tasks").iterdir())
    for n in range(2, size + 1):
        text = first.read_text().replace("TASK-1", f"TASK-{n}").replace(title(1), title(n))
        text = text.replace("high", ("high", "medium", "low")[n % 3])
        if n % 5 == 0:
            text = text.replace("dependencies: []", f"dependencies:\n  - TASK-{n - 1}")
        first.with_name(f"task-{n} - {title(n).replace(' ', '-')}.md").write_text(text)


def measure(act: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds on the clock, and of CPU."""
    start, cpu = time.perf_counter(), sum(os.times()[:4])
    act()
    return (time.perf_counter() - start) * 1000, (sum(os.times()[:4]) - cpu) * 1000


def medians(acts: list[Callable[[], object]], repeats: int) -> list[tuple[float, float]]:
    """The acts take turns, so that a busy spell slows them alike. The first round only warms caches."""
    rounds = [[measure(act) for act in acts] for _ in range(repeats + 1)][1:]
    return [
        (statistics.median(t[0] for t in times), statistics.median(t[1] for t in times))
        for times in zip(*rounds, strict=True)
    ]


def compare(folder: Path, peer: str | None, size: int, repeats: int) -> None:
    ours, theirs, home = folder / "ours", folder / "theirs", folder / "home"
    for root in (ours, theirs):
        root.mkdir()
        run(root, "git", "init", "-q")
    caller, numbers = our_project(ours, home, size), iter(range(size + 1, 10 * size + 1000))
    command = (FOLDWORK, "backlog")
    cases: dict[str, list[Callable[[], object]]] = {
        "list": [lambda: run(ours, *command, "list", "--home", str(home))],
        "add": [
            lambda: run(ours, *command, "add", title(next(numbers)), "--acceptance", CRITERION, "--home", str(home))
        ],
    }
    if peer:
        peer_project(theirs, peer, size)
        cases["list"].append(lambda: run(theirs, peer, "task", "list", "--plain"))
        cases["add"].append(lambda: run(theirs, peer, "task", "create", title(next(numbers)), "--ac", CRITERION))
    assert all(str(listing()).count("Export report") == size for listing in cases["list"])
    for name, acts in cases.items():
        times = medians(acts, repeats)
        cells = [f"{clock:,.0f} ms ({cpu:,.0f} CPU)" for clock, cpu in times]
        ratio = f"{times[0][0] / times[1][0]:.2f} ({times[0][1] / times[1][1]:.2f} CPU)" if peer else ""
        print(f"| {size:,} | `{name}` | {cells[0]} | {cells[1] if peer else ''} | {ratio} |", flush=True)
    views: dict[str, Callable[[], object]] = {
        "columns": lambda: backlog.columns(caller).json(),
        "item": lambda: backlog.show(caller, "T-005").json(),
        "status": lambda: backlog.status(caller).json(),
    }
    for name, (clock, cpu) in zip(views, medians(list(views.values()), repeats), strict=True):
        print(f"| {size:,} | view: {name} | {clock:,.0f} ms ({cpu:,.0f} CPU) | | |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", help="Backlog.md's program. Without it, only foldwork is timed.")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000])
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    version = run(Path(), options.peer, "--version").strip() if options.peer else ""
    print(f"| Items | Command | foldwork | Backlog.md {version} | Ratio |\n|---|---|---|---|---|")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder).resolve(), options.peer and str(Path(options.peer).absolute()), size, options.repeats)


if __name__ == "__main__":
    main()
