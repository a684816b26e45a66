"""Groups that use a scale differently, as when healthy people sit at the floor of a symptom and patients do not."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bfviz.analysis.contrasts import Contrasts
from bfviz.analysis.intervals import fisher_z
from bfviz.analysis.latent import distortion, latent_partials, latent_scores
from bfviz.analysis.stacking import values_as_in
from bfviz.data import Prepared
from bfviz.engine.neighbours import around_both, columns_of

HARMLESS = 0.5  # Ties that move a typical correlation by fewer standard errors than this are ignored.
STRETCHES = 30  # A series has no subjects, so its rows are taken to be independent between this many stretches.
NEXT_LOWEST = 0.25  # This share of the rows above a floor are compared with those on it,
FEWEST_ROWS = 10  # if there are this many of each.
CLEAR = 2.5  # standard errors


class _Rows(NamedTuple):
    """One group's rows as they were recorded."""

    columns: np.ndarray
    ranked: np.ndarray  # which of the columns have an order, and so a latent variable
    covariates: np.ndarray
    weights: np.ndarray
    subjects: np.ndarray


class Floors:
    """The variables of stacked `data` whose ties differ between the `parts`, and correlations that are free of ties.

    Where rows were transformed the ties can no longer be seen, so these work on the rows as they were recorded.
    """

    def __init__(self, data: Prepared, parts: list[Prepared], neighbours: np.ndarray) -> None:
        self.transformed = any(part.transformed for part in parts)
        self._groups, first = [_recorded(data, part) for part in parts], data.design.first
        scores = [latent_scores(rows.columns, rows.ranked, rows.weights) for rows in self._groups]
        coefficients = np.array([each.coefficients[first[:-1]] for each in scores])
        second_largest = sorted(len(rows.weights) for rows in self._groups)[-2]  # No comparison has more rows a side.
        self.uneven = data.ordered & (distortion(coefficients) > HARMLESS / np.sqrt(second_largest))
        self._kept = np.where(self.uneven, coefficients[:, :, 1], 1)  # the share of a weak correlation that ties leave
        excess = np.zeros(data.p)
        for v in np.flatnonzero(self.uneven):
            held, worst = columns_of(neighbours[[v]], first)[0], scores[self._kept[:, v].argmin()].values
            excess[v] = _excess_at_floor(worst[first[v]], np.nan_to_num(worst[held[held >= 0]]))
        # One assay gives all its columns extra zeros, so where they show it together, each needs less proof.
        together = excess.sum() > CLEAR * np.sqrt(np.count_nonzero(excess))
        self.inflated = (excess != 0) & (excess > (-CLEAR / 2 if together else CLEAR))  # Their floors count as missing.
        for column in (rows.columns[first[v]] for rows in self._groups for v in np.flatnonzero(self.inflated)):
            column[column == np.fmin.reduce(column)] = np.nan

    def weakening(self, data: Prepared, pairs: np.ndarray) -> np.ndarray:
        """(groups, m): the factor by which ties weaken a link with unordered levels, which have no latent scale."""
        kept = np.pad(self._kept, [(0, 0), (0, data.p - len(self.uneven))], constant_values=1)
        return np.where(data.ordered[pairs].all(axis=1), 1, kept[:, pairs].prod(axis=2))

    def distorted(self, data: Prepared, neighbours: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """The places of the ordered pairs that have an uneven end, or hold an uneven variable fixed."""
        members = np.hstack([pairs, around_both(neighbours, pairs)])
        touched = np.isin(members, np.flatnonzero(self.uneven)).any(axis=1)
        return np.flatnonzero(touched & data.ordered[pairs].all(axis=1))

    def latent_contrasts(
        self, data: Prepared, groups: list[np.ndarray], neighbours: np.ndarray, pairs: np.ndarray
    ) -> Contrasts:
        """Compare latent partial correlations. Any variables that `data` have gained since are taken as they are."""
        sets, found = columns_of(np.hstack([pairs, around_both(neighbours, pairs)]), data.design.first), []
        for rows, places in zip(self._groups, groups, strict=True):
            columns = np.vstack([rows.columns, *data.values[len(self.uneven) :, places], rows.covariates])
            held = np.arange(len(columns) - len(rows.covariates), len(columns))
            scores = latent_scores(columns, np.pad(rows.ranked, (0, len(columns) - len(rows.ranked))), rows.weights)
            found.append(latent_partials(scores, np.hstack([sets, np.tile(held, (len(sets), 1))]), rows.subjects))
        effects, information = np.swapaxes(found, 0, 1)
        return Contrasts.of(fisher_z(effects), information)


def _recorded(data: Prepared, part: Prepared) -> _Rows:
    values, covariates, weights, subjects = part.recorded or (part.values, part.covariates, part.weights, None)
    n, values = values.shape[1], values_as_in(data, replace(part, values=values))
    if subjects is None:
        subjects = np.arange(n) * STRETCHES // n if part.transformed else np.arange(n)
    columns = replace(data.design, values=values, covariates=np.empty((0, n)), weights=None).columns
    ranked, weights = np.repeat(data.ordered, data.design.widths), np.ones(n) if weights is None else weights
    return _Rows(columns, ranked, covariates, weights, np.unique(subjects, return_inverse=True)[1])


def _excess_at_floor(values: np.ndarray, neighbours: np.ndarray) -> float:
    """By how many standard errors the neighbours predict more for the rows at the floor than for the next lowest.

    At a true floor they predict less. The extra zeros of a zero-inflated count stand for values of any size.
    """
    lowest = np.fmin.reduce(values)
    floor, above = values == lowest, values > lowest
    if min(floor.sum(), above.sum() * NEXT_LOWEST) < FEWEST_ROWS or np.ptp(values[above]) == 0:
        return 0
    centred = neighbours - neighbours[:, floor | above].mean(axis=1, keepdims=True)
    predicted = np.linalg.lstsq(centred[:, floor | above].T, values[floor | above], rcond=None)[0] @ centred
    on, next_to = predicted[floor], predicted[above & (values <= np.quantile(values[above], NEXT_LOWEST))]
    return (on.mean() - next_to.mean()) / max(np.sqrt(on.var() / len(on) + next_to.var() / len(next_to)), 1e-12)
