"""Times project memory and the guard on generated stores: python benchmarks/memory.py [ENTRIES ...]"""

import itertools
import json
import random
import statistics
import sys
import tempfile
import timeit
from pathlib import Path

import psutil
from stopwatch import FOLDWORK, run, typical

from foldwork.dsh.engine import Engine
from foldwork.memory.entries import TYPES
from foldwork.operations import memory
from foldwork.operations.base import Caller
from foldwork.storage.frontmatter import Document

MODULES = [f"part{n}" for n in range(20)]
CONTEXT_MESSAGES = 500


def generate(project, count):
    """Entries of about 60 words, whose frequencies follow Zipf's law. A tenth are Chinese, a third have a scope."""
    rng = random.Random(count)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    words = ["cache", "retry", "parseConfig", *("".join(rng.choices(syllables, k=3)) for _ in range(5000))]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    terms = ["数据库", "迁移", *("".join(chr(0x4E00 + rng.randrange(2000)) for _ in "ab") for _ in range(500))]

    def text(length, chinese):
        return (
            "".join(rng.choices(terms, k=length))
            if chinese
            else " ".join(rng.choices(words, cum_weights=weights, k=length))
        )

    folder = project / ".dsh" / "project"
    for name in ("modules", *(f"entries/{kind}" for kind in TYPES)):
        (folder / name).mkdir(parents=True)
    for before, name in itertools.pairwise(["core", *MODULES]):
        card = Document.of({"id": name, "path": f"src/{name}", "deps": [before]}, f"## Goal\n\n{text(20, False)}")
        (folder / "modules" / f"{name}.md").write_text(card.text(), "utf-8")
    for n in range(count):
        kind, chinese, created = rng.choice(TYPES), n % 10 == 0, f"2026-01-01T00:00:00.{n:06}Z"
        keys = {
            "id": f"entry-{n}",
            "type": kind,
            "title": text(7, chinese),
            "status": rng.choices(["active", "superseded", "breaking"], [90, 10, 3 * (kind == "contract")])[0],
            "tags": rng.sample(words[:50], 2),
            "created": created,
            "updated": created,
            "supersedes": [],
            "superseded_by": None,
            "scope": [f"src/{rng.choice(MODULES)}/area{n}/*.py"] * (n % 3 == 0),
            "module": rng.choice([None] * 20 + MODULES),
        }
        (folder / "entries" / kind / f"entry-{n}.md").write_text(Document.of(keys, text(55, chinese)).text(), "utf-8")
    return words


class Steps:
    """Feeds the engine the events of a session, as the host's bundle does, without the pipe."""

    def __init__(self, home, project):
        self.engine, self.project, self.numbers = Engine(home, None), project, itertools.count()
        self.engine.notified("parts", {"names": ["memory", "guard"]})
        self.log("request/header", {"header": {"config": {"model": "none"}, "tools": [{"name": "todo_write"}]}})
        self.log("todo/write", {"todos": [{"content": "Work", "status": "pending"}]})
        for _ in range(CONTEXT_MESSAGES // 2):
            self.read_a_file()

    def log(self, kind, data):
        event = {"type": kind, "seq": next(self.numbers), "time": 0, "data": data}
        facts = {"session": "s", "cwd": str(self.project), "sandboxMode": "workspace-write", "isSubagent": False}
        self.engine.notified("events", {**facts, "events": [event]})

    def read_a_file(self):
        name = f"call{next(self.numbers)}"
        arguments = json.dumps({"file_path": f"src/part1/{name}.py"})
        block = {"type": "tool-call", "id": name, "name": "read", "arguments": arguments}
        self.log("assistant/message", {"message": {"role": "assistant", "content": [block]}})
        self.log("tool/result", {"message": {"role": "tool", "toolCallId": name, "content": []}})

    def step(self):
        self.engine.asked("deny", {"session": "s", "id": "next", "name": "read", "arguments": {}, "nested": False})
        self.read_a_file()
        for note in self.engine.asked("notes", {"session": "s", "incoming": []}):
            source = {"kind": "foldwork", **note["data"]}
            self.log(
                "user/message", {"role": "user", "content": [{"type": "text", "text": note["text"]}], "source": source}
            )

    def end_turn(self):
        self.engine.asked("turn_ending", {"session": "s"})


def timed(job, repeats):
    return f"{1000 * statistics.median(timeit.repeat(job, number=1, repeat=repeats)):,.1f} ms"


def measure(count, root):
    home, project = root / "home", root / "project"
    words, serial = generate(project, count), itertools.count()
    person, steps = Caller(home, project), Steps(home, project)
    entry = next(project.glob(".dsh/project/entries/constraint/*.md"))

    def hand_edit_and_step():
        entry.write_text(entry.read_text("utf-8") + "more ", "utf-8")
        steps.step()

    def edit():
        memory.edit(person, entry.stem, title=f"New {next(serial)}")

    def command(*line):
        return run(*FOLDWORK, "memory", *line, "--home", home, cwd=project)

    def recall(query):
        return lambda: memory.recall.invoke(Caller(home, project, is_agent=True), {"query": query}).text()

    yield "first step, no index yet", timed(steps.step, 1)
    steps.end_turn()
    yield "step with no change (memory and guard)", timed(steps.step, 300)
    yield "step after a hand edit", timed(hand_edit_and_step, 9)
    steps.end_turn()
    yield "recall, three ordinary words", timed(recall(" ".join(words[30:900:300])), 30)
    yield "recall, a word in nearly every entry", timed(recall("cache"), 30)
    yield "recall, a question with the three commonest words", timed(recall("why does parseConfig retry the cache"), 30)
    yield "recall, ten frequent words", timed(recall(" ".join(words[10:20])), 30)
    yield "recall, a Chinese term", timed(recall("迁移"), 30)
    yield "list, a page of 50", timed(lambda: memory.list_entries(person, offset=count // 2).json(), 30)
    yield "modules with breaking contracts", timed(lambda: memory.module(person, "list").json(), 30)
    yield "add", timed(lambda: memory.remember(person, "note", f"New {next(serial)}"), 9)
    yield "edit", timed(edit, 9)
    yield "edit, then export everything", timed(lambda: (edit(), memory.export(person)), 5)
    steps.end_turn()
    yield "`foldwork memory search`", str(typical(command("search", words[30]) for _ in range(5)))
    yield "`foldwork memory add`", str(typical(command("add", "note", f"New {next(serial)}") for _ in range(5)))


def main():
    sizes = [int(size) for size in sys.argv[1:]] or [10, 1000, 10_000]
    rows, resident = {}, []
    for count in sizes:
        with tempfile.TemporaryDirectory() as root:
            for name, cell in measure(count, Path(root).resolve()):
                rows.setdefault(name, []).append(cell)
            resident.append(f"{psutil.Process().memory_info().rss / 1e6:.0f}")
    print("| Median | " + " | ".join(f"{count:,} entries" for count in sizes) + " |")
    print("|---" * (len(sizes) + 1) + "|")
    for name, cells in {**rows, "resident memory afterwards, MB": resident}.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
