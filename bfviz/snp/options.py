"""The options that a SNP analysis has beyond those of `fit`."""

from dataclasses import dataclass, fields

from bfviz.settings import _checked, option

# Options of `fit` that have no meaning for genotypes, or that the analysis sets itself.
UNUSED = (
    *("model", "max_parents", "theta", "singletons", "delta", "tau", "epsilon", "odds", "candidates", "starts"),
    *("sweeps", "required", "forbidden", "start", "known", "tiers", "correct_thin_tables"),
    *("data_type", "levels", "rank_samples", "variables", "associated_with", "columns", "group", "missing"),
    *("order", "missing_codes", "where", "adjust_for", "sample_weights", "repeats", "series", "outliers"),
)


@dataclass(frozen=True)
class SnpOptions:
    call_rate: float = option(0.9, "leave out SNPs called in a smaller share of people", float, span=(0, 1))
    maf: float = option(0.01, "leave out SNPs with a lower minor allele frequency", float, span=(0, 0.5))
    folds: int = option(10, "the folds of the cross-validation", int, span=(2, 100))

    def __post_init__(self) -> None:
        for spec in fields(self):
            object.__setattr__(self, spec.name, _checked(spec, getattr(self, spec.name)))


NAMES = tuple(spec.name for spec in fields(SnpOptions))
