"""A short sheet for each coder, which holds no other coder's id."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2s
from pathlib import Path

import numpy as np
import pandas as pd

from gtheory.analyses.agreement import sheet_text
from gtheory.analyses.agreement.drift import Distances
from gtheory.analyses.result import Result
from gtheory.core import limits
from gtheory.core.errors import DataError, GTheoryError
from gtheory.data.labels import ItemCoderLabels
from gtheory.data.periods import Periods
from gtheory.design.lattice import Array
from gtheory.io.targets import together
from gtheory.render.document import Section

_ENDINGS = (".html", ".md", ".txt", ".docx")
# Conventions.
_MOST_SHEETS = 2_000
_MOST_ITEMS = 5
_MOST_OTHERS = 3  # different answers that are listed for an item
_LONGEST_NAME = 60


@dataclass(frozen=True, eq=False, repr=False)
class CoderSheet(Result):
    """One coder's work against the others', on the items that they share."""

    coder: str
    overall: pd.DataFrame
    use: pd.DataFrame
    trend: pd.DataFrame
    again: pd.DataFrame
    fell_from: str | None  # the period from which the coder is flagged

    _KIND = "coder_sheet"
    _TABLES = sheet_text.TABLES

    def _section(self) -> Section:
        return sheet_text.section(self.coder, self._results(), self.fell_from)


class _Work:
    """Everybody's labels, from which each coder's tables are cut. `rows` are one coder's labels of shared items."""

    def __init__(self, labels: ItemCoderLabels, items: Sequence[str]) -> None:
        self.labels = labels
        self.items = np.array(items, dtype=object)
        self.distances = Distances(labels)
        self.answers = labels.answer_names
        self.rows_of = pd.Series(labels.answers).groupby(labels.items.codes).indices
        self.scores = pd.DataFrame({"you": 1 - self.distances.own, "others": 1 - self.distances.among_others})

    def _others(self, rows: Array) -> tuple[Array, Array]:
        """Return the other coders' rows on the same items, and weights by which each item counts once."""
        is_other = np.isin(self.labels.items.codes, self.labels.items.codes[rows])
        is_other[rows] = False
        others = np.flatnonzero(is_other)
        return others, 1 / (self.labels.panel[others] - 1) / len(rows)

    def agreement(self, rows: Array) -> dict[str, float]:
        """The coder's agreement with the others, and theirs with each other if every item has two of them."""
        return {"n_items": len(rows), **self.scores.iloc[rows].mean(skipna=False)}

    def use(self, rows: Array) -> pd.DataFrame:
        """The share of items given each label and, for numbers, their mean and spread."""
        labels = self.labels
        weights = np.zeros((2, len(labels.answers)))
        others, of_others = self._others(rows)
        weights[0, rows] = 1 / len(rows)
        weights[1, others] = of_others
        table = []
        if labels.is_ordered and not labels.response.categories:
            values = labels.points[labels.answers].astype(float)
            means = weights @ values
            spreads = np.sqrt((weights * (values - means[:, None]) ** 2).sum(axis=1))
            table += [("mean", "", *means), ("spread", "", *spreads)]
        if labels.has_categories:
            names = labels.category_names
            entries, classes = labels.entries
            shares = [np.bincount(classes, one[entries], len(names)) for one in weights]
            table += [("share", *row) for row in zip(names, *shares, strict=True) if any(row[1:])]
        return pd.DataFrame(table, columns=["figure", "label", "you", "others"])

    def trend(self, rows: Array, periods: Periods) -> pd.DataFrame:
        times = periods.rows.codes[rows]
        table = [{"period": periods.names[time], **self.agreement(rows[times == time])} for time in np.unique(times)]
        return pd.DataFrame(table)

    def again(self, rows: Array) -> pd.DataFrame:
        """The items on which the coder lies furthest from others who agree with each other."""
        labels = self.labels
        excess = self.distances.own[rows] - np.nan_to_num(self.distances.among_others[rows])
        order = np.lexsort((labels.items.codes[rows], -labels.panel[rows], -excess.round(9)))
        table = []
        for row in rows[order[excess[order].round(9) > 0][:_MOST_ITEMS]]:
            item = labels.items.codes[row]
            others = np.sort(labels.answers[np.setdiff1d(self.rows_of[item], row)])
            votes = Counter(self.answers[others]).most_common()
            table.append((self.items[item], self.answers[labels.answers[row]], sheet_text.votes(votes, _MOST_OTHERS)))
        return pd.DataFrame(table, columns=["item", "you", "others"])


def coder_sheets(
    labels: ItemCoderLabels, coders: Array, items: Sequence[str], periods: Periods | None, falls: Mapping[str, str]
) -> Iterator[CoderSheet]:
    """Yield the sheet of each coder who shares an item. `falls` has the period from which a coder is flagged."""
    if not labels.has_coders:
        raise DataError("The coders are not told apart, so there is nobody to write `feedback` for.")
    limits.check(len(coders), _MOST_SHEETS, "coders to write sheets for", "Choose a part of the data with `where`.")
    work = _Work(labels, items)
    for code, coder in enumerate(coders):
        rows = np.flatnonzero((labels.coders.codes == code) & (labels.panel > 1))
        if len(rows):
            overall = pd.DataFrame([work.agreement(rows)])
            trend = work.trend(rows, periods) if periods else pd.DataFrame()
            yield CoderSheet((), coder, overall, work.use(rows), trend, work.again(rows), falls.get(coder))


def _file_names(coders: Sequence[str]) -> list[str]:
    """Make of each id a part of a file's name that is safe, and its own even where capitals do not count."""
    plain = [re.sub(r"[^A-Za-z0-9_-]", "_", coder)[:_LONGEST_NAME] for coder in coders]
    uses = Counter(name.lower() for name in plain)
    marks = [blake2s(coder.encode(errors="backslashreplace"), digest_size=4).hexdigest() for coder in coders]
    return [name if uses[name.lower()] == 1 else f"{name}.{mark}" for name, mark in zip(plain, marks, strict=True)]


def write_sheets(path: Path, sheets: Sequence[CoderSheet], inputs: Sequence[str], overwrite: bool) -> list[str]:
    """Write all the sheets or none, each to `path` with its coder's id added. Return the files."""
    if path.suffix.lower() not in _ENDINGS:
        raise GTheoryError(f"`feedback` must end in .html, .md, .txt or .docx, unlike {path.name}.")
    files = [path.with_stem(f"{path.stem}-{name}") for name in _file_names([sheet.coder for sheet in sheets])]
    with together(overwrite):
        for sheet, file in zip(sheets, files, strict=True):
            replace(sheet, _paths=tuple(inputs)).save(file)
    return list(map(str, files))
