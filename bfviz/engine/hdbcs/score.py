"""HdBCS's score of a regression, and the add, delete and swap search that every step is built on.

For a standardised y on k standardised parents X, with M = tau I + X'X and q = y'y - y'X inv(M) X'y:

    log p(y | X) = -(n/2) log pi + log Gamma((n+delta+k)/2) - log Gamma((delta+k)/2) + ((delta+2k)/2) log tau
                   - log|M| / 2 - ((n+delta+k)/2) log(tau+q)

Scores here are relative to y with no parents, and include the prior odds of each parent. A regression is a `row`: a
count, then that many parents.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bfviz.engine.jit import helper, inline, kernel
from bfviz.engine.moves.state import Rules, may_join
from bfviz.engine.rng import scramble
from bfviz.engine.scores.blocks import Blocks, pair_term, prices_alone
from bfviz.engine.scores.regression import dot
from bfviz.engine.scores.table import WIDTH

_MOST_STEPS = 4 * WIDTH


class Scorer(NamedTuple):
    scores: np.ndarray  # (p, n), standardised
    prices: Blocks | None  # for each pair's own log prior
    tau: float
    power: float  # (n + delta) / 2
    constants: np.ndarray  # (WIDTH,) the terms that depend on k alone
    products: np.ndarray  # (a power of two, 2): a cache of pair codes and their inner products
    members: np.ndarray  # scratch: (WIDTH + 1,) the parents, their child, and one more on trial
    factor: np.ndarray  # scratch: the members' Cholesky factor, with its diagonal inverted


class Searcher(NamedTuple):
    """All that the search for one variable's parents needs."""

    scorer: Scorer
    rules: Rules
    region: np.ndarray  # (p,) the variables, in the order in which they are visited
    pool: np.ndarray  # scratch: (p,) the variables on offer
    merits: np.ndarray  # scratch: (p,) for each of those, the best score with it added or swapped in
    work: np.ndarray  # (1,) regressions scored


def standardised(values: np.ndarray) -> np.ndarray:
    """Each row with mean 0 and mean square 1."""
    centred = values - values.mean(axis=1, keepdims=True)
    return np.ascontiguousarray(centred / centred.std(axis=1, keepdims=True).clip(1e-12))


def make_scorer(
    scores: np.ndarray, delta: float, tau: float, odds: float = 1.0, prices: Blocks | None = None
) -> Scorer:
    p, n = scores.shape
    k = np.arange(WIDTH)
    constants = gammaln((n + delta + k) / 2) - gammaln((delta + k) / 2) + k * math.log(tau * odds)
    constants += (n + delta) / 2 * math.log(tau + n) - constants[0]
    products = np.zeros((2 ** min(2 * p.bit_length(), 19), 2))
    scratch = np.zeros(WIDTH + 1, np.int64), np.zeros((WIDTH + 1, WIDTH + 1))
    return Scorer(scores, prices_alone(prices), tau, (n + delta) / 2, constants, products, *scratch)


def make_searcher(scorer: Scorer, rules: Rules) -> Searcher:
    p = len(scorer.scores)
    return Searcher(scorer, rules, np.arange(p), np.zeros(p, np.int64), np.zeros(p), np.zeros(1, np.int64))


def own_log_bf(scorer: Scorer, sets: np.ndarray, whole: bool) -> np.ndarray:
    """For rows of variables, -1 padded: the last two linked given the others, or the whole set against independence."""
    out = np.zeros(len(sets))
    _log_bfs(scorer, np.array(sets, np.int64, order="C"), whole, np.zeros(WIDTH + 1, np.int32), out)
    return out


@kernel
def _log_bfs(scorer: Scorer, sets: np.ndarray, whole: bool, row: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(sets)):
        row[0] = child = 0
        for v in sets[i]:
            if v >= 0:
                out[i] = out[i] * whole + regress(scorer, v, row, 0)[0]
                row[0] += 1
                row[row[0]] = child = v
        row[0] -= 2
        if not whole:
            out[i] -= regress(scorer, child, row, 0)[0]


@inline
def _product(scorer: Scorer, a: int, b: int) -> float:
    a, b = min(a, b), max(a, b)
    code = a * len(scorer.scores) + b
    slot = code if code < len(scorer.products) else scramble(code) & (len(scorer.products) - 1)
    if scorer.products[slot, 0] != code:
        scorer.products[slot, 0], scorer.products[slot, 1] = code, dot(scorer.scores[a], scorer.scores[b])
    return scorer.products[slot, 1]


@inline
def _extend(scorer: Scorer, i: int, v: int) -> float:
    """Make v member i of the factor. Returns tau + q for v on the members before it."""
    factor, left = scorer.factor, scorer.tau + scorer.scores.shape[1]
    for j in range(i):
        x = _product(scorer, v, scorer.members[j])
        for m in range(j):
            x -= factor[i, m] * factor[j, m]
        factor[i, j] = x = x * factor[j, j]
        left -= x * x
    left = max(left, scorer.tau)
    scorer.members[i], factor[i, i] = v, 1 / math.sqrt(left)
    return left


@inline
def _score(scorer: Scorer, k: int, determinant: float, left: float) -> float:
    return scorer.constants[k] - math.log(determinant) / 2 - (scorer.power + k / 2) * math.log(left)


@inline
def _pair_term(prices: Blocks | None, a: int, b: int) -> float:
    """numba compiles each case on its own, so data that need no such terms pay nothing for them."""
    if prices is None:
        return 0.0
    return pair_term(prices, a, b)


@inline
def _pair_terms(scorer: Scorer, v: int, k: int) -> float:
    """The log priors of v with each of the first k members."""
    total = 0.0
    for j in range(0 if scorer.prices is None else k):
        total += _pair_term(scorer.prices, v, scorer.members[j])
    return total


@helper
def regress(scorer: Scorer, v: int, row: np.ndarray, skip: int) -> tuple[float, float, float]:
    """The score, |M| and tau + q of v on its row without place `skip` (0 for none). Leaves their factor behind."""
    k, determinant = 0, 1.0
    for j in range(1, row[0] + 1):
        if j != skip:
            determinant *= _extend(scorer, k, np.int64(row[j]))  # type: ignore[arg-type]
            k += 1
    left = _extend(scorer, k, v)
    return _score(scorer, k, determinant, left) + _pair_terms(scorer, v, k) if k else 0.0, determinant, left


@inline
def place_of(row: np.ndarray, u: int) -> int:
    """0 if u is not in the row."""
    place = 0
    for j in range(1, row[0] + 1):
        place = j if row[j] == u else place
    return place


@inline
def change(row: np.ndarray, place: int, added: int) -> None:
    """Drop the parent in a place, unless that is 0, and add one, unless that is -1."""
    if place:
        row[place] = row[row[0]]
        row[row[0]] = 0
        row[0] -= 1
    if added >= 0:
        row[0] += 1
        row[row[0]] = added


@inline
def copy_row(source: np.ndarray, target: np.ndarray) -> None:
    for j in range(WIDTH):
        target[j] = source[j]


@helper
def survey(searcher: Searcher, v: int, row: np.ndarray, size: int) -> tuple[float, float, int, int]:
    """The row's score; then that of its best neighbour, the place that this drops or 0, and what it adds or -1."""
    scorer = searcher.scorer
    own, best, dropped, added = 0.0, -math.inf, 0, -1
    for j in range(size):
        searcher.merits[j] = -math.inf
    for skip in range(row[0] + 1):
        score, determinant, left = regress(scorer, v, row, skip)
        k = row[0] - (skip > 0)
        if skip == 0:
            own = score
        elif score > best:
            best, dropped, added = score, skip, -1
        searcher.work[0] += size + 1
        terms = _pair_terms(scorer, v, k)
        for j in range(size if k + 1 < searcher.rules.limit else 0):
            u = searcher.pool[j]
            allowed = place_of(row, u) == 0
            if len(searcher.rules.forbidden) or len(searcher.rules.observed):
                for m in range(k + 1):
                    allowed = allowed and may_join(searcher, u, scorer.members[m])  # type: ignore[arg-type]
            if not allowed:
                continue
            given_all = _extend(scorer, k + 1, u)
            given_parents = given_all + scorer.factor[k + 1, k] ** 2
            score = _score(scorer, k + 1, determinant * given_parents, left * given_all / given_parents)
            if scorer.prices is not None:
                score += terms + _pair_term(scorer.prices, v, u)
            searcher.merits[j] = max(searcher.merits[j], score)
            if score > best:
                best, dropped, added = score, skip, u
    return own, best, dropped, added


@helper
def climb(searcher: Searcher, v: int, row: np.ndarray, size: int) -> float:
    """Change the row one parent at a time, from the first `size` of the pool, while that helps. Returns its score."""
    best = 0.0
    for _ in range(_MOST_STEPS):
        own, best, dropped, added = survey(searcher, v, row, size)
        if best < own + 1e-6:
            return own
        change(row, dropped, added)
    return best
