"""Each item's vote: the majority label, how far to trust it, and where to look again first."""

import numpy as np

from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.indices.labels import ItemCoderLabels

_CHANCE_LEVEL = 0.01  # a convention, stricter than 5% since every item is tested


def _tail(labels: ItemCoderLabels, winners: Array, votes: Array) -> Array:
    """The chance that an item's coders, labelling at random by their own habits, give its winner so many votes."""
    items, coders, span = labels.items, labels.coders, len(labels.points)
    if not labels.has_coders:  # so all share the habits of the whole: a binomial tail
        from scipy.special import betainc

        return betainc(votes, items.counts - votes + 1, np.bincount(labels.answers)[winners] / len(labels.answers))
    keys, counts = np.unique(coders.codes * span + labels.answers, return_counts=True)
    wanted = coders.codes * span + winners[items.codes]
    place = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    habits = (np.where(keys[place] == wanted, counts[place], 0) / coders.counts[coders.codes])[np.argsort(items.codes)]
    starts, tails = (np.cumsum(items.counts) - items.counts).astype(np.intp), np.empty(items.size)
    for size in np.unique(items.counts).astype(int):
        chosen = np.flatnonzero(items.counts == size)
        at_least = np.zeros((len(chosen), int(votes[chosen].max()) + 1))
        at_least[:, 0] = 1.0
        for seat in range(size):
            at_least[:, 1:] += habits[starts[chosen] + seat, None] * (at_least[:, :-1] - at_least[:, 1:])
        tails[chosen] = at_least[np.arange(len(chosen)), votes[chosen].astype(int)]
    return tails


def item_votes(labels: ItemCoderLabels) -> dict[str, Array]:
    from scipy.special import betainc

    tallies, sizes = labels.tallies, labels.items.counts
    owner, first = Partition(tallies.within(labels.items), len(sizes)), labels.first_tally
    ranked = np.lexsort((-tallies.counts, owner.codes))
    votes, winners = tallies.counts[ranked[first]], labels.answers[tallies.member[ranked[first]]]
    second = np.where(owner.counts > 1, tallies.counts[ranked[np.minimum(first + 1, tallies.size - 1)]], 0.0)
    # Any label could have won, so the winner's tail is multiplied by the number of labels in use.
    chance = np.minimum(_tail(labels, winners, votes) * len(np.unique(labels.answers)), 1.0)
    uncertainty = np.round(betainc(votes + 1, second + 1, 0.5), 14)
    rank = np.empty(len(sizes), dtype=int)
    rank[np.lexsort((votes / sizes, -uncertainty))] = np.arange(1, len(sizes) + 1)
    return {
        "label": winners,
        "tie": votes == second,
        "n_labels": sizes.astype(int),
        "votes": votes.astype(int),
        "share": votes / sizes,
        "p_chance": chance,
        "beyond_chance": chance < _CHANCE_LEVEL,
        "uncertainty": uncertainty,
        "rank": rank,
    }
