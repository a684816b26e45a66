"""A sampler's summary as tables, with the variables' names put back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bfviz.data import Prepared
from bfviz.engine.mcmc.summary import Estimates, Summary
from bfviz.runs.history import Stretch

THIN = 3  # rows a cell, under which the chi-squared approximation is in doubt
# An edge is split if some chains hold it and others do not, and those that hold it are no large majority.
SPLIT_GAP, SPLIT_BELOW = 0.5, 0.8


def edge_table(data: Prepared, summary: Summary) -> pd.DataFrame:
    """A row for each listed edge. What compares chains is NaN unless there are several."""
    found, tests = summary.edges, summary.edge_tests
    a, b = found.members[:, :2].T
    chains = found.by_chain.shape[1]
    # Batch means miss what no chain has explored, which the gap between chains can still show.
    error = np.maximum(found.error, found.by_chain.std(axis=1) / np.sqrt(max(chains - 1, 1)))
    unmeasured = np.full(len(a), np.nan)
    columns = {
        "z": tests.z,
        "df": tests.df.astype(int),
        "log_bf": tests.log_bf,
        "sign": tests.sign.astype(int) * (data.ordered[a] & data.ordered[b]),
        "given": _tuples(data, tests.given),
        "mc_error": error,
        "rhat": found.rhat if chains > 1 else unmeasured,
        "ess": found.probability * (1 - found.probability) / np.where(error, error, np.nan) ** 2,
        "spread": found.spread if chains > 1 else unmeasured,
        "split": (found.spread > SPLIT_GAP) & (found.probability < SPLIT_BELOW),
    }
    return pd.DataFrame(_pairs(data, found) | columns)


def arc_table(data: Prepared, summary: Summary) -> pd.DataFrame:
    return pd.DataFrame(_pairs(data, summary.arcs))


def clique_table(data: Prepared, summary: Summary) -> pd.DataFrame:
    members, tests = summary.cliques.members, summary.clique_tests
    inside = members >= 0
    cells = np.where(inside, data.levels[members], 1).prod(axis=1, dtype=float)
    return pd.DataFrame(
        {
            "members": _tuples(data, members),
            "probability": summary.cliques.probability,
            "size": inside.sum(axis=1),
            "z": tests.z,
            "df": tests.df.astype(int),
            "log_bf": tests.log_bf,
            "thin": (data.n < THIN * cells) & (not data.gaussian),
        }
    )


def trace_table(summary: Summary, earlier_updates: int, stretches: Sequence[Stretch]) -> pd.DataFrame:
    """The chains' traces, against the run's count of updates.

    `earlier_updates` came before the sampler's own. Each point has the prior and scale of its stretch, of which the
    last is the present one.
    """
    points = [np.insert(trace, 1, chain, axis=1) for chain, trace in enumerate(summary.traces)]
    columns = ["updates", "chain", "log_posterior", *summary.acceptance]
    trace = pd.DataFrame(np.concatenate(points or [np.zeros((0, len(columns)))]), columns=columns)
    trace = trace.assign(updates=earlier_updates + trace.updates * len(points)).astype({"updates": int, "chain": int})
    priors, scales, ends = map(np.array, zip(*stretches, strict=True))
    stretch = np.searchsorted(ends[:-1], trace.updates)
    return trace.assign(stretch=stretch, prior=priors[stretch], scale=scales[stretch])


def _pairs(data: Prepared, found: Estimates) -> dict[str, Any]:
    names = np.array(data.names, object)
    source, target = found.members[:, :2].T
    return {"source": names[source], "target": names[target], "probability": found.probability}


def _tuples(data: Prepared, members: np.ndarray) -> pd.Series:
    flat = np.array(data.names, object)[members[members >= 0]].tolist()
    ends = (members >= 0).sum(axis=1).cumsum().tolist()
    return pd.Series([tuple(flat[start:end]) for start, end in zip([0, *ends], ends, strict=False)], dtype=object)
