"""A run's network as every analysis reads it, whatever model and sampler it came from."""

from functools import cached_property

import numpy as np

from bfviz.analysis.communities import find_communities
from bfviz.analysis.effects import Effects, pair_effects, with_interactions, with_shared_terms
from bfviz.engine.neighbours import LIKELY, neighbours_of, places_among
from bfviz.runs.problem import forbidden_pairs, places_of_pairs
from bfviz.runs.snapshot import Snapshot
from bfviz.settings import DEFAULT_SCALE


class Network:
    """Pairs are (m, 2) places of variables. `pairs` and `probability` are those of the run's listed edges."""

    def __init__(self, run: Snapshot) -> None:
        self.run, self.data = run, run.data
        self.pairs, self.probability = run.edge_places, run.sampled_edges.probability.to_numpy()
        self.prior = run.settings.prior
        self.scale = run.scale if run.model_spec.takes_prior else DEFAULT_SCALE[self.prior]

    @cached_property
    def graphs(self) -> list[np.ndarray]:
        """Some sampled graphs, each as its pairs."""
        return list(self.run.graphs)

    @cached_property
    def neighbours(self) -> np.ndarray:
        """(p, any): each variable's likely neighbours, padded with -1. A hub has only other hubs."""
        widths = self.data.design.widths if self.data.gaussian else np.ones(self.data.p, int)
        return neighbours_of(self.pairs, self.probability, widths, self.data.n, self.run.hubs)

    @cached_property
    def predictors(self) -> np.ndarray:
        """The same under the regression score, with a hub's followers too."""
        return neighbours_of(self.pairs, self.probability, self.data.design.widths, self.data.n)

    @cached_property
    def effects(self) -> Effects:
        """Those of `pairs`."""
        return self.effects_of(self.pairs)

    def effects_of(self, pairs: np.ndarray) -> Effects:
        effects, interactions = pair_effects(self.data, self.neighbours, pairs, self.run.curves), self.run.interactions
        effects = with_shared_terms(effects, self.data, self.neighbours, pairs, interactions.terms(self.run.curves))
        return with_interactions(effects, pairs, interactions)

    @cached_property
    def communities(self) -> np.ndarray:
        """Each variable's community among the edges found, which weigh as much as their effects."""
        likely = self.pairs[self.run.counted(LIKELY)]
        return find_communities(self.data.p, likely, np.abs(self.effects_of(likely).effect))

    def constrained(self, pairs: np.ndarray) -> np.ndarray:
        """Which of these pairs were required or forbidden."""
        named = (*self.run.settings.required, *forbidden_pairs(self.data, self.run.settings))
        return places_among(pairs, places_of_pairs(self.data.names, "required", named)) >= 0

    def log_prior_odds(self, pairs: np.ndarray) -> np.ndarray:
        """Of each pair's edge, at the density that was learnt. Known pairs and the others each have their own."""
        known = self.run.history.known
        if not len(known) or self.run.settings.graph_prior == "uniform":
            return np.full(len(pairs), self.run.log_prior_odds)
        among_known = self.run.probability_of(known).sum()
        edges = np.array([max(self.probability.sum() - among_known, 0), among_known])
        places = np.array([self.data.p * (self.data.p - 1) / 2 - len(known), len(known)])
        log_odds = np.log((edges + 1) / np.maximum(places - edges + 1, 1))
        return np.where(places_among(pairs, known) >= 0, log_odds[1], min(log_odds[0], 0))
