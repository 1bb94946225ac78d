"""The reading that a study file states. Nothing is guessed, so its paragraph says just what was run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from gtheory.analyses.catalogue import ANALYSES
from gtheory.analyses.groups import each
from gtheory.core import arguments
from gtheory.core.errors import Note
from gtheory.core.wording import quoted
from gtheory.design.design import Design
from gtheory.design.roles import noun_of, part_of
from gtheory.io.files import Source, loaded
from gtheory.reading.reading import ColumnRole, Form, Reading
from gtheory.reports.runner import Run
from gtheory.reports.study import ON_DATA, READING, REPEATABLE, Study, first_section, has_data

_OF_LABELS = ("agreement", "labels", "judges")
_OWN_FORMS: dict[str, Form] = {
    "spans": "spans",
    "check": "tagged corpus",
    "meta": "rates",
    "transcripts": "transcripts",
}


def _names(section: Mapping[str, Any], *keys: str) -> tuple[str, ...]:
    """The names under the first of these keys that a section has."""
    return next((tuple(arguments.names(section[key])) for key in keys if key in section), ())


def texts_in(value: Any) -> Iterator[str]:
    """Every key and text in a study, at any depth."""
    if isinstance(value, Mapping):
        yield from texts_in([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for part in value:
            yield from texts_in(part)
    elif isinstance(value, str):
        yield from (value, *map(str.strip, value.split(",")))


def _form(study: Study) -> Form:
    if study.get("total"):
        return "rubric"
    if first_section(study, "diagnose").get("rates") and not study.get("groups"):
        return "rates"
    if "tool" in study:
        return "export"
    if study.get("layout") in ("counts", "confusion"):
        return "counts"
    return "wide ratings" if "wide" in study else "long ratings"


def _of_design(run: Run) -> dict[str, Any]:
    """The fields of a reading that a G-study of the data's own rows gives."""
    study = run.study
    facets = Design(study["design"]).facets
    measured = first_section(study, "diagnose", "dstudy", *REPEATABLE)  # of which the report speaks first
    coders = [facet for facet in facets if part_of(facet) == "coder"]
    fields = {key: _names(measured, key) for key in ("object", "within", "fixed")}
    return fields | {
        "design": study["design"],
        "score": tuple(arguments.listed(study["score"])),
        "coder": first_section(study, *_OF_LABELS).get("coder", next(iter(coders), None)),
        "by": study.get("by", study.get("variable")),
        "is_label": not run.is_multivariate and each(run.result("gstudy"))[0]._fit.kind.is_categorical,
    }


def _of_section(run: Run, name: str) -> dict[str, Any]:
    """The fields of a reading that an analysis with no design gives."""
    section = {"doc": "doc", "coder": "coder", "label": "label"} if name == "spans" else {}
    section |= run.study[name]
    fields = {
        "score": _names(section, "label", "rate", "events", "text"),
        "item": _names(section, "item", "doc", "study"),
        "coder": section.get("coder"),
        "options": section,
    }
    return fields | {"is_label": name != "agreement" or run.result(name).scale in ("nominal", "multilabel")}


def stated_reading(run: Run) -> Reading | None:
    """The reading of a study that has been run. None where it analyses no rows, or none in a way that this covers."""
    study = run.study
    if not has_data(study):
        return None
    values = {key: study[key] for key in ON_DATA if key in study}
    name = next((name for name in ("agreement", *_OWN_FORMS) if name in study), None)
    if ("gstudy", 1) in run.made and "score" in study and not study.get("groups"):
        form = _form(study)
        fields = _of_design(run)
    elif name:
        form = _OWN_FORMS.get(name) or _form(study)
        fields = _of_section(run, name)
        values |= {key: value for key, value in study[name].items() if key in ON_DATA}
    else:
        return None
    layout = {key: study[key] for key in READING if key in study}
    source = run.data
    assert isinstance(source, Source)  # a study file names its files
    table = loaded(replace(source, spans=True) if form == "spans" else source)
    fields["score"] = tuple(column for column in fields["score"] if table.find(column) is not None)
    facets = Design(study["design"]).facets if "design" in fields else (*fields["item"], fields["coder"])
    nouns = {facet: noun_of(facet) for facet in facets if facet} | study.get("nouns", {})

    named = {*nouns, *(Design(study["design"]).facets if form == "transcripts" and "design" in study else ())}
    named |= {*texts_in([study.get(key) for key in ("score", "by", "variable", "where", "exclude", *ANALYSES)])}
    used = {table.find(text) for text in named}
    is_listed = form not in ("spans", "tagged corpus")  # whose columns have default names
    unused = [str(column) for column in table.frame if is_listed and column not in used]
    columns = tuple(ColumnRole(column, "unused", "The study file does not name it.") for column in unused)
    if len(fields["score"]) > 1:
        several = f"The scores are in {quoted(fields['score'])}; the count and the row are those of the first."
        fields["choices"] = (Note("several_scores", several),)
    return Reading(form, table, columns, layout, values, nouns=nouns, **fields)
