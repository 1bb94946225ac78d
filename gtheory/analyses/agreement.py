"""Agreement indices and majority votes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from gtheory import arguments, limits
from gtheory.analyses.result import Result, kept, warn
from gtheory.arguments import Names
from gtheory.decisions.icc import intraclass
from gtheory.documents import charts
from gtheory.documents.document import Chart, Section
from gtheory.documents.methods import Method
from gtheory.documents.sections.agreement import VOTE_ASSUMPTIONS, agreement_section, votes_section
from gtheory.errors import DataError, GTheoryError
from gtheory.indices import tables, votes
from gtheory.indices.coding import Annotations, annotate
from gtheory.io.files import Source, load_table
from gtheory.io.selection import Conditions
from gtheory.notes import Note
from gtheory.responses.coding import Coding
from gtheory.responses.response import Scores, Sets
from gtheory.wording import count

_FEW_CODERS = 60  # with more, the table of pairs is made only when asked for by name
_DEPENDENT_PAIRS = Note(
    "pairs_not_independent",
    "A test between contexts treats pairs of coders as independent. Pairs share coders, so its p-value is too small.",
)


def _panels(coders: Any) -> list[int]:
    sizes = arguments.sizes("`coders`", coders, limits.VOTE_PANEL)
    limits.check(max(sizes), limits.VOTE_PANEL, "coders on a panel", "Ask for smaller panels.", GTheoryError)
    return sizes


@dataclass(frozen=True, eq=False, repr=False)
class Reproducibility(Result):
    """How often another panel's majority label would differ."""

    _votes: pd.DataFrame

    _KIND = "reproducibility"
    _TABLES = ("table",)

    @property
    def table(self) -> pd.DataFrame:
        """For each panel size: the chance of a change, its interval, the kappa between panels, and the method."""
        return self._votes.copy()

    def _section(self) -> Section:
        return votes_section(self._votes, self._inputs["confidence"])

    def _method(self) -> Method:
        ways = {
            "resampled": "by drawing disjoint panels from each item's labels",
            "model": "from a mixture model of items' label distributions",
        }
        return Method(
            "The reproducibility of majority votes was estimated "
            f"{' and '.join(ways[way] for way in self._votes['method'].unique())}."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Agreement(Result):
    """Agreement coefficients, and where agreement breaks. Tables other than `coefficients` are made on request."""

    _annotations: Annotations
    _coefficients: pd.DataFrame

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
        return tables.groups(
            self._annotations, self._inputs["by"], self._inputs["majority"], self._inputs["confidence"]
        )

    @property
    @kept
    def self_agreement(self) -> pd.DataFrame:
        """Each coder's agreement with themselves across occasions. Empty without `occasion`."""
        return tables.self_agreement(self._annotations, self._inputs["majority"], self._inputs["confidence"])

    @property
    @kept
    def icc(self) -> pd.DataFrame:
        """The six Shrout-Fleiss intraclass correlations. Empty where the labels have no order."""
        ratings = self._annotations.ratings
        if not isinstance(ratings.response, Scores):
            return pd.DataFrame(columns=["estimate", "low", "high", "coders", "reason"]).rename_axis("form")
        return intraclass(
            ratings.items, ratings.coders, ratings.response.values, self._inputs["confidence"], self._inputs["seed"]
        )

    def confusion(self, a: Any = None, b: Any = None) -> pd.DataFrame:
        """Counts of coder a's labels (rows) by coder b's. With neither, of all ordered pairs of labels on an item."""
        return tables.confusion(self._annotations, a, b)

    def compare(self, a: Any, b: Any) -> pd.Series:
        """A paired t test, over pairs of coders, of alpha in context a less alpha in context b."""
        return pd.Series(tables.compare(self._annotations, a, b, self._inputs["confidence"]))

    @property
    @kept
    def comparison(self) -> pd.DataFrame:
        """That test as one row, where `by` gives exactly two contexts and enough pairs; otherwise empty."""
        contexts = self._inputs.get("compare") or tables.context_names(self._annotations)
        with suppress(DataError):
            if len(contexts) == 2:
                return pd.DataFrame([self.compare(*contexts)])
        return pd.DataFrame(columns=["context_a", "context_b", "n_pairs", "difference", "p_value"])

    def reproducibility(self, *, coders: int | Sequence[int] = (1, 3, 5, 7, 9)) -> Reproducibility:
        """For each panel size, the chance that another panel's majority label differs."""
        sizes, ratings = _panels(coders), self._annotations.ratings
        if not tables.has_categories(ratings) or ratings.items.counts.max() < 2:
            raise DataError(
                "Majority votes need a few distinct labels, and items with two coders. These data have "
                f"{count(len(ratings.points), 'distinct label')}."
            )
        columns = votes.reproducibility(ratings, sizes, self._inputs["confidence"], self._inputs["seed"])
        table = pd.DataFrame(columns, index=pd.Index(sizes, name="coders"))
        notes = tuple(self._annotations.notes())
        return Reproducibility(notes, {**self._inputs, "coders": sizes}, self._paths, table)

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
        inputs = self._inputs
        return agreement_section(
            self._summary(), self._results(), inputs["by"], inputs["majority"], inputs["confidence"], self._maps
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


def agreement(
    data: Source,
    *,
    item: Names,
    coder: str,
    label: str,
    where: Conditions = None,
    exclude: Conditions = None,
    scale: str | None = None,
    order: Any = None,
    missing: Any = (),
    merge: Mapping[Any, Any] | None = None,
    empty: str | None = None,
    duplicates: str = "error",
    by: Names = (),
    occasion: str | None = None,
    majority: float = 0.5,
    confidence: float | None = 0.95,
    seed: int = 0,
) -> Agreement:
    """Agreement indices for any number of coders and any pattern of missing labels.

    An item has a majority when over half of its labels agree or, for another `majority`, at least that share.
    """
    coding = Coding.checked((*arguments.SCALES, "ratio"), scale, order, missing, merge, empty)
    arguments.choice("duplicates", duplicates, arguments.DUPLICATES)
    majority, confidence = arguments.number("`majority`", majority, 0, 1), arguments.confidence(confidence)
    table, item, by = load_table(data, where=where, exclude=exclude), arguments.names(item), arguments.names(by)
    contexts = [name for name in by if table.column(name).name != table.column(label).name]
    found = annotate(table, item, str(coder), label, contexts, occasion, coding, duplicates)
    coefficients = tables.coefficients(found.ratings, majority, confidence)
    notes = (
        *found.notes(),
        *tables.coefficient_notes(found.ratings, coefficients),
        *([_DEPENDENT_PAIRS] if contexts else []),
    )
    inputs = {
        **table.as_inputs(),
        "item": item,
        "coder": coder,
        "label": label,
        **coding.as_inputs(),
        "duplicates": duplicates,
        "by": by,
        "occasion": occasion,
        "majority": majority,
        "confidence": confidence,
        "seed": arguments.seed(seed),
    }
    warn(notes)
    return Agreement(notes, inputs, table.paths, found, coefficients)


def reproducibility_table(
    *, categories: int | Sequence[int], kappa: float | Sequence[float], coders: int | Sequence[int], seed: int = 0
) -> pd.DataFrame:
    """The simulated chance that another panel's majority label differs. `attrs["assumptions"]` says what is assumed."""
    counts = [
        arguments.whole("`categories`", k, 2, limits.VOTE_CATEGORIES)
        for k in arguments.sizes("`categories`", categories, limits.VOTE_CATEGORIES)
    ]
    kappas = [arguments.number("`kappa`", value, 0, 1) for value in arguments.listed(kappa) or [None]]
    sizes, seed = _panels(coders), arguments.seed(seed)
    limits.check(
        len(counts) * len(kappas) * len(sizes),
        limits.VOTE_TABLE_ROWS,
        "rows in the table",
        "Give fewer values.",
        GTheoryError,
    )
    rows = [
        (*key, *votes.simulated_change(*key, np.random.default_rng(seed))) for key in product(counts, kappas, sizes)
    ]
    table = pd.DataFrame(rows, columns=["categories", "kappa", "coders", "change", "change_if_alike"])
    table.attrs["assumptions"] = VOTE_ASSUMPTIONS
    return table
