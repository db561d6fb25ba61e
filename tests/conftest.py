import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from rig import Rig

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        if missing := [program for program in mark.args if not shutil.which(program)]:
            pytest.skip(f"needs {', '.join(missing)} on PATH")
        if "bwrap" in mark.args and Path(sys.prefix).resolve().is_relative_to("/tmp"):
            pytest.skip("the sandbox hides /tmp, where this environment lies")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test touches the real ~/.dsh."""
    monkeypatch.setenv("DSH_HOME", str(tmp_path_factory.mktemp("dsh-home")))


@pytest.fixture
def rig(tmp_path):
    """A home, a workspace and a scripted model of the test's own. The host boots on first use."""
    with Rig(tmp_path) as rig:
        yield rig


@pytest.fixture(scope="session")
def _shared_rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("shared")) as rig:
        yield rig


@pytest.fixture
def quick(_shared_rig):
    """Like `rig`, but on a host that is already running: a new session in a new workspace, with default settings."""
    _shared_rig.start_afresh()
    return _shared_rig
