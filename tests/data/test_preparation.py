import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import rankdata

from bfviz import InputError, Settings, load
from bfviz.data import Dataset, Prepared, prepare
from bfviz.data.coding import mid_ranks


def prepared(data, **options):
    """A dict of columns is given two more, so that it is a table whatever is set aside. Numbers are cut."""
    if isinstance(data, dict):
        frame = pd.DataFrame(data)
        data = frame.assign(even=np.arange(len(frame)) % 2, half=np.arange(len(frame)) < len(frame) / 2)
    return prepare(data, Settings(**{"data_type": "categorical"} | options))


def noted(data, words):
    return any(words in note for note in data.notes)


def expression(genes=1200, samples=30):
    rng = np.random.default_rng(0)
    values = np.exp(rng.normal(6, 1.5, genes) + rng.normal(0, 0.4, (samples, genes)) + rng.normal(0, 0.5, (samples, 1)))
    return pd.DataFrame(values, columns=[f"g{i}" for i in range(genes)])


@pytest.mark.parametrize(
    "cells, labels",
    [
        ([1, 1.0, " 1", "1.0", 2, "2", None], ["1", "2"]),
        ([1, "1.0", "many", "many"], ["1", "many"]),
        (["Yes", "yes", "YES ", "yes", "no", "no"], ["no", "yes"]),
        (["None", "Some", "NA", ""], ["None", "Some"]),
        (["AG", "GA", "AG", "GG", "GG", "AA", "00", "--"], ["GG", "AG", "AA"]),
        (["0/1", "1|0", "0/1", "0/0", "./."], ["0/0", "0/1"]),
        (["AA", "Aa", "aA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["<65", ">65"], ["<65", ">65"]),
        (["AB", "BA"], ["AB", "BA"]),
        (["high", "low", "medium"], ["low", "medium", "high"]),
        ([0.5, 7, 9, 100], ["0.5", "7", "9", "100"]),
    ],
)
def test_levels(cells, labels):
    assert prepared({"x": cells * 6}).labels[0] == labels


def test_a_frame_of_every_dtype():
    frame = pd.DataFrame(
        {
            0: pd.array([1, 2, None] * 8, "Int64"),
            ("a", "b"): pd.array([True, False, None] * 8, "boolean"),
            "size": pd.Categorical(["s", "xl", "m"] * 8, ["s", "m", "l", "xl"], ordered=True),
            "text": pd.array(["u", "v", None] * 8, "string"),
            "when": pd.date_range("2020-01-01", periods=24, freq="MS"),
            "wait": pd.to_timedelta(np.arange(24), "h"),
            "inf": [0.5, 1.5, np.inf] * 8,
            "lists": [[1], [2], [1]] * 8,
        }
    )
    before = frame.copy()
    data = prepared(frame)
    assert data.names == ["0", "a b", "size", "text", "when", "wait", "inf", "lists"]
    assert data.values[:4, :3].tolist() == [[0, 1, -1], [1, 0, -1], [0, 2, 1], [0, 1, -1]]
    assert data.values[4].tolist() == data.values[5].tolist() == [0] * 12 + [1] * 12
    assert data.values[6, :3].tolist() == [0, 1, -1]
    pd.testing.assert_frame_equal(frame, before)


def test_a_categorical_dtype_keeps_its_levels():
    assert prepared({"cluster": pd.Categorical([*range(8)] * 5)}).levels[0] == 8


def test_useless_columns_are_set_aside():
    rows = np.arange(1200)
    data = prepared(
        {
            "same": 1,
            "blank": np.nan,
            "code": [f"k{i}" for i in rows],
            "patient_id": rows,
            "town": [f"t{i % 300}" for i in rows],
        }
    )
    assert data.names == ["even", "half"]
    assert list(data.set_aside) == ["same", "blank", "code", "patient_id", "town"]
    assert all(noted(data, word) for word in ("constant", "no values", "identifiers", "too many levels"))
    with pytest.raises(InputError, match="constant value: a"):
        prepare(pd.DataFrame({"a": [1, 1, 1], "b": [0, 1, 0]}), Settings())


@pytest.mark.parametrize("rows, levels", [(299, 2), (300, 3), (2000, 3), (2001, 4)])
def test_more_rows_get_more_levels(rows, levels):
    counts = np.bincount(prepared({"x": np.random.default_rng(0).normal(size=rows)}).values[0])
    assert len(counts) == levels and np.ptp(counts) <= 1


@pytest.mark.parametrize("rows", [100, 1000, 5000])
def test_mostly_zeros_gives_two_levels(rows):
    values = np.maximum(0, np.arange(rows) + 1.0 - 0.8 * rows)
    assert np.bincount(prepared({"x": values}).values[0]).tolist() == [0.8 * rows, 0.2 * rows]


@given(st.lists(st.one_of(st.integers(0, 6), st.floats(-1e300, 1e300), st.none()), min_size=4), st.integers(2, 6))
def test_coding_keeps_order_and_ties_and_uses_every_level(cells, levels):
    raw = np.array(cells, float)
    data = prepared({"x": raw}, levels=levels)
    assume("x" in data.names)
    codes = data.values[0]
    raw, codes = raw[codes >= 0], codes[codes >= 0]
    assert set(codes) == set(range(data.levels[0])) and len(set(data.labels[0])) == data.levels[0] >= 2
    assert ((raw[:, None] <= raw) <= (codes[:, None] <= codes)).all()


@given(st.lists(st.lists(st.sampled_from([0, 1, 2.5, 7, np.nan]), min_size=5, max_size=5), min_size=1))
def test_ranks_match_scipy(rows):
    values = np.array(rows, float)
    seen = np.maximum(1, np.isfinite(values).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(mid_ranks(values), (rankdata(values, axis=1, nan_policy="omit") - 0.5) / seen)


def test_a_rare_level_is_missing_only_beside_two_commoner_ones():
    data = prepared(
        {"stray": [0] * 9 + [1] * 9 + [7] * 2, "lopsided": [0] * 19 + [1], "fine": [0] * 9 + [1] * 8 + [7] * 3}
    )
    assert data.levels[:3].tolist() == [2, 2, 3] and (data.values[:3] < 0).sum(axis=1).tolist() == [2, 0, 0]
    assert noted(data, "count as missing in stray.")


def test_missing_as_a_level_or_dropped():
    columns = {"x": [0, 1, 0, 1, np.nan] * 4, "tied": [1, 1, 1, 1, 2] * 4}
    level = prepared(columns, missing="level")
    assert level.labels[0] == ["0", "1", "(missing)"] and level.values.min() == 0
    dropped = prepared(columns, missing="drop")
    assert dropped.n == 16 and "tied" in dropped.set_aside


def test_pairs_never_seen_together_are_noted():
    some = [0, 1] * 10
    assert noted(prepared({"a": some + [None] * 20, "b": [None] * 20 + some}), "get no edge: a with b.")


def test_overrides():
    cells = {"a": [1, 2, 3, 4, 5, 6] * 4, "b": [1, 2, 3, 4] * 6, "c": np.arange(24.0), "d": ["u", "v"] * 12}
    data = prepared(cells, columns={"a": "categorical", "b": "continuous", "c": 4, "d": "ignore"})
    assert data.levels[:3].tolist() == [6, 2, 4] and "d" not in data.names
    for columns in ({"e": 2}, {"a": "nominal"}, {"a": 1}, {"d": 3}):
        with pytest.raises(InputError):
            prepared(cells, columns=columns)


def test_gaussian_variables_are_normal_scores():
    skewed = np.random.default_rng(0).lognormal(0, 3, 200)
    data = prepared({"x": skewed, "floor": skewed * (skewed > 5), "town": list("uvwz") * 50}, data_type="gaussian")
    assert data.names == ["x", "floor", "town", "even", "half"] and data.levels.tolist() == [0, 0, 4, 2, 2]
    assert abs(data.values[0].mean()) < 1e-9 and data.values[0].std() == pytest.approx(1, abs=0.01)
    assert (np.argsort(data.values[0]) == np.argsort(skewed)).all()


def test_what_is_ranked():
    def ranked(frame, expression=True):
        return bool(prepared(Dataset(frame, expression=expression)).ranking)

    frame = expression()
    assert ranked(frame) and ranked(frame, expression=False)
    assert not ranked(frame.iloc[:, :999]) and not ranked(frame - frame.mean())
    assert not ranked(frame.div(np.exp(np.log(frame).mean(axis=1)), axis=0), expression=False)
    assert not ranked((frame > frame.median()).astype(int))


def test_ranking_removes_brightness_and_keeps_a_floor_together():
    frame = expression()
    brighter = frame.mul(np.arange(1, 31), axis=0)
    np.testing.assert_array_equal(prepared(frame).values, prepared(brighter).values)
    frame["g0"] = frame["g0"].clip(lower=frame["g0"].quantile(0.7))
    np.testing.assert_array_equal(prepared(frame).values[0], frame["g0"] > frame["g0"].min())


def test_annotations_disturb_neither_ranks_nor_the_choice_of_genes():
    frame = expression().rename(index=str)
    plain = prepared(frame, variables=20)
    income = pd.DataFrame({"income": np.geomspace(1, 1e9, 30)}, frame.index)
    both = prepared(load(frame, annotations=income), variables=20)
    assert both.names == [*plain.names, "income"]
    np.testing.assert_array_equal(both.values[:20], plain.values)


def test_choosing_variables():
    frame = expression(50).rename(columns={"g1": "AFFX-1", "g2": "GATA3|X1_at"})
    frame[["g0", "AFFX-1"]] = np.geomspace(1, 300, 60).reshape(30, 2)
    chosen = prepared(frame, variables=3)
    assert chosen.p == 3 and "g0" in chosen.names and "AFFX-1" not in chosen.names
    named = prepared(frame, variables=["G7", "gata3", "nothing"])
    assert named.names == ["g7", "GATA3|X1_at"] and noted(named, "nothing")
    frame["g9"] = 1 / frame["g5"]
    for data_type in ("categorical", "gaussian"):
        assert prepared(frame, variables=2, associated_with="g5", data_type=data_type).names == ["g5", "g9"]
    with pytest.raises(InputError, match="Did you mean 'g10'"):
        prepared(frame, variables=["g10x", "g5"])


def test_replicates():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(20), 3)
    frame = pd.DataFrame(rng.normal(size=(20, 4))[subject] + rng.normal(0, 0.2, (60, 4)), columns=list("abcd"))
    named = frame.set_axis([f"m{s}_{i % 3}" for i, s in enumerate(subject)])
    means = prepared(frame.groupby(subject).mean()).values
    np.testing.assert_array_equal(prepared(named).values, means)
    np.testing.assert_array_equal(prepared(frame.assign(cage=subject), group="cage").values, means)
    assert prepared(named, group="none").n == prepared(frame.assign(cage=subject)).n == 60
    unlike = prepared(pd.DataFrame(rng.normal(size=(60, 4)), named.index))
    assert unlike.n == 60 and noted(unlike, "group")


@pytest.mark.parametrize("options", [{}, {"missing": "level"}, {"variables": 10}])
def test_a_saved_record_encodes_the_training_rows_as_they_were(options):
    frame = expression().clip(100).assign(town=["u", "v", None] * 10, rs1=["AG", "GG", "GA"] * 10)
    data = prepared(frame, **options)
    again = Prepared.from_record(json.loads(json.dumps(data.record(), allow_nan=False)), data.values)
    np.testing.assert_array_equal(again.encode(frame)[0], data.values)
    np.testing.assert_array_equal(again.encode(frame.iloc[[4], ::-1])[0], data.values[:, [4]])
    with pytest.raises(InputError, match="ranked over"):
        again.encode(frame[data.names[:5]])


def test_new_rows_with_other_spellings_and_unseen_levels():
    data = prepared({"town": ["Rome", "Oslo"] * 6, "rs1": ["AG", "GG", "AA"] * 4, "dose": [1, 2, "max"] * 4})
    values, notes = data.encode(pd.DataFrame({"town": ["ROME", "Bern"], "rs1": ["GA", "?!"], "dose": [2.0, 3.0]}))
    assert values.T.tolist() == [[1, 1, 1, -1, -1], [-1] * 5]
    assert any("even, half" in note for note in notes) and any("not seen" in note for note in notes)


def test_new_genotypes_may_count_the_other_allele():
    frame = pd.DataFrame({"a": [0, 1, 2] * 3, "b": [0, 0, 1] * 3})
    data = prepared(Dataset(frame, alleles={"a": ("G", "A"), "b": ("C", "T")}))
    flipped = Dataset(frame.assign(a=2 - frame["a"]), alleles={"a": ("A", "G"), "b": ("C", "T")})
    np.testing.assert_array_equal(data.encode(flipped)[0], data.values)


@pytest.mark.parametrize("data_type", ["categorical", "gaussian"])
def test_describe(data_type):
    row = prepared({"x": [*range(15), *[None] * 5]}, data_type=data_type).describe().iloc[0]
    assert (row["variable"], row["missing"], sum(row["histogram"])) == ("x", 0.25, 15)


def test_clean_codes_reach_the_engine_unchanged(shared):
    for name in ("alarm1k", "hepar2_5k", "tree1000"):
        path = shared / f"data/benchmarks/{name}.csv.gz"
        np.testing.assert_array_equal(prepared(path).values, pd.read_csv(path).T)


def test_sparse_counts_are_thinned_to_one_depth():
    rng = np.random.default_rng(0)
    depths = np.geomspace(1, 8, 60)
    frame = pd.DataFrame(rng.poisson(rng.lognormal(0, 1, 1200) * depths[:, None]))
    data = prepared(frame)
    assert data.ranking.depth and not prepared(frame, rank_samples=True).ranking.depth
    for values in (data.values, data.encode(frame[::-1])[0]):
        assert np.ptp(values.mean(axis=0)) < 0.12


def test_a_code_for_no_answer_is_missing_in_new_samples_too():
    data = prepared(
        {"mood": [1, 2, 3, 4, 5, 99] * 10, "age": [20, 41, 63, 77, 88, 99] * 10, "z": [-9, -3, 0, 2, 5, 8] * 10}
    )
    assert (data.values[:3] < 0).sum(axis=1).tolist() == [10, 0, 0] and noted(data, "99 to mean no answer in mood.")
    values, notes = data.encode(pd.DataFrame({"MOOD": [99], "Age": [99]}))
    assert values[:2, 0].tolist() == [-1, 1] and not any("not seen" in note for note in notes)


def test_merging_names_what_varies_only_within_a_subject():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.repeat(rng.normal(size=(40, 4)), 2, axis=0) + rng.normal(0, 0.2, (80, 4)))
    frame.insert(0, "treated", rng.permuted(np.tile(["no", "yes"], (40, 1)), axis=1).ravel())
    data = prepared(frame.assign(patient=np.arange(80) // 2))
    assert data.merged and "treated" not in data.names and noted(data, "only within a subject: treated.")


def test_other_identifiers_that_repeat_are_pointed_out_and_not_merged():
    frame = pd.DataFrame(np.repeat(np.random.default_rng(0).normal(size=(20, 3)), 5, axis=0))
    data = prepared(frame.assign(school_id=np.arange(100) // 5))
    assert data.n == 100 and noted(data, "set group='school_id'")


def test_a_small_panel_that_follows_depth_is_pointed_out():
    panel = expression(genes=40)
    raw, scaled = (prepared(load(each.T, samples="columns")) for each in (panel, panel.div(panel.sum(axis=1), axis=0)))
    assert noted(raw, "rise and fall together") and not raw.ranking and not noted(scaled, "rise and fall")


@given(st.integers(0, 10**6), st.sampled_from([0, 0.3, 0.999]))
def test_refining_takes_any_long_table(seed, share):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(5001, 1)) + rng.normal(0, 0.1, (5001, 4))
    values = np.where(rng.random(values.shape) < share, rng.choice([0, np.nan]), values.round(rng.integers(3)))
    data = prepared(dict(enumerate(values.T)), missing=rng.choice(["impute", "level"]))
    assert all(set(row[row >= 0]) == set(range(levels)) for row, levels in zip(data.values, data.levels, strict=True))
