"""Means with their intervals: overall, of each level, or of each combination of levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.request import check_fixed
from gtheory.analyses.fitted import Fitted, has_one_level, named_facets
from gtheory.analyses.means import text
from gtheory.analyses.means.text import MEANS_TABLE
from gtheory.analyses.means.uncertainty import has_uneven_repeats, mean_errors
from gtheory.analyses.result import Result, analysis, origin
from gtheory.core.descriptions import described_like
from gtheory.core.errors import DesignError
from gtheory.core.options import Accept, Column, Conditions, Confidence, Duplicates, Facets, Kind, Merges, Scale, Values
from gtheory.core.wording import quoted
from gtheory.data.coding import Coding
from gtheory.data.observations import Observations, observe
from gtheory.design.design import Design
from gtheory.design.lattice import Array, Effect
from gtheory.io.export import free_name
from gtheory.io.files import Data, load_table
from gtheory.models.fit import Fit, with_fixed
from gtheory.render.document import Section
from gtheory.render.methods import Method

MOST_LABELS = 50  # a convention that bounds the table's width


def cell_index(observations: Observations, facets: Sequence[str]) -> tuple[Array, pd.Index]:
    """Return the order that sorts the cells of some facets, and their names in that order.

    A parent facet joins the index where the names within it restart.
    """
    layout = observations.layout
    lattice = layout.lattice
    restarting = [facet for facet in facets if layout.of(facet).size > observations.ids[facet].size]
    parents = lattice.ordered(lattice.closure(restarting).difference(facets))
    names = [*parents, *facets]
    rows = layout[lattice.closure(facets)].member
    codes = [observations.ids[name].codes[rows] for name in names]
    order = np.lexsort(codes[::-1])
    keys = [observations.levels[name][own[order]] for name, own in zip(names, codes, strict=True)]
    if len(names) == 1:
        return order, pd.Index(keys[0], name=names[0])
    return order, pd.MultiIndex.from_arrays(keys, names=names)


def level_means(observations: Observations, facets: Sequence[str], errors: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return the count and the mean, or each label's share, for each combination of levels that occurs.

    `errors` has the means to use and their errors, with a row for each cell of the facets.
    """
    layout = observations.layout
    response = observations.response
    cells = layout[layout.lattice.closure(facets)]
    columns = {"n": cells.counts.astype(int), "mean": np.full(cells.size, np.nan)}
    for number, values in response.columns(MOST_LABELS):
        name = f"share_{response.categories[number]}" if response.is_categorical else "mean"
        columns[name] = cells.means(values)
    table = pd.DataFrame(columns) if errors is None else pd.DataFrame({**columns, **errors.to_dict("series")})
    if not facets:
        return table.set_axis(["overall"])
    order, index = cell_index(observations, facets)
    return table.iloc[order].set_axis(index)


def largest_interaction(observations: Observations, ranked: Sequence[Effect]) -> pd.DataFrame | None:
    """Return the means behind the first interaction of two facets in `ranked`, if there is one."""
    for effect in ranked:
        facets = observations.layout.lattice.primaries(effect)
        if len(facets) == 2:
            return level_means(observations, facets)
    return None


@dataclass(frozen=True, eq=False, repr=False)
class Means(Result):
    """A table of means as a result, for the command and for a study file's section."""

    _means: pd.DataFrame
    _about: text.About

    _KIND = "means"
    _TABLES = (MEANS_TABLE,)

    def _table(self, name: str) -> pd.DataFrame:
        if not self._about.facets:
            return self._means.reset_index(drop=True)
        return self._means.reset_index(names=[free_name(str(facet), self._means) for facet in self._means.index.names])

    def _section(self) -> Section:
        return text.section(self._means, self._about)

    def _method(self) -> Method:
        return text.method(self._means, self._about)


def means_of(
    observations: Observations, facets: Facets, fixed: Facets, score: str, confidence: float | None, fit: Fit | None
) -> Means:
    """Tabulate the means. Data that allow no G-study, such as one score for each question, have no `fit`."""
    layout = observations.layout
    lattice = layout.lattice
    response = observations.response
    chosen = list(dict.fromkeys(named_facets(lattice, "facets", facets)))
    if not set(chosen) <= set(lattice.named):
        raise DesignError(f"`facets` can name only {quoted(lattice.named)}.")
    measured = lattice.closure(chosen)
    held = frozenset(named_facets(lattice, "fixed", fixed)) - measured
    check_fixed(lattice, held, measured)

    notes = list(observations.notes)
    errors = None
    if not response.is_categorical:
        estimates = with_fixed(fit, observations, held).estimates if fit else None
        errors = mean_errors(layout, response.column(0), measured, held, estimates, confidence)
        if has_uneven_repeats(layout, measured | held):
            notes.append(text.REPEATS_AVERAGED)
    elif len(response.categories) > MOST_LABELS:
        notes.append(text.commonest_labels(MOST_LABELS, len(response.categories)))
    if chosen and not layout.balanced:
        notes.append(text.PLAIN_MEANS)
    random = [
        facet
        for facet in (lattice.facets if observations.has_repeats else lattice.named)
        if facet not in measured | held
    ]
    about = text.About(score, response.is_one_class, chosen, random, lattice.ordered(held), confidence)
    return Means(tuple(notes), level_means(observations, chosen, errors), about)


@analysis
def tabulate_means(self: Fitted, facets: Facets = (), *, fixed: Facets = ()) -> Means:
    """The mean score, overall or of each level, with an interval that allows for every random facet.

    Args:
        facets: Give a mean for each value of this facet, such as each system, or for each combination of several. Give
            none for the overall mean.

    Returns:
        The table that `means` gives, as a result that can be rendered and plotted.
    """
    observations = self._require_observations("Means need the scores")
    return means_of(observations, facets, fixed, self._score, self._fit.confidence, self._fit)


@analysis
def means_of_questions(
    data: Data,
    design: Annotated[str | Design, Kind()],
    *,
    score: Column,
    facets: Facets = (),
    fixed: Facets = (),
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    scale: Scale | None = None,
    order: Values = None,
    missing: Values = (),
    merge: Merges | None = None,
    duplicates: Duplicates = "error",
    accept: Accept = (),
    confidence: Confidence | None = 0.95,
) -> Means | None:
    """Give the mean of data that allow no G-study: one score for each question, or one system. None for other data."""
    if scale == "multilabel":
        return None
    design = Design(design)
    table = load_table(data, where, exclude)
    has_single_scores = len(design.facets) == 1 and duplicates != "replicates"
    if not (has_single_scores or has_one_level(table, design, facets, score)):
        return None
    coding = Coding.checked(scale, order, missing, merge, None, None, accept)
    rows = observe(table, design, score, coding, duplicates)
    return replace(means_of(rows, facets, fixed, score, confidence, None), **origin(table, **coding.as_inputs()))


@described_like(tabulate_means)
def means(self: Fitted, facets: Facets = (), *, fixed: Facets = ()) -> pd.DataFrame:
    """The mean score, overall or of each level, with an interval that allows for every random facet.

    Returns:
        A row for each level or combination, with its number of scores, `n`, their `mean`, and its `std_error`, `df`,
        `low` and `high`. The interval gives each facet its own t, so it can be wider than `df` gives. `limited_by` is
        the facet of which more levels would help most, and `naive_error` is the usual standard error, which takes the
        scores to be independent. Unordered labels have no mean, and the 50 commonest each get a column `share_<label>`.
        It needs the rows, so a saved study will not do.

    Example:
        >>> study = gt.gstudy(gt.load_example("pilot"), "item x coder", score="score")
        >>> study.means("coder")["mean"].idxmax()
        'coder2'
    """
    return tabulate_means(self, facets, fixed=fixed)._means
