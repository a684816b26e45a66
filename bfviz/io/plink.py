"""PLINK's bed, ped, raw and traw files, as counts of one allele."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from bfviz.errors import InputError
from bfviz.io import limits
from bfviz.io.annotations import with_annotations
from bfviz.io.cleaning import text_of
from bfviz.io.dataset import Dataset, listed
from bfviz.io.files import companion, read_lines, reading
from bfviz.io.genotypes import DELETION, NO_ALLELE, Alleles, site_of, variant_names
from bfviz.io.plink_people import PEDIGREE_FIELDS, named_people, pedigree, read_fam, split_lines
from bfviz.notes import Note

BED_START = b"\x6c\x1b\x01"
_RAW_HEADER = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_TRAW_HEADER = ["CHR", "SNP", "(C)M", "POS", "COUNTED", "ALT"]


def read_bim(path: Path) -> pd.DataFrame:
    """The chromosome, name, position, and counted and other allele of each SNP."""
    import pyarrow as pa
    from pyarrow import csv

    word = pa.dictionary(pa.int32(), pa.string())
    kinds = {
        "chromosome": word,
        "name": pa.string(),
        "cM": word,
        "position": pa.int64(),
        "counted": word,
        "other": word,
    }
    with reading(path, "a PLINK bim file"):
        limits.check_bytes(path.stat().st_size)
        text = path.read_bytes()
        if b" " in text:
            text = b"\n".join(b"\t".join(line.split()) for line in text.splitlines())
        table = csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(column_names=list(kinds)),
            csv.ParseOptions(delimiter="\t", quote_char=False),
            csv.ConvertOptions(column_types=kinds, null_values=[], include_columns=[k for k in kinds if k != "cM"]),
        )
    snps = table.to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)
    if (unnamed := snps["name"] == ".").any():
        snps["name"] = snps["name"].mask(unnamed, snps["chromosome"].astype(str) + ":" + snps["position"].astype(str))
    return snps


def check_bed(path: Path, people: int, snps: int) -> None:
    """Refuse a file that is not a SNP-major bed of this shape."""
    with reading(path), path.open("rb") as file:
        if file.read(3) != BED_START:
            raise InputError(f"{path.name} is not a SNP-major PLINK bed file. Write it again with plink --make-bed.")
    if (size := path.stat().st_size) != (expected := 3 + snps * -(-people // 4)):
        raise InputError(
            f"{path.name} has {size:,} bytes, where {people:,} people and {snps:,} SNPs need {expected:,}. "
            "It is truncated, or its .bim and .fam belong to another file."
        )


def read_bed(path: Path, notes: list[Note], only: Collection[str] | None = None) -> Dataset:
    """A .bed file with its .bim and .fam. With `only`, just the records at the sites of those SNPs are read."""
    from bed_reader import open_bed

    people, every = read_fam(companion(path, ".fam"), notes), read_bim(companion(path, ".bim"))
    snps = every if only is None else every[every["name"].map(site_of).isin(set(map(site_of, only)))]
    limits.check_shape(len(people), len(snps))
    check_bed(path, len(people), len(every))
    with reading(path, "a PLINK bed file"), open_bed(path, len(people), len(every), num_threads=1) as bed:
        counts = bed.read(snps.index.to_numpy(), dtype="float32")
    notes.append(Note("counted_allele", "Genotypes are counts of the .bim file's first allele."))
    alleles = list(zip(snps["counted"], snps["other"], strict=True))
    return _dataset(counts, people, snps["name"].tolist(), alleles, notes, snps)


def read_map(path: Path) -> pd.DataFrame:
    """The chromosome, name and position of each SNP of a .ped file."""
    rows = split_lines(path)
    if len(rows[0]) < 3:
        raise InputError(f"{path.name} needs a chromosome, a name and a position on each line.")
    sites = pd.DataFrame([(row[0], row[1], row[-1]) for row in rows], columns=["chromosome", "name", "position"])
    sites["name"] = sites["name"].mask(sites["name"] == ".", sites["chromosome"] + ":" + sites["position"])
    return sites.assign(position=pd.to_numeric(sites["position"], errors="coerce").fillna(0).astype(int))


def read_ped(path: Path, notes: list[Note]) -> Dataset:
    """A .ped file with its .map."""
    sites = read_map(companion(path, ".map"))
    people, calls, letters = _ped_calls(path, len(sites))
    # Some arrays write a failed call as "- -". It is a deletion only in a file where it also stands beside a base.
    deletion = letters.index(DELETION)
    has_deletions = ((calls == deletion).sum(axis=2) == 1).any()
    counts = np.empty(calls.shape[:2], np.float32, order="F")
    alleles, multi_allelic = [], []
    for j, pairs in enumerate(calls.swapaxes(0, 1)):
        if not has_deletions or len(np.unique(pairs[pairs > deletion])) > 1:
            pairs = np.where(pairs == deletion, 0, pairs)
        called = pairs.all(axis=1)
        found, totals = np.unique(pairs[called], return_counts=True)
        major, *others = [letters[code] for code in found[np.argsort(-totals, kind="stable")]] or [""]
        counts[:, j] = np.where(called, (pairs != letters.index(major)).sum(axis=1), np.nan)
        alleles.append((",".join(others), major))
        if len(others) > 1:
            multi_allelic.append(sites["name"][j])
    notes.append(Note("counted_allele", "Genotypes are counts of the rarer allele."))
    if multi_allelic:
        fact = f"At SNPs with more than two alleles, all but the commonest are counted: {listed(multi_allelic)}."
        notes.append(Note("multi_allelic", fact, multi_allelic))
    return _dataset(counts, named_people(pedigree(people, notes)), sites["name"].tolist(), alleles, notes, sites)


def from_table(table: pd.DataFrame, notes: list[Note]) -> Dataset | None:
    """The genotypes or dosages of a table that `plink --recode A` or `A-transpose` wrote, or None for any other."""
    start = list(table.columns[: len(_RAW_HEADER)])
    if start == _RAW_HEADER:
        return _from_raw(table, notes)
    return _from_traw(table, notes) if start == _TRAW_HEADER else None


def _ped_calls(path: Path, snps: int) -> tuple[list[list[str]], np.ndarray, list[str]]:
    """Each person's first six fields, the codes (people, SNPs, 2) of the alleles, and the allele of each code.

    Code 0 is a failed call, and code 1 is `DELETION`.
    """
    lines = [line for line in read_lines(path) if line.strip() and line[0] != "#"]
    limits.check_shape(len(lines), snps)
    people, letters = [], ["", DELETION]
    codes = dict.fromkeys(NO_ALLELE, 0) | {DELETION: 1}
    calls = np.empty((len(lines), 2 * snps), np.int32)
    for row, line in enumerate(lines):
        cells = line.split()
        people.append(cells[:PEDIGREE_FIELDS])
        alleles = cells[PEDIGREE_FIELDS:]
        if len(alleles) == snps:  # The genotypes are written AG, and not A G.
            alleles = list("".join(alleles))
        if len(alleles) != 2 * snps:
            raise InputError(
                f"Line {row + 1} of {path.name} has {len(cells):,} fields, where its .map file calls for "
                f"{PEDIGREE_FIELDS + 2 * snps:,}. It is truncated, or the .map belongs to another file."
            )
        for allele in sorted(set(alleles) - codes.keys()):
            codes[allele] = len(letters)
            letters.append(allele)
        calls[row] = [codes[allele] for allele in alleles]
    return people, calls.reshape(len(lines), snps, 2), letters


def _from_raw(table: pd.DataFrame, notes: list[Note]) -> Dataset:
    """A row for each person, and a column such as rs1_G or rs1_G(/A) for each SNP."""
    counts = table.iloc[:, PEDIGREE_FIELDS:]
    counts = counts.loc[:, [not name.endswith("_HET") for name in counts.columns]]
    names, alleles = [], []
    for column in counts.columns:
        name, _, ending = column.rpartition("_")
        allele, _, other = ending.removesuffix(")").partition("(/")
        spelt = name.split(":")[2:]  # A name such as 1:100:A:G gives the other allele too.
        if len(spelt) == 2 and allele in spelt:
            other = spelt[1 - spelt.index(allele)]
        names.append(name or column)
        alleles.append((allele, other) if name else ("", ""))
    fact = "Genotypes are counts of the allele that ends each column's name, which was dropped from it."
    notes.append(Note("counted_allele", fact))
    rows = [[text_of(cell) for cell in row] for row in table.iloc[:, :PEDIGREE_FIELDS].to_numpy(object)]
    return _dataset(_numbers(counts), named_people(pedigree(rows, notes)), names, alleles, notes)


def _from_traw(table: pd.DataFrame, notes: list[Note]) -> Dataset:
    """A row for each SNP, and a column named FID_IID for each person."""
    chromosomes, names, positions, counted, other = (
        table[column].map(text_of).tolist() for column in ("CHR", "SNP", "POS", "COUNTED", "ALT")
    )
    names = [f"{chromosomes[i]}:{positions[i]}" if name in ("", ".") else name for i, name in enumerate(names)]
    counts = table.iloc[:, len(_TRAW_HEADER) :]
    notes.append(Note("counted_allele", "Genotypes are counts of the allele in the column COUNTED."))
    alleles = list(zip(counted, other, strict=True))
    sites = pd.DataFrame({"chromosome": chromosomes, "position": table["POS"].to_numpy()})
    data = _dataset(_numbers(counts).T, pd.DataFrame(index=counts.columns), names, alleles, notes, sites)
    data.samples = "columns"
    return data


def _numbers(counts: pd.DataFrame) -> np.ndarray:
    if not all(dtype.kind in "fiu" for dtype in counts.dtypes):
        raise InputError("The genotypes of a PLINK raw file must be numbers. Write it again with plink --recode A.")
    values = counts.to_numpy(np.float32)
    return np.where(values < 0, np.nan, values)


def _dataset(
    counts: np.ndarray,
    people: pd.DataFrame,
    names: list[str],
    alleles: Sequence[Alleles],
    notes: list[Note],
    sites: pd.DataFrame | None = None,
) -> Dataset:
    names = variant_names(names, alleles, notes)
    frame = pd.DataFrame(counts, people.index, names, copy=False)
    places = None if sites is None else sites[["chromosome", "position"]].reset_index(drop=True)
    return with_annotations(Dataset(frame, notes, alleles=dict(zip(names, alleles, strict=True)), sites=places), people)
