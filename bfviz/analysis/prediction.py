"""Predicting any categorical variable from a fitted network (Joshi 2010, sections 4.10 and 5.2.3)."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bfviz.analysis.assessment import Assessment, deal_folds
from bfviz.data import Dataset, Prepared, prepare
from bfviz.data.choosing import association, place_of
from bfviz.data.contingency import cross, g_squared
from bfviz.engine.predict import Tables
from bfviz.errors import InputError
from bfviz.io.dataset import counted
from bfviz.priors import log_bayes_factor
from bfviz.runs.sampling import Sampling

if TYPE_CHECKING:
    from bfviz.result import Result

FOLDS = 5
_FOLD_UPDATES = 40_000  # for each variable, in each fold's network


def predict_proba(data: Prepared, graphs: np.ndarray, new_rows: Any, target: str) -> pd.DataFrame:
    """A row for each new sample, and a column for each of the target's levels. Notes are in `.attrs["notes"]`."""
    out = score(data, graphs, new_rows, target)[0]
    for note in out.attrs["notes"]:
        if "not seen" in note or "approximate" in note:
            warnings.warn(note, stacklevel=3)
    return out


def score(data: Prepared, graphs: np.ndarray, new_rows: Any, target: str) -> tuple[pd.DataFrame, Assessment | None]:
    """The probabilities, and how good they are if the new samples hold the target too."""
    place = target_place(data, target)
    rows = _as_dataset(new_rows, data)
    known = data.names[place] in rows.frame.columns
    asked = [i for i in range(data.p) if known or i != place]
    values = np.full((data.p, len(rows.frame)), -1, np.int8)
    values[asked], notes = _part(data, asked).encode(rows)
    tables = Tables(data.values, data.levels)
    out = _labelled(data, place, tables.predict(graphs, values, place)).set_axis(rows.frame.index)
    if blank := int((np.delete(values, place, axis=0) < 0).all(axis=0).sum()):
        notes.append(f"No predictor is known for {counted(blank, 'sample')}, so they get the overall shares.")
    if not tables.exact:
        notes.append("So many linked predictors are missing that the sum over them is approximate.")
    out.attrs["notes"] = notes
    return out, _assess(data, place, out, values[place])


def by_sample(probabilities: pd.DataFrame) -> pd.DataFrame:
    """As a table to hand on: each sample's name or number, its most probable level, and the probabilities."""
    table, index = probabilities.rename(columns="P({})".format), probabilities.index
    table.insert(0, "Predicted", probabilities.idxmax(axis=1).astype(str).to_numpy())
    table.insert(0, "Sample", index + 1 if isinstance(index, pd.RangeIndex) else index)
    return table


@dataclass(frozen=True, eq=False)
class FoldNetworks:
    """A network for each fold, fitted without that fold's samples."""

    data: Prepared
    fold: np.ndarray
    networks: list[tuple[list[int], np.ndarray]]  # its variables' places in `data`, and its sampled graphs

    @classmethod
    def of(
        cls, result: "Result", table: Dataset | None = None, progress: Callable[[float], None] | None = None
    ) -> "FoldNetworks":
        """Each is fitted as `result` was, at its scale and with a shorter budget.

        Variables that were picked for their association with a target flatter its predictions. Given the `table` that
        they came from, each fold picks its own, and the networks then serve that target alone.
        """
        updates = min(max(_FOLD_UPDATES * result.data.p, 10**6), 2 * 10**7)
        settings = replace(result.settings, scale=result.scale, seconds=None, updates=updates, runs=None, cycles=None)
        data = result.data
        if table:
            pool = settings.variables if isinstance(settings.variables, tuple) else None
            data = prepare(table, replace(settings, associated_with=None, variables=pool and (*pool, *data.names)))
        fold, networks = deal_folds(np.zeros(data.n), FOLDS, settings.seed), []
        for k in range(fold.max() + 1):
            if progress:
                progress(k / FOLDS)
            training = replace(data, values=data.values.compress(fold != k, axis=1))
            places = list(range(data.p))
            if table:
                target = target_place(data, settings.associated_with)
                evidence = association(training.values, training.values[target])
                evidence[target] = np.inf
                places = np.argsort(-evidence, kind="stable")[: result.data.p].tolist()
            training = _part(training, places)
            pairs: dict[str, Any] = {
                kind: [pair for pair in getattr(settings, kind) if set(pair) <= set(training.names)]
                for kind in ("required", "forbidden", "start")
            }
            run = Sampling(training, replace(settings, **pairs))
            run.finish()
            networks.append((places, run.snapshot(resumable=False).graphs.parents))
        return cls(data, fold, networks)

    def assess(self, target: str) -> Assessment | None:
        """Predict each sample's target from the network that did not see it."""
        data, place = self.data, target_place(self.data, target)
        out = np.empty((data.n, data.levels[place]))
        for k, (places, graphs) in enumerate(self.networks):
            values, held = data.values[places], self.fold == k
            tables = Tables(values[:, ~held], data.levels[places])
            out[held] = tables.predict(graphs, values[:, held], places.index(place))
        return _assess(data, place, _labelled(data, place, out), data.values[place])


def predictive_cliques(result: "Result", target: str, cliques: Iterable[tuple[str, ...]] | None = None) -> pd.DataFrame:
    """The target's cliques, ranked by the Bayes factor of the target against their other members taken together.

    The columns are members (the target first), probability, z, df and log_bf. `cliques` are by default those with a
    probability of 0.05 or more.
    """
    data, place = result.data, target_place(result.data, target)
    target = data.names[place]
    probability = dict(zip(map(frozenset, result.cliques.members), result.cliques.probability, strict=True))
    rows = []
    for members in result.cliques.members[result.cliques.probability >= 0.05] if cliques is None else cliques:
        if target in members and len(members) > 1:
            others = sorted(data.names.index(name) for name in members if name != target)
            z, df, n = _joint_test(data, place, others)
            log_bf = log_bayes_factor(z, df, max(n, 1), result.settings.prior, result.scale)
            named = (target, *(data.names[i] for i in others))
            rows.append((named, probability.get(frozenset(members), 0.0), z, df, log_bf))
    table = pd.DataFrame(rows, columns=["members", "probability", "z", "df", "log_bf"])
    return table.sort_values(["log_bf", "members"], ascending=[False, True], ignore_index=True)


def target_place(data: Prepared, target: object) -> int:
    if data.gaussian:
        raise InputError(
            "Prediction needs a categorical network, and this one is Gaussian. "
            'Fit again with data_type "categorical" and the graph, cluster or dag model.'
        )
    return place_of(data.names, str(target), "target")


def _part(data: Prepared, places: list[int]) -> Prepared:
    names, codings = [data.names[i] for i in places], [data.codings[i] for i in places]
    return replace(data, names=names, values=data.values[places], codings=codings)


def _as_dataset(rows: Any, data: Prepared) -> Dataset:
    if isinstance(rows, Dataset):
        return rows
    if isinstance(rows, pd.Series) or isinstance(rows, Mapping) and all(map(pd.api.types.is_scalar, rows.values())):
        rows = [rows]
    if isinstance(rows, list | Mapping | np.ndarray):
        rows = pd.DataFrame(rows)
    return data.read_new(rows)


def _labelled(data: Prepared, place: int, probabilities: np.ndarray) -> pd.DataFrame:
    """Named as the data named the levels. That a cell is missing is nothing to predict."""
    coding = data.codings[place]
    labels: list[Any] = coding.labels[: len(coding.labels) - coding.missing_level]
    if coding.kind == "number":
        labels = [int(point) if point % 1 == 0 else point for point in coding.points]
    kept = probabilities[:, : len(labels)]
    return pd.DataFrame(kept / kept.sum(axis=1, keepdims=True), columns=labels)


def _assess(data: Prepared, place: int, probabilities: pd.DataFrame, truth: np.ndarray) -> Assessment | None:
    known = (truth >= 0) & (truth < probabilities.shape[1])
    majority = np.argmax([np.sum(data.values[place] == level) for level in range(probabilities.shape[1])])
    return Assessment(probabilities[known], truth[known], int(majority)) if known.any() else None


def _joint_test(data: Prepared, target: int, others: list[int]) -> tuple[float, int, int]:
    """Z, d and n for the target against the others' combinations, on the rows that hold them all."""
    codes = data.values[[target, *others]]
    codes = codes[:, (codes >= 0).all(axis=0)]
    combined = np.unique(np.ravel_multi_index(tuple(codes[1:]), data.levels[others]), return_inverse=True)[1]
    df = int(data.levels[target] - 1) * (math.prod(data.levels[others].tolist()) - 1)
    return g_squared(cross(codes[:1], combined)).item(), df, codes.shape[1]
