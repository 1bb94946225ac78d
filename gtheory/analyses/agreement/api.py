"""Agreement indices, and the reproducibility of majority votes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd

from gtheory.analyses.agreement import (
    bland_altman_text,
    coder_groups_text,
    drift,
    drift_text,
    sheet_text,
    sheets,
    summaries,
    text,
    votes_text,
)
from gtheory.analyses.agreement.bland_altman import shared_scores
from gtheory.analyses.agreement.breakdown import pairs_met
from gtheory.analyses.agreement.coder_groups import COLUMNS, compare_groups
from gtheory.analyses.agreement.icc import intraclass
from gtheory.analyses.agreement.summaries import Grouping
from gtheory.analyses.refusals import worded
from gtheory.analyses.result import Result, analysis, kept, origin
from gtheory.core import arguments, limits, options
from gtheory.core.descriptions import described_like
from gtheory.core.errors import DataError, GTheoryError
from gtheory.core.options import (
    Accept,
    Column,
    Columns,
    Conditions,
    Confidence,
    Duplicates,
    Empty,
    Merges,
    OutputPath,
    Panels,
    Reverse,
    Seed,
    Switch,
    Values,
)
from gtheory.core.wording import quoted
from gtheory.data.background import absences
from gtheory.data.coder_groups import groups_of
from gtheory.data.coding import Coding, listed, ordered_by, with_categories
from gtheory.data.labels import ItemCoderLabels
from gtheory.data.observations import Observations, cells, read_labels, require_second_label
from gtheory.data.periods import Periods, read_periods, with_times
from gtheory.data.response import Scores
from gtheory.design.lattice import Array
from gtheory.design.partitions import Partition
from gtheory.io.export import free_name
from gtheory.io.files import Data, load_table
from gtheory.models import votes
from gtheory.render.document import Block, Chart, Section
from gtheory.render.methods import Method

# With more coders or pairs of labels than these, the tables of pairs are made only when asked for by name.
_FEW_CODERS = 60
_FEW_PAIRS = 4_000_000
_FEW_METHODS = 6  # with more coders, limits of agreement are only in the table of pairs

Kappas = Annotated[float | Sequence[float], options.listing("K,K", options.number, (int, float, list))]


@dataclass(frozen=True, eq=False, repr=False)
class Reproducibility(Result):
    """How often another panel's majority label would differ, from data or by simulation."""

    _changes: pd.DataFrame
    _confidence: float | None = None
    _labels_an_item: int | None = None  # that a typical item has; None without data

    _KIND = "reproducibility"
    _TABLES = (votes_text.TABLE,)

    @property
    def table(self) -> pd.DataFrame:
        """For each panel size: the chance of a change, its interval, the kappa between panels, and the method.

        Modelled rows also have `change_if_alike`, the chance if all items were equally hard. Without data, it is the
        table of `reproducibility_table`.
        """
        return self._changes.copy()

    @staticmethod
    @analysis
    def simulated(
        *, categories: Panels, kappa: Kappas, coders: Panels = (1, 3, 5, 7, 9), seed: Seed = 0
    ) -> "Reproducibility":
        """`reproducibility_table` as a result that can be rendered, saved and plotted.

        Args:
            categories: To simulate without data: how many labels there are to choose from, such as 4.
            kappa: To simulate without data: how far single coders agree beyond chance, such as 0.6.
            coders: The numbers of coders on a panel to try, such as 3,5,7.

        Returns:
            A `Reproducibility` whose `table` has a row for each combination of the arguments.

        Example:
            >>> result = gt.Reproducibility.simulated(categories=2, kappa=0.6, coders=[1, 5])
            >>> result.table["change"].round(1).tolist()
            [0.2, 0.1]
        """
        table = reproducibility_table(categories=categories, kappa=kappa, coders=coders, seed=seed)
        return Reproducibility((), table, _inputs={"assumptions": votes_text.ASSUMPTIONS})

    def _section(self) -> Section:
        if self._labels_an_item is None:
            return votes_text.simulated_section(self._changes)
        return votes_text.section(self._changes, self._confidence, self._labels_an_item)

    def _method(self) -> Method:
        if self._labels_an_item is None:
            return votes_text.simulated_method(self._changes, self._inputs["seed"])
        return votes_text.method(self._changes, self._confidence, self._inputs["seed"])


def _panel_sizes(coders: Panels) -> list[int]:
    sizes = arguments.sizes("`coders`", coders, limits.VOTE_PANEL)
    limits.check(max(sizes), limits.VOTE_PANEL, "coders on a panel", "Ask for smaller panels.", GTheoryError)
    return sizes


@analysis
@described_like(Reproducibility.simulated)
def reproducibility_table(*, categories: Panels, kappa: Kappas, coders: Panels, seed: Seed = 0) -> pd.DataFrame:
    """The simulated chance that another panel's majority label differs. `attrs["assumptions"]` says what is assumed.

    Returns:
        A row for each combination, with `change` if items vary in difficulty and `change_if_alike` if they do not.

    Example:
        >>> gt.reproducibility_table(categories=2, kappa=0.6, coders=[1, 5])["change"].round(1).tolist()
        [0.2, 0.1]
    """
    given_counts = arguments.sizes("`categories`", categories, limits.VOTE_CATEGORIES)
    counts = [arguments.whole("`categories`", count, 2, limits.VOTE_CATEGORIES) for count in given_counts]
    kappas = [arguments.number("`kappa`", value, 0, 1) for value in arguments.listed(kappa) or [None]]
    sizes = _panel_sizes(coders)
    length = len(counts) * len(kappas) * len(sizes)
    limits.check(length, limits.VOTE_TABLE_ROWS, "rows in the table", "Give fewer values.", GTheoryError)
    cases = product(counts, kappas, sizes)
    rows = [(*case, *votes.simulated_change(*case, np.random.default_rng(seed))) for case in cases]
    table = pd.DataFrame(rows, columns=["categories", "kappa", "coders", "change", "change_if_alike"])
    table.attrs["assumptions"] = votes_text.ASSUMPTIONS
    return table


@dataclass(frozen=True, eq=False, repr=False)
class Agreement(Result):
    """Agreement coefficients, and where agreement breaks. Tables other than `coefficients` are made on request."""

    _observations: Observations
    _labels: ItemCoderLabels
    _coefficients: pd.DataFrame
    _unit: Sequence[str]  # the columns that name an item in its context
    _coder: str
    _grouping: Grouping
    _unused: Sequence[str]  # the labels that `categories` lists and nobody gave
    _majority: float
    _confidence: float | None
    _seed: int
    _periods: Periods | None
    _coder_group: str | None  # the column that groups the coders
    _coder_groups: pd.DataFrame

    _KIND = "agreement"
    _TABLES = (*text.AGREEMENT_TABLES, drift_text.PERIODS_TABLE, drift_text.DRIFT_TABLE)

    @property
    def _coder_names(self) -> Array:
        return self._observations.levels[self._coder].astype(str).astype(object)

    @property
    def _item_ids(self) -> dict[str, Array]:
        columns = _with_occasion(self._unit, self._grouping.occasion)
        return {name: self._observations.names(name, self._labels.items.member) for name in columns}

    @cached_property
    def _contexts(self) -> tuple[Partition, dict[str, Array]]:
        """The context of each item, and each context's value in every column that makes it."""
        rows = cells(self._observations, self._grouping.contexts)
        ids = {name: self._observations.names(name, rows.member) for name in self._grouping.contexts}
        return Partition(self._labels.items.within(rows), rows.size), ids

    @property
    def scale(self) -> str:
        """What the values were taken to be."""
        return self._labels.response.scale

    @property
    def coefficients(self) -> pd.DataFrame:
        """Each index with its standard error and interval.

        The rows are the rates `pairwise, majority, consensus`, which count identical labels, and then `cohen_kappa,
        fleiss_kappa, brennan_prediger, alpha, gwet_ac`. Weights add the row `weighted_pairwise`. Where no coder has two
        labels, as with counts, `cohen_kappa` is NaN, and `pairs` and `coders` are empty. A coefficient has no interval,
        here or in `groups`, if it is undefined or could not differ between samples, as with a constant coder.
        """
        return self._coefficients.copy()

    @property
    @kept
    def pairs(self) -> pd.DataFrame:
        """Each two coders who met, on the items that they share, pooled over the contexts of `by`.

        For scores, `bias` is the mean of a less b, and `limit_low, limit_high` are the limits of agreement.
        """
        return summaries.pairs(self._labels, self._coder_names)

    @property
    @kept
    def group_pairs(self) -> pd.DataFrame:
        """Each two coders within each context of `by` where they met. Empty without contexts.

        The columns of `by` come first, but for the label column.
        """
        strata, ids = self._contexts
        table, stratum = summaries.pairs_by_stratum(self._labels, self._coder_names, strata if ids else None)
        for place, name in enumerate(ids):
            table.insert(place, free_name(name, table.columns), ids[name][stratum])
        return table

    @property
    def coder_groups(self) -> pd.DataFrame:
        """Agreement within each group of `coder_group`, and between each two with a test. Otherwise empty.

        A row is within a group where `a` is `b`. Between two, `difference` is a less b, in mean score or in the share
        of `label`. `p_use` tests it, `p_items` tests whether they part ways on single items, `p_value` is the smaller,
        and `flagged` is under 0.05. All allow for the number of tests.
        """
        return self._coder_groups.copy()

    @property
    @kept
    def coders(self) -> pd.DataFrame:
        """Each coder's agreement with the others, and alpha without them."""
        return summaries.by_coder(self._labels, self._coder_names, self._coefficients.at["alpha", "estimate"])

    @property
    @kept
    def categories(self) -> pd.DataFrame:
        """Each label against the rest, and alpha with it dropped."""
        return summaries.categories(self._labels)

    @property
    @kept
    def merges(self) -> pd.DataFrame:
        """Alpha after merging two labels, for the 50 merges that raise it most."""
        return summaries.merges(self._labels, self._coefficients.at["alpha", "estimate"])

    @property
    @kept
    def items(self) -> pd.DataFrame:
        """Each item's majority label, vote shares, whether it is beyond chance, and its rank, 1 being the hardest.

        Up to 50 labels have a column of shares. A `tie` is broken as for final labels.
        """
        return summaries.items(self._labels, self._item_ids, self._seed)

    @property
    @kept
    def votes(self) -> pd.DataFrame:
        """The vote shares as a long table, for any number of labels."""
        return summaries.votes(self._labels, self._item_ids)

    @property
    @kept
    def groups(self) -> pd.DataFrame:
        """Agreement within each context of `by`, as a long table that `gstudy` takes."""
        strata, ids = self._contexts
        by = self._grouping.by
        if len(by) == len(ids):
            table = summaries.by_stratum(self._labels, strata, self._majority, self._confidence)
        else:  # `by` holds the label column too
            table, stratum, category = summaries.by_category(self._labels, strata)
            ids = {name: ids[name][stratum] if name in ids else category for name in by}
        if taken := [name for name in by if name in table]:
            raise DataError(f"The column {quoted(taken)} in `by` has the name of an agreement index. Rename it.")
        return pd.concat([pd.DataFrame(ids, index=table.index), table], axis=1)

    @property
    @kept
    def self_agreement(self) -> pd.DataFrame:
        """Each coder's agreement with themselves across occasions.

        It is empty without `occasion`, or replicates in `duplicates`, which are taken as occasions in row order.
        """
        occasion = self._grouping.occasion
        if occasion is None:
            return pd.DataFrame(columns=["n_items", "pairwise", "cohen_kappa", "alpha"]).rename_axis("coder")
        # Occasions take the part of coders, and each coder is a stratum.
        items = cells(self._observations, [*self._unit, self._coder])
        repeats = replace(self._labels, items=items, coders=self._observations.ids[occasion])
        strata = Partition(items.within(self._labels.coders), self._labels.coders.size)
        table = summaries.by_stratum(repeats, strata, self._majority, self._confidence)
        table.index = pd.Index(self._coder_names, name="coder")
        return table[table["n_items"] > 0]

    @property
    @kept
    def icc(self) -> pd.DataFrame:
        """The six Shrout-Fleiss intraclass correlations. Empty where the labels have no order.

        `reason` says why one is undefined or doubtful.
        """
        scores = self._labels.response
        if not isinstance(scores, Scores):
            return pd.DataFrame(columns=["estimate", "low", "high", "coders", "reason"]).rename_axis("form")
        table = intraclass(self._labels.items, self._labels.coders, scores.values, self._confidence)
        return table.assign(reason=table["reason"].map(text.ICC_REASONS))

    @property
    @kept
    def comparison(self) -> pd.DataFrame:
        """The test of `compare` as one row: as asked for, or for the only two contexts of `by`. Otherwise empty.

        The test comes again after `anchored_`, for the pairs of `anchored_coder`, and after `independent_`, for the
        pairs in `independent_coders`.
        """
        _, ids = self._contexts
        contexts = self._grouping.compare or summaries.joined(ids)
        if self._grouping.compare or len(contexts) == 2:
            with suppress(DataError):  # too few pairs of coders
                return pd.DataFrame([self.compare(*contexts)])
        return pd.DataFrame(columns=["context_a", "context_b", "n_pairs", "difference", "p_value"])

    @property
    @kept
    def periods(self) -> pd.DataFrame:
        """Agreement in each period, in time order. Empty without `period`."""
        if self._periods is None:
            return pd.DataFrame(columns=drift.PERIOD_COLUMNS)
        return drift.by_period(self._labels, self._periods, self._confidence)

    @property
    @kept
    def drift(self) -> pd.DataFrame:
        """Whether agreement has fallen from some period on, for the team and for each coder. Empty without `period`.

        The team's row has no coder. A flagged row gives the period from which the fall is clearest, and any other the
        latest that could be tested. `mix_changed` marks a flagged fall that came with another mix of labels, where
        items have too few labels to tell which is the cause.
        """
        if self._periods is None:
            return pd.DataFrame(columns=drift.DRIFT_COLUMNS)
        return drift.drift(self._labels, self._periods, self._coder_names)

    def _over_time(self) -> list[Block]:
        """The answer to whether agreement is slipping, if there are periods."""
        return [drift_text.verdict(self._periods, self.drift)] if self._periods else []

    def _with_periods(self, section: Section) -> Section:
        if self._periods is None:
            return section
        details = drift_text.details(self._periods, self.periods, self.drift, self._confidence)
        return replace(section, answer=[*section.answer, *self._over_time()], details=[*details, *section.details])

    def _with_feedback(self, path: OutputPath, overwrite: bool) -> "Agreement":
        """Write each coder's sheet, and return the result with a note that says so."""
        falls = {row.coder: row.period for row in self.drift.itertuples() if row.flagged}
        items = summaries.joined(self._item_ids)
        made = list(sheets.coder_sheets(self._labels, self._coder_names, items, self._periods, falls))
        files = sheets.write_sheets(arguments.path(path), made, self._paths, overwrite)
        note = sheet_text.written(files, self._labels.coders.size)
        return replace(self, notes=(*self.notes, note), _paths=(*self._paths, *files))

    @worded()
    def confusion(self, a: Any = None, b: Any = None) -> pd.DataFrame:
        """Count which labels are given to the same item.

        Args:
            a: The coder whose labels are the rows.
            b: The coder whose labels are the columns. With neither, all ordered pairs of labels on an item count.

        Returns:
            A square table of counts.

        Example:
            >>> a = gt.agreement(gt.load_example("reidsma"), item="item", coder="coder", label="label")
            >>> a.confusion("first", "second").shape
            (6, 6)
        """
        if (a is None) != (b is None):
            raise DataError("Name two coders, or none for all pairs together.")
        return summaries.confusion(self._labels, self._coder_names, a, b)

    @worded()
    def compare(self, a: Any, b: Any = None) -> pd.Series:
        """Make paired t tests, over pairs of coders, of alpha in context a less alpha in context b.

        Args:
            a: A context of `by`.
            b: Another. Without it, or with "all" where no context has that name, a is set against all the data.

        Returns:
            The test over all pairs, over one coder's pairs (`anchored_`), and over pairs that share no coder
            (`independent_`).

        Example:
            >>> pilot = gt.load_example("pilot")
            >>> pilot["half"] = (pilot["item"] > "item060").map({False: "early", True: "late"})
            >>> a = gt.agreement(pilot, item="item", coder="coder", label="score", by="half")
            >>> a.compare("early", "late")[["context_a", "context_b"]].tolist()
            ['early', 'late']
        """
        strata, ids = self._contexts
        if not ids:
            raise DataError("There are no contexts to compare. Name the column that gives them in `by`.")
        names = summaries.joined(ids)
        return summaries.compare(self._labels, self._coder_names, strata, names, (a, b), self._confidence)

    @analysis
    def reproducibility(self, *, coders: Panels = (1, 3, 5, 7, 9)) -> Reproducibility:
        """For each panel size, the chance that another panel's majority label differs.

        Args:
            coders: The numbers of coders on a panel to try, such as 3,5,7.

        Returns:
            A `Reproducibility` whose `table` has a row for each size.

        Example:
            >>> a = gt.agreement(gt.load_example("reidsma"), item="item", coder="coder", label="label")
            >>> a.reproducibility(coders=[1, 3]).table["method"].tolist()
            ['resampled', 'model']
        """
        sizes = _panel_sizes(coders)
        table = votes.reproducibility(self._labels, sizes, self._confidence, self._seed)
        notes = (*self._observations.notes, *text.item_notes(self._labels, self._grouping))
        counts = self._labels.items.counts
        labels_an_item = int(np.median(counts[counts > 1]))
        return Reproducibility(notes, table, self._confidence, labels_an_item, _inputs={"coders": sizes})

    def _table(self, name: str) -> pd.DataFrame:
        if name != "summary":
            return super()._table(name)
        labels = self._labels
        sizes = {"n_labels": len(labels.answers), "n_items": labels.items.size, "n_coders": labels.coders.size}
        return pd.DataFrame([{"scale": self.scale, **sizes}])

    def _results(self) -> dict[str, pd.DataFrame]:
        is_small = self._labels.coders.size <= _FEW_CODERS and self._labels.panel.sum() <= _FEW_PAIRS
        on_request = {"votes"} if is_small else {"votes", "pairs", "group_pairs"}
        return {name: self._table(name) for name in self._table_names() if name not in on_request}

    @cached_property
    def _limits(self) -> pd.DataFrame:
        """The pairs whose limits of agreement are worth showing: of two coders, or of a few who gave measurements."""
        labels = self._labels
        most = 2 if labels.has_categories else _FEW_METHODS
        if not labels.is_ordered or labels.coders.size > most or "bias" not in self.pairs:
            return pd.DataFrame()
        return bland_altman_text.widest_first(self.pairs)

    def _limit_blocks(self) -> list[Block]:
        if self._limits.empty:
            return []
        a, b = map(list(self._coder_names).index, self._limits.iloc[0][["coder_a", "coder_b"]])
        return list(bland_altman_text.details(text.PAIRS_TABLE, self._limits, *shared_scores(self._labels, a, b)))

    def _with_groups_and_limits(self, section: Section) -> Section:
        answer = list(section.answer)
        details = [*section.details, *self._limit_blocks()]
        if self._coder_group:
            answer += coder_groups_text.answer(self._coder_groups, self._coder_group)
            details = [*coder_groups_text.details(self._coder_groups, self._confidence), *details]
        return replace(section, answer=answer, details=details)

    def _heat_maps(self) -> list[Chart]:
        labels = self._labels
        span = len(labels.points)
        coders = labels.coders.size if labels.has_coders else 0
        if not labels.has_categories or span * max(coders, span) > limits.CONFUSION_CATEGORIES**2:
            return []
        use = summaries.label_use(labels, self._coder_names) if coders else None
        return text.heat_maps(use, None if labels.is_sets else self.confusion())

    def _intended(self) -> str | None:
        """Return the column of `by`, if any, that gives each item's intended category."""
        for name in self._grouping.contexts:
            values = self._observations.names(name, self._labels.items.member)
            if summaries.is_intended(self._labels, values, self.groups["alpha"]):
                return name
        return None

    def _kind_of_intervals(self, name: str) -> str:
        return text.ICC_INTERVALS if name == "icc" and self._confidence else ""

    def _section(self) -> Section:
        frames = self._results()
        categories = frames["categories"]
        unmarked = absences(list(categories.index), list(categories["n_labels"]), self.notes)
        merges = frames["merges"]
        frames["merges"] = merges[~merges[["label_a", "label_b"]].isin(unmarked).any(axis=1)]
        section = text.agreement_section(
            self._labels, self._grouping, frames, self._majority, self._confidence, self._intended(), self._heat_maps()
        )
        return self._with_periods(self._with_groups_and_limits(section))

    def _method(self) -> Method:
        method = text.agreement_method(self._labels, self._grouping, self._unused, self._majority, self._confidence)
        sentences = [method.text]
        if self._coder_group:
            sentences.append(coder_groups_text.METHOD)
        if len(self._limits):
            sentences.append(bland_altman_text.METHOD)
        if len(self.drift):
            sentences.append(drift_text.METHOD)
        return replace(method, text=" ".join(sentences))


def _with_occasion(columns: Sequence[str], occasion: str | None) -> list[str]:
    return [*columns, occasion] if occasion else list(columns)


@analysis
def agreement(
    data: Data,
    *,
    item: Columns,
    coder: Column,
    label: Column,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    scale: Literal["interval", "ordinal", "nominal", "multilabel", "ratio"] | None = None,
    order: Values = None,
    missing: Values = (),
    merge: Merges | None = None,
    empty: Empty | None = None,
    duplicates: Duplicates = "error",
    reverse: Reverse | None = None,
    accept: Accept = (),
    by: Columns = (),
    compare: Annotated[Sequence[Any], options.listing("A,B", toml=(list,))] = (),
    occasion: Column | None = None,
    coder_group: Column | None = None,
    majority: Annotated[float, options.between(0, 1)] = 0.5,
    confidence: Confidence | None = 0.95,
    seed: Seed = 0,
    weights: Literal["identity", "linear", "quadratic"] | None = None,
    categories: Values = None,
    period: Column | None = None,
    feedback: OutputPath | None = None,
    overwrite: Switch = False,
) -> Agreement:
    """Agreement indices for any number of coders and any pattern of missing labels.

    Groups and time:
        by: Also give the agreement for each value of these columns, such as each genre. Each value is called a context.
        compare: Test whether agreement differs between two contexts of `by`, or between one and all the data.
        occasion: Where coders labelled the same items again, the column that says which time it was. Between coders,
            each occasion of an item then counts as an item.
        coder_group: The column that puts the coders into groups, such as experts and crowd, to be compared.
        period: The column of batches or dates, to test whether agreement is slipping. In a tool's export it is called
            time.

    How agreement is counted:
        majority: The share of an item's labels that must match to count as a majority. At 0.5, over half must;
            otherwise at least this share.
        weights: How much credit a near miss gets, such as 3 against 4: identity for none, linear or quadratic. By
            default quadratic on an ordered scale. It moves the kappas, Brennan-Prediger and AC, while alpha follows
            `scale`.
        categories: Every label that coders could choose, used or not. Brennan-Prediger and AC depend on how many there
            are. Words with no order of their own take this one for `weights`.

    Values:
        scale: What the values are: amounts (interval), amounts that start at 0 (ratio), ordered steps (ordinal),
            classes (nominal) or sets of classes (multilabel). Unless the data say more, numbers are amounts and words
            are classes.

    Output:
        feedback: Write a sheet for each coder, to this file name with the coder's id added, such as feedback.html.

    Returns:
        An `Agreement`, with the `coefficients` and with tables by coder, label, item and context.

    Example:
        >>> a = gt.agreement(gt.load_example("reidsma"), item="item", coder="coder", label="label")
        >>> print(f"{a.coefficients.at['alpha', 'estimate']:.2f}")
        0.57
    """
    coding = Coding.checked(scale, order, missing, merge, empty, reverse, accept)
    if len(compare) > 2:
        raise GTheoryError("`compare` takes two contexts, as in A,B, or one to test against all the data.")
    table = load_table(data, where, exclude)
    table = with_times(table, period) if period else table
    contexts = [name for name in by if table.column(name).name != table.column(label).name]
    if not item:
        raise GTheoryError("`item` must name the column, or columns, that say what was labelled.")
    unit = list(dict.fromkeys([*item, *contexts]))
    listed_labels = listed(categories)
    reading = ordered_by(coding, listed_labels, table, label)
    rows, occasion = read_labels(table, unit, coder, occasion, label, reading, duplicates, [period] if period else [])
    periods = read_periods(table, period, rows.beside[period]) if period else None
    response, answers, points, remarks = with_categories(rows.response, listed_labels, label, coding, weights)
    items = cells(rows, _with_occasion(unit, occasion))
    require_second_label(rows, items, unit, coder)

    coders = rows.ids[coder]
    is_one_label_each = coders.size == len(answers)
    are_unnamed = is_one_label_each and (items.size > 1 or any(note.code == "no_coders" for note in rows.notes))
    labels = ItemCoderLabels(items, coders, answers, points, response, weights, has_coders=not are_unnamed)
    grouping = Grouping(by, contexts, occasion, compare)
    unused = list(np.delete(labels.answer_names, np.unique(answers))) if listed_labels else []
    coefficients = summaries.coefficients(labels, majority, confidence)

    notes = [note for note in rows.notes if not (listed_labels and note.code == "unused_labels")]
    notes += remarks
    notes += text.item_notes(labels, grouping)
    notes += text.coefficient_notes(labels, unused, coefficients)
    if periods:
        notes += drift_text.notes(labels, periods)
    if labels.n_single:
        notes += text.single_label_notes(coefficients["estimate"], summaries.paired_kappas(labels))
    if contexts and labels.has_coders:
        whole_items = cells(rows, _with_occasion(item, occasion))
        if whole_items.size < items.size:
            notes += text.dropped_pair_notes(grouping, pairs_met(whole_items, coders), pairs_met(items, coders))
        notes += text.pair_notes(grouping)

    of_groups = pd.DataFrame(columns=COLUMNS)
    if coder_group:
        group_of_coder = groups_of(table, coder, coder_group).reindex(rows.levels[coder].astype(str), fill_value="")
        of_groups = compare_groups(labels, group_of_coder.to_numpy(), confidence)
        notes += coder_groups_text.notes(of_groups, coder_group, list(group_of_coder.index[group_of_coder == ""]))

    result = Agreement(
        notes=tuple(notes),
        _observations=rows,
        _labels=labels,
        _coefficients=coefficients,
        _unit=unit,
        _coder=coder,
        _grouping=grouping,
        _unused=unused,
        _majority=majority,
        _confidence=confidence,
        _seed=seed,
        _periods=periods,
        _coder_group=coder_group,
        _coder_groups=of_groups,
        **origin(table, **coding.as_inputs()),
    )
    if compare:
        result.compare(*compare)  # a test that was asked for and cannot be made is an error
    return result if feedback is None else result._with_feedback(feedback, overwrite)
