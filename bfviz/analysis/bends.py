"""Curved links between groups. Each bend becomes a variable, which is compared and held fixed like any other."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from bfviz.analysis.contrasts import Contrasts
from bfviz.analysis.effects import STRAIGHT_SHARE, block_effects, effects_given, pair_effects
from bfviz.analysis.floors import Floors
from bfviz.analysis.partial import regress
from bfviz.data import Prepared
from bfviz.data.coding import Coding
from bfviz.engine.neighbours import around_both, as_rows, as_sets, columns_of
from bfviz.engine.pairwise.curves import find_curves
from bfviz.engine.scores.regression import BEND, Design

SHAPES = 2  # of a bend: a U, and an S
KNOTS = 8  # of the one curve that all the groups may share


@dataclass(frozen=True)
class Bends:
    """Stacked data, with more variables for the bends of the curves that any group has."""

    data: Prepared
    groups: list[np.ndarray]
    neighbours: np.ndarray  # of the bends too
    curves: np.ndarray  # (m, 2): a variable, and one that predicts it by a curve
    terms: np.ndarray  # (m * SHAPES, 2): that variable, with each bend of the other

    def sizes(self, rows: np.ndarray) -> np.ndarray:
        """(3, m): each whole curve's effect in these rows, and its interval. It has a sign if its line matters."""
        if not len(self.curves):
            return np.empty((3, 0))
        data, own = self.data.take(rows), np.c_[self.curves[:, 1], self.terms[:, 1].reshape(-1, SHAPES)]
        around = around_both(self.neighbours, self.curves)
        given = as_sets(np.where((around[:, :, None] == own[:, None]).any(axis=2), -1, around))
        own = np.where(np.isnan(data.values).all(axis=1)[own] & (np.arange(1 + SHAPES) > 0), -1, own)
        blocks = (columns_of(members, data.design.first) for members in (self.curves[:, :1], own, given))
        whole, line = block_effects(data.design, self.curves, *blocks), effects_given(data, self.curves, given)
        falls = (line.effect < 0) & (whole.low > 0) & (line.effect**2 >= STRAIGHT_SHARE * whole.effect**2)
        shown = np.where(falls, [-whole.effect, -whole.high, -whole.low], [whole.effect, whole.low, whole.high])
        return np.where(whole.information > 0, shown, np.nan)

    def in_recorded_units(self, curve: int, parts: list[Prepared]) -> Contrasts:
        """Wald's test, with a sandwich variance, of whether the groups depart from one curve that they all share."""
        data, (v, u) = self.data, self.curves[curve]
        y, x = (self._recorded(place, parts) for place in (v, u))
        own = np.r_[u, self.terms[curve * SHAPES :][:SHAPES, 1]]
        held = columns_of(np.setdiff1d(self.neighbours[v], own)[None], data.design.first)[0]
        seen = ~np.isnan(x + y)
        x, groups = _standard(x), [rows[seen[rows]] for rows in self.groups]
        order = np.concatenate(groups)
        others = np.nan_to_num(data.design.columns[held[held >= 0]])
        knots = np.quantile(x[seen], np.arange(1, KNOTS + 1) / (KNOTS + 1))
        shared = np.vstack([np.ones(data.n), x, x**2, np.abs(x - knots[:, None]), data.covariates])[:, order]
        shared = np.vstack([shared, block_diag(*(others[:, rows] for rows in groups))])
        apart = block_diag(*(np.vstack([x[rows], *_hinges(x[rows])]) for rows in groups))[1 + SHAPES :]
        roots = np.ones(len(order)) if data.weights is None else np.sqrt(data.weights[order])
        y, shared, apart = y[order] * roots, shared * roots, apart * roots
        apart = _residuals(apart, shared)
        y = _residuals(y[None], shared)
        products = apart * _residuals(y, apart) * np.sqrt(len(order) / max(len(order) - len(shared) - len(apart), 1))
        spread, totals = products @ products.T, apart @ y[0]
        spread[:, np.abs(apart).max(axis=1) < 1e-6] = 0
        statistic = totals @ np.linalg.pinv(spread, 1e-9) @ totals
        df = np.linalg.matrix_rank(spread, rtol=1e-9)
        rows = np.array([[len(each)] for each in groups], float)
        return Contrasts(np.array([max(statistic, 0)]), np.array([df]), rows, np.full(rows.shape, np.nan))

    def _recorded(self, place: int, parts: list[Prepared]) -> np.ndarray:
        """A variable in its own units."""
        name, values = self.data.names[place], self.data.values[place].copy()
        if not self.data.levels[place]:
            for part, rows in zip(parts, self.groups, strict=True):
                if name in part.names:
                    own = part.names.index(name)
                    values[rows] = part.decode(own, part.values[own])
        return values


def find_bends(data: Prepared, groups: list[np.ndarray], neighbours: np.ndarray, floors: Floors) -> Bends:
    """Look for curves in each group. A floor bends a straight link, so with an uneven end only a U counts.

    Transformed rows are not searched, since a curve between two variables is none between their changes.
    """
    found = [np.zeros((0, 2), int)]
    for part in () if floors.transformed else map(data.take, groups):
        curves = find_curves(part.design, _to_residuals(part.design, neighbours))
        if (doubtful := floors.uneven[curves].any(axis=1)).any():
            doubtful &= pair_effects(part, neighbours, curves, curves).signed > 0
        found.append(curves[~doubtful & ~floors.inflated[curves].any(axis=1)])
    curves, votes = np.unique(np.vstack(found), axis=0, return_counts=True)
    if not len(curves):
        return Bends(data, groups, neighbours, curves, curves)
    # One arm of a U is a curve from either end, so a pair is seen from the end at which more groups show one.
    curves = curves[votes >= (curves[:, None] == curves[:, ::-1]).all(axis=2) @ votes]
    bent, owners = np.unique(curves[:, 1], return_inverse=True)
    columns = np.vstack([np.hstack([_bends(data.values[u, rows]) for rows in groups]) for u in bent])
    names = [f"{data.names[u]}, bend {shape}" for u in bent for shape in range(SHAPES)]
    codings = [*data.codings, *[Coding("continuous", [])] * len(names)]
    wider = replace(data, names=[*data.names, *names], values=np.vstack([data.values, columns]), codings=codings)
    terms = np.c_[np.repeat(curves[:, 0], SHAPES), (data.p + owners[:, None] * SHAPES + np.arange(SHAPES)).ravel()]
    return Bends(wider, groups, _neighbours_with(neighbours, curves, terms, wider.p), curves, terms)


def _to_residuals(design: Design, neighbours: np.ndarray) -> csr_array:
    """The matrix that takes each column to its residual on its variable's neighbours."""
    own = np.arange(design.first[-1])
    around = np.repeat(columns_of(as_sets(neighbours), design.first), design.widths, axis=0)
    row, place = np.nonzero(around >= 0)
    entries = np.r_[np.ones(len(own)), -regress(design, own, around).slopes[row, place]]
    return csr_array((entries, (np.r_[own, row], np.r_[own, around[row, place]])))


def _neighbours_with(neighbours: np.ndarray, curves: np.ndarray, terms: np.ndarray, p: int) -> np.ndarray:
    """A variable holds fixed its curves' lines and bends. Their predictors do not hold it fixed, as no line could."""
    row, place = np.nonzero(neighbours >= 0)
    arcs = np.c_[row, neighbours[row, place]]
    arcs = arcs[~np.isin(arcs @ [p, 1], curves @ [1, p])]
    own, other = np.unique(np.vstack([arcs, curves, terms, terms[:, ::-1]]), axis=0).T
    return as_rows(own, other, p)


def _bends(values: np.ndarray) -> np.ndarray:
    """(SHAPES, rows): uncorrelated with the values and with each other. One that the values cannot show is missing."""
    seen, bends = ~np.isnan(values), np.full((SHAPES, len(values)), np.nan)
    if seen.any():
        x = _standard(values[seen])
        earlier, (left, right) = [np.ones(len(x)), x], _hinges(x)
        for shape, column in enumerate([left + right, left - right]):
            earlier.append(_residuals(column[None], np.array(earlier))[0])
            if earlier[-1].std() > 1e-6:
                bends[shape, seen] = _standard(earlier[-1])
    return bends


def _hinges(x: np.ndarray) -> np.ndarray:
    return np.abs(x - np.array([[-BEND], [BEND]]))


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - np.nanmean(values)) / max(np.nanstd(values), 1e-300)


def _residuals(rows: np.ndarray, regressors: np.ndarray) -> np.ndarray:
    return rows - np.linalg.lstsq(regressors.T, rows.T, rcond=1e-9)[0].T @ regressors
