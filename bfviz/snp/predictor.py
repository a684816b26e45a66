"""The network of the trait and the selected SNPs, and a predictor from its best cliques (sections 5.2.2, 5.3)."""

from dataclasses import dataclass, replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from bfviz.analysis.prediction import predict_proba, predictive_cliques, score
from bfviz.data import Dataset, prepare
from bfviz.result import Result, Run
from bfviz.settings import Settings

# As published: of the commonest cliques, so many of the disease's are used.
COMMONEST, BEST = 150, 10
UPDATES = 2_000_000  # for each network, unless a budget is given


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The SNPs that one cohort has selected, the most significant first."""

    rows: pd.Index  # their places in the study
    counts: np.ndarray  # (SNPs, everyone)
    data: Dataset  # the trait, these SNPs and any covariates, for everyone
    is_significant: np.ndarray
    is_suggestive: np.ndarray  # too uncertain for an edge, but more likely to help a prediction than to harm it

    @property
    def trait(self) -> str:
        return self.data.frame.columns[0]

    @property
    def snps(self) -> pd.Index:
        """Their names in `data`."""
        return self.data.frame.columns[1 : 1 + len(self.rows)]

    @property
    def covariates(self) -> list[str]:
        return list(self.data.frame.columns[1 + len(self.rows) :])


@dataclass(frozen=True, eq=False)
class CliquePredictor:
    """Predicts the disease from the tables of its cliques."""

    disease: str
    result: Result
    cliques: pd.DataFrame  # the disease's predictive cliques; `used` marks those in the predictor
    graph: np.ndarray  # the used cliques as parent lists, (1, p, k)

    def predict(self, new_rows: Any, annotations: Any = None) -> pd.DataFrame:
        """The probability of each status. It has no covariates, so it needs no `annotations`."""
        return predict_proba(self.result.data, self.graph, new_rows, self.disease)


def fit_network(shortlist: Shortlist, people: np.ndarray, settings: Settings, doublings: int = 0) -> Result:
    """Fit the network to the `people` marked, doubling a default budget so many times at most until it converges.

    The best SNP of a chromosome looks associated even by chance, and the network cannot know how many it was picked
    from. So, except as published, only significant SNPs may link to the trait.
    """
    settings = replace(settings, adjust_for=shortlist.covariates)
    if settings.published:
        settings = replace(settings, missing="level")
    if settings.updates or settings.seconds or settings.runs:
        doublings = 0
    else:
        settings = replace(settings, updates=UPDATES)
    # Naming the variables keeps preparation from taking any of them for an ID or a total of the others.
    named = replace(settings, variables=[shortlist.trait, *shortlist.snps])
    data = prepare(replace(shortlist.data, frame=shortlist.data.frame[people]), named)
    if not settings.published:
        doubtful = shortlist.snps[~shortlist.is_significant].intersection(data.names)
        settings = replace(settings, forbidden=[(shortlist.trait, snp) for snp in doubtful])
    result = Run(data, replace(settings, associated_with=shortlist.trait)).complete()
    for _ in range(doublings):
        result = result if result.converged else result.resume(updates=result.updates)
    return result


def from_cliques(result: Result, shortlist: Shortlist) -> CliquePredictor:
    """Choose the cliques of the network that predict the disease."""
    disease = shortlist.trait
    if result.settings.published:
        cliques = predictive_cliques(result, disease, result.cliques.members.head(COMMONEST))
        best = [frozenset(members) for members in cliques.members.head(BEST)]
    else:
        # The most probable graph's cliques never count the same evidence twice, as rival cliques would.
        best = [frozenset(members) for members in nx.find_cliques(result.best_graph) if disease in members]
        suggestive = shortlist.snps[shortlist.is_suggestive].intersection(result.data.names)
        best += [frozenset((disease, snp)) for snp in suggestive]
        likely = {frozenset(members) for members in predictive_cliques(result, disease).members}
        cliques = predictive_cliques(result, disease, map(tuple, likely.union(best)))
    used = [
        frozenset(members) in best and not any(set(members) < other for other in best) for members in cliques.members
    ]
    cliques["used"] = np.array(used, bool)
    graph = parent_lists(list(cliques.members[cliques.used]), result.data.names)
    return CliquePredictor(disease, result, cliques, graph)


def risk_by_cliques(shortlist: Shortlist, training: np.ndarray, held: np.ndarray, settings: Settings) -> np.ndarray:
    """The probability of being a case for the `held` people, by a predictor built on the `training` people."""
    predictor, data = from_cliques(fit_network(shortlist, training, settings), shortlist), shortlist.data
    new = replace(data, frame=data.frame[held].iloc[:, 1:])
    return score(predictor.result.data, predictor.graph, new, shortlist.trait)[0].iloc[:, 1].to_numpy()


def parent_lists(cliques: list[tuple[str, ...]], names: list[str]) -> np.ndarray:
    """The model in which each clique adds its new members, given those that it shares with the cliques before it.

    Taking next the clique that shares most gives the decomposable model of the cliques, where there is one.
    """
    graph = np.full((1, len(names), max(map(len, cliques), default=1)), -1, np.int32)
    placed: set[str] = set()
    while cliques:
        clique = max(cliques, key=lambda members: len(placed.intersection(members)))
        cliques = [other for other in cliques if other != clique]
        order = sorted(clique, key=lambda name: name not in placed)
        for i, name in enumerate(order):
            if name not in placed:
                graph[0, names.index(name), :i] = [names.index(parent) for parent in order[:i]]
        placed.update(clique)
    return graph
