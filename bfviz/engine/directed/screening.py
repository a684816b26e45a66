"""Which pairs of variables are worth trying as arcs. That changes how soon the posterior is found, never what it is."""

import numpy as np
from scipy import sparse

from bfviz.engine.directed.regressions import Regressions
from bfviz.engine.directed.rows import arcs_of
from bfviz.engine.directed.tables import Tables
from bfviz.engine.neighbours import both_ways
from bfviz.engine.scores.partners import strongest_partners

SCREENED_ROWS = 4096  # An even sample of this many rows is enough to rank partners.
MOST_SECOND_NEIGHBOURS = 64  # for each variable, on average


def likely_pairs(data: Tables | Regressions, count: int) -> np.ndarray:
    """Each variable with about `count` others: all of them if that many, and else those most correlated with it."""
    first = data.columns.first if isinstance(data, Tables) else data.first
    p = len(first) - 1
    if count >= p - 1:
        return np.column_stack(np.triu_indices(p, 1))
    owners = np.repeat(np.arange(p), np.diff(first))
    if isinstance(data, Tables):
        levels = np.arange(len(owners)) - first[owners]
        owners, levels = owners[levels > 0], levels[levels > 0]
        codes = data.columns.codes
        rows = (codes[owners, :: -(-codes.shape[1] // SCREENED_ROWS)] == levels[:, None]).astype(np.float32)
        rows -= rows.mean(axis=1, keepdims=True)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-6)
    else:
        rows = data.correlations.factor[: len(owners)]
    partners = owners[strongest_partners(rows, count)]
    return distinct(np.column_stack([np.repeat(owners, partners.shape[1]), partners.ravel()]), p)


def distinct(pairs: np.ndarray, p: int) -> np.ndarray:
    """Each pair of two different variables once, smaller end first."""
    codes = np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1) @ [p, 1]
    return np.column_stack(np.divmod(np.unique(codes), p))


def second_neighbours(graph: np.ndarray) -> np.ndarray:
    """Pairs that are two arcs apart, but not through the largest hubs, whose pairs would be too many."""
    p, links = len(graph), both_ways(arcs_of(graph))
    degrees = np.bincount(links[:, 0], minlength=p)
    rising = np.sort(degrees)
    largest = rising[np.cumsum(rising**2) <= MOST_SECOND_NEIGHBOURS * p].max(initial=0)
    links = links[degrees[links[:, 0]] <= largest]
    adjacent = sparse.csr_array((np.ones(len(links)), tuple(links.T)), shape=(p, p))
    return distinct(np.column_stack((adjacent.T @ adjacent).nonzero()).astype(np.int64), p)


def ranks(pairs: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """Each pair's place from 0 among the pairs of one of its ends, strongest first, at the end where it stands best."""
    ends = pairs.T.ravel()
    order = np.lexsort([-np.tile(strengths, 2), ends])
    places = np.empty(len(ends), np.int64)
    places[order] = np.arange(len(ends)) - np.searchsorted(ends[order], ends[order])
    return places.reshape(2, -1).min(axis=0)
