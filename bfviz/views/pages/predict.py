"""The Predict page: one variable's neighbours and predictive cliques, and how well the network predicts it."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.analysis.assessment import Assessment, NumberAssessment
from bfviz.analysis.explain import around
from bfviz.analysis.prediction import predict, predictive_cliques, target_place
from bfviz.analysis.validation import FOLDS, FoldNetworks
from bfviz.errors import InputError
from bfviz.export.tables import csv_bytes
from bfviz.io.loading import main_file
from bfviz.result import Result
from bfviz.session.jobs import Job
from bfviz.session.words import worded
from bfviz.session.workspace import Slot
from bfviz.views.base import View
from bfviz.views.pages.prediction_parts import AssessmentCards, Listing, NumberCards, PredictiveCliques, accuracy
from bfviz.views.widgets import parts
from bfviz.views.widgets.table import Table
from bfviz.views.widgets.upload import Upload, UploadedFiles

_START = "<b>Predict any variable from the others.</b><span>Press Start to fit a network first.</span>"
_PICKED = (
    "These variables were picked for their association with the target, so testing on the same samples would flatter "
    "them. Upload new samples, or open the original file."
)
_MOST_SHOWN = 300


@dataclass(frozen=True, eq=False)
class Outcome:
    """The answer to `question`, which is everything that it depends on."""

    question: tuple
    about: str
    assessment: Assessment | NumberAssessment | None = None
    scores: pd.DataFrame | None = None  # of uploaded samples, as they are handed on


TARGET = Slot[str]("target")
NEW_SAMPLES = Slot[tuple[Any, UploadedFiles]]("new samples")  # with the data whose network they are for
_PREDICTION = Slot[Outcome]("prediction")
_FOLDS = Slot[tuple[tuple, FoldNetworks]]("folds")  # with what they were fitted for


class PredictPage(View):
    watches = ("result", "kept", "dark", "state", "jobs")
    min_height = 640

    def build(self) -> Viewable:
        store = self.store
        self._asked: tuple = ()
        self._shown: tuple = ()
        search = {"case_sensitive": False, "search_strategy": "includes", "min_characters": 0}
        self._target = parts.field(pmui.AutocompleteInput, "Variable to predict", width=220, **search)
        self.on(self._target, lambda name: store.keep(TARGET, name) if name else None)
        self._back = parts.button("Cross-validate", partial(store.keep, NEW_SAMPLES, None), variant="text")
        self._save = self.download("Predictions", "predictions.csv", lambda: csv_bytes(self._scores()))
        self._again = parts.button("The test was stopped. Run it again", self._retry, variant="text")
        upload = Upload(store, "Score new samples", self._receive, width=220)
        self._figures, self._about = parts.text(), parts.text(kind="muted")
        controls = parts.column(self._target, upload, width=220, sizing_mode=None, margin=(8, 12, 0, 0))
        self._neighbours = Listing(Table({"Prob.": 2, "Effect": 2}))
        self._cliques, self._cards, self._new = PredictiveCliques(), AssessmentCards(), Listing(Table())
        self._new_card = parts.card("New samples", self._new.layout, tools=[self._save, self._back], grow=2.5)
        self._numbers = NumberCards()
        self._clique_card = parts.card("Cliques, by predictive Bayes factor", self._cliques.layout, grow=1.5)
        self._body = parts.column(
            parts.row(
                controls,
                parts.column(self._figures, self._about, self._again, styles={"gap": "4px"}),
                css_classes=["box"],
                stylesheets=[parts.CSS],
                styles={"flex": "none"},
            ),
            parts.row(
                parts.card("Neighbours", self._neighbours.layout),
                self._clique_card,
                self._new_card,
                sizing_mode="stretch_both",
            ),
            self._cards.layout,
            self._numbers.layout,
            sizing_mode="stretch_both",
        )
        for cards in (self._cards, self._numbers):
            cards.layout.styles |= {"min-height": "270px"}
        self._hint = parts.empty(_START)
        return parts.column(self._body, self._hint, sizing_mode="stretch_both", styles={"gap": "0"})

    def refresh(self, changed: set[str]) -> None:
        store, result = self.store, self.store.result
        self._hint.object = hint = _obstacle(result) if result else _START
        self._body.visible, self._hint.visible = not hint, bool(hint)
        if hint or not result:
            return
        target = store.get(TARGET) or ""
        if target not in result.data.names:
            store.keep(TARGET, target := _likely_target(result, store.selection, store.dataset))
        self._target.param.update(options=result.data.names, value=target)
        near = around(result.edges, target).query("probability >= 0.05")[["variable", "probability", "effect"]]
        self._neighbours.show(near.set_axis(["Variable", "Prob.", "Effect"], axis=1), "It has no probable edge.")
        self._cliques.rank(predictive_cliques(result, target).head(_MOST_SHOWN))
        self._cards.layout.visible = bool(result.data.levels[result.data.names.index(target)])
        self._numbers.layout.visible = not self._cards.layout.visible

        data, files = store.get(NEW_SAMPLES) or (None, None)
        files = files if data is result.data else None
        question = (result.data, result.settings, target, files, files and store.state != "running" and result.updates)
        outcome = store.get(_PREDICTION)
        outcome = outcome if outcome and outcome.question == question else None
        if not outcome and question != self._asked:
            self._asked = question
            work = self._score if files else self._validate
            store.launch(_PREDICTION, f"Predicting {target}", partial(work, result, question))
        stopped = not outcome and not store.busy(_PREDICTION)
        if self._shown != (shown := (outcome, stopped, store.dark)):
            self._shown, self._again.visible = shown, stopped
            self._show(outcome, "" if stopped else "Testing…")

    def _retry(self) -> None:
        self._asked = ()
        self.redraw()

    def _show(self, outcome: Outcome | None, waiting: str) -> None:
        assessment = outcome.assessment if outcome else None
        self._figures.object = parts.figures(accuracy(assessment)) if assessment else ""
        tested = assessment and (isinstance(assessment, NumberAssessment) or assessment.levels)
        weak = '<b class="warn">The signal is weak.</b> ' if assessment and tested and assessment.weak else ""
        self._about.object = weak + parts.escape(outcome.about) if outcome else waiting
        hint = "There is nothing to test against." if outcome else waiting
        self._cards.show(assessment if isinstance(assessment, Assessment) else None, self.store.dark, hint)
        self._numbers.show(assessment if isinstance(assessment, NumberAssessment) else None, self.store.dark, hint)
        self._new_card.visible = bool(outcome and outcome.scores is not None)
        self._clique_card.visible = not self._new_card.visible
        if self._new_card.visible:
            self._new.show(
                self._scores().head(_MOST_SHOWN).round(3).astype(object).where(pd.notna, None),
                "The file has no samples.",
            )

    def _scores(self) -> pd.DataFrame:
        if not (outcome := self.store.get(_PREDICTION)) or outcome.scores is None:
            raise InputError("There are no predictions yet. Upload new samples first.")
        return outcome.scores

    def _receive(self, files: UploadedFiles) -> None:
        main_file(files)
        self.store.keep(NEW_SAMPLES, (self.store.latest().data, files))

    def _score(self, result: Result, question: tuple, job: Job) -> Outcome:
        _, _, target, files, _ = question
        try:
            prediction = predict(result.data, result.graphs, path := main_file(files)[0], target)
        except Exception:
            self.store.keep(NEW_SAMPLES, None)
            self._asked = ()
            raise
        tested = "Tested on" if prediction.assessment else f"There is no {target} to test against among"
        about = f"{tested} the {len(prediction.table):,} samples of {path.name}."
        notes = [worded(note) for note in prediction.notes]
        return Outcome(question, " ".join([about, *notes]), prediction.assessment, prediction.by_sample())

    def _validate(self, result: Result, question: tuple, job: Job) -> Outcome:
        store, (data, settings, target, *_) = self.store, question
        picked = target == settings.associated_with
        if picked and not store.dataset:
            return Outcome(question, _PICKED)
        fitted_for, folds = store.get(_FOLDS) or (None, None)
        if not folds or fitted_for != (data, settings, picked):
            folds = FoldNetworks.of(result, store.dataset if picked else None, job.report)
            store.keep(_FOLDS, ((data, settings, picked), folds))
        again = "picks its own variables and fits" if picked else "fits"
        about = f"{FOLDS}-fold cross-validation of {data.n:,} samples. Each fold {again} its own network."
        return Outcome(question, about, folds.assess(target))


def _obstacle(result: Result) -> str:
    """Why this network can predict nothing, if that is so."""
    try:
        target_place(result.data, result.data.names[0])
    except InputError as error:
        return f"<span>{parts.escape(error)}</span>"
    return ""


def _likely_target(result: Result, selection: tuple, dataset: Any) -> str:
    """What the variables were picked for, else the selected one, an annotation, or the best connected."""
    degree = pd.concat([result.sampled_edges.groupby(end).probability.sum() for end in ("source", "target")])
    hubs = degree.groupby(level=0).sum().nlargest(1).index
    annotations = reversed(dataset.annotations if dataset else [])
    names = (result.settings.associated_with, *selection[:1], *annotations, *hubs, result.data.names[0])
    return next(name for name in names if name in result.data.names)
