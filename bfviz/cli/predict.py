"""`bfviz predict RUN FILE --target NAME --out DIR`."""

import argparse

from bfviz.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("saved", metavar="RUN", help="a saved run of a categorical network")
    parser.add_argument("file", metavar="FILE", help="the new samples")
    parser.add_argument("--target", required=True, metavar="NAME", help="the variable to predict")
    options.add_folder(parser)


def run(args: argparse.Namespace) -> None:
    from bfviz.analysis.prediction import by_sample, score
    from bfviz.cli import output
    from bfviz.export.tables import csv_bytes
    from bfviz.fitting import open_run

    result = open_run(args.saved)
    folder = output.Folder(args.out, args.file)
    folder.carry_on(result, args.saved)
    probabilities, assessment = score(result.data, result.graphs.parents, args.file, args.target)
    output.print_notes(probabilities.attrs["notes"])
    if assessment:
        output.say(assessment.sentence)
    folder.write({"predictions.csv": csv_bytes(by_sample(probabilities))}, output.identity(result))
