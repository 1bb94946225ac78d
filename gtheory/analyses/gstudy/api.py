"""G-studies: from data, from a published table, or from a saved file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd

from gtheory.analyses.compare.api import compare
from gtheory.analyses.diagnose.api import diagnose
from gtheory.analyses.diagnose.counted import beyond_noise
from gtheory.analyses.diagnose.review import evident_coders
from gtheory.analyses.dstudy import assumptions
from gtheory.analyses.dstudy.api import dstudy
from gtheory.analyses.dstudy.caveats import of_components
from gtheory.analyses.fit_notes import fit_notes
from gtheory.analyses.fitted import Fitted
from gtheory.analyses.gstudy import text
from gtheory.analyses.gstudy.drop import offering_drop, without_effects
from gtheory.analyses.gstudy.simulate import by_effect, given_sizes
from gtheory.analyses.gstudy.text import ANOVA_TABLE, CATEGORIES_TABLE, COMPONENTS_TABLE, SUMMARY_TABLE
from gtheory.analyses.means.api import means, tabulate_means
from gtheory.analyses.plan.api import plan
from gtheory.analyses.result import analysis, kept, origin
from gtheory.analyses.scores.api import scores
from gtheory.core import arguments, options, progress
from gtheory.core.arguments import Negative
from gtheory.core.errors import Note
from gtheory.core.options import (
    Accept,
    Column,
    Conditions,
    Confidence,
    Counts,
    Duplicates,
    Empty,
    Intervals,
    Merges,
    Number,
    Reverse,
    Scale,
    Seed,
    Values,
)
from gtheory.data.coding import Coding
from gtheory.data.observations import observe
from gtheory.data.rates import items_behind, unused_counts
from gtheory.data.structure import position_notes
from gtheory.design.design import Design
from gtheory.design.lattice import Array
from gtheory.io.files import Data, load_table
from gtheory.models import saved
from gtheory.models.fit import Fit, estimate, published
from gtheory.models.shares import disagreement, percentages, shares
from gtheory.models.sizes import Sizes
from gtheory.models.sparse import with_error_kept
from gtheory.render import caveats, methods, tables
from gtheory.render.document import Block, Section

DesignText = Annotated[str | Design, options.Kind(check=lambda _, text: Design(text))]
ByEffect = Annotated[Mapping[str, float], options.pairs("EFFECT=VALUE")]
Effects = Annotated[arguments.Names, options.listing("EFFECT")]


@dataclass(frozen=True, eq=False, repr=False)
class GStudy(Fitted):
    """Variance components, and the way to everything that follows from them.

    Attributes:
        design: Its `Design`.
    """

    design: Design = field(kw_only=True)

    dstudy = dstudy
    plan = plan
    diagnose = diagnose
    compare = compare
    scores = scores
    means = means
    _tabulate_means = tabulate_means

    _KIND = "gstudy"
    _TITLE = "G-study"
    _TABLES = (COMPONENTS_TABLE, ANOVA_TABLE, CATEGORIES_TABLE, SUMMARY_TABLE)

    def _by_effect(self, **columns: Array) -> pd.DataFrame:
        effects = pd.Index(self._fit.lattice.labels, name="effect")
        return pd.DataFrame({"df": self._fit.df, **columns}, index=effects)

    @property
    @kept
    def components(self) -> pd.DataFrame:
        """Each effect's variance, its raw estimate, its percentage of the total, and its uncertainty."""
        fit = self._fit
        errors, low, high = fit.intervals()
        return self._by_effect(
            variance=fit.variances,
            raw_variance=fit.raw,
            percent=percentages(fit.variances),
            std_error=errors,
            low=low,
            high=high,
        )

    @property
    def anova(self) -> pd.DataFrame:
        """Degrees of freedom, sums of squares and mean squares."""
        df = self._fit.df
        squares = np.full(len(df), np.nan) if self._fit.squares is None else self._fit.squares
        return self._by_effect(sum_of_squares=squares, mean_square=squares / np.where(df > 0, df, np.nan))

    @property
    def categories(self) -> pd.DataFrame:
        """A row for each label and a column for each effect, adding up to `raw_variance`. Empty for scores."""
        table = pd.DataFrame.from_dict(self._fit.by_category, orient="index", columns=list(self._fit.lattice.labels))
        return table.rename_axis("category")

    @property
    def mean(self) -> float | None:
        """The plain mean of the scores. None for unordered labels, or where a published table gave none."""
        return self._fit.mean

    @property
    def n(self) -> dict[str, float] | None:
        """Each facet's number of levels: for a nested facet the mean per parent."""
        sizes = self._fit.sizes
        return None if sizes is None else {facet: sizes.size(facet) for facet in sizes.lattice.facets}

    @property
    def n_observations(self) -> int | None:
        """The number of scores. None for components that were given without sizes."""
        return None if self._fit.sizes is None else self._fit.sizes.rows

    @property
    def balanced(self) -> bool:
        """Whether every cell of the design holds the same number of scores."""
        return self._fit.sizes is None or bool(self._fit.sizes.balanced)

    @property
    def method(self) -> str:
        """How the components were estimated: anova or reml."""
        return self._fit.method

    @property
    def scale(self) -> str:
        """What the values were taken to be: interval, ordinal, nominal or multilabel."""
        return self._fit.kind.scale

    @property
    def reml_criterion(self) -> float | None:
        """-2 times the restricted log-likelihood, as lme4 defines it; summed over categories for labels.

        With the note `reml_approximate`, it is an estimate, and `method="exact_reml"` gives the exact value.
        """
        return self._fit.criterion

    def _table(self, name: str) -> pd.DataFrame:
        if name != "summary":
            return super()._table(name)
        summary = {
            "mean": self.mean,
            "n": self.n,
            "n_observations": self.n_observations,
            "balanced": self.balanced,
            "method": self.method,
            "scale": self.scale,
            "reml_criterion": self.reml_criterion,
        }
        return pd.DataFrame([summary])

    def _results(self) -> dict[str, pd.DataFrame]:
        return super()._results() | saved.state(self._fit)

    def _components_view(self, subject: str) -> tables.TableView:
        return text.components(self._fit, self.components, self.anova, _component_caveats(self._fit), subject)

    def _kind_of_intervals(self, name: str) -> str:
        return text.kind_of_intervals(self._fit) if name == "components" else ""

    def _view(self, name: str) -> tables.TableView:
        if name not in ("components", "anova"):
            return super()._view(name)
        return self._components_view(tables.subject({**self._inputs, "design": str(self.design)}))

    def _section(self) -> Section:
        fit = self._fit
        answer = text.counted_sources(fit) if fit.is_counted else text.largest_sources(self.components)
        if answer and fit.sizes and fit.kind.is_one_class:
            coders = evident_coders(fit)
            rates, preference = disagreement(fit, coders)
            answer.append(text.disagreement(fit, coders, rates, preference))
        view = self._components_view(f"design: {self.design}")
        details = text.details(fit, view, shares(fit), self.categories, self.notes)
        return Section("G-study", answer, details, [text.context(self.design, fit)])

    def _method(self) -> methods.Method:
        return text.method(self.design, self._fit, evident_coders(self._fit))

    @classmethod
    def _summary_by(cls, by: str, results: Mapping[str, Self]) -> list[Block]:
        return text.summary_by(by, {value: study.components["percent"] for value, study in results.items()})


def _component_caveats(fit: Fit) -> list[caveats.Caveat]:
    _, low, high = fit.intervals()
    return of_components(fit, low, high)


def _fit_notes(fit: Fit, has_rows: bool) -> tuple[Note, ...]:
    """Return the notes on a fit and on its components' intervals. Only a study with rows can be sent to REML."""
    progress.announce("Intervals")
    by_label = {label: [caveat] for label, caveat in zip(fit.lattice.labels, _component_caveats(fit), strict=True)}
    categories = len(fit.by_category) if has_rows else None
    return (*fit_notes(fit.warnings, categories), *caveats.notes(by_label, "variance"))


@analysis
def gstudy(
    data: Data,
    design: DesignText,
    *,
    score: Column,
    size: Column | None = None,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    scale: Scale | None = None,
    order: Values = None,
    missing: Values = (),
    merge: Merges | None = None,
    empty: Empty | None = None,
    duplicates: Duplicates = "error",
    reverse: Reverse | None = None,
    accept: Accept = (),
    drop: Effects = (),
    method: Literal["anova", "reml", "exact_reml"] = "anova",
    negative: Negative = "zero",
    intervals: Intervals = "robust",
    confidence: Confidence | None = 0.95,
    seed: Seed = 0,
) -> GStudy:
    """Estimate the variance components of `score` in a long table, or a file that holds one.

    Columns:
        size: Where each score is a rate, such as 80% agreement, the column that says how many items it rests on.

    Estimation:
        method: How the variances are estimated: anova is quick and is the textbook's; reml suits data in which each
            item has only a few of the coders. On large data reml comes within a tenth of a standard error of the exact
            fit, and exact_reml takes the time to reach it.

    Returns:
        The G-study. Its `components` hold the variances, and its methods give D-studies, plans and diagnoses.

    Example:
        >>> study = gt.gstudy(gt.load_example("pilot"), "item x coder", score="score")
        >>> list(study.components.index)
        ['item', 'coder', 'item x coder']
    """
    design = Design(design)
    coding = Coding.checked(scale, order, missing, merge, empty, reverse, accept)
    table = load_table(data, where, exclude)
    if size is None:
        observations = observe(table, design, score, coding, duplicates)
        notes = [*observations.notes, *unused_counts(table, observations, score, coding)]
    else:
        observations = items_behind(table, design, score, size, coding, duplicates)
        notes = list(observations.notes)
        if negative == "sequential" and method == "anova" and not observations.layout.balanced:
            negative = "zero"
            notes.append(text.SEQUENTIAL_WITH_SIZE)
    observations = without_effects(observations, arguments.names(drop))
    with offering_drop(observations):
        fit = estimate(observations, method, negative, confidence, seed, intervals=intervals)
        if negative != "keep":
            fit = with_error_kept(fit, observations, seed)
    if size is not None:
        fit = replace(fit, beyond_noise=beyond_noise(observations, fit))

    if negative == "sequential" and method != "anova":
        notes.append(text.SEQUENTIAL_BY_REML)
    notes += assumptions.of_model(fit.lattice)
    notes += _fit_notes(fit, has_rows=True)
    positions = position_notes(observations.ids, observations.levels, design._lattice)
    notes += [replace(note, warning=False) for note in positions]  # the user has said that these facets cross
    inputs = {"from": "data", "negative": fit.negative, **coding.as_inputs()}
    return GStudy(tuple(notes), fit, observations, score, design=design, **origin(table, **inputs))


@analysis
def from_components(
    variances: ByEffect,
    design: DesignText,
    *,
    n: Counts | None = None,
    mean: Number | None = None,
    negative: Negative = "zero",
    confidence: Confidence | None = 0.95,
    seed: Seed = 0,
) -> GStudy:
    """A G-study from published or assumed components.

    Args:
        variances: The variance of every effect, with negative ones as printed. The name residual stands for the highest
            effect, unless that is given too.
        n: How many of each facet the study had, such as person=30,rater=4; for a nested facet, in each parent. Without
            it there are no intervals.
        mean: The mean score, which is needed to judge a pass mark.

    Estimation:
        negative: What the source did with variances below 0: zero, sequential or keep, as in `gstudy`.

    Returns:
        A G-study without rows, which can be projected and planned from.

    Example:
        >>> study = gt.from_components({"item": 6, "coder": 1, "item x coder": 3}, "item x coder")
        >>> study.components["percent"].tolist()
        [60.0, 10.0, 30.0]
    """
    design = Design(design)
    lattice, values = by_effect(design, "variances", variances, n)
    sizes = None if n is None else Sizes.from_sizes(lattice, given_sizes(lattice, n, fewest=2))
    fit = published(
        lattice, values, sizes, are_mean_squares=False, mean=mean, negative=negative, confidence=confidence, seed=seed
    )
    inputs = {"from": "components", "intervals": fit.interval_kind}
    return GStudy(_fit_notes(fit, has_rows=False), fit, design=design, _inputs=inputs)


@analysis
def from_mean_squares(
    mean_squares: ByEffect,
    design: DesignText,
    *,
    n: Counts,
    mean: Number | None = None,
    negative: Negative = "zero",
    confidence: Confidence | None = 0.95,
    seed: Seed = 0,
) -> GStudy:
    """A G-study from the mean squares of a balanced ANOVA table.

    Args:
        mean_squares: The mean square of every effect. The name residual stands for the highest effect, unless that is
            given too.
        n: How many of each facet the study had, such as person=30,rater=4; for a nested facet, in each parent.
        mean: The mean score, which is needed to judge a pass mark.

    Returns:
        A G-study without rows, which can be projected and planned from.

    Example:
        >>> squares = {"item": 14, "coder": 12, "item x coder": 2}
        >>> study = gt.from_mean_squares(squares, "item x coder", n={"item": 10, "coder": 3})
        >>> study.components["variance"].round(3).tolist()
        [4.0, 1.0, 2.0]
    """
    design = Design(design)
    lattice, values = by_effect(design, "mean_squares", mean_squares, n)
    sizes = Sizes.from_sizes(lattice, given_sizes(lattice, n, fewest=2))
    fit = published(
        lattice, values, sizes, are_mean_squares=True, mean=mean, negative=negative, confidence=confidence, seed=seed
    )
    inputs = {"from": "mean_squares", "intervals": fit.interval_kind}
    return GStudy(_fit_notes(fit, has_rows=False), fit, design=design, _inputs=inputs)


def open_gstudy(record: saved.Record) -> GStudy:
    """Rebuild a G-study from its saved JSON."""
    inputs = record["inputs"]
    design, fit, notes = saved.rebuild(inputs, record["results"], record["notes"])
    score = str(inputs.get("score") or "score")
    return GStudy(notes, fit, None, score, design=design, _inputs=inputs)
