"""Pairwise preferences: which two objects each row sets against each other, and which of them won."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gtheory.design.lattice import Array
from gtheory.errors import DataError
from gtheory.responses.observations import Observations
from gtheory.wording import quote, quoted, suggestion


@dataclass(frozen=True)
class Preferences:
    names: Array  # of the objects
    sides: Array  # 2 by rows: places in `names`
    outcomes: Array  # 1 where the first side won, -1 where the second did, and 0 for a tie
    ties: list[str]  # the labels that name neither side


def are_sides(rows: Observations, facets: Sequence[str]) -> bool:
    """Whether the facets are two columns of the same objects, as those of the two sides of a preference are."""
    names = [set(rows.levels[facet].astype(str)) for facet in facets]
    is_named = len(facets) == 2 and all(rows.levels[facet].dtype.kind not in "iuf" for facet in facets)
    return is_named and rows.response.is_one_class and bool(names[0] & names[1])


def answer_names(rows: Observations) -> tuple[Array, Array]:
    """A code for each row's answer, and each code's text."""
    codes, answers = rows.response.coded()
    return codes, np.array([f"{answer:g}" if isinstance(answer, float) else str(answer) for answer in answers])


def label_number(labels: Sequence[str], label: object, option: str) -> int:
    if str(label) not in labels:
        found = f"`{option}` names {quote(label)}, which is no label in the data.{suggestion(str(label), labels)}"
        raise DataError(f"{found} The labels are {quoted(labels)}.")
    return list(labels).index(str(label))


def _last_word(text: str) -> str:
    return re.split(r"[\W_]+", text.casefold())[-1]


def read_preferences(rows: Observations, facets: Sequence[str], wins: Sequence[object]) -> Preferences:
    """Without `wins`, a label picks a side if it is that side's object, or ends as its column: "a" for "model_a"."""
    every = np.arange(rows.layout.rows)
    names, places = np.unique([rows.names(facet, every).astype(str) for facet in facets], return_inverse=True)
    sides, (codes, labels) = places.reshape(2, -1), answer_names(rows)
    if wins:
        picks = np.array([codes == label_number(labels.tolist(), label, "wins") for label in wins])
    elif np.isin(labels, names).any():
        picks = labels[codes] == names[sides]
    else:
        picks = np.array([[_last_word(label) == _last_word(facet) for label in labels] for facet in facets])[:, codes]
        if not picks.any(axis=1).all() or picks.all(axis=0).any():
            raise DataError(
                f"It is not clear which of the labels {quoted(labels)} mean that {quote(facets[0])} and that "
                f"{quote(facets[1])} won. Give the two, in that order, in `wins`."
            )
    ties = labels[np.unique(codes[~picks.any(axis=0)])].tolist()
    return Preferences(names.astype(object), sides, 1.0 * picks[0] - picks[1], ties)
