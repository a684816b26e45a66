"""The page around the views: its header, sidebar and list of pages."""

from functools import partial
from importlib.resources import files
from pkgutil import resolve_name
from typing import Any

import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.plots import palette
from bfviz.views.base import View
from bfviz.views.hooks import NeverBusyPage
from bfviz.views.sidebar import Sidebar
from bfviz.views.status import Notices, StatusLine
from bfviz.views.widgets import parts
from bfviz.views.widgets.choice import Choice

# The tabs of the header, by what people come to do, and the pages under each. A page is "module:class" of a View in
# pages/, and is built when it is first opened.
SECTIONS = {
    "Network": {"Network": "overview:Overview"},
    "Data": {"Data": "data:DataPage"},
    "Explore": {
        "Pairs": "pairs:PairsPage",
        "Variables": "variables:VariablesPage",
        "Plots": "plots:PlotsPage",
        "Groups": "groups:GroupsPage",
        "Predict": "predict:PredictPage",
    },
    "Check": {
        "Diagnostics": "diagnostics:DiagnosticsPage",
        "Tune": "tuning:TunePage",
        "Sweep": "sweep:SweepPage",
        "Compare priors": "comparison:PriorsPage",
    },
    "SNP study": {"SNP study": "snp:SnpPage"},
    "Runs and export": {
        "Runs": "runs:RunsPage",
        "Compare runs": "comparison:CompareRunsPage",
        "Export": "export:ExportPage",
    },
}
PAGES = {title: f"{__package__}.pages.{name}" for pages in SECTIONS.values() for title, name in pages.items()}
# These are imported in the background after the first page.
PAGE_MODULES = (f"{__package__}.pages.explain", *(name.partition(":")[0] for name in PAGES.values()))

_FILES = files(__package__)
_HEADER = "#173A5E"
_SCROLLS = {"overflow": "hidden auto"}  # In a low window, a page keeps its `min_height`.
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


def page_class(title: str) -> str:
    """The CSS class of a page's place in the layout."""
    return "page-" + title.lower().replace(" ", "-")


class Shell(View):
    watches = ("page", "dark", "presenting")

    def build(self) -> Viewable:
        store = self.store
        self._pages: dict[str, View] = {}
        self._slots = {
            title: parts.column(
                sizing_mode="stretch_both", visible=False, css_classes=[page_class(title)], styles=_SCROLLS
            )
            for title in PAGES
        }
        self._submenus = {
            section: Choice({title: title for title in pages}, title=section, look="pages", sizing_mode="stretch_width")
            for section, pages in SECTIONS.items()
            if len(pages) > 1
        }
        for submenu in self._submenus.values():
            self.on(submenu, partial(setattr, store, "page"))
        tab_style = {"minHeight": 48, "& .MuiTab-root": {"minWidth": 0, "px": 1.75, "fontSize": 14, "color": "#C9D8E8"}}
        tab_style |= {"& .Mui-selected": {"color": "#fff !important"}, "& .MuiTabs-indicator": {"bgcolor": "#fff"}}
        self._menu = pmui.TabMenu(items=list(SECTIONS), active=0, margin=(0, 0, 0, 24), sx=tab_style)
        self.on(self._menu, self._open_section, "active")
        self._status = StatusLine(store)
        main = parts.column(
            self._status.layout,
            self.add(Notices(store)),
            *self._submenus.values(),
            *self._slots.values(),
            sizing_mode="stretch_both",
            styles={"padding": f"8px {parts.GAP}px {parts.GAP}px", "gap": "8px"},
        )
        page = NeverBusyPage(
            title="bfviz",
            site_url="",
            logo=str(_FILES / "logo.svg"),
            favicon=str(_FILES / "logo.svg"),
            header=[self._menu],
            sidebar=[self.add(Sidebar(store))],
            sidebar_width=276,
            sidebar_resizable=False,
            main=[main],
            busy_indicator=None,
            dark_theme=store.dark,
            theme_config=_theme(store.dark),
            sx=_PAGE_STYLE,
        )
        self._frame = list(self.children)
        return self.on(page, partial(setattr, store, "dark"), "dark_theme")

    def _open_section(self, index: int) -> None:
        """At the page that was last open in it."""
        section = list(SECTIONS)[index]
        submenu = self._submenus.get(section)
        self.store.page = submenu.value if submenu else next(iter(SECTIONS[section]))

    def refresh(self, changed: set[str]) -> None:
        title, dark, presenting = self.store.page, self.store.dark, self.store.presenting
        self.layout.param.update(
            dark_theme=dark, theme_config=_theme(dark), sx=_PRESENTING_STYLE if presenting else _PAGE_STYLE
        )
        self.store.touch()
        self._menu.active = next(i for i, pages in enumerate(SECTIONS.values()) if title in pages)
        for section, submenu in self._submenus.items():
            submenu.visible = title in SECTIONS[section]
            if submenu.visible:
                submenu.value = title
        self._status.layout.visible = not presenting
        if title not in self._pages:
            self._pages[title] = resolve_name(PAGES[title])(self.store)
            self._pages[title].sync()
            self._pages[title].layout.styles |= {"min-height": f"{self._pages[title].min_height}px"}
            self._slots[title].objects = [self._pages[title].layout]
        for name, slot in self._slots.items():
            slot.visible = name == title
        self.children = [*self._frame, self._pages[title], self._status]  # The status reports on what is drawn.
