"""What a D-study says of decisions at a cut."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gtheory.documents.columns import numbers
from gtheory.documents.document import Column, Exhibit, Paragraph
from gtheory.documents.scenario import ScenarioFacts, describe_sizes
from gtheory.wording import plural

_MEANING = (
    "A mean at or above the cut passes. Consistency is the share of the same decisions on a second sitting, with new "
    "levels of each random facet; kappa corrects it for chance. Accuracy is the share of decisions that match the true "
    "score. False passes and false fails are shares of all who are scored. These come from a model of the scores' "
    "distribution, and are no surer than the coefficients."
)


def _in_100(share: float) -> str:
    return "fewer than 1" if share < 0.005 else f"about {100 * share:.0f}"


def verdict(facts: ScenarioFacts, rows: pd.DataFrame, cuts: Sequence[float]) -> list[Paragraph]:
    """`rows` holds one design at each of the cuts. The cut with the least consistent decisions is put into words."""
    if rows["kappa"].isna().all():
        return []
    place = int(np.argmin(rows["consistency"].fillna(1)))
    row, facets = rows.iloc[place], facts.lattice.primaries(facts.measured)
    objects = plural(facets[0]) if len(facets) == 1 else f"{' x '.join(facets)} combinations"
    which = ", where decisions are least consistent," if len(cuts) > 1 else ","
    text = (
        f"At a cut of {cuts[place]:g}{which} with {describe_sizes(facts)}, {_in_100(1 - row['consistency'])} in 100 "
        f"{objects} would get another decision on a second sitting. Of 100, {_in_100(row['false_pass'])} would pass "
        f"but should fail, and {_in_100(row['false_fail'])} would fail but should pass."
    )
    return [Paragraph(text, is_lead=True)]


def exhibit(table: pd.DataFrame, first: Sequence[Column], cuts: Sequence[float], footnote: str = "") -> Exhibit:
    """`first` are the columns that come before the figures."""
    shares = [numbers(name.capitalize(), table[name], ".1%") for name in ("consistency", "accuracy")]
    wrong = [numbers(f"False {name}", table[f"false_{name}"], ".1%") for name in ("pass", "fail")]
    columns = [*first, shares[0], numbers("Kappa", table["kappa"], ".2f"), shares[1], *wrong]
    title = f"Decisions at a cut of {cuts[0]:g}" if len(cuts) == 1 else "Decisions at the cut"
    return Exhibit(title, columns, None, f"{_MEANING} {footnote}".strip())


def cut_column(table: pd.DataFrame) -> list[Column]:
    """One column, or none for a single cut."""
    return [Column("Cut", ["" if np.isnan(cut) else f"{cut:g}" for cut in table["cut"]])] if "cut" in table else []
