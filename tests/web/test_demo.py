import signal

import pytest
from playwright.sync_api import expect

from web.browsing import button, region, row, serving

pytestmark = pytest.mark.needs("chromium")


def test_the_demo_opens_on_its_session_with_memory_and_a_backlog(browser, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    env = {"TMPDIR": str(scratch), "DEEPSEEK_API_KEY": ""}
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would the demo
    with serving("demo", "--web", cwd=tmp_path, env=env) as (process, url):
        with browser.new_page(locale="en-US") as page:
            page.goto(url)
            tab = page.locator(".fw-tab")
            expect(tab.locator(".fw-chart .fw-mark").first).to_be_visible()
            expect(row(tab, "Rules for a file")).to_contain_text("Change comments only")
            button(tab, "Memory").click()
            expect(row(region(tab, "Entries"), "Change comments only")).to_be_visible()
            button(tab, "Backlog").click()
            row(tab, "Ignore comment lines").click()
            expect(region(tab, "Findings")).to_contain_text("test_words.py")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert not list(scratch.iterdir())
