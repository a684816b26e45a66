"""The whole analysis: filter, pre-select, fit, build the predictor, and do it all again within each fold."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bfviz.analysis.assessment import Assessment, deal_folds
from bfviz.data import Dataset
from bfviz.errors import InputError
from bfviz.executors import Progress, open_executor, run_all
from bfviz.io.dataset import counted
from bfviz.io.loading import Source
from bfviz.settings import LOAD_OPTIONS, Settings
from bfviz.snp.analysis import Analysis, tabulate_snps
from bfviz.snp.chromosome import Candidates, study_chromosome
from bfviz.snp.options import NAMES, UNUSED, SnpOptions
from bfviz.snp.predictor import Shortlist, build_predictor, predict_fold
from bfviz.snp.scan import Rules
from bfviz.snp.study import Study, open_study

GENOME_WIDE = 5e-8
SUGGESTIVE_FDR = 0.1
MOST_SELECTED = 500
DOUBLINGS = 4  # of the default budget, at most, for the network that is reported to converge


def analyse_snps(
    study: Study | Dataset | Source,
    *,
    phenotype: str | None = None,
    annotations: Source | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Analysis:
    """Select SNPs, fit their network with the disease, and cross-validate its predictions.

    study: PLINK files, a VCF, or a table of genotypes.
    phenotype, annotations: the disease's column, and a table that holds it if the study does not.
    options: call_rate, maf and folds; those of `load`; and those of `fit` for the prior, graphs and budget.
    progress: called with the share done and the step's name. An exception that it raises ends the analysis.
    """
    own = SnpOptions(**{name: options.pop(name) for name in NAMES if name in options})
    reading = {name: options.pop(name) for name in LOAD_OPTIONS if name in options}
    settings = Settings.of(options)
    if unused := [name for name in settings.changed() if name in UNUSED]:
        raise InputError(f"The SNP analysis does not take {unused[0]}. Leave it out, or use fit on the selected SNPs.")
    # The default number of chains depends on the machine, and the result must not.
    settings = replace(settings, chains=settings.chains or 2)
    study = study if isinstance(study, Study) else open_study(study, phenotype, annotations, **reading)
    rules = Rules(own, settings.published, max(GENOME_WIDE, 0.05 / len(study.snps)))
    with nullcontext(executor) if executor else open_executor() as pool:
        return _Pipeline(study, rules, settings, pool, progress or (lambda *_: None)).run()


@dataclass
class _Pipeline:
    study: Study
    rules: Rules
    settings: Settings
    executor: Executor
    progress: Progress

    def run(self) -> Analysis:
        disease = self.study.disease.cat.codes.to_numpy()
        known = disease >= 0
        truth = disease[known]
        fold = np.full(len(disease), -1)
        fold[known] = deal_folds(truth, self.rules.options.folds, self.settings.seed)
        folds = range(fold.max() + 1)
        diseases = np.array([disease, *(np.where(fold == k, -1, disease) for k in folds)])

        tasks: list[tuple] = [(chromosome, diseases, self.rules) for chromosome in self.study.chromosomes()]
        done = self._each(study_chromosome, tasks, 0, 0.5, "Scanning chromosomes")
        statistics = pd.concat([table for table, _ in done]).sort_index()
        everyone, *by_fold = (_merged([sets[i] for _, sets in done]) for i in range(len(diseases)))
        if everyone.table.empty:
            options = self.rules.options
            raise InputError(
                f"None of the {len(statistics):,} SNPs passes the filters: a call rate of {options.call_rate:g} and "
                f"a minor allele frequency of {options.maf:g}. Lower call_rate or maf."
            )

        shortlist = self._shortlist(everyone)
        data = shortlist.data
        if uneven := int(statistics.uneven.sum()):
            data.notes.append(
                f"Calls fail unevenly in cases and controls at {counted(uneven, 'SNP')}, "
                "whose evidence counts only as far as the failed calls cannot explain it."
            )
        if len(everyone.table) == MOST_SELECTED:
            data.notes.append(f"Only the {MOST_SELECTED} most significant of the selected SNPs enter the network.")
        whole = self.executor.submit(build_predictor, shortlist, self.settings, DOUBLINGS)
        tasks = [(self._shortlist(by_fold[k]), fold[known] == k, self.settings) for k in folds]
        risk = np.empty(len(truth))
        for k, risks in enumerate(self._each(predict_fold, tasks, 0.5, 1, "Validating folds")):
            risk[fold[known] == k] = risks
        predictor = whole.result()

        probabilities = pd.DataFrame(np.c_[1 - risk, risk], data.frame.index, list(self.study.disease.cat.categories))
        assessment = Assessment(probabilities, truth, int(np.bincount(truth).argmax()))
        chosen = everyone.table.assign(snp=data.frame.columns[1:])
        snps = tabulate_snps(self.study, statistics, chosen, predictor.result)
        own = {name: value for name, value in vars(self.rules.options).items() if value != getattr(SnpOptions, name)}
        given = self.study.options | own | self.settings.changed()
        record = replace(predictor.result.data, study={"file": self.study.name, "options": given})
        return Analysis(snps, replace(predictor, result=replace(predictor.result, data=record)), assessment, self.rules)

    def _each(self, function: Callable, tasks: list, start: float, end: float, step: str) -> list:
        def finished(count: int) -> None:
            self.progress(start + (end - start) * count / len(tasks), f"{step}: {count} of {len(tasks)}")

        finished(0)
        return run_all(self.executor, function, tasks, finished)

    def _shortlist(self, candidates: Candidates) -> Shortlist:
        """Once some SNP is significant, those that pass Benjamini and Hochberg's test are suggestive."""
        data = self.study.dataset(candidates.table.index, candidates.levels)
        names, p, significant = data.frame.columns[1:], candidates.table.p, candidates.table.significant.to_numpy()
        passes = p <= SUGGESTIVE_FDR * p.rank(method="max") / len(self.study.snps)
        suggestive = (p <= p[passes].max()).to_numpy() & ~significant & significant.any()
        return Shortlist(data, list(names[significant]), list(names[suggestive]))


def _merged(parts: list[Candidates]) -> Candidates:
    """All chromosomes' candidates, the most significant first."""
    table = pd.concat([part.table for part in parts])
    order = np.lexsort((table.p, ~table.significant))[:MOST_SELECTED]
    return Candidates(table.iloc[order], np.concatenate([part.levels for part in parts])[order])
