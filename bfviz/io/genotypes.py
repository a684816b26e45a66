"""Genotypes, however a file spells them, as counts of one allele."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bfviz.io.cleaning import is_number

NO_ALLELE = ("0", "-9", "-1", ".", "-", "N", "?")
_LETTERS = re.compile(r"([ACGTDIBN0?.-])[/|: ]?([ACGTDIBN0?.-])")
_NUMBERED = re.compile(r"([\d.])[/|]([\d.])")
SNP_NAME = re.compile(r"rs\d|snp|(chr)?\w\w?:\d", re.I)
_NO_CALL = ("0", "-9", "-1", ".", "-", "---", "?", "N", "NC", "NOCALL", "NO CALL")


def allele_pairs(texts: Sequence[str]) -> list[tuple[str, str] | None] | None:
    """Each text's two alleles, sorted, or None for a failed call. None in all if the texts are not genotypes."""
    pairs: list[tuple[str, str] | None] = []
    numbered = any(
        text in ("0/1", "1/0", "0|1", "1|0", "1/1", "1|1") for text in texts
    )  # as in VCF, where 0 is an allele
    pattern, failed = (_NUMBERED, (".",)) if numbered else (_LETTERS, NO_ALLELE)
    for text in map(str.upper, texts):
        if match := pattern.fullmatch(text):
            a, b = sorted(match.groups())
            pairs.append(None if a in failed or b in failed else (a, b))
        elif text in _NO_CALL:
            pairs.append(None)
        else:
            return None
    # Without a homozygote, AB and BA are more likely the two orders of a crossover trial.
    return pairs if any(pair and pair[0] == pair[1] for pair in pairs) else None


def commonest_first(pairs: Sequence[tuple[str, str] | None], counts: Sequence[int]) -> list[str]:
    """The alleles of these genotypes, which occur so many times each."""
    totals: Counter[str] = Counter()
    for pair, count in zip(pairs, counts, strict=True):
        for allele in pair or ():
            totals[allele] += count
    return sorted(totals, key=lambda allele: (-totals[allele], allele))


def without_missing_codes(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """`frame` with -9 and -1 as missing in columns that are named like SNPs and otherwise hold 0, 1 and 2."""
    snps = is_number(frame) & np.array([bool(SNP_NAME.match(name)) for name in frame.columns], bool)
    values = frame.loc[:, snps].to_numpy(np.float32)
    codes = [-9, -1] if (values == 2).any() else [-9]  # with no 2, the genotypes may be written -1, 0, 1
    coded = np.isin(values, codes) & (np.isin(values, [0, 1, 2, *codes]) | np.isnan(values)).all(axis=0)
    if not coded.any():
        return frame
    notes.append("In genotypes, -9 and -1 count as missing.")
    genotypes = pd.DataFrame(np.where(coded, np.nan, frame.loc[:, snps]), frame.index, frame.columns[snps])
    return pd.concat([frame.loc[:, ~snps], genotypes], axis=1)[frame.columns]
