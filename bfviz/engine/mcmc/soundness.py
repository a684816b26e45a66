"""Checks on a saved state. Kernels trust their indices, so nothing from a file reaches one unchecked."""

import numpy as np

from bfviz.engine.mcmc.driver import FIRST_RUNG
from bfviz.engine.mcmc.regions import STEPS
from bfviz.engine.mcmc.saving import State
from bfviz.engine.moves import jumps
from bfviz.engine.moves.state import SPARE
from bfviz.engine.problem import Problem
from bfviz.engine.scores.table import WIDTH


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"its {what} is not sound")


def within(values: np.ndarray, low: float, high: float | np.ndarray) -> bool:
    return bool(np.all((values >= low) & (values < high)))


def check_values(values: np.ndarray, levels: np.ndarray) -> None:
    require(values.ndim == 2 and min(values.shape) >= 2 and levels.shape == values.shape[:1], "table")
    if values.dtype == np.int8:
        require(within(levels, 1, 128) and within(values, -1, levels[:, None]), "table")
    else:
        require(values.dtype == float and within(levels, 0, 128) and not np.isinf(values).any(), "table")


def check_layout(state: State, fresh: State) -> None:
    """The same arrays as a new lane has, of the same types, and of the same shapes but for their lengths."""
    for name, model in fresh.items():
        array = state[name]
        require((array.dtype, array.ndim, array.shape[1:]) == (model.dtype, model.ndim, model.shape[1:]), name)


def check_parents(graphs: np.ndarray) -> None:
    """Graphs as rows of parents."""
    require(within(graphs[..., 0], 0, WIDTH) and within(graphs[..., 1:], 0, graphs.shape[-2]), "sample of graphs")


def check_chain(state: State, problem: Problem) -> None:
    p, directed = problem.p, problem.space.directed
    size, graphs, ladder = p * (1 + directed), len(state["status"]), state["ladder"]
    require(len(state["moves"]) == 2 and len(state["heading"]) == graphs and 0 <= state["prior"] < 3, "chain")
    require(len(ladder) > 0 and sorted(ladder["graph"]) == list(range(FIRST_RUNG, graphs)), "ladder")
    require(within(ladder["beta"], 1e-300, 1 + 1e-9) and np.isfinite(ladder["rejections"]).all(), "ladder")
    require(np.isfinite(state["status"]).all() and state["scale"] > 0 and state["clock"] >= 0, "status")
    require(within(state["region"], 0, p) and within(state["tally_members"], -1, p), "list of variables")
    if problem.values.dtype == np.int8:
        require(within(state["imputed"], 0, problem.levels[problem.missing[:, 0]]), "filled-in table")
    require(np.isfinite(state["imputed"]).all(), "filled-in table")

    (cursor,) = state["cursor"]
    steps = STEPS if cursor["searching"] else cursor["cold_visits"] + len(ladder) - 1
    require(0 <= cursor["step"] < steps and 0 <= cursor["batch"] < len(state["tally_samples"]), "cursor")
    require(cursor["searching"] in (0, 1) and 0 <= cursor["region"] <= p and cursor["left"] >= 0, "cursor")
    require(min(cursor["stride"], cursor["cold_visits"], cursor["effort"] + 1 - cursor["searching"]) > 0, "cursor")

    graph, row = np.divmod(state["entries"][:, 0], size)
    require(within(graph, 0, graphs), "set of graphs")
    _check_entries(graph, row, state["entries"][:, 1], p, size)

    table = state["jumps"]
    require(len(table) > 1 and table[0, -1] >= 0, "set of jumps")
    table = table[1 : 1 + jumps.known(table)]
    require(within(table[:, jumps.LENGTH], 0, jumps.MOST_CHANGES + 1), "set of jumps")
    jump, place = np.nonzero(np.arange(jumps.MOST_CHANGES) < table[:, jumps.LENGTH, None])
    change = table[jump, jumps.CHANGES + place]
    _check_entries(jump, change >> 33, change >> 1 & 0xFFFFFFFF, p, size)
    require(np.bincount(jump * size + (change >> 33), minlength=1).max() <= SPARE, "set of jumps")


def _check_entries(graph: np.ndarray, row: np.ndarray, entry: np.ndarray, p: int, size: int) -> None:
    """Every edge joins two variables, and stands once in the row of each."""
    require(within(row, 0, size) and within(entry, 0, p) and (row % p != entry).all(), "set of edges")
    mirror = entry + (size - p) * (row < p)
    codes, mirrored = (graph * size + row) * p + entry, (graph * size + mirror) * p + row % p
    require(np.array_equal(np.unique(codes), np.sort(mirrored)), "set of edges")
