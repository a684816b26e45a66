"""Groups that use a scale differently, as when healthy people sit at the floor of a symptom and patients do not."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bfviz.analysis.coarse import coarse_contrast
from bfviz.analysis.contrasts import Contrasts
from bfviz.analysis.counts import noisy_counts
from bfviz.analysis.intervals import fisher_z
from bfviz.analysis.latent import Scores, distortion, latent_partials, latent_scores
from bfviz.analysis.stacking import shares_differ, values_as_in
from bfviz.data import Prepared
from bfviz.engine.neighbours import around_both, columns_of

HARMLESS = 0.5  # Ties that move a typical correlation by fewer standard errors than this are ignored.
STRETCHES = 30  # A series has no subjects, so its rows are taken to be independent between this many stretches.
NEXT_LOWEST = 0.25  # This share of the rows above a floor are compared with those on it,
FEWEST_ROWS = 10  # if there are this many of each.
CLEAR = 2.5  # standard errors
WORST_MISFIT = 10  # An edge that really differs adds no more than this to a scale's chi-squared.


class _Rows(NamedTuple):
    """One group's rows as they were recorded."""

    values: np.ndarray
    columns: np.ndarray
    ranked: np.ndarray  # which of the columns have an order, and so a latent variable
    covariates: np.ndarray
    weights: np.ndarray
    subjects: np.ndarray


class Floors:
    """The variables of stacked `data` whose ties differ between the `parts`, and correlations that are free of ties.

    Where rows were transformed the ties can no longer be seen, so these work on the rows as they were recorded.
    """

    def __init__(self, data: Prepared, groups: list[np.ndarray], parts: list[Prepared], neighbours: np.ndarray) -> None:
        self.transformed = any(part.transformed for part in parts)
        self._groups, first = [_recorded(data, part) for part in parts], data.design.first
        scores = [latent_scores(rows.columns, rows.ranked, rows.weights) for rows in self._groups]
        coefficients = np.array([each.coefficients[first[:-1]] for each in scores])
        second_largest = sorted(len(rows.weights) for rows in self._groups)[-2]  # No comparison has more rows a side.
        self.uneven = data.ordered & (distortion(coefficients) > HARMLESS / np.sqrt(second_largest))
        for v in np.flatnonzero(
            self.uneven & (data.levels > 0)
        ).tolist():  # The ties of a rare level vary much by chance.
            self.uneven[v] = shares_differ(data, groups, v)
        self._kept = np.where(self.uneven, coefficients[:, :, 1], 1)  # the share of a weak correlation that ties leave
        self.inflated = self._with_extra_zeros(scores, first, neighbours)  # Their floors count as missing.
        for column in (rows.columns[first[v]] for rows in self._groups for v in np.flatnonzero(self.inflated)):
            column[column == np.fmin.reduce(column)] = np.nan
        rates = {} if self.transformed else noisy_counts(data, parts, scores)
        self._rates = {first[v]: each for v, each in rates.items() if not self.inflated[v]}
        self.uneven[list(rates)] = True

    def _with_extra_zeros(self, scores: list[Scores], first: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        """One assay gives all its columns extra zeros, so where they show it together, each needs less proof."""
        excess = np.zeros(len(self.uneven))
        for v in np.flatnonzero(self.uneven):
            held, worst = columns_of(neighbours[[v]], first)[0], scores[self._kept[:, v].argmin()].values
            excess[v] = _excess_at_floor(worst[first[v]], np.nan_to_num(worst[held[held >= 0]]))
        together = excess.sum() > CLEAR * np.sqrt(np.count_nonzero(excess))
        return (excess != 0) & (excess > (-CLEAR / 2 if together else CLEAR))

    def weakening(self, data: Prepared, pairs: np.ndarray) -> np.ndarray:
        """(groups, m): the factor by which ties weaken a link with unordered levels, which have no latent scale."""
        kept = np.pad(self._kept, [(0, 0), (0, data.p - len(self.uneven))], constant_values=1)
        return np.where(data.ordered[pairs].all(axis=1), 1, kept[:, pairs].prod(axis=2))

    def distorted(self, data: Prepared, neighbours: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """The places of the ordered pairs that have an uneven end, or hold an uneven variable fixed."""
        return np.flatnonzero(self._touched(neighbours, pairs) & data.ordered[pairs].all(axis=1))

    def _touched(self, neighbours: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        members = np.hstack([pairs, around_both(neighbours, pairs)])
        return np.isin(members, np.flatnonzero(self.uneven)).sum(axis=1) > 0

    def misshapen(self, data: Prepared, neighbours: np.ndarray, curves: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """A mask of the pairs that ties distort on any scale, as an end has unordered levels or is part of a curve."""
        odd = np.r_[np.flatnonzero(~data.ordered), curves.ravel()]
        return self._touched(neighbours, pairs) & np.isin(pairs, odd).any(axis=1) & data.ordered[pairs].any(axis=1)

    def coarse_contrast(self, data: Prepared, pair: np.ndarray) -> Contrasts:
        """Of the two alone, with nothing held fixed. The first is taken to follow the second, if it has an order."""
        pair = pair if data.ordered[pair[0]] else pair[::-1]
        values, weights = zip(*((rows.values[pair], rows.weights) for rows in self._groups), strict=True)
        return coarse_contrast(list(values), list(weights), bool(data.ordered[pair[1]]))

    def latent_contrasts(
        self, data: Prepared, groups: list[np.ndarray], neighbours: np.ndarray, pairs: np.ndarray
    ) -> list[Contrasts]:
        """Compare latent partial correlations and then, if that suits the counts, the same for their rates.

        Noise that counts do not have would push their rates' correlations to 1, where partial ones say nothing and so
        always agree. The edges' plain correlations show that.
        """
        sets = columns_of(np.hstack([pairs, around_both(neighbours, pairs)]), data.design.first)
        edges = sets[(neighbours[pairs[:, 0]] == pairs[:, 1:]).any(axis=1), :2]

        def misfit(rates: dict[int, np.ndarray]) -> float:
            effects, information = self._partials(data, groups, edges, rates)
            return Contrasts.of(effects, information / (1 - effects**2) ** 2).statistic.clip(max=WORST_MISFIT).sum()

        suited = self._rates and len(edges) and misfit(self._rates) < misfit({}) + CLEAR**2 / 2
        found = (self._partials(data, groups, sets, rates) for rates in ([{}, self._rates] if suited else [{}]))
        return [Contrasts.of(fisher_z(effects), information) for effects, information in found]

    def _partials(
        self, data: Prepared, groups: list[np.ndarray], sets: np.ndarray, rates: dict[int, np.ndarray]
    ) -> np.ndarray:
        """(2, groups, m): `latent_partials` given the covariates. Any bends in `data` are taken as they are."""
        found = []
        for number, (rows, places) in enumerate(zip(self._groups, groups, strict=True)):
            columns = np.vstack([rows.columns, *data.values[len(self.uneven) :, places], rows.covariates])
            held = np.tile(np.arange(len(columns) - len(rows.covariates), len(columns)), (len(sets), 1))
            scores = latent_scores(columns, np.pad(rows.ranked, (0, len(columns) - len(rows.ranked))), rows.weights)
            for column, coefficients in rates.items():
                scores.coefficients[column] = coefficients[number]
            found.append(latent_partials(scores, np.hstack([sets, held]), rows.subjects))
        return np.swapaxes(found, 0, 1)


def _recorded(data: Prepared, part: Prepared) -> _Rows:
    values, covariates, weights, subjects = part.recorded or (part.values, part.covariates, part.weights, None)
    n, values = values.shape[1], values_as_in(data, replace(part, values=values))
    if subjects is None:
        subjects = np.arange(n) * STRETCHES // n if part.transformed else np.arange(n)
    columns = replace(data.design, values=values, covariates=np.empty((0, n)), weights=None).columns
    ranked, weights = np.repeat(data.ordered, data.design.widths), np.ones(n) if weights is None else weights
    return _Rows(values, columns, ranked, covariates, weights, np.unique(subjects, return_inverse=True)[1])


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
