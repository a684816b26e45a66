"""Does the network differ between groups of samples?"""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, cast

import pandas as pd

from bfviz.analysis.differences import difference_table
from bfviz.data import Dataset, Prepared, prepare
from bfviz.data.choosing import place_of
from bfviz.display import card
from bfviz.errors import InputError
from bfviz.executors import Progress
from bfviz.fitting import loaded_for
from bfviz.io.dataset import counted, listed
from bfviz.notes import Level, Note, findings
from bfviz.result import Result, Run
from bfviz.settings import Settings
from bfviz.tuning.parts import check_patience, finish, watcher

MOST_GROUPS, FEWEST_ROWS = 12, 10
MOST_OFFERED = 2000  # columns that are looked through for groups
_CURVED = "a curved link that differs in shape or size, and "
_LATENT = (
    " Ratings or counts bunch differently in the groups, which alone changes correlations, so latent ones are given."
)
Label = str | int | float


@dataclass(frozen=True, eq=False, repr=False)
class Groups:
    """What `bfviz.compare_groups` returns. docs/results.md describes the table.

    Attributes
    ----------
    by
        The column that holds the groups.
    edges
        A row for each pair, with the `probability` that the groups differ on it, and each group's effect.
    results
        Each group's own network, by level.
    pooled
        The network of all the samples, with the groups' means held fixed.
    cautions
        Notes on the comparison itself, such as a group that was left out.
    """

    by: str
    edges: pd.DataFrame
    results: dict[Label, Result]
    pooled: Result
    cautions: list[Note]

    def __repr__(self) -> str:
        return f"<bfviz.Groups: {self.sentence()}>"

    def _repr_html_(self) -> str:
        return card(f"Groups of {self.by}", self.sentence(), self.findings, self.edges.head(10))

    @property
    def notes(self) -> list[Note]:
        """What was noticed about the data and done to them, and the `cautions`."""
        return [*self.pooled.notes, *self.cautions]

    @property
    def findings(self) -> list[Note]:
        """The notes that could change how the comparison is read, most serious first."""
        return findings(self.notes)

    @property
    def titled(self) -> dict[str, Result]:
        """The `results` under titles such as "sex = F"."""
        return {f"{self.by} = {level}": result for level, result in self.results.items()}

    def gathered(self, table: str) -> pd.DataFrame:
        """One of the `results`' tables, such as "edges" or "nodes", for all the groups, with a first column `group`."""
        tables = {level: getattr(result, table) for level, result in self.results.items()}
        return pd.concat(tables, names=["group"]).reset_index("group").reset_index(drop=True)

    def differences(self, threshold: float = 0.5) -> pd.DataFrame:
        """The rows of `edges` whose probability of a difference is `threshold` or more."""
        return self.edges[self.edges.probability >= threshold]

    def sentence(self, threshold: float = 0.5) -> str:
        """The finding, in words."""
        sizes = [f"{level} ({counted(result.data.n, 'row')})" for level, result in self.results.items()]
        opening, found = f"Between {self.by} = {', '.join(sizes[:-1])} and {sizes[-1]},", self.differences(threshold)
        scales = _LATENT * bool((self.edges.scale == "latent").any())
        if found.empty:
            return (
                f"{opening} no pair differs with a probability of {threshold:g} or more. "
                f"The effects' intervals show how large a difference could have been missed.{scales}"
            )
        top = found.iloc[0]
        effects = ", ".join(f"{top[f'effect_{level}']:z.2f} in {level}" for level in self.results)
        return (
            f"{opening} {counted(len(found), 'pair')} of {len(self.edges):,} differ{'s' * (len(found) == 1)}"
            f" with a probability of {threshold:g} or more. The clearest is {top.source} – {top.target} "
            f"({top.probability:z.2f}), {_CURVED * (top.scale == 'curve')}whose effect is {effects}.{scales}"
        )


def compare_groups(
    data: Any,
    by: str,
    *,
    patience: float = 20,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Groups:
    """For each pair of variables, the probability that its effect differs between groups of samples.

    Parameters
    ----------
    data
        A path, what `bfviz.load` returned, or a DataFrame with a row for each sample.
    by
        The column that holds the groups. Rows that lack it are left out.
    patience
        With no budget, the seconds that each network may take to converge.
    executor
        Where the chains run.
    progress
        Called with the share of the work that is done, and a few words on it.
    **options
        Those of `bfviz.fit`. A budget applies to each network: one for every group, and one for them all.

    Examples
    --------
    >>> import numpy as np, pandas as pd, bfviz
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 400))
    >>> frame = pd.DataFrame({"arm": ["drug", "placebo"] * 200, "x": x, "y": x * ([1, 0] * 200) + noise})
    >>> bfviz.compare_groups(frame, by="arm").differences()[["source", "target"]].values.tolist()
    [['x', 'y']]
    """
    check_patience(patience)
    table, settings = loaded_for(data, options)
    if isinstance(table, Prepared):
        raise InputError("Groups are compared from the table itself. Give its path, or what bfviz.load returned.")
    by = str(by)
    together = _settings_together(table, settings, by)
    whole = prepare(table, together)
    apart, notes = _groups(table, together, whole, by)

    def fit(number: int, words: str, data: Prepared, settings: Settings) -> Result:
        watch = watcher(progress, None, words, number / (len(apart) + 1), 1 / (len(apart) + 1))
        return cast(Result, finish(Run(data, settings, executor), patience, watch, resumable=True))  # Nothing stops it.

    pooled, results = fit(0, "All the samples", whole, together), {}
    for number, (level, part) in enumerate(apart.items(), 1):
        own = _settings_apart(settings, whole, by, level)
        if own.gaussian and own.model_spec.name == "auto":  # The groups' networks are to be read side by side.
            own = replace(own, model=pooled.model, data_type="gaussian")
        results[level] = fit(number, f"{by} = {level}", part if own.gaussian else prepare(table, own), own)
    edges = difference_table(whole, apart, pooled, list(results.values()))
    return Groups(by, edges, results, pooled, [*notes, *_remarks(by, results, pooled)])


def grouping_columns(table: Dataset) -> list[str]:
    """The columns with few enough values to be groups. Of genes or SNPs, only what describes the samples is offered."""
    frame = table.frame[table.annotations] if table.expression or table.alleles else table.frame.iloc[:, :MOST_OFFERED]
    counts = frame.nunique()
    return counts[counts.between(2, MOST_GROUPS)].sort_values(kind="stable").index.tolist()


def _settings_together(table: Dataset, settings: Settings, by: str) -> Settings:
    """Differences are always tested under the regression score, since tables cannot hold the groups' means fixed."""
    place_of(list(table.frame.columns), by, "by")
    if table.frame[by].nunique() > max(MOST_GROUPS, len(table.frame) / FEWEST_ROWS):
        raise _too_many(by)
    roles = {"sample_weights": settings.sample_weights, "group": settings.group}
    for option, name in (roles | {"associated_with": settings.associated_with}).items():
        if name == by:
            raise InputError(f"{by} holds the groups, so it cannot be named in {option} as well.")
    if not settings.gaussian:
        missing = "drop" if settings.missing == "drop" else "impute"
        plain: dict[str, Any] = {"published": False, "runs": None, "cycles": None, "levels": "auto", "missing": missing}
        settings = replace(settings, data_type="gaussian", **plain)
    columns = {name: kind for name, kind in (settings.columns or {}).items() if name != by}
    return replace(settings, adjust_for=tuple(dict.fromkeys([*settings.adjust_for, by])), columns=columns or None)


def _settings_apart(settings: Settings, whole: Prepared, by: str, level: Label) -> Settings:
    return replace(
        settings,
        where={**(settings.where or {}), by: [level]},
        adjust_for=[name for name in settings.adjust_for if name != by],
        variables=whole.names,
        associated_with=None,
    )


def _groups(table: Dataset, settings: Settings, whole: Prepared, by: str) -> tuple[dict[Label, Prepared], list[Note]]:
    """Each group's own data, and a note on any that is too small."""
    coding = next((each.coding for each in whole.adjustments if each.name == by), None)
    if coding is None:
        raise InputError(f"All the rows have the same {by}, so there are no groups to compare. Name another column.")
    if coding.kind == "continuous" or len(coding.points) > MOST_GROUPS:
        raise _too_many(by)
    groups, small = {}, []
    for level in coding.values():
        try:
            part = prepare(table, _settings_apart(settings, whole, by, level))
        except InputError as error:
            small.append(f"{level} ({str(error).partition('. ')[0].rstrip('.')})")
            continue
        if part.n < FEWEST_ROWS:
            small.append(f"{level} ({counted(part.n, 'row')})")
        else:
            groups[level] = part
    left_out = f"Left out of the comparison by {by}, which needs {FEWEST_ROWS} usable rows a group: {'; '.join(small)}."
    if len(groups) < 2:
        raise InputError(f"{left_out} That leaves {counted(len(groups), 'group')}. Name another column.")
    return groups, [Note("small_groups", left_out, [by], Level.FINDING)] * bool(small)


def _too_many(by: str) -> InputError:
    return InputError(
        f"{by} has too many values to be groups: the limit is {MOST_GROUPS}, with {FEWEST_ROWS} rows or more in each. "
        "Add a column that sorts them into a few."
    )


def _remarks(by: str, results: Mapping[Label, Result], pooled: Result) -> list[Note]:
    notes = []
    for level, result in results.items():
        if lacking := sorted(set(pooled.data.names) - set(result.data.names)):
            fact = f"Where {by} is {level}, nothing can be said of {listed(lacking)}, for want of values that vary."
            notes.append(Note("constant_in_group", fact, lacking, Level.FINDING))
    runs = {f"{by} = {level}": result for level, result in results.items()} | {"all the samples": pooled}
    if unsettled := [name for name, run in runs.items() if run.measure == "probability" and not run.converged]:
        fact = f"The chains had not converged for {listed(unsettled)}, so the comparison is provisional."
        notes.append(Note("not_converged", fact, level=Level.FINDING))
    return notes
