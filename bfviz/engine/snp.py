"""Genotypes packed as in a PLINK .bed file, and contingency tables and G² statistics straight from them.

A SNP is a row of 64-bit words, two bits a person. Its levels are 0, 1 and 2 copies of the first allele, then MISSING.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from bfviz.engine.jit import kernel, popcount

MISSING = 3
_LEVEL_OF_BITS = np.array([2, MISSING, 1, 0], np.int8)
_BITS_OF_LEVEL = np.argsort(_LEVEL_OF_BITS).astype(np.uint8)
_LEVELS_OF_BYTE = _LEVEL_OF_BITS[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3]
_COUNT_OF_LEVEL = np.array([0, 1, 2, np.nan], np.float32)
_STEPS, _NO_DOSAGE = 100, 255  # A dosage is one byte, in hundredths of a copy.
_COUNT_OF_DOSAGE = np.append(np.arange(_NO_DOSAGE) / _STEPS, np.nan).astype(np.float32)
_BLOCK_CELLS, _LEAST_BLOCK = 1 << 18, 64  # A block of floats should stay in the cache, yet suit a matrix product.


@dataclass(frozen=True, eq=False)
class Genotypes:
    """Some SNPs of every person."""

    words: np.ndarray  # (SNPs, words)
    people: int
    dosages: np.ndarray | None = None  # (SNPs, people) from `pack_dosages`. The words then hold the nearest genotypes.

    def __len__(self) -> int:
        return len(self.words)

    def take(self, rows: np.ndarray | slice) -> "Genotypes":
        """These SNPs alone."""
        return Genotypes(self.words[rows], self.people, None if self.dosages is None else self.dosages[rows])

    def counts(self) -> np.ndarray:
        """(SNPs, people) copies of the first allele, with NaN for a failed call."""
        if self.dosages is None:
            return _COUNT_OF_LEVEL[unpack(self.words, self.people)]
        return _COUNT_OF_DOSAGE[self.dosages]

    @cached_property
    def totals(self) -> np.ndarray:
        """(SNPs, 4): how many people have each level."""
        return tabulate(self.words, np.arange(len(self)), np.zeros(self.people, int), (1,))[:, 0]

    @cached_property
    def means(self) -> np.ndarray:
        """Each SNP's mean count among its calls."""
        if self.dosages is None:
            copies = self.totals[:, 1] + 2 * self.totals[:, 2]
        else:
            copies = (self.dosages.sum(axis=1, dtype=float) - float(_NO_DOSAGE) * self.totals[:, MISSING]) / _STEPS
        return (copies / np.maximum(self.people - self.totals[:, MISSING], 1)).astype(np.float32)

    def centred(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Blocks of SNPs, each with its float32 counts less their mean. A failed call is 0.

        The next block overwrites the array.
        """
        size = max(_BLOCK_CELLS // self.people, _LEAST_BLOCK)
        room = np.empty((min(size, len(self)), 32 * self.words.shape[1]), np.float32)
        for start in range(0, len(self), size):
            rows = slice(start, min(start + size, len(self)))
            if self.dosages is None:
                _centre(self.words[rows].view(np.uint32), self.means[rows], room)
                yield rows, room[: rows.stop - start, : self.people]
            else:
                yield rows, np.nan_to_num(self.take(rows).counts() - self.means[rows, None], copy=False)


def pack_counts(counts: np.ndarray) -> np.ndarray:
    """Counts (m, n) from 0 to 2, with NaN for a failed call, as the bytes of a .bed file: the nearest genotypes."""
    return pack(np.nan_to_num(np.rint(counts), nan=MISSING).astype(np.int8))


def pack_dosages(counts: np.ndarray) -> np.ndarray:
    """The same counts at a byte each, which keeps their fractions."""
    return np.nan_to_num(np.rint(counts * _STEPS), nan=_NO_DOSAGE).astype(np.uint8)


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
def _centre(halves: np.ndarray, means: np.ndarray, out: np.ndarray) -> None:
    """`halves` are the SNPs' words in halves of 16 people, which the compiler decodes at once."""
    for i in range(len(halves)):
        row, none = out[i], -means[i]
        one, two = none + np.float32(1), none + np.float32(2)
        for w in range(halves.shape[1]):
            half = halves[i, w]
            for person in range(16):
                bits = np.uint32(half >> np.uint32(2 * person))
                fewer = none if bits & np.uint32(1) else one
                other = np.float32(0) if bits & np.uint32(1) else two
                row[np.uint64(16 * w + person)] = fewer if bits & np.uint32(2) else other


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
