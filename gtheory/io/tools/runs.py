"""Runs of an evaluation, whichever tool logged them, as one table of scores."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from gtheory.core.errors import DataError, Note
from gtheory.core.wording import count, join, quote, quoted
from gtheory.io.table import Table

IDS = ("model", "task", "sample", "epoch", "scorer")
_NOT_A_SETTING = re.compile(r"seed|key$|token$|secret|password|header|url|connections|retries|timeout|batch|device")
_SHORT = 30  # characters of a setting that is shown in a name
_ROUNDING = 1e-6  # within which a mean equals the tool's own

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Attempt:
    """One try at one sample."""

    sample: str
    epoch: int
    content: str  # the digest of what was asked
    scores: Mapping[str, float | None]  # by scorer; None where its value is no number
    has_failed: bool = False
    cluster: str = ""  # of samples that go together, such as the questions on one passage


@dataclass(frozen=True)
class Run:
    """One model's attempts at one task."""

    file: str
    model: str
    task: str
    attempts: Sequence[Attempt]
    identity: str  # shared by a run, its retries and its copies
    started: str = ""
    planned: int = 0  # attempts, if the log says
    model_settings: Settings = field(default_factory=dict)
    task_settings: Settings = field(default_factory=dict)
    means: Mapping[str, float] = field(default_factory=dict)  # by scorer, as the tool reported them
    notes: tuple[Note, ...] = ()


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def _newest(runs: Sequence[Run]) -> tuple[list[Run], list[Note]]:
    """Keep the last of a run's retries and copies, which repeat its finished samples."""
    ordered = sorted(runs, key=lambda run: (run.started, sum(len(attempt.scores) for attempt in run.attempts)))
    kept = {run.identity: run for run in ordered}
    older = [run.file for run in ordered if kept[run.identity] is not run]
    message = f"Left out {quoted(older)}: a retry or a copy of the same run was read."
    return list(kept.values()), [Note("log_superseded", message, warning=True)] if older else []


def _shown(value: object) -> str:
    return str(value) if len(str(value)) <= _SHORT else digest(value)


def _names(named: Sequence[tuple[str, Settings]], groups: Sequence[object]) -> list[str]:
    """Add to each name the settings that differ among the runs of that name within one group."""
    first: dict[object, Settings] = {}
    differing: dict[str, set[str]] = defaultdict(set)
    for (name, settings), group in zip(named, groups, strict=True):
        other = first.setdefault((name, group), settings)
        keys = [key for key in {*settings, *other} if not _NOT_A_SETTING.search(key.lower())]
        differing[name].update(key for key in keys if settings.get(key) != other.get(key))
    names = []
    for name, settings in named:
        own = [f"{key}={_shown(settings[key])}" for key in sorted(differing[name]) if key in settings]
        names.append(f"{name} ({' '.join(own)})" if own else name)
    return names


def _told_apart(runs: Sequence[Run]) -> list[Run]:
    """Rename the tasks and the models that were run with several settings, so that they are never pooled."""
    tasks = _names([(run.task, run.task_settings) for run in runs], [None] * len(runs))
    models = _names([(run.model, run.model_settings) for run in runs], tasks)
    return [replace(run, model=model, task=task) for run, model, task in zip(runs, models, tasks, strict=True)]


def _counted(runs: Sequence[Run], code: str, text: str, number: Callable[[Run], int]) -> list[Note]:
    """Warn of the attempts of one kind, with each model's number of them."""
    numbers: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    for run in runs:
        numbers[run.model] += number(run)
        totals[run.model] += max(run.planned, len(run.attempts))
    told = [f"{number:,} of {totals[model]:,} for {quote(model)}" for model, number in numbers.most_common() if number]
    return [Note(code, text.format(join(told, most=10)), warning=True)] if told else []


def _scorers(run: Run) -> set[str]:
    return {name for attempt in run.attempts for name, score in attempt.scores.items() if score is not None}


def _unscored(run: Run) -> int:
    """Count the attempts that ran to the end, but lack a number from one of the run's scorers."""
    scorers = _scorers(run)
    finished = [attempt.scores for attempt in run.attempts if not attempt.has_failed]
    return sum(not scorers or any(scores.get(name) is None for name in scorers) for scores in finished)


def _losses(runs: Sequence[Run]) -> list[Note]:
    """Count what has no score."""

    def failed(run: Run, is_scored: bool) -> int:
        return sum(attempt.has_failed and bool(attempt.scores) == is_scored for attempt in run.attempts)

    left_out = "They are left out, and not scored as 0. If they were the hard ones, the mean is too high."
    notes = _counted(runs, "log_failed", f"Samples that failed: {{}}. {left_out}", lambda run: failed(run, False))
    text = "Samples that failed, but keep the score that the log gives them: {}."
    notes += _counted(runs, "log_failed_scored", text, lambda run: failed(run, True))
    notes += _counted(runs, "log_unscored", f"Samples that a scorer gave no number: {{}}. {left_out}", _unscored)
    text = "Samples that were planned but are not in the logs: {}. The scores are those of the rest."
    notes += _counted(runs, "log_unfinished", text, lambda run: max(run.planned - len(run.attempts), 0))
    unread = {name for run in runs for name in {n for one in run.attempts for n in one.scores} - _scorers(run)}
    if unread:
        message = f"Not read, as there is no number for each sample to take the mean of: {quoted(sorted(unread))}."
        notes.append(Note("log_no_numbers", message, warning=True))
    return notes


def _rows(run: Run) -> pd.DataFrame:
    rows = [
        (run.model, run.task, attempt.sample, attempt.epoch, scorer, score, run.file, attempt.content, attempt.cluster)
        for attempt in run.attempts
        for scorer, score in attempt.scores.items()
        if score is not None
    ]
    return pd.DataFrame(rows, columns=[*IDS, "score", "file", "content", "cluster"])


def _unlike_header(runs: Sequence[Run], frames: Sequence[pd.DataFrame]) -> list[Note]:
    """Warn where the tool's own figure is not the mean of the samples."""
    told = []
    for run, frame in zip(runs, frames, strict=True):
        means = frame.groupby(["scorer", "sample"])["score"].mean().groupby("scorer").mean()
        for scorer, mean in means.items():
            if abs(run.means.get(scorer, mean) - mean) > _ROUNDING:
                told.append(f"{run.means[scorer]:.4g} against {mean:.4g} for {quote(scorer)} in {quote(run.file)}")
    message = (
        f"The tool's own figure is not the mean of the samples that were read: {join(told, most=3)}. It may "
        "combine epochs in another way, such as the best of several, or count samples that have no score here."
    )
    return [Note("log_header", message, warning=True)] if told else []


def _matched(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    """Name a task's samples by their content where one id stands for several, as after shuffling."""
    contents = frame.groupby(["task", "sample"])["content"].transform("nunique")
    tasks = frame.loc[contents > 1, "task"].unique()
    if not len(tasks):
        return frame, []
    sharing = frame.groupby(["file", "task", "content"])["sample"].transform("nunique")
    names = frame["content"].where(sharing == 1, frame["content"] + "/" + frame["sample"])
    message = (
        f"In {quoted(tasks)}, one id stands for different samples in different logs, as after shuffling. "
        "The samples were matched by what they ask."
    )
    samples = names.where(frame["task"].isin(tasks), frame["sample"])
    return frame.assign(sample=samples), [Note("log_matched", message, warning=True)]


def _numbered_on(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    """Number the epochs on through the logs that repeat one model's samples."""
    repeated = frame.loc[frame.duplicated(list(IDS)), "file"].unique()
    if not len(repeated):
        return frame, []
    epochs = frame.groupby(["model", "task", "sample", "scorer"]).cumcount() + 1
    message = f"Read as further epochs, since an earlier log has the same model and samples: {quoted(repeated)}."
    return frame.assign(epoch=epochs), [Note("log_repeats", message, warning=True)]


def _with_clusters(frame: pd.DataFrame) -> pd.DataFrame:
    """Give a sample its cluster in every log, and one of its own if it has none. Drop clusters that join nothing."""
    samples = frame[frame["cluster"] != ""].drop_duplicates(["task", "sample"])
    if not samples.duplicated(["task", "cluster"]).any():
        return frame.drop(columns="cluster")
    known = frame["cluster"].mask(frame["cluster"] == "").groupby([frame["task"], frame["sample"]]).transform("first")
    return frame.assign(cluster=known.fillna("sample " + frame["sample"]))


def score_table(runs: Sequence[Run]) -> Table:
    """Make a row of each score, with notes on all that has none."""
    runs, notes = _newest(runs)
    runs = _told_apart(runs)
    notes += dict.fromkeys(note for run in runs for note in run.notes)
    notes += _losses(runs)
    scored = [run for run in runs if _scorers(run)]
    if not scored:
        samples = count(sum(len(run.attempts) for run in runs), "sample")
        raise DataError(
            f"There are no scores in {quoted([run.file for run in runs])}, among {samples}. "
            "Log the samples and score them first, as `inspect score` does."
            + "".join(f" {note}" for note in notes if note.code in ("log_failed", "log_no_numbers"))
        )
    frames = [_rows(run) for run in scored]
    notes += _unlike_header(scored, frames)
    frame, matched = _matched(pd.concat(frames, ignore_index=True))
    frame, repeats = _numbered_on(frame)
    frame = _with_clusters(frame).drop(columns="content").set_axis(range(1, len(frame) + 1))
    ids = (*IDS, "cluster") if "cluster" in frame else IDS
    return Table(frame, (*notes, *matched, *repeats), ids=ids, is_numbered=False)
