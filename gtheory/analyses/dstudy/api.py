"""D-studies: reliability under other designs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import pandas as pd

from gtheory.analyses.dstudy import assumptions, charts, text
from gtheory.analyses.dstudy.caveats import of_projections
from gtheory.analyses.dstudy.cuts import decisions
from gtheory.analyses.dstudy.majority import Ballots, ballots_to_show, with_votes
from gtheory.analyses.dstudy.projection import SEMS, contributions, curve, project, with_detectable_change
from gtheory.analyses.dstudy.ranges import kind_sentence, notes_that_apply
from gtheory.analyses.dstudy.request import check_takes_cut, chosen_cases, make_scenario
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.fitted import Fitted, Renesting
from gtheory.analyses.result import Result, analysis, kept
from gtheory.core import arguments, limits
from gtheory.core.arguments import COEFFICIENTS
from gtheory.core.errors import GTheoryError
from gtheory.core.options import Counts, CutScores, Facets, Grids
from gtheory.core.tables import TableSpec
from gtheory.render import caveats
from gtheory.render.caveats import Caveat
from gtheory.render.document import Block, Chart, Section
from gtheory.render.methods import Method
from gtheory.render.tables import TableView


@dataclass(frozen=True, eq=False, repr=False)
class DStudy(Result):
    """Reliability under other designs."""

    _cases: Sequence[Scenario]
    _projections: pd.DataFrame
    _cuts: Sequence[float]
    _caveats: Mapping[str, Sequence[Caveat]]  # for each column that has intervals, by design and then by cut
    _is_chosen: bool = field(default=False, kw_only=True)  # the designs were listed, and make no grid
    _ballots: Ballots | None = field(default=None, kw_only=True)

    _KIND = "dstudy"
    _TITLE = "D-study"
    _TABLES: ClassVar[tuple[TableSpec, ...]] = (text.PROJECTIONS_TABLE, text.COMPONENTS_TABLE)

    @property
    def projections(self) -> pd.DataFrame:
        """A row for each design and cut: variances, standard errors of measurement and coefficients.

        `n_<facet>` is a size. For the data as they are, it is the effective size, which is the harmonic mean where
        numbers vary. `detectable_change` is the smallest change between two measurements that is more than noise, at
        95%, and is blank for labels. With a `cut`, `consistency` to `false_fail` say how often decisions go wrong.
        """
        return self._projections.copy()

    @property
    @kept
    def components(self) -> pd.DataFrame:
        """Each effect's part in the universe and error variances of each design."""
        return contributions(self._cases)

    def _section(self) -> Section:
        main_chart = charts.chart(self._chart_rows(), COEFFICIENTS, self._cases[0], self._has_no_curve)
        section = text.dstudy_section(self._cases, self._projections, self._cuts, self._caveats, main_chart)
        return with_votes(section, self._ballots.project(self._cases, None, None) if self._ballots else None)

    @classmethod
    def _summary_by(cls, by: str, results: Mapping[str, Self]) -> list[Block]:
        values: list[str] = []
        designs: list[Scenario] = []
        tables = []
        marks: dict[str, list[Caveat]] = {}
        for value, result in results.items():
            rows = result._projections[text.is_overall(result._projections)]
            tables.append(rows)
            values += [value] * len(rows)
            designs += [case for case in result._cases for _ in range(max(len(result._cuts), 1))]
            for name, of_rows in result._caveats.items():
                marks.setdefault(name, []).extend(of_rows)
        return text.summary_by(by, values, designs, pd.concat(tables, ignore_index=True), marks)

    def _method(self) -> Method:
        return text.method(self._cases, self._cuts)

    def _kind_of_intervals(self, name: str) -> str:
        return "" if name == "components" else kind_sentence(self._cases[0])

    def _view(self, name: str) -> TableView:
        view = super()._view(name)
        if name == "projections":
            return text.projections_view(view, self._cases[0], self._cuts, self._caveats)
        return view

    def _more_charts(self) -> list[Chart]:
        return charts.single_charts(self._chart_rows(), self._cases[0], self._has_no_curve)

    @property
    def _has_no_curve(self) -> bool:
        return self._is_chosen and len(self._cases) > 1

    def _chart_rows(self) -> pd.DataFrame:
        """The projections to chart. A single design gets a curve through other sizes."""
        return curve(self._cases[0]) if len(self._cases) == 1 else self._charted(self._projections)

    def _charted(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Keep one row for each design. Phi(lambda) is charted only where there is one cut."""
        if len(self._cuts) < 2:
            return rows
        return rows.iloc[:: len(self._cuts)].drop(columns="cut_dependability")


Projected = tuple[pd.DataFrame, dict[str, list[Caveat]]]


def _project_at(designs: Sequence[Scenario], cut: float | None) -> Projected:
    """Return a row for each design, and the caveats on each column of intervals."""
    table = project(designs, cut)
    marks = of_projections(designs, table, COEFFICIENTS)
    if cut is not None:
        marks |= of_projections(designs, table, ["cut_dependability"], cut)
        table = table.join(pd.concat([decisions(case, cut) for case in designs], ignore_index=True))
    marks |= of_projections(designs, table, SEMS)
    return table, marks


def _project_at_each(designs: Sequence[Scenario], cuts: Sequence[float]) -> Projected:
    """Return a row for each design and cut, with the rows of a design together, and their caveats."""
    if len(cuts) < 2:
        return _project_at(designs, cuts[0] if cuts else None)
    tables, marks_by_cut = zip(*(_project_at(designs, cut) for cut in cuts), strict=True)
    table = pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
    table.insert(table.columns.get_loc("universe_variance"), "cut", list(cuts) * len(designs))
    marks = {
        name: [at_cut[name][place] for place in range(len(designs)) for at_cut in marks_by_cut]
        for name in marks_by_cut[0]
    }
    return table, marks


@analysis
def dstudy(
    self: Fitted,
    *,
    object: Facets,
    n: Grids | None = None,
    design: Renesting | None = None,
    fixed: Facets = (),
    universe: Counts | None = None,
    pool: Counts | None = None,
    cut: CutScores | None = None,
    within: Facets = (),
    given: Facets = (),
) -> DStudy:
    """The reliability that other numbers of coders or items would give; by default, that of the data as they are.

    Sizes may be fractions. A facet that `n` leaves out keeps its size, but only if that is constant and complete in the
    data.

    Args:
        n: The sizes to try, such as coder=3, coder=1,2,3 or coder=1..10. Every combination is tried. A nested facet's
            size is the number in each parent. To try only chosen designs, repeat the flag with the same facets in each,
            or in Python give a list of them.
        cut: One or several pass marks, to see how often passing and failing would go wrong. A mark is on the scale of
            the mean score, and not of a total.

    Who meets whom:
        design: How the work will be shared out: "item x coder" for the same coders throughout, or "coder:item" for new
            ones on each item. By default as in the data, so items that each had a few of the coders go on drawing their
            own.
        pool: How many there are to draw from, where each object gets only some: coder=10 for a team of ten who share
            the work.
        universe: How many exist in all, where that is few: task=12 if the tasks are a sample of only twelve.

    Returns:
        A `DStudy`. Its `projections` hold each design's variances, coefficients and intervals, and its `components`
        each effect's part in them.

    Example:
        >>> study = gt.from_components({"item": 1.0, "coder": 0.5, "residual": 0.5}, "item x coder")
        >>> result = study.dstudy(object="item", n={"coder": [1, 4]})
        >>> result.projections["dependability"].round(2).tolist()
        [0.5, 0.8]
    """
    scenario = make_scenario(self._fit, self._observations, object, fixed, within, design, pool, universe, given)
    designs = chosen_cases(scenario, n)
    cuts = arguments.listed(cut)
    if cuts:
        check_takes_cut(scenario.model)
    limits.check(len(designs) * len(cuts), limits.GRID, "designs times cuts", "Give fewer.", GTheoryError)
    table, marks = _project_at_each(designs, cuts)
    table = with_detectable_change(table, designs[0].is_label)

    *others, last = designs
    notes = (
        *caveats.inherited(notes_that_apply(self.notes, last)),
        *assumptions.undefined_notes(last, table),
        *assumptions.vote_share_notes(last),
        *assumptions.scenario_notes(last, self._fit, others),
        *assumptions.cut_range_notes(last, cuts),
        *assumptions.decision_notes(designs, cuts),
        *text.interval_notes(marks),
    )
    ballots = ballots_to_show(self, designs[0])
    return DStudy(notes, designs, table, cuts, marks, _is_chosen=isinstance(n, list), _ballots=ballots)
