"""The public face of a run. `Result` holds no logic: its methods hand on to the layers below."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Executor
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import pandas as pd

from bfviz.analysis.analysed import Analysed
from bfviz.files import replacing
from bfviz.runs.sampling import Sampling
from bfviz.runs.saved import write_run
from bfviz.runs.snapshot import Snapshot

if TYPE_CHECKING:
    from bfviz.analysis.explain import Link, Neighbourhood
    from bfviz.plots.picture import ByVariable

Progress = Callable[["Run"], bool | None]


class Result(Analysed):
    """What a run found, as `bfviz.fit` and `bfviz.open_run` return it. docs/reference.md describes its tables."""

    @classmethod
    def of(cls, snapshot: Snapshot) -> Result:
        """The result of a snapshot."""
        return cls(**{spec.name: getattr(snapshot, spec.name) for spec in fields(snapshot)})

    def __repr__(self) -> str:
        found = f"{self.counted().sum()} edges of 0.5 or more among {self.data.p} variables"
        standing = f"{self.diagnostics.verdict} {self.diagnostics.advice}".strip()
        return f"<bfviz.Result: {found}, by the {self.model} model. {standing}>"

    def predict(self, new_rows: Any, target: str) -> pd.DataFrame:
        """Predict a variable for new samples, averaged over the sampled graphs.

        Parameters
        ----------
        new_rows
            A path, a DataFrame, or one sample as a mapping. It may lack any cells or columns.
        target
            The variable to predict.

        Returns
        -------
        A row for each sample, in order. `predicted` is the median of a number, or the most probable level. `low` and
        `high` hold the true value 95% of the time. For levels, `probability` is that of the one predicted, with a 95%
        interval from `probability_low` to `probability_high`.
        """
        from bfviz.analysis.prediction import predict_values

        return predict_values(self.data, self.graphs, new_rows, target)

    def predict_proba(self, new_rows: Any, target: str) -> pd.DataFrame:
        """Like `predict`, with the probability of each level of `target`, or of each of a few ranges of a number."""
        from bfviz.analysis.prediction import predict_proba

        return predict_proba(self.data, self.graphs, new_rows, target)

    def explain(self, *names: str, threshold: float = 0.5) -> Link | Neighbourhood:
        """One variable, the edge between two, or the clique of several, in numbers and in words."""
        from bfviz.analysis.explain import explain

        return explain(self, *names, threshold=threshold)

    def report(self, path: str | os.PathLike[str], threshold: float = 0.5, **options: Any) -> None:
        """Write one HTML file that opens offline, and holds no sample's values.

        It takes `colours`, `labels`, `min_effect`, `layout` and `fold`, as `figure` does.
        """
        from bfviz.export.report import report_html

        _write(path, report_html(self, threshold, **options).encode())

    def figure(
        self,
        path: str | os.PathLike[str],
        threshold: float = 0.5,
        dark: bool = False,
        *,
        kind: str = "network",
        colours: ByVariable | None = None,
        labels: ByVariable | None = None,
        size: tuple[float, float] | None = None,
        layout: Result | Mapping[str, tuple[float, float]] | None = None,
        min_effect: float = 0.0,
        variables: Collection[str] | None = None,
        fold: bool = True,
        legend: bool = True,
        most: int = 40,
    ) -> None:
        """Draw a figure for a paper or a slide.

        Parameters
        ----------
        path
            The file to write. Its name ends in .svg, .png or .pdf.
        threshold, min_effect
            Edges that are less probable, or weaker, are left out.
        dark
            Whether to draw on a dark background.
        kind
            "network", "effects", "evidence" or "centrality".
        colours
            "community"; a mapping from variables to groups or to colours, or from groups to lists of variables; or a
            CSV file of variables and their groups.
        labels
            The text to show for some variables, as a mapping or a CSV file.
        size
            The width and height in inches.
        layout
            Another result, whose positions the network then shares, or a mapping from variables to (x, y).
        variables
            Draw only these.
        fold
            Whether a network of over 500 linked variables is drawn as a node for each community.
        legend
            Whether the network has its key and caption. A warning stays in any case.
        most
            The most edges or variables that the other kinds of figure list.
        """
        from bfviz.export.figures import figure_of
        from bfviz.export.images import image

        look = {"threshold": threshold, "min_effect": min_effect, "colours": colours, "labels": labels, "dark": dark}
        own = {"layout": layout, "fold": fold, "legend": legend} if kind == "network" else {"most": most}
        figure = figure_of(self, kind, size, variables=variables, **look, **own)
        _write(path, image(figure, os.path.splitext(path)[1][1:].lower()))

    def plot(self, kind: str = "network", **options: Any) -> Any:
        """A HoloViews plot, which a notebook displays offline: "network", "effects", "evidence" or "centrality".

        It takes the options of `figure`, but for `path` and `legend`.
        """
        from bfviz.plots import charts, holo

        holo.ready_notebook()
        return charts.chart(self, kind, **options)

    def graphml(self, path: str | os.PathLike[str], threshold: float = 0.5) -> None:
        """Write the network for Cytoscape, with probabilities and positions."""
        from bfviz.export.graphml import graphml

        _write(path, graphml(self, threshold))

    def methods(self, threshold: float = 0.5) -> str:
        """A methods paragraph for a paper."""
        from bfviz.export.methods import methods

        return methods(self, threshold)

    def as_python(self) -> str:
        """The script that repeats this run."""
        from bfviz.export.reproduce import as_python

        return as_python(self)

    def as_command(self) -> str:
        """The shell command that repeats this run."""
        from bfviz.export.reproduce import as_command

        return as_command(self)

    def _repr_html_(self) -> str:
        from bfviz.export.notebook import notebook_html

        return notebook_html(self)

    def reopen(self, executor: Executor | None = None) -> Run:
        """A live copy of the run, to advance or retune."""
        return Run.reopened(self, executor)

    def resume(
        self,
        updates: int | None = None,
        seconds: float | None = None,
        progress: Progress | None = None,
        executor: Executor | None = None,
    ) -> Result:
        """Carry on from where the run stopped, and return a new result.

        Parameters
        ----------
        updates, seconds
            How much more to do. With neither, it runs until converged, or for 60 seconds.
        progress, executor
            As in `bfviz.fit`.
        """
        run = self.reopen(executor)
        run.extend(updates, seconds)
        return run.complete(progress)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `bfviz.open_run` opens. It contains the prepared data."""
        with replacing(path) as partial:
            write_run(self, partial)


class Run(Sampling):
    """A run in progress, whose snapshots are `Result`s. `fit` passes it to `progress`."""

    def result(self, resumable: bool = True) -> Result:
        """Where the run stands. Leaving out the chains' state is quicker, but then it cannot be saved or resumed."""
        return Result.of(self.snapshot(resumable))

    def complete(self, progress: Progress | None = None) -> Result:
        """Advance until the run is `done`, or `progress` returns True."""
        self.finish(progress)
        return self.result()


def _write(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)
