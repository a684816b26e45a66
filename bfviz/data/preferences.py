"""Questions that put options in order. No two options can share a place, which links them all."""

import numpy as np

from bfviz.data.columns import Columns
from bfviz.io.dataset import listed
from bfviz.notes import Level, Note

_FEWEST_OPTIONS, _MOST_OPTIONS = 3, 30
_LEAST_ROWS, _SAMPLED_ROWS = 20, 2000
_MOSTLY = 0.9  # of the rows that place every option give each place once
_ROUNDS = 50


def to_preferences(table: Columns, options: list[int], notes: list[Note]) -> None:
    """Replace one question's ranks by a seeded draw of the preferences behind them."""
    table.values[options] = _drawn(table.values[options], np.random.default_rng(options[0]))
    names = table.named(options)
    fact = (
        f"{listed(names)} put {len(names)} options in order, and would seem to exclude each other. Each rank was "
        "replaced by a seeded draw of the preference behind it, which is low for an option that comes first."
    )
    notes.append(Note("preferences", fact, names, Level.FINDING, "To keep the ranks", {"columns": {names[0]: "keep"}}))


def ranking_questions(table: Columns, places: list[int]) -> list[list[int]]:
    """The runs of k neighbours in which a row holds each of the numbers from 1 to k once."""
    places = [i for i in places if i not in table.labels]
    sample, found = table.values[places, :: 1 + table.rows // _SAMPLED_ROWS], []
    ranks = ((sample >= 1) & (sample <= _MOST_OPTIONS) & (sample == sample.round()) | np.isnan(sample)).all(axis=1)
    candidates, largest, start = np.flatnonzero(ranks), np.fmax.reduce(sample, axis=1), 0
    while start < len(candidates):
        highest = np.fmax.accumulate(largest[candidates[start : start + _MOST_OPTIONS]])
        sizes = np.flatnonzero(highest == np.arange(1, len(highest) + 1)) + 1
        options = candidates[start : start + sizes[0]] if len(sizes) else candidates[:0]
        if is_question := len(options) >= _FEWEST_OPTIONS and _are_orders(sample[options]):
            found.append([places[j] for j in options])
        start += len(options) if is_question else 1
    return found


def _are_orders(answers: np.ndarray) -> bool:
    whole = np.sort(answers[:, ~np.isnan(answers).any(axis=0)], axis=0).T
    return len(whole) >= _LEAST_ROWS and (whole == np.arange(1, len(answers) + 1)).all(axis=1).mean() >= _MOSTLY


def _drawn(ranks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Under the Plackett-Luce model, options arrive after independent waits, each at its own rate.

    The waits are drawn given the order. Each is returned as the rank that so long a wait would have on average.
    """
    order, answered = np.argsort(ranks, axis=0, kind="stable"), ~np.isnan(ranks)
    back, rates = np.argsort(order, axis=0), np.ones(len(ranks))

    def waits(rates: np.ndarray, steps: np.ndarray | float) -> np.ndarray:
        still_to_come = np.cumsum(rates[order][::-1], axis=0)[::-1]
        return np.where(answered, np.take_along_axis(np.cumsum(steps / still_to_come, axis=0), back, axis=0), np.nan)

    for _ in range(_ROUNDS):  # EM, with one made-up wait of 1 for each option
        rates = (answered.sum(axis=1) + 1) / (np.nansum(waits(rates, 1.0), axis=1) + 1)
    drawn = waits(rates, rng.exponential(size=ranks.shape))
    return len(ranks) + np.exp(-rates[:, None] * drawn) - sum(np.exp(-rate * drawn) for rate in rates)
