"""Descriptions of the public surface, as plain data, taken through public names alone.

fixtures/v1/surface.json holds these descriptions of version 0.1.0.
"""

import inspect
import json
import shutil
from functools import cache
from pathlib import Path

import click
import pandas as pd
from click.testing import CliRunner

import gtheory as gt
from gtheory.cli.main import main

ROOT = Path(__file__).parents[1]
SCORES = "scores.csv --design item*coder --score score"
LABELS = "scores.csv --item item --coder coder --label score"
COMMANDS = {
    "gstudy": f"gstudy {SCORES}",
    "gstudy reml": f"gstudy {SCORES} --method reml",
    "gstudy labels": "gstudy data/sparse_crowd.csv --design item*worker --score label",
    "gstudy by": "gstudy data/occasions.csv --design item*coder --score score --by occasion",
    "dstudy": f"dstudy {SCORES} --object item --n coder=1,2 --cut 5",
    "diagnose": f"diagnose {SCORES} --object item",
    "plan": f"plan {SCORES} --object item --cost label=1 --target 0.8 --assurance 0.8",
    "agreement": f"agreement {LABELS}",
    "reproducibility": "reproducibility data/sparse_crowd.csv --item item --coder worker --label label --coders 1,3",
    "reproducibility table": "reproducibility --categories 2 --kappa 0.6 --coders 3",
    "meta": "meta batches.csv --rate agreement --n items --moderators training",
    "inspect": "inspect scores.csv",
}
COLUMNS = '[agreement]\nitem = "item"\ncoder = "coder"\nlabel = "label"\n'
CODING = """scale = "ordinal"
order = ["low", "mid", "high"]
missing = ["?"]
merge = { top = "high" }
duplicates = "first"
"""
# Between them, these studies use every key of a version 1 study file.
STUDIES = {
    "decisions": """title = "T"
description = "D"
data = ["data/occasions.csv"]
encoding = "utf-8"
where = { coder = ["coder1", "coder2", "coder3"] }
design = "item x coder x occasion"
score = "score"
method = "anova"
negative = "zero"
confidence = 0.9
seed = 1
[[dstudy]]
object = "item"
n = { coder = "1..2" }
fixed = "occasion"
universe = { coder = 10 }
cut = 5
[[dstudy]]
object = "item"
design = "(coder:item) x occasion"
n = { coder = 2 }
[[dstudy]]
object = "item"
n = { coder = 2 }
pool = { coder = 6 }
[diagnose]
object = "item"
coefficient = "generalizability"
n = { coder = 2 }
fixed = "occasion"
threshold = 5
[[plan]]
object = "item"
cost = { label = 1 }
target = 0.6
assurance = 0.6
coefficient = "generalizability"
fixed = "occasion"
n = { item = 10 }
pool = { coder = 30 }
assignments = "sheet.csv"
[[plan]]
object = "item"
cost = { label = 1 }
budget = 100
n = { item = 10 }
design = "(coder:item) x occasion"
[report]
annotators = 3
material = "a"
categories = "b"
selection = "c"
expertise = "d"
training = "e"
index = "f"
purpose = "g"
""",
    "coding at the top": f'data = "words.csv"\ndesign = "item x coder"\nscore = "label"\n{CODING}',
    "coding in agreement": f'data = "words.csv"\n{COLUMNS}{CODING}majority = 0.6\n[reproducibility]\ncoders = [1, 3]',
    "sets at the top": f'data = "sets.csv"\nscale = "multilabel"\nempty = "none"\n{COLUMNS}',
    "sets in agreement": f'data = "sets.csv"\n{COLUMNS}scale = "multilabel"\nempty = "none"',
    "contexts": 'data = "data/pre_annotation.csv"\n'
    + COLUMNS.replace('"label"', '"score"')
    + 'by = "condition"\ncompare = ["manual", "pre-annotated"]',
    "repeats": 'data = "data/occasions.csv"\n' + COLUMNS.replace('"label"', '"score"') + 'occasion = "occasion"',
    "groups": 'data = "data/granularities.csv"\ngroups = true\ndesign = "category x granularity x team"\n'
    f'score = "pairwise"\n{COLUMNS}by = ["category", "granularity", "team"]\n[diagnose]\nrates = true',
    "workbook": 'data = "wide.xlsx"\nsheet = "scores"\nwide = "coder"\nkeep = "item"\n'
    'design = "item x coder"\nscore = "score"',
    "tool": f'data = "batch.csv"\ntool = "mturk"\n{COLUMNS}',
    "variances": 'design = "a x b"\nvariances = { a = 1, b = 1, residual = 1 }\nn = { a = 9, b = 4 }\nmean = 2\n'
    "[reproducibility]\ncategories = 2\nkappa = 0.5\ncoders = 3",
    "mean squares": 'design = "a x b"\nmean_squares = { a = 9, b = 4, residual = 1 }\nn = { a = 9, b = 4 }',
    "rates": 'example = "batches"\n[meta]\nn = "items"\nrate = "agreement"\npercent = true\n'
    'moderators = "training"\nmethod = "reml"',
    "events": 'data = "batches.csv"\n[meta]\nn = "items"\nevents = "agreed"',
}


def furnish(folder):
    """Write the synthetic inputs that COMMANDS and STUDIES name, beside a copy of the ready designs."""
    shutil.copytree(ROOT / "designs", folder, dirs_exist_ok=True)
    scores = pd.read_csv(folder / "data" / "crossed_pilot.csv", comment="#")
    scores.to_csv(folder / "scores.csv", index=False)
    scores.pivot(index="item", columns="coder", values="score").to_excel(folder / "wide.xlsx", sheet_name="scores")
    words = scores[["item", "coder"]].assign(label=pd.qcut(scores.score, 4, ["low", "mid", "high", "top"]).astype(str))
    words.assign(label=words.label.mask(words.index == 7, "?")).to_csv(folder / "words.csv", index=False)
    sets = words.label.map({"low": "", "mid": "a", "high": "a|b", "top": "b"})
    words.assign(label=sets).to_csv(folder / "sets.csv", index=False)
    batch = words.set_axis(["HITId", "WorkerId", "Answer.label"], axis=1)
    batch.assign(AssignmentId=batch.index, AssignmentStatus="Approved").to_csv(folder / "batch.csv", index=False)
    batches = gt.load_example("batches")
    batches.assign(agreed=(batches.agreement * batches["items"] / 100).round()).to_csv(
        folder / "batches.csv", index=False
    )
    for name, text in STUDIES.items():
        (folder / f"{name}.toml").write_text(f"version = 1\n{text}\n")


def words_of(name):
    """The command line of a named run: one of COMMANDS, "demo NAME" or "run NAME"."""
    if name in COMMANDS:
        return [word.replace("*", " x ") for word in COMMANDS[name].split()]
    command, subject = name.split(" ", 1)
    return [command, f"{subject}.toml" if command == "run" else subject]


def json_keys(name):
    """The kind and the keys of a run's JSON. The working folder must be furnished."""
    done = CliRunner().invoke(main, [*words_of(name), "--format", "json"], catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    record = json.loads(done.stdout)
    return {
        "kind": record["kind"],
        "keys": sorted(record),
        "inputs": sorted(record["inputs"]),
        "results": {table: sorted({key for row in rows for key in row}) for table, rows in record["results"].items()},
    }


@cache
def instances():
    """One object of each public class that is not an error."""
    data = gt.load_example("pilot")
    study = gt.gstudy(data, "item x coder", score="score")
    labels = gt.agreement(data.assign(score=data.score.round() % 2), item="item", coder="coder", label="score")
    made = [
        study,
        study.design,
        study.dstudy(object="item"),
        study.diagnose(object="item"),
        study.plan(object="item", cost={"label": 1}, target=0.8),
        labels,
        labels.reproducibility(coders=[1]),
        gt.meta_analysis(gt.load_example("batches"), rate="agreement", n="items", moderators="training"),
        gt.Note("code", "message"),
        gt.Finding("code", "subject", "message"),
    ]
    return {type(one).__name__: one for one in made}


def members(name):
    """Whether each public member of a class is called or read."""
    one = instances()[name]
    return {
        member: "method" if inspect.isroutine(getattr(type(one), member, None)) else "value"
        for member in dir(one)
        if not member.startswith("_")
    }


def signature(path):
    """The parameters of "function", "Class" or "Class.method"."""
    owner, _, method = path.partition(".")
    function = getattr(instances()[owner], method) if method else getattr(gt, owner)
    return {
        p.name: {
            "kind": p.kind.name,
            "position": k if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) else None,
            "default": "required" if p.default is p.empty and "VAR" not in p.kind.name else repr(p.default),
        }
        for k, p in enumerate(inspect.signature(function).parameters.values())
    }


def flags(name):
    """Each spelling of a command's options, and its arguments by position."""
    command = main.get_command(click.Context(main), name) if name else main
    found, position = {}, 0
    for parameter in command.get_params(click.Context(command, **main.context_settings)):
        spellings = [*parameter.opts, *parameter.secondary_opts]
        if isinstance(parameter, click.Argument):
            spellings, position = [f"argument {position}"], position + 1
        default, is_switch = parameter.default, getattr(parameter, "is_flag", False)
        for spelling in spellings:
            found[spelling] = {
                "required": parameter.required,
                "default": default if isinstance(default, str | int | float) and default is not False else None,
                "choices": list(getattr(parameter.type, "choices", ())),
                "switch": is_switch,
                "repeats": parameter.multiple or parameter.nargs == -1,
            }
    return found
