import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from bfviz import Settings, fit
from bfviz.data import prepare
from bfviz.examples import EXAMPLES, simulate
from bfviz.notes import findings


def g_squared(a, b):
    return chi2_contingency(pd.crosstab(a, b), correction=False, lambda_="log-likelihood").statistic


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_ready_to_run(name):
    example = EXAMPLES[name]
    data = prepare(example.load(), Settings.of(example.options))
    assert data.p >= 20 and not data.set_aside and not data.ranking


def test_the_survey_is_as_described_and_every_edge_can_have_a_sign():
    example = EXAMPLES["survey"]
    data = prepare(example.load(), Settings(data_type="auto"))
    assert f"{data.n:,} adults" in example.title and data.ordered.all() and not findings(data.notes)
    assert data.higher[data.names.index("general health")] == "Excellent"


def test_the_scale_changes_the_small_alarm_example():
    example = EXAMPLES["alarm"]
    runs = (fit(example.load(), model="graph", scale=scale, updates=3_000_000, chains=2) for scale in (0.1, 20))
    lenient, strict = ((run.edges["probability"] > 0.5).sum() for run in runs)
    assert lenient >= strict + 5 >= 20


@pytest.mark.parametrize("name", ["table2", "table10", "figure6"])
def test_the_files_are_the_simulations(name):
    pd.testing.assert_frame_equal(EXAMPLES[name].load().frame, getattr(simulate, name)(), check_column_type=False)


def test_the_simulations_have_the_published_statistics():
    frame = simulate.table2(20, seed=5)
    assert sum(g_squared(part["x7"], part["x9"]) for _, part in frame.groupby("x8")) == pytest.approx(13.18, abs=0.005)
    assert simulate.table10(20, seed=5).drop(columns=["x7", "x8", "x9"]).equals(frame.drop(columns=["x7", "x8", "x9"]))
    tree = simulate.figure6(seed=5)
    for (a, b), z in simulate.FIGURE_6.items():
        assert g_squared(tree[a], tree[b]) == pytest.approx(z, abs=0.3)  # whole counts come no nearer


def test_forward_samples_follow_the_tables():
    bif = """
    variable wet { type discrete [ 2 ] { yes, no }; }
    variable rain { type discrete [ 2 ] { yes, no }; }
    probability ( wet | rain ) { (no) 0.1, 0.9; (yes) 0.8, 0.2; }
    probability ( rain ) { table 0.3, 0.7; }
    """
    frame = simulate.sample_network(bif, 20_000)
    shares = pd.crosstab(frame["rain"], frame["wet"], normalize=True)
    np.testing.assert_allclose(shares, [[0.63, 0.07], [0.06, 0.24]], atol=0.01)
