"""The Bayesian weighted average of Li, Rubinstein & Cohn (2019): a vote with one weight for each coder and class.

A coder counts by how near their labels lie to the items' averages. The weights are positive and held near each other,
so it stays closer to the majority than a model of confusions does, which makes it a check on that model.
"""

import numpy as np
from scipy import sparse

from gtheory.data.tally import Votes
from gtheory.design.lattice import Array

_PRIOR_LABELS = 15  # that each coder is taken to have given with the usual error; the authors' value
_CONVERGED = 1e-3  # the largest change in an average; a convention
_MOST_STEPS = 50  # a convention


def averages(votes: Votes) -> Array:
    """Return, for items by classes, the weighted share of the votes."""
    items = votes.items.codes
    coders = votes.coders.codes
    size = votes.classes
    met = sparse.csr_array((np.ones(len(items)), (items, coders)))

    def by_class(levels: Array, values: Array) -> Array:
        return np.bincount(levels * size + votes.answers, values, (levels.max() + 1) * size).reshape(-1, size)

    shares = by_class(items, 1 / votes.items.counts[items])
    usual_error = 4 * (1 - 1 / size) * votes.items.counts @ (shares * (1 - shares)) / len(items)
    prior_errors = _PRIOR_LABELS * np.maximum(usual_error, 1e-9)
    for _ in range(_MOST_STEPS):
        squared_errors = met.T @ shares**2 + by_class(coders, 1 - 2 * shares[items, votes.answers])
        weights = (_PRIOR_LABELS + votes.coders.counts[:, None]) / (prior_errors + squared_errors)
        updated = (shares.mean(axis=0) + by_class(items, weights[coders, votes.answers])) / (1 + met @ weights)
        change = np.abs(updated - shares).max()
        shares = updated
        if change < _CONVERGED:
            break
    return shares
