"""Pairs whose test is flattered by a number that both depend on, as two rare symptoms do on one severity.

Both then vary only over the same stretch of that number, so their statistic is more spread out than the test assumes.
They also share what a line or two hinges cannot fit. Such a pair is asked for as much more evidence as this could give.
"""

import numpy as np

from bfviz.engine.neighbours import both_ways
from bfviz.engine.scores.regression import Design

BINS, ROWS_A_BIN = 64, 25  # The number is cut into at most this many stretches, of at least this many rows.
MOST_ROWS = 10_000
LEAST_TERM = 0.5  # Less could be chance, and is left out.


def uneven_terms(design: Design, edges: np.ndarray, curves: np.ndarray, needed: float) -> tuple[np.ndarray, np.ndarray]:
    """(m, 2) pairs, perhaps repeated, and terms for their log priors. An edge ordinarily needs this statistic."""
    sample, bins = design.sample(MOST_ROWS), int(min(design.n // ROWS_A_BIN, BINS))
    arcs = both_ways(edges).astype(np.int64)
    bent = np.isin(arcs @ [design.p, 1], curves @ [design.p, 1])
    uneven = (design.levels[arcs[:, 1]] == 0) & (design.widths[arcs[:, 0]] == 1)
    uneven &= bent | (design.levels[arcs[:, 0]] > 0)
    numbers, counts = np.unique(arcs[uneven, 1], return_counts=True)
    pairs, terms = [np.zeros((0, 2), np.int64)], [np.zeros(0)]
    for number in numbers[counts > 1] if bins > 2 else ():
        own = uneven & (arcs[:, 1] == number)
        spread, bias = _flattery(sample, number, arcs[own, 0], bent[own], bins)
        term = flattery_term(needed, spread, bias * np.sqrt(design.n))
        charged = np.nonzero(np.triu(term < -LEAST_TERM, 1))
        pairs.append(arcs[own, 0][np.column_stack(charged)])
        terms.append(term[charged])
    return np.concatenate(pairs), np.concatenate(terms)


def flattery_term(needed: float, spread: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """For a test with this factor in its variance, and this bias in standard errors."""
    return (needed - (np.sqrt(needed * spread.clip(1)) + np.abs(bias)) ** 2) / 2


def _flattery(
    design: Design, number: int, others: np.ndarray, bent: np.ndarray, bins: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each two `others`, given the number: the factor in their correlation's variance, and its bias."""
    rows = np.flatnonzero(~np.isnan(design.values[number]))
    rows = rows[np.argsort(design.values[number, rows], kind="stable")]
    line = design.columns[design.first[number], rows]
    curve = np.nan_to_num(design.columns[slice(*design.curve_first[number : number + 2]), rows])
    stretch = np.arange(len(rows)) * bins // len(rows)
    means, squares = np.zeros((2, len(others), bins))
    for i, other in enumerate(others):
        column, basis = design.columns[design.first[other], rows], np.c_[np.ones(len(rows)), line, curve.T * bent[i]]
        seen = ~np.isnan(column)
        left = column[seen] - basis[seen] @ np.linalg.lstsq(basis[seen], column[seen])[0]
        counts = np.bincount(stretch[seen], minlength=bins).clip(1)
        means[i], squares[i] = (np.bincount(stretch[seen], left**power, bins) / counts for power in (1, 2))
    sizes = squares.mean(axis=1, keepdims=True).clip(1e-12)
    means, squares = means / np.sqrt(sizes), squares / sizes
    return squares @ squares.T / bins, means @ means.T / bins
