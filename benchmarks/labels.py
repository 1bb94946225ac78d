"""Final labels against gold, the queue replayed, and speed. With crowd-kit installed, it is timed in the same run."""

import time
from importlib.util import find_spec
from itertools import product

import numpy as np
import pandas as pd
from common import gt, header, panels, peak_gb, row, runs, seconds, shared

COLUMNS = {"item": "item", "coder": "coder", "label": "label", "scale": "nominal"}
CROWD_KIT = {
    "dog": 0.8426,
    "duck": 0.8889,
    "product": 0.9397,
}  # DawidSkene of crowd-kit 1.4.2, as the sets' notes give it


def gold_sets():
    """The three crowds that the method was chosen on, and model judges against a human's label, which were not."""
    for name in CROWD_KIT:
        yield name, shared("gold", f"crowd_{name}"), shared("gold", f"crowd_{name}_gold").set_index("item")["gold"]
    judged = shared("judges", "pref_mtbench_orders").dropna(subset="choice")
    coder = judged["judge"] + judged["prompt"] + judged["order"]
    table = pd.DataFrame({"item": judged["pair"], "coder": coder, "label": judged["choice"]})
    yield "mtbench (held out)", table, judged.groupby("pair")["human"].first()


def majority(table, gold):
    """Its accuracy, where a tie of k earns 1/k."""
    votes = pd.crosstab(table["item"], table["label"])
    is_top = votes.eq(votes.max(axis=1), axis=0)
    return (is_top.div(is_top.sum(axis=1), axis=0) * pd.get_dummies(gold).reindex_like(votes)).sum(axis=1).mean()


def accuracy(labels, gold):
    return (labels["label"] == gold[labels.index]).mean()


def some(table, each, seed):
    return table.sample(frac=1, random_state=seed).groupby("item").head(each)


def against_gold(repeats):
    header(
        "Set", "auto", "Majority", "crowd-kit", "3 labels: lead, worst", "5 labels: lead, worst", "Claimed less true"
    )
    for name, table, gold in gold_sets():
        leads, gaps = [], []
        for each in (3, 5):
            parts = (some(table, each, seed) for seed in range(repeats))
            found = [accuracy(gt.final_labels(part, **COLUMNS).labels, gold) - majority(part, gold) for part in parts]
            leads.append(f"{100 * np.mean(found):+.1f}, {100 * min(found):+.1f}")
        for seed in range(repeats):
            given = gold.sample(frac=0.25, random_state=seed)
            rest = gt.final_labels(table, **COLUMNS, gold=given.reset_index()).labels.drop(given.index)
            gaps.append(100 * (rest["probability"].mean() - accuracy(rest, gold)))
        whole = accuracy(gt.final_labels(table, **COLUMNS).labels, gold), majority(table, gold)
        gap = f"{np.mean(gaps):+.1f} (within 5 in {np.mean(np.abs(gaps) <= 5):.0%})"
        row(
            name,
            *(f"{value:.3f}" for value in whole),
            f"{CROWD_KIT[name]:.3f}" if name in CROWD_KIT else "-",
            *leads,
            gap,
        )


def teams(table, size, number):
    """Up to this number of real teams, each with the items that all its members labelled: 40 or more."""
    rng = np.random.default_rng(0)
    seen = table.groupby("coder")["item"].apply(set)
    found = {}
    for _ in range(10 * number):
        team, common = [], set(table["item"])
        for coder in rng.permutation(seen.index):
            if len(team) < size and len(common & seen[coder]) >= 40:
                team.append(coder)
                common &= seen[coder]
        if len(team) == size:
            found[frozenset(team)] = table[table["coder"].isin(team) & table["item"].isin(common)]
        if len(found) == number:
            break
    return found.values()


def in_teams(repeats):
    header("Teams of 4, 5 and 8", "Teams", "auto: lead, worst", "The model unchecked: lead, worst")
    for folder, name in (("gold", "crowd_duck"), ("panels", "sentiment"), ("panels", "zencrowd")):
        table = shared(folder, name).drop_duplicates(["item", "coder"])
        gold = shared(folder, f"{name}_gold").set_index("item")["gold"]
        parts = [part for size in (4, 5, 8) for part in teams(table, size, repeats)]
        found = {
            method: np.array([accuracy(gt.final_labels(part, **COLUMNS, method=method).labels, gold) for part in parts])
            for method in ("majority", "auto", "model")
        }
        leads = (100 * (found[method] - found["majority"]) for method in ("auto", "model"))
        row(name, len(parts), *(f"{lead.mean():+.1f}, {lead.min():+.1f}" for lead in leads))


def further_coders():
    header("Table, 3 labels an item", "Mean probability", "Share of the other labels that agree")
    masc = shared("real", "masc_fair").rename(columns={"annotator": "coder"})
    for name, table in [("masc_fair", masc), *((name, table) for name, table, _ in gold_sets() if name != "product")]:
        labels = gt.final_labels(part := some(table, 3, 0), **COLUMNS).labels
        rest = table.drop(part.index)
        row(
            name,
            f"{labels['probability'].mean():.3f}",
            f"{(rest['label'] == rest['item'].map(labels['label'])).mean():.3f}",
        )


def replay(repeats):
    """Two labels for each item, and then the next real label of each item in the queue."""
    _, table, gold = next(gold_sets())
    found = []
    for seed in range(repeats):
        shuffled = table.sample(frac=1, random_state=seed)
        turn, taken = shuffled.groupby("item").cumcount(), pd.Series(2, gold.index)
        while True:
            final = gt.final_labels(shuffled[turn < shuffled["item"].map(taken)], **COLUMNS)
            if not (left := int(3.5 * len(gold)) - taken.sum()):
                break
            queue = final.queue(len(gold))["item"]
            taken[queue[queue.map(taken) < 10].head(min(left, 100))] += 1
        found.append([accuracy(final.labels, gold), majority(shuffled[turn < 5], gold)])
    header("crowd_dog", "The queue, at 3.5 labels an item", "The majority of 5", "Runs in which the queue is no worse")
    row(
        "Accuracy",
        *(f"{value:.3f}" for value in np.mean(found, axis=0)),
        f"{sum(a >= b for a, b in found)} of {repeats}",
    )


def million():
    rng = np.random.default_rng(0)
    item, coder = panels(rng, 200_000, 2000, 5)
    knows = rng.random(len(item)) < rng.beta(3, 2, 2000)[coder]
    label = np.where(knows, rng.integers(4, size=200_000)[item], rng.integers(4, size=len(item)))
    return pd.DataFrame({"item": item, "coder": coder, "label": label})


def copies(name):
    """A real crowd, repeated with new items and coders until it has a million labels."""
    table = shared("gold", f"crowd_{name}")
    item, coder = (pd.factorize(table[column])[0] for column in ("item", "coder"))
    shift = np.arange(-(-1_000_000 // len(table)))[:, None]
    ids = {"item": (item + shift * (item.max() + 1)).ravel(), "coder": (coder + shift * (coder.max() + 1)).ravel()}
    return pd.DataFrame(ids).assign(label=np.tile(table["label"], len(shift)))


def with_text(table):
    """Ids and labels as a file of real annotations has them."""
    return pd.DataFrame({name: name[0] + values.astype(str) for name, values in table.items()})


def speed():
    header("A million labels", "Ids", "Ours (s)", "crowd-kit (s)", "Its steps", "Times as fast", "GB")
    tables = {
        "Synthetic": "million()",
        "Copies of crowd_dog": "copies('dog')",
        "Copies of crowd_product": "copies('product')",
    }
    for name, ids in product(tables, ("numbers", "text")):
        code = tables[name] if ids == "numbers" else f"with_text({tables[name]})"
        table, peer, steps = eval(code), np.nan, "-"
        ours = seconds(lambda table=table: gt.final_labels(table, **COLUMNS, method="model").labels, 2)
        if find_spec("crowdkit"):
            from crowdkit.aggregation import DawidSkene

            start, model = time.perf_counter(), DawidSkene(n_iter=100, tol=1e-5)
            model.fit_predict(table.rename(columns={"item": "task", "coder": "worker"}))
            peer, steps = time.perf_counter() - start, len(model.loss_history_)
        memory = peak_gb(f"from labels import *\ngt.final_labels({code}, **COLUMNS, method='model').labels")
        row(name, ids, f"{ours:.2f}", f"{peer:.1f}", steps, f"{peer / ours:.0f}", f"{memory:.2f}")


if __name__ == "__main__":
    against_gold(runs(20))
    in_teams(runs(20))
    further_coders()
    replay(runs(20))
    speed()
