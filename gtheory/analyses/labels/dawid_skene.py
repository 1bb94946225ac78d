"""Dawid & Skene's (1979) model: each coder has a chance of giving each label to an item of each true class.

It is fitted by EM from the shares of votes, and both steps are one sparse product. Each coder's matrix is shrunk to the
pooled one. Its own probabilities are far too high, since coders err together on hard items, so only its choice of
class and its margin are used.

Nothing ties a fitted class to the label that it started from. The class of a rare label can drift off to describe the
hard items of a common one, and it then stands for that label.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gtheory.core import progress
from gtheory.data.tally import Votes
from gtheory.design.lattice import Array

_PRIOR_LABELS = 1.0  # of each class, that a coder is taken to have labelled as the pooled matrix says
_CONVERGED = 1e-5  # the mean change in a probability; a convention
_MOST_STEPS = 100  # a convention
_DRIFTED = 0.5  # a class whose own label is given less than this times as often as its commonest; a convention
_BATCH = 2_000_000  # entries held at once


@dataclass(frozen=True)
class Confusions:
    evidence: Array  # items by classes: log probabilities, up to a constant
    weights: Array  # (coder, label) by classes: what one label adds to them
    expected: Array  # labels by items: the share of all coders who would give each
    stands_for: Array  # the label of each fitted class

    @property
    def classes(self) -> Array:
        return self.stands_for[self.evidence.argmax(axis=1)]

    def margin(self, classes: Array) -> Array:
        """Return the log odds of each item's class against the best of the others."""
        items = np.arange(len(classes))
        own = self.evidence[items, classes]
        others = self.evidence.copy()
        others[items, classes] = -np.inf
        for drifted in np.flatnonzero(self.stands_for != np.arange(len(self.stands_for))):
            rows = classes == self.stands_for[drifted]
            own[rows] = np.maximum(own[rows], self.evidence[rows, drifted])
            others[rows, drifted] = -np.inf
        rival = others.max(axis=1)
        return np.where(np.isfinite(rival), own - rival, 0.0)

    def credit(self, votes: Votes) -> Array:
        """For each row, say whether it gives the class that its item's other rows point to. NaN if there are none."""
        items = votes.items.codes
        cells = votes.coders.codes * votes.classes + votes.answers
        pointed_to = np.empty(len(cells), dtype=np.intp)
        step = 1 + _BATCH // votes.classes
        for start in range(0, len(cells), step):
            batch = slice(start, start + step)
            pointed_to[batch] = (self.evidence[items[batch]] - self.weights[cells[batch]]).argmax(axis=1)
        is_same = self.stands_for[pointed_to] == votes.answers
        return np.where(votes.items.counts[items] > 1, is_same, np.nan)


def entries(votes: Votes) -> int:
    """Return the size of the model's largest array."""
    return votes.classes * max(votes.items.size, votes.coders.size * votes.classes)


def labels_per_class(votes: Votes) -> float:
    """Return how many labels of a class the coder of a typical label gave."""
    typical = float(np.median(votes.coders.counts[votes.coders.codes]))
    return typical / np.count_nonzero(np.bincount(votes.answers))


def _update(beliefs: Array, batches: Mapping[int, sparse.csr_array], weights: Array, prior: Array) -> float:
    """Take the E step in place, and return the mean change in a belief. `batches` are by their first item."""
    change = 0.0
    for start, given in batches.items():
        batch = slice(start, start + given.shape[0])
        evidence = np.ascontiguousarray((given @ weights).T) + prior
        updated = np.exp(evidence - evidence.max(axis=0))
        updated /= updated.sum(axis=0)
        change += np.abs(updated - beliefs[:, batch]).sum()
        beliefs[:, batch] = updated
    return change / beliefs.size


def fit_confusions(votes: Votes) -> Confusions:
    size = votes.classes
    items = votes.items
    cells = votes.coders.codes * size + votes.answers
    given = sparse.csr_array((np.ones(len(cells)), (items.codes, cells)), (items.size, votes.coders.size * size))
    length = 1 + _BATCH // size
    batches = {start: given[start : start + length] for start in range(0, items.size, length)}
    beliefs = np.zeros((size, items.size))  # this way round, since sums along a short last axis are slow
    beliefs[votes.tally_class, votes.tally_item] = votes.tally_share
    for step in range(_MOST_STEPS):
        progress.announce(f"Final labels: step {step + 1}")
        counts = (given.T @ beliefs.T).reshape(-1, size, size)  # coders by labels by true classes
        pooled = counts.sum(axis=0) + 0.5
        counts += _PRIOR_LABELS * pooled / pooled.sum(axis=0)
        counts /= counts.sum(axis=1, keepdims=True)
        weights = np.log(counts, out=counts).reshape(-1, size)
        prior = np.log(beliefs.sum(axis=1, keepdims=True) + 1e-12)
        if _update(beliefs, batches, weights, prior) < _CONVERGED:
            break
    stands_for = np.where(pooled.diagonal() < _DRIFTED * pooled.max(axis=0), pooled.argmax(axis=0), np.arange(size))
    expected = pooled / pooled.sum(axis=0) @ beliefs
    del beliefs  # with many classes, each of these arrays takes hundreds of megabytes
    return Confusions(given @ weights + prior.T, weights, expected, stands_for)
