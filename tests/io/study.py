"""One small study, written in every format that bfviz reads."""

import gzip
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

H5AD = Path(__file__).with_name("h5ad")  # written by write_h5ad.py
GENES = pd.DataFrame(
    np.random.default_rng(0).lognormal(5, 1, (8, 6)).round(1),
    pd.Index([f"{100 + i}_at" for i in range(8)], name="probe"),
    [f"GSM100{i}" for i in range(6)],
)
COUNTS = np.array([[0, 1, 2, 0, -1, 0], [1, 0, 0, 1, 2, 0], [0, 0, 1, -1, 1, 2]])  # SNPs x people; G is counted
SURVEY = "id,region,bmi,smoker\n" + "".join(
    f"P{i},{['Zürich', 'New York', 'None'][i % 3]},{20 + i * 1.25},{['yes', 'no'][i % 2]}\n" for i in range(12)
)


def noted(data, words):
    return any(words in note for note in data.notes)


def vcf_text(records):
    head = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
    lines = [
        f"1\t{i + 1}\trs{i}\t{ref}\t{alt}\t.\t.\t.\tGT\t" + "\t".join(calls)
        for i, (ref, alt, calls) in enumerate(records)
    ]
    return head + "\t".join(f"S{i}" for i in range(len(records[0][2]))) + "\n" + "\n".join(lines) + "\n"


def write_all(folder):
    from bed_reader import to_bed

    table = GENES.to_csv(sep="\t", lineterminator="\n")
    people = [f"F{i} S{i} 0 0 {1 + i % 2} {1 + i // 3}" for i in range(6)]
    texts = {
        "survey.csv": SURVEY,
        "genes.tsv": table,
        "genes.gct": "#1.2\n8\t6\n" + pd.concat([pd.Series("na", GENES.index), GENES], axis=1).to_csv(sep="\t"),
        "genes.cls": "6 2 1\n# ALL AML\n0 0 0 1 1 1\n",
        "geo.txt": '!Series_title\t"A"\n!Sample_characteristics_ch1\t'
        + "\t".join(f'"class: {name}"' for name in ["ALL"] * 3 + ["AML"] * 3)
        + f"\n\n!series_matrix_table_begin\n{table}!series_matrix_table_end\n",
        "snps.vcf": vcf_text([("A", "G", [["0/0", "1|0", "1/1", "./."][c] for c in row]) for row in COUNTS]),
        "snps.map": "".join(f"1 rs{i} 0 {i + 1}\n" for i in range(3)),
        "snps.ped": "".join(
            f"{person} {' '.join(['A A', 'G A', 'G G', '0 0'][c] for c in row)}\n"
            for person, row in zip(people, COUNTS.T, strict=True)
        ),
        "snps.raw": "FID IID PAT MAT SEX PHENOTYPE rs0_G rs1_G rs2_G\n"
        + "".join(
            f"{person} {' '.join(['0', '1', '2', 'NA'][c] for c in row)}\n"
            for person, row in zip(people, COUNTS.T, strict=True)
        ),
        "snps.fam": "\n".join(people) + "\n",
        "snps.bim": "".join(f"1\trs{i}\t0\t{i + 1}\tG\tA\n" for i in range(3)),
    }
    to_bed(folder / "snps.bed", np.where(COUNTS < 0, np.nan, COUNTS).T)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "genes.tsv.gz").write_bytes(gzip.compress(table.encode(), mtime=0))
    GENES.to_excel(folder / "genes.xlsx")
    GENES.to_parquet(folder / "genes.parquet")
    shutil.copy(H5AD / "genes.h5ad", folder)
    return folder
