"""`bfviz snp`: from a study of genotypes to a validated prediction."""

from __future__ import annotations

import argparse
import hashlib
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from bfviz.cli import options
from bfviz.snp.options import NAMES, UNUSED, SnpOptions
from bfviz.spelling import flag, names, number

if TYPE_CHECKING:
    from bfviz.cli.folder import Folder
    from bfviz.snp.pipeline import Stopped

_METAVARS = {"adjust_for": "A,B,...", "ancestry": "auto|N", "folds": "N"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a PLINK bed, ped or raw file, a VCF, or a table of genotypes")
    options.add_output(parser)
    group = parser.add_argument_group("the study")
    group.add_argument("--phenotype", metavar="NAME", help="the trait's column, if several could be meant")
    for spec in fields(SnpOptions):
        text = spec.metadata["help"] + f" (default: {spec.default})" * (spec.default != ())
        reader = names if spec.name == "adjust_for" else number
        group.add_argument(flag(spec.name), type=reader, metavar=_METAVARS.get(spec.name, "X"), help=text)
    group.add_argument("--scan", action="store_true", help="write scan.csv too, with a row for every SNP")
    options.add_load_options(parser)
    options.add_settings(parser, skip=UNUSED)
    options.add_scheduler(parser)


def run(args: argparse.Namespace) -> int:
    from bfviz.cli import output
    from bfviz.export.tables import csv_bytes
    from bfviz.snp.pipeline import Stopped, analyse_snps
    from bfviz.snp.report import sections

    given = options.load_options(args) | options.settings_options(args) | {name: getattr(args, name) for name in NAMES}
    phenotype = args.phenotype
    if phenotype and "annotations" not in given and Path(phenotype).is_file():  # as PLINK's --pheno takes it
        given["annotations"], phenotype = phenotype, None
    folder = output.Folder(args.out, args.file, given.get("annotations"))
    with output.interruption() as stop:
        try:
            with output.cluster(args) as executor, output.progress_bar() as show:
                show(0, "Reading the study")
                found = analyse_snps(
                    args.file, phenotype=phenotype, executor=executor, progress=show, stop=stop, **given
                )
        except Stopped as stopped:
            _write_finished(stopped, folder, args)
            return output.INTERRUPTED
        output.print_notes(found.result.notes)
        tables = found.tables() | ({"scan.csv": found.snps} if args.scan else {})
        files = {name: csv_bytes(table) for name, table in tables.items()}
        folder.write(files | {"summary.txt": f"{found.summary}\n".encode()}, output.identity(found.result))
        output.write_result(found.result, folder, args, sections=sections(found))
    for line in ["", *found.summary.split("\n")]:
        output.say(line)
    return 0


def _write_finished(stopped: Stopped, folder: Folder, args: argparse.Namespace) -> None:
    """The tables of the chromosomes that were scanned, with the whole scan of them, and the network if it is there."""
    from bfviz.cli import output
    from bfviz.export.tables import csv_bytes

    if association := stopped.association:
        tables = association.tables() | {"scan.csv": association.snps}
        files = {name: csv_bytes(table) for name, table in tables.items()} | {"summary.txt": f"{stopped}\n".encode()}
        result = stopped.result
        folder.write(files, output.identity(result) if result else hashlib.sha256(files["scan.csv"]).hexdigest())
        if result:
            output.write_result(result, folder, args, sections=[("Unfinished", str(stopped), None)])
    output.say(f"{stopped} Run the command again for the whole analysis.")
