"""Contingency tables and their G² statistics, straight from genotypes packed as in a PLINK .bed file.

A SNP is a row of 64-bit words, two bits a person. Its levels are 0, 1 and 2 copies of the first allele, then MISSING.
"""

import numpy as np
from scipy.special import xlogy

from bfviz.engine.jit import kernel, popcount

MISSING = 3
_LEVEL_OF_BITS = np.array([2, MISSING, 1, 0], np.int8)
_BITS_OF_LEVEL = np.argsort(_LEVEL_OF_BITS).astype(np.uint8)
_LEVELS_OF_BYTE = _LEVEL_OF_BITS[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3]


def pack(levels: np.ndarray) -> np.ndarray:
    """Levels (m, n) as the bytes (m, ceil(n / 4)) of a .bed file."""
    return _join(_BITS_OF_LEVEL[levels])


def unpack(packed: np.ndarray, n: int) -> np.ndarray:
    """The levels (..., n) that bytes or words hold."""
    data = packed.view(np.uint8)
    return _LEVELS_OF_BYTE[data].reshape(*data.shape[:-1], 4 * data.shape[-1])[..., :n]


def to_words(packed: np.ndarray) -> np.ndarray:
    """Bytes (m, width) as whole words."""
    words = np.zeros((len(packed), -(-packed.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words


def tabulate(words: np.ndarray, rows: np.ndarray, group: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Counts (len(rows), *shape, 4) of each SNP's levels. `group` is each person's cell in `shape`, or -1."""
    members = group == np.arange(np.prod(shape))[:, None]
    counts = np.zeros((len(rows), len(members), 4), np.int32)
    _count(words, rows, to_words(_join(members.view(np.uint8))), members.sum(axis=1), counts)
    return counts.reshape(len(rows), *shape, 4)


def g_squared(tables: np.ndarray, people: int) -> tuple[np.ndarray, np.ndarray]:
    """Z and d for the last two axes of tables (m, s, t, a, b), given the two before. d counts the levels that occur."""
    counts = np.arange(people + 1.0)
    z, df = np.empty((2, len(tables)))
    _test(tables, xlogy(counts, counts), z, df)
    return z, df


def _join(pairs: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(pairs), -(-pairs.shape[1] // 4) * 4), np.uint8)
    padded[:, : pairs.shape[1]] = pairs
    return padded[:, 0::4] | padded[:, 1::4] << 2 | padded[:, 2::4] << 4 | padded[:, 3::4] << 6


@kernel
def _count(words: np.ndarray, rows: np.ndarray, masks: np.ndarray, sizes: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(rows)):
        snp = words[rows[i]]
        for group in range(len(masks)):
            if sizes[group] == 0:
                continue
            mask = masks[group]
            low = high = both = 0
            for w in range(len(snp)):
                first, second = snp[w] & mask[w], snp[w] >> np.uint64(1) & mask[w]
                low += popcount(first)
                high += popcount(second)
                both += popcount(first & second)
            out[i, group, 0] = both
            out[i, group, 1] = high - both
            out[i, group, 2] = sizes[group] - low - high + both
            out[i, group, MISSING] = low - both


@kernel
def _test(tables: np.ndarray, xlogx: np.ndarray, z: np.ndarray, df: np.ndarray) -> None:
    m, outer, inner, height, width = tables.shape
    for i in range(m):
        half = 0.0
        seen_s = seen_t = seen_a = seen_b = 0
        for s in range(outer):
            for t in range(inner):
                total = 0
                for a in range(height):
                    margin = 0
                    for b in range(width):
                        margin += tables[i, s, t, a, b]
                        half += xlogx[np.uint32(tables[i, s, t, a, b])]
                    half -= xlogx[np.uint32(margin)]
                    seen_a |= (margin > 0) << a
                    total += margin
                for b in range(width):
                    margin = 0
                    for a in range(height):
                        margin += tables[i, s, t, a, b]
                    half -= xlogx[np.uint32(margin)]
                    seen_b |= (margin > 0) << b
                half += xlogx[np.uint32(total)]
                seen_s |= (total > 0) << s
                seen_t |= (total > 0) << t
        z[i] = max(2 * half, 0.0)
        df[i] = (popcount(seen_a) - 1) * (popcount(seen_b) - 1) * popcount(seen_s) * popcount(seen_t)
