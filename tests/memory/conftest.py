import pytest

from foldwork.operations.base import Caller


@pytest.fixture
def person(tmp_path):
    """Someone at a terminal in an empty project."""
    (tmp_path / "project").mkdir()
    return Caller(tmp_path / "home", tmp_path / "project")


@pytest.fixture
def agent(person):
    return Caller(person.home, person.cwd, is_agent=True)
