"""The section on candidates: the verdict, what it concedes, and where each departs from the references."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gtheory.analyses.judges.alt_test import LEAST_ITEMS, Assessment
from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, figure, join, level, quote, quoted
from gtheory.reading.subjects import is_model
from gtheory.render.charts import BLUE, safe
from gtheory.render.columns import show
from gtheory.render.document import Block, Bullets, Chart, Exhibit, Paragraph, Section
from gtheory.render.methods import MOST_NAMED, Method
from gtheory.render.tables import exhibit

_MOST_ROWS = 30
_MOST_NAMES = 20
_MOST_DEPARTURES = 3
_WIDEST_AXIS = 5.0
_WELL_UNDER = 0.8  # a worth at which five labels do the work of four; a convention
_USUAL_EPSILON = 0.2  # the largest that Calderon, Reichart & Dror (2025) advise

CANDIDATES_TABLE = TableSpec(
    "table",
    "Whether each candidate can stand in for a coder",
    [
        tables.text("candidate"),
        tables.number("winning_rate", format=".2f"),
        tables.number("advantage_probability", "Advantage", ".2f"),
        tables.text("passes"),
        tables.estimate("worth", format=".2f", limits=("worth_low", "worth_high")),
        tables.estimate("bias", limits=("bias_low", "bias_high")),
        tables.count("n_items", "Items"),
        tables.count("unusable"),
        tables.text("constant_passes", "A constant answer passes"),
        tables.text("copies", "Copy of"),
    ],
)
TESTS_TABLE = TableSpec(
    "tests",
    "Each candidate against each reference coder",
    [
        tables.text("candidate"),
        tables.text("reference"),
        tables.count("n", "Items"),
        tables.number("won", format=".3f"),
        tables.number("tied", format=".3f"),
        tables.number("lost", format=".3f"),
        tables.number("lead", "Reference's lead", ".3f"),
        tables.p_value(),
        tables.text("matched", "Keeps up", words={"no": ""}),
    ],
    note="The last column allows for the number of tests.",
)
CATEGORIES_TABLE = TableSpec(
    "categories",
    "Use of each label",
    [
        tables.text("candidate"),
        tables.text("category", "Label"),
        tables.number("share", "Its share", ".3f"),
        tables.number("reference_share", "Theirs", ".3f"),
        tables.estimate("difference", "Gap", ".3f"),
        tables.number("agreement", "Agrees", ".2f"),
        tables.text("flagged", "Flag", words={"no": ""}),
    ],
    note="Agrees is how often it gives the label where a reference does.",
)
REFERENCES_TABLE = TableSpec("references", "The reference coders", [tables.text("coder"), tables.count("n", "Labels")])


def _amount(value: float) -> str:
    return "no limit" if np.isinf(value) else show(value, ".2f")


def _is_weak(row: Any) -> bool:
    """Whether a candidate's label is worth well under one of a reference, or is shown to be worth less."""
    return bool(row.worth < _WELL_UNDER or row.worth_high < 1)


def _concession(assessment: Assessment) -> str:
    return f"the reference coders a lead of {100 * assessment.epsilon:g} items in 100"


def _worth(assessment: Assessment, row: Any) -> str:
    if np.isnan(row.worth):
        return "its worth is undefined"
    if row.worth == 0 and not row.worth_high > 0:
        return "its labels are worth 0 of theirs"
    interval = ""
    if assessment.confidence and np.isfinite(row.worth_low):
        upper = "or more" if np.isinf(row.worth_high) else f"to {_amount(row.worth_high)}"
        interval = f" ({level(assessment.confidence)} interval {_amount(row.worth_low)} {upper})"
    if np.isinf(row.worth):
        return f"these data put no upper limit on its worth in reference labels{interval}"
    only = "only " if _is_weak(row) else ""
    return f"one of its labels is worth {only}{_amount(row.worth)} of theirs{interval}"


def _verdict(assessment: Assessment, row: Any) -> str:
    matched = assessment.tests.loc[assessment.tests["candidate"] == row.Index, "matched"]
    tally = f"{matched.sum() or 'none'} of the {len(matched):,} tested"
    allowed = f"allowing {_concession(assessment)}"
    if row.copies:
        copy = f"its labels are a copy of those of {row.copies}, or nearly so"
        return f"{row.Index} does not pass: {copy}. Against the other references, {_worth(assessment, row)}."
    if row.constant_passes:
        cause = f"{allowed}, a constant answer would pass too"
        return f"{row.Index} cannot be passed on these items: {cause}. Allowing for chance, {_worth(assessment, row)}."
    outcome = "passes as a stand-in for one coder" if row.passes else "is not shown to be able to stand in for a coder"
    if row.passes and row.unusable:
        outcome += " where its output is usable"
    link = "but" if row.passes and _is_weak(row) else "and"
    return f"{row.Index} {outcome}: {allowed}, it keeps up with {tally}, {link} {_worth(assessment, row)}."


def _barred(ranked: pd.DataFrame) -> str:
    """Say who cannot pass, whatever their winning rate."""
    text = ""
    easy = ranked.index[ranked["constant_passes"]]
    if len(easy):
        text += f" A constant answer would pass too, so these items cannot pass {join(easy, 'or')}."
    copies = [f"{row.Index} (of {row.copies})" for row in ranked.itertuples() if row.copies]
    if copies:
        text += f" A copy of a reference does not pass: {join(copies)}."
    return text


def _overall(assessment: Assessment, ranked: pd.DataFrame) -> str:
    passed = ranked[ranked["passes"]]
    allowed = f"Allowing {_concession(assessment)}"
    if passed.empty:
        return f"{allowed}, none of the {len(ranked):,} candidates is shown to be able to stand in for a coder."
    verb = "pass as stand-ins" if len(passed) > 1 else "passes as a stand-in"
    text = f"{allowed}, {len(passed):,} of the {len(ranked):,} candidates {verb} for one coder ({join(passed.index)})"
    weak = [f"{row.Index} ({_amount(row.worth)})" for row in passed.itertuples() if _is_weak(row)]
    if weak:
        text += f", but a label from {join(weak, 'or')} is worth less than one of theirs"
    blank = passed.index[passed["unusable"] > 0]
    if len(blank):
        text += f"; unusable outputs of {join(blank)} were left out"
    return text + "."


def _departures(assessment: Assessment, row: Any) -> str:
    """Say how a candidate leans away from the references."""
    own = assessment.categories[assessment.categories["candidate"] == row.Index]
    parts = []
    if row.bias_low > 0 or row.bias_high < 0:
        parts.append(f"It scores {figure(abs(row.bias))} {'higher' if row.bias > 0 else 'lower'} than they do.")
    flagged = own[own["flagged"] & (own["reference_share"] > 0)].sort_values("difference", key=abs, ascending=False)
    uses = [
        f"{'over' if use.difference > 0 else 'under'}uses {quote(use.category)} "
        f"({use.share:.1%} against their {use.reference_share:.1%})"
        for use in flagged.head(_MOST_DEPARTURES).itertuples()
    ]
    if uses:
        parts.append(f"It {join(uses)}.")
    new = own[own["reference_share"] == 0]
    if len(new):
        names = join(map(quote, new["category"]), "or", _MOST_DEPARTURES)
        parts.append(f"It gives {names}, which no reference does on these items ({new['share'].sum():.1%}).")
    if row.unusable:
        parts.append(f"It gave no usable output on {count(row.unusable, 'item')}.")
    return " ".join(parts) or "No steady lean away from the references is shown."


def _explanation(assessment: Assessment) -> str:
    allowed = 100 * assessment.epsilon
    text = (
        "Each reference is left out in turn, and an item is won by whoever is closer to the other references. A "
        f"candidate keeps up if the reference's wins are shown to exceed its own by less than {allowed:g} "
        "in 100 items (`epsilon`), and passes if it keeps up with half of them, unless a constant answer would too or "
        "it copies a reference. A pass does not mean that it is as good, or that it can replace the whole panel."
    )
    if not assessment.table["passes"].all():
        text += " A candidate can also fail for want of items."
    return text


def _candidates(assessment: Assessment, ranked: pd.DataFrame) -> Exhibit:
    columns = ["candidate", "n_items", "winning_rate", "advantage_probability", "passes", "worth"]
    if assessment.labels.is_ordered:
        columns.append("bias")
    footnote = (
        "Winning rate is the share of references that it keeps up with. Advantage is the share of items on which it "
        "wins or ties, so ties flatter it. Worth is the number of reference labels whose mean tells items apart as "
        "well as one of its labels, for items like these and these references. A constant answer is worth 0. Asking "
        "it again does not add that much again."
    )
    shown = ranked.drop(columns=["bias_low", "bias_high"])
    return exhibit(
        CANDIDATES_TABLE, shown, columns, caption="The candidates", footnote=footnote, confidence=assessment.confidence
    )


def _categories(assessment: Assessment) -> Exhibit:
    """Show the labels with the widest gaps, in the table's order."""
    table = assessment.categories
    widest = table.loc[table["difference"].abs().nlargest(_MOST_ROWS).index].sort_index()
    columns = [column.name for column in CATEGORIES_TABLE.columns]
    shown = exhibit(CATEGORIES_TABLE, widest, columns, footnote=CATEGORIES_TABLE.note, confidence=assessment.confidence)
    return replace(shown, whole=table.copy, total_rows=len(table)) if len(widest) < len(table) else shown


def _tests(assessment: Assessment) -> Exhibit:
    return exhibit(
        TESTS_TABLE,
        assessment.tests,
        ["reference", "n", "won", "tied", "lost", "p_value", "matched"],
        most=_MOST_ROWS,
        caption="The candidate against each reference",
        footnote=TESTS_TABLE.note,
    )


def _chart(assessment: Assessment, ranked: pd.DataFrame) -> Chart:
    shown = ranked.head(_MOST_ROWS)
    values = shown[["worth", "worth_low", "worth_high"]].to_numpy()
    edge = min(1.15 * values[np.isfinite(values)].max(initial=1.0), _WIDEST_AXIS)
    middle, low, high = np.minimum(values, edge).T
    interval = f", with {level(assessment.confidence)} interval" if assessment.confidence else ""

    def draw(ax: Any) -> None:
        places = np.arange(len(shown))
        is_cut = np.fmax(middle, high) >= edge
        fill = np.where(shown["passes"], BLUE, "#FFFFFF")
        ax.axvline(1, color="black", linestyle="--", linewidth=1)
        ax.hlines(places, low, high, color=BLUE)
        ax.scatter(np.where(middle < edge, middle, np.nan), places, c=fill, edgecolors=BLUE, zorder=3)
        ax.scatter(np.where(is_cut, edge, np.nan), places, c=fill, edgecolors=BLUE, marker=">", zorder=3)
        ax.set_yticks(places, [safe(name, 24) for name in shown.index], fontsize=9)
        ax.set(xlim=(0, 1.03 * edge), ylim=(len(shown) - 0.4, -0.6))
        ax.set_xlabel(f"Worth in reference labels{interval}\nFilled: passes the test. Dashed: as good as a reference")

    return Chart("worth", "What one label of each candidate is worth", draw, 1.5 + 0.28 * len(shown))


def section(assessment: Assessment) -> Section:
    """Give the verdict on each candidate, and show the tables."""
    ranked = assessment.table.sort_values("worth", ascending=False, kind="stable")
    rows = list(ranked.head(_MOST_NAMES).itertuples())
    names = assessment.references.index
    who = f"The references are the {len(names):,} coders not named as candidates: {join(names, most=_MOST_NAMES)}."
    details: list[Block] = [
        Paragraph(_explanation(assessment)),
        _candidates(assessment, ranked),
        _chart(assessment, ranked),
    ]
    if len(ranked) == 1:
        lead = _verdict(assessment, rows[0])
        who = f"{_departures(assessment, rows[0])} {who}"
        details.append(_tests(assessment))
    else:
        lead = _overall(assessment, ranked) + _barred(ranked)
        details.append(Bullets([(_verdict(assessment, row), _departures(assessment, row)) for row in rows]))
    if len(assessment.categories):
        details.append(_categories(assessment))
    return Section("Stand-ins for a coder", [Paragraph(lead, is_lead=True), Paragraph(who)], details)


def method(assessment: Assessment) -> Method:
    """Describe the method."""
    if assessment.labels.is_ordered:
        score = "root mean squared error"
    elif assessment.labels.is_sets:
        score = "the number of labels not shared"
    else:
        score = "the share of matching labels"
    limits = (
        f" Its {level(assessment.confidence)} interval is by a jackknife over items." if assessment.confidence else ""
    )
    return Method(
        f"We tested {join(assessment.table.index, most=MOST_NAMED)} against "
        f"{count(len(assessment.references), 'reference coder')} with the Alternative Annotator Test "
        f"(Calderon, Reichart & Dror, 2025), scoring by {score}, with an epsilon of {assessment.epsilon:g} and the "
        "false discovery rate held to 0.05 (Benjamini & Yekutieli, 2001). No candidate was passed where a constant "
        "answer would pass, or if it copied a reference. Worth is the candidate's ratio of signal to error variance, "
        f"with its bias counted as error, over that of a reference.{limits}"
    )


def _reference_notes(assessment: Assessment) -> Iterator[Note]:
    names = list(assessment.references.index)
    tested = assessment.tests["reference"].value_counts()
    models = [name for name in names if is_model(name, names)]
    if models:
        what = "models" if len(models) > 1 else "a model"
        problem = f"Among the reference coders, {quoted(models)} may by name be {what}."
        advice = "To test against people alone, list every model in `candidates`, or leave it out with `exclude`."
        yield Note("model_as_reference", f"{problem} {advice}", warning=True)
    few = [name for name in names if tested.get(name, 0) < len(assessment.table)]
    if few:
        problem = f"Not tested against a candidate with which they share fewer than {LEAST_ITEMS} items: {join(few)}."
        yield Note("untested_references", f"{problem} Their labels still count when others are tested, and in worth.")
    fewest = assessment.tests["candidate"].value_counts().min()
    if fewest < 3:
        problem = f"A verdict rests on only {count(fewest, 'reference coder')}, so matching one is a pass."
        yield Note("few_references", f"{problem} Use three or more if you can.", warning=True)


def _candidate_notes(assessment: Assessment) -> Iterator[Note]:
    table = assessment.table
    n_items = assessment.labels.items.size
    short = table[table["n_items"] < n_items]
    if len(short):
        used = join(f"{row.n_items:,} for {row.Index}" for row in short.itertuples())
        problem = "Only items with a label from the candidate and from two references count"
        yield Note("items_left_out", f"{problem}: of {n_items:,}, that is {used}.")
    blank = table[table["unusable"] > 0]
    if len(blank):
        counts = join(f"{count(row.unusable, 'item')} for {row.Index}" for row in blank.itertuples())
        advice = "They were left out, which flatters a candidate that fails on the hard items."
        yield Note("unusable_outputs", f"There was no usable output on {counts}. {advice}", warning=True)
    close = table.index[np.isinf(table["worth"])]
    if len(close):
        problem = f"No error of its own can be seen in {join(close)}, so its worth has no limit."
        advice = "That can be chance. Check that it was not made from the references' labels, nor shown to them."
        yield Note("unbounded_worth", f"{problem} {advice}", warning=True)
    exact = table.index[assessment.kappas == 1]
    if len(exact):
        problem = (
            f"The references never differ on the items of {join(exact)}, so worth says little and has no interval."
        )
        yield Note("references_identical", f"{problem} Check that they worked apart.", warning=True)
    unrelated = table.index[assessment.kappas <= 0]
    if len(unrelated):
        problem = f"On the items of {join(unrelated)}, the references agree no more than by chance."
        advice = "They give no standard to measure worth by. Improve their agreement first."
        yield Note("references_at_chance", f"{problem} {advice}", warning=True)
    for row in table[table["copies"] != ""].itertuples():
        problem = f"{row.Index} repeats the labels of {row.copies}, even where the other references differ."
        advice = "Check that neither saw the other's labels. To test it against the rest, `exclude` that reference."
        yield Note("copy_of_reference", f"{problem} {advice}", warning=True)
    easy = table.index[table["constant_passes"]]
    if len(easy):
        problem = f"Always giving the same answer would pass the test, so it cannot pass {join(easy, 'or')}."
        advice = "Lower `epsilon`, or test on more varied items, with more of the rare labels."
        yield Note("constant_passes", f"{problem} {advice}", warning=True)


def notes(assessment: Assessment) -> Iterator[Note]:
    """Note what weakens the verdicts."""
    yield from _reference_notes(assessment)
    yield from _candidate_notes(assessment)
    if assessment.epsilon > _USUAL_EPSILON:
        problem = f"An `epsilon` of {assessment.epsilon:g} lets a far worse candidate pass."
        yield Note("large_epsilon", f"{problem} The test's authors use {_USUAL_EPSILON} at most.", warning=True)
