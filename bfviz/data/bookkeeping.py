"""Columns that record the collecting of the data and not its subject: row numbers, timestamps and a calendar."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from bfviz.data.columns import FEW_DATES, Columns, distinct_values, whole
from bfviz.io.cleaning import text_of, years_of
from bfviz.io.dataset import counted, listed
from bfviz.io.orientation import names_samples
from bfviz.notes import Level, Note

# A column with one of these names counts a subject's visits, or the steps of a series.
_OCCASION_NAME = re.compile(
    r"(?:.*[ _.-])?(?:t|time(?:[ _.-]?point)?|date|minute|hour|day|week|month|quarter|year|period|wave|visit|session"
    r"|beep|trial|occasion|instance|event(?:_name)?)(?:[ _.-]?(?:no|nr|num|number|index))?",
    re.I,
)
_COUNTER_NAME = re.compile(r"x(\.?1)?|v1|\.\.\.1|_?n_?|nr|num(ber)?|seq(uence)?|order", re.I)
_STAMP_NAME = re.compile(
    r"(.*_)?time[ _]?stamp|(recorded|submit(ted)?|created|updated)[ _.]?(date|at|on)"
    r"|.*[ _](first click|last click|page submit|click count)",
    re.I,
)
# A column with one of these names is a timestamp if it holds dates.
_EVENT_NAME = re.compile(
    r"(date|time)?[ _.]?(start|beg[aiu]n|end|finish|complet|submi|creat|modifi)\w{0,5}([ _.]?(date|time|at|on))?", re.I
)
_DATE_NAME = re.compile(r"(.*[ _.-])?(date|datum|fecha|dob)([ _.-].*|time)?|(?-i:.*[a-z]Date)", re.I)
_SERIAL_DAYS = (3_000, 60_000)  # 1908 to 2064, as spreadsheets count days
_COMPUTER_DATES = ((1e9, 2.5e9), (1e12, 2.5e12), (36_000, 55_000))  # seconds or milliseconds since 1970; Excel's days
# Qualtrics writes these beside every response. The first shows that the others are not a study's own variables.
_PARADATA = (
    *("Duration (in seconds)", "StartDate", "EndDate", "Status", "Progress", "Finished", "DistributionChannel"),
    *("LocationLatitude", "LocationLongitude", "UserLanguage", "Q_RecaptchaScore"),
)
_TEXT_OR_ORDER = re.compile(r".+_(TEXT|DO(_.+)?)")  # a box for free text, or the order in which items were shown
_FORM_STATUS = re.compile(r".+_complete|Complete\?(\.\d+)?")  # REDCap ends every form with one.
_REPEATED_FORM = "redcap_repeat_instrument"
_STAMPS, _ROW_NUMBERS = "about when or how a row was recorded", "of row numbers"
_LEAST_ROWS = 20  # Fewer whole numbers in a run may well be a variable.
_LEAST_FILTERED = 50  # In this many rows, a variable of whole numbers with a narrow range has ties.
_OWN_TIMES = 0.6  # of the rows. Fewer distinct times are batches or waves.
_EVEN_SHARE = 0.7  # of the steps of a calendar; one of working days has 0.8


def set_aside(
    table: Columns, places: Iterable[int], kind: str, reason: str, notes: list[Note], level: Level = Level.ROUTINE
) -> None:
    """Keep these columns out of the network. `reason` follows the words "Set aside 3 columns"."""
    if places := sorted(places):
        table.aside |= dict.fromkeys(places, reason)
        names = table.named(places)
        fact = f"Set aside {counted(len(names), 'column')} {reason}: {listed(names)}."
        purpose = "To keep it" if len(names) == 1 else "To keep them"
        notes.append(Note(kind, fact, names, level, purpose, {"columns": dict.fromkeys(names, "keep")}))


def mark_serial_dates(table: Columns, places: list[int], notes: list[Note]) -> None:
    """Take for dates the columns that are named so and hold a spreadsheet's days. They keep their numbers."""
    for i in (i for i in places if _DATE_NAME.fullmatch(table.names[i]) and i not in table.labels):
        days = distinct_values(table.values[i])
        if len(days) > FEW_DATES and _SERIAL_DAYS[0] < days[0] and days[-1] < _SERIAL_DAYS[1]:
            table.dates.add(i)
            table.serial.add(i)
            if len(np.unique((days % 1).round(4))) > FEW_DATES:
                table.timed.add(i)
    if names := table.named(sorted(table.serial)):
        notes.append(Note("serial_dates", f"The numbers in {listed(names)} are taken as a spreadsheet's dates.", names))


def set_aside_bookkeeping(table: Columns, places: list[int], notes: list[Note]) -> None:
    """Find the table's clock, if it has one, and set aside those of these columns that only keep the books."""
    table.clock = next(filter(_evenly_spaced, possible_clocks(table)), None)
    places = table.unclaimed(places)
    stamps = {i for i in places if i in table.timed or _STAMP_NAME.fullmatch(table.names[i])}
    stamps |= {i for i in places if _EVENT_NAME.fullmatch(table.names[i]) and _holds_dates(table, i)}
    if _PARADATA[0] in table.names:
        stamps |= {i for i in places if table.names[i] in _PARADATA or _TEXT_OR_ORDER.fullmatch(table.names[i])}
    if {"record_id", "Record ID", "redcap_event_name", "redcap_repeat_instance"} & {table.index.name, *table.names}:
        stamps |= {i for i in places if _FORM_STATUS.fullmatch(table.names[i]) or table.names[i] == _REPEATED_FORM}
    set_aside(table, stamps, "timestamps", _STAMPS, notes)
    set_aside(table, _counters(table, places) - stamps - table.serial, "row_numbers", _ROW_NUMBERS, notes)


def describing_columns(table: Columns) -> list[int]:
    """The columns that say what a row is like, in the network or not. The others only name, count or stamp the rows."""

    def names_rows(i: int) -> bool:
        return (i in table.labels or names_samples(table.names[i])) and pd.Index(table.values[i]).is_unique

    return [
        i for i in range(len(table.names)) if table.aside.get(i) not in (_STAMPS, _ROW_NUMBERS) and not names_rows(i)
    ]


def _holds_dates(table: Columns, i: int) -> bool:
    low, high = np.fmin.reduce(table.values[i]), np.fmax.reduce(table.values[i])
    return i in table.dates or any(first <= low and high <= last for first, last in _COMPUTER_DATES)


def tells_the_time(table: Columns, i: int) -> bool:
    """Whether a column of a series holds each row's time."""
    if table.clock is None:
        return is_time(table, i) and _monotone(table.values[i])
    is_clock = np.array_equal(table.values[i], table.clock, equal_nan=True)
    return is_time(table, i) and (is_clock or _monotone(table.values[i, np.argsort(table.clock)]))


def runs_in_time(table: Columns) -> bool:
    """Whether the rows are in the order of their dates, however unevenly those are spaced. Timestamps do not count."""
    columns = (table.values[i] for i in table.dates if i not in table.aside)
    return any(times is not None and _monotone(times) for times in (dates_of(table.index), *columns))


def dates_of(index: pd.Index) -> np.ndarray | None:
    """Row names as years, if they are dates."""
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex):
        return ((index - index.min()) / pd.Timedelta(days=365)).to_numpy(float)
    if index.dtype.kind in "iuf" or not re.search(r"\d[-/. :QqM]|[Qq]\d", text_of(index[0])):
        return None
    return years_of([text_of(name) for name in index])


def is_occasion(table: Columns, i: int) -> bool:
    """Whether a column holds dates, or is named like the times of visits."""
    return i in table.dates or bool(_OCCASION_NAME.fullmatch(table.names[i]))


def is_time(table: Columns, i: int) -> bool:
    """Whether a column holds dates, or numbers that are named like times."""
    return is_occasion(table, i) and i not in table.labels


def possible_clocks(table: Columns) -> Iterator[np.ndarray]:
    """The times, from the row names or a column, that could put the rows in order: most rows have their own."""
    columns = (table.values[i] for i in range(len(table.names)) if is_time(table, i))
    for times in (dates_of(table.index), *columns):
        if times is not None and len(distinct_values(times)) > max(FEW_DATES, _OWN_TIMES * table.rows):
            yield times.copy()


def _evenly_spaced(times: np.ndarray) -> bool:
    steps = np.diff(np.sort(times))
    return bool((steps > 0).all() and np.mean(np.isclose(steps, np.median(steps), 0.15, 0)) >= _EVEN_SHARE)


def _monotone(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def _counters(table: Columns, places: list[int]) -> set[int]:
    """Columns that count down the file, or did before it was filtered. Once it is sorted, only a name can tell."""
    if table.rows < _LEAST_ROWS:
        return set()
    first_steps = np.diff(table.values[:, :_LEAST_ROWS], axis=1).min(axis=1)
    found = set()
    for i in places:
        values, rising = table.values[i], first_steps[i] >= 1
        named = _COUNTER_NAME.fullmatch(table.names[i])
        if rising and (np.diff(values) == 1).all() and whole(values):
            found.add(i)
        elif (named or rising and table.rows >= _LEAST_FILTERED) and whole(values):
            dense = np.ptp(values) < 3 * table.rows and len(np.unique(values)) == table.rows
            if dense and (named and i == 0 or _monotone(values)):
                found.add(i)
    return {i for i in found if i not in table.labels and not names_samples(table.names[i])}  # Identifiers go anyway.
