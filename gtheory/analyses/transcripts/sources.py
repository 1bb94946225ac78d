"""Where the disagreement lies: with which consonants, which pairs of symbols and which coder."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from gtheory.analyses.transcripts import likeness
from gtheory.analyses.transcripts.alignment import NOTHING, Aligned
from gtheory.analyses.transcripts.coefficients import comparisons, share_limits
from gtheory.analyses.transcripts.strings import Strings
from gtheory.core.findings import FEWEST_JUDGED
from gtheory.data.observations import read_ids
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition

OWN_FACETS = ("consonant", "granularity")  # of the rates; any others are columns of the input
_FALSE_ALARM = 0.05  # the chance of naming any consonant, or any coder, where all are alike


class Outlier(NamedTuple):
    coder: str
    agreement: float  # of the others, among themselves


def _apart(aligned: Aligned, groups: Array) -> Aligned:
    """Split each column, so that a string is compared only with those of its own group."""
    column, _ = pd.factorize(aligned.column * (groups.max() + 1) + groups[aligned.string])
    whole = aligned.column[np.unique(column, return_index=True)[1]]
    return replace(
        aligned, column=column, item=aligned.item[whole], target=aligned.target[whole], panel=np.bincount(column)
    )


def _tokens(data: Strings, aligned: Aligned) -> pd.DataFrame:
    """Return a row for each intended consonant that two coders heard, at each granularity. `row` is one of theirs."""
    classes, names = data.granularities["broad"]
    is_consonant = np.array([likeness.is_consonant(name) for name in names])
    intended = classes[aligned.target]
    row = np.zeros(len(intended), dtype=np.int64)
    row[aligned.column] = aligned.string
    tokens = pd.DataFrame({"consonant": names[intended], "item": aligned.item, "row": row})
    is_kept = is_consonant[intended] & (aligned.panel > 1)
    tables = []
    for granularity, (classes, _) in data.granularities.items():
        agreeing, compared = (np.bincount(aligned.column, cells) for cells in comparisons(aligned, classes))
        tables.append(tokens.assign(granularity=granularity, agreeing=agreeing, compared=compared)[is_kept])
    return pd.concat(tables, ignore_index=True)


def has_consonants(data: Strings) -> bool:
    return data.unit == "phone" and data.targets is not None


def rates_table(data: Strings, aligned: Aligned, facets: Sequence[str]) -> pd.DataFrame:
    """Return the agreement on the intended consonants in each cell of these facets, and the tokens behind it."""
    others = [facet for facet in facets if facet not in OWN_FACETS]
    ids, levels, _ = read_ids(data.table, others)
    groups = Partition.whole(len(data.strings))
    for facet in others:
        groups = groups.cross(ids[facet])
    tokens = _tokens(data, _apart(aligned, groups.codes))
    rates = (tokens["agreeing"] / tokens["compared"]).rename("pairwise")
    keys = {facet: levels[facet][ids[facet].codes[tokens["row"]]] for facet in others}
    cells = pd.DataFrame({facet: keys[facet] if facet in others else tokens[facet] for facet in facets})
    return rates.groupby([cells[facet] for facet in facets]).agg(pairwise="mean", n_items="size").reset_index()


def _agreement(tokens: pd.DataFrame, confidence: float | None) -> tuple[float, float, float]:
    """Return the agreement on some tokens, with its limits over their items."""
    items = tokens.groupby("item")[["agreeing", "compared"]].sum()
    agreeing, compared = items.to_numpy().T
    pairs = round(compared.sum()) // 2  # of coders on a token, with no coder in two
    return agreeing.sum() / compared.sum(), *share_limits(agreeing, compared, pairs, confidence)


def _is_hard(own: pd.DataFrame, rest: pd.DataFrame, tested: int) -> bool:
    """Whether agreement on one consonant is under that on the rest, allowing for the number `tested`.

    The margin of the difference comes from the limits of both shares, as in Newcombe (1998).
    """
    if own["item"].nunique() < FEWEST_JUDGED or rest.empty:
        return False
    confidence = 1 - 2 * _FALSE_ALARM / tested
    agreement, _, highest = _agreement(own, confidence)
    others, lowest, _ = _agreement(rest, confidence)
    return bool(others - agreement > np.hypot(highest - agreement, others - lowest))


def consonants_table(data: Strings, aligned: Aligned, confidence: float | None) -> pd.DataFrame:
    """Return the agreement on each intended consonant, the hardest first, and whether it is shown to be hard."""
    rows = []
    tokens = _tokens(data, aligned) if has_consonants(data) else pd.DataFrame(columns=["granularity"])
    for granularity, every in tokens.groupby("granularity"):
        tested = (every.groupby("consonant")["item"].nunique() >= FEWEST_JUDGED).sum()
        for consonant, own in every.groupby("consonant"):
            is_hard = _is_hard(own, every.drop(own.index), tested)
            rows.append((consonant, granularity, *_agreement(own, confidence), len(own), is_hard))
    table = pd.DataFrame(rows, columns=["consonant", "granularity", "agreement", "low", "high", "tokens", "hard"])
    order = ["granularity", "agreement", "consonant"]
    return table.astype({"hard": bool}).sort_values(order, ascending=[False, True, True], ignore_index=True)


def swaps_table(data: Strings, aligned: Aligned, granularity: str) -> pd.DataFrame:
    """Return each pair of symbols that two coders wrote for one unit, with its items and its cost in agreement."""
    classes, names = data.granularities[granularity]
    cells = pd.DataFrame({"column": aligned.column, "symbol": classes[aligned.symbol]})
    votes = cells.groupby(["column", "symbol"]).size().reset_index(name="votes")
    votes = votes[votes["column"].duplicated(keep=False)]
    pairs = votes.merge(votes, on="column")
    pairs = pairs[pairs["symbol_x"] < pairs["symbol_y"]]
    weight = 2 * pairs["votes_x"] * pairs["votes_y"] / (aligned.panel[pairs["column"]] - 1)
    pairs = pairs.assign(cost=weight / comparisons(aligned, classes)[1].sum(), item=aligned.item[pairs["column"]])
    table = pairs.groupby(["symbol_x", "symbol_y"]).agg(cost=("cost", "sum"), items=("item", "nunique")).reset_index()
    table = table.assign(a=names[table["symbol_x"]], b=names[table["symbol_y"]], is_gap=table["symbol_x"] == NOTHING)
    return table[["a", "b", "is_gap", "cost", "items"]].sort_values("cost", ascending=False, kind="stable")


def outlier(data: Strings, aligned: Aligned, coder: str) -> Outlier | None:
    """Say whether the others agree more without this coder, by a paired test on the items that they share."""
    classes, _ = data.granularities[data.finest]
    is_own = (data.coders == coder)[data.coder]
    item = aligned.item[aligned.column]
    size = len(data.items)
    agreeing, compared = (np.bincount(item, cells, size) for cells in comparisons(aligned, classes))
    without = comparisons(_apart(aligned, is_own.astype(np.int64)), classes)
    agreeing_without, compared_without = (np.bincount(item, cells, size) for cells in without)
    is_shared = (np.bincount(data.item, is_own, size) > 0) & (compared_without > 0)
    if is_shared.sum() < FEWEST_JUDGED:
        return None
    gains = agreeing_without[is_shared] / compared_without[is_shared] - agreeing[is_shared] / compared[is_shared]
    error = gains.std(ddof=1) / np.sqrt(len(gains))
    margin = special.stdtrit(len(gains) - 1, 1 - _FALSE_ALARM / len(data.coders)) * error
    return Outlier(coder, agreeing_without.sum() / compared_without.sum()) if gains.mean() > margin else None
