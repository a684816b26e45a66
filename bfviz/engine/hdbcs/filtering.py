"""HdBCS's first step: fill in the missing cells, find each variable's candidate predictors, and set the prior odds."""

import math
from typing import NamedTuple

import numpy as np

from bfviz.engine.hdbcs.score import Searcher, climb, make_scorer, make_searcher, regress, standardised, survey
from bfviz.engine.jit import helper, kernel
from bfviz.engine.moves.screen import best_partners, make_room
from bfviz.engine.moves.state import Rules
from bfviz.engine.scores.regression import dot
from bfviz.engine.scores.table import WIDTH, filled, numbers_table

_SCANS = (24, 8, 8)  # the variables that each scan of a residual adds to the pool
_MARGINAL = 6  # partners that are kept for their correlation alone
_FILL_POOL, _FILL_ROUNDS = 16, 3


class Candidates(NamedTuple):
    """Who may be a parent of whom. It is symmetric, so that any arc can turn round."""

    starts: np.ndarray  # (p + 1,)
    others: np.ndarray  # those of v are others[starts[v] : starts[v + 1]]


def fill_once(values: np.ndarray, rules: Rules, delta: float, tau: float, seed: int) -> np.ndarray:
    """Standardised values. Each missing cell is drawn from a regression on the rows where its variable is observed.

    The first predictor has to stand out among all pairs. A variable with none gets random draws from its own values.
    """
    full, missing = filled(values, seed), np.isnan(values)
    p, incomplete = len(values), np.flatnonzero(missing.any(axis=1))
    if len(incomplete):
        rng = np.random.default_rng([seed, 1])
        partners = best_partners(numbers_table(full), _FILL_POOL)
        rules = rules._replace(forbidden=rules.forbidden[:0], observed=rules.observed[:0])
        for v in np.tile(incomplete, _FILL_ROUNDS):
            local, seen = full[np.r_[v, partners[v]]], ~missing[v]
            row = np.zeros(WIDTH, np.int32)
            for odds in (p**-2.0, 1 / p):
                _choose(make_searcher(make_scorer(standardised(local[:, seen]), delta, tau, odds), rules), row)
                if row[0] == 0:
                    break
            if 0 < row[0] < seen.sum() - 2:
                x = np.c_[np.ones(len(seen)), local[row[1 : row[0] + 1]].T]
                fitted = x @ np.linalg.lstsq(x[seen], local[0, seen])[0]
                spread = np.std((local[0] - fitted)[seen], ddof=x.shape[1])
                full[v, ~seen] = rng.normal(fitted[~seen], spread)
    return standardised(full)


@kernel
def _choose(searcher: Searcher, row: np.ndarray) -> None:
    """The predictors of variable 0 among all the others."""
    for u in range(1, len(searcher.pool)):
        searcher.pool[u - 1] = u
    climb(searcher, np.int64(0), row, len(searcher.pool) - 1)  # type: ignore[arg-type]


@helper
def _scan(searcher: Searcher, coarse: np.ndarray, residual: np.ndarray, v: int, size: int, count: int) -> None:
    """Add to the pool of `size` the `count` other variables that are most correlated with the residual."""
    pool, strengths = searcher.pool[size : size + count], searcher.merits[:count]
    for j in range(count):
        strengths[j] = -1.0
    for u in range(len(coarse) if count else 0):
        strength = abs(dot(residual, coarse[u]))
        if strength > strengths[-1]:
            fresh = u != v
            for other in searcher.pool[:size]:
                fresh &= other != u
            if fresh:
                pool[make_room(strengths, pool, strength)] = u
    searcher.work[0] += len(coarse) // 4  # each is that much cheaper than a regression


@helper
def _residual(searcher: Searcher, coarse: np.ndarray, v: int, row: np.ndarray, out: np.ndarray) -> None:
    factor, k = searcher.scorer.factor, row[0]
    regress(searcher.scorer, v, row, 0)
    for i in range(len(out)):
        out[i] = coarse[v, i]
    for j in range(k - 1, -1, -1):  # back substitution turns the child's row of the factor into its coefficients
        for m in range(j + 1, k):
            factor[k, j] -= factor[m, j] * factor[k, m]
        factor[k, j] *= factor[j, j]
        for i in range(len(out)):
            out[i] -= factor[k, j] * coarse[row[j + 1], i]


@kernel
def filter_variables(
    searcher: Searcher,
    coarse: np.ndarray,
    variables: np.ndarray,
    found: np.ndarray,
    strongest: np.ndarray,
    residual: np.ndarray,
    row: np.ndarray,
    ranks: np.ndarray,
    until: int,
) -> int:
    """Fill the rows of `found` and `strongest` for `variables` until the work reaches `until`. Returns how many.

    The searcher's odds are 1 / p. `coarse` is the scores in single precision. `strongest` gets each variable's best
    single predictor and its log Bayes factor.
    """
    p = len(coarse)
    slack = math.log(p) * 0.6 + 1  # how far a candidate may be from paying its way
    for done in range(len(variables)):
        if searcher.work[0] >= until:
            return done
        v, kept = variables[done], found[done]
        for j in range(len(ranks)):
            ranks[j] = -slack
        row[0] = size = marginal = 0
        score = 0.0
        for count in _SCANS:
            _residual(searcher, coarse, v, row, residual)
            _scan(searcher, coarse, residual, v, size, min(count, p - 1 - size))
            first, size = size == 0, min(size + count, p - 1)
            if first:
                survey(searcher, v, row, size)
                for j in range(size):
                    if searcher.merits[j] + math.log(p) > strongest[done, 1]:
                        strongest[done, 0], strongest[done, 1] = searcher.pool[j], searcher.merits[j] + math.log(p)
                    marginal = j + 1 if j < _MARGINAL and searcher.merits[j] > -slack else marginal
            before, score = score, climb(searcher, v, row, size)
            if score < before + 1e-6:
                break
        for j in range(size):
            u, rank = searcher.pool[j], searcher.merits[j] - score
            if j < marginal:
                rank = max(rank, -slack * (j + 1) / (_MARGINAL + 1))
            for parent in row[1 : row[0] + 1]:
                rank = math.inf if parent == u else rank
            if rank > ranks[-1]:
                kept[make_room(ranks, kept, rank)] = u
    return len(variables)


def both_ways(found: np.ndarray) -> Candidates:
    """From each variable's own candidates, -1 padded."""
    p = len(found)
    v, place = np.nonzero(found >= 0)
    u = found[v, place].astype(np.int64)
    codes = np.unique(np.r_[v * p + u, u * p + v])
    return Candidates(np.searchsorted(codes, np.arange(p + 1) * p), codes % p)


def strongest_arcs(strongest: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The forest in which each variable's parent is its best predictor, as children, parents and log Bayes factors."""
    children, parents = np.arange(len(strongest)), strongest[:, 0].astype(int)
    # Evidence grows from child to parent, but for the pair at each root; breaking ties by number leaves no cycle.
    ranks = np.lexsort((-children, strongest[:, 1].round(6))).argsort()
    kept = (parents >= 0) & (ranks[parents] > ranks)
    return children[kept], parents[kept], strongest[kept, 1]


def choose_odds(strongest: np.ndarray) -> float:
    """The largest odds that equal the share of all pairs that are best-predictor arcs and pass at those odds."""
    p, evidence = len(strongest), strongest_arcs(strongest)[2]
    arcs = p - 1
    while (passed := max(int((evidence > math.log(p * p / 2 / arcs)).sum()), 1)) < arcs:
        arcs = passed
    return 2 * arcs / p**2
