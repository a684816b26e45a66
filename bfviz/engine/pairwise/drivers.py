"""Pairs whose test is flattered by several things that drive both, as age and weight do two diseases.

`uneven` does this for one number. Here the two may level off with a sum or a product of numbers, categories and
covariates. Each pair is asked for the evidence that this could give, and is given back what it hides.
"""

from collections.abc import Iterator
from itertools import chain, compress

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from bfviz.engine.interactions import shared_terms
from bfviz.engine.joint import centred, joint_terms, left_by, orthonormal, squares, with_terms
from bfviz.engine.neighbours import both_ways
from bfviz.engine.pairwise.many_levels import MANY_LEVELS, MOST_FOLLOWERS, ROWS_A_COLUMN, differing_by, wide_categories
from bfviz.engine.pairwise.uneven import LEAST_TERM, MOST_ROWS, flattery_term
from bfviz.engine.ranking import highest
from bfviz.engine.scores.regression import Design

STRETCHES, ROWS_A_STRETCH = 32, 25  # of a variable's fitted values, over which its spread is measured
MOST_NUMBERS, MOST_PROMOTED = 12, 2  # drivers of one group: numbers or categories, and some of its own variables
DRIVEN, EXPLAINS = 0.02, 0.05  # of a follower: what the drivers must explain, and then a further one
HUB = 0.35  # A driver has edges to this share of its group. In a dense network, lesser ones stand in for each other.
UNFITTED = 0.2  # The true bias may be this much larger than the fitted one.


def driven_terms(
    design: Design, edges: np.ndarray, terms: np.ndarray, curves: np.ndarray, needed: float
) -> tuple[np.ndarray, np.ndarray]:
    """(m, 2) pairs, and terms for their log priors. An edge ordinarily needs this statistic.

    `terms` are the curves and products that each variable follows, as `Interactions.terms` gives them.
    """
    sample = design.sample(MOST_ROWS)
    found: dict[tuple[int, int], float] = {}
    linked = csr_array((np.ones(2 * len(edges), bool), both_ways(edges).T), shape=(design.p, design.p))
    for followers, drivers in chain(_groups(sample, linked, terms), _by_many_levels(sample, linked)):
        for _ in range(MOST_PROMOTED + 1):
            group = _Group(sample, followers, drivers, linked, curves)
            if len(drivers) > 1 or len(design.covariates) or (design.widths[drivers] > MANY_LEVELS).any():
                found |= group.terms(needed, design.n)
            if (promoted := group.likely_driver(needed)) is None:
                break
            followers, drivers = followers[followers != promoted], np.r_[drivers, promoted]
    found = {pair: term for pair, term in found.items() if abs(term) > LEAST_TERM}
    return np.array(list(found), np.int64).reshape(-1, 2), np.array(list(found.values()))


def _groups(design: Design, linked: csr_array, terms: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Two or more variables that are discrete or share a curve or a product, and what drives two or more of them."""
    shared = shared_terms(terms)
    bent = terms[np.isin(terms[:, 1:] @ [design.p, 1], shared @ [design.p, 1]), 0]
    factors = np.isin(np.arange(design.p), shared) & (design.levels == 0)
    factors |= np.isin(np.arange(design.p), shared[shared[:, 0] != shared[:, 1]])
    follows = (design.levels > 0) & ~factors
    beside = np.flatnonzero(linked @ (1 * factors))  # These may follow the term too weakly for it to have been found.
    follows[np.setdiff1d(np.r_[bent, beside], np.flatnonzero(factors | (linked @ (1 * follows) > 1)))] = True
    followers = np.flatnonzero(follows & (design.widths == 1))
    counts = linked[followers].sum(axis=0)
    counts[followers] = 0
    drivers = np.flatnonzero(counts > 1)
    drives = linked[followers][:, drivers].astype(float)
    groups = connected_components(drives @ drives.T)[1] if not len(design.covariates) else 0 * followers
    for group in np.flatnonzero(np.bincount(groups) > 1):
        own = drivers[drives[np.flatnonzero(groups == group)].sum(axis=0) > 0]
        own = own[np.argsort(-counts[own], kind="stable")][:MOST_NUMBERS]
        own = own[counts[own] >= HUB * np.count_nonzero((groups == group) & (drives.sum(axis=1) > 0))]
        columns = np.vstack([np.ones(design.values.shape[1]), design.covariates, *(_line(design, v) for v in own)])
        members = followers[groups == group]
        members = np.union1d(members, np.intersect1d(linked[members].indices, followers))  # may have lost its own edge
        if ROWS_A_COLUMN * (len(columns) + 2 * len(own)) > columns.shape[1]:
            continue
        values = design.values[members]
        before, after = squares(centred(values)), squares(left_by(values, orthonormal(columns)))
        explained = 1 - after / before - len(columns) / columns.shape[1]
        driven = (explained > DRIVEN) | np.isin(members, bent)
        if driven.sum() > 1:  # One that is not driven, such as sex, may yet prove to be a driver.
            kept = np.flatnonzero(driven | (linked[members][:, members[driven]].sum(axis=1) > 1))
            yield members[np.sort(kept[np.argsort(-explained[kept], kind="stable")][:MOST_FOLLOWERS])], own


def _by_many_levels(design: Design, linked: csr_array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Variables that differ by a category such as the site, where some have too few rows in each to get its edge."""
    for v in wide_categories(design):
        followers = differing_by(design, v)
        if len(followers) > 1 and not linked[[v]][:, followers].toarray().all():
            counts = linked[followers].sum(axis=0)
            counts[[v, *followers]] = 0
            others = highest(counts, counts > 1, MOST_NUMBERS)
            yield followers, np.r_[v, others[design.widths[others] == 1]]


def _line(design: Design, v: int) -> np.ndarray:
    """A variable's own columns, centred, with the covariates left in if it has an order."""
    columns = centred(design.values[[v]] if design.ordered[v] else design.block(v))
    return columns / columns.std(axis=1, keepdims=True).clip(1e-12)


class _Group:
    """Each follower's regression on the drivers and covariates: as the model has it, and with their joint effects."""

    def __init__(
        self, design: Design, followers: np.ndarray, drivers: np.ndarray, linked: csr_array, curves: np.ndarray
    ) -> None:
        self._design, self._followers, self._drivers, self._linked = design, followers, drivers, linked
        values, ones = design.values[followers], np.ones(design.values.shape[1])
        lines = [_line(design, v) for v in drivers]
        bends = [centred(design.curve(v)) for v in drivers]
        blocks = [np.vstack(each) for each in zip(lines, bends, strict=True)]
        columns = np.vstack([design.covariates, *blocks])
        factors = [np.pad(each, ((0, 0), (0, len(columns) - each.shape[1]))) for each in design.moderators if len(each)]
        ends = np.cumsum([len(design.covariates), *map(len, blocks)])
        factors += np.split(np.eye(len(columns)), ends)[1:-1]
        if len(drivers) and len(factors) > 1:  # What covariates alone do together is already among them.
            columns = with_terms(joint_terms(columns, factors, values), columns)
        self._basis = orthonormal(np.vstack([ones, columns]))
        self._left = left_by(values, self._basis)
        self._seen = ~np.isnan(values)
        self._spreads = np.array([*map(uneven_spread, values - self._left, self._left)])
        held = [np.nan_to_num(design.term(a, b)) for a, b in design.held if {a, b} <= {*drivers} or b >= design.p]
        # Where a follower lacks its edge to a wide category, those that have it stand in for the category.
        lacking = (design.widths[drivers] > MANY_LEVELS) & ~linked[followers][:, drivers].toarray().all(axis=0)
        straight = orthonormal(np.vstack([ones, design.covariates, *compress(lines, ~lacking), *held]))
        self._plain = left_by(values, straight)
        for place, v in enumerate(followers):
            if own := list(compress(bends, np.isin(drivers, curves[curves[:, 0] == v, 1]))):
                self._plain[place] = left_by(values[[place]], orthonormal(np.vstack([straight, *own])))

    def terms(self, needed: float, n: float) -> dict[tuple[int, int], float]:
        """For each pair of followers, in a table of n rows. Only the sampled ones can show that a link is real."""
        shared, counts = (1.0 * self._seen @ self._seen.T).clip(1), self._seen.sum(axis=1)
        spread, errors = (
            (self._spreads @ self._spreads.T / shared).clip(1),
            np.sqrt(n * np.outer(counts, counts)) / shared,
        )
        clean = self._partial_correlations() * np.sqrt(n)
        bias = self._bias(np.zeros(clean.shape, bool)) * errors
        real = np.abs(clean) > np.sqrt(needed * spread * max(n / self._design.n, 1)) + UNFITTED * np.abs(bias)
        most = (1 + 2 * UNFITTED) * np.abs(self._bias(real) * errors)
        terms = flattery_term(needed, spread, np.where(real, 0, most))
        # A link that goes against the bias shows less in the model's test than in one that is rid of it.
        kept = np.sqrt(squares(self._left) / squares(self._plain))
        shown = clean * np.outer(kept, kept) + bias
        hidden = real & (clean * bias < 0) & (clean * shown > 0)
        terms = np.where(hidden, np.maximum(terms, (clean**2 / spread - shown**2) / 2), terms)
        a, b = np.triu_indices(len(terms), 1)
        return dict(zip(zip(self._followers[a], self._followers[b], strict=True), terms[a, b], strict=True))

    def likely_driver(self, needed: float) -> int | None:
        """The follower of two levels, such as sex, that explains most of two or more others beside the drivers."""
        units = self._left / np.sqrt(squares(self._left))[:, None]
        explained = (units @ units.T) ** 2 * self._linked[self._followers][:, self._followers].toarray()
        explained *= explained > max(EXPLAINS, needed / units.shape[1])
        totals = explained.sum(axis=1) * ((explained > 0).sum(axis=1) > 1) * (self._design.levels[self._followers] == 2)
        return int(self._followers[totals.argmax()]) if totals.any() else None

    def _bias(self, given: np.ndarray) -> np.ndarray:
        """What the model's fits both miss adds this to a correlation, once each has the followers in its row too."""
        weights, products = np.eye(len(given)), self._plain @ self._plain.T
        for v, others in enumerate(given):
            weights[v, others] = -np.linalg.lstsq(products[np.ix_(others, others)], products[others, v])[0]
        missed = weights @ (self._plain - self._left) / np.sqrt(squares(weights @ self._plain))[:, None]
        return missed @ missed.T

    def _partial_correlations(self) -> np.ndarray:
        """Of what is left of the followers, given each other and their neighbours. In too few rows they are 0."""
        count, rows = self._left.shape
        others = np.setdiff1d(self._linked[self._followers].indices, np.r_[self._followers, self._drivers])
        if ROWS_A_COLUMN * (count + self._design.widths[others].sum()) > rows:
            return np.zeros((count, count))
        left = np.vstack([self._left, *(left_by(self._design.block(v), self._basis) for v in others)])
        left /= np.sqrt(squares(left))[:, None]
        precision = np.linalg.inv(left @ left.T + 1e-6 * np.eye(len(left)))[:count, :count]
        return np.eye(count) - precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))


def uneven_spread(fitted: np.ndarray, left: np.ndarray) -> np.ndarray:
    """Each row's variance, beside the mean one, from the rows with much the same fitted value. A gap has 0."""
    rows = np.flatnonzero(~np.isnan(fitted))
    rows = rows[np.argsort(fitted[rows], kind="stable")]
    stretch = np.arange(len(rows)) * np.clip(len(rows) // ROWS_A_STRETCH, 1, STRETCHES) // max(len(rows), 1)
    spread = np.zeros(len(fitted))
    spread[rows] = (np.bincount(stretch, left[rows] ** 2) / np.bincount(stretch))[stretch]
    return spread * len(rows) / max(spread.sum(), 1e-12)
