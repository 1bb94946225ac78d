"""Components and sizes that the user supplies, and data simulated from them."""

from collections.abc import Mapping
from math import prod

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.request import facet_map
from gtheory.analyses.plan.assignment import lay_out, level_names, random_panels
from gtheory.core import arguments, limits
from gtheory.core.descriptions import described
from gtheory.core.errors import DesignError
from gtheory.core.wording import count, quote, quoted
from gtheory.design.design import Design
from gtheory.design.lattice import REPLICATE, RESIDUAL, Array, Effect, Lattice


def by_effect(
    design: Design, name: str, given: object, n: object, default: float | None = None
) -> tuple[Lattice, Array]:
    """Read the argument `name` as a value for each effect, and return the lattice with the values in its order.

    "residual" is the highest effect, unless that is given too or `n` has replicates. Without a `default`, every effect
    must be given.
    """
    lattice = design._lattice
    values = arguments.mapping(name, given, '{"item": 1.0, "coder": 0.2, "item x coder": 0.5}')
    has_residual = RESIDUAL in values and RESIDUAL not in lattice.facets
    has_top = any(lattice.effect(key, name) == lattice.top for key in values if key != RESIDUAL)
    counts_replicates = REPLICATE in arguments.mapping("n", n, '{"item": 50}') and REPLICATE not in lattice.facets
    if len(lattice.facets) == 1 or (has_residual and has_top) or counts_replicates:
        lattice = lattice.with_replicates()
    numbers: dict[Effect, float] = {}
    for key, value in values.items():
        effect = lattice.effect(key, name)
        if effect in numbers:
            raise DesignError(f"`{name}` gives {quote(lattice.label(effect))} twice, the second time as {quote(key)}.")
        numbers[effect] = arguments.number(f"{quote(key)} in `{name}`", value, -1e120, 1e120)
    absent = [lattice.label(effect) for effect in lattice.effects if effect not in numbers]
    if absent and default is None:
        raise DesignError(
            f"`{name}` lacks {quoted(absent)}. Give every effect of the design, with 0 where there is none."
        )
    return lattice, np.array([numbers.get(effect, default) for effect in lattice.effects], dtype=float)


def given_sizes(lattice: Lattice, n: object, fewest: int) -> dict[str, int]:
    """Read `n` as a whole number of levels, at least `fewest`, for every facet."""
    sizes = facet_map(lattice, "n", n)
    if absent := [facet for facet in lattice.facets if facet not in sizes]:
        raise DesignError(
            f"`n` lacks {quoted(absent)}. Give the number of levels of every facet, per parent if nested."
        )
    checked = {facet: arguments.whole(f"`n` of {facet}", size, fewest) for facet, size in sizes.items()}
    limits.check(prod(checked.values()), 1e15, "cells in the design", "Check the sizes in `n`.", DesignError)
    return checked


def _level_codes(
    lattice: Lattice, sizes: Mapping[str, int], pool: Mapping[str, int] | None, rng: np.random.Generator
) -> pd.DataFrame:
    """Lay out the rows, with a column of level codes for each facet."""
    pools = {
        facet: arguments.whole(f"`pool` of {facet}", size, sizes[facet], limits.ROWS)
        for facet, size in facet_map(lattice, "pool", pool).items()
    }
    drawing = lattice.top.difference(*map(lattice.inside, pools))
    if not drawing:
        facets = count(len(lattice.named), "facet")
        raise DesignError(f"A `pool` needs another facet whose levels draw from it, and this design has {facets}.")
    objects = prod(sizes[facet] for facet in drawing)
    panels = {facet: random_panels(objects, sizes[facet], size, rng) for facet, size in pools.items()}
    return pd.DataFrame(lay_out(lattice, sizes, drawing, panels))


@described
def simulate(
    variances: Mapping[str, float],
    design: str | Design,
    *,
    n: Mapping[str, int],
    pool: Mapping[str, int] | None = None,
    mean: float = 0.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Draw synthetic normal scores with the given variance components.

    Args:
        variances: Each effect's variance. An effect that is left out has none. The name residual stands for the highest
            effect, unless that is given too.
        n: How many of each facet to draw, such as item=100,coder=3; for a nested facet, in each parent.
        pool: How many there are to draw from: with coder=8, each item gets its own `n` coders out of eight.
        mean: The mean score.

    Returns:
        A long table with a column for each facet, and the column "score".

    Example:
        >>> gt.simulate({"item": 1, "item x coder": 0.5}, "item x coder", n={"item": 20, "coder": 3}).shape
        (60, 3)
    """
    lattice, values = by_effect(Design(design), "variances", variances, n, default=0.0)
    if values.min() < 0:
        lowest = quote(lattice.labels[int(values.argmin())])
        raise DesignError(f"The variance of {lowest} is negative, so it cannot be simulated.")
    if "score" in lattice.facets:
        raise DesignError('A facet cannot be called "score", which is the column of the simulated scores.')
    sizes = given_sizes(lattice, n, fewest=1)
    rng = np.random.default_rng(arguments.seed(seed))
    rows = prod(sizes.values())
    limits.check(rows, limits.ROWS, "rows to simulate", "Use smaller sizes.", DesignError)
    codes = _level_codes(lattice, sizes, pool, rng)
    scores = np.full(rows, arguments.number("`mean`", mean))
    for effect, variance in zip(lattice.effects, values, strict=True):
        cells = codes.groupby(lattice.primaries(effect)).ngroup().to_numpy()
        scores += np.sqrt(variance) * rng.standard_normal(cells.max() + 1)[cells]
    names = {facet: level_names(facet, codes[facet].to_numpy()) for facet in lattice.named}
    return pd.DataFrame(names | {"score": scores})
