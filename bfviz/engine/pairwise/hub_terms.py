"""What lines on the hubs miss in their followers, which would link those as `drivers` describes.

There are too many pairs of followers to charge each. So what the hubs do together is held fixed in the correlations,
and each follower is charged for how unevenly it varies.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bfviz.engine.joint import centred, joint_terms, left_by, orthonormal, squares, with_terms
from bfviz.engine.mcmc.saving import State
from bfviz.engine.mcmc.soundness import require, within
from bfviz.engine.neighbours import as_rows, both_ways
from bfviz.engine.pairwise.drivers import MOST_NUMBERS, uneven_spread
from bfviz.engine.pairwise.hub_gaps import filled_cells
from bfviz.engine.pairwise.many_levels import MANY_LEVELS
from bfviz.engine.pairwise.uneven import MOST_ROWS
from bfviz.engine.ranking import highest
from bfviz.engine.scores.regression import Design

SAMPLED_FOLLOWERS = 300  # in which joint terms are sought
EVEN = 1.1  # Chance gives about this factor to a variable that is as spread out in all rows.


class HubTerms(NamedTuple):
    """What the hubs change in the data that the regressions see."""

    cells: np.ndarray  # from `filled_cells`
    columns: np.ndarray  # (k, rows) to hold fixed

    @classmethod
    def none(cls, rows: int) -> "HubTerms":
        return cls(np.zeros((0, 3), np.int64), np.zeros((0, rows)))

    @classmethod
    def of(cls, design: Design, hubs: np.ndarray, arcs: np.ndarray) -> "HubTerms":
        """`arcs` run from the hubs to their likely followers."""
        filled = cls(filled_cells(design, arcs), design.values[:0])
        return filled._replace(columns=_joint_columns(filled.applied_to(design), hubs, arcs))

    def applied_to(self, design: Design) -> Design:
        if len(self.cells):
            values, (hubs, rows, donors) = design.values.copy(), self.cells.T
            values[hubs, rows] = values[hubs, donors]
            design = replace(design, values=values)
        return replace(design, held_columns=self.columns) if len(self.columns) else design

    def state(self) -> State:
        return {"hub_cells": self.cells, "hub_terms": self.columns}

    @classmethod
    def restored(cls, state: State, design: Design) -> "HubTerms":
        cells, columns, rows = state["hub_cells"], state["hub_terms"].astype(float), design.values.shape[1]
        require(cells.shape[1:] == (3,) and columns.shape[1:] == (rows,) and np.isfinite(columns).all(), "hubs' terms")
        require(within(cells[:, 0], 0, design.p) and within(cells[:, 1:], 0, rows), "hubs' terms")
        return cls(cells.astype(np.int64), columns)


def _joint_columns(design: Design, hubs: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(k, rows): the curves and products of the largest hubs that would link their followers, less the hubs' lines."""
    sizes = np.bincount(edges.ravel(), minlength=design.p) * (hubs & (design.widths <= MANY_LEVELS))
    largest = highest(sizes, sizes > 0, MOST_NUMBERS)
    followers = _followers(design, hubs, edges[np.isin(edges, largest).any(axis=1)])
    if not len(followers):
        return design.columns[:0]
    lines = np.vstack([design.block(hub) for hub in largest])
    factors = np.split(np.eye(len(lines)), np.cumsum(design.widths[largest])[:-1])
    columns, values = centred(lines), design.columns[design.first[followers]]
    added = with_terms(joint_terms(columns, factors, values, SAMPLED_FOLLOWERS), columns)[len(lines) :]
    return orthonormal(left_by(added, orthonormal(columns))) * np.sqrt(added.shape[1])


def spread_terms(design: Design, hubs: np.ndarray, edges: np.ndarray, needed: float) -> np.ndarray:
    """(p,) for the log prior of each pair of a discrete follower, as a rare symptom varies only where its hubs allow.

    The factor in the variance of two variables' correlation is at most the mean of the factors of each with itself.
    """
    sample, factors = design.sample(MOST_ROWS), np.ones(design.p)
    arcs = np.unique(both_ways(edges), axis=0)
    arcs = arcs[hubs[arcs[:, 1]]]
    followers = _followers(design, hubs, arcs[design.levels[arcs[:, 0]] > 0])
    sets, kinds = np.unique(as_rows(arcs[:, 0], arcs[:, 1], design.p)[followers], axis=0, return_inverse=True)
    for kind, own in enumerate(sets):
        members, lines = followers[kinds.ravel() == kind], np.vstack([sample.block(hub) for hub in own[own >= 0]])
        values = sample.columns[design.first[members]]
        left = left_by(values, orthonormal(centred(lines)))
        spreads = np.array([*map(uneven_spread, values - left, left)])
        factors[members] = squares(spreads) / spreads.sum(axis=1).clip(1e-12)
    return -needed * (factors - EVEN).clip(0) / 4


def _followers(design: Design, hubs: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The ends of these edges that have one column and are no hubs."""
    ends = np.unique(edges)
    return ends[~hubs[ends] & (design.widths[ends] == 1)]
