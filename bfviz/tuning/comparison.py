"""Several runs side by side: the three priors on one table, or any two runs."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bfviz.data import Prepared
from bfviz.errors import InputError
from bfviz.executors import Progress, run_all
from bfviz.fitting import prepared_for
from bfviz.io.dataset import counted, listed
from bfviz.priors import matched_scales
from bfviz.result import Result, Run
from bfviz.settings import DEFAULT_SCALE, PRIOR_NAMES, Settings

Watcher = Callable[[float], None]  # gets the share done of one run

NOTABLE = 0.1  # a smaller gap between two probabilities may be Monte Carlo error


@dataclass(frozen=True, eq=False)
class Comparison:
    """Results by label. Its tables have a column of probabilities for each, empty where a run lacks a variable."""

    results: dict[str, Result]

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
            (label, r.settings.prior, r.scale, int((r.sampled_edges["probability"] >= threshold).sum()), r.converged)
            for label, r in self.results.items()
        ]
        return pd.DataFrame(rows, columns=["run", "prior", "scale", "edges", "converged"])

    @property
    def notes(self) -> list[str]:
        """Reasons, other than the data or the prior, why the runs may differ."""
        runs, notes = self.results.values(), []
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
        return self.summary().to_html(index=False) + self.differences().to_html(index=False, max_rows=20)


def compare_runs(first: Result, second: Result) -> Comparison:
    """Two results, of the same data or of two groups of samples. See `Comparison.differences`."""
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
    **options: Any,
) -> Comparison:
    """Fit under each of the three priors. `options` are those of `fit`, and a budget applies to each run.

    A `scale` is `prior`'s, and the other priors get the same multiple of their defaults, unless `scales` names theirs.
    Without a budget, each run stops when it has converged or after `patience` seconds.
    """
    prepared, settings = tunable(data, patience, options)
    chosen: dict[str, Any] = dict.fromkeys(DEFAULT_SCALE, settings.scale)
    if isinstance(settings.scale, float):
        chosen = matched_scales(settings.prior, settings.scale)
    chosen |= scales or {}
    tasks = [(prepared, replace(settings, prior=prior, scale=scale), patience) for prior, scale in chosen.items()]
    labels = [PRIOR_NAMES[each.prior] for _, each, _ in tasks]
    return Comparison(dict(zip(labels, run_parts(_fit, tasks, labels, executor, progress), strict=True)))


def tunable(data: Any, patience: float, options: Mapping[str, Any]) -> tuple[Prepared, Settings]:
    if not (isinstance(patience, Real) and patience > 0):
        raise InputError(f"patience cannot be {patience!r}. Use a number of seconds above 0.")
    prepared, settings = prepared_for(data, options)
    if not (model := settings.model_spec).takes_prior:
        raise InputError(f"{model.title} has its own prior, so there is no scale to vary. Choose another model.")
    return prepared, settings


def finish(run: Run, patience: float, watch: Watcher | None, resumable: bool = False) -> Result:
    """Spend the run's budget. If it has none, give up on convergence after `patience` more seconds."""
    budgeted, began = run.settings.seconds or run.settings.updates or run.settings.runs, run.elapsed
    while True:
        run.advance()
        waited = 0 if budgeted else (run.elapsed - began) / patience
        if watch:
            watch(min(max(run.fraction, waited), 1))
        if run.done or waited >= 1:
            return run.result(resumable=resumable)


def run_parts(
    function: Callable[..., Result],
    tasks: Sequence[tuple],
    labels: Sequence[str],
    executor: Executor | None,
    progress: Progress | None,
) -> list[Result]:
    """`function(*task, watcher)` for each task. Here they take turns, as each spreads its chains over the cores."""
    tell = progress or (lambda _share, _text: None)
    if executor:
        unwatched = [(*task, None) for task in tasks]
        return run_all(executor, function, unwatched, lambda done: tell(done / len(tasks), f"{done} runs done"))
    results: list[Result] = []
    for task in tasks:
        results.append(function(*task, lambda share: tell((len(results) + share) / len(tasks), labels[len(results)])))
    return results


def _fit(prepared: Prepared, settings: Settings, patience: float, watch: Watcher | None) -> Result:
    return finish(Run(prepared, settings), patience, watch, resumable=True)
