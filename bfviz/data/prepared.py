"""Variables as the engine sees them, and the means to treat new samples in the same way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bfviz.data import new_samples
from bfviz.data.brightness import Brightness
from bfviz.data.choosing import barred_pairs
from bfviz.data.coding import Coding, absent, edge_weight
from bfviz.data.covariates import Covariate, moderator_weights
from bfviz.data.depth import Depth
from bfviz.data.ranking import Ranking
from bfviz.data.reshaping import Recipe
from bfviz.data.shares import Shares
from bfviz.display import card
from bfviz.io.dataset import Dataset
from bfviz.io.loading import Source
from bfviz.notes import Note

if TYPE_CHECKING:
    from bfviz.engine.scores.regression import Design

_TYPES = {"text": "text", "number": "number", "cut": "cut number", "continuous": "continuous"}
_ARRAYS = ("values", "covariates", "weights")
_HISTOGRAM_BARS = 10


class Recorded(NamedTuple):
    """The rows as they were before they were `transformed`, with the subject of each unless they are a series."""

    values: np.ndarray
    covariates: np.ndarray
    weights: np.ndarray | None
    subjects: np.ndarray | None


@dataclass(frozen=True, eq=False, repr=False)
class Prepared:
    """The variables of a run, as `prepare` returns them.

    Attributes
    ----------
    values
        (p, n). For tables, int8 levels with -1 for missing. For the regression score, floats with NaN for missing:
        normal scores of a continuous variable, the values of an ordered one, or the index of an unordered level.
    covariates
        (k, n) floats with no missing cell: the columns that stand for the variables in `adjusted_for`.
    weights
        (n,) with a mean of 1, or None. They are survey weights, or balance two kinds of transformed row.
    transformed
        What the rows are, if they are not the samples themselves: "series" for what is new at each time, "within" for
        contrasts between a subject's visits, and "both" for the subjects' means followed by those contrasts.
    """

    names: list[str]
    values: np.ndarray
    codings: list[Coding]
    notes: list[Note] = field(default_factory=list)
    source: str = ""
    load_options: dict[str, Any] = field(default_factory=dict)
    ranking: Ranking | None = None
    alleles: dict[str, list[str]] = field(default_factory=dict)  # SNP -> counted and other allele
    set_aside: dict[str, str] = field(default_factory=dict)  # column -> why
    merged: bool = False  # whether replicates were merged
    edge_weight: float = 1.0  # a factor in the sparse prior for every edge
    study: dict[str, Any] = field(default_factory=dict)  # the file and options of the SNP analysis that chose these
    covariates: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    weights: np.ndarray | None = None
    transformed: str = ""
    one_sided: list[str] = field(default_factory=list)  # of "both": those that vary in only one kind of row
    adjustments: list[Covariate] = field(default_factory=list)  # the variables that are held fixed
    depth: Depth | Brightness | None = None  # how depth or brightness was measured, if it is among those
    recipes: list[Recipe] = field(default_factory=list)  # for the variables that were joined or split
    shares: Shares | None = None  # how shares of a whole were turned into amounts
    recorded: Recorded | None = None  # for comparing groups; it is not saved

    def __post_init__(self) -> None:
        if not len(self.covariates):
            object.__setattr__(self, "covariates", np.empty((0, self.n)))

    def __repr__(self) -> str:
        return f"Prepared({self.n} samples, {self.p} variables)"

    def _repr_html_(self) -> str:
        variables = self.describe().drop(columns="histogram")
        return card(f"{self.p:,} variables, prepared from {self.n:,} samples", self.notes, variables)

    @property
    def p(self) -> int:
        return self.values.shape[0]

    @property
    def n(self) -> int:
        return self.values.shape[1]

    @property
    def gaussian(self) -> bool:
        """Whether `values` are for the regression score, and not for tables."""
        return self.values.dtype.kind == "f"

    @cached_property
    def labels(self) -> list[list[str]]:
        """The names of each variable's levels, from lowest to highest. A continuous variable has none."""
        return [[] if coding.kind == "continuous" else coding.labels for coding in self.codings]

    @cached_property
    def levels(self) -> np.ndarray:
        """The number of each variable's levels, or 0 for a continuous one."""
        return np.array([len(labels) for labels in self.labels], np.int64)

    @cached_property
    def ordered(self) -> np.ndarray:
        """Which variables have a direction, so that their edges can have a sign."""
        return np.array([coding.ordered for coding in self.codings], bool)

    @property
    def higher(self) -> list[str]:
        """For each variable, the level that a positive sign points to. It is "" for numbers and unordered levels."""
        return [coding.higher for coding in self.codings]

    @property
    def adjusted_for(self) -> list[str]:
        """The names of the variables that are held fixed."""
        return [covariate.name for covariate in self.adjustments]

    @property
    def weighted_by(self) -> str:
        """The name of the column of survey weights, or "" if there is none."""
        return next((name for note in self.notes if note.kind == "weights" for name in note.columns), "")

    @cached_property
    def barred(self) -> list[tuple[str, str]]:
        """The pairs that get no edge, as `associated_with` chose their ends for what chance could give."""
        target, *chosen = next((note.columns for note in self.notes if note.kind == "by_chance"), [""])
        if not chosen or target not in self.names:
            return []
        doubtful = np.flatnonzero(np.isin(self.names, chosen))
        pairs = barred_pairs(self.values, self.ordered, self.names.index(target), doubtful, self.covariates)
        return [(self.names[a], self.names[b]) for a, b in pairs]

    @property
    def discrete(self) -> bool:
        """Whether tables could model these data as they are."""
        return bool(self.levels.all()) and not (len(self.covariates) or self.weights is not None or self.transformed)

    @cached_property
    def design(self) -> Design:
        """The blocks and correlations that every model under the regression score starts from."""
        from bfviz.engine.scores.regression import make_design  # This loads numba, which reading a file does not need.

        values = self.values if self.gaussian else np.where(self.values < 0, np.nan, self.values)
        moderators = moderator_weights(self.adjustments, len(self.covariates))
        one_sided = tuple(np.flatnonzero(np.isin(self.names, self.one_sided)).tolist())
        return make_design(values, self.levels, self.ordered, self.covariates, self.weights, moderators, one_sided)

    def level_codes(self, place: int, values: np.ndarray | None = None) -> np.ndarray:
        """The level of each sample in a discrete variable, as int8 with -1 for missing.

        `values` are that variable's row of what `encode` gave, or by default of the fitted samples.
        """
        values = self.values[place] if values is None else values
        return Coding("number", self.codings[place].level_scores.tolist()).encode(values) if self.gaussian else values

    def as_tables(self) -> Prepared:
        """The same variables and rows as int8 levels. The data must be `discrete`."""
        if not self.discrete:
            raise ValueError("Only discrete data, with no covariates or weights, can be modelled as tables.")
        return self._tables if self.gaussian else self

    @cached_property
    def _tables(self) -> Prepared:
        values = np.array([self.level_codes(place) for place in range(self.p)])
        return replace(self, values=values, edge_weight=edge_weight(self.codings, self.n))

    def take(self, rows: np.ndarray) -> Prepared:
        """These samples alone, by a mask or by their places, with their covariates and weights."""
        return replace(
            self,
            values=np.ascontiguousarray(self.values[:, rows]),
            covariates=np.ascontiguousarray(self.covariates[:, rows]),
            weights=None if self.weights is None else self.weights[rows] / self.weights[rows].mean(),
        )

    def select(self, places: Sequence[int]) -> Prepared:
        """The variables at these places alone."""
        names, codings = [self.names[i] for i in places], [self.codings[i] for i in places]
        return replace(self, names=names, values=self.values[list(places)], codings=codings)

    def decode(self, place: int, scores: np.ndarray) -> np.ndarray:
        """Values of an ordered variable under the regression score, in the variable's own units and range.

        The map keeps order, so it takes a median or the end of an interval to the same on the other scale.
        """
        coding = self.codings[place]
        return np.interp(scores, coding.scores or coding.points, coding.points)

    def describe(self) -> pd.DataFrame:
        """A row for each variable: variable, type, levels, labels, histogram (counts) and missing (a share)."""
        missing = absent(self.values)
        histograms = []
        for place, gaps in enumerate(missing):
            if self.levels[place]:
                histograms.append(np.bincount(self.level_codes(place)[~gaps]).tolist())
            else:
                numbers = self.decode(place, self.values[place, ~gaps])
                histograms.append(np.histogram(numbers / np.abs(numbers).max(), _HISTOGRAM_BARS)[0].tolist())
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

    def is_share(self, place: int) -> bool:
        """Whether the variable was a share of a whole, and is now an amount."""
        return self.shares is not None and self.names[place] in self.shares.columns

    def arrays(self) -> dict[str, np.ndarray]:
        """The arrays that `record` leaves out, by the names that `from_record` takes."""
        return {name: array for name in _ARRAYS if (array := getattr(self, name)) is not None and array.size}

    def record(self) -> dict[str, Any]:
        """Everything but the `arrays`, as plain JSON values."""
        plain = {spec.name: getattr(self, spec.name) for spec in fields(self) if spec.name not in _ARRAYS}
        del plain["recorded"]
        return plain | {
            "notes": [note.record() for note in self.notes],
            "codings": [vars(coding) for coding in self.codings],
            "ranking": self.ranking and vars(self.ranking),
            "adjustments": [asdict(covariate) for covariate in self.adjustments],
            "depth": self.depth and vars(self.depth),
            "shares": self.shares and vars(self.shares),
            "recipes": [vars(recipe) for recipe in self.recipes],
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], values: np.ndarray, **arrays: np.ndarray) -> Prepared:
        """The data that gave this `record` and these `arrays`."""
        parts: dict[str, Any] = {**record, "codings": [_saved_coding(coding) for coding in record["codings"]]}
        parts["ranking"] = record["ranking"] and Ranking(**record["ranking"])
        depth = record.get("depth")
        parts["depth"] = depth and (Brightness if "jitter" in depth else Depth)(**depth)
        parts["shares"] = (shares := record.get("shares")) and Shares(**shares)
        parts["recipes"] = [Recipe(**recipe) for recipe in record.get("recipes", ())]
        parts["adjustments"] = [
            Covariate(**each | {"coding": Coding(**each["coding"])}) for each in record.get("adjustments", ())
        ]
        parts["notes"] = [Note(**note) for note in record["notes"]]
        parts |= arrays
        data = cls(values=values, **parts)
        for array in (data.covariates, np.ones((1, data.n)) if data.weights is None else data.weights[None]):
            if array.dtype != float or array.shape[1:] != (data.n,) or not np.isfinite(array).all():
                raise ValueError("its covariates or weights are not sound")
        return data

    def encode(self, rows: Dataset | Source) -> tuple[np.ndarray, list[Note]]:
        """New samples as (p, m) values, by the cuts, levels and ranks of these, with notes."""
        return new_samples.encode(self, rows if isinstance(rows, Dataset) else self.read_new(rows))

    def encode_covariates(self, rows: Dataset | Source) -> np.ndarray:
        """New samples' (k, m) covariates. One that they lack is put at the fitted samples' mean."""
        return new_samples.encode_covariates(self, rows if isinstance(rows, Dataset) else self.read_new(rows))

    def read_new(self, rows: Source) -> Dataset:
        """A file or a frame of new samples, however few."""
        return new_samples.read_new(self, rows)


def _saved_coding(record: dict[str, Any]) -> Coding:
    coding = Coding(**record)
    if coding.kind == "continuous" and not coding.scores:  # Formats 1 and 2 kept evenly spaced quantiles.
        coding.scores = ndtri(np.linspace(0, 1, len(coding.points)).clip(0.01, 0.99)).tolist()
    return coding
