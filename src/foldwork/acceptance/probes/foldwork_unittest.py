"""Makes unittest's text runner, which Django's also uses, report each test."""

from __future__ import annotations

import os
import sys
from typing import Any
from unittest.runner import TextTestRunner

import foldwork_record as record  # type: ignore[import-not-found]


def write(test: Any, state: str, failures: object = ()) -> None:
    module, name = type(test).__module__, test.id()
    if module == "unittest.loader":  # it stands in for a module that did not load
        file, name = name.split(".", 3)[-1].replace(".", "/") + ".py", ""
    else:
        if module == "unittest.suite":  # named like "setUpClass (module.Class)"
            owner = name.partition("(")[2][:-1]
            module = owner if owner in sys.modules else owner.rpartition(".")[0]
        file = getattr(sys.modules.get(module), "__file__", "")
    if name.startswith(module + "."):
        name = name[len(module) + 1 :].replace(".", "::", 1)
    record.write("unittest", file, name, state, failures)


class Listener:
    """Mixed into the runner's own result class."""

    running: Any = None
    found: list[dict[str, str]]

    def startTest(self: Any, test: Any) -> None:
        self.running, self.found, self.state = test, [], "passed"
        self.failfast = False
        write(test, "started")
        super().startTest(test)  # type: ignore[misc]

    def stopTest(self: Any, test: Any) -> None:
        if self.running is test:
            write(test, "failed" if self.found else self.state, self.found)
        self.running = None
        super().stopTest(test)  # type: ignore[misc]

    def note(self: Any, test: Any, state: str, error: Any) -> None:
        found = [record.failure(error[1], error[2])] if error else []
        if self.running is None:  # setUpClass and its kin run outside any test
            write(test, state, found)
        else:
            self.found += found
            self.state = state


def listen(method: str, state: str) -> None:
    def heard(self: Any, test: Any, *details: Any) -> None:
        error = details[-1] if details and state == "failed" else None
        if error or method != "addSubTest":
            self.note(test, state, error)
        getattr(super(Listener, self), method)(test, *details)

    setattr(Listener, method, heard)


def run(self: Any, test: Any, plain_run: Any = TextTestRunner.run) -> Any:
    if not os.environ.get("FOLDWORK_REPORTS"):
        return plain_run(self, test)
    self.resultclass = type("Result", (Listener, self.resultclass), {})
    record.pause()
    try:
        return plain_run(self, test)
    finally:
        record.resume()
        self.resultclass = self.resultclass.__bases__[1]


for method in ("addError", "addFailure", "addSubTest", "addUnexpectedSuccess"):
    listen(method, "failed")
for method in ("addSkip", "addExpectedFailure"):
    listen(method, "skipped")
TextTestRunner.run = run  # type: ignore[method-assign]
