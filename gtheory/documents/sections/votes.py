"""What a D-study or a plan of nominal labels says first: how well their majority would repeat."""

from dataclasses import dataclass, replace

import pandas as pd

from gtheory import limits
from gtheory.documents.columns import behind, interval, numbers, sizes
from gtheory.documents.document import Block, Exhibit, Paragraph, Section
from gtheory.wording import count, level, plural

_MOST_ROWS = 60


@dataclass(frozen=True)
class VoteFacts:
    voter: str
    table: pd.DataFrame  # size, and the vote's figures, by rising size; empty where a plan has no design
    is_observed: bool  # the one row is the mean over the objects' own numbers of labels
    confidence: float | None
    target: float
    assurance: float | None
    fewest: int | None  # the smallest panel that reaches the target
    beyond_chance: int | None  # the smallest whose kappa with another panel does
    resampled: int  # the largest panel that needs no model


def repeated(row: pd.Series, confidence: float | None) -> str:
    """'81.2% of the majority labels (95% interval 75.0% to 86.1%)'."""
    text = f"{row['vote']:.1%} of the majority labels"
    if confidence is None or pd.isna(row["vote_low"]):
        return text
    return f"{text} ({level(confidence)} interval {row['vote_low']:.1%} to {row['vote_high']:.1%})"


def from_model(voter: str, resampled: int) -> str:
    return f"Figures for more than {count(resampled, voter)} come from a model of how the labels split."


def _panel(size: int | None, voter: str) -> str:
    return count(size, voter) if size else f"more than {count(limits.VOTE_PANEL, voter)}"


def chance_apart(target: float, size: int | None, voter: str) -> str:
    return f"Some repeat by chance: a kappa of {target:g} between two panels takes {_panel(size, voter)}."


def _lead(facts: VoteFacts) -> str:
    table, voter, said = facts.table, facts.voter, []
    for _, row in table.iloc[[0, -1] if len(table) > 1 else slice(None)].iterrows():
        panel = count(row["size"], voter) + (" on average, as observed" if facts.is_observed else "")
        said.append(f"With {panel}, another panel would repeat {repeated(row, facts.confidence)}.")
    goal = f"be {facts.assurance:.0%} sure of repeating" if facts.assurance else "repeat"
    which = "them" if said else "the majority labels"
    said.append(f"To {goal} {level(facts.target)} of {which} takes {_panel(facts.fewest, voter)}.")
    said.append(chance_apart(facts.target, facts.beyond_chance, voter))
    if max([*table["size"], *(n or limits.VOTE_PANEL for n in (facts.fewest, facts.beyond_chance))]) > facts.resampled:
        said.append(from_model(voter, facts.resampled))
    return " ".join(said)


def _exhibit(facts: VoteFacts) -> Exhibit:
    shown = facts.table.head(_MOST_ROWS)
    columns = [sizes(plural(facts.voter), shown["size"]), numbers("Share repeated", shown["vote"], ".3f")]
    columns += interval(shown["vote_low"], shown["vote_high"], facts.confidence, ".3f")
    columns.append(numbers("Kappa", shown["vote_kappa"], ".3f"))
    rest = f" The {len(shown)} smallest panels are shown." if len(shown) < len(facts.table) else ""
    return Exhibit(
        "Majority labels that another panel would repeat",
        columns,
        None,
        f"Ties are broken at random.{rest}",
        whole=behind(shown, facts.table),
    )


def with_votes(section: Section, facts: VoteFacts | None) -> Section:
    if facts is None:
        return section
    turn = '`plan` sizes the majority with `coefficient="vote"`. What follows is for the mean, or shares of votes.'
    first: list[Block] = [Paragraph(_lead(facts), is_lead=True), Paragraph(turn)]
    table: list[Block] = [_exhibit(facts)] if len(facts.table) > 1 else []
    return replace(section, answer=[*first, *section.answer], details=[*table, *section.details])
