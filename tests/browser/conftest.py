"""One server and one Chromium for all browser tests. A console error or an outside request fails the test."""

from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from bfviz.fitting import compile_kernels
from tests.browser.driving import Tab, chromium, serving


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="package")
def browser():
    if not chromium():
        pytest.skip("needs Chromium on PATH, or its path in BFVIZ_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    """The running `bfviz serve`, with its address as `url` and the file of its error output as `log`."""
    compile_kernels()  # Otherwise the first test would spend its patience on this.
    log = tmp_path_factory.mktemp("server") / "log.txt"
    with log.open("w") as errors, serving(stderr=errors) as process:
        process.log = log
        yield process


@pytest.fixture(scope="package")
def context(browser):
    """Shared, so that the scripts are fetched and compiled once."""
    return browser.new_context(viewport={"width": 1440, "height": 900})


@pytest.fixture
def new_tab(context, server):
    """Opens a dashboard each time it is called."""
    tabs, logged = [], len(server.log.read_text())

    def opened(url=None):
        tabs.append(Tab(context.new_page(), server.url))
        return tabs[-1].open(url)

    yield opened
    for tab in tabs:
        if not tab.page.is_closed():
            if tab.button("Pause").is_visible() and tab.button("Pause").is_enabled():
                tab.button("Pause").dispatch_event("click")  # An abandoned run would slow the next test for a minute.
                tab.page.wait_for_timeout(100)
            tab.page.close()
    assert [fault for tab in tabs for fault in tab.faults] == []
    assert "Traceback" not in server.log.read_text()[logged:], server.log.read_text()[logged:]


@pytest.fixture
def tab(new_tab):
    return new_tab()
