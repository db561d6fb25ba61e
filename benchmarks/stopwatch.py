"""Timing a whole command, for the other benchmarks."""

import statistics
import subprocess
import sys
import tempfile
from typing import NamedTuple

FOLDWORK = [sys.executable, "-P", "-m", "foldwork"]
# A process of its own, because a child's peak memory starts at that of its parent.
_WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process in its tree."""
    output: str = ""

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def run(*words, cwd=None):
    # Into a file: some programs exit before they have written a long list to a pipe.
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        watch = [sys.executable, "-S", "-c", _WATCH, *map(str, words)]
        seconds, peak = subprocess.run(watch, cwd=cwd, stdout=output, stderr=subprocess.PIPE, check=True).stderr.split()
        output.seek(0)
        return Run(float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10), output.read())


def typical(runs):
    """The median time and the highest peak."""
    runs = list(runs)
    return Run(statistics.median(one.seconds for one in runs), max(one.megabytes for one in runs))
