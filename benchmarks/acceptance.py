"""What `foldwork verify` costs beyond the test command itself, as a whole command.

python benchmarks/acceptance.py
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = ((100, 100), (1_000, 1_000), (10_000, 10_000))
"""Source files and tests."""
TESTS_IN_A_FILE = 100
ROUNDS = 3
COMMAND = f"{sys.executable} -m unittest"
FOLDWORK = (sys.executable, "-c", "from foldwork.cli import main; main()")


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


def timed(root: Path, *words: str) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(words, cwd=root, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, done.stdout


def verify(root: Path, home: Path, tests: int) -> float:
    seconds, printed = timed(
        root, *FOLDWORK, "verify", "--base=HEAD", f"--test-cmd={COMMAND}", f"--home={home}", "--json"
    )
    assert json.loads(printed)["now"]["passed"] == tests
    return seconds


def measure(place: Path, files: int, tests: int) -> list[float]:
    root = place / "project"
    build(root, files, tests)
    homes = [place / f"home{number}" for number in range(ROUNDS)]
    columns = (
        [timed(root, sys.executable, "-B", "-m", "unittest")[0] for _ in homes],
        [timed(root, *FOLDWORK, "audit", "--base=HEAD")[0] for _ in homes],
        [verify(root, home, tests) for home in homes],
        [verify(root, home, tests) for home in homes],
    )
    return [statistics.median(column) for column in columns]


def main() -> None:
    print("| Files | Tests | The tests alone | `audit` | `verify` | `verify`, base cached |\n|--:|--:|--:|--:|--:|--:|")
    for files, tests in SIZES:
        with tempfile.TemporaryDirectory() as place:
            cells = " | ".join(f"{seconds:.2f} s" for seconds in measure(Path(place), files, tests))
        print(f"| {files:,} | {tests:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
