"""How much the mean squares move when one level of a facet is left out: a delete-one jackknife over each facet.

The jackknife over the largest facet (the items) holds all the noise of single scores. That over another facet (the
coders) holds the same noise again, so the jackknife over the cells of the two is taken from it, as in the multiway
variance of Cameron, Gelbach & Miller (2011). What is left is due to coders who really differ.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gtheory.design.lattice import Array, Effect
from gtheory.design.partitions import Layout
from gtheory.models.effects import Predictor
from gtheory.models.omission import estimates_without
from gtheory.responses.response import Response, Scores

MANY_LEVELS = 30  # so many coders can show that a few lie further out than normal theory allows; a convention
_WORK = 400_000  # rows times effects squared; beyond it, a sample of the items serves
_FEWEST_ITEMS = 400  # in such a sample: their jackknife variance is then good to about a fifth
_FEWEST_ROWS = 10  # of another facet's level in that sample: with fewer, ANOVA's estimates are far noisier than in all
_MOST_EFFECTS = 31  # five crossed facets; beyond them only the largest is jackknifed
_COLUMNS = 12  # under REML, further categories share these columns


@dataclass(frozen=True)
class Jackknife:
    facet: str
    levels: float  # that could be left out
    even_levels: float  # as many levels with equal workloads would average out as well (Kish's number)
    covariance: Array  # of the mean squares
    part: float  # of the items, on which it was measured


def _cleaner(layout: Layout, response: Response, variances: Array) -> Callable[[Sequence[Effect]], Iterator[Response]]:
    """Gives the columns less their predicted effects outside those kept. REML allows for these, and ANOVA does not."""
    effects, error = layout.lattice.effects[:-1], max(variances[-1], 1e-6 * variances.sum())
    predictor = Predictor(layout, dict(zip(effects, variances / error, strict=False)))
    columns = [response.column(0)]
    if response.is_categorical:
        rows, categories = response.entries
        column = np.argsort(np.argsort(-response.use, kind="stable"))[categories] % _COLUMNS
        columns = [np.bincount(rows[column == k], minlength=layout.rows).astype(float) for k in np.unique(column)]
    predicted = [predictor.predict(column).effects for column in columns]
    return lambda kept: (
        Scores(column - sum(own[effect][layout[effect].codes] for effect in effects if effect not in kept))
        for column, own in zip(columns, predicted, strict=True)
    )


def jackknives(
    layout: Layout, response: Response, mix: Array, reml: Array | None, facets: Sequence[str], seed: int
) -> list[Jackknife]:
    """For `facets`, the largest first. `mix` turns components into mean squares; `reml` holds REML's components."""
    lattice, items = layout.lattice, layout.of(facets[0])
    kept = [effect for effect in lattice.effects if reml is None or facets[0] in effect]
    outside = [effect for effect in lattice.effects if facets[0] not in effect]
    cleaned = _cleaner(layout, response, reml) if reml is not None and outside else lambda _: iter([response])
    widest = max((layout.of(facet).size for facet in facets if lattice.closure([facet]) in outside), default=0)
    part = max(_WORK / len(mix) ** 2, _FEWEST_ROWS * widest * (reml is None)) / layout.rows
    part = min(1.0, max(part, _FEWEST_ITEMS / items.size))
    if part < 1:
        rows = np.flatnonzero(
            (np.random.default_rng([seed, 1]).permutation(items.size) < part * items.size)[items.codes]
        )
        sample, responses = layout.take(rows), [own.take(rows) for own in cleaned(kept)]
    else:
        sample, responses = layout, list(cleaned(kept))
    has_items = np.array([facets[0] in effect for effect in lattice.effects])

    def leave_out(cells: Effect, is_outside: bool = False) -> tuple[int, Array]:
        """Effects outside the items are taken on all rows, or a sample's noise would pass for their own spread."""
        data, columns, effects = (layout, cleaned(outside), outside) if is_outside else (sample, responses, kept)
        used = np.array([effect in effects for effect in lattice.effects])
        squares = estimates_without(data, columns, cells, effects, is_rough=True) @ mix[:, used].T * used
        if len(squares := squares[np.isfinite(squares).all(axis=1)]) < 2:
            return 1, np.zeros_like(mix)
        squares -= squares.mean(axis=0)
        return len(squares), squares.T @ squares * (1 - 1 / len(squares))

    found, own = [], lattice.closure(facets[:1])
    for facet in facets:
        count, covariance, main = 1, np.zeros_like(mix), lattice.closure([facet])
        if facet == facets[0]:
            count, covariance = leave_out(own)
            count, covariance = round(count / part), covariance * part
        elif len(mix) <= _MOST_EFFECTS and sample.of(facet).size > 2:
            count, covariance = leave_out(main)
            covariance -= leave_out(own | main)[1] * np.outer(has_items, has_items) * (count > 1)
            if main in outside and (part < 1 if reml is None else layout.of(facet).size >= MANY_LEVELS):
                covariance = covariance * np.outer(has_items, has_items) + leave_out(main, is_outside=True)[1]
        found.append(
            Jackknife(facet, count, layout.rows**2 / float((layout.of(facet).counts ** 2).sum()), covariance, part)
        )
    return found
