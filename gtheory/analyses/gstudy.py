"""G-studies: from data, from a published table, or from a saved file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from gtheory import arguments, options, progress
from gtheory.analyses import saved
from gtheory.analyses.caveats import of_components
from gtheory.analyses.compare import compare
from gtheory.analyses.diagnose import diagnose
from gtheory.analyses.dropping import offering_drop, without_effects
from gtheory.analyses.dstudy import dstudy
from gtheory.analyses.fitted import Fitted
from gtheory.analyses.means import means, tabulate_means
from gtheory.analyses.plan import plan
from gtheory.analyses.result import analysis, kept, origin
from gtheory.analyses.scores import scores
from gtheory.analyses.sequential import sequential_notes
from gtheory.analyses.simulate import by_effect, given_sizes
from gtheory.decisions.diagnosis.parts import evident_coders
from gtheory.design.design import Design
from gtheory.documents import caveats, listing, methods
from gtheory.documents.document import Section
from gtheory.documents.remarks import dropping
from gtheory.documents.remarks.models import fit_notes
from gtheory.documents.sections import components as prose
from gtheory.io.files import Data, load_table
from gtheory.models.draws import DRAWS
from gtheory.models.fit import Fit, estimate, published
from gtheory.models.shares import disagreement, percentages, shares
from gtheory.models.sizes import Sizes
from gtheory.notes import Note
from gtheory.options import (
    Column,
    Conditions,
    Confidence,
    Counts,
    Duplicates,
    Empty,
    Merges,
    Number,
    Scale,
    Seed,
    Values,
)
from gtheory.responses.coding import Coding
from gtheory.responses.observations import observe
from gtheory.responses.structure import position_notes


@dataclass(frozen=True, eq=False, repr=False)
class GStudy(Fitted):
    """Variance components, and the way to everything that follows from them."""

    design: Design = field(kw_only=True)

    dstudy = dstudy
    plan = plan
    diagnose = diagnose
    compare = compare
    scores = scores
    means = means
    _tabulate_means = tabulate_means

    _KIND = "gstudy"
    _TABLES = ("components", "anova", "categories", "summary")

    def _by_effect(self, **columns: Any) -> pd.DataFrame:
        return pd.DataFrame({"df": self._fit.df, **columns}, index=pd.Index(self._fit.lattice.labels, name="effect"))

    @property
    @kept
    def components(self) -> pd.DataFrame:
        """Each effect's variance, its raw estimate, its percentage of the total, and its uncertainty."""
        fit = self._fit
        errors, low, high = fit.intervals()
        found = {"variance": fit.variances, "raw_variance": fit.raw, "percent": percentages(fit.variances)}
        return self._by_effect(**found, std_error=errors, low=low, high=high)

    @property
    def anova(self) -> pd.DataFrame:
        """Degrees of freedom, sums of squares and mean squares."""
        df = self._fit.df
        squares = np.full(len(df), np.nan) if self._fit.squares is None else self._fit.squares
        return self._by_effect(sum_of_squares=squares, mean_square=squares / np.where(df > 0, df, np.nan))

    @property
    def categories(self) -> pd.DataFrame:
        """The raw components of each label, which add up to `raw_variance`. Empty for scores."""
        table = pd.DataFrame.from_dict(self._fit.by_category, orient="index", columns=list(self._fit.lattice.labels))
        return table.rename_axis("category")

    @property
    def mean(self) -> float | None:
        return self._fit.mean

    @property
    def n(self) -> dict[str, float] | None:
        """Each facet's number of levels: for a nested facet the mean per parent."""
        sizes = self._fit.sizes
        return None if sizes is None else {facet: sizes.size(facet) for facet in sizes.lattice.facets}

    @property
    def n_observations(self) -> int | None:
        return None if self._fit.sizes is None else self._fit.sizes.rows

    @property
    def balanced(self) -> bool:
        return self._fit.sizes is None or bool(self._fit.sizes.balanced)

    @property
    def method(self) -> str:
        return self._fit.method

    @property
    def scale(self) -> str:
        return self._fit.kind.scale

    @property
    def reml_criterion(self) -> float | None:
        """-2 times the restricted log-likelihood, as lme4 defines it; summed over categories for labels.

        With the note `reml_approximate`, it is an estimate.
        """
        return self._fit.criterion

    def _table(self, name: str) -> pd.DataFrame:
        if name != "summary":
            return super()._table(name)
        keys = ("mean", "n", "n_observations", "balanced", "method", "scale", "reml_criterion")
        return pd.DataFrame([{key: getattr(self, key) for key in keys}])

    def _results(self) -> dict[str, pd.DataFrame]:
        return super()._results() | saved.state(self._fit)

    def _study(self) -> prose.Study:
        fit, sizes, coders = self._fit, self._fit.sizes, evident_coders(self._fit)
        rates, preference = disagreement(fit, coders) if sizes and fit.kind.is_one_class else ({}, None)
        return prose.Study(
            **{name: getattr(self, name) for name in ("design", "components", "anova", "categories", "scale")},
            **{name: getattr(fit, name) for name in ("method", "negative", "mean", "criterion", "confidence")},
            is_approximate=any(note.code == "reml_approximate" for note in self.notes),
            shares=lambda: shares(fit),
            caveats=of_components(fit, *fit.intervals()[1:]),
            rows=self.n_observations,
            levels={facet: sizes.levels(facet) for facet in fit.lattice.named} if sizes else {},
            coders=coders,
            disagreement=rates,
            preference=preference,
            draws=DRAWS,
            seed=fit.sampling.seed if fit.sampling else None,
            is_exact=fit.is_exact,
            is_given=fit.is_given,
            is_balanced=self.balanced,
            is_ordered=fit.kind.has_labels and not fit.kind.is_categorical,
            is_replicated=fit.lattice.replicated,
            dropped=dropping.held(fit.lattice) if fit.lattice.dropped else "",
        )

    def _listing(self, name: str) -> listing.Listing:
        if name not in ("components", "anova"):
            return super()._listing(name)
        return prose.components(self._study(), listing.subject({**self._inputs, "design": str(self.design)}))

    def _section(self) -> Section:
        return prose.section(self._study())

    def _method(self) -> methods.Method:
        return prose.method(self._study())


def _notes(fit: Fit, has_rows: bool = True) -> tuple[Note, ...]:
    progress.announce("Intervals")
    found = zip(fit.lattice.labels, of_components(fit, *fit.intervals()[1:]), strict=True)
    return (
        *fit_notes(fit.doubts, len(fit.by_category) if has_rows else None),
        *caveats.notes({label: [caveat] for label, caveat in found}, "variance"),
    )


DesignText = Annotated[str | Design, options.Kind(check=lambda _, text: Design(text))]
ByEffect = Annotated[Mapping[str, float], options.pairs("EFFECT=VALUE")]
Effects = Annotated[arguments.Names, options.listing("EFFECT")]
Negative = Annotated[str, options.one_of(*arguments.NEGATIVE)]


@analysis
def gstudy(
    data: Data,
    design: DesignText,
    *,
    score: Column,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    scale: Scale | None = None,
    order: Values = None,
    missing: Values = (),
    merge: Merges | None = None,
    empty: Empty | None = None,
    duplicates: Duplicates = "error",
    drop: Effects = (),
    method: Annotated[str, options.one_of(*arguments.METHODS)] = "anova",
    negative: Negative = "zero",
    confidence: Confidence | None = 0.95,
    seed: Seed = 0,
) -> GStudy:
    """Estimate the variance components of `score` in a long table, or a file that holds one.

    Args:
        data: A long DataFrame, a path, several paths or a `Source`.
        design: The facets: "item x coder" crosses them, and "item:doc" nests them.
        score: The column of scores or labels.
        where: Keep only the rows that hold one of these values in each of these columns.
        exclude: Leave out the rows that hold one of these values in any of these columns.
        scale: What the values are. By default numbers are interval and text is nominal.
        order: The labels from low to high.
        missing: Values that mean no label.
        merge: Map one label to another.
        empty: What a blank multi-label cell means: that no label applies (none), or that none was asked for.
        duplicates: What to do with rows that share a cell: error, replicates, mean, first or last.
        drop: Effects to leave out of the model, or "interactions" for all of them. What they hold goes to the error.
        method: anova, or reml, which suits sparse data.
        negative: The rule for negative estimates: zero, sequential or keep.
        confidence: The level of the intervals, or None for no intervals.
        seed: The same seed gives the same intervals.
    """
    design, coding = Design(design), Coding.checked(scale, order, missing, merge, empty)
    table = load_table(data, where, exclude, score if coding.is_plain else None, [*design._lattice.facets, score])
    observations = without_effects(observe(table, design, score, coding, duplicates), arguments.names(drop))
    with offering_drop(observations):
        replaced = sequential_notes(observations, method, negative)
        fit = estimate(observations, method, negative, confidence, seed)
    positions = position_notes(observations.ids, observations.levels, design._lattice)
    crossed = (replace(note, warning=False) for note in positions)  # the user has said that they cross
    notes = (*observations.notes, *replaced, *dropping.of_model(fit.lattice), *_notes(fit), *crossed)
    inputs = {"from": "data", "negative": fit.negative, **coding.as_inputs()}
    return GStudy(notes, fit, observations, score, design=design, **origin(table, **inputs))


def _from_table(kind: str, values: Any, design: str | Design, n: Any, mean: float | None, **rules: Any) -> GStudy:
    design = Design(design)
    lattice, numbers = by_effect(design, "variances" if kind == "components" else kind, values, n)
    sizes = None if n is None and kind == "components" else Sizes.from_sizes(lattice, given_sizes(lattice, n, fewest=2))
    fit = published(lattice, numbers, sizes, are_mean_squares=kind == "mean_squares", mean=mean, **rules)
    return GStudy(_notes(fit, has_rows=False), fit, design=design, _inputs={"from": kind})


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
        variances: A value for every effect, with negatives as printed.
        design: The facets: "item x coder" crosses them, and "item:doc" nests them.
        n: The number of levels of every facet, per parent if nested. Without it there are no intervals.
        mean: The mean score, which a cut score needs.
        negative: The rule for negative estimates that the source used: zero, sequential or keep.
        confidence: The level of the intervals, or None for no intervals.
        seed: The same seed gives the same intervals.
    """
    return _from_table("components", variances, design, n, mean, negative=negative, confidence=confidence, seed=seed)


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
        mean_squares: A value for every effect.
        design: The facets: "item x coder" crosses them, and "item:doc" nests them.
        n: The number of levels of every facet, per parent if nested.
        mean: The mean score, which a cut score needs.
        negative: The rule for negative estimates: zero, sequential or keep.
        confidence: The level of the intervals, or None for no intervals.
        seed: The same seed gives the same intervals.
    """
    return _from_table(
        "mean_squares", mean_squares, design, n, mean, negative=negative, confidence=confidence, seed=seed
    )


def opened(record: saved.Record) -> GStudy:
    """From a saved study's JSON."""
    design, fit, notes = saved.rebuild(inputs := record["inputs"], record["results"], record["notes"])
    return GStudy(notes, fit, None, str(inputs.get("score") or "score"), design=design, _inputs=inputs)
