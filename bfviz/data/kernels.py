"""Compiled loops over the bytes of a file. Import this late, since it loads numba."""

from functools import partial

import numpy as np

from bfviz.engine.jit import kernel

_checked = partial(kernel, boundscheck=True)  # a damaged file must end in an IndexError, and not in a crash
_TAB, _COLON, _DOT, _SLASH, _BAR, _ZERO, _NINE = b"\t:./|09"


@_checked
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


@_checked
def unpack_lzf(packed: np.ndarray, out: np.ndarray) -> int:
    """Unpack into `out`, and give the length. LZF alternates runs of plain bytes with copies of earlier output."""
    read = written = 0
    while read < len(packed):
        control = int(packed[read])
        read += 1
        if control < 32:
            length = control + 1
            for i in range(length):
                out[written + i] = packed[read + i]
            read += length
        else:
            length = (control >> 5) + 2
            if length == 9:
                length += packed[read]
                read += 1
            source = written - ((control & 31) << 8) - packed[read] - 1
            read += 1
            if source < 0:
                return 0
            for i in range(length):
                out[written + i] = out[source + i]
        written += length
    return written
