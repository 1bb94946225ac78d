"""The commands. Each imports what it needs when it runs, so that --help loads no numerical library."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import gtheory as gt
from gtheory import arguments
from gtheory.cli import options as o
from gtheory.cli.terminal import Commands, Output, running, showing_progress
from gtheory.version import VERSION

if TYPE_CHECKING:
    from gtheory.analyses.result import Result
    from gtheory.io.table import Table

DEMOS = ("shriberg_lof", "shriberg_lof_published", "reidsma", "pilot", "batches")
_FITTING = ("score", *o.CODING, "method", "negative", "confidence", "seed")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(VERSION, prog_name="gtheory")
def main() -> None:
    """Why annotators disagree, how sure that is, and the cheapest design that fixes it.

    Start with `gtheory demo`, or `gtheory inspect FILE` on your own data.
    """


def command(function: Callable[..., "Result"]) -> click.Command:
    """A command that computes a result and sends it where the output options say."""

    @wraps(function)
    def run(**options: Any) -> None:
        with running():
            output = Output.taken_from(options)
            with showing_progress():
                result = function(**options)
            output.send(result)

    made = main.command()(run)
    made.params += click.command()(o.output(lambda: None)).params
    return made


def _table(options: dict[str, Any]) -> "Table":
    from gtheory.cli.steps import read_table

    if not options["data"]:
        raise click.UsageError("Missing argument DATA: a file, several files, or - for standard input.")
    return read_table(options["data"], options)


def _fitted(options: dict[str, Any]) -> "gt.GStudy":
    """The G-study of the data, or the saved one that DATA names."""
    data, context = options["data"], click.get_current_context()
    if options["design"] is None and len(data) == 1 and data[0].lower().endswith(".json"):
        saved = gt.load(arguments.path(data[0]))
        given = [
            n
            for n in (*_FITTING, *o.READING, *o.SELECTING)
            if context.get_parameter_source(n) != click.core.ParameterSource.DEFAULT
        ]
        if unusable := [name for name in given if name != "seed" or "assignments" not in options]:
            raise click.UsageError(f"--{unusable[0]} cannot change a saved G-study. Give the data, with --design.")
        return saved
    return gt.gstudy(_data_to_fit(options), options["design"], **o.pick(options, *_FITTING))


def _data_to_fit(options: dict[str, Any]) -> "Table":
    """The table, with the name of its score column settled."""
    options["score"] = options["score"] or ("score" if options["wide"] else "label" if options["tool"] else None)
    for name in ("design", "score"):
        if options[name] is None:
            raise click.UsageError(f"Missing option --{name}. `gtheory inspect FILE` suggests one.")
    gt.Design(options["design"])  # a slip in the design is reported before a large file is read
    return _table(options)


@command
@o.fitting
@click.option("--by", metavar="COL", help="A separate study for each value of this column.")
def gstudy(by: str | None, **options: Any) -> "Result":
    """Split the variance of the scores into its sources.

    \b
    gtheory gstudy ratings.csv --design "item x coder" --score score
    """
    from gtheory.cli.steps import gstudies_by

    if by is None:
        return _fitted(options)
    return gstudies_by(_data_to_fit(options), by, options["design"], o.pick(options, *_FITTING))


@command
@o.measured()
@o.pairs("--n", o.sizes, "FACET=N,N", "Sizes to project to: 3, 1,2,3 or 1..10. By default, as observed.")
@o.fixed
@o.within
@o.assignment
@o.pairs("--universe", o.number, "FACET=N", "The size of a finite universe.")
@click.option("--cut", type=float, help="A cut score, for Phi(lambda).")
@o.fitting
def dstudy(**options: Any) -> "Result":
    """Project reliability to other designs. DATA may be a saved G-study.

    \b
    gtheory dstudy ratings.csv --design "item x coder" --score score --object item --n coder=1,2,3
    """
    return _fitted(options).dstudy(
        design=options["dstudy_design"], **o.pick(options, "object", "n", "fixed", "within", "universe", "pool", "cut")
    )


@command
@o.measured(required=False)
@click.option("--rates", is_flag=True, help="The scores are agreement rates, so there is no object.")
@o.coefficient
@o.pairs("--n", o.sizes, "FACET=N", "The design whose error is diagnosed. By default, as observed.")
@o.fixed
@o.within
@click.option(
    "--threshold", type=float, default=8, show_default=True, help="The percentage under which a source is small."
)
@o.fitting
def diagnose(rates: bool, object: list[str], **options: Any) -> "Result":
    """Find what drives the error, who or what within it, and what to do.

    \b
    gtheory diagnose ratings.csv --design "item x coder" --score score --object item
    """
    if rates == bool(object):
        raise click.UsageError(
            "Give either --object, the facet being measured, or --rates if the scores are agreement rates."
        )
    return _fitted(options).diagnose(
        object=object or None, **o.pick(options, "coefficient", "n", "fixed", "within", "threshold")
    )


@command
@o.measured()
@o.pairs("--cost", o.number, "EFFECT=PRICE", "The price of each label, or of each level of a facet.", required=True)
@click.option("--target", type=float, help="The coefficient to reach, such as 0.8.")
@click.option("--budget", type=float, help="The most to spend.")
@o.coefficient
@click.option("--assurance", type=float, help="How sure to be of reaching the target, such as 0.9.")
@o.pairs("--n", o.sizes, "FACET=N", "Fix a size, or give a range such as 1..10. Other facets are free.")
@o.fixed
@o.within
@o.assignment
@click.option("--assignments", type=click.Path(path_type=Path), help="Write who labels what to this CSV file.")
@o.fitting
def plan(**options: Any) -> "Result":
    """Find the cheapest design that reaches a target, or the best within a budget.

    \b
    gtheory plan pilot.csv --design "item x coder" --score score --object item --cost label=0.1 --target 0.8
    """
    from gtheory.cli.steps import check_apart, write_assignments

    check_apart(click.get_current_context().params["output"], options["assignments"])
    goal = o.pick(
        options, "object", "cost", "target", "budget", "coefficient", "assurance", "n", "fixed", "within", "pool"
    )
    found = _fitted(options).plan(design=options["dstudy_design"], **goal)
    return write_assignments(found, options["assignments"], options["seed"], ()) if options["assignments"] else found


def _agreement(options: dict[str, Any], *more: str) -> "gt.Agreement":
    return gt.agreement(
        _table(options), **o.pick(options, "item", "coder", "label", *o.CODING, "confidence", "seed", *more)
    )


@command
@o.labels(required=True)
@o.listing("--by", "Columns within which to give agreement.", "COL")
@o.listing("--compare", "Two contexts of --by to test against each other.", "A,B")
@click.option("--occasion", metavar="COL", help="The column that tells a coder's repeats apart.")
@click.option(
    "--majority", type=float, default=0.5, show_default=True, help="The share of labels that makes a majority."
)
@o.confidence
@o.seed
def agreement(compare: list[str], **options: Any) -> "Result":
    """Compute kappa, alpha and the like, and find where agreement breaks.

    \b
    gtheory agreement labels.csv --item item --coder coder --label label
    """
    from gtheory.cli.steps import with_comparison

    return with_comparison(_agreement(options, "by", "occasion", "majority"), compare)


@command
@o.size_list("--coders", "Panel sizes.", "1,3,5,7,9")
@o.size_list("--categories", "Without data: the number of labels.")
@o.listing("--kappa", "Without data: the agreement between single coders.", "K,K", convert=o.number)
@o.labels(required=False)
@o.confidence
@o.seed
def reproducibility(coders: Any, categories: Any, kappa: list[float], **options: Any) -> "Result":
    """Say how often another panel's majority vote would differ.

    \b
    gtheory reproducibility labels.csv --item item --coder coder --label label --coders 3,5,7
    gtheory reproducibility --categories 4 --kappa 0.6 --coders 3,5,7
    """
    from gtheory.cli.steps import simulated_votes

    if categories and kappa and not options["data"]:
        return simulated_votes(categories=categories, kappa=kappa, coders=coders, seed=options["seed"])
    if categories or kappa or not all(o.pick(options, "data", "item", "coder", "label").values()):
        raise click.UsageError("Give either DATA with --item, --coder and --label, or --categories and --kappa.")
    return _agreement(options).reproducibility(coders=coders)


@command
@click.option("--n", metavar="COL", required=True, help="The column of sample sizes.")
@click.option("--rate", metavar="COL", help="The column of agreement rates.")
@click.option("--events", metavar="COL", help="The column of counts of agreements.")
@click.option("--percent/--no-percent", default=None, help="Whether the rates are percentages, where that is unclear.")
@o.listing("--moderators", "Columns that may explain the differences.", "COL")
@o.one_of("--method", arguments.META_METHODS, "How the variance between studies is estimated.")
@o.reading
@o.missing
@o.confidence
def meta(**options: Any) -> "Result":
    """Pool agreement rates over studies, and test what moves them.

    \b
    gtheory meta batches.csv --rate agreement --n items --moderators training
    """
    return gt.meta_analysis(
        _table(options),
        **o.pick(options, "n", "rate", "events", "percent", "moderators", "missing", "method", "confidence"),
    )


@command
@o.listing("--facets", "The facet columns, in place of a guess.", "COL")
@click.option("--score", metavar="COL", help="The score column, in place of a guess.")
@o.reading
def inspect(facets: list[str], score: str | None, **options: Any) -> "Result":
    """Describe a file: its columns, the design that they form, and the command to run next."""
    from gtheory.analyses.collection import Inspection
    from gtheory.responses.survey import survey

    table = _table(options)
    found = survey(table, facets, score)
    given = {name: arguments.listed(options[name]) for name in o.READING if options[name] != "utf-8"}
    for key in o.SELECTING:
        given[key] = [f"{name}={value}" for name, values in options[key].items() for value in values]
    source = [
        *options["data"],
        *(word for name, values in given.items() for value in values for word in (f"--{name}", value)),
    ]
    return Inspection(tuple(found.notes), table.as_inputs(), table.paths, found, source)


@command
@click.argument("study", type=click.Path(path_type=Path))
def run(study: Path) -> "Result":
    """Carry out a study file, as one report.

    \b
    gtheory run study.toml --output report.html
    """
    from gtheory.analyses.run import run_study

    return run_study(study, click.get_current_context().params["output"])


@command
@click.argument("name", type=click.Choice(DEMOS), default=DEMOS[0])
def demo(name: str) -> "Result":
    """Run a bundled study. The first reproduces Table 1 of Bayerl & Paul (2007)."""
    from gtheory.analyses.read import BUNDLED
    from gtheory.analyses.run import run_study

    return run_study(BUNDLED / f"{name}.toml")
