"""Finding runs of lines that the model can already see elsewhere."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence

_LINE_NUMBER = re.compile(r"^ *(\d+)(?:→|\t|: ?|\| ?)")
MIN_NUMBERED_LINES = 5


def without_line_numbers(text: str) -> list[str]:
    """The lines of a view, with one `@ line N` before each run of numbered lines in place of their numbers."""
    lines = text.split("\n")
    numbers = [_LINE_NUMBER.match(line) for line in lines]
    result: list[str] = []
    start = 0
    while start < len(lines):
        end, first = start + 1, numbers[start]
        while first and end < len(lines) and (found := numbers[end]) and int(found[1]) == int(first[1]) + end - start:
            end += 1
        if first and end - start >= MIN_NUMBERED_LINES:
            result += [f"@ line {first[1]}", *(_LINE_NUMBER.sub("", line) for line in lines[start:end])]
        else:
            result += lines[start:end]
        start = end
    return result


@functools.lru_cache(512)
def bare_lines(text: str) -> tuple[str, ...]:
    """One line for each of the text's own, with a listing's line numbers taken off."""
    bare = tuple(line for line in without_line_numbers(text) if not line.startswith("@ line "))
    return bare if len(bare) == text.count("\n") + 1 else tuple(text.split("\n"))


def repeated_runs(lines: Sequence[str], elsewhere: Iterable[Sequence[str]], least: int) -> Iterator[tuple[range, int]]:
    """Each run of `least` or more lines that stands whole in one of `elsewhere`, with that one's index."""
    places: dict[str, list[int]] = {}
    for index, line in enumerate(lines):
        places.setdefault(line, []).append(index)
    runs = []
    for which, other in enumerate(elsewhere):
        # A run of `least` lines must cross one of these probes.
        for probe in range(least - 1, len(other), least):
            for at in places.get(other[probe], ())[:8]:
                shift, start, end = probe - at, at, at
                while start > 0 and start + shift > 0 and lines[start - 1] == other[start + shift - 1]:
                    start -= 1
                if at - start >= least:
                    continue  # the probe before found it
                while end < len(lines) and end + shift < len(other) and lines[end] == other[end + shift]:
                    end += 1
                runs.append((start, end, which))
    done = 0
    for start, end, which in sorted(runs, key=lambda run: (run[0], -run[1])):
        if end - max(start, done) >= least:
            yield range(max(start, done), end), which
            done = end
