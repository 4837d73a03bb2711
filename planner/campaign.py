"""Every use of a campaign. The command line, the web service and Python programs all come here.

The parameters under a method's ``Args:`` become the options of its command and of its API route.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from lab_data.errors import Refusal
from planner._util.limits import SHARE_POINTS
from planner._util.options import Option, options_of
from planner._util.tables import Record, Summary, Table
from planner.acquisition.gain import expected_gain
from planner.acquisition.objectives import objectives_of
from planner.acquisition.request import Request
from planner.analysis.effects import effects
from planner.analysis.explanation.alloy import Explanation, explain
from planner.analysis.explanation.importance import Importance, importance
from planner.analysis.simulation import budget
from planner.analysis.slices import Slice, slices
from planner.analysis.specification.recipe import Specification, specify
from planner.analysis.validation.scoring import Validation
from planner.analysis.window import ProcessWindow, window
from planner.problem.registry import Unavailable
from planner.region.best import Ranking, ranking
from planner.region.shares import shares
from planner.region.tested import tested
from planner.spec.constraint import Interval
from planner.spec.rows import Rows
from planner.workflow import amending, charge, folders, ingesting, inputs, predicting, review
from planner.workflow.inbox import DropFolder
from planner.workflow.inputs import Alloys, Location
from planner.workflow.narrowing import last_ingest
from planner.workflow.plan import Proposal
from planner.workflow.proposing import Deliver, propose, settled
from planner.workflow.workspace import Workspace

if TYPE_CHECKING:
    from planner.models.botorch_model import CampaignModel

OBJECTIVE = ("maximize", "minimize", "match")
"""The options of ``Request`` that take the place of the campaign's ``[objective]``."""


def _request(*names: str, without: Sequence[str] = ()) -> dict[str, Option]:
    """The options that a method passes on to ``Request``: the named ones, or else all."""
    every = options_of(Request)
    return {name: every[name] for name in names or every if name not in without}


class Campaign(Workspace):
    """A folder with ``campaign.toml`` and ``lab.sqlite``. Bad input raises ``Refusal``."""

    @classmethod
    def create(
        cls,
        folder: Location,
        template: str = "austempering",
        without: Sequence[str] = (),
        reference: bool = True,
    ) -> Self:
        """Makes a campaign from a template, leaving out the constraints named in ``without``."""
        without = [without] if isinstance(without, str) else without
        folders.create(Path(folder), template, without, reference)
        return cls(folder)

    @classmethod
    def restore(cls, export: Location, folder: Location) -> Self:
        """Rebuilds a campaign from what ``export`` wrote."""
        folders.restore(Path(export), Path(folder))
        return cls(folder)

    @property
    def workspace(self) -> Workspace:
        """The campaign itself, as the layers below know it."""
        return self

    @cached_property
    def drop_folder(self) -> DropFolder:
        """The folder in which instruments save their files."""
        return DropFolder(self)

    # Each of these functions takes a workspace first, and so is a method as it stands.
    export = folders.export
    stamp = folders.stamp
    ingest = ingesting.ingest
    reread = ingesting.reread
    edit = amending.edit
    retract = amending.retract
    unretract = amending.unretract
    undo = amending.undo
    changes = amending.changes
    cancel = amending.cancel
    reinstate = amending.reinstate
    results = review.results
    history = review.history
    runs = review.runs
    melts = review.melts
    batches = review.batches
    pending = review.pending
    charges = charge.charges
    alloy_of = inputs.alloy_of
    read_alloys = inputs.read_alloys
    predict = predicting.predict
    sweep = predicting.sweep

    def propose(
        self,
        melts: int | None = None,
        specimens: int | None = None,
        goal: str | None = None,
        *,
        once_a_week: bool = False,
        dry_run: bool = False,
        deliver: Deliver | None = None,
        **options: Annotated[Any, _request()],
    ) -> Proposal:
        """Chooses the next batch and records it as pending. ``Request`` has the other options.

        Args:
            once_a_week: If this week has a batch, give the pending work instead.
            dry_run: Show the plan without recording it.
        """
        request = Request.of(melts=melts, specimens=specimens, goal=goal, **options)
        return propose(self, request, dry_run, once_a_week, deliver)

    def next(
        self,
        melt: str,
        *,
        specimens: int | None = None,
        dry_run: bool = False,
        deliver: Deliver | None = None,
        **options: Annotated[Any, _request(without=("melts", "recut", "confirm", "candidates"))],
    ) -> Proposal:
        """Plans a cast melt's untested specimens again. Options default to those of its batch.

        Args:
            melt: The melt's name.
            specimens: Default: as many as are untested; 4 for a melt with none yet.
            dry_run: Show the plan without recording it.
        """
        from planner.workflow.replanning import replan  # It loads torch.

        options |= {} if specimens is None else {"specimens": specimens}
        return replan(self, melt, options, dry_run, deliver)

    def specify(
        self,
        alloy: Alloys | None = None,
        *,
        tolerance: Mapping[str, float] | None = None,
        **options: Annotated[Any, _request(*OBJECTIVE, "within")],
    ) -> Specification:
        """A recipe that works throughout its tolerances, for the alloy or for the best one.

        Args:
            alloy: What it leaves open is chosen by the objective and ``within``.
            tolerance: How far the foundry may miss an input, either way. By default, twice the
                lab's scatter.
        """
        request = Request.of(**options)
        sheet = None if alloy is None else inputs.one_alloy(self, alloy)
        with self.reading() as models:
            return specify(models, sheet, request, tolerance or {})

    def status(self, **objective: Annotated[Any, _request(*OBJECTIVE)]) -> Summary:
        """Counts, pending work, the scorecard, and the shares after each calibration.

        With an objective, it also has the ``best`` tested specimen and a week's ``expected_gain``.
        """
        state = review.status(self)
        if any(objective.values()) or self.config.objective.names:
            state |= {"best": None, "expected_gain": None}
            with suppress(Unavailable):  # The notes name the plugin that is missing.
                state |= self.ranking(**objective).summary()
                state["expected_gain"] = self.expected_gain(**objective)
        return Summary(state)

    def expected_gain(self, **options: Any) -> dict[str, float | None]:
        """What one more week should gain in each objective, or else in the undecided share.

        The options are those of ``propose``. A gain that cannot be told yet is None.
        """
        request = settled(self, Request.of(**options))
        with self.reading() as models:
            return expected_gain(models, request)

    def tested(self) -> Table[Record]:
        """Each tested specimen, with the constraints that its results prove met or missed."""
        with self.reading() as models:
            return Table(tested(models))

    def ranking(self, **objective: Any) -> Ranking:
        """The tested specimens, ranked by what was measured of the objective."""
        with self.reading() as models:
            sought = objectives_of(models.study, Request.of(**objective))
            return ranking(models, sought.signs, sought.targets)

    def space(self, points: int = SHARE_POINTS) -> Summary:
        """The shares that pass, each input's range that is left, and what the last ingest cut.

        Args:
            points: On how many points of the design space the shares are counted.
        """
        with self.reading() as models, self.notebook() as notebook:
            records, state = notebook.calibrations(), self.fingerprint(notebook.view())
            stored = records[-1].shares if records and records[-1].fingerprint == state else {}
            found = stored if stored.get("points") == points else shares(models, points)
            return Summary(found | {"last_ingest": last_ingest(records)})

    def window(self, alloy: Alloys) -> ProcessWindow | None:
        """The temperatures at which an alloy passes, and its shortest safe hold at each."""
        with self.reading() as models:
            return window(models, inputs.one_alloy(self, alloy))

    def slices(self, alloy: Alloys, objective: str | None = None) -> list[Slice]:
        """The verdicts around an alloy, over pairs of the inputs that matter most."""
        with self.reading() as models:
            rows = predicting.rows_of(models, inputs.one_alloy(self, alloy))
            return slices(models, rows, objective)

    def explain(self, alloy: Alloys) -> Explanation:
        """Why an alloy gets its verdict, and the smallest change that would improve it."""
        with self.reading() as models:
            return explain(models, inputs.one_alloy(self, alloy))

    def importance(self, quantity: str, at: Mapping[str, float | str] | None = None) -> Importance:
        """How much each input moves a quantity, and which way, with the inputs in ``at`` fixed."""
        with self.reading() as models:
            return importance(models, models.study.quantity(quantity).name, at or {})

    def effects(self, quantity: str) -> Table[Record]:
        """What a step in each input does to a quantity among the tested alloys, in its unit."""
        with self.reading() as models:
            return Table(effects(models, models.study.quantity(quantity).name))

    def intervals(self, rows: Rows, *quantities: str) -> dict[str, Interval]:
        """Calibrated intervals as arrays, for programs. The rows are not checked or filled in."""
        with self.reading() as models:
            interval = models.at(rows).interval
            return {name: interval(models.study.quantity(name).name) for name in quantities}

    def botorch_model(self, *quantities: str) -> "CampaignModel":
        """A BoTorch model with one output for each quantity, on that quantity's own scale."""
        with self.reading() as models:
            return models.botorch_model(*quantities)

    def validate(
        self,
        *names: str,
        table: Alloys | None = None,
        columns: Mapping[str, str] | None = None,
        empty_fails: bool = False,
        models: Sequence[str] = (),
        folds: int = 10,
        near: bool = True,
        skip_rows: Sequence[int] = (),
    ) -> list[Validation]:
        """Cross-validates models of quantities or constraints, on the results or on a table.

        The folds keep each alloy together, and with ``near`` also alloys that are almost equal.
        """
        from planner.analysis.validation.workbench import validate  # It loads scikit-learn.

        file = None if table is None else inputs.as_file(table)
        with self.reading() as current:
            return validate(
                current, names, file, columns or {}, empty_fails, models, folds, near, skip_rows
            )

    def simulate(
        self,
        weeks: int = 4,
        labs: int = 4,
        *,
        table: Alloys | None = None,
        family: str | None = None,
        seed: int = 0,
        cluster: str | None = None,
        **options: Annotated[Any, _request(without=("seed", "confirm"))],
    ) -> budget.Simulation:
        """Runs copies of this campaign against simulated labs, to see what a budget buys.

        In a replay, a melt is one row of the table unless ``specimens`` is given.

        Args:
            weeks: How many weeks to simulate.
            labs: How many labs, or replays, to average.
            table: Replay the campaign on this table of measured results, beside random picks.
            family: The labs' equations. Default: the template's first.
            seed: The seed of the first lab.
            cluster: A Dask scheduler to run the labs on.
        """
        if table is not None and family:
            raise Refusal("A replay asks its table, and no family of simulated labs. Give one.")
        file = None if table is None else inputs.as_file(table)
        request = Request.of(**({"specimens": 1} if file else {}) | options)
        seeds = range(seed, seed + labs)
        return budget.simulate(self, request, weeks, seeds, family, cluster, file)

    def simulate_pending(self, family: str | None = None, seed: int = 0) -> budget.SimulatedSheet:
        """A simulated lab's results of the pending work, to practise on. Nothing is stored."""
        return budget.simulate_pending(self, family, seed)
