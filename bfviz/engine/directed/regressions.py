"""A family's score under the regression score: Wilks' lambda of the child's columns on its parents'."""

import math
from typing import NamedTuple

import numpy as np

from bfviz.engine.jit import helper
from bfviz.engine.scores.regression import Correlations, Design, correlation
from bfviz.engine.scores.regression_margins import Margins

RIDGE = 1e-9  # Columns may be exact copies of each other.
ROWS_A_COLUMN = 4  # The parents have at most one column for every so many rows.


class Regressions(NamedTuple):
    """A design, as kernels read it. Variable v has the columns from `first[v]` up to `first[v + 1]`."""

    correlations: Correlations
    margins: Margins
    first: np.ndarray  # (p + 1,)
    own: np.ndarray  # (p,) the log determinant of each variable's own correlations
    spread: float  # the local prior's g
    columns: np.ndarray  # scratch: those of one family
    factor: np.ndarray  # scratch: their Cholesky factor


def make_regressions(design: Design) -> Regressions:
    """Before scoring, make the result `ready`."""
    own = np.full(design.p, math.log1p(RIDGE))
    for v in np.flatnonzero(design.widths > 1):
        block = design.correlations_of(np.arange(design.first[v], design.first[v + 1]))
        own[v] = np.linalg.slogdet(block + RIDGE * np.eye(len(block)))[1]
    none = np.zeros(0, np.int64)
    return Regressions(design.correlations, design.margins, design.first, own, 1.0, none, np.zeros((0, 0)))


def ready(regressions: Regressions, scale: float, most_parents: int) -> Regressions:
    """The same data under the local prior with this scale, and with scratch space for one thread."""
    size = np.sort(np.diff(regressions.first))[-most_parents - 1 :].sum()
    spread = regressions.margins.n * scale
    return regressions._replace(spread=spread, columns=np.zeros(size, np.int64), factor=np.zeros((size, size)))


@helper
def regression_statistics(regressions: Regressions, child: int, parents: np.ndarray) -> tuple[float, float, float]:
    """The local log Bayes factor of one or more parents against none, its statistic, and the degrees of freedom."""
    first, columns, factor, n = regressions.first, regressions.columns, regressions.factor, regressions.margins.n
    size = 0
    for j in range(len(parents) + 1):
        v = parents[j] if j < len(parents) else child
        for column in range(first[v], first[v + 1]):
            columns[size] = column
            size += 1
    width = first[child + 1] - first[child]
    predictors = size - width
    if predictors > 1 and predictors * ROWS_A_COLUMN > n:
        return -math.inf, 0.0, 0.0
    log_lambda = -regressions.own[child]
    for i in range(size):
        for j in range(i + 1):
            value = correlation(regressions.correlations, columns[i], columns[j]) if j < i else 1 + RIDGE
            for k in range(j):
                value -= factor[i, k] * factor[j, k]
            factor[i, j] = value * factor[j, j] if j < i else 1 / math.sqrt(max(value, RIDGE))  # The pivot is inverted.
        if i >= predictors:
            log_lambda -= 2 * math.log(factor[i, i])
    z, freedom, g = -max(n - 2 - size / 2, 0.0) * log_lambda, float(predictors * width), regressions.spread
    return (z * g / (1 + g) - freedom * math.log1p(g)) / 2, z, freedom
