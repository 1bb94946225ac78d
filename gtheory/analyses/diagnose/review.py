"""The figures of a diagnosis: the sources of error, and the levels, cells, categories and items behind them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from gtheory.analyses.diagnose import changes
from gtheory.analyses.diagnose.cells import category_table, hardest_items, interaction_cells, lowest_rates
from gtheory.analyses.diagnose.counted import compare_levels
from gtheory.analyses.diagnose.levels import STRAY_PATTERNS, Levels, examine
from gtheory.analyses.diagnose.outliers import is_out_of_step
from gtheory.analyses.dstudy.caveats import of_projections, of_sources
from gtheory.analyses.dstudy.projection import project
from gtheory.analyses.dstudy.request import cases, make_scenario
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.core import progress
from gtheory.core.errors import GTheoryError
from gtheory.core.findings import FEWEST_JUDGED
from gtheory.data.observations import Observations
from gtheory.data.response import Response
from gtheory.design.lattice import Array, Effect, Lattice
from gtheory.design.partitions import Partition
from gtheory.design.roles import role
from gtheory.models.fit import Fit, estimate
from gtheory.models.intervals.draws import limits_of
from gtheory.models.shares import fixing, percentages
from gtheory.reading.subjects import likely_coder
from gtheory.render.caveats import Caveat

_TOO_FEW_OBJECTS = 3  # a facet with so few levels is hardly what a study measures
_MOST_INTERACTIONS = 5  # whose cells are examined; a convention that bounds the time

# The columns that a table has when it has no rows.
_LEVEL_COLUMNS = [
    *("facet", "level", "n", "mean", "bias", "low", "high", "noise", "noise_low", "noise_high"),
    *("noisy", "biased", "flagged", "slope", "pattern", "gain"),
]
_CELL_COLUMNS = ["effect", "cell", "n", "deviation", "low", "high", "flagged"]
_ITEM_COLUMNS = ["item", "n", "disagreement", "votes"]


class Overall(NamedTuple):
    """The coefficient of the design that is diagnosed. Agreement rates have none."""

    value: float
    low: float
    high: float
    caveat: Caveat


@dataclass(frozen=True)
class Sources:
    """Components ranked by their share of the error or, for agreement rates, of the total. The largest is first."""

    table: pd.DataFrame
    effects: list[Effect]
    caveats: list[Caveat]  # on the interval of each share
    is_close: bool  # the top two cannot be told apart

    @property
    def large(self) -> list[Effect]:
        """The effects whose share reaches the threshold."""
        return [effect for effect, small in zip(self.effects, self.table["small"], strict=True) if not small]


@dataclass(frozen=True)
class Review:
    """All that a diagnosis measured. Without raw data, or where nothing varies, it has no levels, cells or items."""

    fit: Fit
    observations: Observations | None
    scenario: Scenario | None  # None where the scores are agreement rates
    fixed: Effect
    coefficient: str
    threshold: float
    overall: Overall
    sources: Sources
    panels: list[str]  # the facets over which a unit is scored again, the coders first
    facets: Mapping[str, Levels]  # those whose levels could be compared
    hard_levels: Mapping[str, tuple[str, ...]]  # by facet, for those that were tested on the transcripts instead
    if_turned: Mapping[str, float]  # by facet, the coefficient with its reversed levels turned round
    levels: pd.DataFrame  # of all those facets
    cells: pd.DataFrame
    categories: pd.DataFrame
    items: pd.DataFrame

    @property
    def lattice(self) -> Lattice:
        return self.fit.lattice

    @property
    def confidence(self) -> float | None:
        return self.fit.confidence

    @property
    def is_label(self) -> bool:
        return self.fit.kind.is_categorical

    @property
    def is_constant(self) -> bool:
        return not self.fit.raw.any()

    @property
    def residual_percent(self) -> float:
        """The residual's share of all variance."""
        return float(percentages(np.maximum(self.fit.raw, 0.0))[-1])

    @property
    def is_counted(self) -> bool:
        """Whether these are agreement rates that rest on counts."""
        return self.scenario is None and self.fit.is_counted

    def minority(self, facet: str) -> list[str]:
        """Return the names in the smaller camp of a facet, or none if it does not fall into two."""
        return self.facets[facet].minority if facet in self.facets else []


def coder_of(case: Scenario, announced: str | None = None) -> str | None:
    """Return the facet that gives the labels: the `announced` one, or else the one whose heading says so.

    In a test and retest of scores, the occasions take that part.
    """
    outside = [facet for facet in case.lattice.named if facet not in case.measured]
    if len(outside) == 1 and role(outside[0]) == "occasion" and not case.is_label:
        return outside[0]
    coder = likely_coder(case.model.lattice, announced, case.is_label)
    return None if coder in case.measured else coder


def too_few_scored(case: Scenario, coder: str | None) -> bool:
    """Say whether too few things were scored for a verdict. Each answer of a system is one, so few systems can do."""
    sizes = case.model.sizes
    lattice = case.model.lattice
    things = lattice.closure([facet for facet in lattice.named if facet != coder])
    things |= case.measured
    if things not in (*lattice.effects, *lattice.dropped):  # each variable of a composite has facets of its own
        return False
    return sizes is not None and sizes.count(things) < FEWEST_JUDGED


def _unit_and_panels(fit: Fit, case: Scenario | None) -> tuple[Effect, list[str]]:
    """Return the thing that is scored, and the facets over which it is scored again.

    The unit is the object, together with its material: a facet of which each object has more than there are objects.
    So 16 systems, 100 documents and 3 annotators have the unit system x document. With no object, the outermost facet
    with most levels stands in. The coders are no material. Where no heading shows who they are, they are the
    random facet with most levels among those left.
    """
    lattice = fit.lattice
    sizes = fit.sizes
    levels = {facet: sizes.levels(facet) if sizes else 0.0 for facet in lattice.named}
    outermost = [facet for facet in lattice.named if not lattice.parents[facet]]
    unit = case.measured if case else frozenset([max(outermost, key=lambda facet: levels[facet])])
    coder = coder_of(case) if case else None
    outside = [facet for facet in lattice.named if facet not in unit and coder not in lattice.closure([facet])]
    if sizes and outside:
        larger = max((unit | lattice.closure([facet]) for facet in outside), key=sizes.count)
        if sizes.count(larger) > sizes.count(unit) ** 2 and not larger >= set(lattice.named):
            unit = larger
    fixed = case.fixed if case else frozenset()
    panels = [facet for facet in lattice.named if facet not in unit]
    return unit, sorted(panels, key=lambda facet: (facet != coder, facet in fixed, -levels[facet]))


def evident_coders(fit: Fit) -> str | None:
    """Return the coders of a two-facet study with no object, or None where the signs conflict.

    They are the nested facet, or else the one that varies less, is smaller and is written second.
    """
    lattice = fit.lattice
    sizes = fit.sizes
    if sizes is None or len(lattice.named) != 2:
        return None
    if nested := [facet for facet in lattice.named if lattice.parents[facet]]:
        return nested[0]
    raw = dict(zip(lattice.effects, fit.raw, strict=True))
    variance = {facet: max(raw.get(frozenset([facet]), 0.0), 0.0) for facet in lattice.named}
    first, second = lattice.named
    if variance[second] <= variance[first]:
        return None if sizes.levels(first) <= _TOO_FEW_OBJECTS < sizes.levels(second) else second
    if sizes.levels(second) <= _TOO_FEW_OBJECTS < sizes.levels(first):
        return second
    return first if sizes.levels(first) <= sizes.levels(second) else None


def _rank_sources(fit: Fit, case: Scenario | None, weights: Array, threshold: float, fixed: Effect) -> Sources:
    """Rank the components that have a weight. Effects that differ only by fixed facets make one component."""
    groups = case.groups if case else [[place] for place in range(len(weights))]
    kept = [place for place, group in enumerate(groups) if weights[group].any()]

    def parts(estimates: Array) -> Array:
        values = case.by_group(estimates, weights) if case else fit.carried(estimates)
        if fixed and fit.sizes and not case:
            values = values @ fixing(fit.sizes, fixed)
        return np.maximum(values, 0.0)[..., kept]

    variances = parts(fit.estimates)
    shares = percentages(variances)
    order = np.argsort(-variances, kind="stable")
    low = high = np.full(len(kept), np.nan)
    is_close = False
    draws = case.draws() if case else fit.draws(given=fixed)
    if draws is not None and fit.confidence is not None:
        drawn = percentages(parts(draws))
        low, high = limits_of(drawn, shares, fit.confidence)
        if len(order) > 1 and variances[order[1]] > 0:
            overtaken = np.mean(drawn[:, order[0]] <= drawn[:, order[1]])
            is_close = bool(overtaken > (1 - fit.confidence) / 2)

    of_total = percentages(np.maximum(fit.raw, 0.0))
    is_large = shares >= threshold  # an undefined share is small
    if fit.is_counted and not case:
        is_large &= np.array(fit.beyond_noise)[kept]
        is_close = is_close and bool(is_large[order[:2]].all())
    columns = {
        "variance": variances,
        "percent": shares,
        "low": low,
        "high": high,
        "percent_of_total": [of_total[groups[place]].sum() for place in kept],
        "small": ~is_large,
    }
    effects = [fit.lattice.effects[groups[kept[place]][0]] for place in order]
    table = pd.DataFrame(columns).iloc[order].set_axis(pd.Index(map(fit.lattice.label, effects), name="effect"))
    marks = of_sources(fit, case, effects, table, lambda estimates: percentages(parts(estimates))[..., order], fixed)
    return Sources(table, effects, marks, is_close)


def _overall(case: Scenario | None, coefficient: str) -> Overall:
    if case is None:
        return Overall(np.nan, np.nan, np.nan, Caveat())
    table = project([case])
    value, low, high = (float(table[coefficient + ending].iloc[0]) for ending in ("", "_low", "_high"))
    return Overall(value, low, high, of_projections([case], table, [coefficient])[coefficient][0])


def _levels_of_scores(
    observations: Observations, fit: Fit, case: Scenario, coefficient: str, panels: Sequence[str]
) -> tuple[dict[str, Levels], dict[str, float]]:
    """Compare the levels of each facet outside the object, with the gain from leaving each level out.

    Also returns, for each facet that has reversed levels, the coefficient once they are turned round.
    """
    facets = {}
    if_turned = {}
    for facet in fit.lattice.named:
        if facet in case.measured:
            continue
        progress.announce(f"Diagnosis: each {facet}")
        levels = examine(observations, fit, facet, case.fixed, is_rate=False, is_panel=facet in panels)
        if levels is None:
            continue
        table = levels.table
        without = changes.without_levels(observations, fit, case, coefficient, facet, table["flagged"].to_numpy())
        table["gain"] = without - case.value(coefficient)
        table["coefficient_without"] = without
        facets[facet] = levels
        reversed_levels = np.flatnonzero(table["pattern"] == "reversed")
        if len(reversed_levels):
            if_turned[facet] = changes.if_turned(observations, fit, case, coefficient, facet, reversed_levels)
    return facets, if_turned


def coders_out_of_step(items: Partition, coders: Partition, response: Response) -> tuple[Array, Array]:
    """Mark the coders whom a diagnosis of these labels, as items by coders, would name: singly, and as a camp."""
    ids = {"item": items, "coder": coders}
    observations = Observations(ids, {name: np.arange(part.size) for name, part in ids.items()}, response)
    nobody = np.zeros(coders.size, dtype=bool)
    try:
        fit = estimate(observations, "anova", "zero", None, 0)
    except GTheoryError:  # too few labels to compare anyone
        return nobody, nobody
    if not fit.raw.any():
        return nobody, nobody
    (case,) = cases(make_scenario(fit, observations, ["item"], (), ()), None)
    facets, _ = _levels_of_scores(observations, fit, case, "dependability", ["coder"])
    if not facets:
        return nobody, nobody
    table = facets["coder"].table
    return is_out_of_step(table, "dependability"), (table["pattern"] == "camp").to_numpy()


def _levels_of_rates(
    observations: Observations, fit: Fit, sources: Sources, fixed: Effect, names: Sequence[str]
) -> dict[str, Levels]:
    """Compare the levels of the facets in `names` by their mean agreement.

    The scatter of rates is not error, and of two levels neither stands out unless their facet is a large source.
    """
    facets = {}
    for facet in names:
        progress.announce(f"Diagnosis: each {facet}")
        if fit.is_counted:
            levels = compare_levels(observations, fit, facet, fixed)
        else:
            levels = examine(observations, fit, facet, fixed - {facet}, is_rate=True, is_panel=False)
        if levels:
            table = levels.table
            can_stand_out = len(table) > 2 or fit.lattice.closure([facet]) in sources.large
            table["flagged"] &= table["biased"] & can_stand_out
            table["gain"] = np.nan
            facets[facet] = levels
    return facets


def _cells(observations: Observations, fit: Fit, sources: Sources, threshold: float) -> list[pd.DataFrame]:
    """List the cells behind each interaction whose share reaches the threshold, but the residual."""
    lattice = fit.lattice
    reaching = compress(sources.effects, sources.table["percent"] >= threshold)
    interactions = [effect for effect in reaching if effect != lattice.top and len(lattice.primaries(effect)) > 1]
    return [interaction_cells(observations, fit, effect) for effect in interactions[:_MOST_INTERACTIONS]]


def _items(observations: Observations, unit: Effect, panels: Mapping[str, Levels]) -> pd.DataFrame:
    """List the hardest units, without the panels' biases and without the levels that do not follow the others."""
    offsets = np.zeros(observations.layout.rows)
    kept = np.ones(observations.layout.rows, dtype=bool)
    for facet, levels in panels.items():
        codes = observations.layout.of(facet).codes
        offsets += np.nan_to_num(levels.table["bias"].to_numpy())[codes]
        follows = ~levels.table["pattern"].isin(STRAY_PATTERNS).to_numpy()
        if follows.sum() > 1:
            kept &= follows[codes]
    if kept.all() or not kept.any():
        return hardest_items(observations, unit, offsets)
    return hardest_items(observations.take(np.flatnonzero(kept)), unit, offsets[kept])


def _stack(tables: Sequence[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=columns).astype({"flagged": bool})


def make_review(
    fit: Fit,
    observations: Observations | None,
    case: Scenario | None,
    coefficient: str,
    threshold: float,
    fixed: Effect,
    hard_levels: Mapping[str, tuple[str, ...]],
) -> Review:
    """Measure all that a diagnosis says of the error in `case` or, without one, of the variance of agreement rates."""
    weights = case.weights.error(coefficient)[0] if case else np.ones(len(fit.lattice.effects))
    if fit.is_counted and not case:
        weights[-1] = 0.0  # counting noise is no source of differences between true rates
    unit, panels = _unit_and_panels(fit, case)
    progress.announce("Diagnosis: intervals")
    overall = _overall(case, coefficient)
    sources = _rank_sources(fit, case, weights, threshold, fixed)

    facets: dict[str, Levels] = {}
    if_turned: dict[str, float] = {}
    cells = []
    items = pd.DataFrame(columns=_ITEM_COLUMNS)
    if observations is not None and fit.raw.any():
        if case:
            facets, if_turned = _levels_of_scores(observations, fit, case, coefficient, panels)
            items = _items(observations, unit, {facet: facets[facet] for facet in panels if facet in facets})
        else:
            untested = [facet for facet in fit.lattice.named if facet not in hard_levels]
            facets = _levels_of_rates(observations, fit, sources, fixed, untested)
            items = lowest_rates(observations, unit, fit.is_counted)
        progress.announce("Diagnosis: cells")
        cells = [levels.label_cells for levels in facets.values()]
        cells += _cells(observations.levelled(case.fixed) if case else observations, fit, sources, threshold)

    return Review(
        fit=fit,
        observations=observations,
        scenario=case,
        fixed=case.fixed if case else fixed,
        coefficient=coefficient,
        threshold=threshold,
        overall=overall,
        sources=sources,
        panels=panels,
        facets=facets,
        hard_levels=hard_levels,
        if_turned=if_turned,
        levels=_stack([levels.table for levels in facets.values()], _LEVEL_COLUMNS),
        cells=_stack(cells, _CELL_COLUMNS),
        categories=category_table(fit, observations, weights, unit),
        items=items,
    )
