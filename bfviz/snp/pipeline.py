"""The whole analysis: filter, pre-select, fit, build the predictor, and do it all again within each fold."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from threading import Event
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bfviz.data import Dataset
from bfviz.errors import InputError
from bfviz.executors import Progress, open_executor, run_all
from bfviz.io.dataset import counted
from bfviz.io.loading import Source
from bfviz.notes import Note
from bfviz.result import Result
from bfviz.settings import DEFAULT_SCALE, LOAD_OPTIONS, Settings
from bfviz.snp import risk
from bfviz.snp.analysis import Analysis
from bfviz.snp.association import Association, tabulate_snps
from bfviz.snp.chromosome import Scanned, study_chromosome
from bfviz.snp.cohort import Cohort
from bfviz.snp.design import Design, design_of
from bfviz.snp.options import NAMES, SHARED, UNUSED, SnpOptions
from bfviz.snp.predictor import Shortlist, fit_network, from_cliques, risk_by_cliques
from bfviz.snp.preselect import MOST_SELECTED
from bfviz.snp.scan import Rules
from bfviz.snp.study import Study, open_study
from bfviz.snp.validation import HeldOut

SUGGESTIVE_FDR = 0.1
DOUBLINGS = 4  # of the default budget, at most, for the network that is reported to converge
# The people were settled before the scan, so preparing the network's table must not merge, drop or transform them.
_AS_THEY_ARE: dict[str, Any] = {"group": "none", "series": False, "outliers": "keep", "rank_samples": False}


class Stopped(Exception):
    """An analysis was asked to stop. Its message says how far it got, and its attributes hold what was finished."""

    def __init__(self, message: str, association: Association | None = None, result: Result | None = None) -> None:
        super().__init__(message)
        self.association, self.result = association, result


def analyse_snps(
    study: Study | Dataset | Source,
    *,
    phenotype: str | None = None,
    annotations: Source | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    stop: Event | None = None,
    **options: Any,
) -> Analysis:
    """Test and select SNPs, fit their network with a trait, and cross-validate its predictions.

    Parameters
    ----------
    study
        PLINK files, a VCF, or a table of genotypes.
    phenotype, annotations
        The trait's column, and a table that holds it or the covariates if the study does not.
    executor
        Where chromosomes and folds run; by default on this machine's threads.
    progress
        Called with the share done and the step's name. An exception that it raises ends the analysis.
    stop
        Once this is set, the analysis raises `Stopped` with what it has finished.
    options
        adjust_for, ancestry, call_rate, maf and folds; those of `load`; and those of `fit` for the prior, the graphs
        and the budget. docs/snp.md describes them.

    Examples
    --------
    >>> from bfviz.examples import EXAMPLES
    >>> analyse_snps(EXAMPLES["snps"].path, folds=3, updates=100_000).headline
    'The SNPs predict the disease.'
    """
    own = SnpOptions(**{name: options.pop(name) for name in NAMES if name in options})
    reading = {name: options.pop(name) for name in LOAD_OPTIONS if name in options}
    settings = _network_settings(options)
    if not isinstance(study, Study):
        study = open_study(study, phenotype, annotations, own.adjust_for, **reading)
    given = study.options | {name: value for name, value in vars(own).items() if value != getattr(SnpOptions, name)}
    usual = _network_settings({"scale": DEFAULT_SCALE[settings.prior]})
    given |= {name: value for name in SHARED if (value := getattr(settings, name)) != getattr(usual, name)}
    progress = progress or (lambda *_: None)
    progress(0, "Finding ancestry and relatives")
    design = design_of(study, own, settings.published, settings.seed)
    rules = Rules.of(own, settings.published, len(study.snps))
    # Tasks already use every core. Matrix products on one thread each also round as they do on a Dask worker.
    with threadpool_limits(1, "blas"), nullcontext(executor) if executor else open_executor() as pool:
        return _Pipeline(study, design, rules, settings, given, pool, progress, stop).run()


def _network_settings(options: Mapping[str, Any]) -> Settings:
    """The user's options, with the model and scale that the analysis needs whatever the defaults of `fit` are."""
    for name in UNUSED:
        if options.get(name) not in (None, (), "graph" if name == "model" else getattr(Settings, name)):
            raise InputError(f"The SNP analysis does not take {name}. Leave it out, or use fit on the selected SNPs.")
    settings = Settings.of({**options, **_AS_THEY_ARE, "model": "graph", "data_type": "categorical"})
    scale = DEFAULT_SCALE[settings.prior] if options.get("scale") is None else settings.scale
    # The default number of chains depends on the machine, and the result must not.
    return replace(settings, scale=scale, chains=settings.chains or 2)


@dataclass
class _Pipeline:
    study: Study
    design: Design
    rules: Rules
    settings: Settings
    given: dict[str, Any]  # the options that repeat the analysis
    executor: Executor
    progress: Progress
    stop: Event | None

    def run(self) -> Analysis:
        design, everyone = self.design, self.design.cohorts[0]
        parts = self.study.chromosomes()
        tasks: list[Callable[[], Any]] = [partial(study_chromosome, part, design.cohorts, self.rules) for part in parts]
        scanned = [each for each in self._each(tasks, 0.1, 0.6, "Scanning chromosomes") if each]
        if len(scanned) < len(parts):
            partial_scan = self._association(scanned) if any(len(each.candidates[0]) for each in scanned) else None
            raise Stopped(f"Stopped after {len(scanned)} of {counted(len(parts), 'chromosome')}.", partial_scan)
        shortlist, *by_fold = (self._shortlist(scanned, k) for k in range(len(design.cohorts)))
        if shortlist.rows.empty:
            options = self.rules.options
            raise InputError(
                f"None of the {len(self.study.snps):,} SNPs passes the filters: a call rate of {options.call_rate:g} "
                f"and a minor allele frequency of {options.maf:g}. Lower call_rate or maf."
            )
        shortlist.data.notes += [*design.notes, *_scan_notes(scanned, shortlist)]

        known = design.fold >= 0
        settings = self.settings if everyone.by_tables else replace(self.settings, data_type="gaussian")
        tasks = [partial(fit_network, shortlist, known, settings, DOUBLINGS)]
        tasks += [
            partial(_predict_fold, cohort, by_fold[k], design.fold == k, self.settings)
            for k, cohort in enumerate(design.cohorts[1:])
        ]
        result, *predictions = self._each(tasks, 0.6, 1, "Fitting the network and validating folds")
        association = self._association(scanned, result)
        if result:
            record = {"file": self.study.name, "options": self.given, "methods": association.methods}
            result = replace(result, data=replace(result.data, study=record))
        if not result or any(each is None for each in predictions):
            raise Stopped("Stopped after the scan, so the predictor is not validated.", association, result)

        predicted = np.empty((2, len(known)))
        for k, each in enumerate(predictions):
            predicted[:, design.fold == k] = each
        held_out = HeldOut(design.trait[known], design.fold[known], *predicted[:, known])
        predictor = from_cliques(result, shortlist) if everyone.by_tables else self._risk_predictor(result, shortlist)
        return Analysis(
            association.snps, design.trait, everyone, design.population, self.rules, result, predictor, held_out
        )

    def _each(self, tasks: list[Callable[[], Any]], start: float, end: float, step: str) -> list:
        def finished(count: int) -> None:
            self.progress(start + (end - start) * count / len(tasks), f"{step}: {count} of {len(tasks)}")

        finished(0)
        return run_all(self.executor, call, [(task,) for task in tasks], finished, self.stop)

    def _shortlist(self, scanned: list[Scanned], place: int) -> Shortlist:
        """Of the cohort at this `place`. If a SNP is significant, those within an FDR of 10% are suggestive."""
        table = pd.concat([each.candidates[place] for each in scanned])
        table = table.iloc[np.lexsort((-table.z, table.p, ~table.significant))[:MOST_SELECTED]]
        p, significant = table.p, table.significant.to_numpy()
        passes = p <= SUGGESTIVE_FDR * p.rank(method="max") / len(self.study.snps)  # Benjamini and Hochberg's test
        suggestive = (p <= p[passes].max()).to_numpy() & ~significant & significant.any()
        cohort = self.design.cohorts[place]
        counts = self.study.part(table.index.to_numpy()).read().counts()
        counts = np.rint(counts) if cohort.by_tables else counts
        data = self.study.dataset(table.index, counts, self.design.held_fixed(cohort))
        return Shortlist(table.index, counts, data, significant, suggestive)

    def _association(self, scanned: list[Scanned], result: Result | None = None) -> Association:
        """The Bayes factors are under the network's prior, with its scale if it has chosen one."""
        design, settings, shortlist = self.design, self.settings, self._shortlist(scanned, 0)
        statistics = pd.concat([each.statistics for each in scanned]).sort_index()
        chosen = pd.DataFrame({"snp": shortlist.snps, "significant": shortlist.is_significant}, shortlist.rows)
        scale = result.scale if result else settings.effect_prior.scale
        snps = tabulate_snps(self.study, statistics, chosen, settings.prior, scale)
        return Association(snps, design.trait, design.cohorts[0], design.population, self.rules)

    def _risk_predictor(self, result: Result, shortlist: Shortlist) -> risk.RiskPredictor:
        design, everyone = self.design, self.design.cohorts[0]
        model, used, means = risk.risk_model(everyone, shortlist)
        return risk.RiskPredictor(
            model=model,
            titles=list(design.trait.cat.categories) if everyone.binary else [shortlist.trait],
            covariates=design.covariates,
            markers=design.population.markers if everyone.components else None,
            snps=self.study.snps.loc[shortlist.rows[used]],
            means=means,
            ploidy=self.study.ploidy,
            cliques=risk.cliques_given_covariates(result, everyone, shortlist),
        )


def _predict_fold(cohort: Cohort, shortlist: Shortlist, held: np.ndarray, settings: Settings) -> np.ndarray:
    """(2, held people): the cohort's predictions for them, with its SNPs and without."""
    baseline = risk.baseline_model(cohort).predict()[held]
    if not (len(shortlist.rows) if settings.published else shortlist.is_significant.any()):
        return np.array([baseline, baseline])
    if cohort.by_tables:
        return np.array([risk_by_cliques(shortlist, ~np.isnan(cohort.trait), held, settings), baseline])
    return np.array([risk.risk_model(cohort, shortlist)[0].predict()[held], baseline])


def _scan_notes(scanned: list[Scanned], shortlist: Shortlist) -> list[Note]:
    notes = []
    if uneven := sum(int(each.statistics.uneven.sum()) for each in scanned):
        fact = (
            f"Calls fail unevenly in cases and controls at {counted(uneven, 'SNP')}, "
            "whose evidence counts only as far as the failed calls cannot explain it."
        )
        notes.append(Note("uneven_calls", fact))
    if len(shortlist.rows) == MOST_SELECTED:
        fact = f"Only the {MOST_SELECTED} most significant of the selected SNPs enter the network."
        notes.append(Note("most_selected", fact))
    return notes
