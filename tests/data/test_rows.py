"""Covariates, weights, chosen rows, and rows that are not independent."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from bfviz import InputError, load
from bfviz.data import Prepared
from tests.data.helpers import automatic, linked, noise, note, statistics, undone


@pytest.mark.parametrize("labels", [np.array(list("uvwxyz")), np.array([4, 11, 2, 30, 7, 9])], ids=["words", "numbers"])
def test_a_batch_that_shifts_everything_leaves_no_edge(labels):
    rng = np.random.default_rng(1)
    lot = rng.integers(6, size=600)
    frame = (noise(600, 10) + rng.normal(0, 2, 6)[lot, None]).assign(lot=labels[lot])
    data = automatic(frame, adjust_for="lot")
    assert data.adjusted_for == ["lot"] and "lot" not in data.names and not data.discrete and not linked(data)
    assert len(linked(automatic(frame.drop(columns="lot")))) == 45


@pytest.mark.parametrize("curve", [lambda u: u, np.square, lambda u: np.sin(3 * u), lambda u: u > 0.3])
def test_a_curved_effect_of_a_number_leaves_no_edge_and_a_real_one_stays(curve):
    age = np.random.default_rng(1).uniform(18, 80, 3000)
    frame = noise(3000, 8) + 2 * curve((age[:, None] - 50) / 18)
    frame["n1"] += 0.3 * noise(3000, 8)["n0"]
    assert linked(automatic(frame.assign(age=age), adjust_for=["age"])) == {("n0", "n1")}


def test_covariates_outside_the_variables_in_annotations_and_in_new_samples():
    rng = np.random.default_rng(1)
    frame = noise(100, 6).rename(index="s{}".format)
    about = pd.DataFrame({"age": rng.normal(50, 9, 100), "sex": rng.choice(["f", "m"], 100)}, frame.index)
    data = automatic(load(frame, annotations=about), variables=["n0", "n1"], adjust_for=["age", "sex", "n5"])
    again = Prepared.from_record(json.loads(json.dumps(data.record(), allow_nan=False)), **data.arrays())
    assert again.names == ["n0", "n1"] and again.adjusted_for == ["age", "sex", "n5"]
    np.testing.assert_allclose(again.encode_covariates(frame.join(about)[:3]), data.covariates[:, :3], atol=1e-12)
    assert not again.encode_covariates(frame[["n0"]]).any()


def test_rows_that_lack_a_covariate_are_dropped_and_what_it_determines_is_set_aside():
    town = pd.Series(["Oslo", "Rome", "Pisa", None] * 25)
    data = automatic(noise(100).assign(town=town, north=town == "Oslo"), adjust_for="town")
    assert data.n == 75 and note(data, "rows_lacking").level and list(data.set_aside) == ["north"]


def test_the_most_associated_variables_are_chosen_given_the_covariates():
    rng = np.random.default_rng(1)
    frame, kind, age = noise(300, 20), rng.integers(3, size=300), rng.normal(size=300)
    frame["n3"] += kind == 1
    frame["n7"] += 3 * age
    frame = frame.assign(
        kind=np.array(["u", "v", "w"])[kind], age=age, y=age + 0.5 * frame["n9"] + rng.normal(size=300)
    )
    assert automatic(frame, associated_with="kind", variables=2).names == ["kind", "n3"]
    assert automatic(frame, associated_with="y", variables=2, adjust_for="age").names == ["y", "n9"]


def test_variables_that_chance_associates_with_the_target_are_barred_from_it():
    frame = noise(200, 1000).assign(y=lambda f: f.n0 + f.n1 + noise(200, 1, seed=1).n0)
    data = automatic(frame, associated_with="y", variables=10)
    assert {b for a, b in data.barred if a == "y"} == set(data.names) - {"y", "n0", "n1"}
    assert not automatic(frame.iloc[:, -15:], associated_with="y", variables=10).barred


@pytest.mark.parametrize("data_type", ["auto", "categorical"])
def test_where_keeps_some_rows(data_type):
    frame = noise(120).assign(town=["Oslo", "Rome", "Bern"] * 40, dose=[0, 5] * 60, ill=np.arange(120) < 60)
    data = automatic(frame, where={"town": ["oslo", "Rome"], "dose": "5", "ill": True}, data_type=data_type)
    assert data.n == 20 and data.names == ["n0", "n1", "town"] and data.labels[2] == ["Oslo", "Rome"]


def test_weights_undo_a_biased_sample_and_count_for_fewer_rows():
    frame = noise(8000, 3)
    chance = np.where((frame.n0 > 0) == (frame.n1 > 0), 0.8, 0.2)
    frame = frame.assign(survey_weight=1 / chance)[np.random.default_rng(1).random(8000) < chance]
    weighted, weights = automatic(frame), frame["survey_weight"]
    plain = undone(frame, weighted, "guessed_weights")
    assert ("n0", "n1") in linked(plain) and not linked(weighted) and weighted.p == 3
    assert weighted.design.n == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_weights_are_known_by_a_mean_of_one_and_the_final_ones_are_taken():
    first, more = np.exp(noise(300, seed=1).to_numpy().T / 3)
    assert automatic(noise(300).assign(weight=first / first.mean())).weighted_by == "weight"
    frame = noise(300).assign(dweight=first, pspwght=first * more)
    data = automatic(frame)
    assert (data.weighted_by, data.p) == ("pspwght", 2) and undone(frame, data, "guessed_weights").weights is None
    assert automatic(frame, variables=["n0", "n1"]).weighted_by == "pspwght"
    assert automatic(frame, model="hdbcs").weights is None


def test_a_mass_and_the_weights_of_a_part_of_the_survey_stay_variables():
    mass = np.exp(noise(300, seed=1).n0 / 3)
    data = automatic(noise(300).assign(weight=mass))
    assert data.p == 3 and not any(each.level for each in data.notes)
    for column in ({"final_weight": mass}, {"dweight": mass}, {"survey_weight": mass[:100]}):
        data = automatic(frame := noise(300).assign(**column))
        assert (data.n, data.p) == (300, 3) and undone(frame, data, "unused_weights").weights is not None


@pytest.mark.parametrize(
    "options, words",
    [
        ({"where": {"town": "Pisa"}}, "'Pisa' in town, which holds Oslo, Rome"),
        ({"where": {"town": "Oslo", "w": 2}}, "leaves 0 rows"),
        ({"adjust_for": "twon"}, "Did you mean 'town'"),
        ({"adjust_for": "name"}, "too many to hold fixed"),
        ({"sample_weights": "town"}, "holds text"),
        ({"sample_weights": "n0"}, "negative"),
        ({"adjust_for": "town", "data_type": "categorical"}, "cannot honour adjust_for"),
        ({"sample_weights": "w", "levels": 3}, "cannot honour sample_weights"),
        ({"repeats": "within"}, "Name their column in group"),
    ],
)
def test_a_clear_refusal(options, words):
    frame = noise(40).assign(town=["Oslo", "Rome"] * 20, w=[1, 2] * 20, name=[f"k{i}x" for i in range(40)])
    with pytest.raises(InputError, match=words):
        automatic(frame, **options)


def drifting(rows, columns, memory):
    return noise(rows, columns).apply(lambda shocks: lfilter([1], [1, -memory], shocks))


@pytest.mark.parametrize("memory", [0.6, 0.95, 1])
@pytest.mark.parametrize("dates", ["none", "column", "shuffled", "names"])
def test_a_series_links_only_what_changes_together(memory, dates):
    frame, days = drifting(400, 8, memory), pd.date_range("2023-01-01", periods=400).strftime("%Y-%m-%d")
    frame["n1"] += frame["n0"]
    frame.iloc[::17, 2] = np.nan
    if dates != "none":
        frame = frame.set_axis(days) if dates == "names" else frame.assign(date=days)
    frame = frame.sample(frac=1, random_state=0) if dates == "shuffled" else frame
    data = automatic(frame)
    assert (data.n, data.p, data.transformed) == (400, 8, "series") and linked(data) == {("n0", "n1")}
    assert not note(data, "possible_groups") and not undone(frame, data, "series").transformed


STEPS = np.random.default_rng(1).integers(9, size=300).cumsum()
TIMES = {
    "hours": pd.date_range("2023-01-01", periods=300, freq="h").strftime("%Y-%m-%d %I:%M %p"),
    "quarters": pd.period_range("1940Q1", periods=300, freq="Q").astype(str),
    "months": pd.period_range("1990-01", periods=300, freq="M").astype(str),
    "a spreadsheet's days": 44_000 + STEPS,
    "uneven days": pd.Timestamp("2020-01-01") + pd.to_timedelta(STEPS, "D"),
}


@pytest.mark.parametrize("times", TIMES)
def test_any_times_put_a_shuffled_series_in_order(times):
    frame = drifting(300, 6, 0.9).assign(n1=lambda f: f.n0 + f.n1, visit_date=TIMES[times])
    data = automatic(frame.sample(frac=1, random_state=0))
    assert (data.p, data.transformed) == (6, "series") and linked(data) == {("n0", "n1")}


def test_where_takes_a_date_for_its_whole_day():
    assert automatic(noise(300).assign(when=TIMES["hours"]), where={"when": "2023-01-02"}).n == 24


def test_a_spreadsheets_counts_of_days_are_dates_only_by_their_name():
    frame = noise(300).assign(date=44_927 + np.arange(300) // 10, income=44_927 + STEPS)
    assert note(automatic(frame), "serial_dates").columns == ("date",)
    assert automatic(frame, where={"date": "2023-01-02"}).values.tolist() == automatic(frame[10:20]).values.tolist()


def test_dates_of_birth_make_no_series():
    frame = (noise(300, 6) + STEPS[:, None] / 200).assign(born=TIMES["uneven days"])
    data = automatic(frame.sample(frac=1, random_state=0))
    assert not data.transformed and "born" in data.names


def test_a_series_of_yes_and_no_is_told_from_sorted_rows_and_from_families():
    frame = drifting(400, 8, 0.95) > 0
    data = automatic(frame)
    assert not linked(data) and linked(undone(frame, data, "series"))
    answers = noise(600, 8) > 0.5
    for table in (answers.sort_values(list(answers)), answers.iloc[np.arange(600) // 5]):
        assert not automatic(table.reset_index(drop=True)).transformed


def test_a_shared_trend_or_season_makes_no_edge():
    days = np.arange(365)
    frame = noise(365, 6) + (days / 150 + np.sin(days * 2 * np.pi / 365))[:, None]
    assert not linked(automatic(frame.assign(day=days)))


def test_weekends_and_quick_cycles_make_no_edge():
    days = np.arange(400)
    dates = pd.date_range("2023-01-02", periods=400)
    assert not linked(automatic((noise(400, 6) + 1.5 * (days % 7 > 4)[:, None]).assign(date=dates)))
    assert not linked(automatic(noise(400, 6) + 2 * np.sin(days / 8)[:, None]))
    assert not automatic(noise(400, 6).assign(date=dates)).transformed


@pytest.mark.parametrize(
    "shape", [lambda t, k: t * np.cos(k), lambda t, k: np.sin(t * k / 2 + k)], ids=["line", "wave"]
)
def test_a_slow_drift_with_no_dates_makes_no_edge(shape):
    frame = noise(900, 8).assign(n1=lambda f: f.n0 + f.n1) + shape(np.linspace(-1, 1, 900)[:, None], np.arange(8))
    data = automatic(frame)
    assert linked(data) == {("n0", "n1")} < linked(undone(frame, data, "drift"))
    assert not data.transformed and not data.encode_covariates(frame[:3]).any()


def test_an_order_by_something_that_the_file_lacks_is_no_drift():
    general = noise(900, 1, seed=1).n0.to_numpy()
    related = noise(900, 6) + general[:, None]
    kinds = noise(900, 6) + noise(3, 6, seed=2).to_numpy().repeat(300, axis=0)
    by_total = [frame.iloc[np.argsort(frame.sum(axis=1))] for frame in (noise(900, 6), related)]
    by_outcome = related.iloc[np.argsort(related.sum(axis=1) + 4 * noise(900, 1, seed=3).n0)]
    for frame in (*by_total, by_outcome, kinds):
        data = automatic(frame.reset_index(drop=True))
        asked = note(data, "unnamed_blocks" if frame is kinds else "possible_drift")
        assert not data.adjusted_for and asked.options == {"series": True} and bool(asked.level) == (frame is kinds)


def test_tables_say_that_they_cannot_allow_for_a_series():
    data = automatic(drifting(400, 4, 0.9), data_type="categorical")
    assert not data.transformed and note(data, "series_ignored").options == {"data_type": "auto"}


def test_a_file_that_is_only_sorted_is_left_alone():
    rng = np.random.default_rng(1)
    frame = noise(900, 6) + 2 * rng.normal(size=(900, 1))
    lots = (noise(90, 6) + np.repeat(rng.normal(0, 2, (10, 6)), 9, axis=0)).assign(lot=np.repeat(list("abcdefghij"), 9))
    rounded = frame.round().clip(-2, 2)
    makes = frame + np.repeat(rng.normal(0, 2, (45, 6)), rng.multinomial(900, [1 / 45] * 45), axis=0)
    for table in (makes.round(), frame.sort_values("n0"), rounded.sort_values(list(frame.columns)), lots):
        assert not automatic(table).transformed


@pytest.mark.parametrize("seed", range(4))
def test_a_file_sorted_by_two_scores_that_it_lacks_is_no_series(seed):
    traits = np.random.default_rng(seed).normal(size=(300, 2))
    items = (noise(300, 10, seed=seed + 10) + np.tile(traits, 5)).round().clip(-2, 2)
    order = np.lexsort([items.iloc[:, first::2].sum(axis=1) for first in (1, 0)])
    assert not automatic(items.iloc[order].reset_index(drop=True)).transformed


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


@pytest.mark.slow
def test_no_real_file_loses_a_variable_or_a_row_to_a_guess(shared):
    folder = shared / "data"
    paths = [*folder.glob("benchmarks/*.gz"), *folder.glob("tables/[bcmt]*"), *folder.glob("tables/*.tsv")]
    for path in [*paths, folder / "snp/asthma.csv"]:
        table = load(path)
        data = automatic(table)
        assert set(data.set_aside.values()) <= {"with a constant value"}, path.name
        assert data.n == len(table.frame) and not data.transformed and not len(data.covariates), path.name
        in_blocks = path.name in ("mushroom.csv.gz", "sachs_continuous.tsv")  # of species, and of experiments
        findings = {each.kind for each in data.notes if each.level} - {"frequencies"}
        assert findings == ({"unnamed_blocks"} if in_blocks else set()), path.name
