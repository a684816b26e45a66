"""Groups that use a scale differently."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from scipy.stats import nbinom

import bfviz
from benchmarks.simulated import in_groups, normal_rows, ordinal_rows, rated_rows, with_gaps
from bfviz.analysis.latent import latent_partials, latent_scores
from bfviz.analysis.odds import log_odds_ratios
from bfviz.data import prepare

QUICK = {"model": "pairwise", "updates": 30_000}
CHAIN = 0.4 * (np.eye(6, k=1) + np.eye(6, k=-1))
BROKEN = CHAIN * (np.add.outer(range(6), range(6)) != 5)  # without v2 – v3
THRESHOLDS = np.array([[0, -0.6, -2.2, -4.4], [0, -2, -4, -6.3]])
N = 4000


def differing(table, by="arm", **options):
    return bfviz.compare_groups(table, by, **QUICK, **options).differences()[["source", "target"]].values.tolist()


def at_floor(rng, low):
    return rated_rows(CHAIN, N, rng, -1.8 * low)


def at_ceiling_with_gaps(rng, low):
    return with_gaps(rated_rows(CHAIN, N, rng, 1.9 * low, levels=7), 0.15, rng)


def some_items_and_some_binary(rng, low):
    frame = rated_rows(CHAIN, N, rng, low * np.array([-1.8, 0, -1.8, -1.2, 1.8, 0]), levels=5)
    return frame.assign(v1=frame.v1 > 1, v3=frame.v3 > 1)


def equal_couplings(rng, low):
    return ordinal_rows(CHAIN, THRESHOLDS[low], N, rng)


def detection_limit(rng, low):
    return np.exp((normal_rows(CHAIN, N, rng) - 2.6 * low).clip(-1.5))


def extra_zeros(rng, low):
    latent = normal_rows(CHAIN, N, rng)
    return ndtr(latent / latent.std()).apply(nbinom.ppf, args=(2, 0.2)) * (rng.random(latent.shape) > 0.4 * low)


def fewer_reads(rng, low):
    return np.exp(0.7 * normal_rows(CHAIN, N, rng) + 2 - 2.5 * low).apply(rng.poisson)


def driven_by_age(rng, low):
    age = rng.normal(size=N)
    latent = normal_rows(CHAIN, N, rng).add(0.6 * age - 2.4 * low, axis=0)
    return latent.apply(np.digitize, bins=[-0.9, 0, 0.9]).assign(age=age)


@pytest.mark.parametrize(
    "make",
    [
        at_floor,
        at_ceiling_with_gaps,
        some_items_and_some_binary,
        equal_couplings,
        detection_limit,
        extra_zeros,
        fewer_reads,
        driven_by_age,
    ],
)
def test_one_network_does_not_differ_from_itself_at_a_floor(make):
    rng = np.random.default_rng(0)
    table = in_groups(make(rng, 0), make(rng, 1))
    assert differing(table, adjust_for=["age"] * ("age" in table)) == []


@pytest.mark.parametrize("shifts", [(0, -1.5), (-1.5, 0)])
def test_a_real_difference_is_found_whichever_group_is_at_the_floor(shifts):
    rng = np.random.default_rng(0)
    table = in_groups(rated_rows(CHAIN, 1500, rng, shifts[0]), rated_rows(BROKEN, 1500, rng, shifts[1]))
    assert differing(table) == [["v2", "v3"]]


@pytest.mark.parametrize("noisy", [False, True])
def test_a_real_difference_is_found_between_high_and_low_counts(noisy):
    """Counts that are not `noisy` have no Poisson noise to allow for."""
    rng = np.random.default_rng(0)
    rates = [np.exp(0.8 * normal_rows(effects, 1500, rng)) * mean for effects, mean in ((CHAIN, 6), (BROKEN, 0.7))]
    table = in_groups(*(each.apply(rng.poisson if noisy else np.floor) for each in rates))
    assert differing(table)[:1] == [["v2", "v3"]]


def test_the_effects_shown_are_latent_only_if_the_ties_differ():
    rng = np.random.default_rng(0)
    uneven, even = (
        bfviz.compare_groups(in_groups(at_floor(rng, 0), at_floor(rng, low)), "arm", **QUICK) for low in (1, 0)
    )
    link = uneven.edges.set_index(["source", "target"]).loc["v2", "v3"]
    assert link.scale == "latent" and link.low_b < 0.4 < link.high_b and "latent" in uneven.sentence()
    assert set(even.edges.scale) == {"correlation"} and "latent" not in even.sentence()


def test_latent_correlations_have_honest_errors():
    rng, errors = np.random.default_rng(0), []
    for _ in range(100):
        columns = with_gaps(rated_rows(CHAIN, 800, rng, -1.5), 0.1, rng).to_numpy().T
        scores = latent_scores(columns, np.ones(6, bool), np.ones(800))
        effects, information = latent_partials(scores, np.array([[2, 3, 1, 4], [1, 3, 2, -1]]), np.arange(800))
        errors.append((np.arctanh(effects) - np.arctanh([0.4, 0])) * np.sqrt(information))
    assert np.mean(errors, axis=0) == pytest.approx([0, 0], abs=0.3)
    assert np.std(errors, axis=0) == pytest.approx([1, 1], abs=0.2)


def test_odds_ratios_of_ratings_recover_the_couplings_despite_gaps():
    rng = np.random.default_rng(0)
    data = prepare(with_gaps(ordinal_rows(CHAIN, THRESHOLDS[0], N, rng), 0.1, rng), bfviz.Settings(model="pairwise"))
    neighbours = np.array([[1, -1], [0, 2], [1, 3], [2, 4], [3, 5], [4, -1]])
    found = log_odds_ratios(data, neighbours, np.array([[2, 3], [1, 4]]), fill=True)
    assert found.estimate / np.nanstd(data.values[3]) == pytest.approx([0.4, 0], abs=0.06)


def diaries(rng, effects, shift, first):
    """Sixty people with twenty visits each."""
    people = np.arange(1200) // 20
    latent = normal_rows(effects, 1200, rng) + normal_rows(effects, 60, rng).to_numpy()[people]
    ratings = (latent / latent.std() + shift).apply(np.digitize, bins=[-0.7, 0, 0.7])
    return ratings.assign(id=first + people, visit=np.arange(1200) % 20)


@pytest.mark.parametrize(("effects", "shift", "expected"), [(CHAIN, -2, []), (BROKEN, -0.5, [["v2", "v3"]])])
def test_visits_at_a_floor_differ_only_if_their_networks_do(effects, shift, expected):
    rng = np.random.default_rng(0)
    assert differing(in_groups(diaries(rng, CHAIN, 0, 1), diaries(rng, effects, shift, 101))) == expected


def test_the_same_people_before_and_after_keep_their_levels():
    rng = np.random.default_rng(0)
    times = [equal_couplings(rng, low).assign(id=range(N), time=low) for low in (0, 1)]
    table = pd.concat(times, ignore_index=True)
    assert differing(table, by="time", group="id") == []
