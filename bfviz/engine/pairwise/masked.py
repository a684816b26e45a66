"""A product that many variables follow, and that the edges between them hide from the search for interactions.

Measures that all grow faster in one sex look linked, and each then stands in for the product in the others' fits.
"""

import numpy as np

from bfviz.engine.pairwise.triples import unit
from bfviz.engine.scores.regression import Design

HUBS, MOST_FOLLOWERS = 4, 50  # One factor is sought among the variables with most edges, and these of their neighbours.
MOST_ROWS = 2000


def masked_terms(design: Design, edges: np.ndarray, needed: float) -> np.ndarray:
    """(m, 3): variables, and the factors of the product that explains most of the edges between them."""
    columns = unit(np.nan_to_num(design.sample(MOST_ROWS).columns[design.first[:-1]]))
    degrees = np.bincount(edges.ravel(), minlength=design.p)
    best, terms = 0.0, np.zeros((0, 3), np.int64)
    for hub in np.argsort(-degrees, kind="stable")[:HUBS]:
        others = (edges[(edges == hub).any(axis=1)].sum(axis=1) - hub)[:MOST_FOLLOWERS]
        if len(between := edges[np.isin(edges, others).all(axis=1)]):
            explained = _explained(columns, hub, between, needed)
            factor = explained.sum(axis=1).argmax()
            if explained[factor].sum() > best:
                best, followers = explained[factor].sum(), np.unique(between[explained[factor] > 0])
                terms = np.c_[followers, np.tile(sorted([hub, factor]), (len(followers), 1))]
    return terms


def _explained(columns: np.ndarray, hub: int, pairs: np.ndarray, needed: float) -> np.ndarray:
    """(p, pairs): the correlation that each variable's product with the hub gives a pair, or 0 if under half of it."""
    line = columns[hub]
    rest, products = unit(columns - np.outer(columns @ line, line)), columns * line
    products -= np.outer(products @ line, line) + np.einsum("ij,ij->i", products, rest)[:, None] * rest
    followers, ends = np.unique(pairs, return_inverse=True)
    u, v = ends.reshape(-1, 2).T
    # These are (p, followers): each follower's correlation with a second factor and, given that, with its product.
    with_factor = rest @ rest[followers].T
    left = np.sqrt((1 - with_factor**2).clip(1e-3))
    with_product = unit(products) @ rest[followers].T / left
    whole = (with_factor[followers[u], v] - with_factor[:, u] * with_factor[:, v]) / (left[:, u] * left[:, v])
    through, kept = with_product[:, u] * with_product[:, v], (1 - with_product**2).clip(1e-3)
    explained = np.abs(whole - through) < np.abs(whole) * np.sqrt(kept[:, u] * kept[:, v]) / 2
    explained &= np.maximum(kept[:, u], kept[:, v]) < 1 - needed / columns.shape[1]
    explained[hub] = explained[pairs.T, np.arange(len(pairs))] = False
    return np.abs(through) * explained
