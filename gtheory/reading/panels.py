"""The evidence that several columns are a panel: the judgments of the same things by different coders.

Such columns share a scale, agree beyond chance, and are not functions of one another. Every threshold is a convention.
"""

from collections import defaultdict
from itertools import combinations

import numpy as np
import pandas as pd

from gtheory.data.alpha import quick_alpha
from gtheory.design.partitions import Partition
from gtheory.design.roles import says, words_of
from gtheory.reading.columns import ROWS_A_VALUE, Profile
from gtheory.reading.headings import coder_in, facet_of, names_giver

Block = list[Profile]  # columns that hold judgments of the same things

AGREE = 0.4  # the alpha from which columns with unknown headings are taken for coders
RELATED = 0.2  # the correlation or alpha below which two columns are not about the same thing
_FINER = 3  # times as many values as the other columns hold, which shows a column of fractions to be computed
_COMPARED = 12  # columns of a panel, with which another is compared
_MOST_PAIRED = 120  # columns, among which variables are looked for


def agreement(block: Block) -> tuple[float, float]:
    """Alpha with the columns as coders, and with the rows as coders."""
    is_numeric = all(column.numbers is not None for column in block)
    if is_numeric:
        cells = np.array([column.numbers for column in block])
    else:
        levels = {level.casefold() for column in block for level in column.levels}
        codes = {level: code for code, level in enumerate(levels)}
        cells = np.array([np.array([*(codes[text.casefold()] for text in c.levels), np.nan])[c.codes] for c in block])
    places = np.nonzero(np.isfinite(cells))
    scale = "interval" if is_numeric else "nominal"
    across, down = (quick_alpha(Partition.of(places[k], cells.shape[k]), cells[places], scale) for k in (1, 0))
    return across or 0.0, down or 0.0


def relation(column: Profile, panel: Block) -> float:
    """The column's highest correlation with one of the panel or, for text, its highest alpha."""
    panel = panel[:_COMPARED]
    if any(one.numbers is None for one in (column, *panel)):
        return max(agreement([column, one])[0] for one in panel)
    table = pd.DataFrame(np.transpose([one.numbers for one in (column, *panel)]))
    return float(table.corr().iloc[0, 1:].max())


def support(block: Block) -> float:
    """How well the columns go together, whoever is the stricter. It is 0 if they do not share a scale."""
    first, *rest = block
    if not all(map(first.is_like, rest)) or any(column.is_prose for column in block):
        return 0.0
    return float(np.nan_to_num(relation(first, rest)))


def is_computed(column: Profile, panel: Block) -> bool:
    """Whether a column holds far finer fractions than a panel's scale has steps, as a metric or a blend does."""
    return column.is_measure and len(column.values) > _FINER * max(len(one.values) for one in panel)


def are_functions(block: Block) -> bool:
    """Whether one column settles all the others over many rows, as a copy or a recoding does and no coder would."""
    finest = max(block, key=lambda column: len(column.levels))
    has_enough = len(finest.codes) - finest.blank >= ROWS_A_VALUE * max(len(finest.levels), 3)
    return has_enough and all(column.follows(finest.cells) for column in block)


def named_panel(columns: list[Profile]) -> Block:
    """The most columns that go together and are each headed by who gave them, as human_score and LLM grade are."""
    named = [column for column in columns if len(column.levels) > 1 and names_giver(column.name)]
    sets = [[c for c in named if c is anchor or anchor.is_like(c)] for anchor in named[:_COMPARED]]
    distinct = dict.fromkeys(tuple(block) for block in sets if len(block) > 1)
    return next((list(b) for b in sorted(distinct, key=len, reverse=True) if support(list(b)) >= RELATED), [])


def _filled(block: Block) -> int:
    """How many rows hold at least two judgments."""
    return int(np.sum(np.sum([column.codes >= 0 for column in block], axis=0) > 1))


def variables(columns: list[Profile]) -> list[Block]:
    """Several panels of the same coders, the fullest first, as is_spam_ann and is_spam_ben stand beside tone_ann.

    The headings of one panel differ in one word. Which word names the coder is weighed by the headings and the data.
    """
    if len(columns) > _MOST_PAIRED:
        return []
    stems: dict[tuple[str, ...], dict[str, Profile]] = defaultdict(dict)
    for column in columns:
        words = words_of(column.name)
        for place, word in enumerate(words):
            stems[(*words[:place], "#", *words[place + 1 :])][word] = column
    by_coders: dict[frozenset[str], list[Block]] = defaultdict(list)
    for stem, kin in stems.items():
        names_variable = any(
            word != "#" and not says(word, "short for coder") and not names_giver(word) for word in stem
        )
        if len(kin) > 1 and names_variable and support(list(kin.values())) > 0:
            by_coders[frozenset(kin)].append(list(kin.values()))

    def are_coders(words: frozenset[str], blocks: list[Block]) -> bool:
        are_numbered = all(len({coder_in(column.name) for column in block} - {None}) == len(block) for block in blocks)
        are_apart = all(set(one).isdisjoint(other) for one, other in combinations(blocks, 2))
        return len(blocks) > 1 and are_apart and (are_numbered or facet_of(sorted(words)) == "coder")

    candidates = [blocks for words, blocks in by_coders.items() if are_coders(words, blocks)]
    best = max(candidates, key=lambda blocks: sum(len(block) * support(block) for block in blocks), default=[])
    return sorted(best, key=_filled, reverse=True)
