"""Writes one JSON line for each test, at once, so that a process that dies loses none.

What it needs is imported by name, since a test may have mocked it in its module.
"""

from __future__ import annotations

import os
import traceback
from io import FileIO
from json import dumps
from os import getpid
from types import TracebackType

REPORTS = os.environ["FOLDWORK_REPORTS"]


def write(runner: str, file: object, name: str, state: str, failures: object = ()) -> None:
    record = {"runner": runner, "file": str(file), "name": name, "state": state}
    with FileIO(f"{REPORTS}/python-{getpid()}.jsonl", "a") as report:
        report.write(dumps({**record, "failures": failures}).encode() + b"\n")


def failure(error: BaseException | None, trace: TracebackType | None) -> dict[str, str]:
    frames = [f"{frame.f_code.co_filename}:{line}" for frame, line in traceback.walk_tb(trace)]
    text = "".join(traceback.format_exception_only(type(error), error))
    return {"message": text, "trace": "\n".join(reversed(frames))}


def pause() -> None:
    """A test may start a runner of its own, whose tests are not the project's."""
    os.environ.pop("FOLDWORK_REPORTS", None)


def resume() -> None:
    os.environ["FOLDWORK_REPORTS"] = REPORTS
