"""Questions that put options in order."""

import numpy as np
import pandas as pd
import pytest

import bfviz
from bfviz.data import prepare
from bfviz.settings import Settings
from tests.data.test_shares import edges

ROWS = 500


def ranks(utilities, prefix):
    return pd.DataFrame((-utilities).argsort(axis=1).argsort(axis=1) + 1).add_prefix(prefix)


def survey(seed=0):
    """Two questions between ratings on the same numbers. Older people like the option a2 more."""
    rng = np.random.default_rng(seed)
    age, first, second = rng.normal(size=ROWS), rng.gumbel(size=(ROWS, 5)), rng.gumbel(size=(ROWS, 7))
    first[:, 2] += 0.6 * age
    ratings = pd.DataFrame(rng.integers(1, 6, (ROWS, 4))).add_prefix("q")
    parts = [ratings[["q0", "q1"]], ranks(first + np.linspace(0, 1, 5), "a"), ranks(second, "b"), ratings[["q2", "q3"]]]
    return pd.concat(parts, axis=1).assign(age=age)


def changed(frame, **options):
    return [list(note.columns) for note in prepare(frame, Settings(**options)).notes if note.kind == "preferences"]


@pytest.mark.parametrize("seed", range(3))
def test_options_are_not_linked_by_their_places(seed):
    assert edges(survey(seed)) == {frozenset(("a2", "age"))}


def test_the_sign_is_that_of_the_rank_and_new_ranks_predict():
    frame = survey()
    frame.loc[:40, ["a0", "a1", "a2", "a3", "a4"]] = np.nan
    result = bfviz.fit(frame[:400], updates=100_000)
    assert result.data.p == frame.shape[1] and result.edges.effect.iloc[0] < -0.2
    assert np.corrcoef(result.predict(frame[400:], target="age").predicted, frame.age[400:])[0, 1] > 0.25
    assert result.predict(frame[400:], target="a2").predicted.between(1, 5).all()


def test_ratings_and_kept_ranks_are_left_alone():
    frame = survey()
    first, second = ([name for name in frame if name[0] == letter and name != "age"] for letter in "ab")
    assert changed(frame) == [first, second]
    assert changed(frame, columns={"a0": "keep"}) == [second]
    assert changed(frame, adjust_for=["b1"]) == [first, second]
    assert not np.isnan(prepare(frame, Settings(columns={"a0": "keep"})).values).any()
    assert not changed(frame.apply(np.random.default_rng(0).permutation))
