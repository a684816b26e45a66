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
    from tqdm import tqdm

    from bfviz.cli.output import output_folder, print_notes, write_result
    from bfviz.executors import open_executor
    from bfviz.export.tables import write_csv
    from bfviz.files import replacing
    from bfviz.snp.pipeline import analyse_snps
    from bfviz.snp.report import sections
    from bfviz.snp.study import open_study

    reading = options.load_options(args)
    phenotype = args.phenotype
    if phenotype and "annotations" not in reading and Path(phenotype).is_file():  # as PLINK's --pheno takes it
        reading["annotations"], phenotype = phenotype, None
    study = open_study(args.file, phenotype, **reading)
    folder = output_folder(args.out)
    given = options.settings_options(args) | {name: getattr(args, name) for name in NAMES}
    shape = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
    with open_executor(args.scheduler) as executor, tqdm(total=1, bar_format=shape, leave=False, disable=None) as bar:

        def progress(fraction: float, step: str) -> None:
            bar.n = fraction
            bar.set_description_str(step)

        analysis = analyse_snps(study, executor=executor, progress=progress, **given)
    print_notes(analysis.result.notes)
    tables = analysis.tables() | ({"scan.csv": analysis.snps} if args.scan else {})
    for name, table in tables.items():
        write_csv(table, folder / name)
    with replacing(folder / "summary.txt") as partial:
        partial.write_text(f"{analysis.summary}\n", encoding="utf-8")
    write_result(analysis.result, args, sections=sections(analysis))
    print(f"With them: {', '.join(tables)} and summary.txt.\n\n{analysis.summary}")
