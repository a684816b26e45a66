"""One browser tab: which store it shows, whether anyone can see it, and the clock that keeps it up to date."""

import time
from functools import cache
from pathlib import Path
from weakref import WeakValueDictionary

import panel as pn
import param
from bokeh.document import Document
from panel.custom import JSComponent
from panel.viewable import Viewable

from bfviz.session import warmup
from bfviz.session.library import Library, default_folder
from bfviz.session.registry import Registry
from bfviz.views import access, hooks
from bfviz.views.shell import PAGE_MODULES, Shell
from bfviz.views.store import Store

TICK_MS = 30
TURN_SECONDS = 0.015  # after which a tick starts no more redrawing, so that its answers go out and clicks come in

_showing: WeakValueDictionary[str, Document] = WeakValueDictionary()  # by the store's address


class BrowserTab(JSComponent):
    """Draws nothing. It keeps the address, tells of a lost connection, and reports what only the browser knows."""

    run = param.String(doc="The store's address. A new one sends the tab there.")
    settled = param.Boolean(doc="Whether the page has loaded and the store is its own. Input waits until then.")
    hidden = param.Boolean()

    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


@cache
def _usual_registry() -> Registry[Store]:
    return Registry(Store, Library(default_folder()))


def script() -> Viewable:
    """The page for a script under `panel serve`, which runs no code of ours before its first request."""
    hooks.screen_every_request(access.refusal)
    document = pn.state.curdoc
    assert document
    requested = getattr(document.session_context, "request", None)  # `--warm` builds a page unasked.
    if requested and not hooks.screen_own_request(document, access.refusal):
        return pn.Column()
    return dashboard(_usual_registry())


def dashboard(registry: Registry[Store]) -> Viewable:
    """The page for one browser tab."""
    document = pn.state.curdoc
    assert document
    store = registry.find(pn.state.session_args.get("run", [b""])[0].decode(errors="replace"))
    tab = BrowserTab(run=store.address, margin=0, width=0, height=0)
    shell = Shell(store)
    shell.layout.header.append(tab)
    shell.sync()

    def tick() -> None:
        hooks.send_stranded(document)
        if _showing.get(store.address) is document and store.attend(hooks.is_connected(document), tab.hidden):
            warmup.begin(PAGE_MODULES)
            with pn.io.hold(document):  # Panel's and Bokeh's own messages could otherwise overtake each other.
                shell.sync(until=time.monotonic() + TURN_SECONDS)

    def loaded() -> None:
        """Changes sent while the page is first being drawn can be lost, so none are until it has been."""
        # A reload looks like a copied address until now, by when the old page has gone.
        if hooks.is_connected(_showing.get(store.address)):
            tab.run = registry.add(store.copy()).address
            return
        _showing[store.address], tab.settled = document, True
        if "upload" in store.jobs:
            store.cancel("upload")
            store.say("The upload was cut short when the page lost its connection. Choose the file again.", "error")

    document.add_periodic_callback(tick, TICK_MS)
    pn.state.onload(loaded)
    return shell.layout
