"""Speed, as ratios to a peer in one run. The peers are gpboost, generalizit, krippendorff, and lme4 in R.

GTHEORY_REFERENCE_DATA=... python benchmarks/speed.py [anova|reml|lme4|report|intervals|agreement|start]...

Run it on an idle machine, with no limit set on threads. The tables without a name are synthetic.
"""

import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import crowd, gt, header, in_turn, row, seconds, shared, three_facets, with_classes

LME4 = """
suppressMessages(library(lme4)); given <- commandArgs(TRUE); d <- read.csv(given[1])
for (name in setdiff(names(d), "score")) d[[name]] <- factor(d[[name]])
took <- system.time(fit <- lmer(as.formula(given[2]), d, control = lmerControl(calc.derivs = FALSE)))
cat(took[["elapsed"]], format(REMLcrit(fit), digits = 14))
"""


def fit(table, design="item x coder", score="score", confidence=None, **options):
    return partial(gt.gstudy, table, design, score=score, confidence=confidence, **options)


def compare(work, peer, ours, theirs):
    ratio = f"{theirs / ours:,.1f} times as fast" if ours < theirs else f"{ours / theirs:.2f} times as long"
    row(work, peer, f"{ours:.3g}", f"{theirs:.3g}", ratio)


def insteval():
    table = shared("reference", "insteval")
    return pd.DataFrame({"item": table["student"], "coder": table["lecturer"], "score": table["rating"]})


def anova():
    from generalizit import GeneralizIT

    def generalizit(table, design):
        """The time of its ANOVA alone, after it has read the table."""
        with redirect_stdout(None):
            return seconds(GeneralizIT(table, design, "score").calculate_anova, 1)

    def group_sums(table):
        return [table.groupby(facet)["score"].sum() for facet in ("item", "coder")]

    three = three_facets(), "item x coder x occasion"
    times = np.min([(seconds(fit(*three)), generalizit(*three)) for _ in range(3)], axis=0)
    compare("ANOVA, 2,000 x 5 x 4, 20% missing", "GeneralizIT", *times)
    table = crowd(2_000_000, 5000, 5)
    for order, rows in (("by item", table), ("shuffled", table.sample(frac=1, random_state=0))):
        times = in_turn(fit(rows), partial(group_sums, rows), repeats=3)
        compare(f"ANOVA, 10M scores, {order}", "a pandas group sum a facet", *times)


def gpboost(table):
    """The components by GPBoost's iterative method, which maximises the likelihood and not the restricted one."""
    from gpboost import GPModel

    model = GPModel(group_data=table[["item", "coder"]].to_numpy(), matrix_inversion_method="iterative")
    model.fit(y=table["score"].to_numpy(float), X=np.ones(len(table)))
    return np.roll(model.get_cov_pars().to_numpy().ravel(), -1)


def reml():
    for name, table in (
        ("50,000 labels, 7,000 coders", crowd(10_000, 7000, 5)),
        ("50,000 labels, 2,000 coders", crowd(10_000, 2000, 5)),
        ("insteval", insteval()),
    ):
        ours = fit(table, method="reml")
        assert np.allclose(ours().components["variance"], gpboost(table), rtol=0.01)
        compare(f"REML, {name}", "GPBoost", *in_turn(ours, partial(gpboost, table), repeats=5))
    works = (fit(crowd(200_000, coders, 5), method="reml") for coders in (7000, 20_000))
    compare("REML, 1M labels, 7,000 coders", "itself with 20,000 coders", *in_turn(*works, repeats=3))


def lme4():
    for name, table, design in (
        ("insteval", insteval(), "item x coder"),
        ("2,000 x 5 x 4, 20% missing", three_facets(), "item x coder x occasion"),
    ):
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(path := Path(folder, "lme4.csv"), index=False)
            command = ["Rscript", "-e", LME4.strip(), path, gt.Design(design).lme4_formula("score")]
            took, criterion = map(float, subprocess.run(command, capture_output=True, check=True).stdout.split())
        ours = fit(table, design, method="reml")
        assert ours().reml_criterion <= criterion + 1e-4
        compare(f"REML, {name}", "lme4", seconds(ours), took)


def report():
    def first_page(items, coders):
        table = with_classes(crowd(items, coders, 5), 5).drop(columns="score")
        return lambda: str(gt.report(table))

    times = in_turn(first_page(10_000, 7000), first_page(10_000, 9000), repeats=3)
    compare("First page, 50,000 class labels, 7,000 coders", "itself with 9,000 coders", *times)
    for coders in (2000, 20_000):
        times = in_turn(first_page(200_000, coders), first_page(200_000, 5), repeats=2)
        compare(f"First page, 1M class labels, {coders:,} coders", "itself with a panel of 5", *times)


def intervals():
    for name, table, design, score in (
        ("insteval", insteval(), "item x coder", "score"),
        ("hanna_llm", shared("real", "hanna_llm"), "system x prompt x judge x template", "score"),
        ("masc_fair", shared("real", "masc_fair"), "item x annotator", "label"),
        ("1M scores, 20,000 coders", crowd(200_000, 20_000, 5), "item x coder", "score"),
    ):
        studies = (fit(table, design, score, confidence) for confidence in (0.95, None))
        times = in_turn(*(lambda study=study: study().components for study in studies), repeats=3)
        compare(f"ANOVA with intervals, {name}", "itself without", *times)


def agreement():
    import krippendorff

    table = with_classes(crowd(20_000, 500, 5), 5)
    table["label"] = pd.factorize(table["label"])[0]

    def ours():
        gt.agreement(table, item="item", coder="coder", label="label", scale="nominal", confidence=None)

    def theirs():
        wide = table.pivot(index="coder", columns="item", values="label").to_numpy()
        krippendorff.alpha(wide, level_of_measurement="nominal")

    compare("All agreement indices, 100,000 labels, 500 coders", "krippendorff, alpha alone", *in_turn(ours, theirs))


def start():
    commands = ([sys.executable, "-m", "gtheory", "demo"], [sys.executable, "-c", "import pandas"])
    works = (partial(subprocess.run, command, capture_output=True, check=True) for command in commands)
    compare("gtheory demo", "import pandas", *in_turn(*works))


if __name__ == "__main__":
    header("Work", "Peer", "Ours (s)", "Peer (s)", "Result")
    for part in (anova, reml, lme4, report, intervals, agreement, start):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
