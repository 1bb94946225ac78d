"""The commands. Each is built when it is called for, so that `gtheory --help` loads no numerical library."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

import gtheory as gt
from gtheory.analyses.catalogue import ANALYSES
from gtheory.cli.flags import flag, output_flags, typed
from gtheory.cli.terminal import Command, Group, deliver, reporting_errors
from gtheory.core.arguments import DEMOS
from gtheory.core.options import Option, options_of
from gtheory.core.wording import quote, suggestion

_HELP = """Why annotators disagree, how sure that is, and the cheapest design that fixes it.

Start with `gtheory demo`, or `gtheory FILE` for a report on your own data."""
_SUMMARIES = {
    **{name: entry.summary for name, entry in ANALYSES.items()},
    "demo": "Run a bundled study.",
    "examples": "Copy the manual's example files into the folder designs, here.",
    "open": "Open a page in the browser, to drop files on and get their report.",
    "report": "Say whether the labels can be used, what would help most, and what to buy.",
    "run": "Carry out a study file, as one report.",
}


def _help(name: str, example: str, more: str = "") -> str:
    """A command's help. Click does not rewrap the paragraph that follows \\b."""
    return f"{_SUMMARIES[name]} {more}\n\n\b\ngtheory {name} {example}"


def _data_command(name: str, help: str, options: Mapping[str, Option]) -> click.Command:
    """A command that takes DATA, and has a flag for each of these options."""
    from gtheory.cli.job import DataJob
    from gtheory.io.paths import read_once

    def run(**_: Any) -> None:
        job = DataJob(name, typed(), click.get_current_context().meta["words"])
        with reporting_errors():
            given = job.given
        kinds = {key: option.kind for key, option in options.items() if key in given}
        inputs = [*job.typed.get("data", ()), *given.get("data", ())]
        inputs += [given[key] for key, kind in kinds.items() if kind.is_input_file]
        sheets = [given[key] for key, kind in kinds.items() if kind.is_output_file]
        with read_once():
            deliver(job.typed, job, inputs, sheets, is_brief=name == "report")

    # The one --overwrite among the output's flags serves the sheets too.
    flags = [flag(option) for key, option in options.items() if key != "overwrite"]
    return Command(name, params=[click.Argument(["data"], nargs=-1), *flags, *output_flags()], callback=run, help=help)


def _analysis(name: str) -> click.Command:
    from gtheory.cli.study import keys_of

    entry = ANALYSES[name]
    options = {flag: key.option for flag, key in keys_of(name).items()}
    more = "Flags on how to read DATA are worked out if you leave them out. DATA may be a study file"
    help = _help(name, entry.example, more + (", or a saved G-study." if entry.works_on_saved else "."))
    return _data_command(name, help, options)


def _report() -> click.Command:
    own = options_of(gt.report)
    reading = {key: option for key, option in options_of(gt.read).items() if key not in own}
    more = "Name a .toml file in --output to get a study file to edit."
    return _data_command("report", _help("report", "labels.csv --output report.html", more), own | reading)


def _run() -> click.Command:
    from gtheory.cli.job import StudyJob
    from gtheory.reports.study import ANSWERS, FOR_SHARING

    options = ANSWERS | {key: options_of(gt.report)[key] for key in FOR_SHARING}

    def run(study: Path, output: Path | None, **_: Any) -> None:
        given = typed()
        job = StudyJob(study, output, {key: given[key] for key in options if key in given})
        deliver(given, job, [study], may_write_sheets=True)

    study = click.Argument(["study"], type=click.Path(path_type=Path))
    help = _help("run", "study.toml --output report.html")
    return Command("run", params=[study, *map(flag, options.values()), *output_flags()], callback=run, help=help)


def _demo() -> click.Command:
    from gtheory.analyses.read import BUNDLED
    from gtheory.cli.job import StudyJob

    def run(name: str, **_: Any) -> None:
        deliver(typed(), StudyJob(BUNDLED / f"{name}.toml"))

    name = click.Argument(["name"], type=click.Choice(DEMOS), default=DEMOS[0])
    help = f"{_SUMMARIES['demo']} The first reproduces Table 1 of Bayerl & Paul (2007)."
    return Command("demo", params=[name, *output_flags()], callback=run, help=help)


def _examples() -> click.Command:
    from gtheory.cli.examples import copy_examples

    return Command("examples", callback=copy_examples, help=f"{_SUMMARIES['examples']} No file is replaced.")


def _open() -> click.Command:
    from gtheory.cli.page import serve

    params = [
        click.Argument(["files"], nargs=-1, type=click.Path(path_type=Path)),
        click.Option(["--port"], type=click.IntRange(0, 65535), default=0, help="The port. By default, a free one."),
        click.Option(["--no-browser"], is_flag=True, help="Only print the address."),
    ]
    help = _help("open", "labels.xlsx", "Nothing leaves this computer.")
    return Command("open", params=params, callback=serve, help=help)


class _Commands(Group):
    """Lists the commands from their summaries, and builds only the one that is asked for."""

    def list_commands(self, context: click.Context) -> list[str]:
        return sorted(_SUMMARIES)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name in ANALYSES:
            return _analysis(name)
        build = {"demo": _demo, "examples": _examples, "open": _open, "report": _report, "run": _run}.get(name)
        return build() if build else None

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        """`gtheory FILE` is `gtheory report FILE`. Any other first word is a command, or a slip for one."""
        first = args[0] if args else "--help"
        is_flag = first.startswith("-") and first != "-"
        is_file = first == "-" or "." in first or os.sep in first or os.path.exists(first)
        is_report = is_file and not is_flag and first not in _SUMMARIES
        return super().parse_args(context, ["report", *args] if is_report else args)

    def resolve_command(self, context: click.Context, args: list[str]) -> Any:
        if args[0] not in _SUMMARIES and not context.resilient_parsing:
            raise click.UsageError(f"No such command or file: {quote(args[0])}.{suggestion(args[0], _SUMMARIES)}")
        return super().resolve_command(context, args)

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(sorted(_SUMMARIES.items()))


@click.group(
    cls=_Commands, help=_HELP, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(gt.__version__, prog_name="gtheory")
def main() -> None:
    """The program `gtheory`."""
