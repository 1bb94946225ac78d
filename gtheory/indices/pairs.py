"""Agreement between each two coders who met."""

import numpy as np

from gtheory import limits
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.indices.coefficients import Coefficients
from gtheory.indices.ratings import Ratings

_ROWS_AT_ONCE = 1_000_000


def row_pairs(groups: Partition, order: Array) -> tuple[Array, Array]:
    """Every two rows of one group, the first being the earlier in `order`, which sorts rows by group."""
    pairs = float((groups.counts * (groups.counts - 1)).sum() / 2)
    limits.check(pairs, limits.LABEL_PAIRS, "pairs of labels for a table of pairs", "Use a sample of the items.")
    later = np.cumsum(groups.counts).astype(np.intp)[groups.codes[order]] - np.arange(len(order)) - 1
    first = np.repeat(np.arange(len(order)), later)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)
    return order[first], order[second]


def pair_agreement(ratings: Ratings) -> dict[str, Array]:
    """The codes of each pair that shares an item, and their agreement on the items that they share."""
    coders = ratings.coders
    first, second = row_pairs(ratings.items, np.lexsort((coders.codes, ratings.items.codes)))
    keys = coders.codes[first] * coders.size + coders.codes[second]
    order = np.argsort(keys, kind="stable")
    keys, first, second = keys[order], first[order], second[order]
    cuts = np.unique([*np.searchsorted(keys, keys[::_ROWS_AT_ONCE]), len(keys)])
    parts = []
    for start, stop in zip(cuts[:-1], cuts[1:], strict=True):
        a, b, size = first[start:stop], second[start:stop], stop - start
        pairs = Partition.of(keys[start:stop], coders.size**2)
        meetings = Partition(np.tile(np.arange(size), 2), size)
        found = Coefficients(
            ratings.select(np.concatenate([a, b]), meetings, Partition(np.repeat([0, 1], size), 2)), pairs
        )
        parts.append(
            {
                "coder_a": coders.codes[a[pairs.member]],
                "coder_b": coders.codes[b[pairs.member]],
                "n_items": pairs.counts.astype(int),
                "pairwise": found.pairwise().value,
                "cohen_kappa": found.cohen().value,
                "alpha": found.alpha().value,
            }
        )
    names = ("coder_a", "coder_b", "n_items", "pairwise", "cohen_kappa", "alpha")
    return {name: np.concatenate([part[name] for part in parts] or [np.zeros(0, dtype=int)]) for name in names}


def confusion_counts(ratings: Ratings, a: int | None, b: int | None) -> Array:
    """Answers of coder a by answers of coder b or, with neither, all ordered pairs of labels on one item."""
    from scipy.sparse import csr_array

    span = len(ratings.points)
    limits.check(span, limits.CONFUSION_CATEGORIES, "distinct labels for a confusion matrix", "Join some with `merge`.")

    def votes(coder: int | None) -> csr_array:
        rows = np.arange(len(ratings.answers)) if coder is None else np.flatnonzero(ratings.coders.codes == coder)
        return csr_array(
            (np.ones(len(rows), dtype=np.int64), (ratings.items.codes[rows], ratings.answers[rows])),
            shape=(ratings.items.size, span),
        )

    counts = (votes(a).T @ votes(b)).toarray()
    return counts if a is not None else counts - np.diag(np.bincount(ratings.answers, minlength=span))


def paired_test(differences: Array, confidence: float | None) -> dict[str, float]:
    from scipy.special import stdtr, stdtrit

    n, mean = len(differences), float(differences.mean())
    error = float(differences.std(ddof=1) / np.sqrt(n))
    t = mean / error if error > 1e-14 else np.nan
    reach = np.nan if confidence is None or np.isnan(t) else float(stdtrit(n - 1, (1 + confidence) / 2)) * error
    return {
        "n_pairs": n,
        "difference": mean,
        "low": mean - reach,
        "high": mean + reach,
        "t": t,
        "df": n - 1,
        "p_value": float(2 * stdtr(n - 1, -abs(t))),
    }
