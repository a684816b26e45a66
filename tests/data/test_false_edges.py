"""Nothing about the form of a file may turn into a finding, and real dependence must survive preparation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bfviz import fit, load

pytestmark = pytest.mark.slow

TABLES = {"model": "graph", "scale": 2, "data_type": "categorical"}
WAYS = [TABLES, {}]  # the dissertation's tables of levels, and the defaults
in_both_ways = pytest.mark.parametrize("way", WAYS, ids=["tables", "defaults"])
WEST = "data/expression/west2001_intensity.csv.gz"


def edges(data, above=0.5, updates=400_000, **options):
    found = fit(data, updates=updates, chains=2, **options).edges
    return {frozenset(pair) for pair in found[found["probability"] > above][["source", "target"]].to_numpy().tolist()}


def pairs(*names):
    return set(map(frozenset, names))


def shuffled(data):
    rng = np.random.default_rng(0)
    return replace(
        data, frame=pd.DataFrame({name: rng.permutation(cells) for name, cells in data.frame.items()}, data.frame.index)
    )


def hundred(data):
    return np.random.default_rng(0).permutation(data.frame.columns)[:100]


@pytest.mark.parametrize(
    "name",
    [
        "expression/west2001_intensity.csv.gz",
        "expression/golub_72.csv.gz",
        "formats/GSE14520-GPL571_series_matrix.txt",
        "formats/cbioportal_style_duplicates.txt",
        "formats/featurecounts_yeast.txt",
        "formats/leukemia_hgu95av2.gct",
        "formats/mice_protein.xlsx",
        "formats/pbmc68k_reduced.h5ad",
        "formats/r_write_csv2.csv",
        "snp/asthma.csv",
        "snp/penncath_cad.bed",
        "snp/hapmap_exome_chr22.vcf.gz",
        "tables/bfi.csv",
        "tables/czech_autoworkers.csv",
        "tables/mushroom.csv.gz",
        "tables/sachs_continuous.tsv",
    ],
)
def test_a_shuffled_real_file(shared, name):
    data = shuffled(load(shared / "data" / name))
    for way in WAYS:
        assert len(edges(data, variables=hundred(data), **way)) <= 2


def test_probes_at_the_ceiling_and_at_the_floor(shared):
    data = shuffled(load(shared / WEST))
    at_floor = (data.frame == 100).sum()
    lowest, half_low = (at_floor[at_floor < most].nlargest(100).index for most in (49, 25))
    for probes in ((data.frame == 16_000).sum().nlargest(100).index, half_low, lowest):
        for way in WAYS:
            assert len(edges(data, variables=probes, **way)) <= 2


@pytest.mark.parametrize("samples, log_mean", [(60, 4), (300, 0), (1000, 3)], ids=["deep", "sparse", "many"])
def test_counts_that_differ_only_in_depth(samples, log_mean):
    rng = np.random.default_rng(0)
    data = load(pd.DataFrame(rng.poisson(rng.lognormal(log_mean, 1.5, 2000) * rng.lognormal(0, 0.6, (samples, 1)))))
    for way in WAYS:
        assert len(edges(data, variables=hundred(data), **way)) <= 2
    assert len(edges(data, variables=hundred(data), rank_samples=False, **TABLES)) > 30


@in_both_ways
def test_esr1_with_gata3(shared, way):
    data, pair = load(shared / WEST), ["ESR1", "GATA3|X58072_at"]
    assert frozenset(pair) in edges(data, 0.9, variables=[*pair, *hundred(data)[:28]], **way)


@pytest.mark.parametrize("rows", [300, 1000, 5000])
def test_a_gaussian_tree_cut_into_levels(rows):
    rng = np.random.default_rng(0)
    values, tree = rng.normal(size=(30, rows)), [(str((child - 1) // 2), str(child)) for child in range(1, 30)]
    for parent, child in tree:
        values[int(child)] = 0.6 * values[int(parent)] + 0.8 * values[int(child)]
    found = edges(pd.DataFrame(values.T), updates=2_000_000, **TABLES)
    assert len(found - pairs(*tree)) <= 2 and len(found & pairs(*tree)) >= 27


@pytest.mark.parametrize("link", [lambda x: 1.5 * x, lambda x: 2 * np.abs(x), lambda x: 9.0 * (x > 0.3)])
def test_many_rows_do_not_link_the_neighbours_of_a_cut_number(link):
    values = np.random.default_rng(0).normal(size=(6, 60_000))
    values[1:4] += link(values[0])
    values[3] = values[3] > 1
    values[1, ::20] = np.nan
    frame = pd.DataFrame(values.T, columns=list("abcdef"))
    assert edges(frame, **TABLES) == pairs("ab", "ac", "ad") < edges(frame, levels=4, **TABLES)


def test_a_real_triangle_keeps_its_four_levels():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 4)) @ (np.eye(4) + 0.15), columns=list("abcd"))
    result = fit(frame.iloc[:, :3], updates=20_000, **TABLES)
    assert result.data.levels.tolist() == [4, 4, 4] and (result.edges.probability > 0.9).sum() == 3


@pytest.mark.parametrize("code", [-99, -9, 99, 999])
def test_people_who_skip_many_questions(code):
    rng = np.random.default_rng(0)
    answers = pd.DataFrame(rng.integers(1, 6, (800, 8)))
    skipped = (rng.random((800, 1)) < 0.15) & (rng.random((800, 8)) < 0.9)
    assert not edges(answers.mask(skipped, code))
    assert edges(answers.mask(skipped, code), missing_values=["NA"])


@pytest.mark.parametrize("title", ["patient_id", "record_id", "USUBJID", "PATNO", "mrn", "eid"])
def test_repeated_visits(title):
    rng = np.random.default_rng(0)
    visits = pd.DataFrame(np.repeat(rng.normal(size=(60, 10)), 8, axis=0) + rng.normal(0, 0.4, (480, 10)))
    visits.insert(0, title, np.repeat(rng.permutation(60), 8))
    assert len(edges(visits)) <= 1 < len(edges(visits, group="none"))


@pytest.mark.parametrize("model", ["graph", "dag"])
@pytest.mark.parametrize(("rows", "columns"), [(10, 100), (12, 100), (14, 300)])
def test_variables_that_split_few_rows_alike_by_chance(rows, columns, model):
    assert not edges(
        pd.DataFrame(np.random.default_rng(rows).normal(size=(rows, columns))), **TABLES | {"model": model}
    )


@in_both_ways
@pytest.mark.parametrize("levels", [2, 5, 10**6])
def test_identical_columns(way, levels):
    frame = pd.DataFrame(np.random.default_rng(0).integers(levels, size=(200, 4)), columns=list("abcd"))
    assert edges(frame.assign(e=frame["a"]), **way) == pairs("ae")


@pytest.mark.parametrize("amount", [lambda rng: 1, lambda rng: rng.lognormal(size=(300, 40))], ids=["rare", "zeros"])
def test_columns_that_are_mostly_zero(amount):
    rng = np.random.default_rng(0)
    assert not edges(pd.DataFrame((rng.random((300, 40)) < 0.04) * amount(rng)))


def test_a_batch_that_is_adjusted_for():
    rng = np.random.default_rng(0)
    batch = rng.integers(6, size=400)
    frame = pd.DataFrame(rng.normal(size=(400, 10)) + rng.normal(0, 2, (6, 1))[batch])
    assert not edges(frame.assign(run=batch), adjust_for="run") and len(edges(frame)) > 10


def test_frequencies_give_the_posterior_of_the_long_form(shared):
    long, short = (
        fit(shared / f"data/tables/czech_autoworkers{form}.csv", updates=2_000_000, **TABLES) for form in ("", "_freq")
    )
    names = dict(zip(short.data.names, long.data.names, strict=True))
    one, other = (
        {frozenset(names.get(name, name) for name in (a, b)): p for a, b, p in result.edges.iloc[:, :3].to_numpy()}
        for result in (long, short)
    )
    assert short.log_posterior == pytest.approx(long.log_posterior)
    assert max(abs(one.get(pair, 0) - other.get(pair, 0)) for pair in one | other) < 0.03


@in_both_ways
def test_columns_that_are_missing_together(way):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1000, 8)))
    frame.loc[rng.random(1000) < 0.4, :3] = np.nan
    assert not edges(frame, **way)
    assert not way or edges(frame, missing="level", **way)


@in_both_ways
def test_a_chain_whose_middle_is_often_missing(way):
    rng = np.random.default_rng(0)
    a, b, c = np.logical_xor.accumulate(rng.random((3, 1000)) < [[0.5], [0.05], [0.05]]).astype(float)
    b[rng.random(1000) < 0.3] = np.nan
    assert edges(pd.DataFrame({"a": a, "b": b, "c": c}), **way) == pairs("ab", "bc")


def test_shuffled_mice(shared):
    frame, rng = load(shared / "data/formats/mice_protein.xlsx").frame, np.random.default_rng(0)
    mice = frame.iloc[:, :77].apply(lambda cells: rng.permutation(cells.to_numpy().reshape(72, 15)).ravel())
    assert len(edges(mice)) <= 2 and len(edges(mice, group="MouseID")) <= 2
    assert len(edges(mice, group="none")) > 30


@pytest.mark.parametrize(("rows", "columns"), [(4, 30), (5, 30), (6, 200)])
def test_variables_in_the_same_order_by_chance_get_no_certain_edge(rows, columns):
    noise = pd.DataFrame(np.random.default_rng(rows).normal(size=(rows, columns)))
    result = fit(noise, data_type="gaussian", updates=100_000)
    assert (result.edges.probability < 0.9).all()


@pytest.mark.parametrize("levels", [20, 90])
def test_a_copy_with_many_levels_gets_its_edge_or_a_note(levels):
    towns = np.random.default_rng(1).integers(levels, size=2000).astype(str).astype(object) + " town"
    result = fit(pd.DataFrame({"born": towns, "lives": towns}), updates=10_000, **TABLES)
    assert (result.edges.probability > 0.5).any() != any("no edge to each other" in note for note in result.notes)


@pytest.mark.parametrize("way", [*WAYS, {"model": "dag"}], ids=["tables", "defaults", "dag"])
def test_the_best_of_many_noise_variables_get_no_edge(way):
    values = np.random.default_rng(0).normal(size=(200, 2001))
    values[:, 0] += values[:, 1]
    frame = pd.DataFrame(values)
    assert edges(frame, associated_with="0", variables=10, **way) == pairs("01")


def test_a_required_edge_outranks_the_bar_on_chance_associations():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 500)))
    options = {"associated_with": "0", "variables": 5, "model": "pairwise"}
    pair = fit(frame, updates=1000, **options).data.barred[0]
    assert edges(frame, required=[pair], **options) == {frozenset(pair)}
