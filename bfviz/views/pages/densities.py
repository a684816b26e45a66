"""The three priors' Bayes factors side by side: in theory, and for the edges now being sampled."""

from typing import Any

import numpy as np
import panel_material_ui as pmui
from bokeh.models import FixedTicker
from panel.viewable import Viewable

from bfviz.plots import palette
from bfviz.settings import PRIOR_NAMES
from bfviz.views.base import View
from bfviz.views.widgets import parts
from bfviz.views.widgets.curves import Curves, Line
from bfviz.views.widgets.parts import swatch

_TICKS = {  # by the widest span of the axis that they suit
    9: (-100, -30, -10, -3, 0, 3, 10, 30, 100, 300, 1000, 10**4, 10**5),
    15: (-1000, -100, -10, 0, 10, 100, 1000, 10**5),
    np.inf: (-(10**4), -100, 0, 100, 10**4),
}


def _tick(value: int) -> float:
    return round(float(np.arcsinh(value)), 3)


def _stretched_axis(figure: Any) -> None:
    """Label an axis whose x is arcsinh of the value."""
    labels = {_tick(v): f"{v // 1000}k" if abs(v) >= 1000 else str(v) for ticks in _TICKS.values() for v in ticks}
    figure.xaxis.update(ticker=FixedTicker(), major_label_overrides=labels)
    figure.xgrid.ticker = figure.xaxis[0].ticker


def _trimmed(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A curve without the tails that are too low to see, which would stretch the axis."""
    seen = np.flatnonzero(y > 0.002 * y.max(initial=0))
    return (x[seen[0] : seen[-1] + 1], y[seen[0] : seen[-1] + 1]) if len(seen) else (x, y)


class Densities(View):
    watches = ("result", "settings", "scale", "data", "dark", "warm")
    late = True

    def build(self) -> Viewable:
        def choice(options: dict[str, float], value: float, width: int) -> pmui.Select:
            return self.on(
                parts.field(pmui.Select, "", options=options, value=value, width=width, sx=parts.SLIM), self.redraw
            )

        self._df = choice({f"d = {d}": d for d in (1, 2, 3, 4, 6, 9, 16, 27)}, 1, 88)
        self._effect = choice({f"effect {e}": e for e in (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.8)}, 0.3, 118)
        self._theory = Curves("Log BF of a test, in theory", "", y_axis=False)
        hint = "The edges being sampled will be compared here."
        self._live = Curves("Log BF of sampled edges", hint, _stretched_axis, y_axis=False)
        self._legend = parts.text(kind="muted single")
        plots = parts.row(self._theory.layout, self._live.layout, sizing_mode="stretch_both")
        return parts.card("Bayes factor densities", plots, self._legend, tools=[self._df, self._effect])

    def refresh(self, changed: set[str]) -> None:
        store, result = self.store, self.store.result
        if not (store.warm and store.data):
            return
        from bfviz.tuning import implications

        theme, n = palette.theme(store.dark), store.data.n
        own = not store.settings.model_spec.takes_prior
        scales = implications.matched_scales(store.settings.prior, store.scale)
        self._theory.layout.visible = self._df.visible = self._effect.visible = not own
        if changed != {"result"} and not own:
            null, real = (
                implications.sampling_densities(scales, n, self._df.value, e) for e in (0, self._effect.value)
            )
            # The null's peaks are far taller than the alternatives, which they would flatten.
            shrink = min(1, 1.2 * max(y.max() for _, y in real.values()) / max(y.max() for _, y in null.values()))
            lines = [Line(x, shrink * y, theme.priors[prior], dashed=True) for prior, (x, y) in null.items()]
            self._theory.show(lines + [Line(*curve, theme.priors[prior]) for prior, curve in real.items()])
            keys = [swatch(theme.priors[prior], f"{PRIOR_NAMES[prior]} {scale:.3g}") for prior, scale in scales.items()]
            keys += [
                swatch(theme.muted, "null, shrunk", "dashed"),
            ]
            self._legend.object = "".join(keys)
        if own:
            self._legend.object = swatch(theme.priors["local"], "The model's own Bayes factors, for the edges found")
        if not result:
            self._live.show([])
            self._live.prepare()
            return
        edges = result.edges[np.isfinite(result.edges.log_bf)]
        if own:
            curves = {"local": implications.density(np.arcsinh(edges.log_bf), edges.probability, least_width=0.12)}
        else:
            curves = implications.edge_densities(scales, n, edges.z, edges.df, edges.probability)
        self._live.show([Line(*_trimmed(*curve), theme.priors[prior]) for prior, curve in curves.items()])
        if figure := self._live.figure:
            ticks = next(each for span, each in _TICKS.items() if figure.x_range.end - figure.x_range.start < span)
            figure.xaxis[0].ticker.ticks = [_tick(value) for value in ticks]
