"""One browser tab: which store it shows, whether anyone can see it, and the clock that keeps it up to date."""

import time
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import panel as pn
import param
from bokeh.document import Document
from panel.custom import JSComponent
from panel.viewable import Viewable

from bfviz.session import warmup
from bfviz.views import registry
from bfviz.views.shell import PAGE_MODULES, Shell

TICK_MS = 30
TURN_SECONDS = 0.015  # after which a tick starts no more redrawing, so that its answers go out and clicks come in

_showing: WeakValueDictionary[str, Document] = WeakValueDictionary()  # by the id of the store


class BrowserTab(JSComponent):
    """Draws nothing. It keeps the address, tells of a lost connection, and reports what only the browser knows."""

    run = param.String(doc="The id of the store. A new one sends the tab to that store's address.")
    settled = param.Boolean(doc="Whether the page has loaded and the store is its own. Input waits until then.")
    hidden = param.Boolean()
    earlier = param.List(doc="The ids of other stores that this browser has opened.")

    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def _shown(key: str) -> bool:
    return _connected(_showing.get(key))


def _connected(document: Any) -> bool:
    return bool(document and document.session_context and document.session_context.session.connection_count)


def dashboard() -> Viewable:
    """The page for one browser tab."""
    stores, document = registry.default, pn.state.curdoc
    assert document
    key, store = stores.find(pn.state.session_args.get("run", [b""])[0].decode(errors="replace"))
    tab = BrowserTab(run=key, margin=0, width=0, height=0)
    shell = Shell(store)
    shell.layout.header.append(tab)
    shell.sync()

    def tick() -> None:
        if _showing.get(key) is document and store.attend(_connected(document), tab.hidden):
            warmup.begin(PAGE_MODULES)
            with pn.io.hold(document):  # Panel's and Bokeh's own messages could otherwise overtake each other.
                shell.sync(until=time.monotonic() + TURN_SECONDS)

    def loaded() -> None:
        """Changes sent while the page is first being drawn can be lost, so none are until it has been."""
        if _shown(key):  # A reload looks like a copied address until now, by when the old page has gone.
            tab.run = stores.add(store.copy())
            return
        _showing[key], tab.settled = document, True
        if "upload" in store.jobs:
            store.cancel("upload")
            store.say("The upload was cut short when the page lost its connection. Choose the file again.", "error")

    def offer(event: Any) -> None:
        """Only to the browser that made them, as an id is all that guards a run from other users of the computer."""
        unsaved = stores.unsaved()
        store.left_behind = {other: unsaved[other] for other in event.new if other in unsaved and not _shown(other)}

    document.add_periodic_callback(tick, TICK_MS)
    tab.param.watch(offer, "earlier")
    pn.state.onload(loaded)
    return shell.layout
