"""One table for an analysis that was repeated for each value of a column."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gtheory.arguments import COEFFICIENTS
from gtheory.documents import caveats
from gtheory.documents.caveats import Caveat
from gtheory.documents.columns import BLANK, cut_short, decimals, interval, numbers, sizes, words
from gtheory.documents.document import Block, Bullets, Column, Exhibit, Paragraph
from gtheory.documents.export import free_name
from gtheory.documents.findings import named
from gtheory.documents.listing import Listing
from gtheory.documents.plan import PlanFacts, why_none
from gtheory.documents.review import ReviewFacts
from gtheory.documents.scenario import ScenarioFacts, purpose
from gtheory.documents.sections import cuts as at_cuts
from gtheory.wording import join, money, plural

_MOST_ROWS, _MOST_NAMES = 1000, 4


def _estimates(table: pd.DataFrame, name: str, confidence: float | None, found: Sequence[Caveat]) -> list[Column]:
    header = "At cut" if name == "cut_dependability" else name.capitalize()
    limits = interval(table[f"{name}_low"], table[f"{name}_high"], confidence)
    return [numbers(header, table[name], ".3f"), *caveats.marked(limits, found)]


def _footnote(text: str, found: Sequence[Caveat], confidence: float | None) -> str:
    """Remedies differ from row to row, so they are left to the notes, which name the row."""
    rough = sorted((Caveat(c.few) for c in found if c.few and not c.lack), key=lambda c: -min(c.few.values()))
    wide = '"Too few" stands for an interval too wide to say anything.' * any(caveat.lack for caveat in found)
    return " ".join(filter(None, (text, wide, caveats.footnote(rough, confidence))))


def _meaning(facts: ScenarioFacts, *names: str) -> str:
    fixed = f" Fixed: {join(facts.lattice.ordered(facts.fixed))}." if facts.fixed else ""
    return " ".join(f"{name.capitalize()} is for {purpose(facts, name)}." for name in names) + fixed


def _sizes(designs: Sequence[Mapping[str, float]]) -> list[Column]:
    table = pd.DataFrame(list(designs), dtype=float)
    return [sizes(plural(str(facet)), values) for facet, values in table.items()]


def pointer(by: str) -> Paragraph:
    return Paragraph(f"For the whole report and the charts of one {by}, give `where` in place of `by`.")


def stacked(listings: Sequence[Listing], whole: Callable[[], pd.DataFrame]) -> list[Block]:
    """For an analysis with no summary of its own: its main table."""
    blocks: list[Block] = []
    for listing in listings:
        left_out = cut_short(_MOST_ROWS, len(listing.frame), listing.name)
        for table in listing.head(_MOST_ROWS).exhibits():
            footnote = f"{table.footnote} {left_out}".strip()
            blocks.append(replace(table, footnote=footnote, name="", whole=whole if left_out else None))
    return blocks


def of_gstudies(by: str, percents: Mapping[str, pd.Series]) -> list[Block]:
    table = pd.DataFrame(list(percents.values()))
    columns = [numbers(str(effect), values, ".1f") for effect, values in table.items()]
    return [Exhibit(f"Each effect's percentage of the variance, for each {by}", [words(by, percents), *columns])]


def of_dstudies(
    by: str,
    values: Sequence[str],
    designs: Sequence[ScenarioFacts],
    table: pd.DataFrame,
    found: Mapping[str, Sequence[Caveat]],
) -> list[Block]:
    """All but `by` have an entry for each design and cut of each value."""
    shown, first = table.head(_MOST_ROWS), designs[0]
    columns = [words(by, values[:_MOST_ROWS]), *_sizes([design.n for design in designs[:_MOST_ROWS]])]
    columns += at_cuts.cut_column(shown)
    keys = list(columns)
    marks = {name: found[name][:_MOST_ROWS] for name in (*COEFFICIENTS[::-1], "cut_dependability") if name in found}
    for name, some in marks.items():
        columns += _estimates(shown, name, first.confidence, some)
    text = _meaning(first, *COEFFICIENTS[::-1])
    if "cut_dependability" in marks:
        text += ' "At cut" is Phi(lambda), for deciding on which side of the cut a score lies.'
    if first.observed is not None:
        text += " The sizes are as observed; where they vary, they are the sizes in effect."
    text = _footnote(text, [caveat for some in marks.values() for caveat in some], first.confidence)
    left_out = cut_short(len(shown), len(table), "projections")
    what = "The composite's reliability" if "variable" in table else "Reliability"
    whole = (lambda: table.reset_index(drop=True).assign(**{free_name(by, table): values})) if left_out else None
    decided = [replace(at_cuts.exhibit(shown, keys, (), left_out), whole=whole)] if "consistency" in table else []
    low, high = table["dependability"].min(), table["dependability"].max()
    span = f"Over these {plural(by)} and designs, dependability runs from {low:.3f} to {high:.3f}."
    lead = [Paragraph(span, is_lead=True)] if low < high else []
    return [*lead, Exhibit(f"{what} for each {by}", columns, None, f"{text} {left_out}".strip(), whole=whole), *decided]


def _standing_out(review: ReviewFacts) -> str:
    """Those whose leaving would gain most come first."""
    flagged = review.levels[review.levels["flagged"].astype(bool)].sort_values("gain", ascending=False, kind="stable")
    lists = []
    for facet, rows in flagged.groupby("facet", sort=False):
        first, *rest = map(str, rows["level"])
        lists.append(join([named(str(facet), first), *rest], most=_MOST_NAMES))
    return "; ".join(lists) or ("none" if len(review.levels) else BLANK)


def of_diagnoses(by: str, reviews: Mapping[str, ReviewFacts]) -> list[Block]:
    every = list(reviews.values())
    first, name, columns = every[0], every[0].coefficient, [words(by, reviews)]
    text = 'The table "levels" says why each stands out.'
    if first.scenario:
        table = pd.DataFrame([review.overall for review in every], columns=[name, f"{name}_low", f"{name}_high"])
        found = [review.overall_caveat for review in every]
        columns += _estimates(table, name, first.confidence, found)
        text = _footnote(f"{_meaning(first.scenario, name)} {text}", found, first.confidence)
    main: list[tuple[Any, float]] = [next(iter(r.sources["percent"].dropna().items()), (BLANK, np.nan)) for r in every]
    close = [review.is_close for review in every]
    columns += [
        words("Main source", (f"{source}{' (close)' * tie}" for (source, _), tie in zip(main, close, strict=True))),
        numbers(f"% of {'error' if first.scenario else 'variance'}", (percent for _, percent in main), ".1f"),
        words("Standing out", map(_standing_out, every)),
    ]
    text = '"Close" means that the next source may be as large. ' * any(close) + text
    return [Exhibit(f"Diagnosis for each {by}", columns, None, text)]


def of_plans(by: str, plans: Mapping[str, PlanFacts]) -> list[Block]:
    every = list(plans.values())
    first, name, confidence = every[0], every[0].coefficient, every[0].scenario.confidence
    wanted = ["cost", "probability", name, f"{name}_low", f"{name}_high"]
    table = pd.concat([plan.best.reset_index(drop=True).reindex(index=[0], columns=wanted) for plan in every])
    found = [plan.caveats["best"][0] if len(plan.best) else Caveat() for plan in every]
    designs = [
        {facet: size if len(plan.best) else np.nan for facet, size in {**plan.objects, **plan.scenario.n}.items()}
        for plan in every
    ]
    costs = table["cost"].dropna()
    spec = ",.0f" if (costs % 1 == 0).all() else ",.2f" if costs.max() >= 1 else decimals(costs)
    columns = [words(by, plans), *_sizes(designs), numbers("Cost", table["cost"], spec)]
    columns += _estimates(table, name, confidence, found)
    text = _meaning(first.scenario, name)
    if table["probability"].notna().any():
        columns.append(numbers("P(target)", table["probability"], ".2f"))
        text += " P(target) is the probability that the design truly reaches the target."
    if any(first.scenario.lattice.parents[facet] for facet in first.scenario.n):
        text += " A nested facet's size is for each parent."
    if first.target is None:
        goal = f"The most reliable design within {money(first.budget or 0)}"
    else:
        sure = f"is {first.assurance:.0%} sure to reach" if first.assurance else "reaches"
        goal = f"The cheapest design that {sure} {name} {first.target:g}"
    text = _footnote(f"{text} Each row is planned and priced on its own.", found, confidence)
    unmet = [(f"{by} {value}: {why_none(plan)}", "") for value, plan in plans.items() if plan.obstacle]
    return [Exhibit(f"{goal}, for each {by}", columns, None, text), *([Bullets(unmet)] if unmet else [])]
