"""`foldwork demo --web`: the demo's session in the Web UI, with memory and a backlog to look at."""

import contextlib
from pathlib import Path
from typing import Any

from foldwork.demo import scenario
from foldwork.dsh import launch
from foldwork.dsh.scripted import offline_rows, say
from foldwork.operations import memory
from foldwork.operations.base import Caller, Said
from foldwork.settings.file import save_settings

WELCOME_NOTICE = "2026-09-28.1"
"""The version of the host's first-visit dialog. If the host moves on, the dialog merely shows."""


def offline_web_rows() -> list[dict[str, Any]]:
    """Like `offline_rows`, for the Web UI. The plugin manager stays, since the settings card is on its page."""
    off = ("account-controller", "ui-settings-account", "session-title-llm")
    return [
        *(row for row in offline_rows() if row["id"] != "plugin-manager"),
        *({"id": row, "disabled": True} for row in off),
        {"id": "ui-plugin-manager", "config": {"registryProbeEnabled": False}},
        {"id": "ui-settings-general", "config": {"welcomeNoticeVersion": WELCOME_NOTICE}},
    ]


def show(stage: scenario.Stage, progress: scenario.Progress, *, open_browser: bool) -> Said:
    """Serve the stage, whose job has been played, until Ctrl-C."""
    caller = Caller(stage.home, stage.root / scenario.WITH)
    _remember(caller)
    save_settings(stage.home, {"show_task_bar": True})
    stage.model.fallback = say("This demo's model is scripted and has nothing more to say. Try `foldwork web`.")
    opening = {"name": str(Path(__file__).with_name("opening.mjs")), "config": {"session": scenario.WITH}}
    serving = launch.web_ui(
        stage.home,
        caller.cwd,
        open_browser=open_browser,
        rows=[*offline_web_rows(), {"insert": [{"id": "foldwork-demo-opening", **opening}]}],
        env=stage.environment,
    )
    with contextlib.suppress(KeyboardInterrupt), serving as ui:
        progress(f"Open {ui.url}")
        progress("The model is scripted and the project is a scratch copy. Ctrl-C ends the demo and removes it.")
        ui.process.wait()
    return Said("")


def _remember(caller: Caller) -> None:
    memory.module(caller, "update", "text", title="Text", goal="shlex, textwrap and pprint", contract="str in, str out")
    memory.module(caller, "update", "formats", title="File formats", deps=["text"], goal="csv, gzip and plistlib")
    first = memory.remember(caller, "decision", "List exceptions in each module's docstring").entry
    memory.remember(
        caller,
        "decision",
        "List exceptions in a `# Raises:` comment above `__all__`",
        body="Docstrings are shown by help(), and changing them would change what users see.",
        tags=["style"],
        supersedes=[first.id],
    )
    memory.remember(caller, "decision", "Generate the comments at import time", status="rejected", body="Too slow.")
    memory.remember(caller, "constraint", "Change comments only, never behaviour", scope=["*.py"], tags=["safety"])
    memory.remember(caller, "constraint", "Keep exception names in alphabetical order", tags=["style"])
    memory.remember(caller, "glossary", "Bare raise: a `raise` that passes on what was caught", body="Not listed.")
    memory.remember(caller, "question", "Should exceptions from C modules be listed too?", module="formats")
    memory.remember(caller, "contract", "shlex.split(None) raises ValueError", module="text", status="breaking")
    memory.handoff(caller, "Check each `# Raises:` line with a test", note="All eight modules have their line.")
