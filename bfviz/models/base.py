"""What every model says about itself. The command line, the dashboard, reports and saved runs ask nothing else."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from bfviz.errors import InputError
from bfviz.models import wording
from bfviz.notes import Level, Note

if TYPE_CHECKING:
    from bfviz.data import Prepared
    from bfviz.engine.graph_prior import GraphPrior
    from bfviz.engine.mcmc.sampler import Sampler
    from bfviz.engine.problem import Problem
    from bfviz.runs.snapshot import Snapshot
    from bfviz.settings import Settings

# Ordered variables with more levels than this are better tested for a trend than as whole tables.
MOST_LEVELS_FOR_TABLES = 4
LARGEST_CLIQUE = 6


class Decision(NamedTuple):
    """What a sampler that chooses among models puts in its `decision`, once it has chosen."""

    model: Model
    data: Prepared  # the run's own, or their twin as tables
    sampler: Sampler  # It may be a pilot that is already under way.
    reason: str  # one sentence on what was chosen and why


class Model:
    """A kind of network. A subclass sets the attributes below, and writes `sampler` and `describe`.

    Attributes
    ----------
    name, title, description
        The value of the `model` option, the name on the screen, and a line on when to use it.
    options
        The fields of `Settings` that it takes, of those that not every model does, in the sidebar's order.
    directed
        Whether it has arcs.
    takes_tables
        Whether it can score contingency tables. Every model can use the regression score.
    piloted
        Whether ``model="auto"`` tries it on the data when the options leave the choice open.
    size_option
        The option that limits how large its cliques or families grow, if there is one.
    """

    name: str
    title: str
    description: str
    options: tuple[str, ...] = ("prior", "scale")
    directed = False
    takes_tables = True
    piloted = False
    size_option: str | None = None

    # Options

    def options_for(self, settings: Settings) -> list[str]:
        """Those of `options` that have an effect, given the others."""
        return list(self.options)

    @property
    def takes_prior(self) -> bool:
        """Whether it is scored under a local, MoM or iMoM prior, which can then be tuned, compared and swept."""
        return "prior" in self.options

    def size_limits(self, settings: Settings) -> tuple[int, int]:
        """The value of `size_option` that is in force, and the largest that this model takes."""
        return settings.max_clique, LARGEST_CLIQUE

    def check(self, settings: Settings) -> None:
        """Refuse options that would be wrong to pass over with a note."""
        limit, largest = self.size_limits(settings)
        if limit > largest:
            raise InputError(f"With these options the {self.name} model takes {self.size_option} up to {largest}.")
        if settings.published and "published" not in self.options:
            raise InputError(f"The dissertation has no {self.name} model. Leave out published, or leave out model.")
        if settings.runs and "runs" not in self.options_for(settings):
            raise InputError("runs belongs to the published graph sampler. Set published too, or use chains.")

    def narrowed(self, settings: Settings, given: Collection[str]) -> Model:
        """The model that this one comes to, when these options are `given`."""
        return self

    def shown_first(self, settings: Settings) -> Model:
        """The model whose network a run shows from its start."""
        return self

    # Sampling

    def data_for(self, data: Prepared, settings: Settings) -> Prepared:
        """The data as this model scores them. With ``data_type="auto"``, variables of few levels make tables."""
        if settings.data_type != "auto" or not (self.takes_tables and data.discrete):
            return data
        graded = data.ordered & (data.levels > MOST_LEVELS_FOR_TABLES)
        return data if graded.mean() > 0.5 else data.as_tables()

    def affordable(self, data: Prepared) -> bool:
        """Whether its pilot is quick enough to run only to see if the model suits the data."""
        return True

    def graph_prior(self, settings: Settings, p: int, edge_weight: float = 1.0) -> GraphPrior:
        """The prior on graphs of `p` variables, which the sampler and the Tune page share."""
        from bfviz.engine.graph_prior import GraphPrior, SparseUndirected

        return GraphPrior(p) if settings.graph_prior == "uniform" else SparseUndirected(p)

    def problem(self, plain: Problem, data: Prepared, settings: Settings) -> Problem:
        """Add the model's own terms to a problem that holds only data and constraints, and check that they fit."""
        return plain

    def sampler(self, problem: Problem, data: Prepared, settings: Settings) -> Sampler:
        """A new sampler, for what `problem` returned."""
        raise NotImplementedError

    def measure(self, settings: Settings) -> str:
        """What the `probability` columns hold: "probability", "frequency" or "weight"."""
        return "probability"

    def ends(self, settings: Settings) -> bool:
        """Whether the work comes to an end by itself. If not, it is a set of chains that can be retuned."""
        return self.measure(settings) != "probability"

    # Wording

    @property
    def in_words(self) -> str:
        """What a sentence calls it."""
        return f"the directed ({self.name}) model" if self.directed else f"the {self.name} model"

    def describe(self, result: Snapshot) -> str:
        """The sentences of a methods paragraph that say what the model was."""
        raise NotImplementedError

    def methods(self, result: Snapshot) -> list[str]:
        """The part of a methods paragraph that follows the data and comes before the findings."""
        return [self.describe(result), wording.score(result), wording.sampling(result), wording.SHARE_OF_GRAPHS]

    def missing_cells(self, result: Snapshot) -> str:
        """What became of them, to end the sentence "Missing cells were"."""
        return "allowed for by estimating the correlations by EM"

    def prior_in_words(self, result: Snapshot) -> str:
        """The prior, for a status line."""
        return wording.prior_in_short(result)

    def settings_in_force(self, settings: Settings) -> dict[str, object]:
        """The values of the options that shape this model, for the report."""
        limits = {self.size_option: self.size_limits(settings)[0]}
        return {name: limits.get(name, getattr(settings, name)) for name in self.options_for(settings)}

    def caveat(self, settings: Settings, graphs: int) -> str:
        """For a measure other than probability, what the figures are. It stands in place of a verdict on chains."""
        return ""

    def remedies(self, settings: Settings) -> list[Note]:
        """What to try, other than running for longer, when the chains are far apart."""
        return []

    def notes(self, data: Prepared, settings: Settings) -> list[Note]:
        """Remarks on how the model treats these data and options."""
        return [self._unused(option) for option in settings.unused_by(self)]

    def _unused(self, option: str) -> Note:
        fact = f"The {option} option had no effect, as the {self.name} model does not use it with these settings."
        return Note("unused_option", fact, level=Level.FINDING)
