"""Variables that are held fixed in every test, as the columns that the regression score takes out."""

from dataclasses import dataclass, field, replace

import numpy as np

from bfviz.data import coding
from bfviz.data.coding import Coding
from bfviz.data.columns import Columns, whole
from bfviz.engine.joint import Term, centred, joint_terms, with_terms
from bfviz.errors import InputError
from bfviz.io.dataset import listed

_MOST_LEVELS = 500
_MOST_NUMBERED_LEVELS = 30  # Whole numbers with up to this many values may be batches, so each gets its own level.
_ROWS_FOR_A_COLUMN = 8
_DEGREE = 3
_WIDEST_MODERATOR = 11  # columns. A long list of batches is held fixed, and no link is tested for depending on it.
_MOST_SPLINE_WIDTH = 64
_MOST_CELLS = 20_000_000  # in one covariate's spline
_SAMPLED_VARIABLES, _SAMPLED_ROWS = 100, 20_000  # for choosing the width of a spline
_NOTHING_LEFT = 1e-4  # of a variable's variance


@dataclass
class Covariate:
    """One variable of `adjust_for`: an indicator for each level but the first, or a spline of its normal scores.

    Either can follow a curved effect, which a straight line would leave behind as edges.
    """

    name: str
    coding: Coding
    knots: list[float] = field(default_factory=list)  # of the spline, with each end once
    degree: int = _DEGREE
    means: list[float] = field(default_factory=list)  # of its columns, which are centred
    joint: list[Term] = field(default_factory=list)  # what it and the covariates before it do together

    @property
    def width(self) -> int:
        return len(self.knots) + self.degree - 2 if self.knots else len(self.coding.points) - 1

    @property
    def span(self) -> int:
        """Its own columns, and the joint ones that follow them."""
        return self.width + sum(len(term["means"]) for term in self.joint)

    def columns(self, values: np.ndarray) -> np.ndarray:
        """(width, rows), centred. A missing value, or a level that was not seen, is put at the mean."""
        if self.knots:
            from scipy.interpolate import BSpline  # This takes a moment to import, and most runs do not need it.

            known = ~np.isnan(values)
            scores = np.nan_to_num(self.coding.score(values)).clip(self.knots[0], self.knots[-1])
            knots = np.pad(self.knots, self.degree, "edge")
            columns = BSpline.design_matrix(scores, knots, self.degree).toarray().T[1:]
        else:
            known = np.isin(values, self.coding.points)
            columns = values == np.array(self.coding.points)[1:, None]
        return np.where(known, columns - np.array(self.means or [0.0])[:, None], 0.0)

    def as_moderator(self) -> np.ndarray:
        """(any, width) weights that make the columns which a link may depend on: a few levels, or a straight line."""
        if self.knots:
            centres = self._centres()
        elif self.width <= _WIDEST_MODERATOR:
            return np.eye(self.width)
        elif self.coding.kind == "number":
            centres = np.array(self.coding.points)
        else:
            return np.zeros((0, self.width))
        return centres[None, 1:] - centres[0]

    def as_factor(self) -> np.ndarray:
        """The same for its products with other covariates: every level, or a line, an S and a U."""
        if not self.knots:
            return np.eye(self.width)
        scores = self._centres() / self.degree
        shapes = np.array([scores, np.tanh(scores), np.abs(scores)])[: self.width]
        return shapes[:, 1:] - shapes[:, :1]

    def _centres(self) -> np.ndarray:
        """Where each piece of the spline lies, times the degree."""
        return np.convolve(np.pad(self.knots, self.degree - 1, "edge"), np.ones(self.degree), "valid")

    def as_spline(self, values: np.ndarray, width: int) -> "Covariate":
        """With up to this many columns, and as many of the values between any two knots."""
        degree = min(width, _DEGREE)
        knots = np.quantile(self.coding.score(values), np.linspace(0, 1, width - degree + 2))
        return replace(self, knots=np.unique(knots).tolist(), degree=degree)


def moderator_weights(adjustments: list[Covariate], count: int) -> tuple[np.ndarray, ...]:
    """Each one's `as_moderator`, over all `count` columns. There are none if the columns are not theirs alone."""
    if sum(each.span for each in adjustments) != count:
        return ()
    return tuple(_over_all(adjustments, [each.as_moderator() for each in adjustments]))


def without_joint_terms(adjustments: list[Covariate], columns: np.ndarray) -> np.ndarray:
    """The covariates' own columns. All are kept if they are not theirs alone."""
    own = [place < each.width for each in adjustments for place in range(each.span)]
    return columns[own] if len(own) == len(columns) else columns


def _over_all(adjustments: list[Covariate], weights: list[np.ndarray]) -> list[np.ndarray]:
    """Weights of each covariate's own columns, as weights of all their columns."""
    *starts, count = np.cumsum([0, *(each.span for each in adjustments)])
    places = zip(weights, starts, strict=True)
    return [np.pad(own, ((0, 0), (start, count - start - own.shape[1]))) for own, start in places]


def held_fixed(
    table: Columns, places: list[int], kinds: dict[int, str | int], variables: np.ndarray
) -> tuple[list[Covariate], np.ndarray]:
    """The covariates in these columns, which have no missing cell, and all their (k, n) columns.

    `kinds` are the types that the user has stated, and `variables` the (p, n) values that are to be adjusted.
    """
    found = {i: each for i in places if (each := _covariate(table, i, kinds.get(i), variables))}
    if (width := sum(each.width for each in found.values())) > table.rows / 2:
        raise InputError(
            f"Holding {listed(table.named(found))} fixed would use up {width:,} of the {table.rows:,} rows. "
            "Name fewer variables in adjust_for."
        )
    blocks = [np.empty((0, table.rows))]
    for i, each in found.items():
        columns = each.columns(table.values[i])
        each.means, each.coding.unanswered = columns.mean(axis=1).tolist(), table.unanswered.get(i, [])
        blocks.append(columns - columns.mean(axis=1, keepdims=True))
    held, columns = list(found.values()), np.vstack(blocks)
    factors = _over_all(held, [each.as_factor() for each in held])
    terms = joint_terms(columns, factors, variables) if len(factors) > 1 else []
    if terms:
        held[-1].joint = terms
    return held, with_terms(terms, columns)


def _covariate(table: Columns, i: int, kind: str | int | None, variables: np.ndarray) -> Covariate | None:
    """A constant column gives None."""
    name, labels = table.names[i], table.labels.get(i)
    ordered, starts = coding.runs(table.values[i])
    distinct = len(starts) - 1
    if distinct < 2:
        return None
    most = _MOST_NUMBERED_LEVELS if whole(ordered) else coding.MOST_DISCRETE
    few = distinct <= min(most, max(table.rows // _ROWS_FOR_A_COLUMN, 2)) and kind != "continuous"
    if i not in table.unordered and not few:
        covariate = Covariate(name, coding.continuous(ordered, starts, labels))
        return _fitting_spline(covariate, table.values[i], distinct, variables)
    if distinct > min(_MOST_LEVELS, table.rows / 2):
        raise InputError(
            f"adjust_for names {name}, which has {distinct:,} levels in {table.rows:,} rows. That is too many to hold "
            "fixed. If it names each row's subject, give it as group."
        )
    return Covariate(name, coding.every_value(ordered, starts, labels))


def trend_columns(variables: np.ndarray) -> np.ndarray:
    """(k, rows) smooth curves of the rows' order, as many as it takes to follow these variables' drift."""
    rows = variables.shape[1]
    times = np.arange(float(rows))
    evenly = Coding("continuous", [0, rows - 1], scores=[0, 1])
    return _fitting_spline(Covariate("time", evenly), times, rows, variables).columns(times)


def _fitting_spline(covariate: Covariate, values: np.ndarray, distinct: int, variables: np.ndarray) -> Covariate:
    """A spline that is widened for as long as a wider one would explain enough to have made an edge."""
    rows = len(values)
    widest = max(min(distinct - 1, rows // _ROWS_FOR_A_COLUMN, _MOST_SPLINE_WIDTH, _MOST_CELLS // rows), 1)
    width = min(1 if rows < 30 else 2 if rows < 60 else round(rows**0.25) + 1, widest)
    some = slice(None, None, -(-rows // _SAMPLED_ROWS))
    sample = variables[:: 1 + len(variables) // _SAMPLED_VARIABLES, some]
    spline = covariate.as_spline(values, width)
    while width < widest and len(sample) > 1:
        wider = covariate.as_spline(values, min(4 * width, widest))
        if not _leaves_too_much(sample, spline.columns(values[some]), wider.columns(values[some]), rows):
            break
        width = min(2 * width, widest)
        spline = covariate.as_spline(values, width)
    return spline


def _leaves_too_much(variables: np.ndarray, narrow: np.ndarray, wide: np.ndarray, rows: int) -> bool:
    """Whether two variables each keep a share of their variance that the wide columns explain, beyond chance.

    That share becomes their correlation, which `rows` would show once it is about one over their root.
    """
    before, after = ((residuals(variables, each) ** 2).sum(axis=1) for each in (narrow, wide))
    added, freedom = len(wide) - len(narrow), ((~np.isnan(variables)).sum(axis=1) - len(wide)).clip(1)
    excess = (before - after) / after.clip(1e-12) - added / freedom
    chance = 3 * np.sqrt(2 * max(added, 1)) / freedom
    return bool(np.sum(excess > np.maximum(chance, 0.5 / np.sqrt(rows))) >= 2)


def residuals(values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """(p, n) values less their mean and what the covariates explain. A missing cell is put at the mean, and gives 0."""
    left = centred(values)
    if len(covariates):
        basis = covariates - covariates.mean(axis=1, keepdims=True)
        left -= left @ basis.T @ np.linalg.pinv(basis @ basis.T, hermitian=True) @ basis
    return left * ~np.isnan(values)


def unexplained(values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """A mask of the variables that vary, and that the covariates do not determine."""
    before, after = ((residuals(values, each) ** 2).sum(axis=1) for each in (covariates[:0], covariates))
    return after > _NOTHING_LEFT * before
