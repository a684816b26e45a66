"""The live network, with its sliders, search, colouring and presentation mode."""

from functools import partial
from typing import Any

import panel as pn
import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.errors import InputError
from bfviz.plots import captions
from bfviz.plots.codebook import read_codebook
from bfviz.plots.network import NetworkPlot
from bfviz.plots.scene import LEAST_THRESHOLD, Scene
from bfviz.views.base import View
from bfviz.views.framing import Framing
from bfviz.views.store import Store
from bfviz.views.widgets import parts
from bfviz.views.widgets.field import typed_number
from bfviz.views.widgets.parts import escape, swatch
from bfviz.views.widgets.upload import Upload

_PERIODS = {False: 0.25, True: 3.0}  # by whether it is folded, as communities that kept changing could not be read
_COLOURINGS = {"Nothing": "", "Community": "community"}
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


def store_slider(slider: Any, store: Store, attribute: str) -> Viewable:
    """One of a plot's sliders, which now sets this attribute of the store."""
    slider.update(stylesheets=[parts.CSS], margin=(0, 8, 0, 0), width=112)
    slider.on_change("value", lambda attr, old, new: setattr(store, attribute, new))
    return pn.pane.Bokeh(slider, margin=0)


class Network(View):
    watches = (
        *("result", "data", "threshold", "min_effect", "groups", "fold"),
        *("selection", "dark", "presenting"),
    )

    def build(self) -> Viewable:
        store = self.store
        self._plot = plot = NetworkPlot(store.dark, store.threshold)
        self._framing = Framing(store)
        self._framed: object = None  # which part of the network the view was last fitted to
        self._aimed_at: tuple[float, Any] | None = None  # the threshold that the target rate gave, and for which result
        plot.on_pick(self._pick)
        plot.on_move(self._move)
        self._search = parts.field(
            pmui.AutocompleteInput,
            "",
            placeholder="Find a variable",
            width=130,
            case_sensitive=False,
            search_strategy="includes",
            min_characters=1,
            lazy_search=True,
            sx=parts.SLIM | _NO_ARROW,
        )
        self.on(self._search, lambda name: setattr(store, "selection", (name,) if name else ()))
        self._all = parts.button("Show all", self._show_all, variant="text", visible=False)
        self._theme = parts.button("Light or dark", lambda: setattr(store, "dark", not store.dark), variant="text")
        self._present = parts.button("Present", lambda: setattr(store, "presenting", not store.presenting))
        self._in_full_screen = pn.widgets.IntInput(value=0, visible=False, width=0)  # Zeroed by the browser on Escape.
        self.on(self._in_full_screen, lambda _: setattr(store, "presenting", False))
        self._present.js_on_click(args={"presenting": self._in_full_screen}, code=_FULL_SCREEN)
        self._options = parts.row(visible=False, margin=(4, 0), styles={"flex-wrap": "wrap", "gap": "6px"})
        self._summary, self._legend = (
            parts.text(kind="muted"),
            parts.text(kind="muted"),
        )
        self._hint, self._warning = parts.text(), parts.text(visible=False)
        tools = [
            self._all,
            self._search,
            parts.button("Options", self._toggle_options, variant="text"),
            self._theme,
            self._present,
        ]
        picture = parts.hinted(parts.plot_pane(plot.figure), self._hint)
        sliders = store_slider(plot.slider, store, "threshold"), store_slider(plot.effect_slider, store, "min_effect")
        footer = parts.row(*sliders, self._summary, self._in_full_screen)
        content = self._options, self._warning, picture, self._legend, footer
        return parts.card("Network", *content, tools=tools, grow=2.2)

    def _toggle_options(self) -> None:
        if not self._options.objects:
            store = self.store
            self._rate = self.on(parts.field(pmui.TextInput, "Target FDR, %", width=112), self._aim_at)
            self._colour = parts.field(pmui.Select, "Colour nodes by", options=_COLOURINGS, width=118)
            upload = Upload(store, "Annotation", self._annotate, multiple=False)
            tidy = parts.button("Tidy", self.safely(self._tidy), variant="text", sx={"minWidth": 0})
            self._fold = pmui.Checkbox(label="Fold by community", size="small", margin=0, visible=False)
            self.on(self._colour, self._colour_by)
            self.on(self._fold, partial(setattr, store, "fold"))
            self._options.objects = [self._rate, self._colour, upload, tidy, self._fold]
            self.redraw()
        self._options.visible = not self._options.visible

    def _aim_at(self, typed: str) -> None:
        if (rate := typed_number(typed.replace("%", ""))) is not None:
            if isinstance(rate, str) or not 0 < rate < 100:
                raise InputError(f"The target rate cannot be {typed}. Give a percentage, such as 5.")
            result = self.store.latest()
            if result.measure != "probability":
                raise InputError(f"A {result.measure} gives no false discovery rate. Move the threshold instead.")
            self.store.threshold = min(max(result.threshold_for(rate / 100), LEAST_THRESHOLD), 1.0)
            self._aimed_at = self.store.threshold, result

    def _colour_by(self, choice: str) -> None:
        self.store.groups = self.store.annotation if choice == "annotation" else choice or None

    def _annotate(self, files: Any) -> None:
        self.store.annotation = read_codebook(files[0], self.store.check_ready().names)
        self._colour_by("annotation")

    def _tidy(self) -> None:
        self._framing.tidy()
        self._framed = None
        self.redraw()

    def _pick(self, names: tuple[str, ...]) -> None:
        self._framing.pick(names)
        self.redraw()

    def _move(self, positions: Any) -> None:
        self._framing.move(positions)
        self.redraw()

    def _show_all(self) -> None:
        self._framing.show_all()
        self.redraw()

    def refresh(self, changed: set[str]) -> None:
        store, plot, result = self.store, self._plot, self.store.result
        if changed & {"dark", "presenting"}:
            plot.theme(store.dark, large=store.presenting)
            self._theme.visible = store.presenting
            self._present.label = "Leave" if store.presenting else "Present"
            self._in_full_screen.value = int(store.presenting)
        if "data" in changed and (names := store.data.names if store.data else []) != self._search.options:
            self._search.options = names
        plot.slider.value, plot.effect_slider.value = store.threshold, store.min_effect
        if result is None:
            plot.clear()
            self._framing, self._framed = Framing(store), None
            self._hint.object, self._summary.object, self._legend.object = _WELCOME, "", ""
        else:
            self._draw(result, self._framing.scene(result))
        if "selection" in changed:
            plot.highlight(store.selection)
        self._search.value = store.focus
        self._all.visible = bool(store.selection or self._framing.part)
        # The status line says this too, but is hidden from a room.
        warning = captions.warning(result) if result and store.presenting else ""
        self._warning.param.update(object=f'<b class="warn">{escape(warning)}</b>', visible=bool(warning))
        if self._options.objects:
            self._refresh_options()

    def _refresh_options(self) -> None:
        store = self.store
        uploaded = {"Annotation": "annotation"} if store.annotation else {}
        choice = "annotation" if isinstance(store.groups, dict) else store.groups or ""
        self._colour.param.update(options=_COLOURINGS | uploaded, value=choice)
        self._fold.param.update(value=store.fold, visible=self._framing.crowded)
        if self._aimed_at and self._aimed_at != (store.threshold, store.result):
            self._rate.value, self._aimed_at = "", None

    def _draw(self, result: Any, scene: Scene) -> None:
        store, framing = self.store, self._framing
        self._plot.show(scene, result.measure)
        self.period = _PERIODS[framing.crowded and store.fold]
        if (framed := (framing.part, scene.folded)) != self._framed:
            self._framed = framed
            self._plot.refit()
        self._summary.object = escape(framing.caption(result, scene))
        nothing = f"{escape(store.focus)} has no edge" if store.focus else "No edge is"
        hint = f"<b>{nothing} at {store.threshold:.2f} or above.</b><span>Lower the threshold to see more.</span>"
        self._hint.object = hint if scene.edges.empty and not scene.folded else ""
        used = set(scene.shown_nodes["colour"])
        legend = [swatch(colour, name, "dot") for name, colour in scene.look.colouring.key.items() if colour in used]
        legend += [swatch(colour, name) for name, colour in captions.sign_key(scene).items()]
        self._legend.object = f"{''.join(legend)} {escape(captions.brief_reading(scene))}"
