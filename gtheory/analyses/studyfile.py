"""Study files: TOML that names the data and the analyses. Nothing in one is evaluated."""

import codecs
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gtheory import arguments, limits
from gtheory.cli.options import CODING, READING, SELECTING
from gtheory.documents.methods import FACTS
from gtheory.errors import DataError, GTheoryError
from gtheory.io.files import read_text, reading
from gtheory.notes import Note
from gtheory.version import STUDY_FILE_VERSION
from gtheory.wording import join, quote, quoted, suggestion

Kinds = tuple[type, ...]
TEXT: Kinds = (str,)
NAMES: Kinds = (str, list)
NUMBER: Kinds = (int, float)
VALUES: Kinds = (str, int, float, list)
TABLE: Kinds = (dict,)
_WORDS = {
    str: "text in quotes",
    list: "a list",
    int: "a number",
    float: "a number",
    dict: "a table such as { a = 1 }",
    bool: "true or false",
}

_CODING = {"scale": TEXT, "order": VALUES, "missing": VALUES, "merge": TABLE, "empty": TEXT, "duplicates": TEXT}
_DECISION = {"object": NAMES, "n": TABLE, "fixed": NAMES, "within": NAMES}
SECTIONS: dict[str, dict[str, Kinds]] = {
    "agreement": {
        "item": NAMES,
        "coder": TEXT,
        "label": TEXT,
        "by": NAMES,
        "occasion": TEXT,
        "majority": NUMBER,
        "compare": (list,),
        **_CODING,
    },
    "reproducibility": {"coders": VALUES, "categories": VALUES, "kappa": (*NUMBER, list)},
    "dstudy": {**_DECISION, "design": TEXT, "universe": TABLE, "pool": TABLE, "cut": NUMBER},
    "diagnose": {**_DECISION, "rates": (bool,), "coefficient": TEXT, "threshold": NUMBER},
    "plan": {
        **_DECISION,
        "cost": TABLE,
        "target": NUMBER,
        "budget": NUMBER,
        "coefficient": TEXT,
        "assurance": NUMBER,
        "design": TEXT,
        "pool": TABLE,
        "assignments": TEXT,
    },
    "meta": {"n": TEXT, "rate": TEXT, "events": TEXT, "percent": (bool,), "moderators": NAMES, "method": TEXT},
    "report": dict.fromkeys(FACTS, (*TEXT, *NUMBER)),
}
TOP: dict[str, Kinds] = {
    "version": (int,),
    "title": TEXT,
    "description": TEXT,
    "data": NAMES,
    "example": TEXT,
    "where": TABLE,
    "exclude": TABLE,
    "sheet": (str, int),
    "encoding": TEXT,
    "tool": TEXT,
    "wide": TEXT,
    "keep": NAMES,
    "design": TEXT,
    "score": TEXT,
    **_CODING,
    "method": TEXT,
    "negative": TEXT,
    "confidence": (*NUMBER, str),
    "seed": (int,),
    "groups": (bool,),
    "variances": TABLE,
    "mean_squares": TABLE,
    "n": TABLE,
    "mean": NUMBER,
}
_REQUIRED = {"agreement": ("item", "coder", "label"), "dstudy": ("object",), "plan": ("object", "cost"), "meta": ("n",)}
REPEATABLE = ("dstudy", "diagnose", "plan")


def _check_keys(values: Mapping[str, Any], allowed: Mapping[str, Kinds], place: str) -> None:
    for key, value in values.items():
        if key not in allowed:
            homes = [f"under [{name}]" for name, keys in SECTIONS.items() if key in keys]
            home = "at the top of the file, before any [section]" if key in TOP else homes[0] if homes else None
            known = [*allowed, *(SECTIONS if allowed is TOP else ())]
            advice = (
                f" It belongs {home}." if home else suggestion(key, known) or f" The keys are {quoted(known, most=40)}."
            )
            raise DataError(f"Unknown key {quote(key)} {place}.{advice}")
        if type(value) not in allowed[key]:
            raise DataError(
                f"{quote(key)} {place} is {value!r}; it must be "
                f"{' or '.join(dict.fromkeys(_WORDS[kind] for kind in allowed[key]))}."
            )


def _check_sources(study: Mapping[str, Any]) -> None:
    """Refuse keys that contradict each other, or that lack what they need."""
    has_table, given = (
        "data" in study or "example" in study,
        [key for key in ("variances", "mean_squares") if key in study],
    )
    from_rows = "design" in study and not given
    rules = [
        ("data" in study and "example" in study, 'Give "data" or "example", not both.'),
        (len(given) > 1, 'Give "variances" or "mean_squares", not both.'),
        (given and "design" not in study, 'Published components need a "design".'),
        ("mean_squares" in study and "n" not in study, '"mean_squares" needs the sizes in "n".'),
        (from_rows and not (has_table and "score" in study), 'A "design" needs "data" and "score", or "variances".'),
        (
            not given and ("n" in study or "mean" in study),
            '"n" and "mean" at the top describe published components. Sizes to project to go under [dstudy].',
        ),
        (
            not from_rows and ("score" in study or "method" in study),
            '"score" and "method" at the top need "data" and a "design", and no published components.',
        ),
        (
            "design" not in study and any(name in study for name in REPEATABLE),
            '[dstudy], [diagnose] and [plan] need a "design" at the top.',
        ),
        (not has_table and ("agreement" in study or "meta" in study), '[agreement] and [meta] need "data".'),
        (
            study.get("groups") and not (from_rows and study.get("agreement", {}).get("by")),
            '"groups" needs a "design", and "by" under [agreement].',
        ),
        (
            not any(key in study for key in ("design", "agreement", "meta", "reproducibility")),
            'It asks for nothing. Give a "design", or [agreement] or [meta].',
        ),
    ]
    for is_broken, message in rules:
        if is_broken:
            raise DataError(message)


def _check_values(study: Mapping[str, Any]) -> None:
    """Refuse nonsense at the top, whether or not an analysis will read it."""
    choices = {
        "scale": (*arguments.SCALES, "ratio"),
        "empty": arguments.EMPTY,
        "duplicates": arguments.DUPLICATES,
        "negative": arguments.NEGATIVE,
    }
    try:
        for key in [key for key in choices if key in study]:
            arguments.choice(key, study[key], choices[key])
        arguments.confidence(study.get("confidence"))
        arguments.seed(study.get("seed", 0))
        arguments.tool(study.get("tool", arguments.TOOLS[0]))
        codecs.lookup(study.get("encoding", "utf-8"))
    except GTheoryError as error:
        raise DataError(str(error)) from error
    except (LookupError, ValueError) as error:
        raise DataError(f'`encoding` is {quote(study["encoding"])}, which is unknown. Try "cp1252".') from error


def idle_keys(study: Mapping[str, Any]) -> list[Note]:
    """A warning that names the keys which no analysis in the file reads."""
    from_rows, source = "score" in study, ("data", "example", *READING, *SELECTING)
    readers = [
        ("design" in study, ("confidence", "seed")),
        ("design" in study and (study.get("method") != "reml" or study.get("negative") == "zero"), ("negative",)),
        (from_rows, (*source, *(("duplicates",) if study.get("groups") else CODING))),
        ("agreement" in study, (*source, "confidence", "seed", *set(CODING).difference(study.get("agreement", ())))),
        ("meta" in study, (*source, "confidence", "missing")),
        ("reproducibility" in study, ("seed",)),
    ]
    read = {key for is_present, keys in readers if is_present for key in keys}
    optional = (*source, *CODING, "negative", "confidence", "seed")
    idle = [f"{quote(key)} at the top" for key in optional if key in study and key not in read]
    if any(section.get("rates") and "coefficient" in section for section in study.get("diagnose", ())):
        idle.append('"coefficient" under [diagnose]')
    message = f"No analysis in the study file reads {join(idle, 'or', 20)}, so that has no effect."
    return [Note("unused_keys", message, warning=True)] if idle else []


def read_study(path: Path) -> dict[str, Any]:
    """The checked contents, in which each repeatable section is a list."""
    with reading(path):
        text = read_text(path)
        try:
            study = tomllib.loads(text)
        except RecursionError as error:
            raise DataError(limits.TOO_DEEP) from error
        except ValueError as error:
            raise DataError(
                f"It is not valid TOML: {error}. Text needs straight quotes, and a Windows path single ones."
            ) from error
        limits.check_nesting(study)
        if "version" in study and study["version"] != STUDY_FILE_VERSION:
            raise DataError(
                f"Its version is {study['version']!r}, and this gtheory reads version = {STUDY_FILE_VERSION}."
            )
        _check_keys({key: value for key, value in study.items() if key not in SECTIONS}, TOP, "at the top")
        if "version" not in study:
            raise DataError(f"It must begin with version = {STUDY_FILE_VERSION}.")
        for name in SECTIONS.keys() & study.keys():
            sections = study[name] if isinstance(study[name], list) and name in REPEATABLE else [study[name]]
            for section in sections:
                if not isinstance(section, dict):
                    raise DataError(f"{quote(name)} must be a section, headed [{name}].")
                _check_keys(section, SECTIONS[name], f"under [{name}]")
                if absent := [key for key in _REQUIRED.get(name, ()) if key not in section]:
                    raise DataError(f"[{name}] needs {quoted(absent)}.")
                if name == "diagnose" and ("object" in section) == section.get("rates", False):
                    raise DataError(
                        '[diagnose] needs either "object", or rates = true where the scores are agreement rates.'
                    )
            study[name] = sections if name in REPEATABLE else sections[0]
        if study.get("confidence") == "none":
            study["confidence"] = None
        _check_sources(study)
        _check_values(study)
    return study
