"""From a file to a table, and from a result to a file: time and memory.

python benchmarks/files.py
"""

import pandas as pd
from common import crowd, header, seconds, with_classes
from speed import FOLDER, compare, fit, memory


def files():
    table = with_classes(crowd(200_000, 2000, 5, text=True), 1000)
    peak = memory("gt.gstudy(with_classes(crowd(200_000, 2000, 5, text=True), 1000), 'item x coder', score='label')")
    compare(
        "1M labels in 1,000 categories",
        "itself on scores",
        seconds(fit(table, score="label")),
        seconds(fit(table)),
        "at most 5, 1 GB",
        peak,
    )
    path = FOLDER / "million.csv"
    for kind, digits in (("whole scores", 0), ("scores to 4 decimals", 4)):
        table[["item", "coder", "score"]].to_csv(path, index=False, float_format=f"%.{digits}f")
        theirs = seconds(lambda: pd.read_csv(path))
        for intervals, confidence in (("no intervals", None), ("intervals", 0.95)):
            ours = seconds(lambda confidence=confidence: fit(path, confidence=confidence)().components)
            compare(f"1M-row CSV to table, {kind}, {intervals}", "pandas.read_csv", ours, theirs, "at most 3")


if __name__ == "__main__":
    header("Work", "Peer", "Ours (s)", "Peer (s)", "Result", "Aim")
    files()
