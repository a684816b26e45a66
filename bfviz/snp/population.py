"""What the genotypes alone say of the people: who is related, and their ancestry. No trait is looked at here."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bfviz.engine.snp import MISSING, Genotypes
from bfviz.engine.snp_ancestry import Components, count_ancestral, principal_components, unlinked
from bfviz.engine.snp_kinship import DEGREES, related_pairs
from bfviz.errors import InputError
from bfviz.io.dataset import counted, listed
from bfviz.notes import Level, Note
from bfviz.snp.study import Study

_MOST_SNPS = 50_000  # evenly spaced along the genome
LEAST_SNPS = 200  # The components of a smaller panel follow its loci, and would take their signal away.
_LEAST_PEOPLE = 30
_LEAST_MAF, _LEAST_CALL_RATE = 0.05, 0.9
_MOST_ANCESTRAL = 20
MOST_COMPARED = 100_000  # people, as the search for relatives tries every pair
_PLOTTED = 2
_MARKERS = 2000  # the SNPs that place new people on the components
_RELATIONS = ("duplicates or identical twins", "first degree", "second degree")


@dataclass(frozen=True, eq=False)
class Markers:
    """A few SNPs that tell where new people lie on the components."""

    snps: pd.DataFrame  # rows of the study's table
    means: np.ndarray
    weights: np.ndarray  # (components, SNPs), for counts less their means

    def scores(self, counts: np.ndarray) -> np.ndarray:
        """(components, people) from (SNPs, people) counts. Each person's known SNPs stand in for the unknown."""
        known = np.abs(self.weights) @ ~np.isnan(counts) / np.abs(self.weights).sum(axis=1, keepdims=True)
        # From under a tenth of the markers, a person is drawn toward the study's average.
        return self.weights @ np.nan_to_num(counts - self.means[:, None]) / np.maximum(known, 0.1)


@dataclass(frozen=True, eq=False)
class Population:
    """The people of a study, by their places in it."""

    names: pd.Index
    pairs: np.ndarray = field(default_factory=lambda: np.empty((0, 2), int))  # close relatives
    kinship: np.ndarray = field(default_factory=lambda: np.empty(0))
    components: Components | None = None
    ancestral: int = 0  # how many of the components are ancestry, or were asked for
    markers: Markers | None = None
    notes: list[Note] = field(default_factory=list)
    sought: bool = False  # whether relatives were looked for

    @cached_property
    def families(self) -> np.ndarray:
        """A number for each person, which all who are linked through close relatives share."""
        links = coo_array((self.kinship, tuple(self.pairs.T)), shape=(len(self.names),) * 2)
        return connected_components(links, directed=False)[1]

    @property
    def relatives(self) -> pd.DataFrame:
        """A row for each pair, the closest first."""
        relation = np.array(_RELATIONS)[np.sum(self.kinship[:, None] < np.array(DEGREES[:-1]), axis=1)]
        first, second = self.names[self.pairs[:, 0]], self.names[self.pairs[:, 1]]
        table = pd.DataFrame({"first": first, "second": second, "kinship": self.kinship, "relation": relation})
        return table.sort_values("kinship", ascending=False, kind="stable", ignore_index=True)

    def ancestry(self, count: int) -> pd.DataFrame:
        """Each person's place on the first components."""
        scores = self.components.scores[:count] if self.components else np.empty((0, len(self.names)))
        return pd.DataFrame(scores.T, self.names, [f"ancestry_{k + 1}" for k in range(len(scores))])

    def confounding(self, residuals: np.ndarray) -> float:
        """How much ancestry would add to the inflation factor of tests against these residuals of a trait."""
        if not self.components:
            return 0.0
        used = slice(self.ancestral)
        tests = (self.components.scores[used] @ residuals) ** 2 / max(residuals @ residuals, 1e-300)
        return float(self.components.shares[used] @ tests)

    def dependence(self, residuals: np.ndarray) -> float:
        """How many times relatives multiply the variance of a SNP's test against these residuals.

        Relatives' genotypes are correlated by twice their kinship (Thornton and McPeek 2010).
        """
        alike = 2 * self.kinship @ residuals[self.pairs].prod(axis=1)
        return max(float(1 + 2 * alike / max(residuals @ residuals, 1e-300)), 1.0)


def study_population(study: Study, ancestry: int | str) -> Population:
    """Find the relatives, and then the components: so many, or with "auto" those that are ancestry."""
    rows, panel = _panel(study)
    names, asked = study.trait.index, 0 if ancestry == "auto" else int(ancestry)
    if asked and asked >= min(len(panel), len(names) // 2):
        raise InputError(
            f"ancestry cannot be {asked}: the study has {len(names):,} people, and {counted(len(panel), 'SNP')} that "
            "are common and unlinked. Ask for fewer components."
        )
    notes = []
    enough = len(panel) >= LEAST_SNPS and len(names) >= _LEAST_PEOPLE
    if not enough:
        fact = (
            f"Ancestry and relatives cannot be told from {len(names):,} people and {len(panel):,} common, unlinked "
            f"SNPs: that takes {_LEAST_PEOPLE} and {LEAST_SNPS}. If you know where people come from, adjust for that."
        )
        notes.append(Note("few_snps", fact))
        if not asked:
            return Population(names, notes=notes)
    pairs, kinship = np.empty((0, 2), int), np.empty(0)
    sought = enough and len(names) <= MOST_COMPARED
    if sought:
        pairs, kinship = related_pairs(panel)
    elif enough:
        fact = f"Relatives are not sought among more than {MOST_COMPARED:,} people. Remove them beforehand."
        notes.append(Note("relatives_not_sought", fact, level=Level.FINDING))
    unrelated = _unrelated(pairs, len(names), least=max(_LEAST_PEOPLE, 2 * asked))
    most = min(_MOST_ANCESTRAL, int(unrelated.sum()) // 10)
    ancestral = count_ancestral(panel, unrelated, most) if ancestry == "auto" else asked
    components = principal_components(panel, unrelated, max(ancestral, _PLOTTED))
    markers = _markers(study.snps.iloc[rows], panel, components, ancestral) if ancestral else None
    population = Population(names, pairs, kinship, components, ancestral, markers, notes, sought)
    if len(pairs):
        notes.append(_relatives_note(population.relatives))
    return population


def _panel(study: Study) -> tuple[np.ndarray, Genotypes]:
    """Common SNPs from all along the autosomes, in little linkage disequilibrium, with their places in the study."""
    rows = study.autosomal()
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_SNPS)).astype(int)]
    panel = Genotypes(study.part(rows).read().words, len(study.trait))
    called = panel.people - panel.totals[:, MISSING]
    common = (np.abs(panel.means - 1) <= 1 - 2 * _LEAST_MAF) & (panel.totals[:, 1] < called)
    good = common & (called >= _LEAST_CALL_RATE * panel.people)
    rows, panel = rows[good], panel.take(good)
    kept = unlinked(panel)
    return rows[kept], panel.take(kept)


def _unrelated(pairs: np.ndarray, people: int, least: int) -> np.ndarray:
    """A mask that keeps no pair whole, since a family would make a component. If too few are left, it keeps all."""
    kept = np.ones(people, bool)
    for first, second in pairs.tolist():
        kept[second] &= not kept[first]
    return kept if kept.sum() >= least else np.ones(people, bool)


def _markers(snps: pd.DataFrame, panel: Genotypes, components: Components, count: int) -> Markers:
    """Each component's most telling SNPs, weighted so that they give back the study's own scores."""
    loadings = components.loadings[:, :count]
    rows = np.unique(np.argsort(-np.abs(loadings), axis=0)[: _MARKERS // count])
    chosen, weights = panel.take(rows), loadings[rows].T
    rough = sum(weights[:, part] @ block for part, block in chosen.centred())
    rescaling = np.linalg.lstsq(np.transpose(rough), components.scores[:count].T)[0].T
    return Markers(snps.iloc[rows], chosen.means, rescaling @ weights)


def _relatives_note(relatives: pd.DataFrame) -> Note:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in relatives.relation.value_counts().sort_index().items())
    fact = (
        f"Found {counted(len(relatives), 'pair')} of close relatives ({kinds}). The tests allow for them, and each "
        "family stays within one fold."
    )
    examples = listed((f"{a} and {b}" for a, b in relatives[["first", "second"]].head(3).to_numpy()), 3)
    return Note("relatives", fact, level=Level.FINDING, examples=examples)
