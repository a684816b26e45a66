"""Single-cell matrices that stay sparse until their genes are chosen."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import bfviz
from bfviz import InputError, Settings, load
from bfviz.data import new_samples, prepare
from bfviz.data.sparse import USUAL_GENES
from bfviz.io import matrices
from bfviz.notes import findings

CELLS, GENES = 1500, 1200
PAIRS = {frozenset((f"g{i}", f"g{i + 1}")) for i in (0, 2, 4)}


def simulate():
    """Cells of very unequal depth. Only three pairs of genes go together, and the first of them with the kind."""
    rng = np.random.default_rng(0)
    means = rng.lognormal(-2.5, 1.8, GENES) * rng.lognormal(0, 0.7, (CELLS, 1))
    states = rng.normal(size=(CELLS, 3))
    means[:, :6] = means.mean(axis=1, keepdims=True) * 3 * np.exp(np.repeat(states, 2, axis=1))
    about = pd.DataFrame({"cell": [f"c{i}" for i in range(CELLS)], "kind": np.where(states[:, 0] > 0, "T", "B")})
    return rng.poisson(means), about


COUNTS, ABOUT = simulate()
NAMES = [f"g{i}" for i in range(GENES)]


def cells(values=COUNTS):
    """As the readers of single-cell files give them."""
    return matrices.from_matrix(sparse.csr_array(values, dtype=float), ABOUT["cell"], NAMES, (), [])


@pytest.fixture(autouse=True)
def everything_is_large(monkeypatch):
    monkeypatch.setattr(matrices, "MOST_DENSE", 0)


def edges(data, **options):
    found = bfviz.fit(data, seed=1, **options).edges.query("probability > 0.5")
    return {frozenset(pair) for pair in zip(found.source, found.target, strict=True)}


@pytest.mark.slow
def test_the_frame_holds_the_counts_and_never_their_zeros(tmp_path):
    io.mmwrite(tmp_path / "matrix.mtx", sparse.coo_matrix(COUNTS.T))
    prepare(cells(), Settings(variables=10))  # so that no import is measured
    tracemalloc.start()
    prepare(data := load(tmp_path), Settings(variables=10))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < COUNTS.size * 12  # A dense copy, and the one that preparing makes, would take 16.
    np.testing.assert_array_equal(data.frame.to_numpy(), COUNTS)


@pytest.mark.slow
@pytest.mark.parametrize("logged", [False, True])
def test_depth_makes_no_edge(logged):
    values = np.log1p(1e4 * COUNTS / COUNTS.sum(axis=1, keepdims=True)) if logged else COUNTS
    assert edges(cells(values), variables=30, model="pairwise") == PAIRS


@pytest.mark.slow
def test_nor_does_it_in_a_small_file_of_normalised_cells():
    logged = pd.DataFrame(np.log1p(1e4 * COUNTS / COUNTS.sum(axis=1, keepdims=True))).add_prefix("g")
    assert edges(logged, variables=30, model="pairwise") == PAIRS


def test_bulk_samples_with_some_zeros_are_still_ranked():
    bulk = pd.DataFrame(COUNTS.reshape(300, 5, GENES).sum(axis=1).T * 0.37)
    assert prepare(load(bulk, samples="columns"), Settings(variables=5)).ranking


@pytest.mark.slow
def test_the_most_abundant_genes_share_no_error_of_the_depth():
    rng = np.random.default_rng(0)
    means = np.r_[np.full(10, 40), np.full(GENES - 10, 0.4)] * rng.lognormal(0, 0.4, (4000, 1))
    frame = pd.DataFrame.sparse.from_spmatrix(sparse.csr_array(rng.poisson(means)))
    assert not edges(frame, variables=list("0123456789"), model="pairwise")


@pytest.mark.slow
def test_it_would_if_it_were_not_held_fixed():
    assert len(edges(cells(), variables=30, model="pairwise", rank_samples=False) - PAIRS) > 10


@pytest.mark.slow
def test_tables_get_counts_of_one_depth():
    assert edges(cells(), variables=30, model="graph", data_type="categorical") == PAIRS


def test_genes_are_chosen_by_name_association_or_within_rows():
    data = load(cells().frame, annotations=ABOUT)

    def chosen(**options):
        return set(prepare(data, Settings(model="pairwise", **options)).names)

    assert chosen(variables=["g7", "G2", "kind"]) == {"g7", "g2", "kind"}
    assert chosen(associated_with="kind", variables=2) == {"kind", "g0", "g1"}
    assert chosen(associated_with="g4", variables=2) == {"kind", "g4", "g5"}
    assert chosen(variables=4, where={"kind": "B"}) == {"g2", "g3", "g4", "g5"}
    with pytest.raises(InputError, match="associated_with"):
        chosen(associated_with="g")
    (note,) = findings(prepare(data, Settings(model="pairwise")).notes)
    assert f"took the {USUAL_GENES}" in note and "variables" in note.options


@pytest.mark.parametrize("dense", [False, True])
def test_new_cells_get_the_depth_of_the_fitted_ones(dense):
    fitted = prepare(data := cells(), Settings(model="pairwise", variables=6))
    new = load(data.frame[:40].sparse.to_dense()) if dense else data
    np.testing.assert_allclose(new_samples.encode_covariates(fitted, new)[:, :40], fitted.covariates[:, :40], atol=1e-5)
    scores = new_samples.encode(fitted, new)[0]  # which are interpolated between quantiles
    np.testing.assert_allclose(scores[:, :40], fitted.values[:, :40], atol=0.05)


def droplets(values):
    names = pd.Series([f"c{i}" for i in range(len(values))])
    return matrices.from_matrix(sparse.csr_array(values, dtype=float), names, NAMES, (), [])


def test_empty_droplets_are_dropped_and_shallow_cells_are_not():
    rng = np.random.default_rng(1)
    raw = droplets(np.vstack([4 * COUNTS[:500], rng.poisson(COUNTS.mean(axis=0) / 100, (3000, GENES))]))
    data = prepare(raw, Settings(variables=10))
    undo = next(note.options for note in findings(data.notes) if note.kind == "empty_droplets")
    assert 400 < data.n <= 500 and prepare(raw, Settings(variables=10, **undo)).n == 3500
    assert prepare(droplets(rng.binomial(COUNTS, 0.1)), Settings(variables=10)).n == CELLS


def test_the_choice_by_association_pays_for_all_the_genes():
    data = prepare(cells(), Settings(associated_with="g0", variables=6))
    assert {b for a, b in data.barred if a == "g0"} == set(data.names) - {"g0", "g1"}
    assert f"among {GENES - 1:,}" in next(note.fact for note in data.notes if note.kind == "by_chance")
