from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import bfviz
from tests.toy import GRAPH, LINKS, NAMES, chain, linked

pytestmark = pytest.mark.slow

QUICK = GRAPH | {"updates": 200_000, "chains": 2}
KINDS = [(model, kind) for model in ("graph", "cluster", "dag") for kind in ("categorical", "gaussian")]
KINDS += [("pairwise", "auto"), ("auto", "auto")]


def borderline():
    """The chain, and a weak link between the two other variables."""
    frame = chain()
    frame[NAMES[4]] = frame[NAMES[3]] ^ (np.arange(len(frame)) % 100 < 43)
    return frame


@pytest.mark.parametrize(("model", "kind"), KINDS)
def test_every_model_can_be_compared_and_swept(model, kind):
    frame, options = chain(continuous=kind == "gaussian"), QUICK | {"model": model, "data_type": kind}
    comparison = bfviz.compare_priors(frame, **options)
    assert all(linked(comparison.edges, column=prior) >= LINKS for prior in ("Local", "MoM", "iMoM"))
    swept = bfviz.sweep(frame, points=3, **options)
    assert linked(swept.classes().query("verdict == 'robust'"), column="lowest") >= LINKS
    assert swept.automatic in swept.scales == sorted(swept.scales)
    assert len({result.model for result in [*comparison.results.values(), *swept.results.values()]}) == 1


@pytest.mark.parametrize("scale", [1e-4, 0.37, 50.0])
def test_a_sweep_holds_the_scale_in_use(scale):
    swept = bfviz.sweep(chain(), points=4, **QUICK | {"scale": scale, "updates": 2000})
    assert {scale, swept.automatic} < set(swept.scales) and len(swept.scales) == 4


def test_each_prior_gives_what_its_own_fit_gives():
    comparison = bfviz.compare_priors(borderline(), prior="mom", scales={"imom": 0.5}, **QUICK | {"scale": 0.0348})
    assert comparison.summary()["scale"].tolist() == pytest.approx([0.2, 0.0348, 0.5])
    alone = bfviz.fit(borderline(), prior="mom", **QUICK | {"scale": 0.0348})
    pd.testing.assert_frame_equal(comparison.results["MoM"].edges, alone.edges)
    assert comparison.cliques["MoM"].sum() == pytest.approx(alone.cliques["probability"].sum())


def test_sweep_points_agree_with_separate_runs_and_find_the_sensitive_edge():
    options = QUICK | {"updates": 1_000_000}
    swept = bfviz.sweep(borderline(), scales=[50, 0.02, 1], **options)
    for point in swept.results.values():
        edges = bfviz.compare_runs(point, bfviz.fit(borderline(), seed=7, **options | {"scale": point.scale})).edges
        assert (edges["first"] - edges["second"]).abs().max() < 0.05
    assert linked(swept.classes().query("verdict == 'prior-sensitive'"), column="highest") == {frozenset(NAMES[3:])}


def test_an_executor_changes_nothing():
    with ThreadPoolExecutor(2) as executor:
        for call, options in ((bfviz.compare_priors, QUICK), (bfviz.sweep, QUICK | {"points": 3})):
            spread, here = call(borderline(), executor=executor, **options), call(borderline(), **options)
            pd.testing.assert_frame_equal(spread.edges, here.edges)


def test_two_groups_show_gained_and_lost_edges_but_not_absent_variables():
    first = bfviz.fit(chain(names=list("abcde")).assign(f=lambda frame: frame["e"]), **QUICK)
    second = bfviz.fit(chain(300, names=list("dbace")), **QUICK)
    comparison = bfviz.compare_runs(first, second)
    changes = {(row.source, row.target): row.change for row in comparison.differences().itertuples()}
    assert changes == {("b", "c"): "lost", ("b", "d"): "gained"}
    assert "lacks (f)" in " ".join(comparison.notes) and "400 and 300 samples" in " ".join(comparison.notes)


def test_runs_without_edges_compare():
    result = bfviz.fit(chain(names=list("abc"))[["a", "b"]], forbidden=[("a", "b")], **QUICK)
    assert bfviz.compare_runs(result, result).differences().empty


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "hdbcs"}, "own prior"),
        ({"points": 1}, "from 2 to 100"),
        ({"scales": [1, -1]}, "scale cannot be -1"),
        ({"scales": [1, "auto"]}, "list of numbers"),
    ],
)
def test_bad_sweeps_say_why(options, cause):
    with pytest.raises(bfviz.InputError, match=cause):
        bfviz.sweep(chain(), **options)
