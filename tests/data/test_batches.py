"""Rows in blocks that no column names, and orders that must not pass for those."""

import numpy as np
import pandas as pd
import pytest

import bfviz
from bfviz.data import Dataset, Prepared
from tests.data.helpers import automatic, linked, noise, note, statistics, undone

PAIR = {("n0", "n1")}


def batched(sizes=(150, 400, 100, 250), columns=8, shift=0.8):
    """Noise in which only the first two columns are linked, and each batch shifts every column."""
    frame = noise(sum(sizes), columns).assign(n1=lambda f: f.n0 + f.n1)
    return frame + shift * noise(len(sizes), columns, seed=1).to_numpy().repeat(sizes, axis=0)


def related(rows=900, columns=8):
    return noise(rows, columns) + noise(rows, 1, seed=1).to_numpy()


def in_order(frame, by):
    return frame.sort_values(by, kind="stable").reset_index(drop=True)


BATCHED = {
    "numbers": batched(),
    "ratings": batched().round().clip(-2, 2),
    "yes and no": batched() > 0,
    "gaps": batched().mask(noise(900, 8, seed=2) > 1),
    "many plates": batched([48] * 40),
    "plates far apart": batched([96] * 10, shift=3),
    "numbered rows": batched().assign(id=np.arange(900), name=[f"k{i:03}x" for i in range(900)]),
    "each sorted": batched().assign(age=np.concatenate([np.linspace(20, 70, size) for size in (150, 400, 100, 250)])),
    "sorted afterwards": in_order(batched().assign(sex=noise(900, seed=3).n0 > 0), "sex"),
}


@pytest.mark.parametrize("name", BATCHED)
def test_batches_make_no_edge(name):
    data = automatic(BATCHED[name])
    assert not data.transformed and linked(data) == PAIR < linked(undone(BATCHED[name], data, "unnamed_blocks"))


def test_the_blocks_of_a_long_file_are_found_to_the_row():
    assert "30011, 7, 19990" in note(automatic(batched([30_011, 7, 19_990], shift=3)), "unnamed_blocks")


def test_batches_of_genes_make_no_edge():
    data = automatic(Dataset(batched([30, 25, 35], 60, shift=1), expression=True))
    assert linked(data) == PAIR


def test_batches_of_subjects_with_several_visits_make_no_edge():
    people = np.arange(900) // 3
    frame = batched([75, 60, 90, 75], shift=1.5).iloc[people].reset_index(drop=True) + noise(900, 8, seed=7) / 2
    frame = frame.assign(patient=people + 1, visit=np.arange(900) % 3)
    data = automatic(frame)
    assert data.transformed == "both" and linked(data) == PAIR < linked(undone(frame, data, "unnamed_blocks"))
    unbatched = frame.assign(**(noise(300, 8).iloc[people].reset_index(drop=True) + noise(900, 8, seed=7) / 2))
    assert not automatic(unbatched).adjusted_for


def test_a_treatment_of_whole_plates_keeps_its_edges():
    treated = np.repeat([0, 1, 0, 1], 200)
    frame = batched([100] * 8).assign(treated=treated, n7=noise(800, seed=4).n0 + treated)
    data = automatic(frame)
    assert note(data, "unnamed_blocks") and ("n7", "treated") in linked(data)
    assert statistics(data)["n7", "treated"] > 0.9 * statistics(automatic(frame, series=False))["n7", "treated"]


def test_new_rows_need_no_block_and_a_saved_run_keeps_them():
    frame = batched()
    data = automatic(frame)
    saved = Prepared.from_record(data.record(), **data.arrays())
    assert saved.adjusted_for == data.adjusted_for and np.array_equal(saved.covariates, data.covariates)
    assert np.array_equal(saved.encode_covariates(frame[:2]), np.zeros((3, 2)))


RATINGS = related().round().clip(-2, 2)
KINDS = np.random.default_rng(5).integers(4, size=900)
SORTED = {
    "a number": (related(), "n0", {}),
    "three ratings": (RATINGS, ["n0", "n1", "n2"], {}),
    "a rating and a number": (related().assign(n0=RATINGS.n0), ["n0", "n1"], {}),
    "every column": (related(1500, 25) > 1, [f"n{i}" for i in range(25)], {}),
    "a total": (RATINGS.assign(total=RATINGS.sum(axis=1)), "total", {}),
    "a column left out": (related().assign(band=RATINGS.n0), "band", {"columns": {"band": "ignore"}}),
    "kinds of unequal spread": (
        (related() * np.array([0.2, 3, 0.2, 0.2])[KINDS, None] + KINDS[:, None]).assign(kind=KINDS),
        "kind",
        {},
    ),
}


@pytest.mark.parametrize("name", SORTED)
def test_a_file_sorted_by_its_own_columns_gives_what_the_shuffled_one_does(name):
    frame, by, options = SORTED[name]
    data, shuffled = automatic(in_order(frame, by), **options), automatic(frame, **options)
    assert data.notes == shuffled.notes and not data.adjusted_for and data.discrete == shuffled.discrete
    pd.testing.assert_series_equal(statistics(data), statistics(shuffled))


def test_rare_answers_that_lie_together_by_chance_are_no_block():
    for seed in range(20):
        data = automatic(noise(300, 20, seed) + noise(300, 1, seed + 100).to_numpy() > 3)
        assert data.discrete and not note(data, "possible_blocks") and not note(data, "possible_drift")


def test_an_outcome_that_the_file_lacks_is_not_held_fixed():
    causes = noise(900, 6)
    data = automatic(causes.iloc[np.argsort(causes.sum(axis=1) + noise(900, seed=1).n0 > 0, kind="stable")])
    assert note(data, "possible_blocks").level and not linked(data)


def test_a_catalogue_of_kinds_is_not_held_fixed():
    data = automatic((noise(120, 8) > 0.5).iloc[np.arange(600) // 5].reset_index(drop=True))
    assert data.discrete and data.p == 8


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sachs_continuous.tsv", "sachs_discrete.tsv"])
def test_sachs_experiments_add_no_edge_to_the_consensus(shared, name):
    known = {*map(frozenset, pd.read_csv(shared / "data/tables/sachs_consensus_edges.csv").to_numpy())}
    edges = bfviz.fit(shared / "data/tables" / name, seed=1).edges
    found = {*map(frozenset, edges[edges.probability > 0.5].iloc[:, :2].to_numpy())}
    assert len(found & known) >= 8 and len(found - known) <= 2
