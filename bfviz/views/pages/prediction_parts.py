"""Pieces that the Predict and SNP pages share."""

from collections.abc import Iterable

import pandas as pd
from panel.viewable import Viewable

from bfviz.analysis.assessment import Assessment, NumberAssessment
from bfviz.plots.prediction import calibration, level_colours, observed_against_predicted, roc
from bfviz.views.widgets import parts
from bfviz.views.widgets.table import Table

_PERCENT = {"threshold": "Threshold", "classified": "Classified", "misclassified": "Error", "baseline": "Baseline"}


def accuracy(assessment: Assessment | NumberAssessment) -> dict[str, str]:
    """Headline numbers, by caption."""
    if isinstance(assessment, NumberAssessment):
        return {
            "mean error": f"{assessment.error:.3g}",
            "by the median alone": f"{assessment.baseline:.3g}",
            "R²": f"{assessment.explained:.2f}".replace("nan", "–"),
            "in their intervals": f"{assessment.coverage:.1f}%",
        }
    return {
        "misclassified": f"{assessment.error:.1f}%",
        "majority baseline": f"{assessment.baseline:.1f}%",
        "area under ROC": f"{assessment.auc:.2f}".replace("nan", "–"),
    }


class Listing:
    """A table, with a hint in its place while it has no rows."""

    def __init__(self, table: Table) -> None:
        self._table, self._hint = table, parts.empty("")
        self.layout = parts.column(table, self._hint, sizing_mode="stretch_both", styles={"gap": "0"})

    def show(self, frame: pd.DataFrame | None, hint: str, marked: Iterable[int] = ()) -> None:
        filled = frame is not None and len(frame) > 0
        self._table.visible, self._hint.visible, self._hint.object = filled, not filled, hint
        if frame is not None:
            self._table.show(frame, list(marked))


class PredictiveCliques(Listing):
    def __init__(self) -> None:
        super().__init__(Table({"Prob.": 2, "Z": 1, "log BF": 1}))

    def rank(self, cliques: pd.DataFrame) -> None:
        titles = {"members": "With", "probability": "Prob.", "z": "Z", "df": "d", "log_bf": "log BF", "used": "Used"}
        shown = cliques.assign(members=[members[1:] for members in cliques.members])
        self.show(shown.rename(columns=titles), "It is in no probable clique, so nothing here predicts it.")


class NumberCards:
    """For a number: what was observed against what was predicted."""

    def __init__(self) -> None:
        self._plot = parts.column(sizing_mode="stretch_both")
        about = parts.text("The band holds the 95% intervals. On the dashed line, a prediction is exact.", "muted")
        self.layout: Viewable = parts.card("Observed against predicted", self._plot, about)

    def show(self, assessment: NumberAssessment | None, dark: bool, hint: str = "") -> None:
        plot = assessment and observed_against_predicted(assessment, dark)
        self._plot.objects = [parts.plot_pane(plot) if plot else parts.empty(hint)]


class AssessmentCards:
    """Table 19, the ROC curve and the calibration plot, side by side."""

    def __init__(self) -> None:
        self._listing = Listing(Table(dict.fromkeys(_PERCENT.values(), 1) | {"Threshold": 0}))
        self._plots = [parts.column(sizing_mode="stretch_both") for _ in range(2)]
        self._legend = parts.text(kind="muted")
        about = parts.text("Errors are among the samples classified.", "muted")
        self.layout: Viewable = parts.row(
            parts.card("Classification, in percent", self._listing.layout, about, grow=1.15),
            parts.card("ROC curve", self._plots[0], self._legend),
            parts.card("Calibration", self._plots[1], parts.text("Bars are 95% intervals.", "muted")),
            sizing_mode="stretch_both",
        )

    def show(self, assessment: Assessment | None, dark: bool, hint: str = "") -> None:
        self._listing.show(assessment and assessment.table().rename(columns=_PERCENT), hint)
        for slot, draw in zip(self._plots, (roc, calibration), strict=True):
            slot.objects = [parts.plot_pane(draw(assessment, dark))] if assessment else [parts.empty(hint)]
        self._legend.object = (
            "".join(
                parts.swatch(colour, assessment.probabilities.columns[level]) + " "
                for level, colour in level_colours(assessment, dark).items()
            )
            if assessment
            else ""
        )
