"""The `bfviz` command. Each subcommand is a module here with `add_arguments(parser)` and `run(args)`."""

import argparse
import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from bfviz import __version__
from bfviz.errors import InputError

COMMANDS = {
    "serve": "open the dashboard",
    "fit": "fit a network to a table, and write its edges, cliques, saved run and report",
    "resume": "carry on a saved run",
    "export": "write the tables, report, figures or GraphML of a saved run",
    "compare": "compare groups of samples (--by), the three priors, or two saved runs",
    "sweep": "follow each edge's probability over a range of scales",
    "predict": "predict one variable for new samples, from a saved run",
    "snp": "select SNPs, fit their network with a disease, and validate its predictions",
    "reproduce": "regenerate the tables and figures of Joshi (2010), beside the published values",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 2 for bad input, and 130 after Ctrl-C."""
    if argv is None:
        # The process is ours. Collecting during the imports and at exit would be a quarter of a small fit's time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    parser = _Parser(prog="bfviz", description="Networks of dependencies, with a probability on every edge.")
    parser.add_argument("--version", action="version", version=f"bfviz {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
        )
        if name == words[0]:  # The others stay unimported, so that the help is quick.
            module = import_module(f"bfviz.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    try:
        args = parser.parse_args(words)
        return args.run(args) or 0
    except (InputError, OSError) as error:
        print(f"bfviz: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("bfviz: Out of memory. Keep fewer variables with --variables, or use fewer --chains.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("bfviz: Stopped.", file=sys.stderr)
        return 130
