"""Simulated cells in each layout of h5ad. `python -m tests.io.write_h5ad` writes h5ad/, and needs anndata."""

import numpy as np
import pandas as pd
from scipy import sparse

from tests.io.study import GENES, H5AD


def simulate(cells=60, genes=5):
    """X and obs."""
    rng = np.random.default_rng(0)
    names, gaps = [f"AAC{i}-1" for i in range(cells)], np.arange(cells) % 5 == 0
    obs = {
        "flag": gaps,
        "kind": pd.Categorical(np.where(gaps, None, rng.choice(["B", "Zürich", "T 4"], cells))),
        "size": rng.normal(size=cells),
        "stage": pd.Categorical(rng.choice(["late", "early"], cells), ["late", "early"], ordered=True),
        "remark": [f"note {i}" * (i > 0) for i in range(cells)],
        "dose": pd.array(np.where(gaps, None, rng.integers(9, size=cells)), "Int64"),
        "alive": pd.array(np.where(gaps, None, rng.random(cells) < 0.5), "boolean"),
        "label": pd.array([None, *names[1:]], "string"),
    }
    counts = rng.poisson(0.5, (cells, genes)).astype(np.float32)
    return pd.DataFrame(counts, names, [f"G{i}" for i in range(genes)]), pd.DataFrame(obs, names)


def write(path, matrix, obs, form=np.asarray, compression=None):
    from anndata import AnnData, settings

    with settings.override(allow_write_nullable_strings=True):
        AnnData(form(matrix.to_numpy()), obs.copy(), matrix.T[[]]).write_h5ad(path, compression=compression)


def write_0_7(file, matrix, obs):
    file.create_dataset("X", data=matrix.to_numpy(">f4"), chunks=(7, 2), compression=9, shuffle=True, fletcher32=True)
    for name, index, titles in (("obs", matrix.index, ["flag", "kind", "size"]), ("var", matrix.columns, [])):
        file[f"{name}/_index"] = index.to_numpy(object)
        file[name].attrs.update({"_index": "_index", "column-order": titles})
        file[name].attrs.update({"encoding-type": "dataframe", "encoding-version": "0.1.0"})
    file["obs/flag"], file["obs/kind"], file["obs/size"] = obs["flag"], obs["kind"].cat.codes, obs["size"]
    file["obs/__categories/kind"] = obs["kind"].cat.categories.to_numpy(object)
    file["obs/kind"].attrs["categories"] = file["obs/__categories/kind"].ref


def write_0_6(file, matrix, obs):
    packed = sparse.csr_matrix(matrix)
    file["X/data"], file["X/indices"], file["X/indptr"] = packed.data, packed.indices, packed.indptr
    file["X"].attrs.update(h5sparse_format="csr", h5sparse_shape=matrix.shape)
    columns = [matrix.index.to_numpy("S"), obs["flag"], obs["kind"].cat.codes, obs["size"]]
    file["obs"] = np.rec.fromarrays(columns, names="index,flag,kind,size")
    file["var"] = np.rec.fromarrays([matrix.columns.to_numpy("S")], names="index")
    file["uns/kind_categories"] = obs["kind"].cat.categories.to_numpy(object)


def main():
    import h5py

    classes = pd.DataFrame({"class": pd.Categorical(["ALL"] * 3 + ["AML"] * 3)}, GENES.columns)
    write(H5AD / "genes.h5ad", GENES.T, classes)
    write(H5AD / "csr_gzip.h5ad", *simulate(), sparse.csr_matrix, "gzip")
    write(H5AD / "csc_lzf.h5ad", *simulate(), sparse.csc_matrix, "lzf")
    for name, layout in (("anndata_0_7", write_0_7), ("anndata_0_6", write_0_6)):
        with h5py.File(H5AD / f"{name}.h5ad", "w") as file:
            layout(file, *simulate())
    with h5py.File(H5AD / "huge.h5ad", "w") as file:
        file.create_dataset("X", (100_000, 100_000), "f4", chunks=True)


if __name__ == "__main__":
    main()
