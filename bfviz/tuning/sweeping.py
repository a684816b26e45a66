"""Each edge's probability as a curve over the prior's scale."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from numbers import Integral
from threading import Event
from typing import Any

import numpy as np
import pandas as pd

from bfviz.errors import InputError
from bfviz.executors import Progress
from bfviz.io.dataset import counted
from bfviz.result import Result, Run
from bfviz.settings import DEFAULT_SCALE, Settings
from bfviz.tuning.comparison import Comparison
from bfviz.tuning.parts import Watcher, finish, run_parts, tunable, watcher

POINTS, MOST_POINTS = 12, 100


@dataclass(frozen=True, eq=False)
class Sweep(Comparison):
    """A comparison whose runs are labelled by their scales, smallest first."""

    automatic: float | None  # the scale that scale="auto" chooses; the published sampler has none
    provisional: bool  # whether the run that chose it ended in warm-up

    @property
    def notes(self) -> list[str]:
        return super().notes + ["The automatic scale had not settled."] * self.provisional

    @property
    def scales(self) -> list[float]:
        return [result.scale for result in self.results.values()]

    def classes(self, threshold: float = 0.5) -> pd.DataFrame:
        """The curves of the edges that reach `threshold`: robust if at every scale, and prior-sensitive if not."""
        curves = self.edges[list(self.results)]
        table = self.edges.copy()
        table.insert(2, "verdict", np.where(curves.min(axis=1) >= threshold, "robust", "prior-sensitive"))
        table.insert(3, "lowest", curves.min(axis=1))
        table.insert(4, "highest", curves.max(axis=1))
        return table[table["highest"] >= threshold].reset_index(drop=True)

    def sentence(self, threshold: float = 0.5) -> str:
        robust = self.classes(threshold)["verdict"] == "robust"
        automatic = f" The automatic scale is {self.automatic:.3g}." if self.automatic else ""
        return (
            f"From scale {self.scales[0]:.3g} to {self.scales[-1]:.3g}, {counted(int(robust.sum()), 'edge')} "
            f"stayed at {threshold:g} or more (robust) and {(~robust).sum():,} crossed it (prior-sensitive).{automatic}"
        )


def sweep(
    data: Any,
    *,
    scales: Sequence[float] | None = None,
    points: int = POINTS,
    patience: float = 5.0,
    executor: Executor | None = None,
    progress: Progress | None = None,
    stop: Event | None = None,
    **options: Any,
) -> Sweep:
    """Follow each edge's probability over the prior's scale.

    Each run starts from the graphs of one first run at the automatic scale.

    Parameters
    ----------
    data, **options
        As in `fit`. A budget applies to each run.
    scales
        The scales to fit at. By default they run from the least that ``scale="auto"`` may choose to four times the
        prior's default. The automatic scale is one of them, and so is any `scale`, even outside that range.
    points
        How many scales, if they are not given.
    patience
        With no budget, the seconds that each run may take to converge. The first run gets three times as long.
    executor, progress, stop
        As in `compare_priors`.

    Examples
    --------
    >>> import bfviz
    >>> from bfviz.examples import EXAMPLES
    >>> bfviz.sweep(EXAMPLES["alarm"].path, scales=[2, 0.5], updates=10_000).scales
    [0.5, 2.0]
    """
    chosen = None if scales is None else _checked(scales)
    count = points if chosen is None else len(chosen)
    if not isinstance(count, Integral) or not 2 <= count <= MOST_POINTS:
        raise InputError(f"A sweep takes from 2 to {MOST_POINTS} different scales, not {count}.")
    prepared, settings, choice = tunable(data, patience, options, watcher(progress, stop, "Choosing the model"))
    tell = progress or (lambda _share, _text: None)

    first = Run(prepared, replace(settings, scale=None if settings.published else "auto"))
    base = finish(first, 3 * patience, watcher(progress, stop, "First run", 0, 1 / (count + 1)), resumable=True)
    if base is None:
        raise KeyboardInterrupt
    automatic = None if settings.published else base.scale
    chosen = chosen or _spread(DEFAULT_SCALE[settings.prior], prepared.n, count, [automatic, settings.scale])
    digits = next(d for d in range(3, 18) if len({f"{scale:.{d}g}" for scale in chosen}) == count)
    labels = [f"{scale:.{digits}g}" for scale in chosen]
    results = run_parts(
        _retuned,
        {label: (base, scale, patience) for label, scale in zip(labels, chosen, strict=True)},
        executor,
        lambda share, text: tell((1 + share * count) / (count + 1), text if executor else f"Scale {text}"),
        stop,
    )
    provisional = bool(automatic) and base.diagnostics.warming
    return Sweep(results, automatic, provisional, choice=choice, unfinished=count - len(results))


def _checked(scales: Any) -> list[float]:
    values = [Settings(scale=scale).scale for scale in np.asarray(scales, object).ravel()]
    if not all(isinstance(value, float) for value in values):
        raise InputError("scales must be a list of numbers, such as [0.1, 0.5, 2].")
    return sorted(set(values))  # type: ignore[arg-type]


def _spread(default: float, n: int, points: int, wanted: Sequence[float | str | None]) -> list[float]:
    """Scales at even ratios. Each number among `wanted` takes the place of the nearest, and may widen the range."""
    included = list(dict.fromkeys(scale for scale in wanted if isinstance(scale, float)))
    ends = [default * min(10 / n, 0.25), 4 * default, *included]
    scales = [float(f"{scale:.3g}") for scale in np.geomspace(min(ends), max(ends), points)]
    for scale in included:
        del scales[int(np.abs(np.log(np.divide(scales, scale))).argmin())]
    return sorted(scales + included)


def _retuned(base: Result, scale: float, patience: float, watch: Watcher | None) -> Result | None:
    run = base.reopen()
    run.retune(prior=base.settings.prior, scale=scale)
    return finish(run, patience, watch)
