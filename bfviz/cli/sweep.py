"""`bfviz sweep FILE --out DIR`."""

import argparse

from bfviz.cli import fit, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the table")
    parser.add_argument("--points", type=int, default=12, metavar="N", help="the number of scales (default: 12)")
    parser.add_argument("--scales", type=options.names, metavar="X,Y,...", help="the scales, if not the usual range")
    options.add_patience(parser, 5)
    options.add_output(parser, graphml=False)
    fit.add_fitting(parser, skip=("scale",))


def run(args: argparse.Namespace) -> int:
    data, settings, folder = fit.prepared(args)

    from bfviz.cli import output
    from bfviz.export.tables import csv_bytes
    from bfviz.tuning.sweeping import sweep

    scales = args.scales and [options.number(scale) for scale in args.scales]
    with output.interruption() as stopped, output.cluster(args) as executor, output.progress_bar() as show:
        swept = sweep(
            data,
            scales=scales,
            points=args.points,
            patience=args.patience,
            executor=executor,
            progress=show,
            stop=stopped,
            **settings.changed(),
        )

    output.print_comparison(swept, args.threshold)
    output.say(swept.sentence(args.threshold))
    files = {"sweep.csv": csv_bytes(swept.classes(args.threshold))}
    if args.figures:
        from bfviz.export.figures import sweep_figure
        from bfviz.export.images import images

        files |= images("sweep", sweep_figure(swept, args.threshold))
    folder.write(files, output.identity(*swept.results.values()))
    return output.INTERRUPTED if swept.unfinished else 0
