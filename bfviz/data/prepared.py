"""Variables as the engine sees them, and the means to treat new samples in the same way."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bfviz.data.coding import QUANTILES, Coding, absent
from bfviz.data.columns import Columns, level_keys
from bfviz.data.ranking import Ranking
from bfviz.errors import InputError
from bfviz.io.cleaning import number_of, text_of, years_of
from bfviz.io.dataset import Dataset, counted, listed
from bfviz.io.loading import Source, read

_TYPES = {"text": "text", "number": "number", "cut": "cut number", "continuous": "continuous"}


@dataclass(frozen=True, eq=False, repr=False)
class Prepared:
    """What `prepare` returns."""

    names: list[str]
    values: np.ndarray  # (p, n): int8 codes with -1 missing, or float64 normal scores with NaN
    codings: list[Coding]
    notes: list[str] = field(default_factory=list)
    source: str = ""
    load_options: dict[str, Any] = field(default_factory=dict)
    ranking: Ranking | None = None
    alleles: dict[str, list[str]] = field(default_factory=dict)  # SNP -> counted and other allele
    set_aside: dict[str, str] = field(default_factory=dict)  # column -> why
    merged: bool = False  # whether replicates were merged
    edge_weight: float = 1.0  # a factor in the sparse prior for every edge
    study: dict[str, Any] = field(default_factory=dict)  # the file and options of the SNP analysis that chose these

    def __repr__(self) -> str:
        return f"Prepared({self.n} samples, {self.p} variables)"

    @property
    def p(self) -> int:
        return self.values.shape[0]

    @property
    def n(self) -> int:
        return self.values.shape[1]

    @property
    def gaussian(self) -> bool:
        return self.values.dtype.kind == "f"

    @cached_property
    def labels(self) -> list[list[str]]:
        return [[] if self.gaussian else coding.labels for coding in self.codings]

    @cached_property
    def levels(self) -> np.ndarray:
        return np.array([len(labels) for labels in self.labels], np.int64)

    @cached_property
    def ordered(self) -> np.ndarray:
        return np.array([coding.ordered for coding in self.codings], bool)

    @property
    def suits_gaussian(self) -> bool:
        """Whether the variables are continuous or ordinal, but for a few such as a phenotype."""
        return bool(np.mean([coding.kind in ("cut", "continuous") for coding in self.codings]) > 0.8)

    def describe(self) -> pd.DataFrame:
        """A row for each variable: variable, type, levels, labels, histogram (counts) and missing (a share)."""
        missing = absent(self.values)
        histograms = []
        for coding, values, gaps in zip(self.codings, self.values, missing, strict=True):
            if self.gaussian:
                below = np.interp(np.linspace(coding.points[0], coding.points[-1], 11)[1:], coding.points, QUANTILES)
                histograms.append(np.diff(np.rint(below * (~gaps).sum()), prepend=0).astype(int).tolist())
            else:
                histograms.append(np.bincount(values[~gaps]).tolist())
        return pd.DataFrame(
            {
                "variable": self.names,
                "type": [_TYPES[coding.kind] for coding in self.codings],
                "levels": self.levels,
                "labels": self.labels,
                "histogram": histograms,
                "missing": missing.mean(axis=1),
            }
        )

    def record(self) -> dict[str, Any]:
        """Everything but `values`, as plain JSON values."""
        plain = {name: getattr(self, name) for name in self.__dataclass_fields__ if name != "values"}
        return plain | {
            "codings": [vars(coding) for coding in self.codings],
            "ranking": self.ranking and vars(self.ranking),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], values: np.ndarray) -> "Prepared":
        parts: dict[str, Any] = {**record, "codings": [Coding(**coding) for coding in record["codings"]]}
        parts["ranking"] = record["ranking"] and Ranking(**record["ranking"])
        return cls(values=values, **parts)

    def encode(self, rows: Dataset | Source) -> tuple[np.ndarray, list[str]]:
        """New samples as (p, m) values, by the cuts, levels and ranks of these, with notes."""
        data = rows if isinstance(rows, Dataset) else self.read_new(rows)
        notes = list(data.notes)
        table = Columns.of(data.frame, notes)
        table.names = self._known_as(table.names)
        places = {name: i for i, name in enumerate(table.names)}
        lacking = [name for name in self.names if name not in places]
        if len(lacking) == self.p:
            raise InputError(f"The new samples have none of the network's variables, such as {listed(self.names, 3)}.")
        if self.ranking:
            self.ranking.apply(table)
        values = np.full((self.p, len(data.frame)), np.nan if self.gaussian else -1, self.values.dtype)
        unseen = []
        for row, (name, coding) in enumerate(zip(self.names, self.codings, strict=True)):
            if (i := places.get(name)) is None:
                continue
            cells = _as_trained(table.values[i], table.labels.get(i), coding)
            if name in self.alleles and name in data.alleles:
                (one, other), (new_one, new_other) = self.alleles[name], data.alleles[name]
                cells = 2 - cells if one != new_one and (one == new_other or other == new_one) else cells
            skipped = np.isin(cells, coding.unanswered)
            values[row] = coding.encode(np.where(skipped, np.nan, cells))
            if (absent(values[row]) & ~skipped & ~np.isnan(table.values[i])).any():
                unseen.append(name)
        if lacking:
            notes.append(f"The new samples lack {counted(len(lacking), 'variable')}: {listed(lacking)}.")
        if unseen:
            notes.append(f"Levels that the network has not seen count as missing, in {listed(unseen)}.")
        return values, notes

    def _known_as(self, names: list[str]) -> list[str]:
        """New columns' names, in this table's letter case."""
        own = set(self.names)
        absent = {name.casefold(): name for name in sorted(own - set(names))}
        return [name if name in own else absent.pop(name.casefold(), name) for name in names]

    def read_new(self, rows: Source) -> Dataset:
        """A file in whichever orientation shows these variables: a few new samples give little else to go by."""
        options: dict[str, Any] = {"missing_values": self.load_options.get("missing_values"), "only": {*self.names}}
        data = read(rows, samples="rows", **options)
        turned = set(self.names).isdisjoint(self._known_as(list(data.frame.columns)))
        return read(rows, samples="columns", **options) if turned else data


def _as_trained(cells: np.ndarray, labels: list[str] | None, coding: Coding) -> np.ndarray:
    """A new column's cells as the numbers that `coding` expects. Infinity stands for a level it never saw."""
    if labels is None and not (coding.kind == "text" or coding.kind == "continuous" and coding.labels):
        return cells
    distinct, inverse = np.unique(cells, return_inverse=True)
    texts = [labels[int(cell)] if labels else text_of(cell) for cell in distinct[~np.isnan(distinct)]]
    if coding.kind in ("number", "cut") or not coding.labels:
        years = years_of(texts)
        numbers = [number_of(text) for text in texts] if years is None else years.tolist()
    else:
        points = coding.points if coding.kind == "text" else range(len(coding.labels))
        numbers = []
        for text in texts:  # one at a time, or a stray word would stop AG from being read as a genotype
            *known, key = level_keys([*coding.labels[: len(points)], text])
            numbers.append(
                points[known.index(key)] if key in known else np.inf if key and coding.kind == "text" else np.nan
            )
    return np.array([*numbers, np.nan])[inverse]
