"""Pre-selection on one chromosome (Joshi 2010, section 5.2.1): drop each SNP that a stronger one explains away."""

import math
from dataclasses import dataclass

import numpy as np

from bfviz.engine.snp import g_squared, tabulate, unpack
from bfviz.priors import log_bayes_factor
from bfviz.snp.scan import KEPT, Rules, Scan, exceeds

FITS = math.log(0.01)  # a model fits when the saturated one's iMoM Bayes factor against it is below this
INDEPENDENT_P = 1e-4  # a significant SNP stays if, given the other, its p-value is still below this


@dataclass(frozen=True)
class Selection:
    """One entry a SNP."""

    selected: np.ndarray
    explained_by: np.ndarray  # the SNP that explained it away, or -1
    z_given: np.ndarray  # its test given that SNP; if selected, the last that it passed; else NaN
    df_given: np.ndarray


def preselect(words: np.ndarray, disease: np.ndarray, strata: np.ndarray, scan: Scan, rules: Rules) -> Selection:
    m, people = len(words), int((disease >= 0).sum())
    out = Selection(np.zeros(m, bool), np.full(m, -1, np.int32), np.full(m, np.nan), np.full(m, np.nan))

    def explained(snps: np.ndarray, z: np.ndarray, df: np.ndarray, n: np.ndarray) -> np.ndarray:
        fits = _imom(z, df, n) < FITS
        return fits if rules.published else fits & ~(scan.significant[snps] & exceeds(z, df, INDEPENDENT_P))

    waiting = np.flatnonzero(scan.status == KEPT)
    # Rounded, so that SNPs with the same table but for the order of its levels keep the order of the file.
    strength = _imom(scan.z[waiting], scan.df[waiting], scan.n[waiting]).round(8)
    waiting = waiting[np.argsort(-strength, kind="stable")]
    while len(waiting):
        lead, rest = waiting[0], waiting[1:]
        levels = unpack(words[lead], len(disease))
        group = np.where((disease < 0) | (levels >= rules.width), -1, (strata * rules.width + levels) * 2 + disease)
        tables = tabulate(words, rest, group, (strata.max() + 1, rules.width, 2))[..., : rules.width]
        n = np.einsum("mstdl->m", tables)
        z, df = g_squared(tables, people)
        dropped = explained(rest, z, df, n)  # steps 2a and 2c

        rivals = np.flatnonzero(~dropped)
        lead_z, lead_df = g_squared(tables[rivals].swapaxes(2, 4).copy(), people)
        beaten = np.flatnonzero(explained(np.full(len(rivals), lead), lead_z, lead_df, n[rivals]))  # step 2b
        reached = rivals[beaten[0]] if len(beaten) else len(rest)
        dropped[reached:] = False
        out.z_given[rest[:reached]], out.df_given[rest[:reached]] = z[:reached], df[:reached]
        out.explained_by[rest[dropped]] = lead
        if len(beaten):
            out.explained_by[lead] = rest[reached]
            out.z_given[lead], out.df_given[lead] = lead_z[beaten[0]], lead_df[beaten[0]]
        else:
            out.selected[lead] = True
        waiting = rest[~dropped]
    return out


def _imom(z: np.ndarray, df: np.ndarray, n: np.ndarray) -> np.ndarray:
    """At the default scale, whatever the graph's prior. A test with nothing to test has no evidence."""
    return np.where(df > 0, log_bayes_factor(z, np.maximum(df, 1), np.maximum(n, 1), "imom"), -np.inf)
