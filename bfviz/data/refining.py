"""More levels for the numbers whose cut would link their neighbours.

If a and c depend on b alone, they still go together within each level of b once b is cut, and enough rows turn that
into an edge. More levels leave less behind, but make real triangles harder to find, so only such a b gets them.
"""

import math
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from bfviz.data import coding
from bfviz.data.coder import Coder
from bfviz.data.coding import Coding
from bfviz.data.contingency import cross, g_squared
from bfviz.io.dataset import listed
from bfviz.notes import Note

LEAST_ROWS = 5000  # up to here, four levels leave too little behind to show
_STEPS = (5, 6, 8, 10, 13, 16, 20)
_FINE = 40  # levels that stand for the uncut number
_PARTNERS = 4
_MARGIN = 0.5  # of what an edge needs under the default prior; an automatic scale asks for less


def refine(coder: Coder, codings: dict[int, Coding], values: np.ndarray, notes: list[Note]) -> None:
    """Code afresh, in place, the numbers that need more levels."""
    places, rows = list(codings), values.shape[1]
    cut = [row for row, i in enumerate(places) if codings[i].kind == "cut" and coder.kinds.get(i, "keep") == "keep"]
    if not cut or len(places) < 3 or rows <= LEAST_ROWS:
        return
    sample = _sample_of(rows)
    needed = _finer_levels([coder.table.values[i, sample] for i in places], values[:, sample], cut, rows)
    for row, groups in needed.items():
        coder.kinds[places[row]] = groups
        codings |= (recoded := coder.codings([places[row]]))
        values[row] = coder.values(recoded)
    if names := coder.table.named(places[row] for row in sorted(needed)):
        fact = f"These got more than 4 levels, as fewer would make their neighbours look linked: {listed(names)}."
        notes.append(Note("more_levels", fact, names))


def _sample_of(rows: int) -> slice:
    """The rows that are looked at. With less than a quarter of them, chance would pass for a leak."""
    return slice(None, None, min(1 + rows // 20_000, 4))


def _finer_levels(raw: Sequence[np.ndarray], codes: np.ndarray, cut: Collection[int], rows: int) -> dict[int, int]:
    """The levels needed by those of the variables in `cut` that need more.

    `raw` and `codes` are (variables, samples), as read and as coded, for the `_sample_of` a table of so many `rows`.
    """
    partners = _partners(codes[:, :: 10 * codes.shape[1] // rows])
    cut = [b for b in cut if np.fmin.reduce(raw[b]) < np.fmax.reduce(raw[b])]
    triples = np.array([(b, *ends) for b in cut for ends in combinations(partners[b], 2)], int).reshape(-1, 3)
    codes, fine, needed = codes.copy(), np.zeros_like(codes), dict[int, int]()
    for groups in _STEPS:
        excess, bar = _excess(codes, codes, triples, rows)
        triples, excess = triples[excess > bar], excess[excess > bar]
        for b in set(triples[:, 0].tolist()) - needed.keys():
            fine[b] = _recut(raw[b], _FINE)
        # A real edge keeps most of its evidence however well b is known.
        triples = triples[_excess(fine, codes, triples, rows)[0] < excess / 2]
        for b in set(triples[:, 0].tolist()):
            codes[b], needed[b] = _recut(raw[b], groups), groups
    return needed


def _partners(codes: np.ndarray) -> np.ndarray:
    from bfviz.engine.moves.screen import best_partners  # loads numba
    from bfviz.engine.scores.table import make_table

    middle = codes.max(axis=1, keepdims=True, initial=0) // 2
    full = np.ascontiguousarray(np.where(codes < 0, middle, codes))
    return best_partners(make_table(full, full.max(axis=1) + 1), _PARTNERS)


def _recut(values: np.ndarray, groups: int) -> np.ndarray:
    return coding.cut(*coding.runs(values), groups, ranks=True).encode(values)


def _excess(middles: np.ndarray, codes: np.ndarray, triples: np.ndarray, rows: int) -> np.ndarray:
    """For each b, a, c: how far Z for a and c given b would pass chance on all `rows`, and how far an edge needs."""
    found = np.zeros((2, len(triples)))
    for block in coding.blocks(len(triples), codes.shape[1]):
        b, a, c = triples[block].T
        counts = cross(middles[b], codes[a], codes[c])
        filled = ((counts.sum(axis=axis) > 0).sum(axis=2).clip(1) - 1 for axis in (2, 3))
        found[0, block] = (g_squared(counts) - math.prod(filled)).sum(axis=1) * rows / codes.shape[1]
        df = (middles[b].max(axis=1) + 1.0) * codes[a].max(axis=1) * codes[c].max(axis=1)
        found[1, block] = _MARGIN * df * math.log(2 * rows)
    return found
