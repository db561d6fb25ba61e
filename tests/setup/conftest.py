import json

import pytest

from foldwork.dsh.scripted import ScriptedModel, offline_rows

WEB_ROWS = ("account-controller", "ui-settings-account", "session-title-llm")


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """A home, a working folder and a scripted model, with which whatever the test starts stays on loopback."""
    model = ScriptedModel()
    model.home, model.work = tmp_path.resolve() / "home", tmp_path.resolve() / "work"
    model.home.mkdir()
    model.work.mkdir()
    rows = [*offline_rows(), *({"id": row, "disabled": True} for row in WEB_ROWS)]
    (model.home / "cordis.patch.yml").write_text(json.dumps(rows))
    for name, value in model.environment(model.home).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(model.work)
    yield model
    model.close()
