"""Who labels what: every row of a design, with pools spread evenly over the objects, and the user's own ids for it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, prod
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.request import facet_map
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.core import arguments, limits, options
from gtheory.core.errors import DataError, DesignError, GTheoryError
from gtheory.core.wording import count, join, plural, quote, quoted
from gtheory.data.structure import linked_groups
from gtheory.design.lattice import REPLICATE, Array, Effect, Lattice
from gtheory.design.partitions import Partition
from gtheory.io.export import free_name
from gtheory.io.files import Source, load_table
from gtheory.io.formats import TABLE_SUFFIXES
from gtheory.io.table import Table, as_text

# Conventions that bound the search for even meetings. Even workloads and connection do not depend on them.
_SWAPS = 3_000
_CANDIDATES = 100  # panels that are looked at for each swap
_LARGEST_PANEL = 30
_UPHILL = 0.02  # the chance of taking a swap for the worse, which leaves a local minimum

_FILE_SUFFIXES = (*TABLE_SUFFIXES, ".txt")


# The user's own ids.


def is_file(value: object) -> bool:
    """Tell whether a value in `levels` names a file of ids, and is not itself an id."""
    return isinstance(value, os.PathLike) or (isinstance(value, str) and value.lower().endswith(_FILE_SUFFIXES))


def _from_flags(texts: Sequence[str]) -> str | dict[str, str | list[str]]:
    """Parse the flags of `levels`: FILE alone, or FACET=FILE and FACET=ID,ID for each facet."""
    if len(texts) == 1 and "=" not in texts[0]:
        return texts[0]
    levels: dict[str, str | list[str]] = {}
    for text in texts:
        facet, sign, value = text.partition("=")
        if not sign or facet.strip() in levels:
            raise GTheoryError(
                f"{quote(facet)} does not fit. Give one FILE, or for each facet FACET=FILE or FACET=ID,ID."
            )
        levels[facet.strip()] = value if is_file(value) else options.listing("ID").parse([value])
    return levels


Levels = Annotated[Any, options.Kind("FACET=IDS", toml=(dict, str), parse=_from_flags, repeats=True)]


@dataclass(frozen=True)
class Ids:
    """The user's own ids for the levels of some facets, and the files that they came from."""

    names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # a nested facet's run parent by parent
    paths: tuple[str, ...] = ()

    def object_sizes(self, scenario: Scenario, known: Mapping[str, float]) -> dict[str, int]:
        """Count the ids of each facet of the object, for each parent. `known` holds the sizes of facets without ids."""
        lattice = scenario.lattice
        sizes: dict[str, int] = {}
        for facet in sorted(scenario.measured & self.names.keys(), key=lambda facet: len(lattice.parents[facet])):
            total = len(self.names[facet])
            parents = lattice.ordered(lattice.parents[facet])
            above = prod(sizes.get(parent, known.get(parent, 1)) for parent in parents)
            if total % above:
                raise DesignError(
                    f"`levels` gives {count(total, facet)}, which cannot be shared evenly among {above:,g} of "
                    f"{join(parents)}. Give a table with a column for each, or their number in `n`."
                )
            sizes[facet] = int(total // above)
        return sizes

    def with_objects(self, scenario: Scenario, n: Mapping[str, Any] | None) -> dict[str, Any]:
        """Return `n` with as many objects as there are ids."""
        asked = facet_map(scenario.lattice, "n", n)
        stated = {
            facet: arguments.sizes(f"`n` of {facet}", sizes, limits.PLAN_RANGE)[0]
            for facet, sizes in asked.items()
            if facet in scenario.measured
        }
        seen = scenario.model.sizes
        studied = {facet: seen.size(facet) for facet in scenario.measured} if seen else {}
        counted = self.object_sizes(scenario, studied | stated)
        for facet in scenario.lattice.ordered(frozenset(counted.keys() & stated.keys())):
            if counted[facet] != stated[facet]:
                raise DesignError(
                    f"`n` asks for {count(stated[facet], facet)}, and `levels` gives {counted[facet]:,}. "
                    f"Leave {facet} out of `n`: the number follows from the ids."
                )
        return counted | asked

    def with_pools(self, scenario: Scenario) -> Scenario:
        """Return the scenario in which a pool that is kept from the data holds these ids, where there are any."""
        kept = dict(scenario.kept)
        for facet, names in self.names.items():
            if facet in kept and not scenario.lattice.parents[facet]:
                pool = min(len(names), scenario.universe.get(facet, len(names)))
                kept[facet] = kept[facet]._replace(pool=pool)
        return replace(scenario, kept=kept)


def read_levels(lattice: Lattice, levels: Levels | None) -> Ids:
    """Read ids from one table with a column for some of the facets, or from a list or a table for each facet."""
    if isinstance(levels, str | os.PathLike | pd.DataFrame | Source):
        whole = load_table(levels)
        levels = {facet: whole for facet in lattice.named if whole.find(facet) is not None}
        if not levels:
            raise DataError(f"The table in `levels` needs a column headed {quoted(lattice.named, 'or')}.")
    names: dict[str, list[str]] = {}
    paths: list[str] = []
    for facet, given in facet_map(lattice, "levels", levels).items():
        if facet == REPLICATE:
            continue
        if is_file(given) or isinstance(given, pd.DataFrame | Source | Table):
            table = load_table(given)
            paths += table.paths
            lists = _ids_in_table(table, lattice, facet)
        else:
            lists = {facet: _ids_in_list(facet, given)}
        for name, ids in lists.items():
            if names.setdefault(name, ids) != ids:
                raise DesignError(f"`levels` gives two different lists of {plural(name)}. Give them in one table.")
    return Ids(names, tuple(dict.fromkeys(paths)))


def _ids_in_table(table: Table, lattice: Lattice, facet: str) -> dict[str, list[str]]:
    """Read a facet's ids in the order met. If the table names its parents, read theirs, and keep each with its own."""
    parents = sorted(lattice.ordered(lattice.parents[facet]), key=lambda parent: len(lattice.parents[parent]))
    if any(table.find(parent) is None for parent in parents):
        parents = []
    rows = pd.DataFrame({name: table.column(name).map(as_text).to_numpy() for name in [*parents, facet]})
    is_blank = (rows == "").any(axis=1).to_numpy()
    if is_blank.any():
        raise DataError(
            f"In `levels`, {quoted(list(rows), 'or')} is blank in {table.rows_where(is_blank)}. Fill it in."
        )
    rows = rows.drop_duplicates()
    if not parents:
        return {facet: rows[facet].tolist()}

    ids: dict[str, list[str]] = {}
    for parent in parents:
        ids |= _ids_in_table(table, lattice, parent)
    sizes = rows.groupby(parents).size()
    crossed = lattice.primaries(frozenset(parents))
    has_empty_cells = len(crossed) > 1 and len(sizes) < prod(len(ids[parent]) for parent in crossed)
    if sizes.min() < sizes.max() or has_empty_cells:
        raise DesignError(
            f"In `levels`, the number of {plural(facet)} varies by {join(parents)}, and a sheet needs the same number "
            f"in each. Make a sheet for each size, or leave {join(parents)} out of the design."
        )
    order_met = pd.DataFrame(
        {parent: rows.groupby(lattice.ordered(lattice.closure([parent])), sort=False).ngroup() for parent in parents}
    )
    ids[facet] = rows[facet].loc[order_met.sort_values(parents, kind="stable").index].tolist()
    return ids


def _ids_in_list(facet: str, given: object) -> list[str]:
    values = arguments.listed(given)
    if not values:
        raise DataError(f"`levels` of {facet} is empty. Give an id for each.")
    if not all(map(as_text, values)):
        raise DataError(f"`levels` of {facet} holds a blank id. Give an id for each.")
    return arguments.names(values)


# The sheet.


class Sheet(NamedTuple):
    """A row for each label of a design."""

    rows: pd.DataFrame
    groups: Mapping[str, int]  # for each pool, the number of groups that never overlap
    ids_needed: Mapping[str, int]  # for each facet that has the user's ids


def make_sheet(scenario: Scenario, sizes: Mapping[str, float], ids: Ids, rng: np.random.Generator) -> Sheet:
    """Lay out a design at these sizes, which include the objects'. A facet without ids gets placeholders.

    Variables that have facets of their own get rows of their own, in which the others' facets are blank.
    """
    for facet, size in sizes.items():
        if size % 1:
            raise DesignError(f"The number of {plural(facet)} varies in the data. Plan with a whole number in `n`.")
    n = {facet: int(size) for facet, size in sizes.items()}
    lattice = scenario.lattice
    pools = scenario.pool_sizes
    largest_pool = max(pools.values(), default=0)
    finest = [effect for effect in lattice.effects if not any(effect < other for other in lattice.effects)]
    labels = sum(prod(n[facet] for facet in effect) for effect in finest)
    limits.check(labels, limits.SHEET_ROWS, "rows in the assignment sheet", "Plan it in batches.", DesignError)
    limits.check(largest_pool, limits.POOL, "levels in a pool to assign", "Split the project.", DesignError)

    panels = {}
    for facet, pool in pools.items():
        if facet in scenario.nested_pools:
            draws = prod(n[other] for other in lattice.parents[facet] & scenario.measured)
            drawn = draw_panels(draws, int(scenario.seats(facet, n)), pool, rng)
            panels[facet] = rng.permuted(drawn, axis=1)  # or the first task would always get the first of the pool
        else:
            draws = prod(n[other] for other in scenario.scopes.get(facet, scenario.measured))
            panels[facet] = draw_panels(draws, n[facet], pool, rng)
    blocks = [_block(scenario, effect, n, panels) for effect in finest]

    names_of = {}
    needed = {}
    for facet in lattice.named:
        used = max(int(block[facet].max()) for block in blocks if facet in block) + 1
        if facet not in ids.names:
            names_of[facet] = level_names(facet, np.arange(used))
            continue
        is_pooled = facet in scenario.nested_pools
        names = list(dict.fromkeys(ids.names[facet])) if is_pooled else ids.names[facet]
        needed[facet] = len(names) if len(names) == pools.get(facet) else used
        # Spare ids are left out, unless that would move the rest to other parents.
        must_match = not is_pooled and any(parent in ids.names for parent in lattice.parents[facet])
        if len(names) < needed[facet] or (len(names) > needed[facet] and must_match):
            raise DesignError(
                f"`levels` gives {count(len(names), 'distinct name')} for {facet}, and the plan has {needed[facet]:,}. "
                f"Give that many, or plan for the {plural(facet)} that you have with `n` or `pool`."
            )
        names_of[facet] = np.array(names, dtype=object)

    def shown(facet: str, codes: Array) -> Array:
        return names_of[facet][codes] if facet in names_of else codes % n[facet] + 1

    tables = [pd.DataFrame({facet: shown(facet, codes) for facet, codes in block.items()}) for block in blocks]
    rows = pd.concat(tables, ignore_index=True)
    return Sheet(rows, {facet: _count_groups(drawn) for facet, drawn in panels.items()}, needed)


def _block(scenario: Scenario, effect: Effect, n: Mapping[str, int], panels: Mapping[str, Array]) -> dict[str, Array]:
    """Return each facet's level in every cell of an effect."""
    lattice = Lattice({facet: scenario.lattice.parents[facet] for facet in scenario.lattice.ordered(effect)})
    nested = effect.intersection(scenario.nested_pools)
    crossed = {facet: drawn for facet, drawn in panels.items() if facet in effect - nested}
    codes = lay_out(lattice, n, scenario.measured, crossed, scenario.scopes)
    for facet in nested:
        owners = lattice.ordered(lattice.parents[facet] & scenario.measured)
        cells = pd.DataFrame(codes)
        seats = cells.groupby(owners)[facet].rank(method="dense").to_numpy(dtype=int) - 1
        codes[facet] = panels[facet][cells.groupby(owners).ngroup().to_numpy(), seats]
    return codes


def by_variable(rows: pd.DataFrame, variables: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
    """Put each variable's own facets back under the study's names for them, beside a column of the variables."""
    tables = []
    for variable, facets in variables.items():
        table = rows[list(facets.values())].dropna().set_axis(list(facets), axis=1)
        tables.append(table.assign(**{free_name("variable", facets): variable}))
    return pd.concat(tables, ignore_index=True)


def lay_out(
    lattice: Lattice,
    n: Mapping[str, int],
    measured: Effect,
    panels: Mapping[str, Array],
    scopes: Mapping[str, Effect] | None = None,
) -> dict[str, Array]:
    """Return each facet's level in every row, unique across parents.

    `panels` holds the levels of a pooled facet for each object or, if the facet is in `scopes`, each cell of its scope.
    """
    order = sorted(lattice.facets, key=lambda facet: (facet not in measured, len(lattice.parents[facet])))
    grid = np.indices([n[facet] for facet in order]).reshape(len(order), -1)
    places = dict(zip(order, grid, strict=True))
    spans = dict(n)

    def cells(effect: Effect) -> Array:
        facets = [facet for facet in order if facet in effect]
        return np.ravel_multi_index([places[facet] for facet in facets], [spans[facet] for facet in facets])

    owners = {facet: cells((scopes or {}).get(facet, measured)) for facet in panels}
    for facet, drawn in panels.items():
        places[facet] = drawn[owners[facet], places[facet]]
        spans[facet] = int(drawn.max()) + 1
    return {facet: cells(lattice.closure([facet])) for facet in lattice.facets}


def level_names(facet: str, codes: Array) -> Array:
    """Name the levels 'coder01', 'coder02' and so on, padded so that they sort in order."""
    total = int(codes.max()) + 1
    digits = len(str(total))
    return np.array([f"{facet}{number:0{digits}d}" for number in range(1, total + 1)], dtype=object)[codes]


# Panels: an array of objects by `size` members of a pool.


def random_panels(objects: int, size: int, pool: int, rng: np.random.Generator) -> Array:
    """Cut panels from one shuffle of the pool after another: quick, with nearly even workloads."""
    per_round = pool // size
    rounds = ceil(objects / per_round)
    shuffles = rng.permuted(np.tile(np.arange(pool), (rounds, 1)), axis=1)
    return shuffles[:, : per_round * size].reshape(-1, size)[:objects]


def draw_panels(objects: int, size: int, pool: int, rng: np.random.Generator) -> Array:
    """Draw panels with even workloads, in which pairs meet evenly, and which are connected where that can be."""
    panels, met = _deal(objects, size, pool, rng)
    if 1 < size < pool and size <= _LARGEST_PANEL:
        evened = _even_out(panels, met, rng)
        if _count_groups(evened) <= _count_groups(panels):
            panels = evened
    return np.sort(panels, axis=1)


def _count_groups(panels: Array) -> int:
    """Count the groups of coders who never overlap."""
    coders = Partition.of(panels.ravel(), int(panels.max()) + 1)
    objects = Partition(np.arange(panels.size) // panels.shape[1], len(panels))
    return int(linked_groups(coders, objects).max()) + 1


def _deal(objects: int, size: int, pool: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Fill each panel with whoever has least work, then is from another group, then has met its members least.

    Returns the panels, and how often each two members of the pool meet.
    """
    panels = np.empty((objects, size), dtype=np.intp)
    met = np.zeros((pool, pool), dtype=np.int32)
    load = np.zeros(pool)
    group = np.arange(pool)  # members of a group are linked by the panels so far
    n_groups = pool
    group_penalty = 2.0 * size * (objects + 2)  # more than any count of meetings
    load_penalty = group_penalty * (size + 1)
    for panel in panels:
        penalty = load * load_penalty + rng.random(pool)
        for seat in range(size):
            chosen = penalty.argmin()
            panel[seat] = chosen
            penalty += met[chosen]
            penalty[chosen] = np.inf
            if n_groups > 1:
                penalty += group_penalty * (group == group[chosen])
        met[panel[:, None], panel] += 1
        load[panel] += 1
        if n_groups > 1:
            joined = np.unique(group[panel])
            group[np.isin(group, joined)] = joined[0]
            n_groups -= len(joined) - 1
    np.fill_diagonal(met, 0)
    return panels, met


def _even_out(panels: Array, met: Array, rng: np.random.Generator) -> Array:
    """Swap members between panels, which keeps the workloads, to lower the sum of the squared counts in `met`."""
    panels = panels.copy()
    objects, size = panels.shape
    pairs = len(met) * (len(met) - 1)
    base, extra = divmod(objects * size * (size - 1), pairs)
    sum_if_even = pairs * base**2 + extra * (2 * base + 1)
    excess = int((met.astype(np.int64) ** 2).sum()) - sum_if_even
    best = panels.copy()
    least_excess = excess
    for _ in range(_SWAPS):
        if least_excess == 0:
            break
        one = rng.integers(objects)
        seat = rng.integers(size)
        leaver = panels[one, seat]
        stayers = np.delete(panels[one], seat)
        if objects <= 10 * _CANDIDATES:
            others = rng.permutation(objects)[:_CANDIDATES]
        else:  # repeats are too rare to be worth a shuffle
            others = rng.integers(objects, size=_CANDIDATES)
        others = others[~(panels[others] == leaver).any(axis=1)]
        changes = _swap_changes(met, leaver, stayers, panels[others])
        if not np.isfinite(changes).any():
            continue
        row, other_seat = np.unravel_index((changes + rng.random(changes.shape)).argmin(), changes.shape)
        if changes[row, other_seat] > 0 and rng.random() > _UPHILL:
            continue

        other = others[row]
        joiner = panels[other, other_seat]
        other_stayers = np.delete(panels[other], other_seat)
        moves = [(leaver, stayers, -1), (joiner, stayers, 1), (joiner, other_stayers, -1), (leaver, other_stayers, 1)]
        for member, mates, change in moves:
            met[member, mates] += change
            met[mates, member] += change
        panels[one, seat] = joiner
        panels[other, other_seat] = leaver
        excess += int(changes[row, other_seat])
        if excess < least_excess:
            best[:] = panels
            least_excess = excess
    return best


def _swap_changes(met: Array, leaver: int, stayers: Array, others: Array) -> Array:
    """Return the change in the sum of squared meetings if the leaver swaps with each member of the `others` panels.

    It is infinite for a member who is in both panels.
    """
    is_same = others[:, :, None] == stayers
    is_only_there = ~is_same.any(axis=2)
    is_only_here = ~is_same.any(axis=1)
    with_stayers = met[others[:, :, None], stayers] - met[leaver, stayers] + 1
    here = (with_stayers * is_only_here[:, None, :]).sum(axis=2)
    with_mates = met[leaver, others][:, None, :] - met[others[:, :, None], others[:, None, :]] + 1
    is_mate = is_only_there[:, None, :] & ~np.eye(others.shape[1], dtype=bool)
    there = (with_mates * is_mate).sum(axis=2)
    return np.where(is_only_there, 4 * (here + there), np.inf)
