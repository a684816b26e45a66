"""The network of the disease and the selected SNPs, and a predictor from its best cliques (sections 5.2.2, 5.3)."""

from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
import pandas as pd

from bfviz.analysis.prediction import predictive_cliques, score
from bfviz.data import Dataset, prepare
from bfviz.result import Result, Run
from bfviz.settings import Settings

# As published: of the commonest cliques, so many of the disease's are used.
COMMONEST, BEST = 150, 10
UPDATES = 2_000_000  # for each network, unless a budget is given


@dataclass(frozen=True, eq=False)
class Shortlist:
    data: Dataset  # the disease, then the selected SNPs
    significant: list[str]
    suggestive: list[str]  # too uncertain for an edge, but more likely to help a prediction than to harm it


@dataclass(frozen=True, eq=False)
class Predictor:
    disease: str
    result: Result
    cliques: pd.DataFrame  # the disease's predictive cliques; `used` marks those in the predictor
    graph: np.ndarray  # the used cliques as parent lists, (1, p, k)


def build_predictor(shortlist: Shortlist, settings: Settings, doublings: int = 0) -> Predictor:
    """Fit the network, doubling a default budget so many times at most until it converges, and choose its cliques.

    The best SNP of a chromosome looks associated even by chance, and the network cannot know how many it was picked
    from. So, except as published, only significant SNPs may link to the disease.
    """
    data, significant = shortlist.data, shortlist.significant
    disease, *snps = data.frame.columns
    if settings.published:
        settings = replace(settings, missing="level")
    else:
        settings = replace(settings, forbidden=[(disease, snp) for snp in snps if snp not in significant])
    if settings.updates or settings.seconds or settings.runs:
        doublings = 0
    else:
        settings = replace(settings, updates=UPDATES)
    result = Run(prepare(data, settings), replace(settings, associated_with=disease)).complete()
    for _ in range(doublings):
        result = result if result.converged else result.resume(updates=result.updates)
    if settings.published:
        cliques = predictive_cliques(result, disease, result.cliques.members.head(COMMONEST))
        best = [frozenset(members) for members in cliques.members.head(BEST)]
    else:
        # The most probable graph's cliques never count the same evidence twice, as rival cliques would.
        best = [frozenset(members) for members in nx.find_cliques(result.best_graph) if disease in members]
        best += [frozenset((disease, snp)) for snp in shortlist.suggestive]
        likely = {frozenset(members) for members in predictive_cliques(result, disease).members}
        cliques = predictive_cliques(result, disease, map(tuple, likely.union(best)))
    used = [
        frozenset(members) in best and not any(set(members) < other for other in best) for members in cliques.members
    ]
    cliques["used"] = np.array(used, bool)
    return Predictor(disease, result, cliques, parent_lists(list(cliques.members[cliques.used]), result.data.names))


def predict_fold(shortlist: Shortlist, held: np.ndarray, settings: Settings) -> np.ndarray:
    """The probability of being a case for the `held` people, by a predictor built on the others."""
    data = shortlist.data
    training = replace(data, frame=data.frame[~held])
    if not shortlist.significant and not settings.published or data.frame.shape[1] == 1:
        return np.full(held.sum(), np.mean(training.frame.iloc[:, 0].cat.codes))
    predictor = build_predictor(replace(shortlist, data=training), settings)
    disease = data.frame.iloc[:, 0]
    new = replace(data, frame=data.frame[held].iloc[:, 1:])
    return score(predictor.result.data, predictor.graph, new, disease.name)[0][disease.cat.categories[1]].to_numpy()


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
