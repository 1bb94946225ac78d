"""The command to run after a report, or in its place."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gtheory.analyses.groups import each
from gtheory.analyses.inspect.commands import Input, own_terms, spell
from gtheory.core import arguments
from gtheory.core.errors import DataError
from gtheory.core.wording import join, plural
from gtheory.reading.reading import Reading
from gtheory.reading.statement import noun, summary
from gtheory.render.document import Block, Command, Paragraph
from gtheory.reports.runner import Run

_STEPS = {  # by command: the file to suggest, and the sentence that introduces it
    "labels": ("final", "To save the likeliest label of each {one}, with how sure it is:"),
    "scores": ("scores", "To save each {one}'s score, with its margin of error:"),
    "compare": ("differences", "To save the differences between {several}:"),
    "transcripts": ("final", "To save an agreed transcript of each item:"),
    "spans": ("final", "To save the likeliest spans, with how sure each is:"),
}


def _own_flags(name: str, source: Input, given: Mapping[str, Any]) -> dict[str, Any]:
    """What the caller said of the file. The command works out the rest as the report did."""
    said = {key: value for key, value in {**source.options, **given}.items() if value is not None}
    return own_terms(name, said)


def check_has_page(reading: Reading, source: Input, given: Mapping[str, Any]) -> None:
    """Stop where no form explains the file, or where its form has no report."""
    reasons = [note.message for note in reading.own_notes]
    if reading.form is None:
        advice = "Name the columns with `design` and `score`, or say how the table is laid out with `wide` or `layout`."
        sentences = ["The file has none of the forms that gtheory knows.", *(reasons or [advice])]
        raise DataError(" ".join([*sentences, "`gtheory inspect` lists the columns."]))
    if reading.design:
        return
    if reading.analysis == "meta":
        command = spell(reading.analysis, source.files, _own_flags(reading.analysis, source, given))
        raise DataError(f"{summary(reading)} A report has no page for these. To pool the studies:\n    {command}")
    if reading.analysis is None and (reading.form == "rates" or not reading.score):
        raise DataError(" ".join([summary(reading), "A report has no page for these.", *reasons]))


def _next_analysis(run: Run, reading: Reading) -> str | None:
    if reading.analysis in ("spans", "transcripts"):
        return reading.analysis
    if not (reading.design and reading.object):
        return None
    if "diagnose" not in run.study:  # an evaluation
        return "compare" if "compare" in run.study else None
    if not reading.is_label:
        return "compare" if "compare" in run.study else "scores"
    fit = each(run.result("gstudy"))[0]._fit
    others = {*fit.lattice.facets} - fit.lattice.closure(reading.object)
    return "labels" if "agreement" in run.study and len(others) <= 1 and fit.kind.is_one_class else None


def _free_file(stem: str, inputs: Sequence[str]) -> str:
    """A name for a CSV file that is neither an input's nor that of a file in the working folder."""
    taken = {Path(file).name.lower() for file in inputs}
    names = (f"{stem}{number or ''}.csv" for number in itertools.count())
    return next(name for name in names if name not in taken and not Path(name).exists())


def next_step(run: Run, reading: Reading, source: Input, given: Mapping[str, Any]) -> list[Block]:
    """A sentence, and the command that takes the job to its end. Nothing where there is none to offer."""
    name = _next_analysis(run, reading)
    if name is None or not source.files or "-" in source.files:
        return []
    flags = _own_flags(name, source, given)
    if name == "spans":
        flags = {key: value for key, value in flags.items() if key not in ("lengths", "seen")}
        flags |= {key: given[key] for key in ("lengths", "seen") if isinstance(given.get(key), str | Path)}
        flags |= {"doc": reading.options.get("doc")} if "item" in given and "doc" in reading.options else {}
        flags["table"] = "final"
    if name == "transcripts":
        flags |= {"text": given["score"]} if "score" in given else {}
        flags["table"] = "final"
    if name == "labels" and given.keys() & {"design", "object"}:  # it has neither, and is told the columns instead
        flags |= run.study["agreement"]
        flags["item"] = arguments.listed(flags["item"])
    if reading.candidates:
        flags["exclude"] = run.study["exclude"]
    stem, sentence = _STEPS[name]
    flags["output"] = _free_file(stem, source.files)
    one = join(noun(reading, facet) for facet in reading.object)
    if reading.form == "preferences":
        one = "system"
    return [Paragraph(sentence.format(one=one, several=plural(one))), Command(spell(name, source.files, flags))]
