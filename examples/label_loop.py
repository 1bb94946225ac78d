"""Label a synthetic collection with people and a simple model in turn, until the model can be trusted with the rest."""

import numpy as np
import pandas as pd

import gtheory as gt

rng = np.random.default_rng(0)
ITEMS, CLASSES, CODERS = 3000, np.array(["news", "sport", "travel"]), ["c1", "c2", "c3", "c4", "c5"]
truth = rng.integers(3, size=ITEMS)
features = 3 * np.eye(3)[truth] + rng.normal(size=(ITEMS, 3))


def ask(items):
    """Stands in for real coders: three for each item, who guess one time in ten."""
    rows = [(item, coder) for item in items for coder in rng.choice(CODERS, 3, replace=False)]
    table = pd.DataFrame(rows, columns=["item", "coder"])
    guesses = np.where(rng.random(len(table)) < 0.1, rng.integers(3, size=len(table)), truth[table["item"]])
    return table.assign(label=CLASSES[guesses])


def suggest(labels):
    """The nearest class centre. Each half of the items is predicted from the other, so that the check is fair."""
    known, scores = labels[labels["n"] > 0], np.zeros((ITEMS, 3))
    for half in (0, 1):
        other = known[known.index % 2 != half]
        centres = np.array([features[other.index[other["label"] == name]].mean(axis=0) for name in CLASSES])
        scores[half::2] = np.exp(-((features[half::2, None] - centres) ** 2).sum(axis=2) / 2)
    sure = scores.max(axis=1) / scores.sum(axis=1)
    return pd.DataFrame({"item": range(ITEMS), "label": CLASSES[scores.argmax(axis=1)], "confidence": sure})


COLUMNS = {"item": "item", "coder": "coder", "label": "label"}
data = ask(rng.choice(ITEMS, 600, replace=False))  # a random start, on which the model can be checked
final = gt.final_labels(data, **COLUMNS)
while True:
    final = gt.final_labels(data, **COLUMNS, suggestions=suggest(final.labels), error_rate=0.05)
    sources = final.labels["source"]
    print(f"{len(data):,} labels bought; {(sources == 'suggestion').sum():,} suggestions accepted")
    if not (waiting := (sources == "unlabelled").sum()):
        break
    data = pd.concat([data, ask(final.queue(min(waiting, 200))["item"])], ignore_index=True)

accepted = final.labels[sources == "suggestion"]
print(f"Wrong among those accepted: {np.mean(accepted['label'] != CLASSES[truth[accepted.index]]):.2%}")
