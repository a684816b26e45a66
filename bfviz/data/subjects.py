"""Several rows of one subject, which would give false edges if they counted as independent."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bfviz.data import clusters
from bfviz.data.answers import names_categories
from bfviz.data.bookkeeping import dates_of, is_occasion
from bfviz.data.choosing import place_of
from bfviz.data.coding import blocks, mid_ranks
from bfviz.data.columns import Columns, whole
from bfviz.errors import InputError
from bfviz.io.cleaning import FEW_VALUES, text_of
from bfviz.io.dataset import listed
from bfviz.io.limits import MAX_LEVELS
from bfviz.io.orientation import names_samples
from bfviz.notes import Level, Note
from bfviz.settings import Settings

_REPLICATE = re.compile(r"(.+?)(?:[_.-](?:rep|r)?\d{1,3}|[_ .-]?rep[_ ]?\d+)", re.I)
_VISIT = re.compile(r"(.*\d)[_ .-]([a-z]\w*)", re.I)
_REPLICATE_NAME = re.compile(
    r"(tech(nical)?[ _.-]?)?(rep(licate)?|run|well|aliquot|injection)[ _.-]?(id|no|num)?", re.I
)
_SUBJECT = re.compile(
    r"[ep]?id|mrn|(u?subj|pat|record|subject|patient|participant|respondent|individual|person|mouse|animal|donor|sample)"
    r"[ _.-]?(id|no|nr|num|number)?",
    re.I,
)
_CLUSTER = re.compile(
    r"(school|classroom|teacher|family|fam|household|hh|couple|dyad|twin|pair|litter|nest|cage|herd|farm|plot|team|firm"
    r"|company|village|town|ward|doctor|therapist|interviewer|psu)[ _.-]?(id|no|nr|num|number|code)?",
    re.I,
)
_CODE = re.compile(r"[a-z]{0,4}[_-]?\d+|[\da-f-]{8,}", re.I)  # as in P017
_NUMBERED_SUBJECT = re.compile(rf"(?:[sp]|sub|pp|pt|{_SUBJECT.pattern})?[ _.-]?\d+[_.-]\d+", re.I)  # as in S1_1
_SEARCHED_COLUMNS, _FIRST_COLUMNS = 2000, 20  # In a wider table, only the first columns can name subjects.
LEAST_SUBJECTS = 10  # Fewer stems are conditions or batches, as in ALL_1 ... AML_24.
_COPIED_SHARE = 0.25  # Fewer copies of rows do little harm, and may be honest.
_REPLICATES_AGREE = 0.8  # The rows of a subject that agree less than this are visits, and not repeated measurements.
_NAMED_REPLICATES_AGREE = 0.5  # the same for rows that are named like replicates
_LINKED, _UNLINKED = 0.2, 0.05  # correlations within subjects, beyond what chance gives
_HARMLESS = 0.05  # Groups that add less than this to the variance of a correlation make no edge.
_SAMPLED_VARIABLES, _SAMPLED_ROWS = 200, 20_000


@dataclass(frozen=True)
class Subjects:
    """Which subject each row belongs to."""

    codes: np.ndarray  # from 0 up
    place: int | None  # the column that names them, or None for the row names
    source: str  # that column's name, as `group` takes it
    suffixed: bool  # whether the rows are named like 309_1, 309_2
    clusters: bool = False  # whether they might as well be schools or families, whose rows must not be merged

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def several(self) -> bool:
        """Whether enough have more than one row. Blanks beside a yes and a no, which stand alone, do not count."""
        return bool(np.sum(np.bincount(self.codes) > 1) >= LEAST_SUBJECTS)


def settle(table: Columns, settings: Settings, notes: list[Note]) -> tuple[int | None, bool]:
    """Merge replicates, or mark visits in `table.subjects` to be dealt with once the variables are coded.

    Returns the place of the column that names the subjects, if one does, and whether rows were merged.
    """
    as_visits = settings.repeats in ("within", "both")
    found = _find_subjects(table, settings.group, settings.gaussian and settings.repeats != "merge", notes)
    explained = any(note.kind in ("frequencies", "possible_groups") for note in notes)
    if found is None and not settings.group and not explained:
        found = _copies(table)
    if found is None or found.count == table.rows:
        if as_visits:
            raise InputError("repeats needs subjects that have several rows. Name their column in group.")
        return (found.place if found else None), False
    if found.source in settings.adjust_for:
        return found.place, False  # Holding the subject fixed already leaves only what changes within subjects.
    if as_visits or settings.repeats == "auto" and settings.gaussian and _are_visits(table, found):
        table.subjects, table.subjects_source = found.codes, found.source
        return found.place, False
    _merge(table, found, not settings.group, notes)
    return found.place, True


def _find_subjects(table: Columns, group: str | None, can_stay_apart: bool, notes: list[Note]) -> Subjects | None:
    """The subjects that `group` names or, without it, that both the names and the values show.

    If rows `can_stay_apart` and need not be merged, a few subjects with many rows each are no loss.
    """
    if group == "none" and group not in table.names:
        return None
    if group:
        by_index = group not in table.names and group in (table.index.name, "index")
        place = None if by_index else place_of(table.names, group, "group")
        subjects = _subjects(table, place) or Subjects(np.arange(table.rows), place, group, False)
        if subjects.count < 2:
            raise InputError(f"{group} puts every row in one group. Name the column that tells subjects apart.")
        return subjects
    for place in _naming_columns(table):
        found = _subjects(table, place) or (_named_visits(table, place) if can_stay_apart else None)
        if found is None or not 2 <= found.count < table.rows:
            continue
        if found.count > table.rows / 1.5:  # Most rows stand alone.
            if _SUBJECT.fullmatch(found.source) and not found.suffixed and _make_edges(table, found):
                return found
            if can_stay_apart and not found.suffixed and found.several and _make_edges(table, found):
                return replace(found, clusters=True)
            continue
        # Other identifiers that repeat, such as school_id, may not be of subjects.
        names_subjects = not found.clusters and (place is None or _SUBJECT.fullmatch(found.source) or found.suffixed)
        # A few large groups are more likely batches or cell types, and merging them would leave almost no rows.
        many = found.several and found.count**2 >= table.rows / 3
        diary = can_stay_apart and _SUBJECT.fullmatch(found.source) and occasion_columns(table, found.codes)
        if names_subjects and (many or diary) and _are_alike(table, found):
            return found
        if can_stay_apart and _are_clusters(table, found):
            return replace(found, clusters=True)
        if found.several and not (can_stay_apart and _is_category(table, place)):
            fact = f"Rows are named as if they came in groups, by {found.source}. "
            doubtful = not can_stay_apart and _are_alike(table, found)
            fact += "Is each group one subject?" if doubtful else "They differ too little by group for that to matter."
            level = Level.FINDING if doubtful else Level.ROUTINE
            notes.append(Note("possible_groups", fact, (), level, "To take them as subjects", {"group": found.source}))
    return _other_clusters(table) if can_stay_apart else None


def _other_clusters(table: Columns) -> Subjects | None:
    """From a column that is named like schools or families, or that has too many levels to be a variable."""
    for i in table.unclaimed(range(len(table.names) if len(table.names) <= _SEARCHED_COLUMNS else _FIRST_COLUMNS)):
        named = _CLUSTER.fullmatch(table.names[i]) and whole(table.values[i])
        if (named or len(table.labels.get(i, ())) > MAX_LEVELS) and not _is_category(table, i):
            found = _subjects(table, i)
            if found and found.several and not found.suffixed and _make_edges(table, found):
                return replace(found, clusters=True)
    return None


def _is_category(table: Columns, place: int | None) -> bool:
    """Whether a column can be a variable with a level for each group. The network then allows for the groups itself."""
    return place in table.unordered and len(pd.unique(table.values[place])) <= MAX_LEVELS


def _copies(table: Columns) -> Subjects | None:
    """Rows that repeat each other, as after a careless join, in too many finely measured columns for chance."""
    places = [i for i in range(min(len(table.names), _FIRST_COLUMNS)) if i not in table.labels and i not in table.aside]
    sample = table.values[places, :_SAMPLED_ROWS]
    rows = len(pd.DataFrame(sample.T).drop_duplicates())
    if not LEAST_SUBJECTS <= rows <= (1 - _COPIED_SHARE) * sample.shape[1]:
        return None
    if sum(len(pd.unique(column)) > rows / 2 for column in sample) < 3:
        return None
    codes = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(table.values.T), index=False))[0]
    return Subjects(codes, None, "identical values", suffixed=True)


def _are_visits(table: Columns, subjects: Subjects) -> bool:
    """Whether a subject's rows are occasions of their own, and not repeated measurements of one thing."""
    if subjects.count == table.rows:
        return False
    if subjects.clusters or occasion_columns(table, subjects.codes):
        return True
    agreement = _agreement(table, subjects, allow_for_chance=False)
    numbers_replicates = any(map(_REPLICATE_NAME.fullmatch, table.names))
    if not numbers_replicates and _linked_within(table, subjects):
        return True
    if subjects.suffixed or numbers_replicates:
        return bool(agreement[agreement < 0.999].median() < _NAMED_REPLICATES_AGREE)
    # A treatment that every subject gets in turn makes a subject's rows disagree.
    return bool(agreement[agreement < 0.999].median() < _REPLICATES_AGREE or agreement.min() < 0)


def _linked_within(table: Columns, subjects: Subjects) -> bool:
    """Whether some columns change together within subjects. Errors of measurement link none of them, or all."""
    places = [i for i in range(len(table.names)) if i != subjects.place and i not in table.aside]
    if len(places) > _SAMPLED_VARIABLES:
        return False
    frame, codes = pd.DataFrame(table.values[places, :_SAMPLED_ROWS].T), subjects.codes[:_SAMPLED_ROWS]
    changes = frame - frame.groupby(codes).transform("mean")
    changes = changes.loc[:, (changes.abs() > 1e-6 * frame.std()).mean() > 0.5]
    if changes.shape[1] < 3:
        return False
    ranks = np.nan_to_num(mid_ranks(changes.to_numpy().T), nan=0.5)
    links = np.abs(np.corrcoef(ranks)[np.triu_indices(len(ranks), 1)])
    error = 1 / np.sqrt(max(len(codes) - len(np.unique(codes)), 1))
    strongest_by_chance = np.tanh(-ndtri(1e-3 / len(links)) * error)
    return bool(links.max() > max(_LINKED, strongest_by_chance) and np.quantile(links, 0.25) < _UNLINKED + error)


def occasion_columns(table: Columns, subjects: np.ndarray) -> list[int]:
    """The dates, and the columns named like times, that differ between most neighbouring rows of a subject."""
    order = np.argsort(subjects, kind="stable")
    same_subject = np.diff(subjects[order]) == 0
    found = []
    for i in range(len(table.names)):
        if is_occasion(table, i):
            steps = np.diff(table.values[i, order])[same_subject]
            changes = steps[~np.isnan(steps) & (steps != 0)]
            one_way = i in table.labels or abs(np.sign(changes).sum()) > len(changes) / 2
            balanced = np.ptp(pd.Series(table.values[i]).groupby(subjects).mean().to_numpy()) < 1e-9
            if len(changes) > subjects.max() / 2 and (one_way or balanced or i in table.dates):
                found.append(i)
    return found


def _merge(table: Columns, subjects: Subjects, guessed: bool, notes: list[Note]) -> None:
    """Put one row in the place of each subject's: numbers by their mean, and levels by the commonest."""
    rows, codes = table.rows, subjects.codes
    merged = np.empty((len(table.names), subjects.count))
    for block in blocks(*table.values.shape):
        merged[block] = pd.DataFrame(table.values[block].T).groupby(codes).mean().to_numpy().T
    distinct = 1 + (np.diff(np.sort(table.values, axis=1), axis=1) > 0).sum(axis=1)
    # Every subject has the same mean of a visit's number, or of the treatment in a paired design.
    balanced = (distinct > 1) & np.isclose(np.fmin.reduce(merged, axis=1), np.fmax.reduce(merged, axis=1), 1e-12, 0)
    for i in {*table.labels, *table.unordered, *np.flatnonzero(distinct <= FEW_VALUES).tolist()}:
        merged[i] = commonest(table.values[i], codes)
    merged[balanced] = 0
    table.values, table.clock = merged, None
    table.index = table.index[np.unique(codes, return_index=True)[1]]
    fact = (
        f"Merged {rows:,} rows into {subjects.count:,} subjects by {subjects.source}: "
        "numbers by their mean, levels by the commonest."
    )
    lost = table.named(np.flatnonzero(balanced))
    if lost:
        fact += f" Merging removes what varies only within a subject: {listed(lost)}."
    level = Level.FINDING if guessed or lost else Level.ROUTINE
    notes.append(Note("merged", fact, lost, level, "To count each row as a sample", {"group": "none"}))


def commonest(values: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Each subject's most frequent value; in a draw the first seen, which favours no level."""
    result = np.full(subjects.max() + 1, np.nan)
    seen = ~np.isnan(values)
    cells, first, counts = np.unique(subjects[seen] + 1j * values[seen], return_index=True, return_counts=True)
    winners_last = cells[np.lexsort((-first, counts))]
    result[winners_last.real.astype(int)] = winners_last.imag
    return result


def _naming_columns(table: Columns) -> list[int | None]:
    """The places that may name the subjects, with None for the row names. Dates name no subject."""
    unnamed = isinstance(table.index, pd.RangeIndex) or dates_of(table.index) is not None
    places: list[int | None] = [] if unnamed else [None]
    searched = range(len(table.names) if len(table.names) <= _SEARCHED_COLUMNS else _FIRST_COLUMNS)
    occasions = [i for i in searched if is_occasion(table, i)][:3] if table.clock is None else []
    for i in (i for i in searched if i not in occasions):
        name, labels = table.names[i], table.labels.get(i, ())
        all_differ = i < _FIRST_COLUMNS and len(labels) == table.rows and dates_of(pd.Index(labels)) is None
        named = _SUBJECT.fullmatch(name) or names_samples(name) or i < 2 and _holds_codes(table, i)
        if all_differ or named and not names_categories(name) or any(_is_key(table, i, j) for j in occasions):
            places.append(i)
    return sorted(places, key=lambda i: i is not None and not _SUBJECT.fullmatch(table.names[i]))


def _holds_codes(table: Columns, i: int) -> bool:
    """Whether a column holds many codes such as P017, each in one block of rows. Fewer may be types or treatments."""
    labels = table.labels.get(i, ())
    if len(labels) < 2 * LEAST_SUBJECTS or i not in table.unordered or not all(map(_CODE.fullmatch, labels)):
        return False
    return int(np.count_nonzero(np.diff(table.codes(i)))) < 2 * len(labels) < table.rows


def _is_key(table: Columns, i: int, occasion: int) -> bool:
    """Whether the table has one row for most pairs of a value in this column and an occasion, and two for none."""
    if not whole(table.values[i, :100]):
        return False
    count, occasions = (len(pd.unique(table.values[j])) for j in (i, occasion))
    crossed = count >= LEAST_SUBJECTS and occasions > 1 and table.rows <= count * occasions <= 2 * table.rows
    return crossed and len(pd.unique(table.values[i] + 1j * table.values[occasion])) == table.rows


def _subjects(table: Columns, place: int | None) -> Subjects | None:
    """From names that repeat or that run 309_1, 309_2. A row with no name stands alone."""
    if place is None:
        codes, distinct = pd.factorize(table.index.to_flat_index())
    elif place in table.labels:
        codes, distinct = table.codes(place), table.labels[place]
    else:
        codes, distinct = pd.factorize(table.values[place])
    suffixed = np.bincount(codes[codes >= 0], minlength=1).max() <= 1
    if suffixed and not all(_REPLICATE.fullmatch(name) for name in map(text_of, distinct) if name):
        return None
    names = [text_of(name) for name in distinct]
    if suffixed:
        names = [match[1] if (match := _REPLICATE.fullmatch(name)) else "" for name in names]
    keys = np.append(np.where(np.array(names) == "", -1, pd.factorize(np.array(names, object))[0]), -1)[codes]
    keys = np.where(keys < 0, -1 - np.arange(table.rows), keys)
    return Subjects(pd.factorize(keys)[0], place, _source(table, place), bool(suffixed))


def _named_visits(table: Columns, place: int | None) -> Subjects | None:
    """From names such as P01_pre and P01_day7, in which most subjects have most of the endings."""
    if place is not None and len(table.labels.get(place, ())) != table.rows:
        return None
    names = table.index if place is None else [table.labels[place][code] for code in table.codes(place)]
    if not all(_VISIT.fullmatch(text_of(name)) for name in names):
        return None
    parts = pd.Series(names).map(text_of).str.extract(_VISIT)
    if parts[0].nunique() * parts[1].nunique() > 2 * table.rows or parts[1].nunique() > parts[0].nunique():
        return None
    return Subjects(pd.factorize(parts[0])[0], place, _source(table, place), suffixed=False, clusters=True)


def _source(table: Columns, place: int | None) -> str:
    return str(table.index.name or "index") if place is None else table.names[place]


def _are_clusters(table: Columns, subjects: Subjects) -> bool:
    """Whether these groups, which no name shows to be subjects, have rows that are alike and are no variable."""
    in_blocks = np.sum(np.diff(subjects.codes) == 0) > (table.rows - subjects.count) / 2
    laid_out = in_blocks or (subjects.place or 0) < 2 or bool(occasion_columns(table, subjects.codes))
    names = table.index if subjects.place is None else table.labels.get(subjects.place, ())
    numbered = subjects.suffixed and all(_NUMBERED_SUBJECT.fullmatch(text_of(name)) for name in names)
    if (numbered or subjects.several and laid_out) and _are_alike(table, subjects):
        return True
    return subjects.several and not _is_category(table, subjects.place) and _make_edges(table, subjects)


def _make_edges(table: Columns, subjects: Subjects) -> bool:
    """Whether two columns differ between these groups beyond chance, and by enough to look linked.

    Unless a name shows subjects, a column that the groups determine does not count, as they may be made from it. Nor
    does one that follows the groups' numbers, as they may be a quantity, such as years of school.
    """
    others = [i for i in range(len(table.names)) if i != subjects.place and i not in table.aside]
    others = [i for i in others if len(table.labels.get(i, ())) <= MAX_LEVELS]
    sizes = np.bincount(subjects.codes)
    some = _some_rows(subjects) & (sizes[subjects.codes] > 1)
    if len(others) < 2 or len(np.unique(subjects.codes[some])) < 2:
        return False
    numbered = subjects.place is not None and subjects.place not in table.labels
    values = table.values[np.ix_(others[:: 1 + len(others) // _SAMPLED_VARIABLES], some)]
    groups = (table.values[subjects.place] if numbered else subjects.codes)[some]
    likeness = clusters.likeness(values, groups, sure=bool(_SUBJECT.fullmatch(subjects.source)), numbered=numbered)
    return bool(np.sort(likeness)[-2:].prod() * (sizes @ (sizes - 1)) / table.rows > _HARMLESS)


def _some_rows(subjects: Subjects) -> np.ndarray:
    """A mask of all the rows of enough subjects to judge by."""
    return subjects.codes % min(1 + len(subjects.codes) // _SAMPLED_ROWS, 1 + subjects.count // 100) == 0


def _are_alike(table: Columns, subjects: Subjects) -> bool:
    """Whether a subject's rows resemble each other beyond chance, in a quarter of the columns or clearly in two."""
    agreement = _agreement(table, subjects, allow_for_chance=True)
    return bool(agreement.quantile(0.75) > 0.1 or not subjects.suffixed and (agreement > 0.4).sum() > 1)


def _agreement(table: Columns, subjects: Subjects, allow_for_chance: bool) -> pd.Series:
    """The correlation between two rows of one subject, in each of a sample of the columns."""
    others = [i for i in range(len(table.names)) if i != subjects.place and i not in table.aside]
    some = _some_rows(subjects)
    ranks = pd.DataFrame(mid_ranks(table.values[others[:: 1 + len(others) // _SAMPLED_VARIABLES]][:, some]).T)
    by_subject = ranks.groupby(subjects.codes[some])
    freedom = ranks.count() - by_subject.count().gt(0).sum()
    within = ((ranks - by_subject.transform("mean")) ** 2).sum() / freedom
    correlation = 1 - within / ranks.var()
    return correlation - 2 / np.sqrt(freedom) if allow_for_chance else correlation
