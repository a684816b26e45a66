"""Telling samples from variables in a plain table."""

import contextlib
import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bfviz.io.cleaning import is_number, text_of, titled, years_of
from bfviz.io.dataset import Dataset, OrientationError, listed
from bfviz.io.genotypes import allele_pairs
from bfviz.io.measures import one_column_a_sample, without_calls
from bfviz.notes import Note

_SUFFIX = r"s?([ _.-]?(id|name|symbol|no|nr|number|code|ref|accession|barcode)s?){0,2}"
_FEATURE = (
    "gene|probe([ _.]?set)?|symbol|hugo|hgnc|entrez([ _.]?gene)?|ensembl([ _.]?(gene|transcript))?|feature|transcript"
    "|protein|peptide|metabolite|mirna|snp|rs|marker|variant|cpg|otu|asv|taxon|variable|id_ref|tracking|target_id"
)
_SUBJECT = (
    "sample|subject|patient|participant|respondent|individual|person|student|user|customer|mouse|animal|donor|cell"
    "|case|record|obs"
)
_FEATURE_TITLE = re.compile(rf"#?({_FEATURE}){_SUFFIX}", re.I)
_SUBJECT_TITLE = re.compile(rf"#?({_SUBJECT}){_SUFFIX}|iid|barcode", re.I)
_ID_TITLE = re.compile(r"(?i:|#|.*[ _.-]id|id([ _.].*)?|index|row([ _.]?\w+)?|no\.?|unnamed.*|serial|key)|.*[a-z]I[Dd]")
_FEATURE_NAME = re.compile(
    r".*_[as]t|AFFX.*|ENS[A-Z]*[GTP]\d{6}.*|ILMN_\d+|cg\d{6,}|rs\d+.*|[NX][MRP]_\d+.*|A_\d+_P\d+|Y[A-P][LR]\d{3}[WC].*"
    r"|FBgn\d+|AT\dG\d+|\w{3}-(mir|let)-.*|(g|gene|probe|protein|feature|snp|var|otu|asv)[ _.-]?\d+",
    re.I,
)
_SAMPLE_NAME = re.compile(
    rf"(GSM|[SED]R[RSX]|NA|HG)\d{{4,}}.*|(TCGA|GTEX)[-.].*|.*\.(bam|cel|sam)(\.gz)?|[ACGT]{{12,}}.*"
    rf"|(s|id|{_SUBJECT}|tumou?r|normal|control|ctrl|treated|wt|ko|rep)[ _.-]?\d+\w?",
    re.I,
)
_TIME = re.compile(r"(19|20)\d\d([-/ ]?[QWM]\d\d?|[-/.]\d\d?([-/.].*)?)|\d\d?[-/. ]\w+[-/. ]\d{2,4}( .*)?")
_TIME_TITLE = re.compile(r"date|time|(date|time)[ _.]?(time|stamp|point)|hour|day|week|month|quarter|year", re.I)
_ITEM = re.compile(r"(x|y|q|item|question)[ _.]?\d+\w?", re.I)
_SHORT_NAME = re.compile(r"[sv]\d+", re.I)
_SYMBOL = re.compile(r"[A-Z][A-Z\d-]{1,11}|[A-Z][a-z]{1,6}\d+[a-z]?\d*|C\d+orf\d+")
# Numbers that describe a gene, in the output of featureCounts, cBioPortal and the like.
_GENE_DETAIL = re.compile(
    rf"({_FEATURE}){_SUFFIX}|chr(om(osome)?)?|start|end|strand|pos(ition)?|locus id"
    r"|(gene[ _.]?)?(length|description)",
    re.I,
)


def names_samples(title: str) -> bool:
    """Whether a column with this title would hold identifiers."""
    return bool(_ID_TITLE.fullmatch(title) or _SUBJECT_TITLE.fullmatch(title))


def orient(table: pd.DataFrame, samples: str | None, notes: list[Note]) -> Dataset:
    """The table with its samples in rows, and its column of row names, if any, as the index."""
    signals = without_calls(table)
    if samples != "rows" and signals is not table:
        with contextlib.suppress(OrientationError):
            if (data := _oriented(signals, samples, own := list[Note]())).samples == "columns":
                fact = f"Skipped {table.shape[1] - signals.shape[1]:,} columns of detection calls or their p-values."
                notes += [Note("calls", fact), *own]
                data.notes = notes
                return data
    return _oriented(table, samples, notes)


def _oriented(table: pd.DataFrame, samples: str | None, notes: list[Note]) -> Dataset:
    table = _genes_first(table)
    title, first = table.columns[0], table.iloc[:, 0]
    numeric = first.dtype.kind in "fiu"
    named = _are_names(title, first) and not _dates_beside_names(table)
    if table.shape[1] < 2 or not (named or samples == "columns" and not numeric):
        if samples == "columns":
            table = table.set_axis([f"V{i + 1}" for i in range(len(table))])
            return transposed(table, notes)
        return Dataset(table, notes)
    names, table = table.columns[1:], titled(table, range(table.shape[1]))
    del table[0]  # which, unlike iloc, copies no other column before pandas 3
    table.columns = names
    table.index = pd.Index(first if numeric else first.astype(object).where(first.notna(), ""), name=title or None)
    if numeric and not first.hasnans:
        table.index = table.index.astype("int64")
    if not samples:
        samples, reason = _guess(table, title)
        fact, other = f"Samples are taken to be in {samples}, because {reason}.", {"rows": "columns", "columns": "rows"}
        notes.append(Note("orientation", fact, purpose="To turn the table", options={"samples": other[samples]}))
    if samples == "columns":
        return transposed(table, notes)
    notes.append(Note("sample_names", f"The first column{f', {title},' * bool(title)} names the samples."))
    return Dataset(table, notes)


def _are_names(title: str, cells: pd.Series) -> bool:
    distinct = cells.nunique() / max(cells.count(), 1)
    genes = _FEATURE_TITLE.fullmatch(title)
    if cells.dtype.kind in "fiu":
        called = names_samples(title) or bool(genes and len(cells) > 20 and "id" in title.lower())
        return called and distinct == 1 and not (cells.dropna() % 1).any()
    return distinct > 0.5 if genes or not title else distinct > 0.9 and (len(cells) > 4 or names_samples(title))


def _dates_beside_names(table: pd.DataFrame) -> bool:
    """Whether the first column holds dates and another identifies the samples, so that the dates are a variable."""
    dates = years_of([text_of(cell) for cell in table.iloc[:50, 0].dropna()]) is not None
    return dates and not names_samples(table.columns[0]) and any(map(names_samples, filter(None, table.columns[1:])))


def _genes_first(table: pd.DataFrame) -> pd.DataFrame:
    """With a column of gene names moved to the front, if it stands after row numbers, coordinates or the values."""
    texts = np.flatnonzero(~is_number(table))
    for place in texts if len(texts) < table.shape[1] / 2 else ():
        if _FEATURE_TITLE.fullmatch(table.columns[place]) and table.iloc[:, place].nunique() > len(table) / 2:
            before = [name for name in table.columns[:place] if not _GENE_DETAIL.fullmatch(name)]
            last = texts[0] == table.shape[1] - len(texts)  # All the text comes after the values.
            described = place < len(texts) == texts[-1] + 1 and not any(map(names_samples, filter(None, before)))
            probes = described and _mostly(_FEATURE_NAME, [text_of(name) for name in table.iloc[:200, place]])
            if last or probes or not before:
                return table.iloc[:, np.r_[place, :place, place + 1 : table.shape[1]]] if place else table
            if place == texts[0] == 1 and _ID_TITLE.fullmatch(before[0]):
                return table.iloc[:, 1:]
    return table


def transposed(table: pd.DataFrame, notes: list[Note], details: int | None = None) -> Dataset:
    """From variables x samples, without the columns that describe the variables: the first `details`, if known."""
    table = one_column_a_sample(table, notes) if details is None else table
    numeric = is_number(table)
    if details is not None:
        detail = np.arange(table.shape[1]) < details
    else:
        detail = np.array([bool(_GENE_DETAIL.fullmatch(name)) for name in table.columns], bool)
        if numeric.mean() >= 0.5 or numeric[~detail].mean() > 0.5:
            detail |= ~numeric
    if detail.any():
        fact = f"Skipped columns that describe the variables and are not samples: {listed(table.columns[detail])}."
        notes.append(Note("gene_details", fact))
        table = table.loc[:, ~detail]
    frame = pd.DataFrame(table.to_numpy().T, table.columns, table.index.rename(None), copy=False)
    return Dataset(frame, notes, samples="columns", expression=True)


def _guess(table: pd.DataFrame, title: str) -> tuple[str, str]:
    """Where the samples are, and the reason. Names are a surer sign than values."""
    some = table.iloc[:: max(1, len(table) // 500), :: max(1, table.shape[1] // 500)]
    some = some.loc[:, [not _GENE_DETAIL.fullmatch(name) for name in some.columns]]
    rows, columns = [text_of(name) for name in some.index], list(some.columns)
    found = _by_names(some, title, rows, columns) or _by_values(some, title, rows, columns, *table.shape)
    if not found:
        raise OrientationError(
            f"The table has {len(table):,} named rows and {table.shape[1]:,} columns of numbers, and either could be "
            'the samples. Set samples to "rows" or "columns".',
            table.iloc[:6, :6],
        )
    return found


def _by_names(some: pd.DataFrame, title: str, rows: list[str], columns: list[str]) -> tuple[str, str] | None:
    if _SUBJECT_TITLE.fullmatch(title):
        return "rows", f"the first column is called {title}"
    if _mostly(_TIME, rows) or _TIME_TITLE.fullmatch(title) or years_of(rows) is not None:
        return "rows", "the rows are dates or times"
    down, across = _mostly(_FEATURE_NAME, rows), _mostly(_FEATURE_NAME, columns)
    down = bool(_FEATURE_TITLE.fullmatch(title)) or down and not across
    if 2 * is_number(some).sum() < max(1, len(columns)) and not (down and one_column_a_sample(some, []) is not some):
        cells = [text_of(cell) for cell in pd.unique(some.iloc[:50].to_numpy().ravel())]
        snps = down and allele_pairs([cell for cell in cells if cell])
        return ("columns", "the rows are named like SNPs") if snps else ("rows", "the columns hold text")
    if down:
        return "columns", "the rows are named like genes or other variables"
    if (samples_down := _mostly(_SAMPLE_NAME, rows)) != _mostly(_SAMPLE_NAME, columns):
        numbered = rows[0] in ("0", "1") or names_samples(title) and _serial(rows)
        if samples_down or not numbered or not _mostly(_SHORT_NAME, columns):  # s1, s2 may be scores
            return "rows" if samples_down else "columns", "they are named like samples"
    if across and not _mostly(_FEATURE_NAME, rows):
        return "rows", "the columns are named like genes or other variables"
    return ("rows", "the rows are numbered") if rows[0] in ("0", "1") else None


def _by_values(
    some: pd.DataFrame, title: str, rows: list[str], columns: list[str], height: int, width: int
) -> tuple[str, str] | None:
    numeric = is_number(some)
    values = some.loc[:, numeric].to_numpy(float)
    by_row, by_column = _shares(values)
    codes = len(np.unique(values)) <= 12
    profile = by_row > max(0.5, 3 * by_column) and not codes  # genes differ in level far more than samples do
    down, across = (_mostly(_SYMBOL, names) and not _serial(names) for names in (rows, columns))
    if down and not across and by_column < 0.5 and (profile or _serial(columns) and not _mostly(_ITEM, columns)):
        return "columns", "the rows are named like genes"
    if not numeric[np.argmax(numeric) :].all():
        return "rows", "the columns hold both text and numbers"
    identified = bool(title) and names_samples(title) or some.index.dtype.kind in "fiu"
    if profile and height >= max(100, 3 * width):
        if identified and _serial(rows):
            return None if height >= 1000 and _serial(columns) else ("rows", "the first column reads like identifiers")
        sure = _serial(columns) or height >= 1000 and width >= 4
        return ("columns", "the rows are many, and differ in level as genes do") if sure else None
    if by_column > max(0.3, 3 * by_row) and (height < 1000 or not _serial(columns)):
        return "rows", "the columns are on different scales"
    if not _serial(columns) and (_serial(rows) or not profile) or _mostly(_ITEM, columns) or not numeric.all():
        return "rows", "the columns are named like variables"
    if (identified or codes) and height >= 2 * width or identified and _mostly(_SHORT_NAME, columns):
        return "rows", "the first column reads like identifiers"
    return None


def _mostly(pattern: re.Pattern, names: Sequence[str]) -> bool:
    return sum(bool(pattern.fullmatch(name)) for name in names) > 0.6 * sum(map(bool, names))


def _serial(names: Sequence[str]) -> bool:
    """Whether the names are a few stems with numbers, as in T01, T02."""
    return len({re.sub(r"\d+", "", name) for name in names}) <= max(1, len(names) / 2)


def _shares(values: np.ndarray) -> tuple[float, float]:
    """The shares of the variation in rank that lie between rows, and between columns."""
    ranks = pd.Series(values.ravel()).rank().to_numpy().reshape(values.shape)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        total = np.nanvar(ranks)
        return np.nanvar(np.nanmean(ranks, axis=1)) / total, np.nanvar(np.nanmean(ranks, axis=0)) / total
