"""The text of the items that a report lists as disputed."""

from collections.abc import Sequence
from dataclasses import replace
from textwrap import shorten

import pandas as pd

from gtheory.analyses.agreement.api import Agreement
from gtheory.analyses.collection import Part
from gtheory.analyses.diagnose.api import Diagnosis
from gtheory.analyses.result import Result
from gtheory.design.roles import is_examinee
from gtheory.io.files import Source, loaded
from gtheory.io.table import Table, as_text
from gtheory.render.columns import words
from gtheory.render.document import Exhibit
from gtheory.reports.runner import Run
from gtheory.reports.study import has_data

_SAMPLE = 200  # rows, by which a column is told to hold text
_FEWEST_WORDS = 4  # in a text, on average; a convention
_LONGEST = 200  # characters shown


def _unit(result: Result) -> Sequence[str]:
    """Return the columns that name an item in a result's list of the hardest. Other results have none."""
    if isinstance(result, Agreement):
        return list(result._item_ids) if len(result._item_ids) == 1 else []
    if isinstance(result, Diagnosis):
        review = result._review
        return review.lattice.primaries(frozenset(review.lattice.named) - set(review.panels))
    return []


def _is_text(column: pd.Series) -> bool:
    sample = column.head(_SAMPLE).dropna().astype(str)
    return len(sample) > 0 and sample.str.split().str.len().mean() >= _FEWEST_WORDS


def _texts(table: Table, unit: Sequence[str]) -> pd.Series | None:
    """Return each item's text by the item's name, or None if no column has one text for each item.

    Of several such columns, that with most different texts is taken. What is written about a person is never shown.
    """
    frame = table.frame
    ids = [table.find(name) for name in unit]
    if not ids or None in ids or any(map(is_examinee, unit)):
        return None
    candidates = [name for name in frame if name not in ids and _is_text(frame[name])]
    for name in sorted(candidates, key=lambda name: -frame[name].nunique()):
        distinct = frame[[*ids, name]].drop_duplicates()
        if distinct[name].nunique() > 1 and not distinct.duplicated(ids).any():
            names = [" x ".join(map(as_text, row)) for row in distinct[ids].itertuples(index=False)]
            return distinct[name].set_axis(names).dropna()
    return None


def of_run(run: Run, parts: Sequence[Part]) -> dict[str, pd.Series | None]:
    """Return the items' texts for each kind of result that lists the hardest items."""
    has_rows = run.source is not None or has_data(run.study)
    if not has_rows or run.study.get("groups"):
        return {}
    table = loaded(run.data) if isinstance(run.data, Source) else run.data
    return {part.result._kind: _texts(table, _unit(part.result)) for part in parts}


def with_texts(items: Exhibit, texts: pd.Series | None) -> Exhibit:
    """Add the texts to a table whose first column names items."""
    if texts is None:
        return items
    by_name = texts.to_dict()
    cells = [shorten(str(by_name.get(name, "")), _LONGEST, placeholder=" ...") for name in items.columns[0].cells]
    return replace(items, columns=[*items.columns, words(str(texts.name), cells)]) if any(cells) else items
