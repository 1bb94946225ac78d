"""The logs of evaluations, which are benchmark results with known columns."""

from dataclasses import replace

import pandas as pd

from gtheory.core.errors import Note
from gtheory.core.questions import Answer, Question
from gtheory.core.wording import quote, quoted
from gtheory.design.lattice import Lattice
from gtheory.io.selection import select
from gtheory.reading.forms.sheet import Sheet
from gtheory.reading.reading import Reading

_ROLES = {
    "model": ("object", "The log names the model that was scored."),
    "task": ("facet", "Each task has samples of its own."),
    "cluster": ("facet", "The log groups the samples by it."),
    "sample": ("item", "The models were scored on it."),
    "scorer": ("facet", "Several scorers marked each answer."),
    "epoch": ("repeat", "It numbers the tries at one sample."),
    "score": ("score", "It says how well a model did."),
}
_PARENTS = {"cluster": ("task",), "sample": ("task", "cluster")}
_GRADER = "model_graded"  # how the names of Inspect's judges begin


def _headline_scorers(frame: pd.DataFrame) -> list[str]:
    """Each task's first scorer, since others may measure something else. Where that is a judge, all its judges."""
    chosen: list[str] = []
    for _, task in frame.groupby("task", sort=False):
        models = task.groupby("scorer", sort=False)["model"].nunique()
        names = list(models.index)
        first = models.idxmax()  # of those that scored the most models
        if first.startswith(_GRADER):
            chosen += [name for name in names if name.startswith(_GRADER)]
        elif not set(names) & set(chosen):
            chosen.append(first)
    return list(dict.fromkeys(chosen))


def _which_tasks(frame: pd.DataFrame) -> tuple[Question, ...]:
    """Ask for the tasks where they have different scorers, or share no model: one mean over them could mean nothing."""
    tasks = frame.groupby("task", sort=False)
    scorers = tasks["scorer"].agg(lambda names: quoted(sorted(set(names))))
    is_comparable = frame["model"].nunique() == 1 or tasks["model"].nunique().max() > 1
    if len(scorers) == 1 or (scorers.nunique() == 1 and is_comparable):
        return ()
    answers = [
        Answer(f"it is {quoted(alike)}, scored by {scorer}", {"where": {"task": list(alike)}})
        for scorer, alike in scorers.index.groupby(scorers).items()
    ]
    if not is_comparable:
        answers = [Answer(f"it is {quote(task)}", {"where": {"task": [task]}}) for task in scorers.index]
        return (Question("log_tasks", "No two models ran the same task. Which task is meant?", answers),)
    answers.append(Answer("their scores are on one scale, and may be pooled", {"where": {"task": list(scorers.index)}}))
    return (Question("log_tasks", "The tasks have different scorers. Which is meant?", answers),)


def as_logs(sheet: Sheet) -> Reading:
    conditions = {key: dict(sheet.given.get(key) or {}) for key in ("where", "exclude")}
    frame = select(sheet.table, conditions["where"], conditions["exclude"]).frame
    choices = []
    by = sheet.told("by")
    is_chosen = "scorer" in (*by, *map(sheet.table.find, conditions["where"]))
    scorers = _headline_scorers(frame)
    others = [name for name in frame["scorer"].unique() if name not in scorers]
    values: dict[str, object] = {}
    if others and not is_chosen:
        values["where"] = {**conditions["where"], "scorer": scorers}
        frame = frame[frame["scorer"].isin(scorers)]
        message = f"The scores are those of {quoted(scorers)}. To use {quoted(others)}, name it as scorer in `where`."
        choices.append(Note("log_scorer", message))

    varies = {
        "model": frame["model"].nunique() > 1,
        "task": frame["task"].nunique() > 1,
        "cluster": "cluster" in frame and frame["cluster"].nunique() > 1,
        "sample": True,
        "scorer": frame.groupby("task")["scorer"].nunique().max() > 1,
    }
    facets = [name for name in varies if varies[name] and name not in by]
    parents = {name: frozenset(_PARENTS.get(name, ())).intersection(facets) for name in facets}
    has_repeats = bool(frame.duplicated([*facets, *by]).any())
    if has_repeats:
        values["duplicates"] = "replicates"
    used = [*facets, "score", "epoch"] if has_repeats else [*facets, "score"]
    is_compared = "model" in facets
    reading = sheet.reading(
        "benchmark results",
        {name: _ROLES[name] for name in used},
        score=("score",),
        item=tuple(name for name in ("task", "sample") if name in facets),
        design=Lattice(parents).text(),
        object=("model",) if is_compared else ("sample",),
        analysis="compare" if is_compared else "means",
        options={"object": "model"} if is_compared else {},
    )
    if "task" in facets and not sheet.told("fixed"):
        message = (
            "The tasks are pooled, so one with more samples counts for more, and the results hold for these tasks "
            "only. To look at one, name it as task in `where`."
        )
        choices.append(Note("log_tasks", message))
        reading = replace(reading, fixed=("task",))
    is_settled = "task" in (*by, *map(sheet.table.find, conditions["where"]))
    questions = () if is_settled else _which_tasks(frame)
    return replace(reading, values={**reading.values, **values}, choices=tuple(choices), questions=questions)
