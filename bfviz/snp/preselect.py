"""Pre-selection on one chromosome (Joshi 2010, section 5.2.1): drop each SNP that a stronger one explains away."""

import math
from dataclasses import dataclass

import numpy as np

from bfviz.engine.snp import g_squared, tabulate, unpack
from bfviz.priors import log_bayes_factor
from bfviz.snp.scan import KEPT, Rules, Scan, exceeds

FITS = math.log(0.01)  # a model fits when the saturated one's iMoM Bayes factor against it is below this
INDEPENDENT_P = 1e-4  # a significant SNP stays if, given the other, its p-value is still below this
LINKED_P = 1e-6  # two SNPs are in linkage disequilibrium if their test, given the disease, is below this
NOTABLE_P = 1e-4  # a weaker association needs no explaining


@dataclass(frozen=True)
class Selection:
    """One entry a SNP."""

    selected: np.ndarray
    explained_by: np.ndarray  # the SNP that explained it away, or -1
    z_given: np.ndarray  # its test given that SNP; if selected, the last that it passed; else NaN
    df_given: np.ndarray


@dataclass(frozen=True)
class Preselector:
    """The arguments of `scan`, and what it found."""

    words: np.ndarray
    disease: np.ndarray
    strata: np.ndarray
    rules: Rules
    scan: Scan

    def select(self) -> Selection:
        m, scan = len(self.words), self.scan
        out = Selection(np.zeros(m, bool), np.full(m, -1, np.int32), np.full(m, np.nan), np.full(m, np.nan))
        waiting = np.flatnonzero(scan.status == KEPT)
        # Rounded, so that SNPs with the same table but for the order of its levels keep the order of the file.
        strength = _imom(scan.z[waiting], scan.df[waiting], scan.n[waiting]).round(8)
        waiting = waiting[np.argsort(-strength, kind="stable")]
        while len(waiting):
            lead, rest = waiting[0], waiting[1:]
            tables = self._tables(lead, rest)
            dropped, z, df = self._explained(rest, tables)  # steps 2a and 2c
            rivals = np.flatnonzero(~dropped)
            beaten, lead_z, lead_df = self._explained(np.full(len(rivals), lead), tables[rivals].swapaxes(2, 4))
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

    def credit(self, selection: Selection) -> None:
        """Credit each associated SNP that was dropped to the linked, selected SNP that leaves least of its evidence.

        The first lead drops every weak SNP on its chromosome, which says nothing of where their signal comes from.
        """
        dropped = selection.explained_by >= 0
        notable = np.flatnonzero(dropped & exceeds(self.scan.z, self.scan.df, NOTABLE_P))
        selection.explained_by[:] = -1
        selection.z_given[dropped] = selection.df_given[dropped] = np.nan
        for lead in np.flatnonzero(selection.selected).tolist():
            tables = self._tables(lead, notable)
            z, df = self._test(tables)
            better = self._linked(tables) & ~(selection.z_given[notable] <= z)
            snps = notable[better]
            selection.explained_by[snps], selection.z_given[snps], selection.df_given[snps] = (
                lead,
                z[better],
                df[better],
            )

    def _tables(self, lead: int, snps: np.ndarray) -> np.ndarray:
        """Counts (SNP, stratum, the lead's level, disease, the SNP's level)."""
        disease, width = self.disease, self.rules.width
        levels = unpack(self.words[lead], len(disease))
        group = np.where((disease < 0) | (levels >= width), -1, (self.strata * width + levels) * 2 + disease)
        return tabulate(self.words, snps, group, (self.strata.max() + 1, width, 2))[..., :width]

    def _explained(self, snps: np.ndarray, tables: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether the other SNP in each table explains this one away, with the Z and d of this one given the other."""
        z, df = self._test(tables)
        fits = _imom(z, df, np.einsum("mstdl->m", tables)) < FITS
        if not self.rules.published:
            fits |= self.scan.uneven[snps]  # only its own test has allowed for the failed calls
            strong = np.flatnonzero(self.scan.significant[snps])
            fits[strong] &= self._linked(tables[strong]) & ~exceeds(z[strong], df[strong], INDEPENDENT_P)
        return fits, z, df

    def _linked(self, tables: np.ndarray) -> np.ndarray:
        return exceeds(*self._test(tables.swapaxes(2, 3)), LINKED_P)

    def _test(self, tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return g_squared(tables, len(self.disease))


def _imom(z: np.ndarray, df: np.ndarray, n: np.ndarray) -> np.ndarray:
    """At the default scale, whatever the graph's prior. A test with nothing to test has no evidence."""
    return np.where(df > 0, log_bayes_factor(z, np.maximum(df, 1), np.maximum(n, 1), "imom"), -np.inf)
