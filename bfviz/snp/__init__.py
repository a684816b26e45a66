"""From a case-control study's genotypes to a validated prediction (Joshi 2010, Chapter V)."""
