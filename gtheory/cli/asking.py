"""Open questions: asked at a terminal, and otherwise printed with the commands that answer them."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import click

from gtheory.cli.ticker import showing_progress
from gtheory.core.questions import Answer, OpenQuestions, Question, merged, worded
from gtheory.core.wording import printable

Answers = Mapping[str, Any]  # keywords of `report` or of `read`


class Job(Protocol):
    """A command that can be run again with the answers to its questions."""

    def compute(self, answers: Answers) -> Any: ...

    def questions(self, answers: Answers) -> list[Question]:
        """Return the questions that can be seen to remain without running it."""

    def repeat(self, answers: Answers) -> str:
        """Write the command that gives these answers too."""


def is_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _say(text: str) -> None:
    click.echo(printable(text), err=True)


def _show(question: Question, word: Callable[[str], str]) -> None:
    _say("")
    _say(word(question.text))
    for number, answer in enumerate(question.answers, 1):
        _say(f"  {number}. {word(worded(answer))}")


def _ask(question: Question, word: Callable[[str], str]) -> Answer:
    _show(question, word)
    number = click.prompt("Your answer", type=click.IntRange(1, len(question.answers)), err=True)
    return question.answers[number - 1]


def _stop(job: Job, questions: Sequence[Question], word: Callable[[str], str]) -> None:
    from gtheory.analyses.inspect.commands import choices  # not before it is needed, so that --help is quick

    with showing_progress():
        commands, errors = choices(questions, job.questions, job.repeat)
    if not commands and not isinstance(errors[0], OpenQuestions):
        raise errors[0]
    _say("Error: The result depends on what the data alone do not say.")
    for question in questions:
        _show(question, word)
    _say("")
    if commands:
        _say("Choose a command. The likeliest is first." if len(commands) > 1 else "Check this, and run it.")
    for command, condition in commands.items():
        _say(f"{word(condition)}:")
        _say(f"    {command}")
    sys.exit(1)


def settle(job: Job, attempt: Callable[[Answers], Any], word: Callable[[str], str]) -> Any:
    """Return what `attempt` gives once no question is open. `word` spells the options in a message as flags."""
    answers: dict[str, Any] = {}
    while True:
        try:
            result = attempt(answers)
            break
        except OpenQuestions as stop:
            if not is_terminal():
                _stop(job, stop.questions, word)
            more = merged(answers, *(_ask(question, word).options for question in stop.questions))
            if more == answers:  # asking again would not help
                raise
            answers = more
    if answers:
        with showing_progress():
            command = job.repeat(answers)
        _say("")
        _say("To repeat this without the questions:")
        _say(f"    {command}")
    return result
