"""Rows that depend on each other, replaced by rows that do not: for visits of subjects, and for a series in time."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import ndtri

from bfviz.data import series
from bfviz.data.bookkeeping import is_time, possible_clocks, runs_in_time, set_aside, tells_the_time
from bfviz.data.coder import Coder
from bfviz.data.coding import Coding, mid_ranks
from bfviz.data.covariates import trend_columns
from bfviz.data.subjects import LEAST_SUBJECTS, commonest, occasion_columns
from bfviz.notes import Level, Note

_SAMPLED_VARIABLES = 200
_SAMPLED_ROWS = 20_000
_TRIED_CLOCKS = 5
_RARELY_CHANGES = 0.05  # A variable that changes within a smaller share of the subjects describes the subject.


@dataclass(frozen=True)
class Rows:
    """Everything that has a value for each row."""

    values: np.ndarray  # (p, n)
    covariates: np.ndarray  # (k, n)
    weights: np.ndarray | None

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(
            self.values[:, rows], self.covariates[:, rows], None if self.weights is None else self.weights[rows]
        )


def make_independent(
    coder: Coder, codings: dict[int, Coding], rows: Rows, genes: bool, notes: list[Note]
) -> tuple[Rows, str]:
    """The rows to test on, and how they were made: "" for as they are, "series", "within" or "both".

    Differences between rows are no longer levels, so ordered variables are then coded afresh as continuous, in place.
    Data on `genes` are a series only if the settings say so.
    """
    table, settings = coder.table, coder.settings
    if table.subjects is None and not _in_series(coder, codings, rows.values, genes):
        return rows, ""
    if not settings.gaussian:
        fact = "The rows are like a series in time. Tables cannot allow for that, so expect false edges."
        notes.append(Note("series_ignored", fact, (), Level.SERIOUS, "To allow for it", {"data_type": "auto"}))
        return rows, ""
    if table.subjects is None:
        times = [i for i in table.unclaimed(codings) if tells_the_time(table, i)]
        set_aside(table, times, "times", "with the time of each row", notes)
        for i in times:
            del codings[i]
    coder.all_continuous = True
    codings |= coder.codings(list(codings))
    rows = replace(rows, values=coder.values(codings))
    ordered = np.array([each.kind == "continuous" for each in codings.values()])
    if table.subjects is None:
        fact = (
            "The rows are a series in time, so each variable's trend and what it carries over from the row before were "
            "taken out. An edge joins variables that change together."
        )
        notes.append(Note("series", fact, (), Level.FINDING, "To count the rows as independent", {"series": False}))
        return _from_series(rows, ordered, table.clock), "series"
    count = len(np.unique(table.subjects))
    between = settings.repeats != "within" and count >= LEAST_SUBJECTS
    fact = f"The {table.rows:,} rows belong to {count:,} subjects, by {table.subjects_source}. An edge joins variables "
    fact += "that change together within subjects" + ", or whose means go together between them" * between + "."
    undo = {"group": "none"} | ({} if settings.repeats == "auto" else {"repeats": "auto"})
    notes.append(Note("visits", fact, (), Level.FINDING, "To count the rows as independent", undo))
    occasions = np.isin(list(codings), occasion_columns(table, table.subjects))
    rows = _from_visits(rows, ordered, occasions, table.subjects, between, settings.series)
    return rows, "both" if between else "within"


def _in_series(coder: Coder, codings: dict[int, Coding], values: np.ndarray, genes: bool) -> bool:
    """Whether the rows are a series. Uneven times that show one become the table's clock."""
    table, asked = coder.table, coder.settings.series
    if not asked or asked == "auto" and genes:  # Samples of genes are listed by group, batch or family.
        return False
    places = [row for row, (i, each) in enumerate(codings.items()) if each.ordered and not is_time(table, i)]
    places = places[:: 1 + len(places) // _SAMPLED_VARIABLES]

    def in_order(times: np.ndarray | None) -> np.ndarray:
        order = (np.arange(table.rows) if times is None else np.argsort(times, kind="stable"))[:_SAMPLED_ROWS]
        if coder.settings.gaussian:
            return values[np.ix_(np.array(places, int), order)]
        return mid_ranks(table.values[np.ix_(np.array(list(codings))[places], order)])

    sample = in_order(table.clock)
    if table.clock is not None or runs_in_time(table):
        return asked is True or series.is_series(sample) or len(series.season_columns(sample)) > 0
    for times in islice(possible_clocks(table), _TRIED_CLOCKS):
        # These may be dates of birth, so the rows have to show more than a file that is sorted by age would.
        if series.is_series(in_order(times), untimed=sample[:0]):
            table.clock = times
            return True
    groupings = sorted({*table.labels, *range(min(len(table.names), _SAMPLED_VARIABLES))})
    return asked is True or series.is_series(sample, table.values[groupings, :_SAMPLED_ROWS])


def _from_series(rows: Rows, ordered: np.ndarray, clock: np.ndarray | None) -> Rows:
    """What is new in each row, given the row before it in time. Trends and seasons join the covariates."""
    order = np.arange(rows.values.shape[1]) if clock is None else np.argsort(clock, kind="stable")
    rows = rows.take(order)
    trends = np.vstack([trend_columns(rows.values[ordered]), series.season_columns(rows.values[ordered])])
    rows = _innovations(rows, ordered, np.zeros(len(order), int), trends)
    return rows.take(np.argsort(order))


def _from_visits(
    rows: Rows, ordered: np.ndarray, occasions: np.ndarray, subjects: np.ndarray, between: bool, in_series: bool | str
) -> Rows:
    """The contrasts within each subject and, with `between`, the subjects' means above them.

    Parameters
    ----------
    ordered, occasions
        Masks of the variables that have an order, and of those that count the visits.
    in_series
        Whether a subject's rows remember the one before, or "auto" to find out.
    """
    order = np.argsort(subjects, kind="stable")
    rows, subjects = rows.take(order), pd.factorize(subjects[order])[0]
    within, owners = _within(rows, ordered, subjects)
    drifting = ordered & ~occasions
    if in_series is True or in_series == "auto" and series.is_series(within.values[drifting]):
        within = _innovations(within, drifting, owners, np.empty((0, len(owners))))
    within.values[ordered] = _scaled(within.values[ordered])
    return _stacked(_between(rows, ordered, subjects), within) if between else within


def _innovations(rows: Rows, ordered: np.ndarray, subjects: np.ndarray, trends: np.ndarray) -> Rows:
    """A variable's previous value carries the previous row's covariates, so those are held fixed too."""
    earlier = np.nan_to_num(series.previous(rows.covariates, subjects)) if len(rows.covariates) else rows.covariates
    covariates = np.vstack([rows.covariates, earlier, trends])
    values = rows.values.copy()
    for _ in range(2):  # The second round takes out momentum.
        values[ordered] = series.innovations(values[ordered], subjects, covariates)
    # Normal scores stretch the steps at a variable's extremes, and variables with a trend are extreme together.
    values[ordered] = ndtri(mid_ranks(values[ordered]))
    return Rows(values, covariates, rows.weights)


def _between(rows: Rows, ordered: np.ndarray, subjects: np.ndarray) -> Rows:
    values = means_of(rows.values, subjects)
    for v in np.flatnonzero(~ordered):
        values[v] = commonest(rows.values[v], subjects)
    spread = pd.DataFrame(values.T).std().to_numpy()
    values[~(spread > 1e-9)] = np.nan
    values[ordered] = _scaled(values[ordered] - pd.DataFrame(values[ordered].T).mean().to_numpy()[:, None])
    weights = None if rows.weights is None else means_of(rows.weights[None], subjects)[0]
    return Rows(values, means_of(rows.covariates, subjects), weights)


def _within(rows: Rows, ordered: np.ndarray, subjects: np.ndarray) -> tuple[Rows, np.ndarray]:
    """The contrasts, and the subject of each. Levels with no order have no contrast, so they stay as they are."""
    contrasts = _contrasts(rows.values, subjects)
    changes = pd.DataFrame(np.abs(contrasts.T) > 1e-9).groupby(subjects).any().mean().to_numpy()
    values = np.where(ordered[:, None] | np.isnan(contrasts), contrasts, rows.values)
    values[changes < _RARELY_CHANGES] = np.nan
    kept = np.flatnonzero(~np.isnan(values).all(axis=0))
    return Rows(values, np.nan_to_num(_contrasts(rows.covariates, subjects)), rows.weights).take(kept), subjects[kept]


def _contrasts(values: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Each value less its subject's mean, and less a little of a spare row's, which leaves them uncorrelated.

    This is Householder's basis. It keeps each contrast close to its own row, so that curves and products still show.
    The spare row gives NaN. It is the first and the last in turn, so that a trend leaves the contrasts no mean.
    """
    frame = pd.DataFrame(values.T)
    own = frame.groupby(subjects)
    first, last, mean, count = (own.transform(how).to_numpy(float).T for how in ("first", "last", "mean", "count"))
    place, from_end = frame.notna().groupby(subjects).cumsum().to_numpy().T, subjects % 2 == 1
    contrasts = values - mean - (np.where(from_end, last, first) - mean) / (np.sqrt(count) + 1)
    return np.where(place == np.where(from_end, count, 1), np.nan, contrasts)


def _stacked(between: Rows, within: Rows) -> Rows:
    """Both kinds of row, weighted so that each gives half of the evidence however many rows it has.

    Without weights, a diary's many contrasts would drown a link that shows only between its few subjects.
    """
    parts = [part for part in (between, within) if part.values.size]
    sizes = [part.values.shape[1] for part in parts]
    weights = np.concatenate(
        [
            (np.ones(size) if part.weights is None else part.weights) / np.sqrt(size)
            for part, size in zip(parts, sizes, strict=True)
        ]
    )
    # A covariate may act differently between subjects and within them, so it has columns for each.
    covariates = block_diag(*(_centred(part.covariates) for part in parts))
    covariates = covariates[np.abs(covariates).max(axis=1) > 1e-9]
    return Rows(np.hstack([part.values for part in parts]), covariates, weights / weights.mean())


def one_sided(values: np.ndarray, subjects: np.ndarray | None) -> np.ndarray:
    """The stacked variables that have only the subjects' means, as sex has, or only contrasts, as the visit has."""
    between, within = np.split(np.isnan(values), [0 if subjects is None else len(np.unique(subjects))], axis=1)
    return np.flatnonzero(between.all(axis=1) != within.all(axis=1))


def means_of(values: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """(p, subjects): each subject's means of (p, n) values."""
    return np.array(pd.DataFrame(values.T).groupby(subjects).mean().to_numpy(float).T)


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean(axis=1, keepdims=True)


def _scaled(values: np.ndarray) -> np.ndarray:
    """Each variable with a mean square of 1."""
    squares = np.nansum(values**2, axis=1, keepdims=True) / (~np.isnan(values)).sum(axis=1, keepdims=True).clip(1)
    return values / np.sqrt(squares.clip(1e-300))
