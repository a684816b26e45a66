"""Predicting any variable from a fitted network, with intervals (after Joshi 2010, sections 4.10 and 5.2.3)."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bfviz.analysis import new_rows as reading
from bfviz.analysis.assessment import Assessment, NumberAssessment
from bfviz.analysis.effects import block_effects
from bfviz.analysis.forecasts import TAILS, LevelForecast, NumberForecast
from bfviz.analysis.regression_predictor import RegressionPredictor
from bfviz.data import Dataset, Prepared
from bfviz.data.choosing import place_of
from bfviz.data.coding import absent, automatic_levels
from bfviz.data.contingency import cross, g_squared
from bfviz.engine.mcmc.graphs import Graphs
from bfviz.engine.neighbours import columns_of
from bfviz.engine.predict import Tables
from bfviz.errors import InputError
from bfviz.io.dataset import counted, listed
from bfviz.notes import Level, Note, findings
from bfviz.priors import log_bayes_factor
from bfviz.runs.snapshot import Snapshot

TABLE_DRAWS = 48  # of a graph with its tables, which show how unsure a probability is
_TITLES = {"probability_low": "Probability, low", "probability_high": "Probability, high"}

Forecast = LevelForecast | NumberForecast


@dataclass(frozen=True, eq=False)
class Prediction:
    """One variable, predicted for each of some new samples."""

    data: Prepared  # that the network was fitted to
    place: int  # of the target
    rows: Dataset
    forecast: Forecast
    truth: np.ndarray  # the target, where the new samples hold it, like a row of `data.values`
    notes: list[Note]

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """A column for each level of the target, or for some equally common ranges of a number."""
        return self._indexed(probabilities_of(self.data, self.place, self.forecast))

    @cached_property
    def table(self) -> pd.DataFrame:
        """See `Result.predict`."""
        forecast, coding = self.forecast, self.data.codings[self.place]
        if isinstance(forecast, NumberForecast):
            return self._indexed(numbers_of(self.data, self.place, forecast))
        labels, best = self.probabilities.columns, forecast.probabilities.argmax(axis=1)
        columns = {"predicted": labels[best]}
        if coding.ordered and len(labels) > 2:
            columns |= {"low": labels[forecast.quantile(TAILS[0])], "high": labels[forecast.quantile(TAILS[1])]}
            if coding.kind == "number":
                columns["mean"] = forecast.probabilities @ coding.points
        columns["probability"] = forecast.probabilities.max(axis=1)
        columns["probability_low"], columns["probability_high"] = forecast.interval(best)
        return self._indexed(pd.DataFrame(columns))

    @cached_property
    def assessment(self) -> Assessment | NumberAssessment | None:
        """How good the predictions are, if the new samples hold the target too."""
        written = self.rows.frame.get(self.data.names[self.place])
        changed = self.data.ranking or self.data.is_share(self.place)
        as_measured = written is not None and written.dtype.kind in "fiu" and not changed
        return assess(self.data, self.place, self.forecast, self.truth, written.to_numpy() if as_measured else None)

    def by_sample(self) -> pd.DataFrame:
        """As a table to hand on: what names each sample, the prediction, and the probability of each level.

        A blank row of the file keeps its place, so that the table can be pasted beside it.
        """
        table = self.table.rename(columns=lambda name: _TITLES.get(name, name.capitalize()))
        parts = [reading.identifiers(self.rows, self.data), table]
        if isinstance(self.forecast, LevelForecast):
            parts[1:] = table.iloc[:, :1], self.probabilities.rename(columns="P({})".format), table.iloc[:, 1:]
        numbers = reading.row_numbers(self.rows)
        whole = pd.concat([part.set_axis(numbers) for part in parts], axis=1)
        if len(numbers) and numbers[-1] > len(numbers):
            whole = whole.convert_dtypes(convert_floating=False).reindex(np.arange(1, numbers[-1] + 1))
        return whole.reset_index(drop=True)

    def warn(self) -> None:
        """Raise the findings as warnings in the code that called a result's method."""
        for note in findings(self.notes):
            warnings.warn(note, stacklevel=4)

    def _indexed(self, table: pd.DataFrame) -> pd.DataFrame:
        table = table.set_axis(reading.index_of(self.rows))
        table.attrs["notes"] = self.notes
        return table


def predict(data: Prepared, graphs: Graphs, new_rows: Any, target: str, intervals: bool = True) -> Prediction:
    """Average over `graphs`. Without `intervals`, which take longer for tables, probabilities are taken as certain."""
    place = target_place(data, target)
    rows = reading.as_dataset(new_rows, data)
    known = data.names[place] in rows.frame.columns
    asked = [i for i in range(data.p) if known or i != place]
    values = np.full((data.p, len(rows.frame)), np.nan if data.gaussian else -1, data.values.dtype)
    values[asked], notes = data.select(asked).encode(rows)
    if blank := int(absent(np.delete(values, place, axis=0)).all(axis=0).sum()):
        fact = f"No predictor is known for {counted(blank, 'sample')}, so they get the overall distribution."
        notes.append(Note("no_predictors", fact))
    if data.ranking and not data.levels[place] and data.codings[place].points[-1] <= 1:
        notes.append(Note("ranks", "The values were ranked within each sample, so the predictions are ranks too."))
    if data.is_share(place):
        notes.append(Note("amounts", "The shares were turned into amounts, so the predictions are amounts too."))
    found = forecast_for(data, graphs, place, values, _covariates(data, rows, notes), notes, intervals)
    return Prediction(data, place, rows, found, values[place], notes)


def predict_values(data: Prepared, graphs: Graphs, new_rows: Any, target: str) -> pd.DataFrame:
    """See `Result.predict`."""
    prediction = predict(data, graphs, new_rows, target)
    prediction.warn()
    return prediction.table


def predict_proba(data: Prepared, graphs: Graphs | np.ndarray, new_rows: Any, target: str) -> pd.DataFrame:
    """See `Result.predict_proba`. An array of `graphs` holds their parents."""
    prediction = predict(data, _as_graphs(graphs), new_rows, target, intervals=False)
    prediction.warn()
    return prediction.probabilities


def score(data: Prepared, graphs: Graphs | np.ndarray, new_rows: Any, target: str) -> tuple[pd.DataFrame, Any]:
    """The probabilities, and how good they are if the new samples hold the target too."""
    prediction = predict(data, _as_graphs(graphs), new_rows, target, intervals=False)
    return prediction.probabilities, prediction.assessment


def forecast_for(
    data: Prepared,
    graphs: Graphs,
    place: int,
    values: np.ndarray,
    covariates: np.ndarray,
    notes: list[Note],
    intervals: bool = False,
) -> Forecast:
    """The distribution of the variable at `place` in samples whose `values` and `covariates` are like the data's."""
    if data.gaussian:
        predictor = RegressionPredictor(data, list(graphs), place)
        return (predictor.levels if data.levels[place] else predictor.numbers)(values, covariates)
    parents = graphs.parents
    assert parents is not None, "Every model of tables gives its graphs as parents."

    def from_tables(tables: Tables, parents: np.ndarray) -> np.ndarray:
        # That a cell is missing is nothing to predict.
        shares = tables.predict(parents, values, place)[:, : len(data.codings[place].values())]
        return shares / shares.sum(axis=1, keepdims=True)

    mean = from_tables(tables := Tables(data.values, data.levels), parents)
    if not tables.exact:
        fact = "So many linked predictors are missing that the sum over them is approximate."
        notes.append(Note("approximate", fact, level=Level.FINDING))
    variances, rng = np.zeros(mean.shape), np.random.default_rng(0)
    for number in np.linspace(0, len(parents) - 1, TABLE_DRAWS * intervals).astype(int):
        variances += (from_tables(tables.drawn(rng), parents[[number]]) - mean) ** 2 / TABLE_DRAWS
    return LevelForecast(mean, variances)


def probabilities_of(data: Prepared, place: int, forecast: Forecast) -> pd.DataFrame:
    """Named as the data named the levels."""
    coding = data.codings[place]
    if isinstance(forecast, LevelForecast):
        return pd.DataFrame(forecast.probabilities, columns=coding.values())
    count = automatic_levels(data.n)
    cuts, first = np.unique(data.decode(place, ndtri(np.arange(1, count) / count)), return_index=True)
    labels = [f"{low:.6g} to {high:.6g}" for low, high in pairwise([coding.points[0], *cuts, coding.points[-1]])]
    return pd.DataFrame(forecast.between(ndtri((first + 1) / count)), columns=labels)


def numbers_of(data: Prepared, place: int, forecast: NumberForecast) -> pd.DataFrame:
    """The median and the 95% interval, in the variable's own units."""
    shares = {"predicted": 0.5, "low": TAILS[0], "high": TAILS[1]}
    return pd.DataFrame({name: data.decode(place, forecast.quantile(share)) for name, share in shares.items()})


def assess(
    data: Prepared, place: int, forecast: Forecast, truth: np.ndarray, measured: np.ndarray | None = None
) -> Assessment | NumberAssessment | None:
    """Against `truth`, which is like a row of `data.values`. A number's `measured` values are used if given."""
    if isinstance(forecast, NumberForecast):
        known = ~np.isnan(truth)
        observed = data.decode(place, truth) if measured is None else measured
        table = numbers_of(data, place, forecast).assign(observed=observed)[known]
        return NumberAssessment(table, float(data.decode(place, np.zeros(1))[0])) if known.any() else None
    probabilities = probabilities_of(data, place, forecast)
    codes, fitted = data.level_codes(place, truth), data.level_codes(place)
    known = (codes >= 0) & (codes < probabilities.shape[1])
    majority = np.argmax([np.sum(fitted == level) for level in range(probabilities.shape[1])])
    return Assessment(probabilities[known], codes[known], int(majority)) if known.any() else None


def predictive_cliques(result: Snapshot, target: str, cliques: Iterable[tuple[str, ...]] | None = None) -> pd.DataFrame:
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
    """Where the variable to predict stands. Raises `InputError` if this network cannot predict it."""
    if data.transformed:
        kind, remedy = (
            ("over time", "series=False") if data.transformed == "series" else ("within subjects", 'repeats="merge"')
        )
        raise InputError(
            f"This network is of changes {kind}, which say nothing of one row's values. "
            f"To predict those, fit again with {remedy}."
        )
    if str(target) in data.adjusted_for:
        raise InputError(
            f"{target} is held fixed, so it is not in the network. To predict it, take it out of adjust_for."
        )
    return place_of(data.names, str(target), "target")


def _as_graphs(graphs: Graphs | np.ndarray) -> Graphs:
    return graphs if isinstance(graphs, Graphs) else Graphs(parents=graphs)


def _covariates(data: Prepared, rows: Dataset, notes: list[Note]) -> np.ndarray:
    """The new samples' covariates, with NaN where one is not known, so that the prediction does without it."""
    covariates, start, lacking = data.encode_covariates(rows), 0, []
    for covariate in data.adjustments:
        block, joint = np.split(covariates[start : start + covariate.span], [covariate.width])
        if (unknown := ~block.any(axis=0)).any():
            block[:, unknown] = np.nan
            lacking.append(covariate.name)
        joint[:, np.isnan(covariates[: start + covariate.width]).any(axis=0)] = np.nan
        start += covariate.span
    if lacking:
        fact = f"Where {listed(lacking)} is missing, or has a level that was not seen, the prediction does without it."
        notes.append(Note("lacking_covariates", fact, lacking, Level.FINDING))
    return covariates


def _joint_test(data: Prepared, target: int, others: list[int]) -> tuple[float, int, int]:
    """Z, d and n for the target against the others' combinations, on the rows that hold them all."""
    if data.gaussian:
        one, rest, none = (columns_of(np.array([each]), data.design.first) for each in ([target], others, [-1]))
        test = block_effects(data.design, np.array([[target, others[0]]]), one, rest, none)
        return float(test.z[0]), int(test.df[0]), int(test.n[0])
    codes = data.values[[target, *others]]
    codes = codes[:, (codes >= 0).all(axis=0)]
    combined = np.unique(np.ravel_multi_index(tuple(codes[1:]), data.levels[others]), return_inverse=True)[1]
    df = int(data.levels[target] - 1) * (math.prod(data.levels[others].tolist()) - 1)
    return g_squared(cross(codes[:1], combined)).item(), df, codes.shape[1]
