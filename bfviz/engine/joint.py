"""What covariates do together. The chances of two diseases level off with age and weight at once, and taking out each
covariate's own effect leaves that behind as a link between them.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import TypedDict

import numpy as np
from scipy.special import chdtri

from bfviz.engine.ranking import highest
from bfviz.engine.scores.regression import products_of

_BY_CHANCE = 1e-3  # that a needless term seems to explain any variable
_HARM = 0.25  # standard errors by which a term must be able to move a correlation
_DRIVEN = 0.05  # The covariates must explain this much of a variable for its score to be tried.
_BENDS = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)  # quantiles of a score
_STEPS = 3  # of Gauss and Newton's method
_ROWS_FOR_A_COLUMN = 8
_MOST_COLUMNS, _MOST_CELLS = 200, 20_000_000
_SAMPLED_ROWS = 10_000
_MOST_FACTORS, _MOST_SCORES = 12, 12


class Term(TypedDict):
    """Columns made from weighted sums of the columns before them. These are plain lists, so that they can be saved."""

    sums: list[list[float]]  # (any, k)
    times: list[list[float]]  # (any, k): each of the `sums` is multiplied by each of these,
    bends: list[float]  # or else the one sum bends at these values
    means: list[float]  # of the columns, which are centred


def with_terms(terms: list[Term], columns: np.ndarray) -> np.ndarray:
    """The covariates' (k, n) columns, with those of each term below them."""
    for term in terms:
        columns = np.vstack([columns, _columns(term, columns) - np.array(term["means"])[:, None]])
    return columns


def joint_terms(columns: np.ndarray, factors: list[np.ndarray], variables: np.ndarray, most: int = 60) -> list[Term]:
    """The terms without which two of these (p, n) variables would look linked.

    They are products of two covariates, and curves of the score by which all the covariates drive one variable.
    `factors` has (any, k) weights for each covariate, which make from `columns` what it brings to a product. At `most`
    this many of the variables are looked at.
    """
    if len(variables) < 2:
        return []
    rows = columns.shape[1]
    some = slice(None, None, -(-rows // _SAMPLED_ROWS))
    room = min(rows // _ROWS_FOR_A_COLUMN - len(columns), _MOST_COLUMNS, _MOST_CELLS // rows)
    fit = _Fit(columns[:, some], variables[:: 1 + len(variables) // most, some], rows, room)
    strongest = sorted(factors, key=lambda weights: -fit.explained_by(weights))[:_MOST_FACTORS]
    for one, other in combinations(strongest, 2):
        fit.offer(Term(sums=one.tolist(), times=other.tolist(), bends=[], means=[]))
    for term in fit.scores():
        fit.offer(term)
    return fit.terms


class _Fit:
    """The regressions of some variables on the covariates' columns and on the terms that have been taken so far."""

    def __init__(self, columns: np.ndarray, variables: np.ndarray, rows: int, room: int) -> None:
        self.terms: list[Term] = []
        self._columns, self._rows, self._room = columns, rows, room
        self._variables, self._seen = variables, ~np.isnan(variables)
        self._basis = orthonormal(np.vstack([np.ones(columns.shape[1]), columns]))
        self._centred = centred(variables)
        self._left = left_by(variables, self._basis)

    def explained_by(self, weights: np.ndarray) -> float:
        explained = ((self._centred @ orthonormal(weights @ self._columns).T) ** 2).sum(axis=1)
        return float((explained / squares(self._centred)).sum())

    def offer(self, term: Term) -> None:
        """Take a term if it explains a share of two variables that is beyond chance, and would show as their link."""
        if len(term["sums"]) * len(term["times"]) + len(term["bends"]) > self._room:
            return
        columns = _columns(term, self._columns)
        added = orthonormal(columns - columns @ self._basis.T @ self._basis)
        if not len(added):
            return
        totals = self._left @ added.T
        # Each row's own square gives the variance, as a rare outcome varies only where the covariates are extreme.
        variances = np.maximum(self._left**2 @ (added**2).sum(axis=0) / len(added), 1e-12)
        statistics = (totals**2).sum(axis=1) / variances
        shares = (statistics - len(added)) * variances / squares(self._left) / self._seen.mean(axis=1).clip(1e-3)
        shown = np.sort(shares[statistics > chdtri(len(added), _BY_CHANCE / len(shares))])
        if len(shown) > 1 and shown[-1] * shown[-2] * self._rows > _HARM**2:
            self.terms.append(term)
            term["means"] = columns.mean(axis=1).tolist()
            self._room -= len(columns)
            self._columns = np.vstack([self._columns, columns - np.array(term["means"])[:, None]])
            self._basis = np.vstack([self._basis, added])
            self._left = left_by(self._variables, self._basis)

    def scores(self) -> Iterator[Term]:
        """A curve of each driven variable's score. No score is made from another's curve."""
        columns, driven = self._columns, 1 - squares(self._left) / squares(self._centred)
        driven -= len(self._basis) / self._seen.sum(axis=1).clip(1)
        for v in highest(driven, driven > _DRIVEN, _MOST_SCORES):
            weights = _score(columns[:, self._seen[v]], self._centred[v, self._seen[v]])
            bends = np.unique(np.quantile(weights @ columns, _BENDS))
            yield Term(sums=[weights.tolist()], times=[], bends=bends.tolist(), means=[])


def _columns(term: Term, columns: np.ndarray) -> np.ndarray:
    sums = np.array(term["sums"]) @ columns[: len(term["sums"][0])]
    if term["bends"]:
        return np.abs(sums - np.array(term["bends"])[:, None])
    times = np.array(term["times"]) @ columns[: len(term["times"][0])]
    return products_of(sums, times)


def _score(columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(k,) weights for the sum of the columns whose curve fits the values best."""
    ones = np.ones(len(values))
    weights = _slopes(np.vstack([ones, columns]), values)[1:]
    for _ in range(_STEPS):
        weights /= max((weights @ columns).std(), 1e-12)
        score = weights @ columns
        offsets = score - np.quantile(score, _BENDS)[:, None]
        curve = np.vstack([ones, score, np.abs(offsets)])
        fitted = _slopes(curve, values)
        steepness = fitted[1] + fitted[2:] @ np.sign(offsets)
        weights += _slopes(np.vstack([curve, steepness * columns]), values - fitted @ curve)[len(curve) :]
    return weights / max((weights @ columns).std(), 1e-12)


def _slopes(columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Least squares. A slight ridge keeps columns that say next to nothing from taking a large slope."""
    products = columns @ columns.T
    return np.linalg.solve(products + 1e-4 * products.diagonal().mean() * np.eye(len(columns)), columns @ values)


def centred(variables: np.ndarray) -> np.ndarray:
    """The variables less their means, with 0 for a missing cell."""
    seen = ~np.isnan(variables)
    filled = np.where(seen, variables, 0.0)
    return filled - seen * filled.sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True).clip(1)


def left_by(variables: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The same, less their fits on orthonormal columns too."""
    left, seen = centred(variables), ~np.isnan(variables)
    for _ in range(1 if seen.all() else 8):  # Each round fits more of what the gaps hid from the last.
        left = (left - left @ basis.T @ basis) * seen
    return left


def squares(rows: np.ndarray) -> np.ndarray:
    return (rows**2).sum(axis=1).clip(1e-12)


def orthonormal(rows: np.ndarray) -> np.ndarray:
    """A basis of their span, without the directions that are next to nothing."""
    sizes, directions = np.linalg.eigh(rows @ rows.T)
    kept = sizes > 1e-8 * sizes.max(initial=1)
    return (directions[:, kept] / np.sqrt(sizes[kept])).T @ rows
