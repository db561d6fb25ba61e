"""Timing, peak memory and the tables that the benchmarks print."""

import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

SIZES = [int(size) for size in os.environ.get("SIZES", "1000 10000").split()]
ROUNDS = int(os.environ.get("ROUNDS", "3"))
FOLDWORK = [sys.executable, "-P", "-m", "foldwork"]
# A process of its own, because a child's peak memory starts at that of its parent.
_WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdin=subprocess.DEVNULL).returncode
print("", time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)
"""


class Run(NamedTuple):
    output: str
    ms: float
    megabytes: float
    """The peak of the largest process in its tree."""


def run(*words, cwd=None):
    """A whole command, which must succeed."""
    # Into a file: some programs exit before they have written a long list to a pipe.
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        watch = [sys.executable, "-S", "-c", _WATCH, *map(str, words)]
        done = subprocess.run(watch, cwd=cwd, stdout=output, stderr=subprocess.PIPE, text=True, check=False)
        output.seek(0)
        assert done.returncode == 0, (words, done.stderr[-2000:], output.read(2000))
        seconds, kilobytes = done.stderr.split()[-2:]
        return Run(output.read(), 1000 * float(seconds), int(kilobytes) / 1024)


def peak_megabytes(process):
    """Of a process that is still running. Linux only."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


class Table:
    """Samples by row, column and size. A cell shows the median at each size."""

    def __init__(self, title, columns):
        self.title, self.columns, self.size = title, columns, None
        self._rows = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))

    def add(self, row, column, value):
        self._rows[row][column][self.size].append(value)

    def median(self, row, column):
        return statistics.median(self._rows[row][column][self.size])

    @contextlib.contextmanager
    def timing(self, row, column):
        start = time.perf_counter()
        yield
        self.add(row, column, 1000 * (time.perf_counter() - start))

    def run(self, row, *words, cwd=None):
        done = run(*words, cwd=cwd)
        self.add(row, "Command", done.ms)
        self.add(row, "Its MB", done.megabytes)
        return done.output

    def show(self):
        lines = [[self.title, *self.columns], ["---", *["--:"] * len(self.columns)]]
        for row in sorted(self._rows, key=lambda row: row.endswith("MB")):
            cells = (self._rows[row][column].values() for column in self.columns)
            lines.append([row, *(" / ".join(_number(statistics.median(at)) for at in cell) for cell in cells)])
        print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", end="\n\n", flush=True)


def _number(value):
    return f"{value:,.0f}" if value >= 10 or isinstance(value, int) else f"{value:.{1 + (value < 1)}f}"


def at_sizes(noun, sizes=SIZES):
    """For a table's title, such as `1,000 / 10,000 entries`."""
    return f"{' / '.join(f'{size:,}' for size in sizes)} {noun}"
