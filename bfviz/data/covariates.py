"""Variables that are held fixed in every test, as the columns that the regression score takes out."""

from dataclasses import dataclass, field

import numpy as np

from bfviz.data import coding
from bfviz.data.coding import Coding
from bfviz.data.columns import Columns, whole
from bfviz.errors import InputError
from bfviz.io.dataset import listed

_MOST_LEVELS = 500
_MOST_NUMBERED_LEVELS = 30  # Whole numbers with up to this many values may be batches, so each gets its own level.
_ROWS_FOR_A_LEVEL = 10
_DEGREE = 3
_NOTHING_LEFT = 1e-4  # of a variable's variance


@dataclass
class Covariate:
    """One variable of `adjust_for`: an indicator for each level but the first, or a spline of its normal scores.

    Either can follow a curved effect, which a straight line would leave behind as edges.
    """

    name: str
    coding: Coding
    width: int
    knots: list[float] = field(default_factory=list)
    means: list[float] = field(default_factory=list)  # of its columns, which are centred

    @classmethod
    def of(cls, table: Columns, i: int, kind: str | int | None) -> "Covariate | None":
        """From a column with no missing cell, of a `kind` that the user may have stated. A constant gives None."""
        name, labels = table.names[i], table.labels.get(i)
        ordered, starts = coding.runs(table.values[i])
        distinct = len(starts) - 1
        if distinct < 2:
            return None
        most = _MOST_NUMBERED_LEVELS if whole(ordered) else coding.MOST_DISCRETE
        few = distinct <= min(most, max(table.rows // _ROWS_FOR_A_LEVEL, 2)) and kind != "continuous"
        if i in table.unordered or few:
            if distinct > min(_MOST_LEVELS, table.rows / 2):
                raise InputError(
                    f"adjust_for names {name}, which has {distinct:,} levels in {table.rows:,} rows. That is too many "
                    "to hold fixed. If it names each row's subject, give it as group."
                )
            self = cls(name, coding.every_value(ordered, starts, labels), distinct - 1)
        else:
            self = cls(name, coding.continuous(ordered, starts, labels), min(_spline_width(table.rows), distinct - 1))
            scores = self.coding.score(ordered)
            degree = min(self.width, _DEGREE)
            knots = np.unique(np.quantile(scores, np.linspace(0, 1, self.width - degree + 2)))
            self.knots, self.width = knots.tolist(), len(knots) + degree - 2
        self.coding.unanswered = table.unanswered.get(i, [])
        self.means = self.columns(table.values[i]).mean(axis=1).tolist()
        return self

    def columns(self, values: np.ndarray) -> np.ndarray:
        """(width, rows), centred. A missing value, or a level that was not seen, is put at the mean."""
        if self.knots:
            from scipy.interpolate import BSpline  # This takes a moment to import, and most runs do not need it.

            known = ~np.isnan(values)
            degree = self.width + 2 - len(self.knots)
            scores = np.nan_to_num(self.coding.score(values)).clip(self.knots[0], self.knots[-1])
            columns = BSpline.design_matrix(scores, np.pad(self.knots, degree, "edge"), degree).toarray().T[1:]
        else:
            known = np.isin(values, self.coding.points)
            columns = values == np.array(self.coding.points)[1:, None]
        return np.where(known, columns - np.array(self.means or [0.0])[:, None], 0.0)


def held_fixed(table: Columns, places: list[int], kinds: dict[int, str | int]) -> tuple[list[Covariate], np.ndarray]:
    """The covariates in these columns, and all their (k, n) columns. `kinds` are those that the user has stated."""
    found = {i: covariate for i in places if (covariate := Covariate.of(table, i, kinds.get(i)))}
    width = sum(covariate.width for covariate in found.values())
    if width > table.rows / 2:
        raise InputError(
            f"Holding {listed(table.named(found))} fixed would use up {width:,} of the {table.rows:,} rows. "
            "Name fewer variables in adjust_for."
        )
    blocks = [covariate.columns(table.values[i]) for i, covariate in found.items()]
    return list(found.values()), np.vstack([np.empty((0, table.rows)), *blocks])


def _spline_width(rows: int) -> int:
    """More rows can afford a closer fit, and need it, as they would show a smaller remainder."""
    return 1 if rows < 30 else 2 if rows < 60 else round(rows**0.25) + 1


def residuals(values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """(p, n) values less their mean and what the covariates explain. A missing cell is put at the mean, and gives 0."""
    seen = ~np.isnan(values)
    centred = np.where(seen, values, 0.0)
    centred -= seen * centred.sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True).clip(1)
    if len(covariates):
        basis = covariates - covariates.mean(axis=1, keepdims=True)
        centred -= centred @ basis.T @ np.linalg.pinv(basis @ basis.T, hermitian=True) @ basis
    return centred * seen


def unexplained(values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """A mask of the variables that vary, and that the covariates do not determine."""
    before, after = ((residuals(values, each) ** 2).sum(axis=1) for each in (covariates[:0], covariates))
    return after > _NOTHING_LEFT * before
