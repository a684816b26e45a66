"""The sidebar, top to bottom: data, model, prior, run."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.examples import EXAMPLES
from bfviz.session.sources import Source
from bfviz.settings import DEFAULT_SCALE, MODELS, PRIOR_NAMES
from bfviz.views.base import View
from bfviz.views.options import MoreOptions, OptionFields, typed_number
from bfviz.views.widgets import parts
from bfviz.views.widgets.choice import Choice
from bfviz.views.widgets.parts import escape
from bfviz.views.widgets.upload import Upload

MODEL_NAMES = {"graph": "Undirected graph", "cluster": "Clusters", "dag": "Directed graph", "hdbcs": "HdBCS search"}
SCALE_SYMBOLS = {"local": "c", "mom": "τ₁", "imom": "τ₁"}
DECADES = (-3, 2)  # the slider's reach, around the prior's default


def _section(title: str, *objects: Viewable) -> Viewable:
    return parts.column(parts.text(title, "heading"), *objects, styles={"gap": "7px"})


class Sidebar(View):
    def build(self) -> Viewable:
        views = (DataChooser, ModelChooser, PriorChooser, RunControls, MoreOptions)
        return parts.column(
            *(self.add(view(self.store)) for view in views), styles={"padding": "12px 14px", "gap": "14px"}
        )


class DataChooser(View):
    watches = ("data", "source", "message", "question", "jobs")

    def build(self) -> Viewable:
        store = self.store
        self._examples = self.on(parts.field(pmui.Select, "Data set"), self._choose)
        upload = Upload(
            store,
            "Upload data or a saved run",
            lambda files: store.open(Source.of_upload(files)),
            sizing_mode="stretch_width",
        )
        self._summary = parts.text(kind="muted")
        gaussian = self.safely(partial(store.configure, data_type="gaussian"))
        self._offer = parts.button("Keep them continuous, for more power", gaussian, variant="text", visible=False)
        return _section("Data", self._examples, upload, self._summary, self._offer)

    def _choose(self, key: str) -> None:
        if key in EXAMPLES:
            self.store.open(Source.of_example(key))

    def refresh(self, changed: set[str]) -> None:
        store, data = self.store, self.store.data
        if "data" in store.jobs and "data" not in changed:
            return  # Whatever was chosen stays on show while it is read.
        example = store.source and store.source.example
        options = {each.title: key for key, each in EXAMPLES.items()}
        name = (data.source or "Your data") if data else "No data yet"
        chosen = example or f"file: {name}"  # The widget shows a new name only if its value changes too.
        self._examples.param.update(options=options if example else {name: chosen} | options, value=chosen)
        if data:
            kind = "continuous" if data.gaussian else "categorical"
            self._summary.object = f"{data.n:,} samples, {data.p:,} {kind} variables."
        self._offer.visible = bool(data and store.dataset and data.suits_gaussian and not data.gaussian)


class ModelChooser(View):
    watches = ("settings", "message")

    def build(self) -> Viewable:
        self._model = parts.field(pmui.Select, "Kind of network", options={v: k for k, v in MODEL_NAMES.items()})
        self._line = parts.text(kind="muted")
        return _section("Model", self.on(self._model, self._choose), self._line)

    def _choose(self, model: str) -> None:
        published = self.store.settings.published and model in ("graph", "cluster")
        self.store.configure(model=model, published=published, runs=None, cycles=None)

    def refresh(self, changed: set[str]) -> None:
        self._model.value = self.store.settings.model
        self._line.object = escape(MODELS[self.store.settings.model])


class PriorChooser(View):
    """The prior and its one scale; or, for HdBCS, that model's own two numbers."""

    watches = ("settings", "result", "message", "warm")

    def build(self) -> Viewable:
        configure = self.store.configure
        self._prior = Choice(PRIOR_NAMES, sizing_mode="stretch_width")
        self._slider = pmui.FloatSlider(
            start=DECADES[0],
            end=DECADES[1],
            step=0.05,
            value=0,
            marks=[{"value": 0}],
            show_value=False,
            tooltips=False,
            size="small",
            margin=(0, 8),
            sizing_mode="stretch_width",
            css_classes=["scale"],
        )
        self._number = parts.field(pmui.TextInput, "Scale")
        automatic = self.safely(
            lambda: configure(scale=self.store.scale if self.store.settings.scale == "auto" else "auto")
        )
        self._automatic = parts.button("Automatic", automatic, align="end", height=32)
        self._sentence = parts.text(kind="muted meaning", min_height=50)
        self.on(self._prior, lambda prior: configure(prior=prior, scale=self._carried(prior)))
        self.on(self._slider, lambda step: configure(scale=float(f"{self._usual() * 10**step:.3g}")))
        self.on(self._number, lambda typed: configure(scale=typed_number(typed)))
        exact = parts.row(self._number, self._automatic, margin=(4, 0, 0, 0))
        self._scaled = parts.column(self._prior, exact, self._slider, self._sentence, styles={"gap": "5px"})
        self._own = self.add(OptionFields(self.store, lambda s: ("delta", "tau") if s.model == "hdbcs" else ()))
        self._scales: dict[str, float | str | None] = {}
        return _section("Prior", self._scaled, self._own)

    def _usual(self) -> float:
        return DEFAULT_SCALE[self.store.settings.prior]

    def _carried(self, prior: str) -> float | str | None:
        """Each prior's scale has its own meaning, so each remembers its own."""
        settings = self.store.settings
        self._scales[settings.prior] = None if settings.scale == "auto" else settings.scale
        return "auto" if settings.scale == "auto" else self._scales.get(prior)

    def refresh(self, changed: set[str]) -> None:
        settings, scale = self.store.settings, self.store.scale
        automatic = settings.scale == "auto"
        if changed == {"result"} and not automatic:
            return
        self._scaled.visible = settings.model != "hdbcs"
        self._prior.value = settings.prior
        step = min(max(math.log10(scale / self._usual()), DECADES[0]), DECADES[1])
        if abs(step - self._slider.value) > 0.01:
            self._slider.value = step
        self._number.param.update(label=f"Scale {SCALE_SYMBOLS[settings.prior]}", value=f"{scale:.3g}")
        self._automatic.param.update(variant="contained" if automatic else "outlined", disabled=settings.published)
        if self.store.warm:
            from bfviz.tuning.implications import meaning

            chosen = self.store.result and self.store.result.settings.scale == "auto"
            lead = f"<b>The data chose {scale:.3g}.</b> " if chosen else "<b>The run will choose the scale.</b> "
            self._sentence.object = lead * automatic + escape(meaning(settings.prior, scale))


class RunControls(View):
    watches = ("state",)

    def build(self) -> Viewable:
        def control(label: str, action: Callable[[], None], **params: Any) -> pmui.Button:
            return parts.button(label, self.safely(action), size="medium", sizing_mode="stretch_width", **params)

        self._start = control("Start", self.store.start, variant="contained")
        self._pause = control("Pause", self.store.pause)
        self._reset = control("Reset", self.store.reset)
        return _section("Run", parts.row(self._start, self._pause, self._reset, styles={"gap": "6px"}))

    def refresh(self, changed: set[str]) -> None:
        state = self.store.state
        self._start.disabled = state in ("running", "finished")
        self._pause.disabled = state != "running"
        self._reset.disabled = state == "ready"
