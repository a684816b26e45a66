"""`bfviz predict RUN FILE --target NAME --out DIR`."""

import argparse

from bfviz.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("saved", metavar="RUN", help="a saved run")
    parser.add_argument("file", metavar="FILE", help="the new samples")
    parser.add_argument("--target", required=True, metavar="NAME", help="the variable to predict")
    options.add_folder(parser)


def run(args: argparse.Namespace) -> None:
    from bfviz.analysis.prediction import predict
    from bfviz.cli import output
    from bfviz.export.tables import csv_bytes
    from bfviz.fitting import open_run

    result = open_run(args.saved)
    folder = output.Folder(args.out, args.file)
    folder.carry_on(result, args.saved)
    prediction = predict(result.data, result.graphs, args.file, args.target)
    output.print_notes(prediction.notes)
    if prediction.assessment:
        output.say(prediction.assessment.sentence)
    folder.write({"predictions.csv": csv_bytes(prediction.by_sample())}, output.identity(result))
