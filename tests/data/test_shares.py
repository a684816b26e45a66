"""Shares of one whole are turned back into amounts, and other columns are left alone."""

import numpy as np
import pandas as pd
import pytest

import bfviz
from bfviz.data import prepare
from bfviz.settings import Settings

ROWS = 600
TRUTH = {frozenset(("t0", "t1")), frozenset(("t2", "t3")), frozenset(("t4", "age"))}


def abundances(p=12, seed=0):
    """Shares of amounts that have the links in TRUTH, and the columns that describe the samples."""
    rng = np.random.default_rng(seed)
    logs, age = rng.normal(size=(ROWS, p + 5)), rng.integers(20, 80, ROWS)
    logs[:, [1, 3]] += 0.7 * logs[:, [0, 2]]
    logs[:, 4] += (age - 50) / 30
    amounts = np.exp(0.7 * logs[:, :p] + rng.normal(0, 0.8, p))
    others = {"age": age, "height": rng.normal(1.7, 0.1, ROWS).round(2), "sex": rng.integers(2, size=ROWS)}
    return pd.DataFrame(amounts / amounts.sum(axis=1, keepdims=True)).add_prefix("t"), pd.DataFrame(others)


def edges(frame, **options):
    found = bfviz.fit(frame, model="pairwise", updates=100_000, **options).edges.query("probability > 0.5")
    return set(map(frozenset, zip(found.source, found.target, strict=True)))


SAVED_AS = {
    "fractions": lambda shares, rng: shares,
    "rounded percentages": lambda shares, rng: (100 * shares).round(1),
    "rarefied counts": lambda shares, rng: pd.DataFrame(rng.multinomial(4321, shares), columns=shares.columns),
    "without the rare taxa": lambda shares, rng: 100 * shares * rng.uniform(0.9, 0.97, (ROWS, 1)),
}


@pytest.mark.parametrize("kind", SAVED_AS)
def test_shares_have_the_edges_of_their_amounts(kind):
    shares, others = abundances()
    frame = SAVED_AS[kind](shares, np.random.default_rng(1)).join(others)
    assert prepare(frame, Settings()).shares.columns == list(shares)
    assert edges(frame) == TRUTH
    assert len(edges(frame, rank_samples=False) - TRUTH) > 3


def test_a_few_chosen_shares_are_measured_on_them_all():
    shares, _ = abundances()
    assert edges(shares, variables=["t0", "t1", "t5", "t6"]) == {frozenset(("t0", "t1"))}


def test_the_order_of_the_rows_does_not_change_the_amounts():
    shares, _ = abundances()
    forward, backward = (prepare(each, Settings()).values for each in (shares, shares[::-1]))
    np.testing.assert_allclose(forward, backward[:, ::-1])


def opposites(rng, pairs=4):
    one = rng.uniform(10, 90, (ROWS, pairs))
    return np.c_[one, 100 - one]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.lognormal(size=(ROWS, 12)),
        lambda rng: rng.normal(9.5, 0.3, (ROWS, 10)),
        lambda rng: rng.uniform(0, 1, (ROWS, 180)),
        lambda rng: rng.dirichlet(np.ones(4), ROWS),
        lambda rng: np.c_[opposites(rng, 1).round(1), rng.uniform(0, 0.01, (ROWS, 5))],
        opposites,
        lambda rng: rng.permuted(np.tile(np.arange(1, 8), (ROWS, 1)), axis=1),
    ],
    ids=["amounts", "near 100 in all", "near 90", "four shares", "two and small numbers", "opposites", "rankings"],
)
def test_other_numbers_are_left_alone(draw):
    assert prepare(pd.DataFrame(draw(np.random.default_rng(0))).add_prefix("v"), Settings()).shares is None


def test_a_saved_run_predicts_from_new_shares(tmp_path):
    shares, others = abundances()
    frame = shares.join(others)
    result = bfviz.fit(frame[:400], updates=100_000)
    result.save(tmp_path / "run.bfviz")
    predicted = bfviz.open_run(tmp_path / "run.bfviz").predict(frame[400:], target="age").predicted
    assert predicted.equals(result.predict(frame[400:], target="age").predicted)
    assert np.corrcoef(predicted, frame.age[400:])[0, 1] > 0.35
    assert "shares of one whole" in result.methods()
    with pytest.raises(bfviz.InputError, match="total is measured on shares"):
        result.predict(frame[["t4", "sex"]], target="age")
