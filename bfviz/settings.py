"""Every option of a run, declared once for the API, the command line and the dashboard."""

import difflib
import math
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

from bfviz.errors import InputError, OptionError
from bfviz.models import MODELS, Model
from bfviz.models.base import LARGEST_CLIQUE
from bfviz.models.wording import PRIOR_NAMES as PRIOR_NAMES

DEFAULT_SCALE = {"local": 2.0, "mom": 0.348, "imom": 0.133}
DEFAULT_SECONDS = 60.0
LOAD_OPTIONS = ("samples", "annotations", "join_on", "counts", "missing_values", "decimal", "sheet")
SCALE_RANGE = (1e-9, 1e6)
_REGRESSION = ("auto", "gaussian")  # values of data_type and levels that do not ask for tables

Pairs = Sequence[tuple[str, str]]
ValuesByColumn = Mapping[str, Sequence[str | float]]


class PairsOrFile:
    """The kind of an option that takes pairs of names, or the path of a file of them."""


class NameLists:
    """The kind of an option that takes several lists of names."""


class EffectPrior(NamedTuple):
    """The prior on effects, as samplers take it."""

    prior: int  # its place in `engine.scores.bayes.PRIORS`
    scale: float  # the scale to start from
    auto: float  # the largest scale that empirical Bayes may choose, or 0 to leave the scale alone


def option(default: Any, text: str, kind: type = str, words: Collection[str] = (), span: tuple = (0, math.inf)) -> Any:
    """A field that takes one of `words`, or a `kind` (within `span`, for a number).

    As a kind, `tuple` stands for pairs of names, `Sequence` for names, and `Mapping` for columns with lists of values.
    """
    return field(default=default, metadata={"help": text, "kind": kind, "words": words, "span": span})


@dataclass(frozen=True)
class Settings:
    """The options of `bfviz.fit`, checked. Change them with `dataclasses.replace`."""

    model: str = option("auto", "the kind of network", words=MODELS.keys())
    prior: str = option("local", "the prior on effects", words=tuple(DEFAULT_SCALE))
    scale: float | str | None = option("auto", "the prior's scale", float, ["auto"], SCALE_RANGE)
    space: str = option("decomposable", "the graphs allowed", words=["decomposable", "restricted"])
    graph_prior: str = option("sparse", "the prior on graphs", words=["sparse", "uniform"])
    max_clique: int = option(4, "the largest clique or cluster", int, span=(2, LARGEST_CLIQUE))
    max_parents: int | None = option(None, "the most parents of a variable, in directed models", int, span=(1, 20))
    correct_thin_tables: bool = option(True, "charge each combination of parents for its own rows alone", bool)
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
    known: Pairs | str = option((), "pairs that earlier work suggests, or an edge list, SIF or GMT file", PairsOrFile)
    tiers: Sequence[Sequence[str]] = option((), "lists of names in order of time; no arc runs back", NameLists)

    data_type: str = option("auto", "cut numbers into levels, or keep them", words=["auto", "categorical", "gaussian"])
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
    outliers: str = option("drop", "what to do with extreme rows, or one answer throughout", words=["drop", "keep"])
    missing: str = option("impute", "what to do with missing cells", words=["impute", "level", "drop"])

    seconds: float | None = option(None, "stop after this long, not counting compilation", float, span=(1e-3, 1e9))
    updates: int | None = option(None, "stop after this many proposals, over all chains", int, span=(1, 10**15))
    chains: int | None = option(None, "independent chains, by default one a core from 2 to 8", int, span=(1, 64))
    seed: int = option(1, "the random seed", int, span=(0, 2**64))

    def __post_init__(self) -> None:
        for spec in fields(self):
            object.__setattr__(self, spec.name, _checked(spec, getattr(self, spec.name)))
        if self.runs and not self.published:
            raise InputError("runs belongs to the published graph sampler. Set published too, or use chains.")
        if self.cycles and not self.runs:
            raise InputError("cycles sets the length of each of several published runs. Set runs too.")
        MODELS[self.model].check(self)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Settings":
        """Settings from keyword options, with a clear error for a misspelt one."""
        known = [spec.name for spec in fields(cls)]
        for name in options:
            if name not in known:
                near = difflib.get_close_matches(name, known, n=1)
                raise InputError(f"There is no option {name!r}. " + (f"Did you mean {near[0]!r}?" if near else ""))
        settings = cls(**options)
        # An option that is given at its default value chooses among the models too, but would leave no trace.
        given = [name for name in options if getattr(settings, name)]
        model = MODELS[settings.model].narrowed(settings, given)
        return settings if model is settings.model_spec else replace(settings, model=model.name)

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {s.name: getattr(self, s.name) for s in fields(self) if getattr(self, s.name) != s.default}

    @property
    def model_spec(self) -> Model:
        """The model that these options come to. It is the automatic one only if the data have still to decide."""
        return MODELS[self.model].narrowed(self, self.changed())

    def unused_by(self, model: Model) -> list[str]:
        """The options that were changed, and that only other models take."""
        particular = {name for other in MODELS.values() for name in other.options}
        in_force = model.settings_in_force(self)
        unused = [name for name, value in self.changed().items() if name in particular and in_force.get(name) != value]
        if self.scale is None and "scale" in unused:
            unused.remove("scale")
        if not model.takes_tables:
            unused += [name for name in ("data_type", "levels") if self.changed().get(name, "auto") not in _REGRESSION]
        return unused

    @property
    def asks_for_tables(self) -> bool:
        """Whether an option has a meaning only if numbers are cut into levels."""
        if self.data_type != "auto":
            return self.data_type == "categorical"
        counts_levels = any(str(kind).isdecimal() for kind in (self.columns or {}).values())
        return self.published or self.levels != "auto" or self.missing == "level" or counts_levels

    @property
    def gaussian(self) -> bool:
        """Whether the data are prepared for the regression score, and not cut into levels for tables."""
        return not (self.asks_for_tables and self.model_spec.takes_tables)

    @property
    def automatic_scale(self) -> bool:
        """Whether the data choose the scale. The published samplers keep the dissertation's."""
        return self.scale == "auto" and not self.published

    @property
    def effect_prior(self) -> EffectPrior:
        default = DEFAULT_SCALE[self.prior]
        return EffectPrior(
            prior=list(DEFAULT_SCALE).index(self.prior),
            scale=self.scale if isinstance(self.scale, float) else default,
            auto=default if self.automatic_scale else 0.0,
        )


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _checked(spec: Field, value: Any) -> Any:
    """`value` as plain Python of the option's kind."""
    kind, words, (low, high) = (spec.metadata[key] for key in ("kind", "words", "span"))
    if value is None:  # For the scale, None stands for the prior's own.
        return None if spec.name == "scale" else spec.default
    if isinstance(value, str) and value.strip().lower() in words:
        return value.strip().lower()
    wanted = [repr(word) for word in words]
    if kind in (int, float):
        if isinstance(value, Real) and low <= float(value) <= high and (kind is float or value % 1 == 0):
            return kind(value)
        wanted.append(f"a {'whole number' if kind is int else 'number'} from {low:g} to {high:g}")
    elif kind is bool:
        if value in (True, False):
            return bool(value)
        wanted += ["True", "False"]
    elif kind is PairsOrFile and isinstance(value, str | os.PathLike):
        return os.fspath(value) or ()
    elif kind in (tuple, PairsOrFile):
        pairs = _as_list(value.iloc[:, :2].to_numpy() if hasattr(value, "columns") else value)
        if all(_is_list(pair) and len(pair) == 2 for pair in pairs):
            return tuple((str(a), str(b)) for a, b in pairs)
        wanted.append("a list of pairs of names, such as [('a', 'b')]")
    elif kind is NameLists:
        lists = tuple(tuple(str(name) for name in _as_list(names)) for names in _as_list(value))
        if len(lists) != 1:
            return lists
        wanted.append("two or more lists of names, such as [['age', 'sex'], ['weight']]")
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
    raise OptionError(spec.name, f"cannot be {value!r}. Use {' or '.join(wanted)}.")


def _cell(value: Any) -> str | float:
    """A cell's value as a plain number or text, so that it can be saved as JSON."""
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        return int(value) if isinstance(value, Integral) else float(value)
    return str(value)


def _as_list(value: Any) -> list[Any]:
    return list(value) if _is_list(value) else [value]


def _is_list(value: Any) -> bool:
    return hasattr(value, "__iter__") and not isinstance(value, str | bytes)
