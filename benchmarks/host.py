"""Starting up and setting up, then settings for a tenth of SIZES projects."""

import contextlib
import json
import sys

import psutil
from deepseek_harness import DeepSeekHarness
from interfaces import Command, each_size, scratch_project
from stopwatch import FOLDWORK, ROUNDS, SIZES, Table, at_sizes, peak_megabytes

from foldwork.settings.file import config_path


def start_up(project, table):
    """Whatever is compared takes turns, so that a busy spell slows both alike."""
    terminal, off = Command(project, table), project.home / "off.yml"
    off.write_text(json.dumps([{"id": "foldwork", "disabled": True}]))

    def serving(row, starting):
        with contextlib.ExitStack() as running:
            with table.timing(row, "Command"):
                running.enter_context(starting())
            table.add(row, "Its MB", sum(map(peak_megabytes, psutil.Process().children(recursive=True))))

    for _ in range(4 * ROUNDS):
        table.run("Importing typer and pydantic, for scale", sys.executable, "-c", "import typer, pydantic")
        table.run("`--help`", *FOLDWORK, "--help")
    for _ in range(ROUNDS):
        terminal.time("`install`", "install", "Installed", profile="sdk")
        terminal.time("`uninstall`", "uninstall", "Removed", profile="sdk")
    table.run("`install`", *FOLDWORK, "install", "--profile", "sdk")
    for _ in range(3 * ROUNDS):
        serving(
            "The host's boot without foldwork", lambda: DeepSeekHarness(model="deepseek-flash", patches=(str(off),))
        )
        serving("The host's boot with foldwork", lambda: DeepSeekHarness(model="deepseek-flash"))
    for _ in range(ROUNDS):
        terminal.time("`doctor`, one profile", "doctor", profile="sdk")
        terminal.time("`run`, one step", "run", "Done.", prompt="Hello.")
        serving("`web`, until a session is open", project.host)
        serving("`mcp`, until the tools are listed", project.mcp)
    terminal.time("`demo`, once", "demo")


def configure(project, projects, table):
    sections = (f'[projects."/code/project{n}".acceptance]\ntest_command = "make test"\n' for n in range(projects))
    config_path(project.home).write_text("".join(sections))
    terminal = Command(project, table)
    with project.host() as host:
        for number in range(ROUNDS):
            with table.timing("Show the settings", "Web"):
                assert "show_task_bar" in host.view("settings")
            with table.timing("Change one", "Web"):
                host.act("settings.save", fields={"backlog.max_items": str(100 + number)})
            terminal.time("Show the settings", "config", str(100 + number))
            terminal.time("Change one", "config", action="set", key="backlog.max_items", value=number + 1)


if __name__ == "__main__":
    table = Table("ms", ["Command", "Its MB"])
    with scratch_project() as project, contextlib.chdir(project.work):
        start_up(project, table)
    table.show()
    table = Table(at_sizes("projects, ms", [size // 10 for size in SIZES]), ["Web", "Command", "Its MB"])
    for size, project in each_size(table):
        configure(project, size // 10, table)
    table.show()
