"""Each SNP's odds ratio, or its effect on a number, with a 95% interval."""

import numpy as np
from scipy.special import ndtri

from bfviz.engine.snp import Genotypes
from bfviz.engine.snp_regression import Regression, Tests

# For each copy of the counted allele; for one copy against none; and for two copies against none.
CONTRASTS = ("", "_one", "_two")
_INTERVAL = {"": 0.0, "_low": ndtri(0.025), "_high": ndtri(0.975)}
# A log odds ratio with a larger error is infinite but for the fit's penalty: a genotype has no cases or no controls.
_LARGEST_ERROR = 5.0


def effect_columns(binary: bool, contrasts: tuple[str, ...] = CONTRASTS) -> list[str]:
    """The names of each estimate and of the ends of its interval."""
    return [f"{'odds_ratio' if binary else 'effect'}{contrast}{end}" for contrast in contrasts for end in _INTERVAL]


def effects(
    genotypes: Genotypes, model: Regression, scores: Tests, listed: np.ndarray, dependence: float
) -> dict[str, np.ndarray]:
    """The `effect_columns` of every SNP, from its score test.

    The SNPs that are `listed` are fitted in full, and only they get an effect for each genotype.
    """
    slopes, errors = np.full((2, len(CONTRASTS), len(genotypes)), np.nan)
    slopes[0], errors[0] = scores.slope, scores.error
    listed = listed[~np.isnan(scores.slope[listed])]
    for snp, counts in zip(listed, genotypes.take(listed).counts(), strict=True):
        _, (slopes[0, snp],), (errors[0, snp],) = model.test(counts[None])
        nearest = np.rint(counts)
        seen = [copies for copies in range(3) if (nearest[model.used] == copies).any()]
        if len(seen) > 1 and seen[0] == 0:
            indicators = np.where(np.isnan(counts), np.nan, nearest == np.array(seen[1:])[:, None])
            _, slopes[seen[1:], snp], errors[seen[1:], snp] = model.test(indicators)
    if model.binary:
        slopes[errors > _LARGEST_ERROR] = np.nan
    ends = slopes[:, None] + np.array([*_INTERVAL.values()])[:, None] * errors[:, None] * np.sqrt(dependence)
    values = (np.exp(ends.clip(-80, 80)) if model.binary else ends).reshape(-1, len(genotypes))
    return dict(zip(effect_columns(model.binary), values, strict=True))
