"""Acceptance rates by kind of move, and each chain's log posterior."""

from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from bokeh.models import CustomJSTickFormatter, NumeralTickFormatter
from panel.viewable import Viewable

from bfviz.plots import palette
from bfviz.views.base import View
from bfviz.views.widgets import parts
from bfviz.views.widgets.curves import Curves, Line
from bfviz.views.widgets.parts import swatch

STEPS = 60
LEAST_RATE = 1e-4  # the foot of the logarithmic axis, which stands for this or less


def _axes(y_format: str, labels: dict[float, str], figure: Any) -> None:
    figure.xaxis.formatter = CustomJSTickFormatter(code='return tick.toLocaleString("en", {notation: "compact"})')
    figure.xaxis[0].ticker.desired_num_ticks = 2
    figure.yaxis.formatter = NumeralTickFormatter(format=y_format)
    figure.yaxis.major_label_overrides = labels


class Traces(View):
    watches = ("result", "dark")
    late = True

    def build(self) -> Viewable:
        hint = "How often each kind of move is accepted will show here."
        self._rates = Curves("Acceptance rate", hint, partial(_axes, "0.[00]%", {LEAST_RATE: "≤0.01%"}), log_y=True)
        hint = "Chains that agree will settle at one level here."
        self._scores = Curves("Log posterior", hint, partial(_axes, "0,0.[0]", {}))
        self._legend = parts.text(kind="muted", min_height=17)
        self._title = parts.text("Traces", "title")
        plots = parts.row(self._rates.layout, self._scores.layout, sizing_mode="stretch_both")
        return parts.card(self._title, plots, self._legend, grow=0.62)

    def refresh(self, changed: set[str]) -> None:
        result = self.store.result
        # Log posteriors under different priors cannot be compared, so the traces begin again at each change.
        began = result.earlier[-1].updates if result and result.earlier else 0
        points = result.trace[result.trace.updates > began] if result else None
        if points is None or points.empty:
            for curves in (self._rates, self._scores):
                curves.show([])
                curves.prepare()
            self._title.object, self._legend.object = "Traces", ""
            return
        points = points.drop(columns=["stretch", "prior", "scale"])
        trace = dict(zip(points.columns, points.to_numpy(float).T, strict=True))
        updates, chains, scores = (trace.pop(name) for name in ("updates", "chain", "log_posterior"))
        # Equal steps of updates keep the cost flat, and pool the short early stretches, whose rates are mostly noise.
        step = (updates.max() - began) / STEPS
        updates = began + np.ceil((updates - began) / step) * step
        moves = {move: _means(updates, rate) for move, rate in trace.items() if np.isfinite(rate).any()}
        colours = dict(zip(moves, cycle(palette.GROUPS), strict=False))
        rates = [Line(x, y.clip(LEAST_RATE), colours[move]) for move, (x, y) in moves.items()]
        self._rates.layout.visible = bool(rates)  # A search has no moves to accept.
        self._rates.show(rates, ylim=(0.7 * LEAST_RATE, 1.2))
        theme = palette.theme(self.store.dark)
        shades = cycle((theme.node, theme.accent, *palette.GROUPS[4:]))
        lines = [Line(*_lasts(updates[chains == i], scores[chains == i]), next(shades)) for i in np.unique(chains)]
        # The first climb from the empty graph would flatten everything after it.
        late = np.concatenate([line.y[len(line.y) // 8 :] for line in lines])
        margin = 0.15 * np.ptp(late) + 1
        self._scores.show(lines, ylim=(late.min() - margin, late.max() + margin))
        self._legend.object = " ".join(swatch(colour, move, "dot") for move, colour in colours.items())
        self._title.object = (
            f'Traces <span class="muted aside">{"since the prior changed" if began else "by updates"}</span>'
        )


def _means(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = np.isfinite(y)
    steps, step = np.unique(x[known], return_inverse=True)
    return steps, np.bincount(step, y[known]) / np.bincount(step)


def _lasts(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    last = np.diff(x, append=np.inf) > 0
    return x[last], y[last]
