"""What the regression score knows about a table: each variable as a block of columns, and their correlations.

The test of one variable with another given some more is Wilks' lambda on their blocks. It needs nothing but these
correlations, so it costs the same at any number of rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bfviz.engine.jit import helper, inline
from bfviz.engine.scores.regression_gaps import completed_rows
from bfviz.engine.scores.regression_margins import Margins, make_margins, median_shared_rows, tails_of

ALWAYS_TABULATED = 2048  # Up to this many columns, the table of correlations takes at most 32 MB.
BEND = 0.6  # A number's curve may bend at this normal score and at its negative.
ROWS_A_COLUMN = 8  # A table is short if fewer hold a typical pair. Its missing cells are filled from a sparse model.
_CELLS_AT_ONCE = 250_000  # Temporary arrays of this size stay in the processor's cache.


class Correlations(NamedTuple):
    """The correlations of q columns, as kernels read them through `correlation`."""

    matrix: np.ndarray  # (q, q), or (0, 0) where that would be larger than the data
    factor: np.ndarray  # (q, any): rows of length 1 whose products are the correlations


def _dot(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


dot = helper(_dot, fastmath={"reassoc", "contract"})  # It is free to reorder, so that it can use vector instructions.


@inline
def correlation(correlations: Correlations, i: int, j: int) -> float:
    """The correlation of columns i and j."""
    if len(correlations.matrix):
        return correlations.matrix[i, j]
    return dot(correlations.factor[i], correlations.factor[j])


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """A table as the regression score sees it. Build it with `make_design`; everything else is worked out on use."""

    values: np.ndarray  # (p, rows) with NaN for a missing cell
    levels: np.ndarray  # (p,) the number of values of a discrete variable, and 0 for a continuous one
    ordered: np.ndarray  # (p,)
    covariates: np.ndarray  # (k, rows), complete
    weights: np.ndarray | None  # (rows,) with a mean of 1
    curved: tuple[int, ...] = ()  # Variables whose curves have columns too. These come after all the others.
    held: tuple[tuple[int, int], ...] = ()  # Each of these pairs' `term` is held fixed in the correlations.
    held_columns: np.ndarray | None = None  # (k, rows), which are too
    moderators: tuple[np.ndarray, ...] = ()  # for each named covariate, (any, k) weights that make its own columns
    # Variables that differ only between subjects, or only within them. In the other kind of row they are at their mean,
    # and to fill those gaps from the other variables would leave false links between what they drive.
    one_sided: tuple[int, ...] = ()

    @property
    def p(self) -> int:
        return len(self.values)

    @cached_property
    def widths(self) -> np.ndarray:
        """(p,): how many columns each variable has."""
        return np.where(self.ordered, 1, np.maximum(self.levels - 1, 1))

    @cached_property
    def first(self) -> np.ndarray:
        """(p + 1,): variable v has the columns from `first[v]` up to `first[v + 1]`."""
        return np.r_[0, np.cumsum(self.widths)]

    @cached_property
    def curve_widths(self) -> np.ndarray:
        """(p,): how many more columns would let each variable's effect bend."""
        return np.where(self.levels == 0, 2, np.maximum(self.levels - 1 - self.widths, 0))

    @cached_property
    def curve_first(self) -> np.ndarray:
        """(p + 1,): like `first`, for the columns of the curves."""
        return self.first[-1] + np.r_[0, np.cumsum(self.curve_widths * np.isin(np.arange(self.p), self.curved))]

    @cached_property
    def columns(self) -> np.ndarray:
        """(q, rows): every block, with the covariates taken out and then standardised. Missing cells stay NaN."""
        columns = np.empty((self.curve_first[-1], self.values.shape[1]))
        for v, (start, width) in enumerate(zip(self.first, self.widths, strict=False)):
            columns[start : start + width] = self.values[v] if width == 1 else _indicators(self.values[v], width)
        for v in self.curved:
            columns[self.curve_first[v] : self.curve_first[v + 1]] = self.curve(v)
        self.standardise(columns)
        for v in self.one_sided:
            share = np.average(~np.isnan(self.values[v]), weights=self.weights)
            for block in (columns[slice(*ends[v : v + 2])] for ends in (self.first, self.curve_first)):
                block[:] = np.nan_to_num(block) / np.sqrt(max(share, 1e-12))
        return columns

    def curve(self, v: int) -> np.ndarray:
        """The raw columns that, beside its own, let a variable's effect bend: two hinges, or all its levels."""
        values = self.values[v]
        if self.levels[v]:
            return _indicators(values, self.curve_widths[v])
        return np.abs(values - np.array([[-BEND], [BEND]]))

    def standardise(self, columns: np.ndarray) -> np.ndarray:
        """Take the covariates out of each column on its observed rows, and give it a variance of 1, in place."""
        rows = columns.shape[1]
        weights = np.ones(rows) if self.weights is None else self.weights
        step = max(_CELLS_AT_ONCE // rows, 1)
        for block in np.split(columns, range(step, len(columns), step)):
            missing = np.isnan(block)
            totals = np.maximum(weights.sum() - missing @ weights, 1e-300)[:, None] if missing.any() else rows
            block[missing] = 0
            block -= (block @ weights)[:, None] / totals
            block[missing] = 0
            before = (block**2 @ weights)[:, None]
            if len(self.covariates):
                self._adjust(block, missing, weights)
            after = (block**2 @ weights)[:, None]
            block *= np.sqrt(totals / np.where(after > 1e-12 * before, after, np.inf))  # What is determined stays 0.
            block[missing] = np.nan
        return columns

    @cached_property
    def _basis(self) -> np.ndarray:
        """(rank, rows): an intercept and the covariates, made orthonormal under the weights."""
        rows = self.values.shape[1]
        roots = np.ones(rows) if self.weights is None else np.sqrt(self.weights)
        spread = self.covariates.std(axis=1, keepdims=True)
        centred = (self.covariates - self.covariates.mean(axis=1, keepdims=True)) / np.where(spread, spread, 1)
        regressors = np.vstack([np.ones(rows), centred])
        sizes, directions = np.linalg.eigh((regressors * roots**2) @ regressors.T)
        kept = sizes > 1e-10 * sizes[-1]
        return (directions[:, kept] / np.sqrt(sizes[kept])).T @ regressors

    def _adjust(self, block: np.ndarray, missing: np.ndarray, weights: np.ndarray) -> None:
        basis = self._basis
        slopes = (block * weights) @ basis.T
        for row in np.flatnonzero(missing.any(axis=1)):
            lost = basis[:, missing[row]]
            gram = np.eye(len(basis)) - (lost * weights[missing[row]]) @ lost.T
            slopes[row] = np.linalg.lstsq(gram, slopes[row], rcond=1e-9)[0]
        block -= slopes @ basis
        block[missing] = 0

    @cached_property
    def worth(self) -> float:
        """What a row counts for: the effective sample size (Kish), less the covariates' width, over the rows."""
        rows = self.values.shape[1]
        effective = rows if self.weights is None else rows / np.mean(self.weights**2)
        effective -= 0 if self.held_columns is None else len(self.held_columns)
        return max(effective - (len(self._basis) - 1 if len(self.covariates) else 0), 1) / rows

    @cached_property
    def _shared_rows(self) -> float:
        return median_shared_rows(self._observed)

    @property
    def _observed(self) -> np.ndarray:
        observed = ~np.isnan(self.values)
        observed[list(self.one_sided)] = True
        return observed

    @property
    def _short(self) -> bool:
        return bool(self._shared_rows < ROWS_A_COLUMN * self.first[-1])

    @cached_property
    def n(self) -> float:
        """The sample size that tests use. It allows for weights, covariates and missing cells.

        Filling cells from all the other columns adds noise to a correlation. A short table's sparse model does not.
        """
        observed = 1.0 if self._short else self._observed.mean()
        return float(self.worth * self._shared_rows * np.sqrt(observed))

    @cached_property
    def correlations(self) -> Correlations:
        """Estimated once. With missing cells that is by EM, and no chain redraws them."""
        factor = self._completed_rows()
        count, length = factor.shape
        if count > max(ALWAYS_TABULATED, length):
            return Correlations(np.zeros((0, 0)), unit_rows(factor))
        products = factor @ factor.T
        sizes = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
        matrix = products / np.outer(sizes, sizes)
        np.fill_diagonal(matrix, 1)
        if length > 2 * count:  # The shorter factor is quicker to screen and to send.
            return Correlations(matrix, np.linalg.cholesky(matrix + 1e-9 * np.eye(count)))
        return Correlations(matrix, unit_rows(factor))

    def _completed_rows(self) -> np.ndarray:
        """Held terms have gaps wherever their variables do, so they are taken out only after those are filled."""
        terms = [self.term(a, b) for a, b in self.held] + ([] if self.held_columns is None else [self.held_columns])
        if not terms:
            return completed_rows(self.columns, self.weights, self._short)
        rows = completed_rows(np.vstack([self.columns, self.standardise(np.vstack(terms))]), self.weights, self._short)
        own, held = np.split(rows, [len(self.columns)])
        return own - own @ held.T @ np.linalg.pinv(held @ held.T, 1e-8, hermitian=True) @ held

    def correlations_of(self, columns: np.ndarray) -> np.ndarray:
        """The (..., k, k) correlation matrices of (..., k) lists of columns."""
        matrix, factor = self.correlations
        if len(matrix):
            return matrix[columns[..., :, None], columns[..., None, :]]
        rows = factor[columns]
        products = rows @ rows.swapaxes(-1, -2)
        return np.where(columns[..., :, None] == columns[..., None, :], 1.0, products)

    @cached_property
    def margins(self) -> Margins:
        """What each pair's own log prior is worked out from: see `regression_margins.pair_log_prior`."""
        margins = make_margins(self.columns[: self.first[-1]], self.first, self.levels > 0, self.n, self.worth)
        weights = np.ones(self.values.shape[1]) if self.weights is None else self.weights
        for v in self.one_sided:
            own = ~np.isnan(self.values[v])
            margins.tails[v] = tails_of(self.block(v)[:, own]).max()
            margins.errors[v] = (
                (weights[own] ** 2).sum() / weights[own].sum() / np.array([len(own), weights[own].sum()])
            )
        return margins

    def sample(self, most: int) -> "Design":
        """The same variables on at most this many rows, drawn with a fixed seed."""
        if self.values.shape[1] <= most:
            return self
        rows = np.sort(np.random.default_rng(0).choice(self.values.shape[1], most, replace=False))
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].mean()
        values, covariates = self.values[:, rows], self.covariates[:, rows]
        held = None if self.held_columns is None else self.held_columns[:, rows]
        return replace(self, values=values, covariates=covariates, weights=weights, held_columns=held)

    def block(self, v: int) -> np.ndarray:
        """A variable's own columns, or from p on, a moderator's."""
        if v < self.p:
            return self.columns[self.first[v] : self.first[v + 1]]
        columns = self.moderators[v - self.p] @ self.covariates
        columns -= (columns * (1 if self.weights is None else self.weights)).mean(axis=1, keepdims=True)
        return unit_rows(columns) * np.sqrt(columns.shape[1])

    def term(self, a: int, b: int) -> np.ndarray:
        """The products of two blocks, or the curve of one given twice, less what their lines explain. Gaps are NaN."""
        one, other = self.block(a), self.block(b)
        term, seen = self.curve(a) if a == b else products_of(one, other), ~np.isnan(one[0] + other[0])
        term[:, seen] = np.nan_to_num(term[:, seen])  # the curve of a one-sided variable, in the other kind of row
        lines = np.vstack([seen, one, other])[:, seen].T
        term[:, seen] -= (lines @ np.linalg.lstsq(lines, term[:, seen].T)[0]).T
        return term

    def holding(self, pairs: np.ndarray) -> "Design":
        """The same data, with the terms of these (m, 2) pairs held fixed."""
        return replace(self, held=tuple(map(tuple, pairs.tolist()))) if len(pairs) else self

    def with_curves(self, variables: np.ndarray) -> "Design":
        """The same data, with columns for the curves of these variables as well."""
        curved = tuple(np.unique(variables).tolist())
        return self if curved == self.curved else replace(self, curved=curved)


def make_design(
    values: np.ndarray,
    levels: np.ndarray,
    ordered: np.ndarray,
    covariates: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    moderators: tuple[np.ndarray, ...] = (),
    one_sided: tuple[int, ...] = (),
) -> Design:
    """Describe a table for the regression score.

    Parameters
    ----------
    values
        (p, rows) floats, with NaN for a missing cell. An unordered variable holds the indices of its levels.
    levels
        (p,) the number of values of each discrete variable, and 0 for a continuous one.
    ordered
        (p,) false for a variable whose levels have no order. It enters as indicators.
    covariates
        (k, rows) columns with no missing cell, which are held fixed in every test.
    weights
        (rows,) survey weights, on any scale.
    moderators
        For each covariate that a link may depend on, (any, k) weights that make its columns from `covariates`.
    one_sided
        The variables whose gaps are rows in which they cannot vary, as a subject's sex cannot between visits.

    Examples
    --------
    >>> values = np.array([[0.3, -1.2, 0.8, 0.1], [0, 1, 2, 0]])
    >>> make_design(values, np.array([0, 3]), np.array([True, False])).first
    array([0, 1, 3])
    """
    covariates = np.zeros((0, values.shape[1])) if covariates is None else covariates
    weights = None if weights is None else weights / weights.mean()
    levels, ordered = np.asarray(levels, np.int64), np.asarray(ordered, bool)
    return Design(values, levels, ordered, covariates, weights, moderators=moderators, one_sided=one_sided)


def products_of(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Each of one block's columns times each of another's."""
    return (one[:, None] * other).reshape(-1, one.shape[1])


def _indicators(values: np.ndarray, width: int) -> np.ndarray:
    """Indicators of up to `width` values. The commonest value has none, and the rarest come last."""
    missing = np.isnan(values)
    distinct, counts = np.unique(values[~missing], return_counts=True)
    shown = distinct[np.argsort(-counts, kind="stable")][1 : width + 1]
    columns = np.zeros((width, len(values)))
    columns[: len(shown)] = values == shown[:, None]
    columns[:, missing] = np.nan
    return columns


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Each with a length of 1, unless it is next to nothing."""
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-6)
