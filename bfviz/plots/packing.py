"""Fitting the separate parts of a network onto one page. Positions are complex numbers."""

import numpy as np

PAGE_ASPECT = 1.5
_MARGIN = np.array([0.55, 0.45])  # around each part, across and up
_FINEST_CELL, _MOST_CELLS = 0.25, 200  # of the grid that records which room is taken, from its centre to a side


def pack(at: np.ndarray, loose: list[np.ndarray], anchored: list[np.ndarray]) -> None:
    """Move the `loose` parts, largest first, to the most central places that their boxes fit in.

    Each part is an array of indices into `at`, which is changed in place. The `anchored` parts stay where they are.
    """
    loose = sorted(loose, key=len, reverse=True)
    if loose and not anchored:
        at[loose[0]] -= complex(*_box(at[loose[0]]).mean(axis=0))
        anchored, loose = loose[:1], loose[1:]
    if not loose:
        return
    taken, boxes = (np.array([_box(at[part]) for part in parts]) for parts in (anchored, loose))
    low, high, sizes = taken[:, 0].min(axis=0), taken[:, 1].max(axis=0), boxes[:, 1] - boxes[:, 0]
    reach = (high - low) / 2 + sizes.max(axis=0) + 1.5 * np.sqrt(sizes.prod(axis=1).sum())
    cell = max(_FINEST_CELL, reach.max() / _MOST_CELLS)
    spans = np.ceil(sizes / cell - 1e-6).astype(int)
    # Rounding up to whole cells can make the boxes much larger, so the grid may have to grow too.
    reach = np.maximum(reach, (high - low) / 2 + cell * (spans.max(axis=0) + np.sqrt(spans.prod(axis=1).sum())))
    origin, used = (low + high) / 2 - reach, np.zeros(np.ceil(2 * reach / cell).astype(int), bool)
    for (left, bottom), (right, top) in ((taken - origin) / cell).astype(int):
        used[left : right + 1, bottom : top + 1] = True

    cost, costed_for = np.empty(0), None
    for i in sorted(range(len(loose)), key=lambda i: (-spans[i].prod(), spans[i, 0])):
        width, height = spans[i]
        if costed_for != (width, height):
            cost, costed_for = _costs(used, width, height), (width, height)
        x, y = np.unravel_index(cost.argmin(), cost.shape)
        used[x : x + width, y : y + height] = True
        cost[max(x - width + 1, 0) : x + width, max(y - height + 1, 0) : y + height] = np.inf
        centre = origin + cell * np.array([x + width / 2, y + height / 2])
        at[loose[i]] += complex(*(centre - boxes[i].mean(axis=0)))


def _box(at: np.ndarray) -> np.ndarray:
    """The lower left and upper right corners of the room that these nodes need."""
    return np.array([[at.real.min(), at.imag.min()] - _MARGIN, [at.real.max(), at.imag.max()] + _MARGIN])


def _costs(used: np.ndarray, width: int, height: int) -> np.ndarray:
    """For each place of a box's corner, how far out on the page the box reaches; infinite where it does not fit."""
    sums = np.pad(used, (1, 0)).cumsum(axis=0, dtype=np.int32).cumsum(axis=1)
    blocked = sums[width:, height:] - sums[:-width, height:] - sums[width:, :-height] + sums[:-width, :-height] > 0
    x = (np.abs(np.arange(blocked.shape[0]) - blocked.shape[0] / 2)[:, None] + width / 2) / PAGE_ASPECT
    y = np.abs(np.arange(blocked.shape[1]) - blocked.shape[1] / 2) + height / 2
    return np.where(blocked, np.inf, np.maximum(x, y) + 0.05 * (x + y))
