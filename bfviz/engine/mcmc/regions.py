"""The regional search's choices: which variables to melt, how hot, and how slowly to let them freeze again."""

from typing import Any

import numpy as np

from bfviz.engine.jit import inline
from bfviz.engine.moves.screen import draw_partner
from bfviz.engine.moves.state import Heat, Walker, fresh_marks
from bfviz.engine.rng import below, uniform

COOLING_STEPS = 14
STEPS = COOLING_STEPS + 2  # the last two quench


@inline
def cooling(cursor: Any) -> Heat:
    """The heat at the cursor's step."""
    frozen = cursor.step - COOLING_STEPS + 1
    if frozen > 0:
        return Heat(3.0**frozen, 3.0**frozen, 0.0)
    beta = cursor.melt ** (-frozen / (COOLING_STEPS - 1))
    return Heat(beta, 1.0, (1 - beta) * cursor.bonus)


@inline
def choose_region(walker: Walker, rows: np.ndarray, cursor: Any) -> None:
    """Start from one variable or a path, and grow along edges and screened pairs. No one setting suits every obstacle,
    so each is drawn from a range that was tuned on the benchmarks."""
    rng, region, p = walker.rng, walker.region, len(walker.region)
    v, size, directed = below(rng, p), 0, len(rows) > p
    if not directed and below(rng, 2):
        size = _path(walker, rows, v, draw_partner(walker.screen, rng, v))
    mark = fresh_marks(walker, 1)
    for u in region[:size]:
        walker.marks[u] = mark
    wanted = int(4 * 8 ** uniform(rng) if directed else 12 ** uniform(rng))
    for _ in range(4 * wanted):
        if walker.marks[v] != mark and size < wanted:
            walker.marks[v], region[size] = mark, v
            size += 1
        v = region[below(rng, size)]
        row = v + p * below(rng, len(rows) // p)
        if rows[row, 0] and below(rng, 4):
            v = rows[row, 1 + below(rng, rows[row, 0])]
        else:
            v = draw_partner(walker.screen, rng, v)
    cursor.region = size
    cursor.effort = size * int(10 * 4 ** uniform(rng))
    cursor.melt = cursor.hottest ** (0.35 + 0.65 * uniform(rng))
    # Spare chords let a chordal graph rearrange; spare arcs only make large families, which are slow to count.
    cursor.bonus = 2 * uniform(rng) - 1.5 if directed else 3 * uniform(rng) - 0.5


@inline
def _path(walker: Walker, rows: np.ndarray, a: int, b: int) -> int:
    """Make the region a shortest path from a to b, which crosses whatever stops them being joined. Returns its size."""
    marks, queue, previous = walker.marks, walker.queue[0], walker.queue[1]
    marks[a] = mark = fresh_marks(walker, 1)
    queue[0], previous[a] = a, -1
    head, found = 0, 1
    while head < found and marks[b] != mark:
        v = queue[head]
        head += 1
        for w in rows[v, 1 : rows[v, 0] + 1]:
            if marks[w] != mark:
                marks[w], previous[w], queue[found] = mark, v, w
                found += 1
    size = 0
    while b >= 0 and marks[b] == mark:
        walker.region[size], b = b, previous[b]
        size += 1
    return size
