"""`bfviz export RUN --out DIR`."""

import argparse

from bfviz.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("saved", metavar="RUN", help="a saved run")
    options.add_output(parser)


def run(args: argparse.Namespace) -> None:
    from bfviz.cli import output
    from bfviz.fitting import open_run

    result = open_run(args.saved)
    folder = output.Folder(args.out)
    output.keep_snp_report(folder, args.saved)
    folder.carry_on(result, args.saved)
    output.print_notes(result.notes)
    output.write_result(result, folder, args, saved=None)
