"""The genotype calls of a VCF line. Import this late, since it loads numba."""

import numpy as np

from bfviz.engine.jit import kernel

_TAB, _COLON, _DOT, _SLASH, _BAR, _ZERO, _NINE = b"\t:./|09"


def count_alternates(cells: np.ndarray, counts: np.ndarray) -> bool:
    """Fill `counts` from the samples' cells of a VCF line, and say whether each had a call and none was left over.

    The first two alleles count, and -1 is missing. A haploid call counts double, as it does in PLINK.
    """
    at, end = 0, len(cells)
    for sample in range(len(counts)):
        ploidy = total = 0
        if at < end and cells[at] in (_SLASH, _BAR):  # VCF 4.4 may phase the first allele
            at += 1
        while True:
            start, value = at, 0
            while at < end and _ZERO <= cells[at] <= _NINE:
                value |= cells[at] != _ZERO
                at += 1
            if at == start:
                if at >= end or cells[at] != _DOT:
                    return False
                value, at = -2, at + 1
            total += value * (ploidy < 2)
            ploidy += 1
            if at == end or cells[at] not in (_SLASH, _BAR):
                break
            at += 1
        counts[sample] = max(-1, total * 2 if ploidy == 1 else total)
        if at < end and cells[at] not in (_TAB, _COLON):
            return False
        while at < end and cells[at] != _TAB:
            at += 1
        at += 1
    return at > end


count_alternates = kernel(count_alternates, boundscheck=True)  # so that no damaged file can crash it
