"""Genotypes of new samples, counted as those of the fitted samples were.

Another file may count the other allele of a SNP, give it on the other strand, spell it in letters, or hold several
records at its position. What cannot be matched beyond doubt is left out, since a wrong match reverses a prediction.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from bfviz.io.dataset import Dataset, counted, listed
from bfviz.io.genotypes import NO_ALLELE, Alleles, count_letters, site_of
from bfviz.notes import Level, Note

if TYPE_CHECKING:
    from bfviz.data.prepared import Prepared

_COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A", "": ""}
# Frequencies tell the strand of an A/T or C/G SNP only if both are this far from a half, as studies differ in their
# mix of people, and if the new one rests on this many calls.
_CLEAR_OF_HALF, _ENOUGH_CALLS = 0.1, 50


@dataclass(frozen=True)
class Variant:
    """A SNP as it was fitted."""

    alleles: Alleles
    frequency: float  # of the counted allele, or NaN
    in_letters: bool = False  # whether its levels are genotypes such as AG, and not counts


class _Reading(NamedTuple):
    """One way in which a new record could be the fitted SNP."""

    other_strand: bool
    other_allele: bool


class _Record(NamedTuple):
    column: str
    counts: np.ndarray
    in_letters: bool
    readings: list[_Reading]  # those that its alleles allow, the plainest first


def variants_of(data: Prepared) -> dict[str, Variant]:
    """The variables of `data` that are SNPs with known alleles, by name."""
    variants = {}
    for place, (name, coding) in enumerate(zip(data.names, data.codings, strict=True)):
        if name in data.alleles:
            counted_allele, other = data.alleles[name]
            variants[name] = Variant((counted_allele, other), _mean_count(data, place) / 2)
        elif coding.kind == "text" and len(coding.points) <= 3:
            genotypes = pd.Categorical.from_codes(data.level_codes(place), data.labels[place])
            if (found := count_letters(pd.Series(genotypes))) and all(found[1]):
                variants[name] = Variant(found[1], float(np.nanmean(found[0])) / 2, in_letters=True)
    return variants


def matched(data: Dataset, fitted: Mapping[str, Variant]) -> Dataset:
    """New samples, with each fitted SNP under its fitted name and coded as it was fitted.

    A SNP that cannot be matched is missing for everyone, and a note says so. A column of plain numbers names no
    alleles, so it is taken as it is.
    """
    if not fitted:
        return data
    by_site = defaultdict(list)
    for column in data.frame.columns:
        by_site[site_of(column)].append(column)
    records = {name: _best_record(data, by_site[site_of(name)], name, variant) for name, variant in fitted.items()}
    found = {name: record for name, record in records.items() if record}
    flipped = [name for name, record in found.items() if record.readings and record.readings[0].other_strand]

    columns, recounted, unmatched = {}, [], []
    for name, record in found.items():
        variant = fitted[name]
        other_allele = _counts_other_allele(record, variant, strands_differ=bool(flipped))
        if other_allele is None:
            unmatched.append(name)
            counts = np.full(len(record.counts), np.nan)
        elif other_allele:
            counts = 2 - record.counts
            if not (record.in_letters or variant.in_letters):
                recounted.append(name)
        else:
            counts = record.counts
        columns[name] = _spelt(counts, variant.alleles) if variant.in_letters else counts
    used = [column for column in data.frame.columns if column in columns]
    used += [record.column for record in found.values()]
    frame = pd.concat([data.frame.drop(columns=used), pd.DataFrame(columns, data.frame.index)], axis=1)
    notes = [*data.notes, *_notes(recounted, flipped, unmatched)]
    return replace(data, frame=frame, notes=notes, alleles={name: fitted[name].alleles for name in found})


def _mean_count(data: Prepared, place: int) -> float:
    coding = data.codings[place]
    if coding.kind == "continuous":
        return float(np.nanmean(data.decode(place, data.values[place])))
    if coding.kind == "cut":  # Dosages that were cut into levels are no longer known.
        return np.nan
    codes = data.level_codes(place)
    return float(np.array(coding.points)[codes[(codes >= 0) & (codes < len(coding.points))]].mean())


def _best_record(data: Dataset, columns: list[str], name: str, variant: Variant) -> _Record | None:
    """Among the columns at a SNP's site, the one whose alleles fit it best, if any states its alleles."""
    ranked = []
    for column in columns:
        cells = data.frame[column]
        if column in data.alleles:
            counts, alleles = cells.to_numpy(float), data.alleles[column]
        elif cells.dtype.kind not in "fiub" and (found := count_letters(cells)):
            counts, alleles = found
        else:
            continue
        readings = _readings(variant.alleles, alleles)
        plainest = readings[0] if readings else ()
        record = _Record(column, counts, column not in data.alleles, readings)
        ranked.append(((not readings, plainest, column != name), record))
    return min(ranked, key=lambda entry: entry[0])[1] if ranked else None


def _readings(fitted: Alleles, new: Alleles) -> list[_Reading]:
    """The ways in which the two pairs of alleles could be one pair. An allele that is not stated may be any."""
    wanted, given = ([("" if allele in NO_ALLELE else allele.upper()) for allele in pair] for pair in (fitted, new))
    strands = [given]
    if all(allele in _COMPLEMENT for allele in given):
        strands.append([_COMPLEMENT[allele] for allele in given])
    readings = []
    for other_strand, alleles in enumerate(strands):
        for other_allele, pair in enumerate((alleles, alleles[::-1])):
            first, second = ({ours, theirs} - {""} for ours, theirs in zip(wanted, pair, strict=True))
            if len(first) <= 1 and len(second) <= 1 and not first & second:
                readings.append(_Reading(bool(other_strand), bool(other_allele)))
    return readings


def _counts_other_allele(record: _Record, variant: Variant, strands_differ: bool) -> bool | None:
    """Whether the record counts the allele that the fitted SNP did not, or None if that cannot be told."""
    if not record.readings:
        return None
    by_letters = record.readings[0].other_allele
    if by_letters and (record.counts > 2).any():  # The number of a polyploid's copies is not known here.
        return None
    if all(reading.other_allele == by_letters for reading in record.readings):
        return by_letters
    # On the other strand, an A/T or C/G SNP looks as if it counted the other allele.
    by_frequency = _frequencies_opposed(record.counts, variant.frequency)
    if strands_differ:
        return by_frequency
    if by_frequency is None:
        # A file that lists the pair the other way round may have done either. Letters in cells list no pair.
        return None if by_letters and not record.in_letters else by_letters
    return by_letters if by_frequency == by_letters else None


def _frequencies_opposed(counts: np.ndarray, fitted_frequency: float) -> bool | None:
    """Whether the counted allele is the rarer one in one file and the commoner in the other, where that is clear."""
    called = counts[~np.isnan(counts)]
    if len(called) < _ENOUGH_CALLS:
        return None
    new, old = called.mean() / 2 - 0.5, fitted_frequency - 0.5
    return bool(new * old < 0) if abs(new) >= _CLEAR_OF_HALF and abs(old) >= _CLEAR_OF_HALF else None


def _spelt(counts: np.ndarray, alleles: Alleles) -> np.ndarray:
    """Counts as genotypes in letters. A dosage gives the nearest genotype."""
    one, other = alleles
    genotypes = np.array([f"{other}/{other}", f"{one}/{other}", f"{one}/{one}", None], object)
    return genotypes[np.where(counts <= 2, np.rint(counts), -1).astype(int)]


def _notes(recounted: list[str], flipped: list[str], unmatched: list[str]) -> list[Note]:
    left_out = (
        "Left out {}, as the new samples have other alleles there, or an A/T or C/G pair whose strand is in doubt: {}."
    )
    kinds = (
        ("other_allele", "Recounted {} at which the new samples count the other allele: {}.", recounted, Level.ROUTINE),
        ("other_strand", "Matched {} that the new samples give on the other strand: {}.", flipped, Level.ROUTINE),
        ("unmatched_alleles", left_out, unmatched, Level.FINDING),
    )
    return [
        Note(kind, fact.format(counted(len(names), "SNP"), listed(names)), names, level)
        for kind, fact, names, level in kinds
        if names
    ]
