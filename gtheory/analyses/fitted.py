"""What an analysis that follows from a G-study can rely on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from gtheory.analyses.result import Result
from gtheory.core import arguments, options
from gtheory.core.errors import GTheoryError
from gtheory.data.observations import Observations, require_facets
from gtheory.design.design import Design
from gtheory.design.lattice import Lattice
from gtheory.io.table import Table
from gtheory.models.fit import Fit

Renesting = Annotated[str | Design, options.Kind(key="dstudy_design")]


@dataclass(frozen=True, eq=False, repr=False)
class Fitted(Result):
    """A fitted model, with the rows that it was fitted to."""

    _fit: Fit
    _observations: Observations | None = None  # None for a saved or published study
    _score: str = "score"  # the column's name
    _is_composite: bool = field(default=False, kw_only=True)  # of several variables, which REML cannot fit
    # For rates of transcripts: the facet whose levels were tested on the transcripts, and those shown to be hard.
    _hard_levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict, kw_only=True)

    def _require_observations(self, need: str) -> Observations:
        """Return the rows, or refuse with a sentence that opens with `need`, such as "Means need the scores"."""
        if self._observations is None:
            raise GTheoryError(
                f"{need}, and a saved or published G-study holds only components. Give the data, "
                "with `design` and `score`."
            )
        return self._observations


def has_one_level(table: Table, design: Design, facets: arguments.Names, score: str) -> bool:
    """Whether `facets` names one facet, of which just one level has scores, as where one model tried a task."""
    names = arguments.names(facets)
    if len(names) != 1 or names[0] not in design.facets:
        return False
    require_facets(table, design)
    return table.column(names[0])[table.column(score).notna()].nunique() == 1


def named_facets(lattice: Lattice, option: str, given: arguments.Names) -> list[str]:
    """Return the facets that an option names, in the order given."""
    return [facet for text in arguments.names(given) for facet in lattice.mentioned(text, option)]
