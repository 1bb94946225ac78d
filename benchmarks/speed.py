"""Speed and memory, as ratios to a peer in the same run. Needs R's lme4, and generalizit, mixedlm and krippendorff.

GTHEORY_REFERENCE_DATA=... python benchmarks/speed.py [anova|reml|gold|busy|intervals|agreement|decisions|start]...

With `cpu` beside them, `reml` and `gold` count processor time. On a shared machine, use it with
OPENBLAS_NUM_THREADS=1.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import pandas as pd
from common import crowd, gt, header, peak_gb, row, seconds, shared, three_facets, with_classes, with_gold

FOLDER = Path(tempfile.mkdtemp())
IS_CPU = "cpu" in sys.argv
timed = partial(seconds, clock=time.process_time if IS_CPU else time.perf_counter)
LME4 = """
suppressMessages(library(lme4)); given <- commandArgs(TRUE); d <- read.csv(given[1])
for (name in setdiff(names(d), "score")) d[[name]] <- factor(d[[name]])
took <- system.time(fit <- lmer(as.formula(given[2]), d, control = lmerControl(calc.derivs = FALSE)))
cat(took[["elapsed"]], took[["user.self"]] + took[["sys.self"]], format(REMLcrit(fit), digits = 14))
"""


def fit(table, design="item x coder", score="score", confidence=None, **options):
    return partial(gt.gstudy, table, design, score=score, confidence=confidence, **options)


def compare(work, peer, ours, theirs, aim, extra=""):
    ratio = (
        f"{theirs / ours:,.1f} times as fast" if aim.startswith("at least") else f"{ours / theirs:.2f} times as long"
    )
    row(work, peer, f"{ours:.3g}", f"{theirs:.3g}", ratio + extra, aim)


def memory(code):
    return f", {peak_gb(code):.2f} GB"


def anova():
    from generalizit import GeneralizIT

    table = three_facets()
    with redirect_stdout(None):
        peer = GeneralizIT(table, "item x coder x occasion", "score")
        theirs = seconds(peer.calculate_anova, 1)
    compare(
        "ANOVA, 2,000 x 5 x 4, 20% missing",
        "GeneralizIT",
        seconds(fit(table, "item x coder x occasion")),
        theirs,
        "at least 50",
    )
    table = crowd(2_000_000, 5000, 5)
    peak = memory("gt.gstudy(crowd(2_000_000, 5000, 5), 'item x coder', score='score', confidence=None)")
    for order, rows in (("by item", table), ("shuffled", table.sample(frac=1, random_state=0))):
        theirs = seconds(lambda rows=rows: [rows.groupby(facet)["score"].sum() for facet in ("item", "coder")], 3)
        compare(
            f"ANOVA, 10M rows, {order}",
            "a pandas group sum a facet",
            seconds(fit(rows), 3),
            theirs,
            "at most 4, 2 GB",
            peak,
        )
    compare(
        "ANOVA, 10M rows", "itself on 1M", seconds(fit(table), 3), seconds(fit(crowd(200_000, 5000, 5))), "at most 15"
    )


def reml_work():
    insteval = shared("reference", "insteval").rename(columns={"rating": "score"})
    return [
        ("insteval", insteval, "student x lecturer", "at least 25"),
        ("1M labels, 2,000 coders", crowd(200_000, 2000, 5), "item x coder", "at least 15, 1.5 GB"),
        ("2,000 x 5 x 4, 20% missing", three_facets(), "item x coder x occasion", "at least 300"),
        ("hanna_llm", shared("real", "hanna_llm"), "system x prompt x judge x template", "at least 1,000"),
    ]


def reml():
    import mixedlm

    for name, table, design, aim in reml_work():
        table.to_csv(FOLDER / "lme4.csv", index=False)
        command = ["Rscript", "-e", LME4.strip(), str(FOLDER / "lme4.csv"), gt.Design(design).lme4_formula("score")]
        elapsed, cpu, criterion = map(float, subprocess.run(command, capture_output=True, check=True).stdout.split())
        ours = fit(table, design, method="reml")
        assert ours().reml_criterion <= criterion + 1e-4
        peak = (
            memory("gt.gstudy(crowd(200_000, 2000, 5), 'item x coder', score='score', method='reml')")
            if "GB" in aim
            else ""
        )
        compare(f"REML, {name}", "lme4", timed(ours), cpu if IS_CPU else elapsed, aim, peak)
    table = crowd(20_000, 500, 5)
    theirs = timed(lambda: mixedlm.lmer("score ~ 1 + (1|item) + (1|coder)", table), 1)
    compare("REML, 100,000 labels, 500 coders", "mixedlm", timed(fit(table, method="reml")), theirs, "at least 2")


def gold():
    usual = timed(fit(crowd(200_000, 2000, 5), method="reml"), 2)
    for count in (72, 100):
        study = fit(with_gold(20_000, 2000, count), method="reml", confidence=0.95)
        compare(
            f"REML with intervals, 20,000 items, 2,000 coders, {count} gold questions",
            "itself on 1M labels",
            timed(lambda study=study: study().components, 2),
            usual,
            "at most 5, 1 GB",
            memory(f"gt.gstudy(with_gold(20_000, 2000, {count}), 'item x coder', score='score', method='reml')"),
        )


def busy():
    """Means, since the best of several runs would hide the waits. Run it with no limit set on BLAS threads."""
    import mixedlm

    table = crowd(20_000, 500, 5)
    works = {fit(table, method="reml"): 10, lambda: mixedlm.lmer("score ~ 1 + (1|item) + (1|coder)", table): 2}
    for work in works:
        work()
    loads = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count())]
    try:
        ours, theirs = (sum(seconds(work, 1) for _ in range(runs)) / runs for work, runs in works.items())
    finally:
        for load in loads:
            load.kill()
            load.wait()
    compare("REML, 100,000 labels, 500 coders, every core busy", "mixedlm", ours, theirs, "at least 4")


def intervals():
    eight = " x ".join("abcdefgh")
    wide = gt.simulate({"a": 1, "residual": 1}, eight, n=dict.fromkeys("bcdefgh", 2) | {"a": 20})
    tables = [(name, table, design, "score") for name, table, design, _ in reml_work()]
    tables += [
        ("masc_fair", shared("real", "masc_fair"), "item x annotator", "label"),
        ("mqm_ende", shared("real", "mqm_ende"), "system x (segment:doc) x annotator", "score"),
        ("8 facets", wide, eight, "score"),
        ("8 facets, 10% missing", wide.sample(frac=0.9, random_state=0), eight, "score"),
        ("1M labels in 1,000 categories", with_classes(crowd(200_000, 2000, 5), 1000), "item x coder", "label"),
        ("1M rows, 20,000 coders", crowd(200_000, 20_000, 5), "item x coder", "score"),
        ("10M rows", crowd(2_000_000, 5000, 5), "item x coder", "score"),
    ]
    for place, (name, table, design, score) in enumerate(tables):
        for method in ("anova", "reml") if place < 6 else ("anova",):
            work = [fit(table, design, score, confidence, method=method) for confidence in (None, 0.95)]
            point, whole = (seconds(lambda study=study: study().components, 2) for study in work)
            compare(
                f"Added by intervals: {name}, {method.upper()}",
                "the larger of 0.2 s and 10 estimates",
                max(whole - point, 0),
                max(0.2, 10 * point),
                "at most 1",
            )


def agreement():
    import krippendorff

    table = with_classes(crowd(20_000, 500, 5), 5)
    table["label"] = pd.factorize(table["label"])[0]
    ours = seconds(
        lambda: gt.agreement(table, item="item", coder="coder", label="label", scale="nominal", confidence=None)
    )
    theirs = seconds(
        lambda: krippendorff.alpha(
            table.pivot(index="coder", columns="item", values="label").to_numpy(), level_of_measurement="nominal"
        )
    )
    call = "gt.agreement({}, item='item', coder='coder', label='{}')"
    peaks = memory(call.format("with_classes(crowd(200_000, 2000, 5, text=True), 5)", "label")) + " for 1M labels"
    peaks += memory(call.format("crowd(20_000, 500, 5)", "score")) + " for 100,000 distinct values"
    compare(
        "All indices, 100,000 labels, 500 coders", "krippendorff, alpha alone", ours, theirs, "at least 5, 1 GB", peaks
    )


def decisions():
    table = with_classes(crowd(200_000, 2000, 5), 10)
    for score in ("score", "label"):
        study = fit(table, score=score, confidence=0.95)
        peak = memory(
            "gt.gstudy(with_classes(crowd(200_000, 2000, 5), 10), 'item x coder', "
            f"score='{score}').diagnose(object='item')"
        )
        ours = seconds(partial(study().diagnose, object="item"), 1)
        compare(
            f"Diagnosis of 1M {score}s",
            "the larger of 10 s and 3 G-studies",
            ours,
            max(10, 3 * seconds(study, 1)),
            "at most 1, 1.5 GB",
            peak,
        )
    g = fit(shared("real", "hanna_llm"), "system x prompt x judge x template", confidence=0.95)()
    for assurance in (None, 0.9):
        plan = partial(
            g.plan,
            object="system",
            target=0.9,
            cost={"label": 0.01, "prompt": 1, "judge": 20, "template": 5},
            assurance=assurance,
        )
        compare(f"Plan with three free facets, assurance {assurance}", "1 s", seconds(plan, 2), 1, "at most 1")


def start():
    ours, theirs = (
        seconds(partial(subprocess.run, [sys.executable, *words], capture_output=True, check=True))
        for words in (["-m", "gtheory", "demo"], ["-c", "import pandas"])
    )
    compare("gtheory demo", "import pandas", ours, theirs, "at most 3")


if __name__ == "__main__":
    header("Work", "Peer", "Ours (s)", "Peer (s)", "Result", "Aim")
    for part in (anova, reml, gold, busy, intervals, agreement, decisions, start):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
