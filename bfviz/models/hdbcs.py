"""HdBCS (Dobra et al. 2004): a search over Gaussian directed graphs of many variables."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import TYPE_CHECKING

from bfviz.errors import InputError
from bfviz.models.base import Model
from bfviz.notes import Level, Note

if TYPE_CHECKING:
    from bfviz.data import Prepared
    from bfviz.engine.mcmc.sampler import Sampler
    from bfviz.engine.problem import Problem
    from bfviz.runs.snapshot import Snapshot
    from bfviz.settings import Settings

# By default each start moves a variable about this many times in all, in from 20 to 200 sweeps.
MOVES_PER_START, FEWEST_SWEEPS, MOST_SWEEPS = 200_000, 20, 200


class Hdbcs(Model):
    name = "hdbcs"
    title = "HdBCS search"
    description = "A search for continuous data with thousands of variables. Gives weights, not probabilities."
    options = ("delta", "tau", "max_parents", "epsilon", "odds", "candidates", "starts", "sweeps")
    directed = True
    takes_tables = False
    size_option = "max_parents"

    def size_limits(self, settings: Settings) -> tuple[int, int]:
        return settings.max_parents or 6, 7

    def check(self, settings: Settings) -> None:
        super().check(settings)
        if settings.required or settings.start:
            raise InputError("HdBCS builds its own graphs, so it takes no required or start edges. Use the dag model.")
        if settings.sample_weights:
            raise InputError("HdBCS cannot allow for survey weights. Leave out sample_weights, or leave out model.")

    def data_for(self, data: Prepared, settings: Settings) -> Prepared:
        """Its regressions take one column for each variable, which unordered levels are not."""
        single = data.design.widths == 1
        if single.all():
            return data
        if single.sum() < 2:
            raise InputError("HdBCS needs at least two variables that are numbers or ordered. Leave out model.")
        unordered = [name for name, kept in zip(data.names, single, strict=True) if not kept]
        fact = f"HdBCS takes only numbers and ordered levels, so it left out {', '.join(map(repr, unordered))}."
        note = Note("unordered", fact, unordered, Level.FINDING, "To keep them", {"model": "auto"})
        return replace(data.select(single.nonzero()[0].tolist()), notes=[*data.notes, note])

    def problem(self, plain: Problem, data: Prepared, settings: Settings) -> Problem:
        return replace(plain, limit=min(self.size_limits(settings)[0] + 1, data.n - 1))

    def sampler(self, problem: Problem, data: Prepared, settings: Settings) -> Sampler:
        from bfviz.engine.hdbcs.search import Plan, Search

        options = {spec.name: getattr(settings, spec.name) for spec in fields(Plan)}
        options["sweeps"] = settings.sweeps or min(max(MOVES_PER_START // data.p, FEWEST_SWEEPS), MOST_SWEEPS)
        return Search(problem, Plan(**options))

    def measure(self, settings: Settings) -> str:
        return "weight"

    def describe(self, result: Snapshot) -> str:
        settings, most = result.settings, self.size_limits(result.settings)[0]
        odds = f", each with prior odds {settings.odds:g}" if settings.odds else ""
        return (
            "Gaussian directed acyclic graphs were searched by HdBCS (Dobra et al. 2004), under an inverse-Wishart "
            f"prior with δ = {settings.delta:g} and τ = {settings.tau:g} and at most {most} parents a "
            f"variable{odds} (seed {settings.seed}). Models at least {settings.epsilon:g} times as probable as the "
            "best were averaged, and edges are those of their moral graphs."
        )

    def methods(self, result: Snapshot) -> list[str]:
        meaning = "The values reported are weights over the models that the search found, not posterior probabilities."
        return [self.describe(result), meaning]

    def missing_cells(self, result: Snapshot) -> str:
        return "filled in once"

    def prior_in_words(self, result: Snapshot) -> str:
        return f"δ = {result.settings.delta:g}, τ = {result.settings.tau:g}"

    def caveat(self, settings: Settings, graphs: int) -> str:
        return "These are weights from a search, not posterior probabilities."
