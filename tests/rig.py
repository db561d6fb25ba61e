"""The real host with foldwork loaded and a scripted model, in a scratch folder."""

import http.client
import itertools
import json
import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path

import psutil
from deepseek_harness import DeepSeekHarness

from foldwork.dsh.scripted import ScriptedModel, offline_rows
from foldwork.settings.file import config_path, save_settings

ENGINE = [sys.executable, "-P", "-m", "foldwork.dsh.engine"]
CODE_MODE = {"id": "tools", "config": {"mode": "ptc"}}


def until(condition, seconds=30):
    """Wait for `condition()` to be true, and return it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def all_gone(processes):
    return until(lambda: all(map(is_gone, processes)))


def git(cwd, *words):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *map(str, words)]
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout.strip()


def foldwork(*words, cwd=None, **options):
    """Run the command line as a user does."""
    command = [sys.executable, "-P", "-m", "foldwork", *map(str, words)]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", check=False, **options)


class Rig:
    """Set `rows`, `env`, `route` or `bundle_config` before the first turn to boot another kind of host."""

    def __init__(self, root):
        self.root = root.resolve()
        self.home, self.work = self.root / "home", self.root / "work"
        for folder in (self.home, self.work, self.root / "temp"):
            folder.mkdir(exist_ok=True)
        self.model = ScriptedModel()
        self.session = "main"
        self.rows, self.env, self.route = [], {}, {"model": "deepseek-flash"}
        self.bundle_config = {"argv": ENGINE}  # None boots without foldwork
        self._host = None
        self._workspace = self.work
        self._open, self._stored = set(), set()
        self._numbers = itertools.count(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.model.close()

    @property
    def host(self):
        if self._host is None:
            driver = {"addressFile": str(self.root / "driver.port")}
            plugins = [{"id": "driver", "name": str(Path(__file__).with_name("driver.mjs")), "config": driver}]
            if self.bundle_config:
                bundle = str(files("foldwork.dsh") / "bundle" / "index.js")
                plugins.append({"id": "foldwork", "name": bundle, "config": self.bundle_config})
            patch = self.root / "test.patch.yml"
            patch.write_text(json.dumps([*offline_rows(), *self.rows, {"insert": plugins}]))
            self._host = DeepSeekHarness(
                dsh_home=str(self.home),
                cwd=str(self._workspace),
                **self.route,
                patches=(str(patch),),
                env={**self.model.environment(self.home), "TMPDIR": str(self.root / "temp"), **self.env},
                initialize_timeout_seconds=120,
                shutdown_timeout_seconds=20,
            )
            self._host.start()
        return self._host

    def stop(self):
        if self._host:
            self._host.close()
        self._host = None
        self._open.clear()

    restart = stop  # the next turn boots again and resumes, which is when the host checks a log strictly

    def start_afresh(self):
        self.session = f"session-{next(self._numbers)}"
        self.work = self._workspace / self.session
        self.work.mkdir()
        config_path(self.home).unlink(missing_ok=True)
        self.model.scripts.clear()
        self.model.requests.clear()

    def open(self, session=None):
        """The SDK's handle on a session, created or resumed as need be."""
        session = session or self.session
        if session in self._stored - self._open:
            self.host.resume_session(session)
        handle = self.host.start_session(session)
        if session not in self._stored:
            handle.set_working_directory(str(self.work))
        self._open.add(session)
        self._stored.add(session)
        return handle

    def turn(self, *replies, prompt="Go on.", session=None, ends="completed"):
        """Play one turn: `replies`, then "Done." unless they end it themselves. Returns its last request."""
        session = session or self.session
        self.model.script(session, *replies)
        self.result = self.open(session).run(prompt)
        assert ends in (None, self.result.finish_reason), (self.result.events[-1], self.stderr)
        return self.model.of(session)[-1]

    @property
    def requests(self):
        return self.model.of(self.session)

    def drive(self, action, session=None, **params):
        handle = self.open(session)
        connection = http.client.HTTPConnection("127.0.0.1", int((self.root / "driver.port").read_text()))
        connection.request("POST", "/", json.dumps({"action": action, "session": handle.id, **params}))
        with connection.getresponse() as response:
            reply = json.load(response)
        connection.close()
        assert not (reply and "thrown" in reply), reply
        return reply

    def command(self, line, session=None):
        """Run a slash command as the person would. Returns `{kind: success | error, text}`."""
        return self.drive("command", session, line=line)

    def configure(self, **sections):
        """`configure(folding={"mode": "off"}, language="zh")`"""
        changes = {}
        for name, value in sections.items():
            changes |= {f"{name}.{key}": v for key, v in value.items()} if isinstance(value, dict) else {name: value}
        save_settings(self.home, changes)

    def cli(self, *words):
        return foldwork(*words, "--home", self.home, cwd=self.work)

    @property
    def stderr(self):
        return "\n".join(self.host.client._stderr_lines)

    @property
    def process(self):
        return psutil.Process(self.host.client._proc.pid)

    @property
    def engine(self):
        """The engine's process, if it runs."""
        running = (child for child in self.process.children(recursive=True) if child.status() != psutil.STATUS_ZOMBIE)
        return next((child for child in running if "foldwork.dsh.engine" in child.cmdline()), None)
