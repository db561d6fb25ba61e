"""Times starting up, setting up and MCP, with peak memory: python benchmarks/host.py"""

import asyncio
import contextlib
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
from deepseek_harness import DeepSeekHarness
from mcp import Client, StdioServerParameters
from stopwatch import FOLDWORK, run, typical

from foldwork.dsh.scripted import ScriptedModel, offline_rows
from foldwork.operations import memory
from foldwork.operations.base import Caller
from foldwork.settings.file import config_path


def show(label, seconds, megabytes=None):
    memory_used = f"{megabytes:7.0f} MB" if megabytes else ""
    print(f"{label:<52}{1000 * statistics.median(seconds):9.1f} ms{memory_used}", flush=True)


def command(label, words, repeats=5, before=None):
    def once():
        if before:
            run(*before)
        return run(*words)

    taken = typical(once() for _ in range(repeats))
    show(label, [taken.seconds], taken.megabytes)


def boots(home):
    """Until the host answers its first request, which waits for foldwork's tools. The two kinds take turns."""
    (home / "off.yml").write_text(json.dumps([{"id": "foldwork", "disabled": True}]))
    kinds = {"host boot without foldwork": (str(home / "off.yml"),), "host boot with foldwork": ()}
    seconds, megabytes = {label: [] for label in kinds}, {}
    for label in 7 * list(kinds):
        start = time.perf_counter()
        with DeepSeekHarness(model="deepseek-flash", patches=kinds[label]):
            seconds[label].append(time.perf_counter() - start)
            megabytes[label] = resident()
    for label in kinds:
        show(label, seconds[label], megabytes[label])


def resident():
    return sum(child.memory_info().rss for child in psutil.Process().children(recursive=True)) / 2**20


def settings(home):
    for projects in (10, 1000):
        tables = (f'[projects."/code/project{n}".acceptance]\ntest_command = "make test"\n' for n in range(projects))
        config_path(home).write_text("".join(tables))
        command(f"config get, {projects:,} projects", [*FOLDWORK, "config", "get", "language"])
        command(f"config set, {projects:,} projects", [*FOLDWORK, "config", "set", "folding.mode", "on", "--project"])
    config_path(home).unlink()


async def mcp(home, entries):
    project = home / f"project{entries}"
    project.mkdir()
    for n in range(entries):
        memory.remember(
            Caller(home, project), "decision", f"Service {n} retries {n % 7} times", body=f"Since load {n}."
        )
    calls = {
        "project_recall": lambda n: {"query": f"service {n}"},
        "project_remember": lambda n: {"type": "note", "title": f"Measurement {n}"},
        "backlog": lambda n: {"action": "add", "title": f"Job {n}"},
    }
    arguments = [*FOLDWORK[1:], "mcp", "--home", str(home), "--project", str(project)]
    start = time.perf_counter()
    async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
        await client.list_tools()
        show(f"MCP start and tool list, {entries:,} entries", [time.perf_counter() - start], resident())
        for tool, arguments_for in calls.items():
            seconds = []
            for n in range(21):
                start = time.perf_counter()
                if (result := await client.call_tool(tool, arguments_for(n))).is_error:
                    raise SystemExit(result.content[0].text)
                seconds.append(time.perf_counter() - start)
            show(f"MCP {tool}, {entries:,} entries", seconds, resident())


def main():
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        home, model = Path(scratch).resolve() / "home", ScriptedModel()
        (home / "foldwork").mkdir(parents=True)
        (home / "cordis.patch.yml").write_text(json.dumps(offline_rows()))
        os.environ.update(model.environment(home))
        install, uninstall = ([*FOLDWORK, verb, "--profile", "sdk"] for verb in ("install", "uninstall"))
        command("import typer, pydantic", [sys.executable, "-c", "import typer, pydantic"], 11)
        command("foldwork --help", [*FOLDWORK, "--help"], 11)
        command("uninstall", uninstall, before=install)
        command("install", install, before=uninstall)
        boots(home)
        command("doctor", [*FOLDWORK, "doctor"], 3)
        command("run, one step", [*FOLDWORK, "run", "Hello."], 3)
        command("demo", [*FOLDWORK, "demo"], 1)
        settings(home)
        for entries in (100, 1000):
            asyncio.run(mcp(home, entries))


if __name__ == "__main__":
    main()
