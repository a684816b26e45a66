"""From prepared data and settings to the engine's problem: names become places, and constraints are checked."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from bfviz.data import Prepared
from bfviz.engine.problem import NO_TIER, Problem
from bfviz.engine.scores.regression import Design, make_design
from bfviz.errors import InputError, OptionError
from bfviz.io.limits import MAX_VARIABLES
from bfviz.models import MODELS, Model
from bfviz.runs.history import History
from bfviz.runs.known import known_pairs
from bfviz.settings import Pairs, Settings

_shared: WeakKeyDictionary[Prepared, dict[str, Any]] = WeakKeyDictionary()


def first_history(data: Prepared, settings: Settings) -> History:
    """The history of a run that has yet to begin."""
    model, choice = settings.model_spec, ""
    choosing = model.name != model.shown_first(settings).name
    if choosing:
        model = model.shown_first(settings)
        choice = f"The {model.name} model is shown for now, as the choice of model is not yet made."
    elif model.name != settings.model:
        choice = f"The {model.name} model was used, as it suits the options given."
    known, notes = known_pairs(settings.known, data.names)
    return History(model=model.name, choice=choice, choosing=choosing, known=known, notes=tuple(notes))


def model_at_work(settings: Settings, history: History) -> Model:
    """The model whose sampler runs: the automatic one until the choice is made."""
    return settings.model_spec if history.choosing else MODELS[history.model]


def make_problem(data: Prepared, settings: Settings, history: History | None = None) -> Problem:
    """The problem of a run with this history, or of a new one. Raises `InputError` if the options do not fit."""
    history = history or first_history(data, settings)
    if data.p > MAX_VARIABLES:
        raise InputError(
            f"There are {data.p:,} variables, and the limit for one network is {MAX_VARIABLES:,}. "
            "Choose some with the variables option, or use bfviz snp for a genome-wide study."
        )
    plain = Problem(
        values=data.values,
        levels=data.levels,
        required=places_of_pairs(data.names, "required", settings.required),
        forbidden=places_of_pairs(data.names, "forbidden", forbidden_pairs(data, settings)),
        start=places_of_pairs(data.names, "start", settings.start),
        known=history.known,
        tiers=_tiers(data.names, settings) if settings.tiers else None,
        design=_design(data, history) if data.gaussian else None,
        legacy=history.legacy,
        shared=_shared.setdefault(data, {}),
    )
    wanted = {frozenset(pair) for pair in (*settings.required, *settings.start)}
    for a, b in settings.forbidden:
        if {a, b} in wanted:
            raise InputError(f"{a!r} with {b!r} is forbidden, and also required or in start. Drop one.")
    return model_at_work(settings, history).problem(plain, data, settings)


def forbidden_pairs(data: Prepared, settings: Settings) -> Pairs:
    """Those that the user forbids, and those that the choice of variables bars."""
    return (*settings.forbidden, *still_barred(data.barred, [*settings.required, *settings.start]))


def still_barred(barred: list[tuple[str, str]], linked: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The barred pairs, but for those with both ends in pairs that the user links."""
    names = {name for pair in linked for name in pair}
    return [pair for pair in barred if not names.issuperset(pair)]


def _design(data: Prepared, history: History) -> Design:
    """bfviz 0.2 took every variable for one column of numbers."""
    return make_design(data.values, data.levels, np.ones(data.p)) if history.legacy else data.design


def places_of_pairs(names: list[str], option: str, pairs: Pairs) -> np.ndarray:
    """(m, 2): where the pairs that an option names stand among the variables."""
    for a, b in pairs:
        if a == b:
            raise OptionError(option, f"pairs {a!r} with itself. Give two different variables.")
    return _places(names, option, (name for pair in pairs for name in pair)).reshape(-1, 2)


def _places(names: list[str], option: str, wanted: Iterable[str]) -> np.ndarray:
    place_of, places = {name: v for v, name in enumerate(names)}, []
    for name in wanted:
        if name not in place_of:
            near = difflib.get_close_matches(name, names, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else "Check its spelling, and the notes on what was set aside."
            raise OptionError(option, f"names {name!r}, which is not among the variables of this run. {hint}")
        places.append(place_of[name])
    return np.array(places, np.int64)


def _tiers(names: list[str], settings: Settings) -> np.ndarray:
    tiers = np.full(len(names), NO_TIER)
    for tier, members in enumerate(settings.tiers):
        places = _places(names, "tiers", (name for name in members if name not in settings.adjust_for))
        for v in places[tiers[places] != NO_TIER]:
            raise InputError(f"tiers puts {names[v]!r} in two lists. Keep it in one.")
        tiers[places] = tier
    return tiers
