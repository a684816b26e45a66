"""Each SNP's own test against the disease, and the filters."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from bfviz.engine.snp import MISSING, g_squared, tabulate, unpack
from bfviz.snp.options import SnpOptions

KEPT, LOW_CALL_RATE, RARE = range(3)
UNEVEN_P = 1e-3  # for the test that calls fail as often in cases as in controls


@dataclass(frozen=True)
class Rules:
    """What is the same for every chromosome and fold."""

    options: SnpOptions
    published: bool
    significance: float  # the p-value that counts as genome-wide significant

    @property
    def width(self) -> int:
        """How many of a SNP's levels are tested: as published, a failed call is one."""
        return MISSING + self.published


@dataclass(frozen=True)
class Scan:
    """One entry a SNP."""

    status: np.ndarray  # KEPT, or the filter that left it out
    counts: np.ndarray  # (m, strata, control or case, level)
    call_rate: np.ndarray
    maf: np.ndarray
    z: np.ndarray
    df: np.ndarray
    n: np.ndarray  # the people in its test
    uneven: np.ndarray  # its calls fail more in one group, so its Z is the least that the failed calls allow
    significant: np.ndarray


def scan(words: np.ndarray, disease: np.ndarray, strata: np.ndarray, rules: Rules) -> Scan:
    """Test every SNP within `strata`. `disease` is 0 or 1, or -1 for a person who is left out."""
    people = int((disease >= 0).sum())
    group = np.where(disease < 0, -1, 2 * strata + disease)
    tables = tabulate(words, np.arange(len(words)), group, (1, strata.max() + 1, 2))
    none, one, two, failed = np.einsum("mstdl->lm", tables)
    called = people - failed
    maf = (one + 2 * np.minimum(none, two)) / np.maximum(2 * called, 1)
    z, df = g_squared(tables[..., : rules.width], people)
    varies = np.maximum(np.maximum(none, one), two) < called
    status = np.where((maf < rules.options.maf) | ~varies, RARE, KEPT).astype(np.int8)
    status[called / people < rules.options.call_rate] = LOW_CALL_RATE
    uneven = np.zeros(len(words), bool)
    if not rules.published:
        # Calls fail more often for some genotypes, so uneven failure skews the calls that remain.
        suspect = np.flatnonzero((status == KEPT) & (failed > 0))
        uneven[suspect] = _uneven(tables[suspect], people)
        z[uneven] = np.minimum(z[uneven], g_squared(_least_favourable(tables[uneven]), people)[0])
    significant = (status == KEPT) & exceeds(z, df, rules.significance)
    n = np.full(len(words), people) if rules.published else called
    return Scan(status, tables[:, 0], called / people, maf, z, df, n, uneven, significant)


def exceeds(z: np.ndarray, df: np.ndarray, p: float) -> np.ndarray:
    """Whether each test's p-value is below `p`."""
    df = np.maximum(df, 1).astype(int)
    return z > chdtri(np.arange(df.max(initial=1) + 1), p)[df]


def hemizygous(words: np.ndarray, n: int) -> np.ndarray:
    """1 for the people with one copy of this X chromosome, who have next to no heterozygous calls; else 0."""
    mixed = (unpack(words[:: 1 + len(words) // 2000], n) == 1).sum(axis=0)
    typical = np.quantile(mixed, 0.95)
    return ((mixed < typical / 10) & (typical >= 10)).astype(np.int64)


def trend(counts: np.ndarray) -> np.ndarray:
    """The Cochran-Armitage chi-squared, on one degree of freedom, of counts (m, strata, 2, level)."""
    score, variance = np.zeros((2, len(counts)))
    dose = np.arange(3.0)
    for stratum in range(counts.shape[1]):
        cases = counts[:, stratum, 1, :MISSING]
        both = counts[:, stratum, 0, :MISSING] + cases
        n, ill = np.maximum(both @ np.ones(3), 1), cases @ np.ones(3)
        mean = both @ dose / n
        score += cases @ dose - ill * mean
        variance += ill * (1 - ill / n) * (both @ dose**2 / n - mean**2)
    return score**2 / np.maximum(variance, 1e-12)


def _uneven(tables: np.ndarray, people: int) -> np.ndarray:
    called = np.einsum("mstdl->mstd", tables[..., :MISSING])
    return exceeds(*g_squared(np.stack([called, tables[..., MISSING]], axis=-1), people), UNEVEN_P)


def _least_favourable(tables: np.ndarray) -> np.ndarray:
    """The called levels, once each group's failed calls have made up its shortfall beside the other group."""
    called, failed = tables[..., :MISSING], tables[..., MISSING:]
    sizes = called.sum(axis=-1, keepdims=True)
    other = (called / np.maximum(sizes, 1))[..., ::-1, :]
    short = np.maximum(other * (sizes + failed) - called, 0)
    filled = tables.copy()[..., :MISSING]
    filled += (failed * short / np.maximum(short.sum(axis=-1, keepdims=True), 1e-9)).astype(filled.dtype)
    return filled
