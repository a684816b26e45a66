"""Every move, on its own and with no search or tempering to hide behind, leaves the exact posterior as it is."""

import numba
import numpy as np
import pandas as pd
import pytest

from bfviz.data import prepare
from bfviz.engine.moves import cluster, dag, graph, jumps
from bfviz.result import Run
from bfviz.settings import Settings
from tests import exact
from tests.toy import GRAPH

learn = numba.njit(jumps.learn)
OPTIONS = {
    "graph": {"scale": 0.1, "graph_prior": "uniform"},
    "cluster": {"scale": 0.1, "theta": 2.5},
    "dag": {"scale": 0.1, "graph_prior": "uniform"},
}
REACHES_ALL = {"graph": "toggle", "cluster": "pair", "dag": "toggle"}


def error_with(model, shares, tamper=None, **options):
    """The largest error of a plain chain that makes moves in these shares, and its acceptance rates."""
    options = OPTIONS[model] | options | {"model": model}
    settings = Settings(**GRAPH | options, chains=1, correct_thin_tables=False)
    data = prepare(exact.loose_table(4 if model == "dag" else 5), settings)
    run = Run(data, settings)
    (chain,) = run.sampler.lanes
    chain.restart()
    chain.walker.kinds[:] = np.repeat([list(chain.space.moves).index(name) for name in shares], list(shares.values()))
    if tamper:
        tamper(chain)
    chain.run(4_000_000)
    result = run.result()
    return exact.largest_error(result, *exact.posterior(data.values, data.names, **options)[:2]), result


def shares_for(model, *moves):
    return {REACHES_ALL[model]: 32} | dict.fromkeys(moves, 224 // len(moves)) if moves else {REACHES_ALL[model]: 256}


CASES = [
    (model, move)
    for model, moves in (("graph", graph.MOVES), ("dag", dag.MOVES), ("cluster", cluster.MOVES))
    for move in moves
    if move not in ("jump", "merge")
]


@pytest.mark.parametrize(("model", "move"), CASES)
@pytest.mark.slow
def test_move_keeps_the_posterior(model, move):
    moves = () if move == REACHES_ALL[model] else ("split", "merge") if move == "split" else (move,)
    error, result = error_with(model, shares_for(model, *moves))
    assert result.diagnostics.acceptance[move] > 0.001
    assert error < 0.015


@pytest.mark.parametrize("options", [{"max_clique": 3}, {"space": "restricted"}, {"graph_prior": "sparse"}], ids=str)
@pytest.mark.parametrize("move", ["slide", "diagonal", "triangle"])
@pytest.mark.slow
def test_compound_moves_respect_the_space(move, options):
    assert error_with("graph", shares_for("graph", move), **options)[0] < 0.015


@pytest.mark.parametrize(("model", "move"), [("graph", "shift"), ("dag", "shift"), ("cluster", "transfer")])
@pytest.mark.slow
def test_a_wrong_proposal_ratio_is_caught(model, move):
    def misstate_the_chances(chain):
        screen = chain.problem.screen()
        chain.walker = chain.walker._replace(screen=screen._replace(chances=screen.chances**-2))

    assert error_with(model, shares_for(model, move), misstate_the_chances)[0] > 0.02


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("graph", {"max_clique": 3}),
        ("graph", {"space": "restricted"}),
        ("cluster", {"max_clique": 3, "theta": 1.5}),
        ("dag", {"max_parents": 2, "forbidden": [("a", "c")]}),
    ],
    ids=str,
)
@pytest.mark.slow
def test_jumps_keep_the_posterior(model, options):
    def learn_from_random_graphs(chain):
        for _ in range(300):
            before = chain.replicas.rows[chain.cold].copy()
            chain.run(15)
            learn(chain.replicas.jumps, before, chain.replicas.rows[chain.cold])
        chain.cursor["stride"], chain.cursor["left"] = 2, 0

    error, result = error_with(model, shares_for(model), learn_from_random_graphs, **options)
    assert result.diagnostics.acceptance["jump"] > 0.05
    assert error < 0.015


def test_a_jump_joins_modes_that_no_move_does():
    """b is a copy of a, so c and d hang on either one equally; with toggles alone the way between costs 100 nats."""
    rng = np.random.default_rng(0)
    a, d = rng.integers(2, size=(2, 400))
    frame = pd.DataFrame({"a": a, "b": a, "c": a ^ d ^ (rng.random(400) < 0.05), "d": d})
    settings = Settings(**GRAPH, max_clique=3, updates=4_000_000, chains=2)
    data = prepare(frame, settings)
    result = Run(data, settings).complete()
    assert exact.largest_error(result, *exact.posterior(data.values, data.names, max_clique=3)[:2]) < 0.02
    assert result.diagnostics.acceptance["jump"] > 0.1
