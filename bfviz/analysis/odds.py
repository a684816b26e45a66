"""Log odds ratios, from the logistic regression of a variable's levels on its neighbours and the covariates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bfviz.data import Prepared
from bfviz.data.coding import absent
from bfviz.data.covariates import without_joint_terms
from bfviz.engine.logistic import SLOPE_PRECISION, fit_logistic, level_scores
from bfviz.engine.neighbours import columns_of, count

ONE_STEP_REACH = 0.7  # One Newton step from the fit without a pair finds a log odds ratio below this, but not above.
ROWS_KEPT = 0.8  # More neighbours are held fixed only if this share of the complete rows remains.
_ALL_ROWS = slice(None)
_FILLING_ROUNDS = 2


class LogOdds(NamedTuple):
    """Arrays with an entry for each pair."""

    estimate: np.ndarray
    variance: np.ndarray


def log_odds_ratios(
    data: Prepared,
    neighbours: np.ndarray,
    pairs: np.ndarray,
    rows: np.ndarray | slice = _ALL_ROWS,
    thorough: bool = False,
    fill: bool = False,
) -> LogOdds:
    """For pairs whose ends have an order, and of which at least one has levels.

    The ratio compares each level with the one below, or for a number one standard deviation more. The end with fewer
    levels, or else with fewer neighbours, is regressed on the other. To be `thorough`, an edge is seen from the end
    with more, as in a study of a disease, unless their gaps cost many rows. Only these `rows` are used. Those that lack
    a neighbour are left out, unless it is to `fill` the gap from the other neighbours.
    """
    cost = np.where(data.levels > 0, data.levels * data.p + count(neighbours), np.inf)
    responses, partners = np.where(cost[pairs[:, :1]] <= cost[pairs[:, 1:]], pairs, pairs[:, ::-1]).T
    if thorough:
        complete = np.r_[1 - absent(data.values).mean(axis=1), 1][neighbours].prod(axis=1)
        linked = (neighbours[responses] == partners[:, None]).any(axis=1) & (data.levels[partners] == 2)
        turned = linked & (complete[partners] >= ROWS_KEPT * complete[responses])
        responses, partners = np.where(turned, [partners, responses], [responses, partners])
    columns, first, units = _predictors(data)
    columns, weights = columns[:, rows], None if data.weights is None else data.weights[rows]
    covariates = first[-1] + np.flatnonzero(np.ptp(columns[first[-1] :], axis=1))
    estimate, variance = np.zeros(len(pairs)), np.zeros(len(pairs))
    order = np.argsort(responses, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(responses[order])) + 1) if len(pairs) else []:
        response = responses[places[0]]
        held = columns_of(np.sort(neighbours[response])[None], first)[0]
        scores = level_scores(data.levels[response], ordered=True)
        regression = _Regression(columns, data.level_codes(response)[rows], scores, weights, fill)
        estimate[places], variance[places] = regression.slopes(
            np.r_[held[held >= 0], covariates], first[partners[places]], units[partners[places]]
        )
    return LogOdds(estimate, variance)


def _predictors(data: Prepared) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Standardised columns, with the covariates last; each variable's first column; and one step in each variable.

    The covariates are not taken out of the others, as they are for correlations, so that rows stay comparable.
    Their joint terms are left out, as a logistic regression levels off of itself.
    """
    design = data.design
    plain = replace(design, covariates=design.covariates[:0]) if len(data.covariates) else design
    covariates = without_joint_terms(data.adjustments, data.covariates)
    spread = covariates.std(axis=1, keepdims=True)
    covariates = (covariates - covariates.mean(axis=1, keepdims=True)) / np.where(spread, spread, 1)
    leading = plain.columns[design.first[:-1]]
    gap = np.nan_to_num(np.fmax.reduce(leading, axis=1) - np.fmin.reduce(leading, axis=1))
    return np.vstack([plain.columns, covariates]), design.first, np.where(data.levels == 2, gap, 1.0)


class _Regression:
    """One variable with ordered levels, on the rows that hold it."""

    def __init__(
        self, columns: np.ndarray, codes: np.ndarray, scores: np.ndarray, weights: np.ndarray | None, fill: bool
    ) -> None:
        self.columns, self.codes, self.scores, self.fill = columns, codes, scores, fill
        self.weights = np.ones(len(codes)) if weights is None else weights * weights.sum() / (weights @ weights)

    def slopes(self, held: np.ndarray, asked: np.ndarray, units: np.ndarray) -> LogOdds:
        """The slope of each `asked` column for one of its `units`, given the `held` ones."""
        features = _filled(self.columns[held]) if self.fill else self.columns[held]
        rows = (self.codes >= 0) & ~np.isnan(features).any(axis=0)
        features, codes, weights = features[:, rows], self.codes[rows], self.weights[rows]
        model = fit_logistic(features, codes, self.scores, weights)
        fitted = model.probabilities(features)
        expected = self.scores[:, 0] @ fitted
        with_levels = weights * fitted * (self.scores - expected)  # each row's covariance of its score with each level
        spread, intercepts = self.scores[:, 0] @ with_levels, len(fitted) - 1
        others = np.nan_to_num(self.columns[asked][:, rows])
        overlap = others @ np.vstack([with_levels[1:], spread * features]).T
        information = others**2 @ spread - ((overlap @ model.covariance) * overlap).sum(axis=1) + SLOPE_PRECISION
        estimate, variance = others @ (weights * (codes - expected)) / information, 1 / information
        for place, column in enumerate(asked):
            if column in held:
                at = held.tolist().index(column)
                estimate[place], variance[place] = model.slopes[0, at], model.covariance.diagonal()[intercepts + at]
            elif abs(estimate[place] * units[place]) > ONE_STEP_REACH:
                alone = self.slopes(np.r_[held, column], asked[[place]], np.ones(1))
                estimate[place], variance[place] = alone.estimate[0], alone.variance[0]
        return LogOdds(estimate * units, np.where(units > 0, variance * units**2, np.inf))


def _filled(features: np.ndarray) -> np.ndarray:
    """Each missing cell is predicted from the rest of its row, by a few rounds of regression."""
    missing = np.isnan(features)
    means = np.nansum(features, axis=1, keepdims=True) / (~missing).sum(axis=1, keepdims=True).clip(1)
    centred = np.where(missing, 0, features - means)
    for place in np.tile(np.flatnonzero(missing.any(axis=1)), _FILLING_ROUNDS):
        others, gaps = np.delete(centred, place, axis=0), missing[place]
        known = others[:, ~gaps]
        slopes = np.linalg.solve(known @ known.T + np.eye(len(known)), known @ centred[place, ~gaps])
        centred[place, gaps] = slopes @ others[:, gaps]
    return centred + means
