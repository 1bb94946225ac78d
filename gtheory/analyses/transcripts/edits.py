"""Levenshtein's edits between the transcripts of each item."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from gtheory.analyses.transcripts import symbols
from gtheory.analyses.transcripts.alignment import String, lengths
from gtheory.analyses.transcripts.strings import Strings, numbered
from gtheory.core import limits
from gtheory.design.lattice import Array

_BITS = 64  # rapidfuzz compares this many symbols in one step


def check_work(data: Strings) -> None:
    """Refuse data that would take very long to compare."""
    panel = np.bincount(data.item)
    pairs = panel * (panel - 1) / 2
    limits.check(pairs.sum(), limits.TRANSCRIPT_PAIRS, "pairs of transcripts", "Analyse a sample of the items.")
    longest = lengths(data.targets) if data.targets else np.zeros(len(panel), dtype=np.int64)
    np.maximum.at(longest, data.item, lengths(data.strings))
    passes = pairs / _BITS + (panel if data.unit == "phone" else 0)
    advice = "Split long transcripts into utterances, or analyse a sample of the items."
    limits.check(float(passes @ longest**2), limits.ALIGNMENT_STEPS, "steps of alignment", advice)


def pair_edits(strings: Sequence[String], members: Sequence[Sequence[int]]) -> Array:
    """Return three rows: the two strings of each pair within an item, and the edits between them."""
    from rapidfuzz.distance import Levenshtein

    pairs = [pair for rows in members for pair in combinations(rows, 2)]
    found = [(a, b, Levenshtein.distance(strings[a], strings[b])) for a, b in pairs]
    return np.array(found, dtype=np.int64).reshape(-1, 3).T


def centrality(strings: Sequence[String], edits: Array) -> Array:
    """Rank the strings, from 0: the fewest edits from the rest of its item, then the longest, then by its symbols."""
    first, second, counts = edits
    total = (np.bincount(first, counts, len(strings)) + np.bincount(second, counts, len(strings))).tolist()
    order = sorted(range(len(strings)), key=lambda row: (total[row], -len(strings[row]), strings[row]))
    return np.argsort(order)


def most_central(strings: Sequence[String], members: Sequence[Sequence[int]], rank: Array) -> list[String]:
    return [strings[min(rows, key=rank.__getitem__)] for rows in members]


def pairs_table(data: Strings, edits: Array) -> pd.DataFrame:
    first, second, counts = edits
    is_in_order = data.coder[first] < data.coder[second]
    a = np.where(is_in_order, first, second)
    b = np.where(is_in_order, second, first)
    sizes = lengths(data.strings)
    each = pd.DataFrame({"coder_a": data.coder[a], "coder_b": data.coder[b], "edits": counts})
    each = each.assign(units_a=sizes[a], units_b=sizes[b])
    table = each.groupby(["coder_a", "coder_b"], as_index=False).sum()
    table["rate"] = 2 * table["edits"] / (table["units_a"] + table["units_b"])
    return table.assign(coder_a=data.coders[table["coder_a"]], coder_b=data.coders[table["coder_b"]])


def costs_table(data: Strings) -> pd.DataFrame:
    """Return the edits as typed, and with case, punctuation or both ignored."""
    members = data.members()
    ways = {"nothing": (), "case": ("case",), "punctuation": ("punctuation",), "both": ("case", "punctuation")}
    rows = []
    for name, ignore in ways.items():
        strings, _ = numbered([symbols.split(text, data.unit, ignore) for text in data.texts])
        first, second, counts = pair_edits(strings, members)
        sizes = lengths(strings)
        units = (sizes[first] + sizes[second]).sum() / 2
        rows.append((name, counts.sum(), counts.sum() / units if units else np.nan))
    table = pd.DataFrame(rows, columns=["ignored", "edits", "rate"])
    return table.assign(saved=1 - table["edits"] / table["edits"].iloc[0])
