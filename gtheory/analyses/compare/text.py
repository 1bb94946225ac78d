"""A comparison's tables, its section and its notes: the verdict, what limits it, and the pairs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gtheory.analyses.compare.differences import FEWEST_SCORES, Differences
from gtheory.analyses.compare.pairwise import PairwiseTests
from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, figure, join, level, quote, quoted
from gtheory.design.nouns import plural_of
from gtheory.render.charts import BLUE, safe
from gtheory.render.columns import decimals, numbers, words
from gtheory.render.document import Block, Bullets, Chart, Exhibit, Paragraph, Section
from gtheory.render.methods import MOST_NAMED, Method
from gtheory.render.tables import TableView

_MOST_ROWS = 30
_MOST_BARS = 25
_FEW_LEVELS = 20  # with fewer, the advice is to add levels of the limiting facet, or to fix it
_OBJECTS_FOOTNOTES = {
    "win": "A tie counts as half a win.",
    "strength": "A tie counts as half a win. Ranks follow the strengths, which allow for the opponents met: 0 is the "
    "average, and a lead of 1 wins 73% of games. "
    "Each range of ranks allows for that system's own comparisons.",
}
_ADJUSTED_LIMITS = ("low_adjusted", "high_adjusted")

NO_REML = Note(
    "no_reml",
    "REML could not fit these data with the objects fixed, so the means were adjusted by the G-study's own components. "
    "If those are doubtful, so is the adjustment.",
    warning=True,
)


def _pairs_table(first: str = "First", second: str = "Second", format: str = "") -> TableSpec:
    """Declare the table of pairs, with the two objects' headings and the format of a difference."""
    return TableSpec(
        "pairs",
        "Differences between each pair",
        [
            tables.text("a", first),
            tables.text("b", second),
            tables.estimate("difference", format=format, also={"adjusted interval": _ADJUSTED_LIMITS}),
            tables.number("std_error", "Std. error", format),
            tables.count("df", "df"),
            tables.p_value(),
            tables.p_value("p_adjusted", "Adjusted p"),
            tables.text("shown", words={"no": ""}),
            tables.text("limited_by"),
            tables.number("limit_share", "Its share of the variance"),
            tables.text("pooled", "Pooled error"),
            tables.count("n", "Rows"),
            tables.number("won", format=".3f"),
            tables.number("lost", format=".3f"),
            tables.text("label"),
        ],
        note="A difference is the first less the second. What is adjusted allows for all the pairs.",
    )


PAIRS_TABLE = _pairs_table()
OBJECTS_TABLE = TableSpec(
    "objects",
    "Means and ranks",
    [
        tables.count("n", "Rows"),
        tables.number("mean"),
        tables.estimate("estimate"),
        tables.count("rank"),
        tables.count("best_rank"),
        tables.count("worst_rank"),
        tables.text("label"),
    ],
    others="text",  # the objects' names
)


def side_noun(facets: Sequence[str]) -> str:
    """Return the word that two sides' facets share, such as 'system' for system_a and system_b."""
    first, second = (re.findall(r"[^\W\d_]{2,}", facet) for facet in facets)
    return next((word for word in first if word in second), "system")


def _amount(tests: PairwiseTests, value: float) -> str:
    """Give a difference in the scores' units, or in percentage points."""
    return figure(value) if tests.measure == "score" else f"{100 * value:z.1f}"


def _lead_in_words(tests: PairwiseTests, pair: pd.Series) -> str:
    """Say which of two objects is ahead, and by how much."""
    ahead = pair["a"]
    behind = pair["b"]
    if pair["difference"] == 0:
        return f"{ahead} and {behind} are level"
    if pair["difference"] < 0:
        ahead, behind = behind, ahead
    size = _amount(tests, abs(pair["difference"]))
    match tests.measure:
        case "score":
            return f"{ahead} scores {size} above {behind}"
        case "share":
            return f"{ahead} gets {quote(pair['label'])} more often than {behind} does, by {size} percentage points"
        case "win" if tests.has_evened_sides:
            return f"With the sides evened out, {ahead} beats {behind} more often than not, by {size} percentage points"
        case "win":
            return f"{ahead} beats {behind} more often than it loses, by {size} percentage points"
        case "strength":
            return f"{ahead} would beat {behind} more often than lose, by {size} percentage points"
        case "choice":
            return f"{ahead} is chosen more often than {behind}, by {size} percentage points"


def _one_pair(tests: PairwiseTests) -> str:
    pair = tests.pairs.iloc[0]
    lead = _lead_in_words(tests, pair)
    if not np.isfinite(pair["std_error"]):
        return f"{lead}, but the data cannot say how sure that is"
    limits = (-pair["high"], -pair["low"]) if pair["difference"] < 0 else (pair["low"], pair["high"])
    low, high = (_amount(tests, limit) for limit in limits)
    verdict = "and the difference is shown" if pair["shown"] else "but a real difference is not shown"
    return f"{lead} ({level(tests.confidence)} interval {low} to {high}), {verdict}"


def _many_pairs(tests: PairwiseTests) -> str:
    pairs = tests.pairs
    shown = int(pairs["shown"].sum())
    tally = f"{shown:,}" if shown else "none"
    text = (
        f"Allowing for the number of comparisons, {tally} of the {len(pairs):,} differences between "
        f"{plural_of(tests.object_name)} {'is' if shown < 2 else 'are'} shown"
    )
    if not shown:
        return text
    if tests.has_several_labels:
        return f"{text}, in the share of {quoted(pairs.loc[pairs['shown'], 'label'].unique())}"
    name = pairs["a"].iloc[0] if tests.has_baseline else tests.objects.index[0]
    subject = name if tests.has_baseline else f"{name}, which leads,"
    if alike := tests.not_told_from(name):
        return f"{text}: {subject} cannot be told apart from {join(alike, 'or', 5)}"
    return f"{text}: {subject} differs from every other that it was compared with"


def _verdict(tests: PairwiseTests) -> str:
    return _one_pair(tests) if len(tests.pairs) == 1 else _many_pairs(tests)


def _leader_alone(tests: PairwiseTests) -> str:
    """Say how many the leader is ahead of by its range of ranks, if that is more than the pairs shown."""
    leader = tests.objects.index[0]
    others = len(tests.objects) - 1
    beaten = others + 1 - tests.objects["worst_rank"].iloc[0]
    if tests.measure != "strength" or tests.has_baseline or beaten <= others - len(tests.not_told_from(leader)):
        return ""
    return f" Allowing only for its own comparisons, {leader}, which leads, is ahead of {beaten} of the other {others}."


def _advice(tests: PairwiseTests, facet: str | None) -> str:
    """Say how far the verdict holds, and what to do about differences that are not shown. `facet` limits it most."""
    fixed = f", and for these {join(map(plural_of, tests.fixed))} only" if tests.fixed else ""
    text = f"It holds for other {join(map(plural_of, tests.sampled))} like these{fixed}."
    if tests.pairs["shown"].all():
        return text
    text += " A difference that is not shown may still be real."
    if facet and len(tests.sampled) > 1 and tests.sampled[facet] < _FEW_LEVELS:
        text += f' Add {plural_of(facet)} or, to speak of these {tests.sampled[facet]} alone, give `fixed="{facet}"`.'
    if len(tests.pairs) > 1:
        alone = tests.shown_unadjusted()
        if alone > tests.pairs["shown"].sum():
            text += f" Tested one at a time, {alone:,} would be shown."
        text += " If you chose a pair before you saw the data, name it in `levels` to test it alone."
    return text


def _pairs_to_show(tests: PairwiseTests) -> pd.DataFrame:
    """Return all the pairs or, if they are too many, the neighbours in rank, whose order is most in doubt."""
    pairs = tests.pairs
    if len(pairs) <= _MOST_ROWS or tests.has_baseline:
        return pairs.head(_MOST_ROWS)
    if tests.has_several_labels:
        return pairs.nsmallest(_MOST_ROWS, "p_value")
    places = {name: place for place, name in enumerate(tests.objects.index)}
    gaps = (pairs["a"].map(places) - pairs["b"].map(places)).abs()
    return pairs.loc[gaps.nsmallest(min(len(places) - 1, _MOST_ROWS)).index]


def _pairs_exhibit(tests: PairwiseTests, caption: str = "Differences") -> Exhibit:
    shown = _pairs_to_show(tests).drop(columns=list(_ADJUSTED_LIMITS)).round({"df": 1})
    format = ".3f"
    if tests.measure == "score":
        format = decimals(shown[["low", "high", "difference"]].to_numpy().ravel(), 4)
    view = TableView(_pairs_table(tests.object_name.capitalize(), "less", format), shown, confidence=tests.confidence)
    columns = view.columns(name for name in ("label", "a", "b", "won", "lost") if name in shown)
    difference, *interval = view.columns(["difference"])
    columns += [difference, *view.columns(["std_error", "df"]), *interval, *view.columns(["p_value"])]
    remarks = []
    if tests.measure == "strength":
        remarks.append(
            "Won and lost are of the pair's own games. The difference is the share won less the share lost that "
            "their strengths predict, from all the games."
        )
    if len(tests.pairs) > 1:
        columns += view.columns(["p_adjusted"])
        remarks.append("Each interval is for its pair alone; the adjusted p and the verdict allow for all the pairs.")
    if len(tests.sampled) > 1:
        alone = join(map(plural_of, tests.sampled), "or")
        remarks.append(f"Where a t test over the {alone} alone is stricter, the interval and p are that test's.")
    columns += view.columns(["shown"])
    footnote = " ".join(remarks)
    whole = tests.pairs.copy if len(shown) < len(tests.pairs) else None
    return Exhibit(caption, columns, footnote=footnote, name=PAIRS_TABLE.name, whole=whole, total_rows=len(tests.pairs))


def _rank_range(best: int, worst: int) -> str:
    return f"{best} to {worst}" if best < worst else str(best)


def _objects_exhibit(tests: PairwiseTests) -> Exhibit:
    shown = tests.objects.head(_MOST_ROWS)
    view = TableView(OBJECTS_TABLE, shown, confidence=tests.confidence)
    heading = {"score": "Mean", "win": "Share won", "strength": "Share won"}.get(tests.measure, "Share")
    columns = view.columns(["label"]) if "label" in shown else []
    columns.append(words(tests.object_name.capitalize(), shown.index))
    columns += view.columns(["n"])
    columns.append(numbers(heading, shown["mean"]))
    if "low" in shown:
        estimate, *interval = view.columns(["estimate"])
        if tests.has_adjusted_means or tests.has_evened_sides:
            columns.append(numbers(f"Adjusted {heading.lower()}", shown["estimate"]))
        elif tests.measure == "strength":
            columns.append(replace(estimate, header="Strength"))
        columns += interval
    if not tests.has_baseline:
        columns.append(words("Could rank", map(_rank_range, shown["best_rank"], shown["worst_rank"])))
    return Exhibit(
        f"The {plural_of(tests.object_name)}, highest first",
        columns,
        footnote=_OBJECTS_FOOTNOTES.get(tests.measure, ""),
        name=OBJECTS_TABLE.name,
        whole=tests.objects.rename_axis(tests.object_name).copy if len(shown) < len(tests.objects) else None,
        total_rows=len(tests.objects),
    )


def _chart(tests: PairwiseTests, pairs: pd.DataFrame) -> Chart:
    """Draw these pairs' differences with their intervals."""
    pairs = pairs.head(_MOST_BARS)
    names = [f"{safe(a, 20)} less {safe(b, 20)}" for a, b in zip(pairs["a"], pairs["b"], strict=True)]
    if "label" in pairs:
        names = [f"{safe(label, 14)}: {name}" for label, name in zip(pairs["label"], names, strict=True)]
    axis = f"Difference, with its {level(tests.confidence)} interval"
    if len(tests.pairs) > 1:
        axis += "\nFilled: shown, allowing for all the pairs"

    def draw(ax: Any) -> None:
        places = np.arange(len(pairs))
        ax.axvline(0, color="black", linewidth=1)
        ax.hlines(places, pairs["low"], pairs["high"], color=BLUE)
        ax.scatter(pairs["difference"], places, c=np.where(pairs["shown"], BLUE, "#FFFFFF"), edgecolors=BLUE, zorder=3)
        ax.set_yticks(places, names, fontsize=9)
        ax.set_ylim(len(pairs) - 0.4, -0.6)
        ax.set_xlabel(axis)

    title = f"Differences between {plural_of(tests.object_name)}"
    if len(pairs) < len(tests.pairs):
        title += f" ({len(pairs)} of {count(len(tests.pairs), 'pair')})"
    return Chart("differences", title, draw, 1.4 + 0.26 * len(pairs))


def section(tests: PairwiseTests) -> Section:
    verdict = _verdict(tests)
    facet = tests.limiting_facet()
    if facet:
        verdict += f"; what limits it most is the number of {plural_of(facet)} ({tests.sampled[facet]:,})"
    answer = [Paragraph(f"{verdict}.{_leader_alone(tests)}", is_lead=True), Paragraph(_advice(tests, facet))]
    details: list[Block] = [_objects_exhibit(tests), _pairs_exhibit(tests), _chart(tests, _pairs_to_show(tests))]
    return Section("Comparison", answer, details)


def summary_by(by: str, each: Mapping[str, PairwiseTests]) -> list[Block]:
    """Summarise one comparison for each value of the column `by`: its verdict, and its pairs if it has several."""
    first = next(iter(each.values()))
    differing = [value for value, tests in each.items() if tests.pairs["shown"].any()]
    which = f": {join(differing)}" if differing else ""
    lead = (
        f"A difference between {plural_of(first.object_name)} is shown for {len(differing) or 'none'} of the "
        f"{count(len(each), by)}, each tested on its own{which}."
    )
    verdicts = [(f"{by} {value}: {_verdict(tests)}.", "") for value, tests in each.items()]
    blocks: list[Block] = [Paragraph(lead, is_lead=True), Bullets(verdicts)]
    several = {value: tests for value, tests in each.items() if len(tests.pairs) > 1}
    blocks += [_pairs_exhibit(tests, f"Differences for {by} {value}") for value, tests in several.items()]
    if not several and len(each) <= _MOST_BARS:
        pairs = pd.concat(tests.pairs.assign(label=value) for value, tests in each.items())
        blocks.append(replace(_chart(first, pairs), title=f"The difference for each {by}"))
    return blocks


def _what_was_compared(tests: PairwiseTests, wins: Sequence[object]) -> str:
    names = tests.objects.index.unique()
    if tests.has_baseline:
        who = f"{tests.object_name} {tests.pairs['a'].iloc[0]} with each of {count(len(names) - 1, 'other')}"
    else:
        who = f"{count(len(names), tests.object_name)} ({join(sorted(map(str, names)), most=MOST_NAMED)})"
    match tests.measure:
        case "score":
            return f"{who} in mean score"
        case "share":
            return f"{who} in the share of {quoted(tests.pairs['label'].unique(), most=MOST_NAMED)}"
        case "win":
            half = len(wins) // 2
            sides = f" ({quoted(wins[:half])} for the first side, {quoted(wins[-half:])} for the second)"
            return f"{who} in wins{sides if wins else ''} less losses"
        case "strength":
            return f"{who} in strength (Bradley & Terry, 1952; a tie being half a win, with cluster-robust errors)"
        case "choice":
            return f"{who} in how often each was chosen"


def method(tests: PairwiseTests, wins: Sequence[object]) -> Method:
    random = join(map(plural_of, tests.sampled))
    fixed = f" and {join(map(plural_of, tests.fixed))} as fixed" if tests.fixed else ""
    text = (
        f"We compared {_what_was_compared(tests, wins)} by two-sided t tests, taking {random} as random{fixed}, "
        f"with approximate degrees of freedom (Satterthwaite, 1946) and {level(tests.confidence)} intervals."
    )
    if tests.has_adjusted_means:
        text += " The means were adjusted by generalized least squares for the levels that each object met."
    if tests.has_evened_sides:
        text += " The verdicts favoured one side, so both orders of presentation were given equal weight."
    if len(tests.sampled) > 1:
        alone = join(f"over {plural_of(facet)}" for facet in tests.sampled)
        text += f" A difference also had to pass the t tests {alone} alone; we give the largest p and widest interval."
    if len(tests.pairs) > 1:
        text += f" P-values were adjusted for {len(tests.pairs):,} comparisons by Holm's method (Holm, 1979)."
    return Method(text)


def notes_on_means(differences: Differences, is_adjusted: bool, fixed: Sequence[str]) -> list[Note]:
    """Say how the differences were found."""
    notes = []
    if differences.is_pooled.any():
        message = (
            f"Where an object has under {FEWEST_SCORES} scores, only one level of a facet, or no scatter against the "
            "other, the standard error comes from the whole G-study. That takes all objects to be equally hard to "
            "score."
        )
        notes.append(Note("pooled_difference", message))
    if is_adjusted:
        met = join(map(plural_of, [*differences.facets, *fixed]))
        message = (
            f"The data are not balanced, so the means are adjusted for the {met} that each object met, and how often. "
            "Differences and ranks are of the adjusted means."
        )
        notes.append(Note("adjusted_means", message))
    return notes


def notes_on_verdicts(meanings: Mapping[str, int | None], sides: Sequence[str], doubtful: Sequence[str]) -> list[Note]:
    """Say how each label was read. `doubtful` are those that are ties only because `wins` leaves them out."""
    readings = {
        1: f"a win for {quote(sides[0])}",
        -1: f"a win for {quote(sides[1])}",
        None: "a win for the object named",
        0: "a tie",
    }
    labels = {outcome: [label for label in meanings if meanings[label] == outcome] for outcome in readings}
    parts = [
        f"{quoted(labels[outcome], 'or', len(meanings))} is {readings[outcome]}"
        for outcome in readings
        if labels[outcome]
    ]
    message = f"The labels were read as preferences: {'; '.join(parts)}."
    if max(len(labels[1]), len(labels[-1])) > 1:
        message += " A strong win counts the same as a slight one."
    notes = [Note("preferences", message)]
    if doubtful:
        message = (
            f"Rows with {quoted(doubtful, 'or')} were counted as ties, since `wins` leaves them out. Name a label "
            "that is no verdict in `missing`."
        )
        notes.append(Note("ties", message, warning=True))
    return notes


def notes_on_pairs(pairs: pd.DataFrame) -> list[Note]:
    """Warn of pairs that have no interval, or one of no width."""
    notes = []
    if lacking := int(pairs["std_error"].isna().sum()):
        message = (
            f"There is no interval for {count(lacking, 'pair')} that met under a single level of a random facet, such "
            "as one coder. To speak of those levels alone, name the facet in `fixed`."
        )
        notes.append(Note("one_level", message, warning=True))
    if (pairs["std_error"] == 0).any():
        message = "The scores show no error at all, so the intervals have no width."
        notes.append(Note("no_scatter", message, warning=True))
    return notes
