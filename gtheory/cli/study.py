"""From the flags of an analysis's command to a study, and from the study to that analysis's result."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import click

from gtheory.analyses.catalogue import ANALYSES, find
from gtheory.analyses.groups import for_each
from gtheory.analyses.read import read
from gtheory.analyses.result import Result
from gtheory.cli.flags import Given, data_files, flag_name, refuse, spelled
from gtheory.core import arguments
from gtheory.core.options import Option, options_of
from gtheory.io.files import Data, load_table
from gtheory.io.paths import reading
from gtheory.io.table import Table
from gtheory.reports.runner import Run
from gtheory.reports.study import (
    READING,
    SHARED,
    Study,
    conflicts,
    has_several_variables,
    section_options,
    sections_of,
    set_section,
    simulation_keys,
)

# Flags that a command has from the analysis before it, and would ignore.
IGNORED = {
    "compare": (["intervals", "seed"], "its intervals are t intervals, which use no random draws"),
    "means": (["method", "negative", "intervals", "seed"], "it gives t intervals from the scores themselves"),
    "reproducibility": (
        ["by", "compare", "majority", "weights", "coder_group", "period", "feedback"],
        "it belongs to `gtheory agreement`",
    ),
}
# Flags that do nothing without another.
_NEEDS = {"power": "difference", "error_rate": "suggestions", "separately": "moderators"}
_MAY_BE_NONE = ("facets", "fixed", "within")  # "none" overrides what a reading or a study file would give
_CONFLICTS = {
    "for_one_variable": "is for a study of one variable, and this one is multivariate.",
    "for_several_variables": "is for a study of several variables: several columns in --score, or --variable.",
    "for_one_plan": "is the sheet of one plan, and --by makes several. Choose one with --where.",
}


@dataclass(frozen=True)
class Key:
    """Where in a study a flag's value goes."""

    section: str  # empty for the top
    name: str
    option: Option


def has_gstudy(command: str) -> bool:
    """Whether a command is a G-study, or follows from one."""
    return command in ANALYSES and ANALYSES[command].has_gstudy


def keys_of(command: str) -> dict[str, Key]:
    """A command's flags, by name: those of its own analysis, of the one before it, and of reading the data."""
    entry = ANALYSES[command]
    sources = [(name, section_options(name)) for name in (command, entry.after) if name]
    sources.append(("", READING | {key: option for key, option in options_of(read).items() if key in SHARED}))
    if has_gstudy(command):
        sources.append(("", options_of(for_each)))
    may_be_multivariate = bool(entry.after and entry.multivariate)
    if may_be_multivariate:
        sources += [(name, section_options(name, is_multivariate=True)) for name in (command, entry.after)]

    keys: dict[str, Key] = {}
    for name, options in sources:
        for key, option in options.items():
            is_at_top = not name or ANALYSES[name].keys_go == "top" or key in SHARED
            keys.setdefault(flag_name(option), Key("" if is_at_top else name, key, option))
    if command == "mgstudy" or may_be_multivariate:
        keys["score"] = Key("", "score", _score_option(command))
    return keys


def _score_option(command: str) -> Option:
    """A --score that may be repeated. Its texts are kept whole, for `score_columns` to split."""
    option = options_of(find("mgstudy"))["score"]
    either = "The column of scores or labels, or several columns to analyse criteria together."
    help = option.help if command == "mgstudy" else either
    return replace(option, kind=replace(option.kind, parse=list), help=help)


def run_command(command: str, given: Given, table: Table | None = None, top: Study | None = None) -> Result:
    """Make a study of a command's flags, and run it. `table` is DATA, if it has been read; `top` has further keys."""
    run = Run(_study_of(command, given) | (top or {}), table)
    if not top:
        _complete(command, run)
    _check(command, run)
    return run.result(command)


def is_saved(command: str, given: Given) -> bool:
    """Whether DATA is a saved result, and not a table or an export."""
    files = given.get("data", ())
    if not has_gstudy(command) or "design" in given or len(files) != 1 or not files[0].lower().endswith(".json"):
        return False
    path = arguments.path(files[0])
    with reading(path):
        return b'"schema_version"' in path.read_bytes()


def is_simulation(command: str, given: Given) -> bool:
    return any(key in given for key in simulation_keys(command))


def check_flags(command: str, given: Given, may_lack: Collection[str] = ()) -> None:
    """Stop if a flag would have no effect, or if one is missing. Those in `may_lack` are yet to be worked out."""
    if command in IGNORED:
        flags, reason = IGNORED[command]
        refuse(given, flags, f"has no effect in `gtheory {command}`: {reason}. Leave it out.")
    for name, needed in _NEEDS.items():
        if given.get(name) is not False and needed not in given:
            refuse(given, [name], f"has no effect without --{needed}. Give both, or neither.")
    if command == "spans" and given.get("spans") is False:
        raise click.UsageError("--no-spans has no effect: `gtheory spans` always reads spans. Leave it out.")
    has_object = "object" in given or ("object" in may_lack and not given.get("rates"))
    if command == "diagnose" and given.get("rates", False) == has_object:
        raise click.UsageError("Give either --object, what is measured, or --rates if the scores are agreement rates.")
    if is_simulation(command, given):
        if "data" in given or not all(key in given for key in simulation_keys(command)):
            raise click.UsageError("Give either DATA with --item, --coder and --label, or --categories and --kappa.")
        for_data = keys_of(command).keys() - options_of(find(ANALYSES[command].simulation))
        refuse(given, for_data, "is for DATA, and has no effect on a simulation.")
    elif ANALYSES[command].keys_go != "top":  # a G-study may be a saved one
        for name, option in options_of(ANALYSES[command].find()).items():
            if option.is_required and name not in (*given, *may_lack):
                raise click.UsageError(f"Missing option {spelled(name)}. {option.help}")


def _study_of(command: str, given: Given) -> Study:
    """Put DATA and each flag in its place in a study."""
    study: Study = {}
    steps = [command] if is_simulation(command, given) else [command, ANALYSES[command].after]
    for name in steps:
        if name and ANALYSES[name].keys_go != "top":
            set_section(study, name, {})
    for flag, key in keys_of(command).items():
        if flag in given and not (flag in _MAY_BE_NONE and arguments.listed(given[flag]) == ["none"]):
            place = sections_of(study, key.section)[0] if key.section else study
            place[key.name] = given[flag]

    files = given.get("data", ())
    if is_saved(command, given):
        study["saved"] = files[0]
    elif files:
        study["data"] = list(files)
    return study


def _complete(command: str, run: Run) -> None:
    """Fill in what the flags left out and the data can tell, and refuse a study that still lacks something."""
    study = run.study
    first = ANALYSES[command].after or command
    is_fitted = has_gstudy(command)
    if "saved" in study or not (is_fitted or first in study):  # a saved G-study or a simulation
        return
    if is_fitted and ("wide" in study or study.get("layout") in ("counts", "confusion")):
        study.setdefault("score", "score")
    if is_fitted and "tool" in study:
        study.setdefault("score", "label")

    present = study if is_fitted else study[first]
    for key, option in section_options(first).items():
        if option.is_required and key not in present:
            raise click.UsageError(f"Missing option {spelled(key)}. `gtheory inspect FILE` suggests one.")
    study["data"] = data_files(study)

    if is_fitted and command != "gstudy":
        columns = score_columns(run.data, study["score"])
        study["score"] = columns[0] if len(columns) == 1 else columns
        if command == "mgstudy" or has_several_variables(study):
            study["score"] = columns


def score_columns(data: Data, score: str | Sequence[str]) -> list[str]:
    """The columns that --score names. Only the data can tell a list from a name with a comma in it."""
    split = options_of(find("mgstudy"))["score"].kind.parse
    columns: list[str] = []
    for text in [score] if isinstance(score, str) else score:
        is_list = "," in text and load_table(data).find(text) is None
        columns += split([text]) if is_list else [text]
    return columns


def _check(command: str, run: Run) -> None:
    """Refuse the flags that do not go with the G-study: saved or not, of one variable or several, whole or split."""
    if not has_gstudy(command):
        return
    study = run.study
    is_opened = "saved" in study
    follows_gstudy = bool(ANALYSES[command].after)
    if is_opened:
        refuse(study, ["by"], "needs the rows, and a saved G-study holds none. Give the data, with --design.")
        saved_by = "mgstudy" if run.is_multivariate else "gstudy"
        if not follows_gstudy and command != saved_by:
            raise click.UsageError(f"This study was saved by `gtheory {saved_by}`. Open it with that command.")
    for conflict in conflicts(study, run.is_multivariate):
        if not conflict.key:
            raise click.UsageError(
                f"`gtheory {command}` is for one variable. Give the data, with --design and --score."
            )
        raise click.UsageError(f"{spelled(conflict.key)} {_CONFLICTS[conflict.reason]}")
    if is_opened:
        taken = section_options(command, run.is_multivariate) if follows_gstudy else {}
        inherited = taken.keys() & SHARED
        for flag, key in keys_of(command).items():
            if not key.section and key.name in study and key.name not in inherited:
                raise click.UsageError(f"{spelled(flag)} cannot change a saved G-study. Give the data, with --design.")
