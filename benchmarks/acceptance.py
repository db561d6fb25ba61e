"""What `verify` and `audit` cost, on a one-line change to a project of SIZES source files and as many tests."""

import shutil
import sys

from interfaces import MCP, PEAK, Command, each_size, process
from stopwatch import ROUNDS, Table, at_sizes, peak_megabytes

from foldwork.project import project_home
from foldwork.settings.file import save_settings

TESTS = [sys.executable, "-B", "-m", "unittest"]
IN_A_FOLDER = 100


def generate(project, size):
    head = "import unittest\nfrom shop.part0 import m0 as m\n\n\nclass Sums(unittest.TestCase):\n"
    for number in range(size):
        module = project.work / f"shop/part{number // IN_A_FOLDER}/m{number}.py"
        module.parent.mkdir(parents=True, exist_ok=True)
        module.write_text("".join(f"def f{k}(n):\n    return n + {k}\n\n\n" for k in range(50)))
        with (project.work / f"test_{module.parent.name}.py").open("a") as tests:
            tests.write(head * (number % IN_A_FOLDER == 0))
            tests.write(f"    def test_{number}(self):\n        self.assertEqual(m.f1({number}), {number + 1})\n\n")
    project.commit()
    changed = project.work / "shop/part0/m0.py"
    changed.write_text(changed.read_text().replace("n + 1\n", "1 + n\n"))


def use(interface, project, size):
    for _ in range(ROUNDS):
        shutil.rmtree(project_home(project.home, project.work) / "acceptance", ignore_errors=True)
        interface.time("`audit`", "audit", "pass", base="HEAD")
        interface.time("`verify`", "verify", f"{size} passed", base="HEAD")
        interface.time("`verify`, with the base's run cached", "verify", f"{size} passed", base="HEAD")


if __name__ == "__main__":
    table = Table(at_sizes("files and tests, ms"), ["MCP", "Command", "Its MB"])
    for size, project in each_size(table):
        generate(project, size)
        save_settings(project.home, {"acceptance.test_command": " ".join(TESTS)})
        for _ in range(ROUNDS):
            table.run("The tests alone", *TESTS, cwd=project.work)
        with project.mcp() as call_tool:
            use(MCP(project, table, call_tool), project, size)
            table.add(PEAK, "MCP", peak_megabytes(process("mcp")))
        use(Command(project, table), project, size)
    table.show()
