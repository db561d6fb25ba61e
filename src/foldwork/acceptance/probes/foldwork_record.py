"""Writes one JSON line for each test, at once, so that a process that dies loses none."""

from __future__ import annotations

import json
import os
import traceback
from pathlib import Path
from types import TracebackType

REPORTS = os.environ["FOLDWORK_REPORTS"]


def write(runner: str, file: object, name: str, state: str, failures: object = ()) -> None:
    record = {"runner": runner, "file": str(file), "name": name, "state": state}
    with Path(REPORTS, f"python-{os.getpid()}.jsonl").open("a") as report:
        report.write(json.dumps({**record, "failures": failures}) + "\n")


def failure(error: BaseException | None, trace: TracebackType | None) -> dict[str, str]:
    frames = [f"{frame.f_code.co_filename}:{line}" for frame, line in traceback.walk_tb(trace)]
    text = "".join(traceback.format_exception_only(type(error), error))
    return {"message": text, "trace": "\n".join(reversed(frames))}


def pause() -> None:
    """A test may start a runner of its own, whose tests are not the project's."""
    os.environ.pop("FOLDWORK_REPORTS", None)


def resume() -> None:
    os.environ["FOLDWORK_REPORTS"] = REPORTS
