"""Variation n-grams (Dickinson & Meurers 2003): the same words, of which one, the nucleus, has different labels."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gtheory import limits
from gtheory.corpus.tokens import Tokens, split
from gtheory.design.lattice import Array


def _widened(tokens: Tokens, places: Array, groups: Array, direction: int) -> Iterator[tuple[Array, Array]]:
    """The groups that still vary with 0, 1, 2, ... more words on one side, within the sentence."""
    for step in range(1, limits.NGRAM_SIDE + 2):
        if not len(places):
            return
        yield places, groups
        words = tokens.beside(places, direction * step)
        places, groups = tokens.varying(places[words >= 0], split(groups[words >= 0], words[words >= 0]))


def _longest(tokens: Tokens) -> Iterator[tuple[int, int, Array, Array]]:
    """The words to the left and right, and the places and groups, of n-grams that lie in no longer varying one."""
    wider = np.full(len(tokens.words), -1, dtype=np.int8)  # the reach to the right with one more word on the left
    for left, base in reversed(list(enumerate(_widened(tokens, *tokens.ambiguous(), -1)))):
        levels, reach = list(_widened(tokens, *base, 1)), np.full_like(wider, -1)
        for right, (places, _) in enumerate(levels):
            reach[places] = right
        for right, (places, groups) in enumerate(levels):
            grows = (reach[places] > right) | (wider[places] >= right)
            is_kept = np.bincount(groups[grows], minlength=groups.max() + 1)[groups] == 0
            if left + right and is_kept.any():
                yield left, right, places[is_kept], groups[is_kept]
        wider = reach


def variations(tokens: Tokens) -> pd.DataFrame:
    """A row for each label of each n-gram, with its `count`. An n-gram is known by `left`, `right` and the `place` of
    its first nucleus. Those with the nucleus at the `fringe` come last, and otherwise the longest come first.
    """
    parts = [np.zeros((0, 4), dtype=np.int64)]
    for left, right, places, groups in _longest(tokens):
        _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        sides = np.broadcast_to([left, right], (len(places), 2))
        parts.append(np.column_stack([places[first][group], sides, tokens.labels[places]]))
    table = pd.DataFrame(np.concatenate(parts), columns=["place", "left", "right", "label"])
    table = table.value_counts(sort=False).reset_index()
    table = table.assign(n=table["left"] + table["right"] + 1, fringe=table["left"] * table["right"] == 0)
    keys = {"fringe": True, "n": False, "place": True, "left": True, "count": False, "label": True}
    return table.sort_values(list(keys), ascending=list(keys.values()))
