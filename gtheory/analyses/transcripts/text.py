"""The tables, prose and notes of agreement on transcripts."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from gtheory.analyses.transcripts.sources import has_consonants
from gtheory.analyses.transcripts.strings import Strings
from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, join, level, quote, with_interval
from gtheory.render.document import Block, Paragraph, Section
from gtheory.render.methods import Method
from gtheory.render.tables import TableView

_KINDS = {"swapped": "swapped", "left_out": "left out", "put_in": "put in"}
COEFFICIENTS_TABLE = TableSpec(
    "coefficients",
    "Agreement on transcripts",
    [
        tables.text("granularity"),
        tables.estimate("agreement", "Point-to-point", ".3f", ("agreement_low", "agreement_high")),
        tables.estimate("alpha", "Alpha", ".3f", ("alpha_low", "alpha_high")),
        tables.number("chance", format=".3f"),
        tables.count("units"),
        tables.count("items"),
    ],
    note="Chance is the agreement of transcripts of different items, aligned in the same way. Alpha allows for it.",
)
PAIRS_TABLE = TableSpec(
    "pairs",
    "Edits between coders",
    [
        tables.text("coder_a", "Coder A"),
        tables.text("coder_b", "Coder B"),
        tables.count("edits"),
        tables.count("units_a", "Units of A"),
        tables.count("units_b", "Units of B"),
        tables.number("rate", format=".3f"),
    ],
    note="The rate is the edits over the mean of the two lengths.",
)
CONFUSIONS_TABLE = TableSpec(
    "confusions",
    "What is swapped, left out and put in",
    [
        tables.text("granularity"),
        tables.text("kind", words=_KINDS),
        tables.text("usual"),
        tables.text("written"),
        tables.count("count", "Times"),
        tables.number("share", format=".1%"),
        tables.text("coder", "Most by"),
        tables.count("by_coder", "Their times"),
    ],
    note="∅ is a gap. Usual is what most coders wrote there or, in a tie, the commoner symbol. It need not be right.",
)
CONSONANTS_TABLE = TableSpec(
    "consonants",
    "Agreement on each intended consonant, hardest first",
    [
        tables.text("consonant"),
        tables.text("granularity"),
        tables.estimate("agreement", format=".3f"),
        tables.count("tokens"),
        tables.text("hard", "Shown to be hard"),
    ],
)
CODERS_TABLE = TableSpec(
    "coders",
    "Each coder against the others",
    [
        tables.text("coder"),
        tables.count("items"),
        tables.count("units"),
        *(tables.number(name, format=".1%") for name in ("agreement", *_KINDS)),
    ],
)
COSTS_TABLE = TableSpec(
    "costs",
    "What case and punctuation cost",
    [
        tables.text("ignored"),
        tables.count("edits"),
        tables.number("rate", format=".3f"),
        tables.number("saved", "Edits saved", ".1%"),
    ],
)
UNITS_TABLE = TableSpec(
    "units",
    "Aligned units",
    [tables.count("unit"), *map(tables.text, ("item", "coder", "granularity", "target", "symbol"))],
    others="text",
)
FINAL_TABLE = TableSpec(
    "final",
    "Agreed transcripts",
    [
        tables.text("item"),
        tables.text("text"),
        tables.count("coders"),
        tables.number("agreement", format=".3f"),
        tables.count("ties"),
    ],
    note="A tie follows the item's most central transcript. Between two coders that is an arbitrary choice.",
)
_MOST_ROWS = 10
_IPA_LETTER = re.compile("[\u0250-\u02b8ˈː]")


def unit_notes(data: Strings) -> list[Note]:
    """Warn if words are compared where most transcripts are in IPA, or have no spaces."""
    if data.unit != "word":
        return []
    unsuited = sum(len(text.split()) == 1 or _IPA_LETTER.search(text) is not None for text in data.texts)
    if unsuited <= len(data.texts) / 2:
        return []
    message = (
        "Most transcripts are in IPA or have no spaces, and whole words are compared: one wrong letter fails a word. "
        'To compare their parts, give `unit="phone"` for IPA, or `unit="character"`.'
    )
    return [Note("whole_words", message, warning=True)]


def _agreement(row: pd.Series, unit: str, confidence: float | None) -> str:
    opening = {"broad": "In broad transcription, two", "narrow": "With the diacritics, two"}.get(row["granularity"])
    share = with_interval(row["agreement"], row["agreement_low"], row["agreement_high"], confidence, ".1%")
    agree = f"{opening or 'Two'} coders agree on {share} of {unit}s"
    if pd.isna(row["alpha"]):
        return f"{agree}. Alpha needs items that differ, and is undefined."
    alpha = with_interval(row["alpha"], row["alpha_low"], row["alpha_high"], confidence, ".2f")
    return f"{agree}, and alpha is {alpha}."


def _commonest(confusions: pd.DataFrame) -> str:
    parts = []
    for row in confusions.head(3).to_dict("records"):
        usual = quote(row["usual"])
        written = quote(row["written"])
        ways = {"swapped": f"{written} for {usual}", "left_out": f"{usual} left out", "put_in": f"{written} put in"}
        parts.append(f"{ways[row['kind']]} ({count(row['count'], 'time')})")
    return f"The commonest differences are {join(parts)}." if len(parts) > 1 else f"They differ by {parts[0]}."


def costs_sentence(costs: pd.DataFrame, ignore: Sequence[str]) -> str:
    """Say what case and punctuation cost, or nothing if they cost nothing."""
    saved = costs.set_index("ignored")["saved"]
    sentences = []
    for name in ("case", "punctuation"):
        if name in ignore and saved[name] > 0:
            sentences.append(f"Ignoring {name}, as asked, removes {saved[name]:.1%} of the edits as typed.")
        elif saved[name] > 0:
            sentences.append(f'Counting {name} makes {saved[name]:.1%} of the edits; `ignore="{name}"` sets it aside.')
    return " ".join(sentences)


def _shown(spec: TableSpec, table: pd.DataFrame, confidence: float | None = None) -> list[Block]:
    remarks = []
    if len(table) > _MOST_ROWS:
        remarks.append(f'These are {_MOST_ROWS} rows of {len(table):,}; the table "{spec.name}" has them all.')
    return [*TableView(spec, table.head(_MOST_ROWS), confidence=confidence, remarks=remarks).exhibits()]


def section(
    data: Strings, results: Mapping[str, pd.DataFrame], ignore: Sequence[str], confidence: float | None
) -> Section:
    """Give the agreement, the commonest differences and what case and punctuation cost, then the tables."""
    coefficients = results["coefficients"]
    lead = " ".join(_agreement(row, data.unit, confidence) for _, row in coefficients.iterrows())
    reference = "its target" if data.targets else "the most central one of its item"
    basis = (
        f"This rests on {count(coefficients['items'].iloc[0], 'item')} and {count(len(data.coders), 'coder')}. "
        f"Each transcript is aligned to {reference}, and an omission counts as an answer."
    )
    answer: list[Block] = [Paragraph(lead, is_lead=True), Paragraph(basis)]
    details = _shown(COEFFICIENTS_TABLE, coefficients, confidence)
    confusions = results["confusions"]
    confusions = confusions[confusions["granularity"] == data.finest]
    if len(confusions):
        answer.append(Paragraph(_commonest(confusions)))
        details += _shown(CONFUSIONS_TABLE, confusions)
    if len(results["consonants"]):
        details += _shown(CONSONANTS_TABLE, results["consonants"], confidence)
    details += _shown(CODERS_TABLE, results["coders"])
    details += _shown(PAIRS_TABLE, results["pairs"].sort_values("rate", ascending=False, kind="stable"))
    if costs := costs_sentence(results["costs"], ignore):
        answer.append(Paragraph(costs))
        details += _shown(COSTS_TABLE, results["costs"])
    elif data.unit != "phone":
        answer.append(Paragraph("Case and punctuation cost nothing here."))
    final = 'The table "final" has an agreed transcript of each item.'
    if results["final"]["coders"].max() == 2:
        final = 'Two coders cannot outvote each other: where they differ, the table "final" follows one of them.'
    elif tied := results["final"]["ties"].gt(0).sum():
        final += f" In {count(tied, 'item')} the vote was tied somewhere, and a person should listen again."
    answer.append(Paragraph(final))
    return Section("Transcripts", answer, details)


def method(data: Strings, ignore: Sequence[str], confidence: float | None) -> Method:
    reference = "its target" if data.targets else "the most central transcript of its item"
    sentences = [f"We aligned each transcript, {data.unit} by {data.unit}, to {reference}."]
    if data.unit == "phone":
        sentences.append("The alignment was that of least cost (Needleman & Wunsch, 1970).")
        sentences.append("Broad transcriptions were the narrow ones without their diacritics.")
    if ignore:
        sentences.append(f"We ignored {join(ignore)}.")
    sentences.append(
        "Point-to-point agreement counted an omission as an answer. "
        "Alpha (Krippendorff, 2011) took chance from transcripts of different items, aligned in the same way."
    )
    if confidence is not None:
        sentences.append(f"The {level(confidence)} intervals treated items as the sample (Korn & Graubard, 1998).")
    if has_consonants(data):
        sentences.append(
            "A consonant was called hard if its agreement was under that of the others, by one-sided tests at 5% "
            "with Bonferroni's correction (Dunn, 1961)."
        )
    index = "point-to-point agreement and alpha"
    return Method(" ".join(sentences), {"annotators": count(len(data.coders), "coder"), "index": index})
