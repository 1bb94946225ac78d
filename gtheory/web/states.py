"""A state is some files and the choices made about them. It never changes, and it has an address of its own.

So Back, reload and a second tab need nothing more: each shows the state that its address names.
"""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gtheory.core import progress
from gtheory.core.questions import OpenQuestions, Question
from gtheory.reports.api import carry_out, report
from gtheory.reports.result import Report
from gtheory.reports.study import source_of
from gtheory.web.choices import Choice, for_report, keywords
from gtheory.web.preview import Preview, preview
from gtheory.web.tasks import Task
from gtheory.web.uploads import Upload
from gtheory.web.what_if import with_changes_stated

_KEPT_REPORTS = 8  # an older one is computed again when it is asked for
# Held while a report is computed or drawn, as matplotlib's settings and the limits on threads are the whole process's.
ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class State:
    id: str
    upload: Upload
    choices: tuple[Choice, ...]


@dataclass(frozen=True)
class Outcome:
    report: Report
    html: str


def _report_of(state: State) -> Report:
    upload = state.upload
    if upload.study_file:
        study = upload.study(upload.study_file)
        study.pop("title", None)  # among the answers it would count as typed just now, and would not be anonymised
        return carry_out(upload.study_file, keywords([Choice("answer", "", "", study), *state.choices]))
    options = keywords(state.choices)
    made: Report = report(source_of(list(map(str, upload.paths)), options), **for_report(options))
    return with_changes_stated(made, state.choices)


class States:
    """All the states since the page was started, and the work that has been done for them."""

    def __init__(self, root: Path) -> None:
        self.root = root  # where uploads are kept
        self._states: dict[str, State] = {}
        self._previews: dict[str, Task[Preview]] = {}
        self._reports: dict[str, Task[Outcome]] = {}  # the one last asked for comes last
        self._doubts: dict[str, Sequence[Question]] = {}  # questions that only the analysis raised
        self._lock = threading.Lock()

    def get(self, id: str) -> State | None:
        return self._states.get(id)

    def of(self, upload: Upload, choices: Sequence[Choice] = ()) -> State:
        id = hashlib.sha256(ascii((upload, tuple(choices))).encode()).hexdigest()[:16]
        return self._states.setdefault(id, State(id, upload, tuple(choices)))

    def without_what_if(self, state: State) -> State:
        return self.of(state.upload, [choice for choice in state.choices if choice.kind != "what_if"])

    def preview(self, state: State) -> Task[Preview]:
        with self._lock:
            if state.id not in self._previews:
                self._previews[state.id] = Task("Reading the data", lambda: preview(state.upload, state.choices))
            return self._previews[state.id]

    def report(self, state: State) -> Task[Outcome]:
        with self._lock:
            task = self._reports.pop(state.id, None) or Task("Waiting for other work", lambda: self._outcome(state))
            self._reports[state.id] = task
            for id in list(self._reports)[:-_KEPT_REPORTS]:
                if self._reports[id].is_done():
                    del self._reports[id]
            return task

    def _outcome(self, state: State) -> Outcome:
        with ONE_AT_A_TIME:
            progress.announce("Analysing the data")
            try:
                made = _report_of(state)
            except OpenQuestions as stop:
                self._doubts[state.id] = stop.questions
                raise
            progress.announce("Drawing the report")
            return Outcome(made, made.render("html"))

    def questions(self, state: State) -> Sequence[Question]:
        """The questions that are known to be open."""
        read = self.preview(state).result
        return (read.questions if read else ()) or self._doubts.get(state.id, ())

    def running(self, state: State) -> Task | None:
        """Any work that a state's pages are waiting for."""
        ids = (state.id, self.without_what_if(state).id)
        tasks = (kept.get(id) for kept in (self._previews, self._reports) for id in ids)
        return next((task for task in tasks if task and not task.is_done()), None)
