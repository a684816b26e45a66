"""The options that a SNP analysis has beyond those of `fit`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from bfviz.settings import Settings, _checked, option

# The options of `fit` that apply to the network of the selected SNPs. The analysis sets the others itself.
SHARED = (
    *("prior", "scale", "space", "graph_prior", "max_clique", "published", "runs", "cycles"),
    *("seconds", "updates", "chains", "seed"),
)
UNUSED = tuple(spec.name for spec in fields(Settings) if spec.name not in SHARED)


@dataclass(frozen=True)
class SnpOptions:
    """Checked as they are made, like `Settings`."""

    adjust_for: Sequence[str] = option((), "covariates to hold fixed: columns that describe people, or SNPs", Sequence)
    ancestry: int | str = option(
        "auto", "how many principal components to hold fixed; auto takes those that matter", int, ["auto"], (0, 40)
    )
    call_rate: float = option(0.9, "leave out SNPs called in a smaller share of people", float, span=(0, 1))
    maf: float = option(0.01, "leave out SNPs with a lower minor allele frequency", float, span=(0, 0.5))
    folds: int = option(10, "the folds of the cross-validation", int, span=(2, 100))

    def __post_init__(self) -> None:
        for spec in fields(self):
            object.__setattr__(self, spec.name, _checked(spec, getattr(self, spec.name)))


NAMES = tuple(spec.name for spec in fields(SnpOptions))
