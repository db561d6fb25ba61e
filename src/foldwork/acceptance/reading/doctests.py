"""Examples in the source's documentation that a runner checks: Python's doctests and Rust's."""

import re
from collections import Counter
from collections.abc import Iterator

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.side import Side
from foldwork.text import one_line

_PYTHON = re.compile(r"(?m)^\s*>>> (?!.*\+SKIP)(.*)\n((?:(?!\s*(?:>>>|\"\"\"|''')) *\S.*\n)+)")
_RUST_BLOCK = re.compile(r"(?m)^ *//[/!] *```(.*)\n((?: *//[/!](?! *```).*\n)*) *//[/!] *```")
_RUST_CHECK = re.compile(r"assert\w*!\([^;]*;")
_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*"|\b\d[\d.]*|^assert\w*')


def lost_examples(delivery: Delivery) -> Iterator[Finding]:
    files = delivery.source_files
    now = Counter(key for change in files for key, _, _ in _examples(delivery.head, change.new_path or ""))
    for change in files:
        for key, text, line in _examples(delivery.base, change.old_path or ""):
            now[key] -= 1
            if now[key] < 0:
                asked = any(other != key and other[:-1] == key[:-1] for other in +now)
                kind, what = (
                    (Kind.EXPECTATION_CHANGED, "expects another result")
                    if asked
                    else (Kind.CHECK_REMOVED, "is no longer run")
                )
                yield Finding(kind, f"The example `{one_line(text, 80)}` {what}.", change.path, line)


def _examples(side: Side, path: str) -> Iterator[tuple[tuple[str, ...], str, int]]:
    """Each example's constants, with the expected one last, so that renaming changes nothing."""
    text = side.text(path)
    if path.endswith(".py") and ">>>" in text and "doctest" in side.runner_settings:
        for it in _PYTHON.finditer(text):
            key = (*_CONSTANT.findall(it[1].replace("'", '"')), " ".join(it[2].split()))
            yield key, it[1], text.count("\n", 0, it.start(1)) + 1
    for block in _RUST_BLOCK.finditer(text) if path.endswith(".rs") else ():
        for check in _RUST_CHECK.findall(block[2]) if block[1].strip() in ("", "rust", "should_panic") else ():
            yield tuple(_CONSTANT.findall(check)), check, text.count("\n", 0, block.start()) + 1
