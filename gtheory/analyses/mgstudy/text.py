"""The tables, sections and notes of a multivariate G-study and of its D-study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gtheory.analyses.diagnose.findings import verdict
from gtheory.analyses.dstudy import text as dstudy_text
from gtheory.analyses.dstudy.assumptions import cell_name, describe, purpose, who_meets_whom
from gtheory.analyses.dstudy.ranges import kind_sentence, model_sentence
from gtheory.analyses.dstudy.text import CORRELATIONS_TABLE, PROJECTIONS_TABLE, joined
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.gstudy import text as gstudy_text
from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.tables import TableSpec
from gtheory.core.wording import capital, count, join, level, plural
from gtheory.design.design import Design
from gtheory.design.nouns import count_of, plural_of
from gtheory.models.multivariate import Multivariate
from gtheory.render import caveats
from gtheory.render.caveats import Caveat
from gtheory.render.charts import safe
from gtheory.render.columns import decimals, numbers, sizes, words
from gtheory.render.document import Block, Chart, Exhibit, Paragraph, Section
from gtheory.render.methods import Method
from gtheory.render.tables import TableView, part_of, restyled


def _by_variable(spec: TableSpec) -> TableSpec:
    return replace(spec, columns=[tables.text("variable"), *spec.columns])


COMPONENTS_TABLE = _by_variable(gstudy_text.COMPONENTS_TABLE)
ANOVA_TABLE = _by_variable(gstudy_text.ANOVA_TABLE)
SUMMARY_TABLE = _by_variable(gstudy_text.SUMMARY_TABLE)
COVARIANCES_TABLE = TableSpec(
    "covariances",
    "Variance and covariance components",
    [
        tables.text("effect"),
        tables.text("a", "Variable"),
        tables.text("b", "With"),
        tables.number("covariance"),
        tables.estimate("correlation", format=".3f"),
        tables.text("at_boundary"),
    ],
)

REML_USED = Note("reml_used", "REML was used in place of ANOVA, since it suits such sparse data better.")
NO_COMPOSITE_ROWS = Note(
    "no_raw_data",
    "Single levels and items are examined only where every row has all the variables. Diagnose each variable apart.",
)
_BEYOND_ONE = (
    "A correlation that came out beyond 1 or -1, by sampling error, is given at that boundary. Its interval says "
    "whether it is close to that, or unknown."
)
CORRELATION_BEYOND_ONE = Note("correlation_beyond_one", _BEYOND_ONE)

ALIKE = 0.9  # a convention: universe scores that correlate this much say the same thing
_UNSURE = 0.5  # a convention: a correlation at the boundary whose lower limit is under this shows nothing
_MANY_LEVELS = 15  # a facet with so many may well be what is measured
_MOST_ROWS = 60
_MOST_LABELLED = 12  # variables whose correlations fit into the chart as figures
_COEFFICIENTS = ("dependability", "generalizability")  # in the order shown


def study_notes(by_variable: Mapping[str, Sequence[Note]], improper: Sequence[str]) -> tuple[Note, ...]:
    """Give each of the variables' notes once, naming the variables unless all have it.

    `improper` has the effects whose covariance matrices are not positive definite.
    """
    holders: dict[Note, list[str]] = {}
    for name, own in by_variable.items():
        for note in own:
            holders.setdefault(note, []).append(name)
    notes = [
        note if len(names) == len(by_variable) else replace(note, message=f"{join(names)}: {note.message}")
        for note, names in holders.items()
    ]
    if improper:
        message = (
            f"The estimated variances and correlations of {join(improper)} do not quite fit together (the matrices are "
            f"not positive definite). That happens by chance with small or closely related components. {_BEYOND_ONE}"
        )
        notes.append(Note("not_positive_definite", message))
    return tuple(notes)


def _weights(weights: Mapping[str, float], format: str) -> str:
    return join((f"{weight:{format}} for {name}" for name, weight in weights.items()), most=len(weights))


def weights_note(weights: Mapping[str, float]) -> Note:
    return Note("composite", f"This is about the composite with the weights {_weights(weights, '.3g')}.")


def weights_sentence(weights: Mapping[str, float]) -> str:
    return f"The composite had the weights {_weights(weights, '.6g')}."


def _correlation_chart(pairs: pd.DataFrame, title: str) -> Chart:
    """Draw a lower triangle of correlations."""
    names = list(dict.fromkeys([*pairs["a"], *pairs["b"]]))
    grid = pairs.pivot(index="b", columns="a", values="correlation").reindex(index=names[1:], columns=names[:-1])
    places = np.arange(len(grid))

    def draw(ax: Any) -> None:
        ax.pcolormesh(places, places, grid, cmap="RdBu", vmin=-1, vmax=1, shading="nearest")
        if len(names) <= _MOST_LABELLED:
            for pair in pairs.itertuples():
                star = "*" if pair.at_boundary else ""
                text = "-" if np.isnan(pair.correlation) else f"{pair.correlation:z.2f}{star}"
                colour = "w" if abs(pair.correlation) > 0.6 else "k"
                column = grid.columns.get_loc(pair.a)
                row = grid.index.get_loc(pair.b)
                ax.text(column, row, text, ha="center", va="center", fontsize=9, color=colour)
        ax.set_yticks(places, [safe(name, 20) for name in grid.index], fontsize=9)
        ax.set_xticks(places, [safe(name, 20) for name in grid.columns], fontsize=9, rotation=30, ha="right")
        if pairs["at_boundary"].any():
            ax.set_xlabel("* At the boundary: it came out beyond, by sampling error")
        ax.invert_yaxis()
        ax.spines[:].set_visible(False)

    return Chart("correlations", title, draw, min(1.8 + 0.45 * len(names), 7))


def _named_pairs(pairs: pd.DataFrame) -> str:
    parts = []
    for pair in pairs.itertuples():
        boundary = ", at the boundary" if pair.at_boundary else ""
        parts.append(f"{pair.a} with {pair.b} ({pair.correlation:z.2f}{boundary})")
    return join(parts, most=4)


def _alike(pairs: pd.DataFrame, objects: str, opening: str = "") -> list[Paragraph]:
    """Say which variables cannot be told apart once noise is removed, if any correlation is defined."""
    pairs = pairs.dropna(subset="correlation").sort_values("correlation", ascending=False)
    if pairs.empty:
        return []
    is_unknown = pairs["at_boundary"] & (pairs["low"] < _UNSURE)
    is_same = (pairs["correlation"] >= ALIKE) & ~is_unknown
    is_open = ~is_same & (pairs["high"] >= ALIKE)
    if is_same.any():
        text = f"these rank the {objects} so alike that they can hardly be told apart: {_named_pairs(pairs[is_same])}."
    elif is_open.any():
        text = "no two variables are shown to be the same."
    else:
        text = f"all the variables can be told apart; the closest correlation is {_named_pairs(pairs.head(1))}."
    if is_open.any():
        text += f" The data leave it open whether these differ: {_named_pairs(pairs[is_open])}."
    return [Paragraph(capital(f"{opening}once noise is removed, {text}"), is_lead=True)]


def _pairs_exhibit(spec: TableSpec, caption: str, pairs: pd.DataFrame, confidence: float | None, kind: str) -> Exhibit:
    """Show covariances and correlations. The first column says what they are of, and `kind` which intervals."""
    shown = pairs.head(_MOST_ROWS)
    view = TableView(spec, shown, confidence=confidence)
    columns = view.columns([shown.columns[0], "a", "b"])
    columns += restyled(view, "covariance", format=decimals(shown["covariance"]))
    columns += restyled(view, "correlation", format=".3f")
    remarks = [kind]
    if shown["at_boundary"].any():
        columns.append(words("Note", np.where(shown["at_boundary"], "at the boundary", "")))
        remarks.append(_BEYOND_ONE)
    if shown["correlation"].isna().any():
        remarks.append("A dash means that a variance is not above 0.")
    return part_of(spec, Exhibit(caption, columns, footnote=joined(*remarks)), pairs)


def _linked_levels(design: Design, model: Multivariate) -> dict[str, float]:
    """Return the number of levels of each facet that all variables share."""
    first = model.fits[0].sizes
    return {facet: first.levels(facet) for facet in design.facets if facet in model.linked} if first else {}


def _sharing(design: Design, model: Multivariate) -> str:
    """Say what the variables share, as in '3 variables share 40 items, and each has its own coders'."""
    shared = join(count_of(levels, facet) for facet, levels in _linked_levels(design, model).items())
    text = f"{count(len(model.names), 'variable')} share {shared}"
    if apart := [plural_of(facet) for facet in design.facets if facet not in model.linked]:
        text += f", and each has its own {join(apart)}"
    return text


def _likely_object(levels: Mapping[str, float], components: pd.DataFrame, effects: set[str]) -> str:
    """Return the facet among `effects` that varies most, of those with many levels. It is empty if there is none."""
    percents = components.groupby("effect")["percent"].mean()
    facets = [facet for facet in levels if facet in effects]
    return max(facets, key=lambda facet: (min(levels[facet], _MANY_LEVELS), percents[facet]), default="")


def _variances_exhibit(design: Design, model: Multivariate) -> Exhibit:
    format = decimals(np.concatenate([fit.variances for fit in model.fits]))
    columns = [words(COMPONENTS_TABLE.heading("effect"), model.lattice.labels)]
    columns += [numbers(name, fit.variances, format) for name, fit in zip(model.names, model.fits, strict=True)]
    return Exhibit(f"Variance components of each variable (design: {design})", columns)


def section(design: Design, model: Multivariate, covariances: pd.DataFrame, components: pd.DataFrame) -> Section:
    pairs = covariances[covariances["a"] != covariances["b"]]
    levels = _linked_levels(design, model)
    facet = _likely_object(levels, components, set(pairs["effect"]))
    objects = plural_of(facet)
    of_objects = pairs[pairs["effect"] == facet]
    opening = f"Taking the {objects} as what is measured: " if len(levels) > 2 else ""

    details: list[Block] = [_variances_exhibit(design, model)]
    if len(pairs):
        first = model.fits[0]
        kind = model_sentence(first)
        details.append(_pairs_exhibit(COVARIANCES_TABLE, "Covariance components", pairs, first.confidence, kind))
    if len(of_objects):
        details.append(_correlation_chart(of_objects, f"Correlations between {objects}, without noise"))
    context = (
        f"Design: {design}. {design.describe()} The {_sharing(design, model)}. Method: {model.fits[0].method.upper()}. "
        "The reliability of each variable, and of their total, comes from a D-study."
    )
    return Section("Multivariate G-study", _alike(of_objects, objects, opening), details, [Paragraph(context)])


def method(design: Design, model: Multivariate) -> Method:
    first = model.fits[0]
    how = "from mean squares and mean products (Henderson, 1953, method 1)"
    if first.method == "reml":
        how = "by restricted maximum likelihood (REML), fitted to each variable and to the sum of each two"
    text = (
        f"We applied multivariate generalizability theory (Brennan, 2001) with the design {design}, in which "
        f"{_sharing(design, model)}. Variance and covariance components were estimated {how}."
    )
    if first.confidence is not None:
        seed = f" (seed {first.sampling.seed})" if first.sampling else ""
        text += f" The {level(first.confidence)} intervals of correlations come from inverse Wishart draws of those"
        text += f"{seed}. {model_sentence(first, 'They')}"
    scales = join(dict.fromkeys(fit.kind.scale for fit in model.fits))
    text += f" The variables were {join(model.names, most=len(model.names))}, taken as {scales}."
    text += f" Negative variances were {gstudy_text.NEGATIVE_RULES[first.negative]}."
    return Method(text, {"index": f"variance and covariance components by {first.method.upper()}"})


def _taken_alone(variables: pd.DataFrame) -> str:
    """Group the variables by the verdict on their own dependability, highest first."""
    by_verdict: dict[str, list[str]] = {}
    for row in variables.dropna(subset="dependability").sort_values("dependability")[::-1].itertuples():
        word = verdict(row.dependability, row.dependability_low, row.dependability_high)
        by_verdict.setdefault(word, []).append(f"{row.variable} ({row.dependability:.2f})")
    clauses = [f"{word} for {join(names)}" for word, names in by_verdict.items()]
    return f"Taken alone, dependability is {'; '.join(clauses)}." if clauses else ""


def _reliability(design: Scenario, rows: pd.DataFrame, marks: Mapping[str, Caveat]) -> Paragraph:
    """Give the composite's coefficients, and judge each variable. `rows` has the variables and then the composite."""
    clauses = []
    for name, caveat in marks.items():
        value = dstudy_text.value_of(rows.iloc[-1], name, design.confidence, caveat)
        clauses.append(f"{name} is {value} for {purpose(design, name)}")
    text = f"With {describe(design)}, the composite's {' and '.join(clauses)}{who_meets_whom(design)}."
    return Paragraph(joined(text, caveats.summary(list(marks.values())), _taken_alone(rows.iloc[:-1])), is_lead=True)


def _reliability_exhibit(
    rows: pd.DataFrame, cuts: Sequence[float], design: Scenario, marks: Sequence[Caveat]
) -> Exhibit:
    """Show each variable and the composite in each design, with Phi(lambda) if there is a single cut."""
    view = TableView(PROJECTIONS_TABLE, rows.head(_MOST_ROWS), confidence=design.confidence)
    columns = view.columns(["variable"])
    for name, values in view.frame.filter(regex="^n_").items():
        columns.append(sizes(plural(name.removeprefix("n_")), values))
    columns += view.columns(["weight"])
    columns += restyled(view, "effective_weight", "Effective")
    columns += view.columns(_COEFFICIENTS)
    if len(cuts) == 1:
        columns += restyled(view, "cut_dependability", f"At cut {cuts[0]:g}")
    meaning = "The effective weight is a variable's share of the true variance of the composite."
    caption = "Reliability of each variable and of the composite"
    footnote = joined(meaning, kind_sentence(design), caveats.summary(marks))
    return part_of(PROJECTIONS_TABLE, Exhibit(caption, columns, footnote=footnote), rows)


def _decisions_exhibit(designs: Sequence[Scenario], composite: pd.DataFrame, cuts: Sequence[float]) -> Exhibit:
    """Show the decisions on the composite, whose rows are those of each design at each cut."""
    shown = composite.head(_MOST_ROWS)
    shown_designs = [designs[number - 1] for number in shown["design"]]
    first = [sizes(plural(facet), [design.n[facet] for design in shown_designs]) for facet in designs[0].sizes]
    footnote = "They are for the composite."
    if len(cuts) > 1:
        footnote = joined(footnote, kind_sentence(designs[0]))
        view = TableView(PROJECTIONS_TABLE, shown, confidence=designs[0].confidence)
        first += view.columns(["cut", "cut_dependability"])
    return part_of(PROJECTIONS_TABLE, dstudy_text.decisions_exhibit(shown, first, cuts, footnote), composite)


def dstudy_section(
    designs: Sequence[Scenario],
    rows: pd.DataFrame,
    correlations: pd.DataFrame,
    cuts: Sequence[float],
    marks: Mapping[str, Sequence[Caveat]],
) -> Section:
    """Write the section of a multivariate D-study. Its sentences and its correlations are for the last design.

    For each design, `rows` has the variables and then the composite at each cut. `marks` are the composite's.
    """
    last = designs[-1]
    last_marks = {name: marks[name][-1] for name in _COEFFICIENTS}
    by_variable = rows.drop_duplicates(["design", "variable"])
    answer = [_reliability(last, by_variable[by_variable["design"] == len(designs)], last_marks)]
    answer += dstudy_text.second_range_in_words([last], last_marks.values())
    details: list[Block] = [_reliability_exhibit(by_variable, cuts, last, list(last_marks.values()))]
    keys = dstudy_text.size_columns(pd.DataFrame([design.sizes for design in designs[:_MOST_ROWS]]))
    details += dstudy_text.second_range_exhibit(designs[:_MOST_ROWS], keys, "The composite's reliability")
    if cuts:
        composite = rows.groupby("design").tail(len(cuts))
        answer += dstudy_text.decisions_in_words(last, composite.tail(len(cuts)), cuts)
        details.append(_decisions_exhibit(designs, composite, cuts))

    pairs = correlations[correlations["design"] == len(designs)].sort_values("of", ascending=False, kind="stable")
    if len(pairs):
        universe = pairs[pairs["of"] == "universe"]
        objects = plural(cell_name(last.lattice, last.measured))
        if last.within:
            objects += f" within each {join(last.lattice.ordered(last.within))}"
        answer += _alike(universe, objects)
        details.append(_correlation_chart(universe, "Correlations of universe scores"))
        kind = kind_sentence(last)
        details.append(_pairs_exhibit(CORRELATIONS_TABLE, CORRELATIONS_TABLE.caption, pairs, last.confidence, kind))
    return Section("Multivariate D-study", answer, details)
