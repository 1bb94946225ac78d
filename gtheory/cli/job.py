"""A command as the user typed it, which can be run again with the answers to its questions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import click

import gtheory as gt
from gtheory.analyses.inspect.commands import flag_words, line, own_terms, spell, suited_command
from gtheory.cli.asking import Answers
from gtheory.cli.carried import Carried, carried_to
from gtheory.cli.flags import Given, data_files, spelled
from gtheory.cli.reading import ROLES, absent_roles, flags_from, is_taken, settled_by, suits, which_part, which_repeat
from gtheory.cli.study import check_flags, is_saved, is_simulation, run_command, score_columns
from gtheory.cli.terminal import Redirect
from gtheory.cli.ticker import say
from gtheory.core.errors import DataError, GTheoryError
from gtheory.core.options import options_of
from gtheory.core.questions import Answer, OpenQuestions, Question, merged
from gtheory.io.files import Source, loaded
from gtheory.reading.detect import detect
from gtheory.reading.reading import Reading
from gtheory.reports.api import carry_out, with_scores
from gtheory.reports.study import ANSWERS, LAYOUT, source_of
from gtheory.reports.study_file import read_study

_ONE_PART = ("labels", "judges", "reproducibility")  # commands that cannot analyse several criteria apart


def _source(given: Given) -> Source:
    return source_of(data_files(given), given)


@dataclass
class DataJob:
    """A command that takes DATA. Answers are keywords of `report` or of `read`."""

    command: str
    typed: Given
    words: Sequence[str]  # those after the command's name
    _readings: dict[str, Reading] = field(default_factory=dict)

    @cached_property
    def _carried(self) -> Carried:
        return carried_to(self.command, list(self.typed.get("data", ())))

    @cached_property
    def given(self) -> Given:
        """The flags that were typed, over those of a study file."""
        flags = self._carried.flags
        given = flags | self.typed
        if flags:
            del given["data"]
        if "object" in self.typed and "rates" not in self.typed:
            given.pop("rates", None)
        return given | {name: flags[name] for name in ("data",) if name in flags}

    def _own(self, answers: Answers) -> Given:
        return dict(answers) if self.command == "report" else own_terms(self.command, answers)

    def _with(self, answers: Answers) -> Given:
        """Return the given flags with those of the answers. An answer of None takes a flag away."""
        flags = merged(self.given, self._own(answers))
        return {name: value for name, value in flags.items() if value is not None or name not in answers}

    def _is_complete(self, given: Given) -> bool:
        """Say whether these flags leave nothing to work out."""
        if self.command == "report":
            return False
        if self._carried.top or is_simulation(self.command, given) or is_saved(self.command, given):
            return True
        absent = absent_roles(self.command, given)
        if self.command == "spans" and absent:  # its columns have default names
            with suppress(GTheoryError):
                table = loaded(_source(given | {"spans": True}))
                return all(table.find(name) is not None for name in absent)
        return not absent

    @cached_property
    def _needs_reading(self) -> bool:
        return not self._is_complete(self.given)

    def _reading(self, answers: Answers) -> Reading:
        if repr(answers) not in self._readings:
            self._readings[repr(answers)] = self._detect(answers)
        return self._readings[repr(answers)]

    def _detect(self, answers: Answers) -> Reading:
        source = _source(self._with(answers))
        given = settled_by(self.command, self.given)
        if self.command == "report" and "score" in given:
            given = with_scores(source, given)
            source = replace(source, **{name: given[name] for name in LAYOUT if name in given and name not in answers})
        elif self._has_several_scores:  # the design is the same for each
            given["score"] = score_columns(source, self.given["score"])[0]
        settled = merged(self._carried.roles | given, answers)
        settled = {name: value for name, value in settled.items() if name not in (*LAYOUT, "data")}
        if self.command != "report":
            settled["analysis"] = self.command
        reading = detect(source, settled)
        if self.command == "mgstudy":  # the command itself says that the rubric is wanted whole
            for answer in (answer for question in reading.questions for answer in question.answers):
                if self._splits(answers, answer):
                    whole = self._reading(merged(answers, answer.options))
                    layout = {name: value for name, value in answer.options.items() if name in LAYOUT}
                    return replace(whole, layout={**layout, **whole.layout})
        return reading

    @cached_property
    def _has_several_scores(self) -> bool:
        score = self.given.get("score")
        return (
            self.command != "report" and isinstance(score, list) and len(score_columns(_source(self.given), score)) > 1
        )

    def _splits(self, answers: Answers, answer: Answer) -> bool:
        """Say whether one more answer divides the data into criteria."""
        if not answer.options.keys() & {"wide", "by"} - answers.keys():
            return False
        try:
            return self._reading(merged(answers, answer.options)).by is not None
        except GTheoryError:
            return False

    def _worked_out(self, answers: Answers) -> Given:
        """Return the flags that the reading gives. Data that do not suit the command are sent to the right one."""
        reading = self._reading(answers)
        given = self._with(answers)
        is_multivariate = self._has_several_scores or bool(given.keys() & {"variable", "linked"})
        flags = flags_from(self.command, reading, given, is_multivariate)
        if suits(self.command, reading, flags | given, is_multivariate):
            return flags
        right = suited_command(reading)
        if right is None:
            needed = ", ".join(map(spelled, absent_roles(self.command, given)))
            reasons = [note.message for note in reading.own_notes]
            raise DataError(" ".join([*reasons, f"To say which column is which yourself, give {needed}."]))
        settled = {name: value for name, value in self.typed.items() if name in (*LAYOUT, "where", "exclude")}
        command = spell(right, self.typed["data"], settled)
        raise Redirect(
            f"The data were read as {reading.form}, which `gtheory {self.command}` cannot analyse as they stand. "
            f"If that is wrong, give {', '.join(map(spelled, ROLES[self.command]))}. Otherwise run this.",
            command,
        )

    def questions(self, answers: Answers) -> list[Question]:
        """Return the questions of the reading that are still open, and that matter to this command."""
        if not self._needs_reading:
            return []
        reading = self._reading(answers)
        if self.command == "report":
            return list(reading.questions)
        questions = [self._usable(question, answers) for question in reading.questions]
        questions = [question for question in questions if self._matters(question, answers)]
        if self.command in _ONE_PART and questions == list(reading.questions):  # the reading is still the likeliest
            questions += which_part(reading)
            if not is_taken(self.command, {"duplicates": reading.values.get("duplicates")}):
                questions += which_repeat(reading)
        return questions

    def _usable(self, question: Question, answers: Answers) -> Question:
        """Take from a question the answers that this command cannot act on."""
        usable = [answer for answer in question.answers if is_taken(self.command, self._own(answer.options))]
        if self.command in _ONE_PART:
            usable = [answer for answer in usable if not self._splits(answers, answer)]
        return replace(question, answers=usable or question.answers)

    def _matters(self, question: Question, answers: Answers) -> bool:
        """Say whether the answers differ for this command. What is measured, say, is nothing to `agreement`."""
        if all(len(self._own(answer.options)) == len(answer.options) for answer in question.answers):
            return True
        try:
            each = [self._worked_out(merged(answers, answer.options)) for answer in question.answers]
        except GTheoryError:
            return True
        return any(flags != each[0] for flags in each)

    def compute(self, answers: Answers) -> Any:
        given = self._with(answers)
        if self.command == "report":
            return gt.report(_source(given), **{name: given[name] for name in options_of(gt.report) if name in given})
        check_flags(self.command, given, may_lack=ROLES.get(self.command, ()) if self._needs_reading else ())
        if not self._needs_reading:
            self._tell_carried()
            return run_command(self.command, given, top=self._carried.top)
        if questions := self.questions(answers):
            raise OpenQuestions(questions)
        reading = self._reading(answers)
        worked_out = self._worked_out(answers)
        flags = merged(worked_out, given, {"by": [reading.by, *given["by"]]} if self._is_split_twice(reading) else {})
        shown = {name: flags[name] for name in worked_out}
        say(f"Read as {reading.form}: {line(flag_words(shown)) or 'no flag is needed'}")
        check_flags(self.command, flags)
        result = run_command(self.command, flags, table=reading.table)
        return replace(result, notes=tuple(dict.fromkeys((*reading.choices, *reading.notes, *result.notes))))

    def _is_split_twice(self, reading: Reading) -> bool:
        """Say whether `agreement` was given groups of its own, beside the criteria that the data hold."""
        groups = self.given.get("by")
        return isinstance(groups, list) and reading.by is not None and reading.by not in groups

    def _tell_carried(self) -> None:
        if self._carried.flags:
            names = ", ".join(spelled(name) for name in self._carried.flags if name not in self.typed)
            say(f"Read as in {line(self.typed['data'])}, which gives {names or 'the data'}.")

    def _needed(self, answers: Answers) -> Given:
        """Return the fewest flags that give these answers."""
        own = self._own(answers)
        if self.command == "report" or not self._needs_reading:
            if len(own) < len(answers) or (self.command != "report" and not is_taken(self.command, own)):
                raise GTheoryError(f"`gtheory {self.command}` has no flag for this answer.")
            return own
        flags = self._worked_out(answers)
        kept = {name: value for name, value in answers.items() if self._own({name: value})}
        if not self._is_complete(self._with(kept)):  # the command will read the file again, and should find the same
            with suppress(GTheoryError):
                if self._worked_out(kept) == flags and not self.questions(kept):
                    return own
        return merged({name: value for name, value in flags.items() if name not in self.given}, own, _lists(flags))

    def repeat(self, answers: Answers) -> str:
        """Write the command that gives these answers too."""
        needed = self._needed(answers)
        replaced = {name: value for name, value in self.given.items() if name in needed}
        flags = merged(replaced, needed)
        flags = {name: value for name, value in flags.items() if value != self.given.get(name)}
        words = _without(self.words, {spelled(name) for name in flags})
        end = words.index("--") if "--" in words else len(words)
        return line(["gtheory", self.command, *words[:end], *flag_words(flags), *words[end:]])


def _lists(flags: Given) -> Given:
    return {name: flags[name] for name in ("where", "exclude", "missing") if name in flags}


def _without(words: Sequence[str], flags: set[str]) -> list[str]:
    """Take some flags, with their values, out of a command's words."""
    parameters = click.get_current_context().command.params
    valued = {name for one in parameters if isinstance(one, click.Option) and not one.is_flag for name in one.opts}
    kept = []
    rest = iter(words)
    for word in rest:
        group = [word, next(rest, "")] if word in valued else [word]
        if word.partition("=")[0] not in flags:
            kept += group
    return kept


@dataclass
class StudyJob:
    """A study file, or a bundled study. Its flags and its answers add to the keys at the top of the file."""

    path: Path
    output: Path | None = None
    typed: Given = field(default_factory=dict)

    def compute(self, answers: Answers) -> Any:
        return carry_out(self.path, self._keys(merged(self.typed, answers)), protect=self.output)

    def questions(self, answers: Answers) -> list[Question]:
        return []

    def _keys(self, answers: Answers) -> dict[str, Any]:
        """Return the keys that the answers set, with what the file already says under them."""
        study = read_study(self.path) if answers else {}
        return merged({name: study[name] for name in answers if name in study}, answers)

    def repeat(self, answers: Answers) -> str:
        if answers.keys() - ANSWERS.keys() or None in answers.values():
            raise GTheoryError(f"The study file reads its data wrongly. To see how, run `gtheory inspect {self.path}`.")
        return line(["gtheory", "run", *click.get_current_context().meta["words"], *flag_words(answers)])
