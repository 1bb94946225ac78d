"""The table, the sentence and the plot of limits of agreement."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gtheory.core import tables
from gtheory.core.tables import TableSpec
from gtheory.core.wording import figure, quote
from gtheory.design.lattice import Array
from gtheory.render.charts import BLACK, BLUE, safe
from gtheory.render.document import Block, Chart
from gtheory.render.tables import exhibit

LIMIT_COLUMNS = [
    tables.number("bias", "Mean difference"),
    tables.number("limit_low", "Lower limit"),
    tables.number("limit_high", "Upper limit"),
]
METHOD = "Limits of agreement were the mean difference ± 1.96 standard deviations (Bland & Altman, 1986)."
_MOST_PAIRS = 6
_MOST_SHAPES = 2000  # more points are drawn as one picture, which keeps the file small


def widest_first(pairs: pd.DataFrame) -> pd.DataFrame:
    """Keep the pairs that have limits. Among those with the most items, the widest limits come first."""
    known = pairs.assign(reach=pairs[["limit_low", "limit_high"]].abs().max(axis=1)).dropna(subset="reach")
    return known.sort_values(["n_items", "reach"], ascending=False, kind="stable").drop(columns="reach")


def sentence(pair: pd.Series) -> str:
    return (
        f"{quote(pair['coder_a'])} less {quote(pair['coder_b'])} averages {figure(pair['bias'])}, and about 95% of "
        f"such differences lie between {figure(pair['limit_low'])} and {figure(pair['limit_high'])} (the limits of "
        "agreement)."
    )


def details(spec: TableSpec, pairs: pd.DataFrame, first: Array, second: Array) -> Iterator[Block]:
    """Show the limits of `pairs`, and plot the two coders' scores of the first pair."""
    columns = ["coder_a", "coder_b", "n_items", "bias", "limit_low", "limit_high"]
    footnote = (
        "Differences are the first less the second. The limits hold about 95% of them, if they are near normal and "
        "do not grow with the score. They are rough with few items."
    )
    yield exhibit(spec, pairs, columns, most=_MOST_PAIRS, caption="Limits of agreement", footnote=footnote)
    yield _plot(pairs.iloc[0], first, second)


def _plot(pair: pd.Series, first: Array, second: Array) -> Chart:
    def draw(ax: Any) -> None:
        ax.scatter((first + second) / 2, first - second, 18, BLUE, alpha=0.5, rasterized=len(first) > _MOST_SHAPES)
        for column, style in zip(LIMIT_COLUMNS, ("-", "--", "--"), strict=True):
            ax.axhline(pair[column.name], color=BLACK, linestyle=style, linewidth=1)
            words = f"{column.heading}\n{figure(pair[column.name])}"
            ax.text(1.01, pair[column.name], words, transform=ax.get_yaxis_transform(), va="center", fontsize=9)
        ax.set(xlabel="Mean of the two scores", ylabel=f"{safe(pair['coder_a'], 18)} less {safe(pair['coder_b'], 18)}")

    return Chart("limits", "Differences against means (Bland-Altman plot)", draw)
