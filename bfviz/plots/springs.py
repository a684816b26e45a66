"""The shape of a small, dense part of a network, in which edges pull by their strength and all nodes push.

Where nearly every node is two steps from every other, distances along edges say little, and this does better than
stress.py. It follows Fruchterman and Reingold (1991). Positions are complex numbers.
"""

import numpy as np

from bfviz.plots.stress import GOLDEN_ANGLE

MOST_NODES = 120  # The work grows as the square of their number.
_NODES_OVER_ALL_TRIES, _MOST_TRIES = 250, 8
_ROUNDS = 150
_PUSH = 1 / 6  # against a total pull of one for each node
_SQUEEZE_ACROSS, _SQUEEZE_UP = 0.06, 0.2  # These keep stragglers in, and give the picture the shape of a page.


def settle(at: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """The best of a few layouts. The first starts from `at`, and the others from a spiral in a fixed, shuffled order.

    `strength` is the symmetric matrix of the sizes of the edges' effects.
    """
    count = len(at)
    pull = (strength**2 * count / (strength**2).sum()).astype(np.float32)
    spiral = np.sqrt(np.arange(count) + 0.5) * np.exp(1j * GOLDEN_ANGLE * np.arange(count))
    shuffled = np.random.default_rng(0).permutation
    more_tries = min(_MOST_TRIES, _NODES_OVER_ALL_TRIES // count) - 1
    tries = np.array([at - at.mean(), *(shuffled(spiral) for _ in range(more_tries))], np.complex64)
    never_zero = np.eye(count, dtype=np.float32) + 1e-4
    for longest_step in np.geomspace(np.sqrt(count), 0.02, _ROUNDS, dtype=np.float32):
        gap = tries[:, :, None] - tries[:, None, :]
        distance = np.abs(gap) + never_zero
        force = (gap * (_PUSH / distance**2 - pull * distance)).sum(axis=2)
        force -= _SQUEEZE_ACROSS * tries.real + 1j * _SQUEEZE_UP * tries.imag
        tries += force * np.minimum(0.5, longest_step / (np.abs(force) + 1e-9))
    energy = (pull * distance**3 / 3 - _PUSH * np.log(distance)).sum(axis=(1, 2))
    energy += (_SQUEEZE_ACROSS * tries.real**2 + _SQUEEZE_UP * tries.imag**2).sum(axis=1)
    return tries[energy.argmin()].astype(complex)
