"""Write the reference in api.md, commands.md and study-files.md from the package's declarations.

Run `python docs/write_reference.py` after changing an option or a public docstring. What lies outside a page's two
marks is written by hand, and stays.
"""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from textwrap import fill
from typing import Any

import click

import gtheory as gt
from gtheory.analyses.catalogue import ANALYSES, find
from gtheory.analyses.result import Result
from gtheory.cli.flags import help_rows
from gtheory.cli.main import commands_by_topic, main
from gtheory.core import descriptions
from gtheory.core.descriptions import FIRST_GROUPS, LAST_GROUPS, MAIN, descriptions_in, in_order, introduction
from gtheory.core.options import options_of
from gtheory.core.tables import TableSpec
from gtheory.render.methods import FACTS
from gtheory.reports import study, study_file

DOCS = Path(__file__).parent
START = "<!-- Written by docs/write_reference.py, down to the next mark. Edit the declarations, and run it. -->"
END = "<!-- End of what is written by script. -->"
# The page that shows a command in use, where it is not named after the command.
GUIDES = {
    **dict.fromkeys(["agreement", "gstudy", "meta"], "reanalyse"),
    "check": "corpus",
    "dstudy": "choosing",
    "inspect": "files",
    "means": "compare",
    "mgstudy": "criteria",
    "reproducibility": "plan",
    "run": "study-files",
}

Row = tuple[str, str, str]  # an argument's or a flag's group, how it is written, and what it means


def link(heading: str, page: str = "") -> str:
    anchor = re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
    return f"[{heading}]({page}#{anchor})"


def codes(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    body = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    lines = [headings, ["---"] * len(headings), *body] if body else []
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def own_and_shared(kind: str, rows: list[Row], shared: list[Row]) -> Iterator[str]:
    """A table of the rows that are not shared, and links to those that are."""
    yield table((kind, "Means"), [(f"`{row[1]}`", row[2]) for row in rows if row not in shared])
    links = []
    for group in dict.fromkeys(row[0] for row in rows if row in shared):
        whole = [row for row in shared if row[0] == group]
        names = [re.sub(r"^-\w, | .*", "", row[1]) for row in whole if row in rows]  # no short form, and no value
        links.append(link(group) if len(names) == len(whole) else f"{link(group)} ({codes(names)})")
    if links:
        yield f"Shared {kind.lower()}s: {'; '.join(links)}."


def shared_tables(kind: str, shared: list[Row]) -> Iterator[str]:
    yield f"## Shared {kind.lower()}s"
    for group in dict.fromkeys(row[0] for row in shared):
        yield f"### {group}"
        yield table((kind, "Means"), [(f"`{row[1]}`", row[2]) for row in shared if row[0] == group])


def argument_rows(docstring: str) -> list[Row]:
    described = descriptions_in(docstring).items()
    return [("The data" if one.group == MAIN else one.group, name, one.text) for name, one in described]


def signature(name: str, function: Callable[..., Any]) -> str:
    """A call with its defaults. help() and editors give the types."""
    parameters = inspect.signature(function).parameters.values()
    plain = inspect.Signature([one.replace(annotation=one.empty) for one in parameters if one.name != "self"])
    call = fill(f"{name}{plain}".replace("'", '"'), 120, subsequent_indent="    ")
    return f"```text\n{call}\n```"


def function_entry(name: str, function: Callable[..., Any]) -> Iterator[str]:
    docstring = inspect.getdoc(function) or ""
    yield f"### {name}"
    yield introduction(docstring)
    yield signature(name.rpartition(".")[2], function)
    yield from own_and_shared("Argument", argument_rows(docstring), argument_rows(descriptions.SHARED))
    if returned := docstring.partition("\nReturns:\n")[2].partition("\n\nExample:")[0]:
        yield f"**Returns:** {' '.join(returned.split())}"


def columns(spec: TableSpec) -> str:
    names = []
    for column in spec.columns:
        names += [column.name.rstrip("_"), *chain(*column.intervals.values())]
    ending = ", and any that are named after your data." if spec.others else "."
    return f"Columns: `{', '.join(dict.fromkeys(names))}`{ending}"


def class_entry(name: str, owner: type) -> Iterator[str]:
    docstring = inspect.getdoc(owner) or ""
    members = {key: member for key, member in vars(owner).items() if not key.startswith("_")}
    holds = {key: one.text for key, one in descriptions_in(docstring).items()}
    tables = {spec.name: columns(spec) for spec in getattr(owner, "_TABLES", ())}
    for key, member in members.items():
        if isinstance(member, property):
            holds[key] = f"{inspect.getdoc(member)} {tables.get(key, '')}"
    yield f"### {name}"
    yield introduction(docstring)
    if owner in (gt.Source, gt.Design):  # users make these themselves
        yield signature(name, owner)
    yield table(("Attribute", "Holds"), [(f"`{key}`", text) for key, text in holds.items()])
    for key in members:
        if inspect.isfunction(method := getattr(owner, key)):
            yield from function_entry(f"{name}.{key}", method)


def api() -> Iterator[str]:
    public = {name: getattr(gt, name) for name in gt.__all__}
    functions = {f"gt.{name}": thing for name, thing in public.items() if inspect.isfunction(thing)}
    errors = {name: thing for name, thing in public.items() if inspect.isclass(thing) and issubclass(thing, Exception)}
    classes = {name: thing for name, thing in public.items() if inspect.isclass(thing) and name not in errors}
    classes = {"Result": Result} | dict(sorted(classes.items()))
    yield f"- Functions: {', '.join(map(link, functions))}\n- Classes: {', '.join(map(link, classes))}"
    yield "## Functions"
    for name, function in functions.items():
        yield from function_entry(name, function)
    yield from shared_tables("Argument", argument_rows(descriptions.SHARED))
    yield "## Classes"
    for name, owner in classes.items():
        yield from class_entry(name, owner)
    yield "## Errors"
    rows = [(f"`{name}`", f"`{error.__base__.__name__}`", error.__doc__) for name, error in errors.items()]
    yield table(("Class", "Is a", "Means"), rows)


def in_markdown(help: str) -> str:
    help = re.sub(r"\[default: (.*)\]", r"Default: `\1`.", help)
    return re.sub(r"(?<![\w`-])--[a-z-]+", r"`\g<0>`", help)


def flag_rows(command: click.Command) -> list[Row]:
    groups = help_rows(click.Context(command))
    return [(group, usage, in_markdown(meaning)) for group, rows in groups.items() for usage, meaning in rows]


def shared_flags(rows: Iterable[Row]) -> list[Row]:
    """Each flag of a common group that three commands or more describe alike, in its commonest form."""
    commonest: dict[str, Row] = {}
    for row, uses in Counter(rows).most_common():
        if uses >= 3 and row[0] in (*FIRST_GROUPS, *LAST_GROUPS):
            commonest.setdefault(row[1].split()[0], row)
    groups = in_order(row[0] for row in commonest.values())
    return sorted(commonest.values(), key=lambda row: groups.index(row[0]))


def commands() -> Iterator[str]:
    topics = commands_by_topic()
    built = {name: main.get_command(click.Context(main), name) for names in topics.values() for name in names}
    flags = {name: flag_rows(command) for name, command in built.items()}
    shared = shared_flags(chain(*flags.values()))
    paragraphs = Counter(paragraph for command in built.values() for paragraph in command.help.split("\n\n"))

    yield "\n".join(f"- {topic}: {', '.join(map(link, names))}" for topic, names in topics.items())
    for topic, names in topics.items():
        yield f"## {topic}"
        for name in names:
            summary, example, *more = built[name].help.replace("\b", "").split("\n\n")
            sentences = [summary, *(in_markdown(one) for one in more if paragraphs[one] == 1)]
            guide = DOCS / f"{GUIDES.get(name, name)}.md"
            if guide.exists():
                sentences.append(f"See the [guide]({guide.name}).")
            yield f"### {name}"
            yield " ".join(sentences)
            yield f"```text\n{example.strip()}\n```"
            yield from own_and_shared("Flag", flags[name], shared)
    yield from shared_tables("Flag", shared)


def described_at(function: str) -> str:
    name = function.replace("_tabulate_", "")
    return link(name if "." in name else f"gt.{name}", "api.md")


def study_files() -> Iterator[str]:
    yield "## Keys at the top"
    yield table(("Key", "Means"), [(f"`{key}`", meaning) for key, (_, meaning) in study_file.OWN_KEYS.items()])
    yield "The other keys at the top mean what a function's arguments mean."
    listed = {"spans", *study_file.OWN_KEYS}  # "spans" is the name of a section
    rows = []
    for function in ("gstudy", "read", "mgstudy", "from_components", "from_mean_squares"):
        options = options_of(gt.read if function == "read" else find(function))
        groups = {key: option.group for key, option in options.items() if key not in listed}
        listed |= groups.keys()
        for group in in_order(groups.values()):
            keys = codes(key for key in groups if groups[key] == group)
            rows.append(("Published figures" if group == MAIN else group, keys, described_at(function)))
    yield table(("On", "Keys", "As in"), rows)

    yield "## Sections"
    rows = []
    for name, keys in study_file.SECTIONS.items():
        if name in ANALYSES:
            needed = [key for key, option in options_of(ANALYSES[name].find()).items() if option.is_required]
            options = study.section_options(name)
            others = [key for key in options | keys if key not in (*needed, *study.SHARED)]
            rows.append((f"`[{name}]`", codes(needed), codes(others), described_at(ANALYSES[name].function)))
    yield table(("Section", "Needs", "May have", "As in"), rows)
    yield table(("Key under `[report]`", "States"), [(f"`{key}`", fact) for key, fact in FACTS.items()])


PAGES = {"api.md": api, "commands.md": commands, "study-files.md": study_files}


def page(name: str) -> str:
    """A page as it should be."""
    before, _, rest = (DOCS / name).read_text(encoding="utf-8").partition(START)
    _, _, after = rest.partition(END)
    return before + "\n\n".join([START, *filter(None, PAGES[name]()), END]) + after


if __name__ == "__main__":
    for name in PAGES:
        (DOCS / name).write_text(page(name), encoding="utf-8", newline="\n")
