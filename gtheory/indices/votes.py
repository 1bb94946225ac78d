"""How often another panel's majority label would differ. Ties are broken at random.

With at least 2N labels an item, two disjoint panels of N are drawn from them. Beyond that, each item is taken to have
its own distribution over the labels; the mixture of such distributions is fitted by EM on random candidates (atoms)
of three families, which are weighted by their likelihoods, and panels are simulated from it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gtheory import limits
from gtheory.design.lattice import Array
from gtheory.indices.coefficients import Coefficients, divide, wilson
from gtheory.indices.ratings import Ratings

_MOST_ITEMS = 20_000
_ENOUGH_ITEMS = 0.9  # the part of the items that must have 2N labels for resampling
_ATOMS, _PATTERNS, _EM_WORK, _RESAMPLES = 1_500, 1_500, 30_000, 40
_LIKELIHOOD_MARGIN = 8  # a family whose log-likelihood is further from the best is ruled out
_MODEL_ERROR = 0.12  # of the estimate, for each doubling of the panels past the labels that an item has


class _Change(NamedTuple):
    chance: float
    std_error: float
    items: int
    kappa: float  # between the two panels' votes
    least: float = np.nan  # the spread over the families of atoms that the data do not rule out
    most: float = np.nan


def _kappa(change: float, winners: Array) -> float:
    return float(1 - divide(np.array(change), 1 - ((winners / winners.sum()) ** 2).sum()))


def _resampled(ratings: Ratings, panels: Sequence[int], rng: np.random.Generator) -> dict[int, _Change]:
    items, tallies = ratings.items, ratings.tallies
    owner, answer = tallies.within(items), ratings.answers[tallies.member]
    sorted_tallies = np.sort(tallies.codes)
    item = owner[sorted_tallies]
    seat = np.arange(len(item)) - (np.cumsum(items.counts) - items.counts)[item]
    repeats = int(np.clip(min(150_000 / items.size, 1e7 / len(item)), 5, 2_000))
    changes, winners = np.zeros((len(panels), items.size)), np.zeros((len(panels), tallies.size))
    for _ in range(repeats):
        shuffled = sorted_tallies[np.argsort(item + rng.random(len(item)))]
        for place, size in enumerate(panels):
            wins = []
            for side in (0, 1):
                votes = np.bincount(shuffled[seat // size == side], minlength=tallies.size)
                is_top = votes == np.maximum.reduceat(votes, ratings.first_tally)[owner]
                wins.append(is_top / np.add.reduceat(is_top.astype(float), ratings.first_tally)[owner])
            changes[place] += 1 - np.add.reduceat(wins[0] * wins[1], ratings.first_tally)
            winners[place] += wins[0] + wins[1]
    found = {}
    for place, size in enumerate(panels):
        usable = items.counts >= 2 * size
        own = changes[place, usable] / repeats
        error = float(own.std(ddof=1) / np.sqrt(len(own))) if len(own) > 1 else np.nan
        found[size] = _Change(
            float(own.mean()),
            error,
            len(own),
            _kappa(own.mean(), np.bincount(answer, winners[place] * usable[owner])),
        )
    return found


def panel_wins(distributions: Array, size: int, repeats: int, rng: np.random.Generator) -> Array:
    """For each row of label probabilities, how often each label wins among simulated panels."""
    wins = np.zeros_like(distributions)
    for _ in range(repeats):
        votes = rng.multinomial(size, distributions)
        is_top = votes == votes.max(axis=1, keepdims=True)
        wins += is_top / is_top.sum(axis=1, keepdims=True)
    return wins / repeats


def _atoms(shares: Array, agreement: float, rng: np.random.Generator) -> list[Array]:
    """Three families: peaked on one label with scattered confusions, peaked with even ones, and one Dirichlet."""

    def peaked(number: int, lowest: float, concentration: float) -> Array:
        heights = rng.uniform(lowest, 1, number)
        atoms = (1 - heights[:, None]) * rng.dirichlet(concentration * shares + 0.05, number)
        atoms[np.arange(number), rng.choice(len(shares), number, p=0.8 * shares + 0.2 / len(shares))] += heights
        return atoms

    smooth = rng.dirichlet(np.maximum((1 / np.clip(agreement, 0.01, 0.9) - 1) * shares, 0.02), _ATOMS // 2)
    return [peaked(_ATOMS, 0.3, 3), peaked(_ATOMS // 3, 0, 1000), smooth]


def _fit_mixture(patterns: Array, seen: Array, atoms: Array) -> tuple[Array, Array]:
    """For each column of weights on the vote patterns: the atoms' weights by EM, and the log-likelihood."""
    logs = patterns @ np.log(np.maximum(atoms, 1e-300)).T
    peaks = logs.max(axis=1, keepdims=True)
    likelihood = np.exp(np.maximum(logs - peaks, -100))
    mixture, parts = np.full((len(atoms), seen.shape[1]), 1 / len(atoms)), seen / seen.sum(axis=0)
    for _ in range(int(np.clip(_EM_WORK / len(patterns), 100, 600))):
        mixture = np.maximum(mixture * (likelihood.T @ (parts / (likelihood @ mixture))), 1e-100)
    return mixture, (seen * (np.log(likelihood @ mixture) + peaks)).sum(axis=0)


def _modelled(ratings: Ratings, panels: Sequence[int], tail: float, rng: np.random.Generator) -> dict[int, _Change]:
    from scipy.special import ndtri

    used, answers = np.unique(ratings.answers, return_inverse=True)
    advice = "Ask only for panels of at most half an item's labels, or join rare labels with `merge`."
    limits.check(len(used), limits.VOTE_CATEGORIES, "labels for the model of larger panels", advice)
    items = ratings.items
    votes = np.bincount(items.codes * len(used) + answers, minlength=items.size * len(used)).reshape(items.size, -1)
    patterns, counts = np.unique(votes, axis=0, return_counts=True)
    if len(patterns) > _PATTERNS:
        patterns, counts = np.unique(rng.permutation(votes)[:_PATTERNS], axis=0, return_counts=True)
    families = _atoms(
        votes.sum(axis=0) / votes.sum(), np.nan_to_num(Coefficients(ratings).alpha().value[0], nan=1), rng
    )
    seen = np.column_stack([counts, rng.gamma(counts[:, None], size=(len(counts), _RESAMPLES))])  # a Bayesian bootstrap
    mixtures, fits = zip(*(_fit_mixture(patterns, seen, atoms) for atoms in families), strict=True)
    support = np.exp(fits - np.max(fits, axis=0))
    is_plausible = support[:, 0] > np.exp(-_LIKELIHOOD_MARGIN)
    atoms, ends = np.vstack(families), np.cumsum([len(family) for family in families[:-1]])
    mixture = np.vstack([part * weight for part, weight in zip(mixtures, support / support.sum(axis=0), strict=True)])
    found = {}
    for size in panels:
        one, other = (panel_wins(atoms, size, 40, rng) for _ in range(2))
        by_atom = 1 - (one * other).sum(axis=1)
        changes = by_atom @ mixture
        allowance = _MODEL_ERROR * np.sqrt(max(np.log2(2 * size / items.counts.mean()), 0.0))
        error = float(np.hypot(changes[1:].std(ddof=1), allowance * changes[0]))
        rivals = np.array([own @ part for own, part in zip(np.split(by_atom, ends), mixtures, strict=True)])
        lows, highs = np.quantile(rivals[is_plausible], [tail, 1 - tail], axis=1)
        kappa = _kappa(changes[0], mixture[:, 0] @ (one + other))
        found[size] = _Change(
            float(changes[0]), error, items.size, kappa, lows.min() * max(1 + ndtri(tail) * allowance, 0), highs.max()
        )
    return found


def reproducibility(ratings: Ratings, panels: Sequence[int], confidence: float | None, seed: int) -> dict[str, Array]:
    from scipy.special import stdtrit

    rng = np.random.default_rng(seed)
    pairable = np.flatnonzero(ratings.items.counts > 1)
    chosen = rng.permutation(pairable)[:_MOST_ITEMS]
    ratings = ratings.select(np.flatnonzero(np.isin(ratings.items.codes, chosen)))
    small = [size for size in panels if np.mean(ratings.items.counts >= 2 * size) >= _ENOUGH_ITEMS]
    large = [size for size in panels if size not in small]
    tail = (1 - (confidence or 0)) / 2
    found = (_resampled(ratings, small, rng) if small else {}) | (_modelled(ratings, large, tail, rng) if large else {})
    change, error, n, kappa, least, most = np.array([found[size] for size in panels]).T
    t = np.nan if confidence is None else stdtrit(np.where(n > 1, n - 1, np.nan), (1 + confidence) / 2)
    low, high = wilson(change, error, n, t)
    low, high = np.where(least < low, least, low), np.where(most > high, most, high)
    method = np.array(["resampled" if size in small else "model" for size in panels], dtype=object)
    return {"change": change, "low": low, "high": high, "kappa": kappa, "method": method, "n_items": n.astype(int)}


def simulated_change(categories: int, kappa: float, size: int, rng: np.random.Generator) -> tuple[float, float]:
    """For equally common labels at a given kappa: where items vary in difficulty, and where all are alike.

    Items vary as a symmetric Dirichlet of total concentration 1/kappa - 1. Alike items get their true label with
    probability √kappa, and otherwise a guess.
    """
    if kappa == 1:
        return 0.0, 0.0
    draws = 400_000 // (categories + 4)
    varied = np.full((draws, categories), 1 / categories)
    if kappa > 0:  # gamma variates of small shape underflow, so they are drawn as logarithms
        shape = (1 / kappa - 1) / categories
        logs = np.log(rng.gamma(shape + 1, size=varied.shape)) + np.log1p(-rng.random(varied.shape)) / shape
        varied = np.exp(logs - logs.max(axis=1, keepdims=True))
        varied /= varied.sum(axis=1, keepdims=True)
    alike = np.full((draws, categories), (1 - np.sqrt(kappa)) / categories)
    alike[:, 0] += np.sqrt(kappa)
    right = panel_wins(alike, size, 1, rng)[:, 0].mean()
    same = (panel_wins(varied, size, 1, rng) * panel_wins(varied, size, 1, rng)).sum(axis=1).mean()
    return float(1 - same), float(1 - right**2 - (1 - right) ** 2 / (categories - 1))
