"""What a run has found so far. `bfviz.Result` adds the methods that hand on to analyses and exports."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bfviz.data import Prepared
from bfviz.engine.interactions import Interactions
from bfviz.engine.mcmc.graphs import Graphs
from bfviz.engine.mcmc.saving import State
from bfviz.engine.mcmc.summary import PairProbabilities
from bfviz.errors import InputError
from bfviz.models import MODELS, Model
from bfviz.notes import Level, Note, findings
from bfviz.runs.diagnostics import Diagnostics
from bfviz.runs.history import History, Stretch
from bfviz.runs.tables import THIN
from bfviz.settings import Settings

if TYPE_CHECKING:
    import networkx as nx

MOST_NAMED = 3  # interactions, in their note


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """A run at one moment. docs/reference.md describes the tables."""

    data: Prepared  # as the model scored them
    settings: Settings  # as asked for, so `settings.model` may be "auto"
    history: History
    scale: float
    updates: int
    seconds: float
    converged: bool
    log_posterior: float
    sampled_edges: pd.DataFrame  # the columns of `edges` that come from the sampler
    cliques: pd.DataFrame
    arcs: pd.DataFrame
    trace: pd.DataFrame
    diagnostics: Diagnostics
    edge_places: np.ndarray  # (edges, 2): where the two ends of each stand in `data.names`
    by_chain: np.ndarray  # (edges, chains): each chain's own estimate
    pair_probabilities: PairProbabilities
    log_prior_odds: float  # of an edge, at the density that was learnt
    curves: np.ndarray  # (m, 2) places: a variable, and one that predicts it by a curve
    interactions: Interactions
    hubs: np.ndarray  # the places of the variables that each account for many others
    best: Graphs  # the one most probable graph
    graphs: Graphs  # some sampled graphs
    state: State | None = None
    positions: dict[str, tuple[float, float]] = field(default_factory=dict)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """The listed edges. A `Result` adds their effects."""
        return self.sampled_edges

    @property
    def model(self) -> str:
        """The name of the model that was used, also after "auto"."""
        return self.history.model

    @property
    def model_spec(self) -> Model:
        """That model's object, which knows its options and its wording."""
        return MODELS[self.model]

    @property
    def choice(self) -> str:
        """After ``model="auto"``, a sentence on what was chosen and why. Otherwise it is empty."""
        return self.history.choice

    @property
    def measure(self) -> str:
        """What the `probability` columns hold."""
        return self.model_spec.measure(self.settings)

    @property
    def earlier(self) -> tuple[Stretch, ...]:
        """The prior, scale and last update of each part of the run before the prior was last changed."""
        return self.history.earlier

    @property
    def retuned(self) -> bool:
        """Whether the prior changed on the way, so that `updates` will not repeat the run exactly."""
        return self.history.retuned

    @property
    def held_settings(self) -> Settings:
        """The settings with the model, its score and the known edges fixed, for more runs on `data` or part of it."""
        names = np.array(self.data.names, object)
        data_type = "gaussian" if self.data.gaussian else "categorical"
        return replace(self.settings, model=self.model, data_type=data_type, known=names[self.history.known].tolist())

    @property
    def notes(self) -> list[Note]:
        """What was noticed about the data and done to them, and remarks on the model and its options."""
        notes = [*self.data.notes, *self.history.notes, *self.model_spec.notes(self.data, self.settings)]
        if self.choice:
            notes.append(Note("choice", self.choice))
        if len(triples := self.interactions.triples):
            names = np.array([*self.data.names, *self.data.adjusted_for], object)
            shown = "; ".join("{} with {} depends on {}".format(*triple) for triple in names[triples[:MOST_NAMED]])
            more = f"; and {len(triples) - MOST_NAMED:,} more" * (len(triples) > MOST_NAMED)
            fact = (
                f"Some links change with a third variable: {shown}{more}. Such an interaction may have no one "
                "direction, and it can link any two of the three."
            )
            notes.append(Note("interactions", fact, names[np.unique(triples)], Level.FINDING))
        if thin := int((self.cliques.thin & (self.cliques.probability > 0.5)).sum()):
            fact = f"{thin} of the cliques above 0.5 have under {THIN} rows a cell, so their Bayes factors are rough."
            notes.append(Note("thin_cliques", fact))
        return [note if isinstance(note, Note) else Note("other", note) for note in notes]

    @property
    def findings(self) -> list[Note]:
        """The notes that could change how the network is read, most serious first."""
        return findings(self.notes)

    @cached_property
    def best_graph(self) -> nx.Graph:
        """The most probable graph visited; for a directed model, its moral graph."""
        import networkx as nx

        graph = nx.Graph()
        graph.add_nodes_from(self.data.names)
        graph.add_edges_from(np.array(self.data.names, object)[self.best[0]].tolist())
        return graph

    def found(self, threshold: float = 0.5) -> pd.DataFrame:
        """The rows of `edges` that are counted and drawn: those at `threshold` or above that are not `split`."""
        return self.edges[self.counted(threshold)]

    def counted(self, threshold: float = 0.5) -> np.ndarray:
        """The mask of the edges that are `found`."""
        return ((self.sampled_edges.probability >= threshold) & ~self.sampled_edges.split).to_numpy()

    def probability_of(self, pairs: np.ndarray) -> np.ndarray:
        """The probability of an edge for each of (m, 2) places in `data.names`, whether `edges` lists it or not."""
        estimated, probability, elsewhere = self.pair_probabilities
        by_code = pd.Series(probability, index=estimated @ [self.data.p, 1])
        return by_code.reindex(np.sort(pairs, axis=1) @ [self.data.p, 1], fill_value=elsewhere).to_numpy()

    def fdr(self, threshold: float) -> float:
        """The expected share of false edges among those found at `threshold`, if the model holds.

        Required edges are no discoveries, and are left out.
        """
        kept = self._discoveries[self._discoveries >= threshold]
        return float(1 - kept.mean()) if len(kept) else 0.0

    def threshold_for(self, fdr: float) -> float:
        """The lowest threshold whose expected false discovery rate is at most `fdr`; 1 if no edge qualifies."""
        if not 0 <= fdr <= 1:
            raise InputError(f"fdr cannot be {fdr!r}. Use a share from 0 to 1, such as 0.05 for 5%.")
        levels, counts = np.unique(self._discoveries, return_counts=True)
        levels, counts = levels[::-1], counts[::-1]
        rates = np.cumsum((1 - levels) * counts) / np.cumsum(counts)
        return float(levels[rates <= fdr].min(initial=1.0))

    @cached_property
    def _discoveries(self) -> np.ndarray:
        edges = self.sampled_edges[self.counted(0)]
        if required := {frozenset(pair) for pair in self.settings.required}:
            edges = edges[[{a, b} not in required for a, b in zip(edges.source, edges.target, strict=True)]]
        return edges.probability.to_numpy()

    def chain_state(self) -> State:
        """All that the sampler needs to carry on."""
        if self.state is None:
            raise InputError("This snapshot does not hold its chains. Take it with run.result(resumable=True).")
        return self.state
