import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bfviz
from bfviz.data import prepare
from bfviz.engine.published.restarts import count_cliques
from bfviz.examples import simulate
from bfviz.result import Run
from bfviz.settings import Settings

OPTIONS = {"published": True, "runs": 5, "cycles": 2}


@pytest.fixture(scope="module")
def frame():
    return simulate.table10(p=12)


def started(frame, **options):
    settings = Settings(**OPTIONS | options)
    return Run(prepare(frame, settings), settings)


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 7)), min_size=1, max_size=12))
def test_cliques_are_counted_as_networkx_does(choices):
    rows, graph = np.zeros((len(choices), 8), np.int32), nx.empty_graph(len(choices))
    for v, (pick, mask) in list(enumerate(choices))[1:]:
        family = [pick % v, *rows[pick % v, 1 : rows[pick % v, 0] + 1]]
        parents = [u for bit, u in enumerate(family) if mask >> bit & 1]
        rows[v, : len(parents) + 1] = [len(parents), *parents]
        graph.add_edges_from((u, v) for u in parents)
    assert count_cliques(rows) == len(list(nx.find_cliques(graph)))


def test_cliques_are_frequencies_over_the_best_graphs(frame):
    result = bfviz.fit(frame, **OPTIONS)
    assert (result.measure, len(result.graphs.parents), result.diagnostics.warming) == ("frequency", 5, False)
    counts = {}
    for parents in result.graphs.parents:
        graph = nx.Graph((result.data.names[u], result.data.names[v]) for v, r in enumerate(parents) for u in r[r >= 0])
        for clique in map(frozenset, nx.find_cliques(graph)):
            counts[clique] = counts.get(clique, 0) + 1 / 5
    shown = dict(zip(map(frozenset, result.cliques.members), result.cliques.probability, strict=True))
    assert shown == pytest.approx(counts)
    assert shown[frozenset(["x7", "x8", "x9"])] >= 0.8


def test_the_automatic_settings_are_those_of_the_dissertation():
    frame = simulate.table2(p=9)[["x5", "x6"]]
    run = started(frame, runs=1, cycles=None)
    lane, legs = run.sampler.lanes[0], []
    while not run.finished:
        legs.append((lane.length, lane.chain.replicas.ladder["beta"][0]))
        lane.advance(lane.length)
    assert lane.caux == pytest.approx(1.1 * math.ceil(run.result().edges.log_bf[0]))
    assert (lane.cycles, lane.cliques) == (math.ceil(lane.caux / 10), 1)
    assert legs[2::2] == [(400, 1.0)] * (lane.cycles + 1)
    lengths, betas = np.array(legs[3::2]).T
    assert set(lengths) == {200}
    assert 1 / betas == pytest.approx(np.linspace(lane.caux / math.log(4), 1, lane.cycles, endpoint=False))


@pytest.mark.parametrize(("prior", "gaps"), [("local", 0), ("mom", 0), ("local", 0.05)])
@pytest.mark.slow
def test_lanes_chunks_travel_and_saving_change_nothing(frame, prior, gaps, tmp_path):
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < gaps)
    whole = bfviz.fit(frame, **OPTIONS, prior=prior, chains=1)

    run = started(frame, prior=prior, chains=3)
    with ThreadPoolExecutor(1) as executor:
        while not run.finished:
            run.sampler.advance(6007, executor)
            run.sampler.lanes = pickle.loads(pickle.dumps(run.sampler.lanes))
    np.testing.assert_array_equal(run.result().graphs.parents, whole.graphs.parents)

    for updates in (5000, whole.updates // 2):
        part = bfviz.fit(frame, **OPTIONS, prior=prior, chains=1, updates=updates)
        assert part.diagnostics.warming
        part.save(tmp_path / "part.bfviz")
        resumed = bfviz.open_run(tmp_path / "part.bfviz").resume()
        pd.testing.assert_frame_equal(resumed.edges, whole.edges)
        pd.testing.assert_frame_equal(resumed.trace, whole.trace)


def test_required_and_forbidden_edges_hold_in_every_run(frame):
    edges = bfviz.fit(frame, **OPTIONS, required=[("x10", "x11")], forbidden=[("x5", "x6")]).edges
    shares = edges.set_index(["source", "target"]).probability
    assert shares["x10", "x11"] == 1
    assert ("x5", "x6") not in shares
