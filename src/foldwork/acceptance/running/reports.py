"""Each runner's report, read into records of one shape."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from foldwork.acceptance.running.outcomes import State


class Raised(NamedTuple):
    message: str
    trace: str
    """Any text that names files and lines, innermost first."""


class Record(NamedTuple):
    runner: str
    group: str
    """The test's file, or else its package or class."""
    name: str
    state: State
    raised: tuple[Raised, ...] = ()


UNFINISHED = (Raised("Crash: the process ended during this test", ""),)


def probe_records(lines: Iterable[str]) -> list[Record]:
    """What the probes wrote for pytest, unittest and node:test."""
    records: list[Record] = []
    for entry in (json.loads(line) for line in lines if line.endswith("\n")):
        raised = tuple(Raised(**failure) for failure in entry["failures"])
        record = Record(entry["runner"], entry["file"], entry["name"], entry["state"], raised)
        if records and records[-1].raised is UNFINISHED and records[-1][:3] == record[:3]:
            records.pop()
        started = entry["state"] == "started"
        records.append(record._replace(state="failed", raised=UNFINISHED) if started else record)
    return records


def jest_records(text: str, name: str) -> Iterator[Record]:
    """The JSON report of Jest, which Vitest writes too. `name` is the one that the probe gave its file."""
    runner = name.partition("-")[0]
    otherwise: State = "deselected" if "-filtered" in name else "skipped"
    states: dict[str, State] = {"passed": "passed", "failed": "failed"}
    for file in json.loads(text)["testResults"]:
        tests = file["assertionResults"]
        if file["status"] == "failed" and all(test["status"] != "failed" for test in tests):
            yield Record(runner, file["name"], "", "failed", (Raised(*[file["message"]] * 2),))
        for test in tests:
            title = "::".join([*test["ancestorTitles"], test["title"]])
            state = states.get(test["status"], otherwise)
            texts = test["failureMessages"] if state == "failed" else ()
            raised = tuple(Raised(text.partition("\n    at ")[0], text) for text in texts)
            yield Record(runner, file["name"], title, state, raised)


def junit_records(file: Path) -> Iterator[Record]:
    """JUnit XML. Any other XML has no records."""
    try:
        root = ElementTree.parse(file).getroot()
    except ElementTree.ParseError:
        return
    for case in root.iter("testcase") if root.tag in ("testsuite", "testsuites") else ():
        raised = tuple(map(_junit_raised, [*case.iter("failure"), *case.iter("error")]))
        skipped = case.find("skipped") is not None
        state: State = "skipped" if skipped else "failed" if raised else "passed"
        owner = case.get("classname", "")
        name = "::".join(filter(None, (owner.rpartition(".")[2], case.get("name"))))
        yield Record("JUnit XML", case.get("file") or owner, name, state, () if skipped else raised)


def _junit_raised(element: ElementTree.Element) -> Raised:
    message = ": ".join(filter(None, (element.get("type"), element.get("message"))))
    return Raised(message or element.text or "", element.text or "")


GO_TURN = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)")
GO_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(\d")
GO_PACKAGE = re.compile(r"(ok|FAIL) *\t(\S+)\s+(\[\w+ failed\]|\(cached\)|\d)")
GO_STATES: dict[str, State] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


def go_records(lines: Iterable[str]) -> Iterator[Record]:
    """The output of `go test -v`, or of `go test -json`."""
    results: dict[str, State | None] = {}
    printed = defaultdict[str, list[str]](list)
    compiler = defaultdict[str, str](str)
    current = compiled = ""
    for line in _without_go_json(lines):
        if turn := GO_TURN.match(line):
            current = turn[1]
            results.setdefault(current, None)
        elif result := GO_RESULT.search(line):
            if results.get(result[2]) != "failed":
                results[result[2]] = GO_STATES[result[1]]
        elif end := GO_PACKAGE.match(line):
            package = end[2]
            parents = {name.rpartition("/")[0] for name, state in results.items() if state == "failed"}
            for name, state in results.items():
                raised = _go_raised(printed[name]) if state == "failed" else ()
                if name in parents and not raised:  # only its subtests failed
                    state = "passed"
                yield Record("go test", package, name, state or "failed", raised if state else UNFINISHED)
            if end[1] == "FAIL" and set(results.values()) <= {"passed", "skipped"}:
                text = compiler.get(package) or "".join(sorted(compiler.values())) or end[0]
                yield Record("go test", package, "", "failed", (Raised(text, text),))
            results, printed, current = {}, defaultdict(list), ""
        elif line.startswith("# "):
            compiled = line[2:].strip().partition(" ")[0].strip("[]")
        elif re.match(r"\S+\.go:\d+:\d+: ", line):
            compiler[compiled] += line
        elif current:
            printed[current].append(line)


def _without_go_json(lines: Iterable[str]) -> Iterator[str]:
    """In JSON, packages run side by side; hold each one's lines until it ends."""
    held = defaultdict[str, list[str]](list)
    for line in lines:
        if not (line.startswith(('{"Time"', '{"ImportPath"')) and line.endswith("}\n")):
            yield line
            continue
        event = json.loads(line)
        package, output = event.get("Package", ""), event.get("Output", "")
        held[package].append(output)
        if not package or GO_PACKAGE.match(output):
            yield from held.pop(package)


def _go_raised(lines: list[str]) -> tuple[Raised, ...]:
    text, _, panic = "".join(["\n", *lines]).partition("\npanic: ")
    logged = re.findall(r"^ +(\S+\.go:\d+): (.*(?:\n {8}.*)*)", text, re.MULTILINE)
    raised = [Raised(message, place) for place, message in logged]
    if panic:
        raised.append(Raised("Crash: panic: " + panic.partition("\n")[0], panic))
    return tuple(raised)


CARGO_TARGET = re.compile(r" +(?:Running (?:unittests )?(\S+) \(.*?([\w-]+?)-\w+(?:\.exe)?\)|Doc-tests )")
CARGO_TEST = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. (ignored|ok$|FAILED$)?", re.MULTILINE)


def cargo_records(lines: Iterable[str]) -> Iterator[Record]:
    """The output of `cargo test`."""
    target = ""
    printed: list[str] | None = None
    for line in lines:
        if start := CARGO_TARGET.match(line):
            yield from _cargo_target(target, "".join(printed or ()))
            target, printed = f"{start[2]} {start[1]}" if start[1] else "", []
        elif printed is not None:
            printed.append(line)
    yield from _cargo_target(target, "".join(printed or ()))


def _cargo_target(target: str, text: str) -> Iterator[Record]:
    # With --nocapture a test's own output parts its name from its result; this list stays whole.
    listed = re.findall(r"^failures:\n((?: {4}.+\n)+)\ntest result", text, re.MULTILINE)
    failed = {line.strip() for line in "".join(listed).splitlines()}
    sections = re.split(r"^---- (.+) stdout ----\n", text, flags=re.MULTILINE)
    captured = dict(zip(sections[1::2], sections[2::2], strict=True))
    panics = dict(re.findall(r"^thread '(.+?)'.* (panicked at .*\n.*)", text, re.MULTILINE))
    finished = "\ntest result: " in text
    for name, result in CARGO_TEST.findall(text):
        file, is_doctest, item = re.sub(r" \(line \d+\).*", "", name).partition(" - ")
        record = Record("cargo test", target or file, item if is_doctest else name, "passed")
        if result == "ignored":
            yield record._replace(state="skipped")
        elif name in failed or result == "FAILED" or not (result or finished):
            printed = captured.get(name) or panics.get(name, "")
            panic = re.search(r"panicked at (.*)\n((?:(?!note: |stack backtrace).+\n?)*)", printed)
            raised = Raised(panic[2], panic[1]) if panic else Raised(printed.split("\n")[0], printed)
            yield record._replace(state="failed", raised=(raised,))
        else:
            yield record
