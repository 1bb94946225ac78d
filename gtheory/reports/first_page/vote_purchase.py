"""How well a majority holds, and how many votes to buy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.caveats import few_levels_of
from gtheory.analyses.dstudy.majority import size_range
from gtheory.analyses.dstudy.panel_size import PanelSize, coder_luck, for_new_coders, panel_size
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.core import limits
from gtheory.core.errors import Refusal
from gtheory.core.figures import GOOD, Figure, mark, percent
from gtheory.core.findings import OPEN, YES
from gtheory.core.wording import capital, count, plural
from gtheory.data.labels import ItemCoderLabels
from gtheory.design.lattice import Array
from gtheory.models.votes import Curve, beyond_chance, curve
from gtheory.render.document import Chart, Exhibit
from gtheory.reports.first_page import designs
from gtheory.reports.first_page.advice import Advice
from gtheory.reports.first_page.answer import Estimate, Kind, Order, Purchase, Use, several
from gtheory.reports.first_page.chart import Named, growth
from gtheory.reports.first_page.purchase import both_ways, number_needed
from gtheory.reports.first_page.ranges import with_new

_DEAR = 3  # times the votes that an item has now, or three votes; a convention
_PILOT_VOTES = 10  # for each item of a pilot that is to show how large panels behave; a convention
_PILOT_ITEMS = 50


@dataclass(frozen=True)
class Panels:
    """How well a majority holds, with the votes that the items have and with other numbers of them."""

    now: float  # the mean number for an item
    usual: int  # the median
    majority: Estimate | None  # kappa between two panels, at the numbers observed; None if one label always wins
    repeated: Figure  # the share of majority labels that another panel would repeat
    curve: pd.DataFrame  # that kappa as value, low and high, with repeated and modelled, by the size of the panel
    new: pd.DataFrame  # its value, low and high for new coders
    counts: Array  # the coders on each thing that is bought
    tied: int  # items with no single most frequent label
    confidence: float | None
    seed: int
    case: Scenario | None  # the study's, which shows how much coders differ

    @property
    def usable(self) -> Estimate | None:
        """The majority's kappa, where a typical item has a majority. Two votes that differ make none."""
        return self.majority if self.usual >= 3 else None

    @property
    def needed(self) -> PanelSize:
        return panel_size(self.new, GOOD)

    def at(self, counts: Array) -> "Panels":
        """The same, for items with these numbers of votes."""
        sizes = np.minimum(counts, len(self.curve)).astype(int)
        these = self.curve.loc[sizes, ["value", "low", "high", "repeated"]].to_numpy().mean(axis=0)
        majority = Estimate.of(*these[:3])
        if majority and self.case:
            value, low, high = self.new.loc[sizes].to_numpy().mean(axis=0)
            majority = with_new(majority, Estimate.of(value, low, high, few_levels_of(self.case)))
        usual = int(np.median(counts))
        return replace(
            self, now=float(counts.mean()), usual=usual, majority=majority, repeated=Figure(these[3]), counts=counts
        )


def panels_of(
    labels: ItemCoderLabels,
    confidence: float | None,
    seed: int,
    case: Scenario | None = None,
    known: Curve | None = None,
) -> Panels | None:
    """Measure how a majority holds, or return None where the labels allow no vote. `known` is their curve."""
    try:
        repeats = known or curve(labels, confidence, seed)
    except Refusal:  # too many labels for a vote
        return None
    table = beyond_chance(repeats)
    table = table.where(table["value"].notna(), axis=0)  # a kappa that is undefined has no limits
    table = table.assign(repeated=repeats.share, modelled=table.index > repeats.resampled)
    new = for_new_coders(repeats, coder_luck(case))
    counts = labels.items.counts.astype(int)
    tied = int(labels.votes.is_tied.sum())
    panels = Panels(1, 1, None, Figure(0), table, new, counts, tied, confidence, seed, case).at(counts)
    return None if math.isnan(panels.repeated) else panels


def majority_use(panels: Panels, name: str, things: str) -> list[Use]:
    """List the majority as a use, if a typical item has one."""
    if panels.usable is None:
        return []
    evidence = f"A new panel would repeat it on {percent(panels.repeated)} of {things}. Agreement is {panels.majority}."
    return [Use("majority", f"{name} {several(panels.now, 'vote')}", panels.majority, evidence)]


def _reach(panels: Panels, coder: str, thing: str) -> str:
    size = int(panels.needed.size)
    return f"{count(size, coder)} per {thing} should bring the majority to {mark(panels.new['value'][size])}"


def _if_one_will_do(single: Estimate, coder: str, thing: str) -> str:
    sure = "" if single.limits and single.verdict == YES else " probably"
    text = f"Nothing more. For new {plural(thing)} one {coder} each is{sure} enough, with a second on a sample."
    if single.for_new.verdict == single.verdict:
        return text
    return f"{text} That is for these {plural(coder)}: check new ones first."


def _if_majority_will_do(panels: Panels, coder: str, thing: str) -> str:
    if panels.needed.size >= panels.usual:
        new = f"keep to {several(panels.usual, coder)} each"
    else:
        new = _reach(panels, coder, thing)
    text = f"Nothing more for these {plural(thing)}. For new ones, {new}."
    needed = panels.needed
    if not needed.high > min(needed.size, panels.usual):
        return text
    return f"{text} With other {plural(coder)} and {plural(thing)} it could take {size_range(needed, coder)}."


def _if_unsettled(panels: Panels, coder: str, thing: str) -> str:
    text = f"It is too early to buy. To reach {GOOD}, each {thing} needs {size_range(panels.needed, coder)}."
    if panels.usual >= _PILOT_VOTES:
        return text
    pilot = f"{count(_PILOT_VOTES, coder)} each on {count(_PILOT_ITEMS, thing)}"
    return f"{text} A larger pilot would narrow that: {pilot}."


def _if_more_votes(panels: Panels, coder: str, thing: str, is_by_item: bool) -> str:
    needed = panels.needed
    if needed.size == 3 and panels.usual == 2 and is_by_item and panels.tied:
        return (
            f"A third {coder} for the {count(panels.tied, thing)} with tied votes. The majority of three "
            f"should reach {mark(panels.new['value'][3])}.{number_needed(needed, coder)}"
        )
    lacking = int(np.maximum(needed.size - panels.counts, 0).sum())
    more = f"About {lacking:,} more {'labels' if is_by_item else 'readings'}" if lacking else "Nothing, or little"
    return f"{more}: {_reach(panels, coder, thing)}.{number_needed(needed, coder)}"


def _need(panels: Panels, single: Estimate | None, coder: str, thing: str, is_by_item: bool) -> tuple[str, Order]:
    """Say what these labels need. `single` is one label's figure, where that is known."""
    needed = panels.needed
    is_good = panels.usable is not None and panels.usable.is_good
    is_dear = needed.size > _DEAR * max(panels.now, 3)
    kind: Kind
    if single and single.verdict == OPEN and not is_good:
        kind = "pilot"
        text = f"A larger pilot first: give more {plural(thing)} to several {plural(coder)}, for a figure to plan on."
    elif single and single.is_good:
        kind = "nothing"
        text = _if_one_will_do(single, coder, thing)
    elif is_good:
        kind = "nothing"
        text = _if_majority_will_do(panels, coder, thing)
    elif math.isinf(needed.size) and math.isinf(needed.low):
        kind = "out_of_reach"
        text = f"Not more votes: even {limits.VOTE_PANEL} per {thing} would not reach {GOOD}."
    elif math.isinf(needed.size) and math.isnan(needed.low):
        kind = "pilot"
        text = f"By the estimate, which has no range, even {limits.VOTE_PANEL} votes per {thing} fall short of {GOOD}."
    elif is_dear and math.isinf(needed.high):
        kind = "pilot"
        text = _if_unsettled(panels, coder, thing)
    else:
        kind = "staffing"
        text = _if_more_votes(panels, coder, thing, is_by_item)
    return text, Order(kind, coder, panels.now, *needed)


def _chart(panels: Panels, order: Order, coder: str, thing: str) -> Chart:
    """Chart the curve for new coders, as far as the size that the text names."""
    named = None
    if order.kind == "pilot" and math.isfinite(order.low):
        named = Named(order.low, f"at least {count(order.low, coder)}")
    elif math.isfinite(order.size):
        named = Named(order.size, f"needed: {count(order.size, coder)}")
    reach = max(9, 1.3 * panels.now, 1.3 * named.size if named else limits.VOTE_PANEL)
    changed = ", after the advice" if order.after_changes else ""
    return growth(
        f"How the majority holds with more or fewer {plural(coder)}{changed}",
        coder,
        (f"{capital(plural(coder))} per {thing}", "Agreement"),
        min(panels.now, limits.VOTE_PANEL),
        named,
        lambda: {"the majority, with its likely range": panels.new.loc[: math.ceil(reach)]},
    )


def _designs(panels: Panels, coder: str, thing: str) -> Exhibit:
    """Lay out the majority's agreement for new panels of other sizes, with the labels as they are."""
    needed = panels.needed.size
    caveat = few_levels_of(panels.case) if panels.case else None
    shown = designs.steps(panels.usual, needed if math.isfinite(needed) else None)
    rows = panels.new.loc[panels.new.index.isin(shown), ["value", "low", "high"]].itertuples()
    by_size = {size: Estimate.of(value, low, high, caveat) for size, value, low, high in rows}
    return designs.one_way("The majority's agreement", coder, thing, panels.now, len(panels.counts), by_size)


def to_buy(
    panels: Panels | None,
    single: Estimate,
    coder: str,
    item: str,
    *,
    on: str = "",
    helps: Sequence[Advice] = (),
    changed: ItemCoderLabels | None = None,
    asked: Purchase | None = None,
) -> Purchase:
    """Say how many votes to buy, after the changes that the page advises and without them.

    Args:
        panels: How the majority holds.
        single: The figure of one label.
        coder: The word for a coder.
        item: The word for an item.
        on: What a coder is given, if not the item.
        helps: The page's advice.
        changed: The labels after that advice, if it changes any.
        asked: The user's own plans, which take the place of the page's.
    """
    if panels is None:
        return asked or Purchase()
    thing = on or item
    text, order = _need(panels, single, coder, thing, not on)
    if asked and asked.orders:
        text = asked.text
        order = asked.orders[0]
    plain = Purchase(text, _chart(panels, order, coder, thing), [order], partial(_designs, panels, coder, thing))
    if changed is None or order.kind == "nothing" or single.is_scant:
        return plain
    after = panels_of(changed, panels.confidence, panels.seed, panels.case)
    if after is None:
        return plain
    if panels.case and not panels.case.is_observed:  # the page is about a number of votes that the user chose
        after = after.at(panels.counts)
    text_after, order_after = _need(after, None, coder, thing, not on)
    order_after = order_after._replace(after_changes=True)
    orders = [order, order_after]
    if order_after.kind == "nothing" and after.majority:
        nothing = "Nothing" if after.majority.verdict == YES else "Probably nothing"
        text_after = f"{nothing} more: the majority's agreement here is then {mark(after.majority.value)}."
        chart = plain.chart
    elif text_after == text or (asked and asked.orders):
        return replace(plain, orders=orders)
    else:
        chart = _chart(after, order_after, coder, thing)
        if order.kind == order_after.kind == "pilot":
            text = f"Each needs {size_range(panels.needed, coder)}." if math.isfinite(order.low) else text
    return Purchase(both_ways(helps, text_after, text), chart, orders, plain.designs)
