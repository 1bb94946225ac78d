"""A corpus as integer codes, and the grouping of its tokens by context."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gtheory.design.lattice import Array


@dataclass(frozen=True)
class Tokens:
    """One entry for each token, in reading order."""

    words: Array
    labels: Array  # -1 for a token that is only context
    starts: Array  # the place of its sentence's first token
    ends: Array  # and the place after its last

    def beside(self, places: Array, step: int) -> Array:
        """The word `step` places on, or -1 beyond the sentence."""
        there = places + step
        is_inside = (there >= self.starts[places]) & (there < self.ends[places])
        return np.where(is_inside, self.words.take(there, mode="clip"), -1)

    def varying(self, places: Array, groups: Array) -> tuple[Array, Array]:
        """The places, with their groups, whose group holds more than one label."""
        labels, some = self.labels[places], np.zeros(groups.max(initial=0) + 1, dtype=np.int64)
        some[groups] = labels
        is_kept = np.bincount(groups[labels != some[groups]], minlength=len(some))[groups] > 0
        return places[is_kept], groups[is_kept]

    def ambiguous(self) -> tuple[Array, Array]:
        """The tokens of the words that have more than one label, grouped by word."""
        places = np.flatnonzero(self.labels >= 0)
        return self.varying(places, self.words[places])


def split(groups: Array, words: Array) -> Array:
    """The groups, divided further by one more word of context."""
    return pd.factorize(groups.astype(np.int64) * (words.max(initial=0) + 2) + words + 1)[0]


def bounds(is_first: Array) -> tuple[Array, Array]:
    """`starts` and `ends`, from the tokens that open a sentence."""
    edges, sentence = np.append(np.flatnonzero(is_first), len(is_first)), np.cumsum(is_first) - 1
    return edges[sentence], edges[sentence + 1]
