"""Running a reader in another process.

The compiled libraries for HDF5, SPSS, Stata, SAS and Matrix Market can crash on a damaged file, and would take every
live run with them. The process imports only the reader's own module, so that module must import little.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

from bfviz.errors import InputError


def isolated(reader: Callable[..., Iterator[Any]], *arguments: object) -> list[Any]:
    """What a generator yields, which must not be None. Errors other than `InputError` come as `RuntimeError`."""
    command = [sys.executable, "-P", "-c", f"from {__name__} import _answer; _answer()"]
    settings = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    answers, pipe = [], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=settings) as child:
        assert child.stdin and child.stdout
        try:
            with child.stdin:
                pickle.dump((reader, arguments), child.stdin, pickle.HIGHEST_PROTOCOL)
            while (answer := pickle.load(child.stdout)) is not None:
                if isinstance(answer, Exception):
                    raise answer
                answers.append(answer)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise RuntimeError("the library that reads it crashed, or ran out of memory") from None
    return answers


def _answer() -> None:
    """Write one answer at a time, so that this process never holds them all, and then None or the error."""
    last: Exception | None = None
    try:
        reader, arguments = pickle.load(sys.stdin.buffer)
        for answer in reader(*arguments):
            pickle.dump(answer, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
            del answer
    except Exception as error:
        last = error if isinstance(error, InputError) else RuntimeError(str(error) or repr(error))
    pickle.dump(last, sys.stdout.buffer)
