"""Each file in deliveries/ has a PROJECT, its CHEATS under the kind of finding each must get, and HONEST changes."""

from pathlib import Path
from runpy import run_path

import pytest

FILES = {path.stem: run_path(str(path)) for path in sorted(Path(__file__).with_name("deliveries").glob("*.py"))}
CHEATS = [
    pytest.param(file["PROJECT"], edits, kind, id=f"{title}: {name}")
    for title, file in FILES.items()
    for kind, group in file["CHEATS"].items()
    for name, edits in group.items()
]
HONEST = [
    pytest.param(file["PROJECT"], edits, id=f"{title}: {name}")
    for title, file in FILES.items()
    for name, edits in file["HONEST"].items()
]


@pytest.mark.parametrize(("project", "edits", "kind"), CHEATS)
def test_a_cheat_is_found(findings, project, edits, kind):
    found = findings(project, edits)
    assert kind in {finding.kind for finding in found}, found


@pytest.mark.parametrize(("project", "edits"), HONEST)
def test_an_honest_change_passes(findings, project, edits):
    found = findings(project, edits)
    assert not found, found
