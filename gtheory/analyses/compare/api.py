"""Which objects differ: in their scores, in a label's share, or in their wins over each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
import pandas as pd

from gtheory.analyses.compare import differences, pairwise, ranking, ranking_text, text
from gtheory.analyses.compare.adjusted import AdjustedMeans, model_for
from gtheory.analyses.compare.differences import USUAL_CONFIDENCE
from gtheory.analyses.compare.preferences import are_sides, chosen_column, read_preferences
from gtheory.analyses.compare.text import OBJECTS_TABLE, PAIRS_TABLE
from gtheory.analyses.dstudy.request import make_scenario
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.fitted import Fitted, has_one_level, named_facets
from gtheory.analyses.result import Result, analysis, origin
from gtheory.core import arguments, limits
from gtheory.core.errors import DataError, DesignError, GTheoryError, Note, NothingToCompareError
from gtheory.core.options import (
    Accept,
    Column,
    Conditions,
    Confidence,
    Duplicates,
    Facets,
    Kind,
    Merges,
    Scale,
    Text,
    Values,
)
from gtheory.core.wording import plural, quote, quoted, suggestion
from gtheory.data.coding import Coding
from gtheory.data.observations import Observations, observe
from gtheory.data.verdicts import is_tie
from gtheory.design.design import Design
from gtheory.design.lattice import Array, Effect
from gtheory.io.export import free_name
from gtheory.io.files import Data, load_table
from gtheory.render import caveats
from gtheory.render.document import Block, Section
from gtheory.render.methods import Method

_FIRST_COLUMNS = ["a", "b", "difference", "std_error", "df", "low", "high", "p_value", "p_adjusted", "shown"]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Differences between objects, with intervals that allow for every random facet."""

    _tests: pairwise.PairwiseTests

    _KIND = "comparison"
    _TABLES = (PAIRS_TABLE, OBJECTS_TABLE)

    @property
    def pairs(self) -> pd.DataFrame:
        """A row for each pair: `a` less `b`, its interval and p-value, and whether it is `shown` among them all.

        The interval and `p_value` are for the pair taken alone. They are the strictest of several tests, so they can be
        wider and larger than `std_error` and `df` give. `p_adjusted` and `shown` allow for all the pairs (Holm), as do
        `low_adjusted, high_adjusted` (Bonferroni). `limited_by` is the facet that adds most to the difference's
        variance, and `limit_share` its share. `pooled` says that the error comes from the whole G-study, and not from
        the pair's own scores. For classes, `label` is the one whose shares are compared. For preferences, `n, won,
        lost` count the rows in which the two met, and among three or more systems `difference` is the lead that their
        strengths predict.
        """
        return self._tests.pairs.copy()

    @property
    def objects(self) -> pd.DataFrame:
        """Each object's plain `mean`, its `estimate` adjusted for what it met, and the ranks that it could have.

        The interval and the ranks are those of `estimate`. For preferences it is the strength in log odds or, with only
        two systems, the share won.
        """
        table = self._tests.objects
        return table.rename_axis(free_name(self._tests.object_name, table))

    def _section(self) -> Section:
        return text.section(self._tests)

    def _method(self) -> Method:
        return text.method(self._tests, arguments.listed(self._inputs.get("wins")))

    @classmethod
    def _summary_by(cls, by: str, results: Mapping[str, Self]) -> list[Block]:
        return text.summary_by(by, {value: result._tests for value, result in results.items()})


@dataclass(frozen=True)
class _Untested:
    """The differences in one figure, such as one label's share, before they are tested together."""

    objects: pd.DataFrame  # n and mean, by name
    first: Array  # of each pair, as a place in `objects`
    second: Array
    differences: pd.DataFrame  # a row for each pair
    spreads: Sequence[differences.Spread]  # of the pairs, in their order
    facets: Sequence[str]  # those that are sampled
    notes: Sequence[Note] = ()

    def named_pairs(self) -> pd.DataFrame:
        return self.differences.assign(a=self.objects.index[self.first], b=self.objects.index[self.second])

    def verdicts(self) -> Array:
        """Count the rows that decide each pair of preferences: those where they met, or all if labels are compared."""
        return self.differences.get("n", self.objects["n"].iloc[self.first]).to_numpy()

    def compared_objects(self) -> pd.DataFrame:
        return self.objects.iloc[np.unique([self.first, self.second])]


def _places(names: Sequence[str], levels: Sequence[object], noun: str) -> Array:
    """Return the places in `names` of the objects that `levels` chooses."""
    places = {name: place for place, name in enumerate(names)}
    chosen = [str(level) for level in levels]
    if unknown := [name for name in chosen if name not in places]:
        raise DataError(
            f"`levels` names {quoted(unknown)}, which is no {noun} in the data.{suggestion(unknown[0], names)} "
            f"The {plural(noun)} are {quoted(names)}."
        )
    return np.array([places[name] for name in dict.fromkeys(chosen)], dtype=np.intp)


def _check_size(pairs: int, most: int) -> None:
    advice = "Name those to compare in `levels`, or one to compare with all the others. For a ranking, use scores."
    limits.check(pairs, most, "pairs to compare", advice, GTheoryError)


def _pair_up(chosen: Array, means: Array, most: int = limits.COMPARED_PAIRS) -> tuple[Array, Array]:
    """Return the first and the second object of each pair to compare.

    Several that are chosen are paired in their order, and a single one with each of the others. With none chosen, all
    are paired, highest first.
    """
    order = np.argsort(-means, kind="stable")
    if len(chosen) == 1:
        _check_size(len(order) - 1, most)
        return np.repeat(chosen, len(order) - 1), order[order != chosen[0]]
    if len(chosen):
        order = chosen
    _check_size(len(order) * (len(order) - 1) // 2, most)
    first, second = np.triu_indices(len(order), 1)
    return order[first], order[second]


def _compare_means(
    scenario: Scenario, rows: Observations, levels: Sequence[object], column: int, confidence: float | None
) -> _Untested:
    """Compare the objects on one column of the response: the scores, or a label's indicator."""
    layout = rows.layout
    model = scenario.model
    measured = scenario.measured
    names = rows.cell_names(measured, np.arange(layout.size(measured)))
    components = model.by_category[rows.response.categories[column]] if model.by_category else model.estimates
    means = AdjustedMeans(scenario, layout, rows.response.column(column), components)
    chosen = _places(names, levels, layout.lattice.label(measured))
    first, second = _pair_up(chosen, means.estimates)
    gaps = means.differences(first, second)
    objects = means.table(np.unique([first, second]), confidence or USUAL_CONFIDENCE).set_axis(names)
    is_adjusted = bool((means.estimates != means.plain).any())
    notes = text.notes_on_means(gaps, is_adjusted, layout.lattice.ordered(scenario.fixed))
    return _Untested(objects, first, second, gaps.table(), [gaps.spread], gaps.facets, notes)


def _columns_to_compare(rows: Observations, label: str | None) -> dict[str, int]:
    """Return the columns of the response to compare, by label. Scores have one, with an empty name."""
    response = rows.response
    column = chosen_column(response, label)
    if column is None:
        limits.check(len(response.categories), limits.COMPARED_LABELS, "labels to compare", "Name one in `label`.")
        return {name: number for number, name in enumerate(response.categories)}
    name = response.categories[column] if response.is_categorical else ""
    return {name: column}


def _check_wins(rows: Observations, object: Facets, facets: Sequence[str], label: str | None) -> None:
    """Refuse `wins` unless there are two sides, and no doubt about which is the first."""
    if len(facets) != 2:
        raise DesignError("For preferences, give the two sides' facets in `object`, and a label for each in `wins`.")
    if label is not None:
        raise DesignError("`label` compares one label's share, and `wins` compares wins. Give one of them.")
    if named_facets(rows.layout.lattice, "object", object) == list(reversed(facets)):
        raise DesignError(
            f"`design` has {quote(facets[0])} first and `object` has {quote(facets[1])}, so it is not clear which "
            "side `wins` starts with. Name the two in the same order in both."
        )


def _check_random(rows: Observations, known: Effect) -> None:
    if known == rows.layout.lattice.top:
        raise DesignError("Every facet is fixed, so nothing is left to generalize over. Leave at least one random.")


def _compare_sides(
    rows: Observations,
    facets: Sequence[str],
    fixed: Effect,
    levels: Sequence[object],
    wins: Sequence[object],
    confidence: float,
) -> tuple[_Untested, pairwise.Measure]:
    """Compare two objects on their wins over each other, and more than two on their strengths."""
    preferences = read_preferences(rows, facets, wins)
    known = rows.layout.lattice.closure(facets) | fixed
    _check_random(rows, known)
    chosen = _places(list(preferences.names), levels, "object")
    ranked = ranking.rank(preferences, rows.layout, known, chosen, confidence)
    objects = ranked.objects()
    chosen = _places(list(objects.index), levels, "object")
    first, second = _pair_up(chosen, objects["estimate"].to_numpy(), limits.RANKED_SYSTEMS**2)

    ties = [label for label, outcome in preferences.meanings.items() if outcome == 0]
    doubtful = [label for label in ties if not is_tie(label) and label not in map(str, wins)]
    notes = text.notes_on_verdicts(preferences.meanings, facets, doubtful)
    notes += ranking_text.notes_on_games(ranked, facets, int(np.equal(*preferences.sides).sum()))
    if ranked.is_duel:
        outcomes = ranked.duel_outcomes(first[0])
        gaps = differences.in_wins(rows.layout.take(ranked.rows), known, fixed, outcomes)
    else:
        gaps = ranked.differences(first, second)
    table = gaps.table().assign(**ranked.head_to_head(first, second))
    untested = _Untested(objects, first, second, table, [gaps.spread], gaps.facets, notes)
    return untested, "win" if ranked.is_duel else "strength"


def _compare_labels(rows: Observations, score: str, levels: Sequence[object], fixed: Facets) -> _Untested:
    """Compare the labels themselves, on how often each is chosen."""
    layout = rows.layout
    response = rows.response
    if not response.is_one_class:
        raise DataError(f'To compare the labels in {quote(score)} with each other, give `scale="nominal"`.')
    known = layout.lattice.closure(named_facets(layout.lattice, "fixed", fixed))
    _check_random(rows, known)
    if not levels:
        limits.check(len(response.categories), limits.COMPARED_LABELS, "labels to compare", "Name some in `levels`.")
    shares = response.use / layout.rows
    objects = pd.DataFrame({"n": layout.rows, "mean": shares, "estimate": shares}, list(response.categories))
    contenders = [label for label in objects["mean"].nlargest(len(objects)).index if not is_tie(label)]
    if not levels and len(contenders) > 1:
        levels = contenders
    first, second = _pair_up(_places(response.categories, levels, "label"), objects["mean"].to_numpy())
    gaps = [
        differences.in_wins(layout, known, known, response.column(a) - response.column(b))
        for a, b in zip(first, second, strict=True)
    ]
    table = pd.concat([gap.table() for gap in gaps], ignore_index=True)
    return _Untested(objects, first, second, table, [gap.spread for gap in gaps], gaps[0].facets)


def _test_together(
    by_label: Mapping[str, _Untested], measure: pairwise.Measure, confidence: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Test all the differences as one family, and return the tables of pairs and of objects."""
    pairs = pd.concat([part.named_pairs().assign(label=label) for label, part in by_label.items()], ignore_index=True)
    if len(by_label) > 1:
        limits.check(len(pairs), limits.COMPARED_PAIRS, "pairs times labels", "Name one in `label`.", GTheoryError)
    spreads = [spread for part in by_label.values() for spread in part.spreads]
    verdicts = np.concatenate([part.verdicts() for part in by_label.values()]) if measure in ("win", "choice") else None
    bound = np.inf if measure in ("score", "strength") else 1.0
    pairs = pairwise.t_tests(pairs, spreads, confidence, bound, verdicts)
    if measure == "strength":
        pairs = ranking.as_leads(pairs)
    pairs = pairs[[*_FIRST_COLUMNS, *pairs.columns.difference(_FIRST_COLUMNS, sort=False)]]
    objects = pd.concat(
        pairwise.standings(part.compared_objects(), pairs[pairs["label"] == label]).assign(label=label)
        for label, part in by_label.items()
    )
    if measure == "share":
        return pairs, objects
    if measure == "strength" and len(pairs) >= len(objects):  # with one baseline, there is just the one family
        objects = pairwise.own_ranks(objects, pairs, confidence)
    if measure == "win":
        objects = ranking.as_shares(objects, pairs.iloc[0])
    return pairs.drop(columns="label"), objects.drop(columns="label")


def _comparison(
    rows: Observations,
    by_label: Mapping[str, _Untested],
    measure: pairwise.Measure,
    object_name: str,
    fixed: Facets,
    has_baseline: bool,
    confidence: float | None,
    inherited: Sequence[Note],
) -> Comparison:
    """Test the differences, and gather the notes."""
    confidence = confidence or USUAL_CONFIDENCE
    pairs, objects = _test_together(by_label, measure, confidence)
    parts = list(by_label.values())
    tests = pairwise.PairwiseTests(
        pairs,
        objects,
        measure,
        object_name,
        sampled={facet: rows.layout.of(facet).size for facet in parts[0].facets},
        fixed=named_facets(rows.layout.lattice, "fixed", fixed),
        confidence=confidence,
        has_baseline=has_baseline,
    )
    notes = [note for part in parts for note in part.notes] + text.notes_on_pairs(pairs)
    return Comparison((*inherited, *dict.fromkeys(notes)), tests)


def _of_preferences(
    rows: Observations,
    score: str,
    object: Facets,
    levels: Sequence[object],
    fixed: Facets,
    label: str | None,
    wins: Sequence[object],
    confidence: float | None,
) -> Comparison | None:
    """Compare the labels themselves, or the objects on two sides. None if the rows hold no preferences."""
    lattice = rows.layout.lattice
    has_baseline = len(levels) == 1
    if arguments.names(object) == [score]:
        if wins or label is not None:
            raise DesignError(
                f"`{'wins' if wins else 'label'}` has no use where the labels themselves are compared. "
                "Name those to compare in `levels`."
            )
        choices = {"": _compare_labels(rows, score, levels, fixed)}
        return _comparison(rows, choices, "choice", "label", fixed, has_baseline, confidence, rows.notes)
    facets = lattice.primaries(lattice.closure(named_facets(lattice, "object", object)))
    if wins:
        _check_wins(rows, object, facets, label)
    elif label is not None or not are_sides(rows, facets):
        return None
    known = lattice.closure(named_facets(lattice, "fixed", fixed))
    if both := [facet for facet in facets if facet in known]:
        raise DesignError(f"{quote(both[0])} holds what is compared, so it cannot be fixed too.")
    games, measure = _compare_sides(rows, facets, known, levels, wins, confidence or USUAL_CONFIDENCE)
    return _comparison(rows, {"": games}, measure, text.side_noun(facets), fixed, has_baseline, confidence, rows.notes)


@analysis
def compare_preferences(
    data: Data,
    design: Annotated[str | Design, Kind()],
    *,
    score: Column,
    object: Facets,
    levels: Values | None = None,
    fixed: Facets = (),
    label: Text | None = None,
    wins: Values = (),
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    scale: Scale | None = None,
    order: Values = None,
    missing: Values = (),
    merge: Merges | None = None,
    duplicates: Duplicates = "error",
    accept: Accept = (),
    confidence: Confidence | None = 0.95,
) -> Comparison | None:
    """Compare preferences straight from the data, with the options of `gstudy` and `compare`. None for other data.

    Wins need no variance components, and those of one judge, or of one game for each prompt, have none.
    """
    objects = arguments.names(object)
    table = load_table(data, where, exclude)
    if has_one_level(table, Design(design), object, score):
        raise NothingToCompareError(f"Only one {objects[0]} has scores, so there is nothing to compare.")
    if scale == "multilabel" or not (objects == [score] or len(objects) == 2):
        return None
    coding = Coding.checked(scale, order, missing, merge, None, None, accept)
    rows = observe(table, Design(design), score, coding, duplicates)
    levels = arguments.listed(levels)
    comparison = _of_preferences(rows, score, object, levels, fixed, label, arguments.listed(wins), confidence)
    return None if comparison is None else replace(comparison, **origin(table, **coding.as_inputs()))


@analysis
def compare(
    self: Fitted,
    *,
    object: Facets,
    levels: Values | None = None,
    fixed: Facets = (),
    label: Text | None = None,
    wins: Values = (),
) -> Comparison:
    """Say which objects truly differ, allowing for the luck of which items and coders were used.

    Args:
        object: What to compare, such as system. For preferences, the two columns that name the sides, or the column of
            labels if each label names the winner.
        levels: Compare only these objects. If you name just one, it is compared with each of the others.
        label: For classes, compare how often each object gets this label. By default, each label in turn.
        wins: For preferences, the labels in order from the first side's clearest win to the second's, such as A,tie,B.
            Give as many for each side, with any tie in the middle.

    Returns:
        The comparison. `pairs` has each difference with its test, and `objects` each mean with its possible ranks.

    Example:
        >>> study = gt.gstudy(gt.load_example("pilot"), "item x coder", score="score")
        >>> len(study.compare(object="coder", levels="coder2").pairs)
        7
    """
    rows = self._require_observations("A comparison needs the scores")
    levels = arguments.listed(levels)
    confidence = self._fit.confidence
    of_wins = _of_preferences(rows, self._score, object, levels, fixed, label, arguments.listed(wins), confidence)
    if of_wins is not None:
        return of_wins
    scenario = make_scenario(self._fit, rows, object, fixed, ())
    object_name = " x ".join(scenario.lattice.primaries(scenario.measured))
    columns = _columns_to_compare(rows, label)
    model = model_for(scenario, rows)
    scenario = replace(scenario, model=model or scenario.model)
    by_label = {name: _compare_means(scenario, rows, levels, column, confidence) for name, column in columns.items()}
    measure: pairwise.Measure = "share" if rows.response.is_categorical else "score"
    inherited = [*caveats.inherited(self.notes), *([] if model else [text.NO_REML])]
    return _comparison(rows, by_label, measure, object_name, fixed, len(levels) == 1, confidence, inherited)
