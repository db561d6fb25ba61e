"""Times folding in the real host, with a scripted agent on real code: python benchmarks/folding.py [STEPS ...]"""

import contextlib
import random
import shutil
import statistics
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import psutil
from stopwatch import FOLDWORK, run

from foldwork.dsh.launch import headless
from foldwork.dsh.log import stored_logs
from foldwork.dsh.scripted import ScriptedModel, call, offline_rows, say, think
from foldwork.folding.rehearsal import Rehearsal
from foldwork.settings.folding import FoldingSettings

FIRST_WORDS = "the first thing that was ever read"
QUERIES = [FIRST_WORDS, "raise ValueError", "socket timeout error buffer", "nowhere_to_be_found", "self", "连接"]


def turns(work, steps):
    """Turns of 3 to 25 steps, a third of them marked as tasks, that read, search and write."""
    chance = random.Random(steps)
    sources = sorted(path.name for path in work.glob("*.py") if path.stat().st_size > 20_000)
    (work / "first.txt").write_text(f"{FIRST_WORDS}\n")
    script, number = [call("read", file_path="first.txt")], 0
    while steps > 0:
        number += 1
        for _ in range(chance.randint(3, 25)):
            name = chance.choice(sources)
            window = {"offset": chance.randint(1, 300), "limit": chance.randint(20, 250)}
            written = (work / name).read_text("utf-8")[: chance.randint(200, 3000)]
            calls = [
                call("read", file_path=name, **window),
                call("grep", pattern=chance.choice(["def ", "raise ", "import "]), path=name),
                call("write", file_path=f"out/{number}-{len(script)}.py", content=written),
            ]
            script.append([think(f"Now {name}. " * 10), *chance.choices(calls, [6, 2, 2])])
        if number % 3 == 0:
            end = call("task_end", name=f"job {number}", summary=f"Job {number} went as planned. " * 30)
            script = [call("task_begin", name=f"job {number}"), *script, end]
        script.append(say(f"Report {number}. " * 80))
        steps -= len(script)
        yield f"Request {number}. " * 30, script
        script = []


class Watch:
    """Notes each request's size, and how long the host took over it."""

    def __init__(self, model):
        self.model, self.sizes, self.ms, self.answered = model, [], [], time.perf_counter()

    def run(self, session, prompt, replies):
        self.answered = time.perf_counter()
        self.model.script(session.id, *(lambda request, r=reply: self.note(request, r) for reply in replies))
        assert session.run(prompt).finish_reason == "completed"
        last = self.model.requests[-1]
        self.model.requests.clear()
        return last

    def note(self, request, reply):
        self.sizes.append(request.usage.prompt)
        self.ms.append(1000 * (time.perf_counter() - self.answered))
        self.answered = time.perf_counter()
        return reply


def in_the_host(home, work, steps):
    with contextlib.closing(ScriptedModel()) as model:
        watch, options = Watch(model), {"rows": offline_rows(), "env": model.environment(home)}
        with headless(home, work, **options) as host:
            session = host.start_session("long")
            for prompt, script in turns(work, steps):
                watch.run(session, prompt, script)
            print(f"  largest request: {max(watch.sizes):,} tokens; in the last tenth {max(tenth(watch.sizes)):,}")
            print(f"  a whole step, median: {by_tenths(watch.ms, statistics.median)}")
            print(f"  engine: {engine_megabytes():.0f} MB")
        with headless(home, work, **options) as host:
            asked = [call("fold_recall", query=FIRST_WORDS), call("fold_recall", fold=1, **{"from": 1})]
            found, first = watch.run(host.resume_session("long"), "Again.", [asked, say("Done.")]).results[-2:]
            assert f"1: {FIRST_WORDS}" in found and "fold 1, message 1" in first
            print(f"  first step after a restart: {watch.ms[-2]:.0f} ms, engine {engine_megabytes():.0f} MB")
            print(f"  the step that then searches and reads the first fold: {watch.ms[-1]:.0f} ms")


def in_this_process(home):
    past = stored_logs(home)[0].transcript()
    rehearsal, ms = Rehearsal(past, FoldingSettings()), []
    for message in past.messages:
        start = time.perf_counter()
        rehearsal.add(message)
        if message.role == "assistant":
            ms.append(1000 * (time.perf_counter() - start))
    print(f"  planning a step, mean: {by_tenths(ms, statistics.mean)}")
    search = rehearsal.history.catch_up().search
    search.index_some(sys.maxsize)
    for query in QUERIES:
        start = time.perf_counter()
        search.find(query)
        print(f"  recall {query!r}: {1000 * (time.perf_counter() - start):.1f} ms")


def on_the_command_line(home, work):
    for words in (["folds"], ["recall", FIRST_WORDS], ["stats"], ["estimate", stored_logs(home)[0].path]):
        print(f"  foldwork {words[0]}: {run(*FOLDWORK, *words, '--home', home, cwd=work)}")


def tenth(values):
    return values[-len(values) // 10 :]


def by_tenths(ms, average):
    return ", ".join(f"{average(ms[len(ms) * n // 10 : len(ms) * (n + 1) // 10]):.1f}" for n in range(10)) + " ms"


def engine_megabytes():
    (engine,) = (
        child for child in psutil.Process().children(recursive=True) if "foldwork.dsh.engine" in child.cmdline()
    )
    return engine.memory_info().rss / 1e6


if __name__ == "__main__":
    for steps in map(int, sys.argv[1:] or [1000, 10_000]):
        with tempfile.TemporaryDirectory() as scratch:
            home, work = Path(scratch, "home"), Path(scratch, "work")
            work.mkdir()
            for source in Path(sysconfig.get_path("stdlib")).glob("*.py"):
                shutil.copy(source, work)
            print(f"{steps:,} steps; a list gives each tenth of the session")
            in_the_host(home, work, steps)
            in_this_process(home)
            on_the_command_line(home, work)
