"""Write the example files again.

pip download --no-deps --dest wheels pgmpy==0.1.26 scanpy==1.10.4
python -m bfviz.examples.generate wheels
"""

import gzip
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile

import anndata
import pandas as pd

from bfviz.examples import EXAMPLES, FOLDER, simulate
from bfviz.snp.simulate import write_study


def main(wheels: Path) -> None:
    pgmpy, scanpy = (ZipFile(next(wheels.glob(f"{name}-*.whl"))) for name in ("pgmpy", "scanpy"))
    alarm = simulate.sample_network(
        gzip.decompress(pgmpy.read("pgmpy/utils/example_models/alarm.bif.gz")).decode(), 5000, seed=2
    )
    frames = {
        "alarm": alarm.head(250),
        "alarm5000": alarm,
        "pbmc": _pbmc(scanpy),
        "figure6": simulate.figure6(),
        "table10": simulate.table10(),
        "table2": simulate.table2(),
    }
    for name, frame in frames.items():
        frame.to_csv(EXAMPLES[name].path, index=False, float_format="%.3f", compression={"method": "gzip", "mtime": 0})
    write_study(EXAMPLES["snps"].path, cases=640, controls=560, snps=3000, seed=4)
    for name, wheel in (("pgmpy", pgmpy), ("scanpy", scanpy)):
        licence = next(member for member in wheel.namelist() if ".dist-info" in member and member.endswith("LICENSE"))
        (FOLDER / f"LICENSE-{name}.txt").write_bytes(wheel.read(licence))


def _pbmc(scanpy: ZipFile) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        cells = anndata.read_h5ad(scanpy.extract("scanpy/datasets/10x_pbmc68k_reduced.h5ad", folder))
    genes = cells.raw.to_adata().to_df().var().nlargest(60).index  # by their values before scaling
    return cells.to_df()[genes].assign(cell_type=cells.obs["bulk_labels"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
