"""Who should give the next label to an item."""

from collections import deque

import numpy as np
import pandas as pd

from gtheory.design.lattice import Array
from gtheory.labels.votes import NONE, Votes


def next_coders(votes: Votes, coders: pd.DataFrame, items: Array) -> Array:
    """For each of these items a coder who has not seen it, or NONE. Items past those of `votes` have no labels.

    The better half of the coders take turns, and the others stand in. A flagged coder is never named.
    """
    merit = (coders["accuracy"].fillna(0) * coders["n_checked"] + 1) / (coders["n_checked"] + 3)
    ranked = [int(k) for k in np.argsort(-merit.to_numpy(), kind="stable") if not coders["flagged"].iat[k]]
    half = max((len(ranked) + 1) // 2, 3)
    turns, reserves = deque(ranked[:half]), ranked[half:]
    order, ends = np.argsort(votes.items.codes, kind="stable"), np.append(0, votes.items.counts.cumsum()).astype(int)
    found = np.full(len(items), NONE)
    for place, item in enumerate(items):
        seen = set(votes.coders.codes[order[ends[item] : ends[item + 1]]].tolist()) if item < votes.items.size else ()
        if (coder := next((coder for coder in turns if coder not in seen), None)) is not None:
            turns.remove(coder)
            turns.append(coder)
        found[place] = coder if coder is not None else next((coder for coder in reserves if coder not in seen), NONE)
    return found
