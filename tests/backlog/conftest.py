import pytest
from backlog.projects import Project
from backlog.workers import Night


@pytest.fixture
def plain(tmp_path):
    """A folder without git, for tests of the board."""
    return Project(tmp_path / "work", tmp_path / "home", "file")


@pytest.fixture
def repo(tmp_path):
    return Project(tmp_path / "work", tmp_path / "home", "git")


@pytest.fixture(params=["git", "file"])
def project(request, tmp_path):
    return Project(tmp_path / "work", tmp_path / "home", request.param)


@pytest.fixture
def night_in(quick):
    """Makes a project, in git or file mode, in the shared host."""
    fallback = quick.model.fallback
    yield lambda mode: Night(quick, mode)
    quick.command("/backlog loop halt")
    quick.model.fallback = fallback


@pytest.fixture
def plain_folder(tmp_path):
    """A second project, beside `repo`."""
    return Project(tmp_path / "other", tmp_path / "other-home", "file")
