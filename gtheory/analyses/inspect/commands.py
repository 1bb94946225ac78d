"""Command lines for a user to paste. Every command that gtheory prints is spelled here."""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from gtheory.analyses.catalogue import ANALYSES
from gtheory.analyses.read import read
from gtheory.core import arguments
from gtheory.core.errors import GTheoryError
from gtheory.core.options import options_of
from gtheory.core.questions import Answer, OpenQuestions, Question, likeliest, merged, worded
from gtheory.core.wording import printable
from gtheory.io.files import Data, Source, as_source, names_files
from gtheory.io.selection import Conditions
from gtheory.reading.reading import Reading

# The flags that split their text at commas.
_LISTS = ("item", "keep", "object", "within", "fixed", "candidates", "missing", "order", "drop", "facets", "wins")
_NOT_ON_THE_READING = ("n", "target", "cost", "confidence", "seed")
_MOST_COMMANDS = 5
_MOST_TRIED = 15  # ways to answer, of which some may not suit the command
_MOST_ROUNDS = 5  # of questions that follow from the answers to earlier ones

Options = Mapping[str, Any]


def _flag_words(name: str, value: Any) -> list[str]:
    """Write one option as words. In a list, double quotes protect a comma."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    if isinstance(value, Mapping):
        texts = [f"{key}={one}" for key, values in value.items() for one in arguments.listed(values)]
        return [word for text in texts for word in (f"--{flag}", text)]
    texts = [str(one) for one in arguments.listed(value)]
    if name == "sheet":  # a comma is part of a sheet's name
        return [word for text in texts for word in ("--sheet", text)]
    if name in _LISTS or len(texts) > 1:
        texts = list(map(_protected, texts))
    return [f"--{flag}", ",".join(texts)] if texts else []


def _protected(text: str) -> str:
    is_plain = text and not text.startswith('"') and not {*text} & {*",\r\n"}
    return text if is_plain else '"' + text.replace('"', '""') + '"'


def _for_shell(word: str) -> str:
    """Quote a word. A heading or value with a line break is taken as it is printed; a file's name needs its bytes."""
    if word.isprintable() or not os.path.exists(word):
        return shlex.quote(printable(word))
    parts = []
    for character in word:
        is_plain = character.isprintable() and character not in "\\'"
        escapes = (f"\\x{byte:02x}" for byte in character.encode(errors="surrogateescape"))
        parts.append(character if is_plain else "".join(escapes))
    return f"$'{''.join(parts)}'"


def flag_words(options: Mapping[str, Any]) -> list[str]:
    """Write keywords as the words of a command line."""
    return [word for name, value in options.items() for word in _flag_words(name, value)]


def line(words: Iterable[str]) -> str:
    """Join words so that a shell splits them again."""
    return " ".join(map(_for_shell, words))


def spell(name: str, files: Sequence[str], options: Mapping[str, Any]) -> str:
    """Write a command. FILE stands for data that are in memory."""
    return line(["gtheory", name, *(files or ["FILE"]), *flag_words(options)])


def _with_later_answers(answers: Sequence[Answer], remaining: Callable[[Options], Sequence[Question]]) -> list[Answer]:
    """Add the likeliest answer to each question that these answers raise in their turn."""
    chosen = list(answers)
    for _ in range(_MOST_ROUNDS):
        questions = remaining(merged(*(answer.options for answer in chosen)))
        if not questions:
            return chosen
        chosen.append(questions[0].answers[0])
    raise OpenQuestions(questions)


def choices(
    questions: Sequence[Question], remaining: Callable[[Options], Sequence[Question]], command: Callable[[Options], str]
) -> tuple[dict[str, str], list[GTheoryError]]:
    """Return the likeliest commands that answer all the questions, each with its "If ...", and why others would not do.

    Under some answers, `remaining` gives the questions that are still open, and `command` writes the command.
    """
    commands: dict[str, str] = {}
    errors = []
    for answers in islice(likeliest(questions), _MOST_TRIED if questions else 0):
        try:
            chosen = _with_later_answers(answers, remaining)
            spelled = command(merged(*(answer.options for answer in chosen)))
        except GTheoryError as error:
            errors.append(error)
            continue
        conditions = [answer.text for answer in chosen] if len(chosen) > 1 else [worded(chosen[0])]
        commands.setdefault(spelled, "If " + ", and ".join(conditions))
        if len(commands) == _MOST_COMMANDS:
            break
    return commands, errors


def suited_command(reading: Reading) -> str | None:
    """Return the name of the command that suits a reading, if any does."""
    if reading.analysis:
        return reading.analysis
    return "report" if reading.form and (reading.design or reading.coder) else None


def own_terms(name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Turn keywords of `report` on how to read the data into those of a command, less any that it does not have."""
    entry = ANALYSES[name]
    taken = {*options_of(read), *options_of(entry.find())}
    if entry.after:
        taken |= {*options_of(ANALYSES[entry.after].find())}
    if "design" in taken:
        taken.add("by")
    else:
        taken.discard("method")  # it is not the G-study's
    if name == "reproducibility":
        taken.discard("by")
    names = {"score": "score" if "score" in taken else "label", "by": "variable" if name == "mgstudy" else "by"}
    renamed = {names.get(key, key): value for key, value in options.items()}
    return {key: value for key, value in renamed.items() if key in taken and key not in _NOT_ON_THE_READING}


@dataclass(frozen=True)
class Input:
    """The data as the caller named them."""

    files: Sequence[str]  # none for a table in memory
    options: Mapping[str, Any]  # those of `read` that were given

    @classmethod
    def of(cls, data: Data, where: Conditions, exclude: Conditions) -> "Input":
        source = as_source(data)
        paths = arguments.listed(source.source) if names_files(source) else []
        given: dict[str, Any] = {"where": where, "exclude": exclude}
        for name, option in options_of(read).items():
            if name in Source.__dataclass_fields__ and (value := getattr(source, name)) != option.default:
                given[name] = value
        return cls(list(map(str, paths)), given)

    def answered(self, data: Data, options: Options) -> tuple[Data, dict[str, Any]]:
        """Return the data under those of these keywords that give a layout, and the other keywords."""
        layout = {name: value for name, value in options.items() if name in Source.__dataclass_fields__}
        others = {name: value for name, value in options.items() if name not in layout}
        if not layout:
            return data, others
        return replace(as_source(data), **layout), others
