"""Each table has a row for each clique, and the dissertation's columns beside ours."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bfviz.data import Dataset, Prepared, prepare
from bfviz.engine.scores.bayes import LOCAL
from bfviz.engine.scores.cliques import make_score
from bfviz.engine.scores.evidence import clique_tests
from bfviz.engine.scores.table import make_table
from bfviz.errors import InputError
from bfviz.examples import simulate
from bfviz.fitting import fit
from bfviz.reproduce import published
from bfviz.result import Progress
from bfviz.settings import PRIOR_NAMES, Settings

Found = dict[frozenset[str], float]
OTHERS = 10  # of our own best cliques that the dissertation does not list, from each column
THETA = 1700.0
TABLES = Settings(data_type="categorical")


@dataclass(frozen=True)
class Effort:
    """What the runs have in common."""

    updates: int = 10_000_000
    runs: int = 20
    cycles: int | None = None
    seed: int = 1
    progress: Progress | None = None

    def cliques(self, data: Prepared, **options: Any) -> Found:
        """By one published chain, unless `options` say otherwise."""
        usual: dict[str, Any] = {
            "published": True,
            "data_type": "categorical",
            "scale": None,
            "chains": 1,
            "updates": self.updates,
            "seed": self.seed,
        }
        found = fit(data, progress=self.progress, **usual | options).cliques
        return dict(zip(map(frozenset, found.members), found.probability, strict=True))


def beside(values: published.Values, columns: Mapping[str, Found]) -> pd.DataFrame:
    """The published cliques, then our best others. The first `columns` are those that `values` has figures for."""
    labels = {frozenset(label.split()): label for label in values}
    listed = set(labels)
    for found in columns.values():
        for clique in sorted([clique for clique in found if clique not in listed], key=found.__getitem__, reverse=True)[
            :OTHERS
        ]:
            labels[clique] = " ".join(sorted(clique, key=lambda name: name.zfill(9) if name.isdigit() else name))
    table: dict[str, list] = {"clique": list(labels.values())}
    for i, (title, found) in enumerate(columns.items()):
        if i < len(next(iter(values.values()))):
            table[f"{title}: published"] = [values[label][i] if label in values else None for label in labels.values()]
        table[f"{title}: bfviz"] = [round(found.get(clique, 0.0), 4) for clique in labels]
    return pd.DataFrame(table)


def numbered(frame: pd.DataFrame) -> Prepared:
    """A simulation, with its variables named by number."""
    return prepare(frame.rename(columns=lambda name: name.removeprefix("x")), TABLES)


def exact_clusters(data: Prepared, theta: float) -> Found:
    """Each cluster's posterior probability under the local prior, by summing over the partitions of a few variables."""
    blocks = [block for size in (2, 3, 4) for block in combinations(range(data.p), size)]
    members = np.array([block + (-1,) * (4 - len(block)) for block in blocks])
    scores = clique_tests(make_score(make_table(data.values, data.levels), LOCAL, 2.0, 2**14), members)[2]
    weights = {frozenset([v]): math.log(theta) for v in range(data.p)}
    weights |= {frozenset(b): f + math.log(theta) + math.lgamma(len(b)) for b, f in zip(blocks, scores, strict=True)}

    @cache
    def total(rest: frozenset[int]) -> float:
        terms = [w + total(rest - block) for block, w in weights.items() if block <= rest and min(rest) in block]
        return float(np.logaddexp.reduce(terms or [0.0]))

    whole = frozenset(range(data.p))
    chances = {block: math.exp(w + total(whole - block) - total(whole)) for block, w in weights.items()}
    return {
        frozenset(data.names[v] for v in b): chance for b, chance in chances.items() if len(b) > 1 and chance > 1e-4
    }


def table3(effort: Effort) -> pd.DataFrame:
    frame = simulate.table2(seed=effort.seed)
    data = numbered(frame)
    columns = {
        "Split and merge": effort.cliques(data, model="cluster", theta=THETA),
        "Default sampler": effort.cliques(data, model="cluster", theta=THETA, published=False),
        "Exact, 1 to 9 alone": exact_clusters(numbered(frame.iloc[:, :9]), THETA),
    }
    return beside(published.TABLE_3, columns)


def by_prior(effort: Effort, data: Prepared) -> dict[str, Found]:
    return {title: effort.cliques(data, prior=prior) for prior, title in PRIOR_NAMES.items()}


def table11(effort: Effort) -> pd.DataFrame:
    return beside(published.TABLE_11, by_prior(effort, numbered(simulate.table10(seed=effort.seed))))


def table12(effort: Effort) -> pd.DataFrame:
    data = numbered(simulate.figure6(effort.seed))
    return beside(
        published.TABLE_12, {"Clusters": effort.cliques(data, model="cluster"), "Graph": effort.cliques(data)}
    )


def alarm_data(dataset: Dataset) -> Prepared:
    """With Table 14's numbers for names."""
    numbers = {name: str(number) for number, name in enumerate(published.ALARM_NODES.split(), 1)}
    _check_names(dataset, list(numbers), "a sample of the ALARM network")
    return prepare(dataset.frame[list(numbers)].rename(columns=numbers), TABLES)


def table15(effort: Effort, data: Prepared) -> pd.DataFrame:
    options = {"runs": effort.runs, "cycles": effort.cycles, "updates": None, "chains": None}
    columns = {PRIOR_NAMES[prior]: effort.cliques(data, prior=prior, **options) for prior in ("local", "mom")}
    return beside(published.TABLE_15, columns)


def west_data(dataset: Dataset, without: tuple[str, ...] = ()) -> Prepared:
    """Ranked within each tumour and halved, as in section 3.2, with the dissertation's names."""
    names = {label: name for name, label in published.GENES.items() if name not in without}
    _check_names(dataset, list(names), "the West expression matrix with genes labelled by symbol")
    data = prepare(dataset, replace(TABLES, variables=list(names), rank_samples=True, levels=2))
    return replace(data, names=[names[label] for label in data.names])


def table4(effort: Effort, data: Prepared) -> pd.DataFrame:
    return beside(published.TABLE_4, _by_scale(effort, data, 119.0))


def table6(effort: Effort, data: Prepared) -> pd.DataFrame:
    return beside(published.TABLE_6, _by_scale(effort, data, 116.0))


def table13(effort: Effort, data: Prepared) -> pd.DataFrame:
    return beside(published.TABLE_13, by_prior(effort, data))


def _by_scale(effort: Effort, data: Prepared, theta: float) -> dict[str, Found]:
    return {f"c = {c}": effort.cliques(data, model="cluster", theta=theta, scale=c) for c in (1, 2, 3)}


def _check_names(dataset: Dataset, names: list[str], wanted: str) -> None:
    absent = [name for name in names if name not in dataset.frame.columns]
    if absent:
        raise InputError(f"{dataset.name} has no variable {absent[0]!r}. Give {wanted}.")
