"""The columns that stand for predictors in a regression, made alike for the training rows and for new ones."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from bfviz.analysis.partial import regress
from bfviz.data import Prepared
from bfviz.engine.neighbours import columns_of
from bfviz.engine.scores.regression import BEND, products_of

IMPUTING_SWEEPS = 8  # enough for the draws of neighbouring missing cells to forget that they started at the mean

Pair = tuple[int, int]


class Features:
    """Members are the places of variables and then, from p on, of the covariates' columns.

    A missing training cell is drawn once, with a fixed seed, from its regression on its `neighbours`.
    """

    def __init__(self, data: Prepared, neighbours: np.ndarray) -> None:
        self.data, self.neighbours = data, neighbours
        self._known: dict[tuple[int, bool], tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def training(self, members: Sequence[int], curved: Collection[int], products: Sequence[Pair] = ()) -> np.ndarray:
        """(columns, n), complete. The `curved` members have more columns, to bend by, and `products` come last."""
        blocks = [self._block(member, member in curved)[0] for member in members]
        blocks += [products_of(self.training([a], ()), self.training([b], ())) for a, b in products]
        return np.vstack([np.empty((0, self.data.n)), *blocks])

    def new(
        self, members: Sequence[int], curved: Collection[int], products: Sequence[Pair], table: np.ndarray
    ) -> np.ndarray:
        """The same columns for new samples, from their values with their covariates below."""
        blocks = [np.empty((0, table.shape[1]))]
        for member in members:
            _, mean, spread = self._block(member, member in curved)
            blocks.append((self._raw(member, member in curved, table[member]) - mean) / spread)
        blocks += [products_of(self.new([a], (), (), table), self.new([b], (), (), table)) for a, b in products]
        return np.vstack(blocks)

    def _block(self, member: int, curved: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if (member, curved) not in self._known:
            data = self.data
            values = data.values[member] if member < data.p else data.covariates[member - data.p]
            block, gaps = self._raw(member, curved, values), np.isnan(values)
            if gaps.any():  # The design's columns are these, adjusted and scaled, and a regression undoes that.
                own = self._imputed[data.design.first[member] : data.design.first[member + 1]]
                basis = np.vstack([np.ones(data.n), own, data.covariates]).T
                block[:, gaps] = (basis[gaps] @ np.linalg.lstsq(basis[~gaps], block[:, ~gaps].T)[0]).T
            mean, spread = block.mean(axis=1, keepdims=True), block.std(axis=1, keepdims=True)
            spread[spread < 1e-9] = np.inf
            self._known[member, curved] = (block - mean) / spread, mean, spread
        return self._known[member, curved]

    def _raw(self, member: int, curved: bool, values: np.ndarray) -> np.ndarray:
        data = self.data
        if member >= data.p or (data.ordered[member] and not curved):
            return np.array([values])
        if not data.levels[member]:
            return np.array([values, np.abs(values + BEND), np.abs(values - BEND)])
        # These are indicators of the levels, which also serve a new value that lies between two of them.
        scores = data.codings[member].level_scores
        return np.array([np.interp(values, scores, row) for row in np.eye(len(scores))[1:]])

    @cached_property
    def _imputed(self) -> np.ndarray:
        design, rng = self.data.design, np.random.default_rng(0)
        gaps, table = np.isnan(design.columns), np.nan_to_num(design.columns)
        incomplete = np.flatnonzero(gaps.any(axis=1))
        around = np.repeat(columns_of(self.neighbours, design.first), design.widths, axis=0)[incomplete]
        slopes, left, _ = regress(design, incomplete, around)
        rows = [np.flatnonzero(gaps[column]) for column in incomplete]
        for _ in range(IMPUTING_SWEEPS):
            for i, column in enumerate(incomplete):
                noise = np.sqrt(left[i]) * rng.normal(size=len(rows[i]))
                table[column, rows[i]] = slopes[i] @ table[around[i, :, None], rows[i]] + noise
        return table
