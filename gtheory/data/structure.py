"""How the facets lie in the data: which cross, nest or coincide, and whether a design fits them."""

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import combinations, permutations

import numpy as np

from gtheory.core.errors import MismatchError, Note
from gtheory.core.wording import count, quote
from gtheory.data.observations import Observations
from gtheory.design.lattice import Array, Effect, Lattice
from gtheory.design.nouns import plural_of, spoken
from gtheory.design.partitions import Layout, Partition
from gtheory.design.roles import role

_MOST_POSITIONS = 12  # more labels than this for one item are unlikely to be numbered slots; a convention
_POSITION_STEMS = ("s", "slot", "pos", "position")


def _instead(lattice: Lattice) -> str:
    return f"use the design {quote(lattice.text())}" if lattice.named else "add a facet that varies"


def _are_aliased(layout: Layout, a: Effect, b: Effect) -> bool:
    """Whether two effects split the rows into the same cells."""
    return layout.size(a) == layout.size(b) == layout.size(a | b)


def _refuse_constant_facets(layout: Layout) -> None:
    lattice = layout.lattice
    for facet in lattice.named:
        parents = lattice.parents[facet]
        if layout.size(lattice.closure([facet])) == layout.size(parents):
            where = f" in each {lattice.label(parents)}" if parents else ""
            raise MismatchError(
                f"{quote(facet)} has only one level{where}, so its variance cannot be estimated. "
                f"Leave it out and {_instead(lattice.without(facet))}."
            )


def _refuse_aliased_facets(layout: Layout) -> None:
    lattice = layout.lattice
    for a, b in combinations(lattice.named, 2):
        effect = lattice.closure([a])
        if _are_aliased(layout, effect, lattice.closure([b])):
            never_twice = f" No {a} was rated twice." if layout.size(effect) == layout.rows else ""
            raise MismatchError(
                f"{quote(a)} and {quote(b)} are aliased: each {a} goes with exactly one {b} and the reverse, so their "
                f"variances cannot be told apart.{never_twice} Leave one out and {_instead(lattice.without(b))}."
            )


def _refuse_single_scores(layout: Layout) -> None:
    """Refuse a facet with a new level in every row, and advise nesting it if the design could then be estimated.

    Items that were each scored once call for second scores instead, so their name spares them that advice.
    """
    lattice = layout.lattice
    for facet in lattice.named:
        effect = lattice.closure([facet])
        if effect == lattice.top or layout.size(effect) != layout.rows:
            continue
        others = [other for other in lattice.named if other not in lattice.inside(facet)]
        if role(facet) != "material" and others and layout.size(lattice.closure(others)) < layout.rows:
            raise MismatchError(
                f"Each {spoken(facet)} has only one score, so every {lattice.label(lattice.closure(others))} has "
                f"{plural_of(facet)} of its own. If that was the plan, {_instead(lattice.nested(facet, others))}. "
                f"If not, at least some {plural_of(facet)} need a second score."
            )
        raise MismatchError(
            f"No {spoken(facet)} was rated twice, so {spoken(facet)} variance and error cannot be told apart. "
            f"At least some {plural_of(facet)} need a second score."
        )


def _refuse_undeclared_nesting(layout: Layout) -> None:
    lattice = layout.lattice
    for a, b in permutations(lattice.named, 2):
        inner = lattice.closure([a])
        outer = lattice.closure([b])
        are_crossed = b not in inner and a not in outer
        if are_crossed and layout.size(inner | outer) == layout.size(inner):
            raise MismatchError(
                f"The design crosses {quote(a)} with {quote(b)}, but in the data each {a} has only one {b}: "
                f"{a} is nested in {b}. To say so, {_instead(lattice.nested(a, [b]))}."
            )


def _refuse_aliased_effects(layout: Layout) -> None:
    lattice = layout.lattice
    for effect in lattice.effects:
        if effect == lattice.top and lattice.dropped:  # the error, with the dropped interactions pooled into it
            lower_effects = list(lattice.effects[:-1])
        else:
            lower_effects = [effect - {facet} for facet in lattice.primaries(effect)]
        for lower in lower_effects:
            if lower and layout.size(lower) == layout.size(effect):
                facet = lattice.primaries(effect - lower)[0]
                raise MismatchError(
                    f"The effects {quote(lattice.label(lower))} and {quote(lattice.label(effect))} are aliased: each "
                    f"cell of the first has only one {spoken(facet)}, so their variances cannot be told apart. Collect "
                    f"more than one {spoken(facet)} for some of them, or leave a facet out of the design."
                )


def check_design(layout: Layout) -> None:
    """Refuse a design whose effects these data cannot tell apart. The plainest causes are looked for first."""
    _refuse_constant_facets(layout)
    _refuse_aliased_facets(layout)
    _refuse_single_scores(layout)
    _refuse_undeclared_nesting(layout)
    _refuse_aliased_effects(layout)


def _aliased_effects(layout: Layout) -> set[Effect]:
    """Of each two aliased effects, return the later one if it is an interaction and not the error, else the earlier."""
    lattice = layout.lattice
    return {
        later if later in lattice.interactions and later != lattice.top else earlier
        for earlier, later in combinations(lattice.effects, 2)
        if _are_aliased(layout, earlier, later)
    }


def reduced_layouts(layout: Layout) -> Iterator[Layout]:
    """Yield the layout without its aliased interactions, and then without any, wherever that fits the data."""
    lattice = layout.lattice
    aliased = _aliased_effects(layout)
    every = frozenset(lattice.interactions)
    fewest = frozenset(effect for effect in every if any(lower <= effect for lower in aliased))
    for dropped in dict.fromkeys((fewest, every)):
        if not dropped:
            continue
        reduced = Layout(lattice.dropping(dropped), layout.facets)
        try:
            check_design(reduced)
        except MismatchError:
            continue
        yield reduced


def incomplete_levels(observations: Observations) -> tuple[str, list[str], int] | None:
    """Find the levels of one facet without which the data are balanced.

    Returns the facet, the levels and their number of rows: the fewest that will do, and at most half of all.
    """
    ways = []
    for facet, levels in observations.ids.items():
        is_short = levels.counts < levels.counts.max()
        lost = int(levels.counts[is_short].sum())
        if not 0 < lost <= observations.layout.rows / 2:
            continue
        rest = observations.take(np.flatnonzero(~is_short[levels.codes])).layout
        if rest.balanced and all(rest.per_parent(name)[0] > 1 for name in rest.lattice.facets):
            ways.append((facet, list(observations.names(facet, levels.member[is_short])), lost))
    return min(ways, key=lambda way: way[2], default=None)


def infer(facets: Mapping[str, Partition]) -> tuple[Lattice, list[Note]]:
    """Return the design that the data show. A facet that is constant or repeats another is left out, with a note."""
    notes = []
    kept = dict(facets)
    for name, part in facets.items():
        if part.size == 1:
            notes.append(Note("one_level", f"{quote(name)} has only one level, so it is no facet.", warning=True))
            del kept[name]
    n_cells = {frozenset((a, b)): kept[a].cross(kept[b]).size for a, b in combinations(kept, 2)}

    def is_nested(inner: str, outer: str) -> bool:
        return inner != outer and n_cells[frozenset((inner, outer))] == facets[inner].size

    for a, b in combinations(list(kept), 2):
        if a in kept and b in kept and is_nested(a, b) and is_nested(b, a):
            message = (
                f"{quote(a)} and {quote(b)} always go together, so these data cannot tell their effects apart. "
                f"{quote(b)} was left out, and what is said of {quote(a)} is true of both together."
            )
            notes.append(Note("aliased", message, warning=True))
            del kept[b]
    parents = {inner: frozenset(outer for outer in kept if is_nested(inner, outer)) for inner in kept}
    return Lattice(parents), notes


def linked_groups(coders: Partition, units: Partition) -> Array:
    """Return the number of each coder's group. Coders of different groups share no unit, even through others."""
    if units.counts.max() >= coders.size and units.cross(coders).size == units.size * coders.size:
        return np.zeros(coders.size, dtype=int)  # everyone met every unit

    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    hubs = units.within(coders)[units.codes]  # for each row, one coder of its unit, to whom the others are linked
    ends = (coders.codes.astype(np.int32), hubs.astype(np.int32))
    links = coo_array((np.ones(len(hubs), dtype=bool), ends), shape=(coders.size, coders.size))
    return connected_components(links, directed=False)[1]


def describe_groups(name: str, groups: Array) -> list[Note]:
    """Warn if `linked_groups` gave more than one group."""
    if groups.max() == 0:
        return []
    message = (
        f"The {plural_of(name)} fall into {count(int(groups.max()) + 1, 'group')} that never overlap, so a difference "
        "between the groups cannot be told from a difference in their material. Give them some items in common."
    )
    return [Note("disconnected", message, warning=True)]


def _is_position(part: Partition, levels: Array, ids: Mapping[str, Partition]) -> bool:
    """Whether a facet's levels are 1, 2, 3, ..., and a unit with k rows uses only the first k of them."""
    labels = {str(level).lower() for level in levels}
    stem = next((stem for stem in _POSITION_STEMS if f"{stem}1" in labels), "")
    if labels != {f"{stem}{number}" for number in range(1, part.size + 1)}:
        return False
    units = reduce(Partition.cross, (other for other in ids.values() if other is not part))
    return bool(np.all(part.codes < units.counts[units.codes]))


def position_notes(ids: Mapping[str, Partition], levels: Mapping[str, Array], lattice: Lattice) -> list[Note]:
    """Note a crossed facet that numbers each item's labels, since its values may not be people.

    The layout decides whether there is a note. The name chooses its words, and whether a guessed design warns of it.
    """
    if len(ids) == 1:
        return []
    most = min([_MOST_POSITIONS, *(ids[name].size for name in lattice.named)])
    notes = []
    for name in lattice.named:
        part = ids[name]
        if lattice.parents[name] or part.size > most or not _is_position(part, levels[name], ids):
            continue
        is_person = role(name) == "coder" or any(word in name.lower() for word in ("slot", "position"))
        if is_person:
            doubt = "a position and not a person. If different people hide behind one number"
        else:
            doubt = f"a position. If one number does not mean the same {name} each time"
        nested = lattice.nested(name, lattice.top - lattice.inside(name)).text()
        message = f"{quote(name)} runs from 1 to {part.size} throughout, so it may be {doubt}, nest it: {nested}."
        notes.append(Note("positions", message, warning=is_person))
    return notes
