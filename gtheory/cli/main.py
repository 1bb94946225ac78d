"""The commands. Each is built when it is called for, so that `gtheory --help` loads no numerical library."""

import gc
import glob
import os
import shlex
from collections.abc import Collection, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

import gtheory as gt
from gtheory.analyses.catalogue import ANALYSES
from gtheory.cli.flags import Flag, flag, help_rows, output_flags, typed
from gtheory.cli.terminal import Command, Group, deliver, reporting_errors
from gtheory.core.arguments import DEMOS
from gtheory.core.options import Option, options_of
from gtheory.core.wording import join, printable, quote, suggestion

_HELP = """Why annotators disagree, how sure that is, and the cheapest design that fixes it.

\b
Start with one of these:
  gtheory FILE    Say whether the labels or scores in a file can be used.
  gtheory open    The same in your browser: drop a file on the page.
  gtheory demo    See an example, with no data of your own."""
_GUESSES = "What you do not say about DATA, such as which column is which, is worked out from it."
_WORDS = "A facet is a column along which scores are repeated, such as item or coder. The object is what gets a score."
_LISTS = "Give a list with commas, or repeat the flag. --where and --exclude take one value each time."
_USAGE_WIDTH = 22  # columns for a flag and its value. The meaning of a longer one starts on the next line.
_SUMMARIES = {
    "report": "Say whether the labels can be used, what would help most, and what to buy.",
    "open": "Open a page in the browser, to drop files on and get their report.",
    "demo": "Run a bundled study.",
    "examples": "Copy the manual's example files into the folder designs, here.",
    "run": "Carry out a study file, as one report.",
    **{name: entry.summary for name, entry in ANALYSES.items()},
}


def commands_by_topic() -> dict[str, list[str]]:
    """The commands, in the order in which --help and the manual list them."""
    general = [name for name in _SUMMARIES if name not in ANALYSES or name == "inspect"]
    of_scores = [name for name, entry in ANALYSES.items() if entry.has_gstudy]
    return {
        "Commands to begin with": general,
        "Commands on agreement and labels": [name for name in ANALYSES if name not in (*general, *of_scores)],
        "Commands on reliability and planning": of_scores,
    }


class _Command(Command):
    """A command whose --help shows its flags in groups."""

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        for group, rows in help_rows(context).items():
            with formatter.section(group):
                aligned = [(usage.ljust(_USAGE_WIDTH), meaning) for usage, meaning in rows]
                formatter.write_dl(aligned, col_max=_USAGE_WIDTH)


def _help(name: str, example: str, *more: str) -> str:
    """A command's help: its summary, an example and any more paragraphs. Click does not rewrap one that follows \\b."""
    return "\n\n".join([_SUMMARIES[name], f"\b\n  gtheory {name} {example}".rstrip(), *more])


def _data_command(name: str, help: str, options: Mapping[str, Option], hidden: Collection[str] = ()) -> Command:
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
    for one in flags:
        one.hidden = one.name in hidden
    data = click.Argument(["data"], nargs=-1)
    return _Command(name, params=[data, *output_flags(), *flags], callback=run, help=help, epilog=_LISTS)


def _analysis(name: str) -> click.Command:
    from gtheory.cli.study import IGNORED, keys_of

    entry = ANALYSES[name]
    options = {flag: key.option for flag, key in keys_of(name).items()}
    more = [f"{_GUESSES} DATA may also be a study file{', or a saved G-study' if entry.works_on_saved else ''}."]
    if entry.has_gstudy:
        more.append(_WORDS)
    ignored, _ = IGNORED.get(name, ((), ""))  # they stay, to be refused with a reason
    return _data_command(name, _help(name, entry.example, *more), options, hidden=ignored)


def _report() -> click.Command:
    own = options_of(gt.report)
    reading = {key: option for key, option in options_of(gt.read).items() if key not in own}
    more = f"No flag is needed. {_GUESSES} To keep those choices in a study file, name a .toml file in --output."
    return _data_command("report", _help("report", "labels.csv --output report.html", more, _WORDS), own | reading)


def _run() -> click.Command:
    from gtheory.cli.job import StudyJob
    from gtheory.reports.study import ANSWERS, FOR_SHARING

    options = ANSWERS | {key: options_of(gt.report)[key] for key in FOR_SHARING}

    def run(study: Path, output: Path | None, **_: Any) -> None:
        given = typed()
        job = StudyJob(study, output, {key: given[key] for key in options if key in given})
        deliver(given, job, [study], may_write_sheets=True)

    study = click.Argument(["study"], type=click.Path(path_type=Path))
    help = _help("run", "study.toml --output report.html", "The flags on rows and values add to the file's keys.")
    return _Command("run", params=[study, *output_flags(), *map(flag, options.values())], callback=run, help=help)


def _demo() -> click.Command:
    from gtheory.analyses.read import BUNDLED
    from gtheory.cli.job import StudyJob

    def run(name: str, **_: Any) -> None:
        deliver(typed(), StudyJob(BUNDLED / f"{name}.toml"))

    name = click.Argument(["name"], type=click.Choice(DEMOS), default=DEMOS[0], metavar="[NAME]")
    more = f"NAME is {join(DEMOS, 'or')}. The first is the default, and reproduces Table 1 of Bayerl & Paul (2007)."
    help = _help("demo", "pilot", more)
    return _Command("demo", params=[name, *output_flags()], callback=run, help=help)


def _examples() -> click.Command:
    from gtheory.cli.examples import copy_examples

    return _Command("examples", callback=copy_examples, help=_help("examples", "", "No file is replaced."))


def _open() -> click.Command:
    from gtheory.cli.page import serve

    params = [
        click.Argument(["files"], nargs=-1, type=click.Path(path_type=Path)),
        Flag(["--port"], type=click.IntRange(0, 65535), default=0, help="The port. By default, a free one."),
        Flag(["--no-browser"], is_flag=True, help="Only print the address."),
    ]
    help = _help("open", "labels.xlsx", "Nothing leaves this computer.")
    return _Command("open", params=params, callback=serve, help=help)


def _is_file(word: str) -> bool:
    """Whether a word is, or looks like, the name of a file."""
    return word == "-" or "." in word or os.sep in word or os.path.exists(word)


def _refuse_late_command(args: list[str]) -> None:
    """Stop at a command that comes after its file or its flags. A word that follows a flag is that flag's value."""
    for place, (before, word) in enumerate(pairwise(args), start=1):
        may_be_value = before.startswith("-") and before != "-" and "=" not in before
        if word in _SUMMARIES and not may_be_value and not _is_file(word):
            mended = shlex.join(["gtheory", word, *args[:place], *args[place + 1 :]])
            raise click.UsageError(f"The command comes first:\n    {printable(mended)}")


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
        """`gtheory FILE` is `gtheory report FILE`, with its flags before or after."""
        own_flags = {name for one in self.get_params(context) for name in one.opts}
        if not args or args[0] in (*_SUMMARIES, *own_flags) or context.resilient_parsing:
            return super().parse_args(context, args)
        if args[0] == "help" and not _is_file(args[0]):
            return self.parse_args(context, [*args[1:], "--help"])
        starts_with_flag = args[0].startswith("-") and args[0] != "-"
        is_report = len(args) > 1 if starts_with_flag else _is_file(args[0])
        if is_report:
            _refuse_late_command(args)
        return super().parse_args(context, ["report", *args] if is_report else args)

    def resolve_command(self, context: click.Context, args: list[str]) -> Any:
        if args[0] not in _SUMMARIES and not context.resilient_parsing:
            with_ending = sorted(glob.glob(glob.escape(args[0]) + ".*"))
            advice = f" Did you mean {quote(with_ending[0])}?" if with_ending else suggestion(args[0], _SUMMARIES)
            advice = advice or " `gtheory --help` lists the commands."
            raise click.UsageError(printable(f"No such command or file: {quote(args[0])}.{advice}"))
        return super().resolve_command(context, args)

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        """The commands come before the program's own two flags."""
        width = max(map(len, _SUMMARIES))
        for topic, names in commands_by_topic().items():
            with formatter.section(topic):
                formatter.write_dl([(name.ljust(width), _SUMMARIES[name]) for name in names])
        click.Command.format_options(self, context, formatter)


@click.group(
    cls=_Commands,
    help=_HELP,
    epilog="`gtheory COMMAND --help` describes a command's flags.",
    options_metavar="",
    subcommand_metavar="[COMMAND] FILE... [OPTIONS]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(gt.__version__, prog_name="gtheory")
def main() -> None:
    """The commands. This runs once the chosen one is built and its libraries are loaded, and before its work."""
    if not gc.isenabled():  # paused by `start`
        gc.freeze()
        gc.enable()


def start() -> None:
    """The program `gtheory`. Loaded libraries hold no garbage, and looking there takes a fifth of a short run."""
    gc.disable()
    main(prog_name="gtheory")
