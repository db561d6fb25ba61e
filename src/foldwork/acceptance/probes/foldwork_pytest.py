"""A pytest plugin that reports each test, and keeps an old failure from hiding the rest."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import foldwork_record as record  # type: ignore[import-not-found]
import pytest

failures: list[dict[str, str]] = []
skips: list[str] = []


def write(node: Any, state: str, failures: object = ()) -> None:
    file = node.path if hasattr(node, "path") else node.fspath
    record.write("pytest", file, node.nodeid.partition("::")[2], state, failures)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    config.option.maxfail = 0
    config.option.stepwise = False
    config.option.continue_on_collection_errors = True


@pytest.hookimpl(tryfirst=True)
def pytest_collection() -> None:
    # Not sooner: the workers of pytest-xdist must inherit the variables.
    record.pause()
    plugins = os.environ.pop("PYTEST_PLUGINS", "").split(",")
    others = ",".join(plugin for plugin in plugins if plugin != __name__)
    if others:
        os.environ["PYTEST_PLUGINS"] = others


def pytest_deselected(items: list[Any]) -> None:
    # One for each file tells that it was collected. There may be tens of thousands.
    for item in {item.nodeid.partition("::")[0]: item for item in items}.values():
        write(item, "deselected")


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: Any) -> Generator[None, Any, None]:
    if (yield).get_result().skipped:
        write(collector, "skipped")


def pytest_exception_interact(node: Any, call: Any, report: Any) -> None:
    if report.when == "collect":
        error = call.excinfo.value.__cause__ or call.excinfo.value
        write(node, "failed", [record.failure(error, error.__traceback__)])


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: Any) -> None:
    failures.clear()
    skips.clear()
    write(item, "started")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, None]:
    report = (yield).get_result()
    raised = call.excinfo
    excused = raised and raised.typename in ("Skipped", "SkipTest", "XFailed")
    is_unchecked = item.config.getoption("setuponly", False) or (
        not __debug__ and item.config.getoption("assertmode") == "plain"
    )
    if report.skipped or excused or is_unchecked:
        skips.append(call.when)
    elif raised:  # even if another plugin has painted the report green
        failures.append(record.failure(raised.value, raised.tb))
    elif report.failed:
        failures.append({"message": str(report.longrepr), "trace": ""})
    if call.when == "teardown":
        write(item, "failed" if failures else "skipped" if skips else "passed", failures)
