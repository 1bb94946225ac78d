"""Preferences as a G-study of one pair's games, from which a plan for a lead in wins follows as any other does.

A game scores 1, 0 or -1. Half the mean squared difference between two games of the same pair is the sum of the
components that they do not share (a variogram), which needs neither balance nor the pair's mean.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Annotated

import numpy as np

from gtheory.analyses.compare.differences import USUAL_CONFIDENCE, sampled_facets, subsets
from gtheory.analyses.compare.preferences import are_sides, read_preferences
from gtheory.analyses.fitted import Fitted, named_facets
from gtheory.analyses.result import analysis, origin
from gtheory.core import arguments
from gtheory.core.errors import DataError, GTheoryError, Note
from gtheory.core.options import Accept, Column, Conditions, Confidence, Duplicates, Facets, Kind, Merges, Scale, Values
from gtheory.core.wording import join, quote
from gtheory.data.coding import Coding
from gtheory.data.observations import Observations, observe
from gtheory.data.verdicts import is_tie
from gtheory.design.design import Design
from gtheory.design.lattice import Array, Effect, Lattice
from gtheory.design.nouns import plural_of
from gtheory.design.partitions import Partition
from gtheory.io.export import free_name
from gtheory.io.files import Data, load_table
from gtheory.models.fit import Fit


def _games(rows: Observations, score: str, object: arguments.Names) -> tuple[Effect, Array, Array] | None:
    """Return the sides' facets, each row's pair (-1 for none) and its outcome. None if these are no preferences."""
    if arguments.names(object) == [score] and rows.response.is_one_class:
        named = [place for place, label in enumerate(rows.response.categories) if not is_tie(label)]
        if len(named) != 2:
            raise DataError(f"To plan for a lead in wins, {quote(score)} must name two systems, and ties if any.")
        return frozenset(), np.zeros(rows.layout.rows, int), np.subtract(*map(rows.response.column, named))
    lattice = rows.layout.lattice
    sides = lattice.primaries(lattice.closure(named_facets(lattice, "object", object)))
    if not are_sides(rows, sides):
        return None
    preferences = read_preferences(rows, sides, ())
    left, right = preferences.sides
    pairs = np.minimum(left, right) * len(preferences.names) + np.maximum(left, right)
    return lattice.closure(sides), np.where(left == right, -1, pairs), np.sign(right - left) * preferences.outcomes


def _variogram(pairs: Partition, levels: dict[str, Partition], outcomes: Array) -> dict[Effect, float]:
    """For each set of facets that two games of a pair can share, and no others, give half their mean squared gap."""
    sets = [frozenset(chosen) for chosen in subsets(list(levels))]
    sharing = {}  # the number of couples that share at least these facets, and the sum of their half squared gaps
    for shared in sets:
        cells = reduce(Partition.cross, [levels[facet] for facet in shared], pairs)
        squares = cells.sums((outcomes - cells.means(outcomes)[cells.codes]) ** 2)
        sharing[shared] = np.array([cells.counts @ (cells.counts - 1), cells.counts @ squares])
    exactly = {
        own: np.sum([(-1) ** len(more - own) * sharing[more] for more in sets if more >= own], axis=0) for own in sets
    }
    return {shared: float(gaps / couples) for shared, (couples, gaps) in exactly.items() if couples > 0}


def _shares(variogram: dict[Effect, float], facets: Sequence[str]) -> tuple[dict[Effect, float], list[str]]:
    """Return each effect's share of a game's variance, and the facets whose own effects the games cannot give.

    The first of those is charged with all that is left, so that no plan counts on averaging it out by other facets.
    """
    total = variogram.get(frozenset(), 0.0)
    if total <= 0:
        raise DataError("Each pair's games are too few, or all went one way, so they show no error to plan for.")
    shares: dict[Effect, float] = {}
    for shared, gap in variogram.items():
        if shared:
            inner = sum(share for effect, share in shares.items() if effect < shared)
            shares[shared] = max(1 - gap / total - inner, 0.0)
    unknown = [facet for facet in facets if len(facets) > 1 and frozenset([facet]) not in variogram]
    shares[frozenset(unknown[:1] or facets)] = max(1 - sum(shares.values()), 0.0)
    whole = sum(shares.values())
    return {effect: share / whole for effect, share in shares.items()}, unknown[:1]


def _notes(difference: float, facets: Sequence[str], unknown: Sequence[str], games_a_cell: float) -> list[Note]:
    message = (
        f"The plan is for one pair of systems that meet each other, and a difference of {difference:g} is the share "
        f"of games won less the share lost, such as {(1 + difference) / 2:.1%} against {(1 - difference) / 2:.1%}. "
        "It allows for that one comparison alone, and takes the variances in the data as exact, which from few "
        f"{join(map(plural_of, facets), 'or')} they are not."
    )
    if games_a_cell > 1:
        message += (
            f" Each label stands for {games_a_cell:.2g} games on average, as in the data, where a pair met more than "
            f"once with the same {join(facets)}."
        )
    notes = [Note("head_to_head", message)]
    for facet in unknown:
        others = join([plural_of(other) for other in facets if other != facet])
        message = (
            f"No pair met twice on one {facet}, so the plan takes more {others} on the same {facet} to add little. "
            "That errs on the safe side."
        )
        notes.append(Note("unrepeated_games", message))
    return notes


def head_to_head(
    rows: Observations, score: str, object: arguments.Names, difference: float | None, confidence: float | None
) -> Fitted | None:
    """Return the G-study of a pair with a lead of `difference`, whose first facet is the pair. None for other data."""
    if difference is None or (games := _games(rows, score, object)) is None:
        return None
    if confidence not in (None, USUAL_CONFIDENCE):
        raise GTheoryError("A plan for preferences is for a test at 95% confidence. Leave out `confidence`.")
    sides, pair_of_row, outcomes = games
    facets = sampled_facets(rows.layout, Partition.whole(rows.layout.rows), sides, outcomes)
    kept = np.flatnonzero(pair_of_row >= 0)
    pairs = Partition.of(pair_of_row[kept], pair_of_row.max() + 1)
    levels = {facet: rows.layout.of(facet).take(kept) for facet in facets}
    cells = reduce(Partition.cross, levels.values(), pairs)
    outcomes = cells.means(outcomes[kept])
    pairs = pairs.take(cells.member)
    levels = {facet: own.take(cells.member) for facet, own in levels.items()}
    shares, unknown = _shares(_variogram(pairs, levels, outcomes), facets)

    variance = np.mean(outcomes**2) - difference**2  # the data's own lead plays no part
    if difference >= np.mean(np.abs(outcomes)):
        raise GTheoryError(
            f"For preferences, `difference` is the share of games won less the share lost, such as 0.1. With as many "
            f"ties as the data have, it must be below {np.mean(np.abs(outcomes)):.2g}."
        )
    pair = free_name("pair", facets)
    lattice = Lattice({facet: frozenset() for facet in (pair, *facets)})
    # A plan doubles the error, as that of a difference between two objects. A lead is a difference already.
    values = (
        np.array([shares.get(effect - {pair}, 0.0) * (pair in effect) for effect in lattice.effects]) * variance / 2
    )
    values[lattice.effects.index(frozenset([pair]))] = difference**2 / 2
    fit = Fit(lattice, values, "zero", is_given=True)
    return Fitted((*rows.notes, *_notes(difference, facets, unknown, len(kept) / cells.size)), fit, None, score)


@analysis
def pilot_of_preferences(
    data: Data,
    design: Annotated[str | Design, Kind()],
    *,
    score: Column,
    object: Facets = (),
    difference: Annotated[float | None, Kind()] = None,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    scale: Scale | None = None,
    order: Values = None,
    missing: Values = (),
    merge: Merges | None = None,
    duplicates: Duplicates = "error",
    accept: Accept = (),
    confidence: Confidence | None = 0.95,
) -> Fitted | None:
    """What `plan` needs for preferences, straight from the data, which often allow no other G-study. Else None."""
    objects = arguments.names(object)
    if difference is None or scale == "multilabel" or not (objects == [score] or len(objects) == 2):
        return None
    coding = Coding.checked(scale, order, missing, merge, None, None, accept)
    table = load_table(data, where, exclude)
    rows = observe(table, Design(design), score, coding, duplicates)
    study = head_to_head(rows, score, object, arguments.number("`difference`", difference, 0, np.inf), confidence)
    return None if study is None else replace(study, _observations=rows, **origin(table, **coding.as_inputs()))
