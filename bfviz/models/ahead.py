"""On a first run, a second process compiles the kernels that are needed later, since numba compiles one at a time."""

import atexit
import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import bfviz
from bfviz.engine.jit import THREADS


@cache
def compile_ahead(model: str, on_tables: bool) -> bool:
    """Have a model's kernels put in the cache on disk, if there is a core to spare, and say whether there is.

    The work stops when this process does, and may fail unseen.
    """
    if THREADS < 2:
        return False
    code = "import sys, bfviz.fitting; bfviz.fitting.rehearse(sys.argv[1], sys.argv[2] == 'True')"
    path = os.pathsep.join(filter(None, [str(Path(bfviz.__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    with suppress(OSError):
        helper = subprocess.Popen(
            [sys.executable, "-P", "-c", code, model, str(on_tables)],
            env=os.environ | {"PYTHONPATH": path, "NUMBA_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(helper.wait)
        atexit.register(helper.kill)
        if hasattr(os, "setpriority"):  # The run itself comes first.
            os.setpriority(os.PRIO_PROCESS, helper.pid, 10)
    return True
