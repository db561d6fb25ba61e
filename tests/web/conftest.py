import pytest

from web.browsing import chromium, web_ui


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def _shared_ui(browser, tmp_path_factory):
    """One for each file: an engine that a test has killed says so in every later session."""
    with web_ui(tmp_path_factory.mktemp("web").resolve(), browser) as ui:
        yield ui


@pytest.fixture
def ui(_shared_ui):
    """The running Web UI, with a new project and default settings."""
    _shared_ui.start_afresh()
    yield _shared_ui
    assert not _shared_ui.errors
    assert _shared_ui.page.evaluate("window.pwned") is None
