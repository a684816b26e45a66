"""A whole model in one file: each pair is tested alone, and is an edge or not whatever the others are."""

from itertools import combinations

import numpy as np
from scipy.special import expit

from bfviz.engine.mcmc.graphs import Graphs
from bfviz.engine.mcmc.sampler import Sampler
from bfviz.engine.mcmc.saving import Saving
from bfviz.engine.mcmc.summary import CliqueTests, EdgeTests, Estimates, Summary, worth_listing
from bfviz.engine.scores.regression_tests import pair_tests
from bfviz.models import Model
from bfviz.priors import log_bayes_factor


class Marginal(Model):
    name = "marginal"
    title = "Pairs alone"
    description = "Tests each pair with nothing held fixed."
    options = ("prior", "scale", "theta")
    takes_tables = False

    def sampler(self, problem, data, settings):
        return Exact(data.design, settings)

    def measure(self, settings):
        return "weight"

    def describe(self, result):
        return "Each pair was tested alone."

    def methods(self, result):
        return [self.describe(result)]


class Clock(Saving):
    SAVED = ("clock",)
    clock = 0


class Exact(Sampler):
    """It has nothing to sample, so its work ends after one step."""

    def __init__(self, design, settings):
        self.design, self.settings, self.lanes = design, settings, [Clock()]
        self.scale = settings.effect_prior.scale

    @property
    def progress(self):
        return float(self.updates > 0)

    def advance(self, updates, executor):
        self.lanes[0].clock += 1

    def summary(self):
        pairs = np.array(list(combinations(range(self.design.p), 2)))
        given = np.full((len(pairs), 1), -1)
        z, df, sign = pair_tests(self.design, pairs, given)
        log_bf = log_bayes_factor(z, df, self.design.n, self.settings.prior, self.scale)
        weight = expit(log_bf - np.log(self.settings.theta or 1))
        listed = worth_listing(weight)
        unmeasured = np.full(len(listed), np.nan)
        edges = Estimates(pairs[listed], weight[listed], weight[listed, None], unmeasured, unmeasured, unmeasured)
        tests = EdgeTests(*(column[listed] for column in (z, df, log_bf, sign, given)))
        best = Graphs([pairs[weight > 0.5]])
        return Summary(edges, tests, edges, CliqueTests(*tests[:3]), best=best, log_posterior=0.0, graphs=best)
