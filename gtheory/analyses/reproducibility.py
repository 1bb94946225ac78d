"""Majority votes: how often another panel's would differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pandas as pd
from numpy.random import default_rng

from gtheory import arguments, limits, options
from gtheory.analyses.result import Result, analysis
from gtheory.documents.document import Section
from gtheory.documents.methods import Method
from gtheory.documents.remarks.agreement import item_notes
from gtheory.documents.sections.agreement import (
    VOTE_ASSUMPTIONS,
    simulated_votes_method,
    simulated_votes_section,
    votes_method,
    votes_section,
)
from gtheory.errors import GTheoryError
from gtheory.indices import votes
from gtheory.options import Panels, Seed

if TYPE_CHECKING:
    from gtheory.analyses.agreement import Agreement


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedVotes(Result):
    table: pd.DataFrame

    _KIND = "reproducibility"
    _TABLES = ("table",)

    def _section(self) -> Section:
        return simulated_votes_section(self.table)

    def _method(self) -> Method:
        return simulated_votes_method(self.table, self._inputs["seed"])


def _panels(coders: Any) -> list[int]:
    sizes = arguments.sizes("`coders`", coders, limits.VOTE_PANEL)
    limits.check(max(sizes), limits.VOTE_PANEL, "coders on a panel", "Ask for smaller panels.", GTheoryError)
    return sizes


@dataclass(frozen=True, eq=False, repr=False)
class Reproducibility(Result):
    """How often another panel's majority label would differ."""

    _votes: pd.DataFrame
    _confidence: float | None
    _labels_an_item: int

    _KIND = "reproducibility"
    _TABLES = ("table",)

    @property
    def table(self) -> pd.DataFrame:
        """For each panel size: the chance of a change, its interval, the kappa between panels, and the method.

        Modelled rows also have `change_if_alike`, the chance if all items were equally hard.
        """
        return self._votes.copy()

    @staticmethod
    @analysis
    def simulated(
        *,
        categories: Panels,
        kappa: Annotated[float | Sequence[float], options.listing("K,K", options.number, (int, float, list))],
        coders: Panels = (1, 3, 5, 7, 9),
        seed: Seed = 0,
    ) -> Result:
        """`reproducibility_table` as a result that can be rendered, saved and plotted.

        Args:
            categories: Without data: the numbers of labels.
            kappa: Without data: the agreement between single coders.
            coders: The sizes of the panels.
            seed: The same seed gives the same figures.
        """
        table = reproducibility_table(categories=categories, kappa=kappa, coders=coders, seed=seed)
        return SimulatedVotes((), table, _inputs={"assumptions": VOTE_ASSUMPTIONS})

    def _section(self) -> Section:
        return votes_section(self._votes, self._confidence, self._labels_an_item)

    def _method(self) -> Method:
        return votes_method(self._votes, self._confidence, self._inputs["seed"])


@analysis
def reproducibility(self: "Agreement", *, coders: Panels = (1, 3, 5, 7, 9)) -> Reproducibility:
    """For each panel size, the chance that another panel's majority label differs.

    Args:
        coders: The sizes of the panels.
    """
    sizes = _panels(coders)
    table = votes.reproducibility(self._labels, sizes, self._confidence, self._seed)
    notes = (*self._observations.notes, *item_notes(self._facts))
    counts = self._labels.items.counts
    return Reproducibility(
        notes, table, self._confidence, int(np.median(counts[counts > 1])), _inputs={"coders": sizes}
    )


@analysis
def reproducibility_table(
    *,
    categories: Panels,
    kappa: Annotated[float | Sequence[float], options.listing("K,K", options.number, (int, float, list))],
    coders: Panels,
    seed: Seed = 0,
) -> pd.DataFrame:
    """The simulated chance that another panel's majority label differs. `attrs["assumptions"]` says what is assumed.

    Args:
        categories: Without data: the numbers of labels.
        kappa: Without data: the agreement between single coders.
        coders: The sizes of the panels.
        seed: The same seed gives the same figures.
    """
    counts = [
        arguments.whole("`categories`", k, 2, limits.VOTE_CATEGORIES)
        for k in arguments.sizes("`categories`", categories, limits.VOTE_CATEGORIES)
    ]
    kappas = [arguments.number("`kappa`", value, 0, 1) for value in arguments.listed(kappa) or [None]]
    sizes, seed = _panels(coders), arguments.seed(seed)
    length = len(counts) * len(kappas) * len(sizes)
    limits.check(length, limits.VOTE_TABLE_ROWS, "rows in the table", "Give fewer values.", GTheoryError)
    rows = [(*key, *votes.simulated_change(*key, default_rng(seed))) for key in product(counts, kappas, sizes)]
    table = pd.DataFrame(rows, columns=["categories", "kappa", "coders", "change", "change_if_alike"])
    table.attrs["assumptions"] = VOTE_ASSUMPTIONS
    return table
