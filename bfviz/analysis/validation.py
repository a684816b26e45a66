"""Cross-validation: each sample is predicted from a network that was fitted without it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bfviz.analysis.assessment import Assessment, NumberAssessment, deal_folds
from bfviz.analysis.prediction import assess, forecast_for, target_place
from bfviz.data import Dataset, Prepared, prepare
from bfviz.data.choosing import association, barred_pairs, by_chance
from bfviz.engine.mcmc.graphs import Graphs
from bfviz.runs.problem import still_barred
from bfviz.runs.sampling import Sampling
from bfviz.runs.snapshot import Snapshot

FOLDS = 5
_FOLD_UPDATES = 40_000  # for each variable, in each fold's network, unless it converges sooner


@dataclass(frozen=True, eq=False)
class FoldNetworks:
    """A network for each fold, fitted without that fold's samples."""

    data: Prepared
    fold: np.ndarray
    networks: list[tuple[list[int], Graphs]]  # its variables' places in `data`, and its sampled graphs

    @classmethod
    def of(
        cls, result: Snapshot, table: Dataset | None = None, progress: Callable[[float], None] | None = None
    ) -> "FoldNetworks":
        """Each is fitted as `result` was, at its scale and with a shorter budget.

        Variables that were picked for their association with a target flatter its predictions. Given the `table` that
        they came from, each fold picks its own, and the networks then serve that target alone.
        """
        updates = min(max(_FOLD_UPDATES * result.data.p, 10**6), 2 * 10**7)
        scale = result.scale if result.model_spec.takes_prior else result.settings.scale
        settings = replace(result.held_settings, scale=scale, seconds=None, updates=updates, runs=None, cycles=None)
        data = result.data
        if table:
            pool = settings.variables if isinstance(settings.variables, tuple) else None
            data = prepare(table, replace(settings, associated_with=None, variables=pool and (*pool, *data.names)))
        fold, networks = deal_folds(np.zeros(data.n), FOLDS, settings.seed), []
        for k in range(fold.max() + 1):
            if progress:
                progress(k / FOLDS)
            training, places = data.take(fold != k), list(range(data.p))
            barred: list[tuple[str, str]] = []
            if table:
                target = target_place(data, settings.associated_with)
                places, barred = _most_associated(training, target, result.data.p)
            training = training.select(places)
            names = set(training.names)
            kept: dict[str, Any] = {
                kind: [pair for pair in getattr(settings, kind) if set(pair) <= names]
                for kind in ("required", "forbidden", "start")
            }
            kept["forbidden"] += still_barred(barred, kept["required"] + kept["start"])
            kept["tiers"] = [[name for name in tier if name in names] for tier in settings.tiers]
            run = Sampling(training, replace(settings, **kept))
            run.finish(lambda run: run.converged)
            networks.append((places, run.snapshot(resumable=False).graphs))
        return cls(data, fold, networks)

    def assess(self, target: str) -> Assessment | NumberAssessment | None:
        """Predict each sample's target from the network that did not see it."""
        data, place = self.data, target_place(self.data, target)
        forecasts = []
        for k, (places, graphs) in enumerate(self.networks):
            training, held = (data.select(places).take(rows) for rows in (self.fold != k, self.fold == k))
            forecasts.append(forecast_for(training, graphs, places.index(place), held.values, held.covariates, []))
        joined = type(forecasts[0])._make(map(np.concatenate, zip(*forecasts, strict=True)))
        return assess(data, place, joined, data.values[place, np.argsort(self.fold, kind="stable")])


def _most_associated(data: Prepared, target: int, count: int) -> tuple[list[int], list[tuple[str, str]]]:
    """The places of the target and its best partners, and the pairs that get no edge, as in `Prepared.barred`."""
    evidence = association(data.values, data.values[target], data.ordered, data.ordered[target], data.covariates)
    evidence[target] = np.inf
    places = np.argsort(-evidence, kind="stable")[:count]
    doubtful = 1 + np.flatnonzero(by_chance(evidence[places[1:]], data.p - 1))
    pairs = places[barred_pairs(data.values[places], data.ordered[places], 0, doubtful, data.covariates)]
    return places.tolist(), [(data.names[a], data.names[b]) for a, b in pairs]
