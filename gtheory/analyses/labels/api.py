"""One label for each item, how sure it is, and what to label or adjudicate next."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
import pandas as pd

from gtheory.analyses.labels import dawid_skene, text
from gtheory.analyses.labels.aggregation import next_coders
from gtheory.analyses.labels.ballots import Ballots, read_ballots
from gtheory.analyses.labels.labelling import Labelling, label_items
from gtheory.analyses.result import Result, analysis, kept, origin
from gtheory.core import arguments, limits, options
from gtheory.core.errors import DataError, GTheoryError
from gtheory.core.options import (
    Accept,
    Column,
    Columns,
    Conditions,
    Confidence,
    Empty,
    InputTable,
    Merges,
    OutputPath,
    Reverse,
    Seed,
    Share,
    Switch,
    Values,
)
from gtheory.core.tables import TableSpec
from gtheory.core.wording import quote
from gtheory.data.answers import Answers, read_answers
from gtheory.data.coding import Coding
from gtheory.data.disagreement import votes_of
from gtheory.data.tally import NONE
from gtheory.design.lattice import Array
from gtheory.io.export import free_name
from gtheory.io.files import Data, load_table
from gtheory.io.writing import write_sheet
from gtheory.render.document import Section
from gtheory.render.methods import Method

_ON_REQUEST = ("shares", "adjudication")  # the tables that are made only when asked for by name


@dataclass(frozen=True, eq=False, repr=False)
class FinalLabels(Result):
    """One label for each item, with its probability, and the items where more work helps most."""

    _labelling: Labelling
    _batch: int

    _KIND = "final_labels"
    _TABLES = text.specs(is_numbers=False)

    @cached_property
    def _names(self) -> pd.Index:
        """The ids of the items, followed by those of the items that only a model saw."""
        ballots = self._labelling.ballots
        further = self._labelling.further
        if len(ballots.unit) > 1:
            labelled = ballots.ids.itertuples(index=False, name=None)
            suggested = (key.split(" x ", len(ballots.unit) - 1) for key in further)
            return pd.MultiIndex.from_tuples([*labelled, *suggested], names=ballots.unit)
        names = pd.Index(ballots.ids.iloc[:, 0])
        if len(further):
            are_numbers = names.dtype.kind == "i" and all(key.isdecimal() and key == str(int(key)) for key in further)
            names = names.append(further.astype(np.int64) if are_numbers else further)
        return names.rename("item")

    @property
    @kept
    def labels(self) -> pd.DataFrame:
        """By item: the `label`, its `probability`, its `source`, and the number of labels that coders gave.

        `source` is the method, or tie, gold, decision, suggestion or unlabelled. Numbers have a `std_error`.
        """
        table = self._labelling.items.filter(["label", "probability", "source", "n", "std_error"])
        return table.set_axis(self._names).astype({"source": str})

    @property
    def coders(self) -> pd.DataFrame:
        """Each coder's `accuracy`: on the gold items or, with none, against the other coders.

        With `gold`, their agreement with the other coders is in `agreement`. With `decisions`, `overruled` is the share
        of `n_decided` on which they were.
        """
        return self._labelling.coders.copy()

    @property
    def thresholds(self) -> pd.DataFrame:
        """For each confidence from which a model's suggestions might be accepted: their error, and if that passes."""
        return self._labelling.thresholds.copy()

    @property
    def shares(self) -> pd.DataFrame:
        """Graded labels: for each item that coders saw, the share of them who gave each label."""
        ballots = self._labelling.ballots
        votes = ballots.votes
        limits.check(votes.items.size * votes.classes, limits.LABEL_MODEL, "items times labels", "Merge some labels.")
        shares = np.zeros((votes.items.size, votes.classes))
        shares[votes.tally_item, votes.tally_class] = votes.tally_share
        return pd.DataFrame(shares, self._names[: len(shares)], ballots.points)

    def queue(self, size: int = 100) -> pd.DataFrame:
        """The items where more work helps most, each with a coder who has not seen it and the reason.

        Args:
            size: The most items to list.

        Returns:
            A row for each item, most useful first: `item, coder, reason`.

        Example:
            >>> final = gt.final_labels(gt.load_example("pilot"), item="item", coder="coder", label="score")
            >>> list(final.queue(5).columns)
            ['item', 'coder', 'reason']
        """
        labelling = self._labelling
        top = labelling.unsettled().head(arguments.whole("`size`", size))
        places = top.index.to_numpy()
        coders = next_coders(labelling.ballots.votes, labelling.coders, places)
        has_coder = coders != NONE
        names = np.where(has_coder, labelling.coders.index.to_numpy(object)[coders], np.array(None))
        reasons = text.reasons(top, has_coder, labelling.labels_an_item)
        return self._with_ids(places, {"coder": pd.Series(names, dtype=object), "reason": reasons})

    @property
    @kept
    def adjudication(self) -> pd.DataFrame:
        """The items that coders split on. Fill in `decision`, and give it as `decisions`.

        Those where the model overruled the majority come first, and then the hardest.
        """
        disputed = self._labelling.disputed()
        places = disputed.index.to_numpy()
        ballots = self._labelling.ballots
        tallies = np.array(votes_of(ballots.votes.items, ballots.classes, places, most=None), dtype=object)
        return self._with_ids(
            places, {"decision": None, "votes": tallies, "label_so_far": disputed["label"].to_numpy()}
        )

    def _with_ids(self, places: Array, columns: dict[str, object]) -> pd.DataFrame:
        """Return a table of these items: their ids, and then the columns."""
        table = self._names[places].to_frame(index=False)
        for name, values in columns.items():
            table[free_name(name, table)] = values
        return table

    def _specs(self) -> tuple[TableSpec, ...]:
        return text.specs(self._labelling.is_numbers)

    def _table(self, name: str) -> pd.DataFrame:
        table = self.queue(self._batch) if name == "queue" else super()._table(name)
        if table.index.nlevels > 1:
            return table.reset_index(names=[free_name(str(name), table) for name in table.index.names])
        return table.rename(columns=str)

    def _results(self) -> dict[str, pd.DataFrame]:
        return {name: self._table(name) for name in self._table_names() if name not in _ON_REQUEST}

    def _section(self) -> Section:
        return text.section(self._labelling, self.queue(self._batch))

    def _method(self) -> Method:
        return text.method(self._labelling, self._inputs["seed"])


def _check_method(ballots: Ballots, method: str) -> None:
    if method in ("median", "mean") and ballots.rows.response.is_categorical:
        raise DataError(f"Labels with no order have no {method}. List them from low to high in `order`.")
    if method == "mean" and ballots.points.dtype == object:
        raise DataError('The labels are words, which have no mean. Give `method="median"`.')
    if method == "model":
        advice = 'Give `method="majority"`, or merge some labels.'
        limits.check(dawid_skene.entries(ballots.votes), limits.LABEL_MODEL, "entries in the model of coders", advice)


def _check_no_conflict(gold: Answers | None, decisions: Answers | None) -> None:
    if not (gold and decisions):
        return
    known = pd.Series(gold.labels, gold.items).reindex(decisions.items)
    differs = (known.notna() & (known != decisions.labels)).to_numpy()
    if differs.any():
        raise DataError(
            f"`decisions` gives {quote(decisions.items[differs][0])} another label than `gold` does, in "
            f"{decisions.table.rows_where(differs)}. Correct one of them."
        )


def _with_sheet(result: FinalLabels, given: OutputPath, overwrite: bool) -> FinalLabels:
    """Write the adjudicator's sheet, and return the result with a note that says so."""
    path = arguments.path(given)
    if path.suffix.lower() != ".csv":
        raise GTheoryError(f"The sheet is written as CSV, so `adjudication` must end in .csv, unlike {path.name}.")
    sheet = result.adjudication
    changes = write_sheet(path, sheet, result._paths, overwrite)
    notes = (*result.notes, *changes, text.sheet_written(len(sheet), str(path)))
    return replace(result, notes=notes, _paths=(*result._paths, str(path)))


@analysis
def final_labels(
    data: Data,
    *,
    item: Columns,
    coder: Column,
    label: Column,
    method: Literal["auto", "majority", "model", "median", "mean"] = "auto",
    gold: InputTable | None = None,
    decisions: InputTable | None = None,
    suggestions: InputTable | None = None,
    error_rate: Share = 0.05,
    adjudication: OutputPath | None = None,
    overwrite: Switch = False,
    batch: Annotated[int, options.whole(1, limits.SHEET_ROWS)] = 100,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    scale: Literal["interval", "ordinal", "nominal"] | None = None,
    order: Values = None,
    missing: Values = (),
    merge: Merges | None = None,
    empty: Empty | None = None,
    categories: Values = None,
    duplicates: Literal["error", "mean", "first", "last"] = "error",
    reverse: Reverse | None = None,
    accept: Accept = (),
    confidence: Confidence | None = 0.95,
    seed: Seed = 0,
) -> FinalLabels:
    """One label for each item, with its probability, and the items where another label helps most.

    Args:
        method: How an item's labels become one: majority, model (a vote in which each coder counts by the mistakes that
            they make), median or mean. auto chooses by the data.
        gold: A table of item and label, for items whose right label is known. Coders are then scored on them.
        batch: How many items the table "queue" lists to be labelled next.

    Settling disputes:
        adjudication: Write the disputed items to this CSV file, for someone to fill in and give back as `decisions`.
        decisions: The filled sheet from `adjudication`, or any table of item and label. It overrules the coders.

    Letting a model label the easy items:
        suggestions: A model's answers, as a table of item, label and confidence. It may hold items that no coder saw.
        error_rate: The largest share of wrong labels to allow among the `suggestions` that are accepted.

    Values:
        scale: What the values are: amounts (interval), ordered steps (ordinal) or classes (nominal). By default words,
            and a few whole numbers, are classes.
        categories: Every label that coders could choose, used or not.
        duplicates: What to do where a coder labelled the same item more than once: stop (error), or take the mean, the
            first or the last.

    Returns:
        A `FinalLabels`, with the `labels`, each coder's accuracy, the `queue` and the `adjudication` sheet.

    Example:
        >>> final = gt.final_labels(gt.load_example("pilot"), item="item", coder="coder", label="score")
        >>> final.labels.loc["item001", "source"]
        'mean'
    """
    coding = Coding.checked(scale, order, missing, merge, empty, reverse, accept)
    table = load_table(data, where, exclude)
    ballots = read_ballots(table, list(item), coder, label, coding, duplicates, categories)
    given = {"gold": gold, "decisions": decisions, "suggestions": suggestions}
    read = {
        option: read_answers(answers, option, len(item), coding, ballots.has_numbers, option == "suggestions")
        for option, answers in given.items()
        if answers is not None
    }
    _check_no_conflict(read.get("gold"), read.get("decisions"))
    _check_method(ballots, method)
    labelling = label_items(
        ballots, method, read.get("gold"), read.get("decisions"), read.get("suggestions"), error_rate, confidence, seed
    )

    notes = [*text.notes(labelling), *text.votes_as_decisions(read.get("decisions"))]
    provenance = origin(table, **coding.as_inputs())
    for option, answers in read.items():
        notes += answers.notes
        provenance["_inputs"][option] = answers.table.as_inputs()
        provenance["_paths"] += tuple(answers.table.paths)
    result = FinalLabels(tuple(notes), labelling, batch, **provenance)
    return result if adjudication is None else _with_sheet(result, adjudication, overwrite)
