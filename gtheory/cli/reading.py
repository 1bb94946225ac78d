"""From the reading of a file to the flags that a command was not given."""

from typing import Any

from gtheory.analyses.inspect.commands import own_terms, suited_command
from gtheory.cli.flags import Given
from gtheory.cli.study import has_gstudy, keys_of
from gtheory.core.questions import Answer, Question, merged
from gtheory.core.wording import quote
from gtheory.design.design import Design
from gtheory.design.roles import role
from gtheory.io.files import load_table
from gtheory.io.table import as_text, encode
from gtheory.reading.reading import Reading
from gtheory.reading.subjects import is_scored

_LABELS = ("item", "coder", "label")
_SCORES = ("design", "score")
_OBJECT = (*_SCORES, "object")
# The flags that say which column is which. A command that has them all does without a reading.
ROLES = {
    **dict.fromkeys(["agreement", "labels", "reproducibility"], _LABELS),
    **dict.fromkeys(["gstudy", "mgstudy"], _SCORES),
    **dict.fromkeys(["diagnose", "dstudy", "plan", "compare", "scores"], _OBJECT),
    "means": _SCORES,
    "judges": (*_LABELS, "candidates"),
    "check": ("token", "label", "sentence"),
    "spans": ("doc", "coder", "start", "end", "label"),
    "transcripts": ("item", "coder", "text"),
    "meta": ("n", "rate"),
}
# Flags that do in place of one.
_STAND_INS = {"object": ("rates", "margin"), "rate": ("events",), "score": ("wide", "tool")}
_FOR_ONE_VARIABLE = ("method", "drop", "empty", "within", "by")
_OWN_FORMS = ("spans", "check", "transcripts")  # commands whose data suit no other


def absent_roles(command: str, given: Given) -> list[str]:
    """Return the flags on the columns that a command needs and lacks."""
    present = {*given, *(name for name, others in _STAND_INS.items() if given.keys() & others)}
    if given.get("layout") in ("counts", "confusion"):
        present.add("score")
    return [name for name in ROLES.get(command, ()) if name not in present]


def settled_by(command: str, given: Given) -> dict[str, Any]:
    """Return what a command's flags settle, in the keywords of `report`."""
    settled = dict(given)
    if command == "report" or has_gstudy(command):
        settled.pop("label", None)  # one of the classes, and not a column
        if "variable" in settled:
            settled["by"] = settled.pop("variable")
    else:
        settled.pop("method", None)  # not the G-study's
        if "label" in settled:
            settled["score"] = settled["label"]
    for name in ("score", "by"):
        if isinstance(settled.get(name), list) and len(settled[name]) == 1:
            settled[name] = settled[name][0]
    if isinstance(settled.get("by"), list):  # several columns only group the items
        del settled["by"]
    return settled


def flags_from(command: str, reading: Reading, given: Given, is_multivariate: bool) -> Given:
    """Return the flags that tell a command what the reading does. `given` are those that it has."""
    roles = {
        "design": reading.design,
        "item": reading.item,
        "coder": reading.coder,
        "score": reading.score[0] if len(reading.score) == 1 else reading.score,
        "by": reading.by,
        "object": reading.object,
        "within": reading.within,
        "fixed": reading.fixed,
    }
    flags = own_terms(command, {**reading.layout, **roles, **reading.values})
    flags |= _own_flags(command, reading, given)
    if reading.candidates and command != "judges":  # models are left out of all but their own test
        flags = merged(flags, {"exclude": {reading.coder: reading.candidates}})
    if is_multivariate:
        flags = {name: value for name, value in flags.items() if name not in _FOR_ONE_VARIABLE}
    is_overall = "margin" in given and not _measures_scored(reading)
    if given.get("rates") or is_overall:
        flags.pop("object", None)
    taken = keys_of(command)
    return {name: value for name, value in flags.items() if name in taken and value not in (None, (), [], {})}


def _measures_scored(reading: Reading) -> bool:
    """Tell whether a reading measures systems or people, each with a score of its own, and not the material."""
    return any(is_scored(reading.nouns.get(facet, facet)) for facet in reading.object)


def _own_flags(command: str, reading: Reading, given: Given) -> Given:
    """Return the flags that only this command takes from a reading."""
    flags: Given = {}
    if command == reading.analysis or (command == "meta" and reading.form == "rates"):
        flags |= reading.options
    elif has_gstudy(command) and command != "mgstudy":
        flags |= {name: reading.options.get(name) for name in ("method", "drop", "size")}

    if command == "judges":
        flags["candidates"] = reading.candidates
    elif command == "means" and reading.analysis != "means":  # one model's results get their overall mean
        flags["facets"] = (reading.coder,) if reading.coder else reading.object
    elif command == "diagnose" and reading.form == "rates" and not reading.object:
        flags["rates"] = True
    elif command == "labels" and not (reading.is_label or reading.values.get("scale") or reading.values.get("order")):
        flags["scale"] = "interval"  # left to itself, it takes a few whole numbers for classes
    elif command == "agreement":
        measured = (*reading.object, *reading.within)
        repeats = [facet for facet in reading.item if facet not in measured]
        facets = Design(reading.design).facets if reading.design else ()
        others = [facet for facet in facets if facet not in measured]
        if reading.coder is None and len(others) == 1 and not reading.analysis:  # as in a test and its retest
            return flags | {"item": tuple(facet for facet in facets if facet in measured), "coder": others[0]}
        occasions = [facet for facet in repeats if role(facet) == "occasion"]
        flags["occasion"] = given.get("occasion", next(iter(occasions), None))
        flags["item"] = tuple(facet for facet in reading.item if facet != flags["occasion"])
    return flags


def suits(command: str, reading: Reading, flags: Given, is_multivariate: bool) -> bool:
    """Say whether a command can analyse data of this form, with these flags."""
    right = suited_command(reading)
    if reading.form is None:
        return False
    if reading.form == "preferences" and command == "plan":
        return "difference" in flags
    if command in _OWN_FORMS or right in _OWN_FORMS or reading.form == "preferences":
        return command == right
    if command == "mgstudy" and not (reading.by or is_multivariate):
        return False
    return not set(absent_roles(command, flags)) - {"candidates"}


def which_part(reading: Reading) -> list[Question]:
    """Ask which of several criteria is meant, for a command that takes one at a time."""
    if reading.by is None:
        return []
    table = load_table(reading.table, reading.values.get("where"), reading.values.get("exclude"))
    parts = [as_text(level) for level in encode(table.column(reading.by))[1]]
    if len(parts) < 2:
        return []
    answers = [Answer(f"you want {quote(part)}", {**reading.layout, "where": {reading.by: part}}) for part in parts]
    text = f"The column {quote(reading.by)} has {len(parts)} parts, and this command takes one at a time. Which?"
    return [Question("part", text, answers)]


def which_repeat(reading: Reading) -> list[Question]:
    """Ask which label counts where a coder gave several, for a command that takes one from each."""
    if reading.values.get("duplicates") != "replicates":
        return []
    ways = {"last": "the last counts", "first": "the first counts"}
    if not reading.is_label:
        ways = {"mean": "their mean counts", **ways}
    answers = [Answer(text, {"duplicates": way}) for way, text in ways.items()]
    text = "Some coders judged an item more than once, and this command takes one judgment from each. Which?"
    return [Question("repeats", text, answers)]


def is_taken(command: str, flags: Given) -> bool:
    """Say whether a command allows the value of each of these flags."""
    keys = keys_of(command)
    choices = {name: keys[name].option.kind.choices for name in flags if name in keys}
    return all(flags[name] in (None, *allowed) for name, allowed in choices.items() if allowed)
