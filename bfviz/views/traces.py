"""Acceptance rates by kind of move, and each chain's log posterior."""

from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from bokeh.models import NumeralTickFormatter
from panel.viewable import Viewable

from bfviz import palette
from bfviz.views import parts
from bfviz.views.base import View
from bfviz.views.curves import Curves, Line
from bfviz.views.parts import swatch

MAX_POINTS = 200  # for each curve


def _axes(y_format: str, figure: Any) -> None:
    figure.xaxis.formatter = NumeralTickFormatter(format="0.[0]a")
    figure.xaxis.ticker.desired_num_ticks = 3
    figure.yaxis.formatter = NumeralTickFormatter(format=y_format)


class Traces(View):
    watches = ("result", "dark")

    def build(self) -> Viewable:
        self._rates = Curves(
            "acceptance, by updates", "How often each kind of move is accepted.", partial(_axes, "0.[000]%")
        )
        self._scores = Curves(
            "log posterior, by updates", "Chains that agree settle at one level.", partial(_axes, "0,0.[0]")
        )
        self._legend = parts.text(kind="muted")
        plots = parts.row(
            self._rates.layout, self._scores.layout, sizing_mode="stretch_both", styles={"min-height": "0"}
        )
        return parts.card("Traces", plots, self._legend, grow=1 / 2.4)

    def refresh(self, changed: set[str]) -> None:
        result = self.store.result
        if not result or result.trace.empty:
            self._rates.show([])
            self._scores.show([])
            self._legend.object = ""
            return
        trace = result.trace
        moves = trace.drop(columns=["chain", "log_posterior"]).groupby("updates").mean().dropna(axis=1, how="all")
        colours = dict(zip(moves.columns, cycle(palette.GROUPS), strict=False))
        rates = [_line(moves.index, moves[move], colour) for move, colour in colours.items()]
        self._rates.show(rates, ylim=(0, None))
        theme = palette.theme(self.store.dark)
        shades = cycle((theme.node, theme.accent, *palette.GROUPS[4:]))
        scores = [_line(own.updates, own.log_posterior, next(shades)) for _, own in trace.groupby("chain")]
        # The first climb from the empty graph would flatten everything after it.
        late = trace.log_posterior[trace.updates >= trace.updates.quantile(0.15)]
        margin = 0.15 * np.ptp(late) + 1
        self._scores.show(scores, ylim=(late.min() - margin, late.max() + margin))
        self._legend.object = " ".join(swatch(colour, move) for move, colour in colours.items())


def _line(x: Any, y: Any, colour: str) -> Line:
    step = -(-len(x) // MAX_POINTS)
    return Line(np.asarray(x, float)[::step], np.asarray(y, float)[::step], colour)
