"""Rows in order: series in time, drift, and files that are only sorted."""

import numpy as np
import pandas as pd
import pytest

from tests.data.helpers import automatic, drifting, linked, noise, note, undone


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
    by_total = [frame.iloc[np.argsort(frame.sum(axis=1))] for frame in (noise(900, 6), related)]
    by_outcome = related.iloc[np.argsort(related.sum(axis=1) + 4 * noise(900, 1, seed=3).n0)]
    for frame in (*by_total, by_outcome):
        data = automatic(frame.reset_index(drop=True))
        asked = note(data, "possible_drift")
        assert not data.adjusted_for and asked.options == {"series": True} and asked.level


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
