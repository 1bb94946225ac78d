"""Tests for numbers that are not scores: codes for no answer, failures stored as a score, counters and times."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from gtheory.core.questions import Answer
from gtheory.core.wording import join, quote
from gtheory.data.alpha import quick_alpha
from gtheory.data.coding import as_label
from gtheory.data.doubts.ratings import SAMPLE_ROWS, Doubt, Ratings, is_whole
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.io.table import as_text, encode

_CUSTOMARY = re.compile(r"-?(9+[6-9]?|88+|77+|66+)|-[78]")  # what surveys use for no answer
_FAR = 5  # times the width of the scale, for any other value
_MOST_CODES = 3  # distinct codes at each end
_FEWEST_SCORES = 8  # other scores, to show a scale
_TAIL = 0.8  # a far value is borne out if the other scores of its unit lie beyond this share of all scores

_FEWEST_AT_EDGE = 5
_FEWEST_UNITS = 20  # on fewer, a value can seem unrelated to the other scores by chance
_NEAR_MISSES = 0.85  # the squared size of a disagreement, as a share of its size by chance, which shows a scale
_UNAGREED = 0.15  # alpha on whether a value was given, under which coders do not agree on it
_JUMP = 0.1  # in alpha
_LEAP = 0.25  # in alpha, after which less other evidence will do
_SOUND = 0.4  # the alpha that the other values must reach for a jump to count
_SOUND_CLASSES = 0.7  # the same, where the value may just be a rare class among a few
_SURE = 3.5  # standard errors
_LIKELY = 2  # standard errors
_UNSURE = 1.5  # standard errors
_STEPS = range(4, 13)  # values of a rating scale on which a second peak can show, the code among them
_MOST_COLUMNS = 50  # searched for one that marks failures

_LONG_RUN = 20  # scores that rise without a break
_EPOCHS = ((1.1e9, 2.2e9), (1.1e12, 2.2e12))  # seconds and milliseconds since 1970, for the years 2005 to 2039


def _is_customary(code: float) -> bool:
    return bool(_CUSTOMARY.fullmatch(as_text(code)))


def _is_far(code: float, scale: Array) -> bool:
    gap = max(code - scale[-1], scale[0] - code)
    width = scale[-1] - scale[0]
    if _is_customary(code):
        is_rating = is_whole(scale) and width <= 1.5 * len(scale)
        if gap >= max(3, width * 0.75) and (is_rating or abs(code) > 60 or code < 0 <= scale[0]):
            return True
    return bool(gap > _FAR * width and (len(scale) > 2 or width == 1))


def far_values(values: Array) -> tuple[Array, Array]:
    """The values that lie far from the rest, if any, and the rest."""
    points = np.unique(values[:: 1 + len(values) // SAMPLE_ROWS])
    if len(values) >= SAMPLE_ROWS:  # add the ends that the sample lacks
        inner = points[_MOST_CODES:-_MOST_CODES] if len(points) > 30 else points
        points = np.union1d(points, values[(values < inner[0]) | (values > inner[-1])])
    for below, above in sorted(product(range(_MOST_CODES + 1), repeat=2), key=sum, reverse=True)[:-1]:
        if len(points) - below - above < 2:
            continue
        scale = points[below : len(points) - above]
        codes = np.r_[points[:below], points[len(points) - above :]]
        if not all(_is_far(code, scale) for code in codes):
            continue
        is_code = np.isin(values, codes)
        most = 0.5 if all(map(_is_customary, codes)) else 0.1
        if len(values) - is_code.sum() >= _FEWEST_SCORES and is_code.mean() <= most:
            return codes, scale
    return points[:0], points


def _partners(units: Partition, values: Array, is_code: Array) -> Array:
    """For each row, the mean of the other scores in its unit, codes apart. NaN where there is none."""
    scores = np.where(is_code, 0, values)
    others = units.sums(~is_code)[units.codes] - ~is_code
    totals = units.sums(scores)[units.codes] - scores
    return np.divide(totals, others, out=np.full(len(values), np.nan), where=others > 0)


def _is_borne_out(ratings: Ratings, is_code: Array, is_customary: bool) -> bool:
    """Whether the units with far values lie in the same tail by their other scores too, as real extremes do."""
    scores = np.sort(ratings.values[~is_code])
    is_high = ratings.values[is_code] > scores[-1]
    for coder in ratings.coders:
        units = ratings.units(coder)
        partners = _partners(units, ratings.values, is_code)[is_code]
        has_partners = ~np.isnan(partners)
        below = np.searchsorted(scores, partners) / len(scores)
        if has_partners.any() and np.where(is_high, below, 1 - below)[has_partners].mean() > _TAIL:
            return True
        if not has_partners.any() and not is_customary and units.sums(is_code).max() > 1:  # all gave far values
            return True
    return False


def _as_missing(ratings: Ratings, code: str, finding: str, codes: Array) -> Doubt:
    texts = [as_text(value) for value in codes]
    missing = [*texts, *ratings.coding.merged_into(texts)]
    one = len(texts) == 1
    question = "Is it a score?" if one else "Are they scores?"
    rival = Answer(f"{join(texts)} {'means' if one else 'mean'} no answer", {"missing": missing})
    as_given = f"{join(texts)} {'is a real answer' if one else 'are real answers'}"
    return Doubt(code, finding, question, rival, as_given, ratings.without(np.isin(ratings.values, codes)))


def far_code(ratings: Ratings) -> Doubt | None:
    """Values far from all the others, such as 99 among scores from 1 to 5."""
    if ratings.texts is not None or not ratings.has_amounts or ratings.coding.order:
        return None
    codes, scale = far_values(ratings.values)
    if not len(codes):
        return None
    is_code = np.isin(ratings.values, codes)
    is_rating = is_whole(scale) and len(scale) <= 11 and np.ptp(scale) <= 10
    is_plain_code = any(_is_customary(code) and code != 9 for code in codes)
    is_off_a_short_scale = is_rating and (np.abs(codes).max() > 10 or scale[0] > 0)
    if not (is_plain_code or is_off_a_short_scale) and _is_borne_out(ratings, is_code, 9 in codes):
        return None
    finding = (
        f"{quote(ratings.score)} holds {join(map(as_text, codes))} ({ratings.where(is_code)}), "
        f"far from the other scores, which run from {scale[0]:g} to {scale[-1]:g}."
    )
    return _as_missing(ratings, "far_code", finding, codes)


def far_label(ratings: Ratings) -> Doubt | None:
    """Ordered labels whose codes in an SPSS or Stata file lie apart, such as 9 for "cannot say" beside 1 to 5."""
    book = ratings.table.codebooks.get(ratings.table.column(ratings.score).name)
    if book is None or ratings.texts is None or not ratings.has_amounts or ratings.coding.order:
        return None
    codes = {as_label(label): code for label, code in book.codes.items()}
    points = np.unique(list(codes.values()))
    runs = np.split(points, np.flatnonzero(np.diff(points) > 1) + 1)
    scale = max(runs, key=len)
    if 2 * len(scale) <= len(points):
        return None
    is_far = np.array([label in codes and codes[label] not in scale for label in ratings.texts])
    is_code = is_far[ratings.values.astype(int)]
    if not is_code.any():
        return None
    labels = ratings.texts[np.unique(ratings.values[is_code]).astype(int)].tolist()
    coded = join(f"{quote(label)} has the code {codes[label]:g}" for label in labels)
    finding = (
        f"In {quote(ratings.score)}, {coded} ({ratings.where(is_code)}), apart from the other codes, which run from "
        f"{scale[0]:g} to {scale[-1]:g}."
    )
    rival = Answer("it means no answer", {"missing": labels})
    return Doubt("far_code", finding, "Is it a step of the scale?", rival, "it is a step", ratings.without(is_code))


def _lead(units: Partition, partners: Array, is_first: Array, is_second: Array) -> float:
    """By how many standard errors the partners of the first rows lie above those of the second. A unit counts once."""
    means = []
    variance = 0.0
    for is_chosen in (is_first, is_second):
        rows = np.flatnonzero(is_chosen & ~np.isnan(partners))
        n_units = len(np.unique(units.codes[rows]))
        if n_units < 3:
            return np.nan
        means.append(partners[rows].mean())
        variance += np.nanvar(partners) / n_units
    return (means[0] - means[1]) / np.sqrt(variance) if variance else 0.0


def _marker(ratings: Ratings, is_code: Array) -> tuple[str, list[str], Array] | None:
    """A further column whose unusual values occur only in rows with the code, those values, and their rows."""
    table = ratings.table
    used = {table.find(name) for name in (*ratings.ids, ratings.score)}
    for place, column in enumerate(table.frame.columns[:_MOST_COLUMNS]):
        if column in used:
            continue
        cells = table.frame.iloc[:, place]
        usual, _ = encode(cells.iloc[ratings.rows[~is_code][:200]])
        if np.ptp(usual):
            continue
        codes, levels = encode(cells.iloc[ratings.rows])
        is_marked = codes != codes[~is_code][0]
        marks = np.unique(codes[is_marked])
        if is_marked.sum() >= _FEWEST_AT_EDGE and is_code[is_marked].all() and len(marks) <= _MOST_CODES:
            return str(column), [as_text(levels[mark]) if mark >= 0 else "" for mark in marks], is_marked
    return None


@dataclass(frozen=True)
class _Edge:
    """The value at one end of the scale, seen across one facet. Scores are signed so that it is the lowest."""

    units: Partition
    scores: Array
    sign: int
    scale: str

    @cached_property
    def tally(self) -> tuple[Array, Array]:
        return np.unique(self.scores, return_counts=True)

    @cached_property
    def is_code(self) -> Array:
        return self.scores == self.scores.min()

    @cached_property
    def partners(self) -> Array:
        return _partners(self.units, self.scores, self.is_code)

    @property
    def code(self) -> float:
        return self.sign * self.scores.min()

    @property
    def is_apart(self) -> bool:
        """Whether hardly a score lies on the next step of the scale."""
        points, uses = self.tally
        is_next = points[1:] < points[0] + 1.5 * np.diff(points[1:]).min()
        return is_whole(points) and uses[1:][is_next].sum() <= uses[0] / 10

    @property
    def is_usual_code(self) -> bool:
        """Whether it is a number that people choose for no answer: the only one below 0, or one such as 9."""
        return (self.sign == 1 and self.code < 0 <= self.tally[0][1]) or (_is_customary(self.code) and self.is_apart)

    @property
    def is_unrelated(self) -> bool:
        """Whether the other scores beside it are no lower than anywhere else."""
        return _lead(self.units, self.partners, self.is_code, ~self.is_code) > -_UNSURE

    @property
    def misfit(self) -> float:
        """By how many standard errors the scores beside it exceed those beside the next scores up."""
        points, uses = self.tally
        reach = min(np.searchsorted(np.cumsum(uses[1:]), max(10, uses[0] / 2)), len(points) - 3)
        return _lead(self.units, self.partners, self.is_code, ~self.is_code & (self.scores <= points[1 + reach]))

    @property
    def outnumbers_slips(self) -> bool:
        """Whether it is given to high-scoring units more often than the next score is. Slips hit both alike."""
        high = self.scores[self.partners > np.nanmean(self.partners)]
        codes, slips = (np.count_nonzero(high == point) for point in self.tally[0][:2])
        return codes - slips > _LIKELY * np.sqrt(codes + slips)

    @property
    def is_beside_a_scale(self) -> bool:
        """Whether coders who differ on the other values miss narrowly. Between numbered classes they miss at random."""
        others = np.where(self.is_code, np.nan, self.scores)
        as_amounts = quick_alpha(self.units, others)
        as_classes = quick_alpha(self.units, others, "nominal")
        if as_amounts is None or as_classes is None:
            return False
        return 1 - as_amounts < _NEAR_MISSES * (1 - as_classes)

    def is_spike(self) -> bool:
        """Whether it is a heap of zeros, or of a usual code, away from the other scores and unrelated to them."""
        is_likely = self.code == 0 or self.is_usual_code
        return is_likely and self.is_code.sum() >= 2 * _FEWEST_AT_EDGE and self.is_apart and self.is_unrelated

    def is_second_peak(self) -> bool:
        """Whether 0 or -1 is a peak of its own below a scale from 1, and the scores beside it are not the lowest.

        Coders may well agree on it, as they do on "not applicable".
        """
        points, uses = self.tally
        if self.sign < 0 or self.code not in (0, -1) or len(points) not in _STEPS or not is_whole(points):
            return False
        top = int(uses.argmax())  # the uses of a scale's steps rise to one top and fall, as those of classes need not
        if top == 0 or np.any(np.diff(uses[1 : top + 1]) < 0) or np.any(np.diff(uses[top:]) > 0):
            return False
        is_dip = all(peak - uses[1] > _SURE * np.sqrt(peak + uses[1]) for peak in (uses[0], uses[2:].max()))
        is_lowest = self.misfit <= 0 and not self.is_unrelated  # never where too few scores lie beside it to tell
        return bool(points[1] == 1 and is_dip and not is_lowest and self.is_beside_a_scale)

    def hides_agreement(self) -> bool:
        """Whether alpha jumps without it, although it does not behave as the end of a scale does."""
        given = quick_alpha(self.units, self.scores, self.scale)
        rival = quick_alpha(self.units, np.where(self.is_code, np.nan, self.scores), self.scale)
        may_be_class = len(self.tally[0]) <= 4 and not self.is_usual_code
        if given is None or rival is None or rival < max(given + _JUMP, _SOUND_CLASSES if may_be_class else _SOUND):
            return False
        if self.scale == "nominal":
            return True
        is_beside_yes_or_no = self.is_usual_code and len(self.tally[0]) == 3
        if not (is_beside_yes_or_no or self.outnumbers_slips):
            return False
        if rival > given + _LEAP and self.is_unrelated and (self.is_usual_code or self.code == 0):
            return self.misfit > (_UNSURE if self.is_usual_code else _LIKELY)
        return self.misfit > _SURE


def _edge_doubt(ratings: Ratings, edge: _Edge) -> Doubt | None:
    if edge.is_code.sum() < _FEWEST_AT_EDGE:
        return None
    if len(edge.tally[0]) < 3 or not (ratings.has_amounts or edge.is_usual_code):
        return None
    code = as_text(edge.code)
    is_code = ratings.values == edge.code
    held = f"{quote(ratings.score)} holds {code}, at the edge of its scale,"
    is_peak = ratings.has_amounts and edge.is_second_peak()
    may_be_failure = edge.sign == 1 and edge.code <= 0 and (is_peak or edge.is_unrelated or edge.misfit > _LIKELY)
    if may_be_failure and (marker := _marker(ratings, is_code)):
        column, marks, is_marked = marker
        condition = f"{quote(column)} is {join((mark or 'blank' for mark in marks), 'or')}"
        finding = f"{held} wherever {condition} ({ratings.where(is_marked)}), whatever the other scores there are."
        missing = [code, *ratings.coding.merged_into([code])]
        options = {"missing": missing} if is_marked.sum() == is_code.sum() else {"exclude": {column: marks}}
        rival = Answer("those rows have no score", options)
        return Doubt("edge_code", finding, "Is it a score?", rival, "they are real scores", ratings.without(is_marked))
    if edge.units.size < _FEWEST_UNITS:
        return None
    if is_peak:
        finding = f"{held} far more often than 1 ({ratings.where(is_code)}), as a code for not applicable would be."
        return _as_missing(ratings, "edge_code", finding, np.array([edge.code]))
    agreed = quick_alpha(edge.units, edge.is_code.astype(float))
    if agreed is None or agreed > _UNAGREED or not (edge.is_spike() or edge.hides_agreement()):
        return None
    finding = f"{held} in {ratings.where(is_code)}. It has little to do with the other answers to the same things."
    return _as_missing(ratings, "edge_code", finding, np.array([edge.code]))


def edge_code(ratings: Ratings) -> Doubt | None:
    """A value at the edge of the scale that is given whatever the item is like, such as -1 for an abstention."""
    if ratings.texts is not None or ratings.coding.order:
        return None
    sample = ratings.sample
    for coder, sign in product(ratings.coders, (1, -1)):
        if doubt := _edge_doubt(ratings, _Edge(sample.units(coder), sign * sample.values, sign, ratings.scale)):
            return doubt
    return None


def _counts_up(ratings: Ratings) -> str | None:
    """Say how the scores follow the rows and not the things rated, if they do."""
    values = ratings.values
    if any(low < values.min() and values.max() < high and np.ptp(values) > 60 for low, high in _EPOCHS):
        return "holds numbers of the size of time stamps"
    if np.all(np.diff(values[:_LONG_RUN]) == 1) and np.all(np.diff(values) == 1):
        return "goes up by one from each row to the next"
    for panel in ratings.panels:
        cells = panel.cells[:, panel.known.all(axis=0)]
        steps = np.diff(cells, axis=1)
        if cells.shape[1] < _LONG_RUN or not np.all(steps > 0):
            continue
        gaps = np.diff(cells[np.argsort(cells[:, 0])], axis=0)
        if np.all(gaps > 0) or (np.all(steps == 1) and ratings.scale != "ordinal"):
            return f"rises from each row to the next, for every {ratings.table.find(panel.facet)}"
    return None


def counter(ratings: Ratings) -> Doubt | None:
    """Scores that are a counter, a time or a position."""
    if ratings.texts is not None or len(ratings.values) < _LONG_RUN or not (how := _counts_up(ratings)):
        return None
    finding = f"{quote(ratings.score)} {how}, as a counter, a time or a position would."
    return Doubt("counter_score", finding, "Are these the answers? If not, name another column.", None, "they are")
