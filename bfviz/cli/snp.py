"""`bfviz snp`: from a case-control study to a validated prediction."""

import argparse
from dataclasses import fields
from pathlib import Path

from bfviz.cli import options
from bfviz.snp.options import NAMES, UNUSED, SnpOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a PLINK bed, ped or raw file, a VCF, or a table of genotypes")
    options.add_output(parser)
    group = parser.add_argument_group("the study")
    group.add_argument("--phenotype", metavar="NAME", help="the disease's column, if several could be meant")
    for spec in fields(SnpOptions):
        text = f"{spec.metadata['help']} (default: {spec.default})"
        metavar = "N" if spec.metadata["kind"] is int else "X"
        group.add_argument(options.flag(spec.name), type=options.number, metavar=metavar, help=text)
    group.add_argument("--scan", action="store_true", help="write scan.csv too, with a row for every SNP")
    options.add_load_options(parser)
    options.add_settings(parser, skip=UNUSED)
    options.add_scheduler(parser)


def run(args: argparse.Namespace) -> None:
    from bfviz.cli import output
    from bfviz.export.tables import csv_bytes
    from bfviz.snp.pipeline import analyse_snps
    from bfviz.snp.report import sections

    given = options.load_options(args) | options.settings_options(args) | {name: getattr(args, name) for name in NAMES}
    phenotype = args.phenotype
    if phenotype and "annotations" not in given and Path(phenotype).is_file():  # as PLINK's --pheno takes it
        given["annotations"], phenotype = phenotype, None
    folder = output.Folder(args.out, args.file, given.get("annotations"))
    with output.cluster(args) as executor, output.progress_bar() as progress:
        progress(0, "Reading the study")
        analysis = analyse_snps(args.file, phenotype=phenotype, executor=executor, progress=progress, **given)
    output.print_notes(analysis.result.notes)
    tables = analysis.tables() | ({"scan.csv": analysis.snps} if args.scan else {})
    files = {name: csv_bytes(table) for name, table in tables.items()}
    folder.write(files | {"summary.txt": f"{analysis.summary}\n".encode()}, output.identity(analysis.result))
    output.write_result(analysis.result, folder, args, sections=sections(analysis))
    for line in ["", *analysis.summary.split("\n")]:
        output.say(line)
