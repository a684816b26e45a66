"""Tables of genes or proteins that hold several columns for each sample, of which one is the measurement."""

import re

import numpy as np
import pandas as pd

from bfviz.io.cleaning import is_number, titled
from bfviz.io.dataset import counted
from bfviz.notes import Note

# What a sample's columns may hold, with the best measure of abundance first.
_MEASURES = (
    "LFQ intensity|MaxLFQ intensity",
    "Reporter intensity corrected",
    "iBAQ",
    "Intensity",
    "AVG_Signal|Signal|VALUE",
    "(raw|read|expected)?[ _.]?counts?",
    "TPM",
    "[FR]PKM",
)
_QUALITY = re.compile(r"(.*[ _.-])?(call|detection([ _.-]?(call|p[ _.-]?val(ue)?))?)([ _.-]?\d+)?", re.I)
_MAXQUANT_FLAGS = ("Reverse", "Potential contaminant", "Contaminant", "Only identified by site")


def without_calls(table: pd.DataFrame) -> pd.DataFrame:
    """Without the detection calls and p-values that arrays give beside each sample's signal."""
    calls = np.array([bool(_QUALITY.fullmatch(name)) for name in table.columns], bool)
    return table.loc[:, ~calls] if 1 < calls.sum() < len(calls) - 1 else table


def one_column_a_sample(table: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """Only the best measure's columns, under the samples' names, if the table has several kinds for each sample."""
    numeric = [name for name, number in zip(table.columns, is_number(table), strict=True) if number]
    for measure in _MEASURES:
        pattern = re.compile(rf"(?P<before>{measure})[ _.:-]+(?P<a>.+)|(?P<b>.+?)[ _.:-]+(?P<after>{measure})", re.I)
        found = [match for name in numeric if (match := pattern.fullmatch(name))]
        samples = {match[0]: match["a"] or match["b"] for match in found}
        others = [name for name in table.columns if name not in samples]
        several = "Signal" in measure or all(_has_another(sample, others) for sample in samples.values())
        if several and 1 < len(found) == len(set(samples.values())):
            title = found[0]["before"] or found[0]["after"]
            fact = f"Read each sample's {title}, and skipped {counted(len(others), 'other column')}."
            notes.append(Note("measure", fact))
            kept = titled(table[list(samples)], samples.values())
            return _as_maxquant_means_it(kept, table, notes) if re.search("intensity|ibaq", title, re.I) else kept
    return table


def _has_another(sample: str, names: list[str]) -> bool:
    pattern = re.compile(rf"{re.escape(sample)}[ _.:-].+|.+[ _.:-]{re.escape(sample)}")
    return any(map(pattern.fullmatch, names))


def _as_maxquant_means_it(intensities: pd.DataFrame, table: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    flagged = (table.loc[:, table.columns.isin(_MAXQUANT_FLAGS)] == "+").any(axis=1).to_numpy()
    if flagged.any():
        fact = f"Left out {counted(int(flagged.sum()), 'protein')} flagged as decoys, contaminants or found by site."
        notes.append(Note("flagged_proteins", fact))
    if (intensities == 0).any(axis=None):
        notes.append(Note("zero_intensity", "An intensity of 0 means that none was measured, and counts as missing."))
    return intensities.mask(intensities == 0).loc[~flagged]
