"""Reading and writing study files: TOML that names the data and the analyses. Nothing in one is evaluated."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from gtheory.analyses.catalogue import ANALYSES, find
from gtheory.analyses.plan.assignment import is_file
from gtheory.core import arguments
from gtheory.core.errors import DataError, GTheoryError
from gtheory.core.options import Option, options_of
from gtheory.core.version import STUDY_FILE_VERSION
from gtheory.core.wording import join, printable, quote, quoted, suggestion
from gtheory.io import export
from gtheory.io.paths import read_toml, reading
from gtheory.render.methods import FACTS
from gtheory.reports.study import (
    NO_PRICES,
    READING,
    REPEATABLE,
    SHARED,
    Study,
    conflicts,
    has_data,
    has_several_variables,
    section_options,
    sections_of,
)

Types = tuple[type, ...]  # those that a key's value may have


def _types(options: Mapping[str, Option]) -> dict[str, Types]:
    return {key: option.kind.toml for key, option in options.items()}


def _section_types(name: str) -> dict[str, Types]:
    """The keys of a section, for one variable or several."""
    multivariate = section_options(name, is_multivariate=True) if ANALYSES[name].multivariate else {}
    return _types(multivariate | section_options(name))


# The keys at the top that no analysis declares, with what the manual says of them.
OWN_KEYS: dict[str, tuple[Types, str]] = {
    "version": ((int,), f"The form of the file, which is {STUDY_FILE_VERSION}. Every file needs it."),
    "title": ((str,), "The report's title."),
    "anonymise": ((bool,), "Put codes in place of people's ids, and leave out the items' text."),
    "description": ((str,), "Your own words on the study, for the report."),
    "data": ((str, list), "The path of the data, or a list of paths."),
    "example": ((str,), "In place of `data`, the name of a bundled table."),
    "groups": ((bool,), "Make the G-study of the agreement rates from `[agreement]`, or else from `[transcripts]`."),
    "overwrite": ((bool,), "Let the study's sheets replace files that would otherwise be kept, on every run."),
    "by": ((str,), "Analyse each value of this column apart, such as each criterion of a rubric."),
    "total": ((bool,), "With `by`, add the reliability of the total over its values."),
    "nouns": ((dict,), 'What the first page calls a facet, as in `nouns = { who = "nurse" }`.'),
}
# The keys that may stand at the top of a file, and under each section.
TOP: dict[str, Types] = {
    **{key: types for key, (types, _) in OWN_KEYS.items()},
    **_types({key: option for key, option in READING.items() if key != "as_spans"}),
    **_types(options_of(find("gstudy"))),
    **_types(options_of(find("mgstudy"))),
    **_types(options_of(find("from_components"))),
    **_types(options_of(find("from_mean_squares"))),
}
_ANALYSES = [name for name, entry in ANALYSES.items() if entry.keys_go == "section"]
SECTIONS = {name: _section_types(name) for name in _ANALYSES}
SECTIONS["report"] = dict.fromkeys(FACTS, (str, int, float))

_TYPE_NAMES = {
    str: "text in quotes",
    list: "a list",
    int: "a number",
    float: "a number",
    dict: "a table such as { a = 1 }",
    bool: "true or false",
}
_CONFLICTS = {
    "for_one_variable": "is for a study of one variable, and this one is multivariate.",
    "for_several_variables": 'is for a study of several variables: give a list in "score", or "variable", at the top.',
}
_OPENING = "# Edit this, and carry it out with: gtheory run FILE\n"
_PRICES = '# The plan counts every score alike. Put your own prices in "cost", and widen the ranges in "n".\n'
_NO_FILES = "A study file names its data, so they must be in files. Save the tables, and give their paths."


def read_study(path: Path) -> Study:
    """Read and check a study file. The files that it names are left as written; see `located`."""
    with reading(path):
        study = read_toml(path)
        if study.get("version", STUDY_FILE_VERSION) != STUDY_FILE_VERSION:
            raise DataError(
                f"Its version is {study['version']!r}, and this gtheory reads version = {STUDY_FILE_VERSION}."
            )
        _check_keys({key: value for key, value in study.items() if key not in SECTIONS}, TOP, "at the top")
        if "version" not in study:
            raise DataError(f"It must begin with version = {STUDY_FILE_VERSION}.")
        for name in SECTIONS:
            if name in REPEATABLE and name in study and not isinstance(study[name], list):
                study[name] = [study[name]]
            for section in sections_of(study, name):
                _check_section(name, section)
        if study.get("confidence") == "none":
            study["confidence"] = None
        _check_sources(study)
        _check_conflicts(study)
        _check_values(study)
    return study


def _advice(key: str, allowed: Mapping[str, Types]) -> str:
    """Say where an unknown key belongs, or what it may be a slip for."""
    if key in TOP:
        return " It belongs at the top of the file, before any [section]."
    for name, keys in SECTIONS.items():
        if key in keys:
            return f" It belongs under [{name}]."
    known = [*TOP, *SECTIONS] if allowed is TOP else list(allowed)
    return suggestion(key, known) or f" The keys are {quoted(known, most=40)}."


def _check_keys(values: Mapping[str, Any], allowed: Mapping[str, Types], place: str) -> None:
    for key, value in values.items():
        if key not in allowed:
            raise DataError(f"Unknown key {quote(key)} {place}.{_advice(key, allowed)}")
        if type(value) not in allowed[key]:
            wanted = dict.fromkeys(_TYPE_NAMES[kind] for kind in allowed[key])
            raise DataError(f"{quote(key)} {place} is {value!r}; it must be {' or '.join(wanted)}.")


def _check_section(name: str, section: Any) -> None:
    if not isinstance(section, dict):
        raise DataError(f"{quote(name)} must be a section, headed [{name}].")
    _check_keys(section, SECTIONS[name], f"under [{name}]")
    options = options_of(ANALYSES[name].find()) if name in ANALYSES else {}
    absent = [key for key, option in options.items() if option.is_required and key not in section]
    if absent:
        raise DataError(f"[{name}] needs {quoted(absent)}.")
    if name == "diagnose" and ("object" in section) == section.get("rates", False):
        raise DataError('[diagnose] needs either "object", or rates = true where the scores are agreement rates.')


def _check_sources(study: Study) -> None:
    """Refuse a study whose analyses lack what they run on, or are given it twice."""
    is_published = "variances" in study or "mean_squares" in study
    is_fitted = "design" in study and not is_published
    sections = [name for name in _ANALYSES if name in study]
    on_data = [f"[{name}]" for name in sections if not ANALYSES[name].after]
    on_gstudy = [f"[{name}]" for name in sections if name in REPEATABLE]

    if "data" in study and "example" in study:
        raise DataError('Give "data" or "example", not both.')
    if "variances" in study and "mean_squares" in study:
        raise DataError('Give "variances" or "mean_squares", not both.')
    if is_published and "design" not in study:
        raise DataError('Published components need a "design".')
    if "mean_squares" in study and "n" not in study:
        raise DataError('"mean_squares" needs the sizes in "n".')
    if is_fitted and not (has_data(study) and "score" in study):
        raise DataError('A "design" needs "data" and "score", or "variances".')
    if not is_published and study.keys() & {"n", "mean"}:
        raise DataError(
            '"n" and "mean" at the top describe published components. Sizes to project to go under [dstudy].'
        )
    if not is_fitted and study.keys() & {"score", "method"}:
        raise DataError('"score" and "method" at the top need "data" and a "design", and no published components.')
    if not is_fitted and study.keys() & {"variable", "linked", "by"}:
        raise DataError(
            '"variable", "linked" and "by" at the top need "data" and a "design", and no published components.'
        )
    if "by" in study and on_data:
        raise DataError(
            f'"by" at the top splits the G-study, and not {join(on_data, "or")}. Give that a study file of its own.'
        )
    if on_gstudy and "design" not in study:
        raise DataError(f'For {join(on_gstudy)} you need a "design" at the top.')
    if on_data and not has_data(study):
        raise DataError(f'For {join(on_data)} you need "data".')
    has_rates = study["agreement"].get("by") if "agreement" in study else "transcripts" in study
    if study.get("groups") and not (is_fitted and has_rates):
        raise DataError('"groups" needs a "design", and "by" under [agreement] or a [transcripts] section.')
    if not sections and "design" not in study:
        raise DataError('It asks for nothing. Give a "design", or a section such as [agreement].')


def _check_conflicts(study: Study) -> None:
    for conflict in conflicts(study, has_several_variables(study)):
        if conflict.reason == "for_one_plan":
            raise DataError('"assignments" is the sheet of one plan, and "by" makes several. Choose one with "where".')
        reason = _CONFLICTS[conflict.reason]
        if not conflict.key:
            raise DataError(f"[{conflict.section}] {reason}")
        if conflict.section:
            raise DataError(f"{quote(conflict.key)} under [{conflict.section}] {reason}")
        if conflict.key not in SHARED:  # another section may read it, and there is a warning if none does
            raise DataError(f"{quote(conflict.key)} at the top {reason}")


def _check_values(study: Study) -> None:
    """Refuse nonsense at the top, whether or not an analysis will read it."""
    options = READING | options_of(find("gstudy"))
    try:
        for key, value in study.items():
            if key in options:
                options[key].checked(value)
    except GTheoryError as error:
        raise DataError(str(error)) from error


def with_files(study: Mapping[str, Any], convert: Callable[[Any], Any]) -> Study:
    """A copy of a study in which the name of every file is converted."""
    copy = dict(study)
    if "data" in study:
        copy["data"] = [convert(name) for name in arguments.listed(study["data"])]
    for name in _ANALYSES:
        if name in study:
            sections = [_section_with_files(name, section, convert) for section in sections_of(study, name)]
            copy[name] = sections if name in REPEATABLE else sections[0]
    return copy


def _section_with_files(name: str, section: Mapping[str, Any], convert: Callable[[Any], Any]) -> dict[str, Any]:
    copy = dict(section)
    for key, option in section_options(name).items():
        if key in section and (option.kind.is_input_file or option.kind.is_output_file):
            copy[key] = convert(section[key])
    levels = section.get("levels") if name == "plan" else None  # one file, or for each facet a file or a list
    if isinstance(levels, str):
        copy["levels"] = convert(levels)
    elif levels:
        copy["levels"] = {facet: convert(ids) if is_file(ids) else ids for facet, ids in levels.items()}
    return copy


def located(study: Study, folder: Path) -> Study:
    """The study with each of its files as a Path from the folder of its study file, wherever it was written."""
    return with_files(study, lambda name: arguments.path(str(name).replace("\\", "/"), folder))


def files_of(study: Study) -> tuple[list[Path], list[Path]]:
    """The files that a `located` study reads, and the sheets that it writes."""
    inputs = list(study.get("data", []))
    sheets = []
    for name in _ANALYSES:
        options = section_options(name)
        for section in sections_of(study, name):
            for key, value in section.items():
                if key in options and options[key].kind.is_output_file:
                    sheets.append(value)
                else:
                    values = value.values() if isinstance(value, dict) else [value]
                    inputs += [path for path in values if isinstance(path, Path)]
    return inputs, sheets


def _moved(name: Any, old: Path, new: Path) -> str:
    """A path from the folder `old`, as it is reached from the folder `new`."""
    if not isinstance(name, str | os.PathLike) or name == "-":
        raise GTheoryError(_NO_FILES)
    path = os.path.realpath(arguments.path(name, old))
    folder = os.path.realpath(new)
    is_on_same_drive = os.path.splitdrive(path)[0] == os.path.splitdrive(folder)[0]
    return Path(os.path.relpath(path, folder) if is_on_same_drive else path).as_posix()


def study_text(study: Mapping[str, Any], old: Path, new: Path, remarks: Sequence[str]) -> str:
    """Write a study as TOML, under some remarks. Its paths start from the folder `old`, and will start from `new`."""
    import tomli_w

    needs_data = "score" in study or any(name in study and not ANALYSES[name].after for name in _ANALYSES)
    if needs_data and not has_data(study):
        raise GTheoryError(_NO_FILES)
    moved = with_files(study, partial(_moved, old=old, new=new))
    contents = {key: value for key, value in moved.items() if key not in SECTIONS}
    contents |= {name: moved[name] for name in SECTIONS if name in moved}
    for key in ("data", *REPEATABLE):
        if len(contents.get(key, [])) == 1:
            contents[key] = contents[key][0]
    if "confidence" in contents and contents["confidence"] is None:
        contents["confidence"] = "none"
    comments = [_OPENING, *(f"# {printable(remark)}\n" for remark in remarks)]
    if any(plan["cost"] == NO_PRICES for plan in sections_of(study, "plan")):
        comments.append(_PRICES)
    return "".join(comments) + tomli_w.dumps(export.plain(contents))
