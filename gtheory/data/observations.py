"""From a table to integer-coded observations, with repeated cells settled."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np

from gtheory.core import limits
from gtheory.core.errors import DataError, GTheoryError, MismatchError, Note
from gtheory.core.wording import count, join, quote, quoted
from gtheory.data.background import background
from gtheory.data.coding import Coding, as_label
from gtheory.data.column import read_response
from gtheory.data.doubts import screen, unreadable
from gtheory.data.doubts.ratings import Ratings, ids_with_blanks, numbers_or_places
from gtheory.data.response import Response, Scores, Sets
from gtheory.data.reversal import turned
from gtheory.data.spellings import join_whole_ids, mixes_truth, truth_as_numbers
from gtheory.design.design import Design
from gtheory.design.lattice import REPLICATE, Array, Effect, Lattice
from gtheory.design.partitions import Layout, Partition, are_distinct, row_keys
from gtheory.io.numbers import NO_VALUE
from gtheory.io.table import MANY_VALUES, Table, encode, similar_values

NO_LABEL = "(none)"  # the class of a blank that is an answer
_MOST_COLUMNS = 50  # searched for one that tells repeats apart; a convention, for speed


@dataclass(frozen=True)
class Observations:
    """The rows that have a score, with each id column as codes and the names of its levels."""

    ids: dict[str, Partition]
    levels: dict[str, Array]
    response: Response
    notes: tuple[Note, ...] = ()
    has_repeats: bool = False
    lattice: Lattice | None = None  # without one, the id columns are taken as crossed
    beside: dict[str, Array] = field(default_factory=dict)  # the cells of further columns, for each row

    @cached_property
    def layout(self) -> Layout:
        """The cells of every effect."""
        return Layout(self.lattice or Lattice.crossed(self.ids), self.ids)

    def take(self, rows: Array) -> "Observations":
        """Keep these rows, and the levels that occur in them."""
        ids = {name: part.take(rows) for name, part in self.ids.items()}
        levels = {name: self._values(name, rows[part.member]) for name, part in ids.items()}
        beside = {name: values[rows] for name, values in self.beside.items()}
        return replace(self, ids=ids, levels=levels, response=self.response.take(rows), beside=beside)

    def with_response(self, response: Response) -> "Observations":
        """Put other answers in the same rows. The layout is shared, so its cells are not worked out again."""
        changed = replace(self, response=response)
        vars(changed)["layout"] = self.layout
        return changed

    def levelled(self, effect: Effect) -> "Observations":
        """Subtract from each score the mean of its cell of an effect. Labels stay as they are."""
        scores = self.response
        if not effect or not isinstance(scores, Scores):
            return self
        cells = self.layout[effect]
        shifted = scores.values - scores.values[cells.member][cells.codes]  # so that a constant cell gives exactly 0
        centred = shifted - cells.means(shifted)[cells.codes]
        return self.with_response(scores.with_values(centred))

    def _values(self, column: str, rows: Array) -> Array:
        return self.levels[column][self.ids[column].codes[rows]]

    def names(self, column: str, rows: Array) -> Array:
        """Return what an id column holds in these rows, as text."""
        return self._values(column, rows).astype(str).astype(object)

    def cell_names(self, effect: Effect, cells: Array) -> list[str]:
        """Name these cells of an effect. A parent is named only where the labels within it restart."""
        lattice = self.layout.lattice
        rows = self.layout[effect].member[cells]
        columns = []
        for facet in lattice.primaries(effect):
            names = self.names(facet, rows)
            if self.layout.of(facet).size > self.ids[facet].size:
                for parent in lattice.ordered(lattice.parents[facet]):
                    names = names + f" in {parent} " + self.names(parent, rows)
            columns.append(names)
        return [" x ".join(parts) for parts in zip(*columns, strict=True)]


def cells(observations: Observations, columns: Sequence[str]) -> Partition:
    """Group the rows that agree in all these columns. The groups are numbered in the columns' order."""
    any_column = next(iter(observations.ids.values()))
    whole = Partition.whole(len(any_column.codes))
    return reduce(Partition.cross, (observations.ids[name] for name in columns), whole)


def _id_notes(name: str, texts: list[str]) -> list[Note]:
    """Warn of ids that are spelled alike. Very many are compared only if some have capitals."""
    letters = "".join(texts)
    return similar_values(name, texts) if len(texts) <= MANY_VALUES or letters != letters.lower() else []


def read_ids(table: Table, names: Sequence[str]) -> tuple[dict[str, Partition], dict[str, Array], list[Note]]:
    """Return each id column's codes, the names of its levels, and notes. A blank id is an error."""
    parts = {}
    levels = {}
    notes = []
    for name in names:
        codes, distinct = encode(table.column(name))
        if codes.min() < 0:
            advice = "Fill it in (merged cells leave such blanks), or remove the row if it is a total or a remark."
            raise DataError(f"{quote(name)} is blank in {table.rows_where(codes < 0)}. {advice}")
        if distinct.dtype == object:
            codes, distinct, joined_notes = join_whole_ids(name, codes, distinct)
            notes += joined_notes + _id_notes(name, distinct.tolist())
        parts[name] = Partition(codes, len(distinct))
        levels[name] = distinct
    return parts, levels, notes


def _as_texts(table: Table, ids: Sequence[str], score: str, coding: Coding) -> Ratings:
    """The ratings of a column that could not be read, with each answer as the text that it is."""
    codes, levels = encode(table.column(score))
    texts = np.array([*map(as_label, levels), ""], dtype=object)
    is_answer = np.array([bool(text) and text not in coding.missing and not NO_VALUE.fullmatch(text) for text in texts])
    rows = np.flatnonzero(is_answer[codes])
    parts, names = ids_with_blanks(table, ids, rows)
    ratings = Ratings(table, score, coding, rows, parts, names, codes[rows].astype(float), texts, "nominal")
    return ratings.take(np.arange(len(rows)))


def _read_score(
    table: Table, ids: Sequence[str], score: str, coding: Coding
) -> tuple[Table, Response, Array, list[Note]]:
    """Return the table, mended where its scores cannot be read as they stand, and then what `read_response` gives."""
    if coding.empty == "none" and coding.kind is not Sets:
        coding = replace(coding, merge={**coding.merge, "": NO_LABEL})
    try:
        response, known, notes = read_response(table, score, coding)
    except DataError:
        mended = truth_as_numbers(table, score, coding)
        if mended is None:
            texts = _as_texts(table, ids, score, coding)
            usable = unreadable(texts) if len(texts.rows) else None
            if usable is None:
                raise
            rest, note = usable
            mended = table.take(rest.rows).noted(note)
    else:
        mended = truth_as_numbers(table, score, coding) if mixes_truth(list(response.categories)) else None
        if mended is None:
            return table, response, known, notes
    return mended, *read_response(mended, score, coding)


def read_unscreened(table: Table, ids: Sequence[str], score: str, coding: Coding) -> tuple[Observations, Ratings]:
    """Code the id columns and the score. Return them for an analysis, repeats and all, and as the tests take them."""
    used = [table.column(name).name for name in [*ids, score]]
    if len(set(used)) < len(used):
        raise MismatchError(f"The column {quote(max(used, key=used.count))} is given two parts to play. Give it one.")
    table, response, known, score_notes = _read_score(table, ids, score, coding)
    response, turn_notes = turned(table, score, response, known, coding.reverse)
    kept = np.flatnonzero(known)
    answered = table
    if not known.all():
        answered = table.take(kept)
        response = response.take(kept)
    parts, levels, id_notes = read_ids(answered, ids)
    notes = (*table.notes, *background(response), *score_notes, *turn_notes, *id_notes)
    values, texts = numbers_or_places(response)
    blanks = np.flatnonzero(~known)
    ratings = Ratings(table, score, coding, kept, parts, levels, values, texts, response.scale, blanks=blanks)
    return Observations(parts, levels, response, notes), ratings


def _telling_column(table: Table, cells: Partition, used: Sequence[object]) -> tuple[object, int] | None:
    """Return the unused column that best tells repeated rows apart, and how many repeats it leaves."""
    frame = table.frame
    candidates = []
    for place, column in enumerate(frame.columns[:_MOST_COLUMNS]):
        if column in used:
            continue
        codes, levels = encode(frame.iloc[:, place])
        n_cells = cells.split(codes + 1, len(levels) + 1).size
        if n_cells > cells.size and 2 * len(levels) <= len(frame):
            candidates.append((len(frame) - n_cells, len(levels), place))
    if not candidates:
        return None
    repeats_left, _, place = min(candidates)
    return frame.columns[place], repeats_left


def _repeat_error(
    table: Table, rows: Observations, cells: Partition, used: Sequence[object], advice: str, rules: Sequence[str]
) -> DataError:
    repeated = np.flatnonzero(cells.counts[cells.codes] > 1)
    pair = np.flatnonzero(cells.codes == cells.codes[repeated[0]])[:2]
    cell = join(f"{name} {quote(rows.names(name, pair)[0])}" for name in rows.ids)
    problem = f"Rows {table.row(pair[0])} and {table.row(pair[1])} both hold {cell}"
    if others := int((cells.counts > 1).sum()) - 1:
        problem += f", and {count(others, 'more cell')} {'repeats' if others == 1 else 'repeat'}"
    choices = f"`duplicates` ({quoted(rules, 'or')})"
    telling = _telling_column(table, cells, used)
    if telling is None:
        return DataError(f"{problem}. Say what repeats mean with {choices}.")
    column, repeats_left = telling
    them = "some of them" if repeats_left else "them"
    return DataError(
        f"{problem}. The column {quote(column)} tells {them} apart: {advice}, or choose one value with `where`, "
        f"or say what repeats mean with {choices}."
    )


def _settle_repeats(rows: Observations, cells: Partition, rule: str, rules: Sequence[str]) -> Observations:
    """Keep the repeats as replicates, or leave one row in each cell: the first, the last or the mean."""
    repeats = f"{count(int((cells.counts > 1).sum()), 'cell')} held more than one row"
    if rule == "replicates":
        if len(rows.ids) == 1:  # with one facet, repeats are the design itself
            return replace(rows, has_repeats=True)
        note = Note("replicates", f"{repeats}; each row was kept as a repeat (a replicate).")
        return replace(rows, has_repeats=True, notes=(*rows.notes, note))
    kept_place = cells.counts[cells.codes] - 1 if rule == "last" else 0
    chosen = np.flatnonzero(cells.places() == kept_place)
    settled = rows.take(chosen)
    if rule == "mean":
        if not isinstance(rows.response, Scores):
            others = quoted((other for other in rules if other != "mean"), "or")
            raise DataError(f"{repeats}, and labels have no mean. Set `duplicates` to {others}.")
        means = cells.means(rows.response.values)[cells.codes[chosen]]
        settled = replace(settled, response=rows.response.with_values(means))
    note = Note("duplicates", f"{repeats}; the {rule} of each was kept, leaving {count(len(chosen), 'row')}.")
    return replace(settled, notes=(*rows.notes, note))


def read_observations(
    table: Table,
    ids: Sequence[str],
    score: str,
    coding: Coding,
    duplicates: str,
    advice: str,
    contexts: Sequence[str] = (),
    coder: str | None = None,
    beside: Sequence[str] = (),
    takes_replicates: bool = True,
) -> Observations:
    """Code the id columns and the score, and stop with `OpenQuestions` if there is evidence against this reading.

    `advice` says how to take a further column into account. Each level of `contexts` may have a scale of its own.
    The columns of `beside` are carried along as they are.
    """
    rows, ratings = read_unscreened(table, ids, score, coding)
    notes = screen(replace(ratings, coder=coder, contexts=contexts), rows.notes)
    carried = {name: ratings.table.column(name).to_numpy()[ratings.rows] for name in beside}
    rows = replace(rows, notes=tuple(notes), beside=carried)

    if are_distinct(rows.ids.values()):
        return rows
    keys = row_keys(rows.ids.values())
    cells = Partition.of(keys, int(keys.max()) + 1)
    rules = ["replicates", "mean", "first", "last"] if takes_replicates else ["mean", "first", "last"]
    if duplicates == "error":
        used = [table.column(name).name for name in [*ids, score]]
        raise _repeat_error(ratings.table.take(ratings.rows), rows, cells, used, advice, rules)
    return _settle_repeats(rows, cells, duplicates, rules)


def require_facets(table: Table, design: Design) -> None:
    """Refuse a design with a facet that is no column."""
    for facet in design._lattice.facets:
        if table.find(facet) is None:
            raise MismatchError(design._point_at(facet, table.lacks(facet)))


def observe(table: Table, design: Design, score: str, coding: Coding, duplicates: str) -> Observations:
    """Read the observations of a G-study, whose id columns are the design's facets."""
    require_facets(table, design)
    lattice = design._lattice
    work = len(table.frame) * len(lattice.effects)
    limits.check(work, limits.ROWS_TIMES_EFFECTS, "rows times effects", "Use fewer facets, or a sample of the items.")
    if len(lattice.facets) == 1 and duplicates == "error":
        duplicates = "replicates"
    rows = read_observations(table, lattice.facets, score, coding, duplicates, "add it to the design")
    return replace(rows, lattice=lattice.for_data(rows.has_repeats))


def read_labels(
    table: Table,
    unit: Sequence[str],
    coder: str,
    occasion: str | None,
    label: str,
    coding: Coding,
    duplicates: str,
    beside: Sequence[str] = (),
) -> tuple[Observations, str | None]:
    """Read who labelled what, and return the observations and the column of their occasions.

    The columns of `unit` name an item in its context. Repeats that are kept as replicates are numbered in row order,
    as occasions.
    """
    if coder in (*unit, occasion) or occasion in unit:
        raise GTheoryError("`coder` and `occasion` must each be a column of its own, and not part of `item` or `by`.")
    ids = [*unit, coder]
    if occasion:
        ids.append(occasion)
    advice = "add it to `item` or `by`, or name it as the `occasion`"
    rows = read_observations(table, ids, label, coding, duplicates, advice, unit[1:], coder, beside)
    if not rows.has_repeats:
        return rows, occasion
    if occasion is not None or REPLICATE in ids:
        raise DataError('A coder labelled an item twice on one occasion. Set `duplicates` to "first" or "last".')
    places = cells(rows, ids).places()
    numbers = np.arange(places.max() + 1) + 1
    parts = rows.ids | {REPLICATE: Partition(places, len(numbers))}
    levels = rows.levels | {REPLICATE: numbers}
    return replace(rows, ids=parts, levels=levels), REPLICATE


def require_second_label(observations: Observations, items: Partition, unit: Sequence[str], coder: str) -> None:
    """Refuse data in which no item has two labels, from two coders or from one coder on two occasions."""
    if items.counts.max() > 1 or cells(observations, [*unit, coder]).counts.max() > 1:
        return
    if observations.ids[coder].size == 1:
        cause = f"{quote(coder)} has only one level"
    else:
        cause = "check `item` and `by`, which together say what is one item"
    raise DataError(f"No item was rated twice, so there is no agreement to measure: {cause}.")
