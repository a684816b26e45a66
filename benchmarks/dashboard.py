"""The dashboard in Chromium: first page, first network, control latency, pages, tabs, upload, wide data and memory.

`python -m benchmarks.dashboard --soak 3600` runs only the test of memory, for that many seconds.
"""

import argparse
import re
import signal
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import Browser, expect, sync_playwright

from bfviz.fitting import compile_kernels
from bfviz.views.shell import SECTIONS, page_class
from tests.browser.driving import PATIENCE_MS, Tab, chromium, serving

Rows = Iterator[tuple[str, str]]

# Timed inside the page, from a click on a prior to the server's answer: the sentence on what its scale means.
_ROUND_TRIP = """async (button, sentence) => {
    const shown = () => sentence.shadowRoot.querySelector("div").textContent
    const [before, began] = [shown(), performance.now()]
    button.click()
    while (shown() === before && performance.now() < began + 9000) await new Promise(next => setTimeout(next, 2))
    return performance.now() - began
}"""
# From a click on a page's title until the page has been painted.
_PAGE_OPENS = """async (title, name) => {
    const holds = node => [...(node.shadowRoot ?? node).querySelectorAll("*")]
        .some(each => each.matches(".text") ? each.offsetHeight : each.shadowRoot && holds(each))
    const slot = [...Bokeh.index.all_views()].find(view => view.model.css_classes?.includes(name)).el
    const began = performance.now()
    title.click()
    while (!holds(slot) && performance.now() < began + 20000) await new Promise(requestAnimationFrame)
    await new Promise(next => requestAnimationFrame(() => setTimeout(next)))
    return performance.now() - began
}"""


def _timed(action: Callable[[], Any]) -> str:
    began = time.perf_counter()
    action()
    return f"{time.perf_counter() - began:.2f} s"


def _tab(browser: Browser, server: Any) -> Tab:
    return Tab(browser.new_page(viewport={"width": 1440, "height": 900}), server.url)


def _latency(tab: Tab, clicks: int = 20) -> str:
    sentence = tab.page.locator(".meaning").element_handle()
    times = []
    for i in range(clicks):
        times.append(tab.button(("MoM", "Local")[i % 2]).evaluate(_ROUND_TRIP, sentence))
        tab.page.wait_for_timeout(370)
    return f"median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms"


def _megabytes(server: Any) -> float:
    return psutil.Process(server.pid).memory_info().rss / 1e6


def _first_network(tab: Tab, part: str = "lines") -> None:
    """A large network is first drawn as its communities, which may have no `lines` between their `dots`."""
    tab.click("Start")
    tab.wait_for_edges(part)


def _expression(path: Path, genes: int, samples: int) -> Path:
    """Intensities in which each gene follows an earlier one, with samples in columns."""
    rng = np.random.default_rng(1)
    values = rng.normal(size=(genes, samples))
    for gene in range(1, genes):
        values[gene] = 0.8 * values[rng.integers(gene)] + 0.6 * values[gene]
    frame = pd.DataFrame(np.exp(values + rng.normal(6, 1, (genes, 1))), [f"G{i}" for i in range(genes)])
    frame.add_prefix("sample").rename_axis("gene").to_csv(path, float_format="%.5f")
    return path


def _example(browser: Browser) -> Rows:
    began = time.perf_counter()
    with serving() as server:
        yield "`bfviz serve` is listening", f"{time.perf_counter() - began:.2f} s"
        tab = _tab(browser, server)
        yield "First page, nothing cached", _timed(tab.open)
        tab.sees("Expects half")
        tab.sees("Press Start, or upload")
        yield "Start to first network", _timed(lambda: _first_network(tab))
        yield "A control's answer while sampling", _latency(tab)
        for section, (first, *_) in list(SECTIONS.items())[1:]:
            milliseconds = tab.page.get_by_role("tab", name=section).evaluate(_PAGE_OPENS, page_class(first))
            yield f"Opening the {first} page while sampling", f"{milliseconds / 1e3:.2f} s"
            tab.page.wait_for_timeout(1_000)
        tab.go("Network")
        others = [_tab(browser, server).open() for _ in range(4)]
        for other in others:
            _first_network(other)
        yield "A control's answer with five tabs sampling", _latency(others[-1])
        yield "Server memory with five tabs", f"{_megabytes(server):.0f} MB"
        yield "Ctrl-C to exit while sampling", _timed(lambda: (server.send_signal(signal.SIGINT), server.wait()))
        for each in (tab, *others):
            each.page.close()


def _files(browser: Browser) -> Rows:
    with tempfile.TemporaryDirectory() as folder, serving() as server:
        tab = _tab(browser, server).open()

        def upload(path: Path, samples: int) -> None:
            tab.upload(path)
            expect(tab.page.get_by_text(re.compile(rf"(?<![\d,]){samples} samples,"))).to_be_visible(
                timeout=PATIENCE_MS
            )

        wide = _expression(Path(folder, "wide.csv"), 7_129, 49)
        yield "7,129 genes by 49 samples: upload and prepare", _timed(lambda: upload(wide, 49))
        yield "The same: Start to its communities", _timed(lambda: _first_network(tab, "dots"))
        tab.page.wait_for_timeout(5_000)
        yield "The same: a control's answer while sampling", _latency(tab, 10)
        yield "The same: server memory", f"{_megabytes(server):.0f} MB"
        tab.click("Reset")
        large = _expression(Path(folder, "large.csv"), 20_000, 500)
        yield f"Upload and prepare {large.stat().st_size / 1e6:.0f} MB", _timed(lambda: upload(large, 500))
        tab.page.close()


def _soak(browser: Browser, seconds: float) -> Rows:
    with serving() as server:
        tab = _tab(browser, server).open()
        _first_network(tab)
        tools = tab.page.context.new_cdp_session(tab.page)
        readings = []
        for _ in range(4):
            tab.page.wait_for_timeout(seconds * 250)
            tools.send("HeapProfiler.collectGarbage")
            readings.append((_megabytes(server), tools.send("Runtime.getHeapUsage")["usedSize"] / 1e6))
        expect(tab.status).to_contain_text("Running")
        for where, sizes in zip(("Server memory", "Browser heap"), zip(*readings, strict=True), strict=True):
            yield f"{where} at each quarter of a {seconds:g} s run", ", ".join(f"{size:.1f}" for size in sizes) + " MB"
        tab.page.close()


def main(soak: float | None = None) -> None:
    if not chromium():
        print("The dashboard's benchmark needs Chromium on PATH, or its path in BFVIZ_CHROMIUM.")
        return
    compile_kernels()
    print("| dashboard | measured |\n|---|---|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        for part in [_soak(browser, soak)] if soak else [_example(browser), _files(browser), _soak(browser, 40)]:
            for what, value in part:
                print(f"| {what} | {value} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soak", type=float, metavar="SECONDS")
    main(parser.parse_args().soak)
