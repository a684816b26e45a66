"""Several runs side by side: the three priors on one table, or any two runs."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Event
from typing import Any

import numpy as np
import pandas as pd

from bfviz.data import Prepared
from bfviz.display import card
from bfviz.errors import InputError
from bfviz.executors import Progress
from bfviz.io.dataset import counted, listed
from bfviz.priors import matched_scales
from bfviz.result import Result, Run
from bfviz.settings import DEFAULT_SCALE, PRIOR_NAMES, Settings
from bfviz.tuning.parts import Watcher, finish, run_parts, tunable, watcher

NOTABLE = 0.1  # a smaller gap between two probabilities may be Monte Carlo error


@dataclass(frozen=True, eq=False)
class Comparison:
    """Results by label. Its tables have a column of probabilities for each, empty where a run lacks a variable."""

    results: dict[str, Result]
    choice: str = field(default="", kw_only=True)  # why the runs have the model that they have, if it was automatic
    unfinished: int = field(default=0, kw_only=True)  # how many runs are left out because the work was stopped

    @cached_property
    def edges(self) -> pd.DataFrame:
        table = self._joined(
            lambda r: (
                zip(r.sampled_edges["source"], r.sampled_edges["target"], strict=True),
                r.sampled_edges["probability"],
            )
        )
        pairs = pd.DataFrame(table.pop("members").tolist(), columns=["source", "target"])
        return pd.concat([pairs, table], axis=1)

    @cached_property
    def cliques(self) -> pd.DataFrame:
        return self._joined(lambda r: (r.cliques["members"], r.cliques["probability"]))

    def differences(self, threshold: float = 0.5) -> pd.DataFrame:
        """The edges that cross `threshold` between runs, or move by over a quarter; the widest gap first.

        `change` is gained, lost or changed, from the first run to the one that differs most from it.
        """
        values = self.edges[list(self.results)].to_numpy(float)
        low, high, first = values.min(axis=1), values.max(axis=1), values[:, 0]
        crosses = (low < threshold) & (high >= threshold) & (high - low >= NOTABLE)
        change = np.where(crosses, np.where(first < threshold, "gained", "lost"), "changed")
        table = self.edges.assign(gap=high - low, change=change)[crosses | (high - low > 0.25)]
        return table.sort_values("gap", ascending=False, kind="stable", ignore_index=True)

    def summary(self, threshold: float = 0.5) -> pd.DataFrame:
        """A row for each run, with the number of its edges at `threshold`."""
        rows = [
            (label, r.settings.prior, r.scale, len(r.found(threshold)), r.converged)
            for label, r in self.results.items()
        ]
        return pd.DataFrame(rows, columns=["run", "prior", "scale", "edges", "converged"])

    @property
    def notes(self) -> list[str]:
        """What was compared, and reasons other than the data or the prior why the runs may differ."""
        runs, notes = self.results.values(), [self.choice] if self.choice else []
        if self.unfinished:
            notes.append(f"Stopped early, after {len(runs)} of {len(runs) + self.unfinished} runs.")
        if unsettled := [label for label, r in self.results.items() if not r.converged and r.measure == "probability"]:
            which = "No run has converged" if len(unsettled) == len(runs) else f"Not converged: {listed(unsettled)}"
            notes.append(f"{which}. Some differences may be sampling error; run for longer.")
        names = [set(r.data.names) for r in runs]
        if partial := sorted(set.union(*names) - set.intersection(*names)):
            notes.append(f"Not compared: {counted(len(partial), 'variable')} that a run lacks ({listed(partial)}).")
        if len({r.data.n for r in runs}) > 1:
            sizes = " and ".join(f"{r.data.n:,}" for r in runs)
            notes.append(f"The runs have {sizes} samples. An edge can be lost through less data alone.")
        if measures := sorted({r.measure for r in runs} - {"probability"}):
            notes.append(f"Some figures are a run's {' or '.join(measures)}, not a posterior probability.")
        return notes

    def _joined(self, items: Callable[[Result], tuple[Any, pd.Series]]) -> pd.DataFrame:
        columns = {}
        for label, result in self.results.items():
            members, probabilities = items(result)
            columns[label] = dict(zip((tuple(sorted(group)) for group in members), probabilities, strict=True))
        keys = list(dict.fromkeys(key for column in columns.values() for key in column))
        table = pd.DataFrame({"members": pd.Series(keys, dtype=object)})
        for label, column in columns.items():
            known = set(self.results[label].data.names)
            table[label] = np.array([column.get(key, 0 if known.issuperset(key) else np.nan) for key in keys], float)
        order = np.argsort(-table[list(columns)].mean(axis=1).to_numpy(), kind="stable")
        return table.iloc[order].reset_index(drop=True)

    def _repr_html_(self) -> str:
        return card("The runs, and the edges that they differ on", self.summary(), self.differences(), self.notes)


def compare_runs(first: Result, second: Result) -> Comparison:
    """Set two results side by side, with no more sampling.

    Parameters
    ----------
    first, second
        Results with some variables in common. To test whether groups of rows differ, use `compare_groups`.

    Returns
    -------
    Comparison
        Its `differences` lists the edges that were gained or lost.
    """
    if not set(first.data.names) & set(second.data.names):
        raise InputError("The two runs have no variable in common. Compare runs whose columns have the same names.")
    return Comparison({"first": first, "second": second})


def compare_priors(
    data: Any,
    *,
    scales: Mapping[str, float | str] | None = None,
    patience: float = 20.0,
    executor: Executor | None = None,
    progress: Progress | None = None,
    stop: Event | None = None,
    **options: Any,
) -> Comparison:
    """Fit one model under each of the three priors, to see which edges depend on the prior.

    Parameters
    ----------
    data, **options
        As in `fit`. A budget applies to each run. A `scale` is that of `prior`, and the other priors get the same
        multiple of their defaults.
    scales
        Scales for single priors, by name, in place of those.
    patience
        With no budget, the seconds that each run may take to converge.
    executor
        Where the runs go. Without one they take turns.
    progress
        Called with the share done and what is running.
    stop
        Setting it ends the work with the runs that are finished, or raises `KeyboardInterrupt` if there is none.

    Examples
    --------
    >>> import bfviz
    >>> from bfviz.examples import EXAMPLES
    >>> list(bfviz.compare_priors(EXAMPLES["alarm"].path, updates=10_000).results)
    ['Local', 'MoM', 'iMoM']
    """
    prepared, settings, choice = tunable(data, patience, options, watcher(progress, stop, "Choosing the model"))
    chosen: dict[str, Any] = dict.fromkeys(DEFAULT_SCALE, settings.scale)
    if isinstance(settings.scale, float):
        chosen = matched_scales(settings.prior, settings.scale)
    chosen |= scales or {}
    runs = [replace(settings, prior=prior, scale=scale) for prior, scale in chosen.items()]
    tasks = {PRIOR_NAMES[each.prior]: (prepared, each, patience) for each in runs}
    results = run_parts(_fit, tasks, executor, progress, stop)
    return Comparison(results, choice=choice, unfinished=len(tasks) - len(results))


def _fit(prepared: Prepared, settings: Settings, patience: float, watch: Watcher | None) -> Result | None:
    return finish(Run(prepared, settings), patience, watch, resumable=True)
