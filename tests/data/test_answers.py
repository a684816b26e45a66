"""Survey answers: codes for no answer, the order of scales, and what the file or the user states about them."""

import numpy as np
import pandas as pd
import pytest

from bfviz import InputError, load
from bfviz.data import Dataset
from bfviz.io.declared import Declared
from tests.data.helpers import automatic, beside_noise, linked, noise, note, undone

AGREEMENT = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]


def answers(*cells, items=1):
    rng = np.random.default_rng(0)
    return beside_noise(**{f"q{j}": rng.permutation(np.array(cells * 12, object)) for j in range(items)})


@pytest.mark.parametrize(
    "scale, codes",
    [
        ([1, 2], [9]),
        ([1, 2, 3, 4, 5], [7, 8, 9]),
        ([1, 2, 3, 4, 5], [8]),
        ([1, 2, 3, 4, 5, 6, 7], [9]),
        ([1, 2, 3, 4], [-1, -2]),
        ([0, 1, 2, 3], [-1]),
        ([*range(31)], [99]),
        ([1.5, 20.25, 31.0], [-1]),
        (["y", "n"], ["?"]),
        ([1, 2, 3], [".a", ".b"]),
        ([1, 2, 3], ["Don't know", 9]),
        (["yes", "no"], ["Not sure", "Prefer not to say"]),
        (AGREEMENT, ["Don’t know", "Undecided", "-99"]),
        (["1 - low", "2 - high"], ["9 - Refused"]),
        ([1, 2, 3, 4], ["Не знаю", "нет ответа"]),
        (AGREEMENT, ["Haven't tried it"]),
        (["ja", "nein"], ["Weiß nicht", "k.A."]),
        ([1, 2, 3, 4, 5], [55, -666]),
        ([-3, -2, -1, 0, 1, 2, 3], [-9]),
        (["Oslo", "Rome", "Bern"], ["[Not Available]"]),
    ],
)
def test_codes_for_no_answer_are_missing(scale, codes):
    frame = answers(*scale, *codes, items=3)
    data = automatic(frame)
    np.testing.assert_array_equal(np.isnan(data.values[0]), frame["q0"].isin(codes))
    assert data.ordered[0] == ("Oslo" not in scale) and note(data, "no_answer").level
    assert not np.isnan(undone(frame, data, "no_answer").values).any()
    values, notes = data.encode(frame)
    np.testing.assert_array_equal(np.isnan(values), np.isnan(data.values))
    assert not any("not seen" in each for each in notes)


@pytest.mark.parametrize(
    "cells",
    [
        [*range(11)],
        [*range(1, 10)],
        [3, 4, 5, 6, 8],
        [0, 1, 3, 9],
        [-1, 1],
        [-1, 0, 1],
        [-1, 0, 1, 2],
        [-2, -1, 1, 2],
        [-3, -2, -1, 0, 1, 2, 3],
        [*range(96), 99],
        ["Known", "Unknown"],
        [0, 1, 2, 5, 10],
        ["gar nicht", 2, 3, 4, "sehr"],
        [0, 1, 2, "3 oder mehr"],
        ["Strongly disagree", "Disagree", "So-so", "Agree", "Strongly agree"],
        ["-", "+", "++"],
        ["Disagree", "Undecided", "Agree"],
    ],
)
def test_honest_values_stay(cells):
    assert not np.isnan(automatic(answers(*cells, items=3)).values).any()


def test_a_rare_code_follows_the_other_items_and_the_tail_of_a_count_stays():
    frame = beside_noise(a=[1, 2, 3, 9] * 250, b=[1, 2, 3] * 333 + [9], count=[0, 1, 2, 3, 4] * 199 + [1, 1, 9, 9, 9])
    assert np.isnan(automatic(frame).values[:3]).sum(axis=1).tolist() == [250, 1, 0]


def test_a_lone_far_code_is_missing_beside_a_short_scale_alone():
    frame = beside_noise(item=[1, 2, 3] * 33 + [999], visits=[*range(99), 999])
    assert np.isnan(automatic(frame).values[:2]).sum(axis=1).tolist() == [1, 0]


def test_people_who_skip_together_make_no_edge():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(1, 6, (600, 6))).mask(
        (rng.random((600, 1)) < 0.15) & (rng.random((600, 6)) < 0.8), 9
    )
    assert not linked(automatic(frame)) and linked(automatic(frame, missing_codes={"*": []}))


def test_minus_one_beside_no_and_yes_is_a_code_only_if_it_says_nothing():
    rng = np.random.default_rng(0)
    skipped = (rng.random((600, 1)) < 0.15) & (rng.random((600, 6)) < 0.7)
    assert not linked(automatic(pd.DataFrame(rng.integers(2, size=(600, 6))).mask(skipped, -1)))
    votes = np.digitize(rng.normal(size=(600, 1)) + rng.normal(0, 0.7, (600, 6)), [-0.6, 0.6]) - 1
    assert not np.isnan(automatic(pd.DataFrame(votes)).values).any()


@pytest.mark.parametrize("top, codes", [(7, [8, 9]), (8, [9])])
def test_nines_that_touch_the_scale_are_codes_only_if_they_say_nothing(top, codes):
    rng = np.random.default_rng(0)
    skipped = (rng.random((800, 1)) < 0.15) & (rng.random((800, 6)) < 0.7)
    frame = pd.DataFrame(rng.integers(1, top + 1, (800, 6))).mask(skipped, rng.choice(codes, (800, 6)))
    np.testing.assert_array_equal(np.isnan(automatic(frame).values.T), skipped)
    for shift, spread in ((2, 1), (0, np.exp(rng.normal(size=(800, 1))))):  # a common trait; a liking for extremes
        ratings = (5 + shift * rng.normal(size=(800, 1)) + 2 * spread * rng.normal(size=(800, 6))).round().clip(1, 9)
        assert not np.isnan(automatic(pd.DataFrame(ratings)).values).any()


def test_the_answers_show_the_order_of_labels_in_any_language():
    rng, labels = np.random.default_rng(0), ["inte alls", "lite", "måttligt", "ganska mycket", "väldigt mycket"]
    latent = rng.normal(size=(400, 1)) * [1, -1, 1, 1] + rng.normal(size=(400, 4))
    frame = pd.DataFrame(np.array(labels)[np.digitize(latent, [-1.5, -0.5, 0.5, 1.5])]).add_prefix("q")
    data = automatic(frame)
    assert data.labels == [labels] * 4 and data.ordered.all()
    assert not undone(frame, data, "inferred_order").ordered.any()


@pytest.mark.parametrize("loyalty", [0, 0.7])
@pytest.mark.parametrize("parties", [3, 6])
def test_names_that_several_questions_share_get_no_order(loyalty, parties):
    rng, shares = np.random.default_rng(0), np.arange(1, parties + 1) / sum(range(1, parties + 1))
    usual, other = rng.choice(parties, (800, 1), p=shares), rng.choice(parties, (800, 4), p=shares)
    votes = np.array(["red", "green", "blue", "gold", "pink", "teal"])[
        np.where(rng.random((800, 4)) < loyalty, usual, other)
    ]
    assert not automatic(pd.DataFrame(votes)).ordered.any()


def test_a_deletion_among_genes_is_no_code():
    copies = pd.DataFrame(np.random.default_rng(0).choice([-1, 1, 2, 3], (5, 40)), list("abcde"))
    assert not np.isnan(automatic(load(copies, samples="columns")).values).any()


@pytest.mark.parametrize(
    "labels",
    [
        AGREEMENT,
        ["Disagree strongly", "Disagree a little", "Neutral", "Agree a little", "Agree strongly"],
        ["Extremely dissatisfied", "Somewhat dissatisfied", "Somewhat satisfied", "Very satisfied"],
        ["Very inaccurate", "Moderately inaccurate", "Slightly inaccurate", "Slightly accurate", "Very accurate"],
        ["Not at all important", "Not very important", "Fairly important", "Important", "Very important"],
        ["Not at all", "A little bit", "Moderately", "Quite a bit", "Extremely"],
        ["Much worse", "Worse", "About the same", "Better", "Much better"],
        ["Not at all", "Several days", "More than half the days", "Nearly every day"],
        ["Never", "Almost never", "Sometimes", "Fairly often", "Very often"],
        ["None of the time", "A little of the time", "Most of the time", "All of the time"],
        ["Never", "Monthly", "Weekly", "Daily"],
        ["1 - never", "2 - a little", "10 - all day"],
        ["Hate it (1)", "Bear it (2)", "Adore it (3)"],
        ["1 = Not at all", "2", "3", "4 = Very much"],
        ["Not at all", "2", "3", "4", "Extremely"],
        ["Strongly disagree", "2", "Neutral", "4", "Strongly agree"],
        ["Less than 6 months", "6-12 months", "1-2 years", "More than 2 years"],
        ["Never", "Monthly or less", "2-4 times a month", "Twice a week", "Nearly every day"],
        ["Several days", "Nearly every day"],
        ["strongly_disagree", "disagree", "StronglyAgree"],
        ["Do not agree at all", "Do not agree", "Agree", "Fully agree"],
        ["Never true", "Rarely true", "Often true"],
        ["No pain", "Mild pain", "Severe pain"],
        ["Hardly (less than 1 day)", "A bit (1-2 days)", "Loads (5-7 days)"],
        ["Never", "Rarely - 1-2 nights", "Often: most nights"],
        ["Calm=1", "2", "3", "Tense=4"],
        ["a) tiny", "b) big", "c) huge"],
        ["nie", "selten", "oft"],
        ["Nein", "Ja"],
        ["Under 18", "18-24", "25-64", "65+"],
        ["Less than $9,000", "$9,000 to $19,999", "More than $19,999"],
        ["None", "1", "2", "3 or more"],
        ["Stage I", "Stage IIA", "Stage IIB", "Stage IV"],
        ["Unchecked", "Checked"],
        ["Non-smoker", "Smoker"],
        ["normal", "abnormal"],
        ["placebo", "aspirin"],
        ["No", "Yes"],
    ],
    ids=lambda labels: labels[-1],
)
def test_a_scale_keeps_its_order_and_names_its_highest_level(labels):
    data = automatic(answers(*labels))
    assert data.labels[0] == labels and data.ordered[0] and data.higher == [labels[-1], "", ""]
    assert f"{labels[-1]} in q0" in note(data, "higher_levels")


@pytest.mark.parametrize(
    "labels",
    [
        ["red", "green", "blue"],
        ["Site 1", "Site 2", "Site 3"],
        ["500 mg", "1 g", "2 g"],
        ["Site A", "Site D", "Site N"],
        ["1p36", "2q11", "17q21"],
        ["normal", "esophageal", "one-sided"],
        ["01/02/2020", "15/01/2020", "20/03/2019"],
        ["1", "2", "other"],
    ],
    ids=lambda labels: labels[0],
)
def test_names_get_no_order(labels):
    data = automatic(answers(*labels))
    assert not data.ordered[0] and data.higher[0] == ""


def test_numbers_that_name_categories():
    codes = np.random.default_rng(0).integers(1, 16, 300)
    frame = beside_noise(site_code=codes, trust_in_country=codes % 5)
    data = automatic(frame)
    assert data.levels[0] == 15 and data.ordered[:2].tolist() == [False, True]
    assert undone(frame, data, "nominal").ordered.all()


def test_the_user_sets_an_order_and_codes():
    frame = answers("nie", "manchmal", "oft", "egal", "Unknown", items=2).assign(grade=[3, 1, 2] * 20)
    order = {"q*": ["Unknown", "nie", "selten", "Manchmal", "oft"], "grade": ["3", 2, 1.0]}
    data = automatic(frame, order=order, missing_codes={"q*": "egal"})
    assert data.labels[:2] == [["Unknown", "nie", "manchmal", "oft"]] * 2 and data.labels[-1] == ["3", "2", "1"]
    np.testing.assert_array_equal(data.encode(frame)[0][[0, 1, -1]], data.values[[0, 1, -1]])
    with pytest.raises(InputError, match="no place to 'egal' in q0"):
        automatic(frame, order=order)
    with pytest.raises(InputError, match="Did you mean 'grade'"):
        automatic(frame, missing_codes={"grad": [1]})


def test_what_the_file_declares_beats_a_guess():
    cells = [1, 2, 3, 9] * 15
    frame = beside_noise(real=cells, refused=[1, 2, 3, 4] * 15, other=cells, zone=[1, 2, 3] * 20, site=[1, 2, 3] * 20)
    declared = {
        "real": Declared(value_labels={9: "Top marks"}),
        "refused": Declared(value_labels={4: "Refused"}),
        "other": Declared(missing=("8",)),
        "zone": Declared("nominal"),
        "site": Declared("number"),
        "arm": Declared(levels=("west", "east")),
    }
    data = automatic(Dataset(frame.assign(arm=["east", "west"] * 30), declared=declared))
    assert data.levels[:3].tolist() == [4, 3, 4] and data.ordered[3:5].tolist() == [False, True]
    assert data.higher[-1] == "east"


def rated(rows=900, steps=5, style=0.0):
    """Eight questions from 1 up. The first six go together in pairs, and `style` is a liking for the scale's ends."""
    rng = np.random.default_rng(2)
    scores = rng.normal(size=(rows, 8))
    scores[:, 1:6:2] = 0.6 * scores[:, 0:6:2] + 0.8 * scores[:, 1:6:2]
    scores *= rng.lognormal(0, style, (rows, 1))
    return pd.DataFrame(1 + np.digitize(scores, np.linspace(-1.3, 1.3, steps - 1)), columns=list("abcdefgh"))


@pytest.mark.parametrize("steps, code", [(5, 0), (5, 6), (4, 5), (7, 8)])
def test_a_code_that_touches_its_scale_is_told_by_the_related_answers(steps, code):
    rng = np.random.default_rng(3)
    frame = rated(steps=steps).mask((rng.random((900, 1)) < 0.2) & (rng.random((900, 8)) < 0.4), code)
    data = automatic(frame)
    assert set(data.levels) == {steps} and linked(data) == {("a", "b"), ("c", "d"), ("e", "f")}
    assert len(linked(undone(frame, data, "no_answer"))) > 5


def test_an_absent_symptom_stays_an_answer_if_its_people_are_milder_in_the_others():
    rng = np.random.default_rng(0)
    severity, other = (0.6 * rng.normal(size=(2000, 1)) + 0.8 * rng.normal(size=(2000, 8)) for _ in range(2))
    present = 0.6 * severity + 0.8 * other > -0.6
    frame = pd.DataFrame(present * (1 + np.digitize(severity, [-1.3, 0, 1.3]))).add_prefix("symptom")
    assert not np.isnan(automatic(frame).values).any()


def test_another_column_with_the_same_range_keeps_its_end():
    rng = np.random.default_rng(3)
    frame = rated().mask(rng.random((900, 8)) < 0.1, 6).set_axis([f"q{i}" for i in range(8)], axis=1)
    assert automatic(frame.assign(schooling=rng.integers(1, 7, 900))).levels.tolist() == [5] * 8 + [6]


@pytest.mark.parametrize("lowest", [0, 1])
@pytest.mark.parametrize("style", [0, 0.6])
def test_an_honest_scale_keeps_its_ends(lowest, style):
    frame = rated(3000, steps=6, style=style) - 1 + lowest
    assert set(automatic(frame).levels) == {6}


def test_people_who_never_have_any_symptom_keep_their_zeros():
    assert set(automatic((rated(3000, steps=6) - 1).mul(np.arange(3000) % 6 > 0, axis=0)).levels) == {6}


def skipping(frame, code, people=0.2, rate=0.5):
    rng = np.random.default_rng(3)
    return frame.mask((rng.random((len(frame), 1)) < people) & (rng.random(frame.shape) < rate), code)


@pytest.mark.parametrize(
    "frame",
    [
        skipping(rated(150), 6),
        skipping(rated(steps=3), 4),
        skipping(rated(), 6, 0.5, 0.7),
        skipping(rated().apply(lambda cells: np.roll(cells, ord(cells.name))), 0),
    ],
    ids=["few rows", "a short scale", "a common code", "unrelated questions"],
)
def test_a_code_that_touches_its_scale_is_told_by_who_gives_it(frame):
    data = automatic(frame)
    assert linked(data, 10) <= {("a", "b"), ("c", "d"), ("e", "f")}
    assert len(linked(undone(frame, data, "no_answer"), 10)) > 5


def symptoms(absent, severities=None):
    """Ratings from 1 to 4, or 0 where a mask that knows nothing of them says so."""
    return (rated(2000, steps=4) if severities is None else severities).mask(absent, 0)


RNG = np.random.default_rng(4)
GENERAL = 0.7 * RNG.normal(size=(2000, 1)) + 0.7 * RNG.normal(size=(2000, 8))
PAIRED = 0.8 * np.tile(RNG.normal(size=(2000, 4)), 2) + 0.6 * RNG.normal(size=(2000, 8))
MOSTLY_MILD = rated(2000, steps=9).replace(dict(enumerate([1, 1, 1, 1, 2, 2, 3, 3, 4], 1)))


@pytest.mark.parametrize(
    "frame",
    [symptoms(PAIRED > 0.9), symptoms(np.linspace(0.2, 1.4, 8) < GENERAL), symptoms(GENERAL > 0.6, MOSTLY_MILD)],
    ids=["in pairs", "at rates of their own", "falling from 0"],
)
def test_an_absent_symptom_stays_an_answer_though_it_says_nothing_of_severity(frame):
    data = automatic(frame)
    assert set(data.levels) == {5} and not any(each.level for each in data.notes)


def test_a_page_that_does_not_apply_is_no_answer_and_its_zeros_get_a_question():
    skipped = PAIRED[:, :2].repeat(4, axis=1) > np.repeat([0.6, 1.3], 4)
    data = automatic(rated(2000).mask(skipped, 6))
    assert set(data.levels) == {5} and linked(data) == {("a", "b"), ("c", "d"), ("e", "f")}
    data = automatic(frame := symptoms(skipped))
    assert set(data.levels) == {5} and set(undone(frame, data, "possible_code").levels) == {4}


def test_a_common_zero_that_may_be_either_gets_a_question():
    frame = skipping(rated(), 0, 0.5, 0.7)
    data = automatic(frame)
    assert set(data.levels) == {6} and set(undone(frame, data, "possible_code").levels) == {5}


@pytest.mark.parametrize("cuts", [(-2.2, -0.9), (-0.5, 0.5), (0.5, 1, 1.5)])
def test_a_short_honest_scale_keeps_its_top(cuts):
    assert not note(automatic(pd.DataFrame(1 + np.digitize(GENERAL, cuts)).add_prefix("q")), "no_answer")


def test_numbers_that_name_groups_are_told_by_how_others_jump_along_them():
    labs = np.random.default_rng(0).integers(15, size=900)
    data = automatic((noise(900, 6) + noise(15, 6, seed=1).to_numpy()[labs]).assign(lab=labs + 1))
    assert note(data, "nominal").columns == ("lab",) and data.levels[-1] == 15
    assert automatic((noise(900, 6) + np.sin(labs / 3)[:, None]).assign(years=labs + 1)).ordered.all()
