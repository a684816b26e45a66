"""Genotypes of new samples, counted as those of the fitted samples were."""

from collections.abc import Sequence

import numpy as np


def as_fitted(counts: np.ndarray, fitted: Sequence[str], new: Sequence[str]) -> np.ndarray:
    """A SNP's allele counts in new samples, as counts of the allele that the fitted samples counted.

    `fitted` and `new` each hold the counted allele and then the other one.
    """
    (one, other), (new_one, new_other) = fitted, new
    swapped = one != new_one and (one == new_other or other == new_one)
    return 2 - counts if swapped else counts
