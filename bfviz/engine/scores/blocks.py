"""The regression score's view of a small set of variables, for the kernels that score cliques and families."""

import math
from typing import Any, NamedTuple

import numpy as np

from bfviz.engine.jit import helper, inline
from bfviz.engine.scores.regression import Correlations, Design, correlation
from bfviz.engine.scores.regression_margins import Margins, needed_statistic, pair_log_prior

RIDGE = 1e-11  # It lets a set hold columns that the others determine.
_NORMAL_TAILS = 1e-4  # Two complete columns whose tails multiply to less need no log prior of their own.


class Blocks(NamedTuple):
    """Each variable's block of columns, as in `Design`, and room to work in."""

    correlations: Correlations
    first: np.ndarray  # (p + 1,) where each variable's columns start
    margins: Margins
    priced: bool  # whether pairs have log priors of their own
    columns: np.ndarray  # scratch: those of the set in hand
    factor: np.ndarray  # scratch: their Cholesky factor


def make_blocks(design: Design, most: int, priced: bool) -> Blocks:
    """With room for sets of `most` variables."""
    room = np.sort(design.widths)[-most:].sum()
    correlations, margins = Correlations(*map(_own, design.correlations)), Margins(*map(_own, design.margins))
    # Chance must not link a thin pair even in an empty graph, where the odds against an edge are highest.
    margins = margins._replace(needed=needed_statistic(design.n, design.p * (design.p - 1) / 2))
    return Blocks(correlations, _own(design.first), margins, priced, np.zeros(room, np.int64), np.zeros((room, room)))


def no_blocks() -> Blocks:
    """A stand-in of the right types, for contingency tables."""
    matrix, places = np.zeros((0, 0)), np.zeros(0, np.int64)
    margins = Margins(np.zeros(0), np.zeros((0, 2)), np.zeros(0, bool), np.zeros((0, 0), np.int64), 0.0, 0.0, 0.0)
    return Blocks(Correlations(matrix, matrix), places, margins, False, places, matrix)


def prices_alone(blocks: Blocks | None) -> Blocks | None:
    """What `pair_term` needs and no more, for a search with a score of its own. None if it would always give 0."""
    if blocks is None or not blocks.priced:
        return None
    margins = Margins(*map(_own, blocks.margins))
    if margins.tails.max() ** 2 < _NORMAL_TAILS and margins.discrete.sum() < 2 and not margins.observed.shape[1]:
        return None
    return no_blocks()._replace(margins=margins, priced=True)


def _own(value: Any) -> Any:
    """An array from another process may be read-only, which numba takes for another type."""
    return np.require(value, requirements=["C", "W"]) if isinstance(value, np.ndarray) else value


@inline
def width(blocks: Blocks, v: int) -> int:
    return blocks.first[v + 1] - blocks.first[v]


@helper
def log_determinant(blocks: Blocks, members: np.ndarray, k: int) -> float:
    """Of the correlations of the first `k` members' columns. Leaves their Cholesky factor in `blocks.factor`."""
    columns, factor = blocks.columns, blocks.factor
    size, total, product = 0, 0.0, 1.0
    for j in range(k):
        for column in range(blocks.first[members[j]], blocks.first[members[j] + 1]):
            left = 1 + RIDGE
            for c in range(size):
                entry = correlation(blocks.correlations, column, columns[c])
                for m in range(c):
                    entry -= factor[size, m] * factor[c, m]
                factor[size, c] = entry = entry / factor[c, c]
                left -= entry * entry
            columns[size], factor[size, size] = column, math.sqrt(max(left, RIDGE))
            product *= max(left, RIDGE)
            if product < 1e-200:  # One logarithm serves for many columns, unless their product would underflow.
                total, product = total + math.log(product), 1.0
            size += 1
    return total + math.log(product)


@inline
def wilks_test(blocks: Blocks, log_lambda: float, one: int, other: int, columns: int, members: int) -> float:
    """Bartlett's Z for blocks of widths `one` and `other`, in a set of so many `members` and `columns`."""
    n = blocks.margins.n
    if columns > max(members, n / 2):  # With so few rows a column, Z is far from chi-squared.
        return 0.0
    return max(n - columns + (one + other - 3) / 2, 0.0) * max(-log_lambda, 0.0)


@inline
def pair_term(blocks: Blocks, a: int, b: int) -> float:
    """The pair's own log prior, kept to a size that outweighs any Z but does not swamp a graph's total."""
    margins = blocks.margins
    if not blocks.priced:
        return 0.0
    counts = margins.discrete[a] and margins.discrete[b]
    if margins.tails[a] * margins.tails[b] < _NORMAL_TAILS and not counts and not margins.observed.shape[1]:
        return 0.0
    return max(pair_log_prior(margins, a, b), margins.n * math.log(RIDGE))


@inline
def association(blocks: Blocks, a: int, b: int) -> float:
    """For a screen: the size of the correlation, or for wider blocks the like, less what chance adds."""
    squares = 0.0
    for i in range(blocks.first[a], blocks.first[a + 1]):
        for j in range(blocks.first[b], blocks.first[b + 1]):
            squares += correlation(blocks.correlations, i, j) ** 2
    return math.sqrt(max(squares - 3 * (width(blocks, a) * width(blocks, b) - 1) / blocks.margins.n, 0.0))
