"""Samples that differ as a whole: depth, brightness, one answer throughout, and wild values."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from bfviz import load
from bfviz.data import Prepared
from tests.data.helpers import automatic, linked, noise, note, undone


def counts(rows=300, columns=30):
    rng = np.random.default_rng(1)
    means = rng.lognormal(3, 1.2, columns) * rng.lognormal(0, 0.7, (rows, 1)) * rng.gamma(4, 0.25, (rows, columns))
    return pd.DataFrame(rng.poisson(means)).add_prefix("taxon")


def test_counts_of_unequal_depth():
    frame = counts()
    data = automatic(frame)
    assert not linked(data) and len(linked(undone(frame, data, "depth"))) > 300
    assert not linked(automatic(frame, variables=["taxon1", "taxon2", "taxon3"]))
    np.testing.assert_allclose(data.encode_covariates(frame[:2]), data.covariates[:, :2], atol=1e-12)


@pytest.mark.parametrize("columns", [6, 9])
def test_depth_in_a_few_columns(columns):
    data = automatic(counts(columns=columns))
    assert data.depth and not linked(data)


def test_depth_with_no_noise_but_poissons_in_thousands_of_rows():
    rng = np.random.default_rng(1)
    means = np.geomspace(3, 300, 12) * rng.lognormal(0, 0.7, (5000, 1))
    means[:, 4:6] *= rng.lognormal(0, 0.2, (5000, 1))
    assert linked(automatic(pd.DataFrame(rng.poisson(means)).add_prefix("g"))) == {("g4", "g5")}


def test_a_short_chain_of_counts_has_no_depth():
    chain = lfilter([1], [1, -0.7], noise(500, 16), axis=1)[:, 9:]
    assert not automatic(pd.DataFrame(np.geomspace(20, 900, 7) * np.exp(0.4 * chain)).round()).depth


def panel(shared):
    """Logs of twelve genes, of which the first two are linked, with this added. Samples are in columns."""
    own = noise(200, 12).assign(n1=lambda f: 0.7 * (f.n0 + f.n1)) * np.linspace(0.3, 0.7, 12)
    return (own + np.linspace(6, 12, 12) + shared).rename(index="GSM{}".format).T


@pytest.mark.parametrize("scale", [lambda logs: logs, np.exp2], ids=["logs", "intensities"])
def test_the_brightness_of_a_small_panel_is_held_fixed(scale):
    table = load(scale(panel(0.6 * noise(200, 1, seed=1).to_numpy())), samples="columns")
    data = automatic(table)
    assert linked(data) == {("n0", "n1")} and len(linked(undone(table, data, "depth"))) > 50
    again = Prepared.from_record(json.loads(json.dumps(data.record(), allow_nan=False)), **data.arrays())
    np.testing.assert_allclose(again.encode_covariates(table.frame[:2]), data.covariates[:, :2], atol=1e-12)


def test_genes_that_respond_to_one_cause_by_different_amounts_are_left_as_they_are():
    data = automatic(load(panel(noise(200, 1, seed=1).to_numpy() * np.linspace(0.3, 0.9, 12)), samples="columns"))
    assert not data.depth and note(data, "brightness").level
    assert not automatic(load(panel(0), samples="columns")).depth


def ratings(shared, cuts=(-1.5, -0.5, 0.5, 1.5)):
    return pd.DataFrame(np.digitize(noise(500, 10) + shared * noise(500, 1, seed=1).to_numpy(), cuts)).add_prefix("q")


def test_people_who_give_one_answer_throughout_are_dropped_if_they_make_edges():
    frame = ratings(shared=0)
    frame.iloc[::250] = 3
    assert automatic(frame).n == 500
    frame.iloc[::10] = np.repeat(np.arange(50)[:, None] % 5, 10, axis=1)
    data = automatic(frame)
    assert data.n == 450 and not linked(data) and linked(undone(frame, data, "straight_lining"))


def test_honest_people_may_give_one_answer_throughout():
    never = ratings(shared=0).mul(np.arange(500) % 4 > 0, axis=0)
    for frame in (ratings(shared=3), ratings(shared=1.5, cuts=(1, 2, 3)), never):
        assert automatic(frame).n == 500


def test_a_clinical_table_of_whole_numbers_has_no_depth():
    rng = np.random.default_rng(1)
    illness = rng.normal(size=(300, 1))
    sizes = np.exp(np.linspace(1.5, 5.5, 14) + np.tile([0.05, 0.8], 7) * (illness + rng.normal(size=(300, 14))))
    assert not automatic(pd.DataFrame(sizes.round())).depth


def test_ratings_that_go_together_have_no_depth():
    general = np.random.default_rng(1).normal(size=(300, 1))
    assert not automatic((50 + 12 * (noise(300, 15) + general)).round().clip(0, 100)).depth


@pytest.mark.parametrize("spoil", [lambda x: x * 50, lambda x: x / 50, lambda x: x ** np.tile([9, -9], 10)])
def test_a_few_wild_samples_are_dropped(spoil):
    frame = np.exp(noise(100, 20) / 2).rename(index="s{}x".format)
    frame.iloc[[3, 40, 77]] = spoil(frame.iloc[[3, 40, 77]] + 1)
    data = automatic(frame)
    assert data.n == 97 and not linked(data) and note(data, "outliers").examples == "s3x, s40x, s77x"
    assert undone(frame, data, "outliers").n == 100


def test_long_tails_and_a_real_subgroup_are_no_wild_samples():
    frame = noise(2000, 12)
    general = np.random.default_rng(1).normal(size=(2000, 1))
    for table in (np.exp(frame + 2 * general), frame + 8 * (general > 1), frame**3):
        assert automatic(table).n == 2000
