"""Agreement between each two coders who met."""

import numpy as np

from gtheory import limits
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.errors import Refusal
from gtheory.indices.coefficients import Coefficients
from gtheory.indices.labels import ItemCoderLabels

_ROWS_AT_ONCE = 1_000_000


def row_pairs(groups: Partition, order: Array) -> tuple[Array, Array]:
    """Every two rows of one group, the first being the earlier in `order`, which sorts rows by group."""
    if (pairs := float((groups.counts * (groups.counts - 1)).sum() / 2)) > limits.LABEL_PAIRS:
        raise Refusal("too_many_label_pairs", pairs=pairs)
    later = np.cumsum(groups.counts).astype(np.intp)[groups.codes[order]] - np.arange(len(order)) - 1
    first = np.repeat(np.arange(len(order)), later)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)
    return order[first], order[second]


def pair_agreement(labels: ItemCoderLabels, strata: Partition | None = None) -> dict[str, Array]:
    """The codes of each pair that shares an item, and their agreement on the items that they share.

    With `strata`, which divides the items, a pair has a row in each stratum where they meet.
    """
    coders, within = labels.coders, strata or Partition.whole(labels.items.size)
    stratum = within.codes[labels.items.codes].astype(np.int64)
    first, second = row_pairs(labels.items, np.lexsort((coders.codes, labels.items.codes)))
    keys = (stratum[first] * coders.size + coders.codes[first]) * coders.size + coders.codes[second]
    order = np.argsort(keys, kind="stable")
    keys, first, second = keys[order], first[order], second[order]
    cuts = np.unique([*np.searchsorted(keys, keys[::_ROWS_AT_ONCE]), len(keys)])
    parts = []
    for start, stop in zip(cuts[:-1], cuts[1:], strict=True):
        a, b, size = first[start:stop], second[start:stop], stop - start
        pairs = Partition.of(keys[start:stop], within.size * coders.size**2)
        meetings = Partition(np.tile(np.arange(size), 2), size)
        sides = Partition(np.repeat([0, 1], size), 2)
        found = Coefficients(labels.select(np.concatenate([a, b]), meetings, sides), pairs)
        who = stratum[a[pairs.member]], coders.codes[a[pairs.member]], coders.codes[b[pairs.member]]
        parts.append((*who, pairs.counts.astype(int), found.pairwise().value, found.cohen().value, found.alpha().value))
    names = ("stratum", "coder_a", "coder_b", "n_items", "pairwise", "cohen_kappa", "alpha")
    columns = {name: np.concatenate([part[k] for part in parts] or [np.zeros(0, int)]) for k, name in enumerate(names)}
    return {name: columns[name] for name in names[strata is None :]}


def pairs_met(items: Partition, coders: Partition) -> int | None:
    """The number of pairs of coders who share an item, or None where there are too many to count."""
    from scipy.sparse import csr_array

    seen = csr_array((np.ones(len(items.codes), bool), (items.codes, coders.codes)), shape=(items.size, coders.size))
    if (np.diff(seen.indptr).astype(float) ** 2).sum() / 2 > limits.LABEL_PAIRS:
        return None
    met = seen.T @ seen
    return int(met.count_nonzero() - np.count_nonzero(met.diagonal())) // 2


def disjoint_pairs(first: Array, second: Array) -> Array:
    """The places of pairs that share no coder: each in turn is taken if both its coders are still free."""
    taken: set[str] = set()
    places = []
    for place, pair in enumerate(zip(first, second, strict=True)):
        if taken.isdisjoint(pair):
            taken.update(pair)
            places.append(place)
    return np.array(places)


def confusion_counts(labels: ItemCoderLabels, a: int | None, b: int | None) -> Array:
    """Answers of coder a by answers of coder b or, with neither, all ordered pairs of labels on one item."""
    from scipy.sparse import csr_array

    if (span := len(labels.points)) > limits.CONFUSION_CATEGORIES:
        raise Refusal("too_many_confusions", labels=span)

    def votes(coder: int | None) -> csr_array:
        rows = np.arange(len(labels.answers)) if coder is None else np.flatnonzero(labels.coders.codes == coder)
        places = labels.items.codes[rows], labels.answers[rows]
        return csr_array((np.ones(len(rows), dtype=np.int64), places), shape=(labels.items.size, span))

    counts = (votes(a).T @ votes(b)).toarray()
    return counts if a is not None else counts - np.diag(np.bincount(labels.answers, minlength=span))


def paired_test(a: Array, b: Array, confidence: float | None) -> dict[str, float]:
    """A paired t test of the alphas that the same pairs of coders reach in two contexts."""
    from scipy.special import stdtr, stdtrit

    n, mean = len(a), float((a - b).mean())
    error = float((a - b).std(ddof=1) / np.sqrt(n)) if n > 1 else np.nan
    t = mean / error if error > 1e-14 else np.nan
    reach = np.nan if confidence is None or np.isnan(t) else float(stdtrit(n - 1, (1 + confidence) / 2)) * error
    found = {"alpha_a": float(a.mean()), "alpha_b": float(b.mean()), "n_pairs": n, "difference": mean}
    test = {"t": t, "df": n - 1, "p_value": float(2 * stdtr(n - 1, -abs(t)))}
    return found | {"low": mean - reach, "high": mean + reach} | test
