"""Majority votes on a first page: how well they hold, and how many to buy."""

import math
from dataclasses import dataclass

import pandas as pd

from gtheory import limits
from gtheory.documents.document import Chart
from gtheory.documents.findings import GOOD
from gtheory.documents.front.answer import OPEN, Estimate, Help, Use, mark, percent, rise, several
from gtheory.documents.front.chart import growth
from gtheory.wording import capital, count, plural

_DEAR = 3  # times the votes that an item has now, or three votes; a convention


@dataclass(frozen=True)
class Votes:
    now: float  # the mean number for an item
    usual: int  # the median
    majority: Estimate  # kappa between two panels, at the numbers observed
    repeated: float  # the share of majority labels that another panel would repeat
    curve: pd.DataFrame  # that kappa as value, low and high, with repeated and modelled, by the size of the panel
    enough: int | None  # the smallest panel that reaches the mark
    lacking: int  # votes, to bring every item up to that
    tied: int  # items with no single most frequent label


def majority_use(votes: Votes, name: str, things: str) -> list[Use]:
    if votes.usual < 3:  # two votes that differ make no majority
        return []
    evidence = f"A new panel would repeat it on {percent(votes.repeated)} of {things}. Agreement is {votes.majority}."
    return [Use("majority", f"{name} {several(votes.now, 'vote')}", votes.majority, evidence)]


def more_votes(votes: Votes, item: str) -> list[Help]:
    size = min(max(3, votes.usual + 1 + votes.usual % 2), len(votes.curve))
    before, after = votes.majority.value, votes.curve.at[size, "value"]
    action = f"With {size} votes for each {item}, the majority's agreement would go {rise(before, after)}."
    return [Help("There are too few votes to even that out.", action, before, after)] * (before < GOOD)


def to_buy(votes: Votes, single: Estimate, coder: str, item: str, on: str = "", is_curable: bool = False) -> str:
    """`on` is what a coder is given, if not the `item`. `is_curable` says that another change would reach the mark."""
    enough, each, is_used = votes.enough, f"per {on or item}", votes.usual >= 3
    if single.verdict == OPEN and not (is_used and votes.majority.is_good):
        return f"A larger pilot first: too few {plural(on or item)} have several {plural(coder)} to plan on."
    if single.is_good:
        sure = "" if single.low >= GOOD else " probably"
        return (
            f"Nothing more. For new {plural(on or item)} one {coder} each is{sure} enough, with a second on a sample."
        )
    if enough is None:
        return f"Not more votes: even {limits.VOTE_PANEL} {each} would not reach {GOOD}. Make the changes above first."
    reach = f"{count(enough, coder)} {each} should bring the majority to {mark(votes.curve.at[enough, 'value'])}"
    if is_used and votes.majority.is_good:
        if enough >= votes.usual:
            return f"Nothing more. For new {plural(on or item)}, keep to {count(enough, coder)} each."
        return f"Nothing more for these {plural(on or item)}. For new ones, {reach}."
    guess = " That is a projection beyond your data." * (enough > 2 * votes.usual)
    if enough > _DEAR * max(votes.now, 3):
        twice = min(2 * math.ceil(votes.now) + 1, enough)
        return (
            f"Make the changes above first, since votes are dear here: {count(twice, coder)} {each} would bring the "
            f"majority to about {mark(votes.curve.at[twice, 'value'])}, and {GOOD} would take about {enough}."
        )
    less = " A change above could reach the mark for less." * is_curable
    if enough == 3 and votes.usual == 2 and not on:
        return (
            f"A third {coder} for the {count(votes.tied, item)} with tied votes. The majority of three "
            f"should reach {mark(votes.curve.at[3, 'value'])}.{less}"
        )
    more = f"About {votes.lacking:,} more {'readings' if on else 'labels'}" if votes.lacking else "Nothing, or little"
    return f"{more}: {reach}.{guess}{less}"


def chart(votes: Votes, coder: str, item: str) -> Chart:
    reach = max(9, math.ceil(1.3 * votes.now), min(votes.enough or 0, 4 * math.ceil(votes.now)) + 1)
    return growth(
        f"How the majority holds with more or fewer {plural(coder)}",
        coder,
        (f"{capital(plural(coder))} per {item}", "Agreement"),
        min(votes.now, limits.VOTE_PANEL),
        lambda: {"the majority, with its likely range": votes.curve.loc[:reach]},
    )
