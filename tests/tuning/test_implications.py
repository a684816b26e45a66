import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate

from bfviz import InputError, log_bayes_factor
from bfviz.settings import DEFAULT_SCALE
from bfviz.tuning import implications as im

priors = st.sampled_from(list(DEFAULT_SCALE))


@pytest.mark.parametrize(
    ("prior", "probability", "scale"),
    [("mom", 0.05, 0.114), ("mom", 0.01, 0.348), ("imom", 0.05, 0.077), ("imom", 0.01, 0.133)],
)
def test_the_dissertations_scales(prior, probability, scale):
    assert im.scale_from_probability(prior, 0.2, probability) == pytest.approx(scale, abs=5e-4)


@given(priors, st.floats(0.02, 2), st.floats(0.005, 0.9))
def test_a_statement_holds_under_the_density(prior, effect, probability):
    scale = im.scale_from_probability(prior, effect, probability)
    mass = integrate.quad(lambda x: im.prior_density(prior, scale, x), 0, effect)[0]
    assert 2 * mass == pytest.approx(probability, rel=1e-4)


@pytest.mark.parametrize("prior", ["mom", "imom"])
def test_the_density_peaks_at_the_stated_mode(prior):
    effect, height = im.prior_densities({prior: im.scale_from_mode(prior, 0.4)}, 2)[prior]
    assert abs(effect[height.argmax()]) == pytest.approx(0.4, abs=0.02)


@pytest.mark.parametrize("prior", DEFAULT_SCALE)
def test_the_densities_are_those_behind_the_bayes_factors(prior):
    n, z, scale = 50, 6.0, 0.2

    def averaged(effect):
        return im.prior_density(prior, scale, effect) * np.exp(effect * np.sqrt(n * z) - n * effect**2 / 2)

    area = integrate.quad(averaged, -3, 3, points=[0])[0]
    assert np.log(area) == pytest.approx(log_bayes_factor(z, 1, n, prior, scale), abs=1e-5)


@given(priors, st.floats(1e-4, 0.01), st.integers(30, 10**5), st.sampled_from([1, 4, 9]))
def test_a_target_false_positive_rate_is_met(prior, rate, n, df):
    scale = im.scale_from_false_positives(prior, rate, n, df)
    assert im.implications(prior, scale, n, df).false_positive_rate == pytest.approx(rate, rel=1e-4)


@pytest.mark.parametrize("prior", DEFAULT_SCALE)
def test_rates_and_densities_match_simulation(prior):
    rng, scale = np.random.default_rng(1), DEFAULT_SCALE[prior] / 20
    null, real = (
        log_bayes_factor(rng.noncentral_chisquare(4, 100 * 4 * e**2, 20_000), 4, 100, prior, scale) for e in (0, 0.2)
    )
    implied = im.implications(prior, scale, 100, 4, log_odds=1)
    assert implied.false_positive_rate == pytest.approx((null > 1).mean(), abs=0.004)
    assert im.power(implied.z, 100, 4, 0.2) == pytest.approx((real > 1).mean(), abs=0.012)
    x, height = im.sampling_densities({prior: scale}, 100, 4, 0.2)[prior]
    assert np.trapezoid(height, x) == pytest.approx(1, abs=0.01)
    assert np.trapezoid(x * height, x) == pytest.approx(real.mean(), abs=0.1)


def test_weights_count_and_no_edges_give_no_curve():
    x, height = im.density([0, 10], [1, 3])
    assert np.trapezoid(x * height, x) == pytest.approx(7.5, abs=0.1)
    assert len(im.edge_densities(DEFAULT_SCALE, 100, [], [], [])["mom"][0]) == 0


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda: im.scale_from_mode("local", 0.3), "peaks at no effect"),
        (lambda: im.scale_from_probability("mom", 0.2, 1), "under 1"),
        (lambda: im.scale_from_mode("mom", float("nan")), "above 0"),
        (lambda: im.scale_from_false_positives("mom", 0.05, 100, log_odds=8), "lower rate"),
    ],
)
def test_impossible_statements_say_why(ask, cause):
    with pytest.raises(InputError, match=cause):
        ask()
