"""Hubs that show by their curves on a small table, as a dose does over which a few genes rise and fall.

A curve is tested from one end alone, so its followers would sooner be linked to each other. It also tells the cause
from its effect, so a few followers are enough.
"""

import math

import numpy as np
from scipy.special import chdtri

from bfviz.engine.joint import centred, left_by, orthonormal, squares
from bfviz.engine.pairwise.curves import LEVEL, apparent_curves
from bfviz.engine.pairwise.hub_suspects import MOST_FOLLOWERS
from bfviz.engine.pairwise.hubs import MOST_CAUSES, PLAUSIBLE, doubt_from
from bfviz.engine.pairwise.prior import no_pairs
from bfviz.engine.ranking import highest
from bfviz.engine.scores.regression import Design, unit_rows

FEWEST_BENT = 5  # followers by a curve
SMALL = 400  # rows. On more, the pilot sees each curve whatever the neighbours, and further hubs cost false edges.
KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)  # quantiles. What a stiffer curve misses would count against the hub.


def curves_of_hubs(design: Design, hubs: np.ndarray) -> np.ndarray:
    """(m, 2) followers, each with a hub that it follows by a curve: one of this mask, or a further one."""
    if design.n > SMALL:
        return no_pairs()
    curves = apparent_curves(design)
    counts = np.bincount(curves[:, 1], minlength=design.p)
    tried = highest(counts, counts >= FEWEST_BENT, MOST_CAUSES)
    hubs = hubs.copy()
    for u in tried[~hubs[tried]]:
        hubs[u] = _doubt(design, u, curves[(curves[:, 1] == u) & ~hubs[curves[:, 0]], 0], hubs) < PLAUSIBLE
    return curves[np.isin(curves[:, 1], tried[hubs[tried]])]


def _doubt(design: Design, u: int, followers: np.ndarray, hubs: np.ndarray) -> float:
    """As for any hub, but by supple curves. It is infinite if too few still follow u, given the known hubs."""
    seen = ~np.isnan(design.values[u])
    held = np.vstack([design.columns[:0], *(_supple(design, hub) for hub in np.flatnonzero(hubs).tolist())])
    held = orthonormal(centred(held[:, seen]))
    values = design.columns[design.first[followers[:MOST_FOLLOWERS]]]
    values, own = (left_by(each[:, seen], held) for each in (values, _supple(design, u)))
    values, own = unit_rows(values), orthonormal(own)
    fitted, rows = values @ own.T, seen.sum() * design.worth - len(held)
    clear = rows * squares(fitted) > chdtri(len(own), LEVEL / design.p)
    if clear.sum() < FEWEST_BENT or rows <= 2 * len(own):
        return math.inf
    return doubt_from(fitted[clear], (values - fitted @ own)[clear], rows - len(own))


def _supple(design: Design, v: int) -> np.ndarray:
    """A variable's own columns and, if it has an order, a hinge at each knot."""
    if not design.ordered[v]:
        return design.block(v)
    values = design.values[v]
    return design.standardise(np.vstack([values, np.abs(values - np.nanquantile(values, KNOTS)[:, None])]))
