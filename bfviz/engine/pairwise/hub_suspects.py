"""Variables that would be hubs if their curves and products counted, as time does where many genes rise and fall.

What many followers have in common is measured by their principal components, with little noise. No follower comes
close to one of those, but their cause does.
"""

import math

import numpy as np

from bfviz.engine.joint import centred, orthonormal, squares
from bfviz.engine.pairwise.many_levels import ROWS_A_COLUMN
from bfviz.engine.pairwise.uneven import MOST_ROWS
from bfviz.engine.scores.regression import Design, unit_rows

NOISELESS = 0.9  # the share of a component, less its noise, that a suspect must make up
MOST_LISTS, MOST_COMPONENTS = 12, 10
MOST_FOLLOWERS = 400  # of one hub, that are looked at together


def find_suspects(design: Design, followings: list[np.ndarray]) -> np.ndarray:
    """A mask of them, from these lists of columns that go together, the longest first."""
    suspects = np.zeros(design.p, bool)
    if followings:
        sample = design.sample(MOST_ROWS)
        rows = unit_rows(centred(sample.columns[: design.first[-1]]))
        observed = (~np.isnan(sample.columns[design.first[:-1]])).mean(axis=1).clip(0.1)
        for followers in followings[:MOST_LISTS]:
            suspects[_behind(sample, rows, observed, *principal_components(rows[followers], sample.n))] = True
    return suspects


def principal_components(rows: np.ndarray, n: float) -> tuple[np.ndarray, float]:
    """Those larger than chance would make any (Marchenko and Pastur), and the share of the first that is not noise."""
    sizes, weights = np.linalg.eigh(rows @ rows.T)
    beyond_chance = sizes > (1 + math.sqrt(len(rows) / n)) ** 2
    return orthonormal(weights[:, beyond_chance][:, -MOST_COMPONENTS:].T @ rows), 1 - np.median(sizes) / sizes[-1]


def _behind(
    design: Design, rows: np.ndarray, observed: np.ndarray, components: np.ndarray, reliability: float
) -> list[int]:
    """The closest variable is tried, with its curve and its products with those before it, until one falls short.

    `observed` is the share of the rows that hold each variable.
    """
    found: list[int] = []
    left = np.ones(len(rows))
    while len(components):
        shares = squares(rows @ components.T) / left.clip(0.1)
        v = int(np.argmax(np.maximum.reduceat(shares, design.first[:-1]) / observed))
        if ROWS_A_COLUMN * design.widths[v] * (1 + design.widths[found].sum()) > design.n:
            break
        span = orthonormal(centred(np.vstack([design.block(v), *(design.term(v, u) for u in [v, *found])])))
        directions, sizes, _ = np.linalg.svd(components @ span.T)
        made, components = np.split(
            directions.T @ components, [np.sum(sizes**2 > NOISELESS * reliability * observed[v])]
        )
        if not len(made):
            break
        found.append(v)
        left -= squares(rows @ made.T)
    return found
