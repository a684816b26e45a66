"""Predicting a variable from its neighbours under the regression score: a number linearly, and levels logistically.

A new sample that lacks a neighbour is predicted from that neighbour's own neighbours in its place, and so on outward.
Each set of predictors that arises gets its own regression on the training rows, so probabilities stay calibrated.
"""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from bfviz.analysis.features import Features, Pair
from bfviz.analysis.forecasts import LevelForecast, NumberForecast
from bfviz.data import Prepared
from bfviz.engine.logistic import SLOPE_PRECISION, fit_logistic, level_scores
from bfviz.engine.neighbours import MOST_COLUMNS, ROWS_A_COLUMN, neighbours_of

MOST_GRAPHS = 16  # Predictions are averaged over this many of the sampled graphs, evenly spaced.
ROWS_FOR_GAPS = 10_000  # New samples may lack predictors in thousands of ways, so each way is fitted on this many rows.
CURVE_CHARGE = 6.0  # A curve must gain this much in deviance, beyond the Bayesian information criterion's charge.
MOST_PRODUCTS = 8  # of two neighbours, that are tried. Each is charged as a curve is, and for the choice among pairs.

Predictors = tuple[int, ...]  # places of variables, and then from p on, of the covariates' columns


class RegressionPredictor:
    """Predicts the variable at `target` from `graphs`, which are sampled graphs as (edges, 2) arrays."""

    def __init__(self, data: Prepared, graphs: Sequence[np.ndarray], target: int) -> None:
        self.data, self.target = data, target
        self.graphs = [graphs[i] for i in np.unique(np.linspace(0, len(graphs) - 1, MOST_GRAPHS).astype(int))]
        pairs, times = np.unique(np.sort(np.concatenate(graphs), axis=1), axis=0, return_counts=True)
        self.neighbours = neighbours_of(pairs, times / len(graphs), data.design.widths, data.design.n)
        self.features = Features(data, self.neighbours)
        self.rows = np.flatnonzero(~np.isnan(data.values[target]))
        self.weights = np.ones(data.n) if data.weights is None else data.weights / np.mean(data.weights**2)

    def numbers(self, values: np.ndarray, covariates: np.ndarray) -> NumberForecast:
        """The distribution of the target's score in each new sample, from (p, m) values and (k, m) covariates."""
        mean, square, freedom = np.zeros((3, values.shape[1]))
        for rows, share, known, new, training in self._regressions(values, covariates):
            weights, response = self.weights[training], self.data.values[self.target, training]
            known, new = (np.vstack([np.ones(table.shape[1]), table]) for table in (known, new))
            ridge = np.diag(np.r_[0, np.full(len(known) - 1, SLOPE_PRECISION)])
            inverse = np.linalg.inv((known * weights) @ known.T + ridge)
            slopes = inverse @ (known @ (weights * response))
            free = max(weights.sum() - len(known), 1)
            variance = weights @ (response - slopes @ known) ** 2 / free * (1 + ((inverse @ new) * new).sum(axis=0))
            mean[rows] += share * (slopes @ new)
            square[rows] += share * (variance + (slopes @ new) ** 2)
            freedom[rows] += share * free
        return NumberForecast(mean, np.sqrt(np.maximum(square - mean**2, 1e-12)), freedom)

    def levels(self, values: np.ndarray, covariates: np.ndarray) -> LevelForecast:
        """The probability of each of the target's levels in each new sample."""
        count, codes = int(self.data.levels[self.target]), self.data.level_codes(self.target)
        scores = level_scores(count, bool(self.data.ordered[self.target]))
        mean, square = np.zeros((2, values.shape[1], count))
        for rows, share, known, new, training in self._regressions(values, covariates):
            model = fit_logistic(known, codes[training], scores, self.weights[training])
            probabilities = model.probabilities(new).T
            mean[rows] += share * probabilities
            square[rows] += share * (model.variances(new).T + probabilities**2)
        return LevelForecast(mean, np.maximum(square - mean**2, 0))

    def _regressions(
        self, values: np.ndarray, covariates: np.ndarray
    ) -> Iterator[tuple[np.ndarray, float, np.ndarray, np.ndarray, np.ndarray]]:
        """Some new rows, the regression's share in their prediction, its training and new features, and its rows."""
        table = np.vstack([values, covariates])
        known = ~np.isnan(table)
        known[self.target] = False
        usual = self._usual
        sampled = Counter(self._fitting(graph[graph[:, ::-1] == self.target].tolist()) for graph in self.graphs)
        whole = known[[*usual, *{v for members in sampled for v in members}]].all(axis=0)
        served: dict[tuple[Predictors, float, bool], list[int]] = {}
        patterns, pattern_of = np.unique(np.packbits(known, axis=0).T, axis=0, return_inverse=True)
        order = np.argsort(pattern_of.ravel(), kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(pattern_of.ravel()[order])) + 1) if len(patterns) else []:
            held = known[:, rows[0]]
            adjusted = tuple((self.data.p + np.flatnonzero(held[self.data.p :])).tolist())
            choices = sampled if whole[rows[0]] else Counter([self._blanket(held)])
            for members, times in choices.items():
                key = (members + adjusted, times / choices.total(), bool(held[list(usual)].all()))
                served.setdefault(key, []).extend(rows)
        for (members, share, complete), places in served.items():
            training = self.rows if complete else self.rows[:: -(-len(self.rows) // ROWS_FOR_GAPS)]
            terms = members, self._curved.intersection(members), [ab for ab in self._products if {*ab} <= {*members}]
            features = self.features.training(*terms), self.features.new(*terms, table[:, places])
            yield np.array(places), share, features[0][:, training], features[1], training

    def _blanket(self, known: np.ndarray) -> Predictors:
        """The known variables that the target reaches through unknown ones alone."""
        seen, waiting = {self.target}, deque([self.target])
        found: list[int] = []
        while waiting and len(found) < MOST_COLUMNS:
            for other in self._adjacent[waiting.popleft()]:
                if other not in seen:
                    seen.add(other)
                    (found if known[other] else waiting).append(other)
        return self._fitting(found)

    @cached_property
    def _adjacent(self) -> list[list[int]]:
        return [[other for other in row if other >= 0] for row in self.neighbours.tolist()]

    def _fitting(self, members: list[int]) -> Predictors:
        """The first of these variables, as many as the training rows can bear."""
        room = max(len(self.rows) / ROWS_A_COLUMN, 1)
        return tuple(sorted(members[: np.searchsorted(np.cumsum(self.data.design.widths[members]), room, "right")]))

    @cached_property
    def _usual(self) -> Predictors:
        """The target's predictors when nothing is missing."""
        return self._blanket(np.arange(self.data.p) != self.target)

    @cached_property
    def _curved(self) -> set[int]:
        """The target's neighbours whose effect on it clearly bends."""
        curved: set[int] = set()
        for member in self._usual:
            room = len(self.rows) > ROWS_A_COLUMN * (len(self._usual) + len(self.data.covariates) + 2 * len(curved) + 8)
            if not room or not self.data.design.curve_widths[member]:
                continue
            if self._gain(self._left(curved), self._left(curved | {member})) > CURVE_CHARGE:
                curved.add(member)
        return curved

    @cached_property
    def _products(self) -> list[Pair]:
        """The pairs of the target's neighbours, or of one and a covariate, whose product clearly bears on it."""
        before, pairs = self._left(self._curved), list(combinations(self._usual, 2))
        for weights in self.data.design.moderators:
            columns = self.data.p + np.flatnonzero(weights.any(axis=0))
            pairs += [(v, column) for v in self._usual for column in columns.tolist()]

        def promise(pair: Pair) -> float:
            product = self.features.training((), (), [pair])[:, self.rows]
            return float(((product @ before[0]) ** 2).sum() / max((product**2).sum(), 1e-9))

        products: list[Pair] = []
        for pair in sorted(pairs, key=promise, reverse=True)[:MOST_PRODUCTS]:
            after = self._left(self._curved, [*products, pair])
            room = len(self.rows) > ROWS_A_COLUMN * after[1]
            if not room or self._gain(before, after) <= CURVE_CHARGE + 2 * np.log(len(pairs)):
                break
            products, before = [*products, pair], after
        return products

    def _left(self, curved: set[int], products: Sequence[Pair] = ()) -> tuple[np.ndarray, int]:
        """The residuals of the target's linear regression with these terms, and its number of columns."""
        members = (*self._usual, *range(self.data.p, self.data.p + len(self.data.covariates)))
        response = self.features.training((self.target,), set())[:, self.rows].T
        table = np.c_[np.ones(len(self.rows)), self.features.training(members, curved, products)[:, self.rows].T]
        return response - table @ np.linalg.lstsq(table, response)[0], table.shape[1]

    def _gain(self, narrow: tuple[np.ndarray, int], wide: tuple[np.ndarray, int]) -> float:
        """The deviance that the wider of two regressions saves, less the Bayesian information criterion's charge."""
        n, width = wide[0].shape
        before, after = (np.linalg.slogdet(left.T @ left + 1e-9 * np.eye(width))[1] for left, _ in (narrow, wide))
        return float((n - wide[1]) * (before - after) - (wide[1] - narrow[1]) * width * np.log(n))
