"""Where the moves of a round look. It is learnt from earlier rounds, and changes their speed but not their target."""

import numpy as np
from scipy.sparse import csr_array

from bfviz.engine.directed.blocks import MOST_FREE, MOST_MEMBERS, TRIED, Guide
from bfviz.engine.directed.rivals import rival_blocks
from bfviz.engine.directed.rows import arcs_of, check_free_rows
from bfviz.engine.directed.screening import distinct
from bfviz.engine.mcmc.soundness import require, within
from bfviz.engine.mcmc.summary import PRECISION, Estimates
from bfviz.engine.neighbours import both_ways

DOUBT_TURNS = 6  # for an edge with a probability of a half
ERROR_TURNS = 40  # more, for the edge with the largest Monte Carlo error
LINK_TURNS = 3  # A block draws as many free parents as a member has turns, and so gets nearly all its links.
MOST_UNSETTLED = 256  # edges that blocks are learnt for
RIVAL_TURNS = 4096  # are shared out among those blocks
LEAD_TURNS, MOST_LEAD_TURNS = 16, 2048  # for each lead of several parents, and for all of them


def make_guide(tried: np.ndarray, linked: np.ndarray, p: int) -> Guide:
    """From two kinds of (any, 2) pairs, each listed as often as it should be favoured. It has no learnt block."""
    (first, partners), (later, neighbours) = _lists(tried, p), _lists(np.tile(linked, (LINK_TURNS, 1)), p)
    no_blocks = np.zeros((0, 2), np.int64), np.zeros((0, 2 + MOST_FREE), np.int64)
    return Guide(np.array([first, later + len(partners)]), np.r_[partners, neighbours], *no_blocks)


def _lists(pairs: np.ndarray, p: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each variable's partners begin, and those. A variable in no pair gets the next as its partner."""
    lonely = np.setdiff1d(np.arange(p), pairs)
    owners, partners = both_ways(np.r_[pairs, np.c_[lonely, (lonely + 1) % p]]).T
    order = np.argsort(owners, kind="stable")
    return np.searchsorted(owners[order], np.arange(p + 1)), partners[order]


def learnt_guide(
    earlier: Guide, candidates: np.ndarray, edges: Estimates, graphs: np.ndarray, leads: np.ndarray, seed: int
) -> Guide:
    """Favours the pilot's pairs, the surveys' leads, and above all the edges that the `graphs` leave in doubt."""
    p, pairs = graphs.shape[1], edges.members[:, :2]
    doubt = 2 * np.sqrt(edges.probability * (1 - edges.probability))
    owners = np.repeat(np.arange(p), np.diff(earlier.first[TRIED]))
    listed = csr_array((np.ones(len(owners)), (owners, earlier.partners[: len(owners)])), shape=(p, p))
    # An edge that took many turns to reach a small error is as hard as one that reached a large error with few.
    hardness = edges.error**2 * (DOUBT_TURNS + (listed[tuple(pairs.T)] if len(pairs) else 0))
    unsettled = hardness / hardness.max(initial=PRECISION**2)
    turns = (DOUBT_TURNS * doubt + ERROR_TURNS * unsettled + (edges.probability > 0.5)).astype(int)
    parents, of_leads = arcs_of(leads[:, 1:]).T
    led = distinct(np.c_[parents, leads[of_leads, 0]], p)
    guide = make_guide(np.r_[candidates, led, np.repeat(pairs, turns, axis=0)], pairs[edges.probability > 0.5], p)

    worst = np.argsort(-unsettled, kind="stable")[:MOST_UNSETTLED]
    spans, rows = rival_blocks(graphs, pairs[worst], unsettled[worst], RIVAL_TURNS, np.random.default_rng(seed))
    leads = np.unique(leads[leads[:, 1] > 1], axis=0)
    starts = len(rows) + np.resize(
        np.arange(len(leads)), max(min(LEAD_TURNS * len(leads), MOST_LEAD_TURNS), len(leads))
    )
    return guide._replace(spans=np.r_[spans, np.c_[starts, starts + 1]], rows=np.r_[rows, leads])


def check_guide(guide: Guide, p: int) -> None:
    """Refuse a saved guide that would lead a kernel out of its arrays."""
    require(guide.first.shape == (2, p + 1) and (np.diff(guide.first) > 0).all(), "list of pairs")
    require(within(guide.first, 0, len(guide.partners) + 1) and within(guide.partners, 0, p), "list of pairs")
    check_free_rows(guide.rows, p)
    require(within(guide.spans, 0, len(guide.rows) + 1) and within(np.diff(guide.spans), 1, MOST_MEMBERS + 1), "guide")
    blocks = (guide.rows[start:stop, 0] for start, stop in np.unique(guide.spans, axis=0))
    require(all(len(set(members)) == len(members) for members in blocks), "guide")
