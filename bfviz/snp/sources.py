"""The SNPs and people of each kind of file, with the genotypes packed."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from bfviz.data import Dataset
from bfviz.data.columns import Columns, level_keys
from bfviz.engine.snp import Genotypes, pack, pack_counts, pack_dosages, to_words
from bfviz.io import plink
from bfviz.io.files import companion
from bfviz.io.genotypes import SNP_NAME, Alleles, allele_pairs, commonest_first, variant_names
from bfviz.io.plink_people import read_fam
from bfviz.io.vcf import open_vcf
from bfviz.notes import Level, Note
from bfviz.snp.phenotype import SEX_NAME, TRAIT_NAME

SNP_COLUMNS = ["snp", "chromosome", "position", "counted", "other"]
_POLYPLOID_SHARE = 0.1  # of SNPs, at which some sample must have more than two copies


@dataclass(frozen=True, eq=False)
class Contents:
    """What a file of genotypes holds."""

    people: pd.DataFrame  # by sample name: every column that is not a SNP
    snps: pd.DataFrame  # `SNP_COLUMNS`
    packed: Path | np.ndarray  # a .bed file, or bytes (SNPs, ceil(people / 4)) in its layout
    dosages: np.ndarray | None = None  # (SNPs, people) bytes, if some counts are not 0, 1 or 2
    spellings: dict[str, list[str | None]] = field(default_factory=dict)  # a SNP's genotypes, where a table had letters
    ploidy: int = 2  # Counts are held as if it were 2.


def from_bed(path: Path, notes: list[Note]) -> Contents:
    """The genotypes are left on disk."""
    bed, people = companion(path, ".bed"), read_fam(companion(path, ".fam"), notes)
    snps = plink.read_bim(companion(path, ".bim")).rename(columns={"name": "snp"})
    plink.check_bed(bed, len(people), len(snps))
    return Contents(people, _told_apart(snps[SNP_COLUMNS], notes), bed)


def from_vcf(path: Path, notes: list[Note]) -> Contents:
    """Read a site at a time, so that only the packed genotypes are ever in memory."""
    samples, sites = open_vcf(path, notes)
    packed, snps, inexact = bytearray(), [], {}
    for row, site in enumerate(sites):
        snps.append((site.name, site.chromosome, site.position, *site.alleles))
        if site.counts.dtype.kind == "i" and site.counts.max() <= 2:
            packed += pack(site.counts[None]).tobytes()  # -1 picks the last level, which is MISSING
        else:
            inexact[row] = site.counts.astype(np.float16)
            packed += bytes(-(-len(samples) // 4))
    genotypes = np.frombuffer(packed, np.uint8).reshape(len(snps), -(-len(samples) // 4))
    dosages, ploidy = None, _ploidy(np.array([counts.max() for counts in inexact.values()]), len(snps), notes)
    if inexact:
        dosages = np.empty((len(snps), len(samples)), np.uint8)
        for row in range(len(snps)):
            counts = inexact.pop(row, None)
            counts = Genotypes(to_words(genotypes[[row]]), len(samples)).counts() if counts is None else counts[None]
            counts = np.where(counts < 0, np.nan, counts.astype(np.float32) * 2 / ploidy).clip(max=2)
            genotypes[row], dosages[row] = pack_counts(counts), pack_dosages(counts)
    table = _told_apart(pd.DataFrame(snps, columns=SNP_COLUMNS), notes)
    return Contents(pd.DataFrame(index=samples), table, genotypes, dosages, ploidy=ploidy)


def from_table(data: Dataset, reserved: Collection[str | None], notes: list[Note]) -> Contents:
    """From anything that `load` has read. The columns that are `reserved` describe the people, whatever they hold."""
    table = Columns.of(data.frame, [])
    taken = {*reserved, *data.annotations}
    free = [i for i, name in enumerate(table.names) if name not in taken]
    alleles, spellings = dict(data.alleles), {}
    for i in [] if alleles else free:
        if lettered := _count_letters(table, i):
            alleles[table.names[i]], spellings[table.names[i]] = lettered
    places = [i for i in free if table.names[i] in alleles] or _counting_columns(table, free)
    names = table.named(places)
    snps = pd.DataFrame(
        [(name, "0", i + 1, *alleles.get(name, ("", ""))) for i, name in enumerate(names)], columns=SNP_COLUMNS
    )
    if data.sites is None:
        notes.append(
            Note("no_chromosomes", "The file names no chromosomes, so all its SNPs are pre-selected together.")
        )
    else:
        sites = data.sites.set_axis(list(data.alleles)).loc[names]
        snps["chromosome"], snps["position"] = sites.chromosome.astype(str).to_numpy(), sites.position.to_numpy()
    counts = table.values[places].astype(np.float32)
    ploidy = _ploidy(np.nanmax(counts, axis=1, initial=0), len(counts), notes)
    counts = (counts * (2 / ploidy)).clip(max=2)
    dosages = pack_dosages(counts) if (counts % 1 > 0).any() else None
    return Contents(data.frame.drop(columns=names), snps, pack_counts(counts), dosages, spellings, ploidy)


def _count_letters(table: Columns, i: int) -> tuple[Alleles, list[str | None]] | None:
    """If column `i` holds genotypes such as AG, make it counts of the rarer allele.

    Returns its alleles, and its spelling of 0, 1 and 2 copies.
    """
    labels, codes = table.labels.get(i, []), table.codes(i)
    if not 0 < len(labels) <= 3 or not allele_pairs(labels):
        return None
    pairs = [(key[0], key[-1]) if key else None for key in level_keys(labels)]
    alleles = commonest_first(pairs, np.bincount(codes + 1, minlength=len(labels) + 1)[1:].tolist())
    if len(alleles) > 2:
        return None
    common, rare = (*alleles, "")[:2]
    copies = [pair.count(rare) if pair else np.nan for pair in pairs]
    table.values[i] = np.array([*copies, np.nan])[codes]
    return (rare, common), list(map(dict(zip(copies, labels, strict=True)).get, range(3)))


def _counting_columns(table: Columns, free: list[int]) -> list[int]:
    """The columns of 0, 1 and 2, and those of dosages that are named like SNPs.

    Where most are named like SNPs, the rest are clinical. One such as severity would predict the disease.
    """
    unknown = np.isnan(table.values)
    whole = (np.isin(table.values, (0, 1, 2)) | unknown).all(axis=1)
    within = ((table.values >= 0) & (table.values <= 2) | unknown).all(axis=1)
    numbers = [i for i in free if i not in table.labels and within[i]]
    named = {i for i in numbers if SNP_NAME.fullmatch(table.names[i])}
    clinical = {i for i in numbers if TRAIT_NAME.fullmatch(table.names[i]) or SEX_NAME.fullmatch(table.names[i])}
    others = {i for i in numbers if whole[i]} - named - clinical
    return sorted(named if len(others) < len(named) else named | others)


def _ploidy(largest: np.ndarray, snps: int, notes: list[Note]) -> int:
    """The copies that each sample has, from SNPs' largest counts. One trisomy does not make a study polyploid."""
    if np.sum(np.rint(largest) > 2) <= _POLYPLOID_SHARE * snps:
        return 2
    ploidy = round(float(largest.max()))
    fact = f"Samples have up to {ploidy} copies of an allele, so each effect is that of {ploidy / 2:g} copies."
    notes.append(Note("polyploid", fact, level=Level.FINDING))
    return ploidy


def _told_apart(snps: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """With a name of its own for each SNP."""
    if len(shared := snps[snps.snp.duplicated(keep=False)]):
        snps = snps.copy()
        alleles = list(zip(shared.counted, shared.other, strict=True))
        snps.loc[shared.index, "snp"] = variant_names(shared.snp.tolist(), alleles, notes)
    return snps
