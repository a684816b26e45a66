"""Which columns go most with which, among more of them than a table of all pairs could hold."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bfviz.engine.jit import THREADS

_PRODUCTS_AT_ONCE = 2**21


def strongest_partners(rows: np.ndarray, count: int, others: np.ndarray | None = None) -> np.ndarray:
    """(len(rows), count): for each row, the rows with the largest products in size, in no order.

    They are sought among `others` if that is given, and else among the rest of `rows`.
    """
    left = rows.astype(np.float32)
    right = left if others is None else others.astype(np.float32)
    count = min(count, len(right) - (others is None))
    step = max(_PRODUCTS_AT_ONCE // len(right), 1)

    def best(start: int) -> np.ndarray:
        sizes = np.abs(left[start : start + step] @ right.T)
        if others is None:
            np.fill_diagonal(sizes[:, start:], -1)
        return np.sort(np.argpartition(sizes, -count, axis=1)[:, -count:], axis=1)

    with ThreadPoolExecutor(THREADS) as threads:
        return np.concatenate(list(threads.map(best, range(0, len(left), step))))
