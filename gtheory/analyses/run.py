"""Carrying out a study file."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gtheory as gt
from gtheory import arguments
from gtheory.analyses.collection import Part, Report
from gtheory.analyses.read import example_path
from gtheory.analyses.result import Result
from gtheory.analyses.studyfile import idle_keys, read_study
from gtheory.cli import options
from gtheory.cli.options import pick
from gtheory.cli.steps import check_apart, read_table, simulated_votes, with_comparison, write_assignments
from gtheory.errors import DataError, GTheoryError
from gtheory.io.table import Table


def _sizes(value: Any) -> Any:
    return options.sizes(value) if isinstance(value, str) else value


def _table(study: Mapping[str, Any], folder: Path) -> Table | None:
    if "example" in study:
        return read_table([example_path(study["example"])], study)
    paths = [arguments.path(str(name).replace("\\", "/"), folder) for name in arguments.listed(study.get("data"))]
    return read_table(paths, study) if "data" in study else None


def _gstudy(study: Mapping[str, Any], table: Table | None, agreement: gt.Agreement | None) -> gt.GStudy:
    shared = pick(study, "negative", "confidence", "seed")
    if "variances" in study:
        return gt.from_components(study["variances"], study["design"], **pick(study, "n", "mean"), **shared)
    if "mean_squares" in study:
        return gt.from_mean_squares(study["mean_squares"], study["design"], **pick(study, "n", "mean"), **shared)
    shared |= pick(study, "score", "method")
    if study.get("groups") and agreement is not None:
        return gt.gstudy(agreement.groups, study["design"], scale="interval", **pick(study, "duplicates"), **shared)
    assert table is not None
    return gt.gstudy(table, study["design"], **pick(study, *options.CODING), **shared)


def _decisions(study: Mapping[str, Any], fitted: gt.GStudy, path: Path) -> Iterator[Part]:
    for name in ("diagnose", "dstudy", "plan"):
        for number, section in enumerate(study.get(name, ()), start=1):
            given = {"object": None} | {
                key: value for key, value in section.items() if key not in ("rates", "assignments")
            }
            if "n" in given:
                given["n"] = {facet: _sizes(value) for facet, value in section["n"].items()}
            try:
                result: Result = getattr(fitted, name)(**given)
            except GTheoryError as error:
                raise GTheoryError(f"Under [{name}]: {error}") from error
            if isinstance(result, gt.Plan) and "assignments" in section:
                result = write_assignments(
                    result, arguments.path(section["assignments"], path.parent), study.get("seed", 0), [path]
                )
            yield Part(result, {"number": number} if len(study[name]) > 1 else {})


def _parts(study: Mapping[str, Any], table: Table | None, path: Path) -> Iterator[Part]:
    agreement = None
    if "agreement" in study and table is not None:
        given = pick(study, *options.CODING, "confidence", "seed") | study["agreement"]
        contexts = given.pop("compare", ())
        agreement = with_comparison(gt.agreement(table, **given), contexts)
        yield Part(agreement, {})
    if "design" in study:
        fitted = _gstudy(study, table, agreement)
        yield Part(fitted, {})
        yield from _decisions(study, fitted, path)
    if "reproducibility" in study:
        given = {"coders": (1, 3, 5, 7, 9)} | {key: _sizes(value) for key, value in study["reproducibility"].items()}
        if {"categories", "kappa"} <= given.keys():
            yield Part(simulated_votes(**given, **pick(study, "seed")), {})
        elif agreement is not None and len(given) == 1:
            yield Part(agreement.reproducibility(**given), {})
        else:
            raise GTheoryError('[reproducibility] needs an [agreement] section, or both "categories" and "kappa".')
    if "meta" in study and table is not None:
        yield Part(gt.meta_analysis(table, **study["meta"], **pick(study, "missing", "confidence")), {})


def run_study(path: Path, output: Path | None = None) -> Report:
    study = read_study(path)
    try:
        sheets = [plan["assignments"] for plan in study.get("plan", ()) if "assignments" in plan]
        check_apart(output, *(arguments.path(sheet, path.parent) for sheet in sheets))
        table = _table(study, path.parent)
        parts = list(_parts(study, table, path))
    except GTheoryError as error:
        raise DataError(f"{path}: {error}") from error
    notes = (*idle_keys(study), *dict.fromkeys(note for part in parts for note in part.result.notes))
    paths = (str(path), *(table.paths if table else ()), *(used for part in parts for used in part.result._paths))
    description = study.get("description", "")
    return Report(notes, study, paths, study.get("title", path.stem), parts, description, study.get("report", {}))
