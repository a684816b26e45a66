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

_FIXED = 9  # fields before the first sample's


class Site(NamedTuple):
    name: str
    chromosome: str
    position: int
    alleles: tuple[str, str]  # counted and other
    counts: np.ndarray  # int8 by sample, -1 missing


def open_vcf(path: Path, notes: list[str]) -> tuple[list[str], Iterator[Site]]:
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


def _sites(path: Path, lines: Iterator[str], samples: int, notes: list[str]) -> Iterator[Site]:
    from bfviz.io.vcf_calls import count_alternates

    many, failed, name = [], 0, "the header"
    with reading(path, "VCF"):
        for line in lines:
            *fixed, cells = line.split("\t", _FIXED)
            called = len(fixed) == _FIXED and fixed[-1].partition(":")[0] == "GT"
            counts = np.empty(samples, np.int8)
            if not called or not count_alternates(np.frombuffer(cells.encode(), np.uint8), counts):
                raise InputError(
                    f"The line after {name} in {path.name} is truncated, or lacks a GT call for each of the "
                    f"{counted(samples, 'sample')}. Copy or export the file again."
                )
            chromosome, position, name, reference, alternates, _, verdict, *_ = fixed
            name = f"{chromosome}:{position}" if name in (".", "") else name
            many += [name] * ("," in alternates)
            failed += verdict not in ("PASS", ".")
            yield Site(name, chromosome, int(position), (alternates * (alternates != "."), reference), counts)
    notes.append("Genotypes are counts of the alternate allele.")
    if many:
        notes.append(f"At {counted(len(many), 'multi-allelic site')}, all alternates count alike: {listed(many)}.")
    if failed:
        notes.append(f"Kept {counted(failed, 'site')} whose FILTER is not PASS. Remove them first to leave them out.")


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
            for key in set(record.format) - {"GT"}:  # depths and likelihoods are slow to spell out
                del record.format[key]
            yield str(record).rstrip()


def _check_end(path: Path) -> None:
    """A bgzip file cut between two blocks unpacks without an error, but lacks the empty block that ends it."""
    with path.open("rb") as file:
        if file.read(14)[12:] == b"BC" and file.seek(-28, 2) and file.read()[-10:] != b"\x03" + bytes(9):
            raise EOFError("its last block is missing")


def read_vcf(path: Path, notes: list[str], only: Collection[str] | None = None) -> Dataset:
    if only is None:
        measure(path)
    samples, stream = open_vcf(path, notes)
    sites = []
    for site in (site for site in stream if only is None or site.name in only):
        sites.append(site)
        limits.check_shape(len(samples), len(sites))
    counts = np.array([site.counts for site in sites], np.float32).reshape(len(sites), len(samples))
    counts[counts < 0] = np.nan
    frame = pd.DataFrame(counts.T, samples, [site.name for site in sites], copy=False)
    return Dataset(frame, notes, samples="columns", alleles={site.name: site.alleles for site in sites})
