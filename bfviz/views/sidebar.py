"""The sidebar: the data and the buttons that run them, and then the model and prior, which most people can leave."""

import math
from typing import Any

import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.examples import EXAMPLES
from bfviz.models import MODELS
from bfviz.session import words
from bfviz.session.opening import PREPARATION
from bfviz.session.sources import Source
from bfviz.session.workspace import Slot
from bfviz.settings import DEFAULT_SCALE, PRIOR_NAMES, Settings
from bfviz.views.base import View
from bfviz.views.options import OptionFields
from bfviz.views.widgets import parts
from bfviz.views.widgets.choice import Actions, Choice
from bfviz.views.widgets.field import Field, typed_number
from bfviz.views.widgets.parts import escape
from bfviz.views.widgets.upload import Upload, UploadedFiles

SCALE_SYMBOLS = {"local": "c", "mom": "τ₁", "imom": "τ₁"}
DECADES = (-3, 2)  # the slider's reach, around the prior's default
_KNOWN_FILE = Slot[UploadedFiles]("known edges")  # held so that the file stays
_IDLE = {  # the buttons that do nothing in each state of the run
    "ready": ["Pause", "Reset"],
    "running": ["Start"],
    "pausing": ["Pause"],
    "paused": ["Pause"],
    "finished": ["Start", "Pause"],
}


def _section(title: str, *objects: Viewable) -> Viewable:
    return parts.column(parts.text(title, "heading"), *objects, styles={"gap": "7px"})


class Sidebar(View):
    def build(self) -> Viewable:
        views = (DataChooser, RunControls, ModelChooser, PriorChooser, MoreOptions)
        return parts.column(
            *(self.add(view(self.store)) for view in views), styles={"padding": "10px 14px", "gap": "12px"}
        )


class DataChooser(View):
    watches = ("data", "message", "question", "jobs")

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
        return _section("Data", self._examples, upload, self._summary)

    def _choose(self, key: str) -> None:
        if key in EXAMPLES:
            self.store.open(Source.of_example(key))

    def refresh(self, changed: set[str]) -> None:
        store, data = self.store, self.store.data
        if store.loading and "data" not in changed:
            return  # Whatever was chosen stays on show while it is read.
        example = store.source and store.source.example
        options = {each.title: key for key, each in EXAMPLES.items()}
        name = (data.source or "Your data") if data else "No data yet"
        chosen = example or f"file: {name}"  # The widget shows a new name only if its value changes too.
        self._examples.param.update(options=options if example else {name: chosen} | options, value=chosen)
        if data:
            kind = "" if data.gaussian else "categorical "
            held = (
                f" Adjusted for {words.value_in_words('adjust_for', data.adjusted_for)}." if data.adjusted_for else ""
            )
            self._summary.object = escape(f"{data.n:,} samples, {data.p:,} {kind}variables.{held}")


class ModelChooser(View):
    watches = ("settings", "message")  # A model that is refused must not stay pressed.

    def build(self) -> Viewable:
        titles = {name: model.title for name, model in MODELS.items()}
        self._models = Choice(titles, title=words.label("model"), look="segments grid", sizing_mode="stretch_width")
        self._line = parts.text(kind="muted", min_height=34)
        return _section(words.label("model"), self.on(self._models, self._choose), self._line)

    def _choose(self, model: str) -> None:
        published = self.store.settings.published and "published" in MODELS[model].options
        self.store.configure(model=model, published=published, runs=None, cycles=None)

    def refresh(self, changed: set[str]) -> None:
        settings = self.store.settings
        model, self._models.value = settings.model_spec, settings.model
        narrowed = f"The options that are set call for “{model.title}”. " if model.name != settings.model else ""
        self._line.object = escape(narrowed + model.description)


class PriorChooser(View):
    """The prior and its one scale."""

    watches = ("settings", "result", "warm")

    def build(self) -> Viewable:
        configure = self.store.configure
        self._prior = Choice(PRIOR_NAMES, title="Prior", sizing_mode="stretch_width")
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
        self._number: Any = self.add(
            Field(
                self.store,
                "scale",
                "Scale",
                shown=lambda: f"{self.store.scale:.3g}",
                apply=lambda typed: configure(scale=typed_number(typed)),
            )
        )
        automatic = self.safely(
            lambda: configure(scale=self.store.scale if self.store.settings.scale == "auto" else "auto")
        )
        self._automatic = parts.button("Automatic scale", automatic, align=("end", "start"), height=32)
        self._sentence = parts.text(kind="muted meaning", min_height=50)
        self.on(self._prior, lambda prior: configure(prior=prior, scale=self._carried(prior)))
        self.on(self._slider, lambda step: configure(scale=float(f"{self._usual() * 10**step:.3g}")))
        exact = parts.row(self._number, self._automatic, margin=(4, 0, 0, 0))
        self._scaled = parts.column(self._prior, exact, self._slider, self._sentence, styles={"gap": "5px"})
        self._own = parts.text("This model has its own prior, which is set under More options.", "muted")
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
        automatic = settings.automatic_scale
        if changed == {"result"} and not automatic:
            return
        self._scaled.visible = settings.model_spec.takes_prior
        self._own.visible = not self._scaled.visible
        self._prior.value = settings.prior
        step = min(max(math.log10(scale / self._usual()), DECADES[0]), DECADES[1])
        if abs(step - self._slider.value) > 0.01:
            self._slider.value = step
        self._number.label = f"Scale {SCALE_SYMBOLS[settings.prior]}"
        self._automatic.param.update(variant="contained" if automatic else "outlined", disabled=settings.published)
        if self.store.warm:
            from bfviz.tuning.implications import meaning

            sentence = escape(meaning(settings.prior, scale))
            self._sentence.object = f"<b>{self._who_chooses()}</b> {sentence}" if automatic else sentence

    def _who_chooses(self) -> str:
        result = self.store.result
        if not result or self.store.outdated:
            return "The run will choose the scale."
        return "The run is choosing the scale." if result.diagnostics.warming else f"The data chose {result.scale:.3g}."


class RunControls(View):
    watches = ("state",)

    def build(self) -> Viewable:
        store = self.store
        actions = {"Start": store.start, "Pause": store.pause, "Reset": store.reset}
        self._buttons = Actions(
            {label: self.safely(action) for label, action in actions.items()}, title="Run", sizing_mode="stretch_width"
        )
        return self._buttons

    def refresh(self, changed: set[str]) -> None:
        self._buttons.idle = _IDLE[self.store.state]


class MoreOptions(View):
    """Folded away until asked for, or until one of its fields needs correcting."""

    watches = ("settings",)

    def build(self) -> Viewable:
        self._open = any(option in self.store.refused for option in _for_model(self.store.settings))
        self._toggle = parts.button("More options", self._fold, variant="text", end_icon="expand_more")
        self._fields = OptionFields(self.store, lambda settings: _for_model(settings) if self._open else ())
        self._known = Upload(self.store, "Known edges from a file", self._know, multiple=False, visible=False)
        self._known.sizing_mode = "stretch_width"
        return parts.column(
            self._toggle, self.add(self._fields), self._known, margin=(-8, 0, 0, 0), styles={"gap": "4px"}
        )

    def _fold(self) -> None:
        self._open = not self._open
        self._toggle.end_icon = "expand_less" if self._open else "expand_more"
        self._fields.redraw()
        self.redraw()

    def _know(self, files: UploadedFiles) -> None:
        self.store.configure(known=files[0])
        self.store.keep(_KNOWN_FILE, files)

    def refresh(self, changed: set[str]) -> None:
        self._known.visible = self._open and "known" in _for_model(self.store.settings)


def _for_model(settings: Settings) -> list[str]:
    """The model's own options, and any that are left set from another model, so that they can be cleared."""
    model = settings.model_spec
    own = dict.fromkeys([*model.options_for(settings), *settings.unused_by(model), "forbidden"])
    elsewhere = ("prior", "scale", *PREPARATION)
    return [*(name for name in own if name not in elsewhere), "chains", "seed", "seconds", "updates"]
