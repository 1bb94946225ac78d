"""Each object's score, and who passes a cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from gtheory.analyses.compare.preferences import chosen_column
from gtheory.analyses.dstudy import cuts
from gtheory.analyses.dstudy.assumptions import cut_range_notes, scenario_notes
from gtheory.analyses.dstudy.request import cases, make_scenario
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.fitted import Fitted
from gtheory.analyses.means.api import cell_index
from gtheory.analyses.result import Result, analysis
from gtheory.analyses.scores import estimates, text
from gtheory.analyses.scores.text import DECISIONS_TABLE, SCORES_TABLE
from gtheory.core import arguments, progress
from gtheory.core.errors import DesignError
from gtheory.core.options import CutScores, Facets, Text
from gtheory.core.wording import quote, quoted
from gtheory.data.observations import Observations
from gtheory.data.response import Scores as ScoreResponse
from gtheory.io.export import free_name
from gtheory.models.fit import Fit, refitted
from gtheory.render import caveats
from gtheory.render.document import Section
from gtheory.render.methods import Method


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Result):
    """Each object's score, and the decisions at any cuts."""

    _scenario: Scenario
    _score: str  # the column's name, or the label's share
    _scores: pd.DataFrame
    _decisions: pd.DataFrame

    _KIND = "scores"
    _TABLES = (SCORES_TABLE, DECISIONS_TABLE)

    @property
    def table(self) -> pd.DataFrame:
        """By object: its plain mean and own error, its best estimate with a band, its rank, and any decision."""
        return self._scores.copy()

    @property
    def decisions(self) -> pd.DataFrame:
        """By cut: how consistent and accurate decisions on the plain means are. Empty without a cut."""
        return self._decisions.copy()

    def _table(self, name: str) -> pd.DataFrame:
        table = super()._table(name)
        if table.index.nlevels == 1:
            return table
        return table.reset_index(names=[free_name(str(facet), table) for facet in table.index.names])

    def _section(self) -> Section:
        has_signal = estimates.has_signal(self._scenario)
        return text.section(self._scenario, self._score, self._scores, self._decisions, has_signal)

    def _method(self) -> Method:
        return text.method(self._scenario, self._score, list(self._decisions.index))


def _what_to_score(study: Fitted, label: str | None) -> tuple[Fit, Observations, str]:
    """Return the fit, the rows and the name of what is scored. A label's share has a G-study of its own."""
    rows = study._require_observations("Scores need the rows")
    fit = study._fit
    response = rows.response
    number = chosen_column(response, label)
    if number is None:
        raise DesignError(
            f"Unordered labels have no score. To score one label's share, name it in `label`: "
            f"{quoted(response.categories, 'or')}. If the labels have an order, give it in `order`."
        )
    if not response.is_categorical:
        return fit, rows, study._score
    indicator = rows.with_response(ScoreResponse(response.column(number)))
    return refitted(fit, indicator), indicator, f"share of {quote(response.categories[number])}"


def _decide(scenario: Scenario, table: pd.DataFrame, cut_scores: Sequence[float]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the table with a verdict at each cut, and the figures and counts of each cut."""
    verdicts = {text.decision_column(cut, cut_scores): estimates.verdicts(table, cut) for cut in cut_scores}

    def tally(verdict: str) -> list[int]:
        return [int((column == verdict).sum()) for column in verdicts.values()]

    decisions = cuts.decisions(scenario, cut_scores).assign(
        n_pass=tally(estimates.PASS), n_too_close=tally(estimates.CLOSE), n_fail=tally(estimates.FAIL)
    )
    return table.assign(**verdicts), decisions


@analysis
def scores(
    self: Fitted,
    *,
    object: Facets,
    fixed: Facets = (),
    within: Facets = (),
    given: Facets = (),
    cut: CutScores | None = None,
    label: Text | None = None,
) -> Scores:
    """Each object's mean and own error, and a best estimate that allows for the coders it got, with a band and a rank.

    Args:
        cut: One or several pass marks, on the scale of the mean score. A score at or above a mark passes.
        label: For classes, score each object by how often it gets this label. Of two labels, by default the later in
            the alphabet.

    What is measured:
        given: Facets to keep as they are in each score's range. With coder, these coders set the standard, and not
            coders in general. No estimate changes.

    Returns:
        The scores. `table` has a row for each object, and `decisions` a row for each cut.

    Example:
        >>> study = gt.gstudy(gt.load_example("pilot"), "item x coder", score="score")
        >>> list(study.scores(object="item", cut=5).table.columns)
        ['n', 'mean', 'sem', 'estimate', 'low', 'high', 'rank', 'decision']
    """
    fit, observations, score = _what_to_score(self, label)
    (scenario,) = cases(make_scenario(fit, observations, object, fixed, within, given=given), None)
    lattice = scenario.lattice
    cut_scores = [float(value) for value in dict.fromkeys(arguments.listed(cut))]
    facets = {*lattice.primaries(scenario.measured), *lattice.primaries(estimates.ranked_within(scenario))}
    order, index = cell_index(observations, lattice.ordered(facets))
    progress.announce("Scores and their bands")
    table = estimates.score_table(scenario, observations).iloc[order].set_axis(index)
    table, decisions = _decide(scenario, table, cut_scores)

    notes = [*caveats.inherited(self.notes), *scenario_notes(scenario, fit)]
    notes += text.notes(
        scenario,
        table,
        has_signal=estimates.has_signal(scenario),
        unlinked=estimates.unlinked_groups(scenario, observations.layout),
        overturned={value: estimates.overturned(table, value) for value in cut_scores},
    )
    notes += cut_range_notes(scenario, cut_scores)
    return Scores(tuple(notes), scenario, score, table, decisions)
