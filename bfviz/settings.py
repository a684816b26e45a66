"""Every option of a run, declared once for the API, the command line and the dashboard."""

import difflib
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from bfviz.errors import InputError

DEFAULT_SCALE = {"local": 2.0, "mom": 0.348, "imom": 0.133}
PRIOR_NAMES = {"local": "Local", "mom": "MoM", "imom": "iMoM"}
MODELS = {
    "graph": "Undirected network. The quickest to converge.",
    "cluster": "Separate groups of variables. Good for a few tight modules among many variables.",
    "dag": "Directed network, shown undirected. The most accurate on large or loopy networks.",
    "hdbcs": "A search for continuous data with thousands of variables. Gives weights, not probabilities.",
}
DEFAULT_SECONDS = 60.0
LOAD_OPTIONS = ("samples", "annotations", "counts", "missing_values", "sheet")
SCALE_RANGE = (1e-9, 1e6)

Pairs = Sequence[tuple[str, str]]
ValuesByColumn = Mapping[str, Sequence[str | float]]


def option(default: Any, text: str, kind: type = str, words: Sequence[str] = (), span: tuple = (0, math.inf)) -> Any:
    """A field that takes one of `words`, or a `kind` (within `span`, for a number).

    As a kind, `tuple` stands for pairs of names, `Sequence` for names, and `Mapping` for columns with lists of values.
    """
    return field(default=default, metadata={"help": text, "kind": kind, "words": tuple(words), "span": span})


@dataclass(frozen=True)
class Settings:
    """The options of `bfviz.fit`, checked. Change them with `dataclasses.replace`."""

    model: str = option("graph", "the kind of network", words=tuple(MODELS))
    prior: str = option("local", "the prior on effects", words=tuple(DEFAULT_SCALE))
    scale: float | str | None = option(None, "the prior's scale, by default its own", float, ["auto"], SCALE_RANGE)
    space: str = option("decomposable", "the graphs allowed", words=["decomposable", "restricted"])
    graph_prior: str = option("sparse", "the prior on graphs", words=["sparse", "uniform"])
    max_clique: int = option(4, "the largest clique or cluster", int, span=(2, 6))
    max_parents: int = option(6, "the most parents of a variable, in directed models", int, span=(1, 7))
    theta: float | None = option(None, "the Ewens prior's parameter, for clusters", float, span=(1e-9, 1e12))
    singletons: float = option(
        0.8, "the expected share of one-variable clusters, if no theta", float, span=(0.05, 0.999)
    )
    published: bool = option(False, "run the dissertation's sampler to the letter", bool)
    runs: int | None = option(None, "with published: count cliques over this many runs", int, span=(1, 10_000))
    cycles: int | None = option(None, "with runs: main and auxiliary chains in each run", int, span=(1, 10**6))
    delta: float = option(3.0, "HdBCS: the inverse-Wishart degrees of freedom", float, span=(1e-3, 1e6))
    tau: float = option(1.0, "HdBCS: the inverse-Wishart scale", float, span=(1e-6, 1e6))
    epsilon: float = option(
        1e-3, "HdBCS: average the models at least this probable beside the best", float, span=(0, 1)
    )
    odds: float | None = option(
        None, "HdBCS: the prior odds of a parent, by default from the data", float, span=(1e-30, 1)
    )
    candidates: int = option(16, "HdBCS: the most predictors that filtering keeps for a variable", int, span=(1, 40))
    starts: int = option(2, "HdBCS: starting models", int, span=(1, 64))
    sweeps: int | None = option(
        None, "HdBCS: how often each variable is moved, by default 20 to 200", int, span=(1, 10**4)
    )
    required: Pairs = option((), "pairs of variables that must be linked", tuple)
    forbidden: Pairs = option((), "pairs of variables that must not be linked", tuple)
    start: Pairs = option((), "the edges of the graph to start from", tuple)

    data_type: str = option(
        "categorical", "cut numbers into levels, or keep them", words=["auto", "categorical", "gaussian"]
    )
    levels: int | str = option("auto", "the number of levels to cut numbers into", int, ["auto"], (2, 20))
    rank_samples: bool | str = option("auto", "rank values within each sample first", bool, ["auto"])
    variables: Sequence[str] | int | None = option(None, "names to keep, or how many of the most variable", list)
    associated_with: str | None = option(None, "keep the variables most associated with this one instead")
    columns: Mapping[str, str | int] | None = option(None, "for single columns, a type or a number of levels", dict)
    order: ValuesByColumn | None = option(None, "for single columns, the levels from lowest to highest", Mapping)
    missing_codes: ValuesByColumn | None = option(None, "for single columns, the values that mean no answer", Mapping)
    where: ValuesByColumn | None = option(None, "keep only the rows that have one of these values", Mapping)
    adjust_for: Sequence[str] = option((), "variables to hold fixed in every test, outside the network", Sequence)
    sample_weights: str | None = option(None, "the column that holds survey weights")
    group: str | None = option(None, "the column that names each row's subject")
    repeats: str = option(
        "auto", "merge a subject's rows, or use the changes within subjects", words=["auto", "merge", "within", "both"]
    )
    series: bool | str = option("auto", "the rows follow each other in time", bool, ["auto"])
    outliers: str = option("drop", "what to do with rows that are extreme in most variables", words=["drop", "keep"])
    missing: str = option("impute", "what to do with missing cells", words=["impute", "level", "drop"])

    seconds: float | None = option(None, "stop after this long, not counting compilation", float, span=(1e-3, 1e9))
    updates: int | None = option(None, "stop after this many proposals, over all chains", int, span=(1, 10**15))
    chains: int | None = option(None, "independent chains, by default one a core from 2 to 8", int, span=(1, 64))
    seed: int = option(1, "the random seed", int, span=(0, 2**64))

    def __post_init__(self) -> None:
        for spec in fields(self):
            object.__setattr__(self, spec.name, _checked(spec, getattr(self, spec.name)))
        if self.published and self.model not in ("graph", "cluster"):
            raise InputError(f"The dissertation has no {self.model} model. Use published with graph or cluster.")
        if self.runs and not (self.published and self.model == "graph"):
            raise InputError("runs belongs to the published graph sampler. Set published too, or use chains.")
        if self.cycles and not self.runs:
            raise InputError("cycles sets the length of each of several published runs. Set runs too.")
        if self.model == "hdbcs" and (self.required or self.start):
            raise InputError("HdBCS builds its own graphs, so it takes no required or start edges. Use the dag model.")
        if self.published and self.scale == "auto":
            raise InputError("The published sampler has no automatic scale. Give a number, or leave scale out.")

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Settings":
        """Settings from keyword options, with a clear error for a misspelt one."""
        known = [spec.name for spec in fields(cls)]
        for name in options:
            if name not in known:
                near = difflib.get_close_matches(name, known, n=1)
                raise InputError(f"There is no option {name!r}. " + (f"Did you mean {near[0]!r}?" if near else ""))
        return cls(**options)

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {s.name: getattr(self, s.name) for s in fields(self) if getattr(self, s.name) != s.default}

    @property
    def gaussian(self) -> bool:
        """Whether the data are prepared for the regression score, and not cut into levels for tables."""
        if self.data_type == "auto" and self.model != "hdbcs":
            counts_levels = any(str(kind).isdecimal() for kind in (self.columns or {}).values())
            return not (self.published or self.levels != "auto" or self.missing == "level" or counts_levels)
        return self.data_type == "gaussian" or self.model == "hdbcs"

    @property
    def directed(self) -> bool:
        return self.model in ("dag", "hdbcs")


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _checked(spec: Field, value: Any) -> Any:
    """`value` as plain Python of the option's kind."""
    kind, words, (low, high) = (spec.metadata[key] for key in ("kind", "words", "span"))
    if value is None:
        return spec.default
    if isinstance(value, str) and value.strip().lower() in words:
        return value.strip().lower()
    wanted = [repr(word) for word in words]
    if kind in (int, float):
        if isinstance(value, Real) and low <= float(value) <= high and (kind is float or value % 1 == 0):
            return kind(value)
        wanted.append(f"a {'whole ' * (kind is int)}number from {low:g} to {high:g}")
    elif kind is bool:
        if value in (True, False):
            return bool(value)
        wanted += ["True", "False"]
    elif kind is tuple:
        pairs = list(value) if _is_list(value) else [value]
        if all(_is_list(pair) and len(pair) == 2 for pair in pairs):
            return tuple((str(a), str(b)) for a, b in pairs)
        wanted.append("a list of pairs of names, such as [('a', 'b')]")
    elif kind is list:
        if _is_list(value):
            return tuple(str(name) for name in value)
        if isinstance(value, Integral) and int(value) >= 2:
            return int(value)
        wanted += ["a list of names", "a number from 2 up"]
    elif kind is dict:
        if isinstance(value, Mapping):
            return {str(name): int(v) if isinstance(v, Integral) else str(v) for name, v in value.items()}
        wanted.append("a mapping from column names")
    elif kind is Sequence:
        return tuple(str(name) for name in _as_list(value))
    elif kind is Mapping:
        if isinstance(value, Mapping):
            return {str(name): [_cell(cell) for cell in _as_list(cells)] for name, cells in value.items()} or None
        wanted.append("a mapping from column names to values, such as {'country': ['Spain', 'Italy']}")
    elif not words:
        return str(value)
    raise InputError(f"{spec.name} cannot be {value!r}. Use {' or '.join(wanted)}.")


def _cell(value: Any) -> str | float:
    """A cell's value as a plain number or text, so that it can be saved as JSON."""
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        return int(value) if isinstance(value, Integral) else float(value)
    return str(value)


def _as_list(value: Any) -> list[Any]:
    return list(value) if _is_list(value) else [value]


def _is_list(value: Any) -> bool:
    return hasattr(value, "__iter__") and not isinstance(value, str | bytes)
