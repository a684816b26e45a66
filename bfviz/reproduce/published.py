"""The values that Joshi (2010) prints: for each clique, one for each column, or None where it is not listed.

Cliques that hold a noise variable are left out, as our noise is another draw.
"""

Values = dict[str, tuple[float | None, ...]]

TABLE_3: Values = {"7 8 9": (0.982,), "1 2 3 4": (0.975,), "5 6": (0.757,)}
TABLE_11: Values = {  # local, MoM, iMoM; 1 stands for "over 0.9999"
    "7 8 9": (0.9947, 1, 1),
    "3 4": (0.9579, 1, 1),
    "1 2 4": (0.9204, 0.9763, 0.9805),
    "5 6": (0.8064, 0.9425, 0.9527),
}
TABLE_12: Values = {  # clusters, graph
    "1 4": (0.9162, 0.9637),
    "2 5": (0.909, 0.9624),
    "3 10": (0.6381, 0.9322),
    "1 3": (None, 0.8561),
    "2 7": (None, 0.8296),
    "3 9": (0.1068, 0.7769),
    "1 2": (None, 0.6596),
    "3 8": (0.0008, 0.6576),
    "2 6": (None, 0.407),
    "3 9 10": (0.1427, None),
    "2 5 7": (0.0538, None),
}
ALARM_NODES = (  # Table 14, from 1
    "LVFAILURE HISTORY HYPOVOLEMIA LVEDVOLUME CVP PCWP STROKEVOLUME ERRLOWOUTPUT INTUBATION KINKEDTUBE DISCONNECT "
    "MINVOLSET VENTMACH VENTTUBE VENTLUNG VENTALV ARTCO2 INSUFFANESTH FIO2 PVSAT PULMEMBOLUS SHUNT SAO2 ANAPHYLAXIS "
    "TPR CATECHOL HR HRBP ERRCAUTER HREKG HRSAT EXPCO2 MINVOL PAP PRESS CO BP"
)
_ALWAYS = ("11 13 14", "1 2", "12 13", "21 34", "25 36 37", "27 29 30", "27 29 31", "4 5", "4 6", "7 27 36", "8 27 28")
TABLE_15: Values = dict.fromkeys(_ALWAYS, (1, 1)) | {  # local, MoM: shares of 100 runs of 700 cycles
    "1 3 4": (1, 0.84),
    "1 3 7": (1, 0.84),
    "9 15 16": (0.97, 0.98),
    "9 15 33": (0.96, 0.98),
    "16 17 32": (0.95, 0.98),
    "24 25": (0.92, 0.95),
    "26 27": (0.91, 0.88),
    "17 26": (0.81, 0.90),
    "14 16 35": (0.63, 0.58),
    "21 22": (0.62, 1),
    "10 16 35": (0.59, 0.55),
    "20 22 23": (0.56, 0.58),
    "16 20 22": (0.52, 0.52),
    "16 19 20": (0.47, 0.48),
    "19 20": (0.46, 0.38),
    "9 21 22": (0.38, None),
    "20 23": (0.32, 0.42),
    "14 33 35": (0.29, 0.33),
    "10 33 35": (0.25, 0.27),
    "16 20 23": (0.12, None),
    "25 26 36": (0.09, None),
    "9 22": (None, 0.42),
    "1 4 7": (None, 0.16),
    "3 4 7": (None, 0.16),
}

# The genes of Tables 4, 6 and 13 that the West file labels by symbol, and their labels there. It has one labelled probe
# for each of P53 and GSTP1, which stands for both the dissertation's a and b; of two for a gene, the first is taken.
GENES = {
    "JNK": "MAPK8",
    "P53": "TP53",
    "ERK2": "MAPK1",
}
GENES |= {"BRCA1": "BRCA1|L78833_cds1_at", "AR": "AR|M23263_at", "GATA3": "GATA3|X58072_at"}
_SAME = "HSF1 GSTP1 AKT2 ESR1 CDKN2B TSG101 FOXA1 NRAS CYR61 KRAS EGR1 LSP1"
GENES |= {name: name for name in _SAME.split()}
TABLE_4: Values = {  # c = 1, 2, 3
    "BRCA1 JNK": (0.597, 0.694, 0.763),
    "HSF1 P53": (0.575, 0.635, 0.645),
    "GSTP1 AKT2": (0.432, 0.500, 0.474),
    "ESR1 GATA3": (0.422, 0.532, 0.457),
    "CDKN2B TSG101": (0.304, 0.323, None),
    "AR FOXA1": (0.287, 0.393, 0.476),
    "ERK2 NRAS": (0.264, 0.314, 0.348),
    "GSTP1 AR FOXA1": (None, 0.389, 0.350),
    "GSTP1 ESR1 GATA3": (None, None, 0.438),
}
TABLE_6: Values = {
    "ESR1 GATA3 FOXA1": (0.742, 0.899, 0.911),
    "BRCA1 JNK": (0.559, 0.679, 0.753),
    "HSF1 P53": (0.550, 0.662, 0.673),
    "CDKN2B TSG101": (0.338, 0.303, 0.277),
    "ERK2 NRAS": (0.318, 0.323, 0.341),
}
TABLE_13: Values = {  # local, MoM, iMoM
    "BRCA1 JNK": (0.8963, 0.978, 0.9192),
    "ESR1 GATA3": (0.8752, 0.9758, 0.8829),
    "AR FOXA1": (0.8658, 0.9715, 0.8670),
    "HSF1 P53": (0.7649, 0.9288, 0.8183),
    "CDKN2B TSG101": (0.5836, 0.7601, 0.7045),
    "EGR1 CYR61": (0.5787, 0.7989, 0.6992),
    "ERK2 NRAS": (0.5220, 0.7411, 0.5697),
    "CYR61 LSP1": (0.4690, 0.6660, 0.581),
}
