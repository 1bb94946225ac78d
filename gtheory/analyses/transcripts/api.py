"""Agreement on transcripts as people type them, what differs, and an agreed transcript."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import pandas as pd

from gtheory.analyses.result import Result, analysis, kept, origin
from gtheory.analyses.transcripts import differences, edits, sources
from gtheory.analyses.transcripts import text as prose
from gtheory.analyses.transcripts.alignment import Aligned, align
from gtheory.analyses.transcripts.coefficients import by_chance, coefficients_table
from gtheory.analyses.transcripts.strings import Strings, read_strings
from gtheory.core import arguments, progress
from gtheory.core.doubts import answered
from gtheory.core.errors import DataError
from gtheory.core.options import Accept, Column, Columns, Conditions, Confidence, Empty, listing
from gtheory.design.lattice import Array
from gtheory.io.export import free_name
from gtheory.io.files import Data, load_table
from gtheory.render.document import Section
from gtheory.render.methods import Method
from gtheory.render.sharing import blanked


def _ignored(name: str, value: arguments.Names) -> list[str]:
    return [arguments.choice(name, one, ("case", "punctuation")) for one in arguments.names(value)]


Ignore = Annotated[arguments.Names, replace(listing("WHAT"), check=_ignored)]


@dataclass(frozen=True, eq=False, repr=False)
class Transcripts(Result):
    """How far transcribers agree, what they differ on, and their transcripts aligned."""

    _data: Strings
    _aligned: Aligned
    _edits: Array
    _centrality: Array
    _coefficients: pd.DataFrame
    _facets: pd.DataFrame  # the input's other columns
    _ignore: tuple[str, ...]
    _confidence: float | None
    _is_blanked: bool = False  # in an anonymised report, whose tables must not give the running text

    _KIND = "transcripts"
    _TABLES = (
        prose.COEFFICIENTS_TABLE,
        prose.PAIRS_TABLE,
        prose.CONFUSIONS_TABLE,
        prose.CONSONANTS_TABLE,
        prose.CODERS_TABLE,
        prose.COSTS_TABLE,
        prose.UNITS_TABLE,
        prose.FINAL_TABLE,
    )

    @property
    def coefficients(self) -> pd.DataFrame:
        """For each granularity: point-to-point agreement and alpha, with intervals over the items."""
        return self._coefficients.copy()

    @property
    @kept
    def pairs(self) -> pd.DataFrame:
        """For each pair of coders: the fewest edits between their transcripts, and the rate over their mean length.

        Phones are narrow.
        """
        return edits.pairs_table(self._data, self._edits)

    @property
    @kept
    def confusions(self) -> pd.DataFrame:
        """What is swapped, left out and put in, commonest first, with the coder who does it most.

        That coder's count is `by_coder`.
        """
        return differences.confusions_table(self._data, self._aligned)

    @property
    @kept
    def coders(self) -> pd.DataFrame:
        """For each coder, against the others: the shares agreed, swapped, left out and put in.

        Phones are narrow.
        """
        return differences.coders_table(self._data, self._aligned)

    @property
    @kept
    def costs(self) -> pd.DataFrame:
        """The edits as typed, and with case, punctuation or both ignored."""
        return edits.costs_table(self._data)

    @property
    @kept
    def units(self) -> pd.DataFrame:
        """A long table, with a row for each aligned unit, coder and granularity. A gap is ∅.

        A target phone is broad. The input's other columns are kept.
        """
        data = self._data
        order = np.lexsort((data.coder[self._aligned.string], self._aligned.column))
        row = self._aligned.string[order]
        column = self._aligned.column[order]
        classes, names = next(iter(data.granularities.values()))
        target = names[classes[self._aligned.target[column]]] if data.targets else None
        ids = pd.DataFrame({"unit": column + 1, "item": data.items[data.item[row]]})
        ids["coder"] = data.coders[data.coder[row]]
        tables = []
        for granularity, (classes, names) in data.granularities.items():
            symbol = names[classes[self._aligned.symbol[order]]]
            table = ids.assign(granularity=granularity, target=target, symbol=symbol)
            for name, values in self._facets.items():
                table[free_name(str(name), table)] = values.array.take(row)
            tables.append(table)
        return self._as_shown(pd.concat(tables, ignore_index=True), "target", "symbol")

    @property
    @kept
    def final(self) -> pd.DataFrame:
        """The agreed text of each item, with its agreement and the number of ties in its vote."""
        return self._as_shown(differences.final_table(self._data, self._aligned, self._centrality), "text")

    @property
    @kept
    def consonants(self) -> pd.DataFrame:
        """For phones with a target: the agreement on each intended consonant, and whether it is shown to be hard."""
        return sources.consonants_table(self._data, self._aligned, self._confidence)

    def rates(self, facets: arguments.Names = sources.OWN_FACETS) -> pd.DataFrame:
        """Give the agreement on the intended consonants in each cell of these facets, as a table for `gstudy`.

        Args:
            facets: Each is consonant, granularity or a column of the data. Coders are compared only within a cell.

        Returns:
            The facets, `pairwise` and `n_items`.
        """
        names = list(arguments.names(facets))
        if not sources.has_consonants(self._data):
            raise DataError('Rates are of the intended consonants, so they need `unit="phone"` and a `target`.')
        if "granularity" not in names:
            raise DataError('Rates are broad or narrow, so "granularity" must be one of their facets.')
        return sources.rates_table(self._data, self._aligned, names)

    def _hard_consonants(self) -> tuple[str, ...]:
        """Return those shown to be hard in narrow transcription, the hardest first. A report names no others."""
        table = self.consonants
        return tuple(table.loc[table["hard"] & (table["granularity"] == "narrow"), "consonant"])

    def _as_shown(self, table: pd.DataFrame, *texts: str) -> pd.DataFrame:
        return table.assign(**{name: table[name].map(blanked) for name in texts}) if self._is_blanked else table

    def _results(self) -> dict[str, pd.DataFrame]:
        """Return the tables for JSON. The long one is given only by name."""
        return {name: self._table(name) for name in self._table_names() if name != "units"}

    def _section(self) -> Section:
        return prose.section(self._data, self._results(), self._ignore, self._confidence)

    def _method(self) -> Method:
        return prose.method(self._data, self._ignore, self._confidence)


@analysis
def transcripts(
    data: Data,
    *,
    item: Columns,
    coder: Column,
    text: Column,
    unit: Literal["word", "character", "phone"] = "word",
    target: Column | None = None,
    ignore: Ignore = (),
    empty: Empty | None = None,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    accept: Accept = (),
    confidence: Confidence | None = 0.95,
) -> Transcripts:
    """Align transcripts, measure their agreement, and say what is swapped, left out and put in.

    Args:
        data: A row for each transcript: a DataFrame, a path, several paths or a `Source`.
        unit: What is compared: each word, each character, or each phone of IPA.
        ignore: Differences that should not count: case, punctuation or both.

    Columns:
        item: The column, or columns, that say what was transcribed.
        coder: The column that says who transcribed it.
        text: The column of transcripts, as they were typed.
        target: The column of what was meant to be said. Each transcript is then aligned to it.

    Values:
        empty: What a blank transcript means: none if nothing was heard, or missing if it was not transcribed.

    Returns:
        A `Transcripts`, with the `coefficients`, the `confusions`, the aligned `units` and the `final` text.

    Example:
        >>> import pandas as pd
        >>> rows = [(1, "ann", "kʰæt"), (1, "bob", "kæt"), (2, "ann", "dɔɡz"), (2, "bob", "dɔg")]
        >>> table = pd.DataFrame(rows, columns=["word", "who", "ipa"])
        >>> result = gt.transcripts(table, item="word", coder="who", text="ipa", unit="phone")
        >>> result.coefficients["agreement"].round(2).tolist()
        [0.86, 0.71]
    """
    items = list(arguments.names(item))
    read = read_strings(load_table(data, where, exclude), items, coder, text, target, unit, list(ignore), empty)
    edits.check_work(read)
    progress.announce("Transcripts: aligning")
    members = read.members()
    pair_edits = edits.pair_edits(read.strings, members)
    centrality = edits.centrality(read.strings, pair_edits)
    references = read.targets or edits.most_central(read.strings, members, centrality)
    aligner = read.aligner()
    aligned = align(aligner, references, read.strings, read.item, target is not None)
    if not (aligned.panel > 1).any():
        raise DataError("The items with two transcripts are all blank, so there is no agreement to measure.")
    progress.announce("Transcripts: agreement")
    coefficients = coefficients_table(read, aligned, by_chance(read, aligner), confidence)

    table = read.table
    used = [coder, text, target, items[0] if len(items) == 1 else None]
    facets = table.frame.drop(columns=[table.find(name) for name in used if name is not None])
    notes = (*answered(table.notes, accept), *prose.unit_notes(read))
    parts = (read, aligned, pair_edits, centrality, coefficients, facets)
    return Transcripts(notes, *parts, tuple(ignore), confidence, **origin(table))
