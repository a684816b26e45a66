"""Runs outlive the server, in the library and as files."""

import re
import stat
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import bfviz
from tests.browser.driving import Tab, serving
from tests.session.helpers import chain, until

KEEP_SECONDS = 1.0
_KEEPING_SOONER = (
    f"from bfviz.session import keeper; keeper.KEEP_SECONDS = {KEEP_SECONDS}; from bfviz import cli; cli.main()"
)
_KEEP_SOCKET = """const send = WebSocket.prototype.send
    WebSocket.prototype.send = function (data) { window.socket = this; send.call(this, data) }"""


@pytest.fixture
def table(tmp_path):
    chain().to_csv(tmp_path / "mine.csv", index=False)
    return tmp_path / "mine.csv"


def seconds_shown(tab):
    minutes, seconds = re.search(r"(\d+):(\d\d)", tab.status.inner_text()).groups()
    return 60 * int(minutes) + int(seconds)


def test_a_killed_server_s_run_is_found_at_its_address_and_as_a_saved_file(context, table, tmp_path):
    folder, program = tmp_path / "runs", ("-c", _KEEPING_SOONER)
    with serving(table, runs=folder, program=program) as server, context.new_page() as page:
        tab = Tab(page, server.url).open()
        tab.start()
        tab.wait_for_edges()
        page.locator(".noUi-handle").first.press("End")
        tab.go("Export")
        saved = tab.download("Save run", tmp_path)
        until(lambda: seconds_shown(tab) >= 4)
        reached, address = seconds_shown(tab), page.url
        server.kill()
        tab.sees("The connection to bfviz was lost")
    run = bfviz.open_run(*folder.glob("*/run.bfviz"))
    assert reached - run.seconds < 2 * KEEP_SECONDS
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in (folder, *folder.rglob("*")))

    with serving("--port", urlsplit(address).port, runs=folder) as server, context.new_page() as page:
        tab = Tab(page, server.url).open(address)
        tab.sees("This is the last run that was kept from this address")
        expect(tab.status).to_contain_text("Paused")
        assert seconds_shown(tab) == int(run.seconds)
        expect(page.locator(".noUi-handle").first).to_have_attribute("aria-valuenow", "1.0")

        tab.go("Runs")
        tab.sees("They hold the data")
        tab.type("Name", "<b>mine")
        tab.sees("<b>mine (open)")
        tab.click("Delete")
        tab.click("Delete for good?")
        tab.sees("No run is kept yet")
        assert list(folder.iterdir()) == []

        tab.click("Reset")
        expect(tab.status).to_contain_text("Ready")
        tab.upload(saved)
        expect(tab.status).to_contain_text("Paused")
        tab.click("Start")
        expect(tab.status).to_contain_text("updates a second")
        tab.go("Export")
        updates = bfviz.open_run(saved).updates
        assert bfviz.open_run(tab.download("Save run", tmp_path)).updates > updates
        assert tab.faults == []


def test_a_run_outlives_a_connection_that_drops_during_an_upload(context, server, table):
    with context.new_page() as page:
        page.add_init_script(_KEEP_SOCKET)
        tab = Tab(page, server.url).open()
        tab.start()
        page.evaluate("File.prototype.slice = () => ({arrayBuffer: () => new Promise(() => socket.close())}); 0")
        tab.upload(table)
        page.get_by_role("link", name="Reconnect").click()
        tab.sees("The upload was cut short")
        expect(tab.status).to_contain_text("Running")
        tab.pause()
