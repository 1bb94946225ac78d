"""A study file as DATA: what it carries to a command."""

from dataclasses import dataclass, field
from typing import Any

from gtheory.analyses.catalogue import ANALYSES
from gtheory.analyses.inspect.commands import spell
from gtheory.analyses.read import example_path
from gtheory.cli.flags import Given
from gtheory.cli.study import has_gstudy, keys_of
from gtheory.core import arguments
from gtheory.core.errors import GTheoryError
from gtheory.reports.study import READING, REPEATABLE, SHARED, Study, first_section
from gtheory.reports.study_file import located, read_study

_FOR_A_GSTUDY = ("design", "score", "by", "method", "drop")
_WITHOUT_ROWS = ("variances", "mean_squares", "groups")  # keys of a G-study that is not of the data's own rows


@dataclass(frozen=True)
class Carried:
    flags: Given = field(default_factory=dict)  # as if they had been typed
    roles: dict[str, Any] = field(default_factory=dict)  # what else it settles, in the keywords of `report`
    top: Study = field(default_factory=dict)  # keys of its G-study that no flag can give


def carried_to(command: str, files: list[str]) -> Carried:
    """Return what DATA carries to a command, which is nothing unless it is a study file."""
    if len(files) != 1 or not files[0].lower().endswith(".toml"):
        return Carried()
    path = arguments.path(files[0])
    study = located(read_study(path), path.parent)
    data = [example_path(study["example"])] if "example" in study else study.get("data", [])
    has_rows = not any(study.get(key) for key in _WITHOUT_ROWS)
    roles = _roles(study, has_rows, command)
    if not (data or has_gstudy(command)) or (command == "report" and (not has_rows or "transcripts" in study)):
        raise GTheoryError(f"{path} does not analyse rows of data. Carry it out with:\n    {spell('run', files, {})}")

    flags: Given = {"data": tuple(map(str, data))} if data else {}
    if "spans" in study and "tool" in study and command in ("report", "inspect"):
        flags["spans"] = True
    if command == "report":
        return Carried(flags | _for_report(study, roles))
    own = _own_keys(command, study, roles, has_rows)
    top = {}
    if has_gstudy(command) and not has_rows:
        top = {key: study[key] for key in (*_WITHOUT_ROWS, "n", "mean", "agreement", "transcripts") if key in study}
    return Carried(flags | own, roles, top)


def _roles(study: Study, has_rows: bool, command: str) -> dict[str, Any]:
    """Return the part that each column plays in a study. What its analyses do not fix, or test, is settled too."""
    roles: dict[str, Any] = {}
    if labels := first_section(study, "agreement", "labels", "judges"):
        roles |= {"item": arguments.names(labels["item"]), "coder": labels["coder"], "score": labels["label"]}
        roles |= {key: labels[key] for key in SHARED if key in labels and key != "exclude"}
    if has_rows:
        roles |= {key: study[key] for key in _FOR_A_GSTUDY if key in study}
    if "variable" in study:
        roles["by"] = study["variable"]
    measured = first_section(study, *(name for name in REPEATABLE if name != "means"))
    if "object" in measured and (has_rows or has_gstudy(command)):
        roles["object"] = measured["object"]
        roles |= {key: measured.get(key, ["none"]) for key in ("fixed", "within")}
    if "judges" in study:
        roles["candidates"] = study["judges"]["candidates"]
    elif command != "judges":
        roles["candidates"] = ["none"]
    return roles


def _for_report(study: Study, roles: dict[str, Any]) -> Given:
    flags = {key: study[key] for key in (*READING, *SHARED) if key in study} | roles
    if "exclude" in study.get("judges", {}):  # the top also leaves out the candidates, as `report` will
        flags["exclude"] = study["judges"]["exclude"]
    if "coder_group" in study.get("agreement", {}):
        flags["coder_group"] = study["agreement"]["coder_group"]
    if "design" not in flags:  # counts and spans have no candidates
        del flags["candidates"]
    return flags | {
        key: value for key, value in study.get("spans", {}).items() if key in ("tolerance", "lengths", "seen")
    }


def _own_keys(command: str, study: Study, roles: dict[str, Any], has_rows: bool) -> Given:
    """Return the keys at the top, and in the command's own sections, as its flags."""
    keys = keys_of(command)
    own = [first_section(study, name) for name in (ANALYSES[command].after, command) if name]
    flags: Given = {}
    if has_gstudy(command) and "design" in study and not own[-1].keys() & {"object", "rates"}:
        flags |= {name: roles[name] for name in ("object", "fixed", "within") if name in keys and name in roles}
    for flag, key in keys.items():
        is_top = not key.section and (has_rows or has_gstudy(command) or key.name not in _FOR_A_GSTUDY)
        places = [study, *own] if is_top else [first_section(study, key.section)]
        for place in places:
            if key.name in place and (place is study or key.section or key.name in SHARED):
                flags[flag] = place[key.name]
    return flags
