"""Finding hubs: variables, such as a treatment or the tissue, that account for what many others have in common.

Many of a hub's followers go with each other nearly as closely as with it, so no search of single edges can be trusted
to tell it from them. What sets it apart is that, once it is held fixed, they no longer go together.
"""

import math

import numpy as np
from scipy.special import chdtri

from bfviz.engine.joint import orthonormal, squares
from bfviz.engine.pairwise.hub_prior import likely_followers
from bfviz.engine.pairwise.hub_suspects import MOST_FOLLOWERS, find_suspects
from bfviz.engine.pairwise.hub_terms import HubTerms
from bfviz.engine.pairwise.many_levels import ROWS_A_COLUMN
from bfviz.engine.ranking import highest
from bfviz.engine.scores.regression import Design, unit_rows
from bfviz.engine.scores.regression_margins import pair_log_priors

FEWEST_FOLLOWERS = 8
# The best sign of an unmeasured cause looks much like a hub. So of what a hub gives its followers in common, they may
# keep only the first share without it, and the second of anything else beyond chance.
LEFT_OVER, UNRELATED = 0.06, 0.1
PLAUSIBLE = 2.0  # A cause that leaves over this many times as much is no help in judging the others, nor a curved hub.
# A label is not just one of its followers if this share of them are numbers, and they are this many. Or the reverse.
UNLIKE, FEWEST_UNLIKE = 0.8, 20
LEEWAY = 2.5  # With fewer such followers, it may leave over this many times as much.
BY_CHANCE = 0.1  # followers that a variable has
SHORTLIST, ODDEST = 200, 50  # variables to try: those most often among others' closest, and those of a rare kind
MOST_CAUSES = 10  # in one search


def find_hubs(design: Design, partners: np.ndarray) -> np.ndarray:
    """A mask of them. Each of the (any, 2) `partners` is a variable and one of those closest to it."""
    if design.p <= FEWEST_FOLLOWERS:
        return np.zeros(design.p, bool)
    tried = _worth_trying(design, partners)
    hubs, followings = _searched(design, tried)
    suspects = find_suspects(design, followings)
    terms = HubTerms.of(design, suspects, likely_followers(design, suspects))
    if not len(terms.columns) and hubs[suspects].all():
        return hubs
    # A suspect's gaps, curves and products may have hidden it, or have made hubs of the followers that show them best.
    refused = np.flatnonzero(suspects & ~hubs)
    straightened = terms.applied_to(design).holding(np.c_[refused, refused])
    again = hubs & suspects | _searched(straightened, np.union1d(tried, refused))[0]
    return again if again.any() else hubs  # To hold a mere follower's curve can hide every hub.


def doubt_from(fitted: np.ndarray, left: np.ndarray, rows: float) -> float:
    """What a variable leaves its followers in common, over what a hub may.

    `fitted` has each follower's correlations with the variable's columns, and `left` its residuals on so many `rows`.
    """
    noise = (1 - squares(fitted)).clip(0)[:, None]
    parts = fitted, unit_rows(left) * np.sqrt(noise)
    given, remaining = (np.triu(part @ part.T / np.sqrt(noise.clip(0.1) * noise.clip(0.1).T), 1) for part in parts)
    # A tenth of the followers may have real links with each other.
    lesser = np.sort(remaining[np.triu_indices(len(fitted), 1)] ** 2)[: -1 - len(fitted) // 10]
    unrelated = lesser.sum() - len(lesser) / rows
    return max((given * remaining).sum() / LEFT_OVER, unrelated / UNRELATED) / (given**2).sum()


def _searched(design: Design, tried: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """A mask of the hubs among the `tried`, and the lists of columns whose causes were sought."""
    hubs, followings = np.zeros(design.p, bool), []
    search, searched = _Search(design, tried), np.zeros((2, design.first[-1]), bool)
    for v, followers in search.followings():
        unlike = search.is_unlike(v, followers)
        done = searched[int(unlike)]
        if done[followers].mean() < 0.5:
            done[followers] = True
            followings.append(_thinned(followers))
            causes = search.causes_of(followings[-1])
            likely = [u for u in causes if search.is_unlike(u, followers) or search.doubt(u, causes) < PLAUSIBLE]
            likely += [v] if unlike and v not in likely else []
            hubs[[u for u in likely if search.doubt(u, likely) < 1]] = True
    return hubs, followings


def _worth_trying(design: Design, partners: np.ndarray) -> np.ndarray:
    named = np.bincount(partners[:, 1], minlength=design.p)
    likely = highest(named, named >= FEWEST_FOLLOWERS, SHORTLIST)
    discrete = design.levels > 0
    odd = np.flatnonzero((design.widths > 1) | (discrete != (discrete.mean() > 0.5)))
    tried = np.union1d(likely, odd[np.argsort(-named[odd], kind="stable")[:ODDEST]])
    return tried[ROWS_A_COLUMN * design.widths[tried] < design.n]


class _Search:
    """Regressions of columns on a few of the variables that are `tried`."""

    def __init__(self, design: Design, tried: np.ndarray) -> None:
        self._design, self._rows = design, design.correlations.factor[: design.first[-1]]
        self._owners = np.repeat(np.arange(design.p), design.widths)
        self._tried = np.flatnonzero(np.isin(self._owners, tried))
        self._near = self._rows @ orthonormal(self._rows[self._tried]).T  # all of each column that the tried can see

    def followings(self) -> list[tuple[int, np.ndarray]]:
        """Each variable that goes with many columns, and those columns. The longest list comes first."""
        shares, owners = (self._near[self._tried] @ self._near.T) ** 2, self._owners[self._tried]
        follows = (self._statistics(shares) > self._bar(1)) & (owners[:, None] != self._owners)
        lists = [(v, np.flatnonzero(follows[owners == v].any(axis=0))) for v in np.unique(owners)]
        return sorted((each for each in lists if len(each[1]) >= FEWEST_FOLLOWERS), key=lambda each: -len(each[1]))

    def is_unlike(self, v: int, followers: np.ndarray, fewest: int = FEWEST_UNLIKE) -> bool:
        discrete = self._design.levels > 0
        unlike = discrete[np.unique(self._owners[followers])] != discrete[v]
        return bool(unlike.mean() > UNLIKE and len(unlike) >= fewest)

    def causes_of(self, followers: np.ndarray) -> list[int]:
        """The variables that together explain these columns. A stand-in that was taken early is dropped again."""
        enough = FEWEST_FOLLOWERS * self._bar(1)
        causes: list[int] = []
        while len(causes) < MOST_CAUSES and ROWS_A_COLUMN * self._design.widths[causes].sum() < self._design.n:
            shares = self._partial(followers, self._left(self._tried, causes), causes).T ** 2
            shares[self._owners[self._tried, None] == self._owners[followers]] = 0
            gains = self._gains(shares, 1)
            if gains.max() < enough and causes:
                break
            causes.append(self._owners[self._tried[gains.argmax()]])
        while len(causes) > 1:
            own = [self._gains(squares(self._slopes(v, causes, followers)), self._design.widths[v]) for v in causes]
            if min(own) >= enough:
                break
            del causes[np.argmin(own)]
        return causes

    def doubt(self, v: int, causes: list[int]) -> float:
        """What v leaves its followers in common beside the other causes, over what a hub may. Too few give infinity."""
        fitted = self._slopes(v, causes, slice(None))
        design, pairs = self._design, np.c_[np.full(len(fitted), v), self._owners]
        handicaps = -2 * pair_log_priors(design.margins._replace(needed=self._bar(1)), pairs)
        followers = _thinned(
            np.flatnonzero(self._statistics(squares(fitted)) > self._bar(design.widths[v]) + handicaps)
        )
        if len(np.unique(self._owners[followers])) < FEWEST_FOLLOWERS:
            return math.inf
        if self.is_unlike(v, followers):
            return 0.0
        basis, rows = orthonormal(self._rows[np.isin(self._owners, causes)]), self._rows[followers]
        doubt = doubt_from(fitted[followers], rows - rows @ basis.T @ basis, design.n - len(causes))
        return doubt / LEEWAY if self.is_unlike(v, followers, FEWEST_FOLLOWERS) else doubt

    def _slopes(self, v: int, causes: list[int], columns: np.ndarray | slice) -> np.ndarray:
        """(any, width of v): the partial correlations of these columns with v, given the other causes."""
        others = [other for other in causes if other != v]
        own = orthonormal(self._left(self._owners == v, others))
        return self._partial(columns, own, others) * (self._owners[columns] != v)[:, None]

    def _left(self, columns: np.ndarray, causes: list[int]) -> np.ndarray:
        """What the causes leave of these tried columns, with a length of 1, or 0 where they leave nothing."""
        basis, rows = self._basis(causes), self._near[columns]
        left = rows - rows @ basis.T @ basis
        return unit_rows(left) * (squares(left) > 1e-6)[:, None]

    def _partial(self, columns: np.ndarray | slice, left: np.ndarray, causes: list[int]) -> np.ndarray:
        """The correlations of what the causes leave of any columns with what they have `left` of some tried ones."""
        rows = self._near[columns]
        lengths = np.sqrt((1 - squares(rows @ self._basis(causes).T)).clip(0))[:, None]
        return rows @ left.T / np.where(lengths > 1e-3, lengths, np.inf)

    def _basis(self, causes: list[int]) -> np.ndarray:
        return orthonormal(self._near[np.isin(self._owners, causes)])

    def _gains(self, shares: np.ndarray, width: int) -> np.ndarray:
        return (self._statistics(shares) - 2 * width).sum(axis=-1)

    def _statistics(self, shares: np.ndarray) -> np.ndarray:
        return -self._design.n * np.log1p(-shares.clip(max=0.999))

    def _bar(self, width: int) -> float:
        return chdtri(width, BY_CHANCE / self._design.p)


def _thinned(columns: np.ndarray) -> np.ndarray:
    return columns[:: 1 + len(columns) // MOST_FOLLOWERS]
