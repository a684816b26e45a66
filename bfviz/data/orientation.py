"""Telling samples from variables in a plain table."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bfviz.data.cleaning import is_number, text_of
from bfviz.data.dataset import Dataset, OrientationError, listed
from bfviz.data.genotypes import allele_pairs

_SUFFIX = r"s?([ _.-]?(id|name|symbol|no|nr|number|code|ref|accession|barcode)s?)?"
_FEATURE = (
    "gene|probe([ _.]?set)?|symbol|hugo|hgnc|entrez([ _.]?gene)?|ensembl([ _.]?(gene|transcript))?|feature|transcript"
    "|protein|peptide|metabolite|mirna|snp|rs|marker|variant|cpg|otu|asv|taxon|variable|id_ref|tracking|target_id"
)
_SUBJECT = "sample|subject|patient|participant|respondent|individual|person|mouse|animal|donor|cell|case|record|obs"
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
_SYMBOL = re.compile(r"[A-Z][A-Z\d-]{1,11}|[A-Z][a-z]{1,6}\d+[a-z]?\d*|C\d+orf\d+")
# Numbers that describe a gene, in the output of featureCounts, cBioPortal and the like.
_GENE_DETAIL = re.compile(
    rf"({_FEATURE}){_SUFFIX}|chr(om(osome)?)?|start|end|strand|pos(ition)?|(gene[ _.]?)?length|description|locus id",
    re.I,
)


def names_samples(title: str) -> bool:
    """Whether a column with this title would hold identifiers."""
    return bool(_ID_TITLE.fullmatch(title) or _SUBJECT_TITLE.fullmatch(title))


def orient(table: pd.DataFrame, samples: str | None, notes: list[str]) -> Dataset:
    """The table with its samples in rows, and its column of row names, if any, as the index."""
    title, first = table.columns[0], table.iloc[:, 0]
    numeric = first.dtype.kind in "fiu"
    whole = not numeric or bool((first.dropna() % 1 == 0).all())
    distinct = first.nunique() / max(first.count(), 1)
    titled = bool(_FEATURE_TITLE.fullmatch(title))
    if numeric:
        named = (
            whole and distinct == 1 and (names_samples(title) or (titled and len(table) > 20 and "id" in title.lower()))
        )
    else:
        named = distinct == 1 and (len(table) > 4 or names_samples(title)) or (titled or not title) and distinct > 0.5
    if samples == "columns" and not numeric:
        named = True
    if not named or table.shape[1] < 2:
        if samples == "columns":
            table = table.set_axis([f"V{i + 1}" for i in range(len(table))])
            return transposed(table, notes)
        return Dataset(table, notes)
    table = table.iloc[:, 1:].set_axis(pd.Index(first if numeric else first.fillna(""), name=title or None))
    if numeric and not first.hasnans:
        table.index = table.index.astype("int64")
    if not samples:
        samples, reason = _guess(table, title)
        notes.append(f"Samples are taken to be in {samples}, because {reason}. If not, set samples.")
    if samples == "columns":
        return transposed(table, notes)
    notes.append(f"The first column{f', {title},' * bool(title)} names the samples.")
    return Dataset(table, notes)


def transposed(table: pd.DataFrame, notes: list[str], details: int | None = None) -> Dataset:
    """From variables x samples, without the columns that describe the variables: the first `details`, if known."""
    numeric = is_number(table)
    if details is not None:
        detail = np.arange(table.shape[1]) < details
    else:
        detail = np.array([bool(_GENE_DETAIL.fullmatch(name)) for name in table.columns], bool)
        if numeric.mean() >= 0.5 or numeric[~detail].mean() > 0.5:
            detail |= ~numeric
    if detail.any():
        notes.append(
            f"Skipped columns that describe the variables and are not samples: {listed(table.columns[detail])}."
        )
        table = table.loc[:, ~detail]
    frame = pd.DataFrame(table.to_numpy().T, table.columns, table.index.rename(None), copy=False)
    return Dataset(frame, notes, samples="columns", expression=True)


def _guess(table: pd.DataFrame, title: str) -> tuple[str, str]:
    """Where the samples are, and the reason. The surest signs come first."""
    rows = [text_of(name) for name in table.index[:: max(1, len(table) // 500)]]
    columns = [name for name in table.columns[:: max(1, table.shape[1] // 500)] if not _GENE_DETAIL.fullmatch(name)]
    measured = table.iloc[:: max(1, len(table) // 2000), :2000]
    measured = measured.loc[:, [not _GENE_DETAIL.fullmatch(name) for name in measured.columns]]
    numeric = is_number(measured)
    if _SUBJECT_TITLE.fullmatch(title):
        return "rows", f"the first column is called {title}"
    variables_down = (
        _FEATURE_TITLE.fullmatch(title) or _mostly(_FEATURE_NAME, rows) and not _mostly(_FEATURE_NAME, columns)
    )
    if not numeric.any() or numeric.mean() < 0.5:
        cells = [text_of(cell) for cell in pd.unique(measured.iloc[:50].to_numpy().ravel())]
        if variables_down and allele_pairs([cell for cell in cells if cell]):
            return "columns", "the rows are named like SNPs"
        return "rows", "the columns hold text"
    if variables_down:
        return "columns", "the rows are named like genes or other variables"
    if table.index.dtype.kind in "fiu" and not _mostly(_SAMPLE_NAME, columns):
        return "rows", "the rows are numbered"
    down, across = _mostly(_SAMPLE_NAME, rows), _mostly(_SAMPLE_NAME, columns)
    if down != across:
        return ("rows", "the rows are named like samples") if down else ("columns", "they are named like samples")
    if _mostly(_FEATURE_NAME, columns) and not _mostly(_FEATURE_NAME, rows):
        return "rows", "the columns are named like genes or other variables"
    down, across = (_mostly(_SYMBOL, names) and not _serial(names) for names in (rows, columns))
    by_row, by_column = _shares(measured.loc[:, numeric].to_numpy(float))
    if down and not across and by_column < 0.5 and (_serial(columns) or by_row > 0.5):
        return "columns", "the rows are named like genes"
    if not numeric[np.argmax(numeric) :].all():
        return "rows", "the columns hold both text and numbers"
    if by_row > max(0.5, 3 * by_column) and len(table) >= max(100, 3 * table.shape[1]) and _continuous(measured):
        if len(table) >= 1000 and table.shape[1] >= 4 or _serial(columns):
            return "columns", "the rows are many, and differ in level as genes do"
    elif by_column > max(0.3, 3 * by_row) and (len(table) < 1000 or not _serial(columns)):
        return "rows", "the columns are on different scales"
    elif not numeric.all() or (_serial(rows) and not _serial(columns)) or (title and names_samples(title)):
        return "rows", "the first column reads like identifiers"
    raise OrientationError(
        f"The table has {len(table):,} named rows and {table.shape[1]:,} columns of numbers, and either could be the "
        'samples. Set samples to "rows" or "columns".',
        table.iloc[:6, :6],
    )


def _mostly(pattern: re.Pattern, names: Sequence[str]) -> bool:
    return sum(bool(pattern.fullmatch(name)) for name in names) > 0.6 * sum(map(bool, names))


def _serial(names: Sequence[str]) -> bool:
    """Whether the names are a few stems with numbers, as in T01, T02."""
    return len({re.sub(r"\d+", "", name) for name in names}) <= max(1, len(names) / 3)


def _continuous(table: pd.DataFrame) -> bool:
    return table.iloc[:, -1].nunique() > 20


def _shares(values: np.ndarray) -> tuple[float, float]:
    """The shares of the variation in rank that lie between rows, and between columns."""
    ranks = pd.Series(values.ravel()).rank().to_numpy().reshape(values.shape)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        total = np.nanvar(ranks)
        return np.nanvar(np.nanmean(ranks, axis=1)) / total, np.nanvar(np.nanmean(ranks, axis=0)) / total
