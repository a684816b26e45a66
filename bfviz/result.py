"""What a run found, with the variables' names put back."""

from __future__ import annotations

import os
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bfviz.engine.mcmc.saving import State
from bfviz.engine.mcmc.summary import Estimates, Summary, companions
from bfviz.engine.scores.evidence import clique_tests, edge_tests
from bfviz.errors import InputError
from bfviz.files import replacing
from bfviz.priors import log_bayes_factor
from bfviz.runs.diagnostics import Diagnostics, diagnose
from bfviz.settings import Settings

if TYPE_CHECKING:
    import networkx as nx

    from bfviz.analysis.explain import Link, Neighbourhood
    from bfviz.data import Prepared
    from bfviz.runs.run import Progress, Run

THIN = 3  # rows a cell, under which the chi-squared approximation is in doubt


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A snapshot of a run. docs/reference.md describes the tables."""

    data: Prepared
    settings: Settings
    scale: float
    updates: int
    seconds: float
    converged: bool
    log_posterior: float
    edges: pd.DataFrame
    cliques: pd.DataFrame
    arcs: pd.DataFrame
    by_chain: np.ndarray  # (edges, chains): each chain's own estimate
    trace: pd.DataFrame
    diagnostics: Diagnostics
    best: np.ndarray  # (p, k): the best graph as each variable's parents, -1 padded
    graphs: np.ndarray  # (samples, p, k): some sampled graphs, likewise
    state: State | None = None
    positions: dict[str, tuple[float, float]] = field(default_factory=dict)
    retuned: bool = False  # whether the prior changed on the way, so that `updates` will not repeat it exactly

    def __repr__(self) -> str:
        found = f"{(self.edges.probability > 0.5).sum()} edges above 0.5 among {self.data.p} variables"
        return f"<bfviz.Result: {found}. {self.diagnostics.verdict}>"

    @property
    def measure(self) -> str:
        """What the `probability` columns hold."""
        return "weight" if self.settings.model == "hdbcs" else "frequency" if self.settings.runs else "probability"

    @property
    def notes(self) -> list[str]:
        thin = int((self.cliques.thin & (self.cliques.probability > 0.5)).sum())
        warning = f"{thin} of the cliques above 0.5 have under {THIN} rows a cell, so their Bayes factors are rough."
        return [*self.data.notes, *[warning] * bool(thin)]

    @cached_property
    def best_graph(self) -> nx.Graph:
        """The most probable graph visited; for a directed model, its moral graph."""
        import networkx as nx

        names, graph = self.data.names, nx.Graph()
        graph.add_nodes_from(names)
        for v, parents in enumerate(self.best):
            graph.add_edges_from(combinations([names[u] for u in (*parents[parents >= 0], v)], 2))
        return graph

    def fdr(self, threshold: float) -> float:
        """The expected share of false edges among those at or above `threshold`, if the model holds."""
        kept = self.edges.probability[self.edges.probability >= threshold]
        return float(1 - kept.mean()) if len(kept) else 0.0

    def threshold_for(self, fdr: float) -> float:
        """The lowest threshold whose expected false discovery rate is at most `fdr`; 1 if no edge qualifies."""
        if not 0 <= fdr <= 1:
            raise InputError(f"fdr cannot be {fdr!r}. Use a share from 0 to 1, such as 0.05 for 5%.")
        levels, counts = np.unique(-self.edges.probability.to_numpy(), return_counts=True)
        rates = np.cumsum((1 + levels) * counts) / np.cumsum(counts)
        return float(-levels[rates <= fdr].max(initial=-1.0))

    def predict_proba(self, new_rows: Any, target: str) -> pd.DataFrame:
        """The probability of each level of `target` for new samples, averaged over the sampled graphs."""
        from bfviz.analysis.prediction import predict_proba

        return predict_proba(self.data, self.graphs, new_rows, target)

    def explain(self, *names: str, threshold: float = 0.5) -> Link | Neighbourhood:
        """One variable, the edge between two, or the clique of several, in numbers and in words."""
        from bfviz.analysis.explain import explain

        return explain(self, *names, threshold=threshold)

    def report(self, path: str | os.PathLike[str], threshold: float = 0.5) -> None:
        """Write one HTML file that opens offline. It holds no sample's values."""
        from bfviz.export.report import report_html

        _write(path, report_html(self, threshold).encode())

    def figure(self, path: str | os.PathLike[str], threshold: float = 0.5, dark: bool = False) -> None:
        """Draw the network as SVG, PNG or PDF, by the name's ending."""
        from bfviz.export.figures import image, network_figure

        _write(path, image(network_figure(self, threshold, dark), os.path.splitext(path)[1][1:].lower()))

    def graphml(self, path: str | os.PathLike[str], threshold: float = 0.5) -> None:
        """Write the network for Cytoscape, with probabilities and positions."""
        from bfviz.export.graphml import graphml

        _write(path, graphml(self, threshold))

    def methods(self, threshold: float = 0.5) -> str:
        """A methods paragraph for a paper."""
        from bfviz.export.methods import methods

        return methods(self, threshold)

    def as_python(self) -> str:
        """The script that repeats this run."""
        from bfviz.export.reproduce import as_python

        return as_python(self)

    def as_command(self) -> str:
        """The shell command that repeats this run."""
        from bfviz.export.reproduce import as_command

        return as_command(self)

    def _repr_html_(self) -> str:
        from bfviz.export.report import notebook_html

        return notebook_html(self)

    def chain_state(self) -> State:
        if self.state is None:
            raise InputError("This snapshot does not hold its chains. Take it with run.result(resumable=True).")
        return self.state

    def reopen(self, executor: Executor | None = None) -> Run:
        """A live copy of the run, to advance or retune."""
        from bfviz.runs.run import Run

        run = Run(self.data, self.settings, executor)
        run.restore(self.chain_state(), self.updates, self.seconds)
        run.positions, run.retuned = dict(self.positions), self.retuned
        return run

    def resume(
        self,
        updates: int | None = None,
        seconds: float | None = None,
        progress: Progress | None = None,
        executor: Executor | None = None,
    ) -> Result:
        """Carry on for that many more updates or seconds (with neither, until converged), as a new result."""
        run = self.reopen(executor)
        run.extend(updates, seconds)
        return run.complete(progress)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `bfviz.open_run` opens. It contains the prepared data."""
        from bfviz.runs.saved import write_run

        with replacing(path) as partial:
            write_run(self, partial)


def label(data: Prepared, settings: Settings, summary: Summary, scale: float, updates: int, seconds: float) -> Result:
    names = np.array(data.names, object)
    edges = _edges(data, settings, summary, scale, names)
    z, df, log_bf = clique_tests(summary.score, summary.cliques.members)
    if settings.model == "hdbcs":
        log_bf = _own_log_bf(settings, summary, summary.cliques.members, whole=True)
    inside = summary.cliques.members >= 0
    cells = np.where(inside, data.levels[summary.cliques.members], 1).prod(axis=1, dtype=float)
    cliques = {"members": _tuples(names, summary.cliques.members), "probability": summary.cliques.probability}
    cliques |= {"size": inside.sum(axis=1), "z": z, "df": df.astype(int), "log_bf": log_bf}
    cliques["thin"] = data.n < THIN * cells
    points = [np.insert(trace, 1, chain, axis=1) for chain, trace in enumerate(summary.traces)]
    columns = ["updates", "chain", "log_posterior", *summary.acceptance]
    trace = pd.DataFrame(np.concatenate(points or [np.zeros((0, len(columns)))]), columns=columns)
    trace = trace.assign(updates=trace.updates * len(points)).astype({"updates": int, "chain": int})
    return Result(
        data,
        settings,
        float(scale),
        int(updates),
        seconds,
        summary.converged,
        summary.log_posterior,
        edges,
        pd.DataFrame(cliques),
        pd.DataFrame(_pairs(names, summary.arcs)),
        summary.edges.by_chain,
        trace,
        diagnose(summary, edges, settings),
        _padded(summary.best),
        _padded(summary.graphs),
    )


def _write(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def _edges(data: Prepared, settings: Settings, summary: Summary, scale: float, names: np.ndarray) -> pd.DataFrame:
    found = summary.edges
    a, b = found.members[:, :2].T
    given = companions(found.members, summary.cliques.members)
    z, df, sign = edge_tests(summary.score, a, b, given)
    chains = found.by_chain.shape[1]
    # Batch means miss what no chain has explored, which the gap between chains can still show.
    error = np.maximum(found.error, found.by_chain.std(axis=1) / np.sqrt(max(chains - 1, 1)))
    columns = {"z": z, "df": df.astype(int), "log_bf": log_bayes_factor(z, df.clip(1), data.n, settings.prior, scale)}
    if settings.model == "hdbcs":
        columns["log_bf"] = _own_log_bf(settings, summary, np.column_stack([given, a, b]), whole=False)
    columns |= {"sign": sign * (data.ordered[a] & data.ordered[b]), "given": _tuples(names, given), "mc_error": error}
    columns |= {
        "rhat": found.rhat,
        "ess": found.probability * (1 - found.probability) / np.where(error, error, np.nan) ** 2,
    }
    return pd.DataFrame(_pairs(names, found) | columns | {"spread": found.spread})


def _own_log_bf(settings: Settings, summary: Summary, sets: np.ndarray, whole: bool) -> np.ndarray:
    from bfviz.engine.hdbcs.score import make_scorer, own_log_bf

    return own_log_bf(make_scorer(summary.score.table.scores, settings.delta, settings.tau), sets, whole)


def _pairs(names: np.ndarray, found: Estimates) -> dict[str, Any]:
    return {
        "source": names[found.members[:, 0]],
        "target": names[found.members[:, 1]],
        "probability": found.probability,
    }


def _tuples(names: np.ndarray, members: np.ndarray) -> pd.Series:
    flat, ends = names[members[members >= 0]].tolist(), (members >= 0).sum(axis=1).cumsum().tolist()
    return pd.Series([tuple(flat[start:end]) for start, end in zip([0, *ends], ends, strict=False)], dtype=object)


def _padded(rows: np.ndarray) -> np.ndarray:
    """Rows that start with their length, as rows padded with -1."""
    width = max(rows[..., 0].max(), 1)
    return np.where(np.arange(width) < rows[..., :1], rows[..., 1 : width + 1], np.int32(-1))
