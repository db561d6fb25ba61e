"""What `foldwork verify` costs beyond the test command itself, as a whole command.

python benchmarks/acceptance.py
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from stopwatch import FOLDWORK, Run, run, typical

SIZES = ((100, 100), (1_000, 1_000), (10_000, 10_000))
"""Source files and tests."""
TESTS_IN_A_FILE = 100
ROUNDS = 3
COMMAND = f"{sys.executable} -m unittest"


def build(root: Path, files: int, tests: int) -> None:
    for number in range(files):
        module = root / f"shop/part{number // 100}/m{number}.py"
        module.parent.mkdir(parents=True, exist_ok=True)
        module.write_text("".join(f"def f{k}(n):\n    return n + {k}\n\n\n" for k in range(50)))
    for number in range(tests // TESTS_IN_A_FILE):
        head = f"import unittest\nfrom shop.part0 import m{number} as m\n\n\nclass Sums(unittest.TestCase):\n"
        cases = (f"    def test_{k}(self):\n        self.assertEqual(m.f1({k}), {k + 1})\n" for k in range(100))
        (root / f"test_{number}.py").write_text(head + "\n".join(cases))
    (root / ".gitignore").write_text("__pycache__/\n")
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
    for words in (("init", "-q"), ("add", "-A"), (*identity, "commit", "-qm", "Start")):
        subprocess.run(["git", *words], cwd=root, check=True)
    changed = root / "shop/part0/m0.py"
    changed.write_text(changed.read_text().replace("n + 1\n", "1 + n\n"))


def verify(root: Path, home: Path, tests: int) -> Run:
    done = run(*FOLDWORK, "verify", "--base=HEAD", f"--test-cmd={COMMAND}", f"--home={home}", "--json", cwd=root)
    assert json.loads(done.output)["now"]["passed"] == tests
    return done


def measure(place: Path, files: int, tests: int) -> list[Run]:
    root = place / "project"
    build(root, files, tests)
    homes = [place / f"home{number}" for number in range(ROUNDS)]
    return [
        typical(run(sys.executable, "-B", "-m", "unittest", cwd=root) for _ in homes),
        typical(run(*FOLDWORK, "audit", "--base=HEAD", cwd=root) for _ in homes),
        typical(verify(root, home, tests) for home in homes),
        typical(verify(root, home, tests) for home in homes),
    ]


def main() -> None:
    print("| Files | Tests | The tests alone | `audit` | `verify` | `verify`, base cached |\n|--:|--:|--:|--:|--:|--:|")
    for files, tests in SIZES:
        with tempfile.TemporaryDirectory() as place:
            cells = " | ".join(map(str, measure(Path(place), files, tests)))
        print(f"| {files:,} | {tests:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
