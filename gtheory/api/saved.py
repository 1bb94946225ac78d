"""The part of a G-study's JSON from which it is opened again.

`model` has a row for each effect: its estimate before any rule for negatives, its number of cells, and its row of the
sampling model. `pattern` has, for unbalanced data, each possible object's weights over the effects.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gtheory.data.files import read_text, reading
from gtheory.design.design import Design
from gtheory.design.lattice import Array, Effect
from gtheory.errors import DataError
from gtheory.estimation.draws import Sampling
from gtheory.estimation.fit import Fit
from gtheory.estimation.shape import Shape
from gtheory.notes import Note
from gtheory.version import SCHEMA_VERSION


def state(fit: Fit) -> dict[str, pd.DataFrame]:
    lattice, shape, sampling = fit.lattice, fit.shape, fit.sampling
    model = pd.DataFrame({"effect": lattice.labels, "estimate": fit.estimates, "cells": shape.cells if shape else None})
    if sampling is not None:
        model = model.assign(
            scale=sampling.scale,
            df=sampling.df,
            leak=sampling.leak,
            exact=sampling.exact,
            mix=sampling.mix.tolist(),
            correlation=sampling.correlation.tolist(),
        )
    rows = []
    for measured in (frozenset(), *lattice.effects[:-1]) if shape and not shape.balanced else ():
        assert shape is not None
        absolute, relative = zip(*(shape.pattern(measured, effect) for effect in lattice.effects), strict=True)
        rows.append({"object": lattice.ordered(measured), "absolute": absolute, "relative": relative})
    facets = [{"facet": facet, "complete": bool(shape.is_complete(facet))} for facet in lattice.facets] if shape else []
    return {"model": model, "facets": pd.DataFrame(facets), "pattern": pd.DataFrame(rows)}


def _rebuild(inputs: dict[str, Any], results: dict[str, Any], notes: list[dict[str, Any]]) -> tuple[Design, Fit]:
    design, model, (summary,) = Design(inputs["design"]), results["model"], results["summary"]
    lattice = design._lattice.with_replicates() if len(model) > len(design.effects) else design._lattice
    if [row["effect"] for row in model] != list(lattice.labels):
        raise ValueError("its effects are not those of its design")

    def column(name: str) -> Array:
        values = np.array([row[name] for row in model], dtype=float)
        if not np.isfinite(values).all() or set(values.shape) != {len(model)}:
            raise ValueError(f"its {name} values are incomplete")
        return values

    shape = sampling = None
    if model[0]["cells"] is not None:
        pattern: dict[tuple[Effect, Effect], tuple[float, float]] = {
            (frozenset(row["object"]), effect): (float(absolute), float(relative))
            for row in results["pattern"]
            for effect, absolute, relative in zip(lattice.effects, row["absolute"], row["relative"], strict=True)
        }
        if not summary["balanced"] and len(pattern) != len(model) ** 2:
            raise ValueError("its pattern is incomplete")
        complete = frozenset(row["facet"] for row in results["facets"] if row["complete"])
        shape = Shape(lattice, column("cells"), summary["balanced"], None, complete, pattern)
    if "mix" in model[0]:
        sampling = Sampling(
            column("mix"),
            column("scale"),
            column("df"),
            column("leak"),
            column("correlation"),
            int(inputs["seed"]),
            model[0]["exact"],
        )
    squares = [row["sum_of_squares"] for row in results["anova"]]
    fit = Fit(
        lattice=lattice,
        estimates=column("estimate"),
        negative=inputs["negative"],
        method=summary["method"],
        scale=summary["scale"],
        shape=shape,
        squares=None if None in squares else np.array(squares, dtype=float),
        mean=summary["mean"],
        criterion=summary["reml_criterion"],
        by_category={
            next(value for key, value in row.items() if key not in lattice.labels): np.array(
                [row[label] for label in lattice.labels], dtype=float
            )
            for row in results["categories"]
        },
        sampling=sampling,
        confidence=inputs["confidence"] if sampling else None,
        notes=tuple(Note(note["code"], note["message"], note["warning"]) for note in notes),
    )
    return design, fit


def restore(path: Path) -> tuple[Design, Fit, dict[str, Any]]:
    with reading(path):
        try:
            record = json.loads(read_text(path))
        except (json.JSONDecodeError, RecursionError) as error:
            raise DataError(f"It is not valid JSON ({error}).") from error
        if not isinstance(record, dict) or "schema_version" not in record:
            raise DataError("It is not a saved G-study. If it holds ratings, give a `design` and a `score`.")
        if record["schema_version"] != SCHEMA_VERSION:
            raise DataError(
                f"Its format is version {record['schema_version']!r}, and this gtheory reads "
                f"version {SCHEMA_VERSION}. Upgrade gtheory."
            )
        if record.get("kind") != "gstudy":
            raise DataError(
                f"Its kind is {record.get('kind')!r}, and only a saved G-study can be loaded. Save one with "
                "`gtheory gstudy`, using --where in place of --by."
            )
        try:
            return *_rebuild(record["inputs"], record["results"], record["notes"]), record["inputs"]
        except (KeyError, TypeError, ValueError, IndexError, StopIteration) as error:
            problem = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            raise DataError(f"The saved G-study is damaged: {problem}. Save it again from the data.") from error
