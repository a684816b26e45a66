"""Columns that describe the samples, such as a phenotype, joined by sample name."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from bfviz.errors import InputError
from bfviz.io.cleaning import text_of
from bfviz.io.dataset import Dataset, counted, listed
from bfviz.io.orientation import names_samples
from bfviz.notes import Level, Note

_ROW_NUMBERS = re.compile(r"|X(\.1)?|\.\.\.1|(?i:#|unnamed.*|index|level_0|row([ _.]?\w+)?|no\.?)")
_MOST_COLUMNS = 50  # that are searched for names


@dataclass
class _Join:
    """One way to pair the samples with the rows of the annotations."""

    title: str
    keys: list[str]  # of the rows
    wanted: list[str]  # the key of each sample
    places: tuple[int, ...]  # the columns that the keys come from
    by_stem: bool = False

    @cached_property
    def found(self) -> int:
        keys = set(self.keys) - {""}
        return sum(key in keys for key in self.wanted)

    @cached_property
    def rows(self) -> list[int | None]:
        """Each sample's row, the last if it has several."""
        row_of = {key: row for row, key in enumerate(self.keys) if key}
        return [row_of.get(key) for key in self.wanted]

    @cached_property
    def repeats(self) -> bool:
        wanted = set(self.wanted) - {""}
        used = [key for key in self.keys if key in wanted]
        return len(set(used)) < len(used)


def align(
    names: Iterable[object],
    table: pd.DataFrame,
    notes: list[Note],
    join_on: str | None = None,
    title: str | None = None,
) -> pd.DataFrame:
    """The rows of `table` for these samples, in their order.

    They are found by the column `join_on`, or by whichever names the samples. `title` is what the data call the
    names: "" if they stand in a column without a title, and so may be row numbers.
    """
    samples = [text_of(name) for name in names]
    if join_on is not None and join_on not in table.columns:
        raise InputError(f"join_on names {join_on!r}, but the annotations' columns are {listed(table.columns, 10)}.")
    joins = [join for join in _joins(samples, table, join_on) if join.found]
    join = _best(joins, samples, title, stated=join_on is not None)
    left_out = {*join.places, *[0] * are_row_numbers(table.columns[0], table.iloc[:, 0])}
    kept = [i for i, name in enumerate(table.columns) if i not in left_out and name not in ("FID", "#FID")]
    rest = table.iloc[:, kept].set_axis(keys := pd.Index(join.keys))
    repeated = rest.set_axis(range(rest.shape[1]), axis=1).reset_index().duplicated().to_numpy()
    rest = rest[keys.isin(join.wanted) & (keys != "") & ~repeated]
    if rest.index.has_duplicates:
        twice = rest.index[rest.index.duplicated()].unique()
        raise InputError(f"The annotations have differing rows for {listed(twice)}. Keep one row for each sample.")
    notes += _notes(join, samples)
    return rest.reindex(join.wanted).set_axis(samples)


def are_row_numbers(title: str, cells: pd.Series | pd.Index) -> bool:
    """Whether a column looks like the row numbers that R, pandas or Excel wrote."""
    return bool(_ROW_NUMBERS.fullmatch(title)) and cells.dtype.kind in "iu" and cells.is_unique


def with_annotations(data: Dataset, columns: pd.DataFrame) -> Dataset:
    """`data` with these columns, whose rows are in the same order, added at its right."""
    if columns.shape[1]:
        data.frame = pd.concat([data.frame, columns.set_axis(data.frame.index)], axis=1)
        data.annotations += list(columns.columns)
        fact = f"Added what is known of the samples: {listed(columns.columns, 10)}."
        data.notes.append(Note("annotations", fact, map(str, columns.columns)))
    return data


def _joins(samples: list[str], table: pd.DataFrame, join_on: str | None) -> Iterator[_Join]:
    """For each column, the spelling of names under which it matches the most samples."""
    titles = [title.removeprefix("#") for title in table.columns]
    places = range(min(len(titles), _MOST_COLUMNS)) if join_on is None else [list(table.columns).index(join_on)]
    columns: dict[tuple[int, ...], list[str]] = {(i,): [text_of(cell) for cell in table.iloc[:, i]] for i in places}
    if join_on is None and {"FID", "IID"} <= set(titles[:_MOST_COLUMNS]):  # PLINK names a person by both
        family, person = titles.index("FID"), titles.index("IID")
        columns[family, person] = [f"{f}_{p}" for f, p in zip(columns.pop((family,)), columns[person,], strict=True)]
    spellings: list[Callable[[str], str]] = [str, _loosely]
    spelt = {spelling: [spelling(name) for name in samples] for spelling in spellings}
    for where, cells in columns.items():
        title, distinct = titles[where[-1]], set(cells)
        best = _Join(title, cells, samples, where)
        if best.found < len(samples):
            loose = dict(zip(distinct, map(_loosely, distinct), strict=True))
            keys, known = [loose[cell] for cell in cells], set(loose.values())
            best = max(best, _Join(title, keys, spelt[_loosely], where), key=lambda join: join.found)
            if not best.found and len(known) > 1:
                best = _Join(title, keys, [_stem(name, known) for name in spelt[_loosely]], where, by_stem=True)
        yield best


def _loosely(name: str) -> str:
    """A name without what tools do to it: a folder and .bam, R's X prefix and dots, case, and lost zeros."""
    name = re.sub(r"^.*/|(\.sorted)?\.(bam|cel|sam)(\.gz)?$", "", name.casefold())
    return re.sub(r"[\W_]", ".", re.sub(r"^x?0*(?=\d)", "", name))


def _stem(name: str, known: set[str]) -> str:
    """The longest known start of a barcode, such as the patient TCGA-A1-0001 of the sample TCGA-A1-0001-01A."""
    ends = [match.start() for match in re.finditer(r"\.|(?<=\.\d\d)[a-z]\b", name)]
    stems = (name[:end] for end in reversed(ends))
    # A group, such as tumour in tumour_3, has no number. A number alone could be anything.
    return next((stem for stem in stems if stem in known and re.search(r"[a-z].*\d", stem)), "")


def _best(joins: list[_Join], samples: list[str], title: str | None, stated: bool) -> _Join:
    """Where the names are numbers, any column of numbers matches some by chance, so titles count for more."""
    numbered = all(name.isdecimal() for name in samples if name)

    def standing(join: _Join) -> tuple[bool, int, bool]:
        if not numbered:
            return not join.by_stem, 0, not join.repeats
        if _ROW_NUMBERS.fullmatch(join.title):
            return not join.repeats, 1, True
        if title and join.title.casefold() == title.casefold():
            return True, 3, True
        return not join.repeats, 2 * (names_samples(join.title) or join.title == "IID"), True

    def rivals(other: _Join) -> bool:
        if standing(other) == standing(best):
            return other.found >= 0.9 * best.found
        if numbered and _ROW_NUMBERS.fullmatch(best.title):  # Row numbers match whether or not they are meant.
            return not other.repeats and other.found >= best.found / 2
        # If the data's names may be row numbers themselves, the annotations' row numbers may be what is meant.
        return numbered and title == "" and not other.title and other.found >= best.found

    if not numbered:
        joins = [join for join in joins if join.found >= max(each.found for each in joins) / 2]
    elif not stated:
        joins = [join for join in joins if standing(join)[1] or join.found > min(len(samples), len(join.keys)) / 2]
    if not joins:
        raise InputError(
            f"The annotations name none of the samples ({listed(samples, 3)}). Give them a column with these names."
        )
    best = max(joins, key=lambda join: (standing(join), join.found))
    for other in filter(rivals, joins):
        if any(a != b and None not in (a, b) for a, b in zip(best.rows, other.rows, strict=True)):
            first, second = (repr(join.title) if join.title else "the one with no title" for join in (best, other))
            raise InputError(
                f"Two columns of the annotations, {first} and {second}, could name the samples, and they pair the "
                "rows differently. Set join_on to the title of the right one, giving it a title if it has none."
            )
    return best


def _notes(join: _Join, samples: list[str]) -> Iterator[Note]:
    column = f"their column {join.title}" if join.title else "their first column"
    how = ", which holds the start of each sample's name" * join.by_stem
    yield Note("joined_by", f"The annotations are joined by {column}{how}.")
    if lacking := [name for name, row in zip(samples, join.rows, strict=True) if row is None]:
        level = Level.FINDING if len(lacking) > len(samples) / 10 else Level.ROUTINE
        fact = f"The annotations lack {len(lacking):,} of the {counted(len(samples), 'sample')}."
        yield Note("unannotated", fact, (), level, examples=listed(lacking, 3))
    if spare := len(set(join.keys) - {""} - set(join.wanted)):
        yield Note("spare_annotations", f"Skipped the annotations of {counted(spare, 'sample')} that the data lack.")
