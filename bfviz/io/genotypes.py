"""Genotypes, however a file spells them, as counts of one allele."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bfviz.io.cleaning import is_number, unique_names
from bfviz.notes import Note

Alleles = tuple[str, str]  # the counted allele and the other one; an empty text where the file does not say
Genotype = tuple[str, str]  # a person's two alleles, sorted

NO_ALLELE = ("0", "-9", "-1", ".", "N", "?")
DELETION = "-"  # an allele where it is paired with a base, and otherwise a failed call
# To be matched in full, since SNPH and RS1A are genes.
SNP_NAME = re.compile(r"(rs\d+|snp(_A)?[ _.-]?\d+|(chr)?(\d\d?|X|Y|MT?):\d+)([_:.].*)?", re.I)
_LETTERS = re.compile(r"([ACGTDIBN0?.-])[/|: ]?([ACGTDIBN0?.-])")
_NUMBERED = re.compile(r"([\d.])[/|]([\d.])")
_VCF_CALLS = ("0/1", "1/0", "0|1", "1|0", "1/1", "1|1")
_NO_CALL = ("0", "-9", "-1", ".", "-", "---", "?", "N", "NC", "NOCALL", "NO CALL")
_ALLELE_ENDING = re.compile(r"(:[^:\d]+){1,2}$")


def allele_pairs(texts: Sequence[str]) -> list[Genotype | None] | None:
    """Each text's two alleles, or None for a failed call. None in all if the texts do not look like genotypes."""
    pairs = _spelt_pairs(texts)
    # Without a homozygote, AB and BA are more likely the two orders of a crossover trial.
    return pairs if pairs and any(pair and pair[0] == pair[1] for pair in pairs) else None


def commonest_first(pairs: Sequence[Genotype | None], counts: Sequence[int]) -> list[str]:
    """The alleles of these genotypes, which occur so many times each."""
    totals: Counter[str] = Counter()
    for pair, count in zip(pairs, counts, strict=True):
        for allele in pair or ():
            totals[allele] += count
    return sorted(totals, key=lambda allele: (-totals[allele], allele))


def count_letters(cells: pd.Series) -> tuple[np.ndarray, Alleles] | None:
    """A column of genotypes such as AG, as counts of its rarer allele with NaN for a failed call, and its alleles.

    Returns None if the cells are not the genotypes of one or two alleles.
    """
    codes, texts = pd.factorize(cells)
    pairs = _spelt_pairs([str(text) for text in texts]) or []
    alleles = commonest_first(pairs, np.bincount(codes[codes >= 0]).tolist()) if pairs else []
    if len(alleles) not in (1, 2):
        return None
    common, rare = (*alleles, "")[:2]
    copies = [pair.count(rare) if pair else np.nan for pair in pairs]
    return np.array([*copies, np.nan])[codes], (rare, common)


def variant_names(names: Sequence[str], alleles: Sequence[Alleles], notes: list[Note]) -> list[str]:
    """Unique names. Records that share one, as at a split multi-allelic site, gain their alleles: 1:100:A:G."""
    uses = Counter(names)
    longer = [
        ":".join(part for part in (name, other, counted) if part) if uses[name] > 1 else name
        for name, (counted, other) in zip(names, alleles, strict=True)
    ]
    if shared := sum(count for count in uses.values() if count > 1):
        notes.append(Note("shared_snp_names", f"Added their alleles to the names of {shared:,} SNPs that share one."))
    return unique_names(longer, notes)


def site_of(name: str) -> str:
    """What the names of one site have in common across files: chr1:100:A:G gives 1:100."""
    return _ALLELE_ENDING.sub("", name.casefold().removeprefix("chr"))


def without_missing_codes(frame: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """`frame` with -9 and -1 as missing in columns that are named like SNPs and otherwise hold 0, 1 and 2."""
    snps = is_number(frame) & np.array([bool(SNP_NAME.fullmatch(name)) for name in frame.columns], bool)
    values = frame.loc[:, snps].to_numpy(np.float32)
    # With no 2, the genotypes may be written -1, 0 and 1. One name alone, such as the gene RS1, proves nothing.
    codes = [-9, -1] if (values == 2).any() and snps.sum() > 1 else [-9]
    coded = np.isin(values, codes) & (np.isin(values, [0, 1, 2, *codes]) | np.isnan(values)).all(axis=0)
    if not coded.any():
        return frame
    fact = f"In genotypes, {' and '.join(map(str, codes))} stood for failed calls."
    notes.append(Note("failed_call_codes", fact, frame.columns[snps][coded.any(axis=0)]))
    genotypes = pd.DataFrame(np.where(coded, np.nan, frame.loc[:, snps]), frame.index, frame.columns[snps])
    return pd.concat([frame.loc[:, ~snps], genotypes], axis=1)[frame.columns]


def _spelt_pairs(texts: Sequence[str]) -> list[Genotype | None] | None:
    numbered = any(text in _VCF_CALLS for text in texts)  # There, 0 is an allele.
    pattern, failed = (_NUMBERED, {"."}) if numbered else (_LETTERS, set(NO_ALLELE))
    spelt: list[list[str]] = []
    for text in map(str.upper, texts):
        if match := pattern.fullmatch(text):
            spelt.append(sorted(match.groups()))
        elif text in _NO_CALL:
            spelt.append([".", "."])
        else:
            return None
    bases = {allele for pair in spelt for allele in pair} - failed - {DELETION}
    if len(bases) != 1 or [DELETION, *bases] not in spelt:
        failed.add(DELETION)
    return [None if failed & {a, b} else (a, b) for a, b in spelt]
