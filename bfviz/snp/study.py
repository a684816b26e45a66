"""A case-control study: its genotypes, kept packed and read a chromosome at a time, and its disease."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bfviz.data import Dataset, load
from bfviz.data.columns import Columns
from bfviz.engine.snp import MISSING, pack, to_words
from bfviz.errors import InputError
from bfviz.io import plink
from bfviz.io.cleaning import unique_names
from bfviz.io.dataset import listed
from bfviz.io.files import companion, read_lines, stem_and_suffix
from bfviz.io.genotypes import SNP_NAME, allele_pairs
from bfviz.io.loading import Source, read_annotations
from bfviz.io.vcf import open_vcf
from bfviz.snp.phenotype import DISEASE_NAME, SEX_NAME, find_disease

_BED, _VCF = (".bed", ".bim", ".fam"), (".vcf", ".bcf")
STREAMED = _BED + _VCF  # the suffixes of files that may be of any size
_SNP_COLUMNS = ["snp", "chromosome", "position", "counted", "other"]
_COUNTS = np.array([0, 1, 2, np.nan], np.float32)  # by level


@dataclass(frozen=True, eq=False)
class Chromosome:
    """What a worker needs to read one chromosome. A .bed file travels as its path, and other formats as their bytes."""

    name: str
    rows: np.ndarray  # its SNPs' places in the study
    source: Path | np.ndarray
    people: int

    @property
    def is_x(self) -> bool:
        return self.name.upper().removeprefix("CHR") in ("X", "23")

    def read(self) -> np.ndarray:
        if isinstance(self.source, np.ndarray):
            return to_words(self.source)
        if not self.source.is_file():
            raise InputError(f"A worker cannot find {self.source}. Put the study on a disk that all workers share.")
        return to_words(_rows(np.memmap(self.source, mode="r", offset=3).reshape(-1, -(-self.people // 4)), self.rows))


@dataclass(eq=False)
class Study:
    name: str
    snps: pd.DataFrame  # snp, chromosome, position, counted, other
    packed: Path | np.ndarray  # a .bed file, or bytes (SNPs, ceil(people / 4)) in its layout
    disease: pd.Series  # by person: the ordered categories control then case, missing where unknown
    options: dict[str, Any]  # of `open_study`
    notes: list[str] = field(default_factory=list)
    spellings: dict[str, list[str]] = field(default_factory=dict)  # SNP -> its genotypes, where a table had letters

    def chromosomes(self) -> list[Chromosome]:
        """In the order of the file."""
        codes, names = pd.factorize(self.snps.chromosome)
        places = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
        whole, people = self.packed, len(self.disease)
        return [
            Chromosome(str(name), rows, whole if isinstance(whole, Path) else _rows(whole, rows), people)
            for name, rows in zip(names, places, strict=True)
        ]

    def dataset(self, rows: pd.Index, levels: np.ndarray) -> Dataset:
        """The disease and these SNPs, whose levels are (SNPs, people), for everyone whose disease is known."""
        snps = self.snps.loc[rows]
        names = unique_names([self.disease.name, *snps.snp], notes := list(self.notes))
        columns: dict[str, Any] = {names[0]: self.disease.array}
        for name, codes in zip(names[1:], levels, strict=True):
            spelt = self.spellings.get(name)
            columns[name] = np.array([*spelt, None], object)[codes] if spelt else _COUNTS[codes]
        frame = pd.DataFrame(columns, index=self.disease.index)[self.disease.notna().to_numpy()]
        alleles = {name: (a, b) for name, a, b in zip(names[1:], snps.counted, snps.other, strict=True) if a}
        return Dataset(
            frame, notes, f"Selected SNPs of {self.name or 'a table'}", annotations=names[:1], alleles=alleles
        )


def open_study(
    source: Source | Dataset, phenotype: str | None = None, annotations: Source | None = None, **reading: Any
) -> Study:
    """From PLINK files, a VCF, or any table that `load` reads. The genotypes of a .bed file are left on disk.

    `phenotype` names the disease's column, which is in the study itself or in the table `annotations`.
    """
    notes: list[str] = []
    spellings: dict[str, list[str]] = {}
    named = Path(annotations).name if isinstance(annotations, str | os.PathLike) else None
    given = {"phenotype": phenotype, "annotations": named}
    path = Path(source).expanduser().absolute() if isinstance(source, str | os.PathLike) else Path()
    suffix = stem_and_suffix(path)[1]
    if suffix and not path.is_file():
        raise InputError(f"There is no file {source}. Check the name and the folder.")
    packed: Path | np.ndarray
    if suffix in _BED:
        packed = companion(path, ".bed")
        people = plink.read_fam(companion(path, ".fam"), notes)
        snps = plink.read_bim(companion(path, ".bim")).rename(columns={"name": "snp"})
        plink.check_bed(packed, len(people), len(snps))
    elif suffix in _VCF:
        people, snps, packed = _from_vcf(path, notes)
    else:
        data = source if isinstance(source, Dataset) else load(source, annotations=annotations, **reading)
        notes, annotations = list(data.notes), annotations if isinstance(source, Dataset) else None
        given |= data.options
        people, snps, packed, spellings = _from_table(data, phenotype, notes)
        path = path if path.name else Path(data.name)
        if suffix in (".ped", ".map"):
            sites = [line.split() for line in read_lines(companion(path, ".map")) if line.strip() and line[0] != "#"]
            snps["chromosome"], snps["position"] = [site[0] for site in sites], [site[-1] for site in sites]
            snps["position"] = pd.to_numeric(snps.position, errors="coerce").fillna(0).astype(int)
        else:
            notes.append("The file names no chromosomes, so all its SNPs are pre-selected together.")
    if snps.empty:
        raise InputError(
            f"{path.name or 'The table'} holds no SNPs. Give PLINK files, a VCF, or a table with a column of "
            "genotypes (such as AG, or 0, 1 and 2) for each SNP."
        )
    tables = [people] if annotations is None else [read_annotations(annotations, list(people.index), notes), people]
    disease = find_disease(tables, phenotype, notes)
    options = {name: value for name, value in given.items() if value is not None}
    return Study(path.name, snps[_SNP_COLUMNS], packed, disease, options, notes, spellings)


def _rows(packed: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A view where the rows are adjacent, as they are in a sorted file."""
    return packed[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] < len(rows) else packed[rows]


def _from_vcf(path: Path, notes: list[str]) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    samples, sites = open_vcf(path, notes)
    packed, snps = bytearray(), []
    for site in sites:
        packed += pack(site.counts[None]).tobytes()  # -1 picks the last level, which is MISSING
        snps.append((site.name, site.chromosome, site.position, *site.alleles))
    genotypes = np.frombuffer(packed, np.uint8).reshape(len(snps), -(-len(samples) // 4))
    return pd.DataFrame(index=samples), pd.DataFrame(snps, columns=_SNP_COLUMNS), genotypes


def _from_table(
    data: Dataset, phenotype: str | None, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray, dict[str, list[str]]]:
    """The SNPs are the columns of letter pairs if there are any, and else those of 0, 1 and 2.

    Where most of those are named like SNPs, the rest are clinical. One such as severity would predict the disease.
    """
    table = Columns.of(data.frame, [])
    free = [i for i, name in enumerate(table.names) if name != phenotype and name not in data.annotations]
    lettered = [i for i in free if 0 < len(table.labels.get(i, ())) <= 3 and allele_pairs(table.labels[i])]
    counts = (np.isin(table.values, (0, 1, 2)) | np.isnan(table.values)).all(axis=1)
    free = [i for i in free if not (DISEASE_NAME.fullmatch(table.names[i]) or SEX_NAME.fullmatch(table.names[i]))]
    places = lettered or [i for i in free if counts[i] and i not in table.labels]
    others = [i for i in places if not (lettered or data.alleles or SNP_NAME.fullmatch(table.names[i]))]
    if 0 < len(others) < len(places) / 2:
        notes.append(f"Left out, as they are not named like the SNPs: {listed(table.names[i] for i in others)}.")
        places = sorted(set(places) - set(others))
    names = [table.names[i] for i in places]
    alleles = [data.alleles.get(name, ("", "")) for name in names]
    snps = pd.DataFrame([(name, "0", i + 1, *alleles[i]) for i, name in enumerate(names)], columns=_SNP_COLUMNS)
    levels = np.nan_to_num(table.values[places], nan=MISSING).astype(np.int8)
    spellings = {table.names[i]: (table.labels[i] * 3)[:3] for i in lettered}
    return data.frame.drop(columns=names), snps, pack(levels), spellings
