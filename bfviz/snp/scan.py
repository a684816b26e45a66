"""Each SNP's own test against the trait, and the filters."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from bfviz.engine.snp import MISSING, Genotypes, g_squared, tabulate, unpack
from bfviz.engine.snp_regression import Regression
from bfviz.snp.options import SnpOptions

KEPT, LOW_CALL_RATE, RARE = range(3)
UNEVEN_P = 1e-3  # for the test that calls fail as often in cases as in controls
GENOME_WIDE = 5e-8
NOTABLE_P = 1e-4  # a weaker association needs no explaining
_REFITTED_BY_CHANCE = 100  # SNPs of a study in which nothing is associated
_MOST_REFITTED = 300  # on one chromosome


@dataclass(frozen=True)
class Rules:
    """What is the same for every chromosome and fold."""

    options: SnpOptions
    published: bool
    significance: float  # the p-value that counts as genome-wide significant
    refit: float  # SNPs with a lower p-value are worth a full regression

    @classmethod
    def of(cls, options: SnpOptions, published: bool, snps: int) -> "Rules":
        """For a study with so many SNPs."""
        return cls(options, published, max(GENOME_WIDE, 0.05 / snps), min(_REFITTED_BY_CHANCE / snps, 1.0))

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
    doubt: np.ndarray  # how much that took off the root of its Z
    significant: np.ndarray

    def strongest(self, p: float) -> np.ndarray:
        """The places of the tested SNPs with a p-value below `p`, or of the few hundred best among them."""
        snps = np.flatnonzero((self.status == KEPT) & exceeds(self.z, self.df, p))
        return snps[np.argsort(-self.z[snps], kind="stable")[:_MOST_REFITTED]]


def scan(words: np.ndarray, disease: np.ndarray, strata: np.ndarray, rules: Rules) -> Scan:
    """Test every SNP's table within `strata`. `disease` is 0 or 1, or -1 for a person who is left out."""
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
    uneven, doubt = np.zeros(len(words), bool), np.zeros(len(words))
    if not rules.published:
        # Calls fail more often for some genotypes, so uneven failure skews the calls that remain.
        suspect = np.flatnonzero((status == KEPT) & (failed > 0))
        uneven[suspect] = _uneven(tables[suspect], people)
        least = np.minimum(z[uneven], g_squared(_least_favourable(tables[uneven]), people)[0])
        doubt[uneven], z[uneven] = np.sqrt(z[uneven]) - np.sqrt(least), least
    significant = (status == KEPT) & exceeds(z, df, rules.significance)
    n = np.full(len(words), people) if rules.published else called
    return Scan(status, tables[:, 0], called / people, maf, z, df, n, uneven, doubt, significant)


def regress(
    tables: Scan, genotypes: Genotypes, model: Regression, scores: np.ndarray, dependence: float, rules: Rules
) -> Scan:
    """The scan with each SNP's test for a trend, given the covariates in `model`, in place of its table's.

    `scores` are the score statistics. The strongest give way to the likelihood ratios of full fits.
    """
    tests = replace(tables, z=scores / dependence, df=np.ones(len(scores)))
    snps = tests.strongest(rules.refit)
    for snp, counts in zip(snps, genotypes.take(snps).counts(), strict=True):
        tests.z[snp] = model.test(counts[None]).z / dependence
    # Failed calls are held against the SNPs that could be taken for findings. The rest keep the usual test.
    doubted = exceeds(tests.z, tests.df, max(rules.significance, NOTABLE_P))
    z = np.where(doubted, np.maximum(np.sqrt(tests.z) - tables.doubt, 0) ** 2, tests.z)
    return replace(tests, z=z, significant=(tests.status == KEPT) & exceeds(z, tests.df, rules.significance))


def exceeds(z: np.ndarray, df: np.ndarray, p: float) -> np.ndarray:
    """Whether each test's p-value is below `p`."""
    df = np.maximum(df, 1).astype(int)
    return z > chdtri(np.arange(df.max(initial=1) + 1), p)[df]


def sexes(genotypes: Genotypes, male: np.ndarray) -> np.ndarray:
    """Strata for the X chromosome: 1 for a man. Where `male` is NaN, the genotypes decide."""
    return np.where(np.isnan(male), hemizygous(genotypes.words, genotypes.people), male > 0).astype(np.int64)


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
