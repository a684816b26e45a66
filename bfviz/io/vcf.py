"""VCF and BCF files, as counts of the alternate allele."""

import functools
import io
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bfviz.errors import InputError
from bfviz.io import limits
from bfviz.io.dataset import Dataset, counted, listed
from bfviz.io.files import measure, reading, unpacked
from bfviz.io.genotypes import Alleles, site_of, variant_names
from bfviz.notes import Note

_FIXED = 9  # fields before the first sample's


class Site(NamedTuple):
    """One record of a VCF."""

    name: str
    chromosome: str
    position: int
    alleles: Alleles
    counts: np.ndarray  # by sample, with -1 for missing: int8 calls, or float32 dosages


def open_vcf(path: Path, notes: list[Note]) -> tuple[list[str], Iterator[Site]]:
    """The samples' names, and the sites one at a time. Notes are added when the last site has been read."""
    lines = _lines(path)
    header = next(lines, "").split("\t")
    if header[0] != "#CHROM":
        raise InputError(f"{path.name} has no line of tab-separated names from #CHROM on. It is truncated, or no VCF.")
    samples = header[_FIXED:]
    if not samples:
        raise InputError(f"{path.name} has sites and no samples. Give a VCF with genotypes.")
    if twice := pd.Index(samples)[pd.Index(samples).duplicated()].tolist():
        raise InputError(f"{path.name} has several samples called {listed(twice)}. Give each a name of its own.")
    return samples, _sites(path, lines, len(samples), notes)


def _sites(path: Path, lines: Iterator[str], samples: int, notes: list[Note]) -> Iterator[Site]:
    multi_allelic, failed, name = [], 0, "the header"
    with reading(path, "VCF"):
        for line in lines:
            *fixed, cells = line.split("\t", _FIXED)
            counts = _counts(fixed[-1].split(":"), cells, samples) if len(fixed) == _FIXED else None
            if counts is None:
                raise InputError(
                    f"The line after {name} in {path.name} is truncated, or lacks a GT call or a DS dosage for each "
                    f"of the {counted(samples, 'sample')}. Copy or export the file again."
                )
            chromosome, position, name, reference, alternates, _, verdict, *_ = fixed
            name = f"{chromosome}:{position}" if name in (".", "") else name
            if "," in alternates:
                multi_allelic.append(name)
            failed += verdict not in ("PASS", ".")
            yield Site(name, chromosome, int(position), ("" if alternates == "." else alternates, reference), counts)
    notes.append(Note("counted_allele", "Genotypes are counts of the alternate allele."))
    if multi_allelic:
        sites = counted(len(multi_allelic), "multi-allelic site")
        fact = f"At {sites}, all alternates count alike: {listed(multi_allelic)}."
        notes.append(Note("multi_allelic", fact, multi_allelic))
    if failed:
        fact = f"Kept {counted(failed, 'site')} whose FILTER is not PASS. Remove them first to leave them out."
        notes.append(Note("vcf_filter", fact))


def _counts(keys: list[str], cells: str, samples: int) -> np.ndarray | None:
    """A line's calls or, if it has none, its dosages. None if some sample has neither."""
    from bfviz.io.vcf_calls import count_alternates

    if keys[0] == "GT":
        counts = np.empty(samples, np.int8)
        return counts if count_alternates(np.frombuffer(cells.encode(), np.uint8), counts) else None
    if "DS" not in keys or cells.count("\t") != samples - 1:
        return None
    place = keys.index("DS")
    fields = [(cell.split(":") + ["."] * place)[place] for cell in cells.split("\t")]
    try:
        dosages = [-1 if field == "." else sum(map(float, field.split(","))) for field in fields]
    except ValueError:
        return None
    return np.array(dosages, np.float32)


def _lines(path: Path) -> Iterator[str]:
    """The line of names, and then a line for each site."""
    with reading(path, "VCF", KeyError):
        _check_end(path)
        with unpacked(path) as file:
            binary = file.read(3) == b"BCF"
        if binary:
            yield from _bcf_lines(path)
            return
        with unpacked(path) as file, io.TextIOWrapper(file, "utf-8-sig", "replace") as text:
            for line in iter(functools.partial(text.readline, limits.MAX_LINE_BYTES + 1), ""):
                limits.check_line(len(line))
                if (line := line.strip()) and not line.startswith("##"):
                    yield line


def _bcf_lines(path: Path) -> Iterator[str]:
    try:
        import pysam
    except ImportError:
        raise InputError(
            "Reading BCF needs pysam, which has no build for Windows. Convert it with plink --bcf FILE --make-bed."
        ) from None
    pysam.set_verbosity(0)
    with path.open("rb") as file, pysam.VariantFile(file) as records:  # type: ignore[arg-type]
        yield "\t".join(["#CHROM", *[""] * (_FIXED - 1), *records.header.samples])
        for record in records:
            needed = "GT" if "GT" in record.format else "DS"
            for key in set(record.format) - {needed}:  # Depths and likelihoods are slow to spell out.
                del record.format[key]
            yield str(record).rstrip()


def _check_end(path: Path) -> None:
    """A bgzip file cut between two blocks unpacks without an error, but lacks the empty block that ends it."""
    with path.open("rb") as file:
        if file.read(14)[12:] == b"BC" and file.seek(-28, 2) and file.read()[-10:] != b"\x03" + bytes(9):
            raise EOFError("its last block is missing")


def read_vcf(path: Path, notes: list[Note], only: Collection[str] | None = None) -> Dataset:
    """A whole VCF or BCF file. With `only`, just the records at the sites of those SNPs are kept."""
    if only is None:
        measure(path)
    wanted = set(map(site_of, only or ()))
    samples, stream = open_vcf(path, notes)
    sites = []
    for site in stream:
        if only is None or site_of(site.name) in wanted:
            sites.append(site)
            limits.check_shape(len(samples), len(sites))
    counts = np.array([site.counts for site in sites], np.float32).reshape(len(sites), len(samples))
    counts[counts < 0] = np.nan
    alleles = [site.alleles for site in sites]
    names = variant_names([site.name for site in sites], alleles, notes)
    frame = pd.DataFrame(counts.T, samples, names, copy=False)
    places = pd.DataFrame([(site.chromosome, site.position) for site in sites], columns=["chromosome", "position"])
    return Dataset(frame, notes, samples="columns", alleles=dict(zip(names, alleles, strict=True)), sites=places)
