"""Where agreement breaks: by coder, by category, by item and by pair of coders. Everything is in codes, not names."""

from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
from scipy.special import betainc, stdtr

from gtheory.analyses.agreement.bland_altman import limits_of_agreement
from gtheory.analyses.agreement.coefficients import Coefficients
from gtheory.core import limits
from gtheory.core.errors import Refusal
from gtheory.data.disagreement import item_disagreement
from gtheory.data.labels import MOST_ORDERED_POINTS, ItemCoderLabels
from gtheory.data.response import Ordered
from gtheory.data.tally import Votes
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.models.proportions import critical_t, divide

_REFIT_ROWS = 50_000_000  # over all refits; a convention that bounds the time
_CHANCE_LEVEL = 0.01  # a convention, stricter than 5% since every item is tested
_PAIRS_AT_ONCE = 1_000_000  # of labels; it bounds the memory
_PAIR_COLUMNS = ("stratum", "coder_a", "coder_b", "n_items", "pairwise", "cohen_kappa", "alpha")


def _alpha(labels: ItemCoderLabels) -> float:
    return float(Coefficients(labels).alpha().value[0]) if len(labels.answers) else np.nan


def alpha_without(labels: ItemCoderLabels, codes: Array, span: int) -> Array:
    """Return alpha with the rows of each code left out in turn, by taking their terms out of the sums.

    Ordinal distances depend on the rows that remain, so there each alpha is computed afresh, unless that would take
    too long: among so many rows, the ranks hardly move and are kept.
    """
    if isinstance(labels.response, Ordered) and span * len(codes) <= _REFIT_ROWS:
        return np.array([_alpha(labels.select(np.flatnonzero(codes != code))) for code in range(span)])
    codes = codes[labels.panel > 1]
    labels = labels.pairable()
    items = labels.items
    whole = Partition.whole(len(codes))
    ones = np.ones(len(codes))
    metric = labels.alpha_metric()
    to_item = metric.pull(items, ones)
    to_all = metric.pull(whole, ones)

    leaving = items.split(codes, span)  # the rows that an item loses with one code
    item = leaving.within(items)
    code = codes[leaving.member]
    left = items.counts[item] - leaving.counts
    before = items.sums(to_item)
    after = before[item] - 2 * leaving.sums(to_item) + leaving.sums(metric.pull(leaving, ones))
    term_before = before / (items.counts - 1)
    term_after = np.where(left > 1, after / np.maximum(left - 1, 1), 0.0)
    observed = term_before.sum() + np.bincount(code, term_after - term_before[item], span)

    rows = np.arange(len(codes))
    stranded = np.rint(items.sums(rows)[item] - leaving.sums(rows))[left == 1].astype(np.intp)  # now unpairable
    gone = np.concatenate([rows, stranded])
    gone_with = np.concatenate([codes, code[left == 1]])
    among_gone = metric.take(gone).pull(Partition.of(gone_with, span), np.ones(len(gone)))
    expected = to_all.sum() + np.bincount(gone_with, among_gone - 2 * to_all[gone], span)
    expected[expected < 1e-10 * to_all.sum()] = 0.0
    remaining = len(codes) - np.bincount(gone_with, minlength=span)
    return 1 - divide(observed * (remaining - 1), expected)


def coder_agreement(labels: ItemCoderLabels) -> dict[str, Array]:
    """Return each coder's number of labels, their agreement with the others, and alpha without them."""
    coders = labels.coders
    tallies = labels.votes.tallies
    matching = (tallies.counts[tallies.codes] - 1) / np.maximum(labels.panel - 1, 1)
    return {
        "n_labels": coders.counts.astype(int),
        "pairwise": divide(coders.sums(matching), coders.sums(labels.panel > 1)),
        "alpha_without": alpha_without(labels, coders.codes, coders.size),
    }


def _category_votes(labels: ItemCoderLabels) -> Votes:
    """Tally the categories, each label of a set being a vote. An item or a coder may then have none."""
    if not labels.is_sets:
        return labels.votes
    rows, categories = labels.entries
    items = Partition(labels.items.codes[rows], labels.items.size)
    coders = Partition(labels.coders.codes[rows], labels.coders.size)
    return Votes(items, coders, categories, labels.n_categories)


def category_agreement(labels: ItemCoderLabels, strata: Partition) -> dict[str, Array]:
    """Return each category's agreement against the rest, for every stratum of items in which it was used.

    An item with one label counts towards `n_labels` and `share`, and plays no part in agreement or in chance.
    """
    votes = _category_votes(labels)
    counts = votes.tallies.counts
    sizes = labels.items.counts
    panel = sizes[votes.tally_item]
    tally_stratum = strata.codes[votes.tally_item]
    cells = Partition.of(tally_stratum * votes.classes + votes.tally_class, strata.size * votes.classes)
    stratum = tally_stratum[cells.member]

    split = counts * (panel - counts) / np.maximum(panel - 1, 1)
    paired_counts = np.where(panel > 1, counts, 0)
    given = cells.sums(paired_counts)
    total = strata.sums(np.where(sizes > 1, sizes, 0))[stratum]
    n_pairable = strata.sums(sizes > 1)[stratum]
    share = divide(cells.sums(paired_counts / panel), n_pairable)
    chance = n_pairable * np.round(share * (1 - share), 15)
    return {
        "stratum": stratum,
        "category": votes.tally_class[cells.member],
        "n_labels": cells.sums(counts).astype(int),
        "share": cells.sums(counts) / strata.sums(sizes)[stratum],
        "pairwise": 1 - divide(cells.sums(split), given),
        "kappa": 1 - divide(cells.sums(split / panel), chance),
        "alpha": 1 - divide(cells.sums(split) * (total - 1), given * (total - given)),
    }


def merged_alphas(labels: ItemCoderLabels) -> tuple[Array, Array, Array]:
    """Return two labels, and alpha with them merged: every confused pair if nominal, and neighbours if ordered."""
    from scipy.sparse import csr_array, triu

    if labels.is_sets:
        return _merged_set_alphas(labels.pairable())
    if labels.is_ordered:
        used = np.unique(labels.answers)
        if not 2 < len(used) <= MOST_ORDERED_POINTS:
            used = used[:0]
        merged = (np.where(labels.answers == high, low, labels.answers) for low, high in pairwise(used))
        return used[:-1], used[1:], np.array([_alpha(replace(labels, answers=answers)) for answers in merged])
    weights = (labels.panel > 1) / np.sqrt(np.maximum(labels.panel - 1, 1))
    votes = csr_array((weights, (labels.items.codes, labels.answers)), shape=(labels.items.size, len(labels.points)))
    confused = triu(votes.T @ votes, k=1).tocoo()
    given = np.bincount(labels.answers, labels.panel > 1, len(labels.points))
    expected = given.sum() ** 2 - (given**2).sum() - 2 * given[confused.row] * given[confused.col]
    observed = 2 * (confused.data.sum() - confused.data)
    return confused.row, confused.col, 1 - divide(observed * (given.sum() - 1), expected)


def _set_terms(pairable: ItemCoderLabels) -> tuple[Array, Array]:
    """Return each category's part of the observed and of the expected disagreement between sets.

    The distance between sets is a sum over categories, so a drop or a merge changes only the terms of those concerned.
    """
    votes = _category_votes(pairable)
    counts = votes.tallies.counts
    panel = pairable.items.counts[votes.tally_item]
    observed = np.bincount(votes.tally_class, counts * (panel - counts) / (panel - 1), votes.classes)
    total = len(pairable.answers)
    use = pairable.response.use
    return observed, use * (total - use) / max(total - 1, 1)


def dropped_set_alphas(labels: ItemCoderLabels) -> Array:
    """Return the alpha of label sets without each category."""
    observed, expected = _set_terms(labels.pairable())
    return 1 - divide(observed.sum() - observed, expected.sum() - expected)


def _merged_set_alphas(pairable: ItemCoderLabels) -> tuple[Array, Array, Array]:
    """Return each two of the commonest categories of label sets, and alpha with them merged."""
    observed, expected = _set_terms(pairable)
    sizes = pairable.items.counts
    total = len(pairable.answers)
    is_given = {category: column > 0 for category, column in pairable.response.columns(MOST_ORDERED_POINTS)}
    pairs = np.array(list(combinations(is_given, 2)), dtype=int).reshape(-1, 2)
    alphas = []
    for pair in pairs:
        counts = pairable.items.sums(is_given[pair[0]] | is_given[pair[1]])
        split = observed.sum() - observed[pair].sum() + (counts * (sizes - counts) / (sizes - 1)).sum()
        chance = expected.sum() - expected[pair].sum() + counts.sum() * (total - counts.sum()) / max(total - 1, 1)
        alphas.append(1 - split / chance if chance > 1e-9 else np.nan)
    return pairs[:, 0], pairs[:, 1], np.array(alphas)


def _chance_of_votes(labels: ItemCoderLabels, winners: Array) -> Array:
    """Return the chance that an item's coders, labelling at random by their habits, give its winner so many votes."""
    items = labels.items
    coders = labels.coders
    top = labels.votes.top.astype(int)
    if not labels.has_coders:  # so all share the habits of the whole: a binomial tail
        return betainc(top, items.counts - top + 1, np.bincount(labels.answers)[winners] / len(labels.answers))

    span = len(labels.points)
    keys, uses = np.unique(coders.codes * span + labels.answers, return_counts=True)
    wanted = coders.codes * span + winners[items.codes]
    place = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    habits = np.where(keys[place] == wanted, uses[place], 0) / coders.counts[coders.codes]
    habits = habits[np.argsort(items.codes)]

    starts = (np.cumsum(items.counts) - items.counts).astype(np.intp)
    tails = np.empty(items.size)
    for size in np.unique(items.counts).astype(int):
        chosen = np.flatnonzero(items.counts == size)
        at_least = np.zeros((len(chosen), top[chosen].max() + 1))
        at_least[:, 0] = 1.0
        for seat in range(size):
            at_least[:, 1:] += habits[starts[chosen] + seat, None] * (at_least[:, :-1] - at_least[:, 1:])
        tails[chosen] = at_least[np.arange(len(chosen)), top[chosen]]
    return tails


def item_votes(labels: ItemCoderLabels, seed: int) -> dict[str, Array]:
    """Return each item's majority label, how far to trust it, and its rank among the hardest."""
    votes = labels.votes
    winners, is_tied = votes.majority(seed)
    # Any label could have won, so the winner's tail is multiplied by the number of labels in use.
    chance = np.minimum(_chance_of_votes(labels, winners) * len(np.unique(labels.answers)), 1.0)
    return {
        "label": winners,
        "tie": is_tied,
        "n_labels": labels.items.counts.astype(int),
        "votes": votes.top.astype(int),
        "share": votes.top / labels.items.counts,
        "p_chance": chance,
        "beyond_chance": chance < _CHANCE_LEVEL,
        "uncertainty": np.round(votes.doubt(winners), 14),
        "rank": item_disagreement(labels.items, labels.response).rank,
    }


def _row_pairs(groups: Partition, order: Array) -> tuple[Array, Array]:
    """Return every two rows of one group, the first being the earlier in `order`, which sorts rows by group."""
    pairs = float((groups.counts * (groups.counts - 1)).sum() / 2)
    if pairs > limits.LABEL_PAIRS:
        raise Refusal("too_many_label_pairs", pairs=pairs)
    later = np.cumsum(groups.counts).astype(np.intp)[groups.codes[order]] - np.arange(len(order)) - 1
    first = np.repeat(np.arange(len(order)), later)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)
    return order[first], order[second]


def pair_agreement(labels: ItemCoderLabels, strata: Partition) -> dict[str, Array]:
    """Return the agreement of each pair of coders on the items that they share, in each stratum where they meet."""
    coder = labels.coders.codes
    n_coders = labels.coders.size
    stratum = strata.codes[labels.items.codes].astype(np.int64)
    first, second = _row_pairs(labels.items, np.lexsort((coder, labels.items.codes)))
    keys = (stratum[first] * n_coders + coder[first]) * n_coders + coder[second]
    order = np.argsort(keys, kind="stable")
    keys = keys[order]

    batches = []
    cuts = np.unique([*np.searchsorted(keys, keys[::_PAIRS_AT_ONCE]), len(keys)])
    for start, stop in pairwise(cuts):
        # Each meeting of two coders becomes an item with two labels, and each pair of coders a stratum.
        a = first[order[start:stop]]
        b = second[order[start:stop]]
        pairs = Partition.of(keys[start:stop], strata.size * n_coders**2)
        meetings = Partition(np.tile(np.arange(len(a)), 2), len(a))
        sides = Partition(np.repeat([0, 1], len(a)), 2)
        coefficients = Coefficients(labels.select(np.concatenate([a, b]), meetings, sides), pairs)
        batches.append(
            {
                "stratum": stratum[a[pairs.member]],
                "coder_a": coder[a[pairs.member]],
                "coder_b": coder[b[pairs.member]],
                "n_items": pairs.counts.astype(int),
                "pairwise": coefficients.pairwise().value,
                "cohen_kappa": coefficients.cohen().value,
                "alpha": coefficients.alpha().value,
            }
        )
        if labels.is_ordered:
            scores = labels.response.column(0)
            batches[-1] |= limits_of_agreement(scores[a] - scores[b], pairs)
    if not batches:
        return {name: np.zeros(0, int) for name in _PAIR_COLUMNS}
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def pairs_met(items: Partition, coders: Partition) -> int | None:
    """Count the pairs of coders who share an item. Return None where there are too many to count."""
    from scipy.sparse import csr_array

    seen = csr_array((np.ones(len(items.codes), bool), (items.codes, coders.codes)), shape=(items.size, coders.size))
    if (np.diff(seen.indptr).astype(float) ** 2).sum() / 2 > limits.LABEL_PAIRS:
        return None
    met = seen.T @ seen
    return int(met.count_nonzero() - np.count_nonzero(met.diagonal())) // 2


def disjoint_pairs(first: Array, second: Array) -> Array:
    """Return the places of pairs that share no coder: each in turn is taken if both its coders are still free."""
    taken: set[str] = set()
    places = []
    for place, pair in enumerate(zip(first, second, strict=True)):
        if taken.isdisjoint(pair):
            taken.update(pair)
            places.append(place)
    return np.array(places)


def confusion_counts(labels: ItemCoderLabels, a: int | None, b: int | None) -> Array:
    """Count the answers of coder a by those of coder b or, with neither, all ordered pairs of labels on one item."""
    from scipy.sparse import csr_array

    span = len(labels.points)
    if span > limits.CONFUSION_CATEGORIES:
        raise Refusal("too_many_confusions", labels=span)

    def given_by(coder: int | None) -> csr_array:
        rows = np.arange(len(labels.answers)) if coder is None else np.flatnonzero(labels.coders.codes == coder)
        places = (labels.items.codes[rows], labels.answers[rows])
        return csr_array((np.ones(len(rows), dtype=np.int64), places), shape=(labels.items.size, span))

    counts = (given_by(a).T @ given_by(b)).toarray()
    return counts if a is not None else counts - np.diag(np.bincount(labels.answers, minlength=span))


def paired_test(a: Array, b: Array, confidence: float | None) -> dict[str, float]:
    """Make a paired t test of the alphas that the same pairs of coders reach in two contexts."""
    n = len(a)
    mean = float((a - b).mean())
    error = float((a - b).std(ddof=1) / np.sqrt(n)) if n > 1 else np.nan
    t = mean / error if error > 1e-14 else np.nan
    reach = np.nan if np.isnan(t) else float(critical_t(n - 1, confidence)) * error
    return {
        "alpha_a": float(a.mean()),
        "alpha_b": float(b.mean()),
        "n_pairs": n,
        "difference": mean,
        "low": mean - reach,
        "high": mean + reach,
        "t": t,
        "df": n - 1,
        "p_value": float(2 * stdtr(n - 1, -abs(t))),
    }
