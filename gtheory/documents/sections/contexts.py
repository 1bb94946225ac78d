"""Pairs of coders by context, and the tests between contexts."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from gtheory.documents.columns import cut_short, show, words
from gtheory.documents.document import Block, Column, Exhibit, Paragraph
from gtheory.wording import count, join

FEW_SHARED = 20  # a pair's alpha from fewer items is rough; a convention
_MOST_CONTEXTS, _MOST_PAIRS = 8, 15
_PAIR = ["coder_a", "coder_b"]


def _alphas(header: str, table: pd.DataFrame) -> Column:
    rough = (table["n_items"] < FEW_SHARED) & table["alpha"].notna()
    cells = zip(table["alpha"], rough, strict=True)
    return Column(header, ["*" * is_rough + show(alpha, ".3f") for alpha, is_rough in cells])


def pairs_by_context(contexts: Sequence[str], tables: Mapping[str, pd.DataFrame]) -> Iterator[Block]:
    """A row for a pair and a column for a context, as in Tables 8 and 10 of Reidsma et al."""
    if (table := tables.get("group_pairs")) is None or table.empty:
        return
    parts = table.groupby(list(table.columns[: len(contexts)]), sort=False)
    if parts.ngroups > _MOST_CONTEXTS:
        yield Paragraph(f'The table "group_pairs" has each pair of coders in each of the {parts.ngroups:,} contexts.')
        return
    shown = tables["pairs"].sort_values("n_items", ascending=False, kind="stable").head(_MOST_PAIRS)
    columns = [*(words("Coder", shown[key]) for key in _PAIR), _alphas("All the data", shown)]
    columns += [_alphas(" / ".join(key), shown[_PAIR].merge(part, "left", _PAIR)) for key, part in parts]
    is_rough = any(cell.startswith("*") for column in columns[2:] for cell in column.cells)
    key = f"* From under {FEW_SHARED} items. " * is_rough + cut_short(len(shown), len(tables["pairs"]), "group_pairs")
    whole = (lambda: table) if len(shown) < len(tables["pairs"]) else None
    yield Exhibit(
        f"Alpha of each pair of coders, by {join(contexts)}", columns, None, key.strip(), "group_pairs", whole
    )


def _outcome(row: pd.Series, prefix: str = "") -> str:
    mean, low, high, t, df, p = (row[prefix + key] for key in ("difference", "low", "high", "t", "df", "p_value"))
    reach = f" ({low:z.3f} to {high:z.3f})" if np.isfinite(low) else ""
    return f"averages {mean:z.3f}{reach}" + (f"; t({df}) = {t:z.2f}, p = {p:.3g}." if np.isfinite(t) else ".")


def context_tests(comparison: pd.DataFrame, names: Sequence[str]) -> Iterator[Block]:
    """`names` are those of the contexts; any other stands for all the data."""
    for _, row in comparison.iterrows():
        a, b = (name if name in names else "all the data" for name in (row["context_a"], row["context_b"]))
        text = f"Over {count(row['n_pairs'], 'pair')} of coders, alpha in {a} less alpha in {b} {_outcome(row)}"
        if (n := row["anchored_n_pairs"]) > 1:
            who = f"{row['anchored_coder']} with each of {n:,} others"
            text += f" With one coder held fixed, as Reidsma et al. do ({who}), it {_outcome(row, 'anchored_')}"
        if (n := row["independent_n_pairs"]) > 1:
            text += f" Over {n:,} independent pairs, which share no coder, it {_outcome(row, 'independent_')}"
        else:
            text += " There are too few pairs that share no coder for a test on independent pairs."
        yield Paragraph(text)
