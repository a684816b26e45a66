"""Which format a file is in. This is the one list of what bfviz reads, and of what it knows and does not read."""

import re
import zipfile
from pathlib import Path

from bfviz.errors import InputError
from bfviz.io.files import reading, stem_and_suffix, unpacked

# Any of these may be compressed, except for spreadsheets, Parquet, HDF5 and bed.
SUFFIXES = {
    "text": (".csv", ".tsv", ".txt", ".tab", ".dat", ".gct", ".raw", ".traw"),
    "sheet": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "parquet": (".parquet",),
    "sav": (".sav", ".zsav"),
    "por": (".por",),
    "dta": (".dta",),
    "sas7bdat": (".sas7bdat",),
    "xport": (".xpt",),
    "r": (".rds", ".rda", ".rdata"),
    "arff": (".arff",),
    "mtx": (".mtx",),
    "hdf5": (".h5ad", ".h5"),
    "bed": (".bed",),
    "ped": (".ped",),
    "vcf": (".vcf", ".bcf"),
}
MAIN_OF = {".bim": ".bed", ".fam": ".bed", ".map": ".ped", ".cls": ".gct", ".sas7bcat": ".sas7bdat"}  # of companions

_SIGNATURES = {
    "hdf5": rb"\x89HDF\r",
    "parquet": rb"PAR1\x15",
    "sheet": rb"\xd0\xcf\x11\xe0\xa1",
    "vcf": rb"##fileformat=VCF|BCF\x02",
    "sav": rb"\$FL[23]@",
    "dta": rb"<stata_dta>",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "r": rb"RD[XAB][23]\n|X\n\0\0\0[\2\3]",
    "mtx": rb"(\xef\xbb\xbf)?%%MatrixMarket",
    "arff": rb"(?i)(\xef\xbb\xbf)?(?:\s|%[^\n]*+)*+@relation\s",
}
_BY_SUFFIX = ("por", "dta", "sas7bdat", "arff", "bed", "ped", "vcf")  # which may have no signature
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[')
_AS_CSV = "Open it in the program that made it, and export the table as CSV."
_NOT_READ = {
    ".json .jsonl .ndjson": ("JSON", "Convert it to CSV, as with pandas.read_json(FILE).to_csv(NEW)."),
    ".biom": ("BIOM", "Convert it with: biom convert -i FILE -o table.tsv --to-tsv"),
    ".qza": ("a QIIME 2 artifact", "Run qiime tools export on it, and then biom convert --to-tsv."),
    ".pgen .pvar .psam": ("PLINK 2's pgen format", "Convert it with: plink2 --pfile NAME --make-bed --out NAME"),
    ".bgen": ("BGEN", "Convert it with: plink2 --bgen FILE ref-first --sample SAMPLES --make-bed"),
    ".loom": ("Loom", "Convert it to h5ad, as with anndata.io.read_loom(FILE).write_h5ad(NEW)."),
    ".h5seurat": ("h5Seurat", 'Convert it in R with SeuratDisk::Convert(FILE, dest = "h5ad").'),
    ".h5mu": ("MuData", "Save one of its modalities as h5ad."),
    ".feather .arrow": ("Feather", "Save it as Parquet, as with pandas.read_feather(FILE).to_parquet(NEW)."),
    ".npy .npz .pkl .pickle": ("one of Python's own formats", "Load it in Python, and pass bfviz a DataFrame."),
    ".mat": ("a MATLAB file", "Save the table with writetable as CSV."),
    ".jasp .omv .jmp .numbers .mpx .sqlite .accdb .mdb": ("another program's own format", _AS_CSV),
    ".pdf .docx .doc .pptx .html .htm .xml": ("a document", "Copy its table into a spreadsheet, and give that."),
    ".cel .idat .bam .fastq .fq .fasta .fa": ("raw instrument data", "Give the matrix that your pipeline makes of it."),
    ".tar .tgz .7z .rar": ("an archive", "Unpack it, and give the files in it."),
}


def format_of(path: Path) -> str:
    """A key of `SUFFIXES`. It goes by the first bytes where it can, since files are often misnamed."""
    suffix = stem_and_suffix(path)[1]
    with reading(path), path.open("rb") as file:
        if not (start := file.read(4)):
            raise InputError(f"{path.name} is empty. Copy or export it again.")
        refuse_by_name(path, suffix)
        if start == b"PK\x03\x04" and suffix == ".bfviz":
            raise InputError(f"{path.name} is a saved run, not a table. Open it with bfviz.open_run.")
        if start == b"PK\x03\x04" and {"[Content_Types].xml", "content.xml"} & set(zipfile.ZipFile(file).namelist()):
            return "sheet"
    with unpacked(path) as inner:
        start = inner.read(1 << 12)
    if kind := next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, start)), None):
        return kind
    if _JSON.match(start):
        refuse_by_name(path, ".biom" if b"Biological Observation Matrix" in start else ".json")
    return next((kind for kind in _BY_SUFFIX if suffix in SUFFIXES[kind]), "text")


def refuse_by_name(path: Path, suffix: str) -> None:
    """Say how to convert a file, if this suffix is of a known format that bfviz does not read."""
    for suffixes, (name, remedy) in _NOT_READ.items():
        if suffix in suffixes.split():
            raise InputError(f"{path.name} is {name}, which bfviz does not read. {remedy}")
