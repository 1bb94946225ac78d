"""Flags, made from the options that the public functions declare."""

import csv
import inspect
from collections.abc import Collection, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click

from gtheory.core import arguments
from gtheory.core.descriptions import MAIN, OUTPUT, SHARED, descriptions_in, in_order
from gtheory.core.errors import GTheoryError
from gtheory.core.options import Option
from gtheory.core.wording import as_flags

Given = dict[str, Any]  # the values of the flags and arguments that the user typed, by name


class Flag(click.Option):
    """A flag, with the group that --help shows it in."""

    def __init__(self, names: list[str], group: str = MAIN, **settings: Any) -> None:
        super().__init__(names, **settings)
        self.group = group


def output_flags() -> list[Flag]:
    """The flags that every command has."""
    output_flag = partial(Flag, group=OUTPUT)
    return [
        output_flag(
            ["--output", "-o"],
            type=click.Path(path_type=Path),
            help="Write to this file. Its ending chooses the format: .html, .docx, .xlsx, .csv, .json, .md, .tex or "
            ".txt, or for a chart .png, .svg or .pdf.",
        ),
        output_flag(
            ["--format"],
            type=click.Choice(arguments.FORMATS, case_sensitive=False),
            help="The format, where it is not text or that of the output's ending.",
        ),
        output_flag(
            ["--detail"],
            type=click.Choice(arguments.DETAILS, case_sensitive=False),
            help="brief for the first page alone, as in a terminal, or full, as in a file.",
        ),
        output_flag(["--table"], metavar="NAME", help="Give only the table of this name, with all its rows."),
        output_flag(["--chart"], metavar="NAME", help="Which chart to draw, where the output is an image."),
        output_flag(["--overwrite"], is_flag=True, help=descriptions_in(SHARED)["overwrite"].text),
    ]


def flag_name(option: Option) -> str:
    """The name of an option's flag. A follow-up's `design` is not the G-study's, and goes by its key."""
    return option.kind.key if option.kind.key and option.name == "design" else option.name


def spelled(name: str) -> str:
    return "--" + name.replace("_", "-")


def _parse(option: Option, context: click.Context, parameter: click.Parameter, text: Any) -> Any:
    """Turn a flag's text, or its texts if it repeats, into the option's value."""
    if text in (None, ()):
        return None
    try:
        return option.checked(option.kind.parse(text if option.kind.repeats else str(text)))
    except (GTheoryError, csv.Error) as error:
        raise click.BadParameter(str(error)) from error


def _default(option: Option) -> dict[str, Any]:
    """The settings that make --help show an option's default, if it has one."""
    default = option.default
    if isinstance(default, tuple) or option.name == "confidence":  # --confidence is text, since it may be "none"
        default = ",".join(map(str, arguments.listed(default)))
    if default in (None, "", inspect.Parameter.empty):
        return {}
    return {"default": default, "show_default": True}


def flag(option: Option) -> Flag:
    kind = option.kind
    name = spelled(flag_name(option))
    if option.name == "rates":  # it has no opposite but --object
        return Flag([name], option.group, is_flag=True, help=option.help)
    if kind.toml == (bool,):
        return Flag([f"{name}/--no-{name[2:]}"], option.group, default=None, help=option.help)
    return Flag(
        [name],
        option.group,
        type=click.Choice(kind.choices, case_sensitive=False) if kind.choices else str,
        metavar=None if kind.choices else kind.metavar,
        multiple=kind.repeats,
        callback=partial(_parse, option),
        help=option.help,
        **_default(option),
    )


def help_rows(context: click.Context) -> dict[str, list[tuple[str, str]]]:
    """A command's flags by group, as --help shows them: each with its value, and what it means."""
    flags = [one for one in context.command.params if isinstance(one, Flag)]
    names = {name for one in flags for name in one.opts}
    groups: dict[str, list[tuple[str, str]]] = {}
    for one in flags:
        if row := one.get_help_record(context):  # a hidden flag has none
            usage, meaning = row
            groups.setdefault(one.group, []).append((usage, as_flags(meaning, names)))
    return {"Main options" if group == MAIN else group: groups[group] for group in in_order(groups)}


def typed() -> Given:
    """The values of the flags and arguments that the user gave to the current command."""
    context = click.get_current_context()
    given = {}
    for name, value in context.params.items():
        is_default = context.get_parameter_source(name) == click.core.ParameterSource.DEFAULT
        if not is_default and value != ():  # click 8.2 takes no DATA as given
            given[name] = value
    return given


def data_files(given: Given) -> list[str]:
    if "data" not in given:
        raise click.UsageError("Missing argument DATA: a file, several files, or - for standard input.")
    return list(given["data"])


def refuse(given: Iterable[str], flags: Collection[str], reason: str) -> None:
    """Stop at the first of these flags that was given."""
    for name in given:
        if name in flags:
            raise click.UsageError(f"{spelled(name)} {reason}")
