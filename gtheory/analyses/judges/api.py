"""Whether a model, or a new coder, can stand in for one of the reference coders."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd

from gtheory.analyses.judges import text
from gtheory.analyses.judges.alt_test import Assessment, assess
from gtheory.analyses.result import Result, analysis, origin
from gtheory.core import arguments, limits, options
from gtheory.core.errors import GTheoryError, Refusal
from gtheory.core.options import (
    Accept,
    Candidates,
    Column,
    Columns,
    Conditions,
    Confidence,
    Duplicates,
    Empty,
    Merges,
    Reverse,
    Scale,
    Values,
)
from gtheory.data.coding import Coding, as_label
from gtheory.data.labels import ItemCoderLabels
from gtheory.data.observations import cells, read_observations
from gtheory.io.files import Data, load_table
from gtheory.io.table import Table, encode
from gtheory.render.document import Section
from gtheory.render.methods import Method


@dataclass(frozen=True, eq=False, repr=False)
class Judges(Result):
    """Candidates, each set against the same reference coders."""

    _assessment: Assessment

    _KIND = "judges"
    _TITLE = "Candidates to stand in for a coder"
    _TABLES = (text.CANDIDATES_TABLE, text.TESTS_TABLE, text.CATEGORIES_TABLE, text.REFERENCES_TABLE)

    @property
    def table(self) -> pd.DataFrame:
        """Each candidate's result in the Alternative Annotator Test, its worth in reference labels, and its bias.

        `copies` names any references that it copies. A worth with no limit is infinite, which JSON holds as null.
        """
        return self._assessment.table.copy()

    @property
    def tests(self) -> pd.DataFrame:
        """Each candidate against each reference coder who could be tested.

        `won, tied, lost` are the candidate's, and `lead` is the reference's.
        """
        return self._assessment.tests.copy()

    @property
    def categories(self) -> pd.DataFrame:
        """How often each candidate gives each label, and how often the references do on the same items."""
        return self._assessment.categories.copy()

    @property
    def references(self) -> pd.DataFrame:
        """The coders who were taken as the references, with their numbers of labels."""
        return self._assessment.references.copy()

    def _section(self) -> Section:
        return text.section(self._assessment)

    def _method(self) -> Method:
        return text.method(self._assessment)


def _asked(table: Table, item: Sequence[str], coder: str) -> Counter[str]:
    """The number of items for which each coder has a row, with a label in it or not."""
    codes, levels = encode(table.column(coder))
    item_codes = [encode(table.column(name))[0] for name in item]
    pairs = pd.DataFrame(np.column_stack([codes, *item_codes])).drop_duplicates()
    return Counter(as_label(levels[code]) for code in pairs[0] if code >= 0)


def _places(candidates: Sequence[str], names: Sequence[str], asked: Counter[str]) -> dict[str, int]:
    """Return each candidate's place among the coders, and check that two references are left."""
    known = {name: place for place, name in enumerate(names)}
    for name in candidates:
        if name not in known and asked[name]:
            raise Refusal("candidate_without_labels", name=name)
        if name not in known:
            raise Refusal("unknown_coder_or_context", what="coder", name=name, known=names)
    others = [name for name in names if name not in candidates]
    if len(others) < 2:
        raise Refusal("too_few_references", references=others)
    return {name: known[name] for name in candidates}


@analysis
def judges(
    data: Data,
    *,
    item: Columns,
    coder: Column,
    label: Column,
    candidates: Candidates,
    epsilon: Annotated[float, options.between(0, 1)] = 0.1,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    scale: Scale | None = None,
    order: Values = None,
    missing: Values = (),
    merge: Merges | None = None,
    empty: Empty | None = None,
    duplicates: Duplicates = "error",
    reverse: Reverse | None = None,
    accept: Accept = (),
    confidence: Confidence | None = 0.95,
) -> Judges:
    """Say whether a model, or a new coder, can stand in for one of the reference coders.

    Args:
        candidates: The models, or new coders, to test. They are held against all the other coders, so list or exclude
            every model.
        epsilon: How much worse a candidate may be and still pass, since it is cheaper. At 0.1, a coder may beat it on
            10 more items in 100 than it beats them.

    Values:
        duplicates: What to do where a coder labelled the same item more than once: stop (error), or take the mean, the
            first or the last. The test cannot use repeats as they are, so replicates stops too.

    Returns:
        A `Judges`, whose `table` says whether each candidate passes, and what one of its labels is worth.

    Example:
        >>> import pandas as pd
        >>> answers = {"ann": "baaaabbbbb", "bob": "abaaabbbbb", "cy": "aaaaaabbbb", "model": "aaaaabbbba"}
        >>> rows = [(item, coder, given[item % 10]) for coder, given in answers.items() for item in range(200)]
        >>> table = pd.DataFrame(rows, columns=["item", "coder", "label"])
        >>> result = gt.judges(table, item="item", coder="coder", label="label", candidates="model")
        >>> print(result.table.at["model", "winning_rate"])
        1.0
    """
    wanted = list(dict.fromkeys(map(as_label, arguments.listed(candidates))))
    if not item or not wanted:
        raise GTheoryError("`item` must name what was labelled, and `candidates` at least one coder to test.")
    limits.check(len(wanted), limits.CANDIDATES, "candidates", "Test some, and `exclude` the rest.", GTheoryError)
    coding = Coding.checked(scale, order, missing, merge, empty, reverse, accept)
    table = load_table(data, where, exclude)
    rule = "error" if duplicates == "replicates" else duplicates
    observations = read_observations(
        table, [*item, coder], label, coding, rule, "add it to `item`", item[1:], coder, takes_replicates=False
    )
    names = [as_label(name) for name in observations.levels[coder]]
    asked = _asked(table, item, coder)
    response = observations.response
    labels = ItemCoderLabels(cells(observations, item), observations.ids[coder], *response.coded(), response)
    places = _places(wanted, names, asked)
    assessment = assess(labels, np.array(names, dtype=object), places, asked, epsilon, confidence)
    notes = (*observations.notes, *text.notes(assessment))
    return Judges(notes, assessment, **origin(table, **coding.as_inputs()))
