"""Times each view over HTTP against `foldwork web`: python benchmarks/web.py [FOLDS ENTRIES ITEMS]

The folds are made in the real host by a scripted model. Needs Chromium on PATH, like the tests whose rig it uses.
"""

import http.client
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from memory import generate

from foldwork.dsh.scripted import say
from foldwork.operations import backlog
from foldwork.settings.file import save_settings

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("tests", "tests/web")]
from browsing import chromium, web_ui

REPEATS = 30
ROW = "| {} | {:,.0f} | {:.0f} | {:.0f} | {:.1f} |"
STATUSES = ("pending", "pending", "pending", "blocked", "awaiting verification", "rejected", "cancelled")


def fill(ui, folds, entries, items):
    save_settings(ui.home, {"show_task_bar": True, "folding.automatic": False})
    for number in range(1, folds + 1):
        ui.turn(*ui.task(f"Chore {number}", lines=200), say("Finished."))
        ui.model.requests.clear()
    generate(ui.work, entries)
    backlog.add(ui.caller, "The first item")
    board = ui.work / ".dsh/tasks/backlog.md"
    first = next(line for line in board.read_text("utf-8").splitlines() if "The first item" in line)
    rows = (
        f"| T-{n:03} | Make part {n} of the parser faster | part{n % 20} | {STATUSES[n % len(STATUSES)]} "
        f"| {f'T-{n - 1:03}' * (n % 3 == 0)} | Acceptance: it parses the sample in half the time |"
        for n in range(2, items + 1)
    )
    board.write_text(board.read_text("utf-8").replace(first, "\n".join([first, *rows])), "utf-8")


def cases(folds):
    """Each with a text that its answer must hold, so that an error or an empty view cannot pass for a fast one."""
    middle = str(max(1, folds // 2))
    return {
        "Dock": ("dock", {"collapsed": "no"}, "folded"),
        "Line under an answer": ("turn", {}, "tokens saved"),
        "Context": ("tab", {}, "fw-chart"),
        "Context, a fold's originals": ("tab", {"fold": middle, "side": "original"}, "line 100 of"),
        "Context, search": ("tab", {"history": f"Chore {middle}: line 150"}, f"Fold {middle}, message"),
        "Context, search by words": ("tab", {"history": "tedious chore absent"}, "By its words"),
        "Memory": ("tab", {"view": "memory"}, "Next page"),
        "Memory, search": ("tab", {"view": "memory", "query": "cache retry"}, "Next page"),
        "Backlog": ("tab", {"view": "backlog"}, "T-001"),
        "Backlog, search and an item": ("tab", {"view": "backlog", "search": "parser", "item": "T-002"}, "half the"),
        "Settings": ("settings", {}, "show_task_bar"),
    }


def measure(ui, view, state, expected):
    connection = http.client.HTTPConnection(urlsplit(ui.base).netloc)
    cookie = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in ui.context.cookies())
    body, times = json.dumps({"view": view, "session": ui.session, "turn": 1, "state": state}), []
    for _ in range(1 + REPEATS):
        start = time.perf_counter()
        connection.request("POST", "/api/foldwork/view", body, {"cookie": cookie})
        reply = connection.getresponse().read()
        times.append(1000 * (time.perf_counter() - start))
        assert expected in reply.decode(), reply[-1000:]
    connection.close()
    return times[0], statistics.median(times[1:]), max(times[1:]), len(reply) / 1000


def main(folds=500, entries=10_000, items=1000):
    with tempfile.TemporaryDirectory() as root, chromium() as browser, web_ui(Path(root).resolve(), browser) as ui:
        ui.start_afresh()
        ui.page.close()  # it would poll
        fill(ui, folds, entries, items)
        assert f"{folds:,} folds" in json.dumps(ui.ask("tab"))
        print(f"{folds:,} folds, {entries:,} entries, {items:,} items; {REPEATS} requests after the first\n")
        print("| View | First, ms | Median, ms | Slowest, ms | Size, kB |\n|---|--:|--:|--:|--:|")
        for name, case in cases(folds).items():
            print(ROW.format(name, *measure(ui, *case)), flush=True)
        print(f"| The engine's memory | {ui.engine.memory_info().rss / 1e6:.0f} MB | | | |")
        (engine := ui.engine).kill()
        engine.wait()
        time.sleep(1)  # for the host to notice
        print(ROW.format("Context, search, in a new engine", *measure(ui, *cases(folds)["Context, search"])))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
