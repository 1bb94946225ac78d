"""A study: which data to read, and which analyses to run on them.

It is a dict with the shape of a study file. The keys at the top describe the data and the G-study. Every other analysis
has a section, or a list of them if it follows the G-study. A study file, a command's flags and `report` each give one,
and `runner.Run` runs it. Only flags can give the keys "saved" (a saved G-study) and "as_spans" (`spans` of `read`).
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from gtheory.analyses.catalogue import ANALYSES, find
from gtheory.analyses.read import read
from gtheory.core.descriptions import MEASURED
from gtheory.core.options import Kind, Option, options_of
from gtheory.io.files import Source

Study = dict[str, Any]

ON_DATA = ("where", "exclude", "scale", "order", "missing", "merge", "empty", "duplicates", "reverse", "accept")
# The keys at the top that each analysis takes over, unless its section has them too.
SHARED = (*ON_DATA, "confidence", "seed")
# The keys at the top that say how to read the files. "spans" is taken, as the name of a section.
READING = {
    "as_spans" if name == "spans" else name: option for name, option in options_of(read).items() if name not in SHARED
}
LAYOUT = [option.name for option in READING.values()]  # the same, as keywords of `read`
# The keys at the top that settle a doubt about the data, which `gtheory run` takes as flags too.
ANSWERS = {name: option for name, option in options_of(find("gstudy")).items() if name in ON_DATA}
# The keys at the top that change how a report is shown, and none of its figures.
FOR_SHARING = ("title", "anonymise")
# The analyses that follow the G-study. A study may ask for each several times.
REPEATABLE = [name for name, entry in ANALYSES.items() if entry.after == "gstudy"]
# The `cost` of a plan that has no prices, and only counts the labels.
NO_PRICES = {"label": 1}

# It stands for `object=None`, which neither TOML nor a flag can say.
_RATES_HELP = "In place of `object`: the scores are rates of agreement, and you want to know what lowers them."
RATES = Option("rates", Kind(toml=(bool,)), False, _RATES_HELP, takes_none=False, group=MEASURED)


def sections_of(study: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    """The sections that a study has for one analysis: none, one or several."""
    if name not in study:
        return []
    return study[name] if name in REPEATABLE else [study[name]]


def first_section(study: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """The first section that a study has for any of these analyses, or an empty one."""
    return next((section for name in names for section in sections_of(study, name)), {})


def set_section(study: Study, name: str, section: Mapping[str, Any]) -> None:
    """Make this the study's one section for an analysis."""
    study[name] = [dict(section)] if name in REPEATABLE else dict(section)


def section_options(name: str, is_multivariate: bool = False) -> dict[str, Option]:
    """The keys that an analysis takes, in a study of one variable or of several."""
    entry = ANALYSES[name]
    options = dict(options_of(entry.find(is_multivariate)))
    if name == "diagnose" and not is_multivariate:
        options = {RATES.name: RATES, **options}
    if entry.simulation:
        options = options | {key: one for key, one in options_of(find(entry.simulation)).items() if key not in options}
    return options


def simulation_keys(name: str) -> list[str]:
    """The keys that together ask for an analysis's simulation, in place of data. Most analyses have none."""
    simulation = ANALYSES[name].simulation
    options = options_of(find(simulation)) if simulation else {}
    return [key for key, option in options.items() if option.is_required]


def has_data(study: Mapping[str, Any]) -> bool:
    """Whether a study names the files that it analyses."""
    return "data" in study or "example" in study


def source_of(files: Sequence[str], options: Mapping[str, Any]) -> Source:
    """The files, to be read as those of `options` say that are keywords of `read`."""
    return Source(files, **{name: options[name] for name in LAYOUT if name in options})


def has_several_variables(study: Mapping[str, Any]) -> bool:
    """Whether the keys at the top ask for a multivariate G-study."""
    return isinstance(study.get("score"), list) or "variable" in study or "linked" in study


@dataclass(frozen=True)
class Conflict:
    """A key that does not go with the rest of its study. Study files and commands word it, each in their own terms."""

    reason: Literal["for_one_variable", "for_several_variables", "for_one_plan"]
    section: str  # empty at the top
    key: str  # empty where the whole section is at fault


def conflicts(study: Mapping[str, Any], is_multivariate: bool) -> Iterator[Conflict]:
    """Find the keys that do not go with `by`, or with the number of variables in the study's G-study."""
    if "by" in study and any("assignments" in plan for plan in sections_of(study, "plan")):
        yield Conflict("for_one_plan", "plan", "assignments")
    reason: Literal["for_one_variable", "for_several_variables"]
    reason = "for_one_variable" if is_multivariate else "for_several_variables"
    names = [name for name in REPEATABLE if name in study]
    unable = [name for name in names if is_multivariate and not ANALYSES[name].multivariate]
    for name in unable:
        yield Conflict(reason, name, "")
    taken = section_options("gstudy", is_multivariate)
    taken_otherwise = section_options("gstudy", not is_multivariate)
    for key in study:
        if (key in taken_otherwise and key not in taken) or (key == "groups" and is_multivariate):
            yield Conflict(reason, "", key)
    for name in names:
        if name not in unable:
            taken = section_options(name, is_multivariate)
            for section in study[name]:
                yield from (Conflict(reason, name, key) for key in section if key not in taken)
