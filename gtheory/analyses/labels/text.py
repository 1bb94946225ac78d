"""The tables, section and notes of final labels: how they were made, how sure they are, and what to do next."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gtheory.analyses.diagnose import remedies
from gtheory.analyses.diagnose.outliers import FEWEST_TO_BLAME
from gtheory.analyses.labels.aggregation import FEWEST_PER_CLASS
from gtheory.analyses.labels.calibration import fewest_checks
from gtheory.analyses.labels.labelling import Labelling
from gtheory.core import tables
from gtheory.core.errors import Note
from gtheory.core.tables import TableSpec
from gtheory.core.wording import count, figure, join, level, plural
from gtheory.data.answers import Answers
from gtheory.design.lattice import Array
from gtheory.render.charts import BLUE
from gtheory.render.document import Block, Chart, Exhibit, Paragraph, Section
from gtheory.render.methods import Method
from gtheory.render.tables import exhibit

_MOST_CODERS = 12
_MOST_LABELS = 10
_MOST_QUEUED = 10
_DOUBTFUL = 0.25  # a doubt worth a look; a convention
_ENOUGH = 5  # the labels past which more seldom settle an item; a convention

_METHODS = {
    "majority": "the majority vote",
    "model": "a vote that weighs each {coder} by the labels that they confuse",
    "median": "the median",
    "mean": "the mean",
}
_REASONS = {
    "enough": "a typical {coder} gave {given} labels for each class, which is enough to learn their habits",
    "team": (
        "a typical {coder} gave {given} labels for each class. A small team can mislead it, so it overrules the "
        "majority only where a second, simpler vote agrees"
    ),
    "few_labels": "a typical {coder} gave only {given} labels for each class, and weighing them takes {needed}",
    "small_team": "with three {coders} or fewer, their agreement cannot show whose labels are better",
    "few_coders": "too few {coders} share the items to tell whose labels are better",
    "gold": "it does clearly better on the gold items than the alternative",
    "too_large": "there are too many labels to model each {coder}'s confusions",
    "one_class": "only one label was used",
    "ordered": "the labels have an order",
    "numbers": "the values are numbers on a scale",
}
_OTHER_SOURCES = {"gold": "the gold", "decision": "the adjudicator", "suggestion": "the model's suggestions"}

CODERS_TABLE = TableSpec(
    "coders",
    "Accuracy of each coder",
    [
        tables.text("coder"),
        tables.count("n", "Labels"),
        tables.count("n_checked", "Checked"),
        tables.estimate("accuracy", format=".2f"),
        tables.text("flagged", words={"no": ""}),
        tables.number("agreement", format=".2f"),
        tables.count("n_decided", "Adjudicated"),
        tables.number("overruled", format=".2f"),
    ],
)
QUEUE_TABLE = TableSpec(
    "queue",
    "What to label next, most useful first",
    [tables.text("item"), tables.text("coder"), tables.text("reason")],
    others="text",
)
THRESHOLDS_TABLE = TableSpec(
    "thresholds",
    "Error of the suggestions from each confidence up",
    [
        tables.number("confidence", "From confidence"),
        tables.count("n_checked", "Checked"),
        tables.number("error", format=".3f"),
        tables.number("error_high", "At most", ".3f"),
        tables.count("n_waiting", "Would label"),
        tables.text("passes", words={"no": ""}),
        tables.number("band_accuracy", "Accuracy in this band", ".3f"),
    ],
)
SHARES_TABLE = TableSpec("shares", "Each label's share of each item's votes", [tables.text("item")], others="number")
_BY_LABEL_TABLE = TableSpec(
    "",  # it is shown in the section alone
    "The final labels",
    [tables.text("label"), tables.count("n_items", "Items"), tables.number("mean_probability", format=".2f")],
)


def specs(is_numbers: bool) -> tuple[TableSpec, ...]:
    """Return the result's tables. Its labels are numbers, such as means, or else are shown as they were given."""
    label = tables.number if is_numbers else tables.text
    labels = TableSpec(
        "labels",
        "Final labels",
        [
            tables.text("item"),
            label("label"),
            tables.number("probability"),
            tables.text("source"),
            tables.count("n", "n"),
            tables.number("std_error", "Standard error"),
        ],
        others="text",
    )
    adjudication = TableSpec(
        "adjudication",
        "Items to adjudicate, hardest first",
        [tables.text("item"), tables.text("decision"), tables.text("votes"), label("label_so_far")],
        others="text",
    )
    return labels, CODERS_TABLE, QUEUE_TABLE, THRESHOLDS_TABLE, SHARES_TABLE, adjudication


def _is_doubtful(items: pd.DataFrame) -> pd.Series:
    return items["is_split"] & (items["doubt"] >= _DOUBTFUL)


def reasons(items: pd.DataFrame, has_coder: Array, labels_an_item: float) -> list[str]:
    """Say why each of these items is in the queue."""
    cases = {
        "adjudicate: no trusted coder is left to ask": ~has_coder,
        "unlabelled: the model is not sure enough": items["n"] == 0,
        "contradicted: a confident model disagrees": items["is_contradicted"],
        "adjudicate: many labels, and still split": _is_doubtful(items) & (items["n"] >= max(labels_an_item, _ENOUGH)),
        "tie: the coders split evenly": items["source"] == "tie",
        "single: only one label so far": items["n"] == 1,
        "split: the coders disagree": items["is_split"],
    }
    return np.select(list(cases.values()), list(cases), "agreed: the least certain of those left").tolist()


def _made(labelling: Labelling) -> str:
    choice = labelling.choice
    coder = labelling.ballots.coder
    how = _METHODS[choice.method].format(coder=coder)
    sources = labelling.items["source"].value_counts()
    others = [f"{sources[source]:,} from {name}" for source, name in _OTHER_SOURCES.items() if source in sources]
    text = f"There are final labels for {count(len(labelling.items) - sources.get('unlabelled', 0), 'item')}"
    if others:
        text += f": {join([f'{len(labelling.voted):,} from {how}', *others])}."
    else:
        text += f", from {how}."
    if choice.reason:
        given = figure(labelling.labels_per_class, 2)
        reason = _REASONS[choice.reason].format(coder=coder, coders=plural(coder), given=given, needed=FEWEST_PER_CLASS)
        text += f" That method was chosen because {reason}."
    return text


def _sureness(labelling: Labelling) -> str:
    voted = labelling.voted
    choice = labelling.choice
    coder = labelling.ballots.coder
    if voted.empty:
        return ""
    has_probabilities = voted["probability"].notna().any()
    if labelling.is_numbers and voted["std_error"].notna().any():
        text = f"A typical item's mean has a standard error of {figure(voted['std_error'].median(), 2)}."
        if has_probabilities and not choice.is_calibrated:
            text += f" `probability` is the chance that a further {coder} would give the item's middle score."
        return text
    if not has_probabilities:
        return "With one label for each item, nothing shows how sure they are."
    mean = voted["probability"].mean()
    if choice.is_calibrated:
        return (
            f"About {mean:.0%} of the voted labels should be right: the same vote gets {choice.gold_hits:,} of the "
            f"{labelling.n_gold:,} gold items right, and each probability is calibrated on those."
        )
    return (
        f"On average, {mean:.0%} of further {plural(coder)} would agree with a voted label. That is what each "
        f"probability means. It is not the chance of being right, since {plural(coder)} can err together; for "
        "that, give `gold`."
    )


def _overruling(labelling: Labelling) -> str:
    if labelling.choice.method != "model":
        return ""
    overruled = int(labelling.items["is_outvoted"].sum())
    if not overruled:
        return "The weighted vote overruled no majority."
    return f"The weighted vote overruled the majority on {count(overruled, 'item')}. Adjudication starts there."


def _suggested(labelling: Labelling) -> str:
    if labelling.error_rate is None:
        return ""
    thresholds = labelling.thresholds
    rate = level(labelling.error_rate)
    unlabelled = (labelling.items["source"] == "unlabelled").sum()
    left = f" {unlabelled:,} items have no label yet, and lead the queue." if unlabelled else ""
    if thresholds["passes"].any():
        row = thresholds[thresholds["passes"]].iloc[-1]
        return (
            f"Suggestions are accepted from a confidence of {row['confidence']:.3g}. There the model differed from "
            f"{row['error']:.1%} of {row['n_checked']:,} labels, so its error is under {rate} (95% sure).{left}"
        )
    checked = int(thresholds["n_checked"].max()) if len(thresholds) else 0
    needed = fewest_checks(labelling.error_rate)
    if checked < 2 * needed:
        why = f"That takes at least {needed:,} confident suggestions checked against labels"
        why += f"; there are {checked:,} in all"
    else:
        why = "Label more, or raise `error_rate`"
    return f"No suggestion is accepted: at no confidence is the model's error shown to be under {rate}. {why}.{left}"


def _next_steps(labelling: Labelling) -> Iterator[str]:
    voted = labelling.voted
    doubtful = int(_is_doubtful(voted).sum())
    ties = (voted["source"] == "tie").sum()
    if doubtful:
        tied = f", {ties:,} of them tied" if ties else ""
        yield f"In real doubt: {count(doubtful, 'item')}{tied}."
    if len(voted):
        sheet = "`adjudication` writes a sheet for an adjudicator"
        yield f'The table "queue" lists where more work helps most, and {sheet}.'
    flagged = labelling.coders[labelling.coders["flagged"]].sort_values("accuracy")
    if len(flagged):
        names = join(flagged.index, most=5)
        if labelling.n_gold is not None:
            yield f"Well below the rest on the gold items: {names}."
        elif len(labelling.coders) < FEWEST_TO_BLAME:
            yield f"Differs from the others: {names}. {remedies.brief('small_team')}"
        else:
            yield f"Out of step with the others: {names}."
    if len(labelling.camp):
        yield (
            f"The {plural(labelling.ballots.coder)} form two camps; the smaller is {join(labelling.camp, most=5)}. "
            "Their labels alone cannot show which camp is right, but `gold` can."
        )


def _coders_exhibit(labelling: Labelling) -> Exhibit:
    coder = labelling.ballots.coder
    table = labelling.coders.sort_values(["flagged", "accuracy"], ascending=[False, True], kind="stable")
    headings = {"coder": coder.capitalize(), "n_checked": "On gold"}
    columns = ["coder", "n", "n_checked", "accuracy", "flagged"]
    footnotes = []
    if labelling.n_gold is None:
        headings["accuracy"] = "Agreement"
        columns.remove("n_checked")
        footnotes.append("Agreement is with the label that the item's other labels point to.")
    if "overruled" in table:
        columns += ["n_decided", "overruled"]
        footnotes.append("Adjudicated items are the hard ones, so every share overruled is high.")
    return exhibit(
        CODERS_TABLE.headed(**headings),
        table,
        columns,
        most=_MOST_CODERS,
        caption=f"The {plural(coder)}, weakest first",
        footnote=" ".join(footnotes),
        confidence=labelling.confidence,
    )


def _labels_exhibit(items: pd.DataFrame) -> Exhibit:
    table = items.groupby("label")["probability"].agg(n_items="size", mean_probability="mean")
    table = table.sort_values("n_items", ascending=False)
    footnote = 'The table "labels" has each item, and "shares" graded labels.'
    if len(table) > _MOST_LABELS:
        footnote = f"The {_MOST_LABELS} commonest of {len(table):,} labels. {footnote}"
    columns = ["label", "n_items", "mean_probability"]
    shown = exhibit(_BY_LABEL_TABLE, table, columns, most=_MOST_LABELS, footnote=footnote)
    return replace(shown, total_rows=0)  # there is no table to name for the other rows


def _chart(labelling: Labelling) -> Chart:
    def draw(ax: Any) -> None:
        ax.hist(labelling.voted["probability"].dropna(), np.linspace(0, 1, 21), color=BLUE, edgecolor="white")
        meaning = "the label is right" if labelling.choice.is_calibrated else "a further coder would agree"
        ax.set(xlabel=f"Probability that {meaning}", ylabel="Items", xlim=(0, 1))

    return Chart("probabilities", "How sure the voted labels are", draw)


def section(labelling: Labelling, queue: pd.DataFrame) -> Section:
    leads = (_made(labelling), _sureness(labelling))
    others = (_overruling(labelling), _suggested(labelling), " ".join(_next_steps(labelling)))
    answer = [Paragraph(text, is_lead=True) for text in leads if text]
    answer += [Paragraph(text) for text in others if text]

    details: list[Block] = []
    if not labelling.is_numbers:
        details.append(_labels_exhibit(labelling.items))
    if len(labelling.thresholds):
        columns = labelling.thresholds.columns.drop("band_accuracy")
        caption = "The model's suggestions against the labels"
        details.append(exhibit(THRESHOLDS_TABLE, labelling.thresholds, columns, caption=caption))
    if labelling.coders["accuracy"].notna().any():
        details.append(_coders_exhibit(labelling))
    if len(queue):
        details.append(exhibit(QUEUE_TABLE, queue, queue.columns, most=_MOST_QUEUED, caption="What to label next"))
    details.append(_chart(labelling))
    return Section("Final labels", answer, details)


def method(labelling: Labelling, seed: int) -> Method:
    coder = labelling.ballots.coder
    sources = labelling.items["source"].value_counts()
    if labelling.choice.method == "model":
        text = (
            f"Final labels came from a model of each {coder}'s confusions (Dawid & Skene, 1979), shrunk to the pooled "
            f"ones. It overruled the majority on {count(int(labelling.items['is_outvoted'].sum()), 'item')}."
        )
        if labelling.choice.reason == "team":
            text += " It was followed only where a weighted average (Li, Rubinstein & Cohn, 2019) agreed."
    else:
        text = f"Final labels came from {_METHODS[labelling.choice.method]}."
    if "tie" in sources:
        text += f" Of {count(sources['tie'], 'tie')}, any that the votes left open was settled at random (seed {seed})."
    for source, whose in (("gold", "the gold"), ("decision", "an adjudicator")):
        if source in sources:
            text += f" For {count(sources[source], 'item')}, the label was taken from {whose}."
    if labelling.choice.is_calibrated and labelling.n_gold:
        text += f" Probabilities were calibrated on {count(labelling.n_gold, 'gold item')} by logistic regression."
    if labelling.error_rate is not None:
        text += (
            f" A model's suggestions were accepted where their error was shown to be under {labelling.error_rate:g}, "
            f"which labelled {count(sources.get('suggestion', 0), 'item')}."
        )
    if labelling.confidence:
        measure = "agreement with the others" if labelling.n_gold is None else "accuracy on the gold"
        text += f" Each {coder}'s {measure} has a {level(labelling.confidence)} interval."
    return Method(text)


def _tie_note(ties: int, method: str) -> Note:
    if method == "median":
        rule = "the side nearer the mean or, where that settles nothing, toward the mean of all"
    else:
        rule = "the coders who agree more with others or, where that settles nothing, by a seeded draw"
    message = f'Tied: {count(ties, "item")}, with the source "tie". Each went to {rule}. Have them adjudicated.'
    return Note("ties", message, warning=True)


def notes(labelling: Labelling) -> Iterator[Note]:
    ballots = labelling.ballots
    choice = labelling.choice
    items = labelling.items
    for note in ballots.notes:
        if not (choice.is_classes and note.code == "integers_as_interval"):
            yield note
    if choice.is_classes and ballots.may_be_codes and len(ballots.points) > 2:
        message = 'The whole numbers were taken as classes. If they are steps on a scale, give `scale="ordinal"`.'
        yield Note("numbers_as_classes", message)
    if ties := int((items["source"] == "tie").sum()):
        yield _tie_note(ties, choice.method)
    if single := int(((items["n"] == 1) & (items["source"] == choice.method)).sum()):
        yield Note("single_labels", f"Resting on one coder's word: {count(single, 'item')}.")
    if labelling.n_gold is not None and not choice.is_calibrated and items["probability"].lt(1).any():
        message = f"With only {count(labelling.n_gold, 'gold item')}, the probabilities are not calibrated on them."
        yield Note("little_gold", message, warning=True)
    if choice.method == "mean":
        yield Note("plain_means", "These are plain means. Scores from a G-study also remove the coders' severity.")
    if labelling.error_rate is not None:
        yield Note(
            "suggestions_checked",
            "The check of the suggestions is fair only if the model was not trained on the items that it is checked "
            "on, and the coders did not see its answers. Coders' own slips count against it.",
        )
    if overruled := int(items["is_outvoted"].sum()):
        yield Note(
            "overturned",
            f"On {count(overruled, 'item')} the label is not the one with most votes, because the model trusts some "
            'coders more than others. It can be wrong about them. For the plain vote, give `method="majority"`.',
        )


def sheet_written(items: int, path: str) -> Note:
    message = f'Wrote {count(items, "disputed item")} to {path}. Fill in "decision", and give the file as `decisions`.'
    return Note("adjudication_sheet", message)


def votes_as_decisions(decisions: Answers | None) -> Iterator[Note]:
    """Warn where the decisions are earlier final labels, most of which nobody decided."""
    if decisions is None or not {"probability", "source"} <= set(decisions.table.frame):
        return
    if votes := int(decisions.table.frame["source"].isin([*_METHODS, "tie"]).sum()):
        yield Note(
            "votes_as_decisions",
            f"In `decisions`, an earlier vote is the source of {count(votes, 'label')}. Any decision counts as certain "
            "and overrules newer labels, so keep only the rows that a person checked.",
            warning=True,
        )
