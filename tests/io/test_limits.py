"""Input past a limit is refused in a process whose memory and CPU time are capped."""

import gzip
import shutil
import subprocess
import sys
import zipfile
from importlib.util import find_spec

import pandas as pd
import pytest

from bfviz.io import limits
from tests.io.study import H5AD

MATRIX_MARKET = "%%MatrixMarket matrix coordinate integer general\n"
CAPPED = """
import resource, sys
from bfviz import InputError
from bfviz import load
resource.setrlimit(resource.RLIMIT_DATA, (800 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        print("loaded", load(path).frame.shape)
    except InputError as error:
        print(error)
"""


def gzip_bomb(path, head, line, megabytes):
    path.write_bytes(gzip.compress(head) + gzip.compress(line * (2**20 // len(line))) * megabytes)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", "1,2\n" * 2 * limits.MAX_ROWS)


def xlsx_bomb(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("[Content_Types].xml", "")
        archive.writestr("xl/sharedStrings.xml", "")
        archive.filelist[-1].file_size = 4 * limits.MAX_FILE_BYTES


def far_cell(path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path)


def far_open_document_cell(path):
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    gap = '<table:table-row table:number-rows-repeated="89998"><table:table-cell/></table:table-row>'
    far = f'<table:table-row><table:table-cell table:number-columns-repeated="999"/>{cell}</table:table-row>'
    sheet = f'<table:table table:name="a"><table:table-row>{cell}</table:table-row>{gap}{far}</table:table>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content>{sheet}</office:document-content>")


def far_binary_cell(path):
    row, number = b"\0\4" + (90_000).to_bytes(4, "little"), b"\5\x10" + (1000).to_bytes(16, "little")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("[Content_Types].xml", "")
        archive.writestr("xl/worksheets/sheet1.bin", row + number)


def just_past(separator):
    """A hundredth more values than the limit, in rows of 128."""
    return lambda path: gzip_bomb(path, b"", separator.join([b"1"] * 128) + b"\n", 385)


def long_parquet(path):
    pd.DataFrame({"a": True, "b": False}, range(limits.MAX_ROWS + 1)).to_parquet(path)


def huge_bed(path):
    path.with_suffix(".fam").write_text("".join(f"F S{i} 0 0 1 1\n" for i in range(20_000)))
    path.with_suffix(".bim").write_text("".join(f"1 rs{i} 0 1 A G\n" for i in range(20_000)))
    path.write_bytes(b"\x6c\x1b\x01")


CASES = {
    "rows.csv.gz": (lambda path: gzip_bomb(path, b"a,b\n", b"1,2\n", 4000), "rows"),
    "cells.csv.gz": (lambda path: gzip_bomb(path, b"", b"1," * 999 + b"1\n", 4000), "values"),
    "bytes.csv.gz": (lambda path: gzip_bomb(path, b"a,b\n", b"x" * 4000 + b",y\n", 4000), "size limit"),
    "line.csv.gz": (lambda path: gzip_bomb(path, b"", b"\0", 4000), "line"),
    "line.vcf.gz": (lambda path: gzip_bomb(path, b"##fileformat=VCFv4.2\n", b"#", 4000), "line"),
    "columns.csv": (lambda path: path.write_text(("1," * limits.MAX_COLUMNS + "1\n") * 3), "columns"),
    "counts.csv": (lambda path: path.write_text("a,b,Freq\nx,u,1e18\ny,v,9000000000000000000\n"), "rows"),
    "bomb.zip": (zip_bomb, "rows"),
    "bomb.xlsx": (xlsx_bomb, "size limit"),
    "far.xlsx": (far_cell, "values"),
    "far.ods": (far_open_document_cell, "row 90,000 and column 1,000"),
    "far.xlsb": (far_binary_cell, "row 90,001 and column 1,001"),
    "commas.gz": (just_past(b","), "values"),
    "semicolons.gz": (just_past(b";"), "values"),
    "spaces.gz": (just_past(b" "), "values"),
    "bomb.rds": (lambda path: gzip_bomb(path, b"X\n\0\0\0\3", b"\0", 4000), "size limit"),
    "huge.mtx": (lambda path: path.write_text(f"{MATRIX_MARKET}30000 900000 900000000\n1 1 1\n"), "values"),
    "long.parquet": (long_parquet, "rows"),
    "huge.bed": (huge_bed, "values"),
}
if find_spec("h5py"):
    CASES["empty.h5ad"] = (lambda path: shutil.copy(H5AD / "huge.h5ad", path), "values")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_input_past_a_limit_is_refused(tmp_path):
    for name, (write, _) in CASES.items():
        write(tmp_path / name)
    run = subprocess.run(
        [sys.executable, "-c", CAPPED, *(tmp_path / name for name in CASES)], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    for (name, (_, cause)), message in zip(CASES.items(), run.stdout.splitlines(), strict=True):
        assert cause in message and "limit" in message, name
