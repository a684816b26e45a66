"""The pairwise model's prior on graphs: -log binomial(pairs, edges), and a term for each edge.

The first part learns the density, up to a half. The terms hold what is known about a pair apart from its own test: thin
or gappy margins, constraints, and what the pilot has learnt about hubs, modules and earlier knowledge.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from bfviz.engine.graph_prior import SparseUndirected
from bfviz.engine.jit import inline, kernel
from bfviz.engine.pairwise.score import place_in
from bfviz.engine.scores.regression_margins import IMPOSSIBLE, Margins, pair_log_prior

REQUIRED = -IMPOSSIBLE  # the term of an edge that no move may remove


class PairPrior(NamedTuple):
    """Candidates are the pairs that chains test in turn. Any other pair is reached by chance, and has a plain term."""

    candidates: np.ndarray  # (c, 2) sorted, each with its smaller end first
    partners: np.ndarray  # (c,) their larger ends
    row_start: np.ndarray  # (p + 1,) where the candidates with each smaller end begin
    terms: np.ndarray  # (c,)
    variable_terms: np.ndarray  # (p,) A plain term is the sum of these at both ends and the term for the margins.
    hubs: np.ndarray  # (p,) a mask of the variables whose edges are not counted in the density
    margins: Margins
    learns_density: bool  # false for the uniform prior


def no_pairs() -> np.ndarray:
    return np.zeros((0, 2), np.int64)


def are_pairs(pairs: np.ndarray, p: int) -> bool:
    """Whether these are distinct pairs of p variables, in order, each with its smaller end first."""
    if pairs.dtype.kind != "i" or pairs.shape[1:] != (2,):
        return False
    a, b = pairs.T
    return bool(((a >= 0) & (a < b) & (b < p)).all() and (np.diff(codes_of(pairs, p)) > 0).all())


def codes_of(pairs: np.ndarray, p: int) -> np.ndarray:
    """One number for each unordered pair, which sorts as the pairs do."""
    return np.sort(pairs, axis=1).astype(np.int64) @ np.array([p, 1])


def pairs_of(codes: np.ndarray, p: int) -> np.ndarray:
    """The reverse of `codes_of`."""
    return np.column_stack(np.divmod(codes, p))


def distinct_pairs(pairs: np.ndarray, p: int) -> np.ndarray:
    """Each once, in order, with its smaller end first."""
    return pairs_of(np.unique(codes_of(pairs, p)), p)


def plain_prior(margins: Margins, variable_terms: np.ndarray, learns_density: bool) -> PairPrior:
    """A prior with no candidates or hubs yet."""
    none, row_start = np.zeros(0, np.int64), np.zeros(len(variable_terms) + 1, np.int64)
    hubs = np.zeros(len(variable_terms), bool)
    return PairPrior(none.reshape(0, 2), none, row_start, np.zeros(0), variable_terms, hubs, margins, learns_density)


def with_candidates(prior: PairPrior, pairs: np.ndarray) -> PairPrior:
    """The same prior on graphs, with these pairs among the candidates."""
    p = len(prior.variable_terms)
    candidates = distinct_pairs(np.r_[prior.candidates, pairs], p)
    return prior._replace(
        candidates=candidates,
        partners=candidates[:, 1].copy(),
        row_start=np.searchsorted(candidates[:, 0], np.arange(p + 1)),
        terms=terms_of(prior, candidates),
    )


def places_of(prior: PairPrior, pairs: np.ndarray) -> np.ndarray:
    """Where these candidates stand."""
    p = len(prior.variable_terms)
    return np.searchsorted(prior.candidates @ np.array([p, 1]), codes_of(pairs, p))


def terms_of(prior: PairPrior, pairs: np.ndarray) -> np.ndarray:
    """The term of each of (m, 2) pairs."""
    out = np.empty(len(pairs))
    _fill_terms(prior, np.array(pairs, np.int64, order="C"), out)
    return out


def log_prior(prior: PairPrior, edges: np.ndarray) -> float:
    """Of a graph, with the empty graph at 0. A required edge has no term."""
    terms, sparse = terms_of(prior, edges), SparseUndirected(len(prior.variable_terms))
    by_count = sparse.by_edges(ordinary(prior, edges).sum()) if prior.learns_density else 0.0
    return float(terms[terms < REQUIRED].sum() + by_count)


def learnt_log_odds(prior: PairPrior, pairs: np.ndarray, probability: np.ndarray) -> float:
    """The prior log odds of an edge, at the density that these pairs' probabilities show."""
    if not prior.learns_density:
        return 0.0
    edges = probability[ordinary(prior, pairs)].sum()
    return float(logit(min((edges + 1) / (pair_count(len(prior.variable_terms)) + 2), 0.5)))


def ordinary(prior: PairPrior, pairs: np.ndarray) -> np.ndarray:
    """A mask of the (m, 2) pairs that touch no hub."""
    return ~prior.hubs[pairs].any(axis=1)


def pair_count(p: int) -> int:
    return p * (p - 1) // 2


@inline
def odds_of_one_more(prior: PairPrior, edges: int) -> float:
    """The prior odds of a further edge in a graph that has this many, before the pair's own term."""
    p = len(prior.variable_terms)
    pairs = p * (p - 1) // 2
    return (edges + 1) / (pairs - edges) if prior.learns_density and edges < pairs // 2 else 1.0


@inline
def term(prior: PairPrior, a: int, b: int) -> float:
    a, b = min(a, b), max(a, b)
    end = prior.row_start[a + 1]
    place = place_in(prior.partners, prior.row_start[a], end, b)
    if place < end and prior.partners[place] == b:
        return prior.terms[place]
    return prior.variable_terms[a] + prior.variable_terms[b] + pair_log_prior(prior.margins, a, b)


@kernel
def _fill_terms(prior: PairPrior, pairs: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(pairs)):
        out[row] = term(prior, pairs[row, 0], pairs[row, 1])
