"""Checks of what a D-study or a plan asks for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gtheory import arguments
from gtheory.decisions.weights import Scenario
from gtheory.design.design import Design
from gtheory.design.lattice import REPLICATE, Lattice
from gtheory.errors import DesignError
from gtheory.models.model import Model
from gtheory.wording import count, join, plural, quote, quoted


def facet_map(lattice: Lattice, name: str, given: Any) -> dict[str, Any]:
    values = arguments.mapping(name, given, '{"coder": 3}')
    if REPLICATE in values and REPLICATE not in lattice.facets:
        raise DesignError(f"`{name}` gives replicates, but the G-study had none, so it says nothing about repeats.")
    return {lattice.facet(facet, name): value for facet, value in values.items()}


def facet_list(lattice: Lattice, name: str, given: Any) -> list[str]:
    return [facet for text in arguments.names(given) for facet in lattice.mentioned(text, name)]


def _renested(source: Lattice, design: str | Design) -> Lattice:
    design = Design(design)
    planned = design._lattice
    for facet in planned.facets:
        if facet not in source.named:
            raise DesignError(
                design._point_at(facet, f"The G-study has no facet {quote(facet)}; it has {quoted(source.named)}.")
            )
    for facet in source.named:
        if facet not in planned.facets:
            raise DesignError(f"The D-study's design leaves out {quote(facet)}. Keep it, with a size of 1 if need be.")
        if lost := source.parents[facet] - planned.parents[facet]:
            raise DesignError(
                f"In the G-study {facet} is nested in {join(source.ordered(lost))}, so it cannot inform a design that "
                "crosses them. A crossed G-study can be re-nested, but not the reverse."
            )
    return Lattice(
        {facet: planned.parents.get(facet, source.parents[facet]) for facet in source.facets}, source.replicated
    )


def make_setting(
    fit: Model,
    measured: Any,
    design: Any = None,
    fixed: Any = (),
    universe: Any = None,
    pool: Any = None,
    within: Any = (),
) -> Scenario:
    lattice = fit.lattice if design is None else _renested(fit.lattice, design)
    objects = facet_list(lattice, "object", measured)
    if not objects:
        raise DesignError(f"`object` must name what is being measured: one or more of {quoted(lattice.named)}.")
    finite, pooled = (
        {
            facet: arguments.whole(f"`{name}` of {facet}", size)
            for facet, size in facet_map(lattice, name, given).items()
        }
        for name, given in (("universe", universe), ("pool", pool))
    )
    known, strata = frozenset(facet_list(lattice, "fixed", fixed)), frozenset(facet_list(lattice, "within", within))
    setting = Scenario(fit, lattice, lattice.closure(objects), known, finite, pooled, strata)
    _check_within(setting)
    for name, facets in (("fixed", setting.fixed), ("universe", finite), ("pool", pooled)):
        for facet in facets:
            if facet in setting.measured:
                raise DesignError(f"{quote(facet)} is part of the object of measurement, so it cannot be in `{name}`.")
            if lattice.replicated and facet == REPLICATE:
                raise DesignError(f"Replicates are always random, so they cannot be in `{name}`.")
            if name != "fixed" and facet in setting.fixed:
                raise DesignError(f"{quote(facet)} is fixed, so it cannot be in `{name}` as well.")
    for facet, size in pooled.items():
        if lattice.parents[facet] & setting.measured:
            raise DesignError(
                f"{quote(facet)} is nested in the object, so its levels cannot come from a shared `pool`."
            )
        if size > finite.get(facet, size):
            raise DesignError(f"A `pool` of {count(size, facet)} is larger than their `universe` of {finite[facet]:,}.")
    for facet in lattice.ordered(setting.fixed):
        if random := lattice.parents[facet] - setting.fixed:
            raise DesignError(
                f"{quote(facet)} cannot be fixed, since it is nested in the random facet "
                f"{quoted(lattice.ordered(random))}: "
                f"each new one brings new {plural(facet)}. Leave it random, or fix its parents too."
            )
    _check_error_left(setting)
    return setting


def _check_within(setting: Scenario) -> None:
    lattice = setting.lattice
    for facet in lattice.ordered(setting.within):
        if facet not in setting.measured:
            raise DesignError(
                f"`within` names {quote(facet)}, which is not part of the object ({lattice.label(setting.measured)}). "
                f"To compare objects within each {facet}, add it to `object`, or nest the object in it in the design."
            )
        if lattice.closure([facet]) == setting.measured:
            raise DesignError(
                f"`within` names {quote(facet)}, which is the object itself, so nothing is left to compare. "
                "Name a facet that groups the objects."
            )


def _check_error_left(setting: Scenario) -> None:
    if not set(setting.outside) - setting.fixed:
        raise DesignError(
            "Every facet is fixed or part of the object, so no error is left and the reliability would be 1 whatever "
            "the data. Leave at least one facet random."
        )


def check_sizes(setting: Scenario, n: Mapping[str, float]) -> Scenario:
    """The setting for these sizes, in which a finite universe that is used up is a fixed facet."""
    for name, bounds in (("universe", setting.universe), ("pool", setting.pool)):
        for facet, bound in bounds.items():
            if n[facet] > bound:
                raise DesignError(f"The design has {count(n[facet], facet)}, more than the `{name}` of {bound:,}.")
    used_up = {facet for facet, size in setting.universe.items() if n[facet] == size}
    if not used_up:
        return setting
    _check_error_left(replace(setting, fixed=setting.fixed | used_up))
    known = setting.fixed | used_up
    return replace(setting, fixed=frozenset(facet for facet in known if setting.lattice.parents[facet] <= known))


def kept_size(fit: Model, facet: str) -> int:
    """The G-study's size of a facet that `n` leaves out."""
    if fit.sizes is None or not fit.sizes.is_complete(facet):
        usual = round(fit.sizes.size(facet)) if fit.sizes else 3
        reason = (
            "the components came without sizes" if fit.sizes is None else "the data have no one complete size for it"
        )
        raise DesignError(f"Give the number of {plural(facet)} in `n`, as in {facet}={usual}: {reason}.")
    return int(fit.sizes.size(facet))
