"""From a file to a table, and from a result to a file. Times are CPU seconds, summed over threads.

python benchmarks/files.py [classes|reading|unused|records|writing]...
"""

import json
import sys
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
from common import crowd, gt, header, in_turn, peak_gb, row, seconds, with_classes

ROLES = "item='item', coder='coder', label='label'"

cpu_seconds = partial(seconds, clock=time.process_time)


def compare(work, peer, ours, theirs, code=None):
    peak = f", {peak_gb(code):.2f} GB" if code else ""
    row(work, peer, f"{ours:.3g}", f"{theirs:.3g}", f"{ours / theirs:.2f} times as long{peak}")


def components(data, score="score", **options):
    return gt.gstudy(data, "item x coder", score=score, **options).components


def classes(folder):
    table = with_classes(crowd(200_000, 2000, 5, text=True), 1000)
    ours, theirs = (cpu_seconds(partial(components, table, score, confidence=None)) for score in ("label", "score"))
    code = "gt.gstudy(with_classes(crowd(200_000, 2000, 5, text=True), 1000), 'item x coder', score='label')"
    compare("1M labels in 1,000 categories", "itself on scores", ours, theirs, code)


def reading(folder):
    """With pyarrow installed, pandas keeps text in pyarrow's arrays, and reads faster. Run this with it and without."""
    table, path = crowd(200_000, 2000, 5, text=True), folder / "million.csv"
    peer = f"pandas' C reader, {'with' if find_spec('pyarrow') else 'without'} pyarrow"
    for kind, rows, digits in (
        ("whole scores", table, "%.0f"),
        ("scores to 4 decimals", table, "%.4f"),
        ("scores to 17 digits, rows shuffled", table.sample(frac=1, random_state=0), None),
    ):
        rows.to_csv(path, index=False, float_format=digits)
        works = partial(components, path), partial(pd.read_csv, path, engine="c")
        ours, theirs = in_turn(*works, clock=time.process_time)
        compare(f"1M-row CSV to table with intervals, {kind}", peer, ours, theirs)


def unused(folder):
    table, path = crowd(200_000, 2000, 5, text=True), folder / "text.csv"
    with path.open("w") as stream:
        stream.write("item,coder,score,text\n")
        words = "some words, " * 22
        stream.writelines(f'{i},{c},{s:.4f},"{words}{k}"\n' for k, i, c, s in table.itertuples())
    ours, theirs = cpu_seconds(partial(components, path), 2), cpu_seconds(partial(pd.read_csv, path, engine="c"), 2)
    code = f"gt.gstudy({str(path)!r}, 'item x coder', score='score')"
    work = f"The same with a column of text, {path.stat().st_size / 1e6:.0f} MB"
    compare(work, "pandas' C reader", ours, theirs, code=code)


def records(folder):
    rows, path = crowd(2000, 50, 5).to_dict("records"), folder / "records.json"
    path.write_text(json.dumps([record | {"more": {f"key{k}": "x"}} for k, record in enumerate(rows)]))
    ours = cpu_seconds(partial(gt.read, path), 1)
    theirs = cpu_seconds(lambda: pd.json_normalize(json.loads(path.read_text())), 1)
    work = "10,000 JSON records with distinct inner keys, read"
    compare(work, "pandas.json_normalize", ours, theirs, code=f"gt.read({str(path)!r})")


def writing(folder):
    labels = "with_classes(crowd(200_000, 2000, 5, text=True), 50)"
    for name, call, table in (
        ("Agreement", f"gt.agreement({labels}, {ROLES})", "items"),
        ("Final labels", f"gt.final_labels({labels}, {ROLES})", "labels"),
    ):
        result = eval(call)
        frame = getattr(result, table)
        for suffix, peer in (("json", partial(frame.to_json, orient="records", indent=1)), ("csv", frame.to_csv)):
            options = {"path": str(folder / f"{table}.{suffix}"), "table": table if suffix == "csv" else None}
            ours, theirs = cpu_seconds(partial(result.save, **options), 2), cpu_seconds(peer, 1)
            work = f"{name}, 200,000 items and 50 labels, saved as {suffix.upper()}"
            compare(work, f"pandas, the table of {table}", ours, theirs, code=f"{call}.save(**{options})")


if __name__ == "__main__":
    header("Work", "Peer", "Ours (s)", "Peer (s)", "Result")
    for part in (classes, reading, unused, records, writing):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as name:
                part(Path(name))
