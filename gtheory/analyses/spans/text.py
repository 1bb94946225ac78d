"""The section on spans: how far coders agree, why they differ, and where."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gtheory.analyses.spans.coefficients import SpanAgreement
from gtheory.analyses.spans.marks import Marks
from gtheory.analyses.spans.units import Units
from gtheory.analyses.spans.unmarked import OtherWay
from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.questions import Answer, Question
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, join, level, quote, quoted, shortened
from gtheory.data.background import NOT_MARKED
from gtheory.design.lattice import Array
from gtheory.render.charts import BLUE, GREEN, ORANGE, PURPLE, safe
from gtheory.render.document import Block, Bullets, Chart, Exhibit, Paragraph, Section
from gtheory.render.methods import Method
from gtheory.render.tables import exhibit

DERIVED_CODER = "derived_coder"

_MOST_ROWS = 12
_MOST_PLACES = 8
_LONGEST_TEXT = 40  # characters
_FEWEST_SPANS = 20  # for a label to be named as the weakest
_NOTABLE_SHARE = 0.2  # of the disagreements
_FEW_DOCS = 20  # a convention
_CROWDED = 3  # times the coders of the median doc; a convention

_COEFFICIENTS = {
    "f1": "F1: same edges and label",
    "f1_unlabelled": "F1: same edges, any label",
    "f1_overlap": "F1: same label, any overlap",
    "u_alpha": "u_alpha (Krippendorff et al. 2016)",
    "binary_u_alpha": "binary u_alpha: marked or not",
    "alpha_2004": "alpha_2004 (as in INCEpTION)",
}
_KINDS = {"missed": "Missed", "boundary": "Edges", "label": "Label", "both": "Both"}
_CAUSES = {
    "missed": "one coder marks a span that the other does not",
    "boundary": "they give a span the same label but other edges",
    "label": "they mark the same span with different labels",
    "both": "their spans overlap, but differ in edges and label",
}
_REMEDIES = {
    "missed": "Say more plainly what counts as a span, and have a second coder look for what the first missed.",
    "boundary": "Add rules for where a span starts and ends.",
    "label": "Sharpen the definitions of the labels that are confused.",
    "both": "Add worked examples of long and nested spans.",
}

_SHARE_COLUMNS = [tables.number(kind, heading, ".0%") for kind, heading in _KINDS.items()]
_EDGE_COLUMNS = [tables.number("start", format=".15g"), tables.number("end", format=".15g")]

COEFFICIENTS_TABLE = TableSpec(
    "coefficients",
    "Agreement on spans",
    [
        tables.text("coefficient", words=_COEFFICIENTS),
        tables.estimate("estimate", format=".3f"),
        tables.number("std_error", "Standard error"),
    ],
)
DISAGREEMENTS_TABLE = TableSpec(
    "disagreements",
    "Disagreements between two coders",
    [tables.text("kind", words=_CAUSES), tables.count("count"), tables.number("share", format=".1%")],
)
TOLERANCES_TABLE = TableSpec(
    "tolerances",
    "Agreement, by how close the edges must be",
    [tables.number("tolerance", format=".15g"), tables.number("f1", "F1", ".2f"), *_SHARE_COLUMNS],
    note="Edges within the tolerance count as the same. The percentages are of the disagreements that are left.",
)
CATEGORIES_TABLE = TableSpec(
    "categories",
    "Agreement on spans of each label",
    [
        tables.text("label_", "Label"),
        tables.count("n", "Spans"),
        tables.number("f1", "F1", ".2f"),
        tables.number("alpha_2004", "Alpha of 2004"),
        *_SHARE_COLUMNS,
        tables.text("confused_with"),
    ],
    note="The percentages are of the label's disagreements.",
)
CODERS_TABLE = TableSpec(
    "coders",
    "Agreement of each coder on spans",
    [
        tables.text("coder"),
        tables.count("docs"),
        tables.count("n", "Spans"),
        tables.number("f1", "F1", ".2f"),
        tables.number("ratio", format=".2f"),
        tables.number("overlooked"),
        tables.number("extra"),
        *_SHARE_COLUMNS,
        tables.text("flagged"),
        tables.text("flag", "Marks"),
    ],
    note="Ratio is a coder's spans over the others' in the same docs. The percentages are of their disagreements.",
)
PLACES_TABLE = TableSpec(
    "places",
    "Where the coders differ most",
    [
        tables.text("unit"),
        tables.text("doc"),
        *_EDGE_COLUMNS,
        tables.text("text"),
        tables.count("coders"),
        tables.text("votes", "What the coders did"),
    ],
)
UNITS_TABLE = TableSpec(
    "units",
    "Each coder's label for each unit",
    [
        tables.text("unit"),
        tables.text("doc"),
        tables.text("coder"),
        tables.text("label"),
        *_EDGE_COLUMNS,
        tables.number("own_start", format=".15g"),
        tables.number("own_end", format=".15g"),
    ],
)
FINAL_TABLE = TableSpec(
    "final",
    "Final spans",
    [
        tables.text("doc"),
        *_EDGE_COLUMNS,
        tables.text("label"),
        tables.number("probability"),
        tables.text("source"),
        tables.text("unit"),
        tables.text("text"),
    ],
)


def votes(units: Units, chosen: Array) -> list[str]:
    """Say what the coders did at each of the chosen units, as in 'PER 4-6 (2), LOC 4-5 (1), not marked (1)'."""
    marks = units.marks
    answers: dict[int, Counter[str]] = {unit: Counter() for unit in chosen}
    for span in np.flatnonzero(np.isin(units.unit, chosen)):
        start = marks.as_given(marks.start[span])
        end = marks.as_given(marks.end[span])
        answers[units.unit[span]][f"{marks.labels[marks.label[span]]} {start}-{end}"] += 1
    for unit in chosen:
        answers[unit] += Counter({NOT_MARKED: units.panel[unit] - units.marked[unit]})
    return [", ".join(f"{answer} ({n})" for answer, n in given.most_common()) for given in answers.values()]


def same_span(marks: Marks, noun: str) -> str:
    """Say what counts as the same span, in words that follow 'marks'."""
    if not marks.tolerance:
        return f"just the same {noun}"
    return f"the same {noun}, with edges within {marks.tolerance / marks.steps:.15g},"


def _lead(marks: Marks, coefficients: pd.DataFrame, confidence: float | None) -> str:
    f1 = coefficients.loc["f1"]
    loose = coefficients.at["f1_overlap", "estimate"]
    text = f"When one coder marks a span, another marks {same_span(marks, 'one')} {f1['estimate']:.0%} of the time"
    if confidence and np.isfinite(f1["low"]):
        text += f" (F1, {level(confidence)} interval {f1['low']:.0%} to {f1['high']:.0%})"
    if loose > f1["estimate"] + 0.005:
        text += f", or {loose:.0%} if the edges may differ"
    return text + "."


def _main_causes(disagreements: pd.DataFrame) -> Iterator[tuple[str, str]]:
    shares = disagreements["share"].dropna().sort_values(ascending=False, kind="stable")
    for kind, share in shares.items():
        if share >= min(_NOTABLE_SHARE, shares.max()):
            yield f"In {share:.0%} of disagreements, {_CAUSES[kind]}.", _REMEDIES[kind]


def _weakest_label(categories: pd.DataFrame) -> Iterator[tuple[str, str]]:
    is_common = categories["n"] >= min(_FEWEST_SPANS, categories["n"].max())
    common = categories[is_common].dropna(subset="f1")
    if common["f1"].nunique() < 2:
        return
    weakest = common.iloc[0]
    main_kind = weakest[list(_KINDS)].astype(float).idxmax()
    cause = f"Mostly, {_CAUSES[main_kind]}."
    if pd.notna(weakest["confused_with"]):
        cause += f" It is most often confused with {quote(weakest['confused_with'])}."
    yield f"{quote(common.index[0])} is the weakest label, with an F1 of {weakest['f1']:.2f}.", cause


def _flagged_coders(coders: pd.DataFrame) -> Iterator[tuple[str, str]]:
    for flag, rows in coders[coders["flagged"]].sort_values("f1").groupby("flag"):
        names = join((f"{name} ({ratio:.2g})" for name, ratio in rows["ratio"].items()), most=5)
        advice = "Read some of their docs."
        if flag == "too much":
            advice += " The others may be the ones who miss spans."
        yield f"Marking {flag}, by their spans for each of the others': {names}.", advice


def _exhibits(agreement: SpanAgreement, confidence: float | None) -> list[Exhibit]:
    meaning = (
        "F1 counts spans and does not allow for chance. The alphas do, and weigh spans by their length; two are in use "
        'as "unitizing alpha", so say which you report. The intervals hold for other docs, with these coders.'
    )
    kinds = agreement.disagreements
    is_plain = np.allclose(kinds["share"].fillna(0) * kinds["count"].sum(), kinds["count"])
    weighing = "Counts are over all pairs of coders. In the percentages, a pair counts less in a doc with more coders."
    has_ladder = len(agreement.tolerances) > 1
    return [
        exhibit(
            COEFFICIENTS_TABLE,
            agreement.coefficients,
            ["coefficient", "estimate"],
            footnote=meaning,
            confidence=confidence,
        ),
        exhibit(DISAGREEMENTS_TABLE, kinds, footnote="" if is_plain else weighing),
        *([exhibit(TOLERANCES_TABLE, agreement.tolerances, footnote=TOLERANCES_TABLE.note)] if has_ladder else []),
        exhibit(
            CATEGORIES_TABLE,
            agreement.categories,
            ["label_", "n", "f1", "confused_with", *_KINDS],
            most=_MOST_ROWS,
            caption="Labels, weakest first",
            footnote=CATEGORIES_TABLE.note,
        ),
        exhibit(
            CODERS_TABLE,
            agreement.coders.sort_values(["flagged", "f1"], ascending=[False, True], kind="stable"),
            ["coder", "docs", "n", "f1", "ratio", "flag", *_KINDS],
            most=_MOST_ROWS,
            caption="Coders, flagged and weakest first",
            footnote=CODERS_TABLE.note,
        ),
    ]


def _places(places: pd.DataFrame) -> Exhibit:
    """Show the first places, with long texts shortened."""
    rows = places[["doc", "start", "end"]].copy()
    for name, most in (("text", _LONGEST_TEXT), ("votes", 2 * _LONGEST_TEXT)):
        if name in places:
            rows[name] = [shortened(text, most) for text in places[name].fillna("")]
    shown = exhibit(PLACES_TABLE, rows, rows.columns, most=_MOST_PLACES)
    return replace(shown, whole=places.copy) if shown.whole else shown


def _chart(categories: pd.DataFrame) -> Chart:
    table = categories.dropna(subset="f1").nlargest(_MOST_ROWS, "n").sort_values("f1")
    colours = (BLUE, ORANGE, GREEN, PURPLE)
    hatches = ("", "//", "..", "xx")

    def draw(ax: Any) -> None:
        places = np.arange(len(table))
        left = table["f1"].to_numpy()
        ax.barh(places, 100 * left, color="#DDDDDD", label="The same")
        for (kind, name), colour, hatch in zip(_KINDS.items(), colours, hatches, strict=True):
            part = (table[kind].fillna(0) * (1 - table["f1"])).to_numpy()
            ax.barh(places, 100 * part, left=100 * left, color=colour, hatch=hatch, edgecolor="white", label=name)
            left = left + part
        ax.set_yticks(places, [safe(name, 24) for name in table.index], fontsize=9)
        ax.set(
            xlim=(0, 100), ylim=(len(table) - 0.4, -0.6), xlabel="F1 in percent, and the rest by kind of disagreement"
        )
        ax.legend(fontsize=9, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)

    return Chart("causes", "How each label's spans differ", draw, 1.9 + 0.32 * len(table))


def section(marks: Marks, agreement: SpanAgreement, places: pd.DataFrame, confidence: float | None) -> Section:
    """Say how far the coders agree and why they differ, and show the tables."""
    answer: list[Block] = [Paragraph(_lead(marks, agreement.coefficients, confidence), is_lead=True)]
    points = [
        *_main_causes(agreement.disagreements),
        *_weakest_label(agreement.categories),
        *_flagged_coders(agreement.coders),
    ]
    if points:
        answer.append(Bullets(points))
    details: list[Block] = [_chart(agreement.categories), *_exhibits(agreement, confidence)]
    if len(places):
        details.append(_places(places))
    shared = int((marks.panel > 1).sum())
    context = (
        f"{count(len(marks.coders), 'coder')} marked {count(len(marks.doc), 'span')}, and {count(shared, 'doc')} "
        'had two coders or more. The table "final" has the spans to ship, and "units" suits other analyses.'
    )
    return Section("Spans", answer, details, [Paragraph(context)])


def method(marks: Marks, confidence: float | None, given: Mapping[str, Any]) -> Method:
    """Describe the method. `given` holds the options, as the JSON records them."""
    text = (
        "Agreement on spans was measured by F1 (Hripcsak & Rothschild, 2005), "
        "pooled over all pairs of coders who read a document, with each "
        "pair among m coders weighted by 1 / (m - 1), and by the "
        "two unitizing alphas (Krippendorff, 2004; Krippendorff, Mathet, Bouvry & Widlöcher, 2016)."
    )
    if marks.tolerance:
        text += f" Edges within {given['tolerance']:.15g} of each other counted as the same, "
        text += "in F1 and in the alphas' observed disagreement."
    if given.get("empty"):
        verb = "to have read it" if given["empty"] == "none" else "not to have read it"
        has_absent = given["empty"] == "none" and (marks.panel < len(marks.coders)).any()
        who = "who left their copy of a document empty" if has_absent else "with no span in a document"
        text += f" A coder {who} was taken {verb}."
    sides = {"lengths": "the documents' lengths", "seen": "who read which document", "decisions": "adjudicated spans"}
    if used := [meaning for key, meaning in sides.items() if given.get(key)]:
        text += f" Separate tables gave {join(used)}."
    if confidence:
        text += f" The {level(confidence)} intervals are from a jackknife over documents (Tukey, 1958)."
    return Method(text, {"annotators": count(len(marks.coders), "coder"), "index": "pairwise F1 and unitizing alpha"})


def notes(marks: Marks, clashes: int, same_label: int) -> list[Note]:
    """Note the limits. `clashes` spans overlap one of their coder's, `same_label` of them with its label."""
    single = int((marks.panel == 1).sum())
    shared = int((marks.panel > 1).sum())
    notes = []
    if single:
        notes.append(Note("single_readings", f"Left out of the agreement: {count(single, 'doc')} that one coder read."))
    if clashes:
        message = (
            f"A coder's span overlaps an earlier one of their own {count(clashes, 'time')}. The alphas cannot take "
            f"that, so u_alpha leaves out those {clashes:,} spans, and alpha_2004 the {same_label:,} where both have "
            "one label. All else counts them."
        )
        notes.append(Note("own_overlaps", message))
    if shared < _FEW_DOCS:
        state = "are rough" if shared > 1 else "cannot be given"
        notes.append(Note("few_docs", f"Intervals are over the docs, and with {count(shared, 'doc')} they {state}."))
    return notes + _crowded_docs(marks)


def _crowded_docs(marks: Marks) -> list[Note]:
    """Name the docs that far more coders read than the rest."""
    docs = pd.DataFrame({"coders": marks.panel, "spans": np.bincount(marks.doc, minlength=len(marks.docs))}, marks.docs)
    docs = docs[docs["coders"] > 1]
    usual = docs["coders"].quantile(0.5, interpolation="lower")
    crowded = docs[docs["coders"] >= _CROWDED * usual].sort_values("coders", ascending=False, kind="stable")
    if crowded.empty:
        return []
    share = crowded["spans"].sum() / docs["spans"].sum()
    names = join((f"{quote(str(doc))} ({coders:,})" for doc, coders in crowded["coders"].items()), most=3)
    message = (
        f"A typical doc has {count(usual, 'coder')}, but far more read {names}. Each span counts once, however many "
        f"coders it is compared with, so such docs have {share:.0%} of the weight in "
        "F1. Leave out screening or training texts with `exclude`."
    )
    return [Note("crowded_docs", message)]


def derived_question(column: str, derived: Sequence[tuple[str, float, float]]) -> Question:
    """Ask about coders who seem derived from the others. Each comes with F1 as it is, and without them."""
    answers = [
        Answer(f"{quote(name)} is no independent coder", {"exclude": {column: [name]}}, without)
        for name, _, without in derived
    ]
    answers.append(Answer("all worked on their own", {"accept": [DERIVED_CODER]}, derived[0][1]))
    names = quoted((name for name, _, _ in derived), "or")
    doubt = f"The spans of {names} look like a merged version or a copy of other coders' spans, which raises F1."
    return Question(DERIVED_CODER, f"{doubt} Did all the coders work on their own?", answers)


def unmarked_question(note: Note, other: OtherWay) -> Question:
    """Ask whether the docs without spans were read. `note` says how they were taken."""
    read = "a coder with no span in a doc found nothing to mark"
    unread = "a coder with no span in a doc never read it"
    given, rival, empty = (read, unread, "missing") if note.code == "assumed_seen" else (unread, read, "none")
    answers = [Answer(rival, {"empty": empty}, other.rival), Answer(given, {"accept": [note.code]}, other.given)]
    return Question(note.code, f"{note.message} Were those docs read?", answers)


def conll_notes(dropped: int) -> list[Note]:
    """Warn of the final spans that a CoNLL file lacks."""
    message = f'CoNLL cannot hold overlaps, so it lacks {count(dropped, "span")} of the table "final".'
    return [Note("conll_overlaps", message, warning=True)] if dropped else []
