"""The two ways to a report: from a study file, or from the data alone."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from gtheory.analyses.dstudy.api import DStudy
from gtheory.analyses.gstudy.api import DesignText, Effects
from gtheory.analyses.inspect.commands import Input
from gtheory.analyses.read import BUNDLED
from gtheory.analyses.result import analysis
from gtheory.analyses.spans.api import Tolerance
from gtheory.analyses.transcripts.api import Ignore
from gtheory.core import arguments, options
from gtheory.core.descriptions import described
from gtheory.core.errors import DataError, GTheoryError, GTheoryWarning, Note
from gtheory.core.options import (
    Accept,
    Candidates,
    Column,
    Columns,
    Conditions,
    Confidence,
    CutScores,
    Duplicates,
    Empty,
    Facets,
    Grid,
    InputTable,
    Merges,
    Reverse,
    Scale,
    Seed,
    Share,
    Values,
)
from gtheory.core.questions import OpenQuestions
from gtheory.design.design import Design
from gtheory.io.files import Data, Source, as_source, load_table, loaded
from gtheory.io.paths import read_once
from gtheory.io.targets import check_apart, check_target, together
from gtheory.reading.detect import detect
from gtheory.reading.reading import Reading
from gtheory.reading.statement import statement
from gtheory.reports import anonymous, item_texts
from gtheory.reports.anonymous import Key
from gtheory.reports.draft import Draft, check_options, opening
from gtheory.reports.next_step import check_has_page, next_step
from gtheory.reports.periods import with_period
from gtheory.reports.result import Report, notes_of
from gtheory.reports.runner import Run
from gtheory.reports.stated import stated_reading
from gtheory.reports.study import FOR_SHARING, Study, has_data, sections_of, set_section
from gtheory.reports.study_file import files_of, located, read_study


@analysis
@read_once()
def report(
    data: Data,
    *,
    design: DesignText | None = None,
    score: Columns | None = None,
    item: Columns | None = None,
    coder: Column | None = None,
    coder_group: Column | None = None,
    object: Facets | None = None,
    by: Column | None = None,
    within: Facets | None = None,
    fixed: Facets | None = None,
    candidates: Candidates | None = None,
    period: Column | None = None,
    n: Grid | None = None,
    cut: CutScores | None = None,
    target: Share | None = None,
    cost: Annotated[Mapping[str, float], options.pairs("EFFECT=PRICE")] | None = None,
    where: Conditions | None = None,
    exclude: Conditions | None = None,
    scale: Scale | None = None,
    order: Values = None,
    missing: Values = (),
    merge: Merges | None = None,
    empty: Empty | None = None,
    duplicates: Duplicates | None = None,
    reverse: Reverse | None = None,
    accept: Accept = (),
    drop: Effects = (),
    method: Literal["anova", "reml"] | None = None,
    tolerance: Tolerance | None = None,
    lengths: InputTable | None = None,
    seen: InputTable | None = None,
    unit: Literal["word", "character", "phone"] | None = None,
    ignore: Ignore | None = None,
    confidence: Confidence | None = 0.95,
    seed: Seed = 0,
    title: Annotated[str, options.Kind("TEXT")] | None = None,
    anonymise: options.Switch = False,
) -> Report:
    """Say whether the labels can be used, what would help most, and what to buy.

    What is not given is read from the data, and the report says how.

    Args:
        data: A DataFrame, a path, several paths or a `Source`: a long or wide table, spans, or a tool's export.
        n: Judge the sizes that you will use, such as coder=1 for one coder on each item. By default, those in the data.
        cut: Judge passing and failing at one or several pass marks, on the scale of the mean score.
        target: The reliability, or the agreement between majorities, to plan for, such as 0.9.
        cost: Your prices, such as label=0.5,coder=100 for 0.5 a label and 100 to take on each coder.

    Coders and time:
        candidates: The coders who are models, to be tested against the others. Give none if all are people.
        coder_group: The column that puts the coders into groups, such as experts and crowd, to be compared.
        period: The column of batches or dates, to test whether agreement is slipping. In a tool's export it is called
            time.

    Columns:
        score: The column of labels or scores, or the columns of a rubric's criteria.

    What is measured:
        within: Compare objects only inside the groups of this facet, such as pupils within their school. Give none to
            compare them all together.
        fixed: Facets that stand only for themselves, such as the three tasks that every exam has. Give none to take
            every facet as a sample of more like it.

    For spans:
        tolerance: Count two edges as the same if they are this close, in the unit of the positions: seconds for ELAN
            and Praat.
        lengths: A table of doc and length, in the unit of the positions. The alphas need it to know how much was left
            unmarked.
        seen: A table of doc and coder that says who read what, so that a coder who marked nothing is counted too.

    For transcripts:
        unit: What is compared: each word, each character, or each phone of IPA. By default, what the texts suggest.
        ignore: Differences that should not count: case, punctuation or both.

    Output:
        title: The report's title. By default, the file's name.

    Estimation:
        method: How the variances are estimated: anova or reml. By default reml where each item has only a few of the
            coders.

    Returns:
        A `Report`. Printing it gives the first page, and `uses` and `advice` hold that page as tables.

    Example:
        >>> result = gt.report(gt.load_example("pilot"))
        >>> list(result.uses.columns)
        ['group', 'use', 'verdict', 'estimate', 'low', 'high', 'low_new', 'high_new']
    """
    given = _given(locals())
    for_sharing = {key: given.pop(key) for key in FOR_SHARING if key in given}
    data = as_source(data)
    source = Input.of(data, where, exclude)
    given = with_scores(data, given)
    reading = detect(data, given)
    if reading.questions:
        raise OpenQuestions(reading.questions)
    check_has_page(reading, source, given)
    check_options(reading, given)
    run = Run(opening(source, reading, given) | for_sharing, reading.table)
    draft = Draft(run, reading, [*reading.choices, *reading.own_notes])
    with warnings.catch_warnings(action="ignore", category=GTheoryWarning):  # the report raises each once
        draft.fill(given)
        made = _report_of(run, run.study)
    measured = {"object": list(reading.object) or None} if reading.design else {}
    reading_used = with_period(draft.reading, run.study.get("agreement", {}).get("period"))
    made = replace(
        made,
        notes=tuple(dict.fromkeys((*draft.notes, *made.notes))),
        _reading=statement(reading_used),
        _is_drafted=True,
        _choices=[note.message for note in draft.notes],
        _step=next_step(run, reading, source, given),
        _inputs={**made._inputs, **measured},
    )
    return _anonymised(made, run.study, reading_used, keeps_title=title is not None) if anonymise else made


def _anonymised(plain: Report, study: Study, reading: Reading, keeps_title: bool) -> Report:
    """Run a report's study again, on its data in code.

    The plain report comes first, since its questions and some of its warnings go by the real names.
    """
    key = Key.of(study, reading, [*plain._files(), *map(str, arguments.listed(study.get("data", [])))])
    coded = key.study(study) | ({} if keeps_title else {"title": key.title(study.get("title", "Report"))})
    run = Run(coded, key.table(coded))
    with warnings.catch_warnings(action="ignore", category=GTheoryWarning):
        made = _report_of(run, coded)
    said = {note.code for note in made.notes}
    notes = (*key.notes(note for note in plain.notes if note.code not in said), *made.notes, anonymous.note(coded))
    inputs = {name: value for name, value in plain._inputs.items() if name == "object"} | anonymous.inputs(coded)
    return replace(
        made,
        notes=notes,
        _reading=statement(key.reading(reading, load_table(run.data))) if reading.form else "",
        _is_drafted=plain._is_drafted,
        _inputs=inputs,
        _paths=plain._paths,
        _parts=[anonymous.without_text(part) for part in made._parts],
        _key=key.frame(),
        _plain=plain,
    )


def with_scores(data: Source, given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords, with any `score` as the one column that it names or, for several, as the layout of a rubric."""
    if "score" not in given:
        return dict(given)
    others = {name: value for name, value in given.items() if name != "score"}
    names = arguments.names(given["score"])
    heading = ",".join(names)
    if len(names) == 1 or loaded(data).find(heading) is not None:  # only the data can tell a comma from a list
        return others | {"score": heading}
    if "by" in given or data.wide or data.layout:
        raise GTheoryError("Several columns in `score` are a rubric's criteria. Leave out `by`, `wide` and `layout`.")
    table = loaded(data)
    criteria = [table.column(name).name for name in names]
    layout = {"wide": "criterion", "keep": [str(name) for name in table.frame if name not in criteria]}
    is_apart = "design" in given and "criterion" not in Design(given["design"]).facets
    return others | layout | ({"by": "criterion"} if is_apart else {})


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    """The options of `report` that the caller set."""
    given = {}
    for name, option in options.options_of(report).items():
        value = values[name]
        is_default = type(value) is type(option.default) and value == option.default
        if not is_default:
            given[name] = str(value) if name == "design" else value
    return given


@described
def run_study(
    path: str | os.PathLike[str] | None = None,
    *,
    example: arguments.Demo | None = None,
    protect: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    title: str | None = None,
    anonymise: bool = False,
) -> Report:
    """Carry out a study file, as one report.

    Args:
        path: The study file.
        example: In place of a path, the name of a bundled study.
        protect: A file that no sheet may be written to, such as the one that the report is for.

    Output:
        overwrite: Let the study's sheets replace files that would otherwise be kept. Never an input.
        title: The report's title, in place of the study file's.

    Returns:
        A `Report` with the tables of every analysis that the file asks for.

    Example:
        >>> result = gt.run_study(example="shriberg_lof_published")
        >>> round(result.to_dict()["results"]["components"][0]["percent"], 1)
        25.7
    """
    if path is not None and example is not None:
        raise GTheoryError("Give `path` or `example`, not both.")
    if path is None:
        path = BUNDLED / f"{arguments.choice('example', example, arguments.DEMOS)}.toml"
    keys = {key: value for key, value in (("title", title), ("anonymise", anonymise)) if value}
    return carry_out(arguments.path(path), keys, protect, overwrite)


@read_once()
def carry_out(
    path: Path, answers: Mapping[str, Any], protect: str | os.PathLike[str] | None = None, overwrite: bool = False
) -> Report:
    """Carry out a study file. `answers` are keys for its top, which settle the questions that it left open."""
    study = read_study(path) | dict(answers)
    try:
        run = Run(located(study, path.parent))
        inputs, sheets = files_of(run.study)
        check_apart(protect, *sheets)
        for sheet in sheets:
            check_target(sheet, [path, *inputs])
        if sheets and run.top(["overwrite"]).get("overwrite"):
            overwrite = True
        with together(overwrite):
            made = _report_of(run, study, path)
            reading = stated_reading(run)
            made = replace(made, _reading=statement(reading)) if reading else made
            if not (study.get("anonymise") and has_data(study)):
                return made
            reading = reading or Reading(None, load_table(run.data))
            return _anonymised(made, run.study, reading, keeps_title="title" in answers)
    except OpenQuestions:
        raise
    except GTheoryError as error:
        raise DataError(f"{path}: {error}") from error


def _total(run: Run) -> DStudy:
    """The reliability of the sum over the values of `by`, as the composite of a multivariate G-study."""
    diagnoses = sections_of(run.study, "diagnose")
    if "by" not in run.study or not diagnoses:
        raise GTheoryError('It needs "by" and a [diagnose] section.')
    study = {key: value for key, value in run.study.items() if key != "by"}
    study["variable"] = run.study["by"]
    study["score"] = [run.study["score"]]
    set_section(
        study, "dstudy", {key: diagnoses[0][key] for key in diagnoses[0].keys() & {"object", "fixed", "within", "n"}}
    )
    total: DStudy = Run(study, run.data).result("dstudy")
    return total


def _report_of(run: Run, study: Study, study_file: Path | None = None) -> Report:
    """Run all of a study, and gather the results. `study` is as it was written, with its paths unchanged."""
    parts = run.parts()
    notes = notes_of(parts)
    idle = run.idle_notes()
    total = None
    if study.get("total"):
        try:
            total = _total(run)
        except GTheoryError as error:
            idle.append(Note("left_out", f"The report has no total. {error}", warning=True))
    paths = [str(study_file.absolute())] if study_file else []
    if has_data(study):
        paths += map(str, arguments.listed(run.data.source) if isinstance(run.data, Source) else run.data.paths)
    for part in parts:
        paths += part.result._paths
    title = study["title"] if "title" in study else Path(paths[0]).stem
    folder = study_file.parent if study_file else Path()
    report = Report((*idle, *notes), title, parts, study, folder, _inputs=study, _paths=tuple(paths), _total=total)
    return replace(report, _texts=item_texts.of_run(run, parts))
