import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from rig import foldwork

from foldwork.dsh import commands
from foldwork.dsh.copies import copies_in
from foldwork.dsh.profile import Profile
from foldwork.errors import Refusal
from foldwork.operations.base import Caller
from foldwork.settings.file import config_path


@pytest.fixture
def profile(offline, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    commands.install(Caller(offline.home, offline.work), profile="sdk")
    return Profile(offline.home, "sdk")


def problems(home, **options):
    diagnosis = commands.doctor(Caller(home, Path.cwd()), **options)
    found = {check.name: check for check in diagnosis.checks if check.state == "problem"}
    assert diagnosis.exit_status() == bool(found)
    return found


@pytest.mark.needs("bwrap")
def test_a_sound_web_profile_passes_without_a_model_call(offline):
    commands.install(Caller(offline.home, offline.work))
    done = foldwork("doctor", "--json")
    states = {check["name"]: check["state"] for check in json.loads(done.stdout)["checks"]}
    assert states == dict.fromkeys(["settings", "store", "git", "bundle", "host", "plugin", "key", "sandbox"], "ok")
    assert (done.returncode, offline.requests) == (0, [])


def test_no_key_no_sandbox_and_a_bad_setting_are_each_named(offline, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    patch = offline.home / "cordis.patch.yml"
    no_backend = {"id": "sandbox", "config": {"runnerCommand": ["/no/such/bwrap"], "runnerFailureSignatures": ["x"]}}
    patch.write_text(json.dumps([*json.loads(patch.read_text()), no_backend]))
    config_path(offline.home).parent.mkdir()
    config_path(offline.home).write_text("[folding]\nmode = 'loud'")
    found = problems(offline.home)
    assert found.keys() == {"settings", "key", "sandbox"}
    assert "folding.mode" in found["settings"].found
    assert "DEEPSEEK_API_KEY" in found["key"].remedy
    assert "bubblewrap" in found["sandbox"].remedy


def test_a_profile_that_does_not_exist_is_not_booted(offline):
    assert problems(offline.home, profile="web").keys() == {"bundle"}
    with pytest.raises(Refusal, match="has no profile wbe"):
        problems(offline.home, profile="wbe")


def test_after_the_environment_moved_the_remedy_mends_it(profile):
    (copies_in(profile)[0] / "engine.json").write_text('{"argv": ["/moved/away/python"]}')
    check = problems(profile.home)["bundle"]
    assert "/moved/away/python" in check.found
    assert foldwork(*shlex.split(check.remedy)[1:]).returncode == 0
    assert problems(profile.home).keys() <= {"sandbox"}


def test_an_environment_that_lost_foldwork_is_found_by_booting(profile, tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    python.chmod(0o755)
    argv = [str(python), "-P", "-m", "foldwork.dsh.engine"]
    (copies_in(profile)[0] / "engine.json").write_text(json.dumps({"argv": argv}))
    check = problems(profile.home)["plugin"]
    assert "No module named 'foldwork'" in check.found
    assert "foldwork install --profile sdk" in check.remedy


def test_a_row_that_the_user_switched_off_is_traced_to_the_patch_file(profile):
    profile.patch_path.write_text("- {id: foldwork, disabled: true}")
    assert str(profile.patch_path) in problems(profile.home)["plugin"].remedy


def test_a_broken_profile_and_an_unsupported_host_are_problems(profile, tmp_path):
    profile.patch_path.write_text("- id: [")
    shutil.rmtree(copies_in(profile)[0])
    found = problems(profile.home)
    assert "missing" in found["bundle"].found
    assert str(profile.patch_path) in found["boot"].found
    (tmp_path / "dsh").write_text("#!/bin/sh\necho 0.3.0\n")
    (tmp_path / "dsh").chmod(0o755)
    assert "not supported" in problems(profile.home, dsh=tmp_path / "dsh")["host"].found
