"""What a D-study or a plan of nominal labels says first: how well their majority would repeat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.panel_size import PanelSize
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.fitted import Fitted
from gtheory.core import limits, tables
from gtheory.core.errors import DataError, DesignError, GTheoryError, Refusal
from gtheory.core.figures import GOOD
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, join, level, plural, with_interval
from gtheory.data.labels import ItemCoderLabels
from gtheory.data.observations import Observations
from gtheory.design.lattice import Effect
from gtheory.models import votes
from gtheory.render.document import Exhibit, Paragraph, Section
from gtheory.render.tables import exhibit

_PANELS_TABLE = TableSpec(
    "",  # it is shown in the section alone
    "Majority labels that another panel would repeat",
    [
        tables.count("n_*", "{plural}"),
        tables.estimate("vote", "Share repeated", ".3f", limits=("vote_low", "vote_high")),
        tables.number("vote_kappa", "Kappa", ".3f"),
    ],
)
_MOST_ROWS = 60


@dataclass(frozen=True, eq=False)
class Ballots:
    """Each object's labels, from the rows that a G-study was fitted to."""

    rows: Observations
    measured: Effect
    voter: str
    confidence: float | None
    seed: int  # the study's, so that a plan does not change with the seed of its sheet

    @cached_property
    def labels(self) -> ItemCoderLabels:
        layout = self.rows.layout
        answers, points = self.rows.response.coded()
        return ItemCoderLabels(layout[self.measured], layout.of(self.voter), answers, points, self.rows.response)

    @cached_property
    def curve(self) -> votes.Curve:
        return votes.curve(self.labels, self.confidence, self.seed)

    def project(self, cases: Sequence[Scenario], target: float | None, assurance: float | None) -> "Panels | None":
        """Project the majority to these designs, or return None where the labels give no figure.

        Without a target, the usual one is taken.
        """
        is_observed = bool(cases) and cases[0].is_observed
        sizes = self.labels.items.counts if is_observed else np.array([case.n[self.voter] for case in cases], float)
        if len(sizes) and sizes.min() > limits.VOTE_PANEL:
            return None
        try:
            curve = self.curve
        except Refusal:
            return None
        table = pd.DataFrame({"size": sizes, **curve.figures(sizes)})
        table = table.mean().to_frame().T if is_observed else table[sizes <= limits.VOTE_PANEL]
        table = table.drop_duplicates("size").sort_values("size")
        return Panels(self, table, is_observed, target or GOOD, assurance)


@dataclass(frozen=True)
class Panels:
    """The vote curve at the sizes of some designs, and the panels that a target takes."""

    ballots: Ballots
    table: pd.DataFrame  # size, and the curve's figures, by rising size; empty where a plan has no design
    is_observed: bool  # the one row is the mean over the objects' own numbers of labels
    target: float
    assurance: float | None

    @cached_property
    def fewest(self) -> int | None:
        return self.ballots.curve.fewest(self.target, self.assurance)

    @cached_property
    def fewest_beyond_chance(self) -> int | None:
        return self.ballots.curve.fewest_beyond_chance(self.target)

    @property
    def needs_model(self) -> bool:
        needed = [size or limits.VOTE_PANEL for size in (self.fewest, self.fewest_beyond_chance)]
        return max(*self.table["size"], *needed) > self.ballots.curve.resampled


def ballots_of(study: Fitted, scenario: Scenario) -> Ballots:
    """Return the votes behind a scenario, or raise an error that says why it has none."""
    if study._observations is None:
        raise DataError(
            "A plan for votes needs the labels of one variable, row by row. A saved study, published components and a "
            "composite hold none. Give the data, with a `design` and one `score`."
        )
    if len(scenario.outside) > 1:
        raise DesignError(
            f"A vote is taken over one facet, and here each object has {join(map(plural, scenario.outside))}. Name in "
            "`object` every facet but the coders, or keep one level of the others with `where` and leave them out of "
            "the design. For a coder's repeated labels, keep one with `duplicates`."
        )
    if scenario.universe:
        raise DesignError("A plan for votes takes the other panel to be new coders, so it takes no `universe`.")
    seed = study._inputs.get("seed", 0)
    ballots = Ballots(study._observations, scenario.measured, scenario.outside[0], scenario.model.confidence, seed)
    by_object = vars(study).setdefault("_ballots", {})  # kept on the study, so that its curve is estimated once
    return by_object.setdefault(scenario.measured, ballots)


def ballots_to_show(study: Fitted, scenario: Scenario) -> Ballots | None:
    """Return the votes behind a scenario of nominal labels, whose figure leads the text. Others have none."""
    if not scenario.model.kind.is_one_class:
        return None
    try:
        return ballots_of(study, scenario)
    except GTheoryError:
        return None


def repeated(row: pd.Series, confidence: float | None) -> str:
    """Word a row's figure, as in '81.2% of the majority labels (95% interval 75.0% to 86.1%)'."""
    return with_interval(row["vote"], row["vote_low"], row["vote_high"], confidence, ".1%", "of the majority labels")


def from_model(voter: str, resampled: int) -> str:
    return f"Figures for more than {count(resampled, voter)} come from a model of how the labels split."


def chance_apart(target: float, size: int | None, voter: str) -> str:
    return f"Some repeat by chance: a kappa of {target:g} between two panels takes {_panel(size, voter)}."


def size_range(sizes: PanelSize, voter: str) -> str:
    """Word a range that has a lower end: 'between 5 and 9 coders', or 'at least 5 coders, and perhaps many more'."""
    if np.isinf(sizes.high):
        return f"at least {count(sizes.low, voter)}, and perhaps many more"
    if sizes.low == sizes.high:
        return count(sizes.low, voter)
    return f"between {sizes.low:,.0f} and {count(sizes.high, voter)}"


def _panel(size: int | None, voter: str) -> str:
    return count(size, voter) if size else f"more than {count(limits.VOTE_PANEL, voter)}"


def _lead(panels: Panels) -> str:
    ballots = panels.ballots
    voter = ballots.voter
    ends = panels.table.iloc[[0, -1]] if len(panels.table) > 1 else panels.table
    average = " on average, as observed" if panels.is_observed else ""
    sentences = [
        f"With {count(row['size'], voter)}{average}, another panel would repeat {repeated(row, ballots.confidence)}."
        for _, row in ends.iterrows()
    ]
    goal = f"be {panels.assurance:.0%} sure of repeating" if panels.assurance else "repeat"
    which = "them" if sentences else "the majority labels"
    sentences.append(f"To {goal} {level(panels.target)} of {which} takes {_panel(panels.fewest, voter)}.")
    sentences.append(chance_apart(panels.target, panels.fewest_beyond_chance, voter))
    if panels.needs_model:
        sentences.append(from_model(voter, ballots.curve.resampled))
    return " ".join(sentences)


def _panels_exhibit(panels: Panels) -> Exhibit:
    table = panels.table.rename(columns={"size": f"n_{panels.ballots.voter}"})
    footnote = "Ties are broken at random."
    if len(table) > _MOST_ROWS:
        footnote += f" The {_MOST_ROWS} smallest panels are shown."
    shown = exhibit(_PANELS_TABLE, table, most=_MOST_ROWS, footnote=footnote, confidence=panels.ballots.confidence)
    return replace(shown, total_rows=0)  # there is no table to name for the other rows


def with_votes(section: Section, panels: Panels | None) -> Section:
    """Put the figures of the majority, if there are any, at the head of a section."""
    if panels is None:
        return section
    turn = '`plan` sizes the majority with `coefficient="majority"`. What follows is for the mean, or shares of votes.'
    answer = [Paragraph(_lead(panels), is_lead=True), Paragraph(turn), *section.answer]
    if len(panels.table) < 2:
        return replace(section, answer=answer)
    return replace(section, answer=answer, details=[_panels_exhibit(panels), *section.details])
