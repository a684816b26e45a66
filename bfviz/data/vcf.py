"""VCF and BCF files, as counts of the alternate allele."""

import io
import tempfile
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bfviz.data import limits
from bfviz.data.dataset import Dataset, counted, listed
from bfviz.data.files import measure, reading, unpacked
from bfviz.data.genotypes import alternate_counts
from bfviz.errors import InputError

_PIECE = 1 << 24  # characters of a text VCF that are on disk at a time


class Site(NamedTuple):
    name: str
    chromosome: str
    position: int
    alleles: tuple[str, str]  # counted and other
    counts: np.ndarray  # int8 by sample, -1 missing


def open_vcf(path: Path, notes: list[str]) -> tuple[list[str], Iterator[Site]]:
    """The samples' names, and the sites one at a time. Notes are added when the last site has been read."""
    try:
        import cyvcf2
    except ImportError:
        raise InputError(
            "Reading VCF needs cyvcf2, which has no build for Windows. Convert it with plink --vcf FILE --make-bed."
        ) from None
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    with reading(path, "VCF", Exception):  # cyvcf2 raises the bare class
        _check_end(path)
        files = map(cyvcf2.VCF, _pieces(path))
        first = next(files)
        samples = list(first.samples)
    if not samples:
        raise InputError(f"{path.name} has sites and no samples. Give a VCF with genotypes.")

    def sites() -> Iterator[Site]:
        many, failed, name = [], 0, "the header"
        with reading(path, "VCF", Exception):
            for record in chain(first, chain.from_iterable(files)):
                if "GT" not in record.FORMAT:  # first, since cyvcf2 crashes on the ID of a line that ends early
                    raise InputError(f"The line after {name} in {path.name} is truncated or without GT calls.")
                name = record.ID or f"{record.CHROM}:{record.POS}"
                many += [name] * (len(record.ALT) > 1)
                failed += record.FILTER is not None
                counts = alternate_counts(record.genotype.array()[:, :-1])
                yield Site(name, record.CHROM, record.POS, (",".join(record.ALT), record.REF), counts)
        notes.append("Genotypes are counts of the alternate allele.")
        if many:
            notes.append(f"At {counted(len(many), 'multi-allelic site')}, all alternates count alike: {listed(many)}.")
        if failed:
            notes.append(
                f"Kept {counted(failed, 'site')} whose FILTER is not PASS. Remove them first to leave them out."
            )

    return samples, sites()


def _pieces(path: Path) -> Iterator[str]:
    """Files that hold the sites in turn, without the blank lines and trailing spaces that htslib refuses."""
    with unpacked(path) as file:
        if file.read(3) == b"BCF":
            yield str(path.absolute())
            return
    with unpacked(path) as file, io.TextIOWrapper(file, "utf-8-sig", "replace") as text:
        header = []
        for line in text:
            header.append(line)
            if line.strip() and not line.startswith("##"):
                break
        while True:
            lines = text.readlines(_PIECE)
            with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".vcf") as piece:
                piece.writelines(f"{line}\n" for line in map(str.rstrip, header + lines) if line)
                piece.flush()
                yield piece.name
            if not lines:
                return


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
