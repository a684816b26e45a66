"""A pair's own log prior under the regression score, which depends on its margins alone.

The score takes every statistic for chi-squared on one sample size. That flatters two kinds of pair: thin columns, where
one shared case looks like proof, and columns that are seldom observed together. Each is asked for as much more evidence
as makes it no likelier than any other pair to get an edge by chance.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bfviz.engine.jit import helper, kernel, popcount

IMPOSSIBLE = -1e12  # the log prior of a pair whose margins could not show an edge
FEWEST_SHARED_ROWS = 4
_SAMPLED_VARIABLES = 64  # The median over their pairs stands for the median over all.


class Margins(NamedTuple):
    """What `pair_log_prior` needs."""

    tails: np.ndarray  # (p,) the larger of squared skewness and excess kurtosis, in each variable's most extreme column
    # (p, 2): for a one-sided variable, the variance of its correlation with an ordinary one, and with one like itself
    errors: np.ndarray
    discrete: np.ndarray  # (p,)
    observed: np.ndarray  # (p, words): a bit for each row that is not missing. With no missing cell, no words.
    worth: float  # what a row counts for
    n: float  # the sample size that tests use
    needed: float  # the statistic that an ordinary pair needs for an edge


def needed_statistic(spread: float, odds_against: float) -> float:
    """The statistic at which the local prior, with g = `spread`, makes an edge as likely as not."""
    return math.log1p(spread) + 2 * math.log(max(odds_against, 1.0))


def median_shared_rows(observed: np.ndarray) -> float:
    """The rows that hold a typical pair, among the pairs that can be tested."""
    if observed.all():
        return observed.shape[1]
    some = observed[:: -(-len(observed) // _SAMPLED_VARIABLES)].astype(np.float32)
    shared = (some @ some.T)[np.triu_indices(len(some), 1)]
    testable = shared[shared >= FEWEST_SHARED_ROWS]
    return float(np.median(testable)) if len(testable) else FEWEST_SHARED_ROWS


def make_margins(columns: np.ndarray, first: np.ndarray, discrete: np.ndarray, n: float, worth: float) -> Margins:
    """From standardised `columns`. Until a model knows better, `needed` is that of a graph with an edge a variable."""
    p, rows = len(discrete), columns.shape[1]
    observed = ~np.isnan(columns)
    words = 0 if observed.all() else -(-rows // 64)
    packed = np.zeros((p, 8 * words), np.uint8)
    if words:
        packed[:, : -(-rows // 8)] = np.packbits(observed[first[:-1]], axis=1)
    return Margins(
        tails=np.maximum.reduceat(tails_of(columns), first[:-1]),
        errors=np.zeros((p, 2)),
        discrete=discrete,
        observed=packed.view(np.int64).reshape(p, words),
        worth=float(worth),
        n=float(n),
        needed=needed_statistic(n, p),
    )


def tails_of(columns: np.ndarray) -> np.ndarray:
    """The larger of each centred column's squared skewness and its excess kurtosis."""
    tails = np.zeros(len(columns))
    for place, column in enumerate(columns):
        seen = column[~np.isnan(column)]
        squares = seen * seen
        variance = squares.sum() / max(len(seen), 1)
        if variance > 0:
            skewness = squares @ seen / len(seen) / variance**1.5
            tails[place] = max(skewness**2, squares @ squares / len(seen) / variance**2 - 3)
    return tails


@helper
def most_rows(errors: np.ndarray, a: Any, b: Any) -> Any:
    """What the correlation of a pair, or of arrays of pairs, is worth if an end is one-sided. Otherwise it is huge."""
    return 1 / (np.maximum(errors[a, 0] + errors[b, 0], np.minimum(errors[a, 1], errors[b, 1])) + 1e-300)


@helper
def pair_log_prior(margins: Margins, a: int, b: int) -> float:
    """Zero for two normal columns with no missing cell, and negative otherwise."""
    n, needed, rows = margins.n, margins.needed, margins.n
    if margins.observed.shape[1]:
        shared = 0
        for word in range(margins.observed.shape[1]):
            shared += popcount(margins.observed[a, word] & margins.observed[b, word])
        if shared < FEWEST_SHARED_ROWS:
            return IMPOSSIBLE
        rows = shared * margins.worth
    rows = min(rows, most_rows(margins.errors, a, b))
    # This is the squared correlation that chance reaches as seldom as a statistic of `needed`.
    share = needed / min(rows, n)
    if margins.discrete[a] and margins.discrete[b]:  # A perfect match of two-level variables is no proof.
        squared = 1.5 * (math.sqrt(1 + share / 0.75) - 1)
    else:
        squared = -math.expm1(-share)
    squared *= _poisson_excess(needed * margins.tails[a] * margins.tails[b] / rows)
    if squared >= 1:
        return IMPOSSIBLE
    return min(n * math.log1p(-squared) + needed, 0.0) / 2


@helper
def _poisson_excess(thinness: float) -> float:
    """By what factor Pearson's statistic overstates a Poisson count whose deviance is `thinness` times its mean."""
    if thinness < 1e-6:
        return 1.0
    excess = math.sqrt(thinness) + thinness / 6  # the count's excess over its mean, in units of the mean
    for _ in range(6):  # Newton's method on 2 [(1 + x) log(1 + x) - x] = thinness
        excess = (thinness / 2 + excess) / math.log1p(excess) - 1
    return excess * excess / thinness


def pair_log_priors(margins: Margins, pairs: np.ndarray) -> np.ndarray:
    """`pair_log_prior` for each row of (m, 2) pairs."""
    out = np.empty(len(pairs))
    _fill_log_priors(margins, np.ascontiguousarray(pairs, np.int64), out)
    return out


@kernel
def _fill_log_priors(margins: Margins, pairs: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(pairs)):
        out[row] = pair_log_prior(margins, pairs[row, 0], pairs[row, 1])
