"""What the prior on effects adds to a regression for each neighbour: its log Bayes factor, less the part r Z / 2.

The regression as a whole is credited with r Z / 2, so that with one neighbour its score is the dissertation's Bayes
factor. Under the local prior the rest is a constant for each degree of freedom. Under the others it is tabulated.
"""

import math
from typing import NamedTuple

import numpy as np

from bfviz.engine.jit import inline
from bfviz.engine.scores.bayes import IMOM, LOCAL, MOM, fill_log_bf

STEPS = 50  # of the table, for each unit of the fourth root of Z
LARGEST_Z = 1e8
# MoM shrinks less as d grows. The extra credit stops here, or a neighbour would gain by hiding another's collinearity.
LINEAR_UP_TO = 50.0


class Brackets(NamedTuple):
    shrinkage: float  # r
    charge: float  # for each degree of freedom, under the local prior
    table: np.ndarray  # (distinct degrees of freedom, steps), with no rows under the local prior
    row_of: np.ndarray  # the table's row for each number of degrees of freedom


def log_bayes_factors(prior: int, spread: float, z: np.ndarray, d: np.ndarray) -> np.ndarray:
    """For statistics `z` on `d` degrees of freedom. `spread` is n times the prior's scale."""
    out = np.empty(len(z))
    fill_log_bf(prior, np.full(len(z), float(spread)), np.array(z, float), np.array(d, float), out)
    return out


def make_brackets(prior: int, spread: float, freedoms: np.ndarray) -> Brackets:
    """For neighbours that may have any of these degrees of freedom."""
    shrinkage = 1.0 if prior == IMOM else spread / (1 + spread)
    freedoms = np.unique(freedoms)[: None if prior != LOCAL else 0]
    z = (np.arange(STEPS * LARGEST_Z**0.25 + 1) / STEPS) ** 4
    table = np.empty((len(freedoms), len(z)))
    for row, d in zip(table, freedoms, strict=True):
        extra = spread * d / (1 + spread * d) - shrinkage if prior == MOM else 0.0
        row[:] = log_bayes_factors(prior, spread, z, np.full(len(z), d))
        row -= (shrinkage * z + extra * np.maximum(z - LINEAR_UP_TO, 0)) / 2
    row_of = np.searchsorted(freedoms, np.arange(freedoms.max(initial=0) + 1))
    return Brackets(float(shrinkage), math.log1p(spread) / 2, table, row_of)


@inline
def bracket(brackets: Brackets, z: float, d: int) -> float:
    """Interpolated in the table."""
    row = brackets.table[brackets.row_of[d]]
    position = min(STEPS * math.sqrt(math.sqrt(z)) if z > 0 else 0.0, len(row) - 2.0)
    step = int(position)
    return row[step] + (position - step) * (row[step + 1] - row[step])
