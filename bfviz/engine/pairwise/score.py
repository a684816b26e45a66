"""The score of one variable with its neighbours, and how it would change if they did.

With L = -log of Wilks' lambda for variable v on neighbours N that have m columns, and w the width of v:

    Z(v, N) = (n - 2 - (m + w) / 2) L
    Z_u     = Z(v, N) - Z(v, N without u)
    score   = r Z(v, N) / 2 + the sum over u in N of bracket(Z_u, d_u)

Each variable keeps the inverse correlation matrix of its own and its neighbours' columns. A trial change is held as a
few rank-one corrections to that matrix, so nothing has to be undone. After a real change the matrix is built afresh, so
that a score depends on the neighbours alone and never on the way that the chain took to them.
"""

import math
from typing import NamedTuple

import numpy as np

from bfviz.engine.jit import inline
from bfviz.engine.pairwise.brackets import Brackets, bracket
from bfviz.engine.scores.regression import Correlations, Design, correlation

GONE = -1  # stands for a column that a trial has taken out
MOST_TOGGLED = 12  # pairs in one move. Each list of neighbours has this much room to spare.
REFUSED = -1e15  # the score of a set of neighbours with too many columns
MOST_COLUMNS = 512  # of one variable's neighbours, however many rows there are
NUMBER_RIDGE = 1e-6  # is added to a continuous column's variance, so that copies of a column can be inverted


class Regressions(NamedTuple):
    """The data, as the score reads them."""

    correlations: Correlations
    first: np.ndarray  # (p + 1,) where each variable's columns start
    curve_first: np.ndarray  # (p + 1,) likewise for the columns of its curve
    curves: np.ndarray  # sorted codes v * p + u, for each u that brings its curve when it predicts v
    ridge: np.ndarray  # (columns,)
    n: float
    limit: int  # the most columns that a variable's neighbours may have


class Fits(NamedTuple):
    """A graph, with each variable's regression on its neighbours. Lists of several lengths lie end to end."""

    start: np.ndarray  # (p + 1,) where each variable's room begins in the next three arrays
    neighbours: np.ndarray  # in rising order. A hub lists other hubs alone, and is listed by all its neighbours.
    ends: np.ndarray  # where each neighbour's columns end, among those of the regression
    columns: np.ndarray  # the variable's own, and then each neighbour's
    square_start: np.ndarray  # (p + 1,) where each variable's room begins in `inverses`
    inverses: np.ndarray  # square matrices, row by row
    degree: np.ndarray  # (p,)
    size: np.ndarray  # (p,) the number of columns in each regression
    baseline: np.ndarray  # (p,) the log determinant of the inverse for a variable on its own
    scores: np.ndarray  # (p,)
    hubs: np.ndarray  # (p,) a mask


class Trial(NamedTuple):
    """Scratch space for a changed regression, whose inverse is the old one plus each weight * outer(vector, vector)."""

    vectors: np.ndarray  # (corrections, columns)
    weights: np.ndarray  # (corrections,)
    columns: np.ndarray
    ends: np.ndarray  # where the columns of each new neighbour end
    products: np.ndarray  # the correlations of a new column with `columns`
    block: np.ndarray  # a square for determinants


def make_regressions(design: Design, curves: np.ndarray) -> Regressions:
    """For (m, 2) `curves`, each a variable and a neighbour that predicts it by a curve. `design` has their columns."""
    # A discrete column gets the doubt of one row, or a rule that no row breaks would outweigh all other evidence.
    by_variable = np.where(design.levels > 0, max(1 / design.n, NUMBER_RIDGE), NUMBER_RIDGE)
    widths = np.r_[design.widths, np.diff(design.curve_first)]
    return Regressions(
        correlations=design.correlations,
        first=design.first,
        curve_first=design.curve_first,
        curves=np.unique(curves @ [design.p, 1]).astype(np.int64),
        ridge=np.repeat(np.tile(by_variable, 2), widths),
        n=float(design.n),
        limit=int(np.clip(design.n // 4, 1, MOST_COLUMNS)),
    )


@inline
def place_in(values: np.ndarray, low: int, high: int, wanted: int) -> int:
    """The first place from `low` whose value is not below `wanted`, in a sorted stretch that stops before `high`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def _list_columns(data: Regressions, v: int, u: int, out: np.ndarray, count: int) -> int:
    """Add the columns by which u predicts v to the first `count` of `out`, and return the new count."""
    for column in range(data.first[u], data.first[u + 1]):
        out[count] = column
        count += 1
    if data.curve_first[u] < data.curve_first[u + 1]:
        code = v * (len(data.first) - 1) + u
        place = place_in(data.curves, 0, len(data.curves), code)
        if place < len(data.curves) and data.curves[place] == code:
            for column in range(data.curve_first[u], data.curve_first[u + 1]):
                out[count] = column
                count += 1
    return count


@inline
def _entry(inverse: np.ndarray, size: int, trial: Trial, rank: int, i: int, j: int) -> float:
    """An entry of the inverse after the first `rank` corrections, for i <= j. New columns lie beyond `size`."""
    value = inverse[i * size + j] if j < size else 0.0
    for k in range(rank):
        value += trial.weights[k] * trial.vectors[k, i] * trial.vectors[k, j]
    return value


@inline
def _border(data: Regressions, inverse: np.ndarray, size: int, filled: int, trial: Trial, rank: int, new: int) -> None:
    """Write correction number `rank`, which takes in column number `new`. `filled` rows of `inverse` are in use."""
    vector, products, column = trial.vectors[rank], trial.products, trial.columns[new]
    for i in range(new):
        products[i] = correlation(data.correlations, column, trial.columns[i]) if trial.columns[i] != GONE else 0.0
        vector[i] = 0.0
    for j in range(filled):
        row, product = inverse[j * size : j * size + filled], products[j]
        for i in range(filled):
            vector[i] += row[i] * product
    for k in range(rank):
        earlier, along = trial.vectors[k], 0.0
        for i in range(new):
            along += earlier[i] * products[i]
        for i in range(new):
            vector[i] += trial.weights[k] * along * earlier[i]
        earlier[new] = 0.0
    left = 1 + data.ridge[column]
    for i in range(new):
        left -= vector[i] * products[i]
    vector[new], trial.weights[rank] = -1.0, 1 / max(left, data.ridge[column])


@inline
def _log_determinant(inverse: np.ndarray, size: int, trial: Trial, rank: int, own: int, low: int, high: int) -> float:
    """Of the inverse's corner for the variable's `own` columns, once columns `low` to `high` are taken out."""
    block, out = trial.block, high - low
    for i in range(out + own):
        for j in range(i + 1):
            a, b = (low + i if i < out else i - out), (low + j if j < out else j - out)
            block[i, j] = _entry(inverse, size, trial, rank, min(a, b), max(a, b))
    total = 0.0
    for k in range(out + own):
        pivot = max(block[k, k], 1e-3)  # Every pivot is at least 1 / (1 + ridge), but for rounding.
        if k >= out:
            total += math.log(pivot)
        for i in range(k + 1, out + own):
            multiple = block[i, k] / pivot
            for j in range(k + 1, i + 1):
                block[i, j] -= multiple * block[j, k]
    return total


@inline
def _log_gain(squared: float) -> float:
    """-log(1 - squared), by a series for the usual, small partial correlations: it is exact to 1e-7 and quicker."""
    if squared > 0.3:
        return -math.log(max(1 - squared, 1e-12))
    y = squared / (2 - squared)
    y2 = y * y
    return 2 * y * (1 + y2 * (1 / 3 + y2 * (1 / 5 + y2 / 7)))


@inline
def lists(fits: Fits, v: int, u: int) -> bool:
    """Whether an edge with u would be in the list and the regression of v."""
    return fits.hubs[u] or not fits.hubs[v]


@inline
def linked(fits: Fits, a: int, b: int) -> bool:
    if fits.hubs[a]:
        a, b = b, a
    end = fits.start[a] + fits.degree[a]
    place = place_in(fits.neighbours, fits.start[a], end, b)
    return place < end and fits.neighbours[place] == b


@inline
def score_after(data: Regressions, brackets: Brackets, fits: Fits, trial: Trial, v: int, toggled: np.ndarray) -> float:
    """The score of v if it lost those of the `toggled` variables that are its neighbours, and gained the others."""
    start, size, degree, own = fits.start[v], fits.size[v], fits.degree[v], data.first[v + 1] - data.first[v]
    inverse = fits.inverses[fits.square_start[v] : fits.square_start[v + 1]]
    for i in range(size):
        trial.columns[i] = fits.columns[start + i]
    rank, total, joining = 0, size, 0
    for u in toggled:
        place = place_in(fits.neighbours, start, start + degree, u)
        if place == start + degree or fits.neighbours[place] != u:
            total = trial.ends[joining] = _list_columns(data, v, u, trial.columns, total)
            joining += 1
            continue
        for gone in range(fits.ends[place - 1] if place > start else own, fits.ends[place]):
            for i in range(size):
                trial.vectors[rank, i] = _entry(inverse, size, trial, rank, min(i, gone), max(i, gone))
            trial.weights[rank], trial.columns[gone] = -1 / trial.vectors[rank, gone], GONE
            rank += 1
    width = total - own - rank
    if width > max(data.limit, size - own):
        return REFUSED
    for new in range(size, total):
        _border(data, inverse, size, size, trial, rank, new)
        rank += 1

    corner = _entry(inverse, size, trial, rank, 0, 0)
    if own == 1:
        explained = math.log(max(corner, 1e-3)) - fits.baseline[v]
    else:
        explained = _log_determinant(inverse, size, trial, rank, own, 0, 0) - fits.baseline[v]
    rows = max(data.n - 2 - (width + own) / 2, 0.0)
    score = brackets.shrinkage * rows * explained / 2
    if not len(brackets.table):
        return score - brackets.charge * width * own
    high = own
    for place in range(degree + joining):
        low, high = high, (fits.ends[start + place] if place < degree else trial.ends[place - degree])
        if trial.columns[low] == GONE:
            continue
        if own == 1 and high - low == 1:
            link = _entry(inverse, size, trial, rank, 0, low)
            gain = _log_gain(link * link / (corner * _entry(inverse, size, trial, rank, low, low)))
        else:
            gain = explained + fits.baseline[v] - _log_determinant(inverse, size, trial, rank, own, low, high)
        score += bracket(brackets, rows * gain - (high - low) * (explained - gain) / 2, own * (high - low))
    return score


@inline
def refit(data: Regressions, fits: Fits, trial: Trial, v: int) -> bool:
    """Build the regression of v from its list of neighbours. Returns False if it has outgrown its room."""
    start, own = fits.start[v], data.first[v + 1] - data.first[v]
    room = fits.start[v + 1] - start - MOST_TOGGLED
    size = _list_columns(data, v, v, trial.columns, 0)
    for place in range(start, start + fits.degree[v]):
        size = fits.ends[place] = _list_columns(data, v, fits.neighbours[place], trial.columns, size)
        if size > room:
            return False
    inverse, vector = fits.inverses[fits.square_start[v] : fits.square_start[v + 1]], trial.vectors[0]
    fits.size[v], fits.baseline[v] = size, 0.0
    for new in range(size):
        fits.columns[start + new] = trial.columns[new]
        _border(data, inverse, size, new, trial, 0, new)
        if new < own:
            fits.baseline[v] += math.log(trial.weights[0])
        for j in range(new + 1):
            inverse[j * size + new] = inverse[new * size + j] = 0.0
        for j in range(new + 1):
            row, multiple = inverse[j * size : j * size + new + 1], trial.weights[0] * vector[j]
            for i in range(new + 1):
                row[i] += multiple * vector[i]
    return True
