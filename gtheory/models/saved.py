"""Writing a fit into a G-study's JSON (`state`), and opening it again (`restore` and `rebuild`).

These tables hold what was measured, and the sampling model is worked out from them anew. Every released file must keep
opening: `_migrated` brings the tables of version 0.1.0 to this form.

- `model`: a row for each effect, with its estimate before any rule for negatives, its number of cells, and its row of
  `mix`, the coefficients of the components in its mean square.
- `facets`: whether each is complete.
- `pattern`: for unbalanced data, each possible object's weights over the effects.
- `strata`: its relative weights for each choice of `within`.
- `span`: the range of the scores, and the step of their scale.
- `dropped`: the cells of any effects that were left out, which the weights in `pattern` and `strata` cover too.
- `jackknives`: each facet's covariance of the mean squares. Balanced normal theory has none.
- `uncertainty`: the kind of `intervals`, the squared size of a typical miss, and whether the items' part is `plain`.

The earliest files have neither of the last two. Their `model` holds a finished sampling model, which is kept as it is.
"""

import json
from collections.abc import Callable, Mapping
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from gtheory.core import arguments, limits
from gtheory.core.errors import DataError, GTheoryError, Note
from gtheory.core.version import SCHEMA_VERSION
from gtheory.data.response import KINDS
from gtheory.design.design import Design
from gtheory.design.lattice import Array, Effect, Lattice
from gtheory.io.export import checksum
from gtheory.io.paths import read_text, reading
from gtheory.models.fit import Fit
from gtheory.models.intervals.draws import Sampling
from gtheory.models.intervals.jackknife import Jackknife
from gtheory.models.intervals.sampling import Uncertainty
from gtheory.models.sizes import Sizes

T = TypeVar("T")
Record = dict[str, Any]  # as JSON gave it, so nothing is known of its values

_SLACK = 1e-9  # a convention for rounding error: of a weight, or of the largest component
_DAMAGE = (LookupError, TypeError, ValueError, ArithmeticError, AttributeError, StopIteration)  # from wrong values


def state(fit: Fit) -> dict[str, pd.DataFrame]:
    """The tables from which `rebuild` makes this fit again."""
    sizes = fit.sizes
    tables: dict[str, list[Record]] = {"facets": [], "pattern": [], "strata": [], "span": []}
    if sizes:
        tables["facets"] = [{"facet": f, "complete": bool(sizes.is_complete(f))} for f in fit.lattice.facets]
    if sizes and not sizes.balanced:
        tables["pattern"] = _pattern_rows(sizes)
        tables["strata"] = _strata_rows(sizes)
    if fit.span:
        tables["span"] = [{"low": fit.span[0], "high": fit.span[1], "step": fit.step}]
    if sizes and fit.lattice.dropped:
        tables["dropped"] = [{"facets": fit.lattice.ordered(e), "cells": sizes.count(e)} for e in fit.lattice.dropped]
    if fit.uncertainty:
        tables |= _uncertainty_rows(fit.uncertainty)
    return {"model": _model_table(fit)} | {name: pd.DataFrame(rows) for name, rows in tables.items()}


def _model_table(fit: Fit) -> pd.DataFrame:
    cells = fit.sizes.cells if fit.sizes else None
    table = pd.DataFrame({"effect": fit.lattice.labels, "estimate": fit.estimates, "cells": cells})
    if fit.is_counted:
        table["beyond_noise"] = fit.beyond_noise
    sampling = fit.sampling
    if sampling is None:
        return table
    if fit.uncertainty:
        return table.assign(mix=sampling.mix.tolist())
    return table.assign(
        scale=sampling.scale,
        df=sampling.df,
        leak=sampling.leak,
        exact=bool(sampling.exact),
        mix=sampling.mix.tolist(),
        correlation=sampling.correlation.tolist(),
    )


def _possible_objects(lattice: Lattice) -> tuple[Effect, ...]:
    return (frozenset(), *lattice.undropped.effects[:-1])


def _pattern_rows(sizes: Sizes) -> list[Record]:
    lattice = sizes.lattice
    rows = []
    for measured in _possible_objects(lattice):
        weights = [sizes.pattern(measured, effect) for effect in lattice.undropped.effects]
        absolute, relative = zip(*weights, strict=True)
        rows.append({"object": lattice.ordered(measured), "absolute": absolute, "relative": relative})
    return rows


def _strata_rows(sizes: Sizes) -> list[Record]:
    lattice = sizes.lattice
    rows = []
    for measured in _possible_objects(lattice):
        for facet in lattice.ordered(measured):
            stratum = lattice.closure([facet])
            if stratum != measured:
                weights = [sizes.uncancelled(measured, effect, stratum) for effect in lattice.undropped.effects]
                rows.append({"object": lattice.ordered(measured), "within": facet, "relative": weights})
    return rows


def _uncertainty_rows(uncertainty: Uncertainty) -> dict[str, list[Record]]:
    jackknives = [
        {
            "facet": jackknife.facet,
            "levels": jackknife.levels,
            "even_levels": jackknife.even_levels,
            "covariance": jackknife.covariance.tolist(),
            "shared": np.broadcast_to(jackknife.shared, jackknife.covariance.shape).tolist(),
            "part": jackknife.part,
        }
        for jackknife in uncertainty.facets
    ]
    measured = {"intervals": uncertainty.kind, "step": uncertainty.step, "plain": uncertainty.is_plain}
    return {"jackknives": jackknives, "uncertainty": [measured]}


def restore(path: Path, openers: Mapping[str, Callable[[Record], T]]) -> T:
    """Open a saved study. For each kind that can be opened, `openers` has the function that makes it of its record."""
    with reading(path):
        record = _read_record(path)
        if not isinstance(record.get("kind"), str) or record["kind"] not in openers:
            raise DataError(
                f"Its kind is {record.get('kind')!r}, and only a saved G-study can be loaded. Save one with "
                "`gtheory gstudy`, using --where in place of --by."
            )
        try:
            study = openers[record["kind"]](record)
            if "checksum" in record["inputs"] and record["inputs"].pop("checksum") != checksum(record):
                raise ValueError("it was changed after it was saved")
        except _DAMAGE as error:
            raise DataError(f"The saved G-study is damaged: {_problem(error)} Save it again from the data.") from error
        return study


def _read_record(path: Path) -> Record:
    """The JSON of a saved result whose format this version reads."""
    text = read_text(path)
    try:
        record = json.loads(text)
    except RecursionError as error:
        raise DataError(limits.TOO_DEEP) from error
    except ValueError as error:
        raise DataError(f"It is not valid JSON ({error}).") from error
    limits.check_nesting(record)
    if not isinstance(record, dict) or "schema_version" not in record:
        raise DataError("It is not a saved G-study. If it holds ratings, give a `design` and a `score`.")
    if record["schema_version"] != SCHEMA_VERSION:
        raise DataError(
            f"Its format is version {record['schema_version']!r}, and this gtheory reads "
            f"version {SCHEMA_VERSION}. Upgrade gtheory."
        )
    return record


def _problem(error: Exception) -> str:
    """What went wrong, ending in a full stop. The package's own errors are whole sentences already."""
    if isinstance(error, KeyError):
        return f"it has no {error}."
    return str(error) if isinstance(error, GTheoryError) else f"{error}."


def rebuild(inputs: Record, results: Record, notes: list[Record]) -> tuple[Design, Fit, tuple[Note, ...]]:
    """The design, fit and notes of one saved G-study. Any error raised here means that the file is damaged."""
    _check_values(inputs, results, notes)
    design = Design(inputs["design"])
    model = results["model"]
    (summary,) = results["summary"]
    lattice = _lattice(design, results)
    sizes = None if model[0]["cells"] is None else _sizes(lattice, results, summary["balanced"])

    if sizes and "uncertainty" in results:
        arguments.fraction("confidence", inputs["confidence"])
        results = _migrated(inputs, results, sizes)
        uncertainty = _uncertainty(inputs, results, sizes)
        sampling: Sampling | None = uncertainty.sampling()
    else:
        uncertainty = None
        sampling = _sampling(inputs, model) if "mix" in model[0] else None

    span, step = _span_and_step(results)
    squares = [row["sum_of_squares"] for row in results["anova"]]
    fit = Fit(
        lattice=lattice,
        estimates=_column(model, "estimate"),
        negative=inputs["negative"],
        method=summary["method"],
        kind=KINDS[summary["scale"]],
        sizes=sizes,
        squares=None if None in squares else np.array(squares, dtype=float),
        mean=summary["mean"],
        span=span,
        step=step,
        criterion=summary["reml_criterion"],
        by_category=_by_category(lattice, results["categories"]),
        sampling=sampling,
        uncertainty=uncertainty,
        confidence=inputs["confidence"] if sampling else None,
        beyond_noise=tuple(bool(row["beyond_noise"]) for row in model) if inputs.get("size") else (),
        is_given=inputs.get("from") == "components",
        is_too_sparse=any(note["code"] == "reml_recommended" for note in notes),
    )
    _check_fit(fit, results["components"])
    return design, fit, notes_of(notes)


def notes_of(notes: list[Record]) -> tuple[Note, ...]:
    return tuple(Note(note["code"], note["message"], note["warning"]) for note in notes)


def _column(model: list[Record], name: str) -> Array:
    """A column of the `model` table: a finite value, or a row of a square matrix, for each effect."""
    values = np.array([row[name] for row in model], dtype=float)
    if not np.isfinite(values).all() or set(values.shape) != {len(model)}:
        raise ValueError(f"its {name} values are incomplete")
    return values


def _dropped(results: Record) -> dict[Effect, float]:
    return {frozenset(row["facets"]): float(row["cells"]) for row in results.get("dropped", ())}


def _lattice(design: Design, results: Record) -> Lattice:
    """The design's effects, with the replicates and without the dropped effects that the file shows."""
    lattice = design._lattice
    dropped = _dropped(results)
    if len(results["model"]) + len(dropped) > len(design.effects):
        lattice = lattice.with_replicates()
    if dropped:
        lattice = lattice.dropping(dropped)
    if [row["effect"] for row in results["model"]] != list(lattice.labels):
        raise ValueError("its effects are not those of its design")
    return lattice


def _sizes(lattice: Lattice, results: Record, is_balanced: bool) -> Sizes:
    effects = lattice.undropped.effects
    pattern = {
        (frozenset(row["object"]), effect): (float(absolute), float(relative))
        for row in results["pattern"]
        for effect, absolute, relative in zip(effects, row["absolute"], row["relative"], strict=True)
    }
    needed = () if is_balanced else product(_possible_objects(lattice), effects)
    if not all(key in pattern and 0 <= pattern[key][0] <= 1 + _SLACK for key in needed):
        raise ValueError("its pattern is incomplete")
    strata = {
        (frozenset(row["object"]), effect, lattice.closure([row["within"]])): float(weight)
        for row in results.get("strata", ())
        for effect, weight in zip(effects, row["relative"], strict=True)
    }
    return Sizes(
        lattice,
        _column(results["model"], "cells"),
        is_balanced,
        saved_complete=frozenset(row["facet"] for row in results["facets"] if row["complete"]),
        saved_pattern=pattern,
        saved_strata=strata,
        saved_dropped=_dropped(results),
    )


def _sampling(inputs: Record, model: list[Record]) -> Sampling:
    arguments.fraction("confidence", inputs["confidence"])
    if not isinstance(model[0]["exact"], bool):
        raise ValueError("its model does not say whether its intervals are exact")
    return Sampling(
        scale=_column(model, "scale"),
        df=_column(model, "df"),
        leak=_column(model, "leak"),
        mix=_column(model, "mix"),
        correlation=_column(model, "correlation"),
        seed=int(inputs["seed"]),
        exact=model[0]["exact"],
    )


def _uncertainty(inputs: Record, results: Record, sizes: Sizes) -> Uncertainty:
    (measured,) = results["uncertainty"]
    arguments.choice("intervals", measured["intervals"], arguments.INTERVALS)
    jackknives = [
        Jackknife(
            facet=row["facet"],
            levels=row["levels"],
            even_levels=row["even_levels"],
            covariance=np.array(row["covariance"], float),
            shared=np.array(row["shared"], float),
            part=row["part"],
        )
        for row in results["jackknives"]
    ]
    return Uncertainty(
        sizes=sizes,
        mix=_column(results["model"], "mix"),
        estimates=_column(results["model"], "estimate"),
        seed=int(inputs["seed"]),
        kind=measured["intervals"],
        facets=tuple(jackknives),
        is_categorical=KINDS[results["summary"][0]["scale"]].is_categorical,
        step=float(measured["step"]),
        is_plain=bool(measured["plain"]),
    )


def _migrated(inputs: Record, results: Record, sizes: Sizes) -> Record:
    """The tables in today's form, with the kind of intervals that the study had.

    Version 0.1.0 chose the kind by the look of the scores and did not record it, but its standard errors show it. It
    took the least gap between scores as the size of a miss, which also serves where it left out the scale's step. Its
    items' part was plain, and stays so, so that the study keeps its figures.
    """
    (old,) = results["uncertainty"]
    if "intervals" in old:
        return results
    spans = [{"step": abs(old["step"]) ** 0.5} | row for row in results.get("span", ())]
    jackknives = [row | {"shared": np.zeros_like(row["covariance"])} for row in results["jackknives"]]
    tables = results | {"span": spans, "jackknives": jackknives}
    normal = tables | {"uncertainty": [{"intervals": "normal", "step": 0.0, "plain": True}]}
    robust = tables | {"uncertainty": [{"intervals": "robust", "step": old["step"], "plain": True}]}
    if results["model"][0]["exact"]:
        return normal | {"jackknives": []}
    if sizes.balanced or not old["may_be_normal"]:
        return robust
    shown = _column(results["components"], "std_error")

    def misfit(candidate: Record) -> float:
        errors = _uncertainty(inputs, candidate, sizes).sampling().standard_errors(np.eye(len(shown)))
        return float(np.abs(errors - shown).sum())

    return min(robust, normal, key=misfit)


def _span_and_step(results: Record) -> tuple[tuple[float, float] | None, float]:
    """The range of the scores and their step."""
    for row in results.get("span", ()):  # there is at most one
        return (float(row["low"]), float(row["high"])), arguments.number("step", row.get("step", 0.0), 0)
    return None, 0.0


def _by_category(lattice: Lattice, rows: list[Record]) -> dict[str, Array]:
    """Each row has a column for each effect, and one more for the category's name."""
    by_category = {}
    for row in rows:
        name = next(value for key, value in row.items() if key not in lattice.labels)
        by_category[name] = np.array([row[label] for label in lattice.labels], dtype=float)
    return by_category


def _check_values(inputs: Record, results: Record, notes: list[Record]) -> None:
    """Check what can be told of each value by itself. A file from version 0.1 has no checksum to tell more."""
    (summary,) = results["summary"]
    if inputs["confidence"] is not None:
        arguments.fraction("confidence", inputs["confidence"])
    arguments.seed(inputs["seed"])
    arguments.choice("negative", inputs["negative"], arguments.NEGATIVE)
    arguments.choice("method", summary["method"], ("anova", "reml"))
    arguments.choice("scale", summary["scale"], arguments.SCALES)
    for key in ("mean", "reml_criterion"):
        if summary[key] is not None:
            arguments.number(f"`{key}`", summary[key], -1e150, 1e150)
    kinds = {(type(note["code"]), type(note["message"]), type(note["warning"])) for note in notes}
    if kinds - {(str, str, bool)} or not isinstance(summary["balanced"], bool):
        raise ValueError("its notes or summary hold values of the wrong kind")
    if len(results["anova"]) != len(results["model"]):
        raise ValueError("its ANOVA table is incomplete")
    json.dumps([inputs, results], allow_nan=False)  # raises for NaN or infinity anywhere


def _check_fit(fit: Fit, components: list[Record]) -> None:
    """Check that the model is usable, and gives the components that the file shows."""
    shown = np.array([[row["variance"], row["raw_variance"], row["df"]] for row in components], dtype=float).T
    shown[2, shown[2] < 0] = np.nan  # a file may hold the negative count of degrees of freedom that `Fit.df` hides
    with np.errstate(over="raise", divide="raise", invalid="raise"):
        rebuilt = np.array([fit.variances, fit.raw, fit.df])
        slack = _SLACK * abs(fit.raw).max()
        if shown.shape != rebuilt.shape or not np.allclose(shown, rebuilt, rtol=1e-6, atol=slack, equal_nan=True):
            raise ValueError("its components are not those of its model")
        if fit.sampling is None:
            return
        if (fit.sampling.df <= 0).any() or not np.isfinite(fit.sampling.offsets).all():
            raise ValueError("its model gives no intervals")
        fit.sampling.standard_errors(np.eye(len(components)))  # raises if they overflow
