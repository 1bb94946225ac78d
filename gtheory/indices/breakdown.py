"""Where agreement breaks: alpha without each coder or label, each category's own agreement, and merges."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.indices.coefficients import Coefficients, divide
from gtheory.indices.ratings import Ratings
from gtheory.responses.response import Ordered

_REFIT_ROWS = 50_000_000
MOST_ORDERED_POINTS = 30


def _alpha(ratings: Ratings) -> float:
    return float(Coefficients(ratings).alpha().value[0]) if len(ratings.answers) else np.nan


def alpha_without(ratings: Ratings, codes: Array, span: int) -> Array:
    """Alpha with the rows of each code left out in turn, by taking their terms out of the sums.

    Ordinal distances depend on the rows that remain, so there each alpha is computed afresh, unless that would take
    too long: among so many rows, the ranks hardly move and are kept.
    """
    if isinstance(ratings.response, Ordered) and span * len(codes) <= _REFIT_ROWS:
        return np.array([_alpha(ratings.select(np.flatnonzero(codes != code))) for code in range(span)])
    pairable = np.flatnonzero(ratings.panel > 1)
    ratings, codes = ratings.select(pairable), codes[pairable]
    items, rows, whole = ratings.items, np.arange(len(codes)), Partition.whole(len(codes))
    metric, ones = ratings.alpha_metric(whole), np.ones(len(codes))
    near, far = metric.pull(items, ones), metric.pull(whole, ones)

    leaving = items.split(codes, span)
    item, code = leaving.within(items), codes[leaving.member]
    before, left = items.sums(near), items.counts[item] - leaving.counts
    after = before[item] - 2 * leaving.sums(near) + leaving.sums(metric.pull(leaving, ones))
    own = before / (items.counts - 1)
    observed = own.sum() + np.bincount(code, np.where(left > 1, after / np.maximum(left - 1, 1), 0.0) - own[item], span)

    stranded = np.rint(items.sums(rows)[item] - leaving.sums(rows))[left == 1].astype(np.intp)  # now unpairable
    gone, owner = np.concatenate([rows, stranded]), np.concatenate([codes, code[left == 1]])
    among = metric.take(gone).pull(Partition.of(owner, span), np.ones(len(gone)))
    expected = far.sum() + np.bincount(owner, among - 2 * far[gone], span)
    expected[expected < 1e-10 * far.sum()] = 0.0
    return 1 - divide(observed * (len(codes) - np.bincount(owner, minlength=span) - 1), expected)


def coder_agreement(ratings: Ratings) -> dict[str, Array]:
    coders, tallies, pairable = ratings.coders, ratings.tallies, ratings.panel > 1
    matching = (tallies.counts[tallies.codes] - 1) / np.maximum(ratings.panel - 1, 1)
    return {
        "n_labels": coders.counts.astype(int),
        "pairwise": divide(coders.sums(matching), coders.sums(pairable)),
        "alpha_without": alpha_without(ratings, coders.codes, coders.size),
    }


def category_agreement(ratings: Ratings, strata: Partition) -> dict[str, Array]:
    """Each category against the rest, for every stratum of items in which it was used."""
    is_set = ratings.is_set
    rows, categories = ratings.entries
    span, items = len(ratings.response.categories if is_set else ratings.points), ratings.items
    tallies = Partition.of(items.codes[rows] * span + categories, items.size * span)
    item, votes = items.codes[rows[tallies.member]], tallies.counts
    cells = Partition.of(strata.codes[item] * span + categories[tallies.member], strata.size * span)
    stratum, size = strata.codes[item[cells.member]], items.counts[item]
    pairable = items.counts > 1
    labels, split = strata.sums(items.counts * pairable)[stratum], votes * (size - votes) / np.maximum(size - 1, 1)
    given, share = cells.sums(votes * (size > 1)), cells.sums(votes / size) / strata.counts[stratum]
    return {
        "stratum": stratum,
        "category": categories[tallies.member[cells.member]],
        "n_labels": cells.sums(votes).astype(int),
        "share": cells.sums(votes) / strata.sums(items.counts)[stratum],
        "pairwise": 1 - divide(cells.sums(split), given),
        "kappa": 1
        - divide(cells.sums(split / size), strata.sums(pairable)[stratum] * np.round(share * (1 - share), 15)),
        "alpha": 1 - divide(cells.sums(split) * (labels - 1), given * (labels - given)),
    }


def merged_alphas(ratings: Ratings) -> tuple[Array, Array, Array]:
    """Two labels, and alpha with them merged: every confused pair if nominal, and neighbours if ordered."""
    used = np.unique(ratings.answers)
    if ratings.is_ordered:
        used = used if 2 < len(used) <= MOST_ORDERED_POINTS else used[:0]
        merged = (
            np.where(ratings.answers == high, low, ratings.answers)
            for low, high in zip(used[:-1], used[1:], strict=True)
        )
        return used[:-1], used[1:], np.array([_alpha(replace(ratings, answers=answers)) for answers in merged])
    from scipy.sparse import csr_array, triu

    weights = (ratings.panel > 1) / np.sqrt(np.maximum(ratings.panel - 1, 1))
    votes = csr_array(
        (weights, (ratings.items.codes, ratings.answers)), shape=(ratings.items.size, len(ratings.points))
    )
    confused = triu(votes.T @ votes, k=1).tocoo()
    given = np.bincount(ratings.answers, ratings.panel > 1, len(ratings.points))
    expected = given.sum() ** 2 - (given**2).sum() - 2 * given[confused.row] * given[confused.col]
    return (
        confused.row,
        confused.col,
        1 - divide(2 * (confused.data.sum() - confused.data) * (given.sum() - 1), expected),
    )


def _set_terms(ratings: Ratings) -> tuple[Ratings, Array, Array]:
    """The rows that can be paired, and each category's part of their observed and expected disagreement.

    The distance between sets is a sum over categories, so a drop or a merge changes only the terms of those concerned.
    """
    ratings = ratings.select(np.flatnonzero(ratings.panel > 1))
    response, total = ratings.response, len(ratings.answers)
    (rows, categories), span = response.entries, len(response.categories)
    tallies = Partition.of(ratings.items.codes[rows] * span + categories, ratings.items.size * span)
    size = ratings.panel[rows[tallies.member]]
    observed = np.bincount(categories[tallies.member], tallies.counts * (size - tallies.counts) / (size - 1), span)
    return ratings, observed, response.use * (total - response.use) / max(total - 1, 1)


def dropped_set_alphas(ratings: Ratings) -> Array:
    """For label sets: alpha without each category."""
    _, observed, expected = _set_terms(ratings)
    return 1 - divide(observed.sum() - observed, expected.sum() - expected)


def merged_set_alphas(ratings: Ratings) -> tuple[Array, Array, Array]:
    """For label sets: each two of the commonest categories, and alpha with them merged."""
    ratings, observed, expected = _set_terms(ratings)
    sizes, total = ratings.items.counts, len(ratings.answers)
    columns = {category: column > 0 for category, column in ratings.response.columns(MOST_ORDERED_POINTS)}
    pairs, alphas = np.array(list(combinations(columns, 2)), dtype=int).reshape(-1, 2), []
    for pair in pairs:
        votes = ratings.items.sums(columns[pair[0]] | columns[pair[1]])
        split = observed.sum() - observed[pair].sum() + (votes * (sizes - votes) / (sizes - 1)).sum()
        chance = expected.sum() - expected[pair].sum() + votes.sum() * (total - votes.sum()) / max(total - 1, 1)
        alphas.append(1 - split / chance if chance > 1e-9 else np.nan)
    return pairs[:, 0], pairs[:, 1], np.array(alphas)
