"""Starting a server and a browser, and reading what a page shows. Shared by the tests and the benchmarks."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager

from playwright.sync_api import expect

from bfviz.views.shell import SECTIONS, page_class

PATIENCE_MS = 90_000  # covers a first compilation on a busy machine
expect.set_options(timeout=PATIENCE_MS)


def chromium():
    """The browser named by BFVIZ_CHROMIUM, or one on PATH."""
    names = [os.environ.get("BFVIZ_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, (name and shutil.which(name) for name in names)), None)


@contextmanager
def serving(*words, program=("-m", "bfviz"), runs=None, **popen):
    """`bfviz serve` on a free port, with a library of its own or in `runs`. The process has the address as `url`."""
    command = [sys.executable, *program, "serve", "--port", "0", "--no-browser", *map(str, words)]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"BFVIZ_RUNS_DIR": str(runs or folder)},
            **popen,
        ) as process,
    ):
        try:
            process.url = re.search(r"http://\S+", process.stdout.readline()).group()
            yield process
        finally:
            process.send_signal(signal.SIGTERM)


class Tab:
    """A dashboard in a Playwright page. `faults` collects console errors and requests that leave the server."""

    def __init__(self, page, url):
        self.page, self.url, self.faults = page, url, []
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("request", self._check)
        self.status = page.get_by_role("status")

    def _check(self, request):
        if not request.url.startswith((self.url, "data:", "blob:")):
            self.faults.append(f"outside request: {request.url}")

    def open(self, url=None):
        self.page.goto(url or self.url)
        self.page.wait_for_url(re.compile("run="))
        expect(self.status).to_be_visible()
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def click(self, name):
        self.button(name).click()

    def go(self, title):
        section = next(section for section, pages in SECTIONS.items() if title in pages)
        self.page.get_by_role("tab", name=section, exact=True).click()
        if len(SECTIONS[section]) > 1:
            self.page.get_by_role("group", name=section).get_by_role("button", name=title, exact=True).click()
        expect(self.page.locator(f".{page_class(title)} .text").locator("visible=true").first).to_be_visible()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label).click()
        self.page.locator(".MuiMenuItem-root", has_text=re.compile(re.escape(option))).first.click()

    def type(self, label, text):
        self.page.get_by_label(label).first.fill(text)
        self.page.get_by_label(label).first.blur()

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    def upload(self, *paths, button="Upload data or a saved run"):
        self.page.locator("label:visible", has_text=button).locator("input[type=file]").set_input_files(paths)

    def download(self, label, folder):
        with self.page.expect_download() as download:
            self.click(label)
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path

    def start(self):
        """Press Start, and wait for the first result."""
        self.click("Start")
        expect(self.status).to_contain_text("updates", timeout=PATIENCE_MS)

    def pause(self):
        self.click("Pause")
        expect(self.status).to_contain_text("Paused")

    def drawn(self, part, column):
        """A column of what the first network plot draws: its "dots", "lines", "heads" or "labels"."""
        return self.page.evaluate(f"([part, column]) => [...({_SOURCE}?.data[column] ?? [])]", [part, column])

    def wait_for_edges(self, part="lines"):
        self.page.wait_for_function(f"part => {_SOURCE}?.get_length() > 0", arg=part, timeout=PATIENCE_MS)

    def places(self):
        """The position of each node that is drawn."""
        names, x, y = (self.drawn("dots", column) for column in ("name", "x", "y"))
        return dict(zip(names, zip(x, y, strict=False), strict=False))

    def spot(self, *names):
        """Where a node, or the middle of some nodes, is on the screen, once the plot has stopped resizing."""
        before, spot = None, self.page.evaluate(_SPOT, names)
        while spot != before:
            self.page.wait_for_timeout(400)
            before, spot = spot, self.page.evaluate(_SPOT, names)
        return spot


_SOURCE = "[...(window.Bokeh?.documents[0]?.all_models ?? [])].find(model => model.name == part)"
_SPOT = """names => {
    const view = [...Bokeh.index.all_views()].find(view => view.model.name == "network")
    const box = view.canvas_view.el.getBoundingClientRect()
    const nodes = view.model.bfviz.shown.filter(node => names.includes(node.name))
    const mean = axis => nodes.reduce((sum, node) => sum + node[axis], 0) / nodes.length
    return [box.x + mean("sx"), box.y + mean("sy")]
}"""
