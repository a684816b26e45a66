"""``model="auto"``: the options narrow the choice of model, and the data settle it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from bfviz.errors import InputError
from bfviz.models.base import Model

if TYPE_CHECKING:
    from bfviz.data import Prepared
    from bfviz.engine.mcmc.sampler import Sampler
    from bfviz.engine.problem import Problem
    from bfviz.settings import Settings


class Automatic(Model):
    """Stands for whichever model is chosen.

    Where the options leave several piloted models open, its sampler samples the first of them while it tries the
    others, and then sets its `decision`.
    """

    name = "auto"
    title = "Automatic"
    description = "Chooses the kind of network that predicts your data best."

    def __init__(self, models: Mapping[str, Model]) -> None:
        self._models = models

    def candidates(self, settings: Settings, given: Collection[str] | None = None) -> list[Model]:
        """The models that take the most of the options `given`, which by default are those that were changed."""
        options = set(settings.changed() if given is None else given)
        taken, refusals = {}, []
        for model in self._models.values():
            if model is self:
                continue
            try:
                model.check(settings)
            except InputError as refusal:
                refusals.append(refusal)
                continue
            tables = model.takes_tables and settings.asks_for_tables
            taken[model] = len(options.intersection(model.options)) + tables
        if not taken:
            raise refusals[0]
        best = [model for model, count in taken.items() if count == max(taken.values())]
        return [model for model in best if model.piloted] or best[:1]

    def check(self, settings: Settings) -> None:
        self.candidates(settings)

    def narrowed(self, settings: Settings, given: Collection[str]) -> Model:
        first, *others = self.candidates(settings, given)
        return self if others else first

    def shown_first(self, settings: Settings) -> Model:
        return self.candidates(settings)[0]

    def data_for(self, data: Prepared, settings: Settings) -> Prepared:
        return data

    def sampler(self, problem: Problem, data: Prepared, settings: Settings) -> Sampler:
        from bfviz.models.choosing import Candidate, Choosing

        def candidate(model: Model) -> Candidate:
            scored = model.data_for(data, settings)
            design = problem.design if scored.gaussian else None
            own = model.problem(replace(problem, values=scored.values, design=design), scored, settings)
            return Candidate(model, scored, model.sampler(own, scored, settings))

        undirected, directed = self.candidates(settings)
        if not directed.affordable(directed.data_for(data, settings)):
            return Choosing(candidate(undirected), f"this table is too large to try {directed.in_words} quickly")
        try:
            rival = candidate(directed)
        except InputError:
            return Choosing(candidate(undirected), f"{directed.in_words} cannot meet the constraints")
        return Choosing(candidate(undirected), rival)

    def options_for(self, settings: Settings) -> list[str]:
        return list(dict.fromkeys(name for model in self.candidates(settings) for name in model.options_for(settings)))
