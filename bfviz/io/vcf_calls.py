"""The genotype calls of a VCF line. Import this late, since it loads numba."""

import numpy as np

from bfviz.engine.jit import kernel

_TAB, _COLON, _DOT, _SLASH, _BAR, _ZERO, _NINE = b"\t:./|09"
_MOST_COPIES = 127  # what an int8 holds


def count_alternates(cells: np.ndarray, counts: np.ndarray) -> bool:
    """Fill `counts` from the samples' cells of a VCF line, and say whether each had a call and none was left over.

    A call with any unknown allele gives -1. A haploid call counts double, as it does in PLINK.
    """
    at, end = 0, len(cells)
    for sample in range(len(counts)):
        ploidy = total = 0
        failed = False
        if at < end and cells[at] in (_SLASH, _BAR):  # VCF 4.4 may phase the first allele.
            at += 1
        while True:
            start, alternate = at, 0
            while at < end and _ZERO <= cells[at] <= _NINE:
                alternate |= cells[at] != _ZERO
                at += 1
            if at == start:
                if at >= end or cells[at] != _DOT:
                    return False
                failed, at = True, at + 1
            total += alternate
            ploidy += 1
            if at == end or cells[at] not in (_SLASH, _BAR):
                break
            at += 1
        counts[sample] = -1 if failed else min(total * 2 if ploidy == 1 else total, _MOST_COPIES)
        if at < end and cells[at] not in (_TAB, _COLON):
            return False
        while at < end and cells[at] != _TAB:
            at += 1
        at += 1
    return at > end


count_alternates = kernel(count_alternates, boundscheck=True)  # so that no damaged file can crash it
