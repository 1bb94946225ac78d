"""How often another panel's majority label would differ, for panels of every size.

With at least 2N labels an item, two disjoint panels of N are drawn from them. Beyond that, each item is taken to have
its own distribution over the labels; the mixture of such distributions is fitted by EM on random candidates (atoms)
of three families, which are weighted by their likelihoods, and panels are simulated from it.

The coders of such panels have no record, so a tie is broken at random: the last step of `Votes.majority`.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator, default_rng
from scipy.special import ndtri

from gtheory.core import limits
from gtheory.core.errors import Refusal
from gtheory.data.alpha import quick_alpha
from gtheory.data.canonical import ranks
from gtheory.data.labels import ItemCoderLabels
from gtheory.data.tally import NONE, Votes
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition, compact
from gtheory.models.proportions import divide, mean_limits
from gtheory.models.threads import threads_for

# Amounts of work. Each is a convention, which trades time for simulation error.
_MOST_ITEMS = 20_000  # past which a sample is taken
_MOST_PATTERNS = 1_500  # distinct patterns of votes, likewise
_ITEM_SHUFFLES = 150_000  # in all
_LABEL_SHUFFLES = 1e7
_SHUFFLES = (5, 2_000)  # the fewest and the most for an item
_EM_WORK = 30_000  # steps times patterns
_EM_STEPS = (100, 600)  # the fewest and the most
_ATOMS = 1_500  # in the largest family
_RESAMPLES = 40  # of the bootstrap
_PANELS_AN_ATOM = 30
_FURTHER_PANELS = 120_000  # shared out by the atoms' weights
_URN_SIZE = 1_024  # an atom's probabilities are rounded to so many steps
_TABLE_WORK = 400_000  # items times labels, roughly, for one simulated figure
_FLOOR = 1e-18  # of weights and likelihoods, so that their products fit single precision
_QUANTILES = 2_000  # that stand for the uncertainty of a figure

# The model. These are conventions too; benchmarks/votes.py measures the bias and the coverage that they give.
_ENOUGH_ITEMS = 0.9  # the part of the items that must have 2N labels for resampling
_SCATTERED = (0.3, 3)  # a peaked family's lowest peak, and the concentration of its confusions
_EVEN = (0, 1000)
_RARE_CONFUSION = 0.05  # Dirichlet shapes that keep the rare labels possible
_RARE_SHAPE = 0.02
_PEAKS_BY_USE = 0.8  # the part of the peaks put on labels as they are used
_PEAKS_BY_LOT = 0.2  # and the part spread evenly
_AGREEMENT_RANGE = (0.01, 0.9)  # keeps the Dirichlet family's concentration, 1 / alpha - 1, finite and clear of zero
_LIKELIHOOD_MARGIN = 8  # a family whose log-likelihood is further from the best is ruled out
_MODEL_ERROR = 0.12  # of the estimate, for each doubling of the panels past the labels that an item has


class Curve(NamedTuple):
    """The share of majority labels that another panel repeats, for panels of 1, 2, 3 and so on. It never falls."""

    share: Array
    low: Array
    high: Array
    kappa: Array  # between the two panels' votes, which may fall
    resampled: int  # the largest panel that needs no model
    confidence: float | None
    items: Array  # the number that each figure rests on

    def figures(self, sizes: Array) -> dict[str, Array]:
        """Return the curve at these sizes. A fractional size is a mix of the whole ones on either side."""
        whole_sizes = np.arange(1, len(self.share) + 1)
        columns = {"vote": self.share, "vote_low": self.low, "vote_high": self.high, "vote_kappa": self.kappa}
        return {name: np.interp(sizes, whole_sizes, values) for name, values in columns.items()}

    def draws(self) -> Array:
        """Return the share's quantiles by panel sizes: normal on each side of it, and through its limits."""
        if self.confidence is None:
            raise ValueError("A curve without limits has no draws.")
        probabilities = (np.arange(_QUANTILES)[:, None] + 0.5) / _QUANTILES
        z = ndtri(probabilities) / ndtri((1 + self.confidence) / 2)
        reach = np.where(z < 0, self.share - self.low, self.high - self.share)
        return np.maximum.accumulate(np.clip(self.share + z * reach, 0, 1), axis=1)

    def fewest(self, target: float, assurance: float | None) -> int | None:
        """Return the smallest panel whose share reaches the target, or None if none does."""
        if assurance is None:
            return _smallest_panel(self.share >= target)
        return _smallest_panel((self.draws() >= target).mean(axis=0) >= assurance)

    def fewest_beyond_chance(self, target: float) -> int | None:
        """Return the smallest panel whose kappa with another reaches the target, or None if none does."""
        return _smallest_panel(self.kappa >= target)


class _Change(NamedTuple):
    """The chance that two panels of one size differ."""

    chance: float
    std_error: float
    items: int
    kappa: float  # between the two panels' votes
    least: float = np.nan  # the spread over the families of atoms that the data do not rule out
    most: float = np.nan


class _Mixture(NamedTuple):
    """The fitted model. Weights have a column for the estimate, and one for each resample."""

    atoms: Array  # a row of label probabilities for each
    weights: Array
    families: Sequence[Array]  # the weights within each family
    is_plausible: Array  # for each family
    items: int
    labels_an_item: float


@dataclass(frozen=True)
class _Poll:
    """Sampled votes with their random numbers. Two polls are equal if they hold the same votes."""

    content: tuple[int, bytes, bytes]  # the number of items before sampling, each vote's item, and its label
    votes: Votes = field(compare=False)
    rng: Generator = field(compare=False)


def curve(labels: ItemCoderLabels, confidence: float | None, seed: int, largest: int = limits.VOTE_PANEL) -> Curve:
    """Estimate the curve for panels of 1 to `largest`. A panel's figures do not depend on how far the curve goes."""
    rng = default_rng(seed)
    votes = _sample(labels, rng)
    content = (int(np.sum(labels.items.counts > 1)), votes.items.codes.tobytes(), votes.answers.tobytes())
    return deepcopy(_curve(_Poll(content, votes, rng), confidence, seed, largest))


@lru_cache(maxsize=8)  # it is the slowest part of a page, which is asked for again with each new price or target
def _curve(poll: _Poll, confidence: float | None, seed: int, largest: int) -> Curve:
    votes = poll.votes
    rng = poll.rng
    sizes = np.arange(1, largest + 1)
    # With ties broken at random, two coders are exactly as good as one and, between two labels, 2k as good as 2k - 1.
    is_idle = sizes % 2 == 0 if votes.classes <= 2 else sizes == 2
    as_good_as = sizes - is_idle
    needed = int(as_good_as[-1])

    resampled = sum(bool(np.mean(votes.items.counts >= 2 * size) >= _ENOUGH_ITEMS) for size in range(1, needed + 1))
    changes = list(_resampled_changes(votes, resampled, default_rng([seed, 1])))
    if resampled < needed:
        modelled = _modelled_changes(_fit_mixture(votes, rng), confidence, rng)
        changes += islice(modelled, resampled, needed)

    change, error, items, kappa, least, most = np.array(changes)[as_good_as - 1].T
    change_low, change_high = mean_limits(change, error, items, confidence)
    change_low = np.where(least < change_low, least, change_low)
    change_high = np.where(most > change_high, most, change_high)
    share = np.maximum.accumulate(1 - change)
    low = np.minimum(np.maximum.accumulate(1 - change_high), share)
    high = np.maximum(np.maximum.accumulate(1 - change_low), share)
    return Curve(share, low, high, kappa, int(np.sum(as_good_as <= resampled)), confidence, items.astype(int))


def reproducibility(
    labels: ItemCoderLabels, panels: Sequence[int], confidence: float | None, seed: int
) -> pd.DataFrame:
    """Return the curve at these sizes as the chance of a change, and for modelled ones that of equally hard items."""
    repeats = curve(labels, confidence, seed, max(panels))
    places = np.array(panels) - 1
    is_modelled = places >= repeats.resampled
    shares, kappa = _shares_and_kappa(_sample(labels, default_rng(seed)))
    if_alike = [
        _change_if_alike(shares, kappa, size, default_rng(seed)) if size > repeats.resampled else np.nan
        for size in panels
    ]
    columns = {
        "change": 1 - repeats.share[places],
        "low": 1 - repeats.high[places],
        "high": 1 - repeats.low[places],
        "kappa": repeats.kappa[places],
        "method": np.where(is_modelled, "model", "resampled").astype(object),
        "n_items": repeats.items[places],
        "change_if_alike": if_alike,
    }
    return pd.DataFrame(columns, index=pd.Index(panels, name="coders"))


def beyond_chance(repeats: Curve) -> pd.DataFrame:
    """Return kappa between two panels as value, low and high, by size.

    The limits are the share's, with chance held fixed. Where the majority is always the same label, kappa is
    undefined, and its limits rule nothing out.
    """
    scale = divide(1 - repeats.kappa, 1 - repeats.share)  # 1 over the chance that two majorities differ at random
    scale = np.where(repeats.share < 1, scale, 2.0)
    low = np.minimum(np.maximum(1 - (1 - repeats.low) * scale, -1), repeats.kappa)
    high = np.maximum(1 - (1 - repeats.high) * scale, repeats.kappa)
    is_unknown = np.isnan(repeats.kappa) & np.isfinite(repeats.low)
    columns = {"value": repeats.kappa, "low": np.where(is_unknown, -1.0, low), "high": np.where(is_unknown, 1.0, high)}
    return pd.DataFrame(columns, index=np.arange(1, len(scale) + 1))


def simulated_change(categories: int, kappa: float, size: int, rng: Generator) -> tuple[float, float]:
    """Return the chance of a change for equally common labels: if items vary in difficulty, and if all are alike.

    Items vary as a symmetric Dirichlet of total concentration 1/kappa - 1.
    """
    if kappa == 1:
        return 0.0, 0.0
    shares = np.full(categories, 1 / categories)
    varied = np.tile(shares, (_simulated_items(categories), 1))
    if kappa > 0:  # gamma variates of small shape underflow, so they are drawn as logarithms
        shape = (1 / kappa - 1) / categories
        logs = np.log(rng.gamma(shape + 1, size=varied.shape)) + np.log1p(-rng.random(varied.shape)) / shape
        varied = np.exp(logs - logs.max(axis=1, keepdims=True))
    return _change_among(varied, size, rng), _change_if_alike(shares, kappa, size, rng)


def _smallest_panel(is_enough: Array) -> int | None:
    return int(is_enough.argmax()) + 1 if is_enough.any() else None


def _sample(labels: ItemCoderLabels, rng: Generator) -> Votes:
    """Return the votes on the items with two labels or more or, of very many, on a sample.

    Items and labels are put in the canonical order of the votes alone, whoever cast them.
    """
    if not labels.has_categories or labels.items.counts.max() < 2:
        raise Refusal("no_majority_votes", labels=len(labels.points))
    votes = _of_used_classes(labels.pairable().votes)
    of_items, of_classes = ranks([votes.items, Partition(votes.answers, votes.classes)])
    chosen = np.argsort(of_items)[np.sort(rng.permutation(votes.items.size)[:_MOST_ITEMS])]
    places = np.full(votes.items.size, NONE)
    places[chosen] = np.arange(len(chosen))
    codes = places[votes.items.codes]
    rows = np.flatnonzero(codes != NONE)
    items = Partition(codes[rows], len(chosen))
    return _of_used_classes(Votes(items, votes.coders.take(rows), of_classes[votes.answers[rows]], votes.classes))


def _of_used_classes(votes: Votes) -> Votes:
    answers, used = compact(votes.answers, votes.classes)
    return Votes(votes.items, votes.coders, answers, len(used))


def _kappa(change: float, wins: Array) -> float:
    """Return kappa from the chance of a change, and from how often each label wins."""
    by_chance = 1 - ((wins / wins.sum()) ** 2).sum()
    return float(1 - divide(change, by_chance))


def _leaders(ballots: Iterable[Array], slots: int, rng: Generator) -> Iterator[Array]:
    """Yield the slot that leads in each panel, after each further vote.

    Each panel has a slot of its own for each label, and a ballot names one slot for each panel. A head start of under
    one vote breaks ties at random.
    """
    counts = rng.random(slots, dtype=np.float32)
    leader = np.zeros(1, dtype=np.intp)
    lead = np.zeros(1, dtype=np.float32)
    for ballot in ballots:
        own = counts[ballot] + 1
        counts[ballot] = own
        leader = np.where(own > lead, ballot, leader)
        lead = np.maximum(own, lead)
        yield leader


def _resampled_changes(votes: Votes, largest: int, rng: Generator) -> Iterator[_Change]:
    """Yield the change for panels of 1 to `largest`, which grow by drawing an item's labels without replacement."""
    labels_an_item = votes.items.counts.astype(int)
    repeats = int(np.clip(min(_ITEM_SHUFFLES / votes.items.size, _LABEL_SHUFFLES / len(votes.answers)), *_SHUFFLES))
    tallies = votes.tallies.size
    # Each repeat of an item has an urn of its labels, which fills two panels. A tally is a slot in both.
    urns = (np.sort(votes.tallies.codes) + tallies * np.arange(repeats)[:, None]).ravel()
    urn_sizes = np.tile(labels_an_item, repeats)
    urn_starts = np.cumsum(urn_sizes) - urn_sizes
    slots_a_side = tallies * repeats

    def draw(taken: int) -> Array:
        left = np.maximum(urn_sizes - taken, 1)  # an item that has run out is not counted below
        places = urn_starts + rng.integers(left)
        drawn = urns[places]
        urns[places] = urns[urn_starts + left - 1]
        return drawn

    ballots = (np.concatenate([draw(2 * seat), slots_a_side + draw(2 * seat + 1)]) for seat in range(largest))
    for size, leader in enumerate(_leaders(ballots, 2 * slots_a_side, rng), start=1):
        winners = votes.tally_class[leader % tallies].reshape(2, repeats, -1)
        winners = winners[:, :, labels_an_item >= 2 * size]
        by_item = (winners[0] != winners[1]).mean(axis=0)
        change = by_item.mean()
        error = by_item.std(ddof=1) / np.sqrt(len(by_item)) if len(by_item) > 1 else np.nan
        yield _Change(change, error, len(by_item), _kappa(change, np.bincount(winners.ravel())))


def _atoms(shares: Array, alpha: float, rng: Generator) -> list[Array]:
    """Draw three families: peaked on one label with scattered confusions, peaked with even ones, and one Dirichlet."""

    def peaked(number: int, lowest: float, concentration: float) -> Array:
        heights = rng.uniform(lowest, 1, number)
        atoms = (1 - heights[:, None]) * rng.dirichlet(concentration * shares + _RARE_CONFUSION, number)
        peaks = rng.choice(len(shares), number, p=_PEAKS_BY_USE * shares + _PEAKS_BY_LOT / len(shares))
        atoms[np.arange(number), peaks] += heights
        return atoms

    shapes = np.maximum((1 / np.clip(alpha, *_AGREEMENT_RANGE) - 1) * shares, _RARE_SHAPE)
    smooth = rng.dirichlet(shapes, _ATOMS // 2)
    return [peaked(_ATOMS, *_SCATTERED), peaked(_ATOMS // 3, *_EVEN), smooth]


@threads_for()
def _fit_family(patterns: Array, seen: Array, atoms: Array) -> tuple[Array, Array]:
    """For each column of weights on the vote patterns, return the atoms' weights by EM, and the log-likelihood."""
    logs = patterns @ np.log(np.maximum(atoms, 1e-300)).T
    largest = logs.max(axis=1, keepdims=True)
    likelihood = np.maximum(np.exp(logs - largest), _FLOOR).astype(np.float32)
    pattern_shares = (seen / seen.sum(axis=0)).astype(np.float32)
    weights = np.full((len(atoms), seen.shape[1]), 1 / len(atoms), dtype=np.float32)
    for _ in range(int(np.clip(_EM_WORK / len(patterns), *_EM_STEPS))):
        weights *= likelihood.T @ (pattern_shares / (likelihood @ weights))
        np.maximum(weights, _FLOOR, out=weights)
    fitted = weights / weights.sum(axis=0, dtype=float)
    return fitted, (seen * (np.log(likelihood @ fitted) + largest)).sum(axis=0)


def _fit_mixture(votes: Votes, rng: Generator) -> _Mixture:
    if votes.classes > limits.VOTE_CATEGORIES:
        raise Refusal("too_many_vote_labels", labels=votes.classes)
    by_item = np.zeros((votes.items.size, votes.classes))
    by_item[votes.tally_item, votes.tally_class] = votes.tallies.counts
    patterns, counts = np.unique(by_item, axis=0, return_counts=True)
    if len(patterns) > _MOST_PATTERNS:
        patterns, counts = np.unique(rng.permutation(by_item)[:_MOST_PATTERNS], axis=0, return_counts=True)

    shares = by_item.sum(axis=0) / len(votes.answers)
    alpha = quick_alpha(votes.items, votes.answers, "nominal")
    families = _atoms(shares, 1.0 if alpha is None else alpha, rng)

    seen = np.column_stack([counts, rng.gamma(counts[:, None], size=(len(counts), _RESAMPLES))])  # a Bayesian bootstrap
    within, log_likelihoods = zip(*(_fit_family(patterns, seen, atoms) for atoms in families), strict=True)
    support = np.exp(log_likelihoods - np.max(log_likelihoods, axis=0))
    between = support / support.sum(axis=0)
    return _Mixture(
        atoms=np.vstack(families),
        weights=np.vstack([own * weight for own, weight in zip(within, between, strict=True)]),
        families=within,
        is_plausible=support[:, 0] > np.exp(-_LIKELIHOOD_MARGIN),
        items=votes.items.size,
        labels_an_item=votes.items.counts.mean(),
    )


def _modelled_changes(mixture: _Mixture, confidence: float | None, rng: Generator) -> Iterator[_Change]:
    """Yield the change for panels of every size up to the limit."""
    is_binary = mixture.atoms.shape[1] == 2
    outcomes = _binomial_outcomes(mixture.atoms[:, 0]) if is_binary else _simulated_outcomes(mixture, rng)
    for size, (by_atom, wins) in enumerate(outcomes, start=1):
        yield _mixed_change(mixture, by_atom, wins, size, confidence)


def _binomial_outcomes(shares: Array) -> Iterator[tuple[Array, Array]]:
    """The same as `_simulated_outcomes` for two labels, exactly. `shares` are the atoms' of the first."""
    first = shares.copy()
    variance = shares * (1 - shares)
    for size in range(1, limits.VOTE_PANEL + 1):
        yield 2 * first * (1 - first), np.column_stack([first, 1 - first])
        if size % 2 == 0:  # the next vote settles the ties
            first += float(comb(size, size // 2)) * variance ** (size // 2) * (shares - 0.5)


def _simulated_outcomes(mixture: _Mixture, rng: Generator) -> Iterator[tuple[Array, Array]]:
    """For each size, yield each atom's chance that two panels differ, and how often each label wins there.

    Each of an atom's panels is compared with each.
    """
    atoms, labels = mixture.atoms.shape
    slots = mixture.atoms.size
    ends = np.floor(mixture.atoms.cumsum(axis=1) * _URN_SIZE + rng.random((atoms, 1))).clip(max=_URN_SIZE).astype(int)
    ends[:, -1] = _URN_SIZE
    urns = np.repeat(np.tile(np.arange(labels, dtype=np.int8), atoms), np.diff(ends, prepend=0).ravel())
    panels = _PANELS_AN_ATOM + (_FURTHER_PANELS * mixture.weights[:, 0]).astype(int)
    atom = np.repeat(np.arange(atoms), panels)
    urn_starts = atom * _URN_SIZE
    first_slots = np.arange(len(atom)) * labels
    to_atom_slots = atom * labels - first_slots

    def draw() -> Array:
        return first_slots + urns[urn_starts + rng.integers(_URN_SIZE, size=len(atom), dtype=np.int16)]

    ballots = (draw() for _ in range(limits.VOTE_PANEL))
    for leader in _leaders(ballots, len(atom) * labels, rng):
        wins = np.bincount(leader + to_atom_slots, minlength=slots).reshape(atoms, labels)
        by_atom = 1 - (wins * (wins - 1)).sum(axis=1) / (panels * (panels - 1))
        yield by_atom, wins / panels[:, None]


def _mixed_change(mixture: _Mixture, by_atom: Array, wins: Array, size: int, confidence: float | None) -> _Change:
    """Weigh each atom's chance that two panels of this size differ, and how often each label wins there."""
    changes = by_atom @ mixture.weights
    change = float(changes[0])
    allowance = _MODEL_ERROR * np.sqrt(max(np.log2(2 * size / mixture.labels_an_item), 0.0))
    error = float(np.hypot(changes[1:].std(ddof=1), allowance * change))
    kappa = _kappa(change, mixture.weights[:, 0] @ wins)

    family_ends = np.cumsum([len(family) for family in mixture.families[:-1]])
    parts = zip(np.split(by_atom, family_ends), mixture.families, strict=True)
    by_family = np.array([own @ weights for own, weights in parts])
    tail = (1 - (confidence or 0)) / 2
    lows, highs = np.quantile(by_family[mixture.is_plausible], [tail, 1 - tail], axis=1)
    least = lows.min() * max(1 + ndtri(tail) * allowance, 0)
    return _Change(change, error, mixture.items, kappa, least, highs.max())


def _shares_and_kappa(votes: Votes) -> tuple[Array, float]:
    """Return each label's share, and Fleiss' kappa held between 0 and 1."""
    shares = np.bincount(votes.tally_class, votes.tally_share) / votes.items.size
    if votes.classes == 1:
        return shares, 1.0
    return shares, float(np.clip(1 - votes.differing.mean() / (1 - shares @ shares), 0, 1))


def _simulated_items(labels: int) -> int:
    return _TABLE_WORK // (labels + 4)


def _change_if_alike(shares: Array, kappa: float, size: int, rng: Generator) -> float:
    """Simulate the chance of a change if every item were equally hard.

    A coder gives the true label with probability √kappa, and otherwise guesses. Both follow the shares.
    """
    truths = rng.choice(len(shares), _simulated_items(len(shares)), p=shares)
    knowing = np.sqrt(kappa)
    items = np.tile((1 - knowing) * shares, (len(truths), 1))
    items[np.arange(len(truths)), truths] += knowing
    return _change_among(items, size, rng)


def _change_among(items: Array, size: int, rng: Generator) -> float:
    """Simulate two panels for each row of label weights, and return how often their majorities differ."""
    counts = rng.multinomial(size, items / items.sum(axis=1, keepdims=True), (2, len(items)))
    is_top = counts == counts.max(axis=2, keepdims=True)
    first, second = is_top / is_top.sum(axis=2, keepdims=True)
    return float(1 - (first * second).sum(axis=1).mean())
