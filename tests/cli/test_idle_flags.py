"""Every flag that a command's help lists changes what the command gives, or is refused.

A flag with no entry in TRIALS fails, so a new one cannot be forgotten. All the data are synthetic.
"""

import re
import shlex
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.helpers import run

SCORES = "scores.csv --design 'item x coder' --score score"
SEVERAL = "scores.csv --design 'item x coder' --score score,second"
LABELS = "labels.csv --item item --coder coder --label label"

# For each command, ways of calling it. All that follow a G-study share the paths that `dstudy` is tried on.
WAYS = {
    "agreement": [LABELS],
    "check": ["tokens.csv --token token --label label --sentence item"],
    "compare": [f"{SCORES} --object coder"],
    "demo": ["batches"],
    "diagnose": [f"{SCORES} --object item"],
    "dstudy": [f"{SCORES} --object item", f"{SEVERAL} --object item", "saved.json --object item"],
    "gstudy": [SCORES, "saved.json"],
    "inspect": ["scores.csv"],
    "judges": [f"{LABELS} --candidates c0"],
    "labels": [LABELS],
    "means": [f"{SCORES} --facets coder"],
    "meta": ["rates.csv --n size --rate rate"],
    "mgstudy": [SEVERAL, "several.json"],
    "plan": [f"{SCORES} --object item --cost label=1 --target 0.8"],
    "report": [SCORES],
    "reproducibility": [f"{LABELS} --coders 1", "--categories 2 --kappa 0.5 --coders 1"],
    "run": ["study.toml"],
    "scores": [f"{SCORES} --object item"],
    "spans": ["spans.csv"],
    "transcripts": ["typed.csv --item item --coder coder --text text"],
}

# For each flag, values to try. One that shows is enough. Before a bar stand the file and flags that a value needs.
# A name that the data lack is refused only by code that reads the flag, and that is quicker than a whole analysis.
TRIALS = {
    "--accept": [
        "far_code",
        "far.csv | far_code",
        "copied.csv | derived_coder",
        "trials.csv | repeated_studies",
        "trials.toml | repeated_studies",
        "restarting.csv | repeated_sentence_ids",
        "similar_values",
    ],
    "--adjudication": ["sheet.csv"],
    "--anonymise": [""],
    "--assignments": ["sheet.csv"],
    "--assurance": ["0.9"],
    "--batch": ["1"],
    "--budget": ["50"],
    "--by": ["unknown"],
    "--candidates": ["unknown"],
    "--categories": ["3", "0,1,2,3,4"],
    "--chart": ["unknown"],
    "--coder": ["half", "unknown"],
    "--coder-group": ["unknown"],
    "--coders": ["2"],
    "--coefficient": ["generalizability"],
    "--compare": ["h0,h1"],
    "--confidence": ["0.5"],
    "--cost": ["unknown=2"],
    "--count": ["half"],
    "--cut": ["1"],
    "--decisions": ["answers.csv"],
    "--design": ["'item x unknown'"],
    "--detail": ["brief", "full"],
    "--difference": ["1"],
    "--doc": ["half"],
    "--drop": ["unknown"],
    "--dstudy-design": ["unknown:item"],
    "--duplicates": ["twice.csv | first", "first"],
    "--empty": ["none", "unread.csv | missing", "sets.csv --scale multilabel | none"],
    "--encoding": ["utf-16"],
    "--end": ["start"],
    "--epsilon": ["0.3"],
    "--error-rate": ["--suggestions suggestions.csv --gold answers.csv | 0.9"],
    "--events": ["size"],
    "--exclude": ["half=unknown"],
    "--facets": ["item"],
    "--feedback": ["sheet.md"],
    "--fixed": ["unknown"],
    "--format": ["markdown"],
    "--given": ["unknown"],
    "--gold": ["answers.csv"],
    "--header": ["0"],
    "--intervals": ["normal"],
    "--ignore": ["case"],
    "--item": ["half", "unknown"],
    "--kappa": ["0.8"],
    "--keep": ["item"],
    "--label": ["half"],
    "--layout": ["lists"],
    "--lengths": ["lengths.csv"],
    "--levels": ["c0,c1", "item=x,y,z"],
    "--linked": ["unknown"],
    "--majority": ["0.9"],
    "--margin": ["0.5"],
    "--merge": ["1=unknown", "1=0"],
    "--method": ["model", "fixed", "reml", "gaps.csv | reml", "level.csv | reml"],
    "--missing": ["1"],
    "--moderators": ["half"],
    "--n": ["unknown=9"],
    "--negative": ["level.csv | keep", "keep"],
    "--object": ["unknown"],
    "--occasion": ["half"],
    "--order": ["unknown,0", "1,0"],
    "--output": ["unknown/out.md"],
    "--overwrite": None,  # it has tests of its own
    "--percent": [""],
    "--period": ["unknown"],
    "--pool": ["unknown=20"],
    "--power": ["0.5"],
    "--rate": ["size"],
    "--rates": [""],
    "--reverse": ["unknown=a"],
    "--rules": ["rules.toml"],
    "--scale": ["multilabel", "nominal", "ordinal", "sets.csv | interval", "sets.csv | multilabel"],
    "--score": ["unknown"],
    "--seed": ["1", "--format csv | 1", "tied.csv | 1", "tied.csv --table final | 1"],
    "--seen": ["seen.csv"],
    "--sentence": ["half"],
    "--separately": ["--moderators half,year | "],
    "--sheet": ["2"],
    "--size": ["unknown"],
    "--spans": ["", "--no-spans"],
    "--start": ["end"],
    "--study": ["half"],
    "--suggestions": ["suggestions.csv"],
    "--table": ["unknown"],
    "--target": ["0.97"],
    "--test": ["z", "knha"],
    "--text": ["unknown"],
    "--threshold": ["60"],
    "--tolerance": ["2"],
    "--time": ["unknown=1"],
    "--time-limit": ["2"],
    "--title": ["Other"],
    "--token": ["half"],
    "--tool": ["prodigy"],
    "--unit": ["character"],
    "--universe": ["unknown=5"],
    "--variable": ["half"],
    "--weights": ["unknown=1", "linear"],
    "--where": ["half=unknown"],
    "--wide": ["{a}_{b}"],
    "--wins": ["0,1"],
    "--within": ["unknown"],
}


def tables():
    rng = np.random.default_rng(0)
    item = np.repeat(np.arange(30), 4)
    coder = np.tile(np.arange(4), 30)
    ids = pd.DataFrame({"item": [f"i{k}" for k in item], "coder": [f"c{k}" for k in coder]})
    ids["half"] = np.where(item < 15, "h0", "h1")
    truth = rng.normal(1.2, 1, 30)[item]
    score, second = np.clip(truth + 0.25 * coder + rng.normal(0, 0.6, (2, 120)), 0, 3).round().astype(int)
    scores = ids.assign(score=score, second=second, label=score)
    items = ids["item"].unique()
    rates = {"size": 50, "rate": [0.5, 0.9, 0.7, 0.6, 0.8, 1], "half": ["h0", "h1"] * 3, "year": range(6)}
    spans = ids.rename(columns={"item": "doc"}).assign(start=second, end=second + 4, label=1)
    typed = ids.assign(text=np.where(np.arange(120) == 5, "", np.array(["a b", "A b", "a c", "d b"])[score]))
    return {
        "scores": scores.drop(columns="label"),
        "labels": ids.assign(label=score // 2),
        "level": scores.assign(score=(item + coder) % 4 + item // 4, second=(item - coder) % 4 + item // 3),
        "far": scores.assign(**dict.fromkeys(["score", "label"], np.where(np.arange(120) % 40, score, 99))),
        "twice": pd.concat([scores, scores.head(1)]),
        "sets": ids.assign(**dict.fromkeys(["score", "label"], np.array(["", "a", "a|b", "b"])[score])),
        "tokens": ids.assign(token=ids["coder"], label=np.where(np.arange(120) == 5, 9, coder)),
        "typed": typed.replace({"item": {"i3": "I0"}}).head(16),
        "spans": spans,
        "unread": pd.concat([spans, pd.DataFrame({"doc": items, "coder": "c9"})]),
        "copied": pd.concat([spans, spans[coder == 0].assign(coder="curator")]),
        "gaps": scores.iloc[np.arange(120) % 7 > 0],
        "tied": ids.assign(doc=ids["item"], start=0, end=4, label=np.where(coder % 2, "x", "y"))[coder < 2],
        "rates": pd.DataFrame(rates),
        "trials": pd.DataFrame({"size": 500, "rate": np.linspace(0.5, 0.9, 12), "trial": np.repeat(list("abc"), 4)}),
        "restarting": ids.assign(token=ids["coder"], label=coder, item=item % 10),
        "answers": pd.DataFrame({"item": items[:5], "label": 0}),
        "suggestions": pd.DataFrame({"item": items, "label": score[::4] // 2, "confidence": np.linspace(0.5, 1, 30)}),
        "lengths": pd.DataFrame({"doc": items, "length": 50}),
        "seen": pd.DataFrame({"doc": items, "coder": "c9"}),
    }


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """What a command line prints and writes, in a folder that holds the inputs."""
    folder = tmp_path_factory.mktemp("flags")

    @cache
    def of(*words):
        before = set(folder.iterdir())
        done = run(*words)
        written = {path.name: path.read_bytes() for path in set(folder.iterdir()) - before}
        for name in written:
            (folder / name).unlink()
        printed = re.sub(r"gtheory \w+ .*", "", done.stdout)  # a flag that is only echoed in a command has no effect
        return done.exit_code, printed, done.stderr, written

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name, table in tables().items():
            table.to_csv(f"{name}.csv", index=False)
        Path("rules.toml").write_text("")
        for name, data in {"study": "rates", "trials": "trials"}.items():
            Path(f"{name}.toml").write_text(f'version = 1\ndata = "{data}.csv"\n[meta]\nrate = "rate"\nn = "size"\n')
        run("gstudy", *shlex.split(SCORES), "--output", "saved.json")
        run("mgstudy", *shlex.split(SEVERAL), "--output", "several.json")
        yield of


def changed(words, change):
    """The words with another file, or more flags. A flag that is there already gets the new value."""
    words = list(words)
    change = shlex.split(change)
    if change and not change[0].startswith("--"):
        words[1] = change.pop(0)
    for flag in set(change) & {word for word in words if word.startswith("--")}:
        del words[words.index(flag) : words.index(flag) + 2]
    return words + change


def shows(outcome, words, flag, trial):
    needs, _, value = trial.rpartition("|")
    without = changed(words, needs)
    given = changed(without, f"{flag} {value}")
    _, _, errors, _ = outcome(*given)
    is_valid = "Invalid value for" not in errors  # a fault in the value says nothing of the flag
    return is_valid and outcome(*given) != outcome(*without)


def test_every_command_is_tried():
    commands = set(re.findall(r"^  (\w+) ", run("--help").stdout.partition("\nCommands")[2], re.MULTILINE))
    assert commands == {*WAYS, "examples", "open"}  # the first has no flags, and tests/web tries those of the second


@pytest.mark.parametrize("line", [f"{command} {way}" for command, ways in WAYS.items() for way in ways])
def test_every_flag_has_an_effect_or_is_refused(outcome, line):
    words = shlex.split(line)
    assert outcome(*words)[0] == 0, outcome(*words)[2]
    flags = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", run(words[0], "--help").stdout, re.MULTILINE)) - {"--help"}
    assert "--format" in flags and not flags - TRIALS.keys()
    if line != f"{words[0]} {WAYS[words[0]][0]}":  # output is handled alike in all the ways
        flags -= {"--format", "--output", "--detail", "--table", "--chart"}
    tried = [flag for flag in sorted(flags) if TRIALS[flag]]
    idle = [flag for flag in tried if not any(shows(outcome, words, flag, trial) for trial in TRIALS[flag])]
    assert not idle, " ".join(idle)
