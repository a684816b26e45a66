"""Simulated case-control studies, with linkage disequilibrium or ancestry, and a known true model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bfviz.engine.snp import MISSING, pack

BLOCK = 20  # SNPs in a block of linkage disequilibrium
_WRITTEN_AT_ONCE = 500  # SNPs
_FOUNDERS = 12  # haplotypes in a block
# Chromosome, place along it from 0 to 1, and odds ratio for each copy of the risk allele.
LOCI = ((6, 0.2, 2.6), (6, 0.7, 1.75), (1, 0.45, 1.9), (9, 0.3, 1.8), (12, 0.6, 1.8), (19, 0.5, 2.0))


@dataclass(frozen=True)
class Truth:
    loci: list[str]  # the planted SNPs
    blocks: list[list[str]]  # for each, the SNPs that may be in linkage disequilibrium with it
    error: float  # the true model's misclassification of these people, in percent


def write_study(
    path: Path,
    cases: int = 1260,
    controls: int = 908,
    snps: int = 550_000,
    chromosomes: int = 22,
    loci: Sequence[tuple[int, float, float]] = LOCI,
    missing: float = 0.005,
    seed: int = 1,
) -> Truth:
    """Write the .bed file `path`, with its .bim and .fam. The default size is that of Joshi (2010), Chapter V.

    A person has two of a block's few haplotypes. Cases draw those with a risk allele more often, by the odds ratio.
    """
    rng = np.random.default_rng(seed)
    n = cases + controls
    ill = rng.permutation(n) < cases
    weights = np.linspace(4, 1, chromosomes)
    sizes = np.diff(np.rint(np.cumsum(weights) / weights.sum() * snps).astype(int), prepend=0)
    starts = np.cumsum(sizes) - sizes
    planted = {starts[c - 1] + int(place * sizes[c - 1]) // BLOCK * BLOCK: ratio for c, place, ratio in loci}
    log_odds = np.full(n, logit(cases / n))
    with path.open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for start, size in zip(starts, sizes, strict=True):
            for first in range(start, start + size, BLOCK):
                alleles, shares = _haplotypes(rng)
                drawn = shares.cumsum().searchsorted(rng.random((2, n)))
                if first in planted:
                    risk = alleles[np.abs(alleles @ shares - 0.35).argmin()].copy()
                    alleles[0] = risk
                    tilted = shares * planted[first] ** risk
                    drawn[:, ill] = rng.choice(_FOUNDERS, (2, cases), p=tilted / tilted.sum())
                    log_odds += np.log(planted[first] ** risk / tilted.sum())[drawn].sum(axis=0)
                levels = alleles.take(drawn[0], axis=1) + alleles.take(drawn[1], axis=1)
                levels.flat[rng.integers(levels.size, size=round(missing * levels.size))] = MISSING
                bed.write(pack(levels[: start + size - first]).tobytes())
    names = _describe(path, np.repeat(np.arange(chromosomes), sizes), rng.integers(1, 3, n), ill + 1)
    error = 100 * float(np.mean((expit(log_odds) > 0.5) != ill))
    return Truth([names[i] for i in planted], [names[i : i + BLOCK] for i in planted], error)


def write_stratified(
    path: Path,
    people: int = 3000,
    snps: int = 40_000,
    fst: float = 0.02,
    risks: Sequence[float] = (0.25, 0.5, 0.75),
    odds_ratios: Sequence[float] = (1.7, 1.7, 1.7),
    missing: float = 0.005,
    seed: int = 1,
) -> tuple[list[str], np.ndarray]:
    """Write a .bed file of populations that have these `risks`, and have drifted apart (Balding and Nichols 1995).

    Its SNPs are unlinked, and one has each of the `odds_ratios`. Returns their names, and each person's population.
    """
    rng = np.random.default_rng(seed)
    population = rng.integers(len(risks), size=people)
    log_odds = logit(risks)[population]
    planted = dict(zip(np.linspace(0, snps, len(odds_ratios) + 2).astype(int)[1:-1], odds_ratios, strict=True))
    with path.open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for start in range(0, snps, _WRITTEN_AT_ONCE):
            rows = np.arange(start, min(start + _WRITTEN_AT_ONCE, snps))
            causal = np.isin(rows, list(planted))
            ancestral = np.where(causal, 0.4, rng.uniform(0.05, 0.95, len(rows)))[:, None]
            shapes = np.array([ancestral, 1 - ancestral]) * (1 - fst) / fst
            frequency = rng.beta(shapes[0], shapes[1], (len(rows), len(risks))).astype(np.float32)[:, population]
            levels = (rng.random((2, *frequency.shape), np.float32) < frequency).sum(axis=0, dtype=np.int8)
            log_odds += np.log([planted[row] for row in rows[causal]]) @ (levels[causal] - 2 * ancestral[causal])
            levels.flat[rng.integers(levels.size, size=round(missing * levels.size))] = MISSING
            bed.write(pack(levels).tobytes())
    ill = rng.random(people) < expit(log_odds)
    names = _describe(path, np.arange(snps) * 22 // snps, rng.integers(1, 3, people), ill + 1)
    return [names[row] for row in planted], population


def _describe(bed: Path, chromosome: np.ndarray, sex: np.ndarray, disease: np.ndarray) -> list[str]:
    """Write the .bim and .fam files, for SNPs in the order of their chromosomes from 0. Returns the SNPs' names."""
    snps = len(chromosome)
    names = [f"snp{i + 1}" for i in range(snps)]
    position = (np.arange(snps) - chromosome.searchsorted(chromosome) + 1) * (2_900_000_000 // max(snps, 1))
    bim = {"chromosome": chromosome + 1, "snp": names, "cM": 0, "position": position, "first": "A", "second": "G"}
    ids = [f"P{i + 1}" for i in range(len(sex))]
    fam = {"family": ids, "person": ids, "father": 0, "mother": 0, "sex": sex, "disease": disease}
    for suffix, columns in ((".bim", bim), (".fam", fam)):
        pd.DataFrame(columns).to_csv(bed.with_suffix(suffix), sep="\t", header=False, index=False)
    return names


def _haplotypes(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Alleles (BLOCK, founders) and the founders' frequencies. Each allele marks a run of related founders."""
    begin, length = rng.integers(3, size=(BLOCK, 1)), rng.integers(2, _FOUNDERS // 2 + 1, size=(BLOCK, 1))
    founders = np.arange(_FOUNDERS)
    return ((founders >= begin) & (founders < begin + length)).astype(np.uint8), rng.dirichlet([6.0] * _FOUNDERS)
