"""Point-to-point agreement, and alpha with chance taken from transcripts of different items."""

import numpy as np
import pandas as pd
from scipy import special

from gtheory.analyses.transcripts import edits
from gtheory.analyses.transcripts.alignment import NOTHING, Aligned, Aligner, String, align, lengths
from gtheory.analyses.transcripts.strings import Strings
from gtheory.design.lattice import Array
from gtheory.models.proportions import clopper_pearson

# Amounts of work; conventions. Chance rests on made-up items with about this many symbols in all.
_CHANCE_SYMBOLS = 100_000
_MOST_CHANCE_ITEMS = 4_000
_CHANCE_ITEMS_EACH = 100  # for each real one
_MOST_CHANCE_CODERS = 10


def sharing(column: Array, symbol: Array) -> Array:
    """For each cell, count the cells of its column that hold its symbol, itself among them."""
    codes, _ = pd.factorize(column * (symbol.max(initial=0) + 1) + symbol)
    return np.bincount(codes)[codes]


def comparisons(aligned: Aligned, classes: Array) -> tuple[Array, Array]:
    """For each cell, return the shares of the item's other coders who agree with it, and who are compared with it.

    Two who both leave out a unit of the target agree. Two who lack what only a third wrote are not compared there.
    """
    alike = sharing(aligned.column, classes[aligned.symbol]) - 1
    others = aligned.panel[aligned.column] - 1
    is_void = (aligned.symbol == NOTHING) & (aligned.target[aligned.column] == NOTHING)
    void = np.where(is_void, alike, 0)
    return (alike - void) / np.maximum(others, 1), (others - void) / np.maximum(others, 1)


def by_chance(data: Strings, aligner: Aligner) -> Aligned | None:
    """Align made-up items, whose transcripts each come from a different real item, as the real ones are aligned."""
    targets = data.targets or [()] * len(data.items)
    own = [sorted(data.strings[row] for row in rows) for rows in data.members()]
    # In order of their content, so that names and the order of the rows have no bearing on the draws.
    pool = sorted((strings, target) for strings, target in zip(own, targets, strict=True) if len(strings) > 1)
    if len(pool) < 2:
        return None
    symbols_in_item = lengths(data.strings).sum() / len(data.items)
    rng = np.random.default_rng(0)
    strings: list[String] = []
    members = []
    references = []
    for _ in range(min(_MOST_CHANCE_ITEMS, _CHANCE_ITEMS_EACH * len(pool), int(_CHANCE_SYMBOLS / symbols_in_item) + 2)):
        drawn = rng.choice(len(pool), min(len(pool), _MOST_CHANCE_CODERS), replace=False)
        first, target = pool[drawn[0]]
        sources = [pool[k][0] for k in drawn[: len(first)]]
        members.append(range(len(strings), len(strings) + len(sources)))
        strings += [source[int(rng.random() * len(source))] for source in sources]
        references.append(target)
    if data.targets is None:
        rank = edits.centrality(strings, edits.pair_edits(strings, members))
        references = edits.most_central(strings, members, rank)
    item = np.repeat(np.arange(len(members)), [len(rows) for rows in members])
    return align(aligner, references, strings, item, data.targets is not None)


def share_limits(agreeing: Array, compared: Array, units: int, confidence: float | None) -> tuple[float, float]:
    """Return limits for a ratio of sums over items: Clopper-Pearson's on its effective size (Korn & Graubard, 1998)."""
    items = len(compared)
    if confidence is None or items < 2:
        return np.nan, np.nan
    share = agreeing.sum() / compared.sum()
    variance = items / (items - 1) * np.sum((agreeing - share * compared) ** 2) / compared.sum() ** 2
    spread = share * (1 - share)
    tail = (1 - confidence) / 2
    size = float(items)  # where all agree, or none, nothing shows how far the units of an item go together
    if spread > 1e-12:
        size = spread / max(variance, spread / units)
        size *= (special.ndtri(tail) / special.stdtrit(items - 1, tail)) ** 2
    low, high = clopper_pearson(share * size, size, tail)
    return float(low), float(high)


def coefficients_table(data: Strings, aligned: Aligned, chance: Aligned | None, level: float | None) -> pd.DataFrame:
    rows = []
    units = int((aligned.panel > 1).sum())
    item = aligned.item[aligned.column]
    for granularity, (classes, _) in data.granularities.items():
        agreeing, compared = (np.bincount(item, cells) for cells in comparisons(aligned, classes))
        is_used = compared > 0
        agreement = agreeing.sum() / compared.sum()
        low, high = share_limits(agreeing[is_used], compared[is_used], units, level)
        expected = np.nan
        if chance is not None:
            agreeing, compared = comparisons(chance, classes)
            expected = agreeing.sum() / compared.sum()
        room = 1 - expected if expected < 1 else np.nan
        alpha = (np.array([agreement, low, high]) - expected) / room
        rows.append((granularity, agreement, low, high, *alpha, expected, units, int(is_used.sum())))
    estimates = ["agreement", "agreement_low", "agreement_high", "alpha", "alpha_low", "alpha_high"]
    return pd.DataFrame(rows, columns=["granularity", *estimates, "chance", "units", "items"])
