"""An explanation in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bfviz.analysis.evidence import ABSENT, places_named
from bfviz.analysis.moderators import correlations_by_level, name_of, third_of
from bfviz.analysis.raw_tables import excess_over_chance
from bfviz.data import Prepared
from bfviz.engine.mcmc.summary import AGREEMENT
from bfviz.engine.neighbours import LIKELY, places_among
from bfviz.io.dataset import counted, listed
from bfviz.runs.snapshot import Snapshot
from bfviz.runs.tables import THIN
from bfviz.settings import PRIOR_NAMES

if TYPE_CHECKING:
    from bfviz.analysis.explain import Link, Neighbourhood

# Kass and Raftery's (1995) grades, by the size of the log Bayes factor.
_GRADES = ((5, "very strong"), (3, "strong"), (1, "positive"), (0, "slight"))
_VERDICTS = {"present": ", and counts as present", "absent": ", and counts as absent", "unclear": ", which is unclear"}
_MOST_NAMED = 5


def of_link(result: Snapshot, link: Link) -> str:
    """The probability, the effect, the evidence, and any reason for care."""
    kind = "edge" if len(link.members) == 2 else "clique"
    opening = f"This {kind} has {result.measure} {link.probability:z.2f}{_VERDICTS.get(link.verdict, '')}."
    weakest = [f"Its weakest pair is {_and(link.pair)}."] if kind == "clique" else []
    return " ".join([opening, *_chains(result, link), *weakest, *_evidence(result, link), *_cautions(result, link)])


def of_variable(result: Snapshot, variable: Neighbourhood, threshold: float) -> str:
    """Its neighbours, and a correlation that they explain away."""
    name, (low, high) = variable.name, variable.interval
    words = (
        f"{name} is linked to {listed(variable.neighbours['variable']) or 'nothing'} at {result.measure} "
        f"{threshold:g} or more. It has {variable.degree:.1f} neighbours on average (95% interval {low} to {high})."
    )
    unsettled = result.diagnostics.unsettled
    if disputed := int(((unsettled.source == name) | (unsettled.target == name)).sum()):
        words += f" The chains disagree on {disputed:,} of its edges."
    if explained := [row for row in variable.indirect.itertuples() if row.explained_by]:
        other, given = explained[0].variable, explained[0].explained_by
        words += f" It is also correlated with {other}, but not once {_and(given)} {'are' if given[1:] else 'is'} known"
        words += f"; likewise {counted(len(explained) - 1, 'other')} below." if explained[1:] else "."
    return words


def of_absence(absence: pd.DataFrame) -> str:
    """What `Result.absence` shows, or nothing if every pair has an edge."""
    if not absence.pairs.any():
        return ""
    shares = [f"for {row.share:.0%} under {_prior(row.prior)}" for row in absence.itertuples()]
    return f"Among the pairs with no edge, the data are at least 10 to 1 against one {_and(shares)}."


def _prior(name: str) -> str:
    return f"the {name if name == 'local' else PRIOR_NAMES[name]} prior"


def _chains(result: Snapshot, link: Link) -> Iterator[str]:
    if result.measure != "probability":
        return
    pair = places_named(result.data, link.pair)[None]
    place = places_among(pair, result.edge_places)[0]
    if place >= 0 and np.ptp(estimates := result.by_chain[place]) > AGREEMENT:
        yield (
            f"The chains disagree on {'it' if len(link.members) == 2 else 'one of its edges'}: their estimates run "
            f"from {estimates.min():z.2f} to {estimates.max():z.2f}, so run for longer before you rely on it."
        )
    elif result.diagnostics.warming:
        yield "The chains are still warming up, so that is provisional."


def _evidence(result: Snapshot, link: Link) -> Iterator[str]:
    data = result.data
    if link.effect_high - link.effect_low > (1.999 if link.sign else 0.999):
        yield f"Too few samples show {_and(link.pair)} together to say anything of their effect."
        return
    many = len(link.given) >= _MOST_NAMED
    fixed = (*([f"their {len(link.given)} neighbours"] if many else link.given), *data.adjusted_for)
    held = f"With {_and(fixed)} held fixed, the" if fixed else "The"
    size = "effect" if link.sign or link.effect_low < 0 else "size of the effect"
    yield f"{held} {size} is {link.effect:z.2f} (95% interval {link.effect_low:z.2f} to {link.effect_high:z.2f})."
    if np.isfinite(link.odds_ratio):
        yield f"The odds ratio is {link.odds_ratio:.3g} ({link.odds_ratio_low:.3g} to {link.odds_ratio_high:.3g})."
    grade = next(word for least, word in _GRADES if abs(link.log_bf) >= least)
    yield (
        f"Under {_prior(result.settings.prior)}, this test gives {grade} evidence "
        f"{'for' if link.log_bf > 0 else 'against'} a direct link between {_and(link.pair)}."
    )
    if link.log_bf > 0:
        pair = places_named(data, link.pair)
        third = third_of(result, pair)
        yield from _direction(data, link) if third is None else _moderated(data, link, third)
        if places_among(pair[None], result.curves)[0] >= 0:
            yield "The link is curved" + (", and this effect is only its straight part." if link.sign else ".")
        return
    # Limits are rounded outward, so that no more is claimed than the interval shows.
    low, high = np.floor(100 * link.effect_low) / 100, np.ceil(100 * link.effect_high) / 100
    limits = f"below {low:z.2f} and above {high:z.2f}" if link.sign or low < 0 else f"larger than {high:z.2f}"
    yield f"The data rule out effects {limits}; a smaller one remains possible."
    if link.log_bf > ABSENT >= (firmest := link.priors.loc[link.priors.log_bf.idxmin()]).log_bf:
        odds = float(f"{np.exp(-firmest.log_bf):.2g}")
        yield f"Under {_prior(firmest.prior)}, the evidence is {odds:,.0f} to 1 against."


def _moderated(data: Prepared, link: Link, third: int) -> Iterator[str]:
    name, pair = name_of(data, third), places_named(data, link.pair)
    if link.sign:
        yield from _direction(data, link)
        yield f"The link also depends on {name}, and this effect is only its average."
    else:
        yield f"The link depends on {name}, so this effect has no sign."
    if not data.ordered[pair].all():
        return
    by_level = correlations_by_level(data, pair, places_named(data, link.given), third)
    if len(by_level) > 1:
        a, b = (
            f"{data.names[v]} = {data.higher[v]}" if data.levels[v] == 2 and data.higher[v] else data.names[v]
            for v in pair
        )
        high, low = (pick(by_level, key=by_level.__getitem__) for pick in (max, min))
        yield (
            f"The correlation of {a} with {b} is {by_level[high]:z.2f} where {name} is {high}, "
            f"and {by_level[low]:z.2f} where it is {low}."
        )


def _direction(data: Prepared, link: Link) -> Iterator[str]:
    def level(name: str, high: bool) -> str:
        place = data.names.index(name)
        if data.levels[place] == 2 and data.codings[place].kind == "text":
            return f"{name} = {data.labels[place][high]}"
        return f"{'higher' if high else 'lower'} {name}"

    a, b = link.pair
    if link.sign:
        word = "positive" if link.sign > 0 else "negative"
        yield f"The association is {word}: {level(a, True)} goes with {level(b, link.sign > 0)}."
    elif link.table.columns.name and len(link.members) == 2 and not (link.given or link.table.empty):
        excess = excess_over_chance(link.table)
        row, column = np.unravel_index(excess.to_numpy().argmax(), excess.shape)
        yield f"Most clearly, {a} = {excess.index[row][0]} goes with {b} = {excess.columns[column]}."
    elif data.ordered[places_named(data, link.pair)].all():
        yield "The link has no one direction."


def _cautions(result: Snapshot, link: Link) -> Iterator[str]:
    data, members = result.data, set(link.members)
    if 0 < link.rows < data.n:
        yield f"That is from the {counted(link.rows, 'sample')} in which none of these is missing."
    if any(set(pair) <= members for pair in result.settings.forbidden):
        yield "The run was told to leave it out."
    elif any(set(pair) == members for pair in result.settings.required):
        yield "The run was told to include it."
    elif link.probability < LIKELY and any(set(pair) <= members for pair in data.barred):
        yield "It was left out, as chance gives as much among the many variables that these were chosen from."
    elif link.probability < LIKELY and link.log_bf > 3 and len(members) > 2:
        yield "A clique counts only where all its edges are in the network, and no larger clique holds it."
    elif link.probability < LIKELY and link.log_bf > 3:
        yield "The network prefers other links, or asks for more evidence among so many pairs."
    elif link.probability >= LIKELY and link.log_bf < 0:
        shared_effect = ", as when both ends bear on a third variable" * result.model_spec.directed
        yield f"The network holds it all the same, since the links around it call for it{shared_effect}."
    cells = data.levels[places_named(data, (*link.pair, *link.given))].prod(dtype=float)
    if not data.gaussian and link.rows < THIN * cells:
        yield f"The table has under {THIN} rows a cell, so read the test with care."


def _and(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        return listed(names, _MOST_NAMED - 1)
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
