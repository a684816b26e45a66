"""Figures 1, 2 and 5, in the dissertation's colours."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bfviz.examples import simulate
from bfviz.plots.palette import LIGHT
from bfviz.reproduce.tables import Effort, by_prior, numbered
from bfviz.settings import DEFAULT_SCALE, PRIOR_NAMES
from bfviz.tuning.implications import Curve, density, prior_densities, sampling_densities

RANKS = slice(50, 300)


def figure1() -> Figure:
    figure = Figure((6, 3.2), layout="constrained")
    _draw(figure.subplots(), prior_densities(DEFAULT_SCALE, 3.0), "Effect").legend(frameon=False)
    return figure


def figure2() -> Figure:
    figure = Figure((7, 5), layout="constrained")
    for row, (df, effect) in zip(figure.subplots(2, 2), ((1, 0.4), (9, 0.3)), strict=True):
        for axes, true in zip(row, (0.0, effect), strict=True):
            _draw(axes, sampling_densities(DEFAULT_SCALE, 100, df, true), "Log Bayes factor")
            axes.set_title(f"d = {df}, " + (f"effect {true}" if true else "no effect"), fontsize=10)
    figure.axes[1].legend(frameon=False)
    return figure


def figure5(effort: Effort) -> Figure:
    """Cliques that are too rare to be reported count as 0.0001."""
    found = by_prior(effort, numbered(simulate.table10(seed=effort.seed).iloc[:, :20]))
    ranked = {
        prior: np.pad(list(found[title].values()), (0, RANKS.stop))[RANKS] for prior, title in PRIOR_NAMES.items()
    }
    curves = {prior: density(np.log10(values.clip(1e-4)), least_width=0.08) for prior, values in ranked.items()}
    figure = Figure((6, 3.2), layout="constrained")
    axes = _draw(figure.subplots(), curves, "Probability of the cliques ranked 51 to 300")
    axes.set_xticks([-4, -3, -2, -1], ["≤ 0.0001", "0.001", "0.01", "0.1"])
    axes.legend(frameon=False)
    return figure


def _draw(axes: Axes, curves: Mapping[str, Curve], label: str) -> Axes:
    for prior, curve in curves.items():
        axes.plot(*curve, color=LIGHT.priors[prior], label=PRIOR_NAMES[prior])
    axes.set(xlabel=label, ylabel="Density", ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    return axes
