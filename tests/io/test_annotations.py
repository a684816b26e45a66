import json

import numpy as np
import pandas as pd
import pytest

from bfviz import InputError, load
from bfviz.data import main_file, shareable
from tests.io.study import noted


def test_annotations_join_by_name(study, saved):
    path = saved("age,sample\n5,GSM1005\n1,gsm1001.CEL\n0,GSM1000\n9,GSM9\n")
    data = load(study / "genes.tsv", annotations=path)
    np.testing.assert_array_equal(data.frame["age"], [0, 1, np.nan, np.nan, np.nan, 5])
    assert data.annotations == ["age"] and json.loads(json.dumps(data.options)) == {"annotations": "table.csv"}
    assert noted(data, "GSM1002") and not any("GSM1002" in shareable(note) for note in data.notes)
    with pytest.raises(InputError, match="none of the samples"):
        load(study / "genes.tsv", annotations=study / "survey.csv")
    with pytest.raises(InputError, match="differing rows"):
        load(study / "genes.tsv", annotations=saved("sample,age\nGSM1000,1\nGSM1000,2\n"))


def test_a_plink_phenotype_file_replaces_the_fam_phenotype(study, saved):
    frame = load(study / "snps.bed", annotations=saved("F1 S1 2\nF0 S0 1\nF2 S2 -9\n")).frame
    assert list(frame["phenotype"].fillna("")) == ["control", "case", "", "", "", ""]


def test_a_fam_file_describes_the_samples_of_a_vcf(study):
    main, fam = main_file([study / "snps.fam", study / "snps.vcf"])
    pd.testing.assert_frame_equal(load(main, annotations=fam).frame, load(study / "snps.bed").frame, check_names=False)
