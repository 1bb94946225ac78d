"""Agreement indices and majority votes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import pandas as pd

from gtheory import arguments, limits, options
from gtheory.analyses.reproducibility import reproducibility
from gtheory.analyses.result import Result, analysis, kept, origin
from gtheory.decisions.icc import intraclass
from gtheory.documents import charts
from gtheory.documents.document import Chart, Section
from gtheory.documents.methods import Method
from gtheory.documents.refusals import worded
from gtheory.documents.remarks.models import ICC_REASONS
from gtheory.documents.sections.agreement import agreement_section
from gtheory.errors import DataError, GTheoryError
from gtheory.indices import tables
from gtheory.indices.coding import Annotations, annotate
from gtheory.io.files import Data, load_table
from gtheory.notes import Note
from gtheory.options import Column, Columns, Conditions, Confidence, Duplicates, Empty, Merges, Seed, Values
from gtheory.responses.coding import Coding
from gtheory.responses.response import Scores, Sets
from gtheory.wording import count

_FEW_CODERS = 60  # with more, the table of pairs is made only when asked for by name
_DEPENDENT_PAIRS = Note(
    "pairs_not_independent",
    "A test between contexts treats pairs of coders as independent. Pairs share coders, so its p-value is too small.",
)


@dataclass(frozen=True, eq=False, repr=False)
class Agreement(Result):
    """Agreement coefficients, and where agreement breaks. Tables other than `coefficients` are made on request."""

    _annotations: Annotations
    _coefficients: pd.DataFrame
    _by: Sequence[str]
    _compare: Sequence[Any]
    _majority: float
    _confidence: float | None
    _seed: int

    reproducibility = reproducibility

    _KIND = "agreement"
    _TABLES = (
        "coefficients",
        "summary",
        "icc",
        "groups",
        "comparison",
        "self_agreement",
        "coders",
        "categories",
        "merges",
        "items",
        "pairs",
        "votes",
    )

    @property
    def scale(self) -> str:
        return self._annotations.ratings.scale

    @property
    def coefficients(self) -> pd.DataFrame:
        """Each index with its standard error and interval."""
        return self._coefficients.copy()

    @property
    @kept
    def pairs(self) -> pd.DataFrame:
        """Each two coders who met, on the items that they share."""
        return tables.pairs(self._annotations)

    @property
    @kept
    def coders(self) -> pd.DataFrame:
        """Each coder's agreement with the others, and alpha without them."""
        return tables.coders(self._annotations, self._coefficients.at["alpha", "estimate"])

    @property
    @kept
    def categories(self) -> pd.DataFrame:
        """Each label against the rest, and alpha with it dropped."""
        return tables.categories(self._annotations.ratings)

    @property
    @kept
    def merges(self) -> pd.DataFrame:
        """Alpha after merging two labels, best first."""
        return tables.merges(self._annotations.ratings, self._coefficients.at["alpha", "estimate"])

    @property
    @kept
    def items(self) -> pd.DataFrame:
        """Each item's majority label, vote shares, whether it is beyond chance, and its rank for a second look."""
        return tables.items(self._annotations)

    @property
    @kept
    def votes(self) -> pd.DataFrame:
        """The vote shares as a long table, for any number of labels."""
        return tables.votes(self._annotations)

    @property
    @kept
    def groups(self) -> pd.DataFrame:
        """Agreement within each context of `by`, as a long table that `gstudy` takes."""
        return tables.groups(self._annotations, self._by, self._majority, self._confidence)

    @property
    @kept
    def self_agreement(self) -> pd.DataFrame:
        """Each coder's agreement with themselves across occasions. Empty without `occasion`."""
        return tables.self_agreement(self._annotations, self._majority, self._confidence)

    @property
    @kept
    def icc(self) -> pd.DataFrame:
        """The six Shrout-Fleiss intraclass correlations. Empty where the labels have no order."""
        ratings = self._annotations.ratings
        if not isinstance(ratings.response, Scores):
            return pd.DataFrame(columns=["estimate", "low", "high", "coders", "reason"]).rename_axis("form")
        table = intraclass(ratings.items, ratings.coders, ratings.response.values, self._confidence, self._seed)
        return table.assign(reason=table["reason"].map(ICC_REASONS))

    @worded()
    def confusion(self, a: Any = None, b: Any = None) -> pd.DataFrame:
        """Counts of coder a's labels (rows) by coder b's. With neither, of all ordered pairs of labels on an item."""
        return tables.confusion(self._annotations, a, b)

    @worded()
    def compare(self, a: Any, b: Any) -> pd.Series:
        """A paired t test, over pairs of coders, of alpha in context a less alpha in context b."""
        return pd.Series(tables.compare(self._annotations, a, b, self._confidence))

    @property
    @kept
    def comparison(self) -> pd.DataFrame:
        """That test as one row, where `by` gives exactly two contexts and enough pairs; otherwise empty."""
        contexts = self._compare or tables.context_names(self._annotations)
        with suppress(DataError):
            if len(contexts) == 2:
                return pd.DataFrame([self.compare(*contexts)])
        return pd.DataFrame(columns=["context_a", "context_b", "n_pairs", "difference", "p_value"])

    def _summary(self) -> dict[str, Any]:
        ratings = self._annotations.ratings
        return {
            "scale": self.scale,
            "n_labels": len(ratings.answers),
            "n_items": ratings.items.size,
            "n_coders": ratings.coders.size,
        }

    def _table(self, name: str) -> pd.DataFrame:
        return pd.DataFrame([self._summary()]) if name == "summary" else super()._table(name)

    def _results(self) -> dict[str, pd.DataFrame]:
        ratings = self._annotations.ratings
        is_small = ratings.coders.size <= _FEW_CODERS and ratings.panel.sum() <= 4_000_000
        return {name: self._table(name) for name in self._TABLES[: -1 if is_small else -2]}

    def _maps(self) -> list[Chart]:
        found, ratings = self._annotations, self._annotations.ratings
        if (
            not tables.has_categories(ratings)
            or len(ratings.points) * max(ratings.coders.size, len(ratings.points)) > limits.CONFUSION_CATEGORIES**2
        ):
            return []
        use = charts.heat_map(tables.label_use(found), "use", "Each coder's use of the labels", "Coder", "Label")
        if isinstance(self._annotations.ratings.response, Sets):
            return [use]
        return [
            charts.heat_map(self.confusion(), "confusion", "Confusions", "One coder's label", "Another's label"),
            use,
        ]

    def _section(self) -> Section:
        return agreement_section(
            self._summary(), self._results(), self._by, self._majority, self._confidence, self._maps
        )

    def _method(self) -> Method:
        ratings = self._annotations.ratings
        text = (
            "Agreement was measured as the mean pairwise rate of identical labels (Bayerl & "
            f"Paul, 2011), as alpha with the {self.scale} "
            f"metric (Krippendorff, 2011), and with the kappa-type coefficients for raw ratings (Gwet, 2014)"
        )
        text += (
            " under quadratic weights, and as intraclass correlations (Shrout & Fleiss, 1979)."
            if ratings.is_ordered
            else "."
        )
        facts = {
            "annotators": str(ratings.coders.size),
            "material": count(ratings.items.size, "item"),
            "index": f"pairwise agreement and Krippendorff's alpha ({self.scale})",
        }
        if tables.has_categories(ratings):
            facts["categories"] = str(len(ratings.response.categories) or len(ratings.points))
        return Method(text, facts)


@analysis
def agreement(
    data: Data,
    *,
    item: Columns,
    coder: Column,
    label: Column,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    scale: Annotated[str, options.one_of(*arguments.SCALES, "ratio")] | None = None,
    order: Values = None,
    missing: Values = (),
    merge: Merges | None = None,
    empty: Empty | None = None,
    duplicates: Duplicates = "error",
    by: Columns = (),
    compare: Annotated[Sequence[Any], options.listing("A,B", toml=(list,))] = (),
    occasion: Column | None = None,
    majority: Annotated[float, options.between(0, 1)] = 0.5,
    confidence: Confidence | None = 0.95,
    seed: Seed = 0,
) -> Agreement:
    """Agreement indices for any number of coders and any pattern of missing labels.

    Args:
        data: A long DataFrame, a path, several paths or a `Source`.
        item: The column, or columns, that say what was labelled.
        coder: The column that says who labelled it.
        label: The column of labels or scores.
        where: Keep only the rows that hold one of these values in each of these columns.
        exclude: Leave out the rows that hold one of these values in any of these columns.
        scale: What the values are. By default numbers are interval and text is nominal.
        order: The labels from low to high.
        missing: Values that mean no label.
        merge: Map one label to another.
        empty: What a blank multi-label cell means: that no label applies (none), or that none was asked for.
        duplicates: What to do with rows that share a cell: error, replicates, mean, first or last.
        by: Columns within which to give agreement.
        compare: Two contexts of `by` to test against each other.
        occasion: The column that tells a coder's repeats apart.
        majority: The share of labels that makes a majority. At 0.5, over half must agree; otherwise at least this
            share.
        confidence: The level of the intervals, or None for no intervals.
        seed: The same seed gives the same intervals.
    """
    coding = Coding.checked((*arguments.SCALES, "ratio"), scale, order, missing, merge, empty)
    if len(compare) not in (0, 2):
        raise GTheoryError("`compare` takes two contexts, as in A,B.")
    table = load_table(data, where, exclude)
    contexts = [name for name in by if table.column(name).name != table.column(label).name]
    found = annotate(table, item, str(coder), label, contexts, occasion, coding, duplicates)
    coefficients = tables.coefficients(found.ratings, majority, confidence)
    notes = (
        *found.notes(),
        *tables.coefficient_notes(found.ratings, coefficients),
        *([_DEPENDENT_PAIRS] if contexts else []),
    )
    settings = (by, compare, majority, confidence, seed)
    result = Agreement(notes, found, coefficients, *settings, **origin(table, **coding.as_inputs()))
    if compare:
        result.compare(*compare)  # a test that was asked for and cannot be made is an error
    return result
