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
from bfviz.engine.mcmc.soundness import check_values
from bfviz.errors import InputError
from bfviz.result import Result
from bfviz.runs.run import Run
from bfviz.settings import Settings

FORMAT = 2
MOST_BYTES = 4 * 2**30  # unpacked
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError, RuntimeError)


class _Unopenable(InputError):
    """A file that is refused for a reason other than damage."""


def write_run(result: Result, target: Path | IO[bytes]) -> None:
    record = {
        "format": FORMAT,
        "versions": {"bfviz": bfviz.__version__} | {name: version(name) for name in ("numba", "numpy", "scipy")},
        "settings": asdict(result.settings),
        "updates": result.updates,
        "seconds": result.seconds,
        "retuned": result.retuned,
        "positions": {name: [float(x), float(y)] for name, (x, y) in result.positions.items()},
        "data": result.data.record(),
    }
    arrays = result.data.arrays() | {f"state/{name}": array for name, array in result.chain_state().items()}
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("run.json", json.dumps(record))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)


def open_run(path: str | os.PathLike[str]) -> Result:
    """The result that `Result.save` wrote, ready to show or to resume."""
    name = Path(path).name
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, name)
    except _Unopenable:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}. Check the path and the file.") from error
    except (*_DAMAGE, TokenError, SyntaxError) as error:
        raise InputError(f"{name} is damaged, or is not a saved bfviz run ({error}). Use another copy.") from error


def _read(archive: zipfile.ZipFile, name: str) -> Result:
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
    # What format 2 added to the data has defaults that say how format 1 did things.
    data = Prepared.from_record(record["data"], **{key: arrays.pop(key) for key in list(arrays) if "/" not in key})
    check_values(data.values, data.levels)
    state = {key.removeprefix("state/"): array for key, array in arrays.items()}
    run = Run(data, Settings(**record["settings"]))
    run.restore(state, int(record["updates"]), float(record["seconds"]))
    run.positions = {key: (float(x), float(y)) for key, (x, y) in record["positions"].items()}
    run.retuned = bool(record["retuned"])
    return run.result()
