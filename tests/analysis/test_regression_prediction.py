import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bfviz
from benchmarks.simulated import with_gaps
from bfviz import Settings, cli
from bfviz.analysis.prediction import predict
from bfviz.analysis.validation import FoldNetworks
from bfviz.data import prepare
from bfviz.engine.mcmc.graphs import Graphs


def clinic(n, seed=0):
    """Weight follows height and the site; illness follows weight."""
    rng = np.random.default_rng(seed)
    site, height = rng.choice(["north", "south", "west"], n), rng.normal(170, 10, n)
    weight = height - 100 + 8 * (site == "north") + rng.normal(0, 5, n)
    ill = np.where(rng.random(n) < expit((weight - 75) / 8), "yes", "no")
    return pd.DataFrame({"site": site, "height": height, "weight": weight, "ill": ill, "noise": rng.normal(size=n)})


@pytest.fixture(scope="module")
def result():
    return bfviz.fit(clinic(2000), adjust_for="site", model="pairwise")


@pytest.mark.filterwarnings("ignore:Where site")
@pytest.mark.parametrize("gaps", [0, 0.3])
def test_intervals_of_a_number_cover(result, gaps):
    new = clinic(3000, seed=1)
    found = result.predict(with_gaps(new, gaps, np.random.default_rng(0)), "weight")
    assert 0.93 < new.weight.between(found.low, found.high).mean() < 0.97


def test_a_covariate_predicts_and_its_absence_widens_the_interval(result):
    north, west = (result.predict({"height": 170, "site": site}, "weight").iloc[0] for site in ("north", "west"))
    assert (north.predicted, west.predicted, west.high - west.low) == pytest.approx((78, 70, 19.6), abs=1.3)
    with pytest.warns(UserWarning, match="site"):
        anywhere = result.predict({"height": 170}, "weight").iloc[0]
    assert anywhere.high - anywhere.low > 1.15 * (west.high - west.low)
    with pytest.raises(bfviz.InputError, match="adjust_for"):
        result.predict({"height": 170}, "site")


@pytest.mark.slow
def test_intervals_of_a_probability_cover():
    hits, graphs = [], Graphs([np.array([[0, 1]])])
    for seed in range(150):
        rng = np.random.default_rng(seed)
        dose = rng.integers(5, size=400)
        data = prepare(
            pd.DataFrame({"dose": dose, "ill": rng.random(400) < expit(dose - 2)}), Settings(model="pairwise")
        )
        found = predict(data, graphs, {"dose": 4}, "ill").table.iloc[0]
        hits.append(found.probability_low < expit(2) < found.probability_high)
    assert 0.91 < np.mean(hits) < 0.99


def test_a_tables_interval_is_that_of_its_counts():
    frame = pd.DataFrame([("a", "x")] * 80 + [("a", "y")] * 20 + [("b", "y")] * 100, columns=["sign", "kind"])
    found = bfviz.fit(frame, model="graph", updates=10_000).predict({"sign": "a"}, "kind").iloc[0]
    assert (found.probability_low, found.probability_high) == pytest.approx((0.71, 0.87), abs=0.03)


def test_a_number_has_probabilities_for_ranges(result):
    ranges = result.predict_proba(pd.DataFrame({"height": [145, 195], "site": "west"}), "weight")
    assert ranges.shape == (2, 3) and ranges.iloc[0, 0] > 0.95 and ranges.iloc[1, 2] > 0.95
    np.testing.assert_allclose(ranges.sum(axis=1), 1)


def test_validation_of_a_number(result):
    found = FoldNetworks.of(result).assess("weight")
    assert found.error == pytest.approx(3.9, abs=0.3) and 93 < found.coverage < 97 and not found.weak


def test_a_frames_index_is_kept_as_it_is(result):
    new = clinic(4, seed=1).set_axis([7, 7, 3, 0])
    new.iloc[2] = np.nan
    with pytest.warns(UserWarning, match="site"):
        assert result.predict(new, "weight").index.tolist() == [7, 7, 3, 0]


@pytest.mark.parametrize("layout", ["{id},{height},west,2", "{height},west,2,{id}"])
def test_predictions_keep_identifiers_and_blank_rows(result, tmp_path, layout):
    rows = [layout.format(id=name, height=height) for name, height in (("007", 150), ("007", 190), ("12", 170))]
    header = layout.format(id="patient_id", height="height").replace("west,2", "site,count")
    (tmp_path / "new.csv").write_text("\n".join([header, *rows[:2], ",,,", rows[2], ""]))
    result.save(tmp_path / "run.bfviz")
    files = [str(tmp_path / name) for name in ("run.bfviz", "new.csv")]
    assert cli.main(["predict", *files, "--target", "weight", "--out", str(tmp_path / "out")]) == 0
    written = pd.read_csv(tmp_path / "out/predictions.csv", dtype={"patient_id": str}, skip_blank_lines=False)
    assert written.patient_id.fillna("").tolist() == ["007", "007", "", "12"]
    np.testing.assert_allclose(written.Predicted, [50, 90, np.nan, 70], atol=2)
    assert result.predict(tmp_path / "new.csv", "weight").index.tolist() == ["007", "007", "12"]
