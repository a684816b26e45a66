"""The live network, with its threshold, search, colouring and presentation mode."""

from functools import partial
from typing import Any

import panel as pn
import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.errors import InputError
from bfviz.io.dataset import counted
from bfviz.plots import palette
from bfviz.plots.network import LEAST_THRESHOLD, NetworkPlot
from bfviz.session.positions import MAX_EDGES_DRAWN
from bfviz.views import colouring
from bfviz.views.base import View
from bfviz.views.store import Store
from bfviz.views.widgets import parts
from bfviz.views.widgets.field import typed_number
from bfviz.views.widgets.parts import escape, swatch
from bfviz.views.widgets.upload import Upload

CROWDED = 250  # variables
LABEL_SIZES = {False: 12, True: 20}  # by whether presenting
_FULL_SCREEN = """
if (presenting.value) return document.fullscreenElement && document.exitFullscreen()
document.addEventListener("fullscreenchange", function left() {
  if (document.fullscreenElement) return
  document.removeEventListener("fullscreenchange", left)
  presenting.value = 0
})
document.documentElement.requestFullscreen?.().catch(() => {})
"""
_NO_ARROW = {
    "& .MuiAutocomplete-endAdornment": {"display": "none"},
    "& .MuiOutlinedInput-root": {"pr": "6px !important"},
}
_WELCOME = "<b>The network will form here.</b><span>Press Start. Each edge gets a probability.</span>"


def threshold_slider(plot: NetworkPlot, store: Store) -> Viewable:
    """The plot's slider, which now sets the store's threshold."""
    plot.slider.update(stylesheets=[parts.CSS], margin=(0, 8, 0, 0), width=140)
    plot.slider.on_change("value", lambda attr, old, new: setattr(store, "threshold", new))
    return pn.pane.Bokeh(plot.slider, margin=0)


class Network(View):
    watches = ("result", "data", "positions", "threshold", "selection", "groups", "dark", "presenting")
    period = 0.25

    def build(self) -> Viewable:
        store = self.store
        self._plot = plot = NetworkPlot(store.dark, store.threshold)
        self._clusters = colouring.Clusters()
        self._focus: str | None = None
        plot.on_pick(partial(setattr, store, "selection"))
        plot.on_move(store.move)
        self._search = parts.field(
            pmui.AutocompleteInput,
            "",
            placeholder="Find a variable",
            width=140,
            case_sensitive=False,
            search_strategy="includes",
            min_characters=1,
            lazy_search=True,
            sx=parts.SLIM | _NO_ARROW,
        )
        self.on(self._search, lambda name: setattr(store, "selection", (name,) if name else ()))
        self._all = parts.button("Show all", partial(setattr, store, "selection", ()), variant="text", visible=False)
        self._theme = parts.button("Light or dark", lambda: setattr(store, "dark", not store.dark), variant="text")
        self._present = parts.button("Present", lambda: setattr(store, "presenting", not store.presenting))
        self._in_full_screen = pn.widgets.IntInput(value=0, visible=False)  # Zeroed by the browser on Escape.
        self.on(self._in_full_screen, lambda _: setattr(store, "presenting", False))
        self._present.js_on_click(args={"presenting": self._in_full_screen}, code=_FULL_SCREEN)
        self._options = parts.row(visible=False, margin=(4, 0))
        self._summary, self._legend = parts.text(kind="muted"), parts.text(kind="muted")
        self._title, self._hint = parts.text("Network", "title"), parts.text()
        tools = [
            self._all,
            self._search,
            parts.button("Options", self._fold, variant="text"),
            self._theme,
            self._present,
        ]
        picture = parts.hinted(parts.plot_pane(plot.figure), self._hint)
        caption = parts.column(self._summary, self._legend, styles={"gap": "0"})
        footer = parts.row(threshold_slider(plot, store), caption, self._in_full_screen)
        return parts.card(self._title, self._options, picture, footer, tools=tools, grow=2.2)

    def _fold(self) -> None:
        if not self._options.objects:
            rate = parts.field(pmui.TextInput, "Target FDR, %")
            choices = {"Nothing": "", "Cluster": "cluster"}
            self._colour = self.on(parts.field(pmui.Select, "Colour nodes by", options=choices), self._colour_by)
            upload = Upload(self.store, "Annotation", self._annotate, multiple=False)
            tidy = parts.button("Tidy", self.safely(self._tidy))
            self._options.objects = [self.on(rate, self._aim_at), self._colour, upload, tidy]
            self.redraw()
        self._options.visible = not self._options.visible

    def _aim_at(self, typed: str) -> None:
        if (rate := typed_number(typed.replace("%", ""))) is not None:
            if isinstance(rate, str) or not 0 < rate < 100:
                raise InputError(f"The target rate cannot be {typed}. Give a percentage, such as 5.")
            self.store.threshold = min(max(self.store.latest().threshold_for(rate / 100), LEAST_THRESHOLD), 1.0)

    def _colour_by(self, choice: str) -> None:
        self.store.groups = self.store.annotation if choice == "annotation" else choice or None

    def _annotate(self, files: Any) -> None:
        self.store.annotation = colouring.read_annotation(files[0], self.store.data.names)
        self._colour_by("annotation")

    def _tidy(self) -> None:
        self.store.arrange(self.store.latest(), afresh=True)
        self._plot.refit()

    def refresh(self, changed: set[str]) -> None:
        store, plot, result = self.store, self._plot, self.store.result
        if changed & {"dark", "presenting"}:
            plot.theme(store.dark, LABEL_SIZES[store.presenting])
            self._theme.visible = store.presenting
            self._present.label = "Leave" if store.presenting else "Present"
            self._in_full_screen.value = int(store.presenting)
        if "data" in changed:
            self._search.options = store.data.names if store.data else []
        if "groups" in changed and self._options.objects:
            uploaded = {"Annotation": "annotation"} if store.annotation else {}
            choice = "annotation" if isinstance(store.groups, dict) else store.groups or ""
            self._colour.param.update(options={"Nothing": "", "Cluster": "cluster"} | uploaded, value=choice)
        focus = store.selection[0] if len(store.selection) == 1 else None
        if "selection" in changed:
            plot.highlight(store.selection)
            self._search.value = focus
            self._all.visible = bool(store.selection)
        if focus != self._focus or result is None:
            self._focus = focus
            plot.refit()
        plot.slider.value = store.threshold
        if result is None:
            plot.clear()
            self._hint.object, self._summary.object, self._legend.object = _WELCOME, "", ""
            return
        if "threshold" in changed:
            store.arrange(result)
        self._draw(result)

    def _draw(self, result: Any) -> None:
        store, focus = self.store, self._focus
        edges, positions, passing = result.edges.head(MAX_EDGES_DRAWN), store.positions, store.passing(result)
        if store.groups == "cluster":
            colours, keys = self._clusters.colours(passing.head(MAX_EDGES_DRAWN)), dict[str, str]()
        else:
            colours, keys = colouring.by_group(store.groups or {})
        if focus:
            edges, positions = colouring.neighbourhood(passing, focus, positions)
        self._plot.describe(result.measure)
        # A search that ends on one model gives all its directions a weight of 1, which does not make them sure.
        arcs = result.arcs if result.measure == "probability" else result.arcs[:0]
        self._plot.show(edges, positions, arcs, colours)
        nothing = f"{escape(focus)} has no edge" if focus else "No edge is"
        hint = f"<b>{nothing} above {store.threshold:.2f}.</b><span>Lower the threshold, or try a smaller scale.</span>"
        self._hint.object = "" if len(edges if focus else passing) else hint
        linked = len({*passing.source, *passing.target})
        summary = f"<b>{counted(len(passing), 'edge')}</b> on {linked:,} variables"
        if len(passing) > MAX_EDGES_DRAWN:
            summary += f" (the first {MAX_EDGES_DRAWN:,} are drawn)"
        if result.measure == "weight":
            summary += ". Weights come from a search, not a posterior."
        elif result.measure == "frequency":
            summary += ". These are frequencies over runs."
        elif len(passing):
            summary += f". Expected FDR {result.fdr(store.threshold):.1%}, if the model holds."
        self._summary.object = summary
        signs, present = palette.theme(store.dark).signs, set(passing["sign"])
        legend = [swatch(signs[sign], name) for sign, name in palette.SIGN_NAMES.items() if sign in present]
        legend += [swatch(colour, name, "dot") for name, colour in keys.items()]
        key = f"opacity: {result.measure}, width: evidence"
        self._title.object = f'Network <span class="muted aside">{key}</span>'
        if len(arcs):
            legend.append("▸ sure direction, not causal")
        if linked > CROWDED and not focus:
            legend.append(" Scroll to zoom, or find a variable.")
        self._legend.object = "".join(legend)
