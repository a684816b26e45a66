"""Rows in groups: replicates, visits, diaries and clusters."""

import numpy as np
import pandas as pd
import pytest

from bfviz import InputError, load
from tests.data.helpers import automatic, drifting, linked, noise, note, statistics, undone


def diary(people=40, days=30, memory=0.0):
    """n0 goes with n1 within people, n2 with n3 between them, and n4 with their sex."""
    rng, person = np.random.default_rng(1), np.repeat(np.arange(people), days)
    frame, traits, sex = drifting(people * days, 8, memory), rng.normal(size=(people, 8)), np.arange(people) % 2
    frame["n1"] += 0.5 * frame["n0"]
    traits[:, 3] = traits[:, 2] + 0.2 * traits[:, 3]
    traits[:, 4] += 4 * sex
    return (frame + 2 * traits[person]).assign(id=person, day=np.tile(np.arange(days), people), sex=sex[person])


@pytest.mark.parametrize("days, memory", [(4, 0), (30, 0), (30, 0.7)])
def test_visits_give_links_within_and_between_subjects(days, memory):
    frame = diary(300, days, memory)
    data = automatic(frame.sample(frac=0.9, random_state=0).sort_values("day"))
    found = statistics(data).drop("sex", level=1)
    assert data.transformed == "both" and set(found.index[found > 20]) == {("n0", "n1"), ("n2", "n3")}
    assert statistics(data)["n4", "sex"] > 100 and undone(frame, data, "visits").n == len(frame)
    assert automatic(frame, repeats="merge").n == 300


@pytest.mark.parametrize(
    "named",
    [
        lambda frame: frame.rename(columns={"id": "Proband"}),
        lambda frame: frame.drop(columns="day").rename(columns={"id": "school_id"}),
        lambda frame: frame.set_axis([f"P{i}_d{day}" for i, day in frame[["id", "day"]].values]).iloc[:, :8],
        lambda frame: noise(len(frame), 25, seed=2).add_prefix("other_").join(frame),
    ],
    ids=["any title", "clusters", "in the rows' names", "in a late column"],
)
def test_subjects_are_found_by_the_shape_of_the_table(named):
    data = automatic(load(named(diary(60, 6).drop(columns="sex")), samples="rows"))
    assert data.transformed == "both" and linked(data) == {("n0", "n1"), ("n2", "n3")}


def clustered(groups, size, spread=1.0):
    """Shuffled rows in which n0 goes with n1, and the group of each."""
    group = np.random.default_rng(1).permutation(groups * size) % groups
    frame = noise(groups * size, 8).assign(n1=lambda f: f.n0 + f.n1)
    return frame + spread * noise(groups, 8, seed=2).to_numpy()[group], group


@pytest.mark.parametrize(
    "title, groups, size, spread",
    [("school_id", 30, 20, 1), ("id", 12, 100, 1), ("school", 30, 20, 1), ("practice_id", 30, 60, 0.35)],
)
def test_groups_are_found_in_any_column_and_order(title, groups, size, spread):
    frame, group = clustered(groups, size, spread)
    data = automatic(frame.assign(**{title: group}))
    assert data.transformed == "both" and linked(data) == {("n0", "n1")}


def test_groups_with_too_many_names_for_a_variable():
    frame, group = clustered(150, 20, 2)
    data = automatic(frame.assign(place=[f"Town {each}" for each in group]))
    assert linked(data) == {("n0", "n1")} < linked(undone(frame, data, "visits"))


def test_a_few_subjects_with_several_rows_among_many_with_one():
    subject = np.r_[np.arange(300), np.repeat(np.arange(9), 6)]
    frame = noise(300, 6).iloc[subject].reset_index(drop=True) + noise(len(subject), 6, seed=1) / 5
    assert automatic(frame.assign(id=subject)).n == 300


@pytest.mark.parametrize("seed", range(5))
def test_years_of_school_and_the_size_of_a_family_are_quantities(seed):
    count = np.random.default_rng(seed).poisson(8, 600)
    frame = noise(600, 5, seed) + np.sqrt(count)[:, None]
    for title in ("school", "family"):
        assert title in automatic(frame.assign(**{title: count})).names


def test_names_that_are_made_from_other_columns_are_no_groups():
    signs = 1 * (noise(1500, 8) > 0)
    assert not automatic(signs.assign(pattern=signs.map("ny".__getitem__).sum(axis=1))).transformed


def test_a_variable_that_the_file_is_sorted_by_names_no_subject():
    rng = np.random.default_rng(1)
    age, site = np.sort(rng.integers(20, 60, 600)), np.repeat(np.arange(12), 50)
    frame = (noise(600, 5) + age[:, None] / 10).assign(age=age, site_id=site, year=rng.integers(2000, 2020, 600))
    assert not automatic(frame).transformed


@pytest.mark.parametrize("stem, count, sort", [("kind ", 10, False), ("T", 12, True), ("T", 30, False)])
def test_numbered_kinds_are_a_variable_and_no_subjects(stem, count, sort):
    kinds = np.random.default_rng(1).integers(count, size=600)
    kinds = np.sort(kinds) if sort else kinds
    frame = noise(600, 3) + kinds[:, None] % 3
    frame.insert(0, "many", [f"{stem}{kind}" for kind in kinds])
    assert automatic(frame).names == list(frame.columns)


def test_two_columns_of_words_are_enough():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"many": [f"kind {k}" for k in rng.integers(10, size=600)], "two": ["a", "b"] * 300})
    data = automatic(frame)
    assert (data.n, list(data.levels)) == (600, [10, 2])


def test_too_few_variables_are_refused_with_what_was_set_aside():
    frame = noise(50, 1).assign(line=range(50), same=1, remark=[f"x{i}y" for i in range(50)])
    with pytest.raises(InputError, match="row numbers: line.*constant value: same.*identifiers: remark"):
        automatic(frame)


def test_numbered_rows_that_hardly_agree_are_not_merged():
    frame = noise(400, 6) + 0.6 * np.repeat(noise(40, 6, seed=1).to_numpy(), 10, axis=0)
    named = frame.rename(index=lambda row: f"s{row // 10}_{row % 10 + 1}")
    assert automatic(load(named, samples="rows")).transformed == "both"


def numbered(subjects, visits, link, stem="S"):
    """Rows named S1_1, S1_2 and so on, which agree closely. `link` joins n0 and n1 within subjects."""
    frame = noise(subjects * visits, 8).assign(n1=lambda f: f.n1 + link * f.n0)
    frame += 3 * np.repeat(noise(subjects, 8, seed=1).to_numpy(), visits, axis=0)
    return frame.assign(sample=[f"{stem}{row // visits}_{row % visits + 1}" for row in frame.index])


def test_a_few_numbered_subjects_are_found_and_conditions_are_not():
    data = automatic(numbered(6, 12, link=1.5))
    assert data.transformed == "within" and linked(data) == {("n0", "n1")}
    assert not note(automatic(numbered(6, 12, link=1.5, stem="dose")), "visits")


def test_rows_named_like_replicates_are_visits_if_some_variables_change_together():
    data = automatic(numbered(40, 4, link=1))
    assert data.transformed == "both" and linked(data) == {("n0", "n1")}
    replicates = numbered(40, 4, link=0)
    assert automatic(replicates).merged
    replicates.iloc[:, :8] += noise(160, 1, seed=2).to_numpy()  # More or less of the sample was loaded.
    assert automatic(replicates).merged


def test_a_covariate_from_the_first_visit_holds_for_the_others_unless_it_changes():
    frame = diary(50, 4)
    frame.loc[frame.day > 0, "sex"] = frame.loc[frame.day > 2, "n7"] = np.nan
    assert automatic(frame, adjust_for="sex").n == 200 and automatic(frame, adjust_for="n7").n == 150


def test_changes_within_subjects_alone():
    data = automatic(diary(), repeats="within", adjust_for="n7")
    assert linked(data) == {("n0", "n1")} and list(data.set_aside) == ["sex"]
    assert automatic(diary(people=4, days=100)).transformed == "within"


def test_technical_replicates_are_merged_and_a_paired_treatment_is_kept():
    frame = noise(60, 4).loc[np.arange(120) // 2].reset_index(names="patient")
    frame.iloc[:, 1:] += noise(120, 4, seed=1) / 4
    assert automatic(frame).merged and automatic(frame.assign(replicate=[1, 2] * 60)).n == 60
    paired = frame.assign(treated=[0, 1] * 60, n0=frame["n0"] + [0, 1] * 60)
    assert statistics(automatic(paired)).idxmax() == ("n0", "treated")


def test_copied_rows_are_merged_unless_they_could_be_chance():
    frame = pd.concat([noise(100, 5)] * 3, ignore_index=True)
    data = automatic(frame)
    assert data.n == 100 and undone(frame, data, "merged").n == 300 and automatic(frame.round()).n == 300
