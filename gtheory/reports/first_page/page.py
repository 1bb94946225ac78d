"""The first page, put together from one answer or from one for each group, and what stands behind it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.figures import GOOD, TENTATIVE
from gtheory.core.findings import VERDICTS, details
from gtheory.core.tables import TableSpec
from gtheory.core.wording import capital, count, join
from gtheory.io.export import free_name
from gtheory.render import charts
from gtheory.render.columns import by_precision, numbers, sizes, words
from gtheory.render.document import Block, Bullets, Column, Exhibit, Heading, Paragraph, first_warnings
from gtheory.render.gauges import PASSED
from gtheory.render.methods import Method
from gtheory.render.tables import exhibit, part_of
from gtheory.reports.first_page.answer import MOST_NAMES, Answer, Estimate, Use, use_list

USES_TABLE = TableSpec(
    "uses",
    "What the labels can be used for",
    [
        tables.text("group"),
        tables.text(
            "use",
            words={
                "single": "One label or score alone",
                "overlap": "One coder's spans, with any overlap",
                "broad": "Broad transcripts",
                "narrow": "Narrow transcripts",
                "majority": "The majority",
                "shares": "The shares of votes",
                "cut": "Passing or failing",
                "ranking": "Ranking",
                "face_value": "At face value",
                "stand_in": "A model in place of a coder (its worth)",
            },
        ),
        tables.text("verdict"),
        tables.estimate("estimate"),
        tables.number("low_new", "Low, other coders"),
        tables.number("high_new", "High, other coders"),
    ],
)
PURCHASE_TABLE = TableSpec(
    "purchase",
    "What to buy",
    [
        tables.text("group"),
        tables.text("kind"),
        tables.text("facet"),
        tables.number("now", format=",.4g"),
        tables.number("size", format=",.0f"),
        tables.number("size_low", "At least", ",.0f"),
        tables.number("size_high", "At most", ",.0f"),
        tables.text("after_advice"),
    ],
)
ADVICE_TABLE = TableSpec(
    "advice",
    "What would help most",
    [
        tables.text("group"),
        tables.text("problem"),
        tables.text("remedy"),
        tables.number("before"),
        tables.number("after"),
        tables.text("action"),
        tables.text("facet"),
        tables.text("levels"),
    ],
)
MAJORITIES_TABLE = TableSpec(
    "majorities",
    "How often a new panel would repeat the majority",
    [
        tables.text("group"),
        tables.count("coders"),
        tables.number("repeated", "Share repeated"),
        tables.estimate("kappa", "Kappa between panels", limits=("kappa_low", "kappa_high")),
        tables.text("modelled", "From a model"),
    ],
)

_MOST_GROUPS = 6
_MOST_RANKED = 6  # systems
_PANELS = (1, 3, 5, 7, 9, 15, 25)  # the sizes that the table of majorities shows
_HEADINGS = {
    "cut": "At the pass mark",
    "single": "One alone",
    "majority": "The majority",
    "shares": "Shares of votes",
    "ranking": "For ranking",
    "face_value": "At face value",
}
_LEGEND = {
    "single": "One alone is a single coder's label.",
    "shares": "Shares of votes keep every vote, as in 80% A and 20% B.",
    "face_value": "A score is taken at face value when it is held against a fixed mark.",
}
_TERMS = {
    "cut": 'Reliability at a pass mark is "Phi(lambda)".',
    "ranking": 'Reliability for ranking is "generalizability".',
    "face_value": 'Reliability at face value is "dependability".',
    "shares": 'The agreement of the shares of votes is "dependability".',
    "majority": 'The agreement of a majority is the "kappa between panels".',
}


@dataclass(frozen=True)
class Page:
    """The answers that make up a first page."""

    answers: Mapping[str, Answer]  # by the value of `by`, or one with no name
    by: str | None  # what the groups are called
    extra: Sequence[Use]  # from other analyses
    total: Sequence[Use] = ()  # of the groups' sum, where they are a rubric's criteria
    others: str = ""  # what other coders would give for that sum

    @property
    def ranked(self) -> list[tuple[str, Answer]]:
        """The groups with their answers, the weakest first."""
        return sorted(self.answers.items(), key=lambda pair: pair[1].main.value)

    def of_weakest(self, title: str) -> str:
        """Add to the title of a chart or a table that it is of the weakest group, if there are groups."""
        return f"{title} ({self.ranked[0][0]})" if self.by else title

    def uses(self) -> pd.DataFrame:
        """Make the table of uses, with each one's verdict and figure."""
        uses = [(group, use) for group, answer in self.answers.items() for use in answer.uses]
        uses += [(free_name("total", self.answers), use) for use in self.total]
        uses += [("", use) for use in self.extra]
        rows = [
            (group or None, use.code, use.verdict, *_numbers(use.estimate), *_new_limits(use)) for group, use in uses
        ]
        return pd.DataFrame(rows, columns=["group", "use", "verdict", "estimate", "low", "high", "low_new", "high_new"])

    def advice(self) -> pd.DataFrame:
        """Make the table of what would help most."""
        rows = [
            (group or None, one.message, details(one), one.before, one.after, one.code, one.facet, list(one.levels))
            for group, answer in self.answers.items()
            for one in answer.helps
        ]
        return pd.DataFrame(rows, columns=[column.name for column in ADVICE_TABLE.columns])

    def purchase(self) -> pd.DataFrame:
        """Make the table of what to buy."""
        rows = [(group or None, *order) for group, answer in self.answers.items() for order in answer.buy.orders]
        return pd.DataFrame(rows, columns=[column.name for column in PURCHASE_TABLE.columns])


def _numbers(estimate: Estimate | None) -> tuple[float, float, float]:
    """Return the value and its limits for a table, with NaN for what is undefined."""
    if estimate is None:
        return math.nan, math.nan, math.nan
    low, high = estimate.limits or (math.nan, math.nan)
    return estimate.value, low, high


def _new_limits(use: Use) -> tuple[float, float]:
    """Return the limits that allow for other coders, or NaN where they are not known."""
    _, low, high = _numbers(use.estimate and use.estimate.new)
    return low, high


def stand_in(table: pd.DataFrame, coder: str) -> Use:
    """Say whether a model can take a coder's place, from the table of candidates."""
    ranked = table.sort_values(["passes", "worth"], ascending=False, kind="stable")
    top = ranked.iloc[0]
    passed = ranked.index[ranked["passes"]]
    if len(passed):
        evidence = f"{join(passed, most=MOST_NAMES)} {'keep' if len(passed) > 1 else 'keeps'} up with the people."
    elif top["constant_passes"]:
        evidence = "A constant answer would keep up with the people, so these items can pass no model."
    else:
        tested = {1: f"{top.name} is not", 2: "Neither is"}.get(len(table), f"None of the {len(table):,} is")
        evidence = f"{tested} shown to keep up with the people."
    for name, original in ranked.loc[ranked["copies"] != "", "copies"].head(MOST_NAMES).items():
        evidence += f" The labels of {name} are a copy of those of {original}, or nearly so."
    worth = Estimate.of(top["worth"], top["worth_low"], top["worth_high"])
    if worth and worth.value >= 0:
        name = f"{top.name}, the best," if len(table) > 1 else top.name
        evidence += f" A label from {name} holds about {worth.value:.0%} as much information as a person's."
    verdict = PASSED if len(passed) else "not shown"
    return Use("stand_in", f"A model in place of one {coder}", worth, evidence, verdict)


def _group_lead(page: Page) -> str:
    """Answer the page's question for each group, the best first."""
    parts = []
    for verdict in VERDICTS:
        names = [name for name, answer in reversed(page.ranked) if answer.main.verdict == verdict]
        if len(names) == len(page.answers):
            parts.append(f"{verdict} for every {page.by}")
        elif names:
            parts.append(f"{verdict} for {join(names, most=4)}")
    _, weakest = page.ranked[0]
    question = f"Does each {page.by} alone have enough {weakest.aim}?" if page.total else weakest.question
    return f"{question} {capital('; '.join(parts))}."


def _legend(page: Page) -> list[str]:
    codes = {use.code for answer in page.answers.values() for use in answer.uses}
    return [text for code, text in _LEGEND.items() if code in codes]


def _use_column(answers: Iterable[Answer], code: str) -> Column:
    """Give each answer's verdict on one use, with its figure, or nothing if the answer lacks that use."""
    uses = [next((use for use in answer.uses if use.code == code), None) for answer in answers]
    gauges = [use.gauge(str(use.estimate or "")) if use else None for use in uses]
    cells = [": ".join(filter(None, (gauge.verdict, gauge.text))) if gauge else "" for gauge in gauges]
    return Column(_HEADINGS[code], cells, is_number=False, gauges=gauges)


def _group_table(page: Page, by: str) -> Exhibit:
    shown = dict(page.ranked[:_MOST_GROUPS])
    columns = [words(by, shown)]
    for code in dict.fromkeys(use.code for answer in shown.values() for use in answer.uses):
        columns.append(_use_column(shown.values(), code))
    whole = page.uses if len(shown) < len(page.answers) else None
    return Exhibit(f"Each {by}, weakest first", columns, name="uses", whole=whole, total_rows=len(page.answers))


def advice_block(answer: Answer, if_none: str) -> Block:
    """List an answer's advice, or say that there is none."""
    return Bullets([(one.message, details(one)) for one in answer.helps]) if answer.helps else Paragraph(if_none)


def _of_groups(page: Page, by: str) -> list[Block]:
    """Give the verdicts on each group, after those on their total if there is one, since that is what gets used."""
    each: list[Block] = [Paragraph(_group_lead(page), is_lead=not page.total), _group_table(page, by)]
    if not page.total:
        return each
    verdicts = [f"{capital(use.name)}: {use.verdict}, {use.estimate or 'undefined'}." for use in page.total]
    question = f"Can the total of the {count(len(page.answers), by)} be used?"
    gauges = [use.gauge(f"The total, {use.name}") for use in page.total]
    return [Paragraph(" ".join([question, *verdicts]), is_lead=True, gauges=gauges), *each]


def possible_ranks(objects: pd.DataFrame) -> list[Column]:
    """Make the column of the places that a comparison leaves open, or none if it gives no such limits."""
    if objects["best_rank"].isna().any():
        return []
    limits = zip(objects["best_rank"], objects["worst_rank"], strict=True)
    places = (f"{best:.0f}" if best == worst else f"{best:.0f} to {worst:.0f}" for best, worst in limits)
    return [words("Could rank", places)]


def _ranks(page: Page) -> list[Block]:
    """List the systems with the highest mean scores and their ranks, for the study or for each group shown."""
    tables = {group: answer.ranks for group, answer in page.ranked[:_MOST_GROUPS] if answer.ranks is not None}
    if not tables:
        return []
    order = pd.concat([table["rank"] for table in tables.values()], axis=1).mean(axis=1).sort_values(kind="stable")
    top = order.index[:_MOST_RANKED]
    columns = [words(capital(str(order.index.name)), top)]
    for group, table in tables.items():
        shown = table.reindex(top)
        means = numbers("Mean score", shown["estimate"], by_precision(shown))
        ranks = sizes("Rank", shown["rank"])
        if page.by:
            columns.append(words(group, map("{} ({})".format, means.cells, ranks.cells)))
            continue
        columns += [means, ranks, *possible_ranks(shown)]
    footnote = "Rank 1 has the highest mean, which is the worst if the scores count errors."
    if not all(np.allclose(table["estimate"], table["mean"]) for table in tables.values()):
        footnote += " The means are adjusted for the coders and items that each met."
    if len(top) < len(order):
        footnote += f' The table "objects" has all {len(order):,}.'
    caption = "Mean scores, with ranks in brackets" if page.by else "Mean scores and ranks"
    return [Exhibit(caption, columns, footnote=footnote)]


def _means_chart(page: Page) -> list[Block]:
    """Chart the systems' mean scores, for the study or its weakest group."""
    _, answer = page.ranked[0]
    if answer.ranks is None:
        return []
    chart = charts.means(answer.ranks, "means", str(answer.ranks.index.name), "Mean score", _MOST_RANKED)
    return [replace(chart, title=page.of_weakest(chart.title), height=0.6 * chart.height, is_aside=True)]


def other_designs(page: Page) -> list[Block]:
    """Show what other designs would give, for the study or its weakest group. Scant data give no grid."""
    _, answer = page.ranked[0]
    grid = answer.buy.designs() if answer.buy.designs and not answer.main.is_scant else None
    if grid is None:
        return []
    return [Heading("Other designs"), replace(grid, caption=page.of_weakest(grid.caption))]


def blocks(page: Page, notes: Sequence[Note], also: Sequence[Block], step: Sequence[Block]) -> list[Block]:
    """Lay out the page. `step` gives the command to run next. Advice is for the weakest group."""
    group, answer = page.ranked[0]
    laid: list[Block]
    if page.by:
        laid = _of_groups(page, page.by)
        uses = page.extra
        key = " ".join([*_legend(page), answer.key])
    else:
        laid = [Paragraph(answer.lead, is_lead=True)]
        uses = [*answer.uses, *page.extra]
        key = answer.key
    if uses:
        laid.append(use_list(uses))
    laid += [*_means_chart(page), *_ranks(page)]
    if not page.by:
        laid += answer.remarks
    if page.others:
        laid.append(Paragraph(page.others))
    elif answer.others:
        laid.append(Paragraph(f"{answer.others} That is for {group}, the weakest." if page.by else answer.others))
    laid += [Paragraph(key), *first_warnings(notes), *also]

    scope = f" ({group}, the weakest)" if len(page.answers) > 1 else ""
    aim = f"raise {answer.aim}" if answer.aim else "help"
    laid.append(Heading(f"What would {aim} most{scope}"))
    if answer.confusions:
        laid.append(replace(answer.confusions, title=answer.confusions.title + scope))
    laid.append(advice_block(answer, "Nothing stands out that would add much."))

    laid += [Heading(f"What to buy{scope}"), Paragraph(answer.buy.text or "These data give no sound figure for that.")]
    if answer.buy.chart:
        laid.append(replace(answer.buy.chart, title=page.of_weakest(answer.buy.chart.title)))
    return [*laid, *step]


def terms(page: Page, has_effects: bool) -> list[Block]:
    """Match the page's plain words to the technical names that the rest of the report uses."""
    used = set(page.uses()["use"])
    said = [text for code, text in _TERMS.items() if code in used]
    if has_effects:
        said.append('"A x B" is what is particular to one A with one B, such as one coder\'s view of one item.')
    return [Paragraph(" ".join(["From here on, things go by their technical names.", *said]))] if said else []


def majorities(page: Page) -> pd.DataFrame:
    """Make the table of how often a new panel of each size would repeat the majority."""
    names = {"value": "kappa", "low": "kappa_low", "high": "kappa_high"}
    curves = [
        answer.votes.rename(columns=names).rename_axis("coders").reset_index().assign(group=group or None)
        for group, answer in page.answers.items()
        if answer.votes is not None
    ]
    columns = ["group", "coders", "repeated", *names.values(), "modelled"]
    return pd.concat(curves, ignore_index=True)[columns] if curves else pd.DataFrame(columns=columns)


def majority_section(page: Page, confidence: float | None) -> list[Block]:
    """Show the weakest group's majorities for a few sizes of panel, and for the smallest that reaches the mark."""
    table = majorities(page)
    group, _ = page.ranked[0]
    own = table[table["group"] == group] if page.by else table
    enough = own.loc[own["kappa"] >= GOOD, "coders"].head(1)
    shown = own[own["coders"].isin([*_PANELS, *enough])]
    if shown.empty:
        return []
    caption = page.of_weakest(MAJORITIES_TABLE.caption)
    columns = ["coders", "repeated", "kappa", "modelled"]
    footnote = "Ties are broken at random."
    some = exhibit(MAJORITIES_TABLE, shown, columns, caption=caption, footnote=footnote, confidence=confidence)
    return [Heading("Majorities"), part_of(MAJORITIES_TABLE, some, table)]


def method(page: Page) -> Method:
    """Say for a paper's methods section how the verdicts and the majorities were found."""
    text = (
        f"Coefficients of {GOOD} or more were taken as good, and of {TENTATIVE} or more as tentative, by the marks "
        "proposed for alpha (Krippendorff, 2019)."
    )
    if any(answer.votes is not None for answer in page.answers.values()):
        text += (
            " Agreement between the majority votes of two panels was measured by kappa, with ties broken at random. It "
            "was found by drawing disjoint panels from each item's labels and, for larger panels, from a mixture of "
            "multinomial distributions."
        )
    return Method(text)
