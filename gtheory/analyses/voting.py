"""Majority votes in D-studies and plans, from the rows that a G-study was fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gtheory import limits
from gtheory.analyses.fitted import Fitted
from gtheory.decisions.aims import Vote
from gtheory.decisions.weights import Scenario
from gtheory.design.lattice import Effect
from gtheory.documents.findings import GOOD
from gtheory.documents.sections.votes import VoteFacts
from gtheory.errors import DataError, DesignError, GTheoryError, Refusal
from gtheory.indices import votes
from gtheory.indices.labels import ItemCoderLabels
from gtheory.responses.observations import Observations
from gtheory.wording import join, plural

_SEED = 0  # of the simulated panels, so that a plan does not change with the seed of its sheet


@dataclass(frozen=True, eq=False)
class Ballots:
    """Each object's labels. The model of votes is fitted once, when it is first needed."""

    rows: Observations
    measured: Effect
    voter: str
    confidence: float | None

    @cached_property
    def labels(self) -> ItemCoderLabels:
        layout, response = self.rows.layout, self.rows.response
        return ItemCoderLabels(layout[self.measured], layout.of(self.voter), *response.coded(), response)

    @cached_property
    def aim(self) -> Vote:
        return Vote(votes.curve(self.labels, self.confidence, _SEED), self.confidence)

    def facts(self, cases: Sequence[Scenario], target: float | None, assurance: float | None) -> VoteFacts | None:
        """For these designs, or None where the labels give no figure. Without a target, the usual one is taken."""
        sizes = np.array([case.n[self.voter] for case in cases], dtype=float)
        is_observed = bool(cases) and cases[0].is_observed
        if is_observed:
            sizes = self.labels.items.counts
        if len(sizes) and sizes.min() > limits.VOTE_PANEL:
            return None
        try:
            aim = self.aim
        except Refusal:
            return None
        table = pd.DataFrame({"size": sizes, **aim.figures(sizes)})
        table = table.mean().to_frame().T if is_observed else table[sizes <= limits.VOTE_PANEL]
        return VoteFacts(
            voter=self.voter,
            table=table.drop_duplicates("size").sort_values("size"),
            is_observed=is_observed,
            confidence=self.confidence,
            target=target or GOOD,
            assurance=assurance,
            fewest=aim.fewest(target or GOOD, assurance),
            beyond_chance=aim.fewest_beyond_chance(target or GOOD),
            resampled=aim.curve.resampled,
        )


def ballots_of(study: Fitted, scenario: Scenario) -> Ballots:
    """The votes behind a scenario, or an error that says why it has none."""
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
    made = Ballots(study._observations, scenario.measured, scenario.outside[0], scenario.model.confidence)
    return vars(study).setdefault("_ballots", {}).setdefault(scenario.measured, made)


def ballots_to_show(study: Fitted, scenario: Scenario) -> Ballots | None:
    """Those of nominal labels, whose figure leads the text."""
    try:
        return ballots_of(study, scenario) if scenario.model.kind.is_one_class else None
    except GTheoryError:
        return None
