"""Opening files, compressed or not, within the limits."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from charset_normalizer import from_bytes

from bfviz.errors import InputError
from bfviz.io import limits
from bfviz.io.dataset import listed

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
_OPENERS |= {b"BZh%d1AY" % level: bz2.open for level in range(1, 10)}
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_SNIFFED_BYTES = 1 << 22  # by which any header or preamble has given way to rows
_PACKED = (".gz", ".bgz", ".bz2", ".xz", ".zip")


def stem_and_suffix(path: Path) -> tuple[str, str]:
    """("study", ".vcf") for study.VCF.gz."""
    inner = Path(path.stem) if path.suffix.lower() in _PACKED else path
    return inner.stem, inner.suffix.lower()


def beside(path: Path, suffix: str) -> Path | None:
    """The file in the same folder with the same stem and this suffix."""
    wanted = (stem_and_suffix(path)[0], suffix)
    return next((other for other in sorted(path.parent.iterdir()) if stem_and_suffix(other) == wanted), None)


def companion(path: Path, suffix: str) -> Path:
    if found := beside(path, suffix):
        return found
    raise InputError(f"{path.name} needs {stem_and_suffix(path)[0]}{suffix} beside it. Give both files together.")


@contextmanager
def reading(path: Path, kind: str = "a table", *errors: type[BaseException]) -> Iterator[None]:
    """Turn the errors that a library raises on a damaged file into a message that names the file."""
    damage: tuple[type[BaseException], ...] = (*_DAMAGE, *errors)
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the name and the folder.") from None
    except (IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Give a file that you can read.") from None
    except damage as error:
        cause = " ".join((str(error) or repr(error)).replace(str(path), path.name).split())[:200].rstrip(".")
        raise InputError(
            f"{path.name} cannot be read as {kind}: it is truncated or damaged ({cause}). Copy or export it again."
        ) from error


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, through gzip, bzip2, xz or a zip archive of one file."""
    with reading(path), path.open("rb") as file:
        start = file.peek(8)
        if start.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(file) as archive:
                names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
                if len(names) != 1:
                    raise InputError(f"{path.name} holds {len(names)} files ({listed(names)}). Unpack it first.")
                yield archive.open(names[0])
        else:
            yield next((opener(file) for magic, opener in _OPENERS.items() if start.startswith(magic)), file)


def contents(path: Path) -> bytes:
    """A binary file's unpacked bytes. They are counted first, so that too many are refused before they fill memory."""
    size = 0
    with unpacked(path) as file:
        while chunk := file.read(1 << 20):
            limits.check_bytes(size := size + len(chunk))
    with unpacked(path) as file:
        return file.read(size)


def measure(path: Path) -> int:
    """A text file's size. It is streamed, so that one past the limits is refused before it reaches memory."""
    size = lines = separators = unbroken = 0
    with unpacked(path) as file:
        while chunk := file.read(1 << 18):
            size += len(chunk)
            breaks = _count(chunk, "\n") or _count(chunk, "\r")
            lines, unbroken = lines + breaks, 0 if breaks else unbroken + len(chunk)
            if size < _SNIFFED_BYTES:
                separator = max(",\t;| ", key=partial(_separators, chunk))
            separators += _separators(chunk, separator)
            limits.check_bytes(size)
            limits.check_shape(lines - 1, separators / (lines + 1) + 1)
            limits.check_line(unbroken)
    return size


def _separators(chunk: bytes, separator: str) -> int:
    """How often it occurs. A run of spaces is one."""
    if separator != " ":
        return _count(chunk, separator)
    spaces = np.frombuffer(chunk, np.uint8) == ord(" ")
    return int(np.count_nonzero(spaces[1:] > spaces[:-1]))


def _count(chunk: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord(character)))  # far faster than bytes.count


def read_lines(path: Path) -> list[str]:
    text = _text(path)
    if "\0" in text or sum(c < "\t" or "\x0e" <= c < "\x1a" for c in text[:2000]) > 2:
        raise InputError(f"{path.name} is a binary file in no format that bfviz reads. Save it as CSV or Excel.")
    if not text or text.isspace():
        raise InputError(f"{path.name} is empty. Give a table with a header and a row for each sample.")
    text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    return text.split("\n")


def _text(path: Path) -> str:
    """A NUL if no encoding fits. The library's own ranking may take UTF-8 with few accents for Windows-1252."""
    with unpacked(path) as file:
        readings = from_bytes(file.read(measure(path)), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
    return str(max(readings, key=lambda reading: reading.encoding == "utf_8", default="\0"))
