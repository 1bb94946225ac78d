"""Turn what a D-study, a plan or a diagnosis asks for into scenarios, or say what is wrong with it.

Coders who differ from one object to the next do not cancel out of a ranking. So where each object met only some of a
facet's levels, a design of other sizes goes on drawing them as the data did, from a pool of as many as the data had.
So it does where an object met most of the coders, but only a few on each document.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

from gtheory.analyses.dstudy.projection import companions
from gtheory.analyses.dstudy.weights import Draw, Scenario
from gtheory.analyses.fitted import named_facets
from gtheory.core import arguments, limits
from gtheory.core.arguments import Names
from gtheory.core.errors import DesignError, GTheoryError
from gtheory.core.wording import count, join, plural, quote, quoted
from gtheory.data.observations import Observations
from gtheory.design.design import Design
from gtheory.design.lattice import REPLICATE, Effect, Lattice
from gtheory.design.roles import role
from gtheory.models.fit import Fit, with_fixed
from gtheory.models.model import Model
from gtheory.models.sizes import Sizes

_MOST = 0.75  # a convention: the part of a facet's levels from which on a table is complete but for gaps


def make_scenario(
    fit: Fit,
    observations: Observations | None,
    measured: Names,
    fixed: Names,
    within: Names,
    design: str | Design | None = None,
    pool: Mapping[str, int] | None = None,
    universe: Mapping[str, int] | None = None,
    given: Names = (),
    may_be_overall: bool = False,
) -> Scenario:
    """Build the scenario asked for, as yet without sizes. Unless a `design` is given, it keeps a sparse assignment.

    If it `may_be_overall`, no object stands for the overall mean.
    """
    lattice = fit.lattice if design is None else _renested(fit.lattice, Design(design))
    objects = lattice.closure(named_facets(lattice, "object", measured))
    if not objects and not may_be_overall:
        raise DesignError(f"`object` must name what is being measured: one or more of {quoted(lattice.named)}.")
    held = frozenset(named_facets(lattice, "given", given))
    scenario = Scenario(
        model=fit,
        lattice=lattice,
        measured=objects,
        universe=_counts(lattice, "universe", universe),
        pool=_counts(lattice, "pool", pool),
        fixed=frozenset(named_facets(lattice, "fixed", fixed)),
        within=frozenset(named_facets(lattice, "within", within)),
        given=fit.lattice.closure(held),
    )
    _check_within(scenario)
    _check_sampling(scenario)
    _check_given(scenario, fit, held)
    _check_error_left(scenario, scenario.fixed)
    kept = draws_in_data(scenario) if design is None else {}
    return replace(scenario, model=with_fixed(fit, observations, scenario.fixed), kept=kept)


def facet_map(lattice: Lattice, name: str, given: object) -> dict[str, Any]:
    """Check that the option `name` maps facets of the design to values, and return it under the facets' own names."""
    values = arguments.mapping(name, given, '{"coder": 3}')
    if REPLICATE in values and REPLICATE not in lattice.facets:
        raise DesignError(f"`{name}` gives replicates, but the G-study had none, so it says nothing about repeats.")
    return {lattice.facet(facet, name): value for facet, value in values.items()}


def _counts(lattice: Lattice, name: str, given: Mapping[str, int] | None) -> dict[str, int]:
    sizes = facet_map(lattice, name, given)
    return {facet: arguments.whole(f"`{name}` of {facet}", size) for facet, size in sizes.items()}


def _renested(source: Lattice, design: Design) -> Lattice:
    """Return the lattice of a D-study's design, which may nest the G-study's facets further but not less."""
    planned = design._lattice
    for facet in planned.facets:
        if facet not in source.named:
            message = f"The G-study has no facet {quote(facet)}; it has {quoted(source.named)}."
            raise DesignError(design._point_at(facet, message))
    for facet in source.named:
        if facet not in planned.facets:
            raise DesignError(f"The D-study's design leaves out {quote(facet)}. Keep it, with a size of 1 if need be.")
        if lost := source.parents[facet] - planned.parents[facet]:
            raise DesignError(
                f"In the G-study {facet} is nested in {join(source.ordered(lost))}, so it cannot inform a design that "
                "crosses them. A crossed G-study can be re-nested, but not the reverse."
            )
    return Lattice(source.parents | planned.parents, source.replicated)


def _check_within(scenario: Scenario) -> None:
    """Check that each facet in `within` groups the objects."""
    lattice = scenario.lattice
    for facet in lattice.ordered(scenario.within):
        if facet not in scenario.measured:
            raise DesignError(
                f"`within` names {quote(facet)}, which is not part of the object ({lattice.label(scenario.measured)}). "
                f"To compare objects within each {facet}, add it to `object`, or nest the object in it in the design."
            )
        if lattice.closure([facet]) == scenario.measured:
            raise DesignError(
                f"`within` names {quote(facet)}, which is the object itself, so nothing is left to compare. "
                "Name a facet that groups the objects."
            )


def _check_sampling(scenario: Scenario) -> None:
    """Check that `fixed`, `universe` and `pool` fit the design and each other."""
    lattice = scenario.lattice
    for name, facets in (("fixed", scenario.fixed), ("universe", scenario.universe), ("pool", scenario.pool)):
        for facet in facets:
            if facet in scenario.measured:
                raise DesignError(f"{quote(facet)} is part of the object of measurement, so it cannot be in `{name}`.")
            if facet not in lattice.named:
                raise DesignError(f"Replicates are always random, so they cannot be in `{name}`.")
            if name != "fixed" and facet in scenario.fixed:
                raise DesignError(f"{quote(facet)} is fixed, so it cannot be in `{name}` as well.")
    for facet, size in scenario.pool.items():
        if facet in scenario.nested_pools and facet in scenario.universe:
            message = f"{quote(facet)} is nested in the object, so give it a shared `pool` or a `universe`, not both."
            raise DesignError(message)
        universe = scenario.universe.get(facet, size)
        if size > universe:
            raise DesignError(f"A `pool` of {count(size, facet)} is larger than their `universe` of {universe:,}.")
    check_fixed(lattice, scenario.fixed)


def check_seats(scenario: Scenario, n: Mapping[str, float]) -> None:
    """Check that the pool of a facet nested in the object can give an object a different member for every seat."""
    for facet in scenario.short_pools(n):
        raise DesignError(
            f"Each {scenario.lattice.label(scenario.measured)} needs {count(scenario.seats(facet, n), facet)}, all "
            f"different, and the `pool` has {scenario.pool[facet]:,}. Give a larger pool, or smaller sizes in `n`."
        )


def check_fixed(lattice: Lattice, fixed: Effect, held: Effect = frozenset()) -> None:
    """Check that no fixed facet is nested in a random one. The levels of the `held` facets are not drawn either."""
    for facet in lattice.ordered(fixed):
        if random := lattice.ordered(lattice.parents[facet] - fixed - held):
            raise DesignError(
                f"{quote(facet)} cannot be fixed, since it is nested in the random facet {quoted(random)}: "
                f"each new one brings new {plural(facet)}. Leave it random, or fix its parents too."
            )


def _check_given(scenario: Scenario, fit: Fit, named: frozenset[str]) -> None:
    """Check that the levels of each facet in `given` can be held while the objects are drawn anew."""
    lattice = fit.lattice
    for facet in lattice.ordered(named):
        if facet in scenario.measured:
            raise DesignError(
                f"{quote(facet)} is part of the object of measurement, so it cannot be in `given`: the intervals are "
                f"about other {plural(facet)}. Name another facet, such as the coders."
            )
        if facet not in lattice.named:
            raise DesignError("Replicates are always random, so they cannot be in `given`.")
        if drawn := lattice.ordered(lattice.parents[facet] & scenario.measured):
            raise DesignError(
                f"{quote(facet)} cannot be in `given`, since it is nested in {quoted(drawn)}: each new one brings new "
                f"{plural(facet)}. Leave it out."
            )
    if named and fit.sizes is None:
        raise GTheoryError(
            "`given` is for intervals, and components with no data behind them have none. Leave it out, or give the "
            "sizes of their study in `n`."
        )
    if named and fit.confidence is None:
        raise GTheoryError("`given` is for intervals, and this G-study was made without them. Leave it out.")


def _check_error_left(scenario: Scenario, fixed: frozenset[str]) -> None:
    if fixed.issuperset(scenario.outside):
        raise DesignError(
            "Every facet is fixed or part of the object, so no error is left and the reliability would be 1 whatever "
            "the data. Leave at least one facet random."
        )


def check_takes_cut(model: Model) -> None:
    """Check that the scores are ordered, and that their mean and its precision are known."""
    if model.by_category:
        raise DesignError(f"A `cut` score needs ordered scores, and the scale is {model.kind.scale}.")
    if model.mean is None or model.sizes is None:
        raise DesignError(
            "A `cut` score needs the G-study's `mean` and its sizes in `n`. Give them with the components."
        )


def draws_in_data(scenario: Scenario) -> dict[str, Draw]:
    """Find how the data drew each random facet that was not met in full, unless it has a `pool`."""
    sizes = scenario.model.sizes
    if sizes is None or sizes.balanced:
        return {}
    lattice = scenario.lattice
    random = [facet for facet in lattice.named if facet not in scenario.measured | scenario.fixed]
    sparse = [facet for facet in random if _is_sparse(scenario, sizes, facet)]
    sparse.sort(
        key=lambda facet: (sizes.count(lattice.closure([facet, *scenario.measured])), sizes.levels(facet), facet)
    )
    scopes = {
        facet: _scope(scenario, sizes, facet, later=frozenset(sparse[place + 1 :]))
        for place, facet in enumerate(sparse)
    }
    draws = {}
    for facet, scope in (scopes or _shared_out(scenario, sizes, random)).items():
        if facet not in scenario.pool:
            levels = round(sizes.size(facet))
            draws[facet] = Draw(min(levels, scenario.universe.get(facet, levels)), scope)
    return draws


def _shared_out(scenario: Scenario, sizes: Sizes, random: Sequence[str]) -> dict[str, Effect]:
    """Find coders among whom each object's work was shared out, and what had a panel of its own: a doc, say.

    A few coders for each doc is also a few docs for each coder, so only the heading says which was drawn.
    """
    lattice = scenario.lattice
    for facet in random:
        if role(facet) == "coder" and not lattice.parents[facet] and not companions(scenario, facet):
            scope = _scope(scenario, sizes, facet, may_be_shared=True)
            if sizes.size(facet, scope) < _MOST * sizes.size(facet, scenario.measured):
                return {facet: scope}
    return {}


def _is_sparse(scenario: Scenario, sizes: Sizes, facet: str) -> bool:
    """Tell whether an object met few of the levels that were met by those it is compared with."""
    if scenario.lattice.parents[facet] & scenario.measured:
        return False
    among_peers = min(sizes.size(facet, stratum) for stratum in scenario.strata)
    return sizes.size(facet, scenario.measured) < _MOST * among_peers


def _scope(
    scenario: Scenario, sizes: Sizes, facet: str, later: Effect = frozenset(), may_be_shared: bool = False
) -> Effect:
    """Find the coarsest effect whose cells each kept one set of the facet's levels: a student, or a student's task.

    It holds none of the facets that are drawn `later`. If it `may_be_shared` by all objects, it need not hold them.
    """
    lattice = scenario.lattice
    effects = {*lattice.effects, *lattice.dropped}
    coarsest = scenario.measured | lattice.parents[facet]
    scopes = [
        effect
        for effect in effects
        if (coarsest <= effect or (may_be_shared and effect.isdisjoint(coarsest)))
        and effect.isdisjoint({facet, *later})
        and effect | {facet} in effects
    ]
    met = {scope: sizes.size(facet, scope) for scope in scopes}
    steady = [scope for scope in scopes if _MOST * met[scope] <= min(met.values())]
    return min(steady, key=lambda scope: (len(scope), met[scope], sorted(scope)))


def chosen_cases(scenario: Scenario, n: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None) -> list[Scenario]:
    """Return the `cases` of one grid, or of each in a list."""
    grids = n if isinstance(n, Sequence) else [n]
    designs: list[Scenario] = []
    for grid in grids:
        designs += cases(scenario, grid)
        limits.check(len(designs), limits.GRID, "designs", "Give fewer.", GTheoryError)
    return designs


def cases(scenario: Scenario, n: Mapping[str, Any] | None) -> list[Scenario]:
    """Return the scenario at each combination of the sizes in `n` or, with none, for the pattern observed."""
    sizes = scenario.model.sizes
    is_as_studied = n is None and not scenario.pool and scenario.lattice.parents == scenario.model.lattice.parents
    if is_as_studied and sizes and not sizes.balanced:
        studied = _sized(scenario, {facet: _studied_size(scenario, sizes, facet) for facet in scenario.outside})
        return [replace(studied, n=studied.observed_sizes(), is_observed=True)]
    given = {
        facet: arguments.sizes(f"`n` of {facet}", value, limits.GRID, fractional=True)
        for facet, value in facet_map(scenario.lattice, "n", n).items()
    }
    grid = {facet: given.get(facet) or [_default_size(scenario, facet)] for facet in scenario.outside} | given
    limits.check(prod(map(len, grid.values())), limits.GRID, "designs in the grid", "Give fewer sizes.", GTheoryError)
    return [_sized(scenario, dict(zip(grid, design, strict=True))) for design in product(*grid.values())]


def _sized(scenario: Scenario, n: Mapping[str, float]) -> Scenario:
    """Return the scenario at these sizes. A finite universe that is used up becomes a fixed facet."""
    for name, bounds in (("universe", scenario.universe), ("pool", scenario.pool)):
        for facet, bound in bounds.items():
            if n[facet] > bound:
                raise DesignError(f"The design has {count(n[facet], facet)}, more than the `{name}` of {bound:,}.")
    check_seats(scenario, n)
    complete = scenario.fixed | {facet for facet, size in scenario.universe.items() if n[facet] == size}
    _check_error_left(scenario, complete)
    fixed = frozenset(facet for facet in complete if scenario.lattice.parents[facet] <= complete)
    return replace(scenario, n=n, fixed=fixed)


def _studied_size(scenario: Scenario, sizes: Sizes, facet: str) -> float:
    """Count a facet's levels in the data. Objects that each met a few do not use up a universe of that many."""
    if facet in scenario.kept and sizes.size(facet) == scenario.universe.get(facet):
        return sizes.size(facet, scenario.measured)
    return sizes.size(facet)


def kept_size(model: Model, facet: str, per: Effect = frozenset()) -> int:
    """Return the G-study's size of a facet that `n` leaves out. The error suggests its number in a cell of `per`."""
    sizes = model.sizes
    if sizes and sizes.is_complete(facet):
        return int(sizes.size(facet))
    usual = round(sizes.size(facet, per)) if sizes else 3
    reason = "the data have no one complete size for it" if sizes else "the components came without sizes"
    raise DesignError(f"Give the number of {plural(facet)} in `n`, as in {facet}={usual}: {reason}.")


def _default_size(scenario: Scenario, facet: str) -> int:
    """Return the `kept_size`, unless the facet changed together with another: crossing the two is seldom meant."""
    lattice = scenario.lattice
    sizes = scenario.model.sizes
    if sizes and not sizes.is_complete(facet):
        outer = companions(scenario, facet)
        if lattice.parents[facet].intersection(outer):
            return 1
        if outer and sizes.levels(outer[0]) <= sizes.levels(facet):
            nested = lattice.nested(facet, outer[:1]).text()
            raise DesignError(
                f"Each {lattice.label(scenario.measured)} met one {facet} for each {outer[0]}. To project that, give "
                f"`design` as {quote(nested)}, and in `n` both {facet}=1 and a size for {outer[0]}."
            )
    scope = scenario.kept[facet].scope if facet in scenario.kept else frozenset()
    return kept_size(scenario.model, facet, scope)
