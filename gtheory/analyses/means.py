"""The means behind a component: of each level, or of each combination of levels."""

from dataclasses import dataclass

import pandas as pd

from gtheory import arguments
from gtheory.analyses.fitted import Fitted
from gtheory.analyses.result import Result, analysis
from gtheory.decisions.diagnosis.means import MOST_LABELS, level_means
from gtheory.documents.document import Section
from gtheory.documents.export import free_name
from gtheory.documents.methods import Method
from gtheory.documents.sections import means as prose
from gtheory.errors import DesignError, GTheoryError
from gtheory.notes import Note
from gtheory.options import Facets
from gtheory.responses.observations import Observations
from gtheory.wording import quoted


@dataclass(frozen=True, eq=False, repr=False)
class Means(Result):
    """What the command and a study file's section give."""

    _means: pd.DataFrame
    _score: str
    _is_one_class: bool

    _KIND = "means"
    _TABLES = ("means",)

    def _table(self, name: str) -> pd.DataFrame:
        return self._means.reset_index(names=[free_name(str(facet), self._means) for facet in self._means.index.names])

    def _section(self) -> Section:
        return prose.section(self._means, self._score, self._is_one_class)

    def _method(self) -> Method:
        return prose.method(self._means, self._score)


def _notes(observations: Observations) -> list[Note]:
    response, notes = observations.response, []
    if not observations.layout.balanced:
        message = "The data are unbalanced and the means are plain ones, so levels may differ through what they met."
        notes.append(Note("plain_means", f"{message} A diagnosis gives each level's bias on like material."))
    if response.is_categorical and (labels := len(response.categories)) > MOST_LABELS:
        message = f"Shares are given for the {MOST_LABELS} commonest of the {labels:,} labels."
        notes.append(Note("commonest_labels", message, warning=True))
    return notes


@analysis
def tabulate_means(self: Fitted, facets: Facets) -> Means:
    """The mean score of each level, or of each combination of levels.

    Args:
        facets: The facet, or facets, whose levels are compared. The others are averaged over.
    """
    if (observations := self._observations) is None:
        raise GTheoryError(
            "Means need the scores, and a saved or published G-study holds only components. Give the data, "
            "with `design` and `score`."
        )
    lattice = observations.layout.lattice
    chosen = list(dict.fromkeys(f for text in arguments.names(facets) for f in lattice.mentioned(text, "facets")))
    if not chosen or not set(chosen) <= set(lattice.named):
        raise DesignError(f"`facets` must name one or more of {quoted(lattice.named)}.")
    table = level_means(observations, chosen)
    return Means((*observations.notes, *_notes(observations)), table, self._score, observations.response.is_one_class)


def means(self: Fitted, facets: Facets) -> pd.DataFrame:
    """The number of scores, `n`, and their plain `mean`, for each level or combination of levels.

    Unordered labels have no mean, and get a column `share_<label>` for each label.

    Args:
        facets: The facet, or facets, whose levels are compared. The others are averaged over.
    """
    return tabulate_means(self, facets)._means
