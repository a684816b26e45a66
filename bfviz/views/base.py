"""What every view has in common."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import panel as pn
import panel_material_ui as pmui
from panel.viewable import Viewable, Viewer

from bfviz.session.jobs import explained
from bfviz.views.hooks import Echoes
from bfviz.views.store import Store
from bfviz.views.widgets.parts import LOW

ALONE_TICK_MS, ALONE_HEIGHT = 200, 560
LIVE_SHARE = 0.08  # of the server's time, at most, goes on redrawing one view as a run moves on
_UNSEEN = object()


class View(Viewer):
    """A part of the page that follows the store.

    `build` makes the layout once. `refresh` then runs on the page's thread whenever an attribute of the store named
    in `watches` has been replaced, but only while the view is on screen. Views poll and the store calls nobody, so
    any thread may write to the store, and a closed tab leaves nothing behind in it.
    """

    watches: Sequence[str] = ()
    min_height = 480  # pixels, as a page
    late = False  # whether it is slow to draw, and so waits until the rest of the page has been
    period = 1.0  # seconds between refreshes when only a newer result has arrived

    def __init__(self, store: Store) -> None:
        super().__init__()
        self.store = store
        self.children: list[View] = []  # synced along with this view
        self._drawn: dict[str, Any] = {}
        self._due = 0.0
        self._refreshing = False
        self.layout: Any = self.build()

    def build(self) -> Viewable:
        raise NotImplementedError

    def refresh(self, changed: set[str]) -> None:
        """Bring the layout up to date. `changed` holds names from `watches`: all of them, the first time."""

    def add(self, view: "View") -> Viewable:
        """The layout of a view that sits inside this one."""
        self.children.append(view)
        return view.layout

    def on(self, widget: Any, action: Callable[[Any], Any], name: str = "value") -> Any:
        """Call `action(new value)` when the user, and not `refresh`, changes a widget. Errors show on the page."""

        echoes = Echoes(widget)

        def changed(event: Any) -> None:
            if self._refreshing:
                echoes.expect(event.new)
            elif echoes.include(event.new):
                with self.refreshing():
                    setattr(widget, name, event.old)
            else:
                with self.guarded():
                    action(event.new)

        widget.param.watch(changed, name)
        return widget

    def safely(self, action: Callable[[], Any]) -> Callable[[], None]:
        """`action`, with its errors shown on the page. For buttons."""
        return self.guarded()(action)

    def download(self, label: str, filename: str, content: Callable[[], bytes], variant: Any = "text") -> Any:
        """A button that downloads `content()`, which is made off the page's thread. Errors show on the page."""

        async def make() -> BytesIO:
            # The browser saves a file only when `data` changes, so the same file could not be had twice.
            button.param.update(loading=True, data=None)
            try:
                with self.guarded():
                    return BytesIO(await asyncio.to_thread(content))
            finally:
                button.loading = False  # not its earlier value, which is True for the second of two quick clicks
            raise asyncio.CancelledError  # The page shows the error, and nothing is downloaded.

        button = pmui.FileDownload(label=label, filename=filename, callback=make, margin=0, size="small", sx=LOW)
        button.variant = variant  # The constructor mistakes it for a deprecated argument.
        return button

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.store.say(explained(error), "error")

    @contextmanager
    def refreshing(self) -> Iterator[None]:
        """Changes to widgets in this block are the view's own, and are not passed to the actions of `on`."""
        self._refreshing = True
        with self.guarded():
            yield
        self._refreshing = False

    def redraw(self, *_: Any) -> None:
        """Refresh in full at the next tick, as after a change to one of the view's own widgets."""
        self._drawn = {}

    def sync(self, until: float = math.inf) -> None:
        """Refresh this view and those inside it. Any that are reached after the time `until` wait for the next call."""
        if time.monotonic() > until or (self.late and not pn.state.loaded):
            return
        now = {name: getattr(self.store, name) for name in self.watches}
        changed = {name for name, value in now.items() if not _same(value, self._drawn.get(name, _UNSEEN))}
        if changed and not (changed == {"result"} and self._can_wait(now["result"])):
            self._drawn, began = now, time.thread_time()
            with self.refreshing():
                self.refresh(changed)
            wait = max(self.period, (time.thread_time() - began) / LIVE_SHARE)
            self._due = time.monotonic() + wait * self.store.pace
        for child in self.children:
            child.sync(until)

    def _can_wait(self, result: Any) -> bool:
        drawn = self._drawn["result"]
        if result is None or drawn is None or self.store.state != "running":
            return False
        return time.monotonic() < self._due and result.settings == drawn.settings

    def __panel__(self) -> Viewable:
        """On its own, as in a notebook, a view keeps itself up to date, and needs a height to fill."""
        self.sync()
        pn.state.add_periodic_callback(self.sync, ALONE_TICK_MS)
        return pn.Column(self.layout, height=ALONE_HEIGHT, sizing_mode="stretch_width")

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        from bfviz.plots.holo import ready_notebook

        ready_notebook()
        return super()._repr_mimebundle_(include, exclude)


def _same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, str | float | int | tuple) and a == b)
