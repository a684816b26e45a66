"""The page around the views: its header, sidebar and list of pages, and the clock that keeps them up to date."""

import time
from functools import partial
from importlib.resources import files
from pkgutil import resolve_name
from typing import Any
from weakref import WeakValueDictionary

import panel as pn
import panel_material_ui as pmui
from bokeh.document import Document
from bokeh.events import ConnectionLost, DocumentReady
from bokeh.models import CustomJS
from panel.viewable import Viewable

from bfviz import palette
from bfviz.views import parts, registry, warmup
from bfviz.views.base import TICK_MS, View
from bfviz.views.sidebar import Sidebar
from bfviz.views.status import Notices, StatusLine

# Title -> "module:class" of a View in this package. Each is imported and built when it is first opened.
PAGES = {
    "Network": "overview:Overview",
    "Data": "data:DataPage",
    "Diagnostics": "diagnostics:DiagnosticsPage",
    "Tune": "tuning:TunePage",
    "Sweep": "sweep:SweepPage",
    "Compare priors": "comparison:PriorsPage",
    "Compare runs": "comparison:RunsPage",
    "Predict": "predict:PredictPage",
    "SNP study": "snp:SnpPage",
    "Export": "export:ExportPage",
}

_showing: WeakValueDictionary[str, Document] = WeakValueDictionary()  # by the id of the store
TURN_SECONDS = 0.015  # after which a tick starts no more redrawing, so that its answers go out and clicks come in
pn.reactive.Syncable._debounce = 5  # ms. Views poll, so Panel need not hold a click back to batch it.
_FILES = files(__package__)
_HEADER = "#173A5E"
_PAGE_STYLE = {
    "& .header": {"boxShadow": "none", "backgroundColor": _HEADER, "color": "#fff", "backgroundImage": "none"},
    "& .MuiToolbar-root": {"minHeight": "48px !important"},
    "& .header .MuiLinearProgress-root": {"display": "none"},
    "& .title": {"fontSize": "20px", "fontWeight": 700},
    "& .logo": {"height": "26px !important"},
    "& .main": {"backgroundColor": "background.default"},
}
_PRESENTING_STYLE = _PAGE_STYLE | {"& .header, & .main .MuiToolbar-root, & nav": {"display": "none"}}


def _theme(dark: bool) -> dict[str, Any]:
    colours = palette.theme(dark)
    return {
        "palette": {
            "primary": {"main": "#7DBBEE" if dark else "#1B5E96"},
            "success": {"main": "#4CC79A" if dark else "#0B7A55"},
            "warning": {"main": "#F0B155" if dark else "#9C5700"},
            "background": {"paper": colours.background, "default": "#0E1217" if dark else "#F2F4F7"},
            "text": {"primary": colours.text, "secondary": colours.muted},
            "divider": colours.grid,
        },
        "typography": {"fontSize": 13, "button": {"textTransform": "none", "letterSpacing": 0}},
        "shape": {"borderRadius": 6},
        "components": {
            name: {"styleOverrides": {"root": {"fontSize": "13px !important"}}}
            for name in ("MuiButton", "MuiToggleButton")
        },
    }


class Shell(View):
    watches = ("page", "dark", "presenting")

    def build(self) -> Viewable:
        store = self.store
        self._pages: dict[str, View] = {}
        self._slots = {
            title: parts.column(sizing_mode="stretch_both", visible=False, css_classes=[f"page-{i}"])
            for i, title in enumerate(PAGES)
        }
        tab_style = {"minHeight": 48, "& .MuiTab-root": {"minWidth": 0, "px": 1.75, "fontSize": 14, "color": "#C9D8E8"}}
        tab_style |= {"& .Mui-selected": {"color": "#fff !important"}, "& .MuiTabs-indicator": {"bgcolor": "#fff"}}
        self._menu = pmui.TabMenu(items=list(PAGES), active=0, margin=(0, 0, 0, 24), sx=tab_style)
        self.on(self._menu, lambda index: setattr(store, "page", list(PAGES)[index]), "active")
        self._status = self.add(StatusLine(store))
        main = parts.column(
            self._status,
            self.add(Notices(store)),
            *self._slots.values(),
            sizing_mode="stretch_both",
            styles={"padding": f"8px {parts.GAP}px {parts.GAP}px", "gap": "8px"},
        )
        page = pmui.Page(
            title="bfviz",
            site_url="",
            logo=str(_FILES / "logo.svg"),
            favicon=str(_FILES / "logo.svg"),
            header=[self._menu],
            sidebar=[self.add(Sidebar(store))],
            sidebar_width=290,
            sidebar_resizable=False,
            main=[main],
            busy_indicator=None,
            dark_theme=store.dark,
            theme_config=_theme(store.dark),
            sx=_PAGE_STYLE,
        )
        self._frame = list(self.children)
        return self.on(page, partial(setattr, store, "dark"), "dark_theme")

    def refresh(self, changed: set[str]) -> None:
        title, dark, presenting = self.store.page, self.store.dark, self.store.presenting
        self.layout.param.update(
            dark_theme=dark, theme_config=_theme(dark), sx=_PRESENTING_STYLE if presenting else _PAGE_STYLE
        )
        self._menu.active = list(PAGES).index(title)
        self._status.visible = not presenting
        if title not in self._pages:
            self._pages[title] = resolve_name(f"{__package__}.{PAGES[title]}")(self.store)
            self._pages[title].sync()
            self._slots[title].objects = [self._pages[title].layout]
        for name, slot in self._slots.items():
            slot.visible = name == title
        self.children = [*self._frame, self._pages[title]]


def _connected(document: Any) -> bool:
    return bool(document and document.session_context and document.session_context.session.connection_count)


def dashboard() -> Viewable:
    """The page for one browser tab."""
    key, store = registry.default.find(pn.state.session_args.get("run", [b""])[0].decode(errors="replace"))
    shell = Shell(store)
    shell.sync()
    document: Any = pn.state.curdoc
    location: Any = pn.state.location

    def tick() -> None:
        if _connected(document):
            store.seen = time.monotonic()
            warmup.begin()
            if _showing.get(key) is document:
                with pn.io.hold(document):  # Panel's and Bokeh's own messages could otherwise overtake each other.
                    shell.sync(until=store.seen + TURN_SECONDS)

    def loaded() -> None:
        """Changes sent while the page is first being drawn can be lost, so none are until it has been."""
        if _connected(_showing.get(key)):  # The address was copied to a second tab, which must not disturb the first.
            location.param.update(reload=True, search=f"?run={registry.default.add(store.copy())}")
        else:
            _showing[key] = document

    document.add_periodic_callback(tick, TICK_MS)
    pn.state.onload(loaded)
    script = CustomJS(args={"run": key}, code=(_FILES / "page.js").read_text(encoding="utf-8"))
    for event in (DocumentReady, ConnectionLost):
        document.js_on_event(event, script)
    return shell.layout
