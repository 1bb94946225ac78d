"""A study as the text of a study file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gtheory import arguments
from gtheory.analyses.studyfile import REPEATABLE, SECTIONS
from gtheory.catalogue import ANALYSES
from gtheory.documents import export
from gtheory.errors import GTheoryError
from gtheory.options import options_of
from gtheory.wording import printable

_OPENING = "# Edit this, and carry it out with: gtheory run FILE\n"
_NO_FILES = "A study file names its data, so they must be in files. Save the tables, and give their paths."
_PRICES = '# The plan counts every score alike. Put your own prices in "cost", and widen the ranges in "n".\n'


def _moved(name: Any, old: Path, new: Path) -> str:
    if not isinstance(name, str | os.PathLike) or name == "-":
        raise GTheoryError(_NO_FILES)
    path = os.path.realpath(arguments.path(name, old))
    is_near = os.path.splitdrive(path)[0] == os.path.splitdrive(folder := os.path.realpath(new))[0]
    return Path(os.path.relpath(path, folder) if is_near else path).as_posix()


def _section(name: str, section: Mapping[str, Any], old: Path, new: Path) -> dict[str, Any]:
    declared = options_of(ANALYSES[name].find()) if name in ANALYSES else {}
    files = {key for key, option in declared.items() if option.kind.metavar in ("PATH", "FILE")}
    files |= {"levels"} if name == "plan" and isinstance(section.get("levels"), str) else set()
    return {key: _moved(value, old, new) if key in files else value for key, value in section.items()}


def study_text(study: Mapping[str, Any], old: Path, new: Path, remarks: Sequence[str]) -> str:
    """Its paths start from the folder `old`, and are rewritten to start from `new`."""
    import tomli_w

    top = {key: value for key, value in study.items() if key not in SECTIONS}
    if "data" in top:
        files = [_moved(name, old, new) for name in arguments.listed(top["data"])]
        top["data"] = files[0] if len(files) == 1 else files
    elif "example" not in top and study.keys() & {"score", "agreement", "spans", "check"}:
        raise GTheoryError(_NO_FILES)
    top |= {"confidence": "none"} if top.get("confidence", 0) is None else {}
    for name in (name for name in SECTIONS if name in study):
        each = [_section(name, own, old, new) for own in (study[name] if name in REPEATABLE else [study[name]])]
        top[name] = each if len(each) > 1 else each[0]
    is_counted = any(plan["cost"] == {"label": 1} for plan in study.get("plan", ()))
    comments = "".join(f"# {printable(remark)}\n" for remark in remarks)
    return _OPENING + comments + _PRICES * is_counted + tomli_w.dumps(export.plain(top))
