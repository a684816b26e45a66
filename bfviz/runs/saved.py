"""Saved runs: a zip archive of one JSON record and plain arrays. docs/saved-runs.md describes the format."""

import io
import json
import os
import zipfile
import zlib
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np

import bfviz
from bfviz.data import Prepared
from bfviz.engine.mcmc.soundness import check_values, require, within
from bfviz.errors import InputError
from bfviz.models import MODELS
from bfviz.runs.history import History
from bfviz.runs.migrations import FORMAT, migrate
from bfviz.runs.sampling import Sampling
from bfviz.runs.snapshot import Snapshot
from bfviz.settings import Settings

MOST_BYTES = 4 * 2**30  # unpacked
# What zipfile, json and NumPy raise for a bad archive, and what a record of the wrong shape leads to.
_BAD_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, TokenError, SyntaxError)
_BAD_RECORD = (LookupError, ValueError, TypeError, AttributeError)


class _Unopenable(InputError):
    """A file that is refused for a reason other than damage."""


def write_run(result: Snapshot, target: Path | IO[bytes]) -> None:
    """Write the archive to a path or an open file."""
    record = {
        "format": FORMAT,
        "versions": {"bfviz": bfviz.__version__} | {name: version(name) for name in ("numba", "numpy", "scipy")},
        "settings": asdict(result.settings),
        "updates": result.updates,
        "seconds": result.seconds,
        "history": result.history.record(),
        "positions": {name: [float(x), float(y)] for name, (x, y) in result.positions.items()},
        "data": result.data.record(),
    }
    arrays = result.data.arrays() | {"known": result.history.known}
    arrays |= {f"state/{name}": array for name, array in result.chain_state().items()}
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("run.json", json.dumps(record))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)


def read_run(path: str | os.PathLike[str]) -> Snapshot:
    """The run that `write_run` wrote. Only a fault of the file itself is called damage."""
    name = Path(path).name
    damaged = f"{name} is damaged, or is not a saved bfviz run ({{}}). Use another copy."
    try:
        with zipfile.ZipFile(path) as archive:
            run = _read(archive, name)
    except _Unopenable:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}. Check the path and the file.") from error
    except (*_BAD_ARCHIVE, *_BAD_RECORD) as error:
        raise InputError(damaged.format(error)) from error
    try:  # From here kernels are compiled and run, and what goes wrong with those is no fault of the file.
        return run.snapshot()
    except (LookupError, ValueError) as error:  # as the sampler checks the state that it is given
        raise InputError(damaged.format(error)) from error


def _read(archive: zipfile.ZipFile, name: str) -> Sampling:
    if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
        raise _Unopenable(f"{name} unpacks to more than the limit of {MOST_BYTES >> 30} GiB. It is not a saved run.")
    record = json.loads(archive.read("run.json"))
    if record["format"] > FORMAT:
        raise _Unopenable(f"{name} has format {record['format']}, from a newer bfviz. Upgrade bfviz to open it.")
    arrays = {}
    for member in archive.namelist():
        if member.endswith(".npy"):
            checked = io.BytesIO(archive.read(member))  # against its CRC, before NumPy parses any of it
            arrays[member.removesuffix(".npy")] = np.lib.format.read_array(checked, allow_pickle=False)
    migrate(record, arrays)
    history = History.from_record(record["history"], arrays.pop("known"))
    if history.model not in MODELS:
        raise _Unopenable(f"{name} is of the {history.model} model, which this bfviz lacks. Upgrade bfviz to open it.")
    data = Prepared.from_record(record["data"], **{key: arrays.pop(key) for key in list(arrays) if "/" not in key})
    check_values(data.values, data.levels)
    known = history.known
    require(known.dtype == np.int64 and known.shape[1:] == (2,), "list of known edges")
    require(within(known, 0, data.p) and (known[:, 0] < known[:, 1]).all(), "list of known edges")
    run = Sampling(data, Settings(**record["settings"]), history=history)
    state = {key.removeprefix("state/"): array for key, array in arrays.items()}
    run.restore(state, int(record["updates"]), float(record["seconds"]))
    run.positions = {key: (float(x), float(y)) for key, (x, y) in record["positions"].items()}
    return run
