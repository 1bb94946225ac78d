"""The steps that commands and study files share."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import gtheory as gt
from gtheory import limits
from gtheory.analyses.collection import Collection, Part, SimulatedVotes, keyed_notes
from gtheory.analyses.writing import write_file
from gtheory.cli.options import READING, SELECTING, pick
from gtheory.documents.export import to_csv
from gtheory.errors import DataError, GTheoryError
from gtheory.io.files import load_table
from gtheory.io.table import Table, encode
from gtheory.notes import Note
from gtheory.wording import quote


def read_table(data: Sequence[str | Path], options: Mapping[str, Any]) -> Table:
    is_plain = not any(pick(options, "scale", "order", "missing", "merge", "wide", "agreement").values())
    scores = options.get("score") if is_plain else None
    return load_table(list(data), **pick(options, *READING, *SELECTING), scores=scores)


def split_by(table: Table, name: str) -> list[tuple[str, Table]]:
    codes, levels = encode(table.column(name))
    limits.check(len(levels), limits.BY_GROUPS, f"values of {name} to analyse apart", "Make it a facet instead.")
    if codes.min() < 0:
        raise DataError(f"{quote(name)} is blank in {table.rows(np.flatnonzero(codes < 0))}. Fill it in.")
    return [(str(level), table.take(np.flatnonzero(codes == code))) for code, level in enumerate(levels)]


def gstudies_by(table: Table, by: str, design: str, options: Mapping[str, Any]) -> Collection:
    parts = []
    for level, rows in split_by(table, by):
        try:
            parts.append(Part(gt.gstudy(rows, design, **options), {by: level}))
        except (DataError, gt.EstimationError) as error:
            raise DataError(f"Where {by} is {quote(level)}: {error}") from error
    return Collection(
        keyed_notes(parts), {**parts[0].result._inputs, "by": by}, table.paths, f"G-studies by {by}", parts
    )


def with_comparison(found: gt.Agreement, contexts: Sequence[str]) -> gt.Agreement:
    if not contexts:
        return found
    if len(contexts) != 2:
        raise GTheoryError("`compare` takes two contexts, as in A,B.")
    found.compare(*contexts)  # a test that was asked for and cannot be made is an error
    return replace(found, _inputs={**found._inputs, "compare": list(contexts)})


def simulated_votes(**options: Any) -> SimulatedVotes:
    table = gt.reproducibility_table(**options)
    return SimulatedVotes((), {**options, "assumptions": table.attrs["assumptions"]}, (), table)


def check_apart(*paths: Path | None) -> None:
    """Refuse, before any work, two outputs of one run that are the same file."""
    real = [os.path.realpath(path) for path in paths if path is not None]
    if len(set(real)) < len(real):
        raise GTheoryError(
            f"{max(real, key=real.count)} would be written twice. The output and each sheet in `assignments` must be "
            "different files."
        )


def write_assignments(plan: gt.Plan, path: Path, seed: int, inputs: Sequence[str | Path]) -> gt.Plan:
    """Write the sheet, and return the plan with notes on it."""
    if path.suffix.lower() != ".csv":
        raise GTheoryError(
            f"The assignment sheet is written as CSV, so `assignments` must end in .csv, unlike {path.name}."
        )
    sheet, notes = plan._sheet(None, seed)
    write_file(path, to_csv(sheet).encode(), [*plan._paths, *inputs], is_sheet=True)
    return replace(
        plan,
        _paths=(*plan._paths, str(path)),
        notes=(
            *plan.notes,
            *notes,
            Note("assignments", f"The assignment sheet, with {len(sheet):,} rows, is {path.name}."),
        ),
    )
