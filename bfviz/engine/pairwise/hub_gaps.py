"""A hub's missing cells. Its followers say almost exactly what they were, and a rougher guess would link them."""

import numpy as np
from scipy.spatial import KDTree

from bfviz.engine.joint import centred
from bfviz.engine.pairwise.hub_suspects import MOST_FOLLOWERS, principal_components
from bfviz.engine.scores.regression import Design, unit_rows


def filled_cells(design: Design, arcs: np.ndarray) -> np.ndarray:
    """(any, 3): a hub, a row that lacks it, and the row whose value it takes. `arcs` run from hubs to followers.

    That is the row for which the followers' principal components predict the most similar value, and curve of it.
    A one-sided variable's columns have no gaps in the other kind of row, so it is not filled.
    """
    cells = [np.zeros((0, 3), np.int64)]
    for hub in np.unique(arcs[:, 0]):
        gaps, followers = np.isnan(design.block(hub)[0]), arcs[arcs[:, 0] == hub, 1][:MOST_FOLLOWERS]
        if not gaps.any():
            continue
        components, _ = principal_components(unit_rows(centred(design.columns[design.first[followers]])), design.n)
        if len(components):
            own, seen = np.vstack([design.block(hub), design.term(hub, hub)]), np.flatnonzero(~gaps)
            fitted = components.T @ np.linalg.lstsq(components.T[seen], own.T[seen])[0]
            donors = seen[KDTree(fitted[seen]).query(fitted[gaps])[1]]
            cells.append(np.c_[np.full(len(donors), hub), np.flatnonzero(gaps), donors])
    return np.concatenate(cells)
