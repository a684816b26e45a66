"""Jumps between modes, learnt in warm-up.

When the search finds two graphs that are about as good as each other, their difference is kept. A jump makes that
change, or undoes it, in whatever graph has the one side of it in full. It is its own inverse, so the plain Metropolis
rule applies, and it crosses in one step a barrier that tempering would take minutes over.

A jump is a row of int64: a hash, a length, then `(row << 32 | entry) << 1 | side` for each entry that differs.
"""

import numpy as np

from bfviz.engine.jit import helper
from bfviz.engine.moves.state import SPARE, crowded, flip, holds
from bfviz.engine.rng import scramble

HASH, LENGTH, CHANGES = range(3)
MOST_CHANGES = 30  # two for each edge


def make_jumps(p: int) -> np.ndarray:
    """Row 0 is scratch, and the last place in it counts the jumps ever learnt. The oldest make way."""
    return np.zeros((1 + min(8 * p, 2048), CHANGES + MOST_CHANGES + 1), np.int64)


@helper
def known(jumps: np.ndarray) -> int:
    return min(jumps[0, -1], len(jumps) - 1)


@helper
def learn(jumps: np.ndarray, one: np.ndarray, other: np.ndarray) -> None:
    """Keep the difference between two graphs, unless it is one edge, too large, or known."""
    length = key = 0
    for v in range(len(one)):
        same = True
        for j in range(one[v, 0] + 1):
            same &= one[v, j] == other[v, j]
        before = length
        for side in range(0 if same else 2):
            here, there = (other, one) if side else (one, other)
            for x in here[v, 1 : here[v, 0] + 1]:
                if not holds(there, v, x):
                    if length == MOST_CHANGES or length - before == SPARE:
                        return
                    jumps[0, CHANGES + length] = (v << 32 | x) << 1 | side
                    key += scramble(v << 32 | x)
                    length += 1
    for row in range(1, 1 + known(jumps)):
        if jumps[row, HASH] == key:
            return
    if length > 2:
        row = 1 + jumps[0, -1] % (len(jumps) - 1)
        jumps[0, HASH], jumps[0, LENGTH] = key, length
        for j in range(CHANGES + length):
            jumps[row, j] = jumps[0, j]
        jumps[0, -1] += 1


@helper
def applies(jump: np.ndarray, rows: np.ndarray) -> bool:
    agreeing = 0
    for change in jump[CHANGES : CHANGES + jump[LENGTH]]:
        agreeing += holds(rows, change >> 33, change >> 1 & 0xFFFFFFFF) == change & 1
    return agreeing in (0, jump[LENGTH])


@helper
def make(jump: np.ndarray, rows: np.ndarray) -> bool:
    """Returns whether a row is running out of room."""
    cramped = False
    for change in jump[CHANGES : CHANGES + jump[LENGTH]]:
        flip(rows, change >> 33, change >> 1 & 0xFFFFFFFF)
        cramped |= crowded(rows, change >> 33)
    return cramped
