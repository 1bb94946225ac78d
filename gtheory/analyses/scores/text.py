"""The tables, section and notes on each object's score, and on who passes a cut."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.assumptions import sampling
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.scores.estimates import CLOSE, FAIL, PASS, ranked_within
from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, figure, join, level, plural
from gtheory.design.nouns import named, plural_of, spoken
from gtheory.render import charts
from gtheory.render.charts import GRID
from gtheory.render.columns import decimals, words
from gtheory.render.document import Block, Chart, Exhibit, Paragraph, Section
from gtheory.render.methods import MOST_NAMED, Method
from gtheory.render.tables import TableView

_MOST_ROWS = 30
_MOST_CUTS = 5
_MOST_CLOSE = 10
_MOST_NAMED_MARKS = 40  # objects whose names fit beside the chart
_MOST_MARKS = 150
_MARKERS = {
    PASS: (charts.BLUE, "^"),
    CLOSE: (charts.ORANGE, "o"),
    FAIL: (charts.RED, "v"),
    "estimate": (charts.BLUE, "o"),
}


def _scores_table(format: str = "") -> TableSpec:
    """Declare the table of scores, with one format for all figures on the scores' scale."""
    return TableSpec(
        "table",
        "Scores",
        [
            tables.count("n", "n"),
            tables.number("mean", format=format),
            tables.number("sem", "Own SEM", format),
            tables.estimate("estimate", format=format, interval="band"),
            tables.count("rank"),
            tables.text("decision"),
            tables.text("decision_*", "Decision at {name}"),
        ],
        note="SEM is the standard error of measurement.",
        others="text",  # the objects' names
    )


SCORES_TABLE = _scores_table()
DECISIONS_TABLE = TableSpec(
    "decisions",
    "Decisions at each cut",
    [
        tables.number("cut", format=".15g"),
        tables.number("consistency", format=".3f"),
        tables.number("kappa", format=".3f"),
        tables.number("accuracy", format=".3f"),
        tables.number("false_pass", format=".3f"),
        tables.number("false_fail", format=".3f"),
        tables.count("n_pass", "Pass"),
        tables.count("n_too_close", "Too close"),
        tables.count("n_fail", "Fail"),
    ],
)


def decision_column(cut: float, cuts: Sequence[float]) -> str:
    """Return the name of the column that holds the verdicts at one of the cuts."""
    return "decision" if len(cuts) == 1 else f"decision_{cut}".removesuffix(".0")


def _noun(scenario: Scenario) -> str:
    """Return the word for one object."""
    facets = scenario.lattice.primaries(scenario.measured)
    return facets[0] if len(facets) == 1 else f"{' x '.join(facets)} combination"


def _random_facets(scenario: Scenario) -> str:
    """Name the facets that are sampled, as in 'coders and docs'."""
    return join(plural_of(facet) for facet in scenario.sizes if facet not in scenario.fixed)


def _cut(cut: float) -> str:
    return f"{cut:.4g}" if abs(cut) < 1 else f"{cut:.6g}"


def _names(index: pd.Index) -> list[str]:
    if index.nlevels == 1:
        return [str(key) for key in index]
    return [", ".join(map(str, key)) for key in index]


def _standard(scenario: Scenario) -> str:
    """Say what `given` does to the bands, if it was asked for."""
    facets = join(map(plural_of, scenario.lattice.ordered(scenario.given - scenario.fixed)))
    if not facets:
        return ""
    return f" The bands take these {facets} as the standard, and do not allow for others being higher or lower overall."


def _lead(scenario: Scenario, score: str, ranked: pd.DataFrame, has_signal: bool) -> str:
    """Give the range of the estimates, and the reach of a typical band."""
    noun = _noun(scenario)
    objects = count(len(ranked), noun)
    ends = ranked.iloc[[0, -1]]
    format = decimals(ends["estimate"], 3)
    if not has_signal and ranked["rank"].max() == 1:
        shared = f"{ends['estimate'].iloc[0]:{format}}"
        return f"These data show no real differences among the {objects}: each has the same best estimate, {shared}."
    names = _names(ends.index)
    if ends.index.nlevels == 1:
        names = [named(noun, name) for name in names]
    top, bottom = (f"{value:z{format}} ({name})" for value, name in zip(ends["estimate"], names, strict=True))
    text = f"For the {objects}, the best estimate of the true {score} runs from {bottom} to {top}."
    if strata := scenario.lattice.ordered(scenario.within):
        text += f" Differences between {join(map(plural_of, strata))} are left out of these estimates."
    if scenario.confidence is not None:
        reach = figure(((ranked["high"] - ranked["low"]) / 2).median(), 2)
        text += f" A typical {level(scenario.confidence)} band reaches {reach} either side of its middle."
        text += _standard(scenario)
    return text


def _with_verb(number: float, for_one: str, for_others: str) -> str:
    return f"{number:,.0f} {for_one if number == 1 else for_others}"


def _at_cut(scenario: Scenario, cut: float, row: pd.Series) -> str:
    """Put a row of the table of decisions into words."""
    if scenario.confidence is None:
        counts = [_with_verb(row["n_pass"], "passes", "pass"), _with_verb(row["n_fail"], "fails", "fail")]
    else:
        counts = [
            _with_verb(row["n_pass"], "clearly passes", "clearly pass"),
            _with_verb(row["n_fail"], "clearly fails", "clearly fail"),
            _with_verb(row["n_too_close"], "is too close to call", "are too close to call"),
        ]
    text = f"At a cut of {_cut(cut)}, {join(counts)}."
    if np.isnan(row["consistency"]):
        return text
    return (
        f"{text} If plain means decide, {row['consistency']:.0%} would get the same result with other "
        f"{_random_facets(scenario)}; {row['false_pass']:.1%} of all {plural(_noun(scenario))} pass wrongly and "
        f"{row['false_fail']:.1%} fail wrongly."
    )


def _objects_exhibit(
    caption: str, view: TableView, shown: pd.DataFrame, among: pd.DataFrame, cuts: Sequence[float]
) -> Exhibit:
    """Show some objects of the table in `view`. `among` has all the rows that they were picked from."""
    columns = [words(str(facet), shown.index.get_level_values(place)) for place, facet in enumerate(shown.index.names)]
    columns += replace(view, frame=shown).columns(["rank", "estimate", "mean", "sem", "n"])
    columns += [words(f"At {_cut(cut)}", shown[decision_column(cut, cuts)]) for cut in cuts[:_MOST_CUTS]]
    whole = among.copy if len(shown) < len(among) else None
    return Exhibit(caption, columns, name=SCORES_TABLE.name, whole=whole, total_rows=len(among))


def _highest_and_lowest(scenario: Scenario, view: TableView, ranked: pd.DataFrame, cuts: Sequence[float]) -> Exhibit:
    noun = _noun(scenario)
    shown = ranked.iloc[charts.ends(pd.RangeIndex(len(ranked)), _MOST_ROWS)]
    is_whole = len(shown) == len(ranked)
    caption = f"Each {noun}, highest first" if is_whole else f"The highest and the lowest {plural(noun)}"
    sizes = scenario.model.sizes
    luck = ""
    if sizes and not sizes.balanced:
        luck = f"allows for the {_random_facets(scenario)} that each {noun} got, and "
    strata = scenario.lattice.primaries(ranked_within(scenario))
    ranks = f" Ranks are within each {join(strata)}." if strata else ""
    footnote = (
        f"The estimate {luck}moves a mean toward the average as far as it is likely to be luck. Own SEM is the "
        f"standard error of the mean, from that {noun}'s scores alone.{ranks} Bands are not moved toward the "
        f"average. They are for absolute scores: two {plural(noun)} whose bands overlap may still differ."
    )
    return replace(_objects_exhibit(caption, view, shown, ranked, cuts), footnote=footnote, shows_ends=True)


def _too_close(view: TableView, cut: float) -> list[Exhibit]:
    """Show the objects that lie closest to the only cut, if there are any that are too close to call."""
    close = view.frame[view.frame["decision"] == CLOSE]
    if close.empty:
        return []
    order = np.argsort((close["estimate"] - cut).abs().to_numpy(), kind="stable")
    caption = f"Too close to call at {_cut(cut)}, closest first"
    return [_objects_exhibit(caption, view, close.iloc[order[:_MOST_CLOSE]], close, [cut])]


def _decisions_exhibit(decisions: pd.DataFrame) -> Exhibit:
    columns = [words(DECISIONS_TABLE.heading("cut"), map(_cut, decisions.index))]
    columns += TableView(DECISIONS_TABLE, decisions).columns(decisions.columns)
    footnote = (
        "Consistency is the share whose plain mean would fall on the same side again, and kappa is that beyond chance. "
        "Accuracy is the share on their true side. The three counts come from the bands."
    )
    return Exhibit(DECISIONS_TABLE.caption, columns, footnote=footnote)


def _caterpillar(scenario: Scenario, score: str, ranked: pd.DataFrame, cuts: Sequence[float]) -> Chart:
    """Draw the estimates and bands, highest at the top. Of many objects, some are drawn at even steps."""
    noun = _noun(scenario)
    places = np.unique(np.linspace(0, len(ranked) - 1, _MOST_MARKS).round().astype(int))
    shown = ranked.iloc[places]
    is_named = len(ranked) <= _MOST_NAMED_MARKS
    y = places if is_named else places + 1  # without names, the axis counts from 1
    size = 5 if is_named else 2.5
    kinds = shown["decision"].to_numpy() if len(cuts) == 1 else np.full(len(shown), "estimate")

    def draw(ax: Any) -> None:
        handles = {}
        for kind, (colour, marker) in _MARKERS.items():
            is_kind = kinds == kind
            if is_kind.any():
                part = shown[is_kind]
                ax.hlines(y[is_kind], part["low"], part["high"], color=colour, linewidth=size / 4, alpha=0.55)
                handles[kind] = ax.plot(part["estimate"], y[is_kind], marker, color=colour, markersize=size)[0]
        means = ax.plot(shown["mean"], y, "x", color="#4b5563", markersize=size, markeredgewidth=size / 5)
        handles["plain mean"] = means[0]
        for cut in cuts:
            handles["cut"] = ax.axvline(cut, color="black", linestyle="--", linewidth=1)
        if is_named:
            ax.set_yticks(y, [charts.safe(name) for name in _names(shown.index)], fontsize=9)
            ax.set_ylim(len(shown) - 0.4 + min(1.6, 0.2 * len(shown)), -0.6)  # with room for the legend
            placement = {"loc": "lower center", "ncols": len(handles), "columnspacing": 1, "handletextpad": 0.4}
        else:
            drawn = f" ({len(shown)} of {len(ranked):,} drawn)" if len(shown) < len(ranked) else ""
            ax.set_ylim(1.02 * len(ranked), -0.02 * len(ranked))
            ax.set_ylabel(charts.safe(f"{plural(noun)}, highest first", 36) + drawn)
            ax.yaxis.set_major_formatter("{x:,.0f}")
            placement = {"loc": "lower right"}
        band = f", with {level(scenario.confidence)} band" if scenario.confidence else ""
        ax.set_xlabel(f"Estimate of {charts.safe(score)}{band}")
        ax.grid(axis="x", color=GRID)
        ax.legend(list(handles.values()), list(handles), fontsize=9, **placement)

    height = max(3, 1.2 + 0.22 * len(shown)) if is_named else 5
    return Chart("scores", f"The score of each {noun}", draw, height)


def section(scenario: Scenario, score: str, table: pd.DataFrame, decisions: pd.DataFrame, has_signal: bool) -> Section:
    """`score` names what is scored, and `has_signal` says whether the objects' variance is estimated as above 0."""
    cuts = list(decisions.index)
    if ranked_within(scenario):
        ranked = table.sort_values("estimate", kind="stable")[::-1]
    else:
        ranked = table.sort_values("rank", kind="stable")
    answer = [Paragraph(_lead(scenario, score, ranked, has_signal), is_lead=True)]
    answer += [Paragraph(_at_cut(scenario, cut, decisions.loc[cut])) for cut in cuts[:_MOST_CUTS]]

    format = decimals(table[["mean", "low", "high"]].abs().max(), 3)
    view = TableView(_scores_table(format), table, confidence=scenario.confidence)
    details: list[Block] = [_highest_and_lowest(scenario, view, ranked, cuts)]
    details.append(_caterpillar(scenario, score, ranked, cuts))
    if cuts:
        details.append(_decisions_exhibit(decisions))
    if len(cuts) == 1 and len(table) > _MOST_ROWS:
        details += _too_close(view, cuts[0])
    return Section("Scores", answer, details)


def notes(
    scenario: Scenario,
    table: pd.DataFrame,
    *,
    has_signal: bool,
    unlinked: Mapping[str, int],
    overturned: Mapping[float, int],
) -> list[Note]:
    """Return the notes on a table of scores.

    `unlinked` has the number of groups of objects that share no level, by facet. `overturned` has the number of
    verdicts that are not the plain mean's, by cut.
    """
    noun = _noun(scenario)
    objects = plural(noun)
    made = []
    if not has_signal:
        message = (
            f"The variance between {objects} is estimated as 0, so the estimates and ranks cannot tell them apart. "
            "That does not show that they are equal."
        )
        made.append(Note("no_signal", message, warning=True))
    if scenario.measured in scenario.lattice.dropped:
        message = (
            f"The effect of each {noun} was dropped from the model, so the estimates and bands leave it out. "
            "Keep it, or the bands may be far too narrow."
        )
        made.append(Note("object_dropped", message, warning=True))
    if blank := int(table["sem"].isna().sum()):
        message = (
            f"The own SEM is blank for {count(blank, noun)} with too few {_random_facets(scenario)} to show it. "
            "Estimates and bands do not need it."
        )
        made.append(Note("no_own_error", message))
    for facet, groups in unlinked.items():
        message = (
            f"The {objects} fall into {groups:,} groups that share no {spoken(facet)}. Estimates compare the groups "
            f"fairly only if {objects} were given to {plural_of(facet)} at random."
        )
        made.append(Note("unlinked_scores", message, warning=True))
    for cut, number in list(overturned.items())[:_MOST_CUTS]:
        if number:
            message = (
                f"At the cut of {_cut(cut)}, the decision on {count(number, noun)} is not the plain mean's. "
                "If your rule is about the mean, compare that column with the cut."
            )
            made.append(Note("mean_disagrees", message))
    return made


def method(scenario: Scenario, score: str, cuts: Sequence[float]) -> Method:
    text = (
        f"The analysis had {sampling(scenario)}. "
        f"We estimated each {_noun(scenario)}'s true {score} (its universe score) by "
        "best linear unbiased prediction (Henderson, 1975), and its conditional standard error from its own scores "
        "(Brennan, 1998)."
    )
    if scenario.confidence:
        text += (
            f" The {level(scenario.confidence)} bands are confidence intervals about the unshrunk adjusted means, and "
            f"allow for the uncertainty of the components and for any ends of the scale.{_standard(scenario)}"
        )
    if cuts:
        listed = join((f"{cut:.12g}" for cut in cuts), "or", MOST_NAMED)
        close = ", and was too close to call if its band held the cut" if scenario.confidence else ""
        text += f" An estimate passed at or above a cut of {listed}{close}."
        text += " Decision consistency and accuracy follow a beta model of universe scores (Livingston & Lewis, 1995)."
    return Method(text)
