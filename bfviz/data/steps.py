"""The rows at which the means of several variables change at once."""

import numpy as np
from scipy.fft import dct
from scipy.special import chdtri

_BY_CHANCE = 1e-3  # the chance of a step in shuffled rows
_WILD = 0.01  # the chance of a row so far out that it is pulled in
_LEAST_BLOCK = 5  # rows
_MOST_SIGNALS, _ROWS_FOR_A_SIGNAL = 30, 10
_TRIED_CUTS = 1000
_MOST_CELLS = 25_000_000  # in the indicators of the blocks


def signals_of(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The main components of centred (p, n) values, with noise of a variance of at most 1 in each of these groups."""
    wide = len(values) > values.shape[1]
    sizes, axes = np.linalg.eigh(values.T @ values if wide else values @ values.T)
    count = min(_MOST_SIGNALS, values.shape[1] // _ROWS_FOR_A_SIGNAL, np.sum(sizes > 1e-6 * max(sizes[-1], 1)))
    main = axes[:, len(sizes) - count :].T
    components = main if wide else main @ values
    if not count:
        return components
    components = components / components.std(axis=1, keepdims=True)
    noise, axes = np.linalg.eigh(_noise(components))
    # A few wild rows that happen to lie together are no block.
    components /= np.sqrt((components**2).sum(axis=0) / chdtri(count, _WILD)).clip(1)
    signals = axes.T @ components / np.sqrt(noise[:, None].clip(1e-6))
    for group in np.flatnonzero(np.bincount(groups) >= 2 * _LEAST_BLOCK):
        rows = groups == group
        signals[:, rows] /= np.sqrt(max(np.linalg.eigvalsh(_noise(signals[:, rows]))[-1], 1))
    return signals - signals.mean(axis=1, keepdims=True)


def _noise(values: np.ndarray) -> np.ndarray:
    """The covariances within blocks, wherever those begin: half of those of the changes from row to row."""
    changes = np.diff(values)
    return changes @ changes.T / (2 * changes.shape[1])


def cuts_in(signals: np.ndarray) -> np.ndarray:
    """The first row of each block but the first, by least squares with a price for every cut."""
    count, rows = signals.shape
    sums = np.pad(signals.cumsum(axis=1), [(0, 0), (1, 0)]).T
    price = chdtri(max(count, 1), _BY_CHANCE / min(rows, _TRIED_CUTS))
    bounds = _best_partition(sums, np.linspace(0, rows, min(rows, _TRIED_CUTS) + 1).astype(int), price)
    while len(bounds) > max(_MOST_CELLS // rows, 10):
        bounds = _best_partition(sums, bounds, price := 1.5 * price)
    for _ in range(2):  # In a long file, the cuts that were tried lie only near the true ones.
        for j in range(1, len(bounds) - 1):
            bounds[j] = _best_cut(sums, bounds[j - 1], bounds[j + 1])
        bounds = _best_partition(sums, bounds, price)
    return bounds[1:-1]


def sudden_blocks(signals: np.ndarray) -> np.ndarray:
    """Each row's block. All are 0 if there is no step, or if the change is gradual."""
    cuts = cuts_in(signals)
    sudden = len(cuts) and _are_sudden(signals, cuts)
    return np.searchsorted(cuts if sudden else cuts[:0], np.arange(signals.shape[1]), side="right")


def _are_sudden(signals: np.ndarray, cuts: np.ndarray) -> bool:
    """Whether steps at these cuts explain more than slow waves do, once each has paid for what it gains by chance."""
    count, rows = signals.shape
    starts = np.r_[0, cuts]
    by_steps = (np.add.reduceat(signals, starts, axis=1) ** 2 / np.diff(starts, append=rows)).sum()
    by_waves = ((dct(signals, norm="ortho")[:, 1 : 2 * len(cuts) + 2] ** 2).sum(axis=0) - 2 * count).cumsum()
    return bool(by_steps - len(cuts) * (2 * count + np.log(rows)) > by_waves.max())


def _best_partition(sums: np.ndarray, bounds: np.ndarray, price: float) -> np.ndarray:
    """Those of these bounds that part the rows best, with the first and the last (Jackson et al. 2005)."""
    sums = sums[bounds]
    squares = (sums**2).sum(axis=1)
    best, previous = np.zeros(len(bounds)), np.zeros(len(bounds), int)
    for end in range(1, len(bounds)):
        sizes = bounds[end] - bounds[:end]
        gains = (squares[end] + squares[:end] - 2 * (sums[:end] @ sums[end])) / sizes
        totals = np.where(sizes >= _LEAST_BLOCK, best[:end] + gains - price, -np.inf)
        previous[end], best[end] = totals.argmax(), totals.max()
    kept = [len(bounds) - 1]
    while kept[-1]:
        kept.append(previous[kept[-1]])
    return bounds[kept[::-1]]


def _best_cut(sums: np.ndarray, start: int, end: int) -> int:
    cuts = np.arange(start + _LEAST_BLOCK, end - _LEAST_BLOCK + 1)
    before, after = (((sums[cuts] - sums[bound]) ** 2).sum(axis=1) / np.abs(cuts - bound) for bound in (start, end))
    return int(cuts[np.argmax(before + after)])
