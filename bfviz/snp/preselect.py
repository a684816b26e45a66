"""Pre-selection on one chromosome (Joshi 2010, section 5.2.1): drop each SNP that a stronger one explains away."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from bfviz.engine.snp import Genotypes, g_squared, tabulate, unpack
from bfviz.engine.snp_regression import Regression, score_tests
from bfviz.priors import log_bayes_factor
from bfviz.snp.scan import KEPT, NOTABLE_P, Scan, exceeds

MOST_SELECTED = 500
FITS = math.log(0.01)  # as published, a model fits when the saturated one's iMoM Bayes factor against it is below this
INDEPENDENT_P = 1e-4  # a significant SNP stays if, given the other, its p-value is still below this
LINKED_P = 1e-6  # two SNPs are in linkage disequilibrium if their test is below this
_SECOND_CHANCE = 0.01  # of the study's significance level, for a SNP that shows only given another
_WORTH_TESTING_P = 1e-3  # for a test by regression given another SNP, which is too slow to give them all


@dataclass(frozen=True)
class Selection:
    """One entry a SNP."""

    selected: np.ndarray
    explained_by: np.ndarray  # the SNP that explained it away, or -1
    z_given: np.ndarray  # its test given that SNP; if selected, the last that it passed; else NaN
    df_given: np.ndarray

    @classmethod
    def empty(cls, snps: int) -> "Selection":
        return cls(np.zeros(snps, bool), np.full(snps, -1, np.int32), np.full(snps, np.nan), np.full(snps, np.nan))


@dataclass(frozen=True)
class TablePairs:
    """Tests of SNPs beside a lead SNP, from their tables with the disease."""

    words: np.ndarray
    disease: np.ndarray
    strata: np.ndarray
    width: int  # the levels that are tested

    def worth_testing(self, scan: Scan) -> np.ndarray:
        """All are, so a SNP that matters only together with the lead is found."""
        return scan.status == KEPT

    def given(self, lead: int, snps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Z and d of each SNP against the trait, given the lead."""
        return g_squared(self.tables(lead, snps), len(self.disease))

    def linked(self, lead: int, snps: np.ndarray) -> np.ndarray:
        """Whether each SNP is in linkage disequilibrium with the lead."""
        return exceeds(*g_squared(self.tables(lead, snps).swapaxes(2, 3), len(self.disease)), LINKED_P)

    def tables(self, lead: int, snps: np.ndarray) -> np.ndarray:
        """Counts (SNP, stratum, the lead's level, disease, the SNP's level)."""
        disease, width = self.disease, self.width
        levels = unpack(self.words[lead], len(disease))
        group = np.where((disease < 0) | (levels >= width), -1, (self.strata * width + levels) * 2 + disease)
        return tabulate(self.words, snps, group, (self.strata.max() + 1, width, 2))[..., :width]


@dataclass(frozen=True)
class RegressionPairs:
    """The same tests with the covariates held fixed."""

    genotypes: Genotypes
    model: Regression
    dependence: float

    def worth_testing(self, scan: Scan) -> np.ndarray:
        return (scan.status == KEPT) & exceeds(scan.z, scan.df, _WORTH_TESTING_P)

    def given(self, lead: int, snps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._tests(self.model.adding(self._counts(lead)[None]), snps) / self.dependence, np.ones(len(snps))

    def linked(self, lead: int, snps: np.ndarray) -> np.ndarray:
        counts = np.where(self.model.used, self._counts(lead), np.nan)
        z = self._tests(Regression.fit(counts, self.model.columns[1:], binary=False), snps)
        return exceeds(z, np.ones(len(snps)), LINKED_P)

    def _counts(self, snp: int) -> np.ndarray:
        return self.genotypes.take(slice(snp, snp + 1)).counts()[0]

    def _tests(self, model: Regression, snps: np.ndarray) -> np.ndarray:
        return score_tests(self.genotypes.take(snps), [model])[0].z


Pairs = TablePairs | RegressionPairs


def preselect(scan: Scan, pairs: Pairs, significance: float) -> Selection:
    """Select the SNP with the least p-value, drop those that add nothing to it, and go on with the rest."""
    out = Selection.empty(len(scan.z))
    waiting, worth_testing = np.flatnonzero(scan.status == KEPT), pairs.worth_testing(scan)
    for _ in range(MOST_SELECTED):
        if not len(waiting):
            break
        lead = _strongest(scan, waiting)
        out.selected[lead] = True
        rest = waiting[(waiting != lead) & worth_testing[waiting]]
        if not len(rest):
            break
        z, df = pairs.given(lead, rest)
        # Only a SNP's own test has allowed for calls that fail unevenly.
        stays = exceeds(z, df, _SECOND_CHANCE * significance) & ~scan.uneven[rest]
        strong = np.flatnonzero(scan.significant[rest])
        stays[strong] = exceeds(z[strong], df[strong], INDEPENDENT_P) | ~pairs.linked(lead, rest[strong])
        waiting = rest[stays]
        out.z_given[waiting], out.df_given[waiting] = z[stays], df[stays]
    out.z_given[~out.selected] = out.df_given[~out.selected] = np.nan
    return out


def credit(selection: Selection, scan: Scan, pairs: Pairs) -> None:
    """Credit each associated SNP that was dropped to the linked, selected SNP that leaves least of its evidence."""
    notable = np.flatnonzero((scan.status == KEPT) & ~selection.selected & exceeds(scan.z, scan.df, NOTABLE_P))
    for lead in np.flatnonzero(selection.selected).tolist():
        linked = notable[pairs.linked(lead, notable)]
        z, df = pairs.given(lead, linked)
        better = ~(selection.z_given[linked] <= z)
        snps = linked[better]
        selection.explained_by[snps], selection.z_given[snps], selection.df_given[snps] = lead, z[better], df[better]


def preselect_as_published(scan: Scan, pairs: TablePairs) -> Selection:
    """Section 5.2.1 to the letter, in which SNPs are ranked and dropped by their iMoM Bayes factors."""

    def explained(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        z, df = g_squared(tables, len(pairs.disease))
        return _imom(z, df, np.einsum("mstdl->m", tables)) < FITS, z, df

    out = Selection.empty(len(scan.z))
    waiting = np.flatnonzero(scan.status == KEPT)
    # Rounded, so that SNPs with the same table but for the order of its levels keep the order of the file.
    strength = _imom(scan.z[waiting], scan.df[waiting], scan.n[waiting]).round(8)
    waiting = waiting[np.argsort(-strength, kind="stable")]
    while len(waiting):
        lead, rest = waiting[0], waiting[1:]
        tables = pairs.tables(lead, rest)
        dropped, z, df = explained(tables)  # steps 2a and 2c
        rivals = np.flatnonzero(~dropped)
        beaten, lead_z, lead_df = explained(tables[rivals].swapaxes(2, 4))
        reached = rivals[beaten][0] if beaten.any() else len(rest)  # step 2b ends this lead's turn
        dropped[reached:] = False
        out.z_given[rest[:reached]], out.df_given[rest[:reached]] = z[:reached], df[:reached]
        out.explained_by[rest[dropped]] = lead
        if beaten.any():
            out.explained_by[lead] = rest[reached]
            out.z_given[lead], out.df_given[lead] = lead_z[beaten][0], lead_df[beaten][0]
        else:
            out.selected[lead] = True
        waiting = rest[~dropped]
    return out


def _strongest(scan: Scan, snps: np.ndarray) -> int:
    """The one with the least p-value, which is the largest Z on one of the few degrees of freedom. Ties go by file."""
    z, df = scan.z[snps].round(8), scan.df[snps]
    best = np.array([np.where(df == each, z, -1).argmax() for each in np.unique(df)])
    return int(snps[best[np.lexsort((-z[best], chdtrc(df[best], z[best])))[0]]])


def _imom(z: np.ndarray, df: np.ndarray, n: np.ndarray) -> np.ndarray:
    """At the default scale, whatever the graph's prior. A test with nothing to test has no evidence."""
    return np.where(df > 0, log_bayes_factor(z, np.maximum(df, 1), np.maximum(n, 1), "imom"), -np.inf)
