import json

import numpy as np
import pandas as pd
import pytest

from bfviz import InputError, load
from bfviz.data import main_file
from tests.io.study import noted


def test_annotations_join_by_name(study, saved):
    path = saved("age,sample\n5,GSM1005\n1,gsm1001.CEL\n0,GSM1000\n9,GSM9\n")
    data = load(study / "genes.tsv", annotations=path)
    np.testing.assert_array_equal(data.frame["age"], [0, 1, np.nan, np.nan, np.nan, 5])
    assert data.annotations == ["age"] and json.loads(json.dumps(data.options)) == {"annotations": "table.csv"}
    assert noted(data, "GSM1002") and not any("GSM1002" in note.fact for note in data.notes)
    with pytest.raises(InputError, match="none of the samples"):
        load(study / "genes.tsv", annotations=study / "survey.csv")
    with pytest.raises(InputError, match="need a row for each"):
        load(study / "genes.gct", annotations=study / "genes.tsv")
    with pytest.raises(InputError, match="differing rows"):
        load(study / "genes.tsv", annotations=saved("sample,age\nGSM1000,1\nGSM1000,2\n"))


def test_a_plink_phenotype_file_replaces_the_fam_phenotype(study, saved):
    frame = load(study / "snps.bed", annotations=saved("F1 S1 2\nF0 S0 1\nF2 S2 -9\n")).frame
    assert list(frame["phenotype"].fillna("")) == ["control", "case", "", "", "", ""]


def test_a_fam_file_describes_the_samples_of_a_vcf(study):
    main, fam = main_file([study / "snps.fam", study / "snps.vcf"])
    pd.testing.assert_frame_equal(load(main, annotations=fam).frame, load(study / "snps.bed").frame, check_names=False)


def numbered(ids, index=False):
    return pd.DataFrame({"id": ids, "x": np.multiply(ids, 1.5), "y": 0}, range(1, len(ids) + 1)).to_csv(index=index)


@pytest.mark.parametrize("row_numbers_in_data", [False, True])
@pytest.mark.parametrize("title", ["id", "patient"])
@pytest.mark.parametrize("ids", [[6, 5, 4, 3, 2, 1], [9, 8, 7, 3, 2, 1]])
def test_the_row_numbers_that_r_writes_are_not_names(saved, row_numbers_in_data, title, ids):
    status = pd.DataFrame({title: ids, "dose": np.multiply(ids, 10), "visits": range(1, 7)}, range(1, 7))
    data = load(saved(numbered([2, 1, 3, 4, 5, 6], row_numbers_in_data)), annotations=saved(status.to_csv(), "b.csv"))
    assert data.frame["dose"].tolist()[:3] == [20, 10, 30] and data.annotations == ["dose", "visits"]


def test_row_names_that_are_the_names_still_join(saved):
    status = pd.DataFrame({"dose": [30, 20, 10, 40], "family_id": [1, 1, 2, 2]}, [3, 2, 1, 4])
    data = load(saved(numbered([1, 2, 3, 4])), annotations=saved(status.to_csv(), "b.csv"))
    assert data.frame["dose"].tolist() == [10, 20, 30, 40]


def test_row_numbers_and_chance_never_join_in_silence(saved):
    path = saved(numbered([1, 2, 3, 4]))
    with pytest.raises(InputError, match="no title.*'pat'.*join_on"):
        load(path, annotations=saved(",pat,status\n1,4,a\n2,3,a\n3,2,b\n4,1,b\n", "b.csv"))
    with pytest.raises(InputError, match="none of the samples"):
        load(path, annotations=saved("age,status\n3,a\n41,b\n52,b\n", "b.csv"))
    alone = saved('"","status"\n"4",a\n"3",a\n"2",b\n"1",b\n', "b.csv")
    assert load(path, annotations=alone).frame["status"].tolist() == list("bbaa")


def test_a_join_that_could_go_two_ways_asks(saved):
    path, status = saved(numbered([1, 2, 3])), saved("case_id,control_id,dose\n1,3,10\n2,1,20\n3,2,30\n", "b.csv")
    with pytest.raises(InputError, match="case_id.*control_id.*join_on"):
        load(path, annotations=status)
    assert load(path, annotations=status, join_on="control_id").frame["dose"].tolist() == [20, 30, 10]
    with pytest.raises(InputError, match="join_on names 'other'"):
        load(path, annotations=status, join_on="other")


@pytest.mark.parametrize("as_frame", [False, True])
def test_names_that_look_like_numbers_join_as_text(saved, as_frame):
    names = [f"77.{i}" for i in range(1, 21)]  # among them 77.1 and 77.10
    table = pd.DataFrame(np.arange(60).reshape(3, 20), pd.Index(["OTU1", "OTU2", "OTU3"], name="#OTU ID"), names)
    about = pd.DataFrame({"tube": names, "day": range(20)})[::-1]
    data = load(saved(table.to_csv()), annotations=about if as_frame else saved(about.to_csv(index=False), "b.csv"))
    assert data.frame["day"].tolist() == list(range(20))


def test_a_barcode_joins_its_sample_or_else_its_patient(saved):
    path = saved("gene,TCGA-AB-0001-01A-11R,TCGA-AB-0001-11A-11R,TCGA-AB-0010-01B-11R\nA,1,2,3\nB,4,5,7\n")
    patients = saved("PATIENT_ID,age\nTCGA-AB-0010,70\nTCGA-AB-0001,50\n", "b.csv")
    assert load(path, annotations=patients).frame["age"].tolist() == [50, 50, 70]
    rows = "TCGA-AB-0001,TCGA-AB-0001-11,0\nTCGA-AB-0001,TCGA-AB-0001-01,1\nTCGA-AB-0010,TCGA-AB-0010-01,1\n"
    samples = saved("PATIENT_ID,SAMPLE_ID,tumour\n" + rows, "c.csv")
    assert load(path, annotations=samples).frame["tumour"].tolist() == [1, 0, 1]
    with pytest.raises(InputError, match="none of the samples"):
        load(path, annotations=saved("study,age\nTCGA,1\nother,2\n", "d.csv"))


@pytest.mark.parametrize("header", ["", "FID IID phenotype1 phenotype2\n", "#FID IID phenotype1 phenotype2\n"])
def test_plink_names_people_by_family_and_person(saved, header):
    path = saved("snp,A_1,A_2,B_1\nrs1,0,1,2\nrs2,1,1,0\n")
    frame = load(path, annotations=saved(header + "B 1 2 0.5\nA 2 1 -9\nA 1 1 1.5\n", "a.pheno")).frame
    assert frame["phenotype1"].tolist() == ["control", "control", "case"]
    np.testing.assert_array_equal(frame["phenotype2"], [1.5, np.nan, 0.5])
