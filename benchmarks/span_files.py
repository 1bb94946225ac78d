"""How the time to read synthetic span files grows with ten times the input."""

import json
import tempfile
import time
from pathlib import Path

import gtheory as gt


def conll(folder: Path, docs: int) -> list[Path]:
    text = "".join("-DOCSTART- O\n\n" + f"Al B-P\nw{k} O\nin O\nRome B-L\n\n" * 5 for k in range(docs))
    paths = [folder / f"{coder}.conll" for coder in "ab"]
    for path in paths:
        path.write_text(text)
    return paths


def label_studio(folder: Path, docs: int) -> list[Path]:
    values = [{"start": k, "end": k + 2, "text": "Al", "labels": ["P"]} for k in (0, 3, 6)]
    result = [{"from_name": "label", "to_name": "text", "value": value} for value in values]
    annotations = [{"completed_by": coder, "result": result} for coder in "ab"]
    tasks = [{"id": k, "data": {"text": f"Al Al Al {k}"}, "annotations": annotations} for k in range(docs)]
    (folder / "export.json").write_text(json.dumps(tasks))
    return [folder / "export.json"]


def seconds(paths: list[Path], spans: bool) -> float:
    start = time.process_time()
    gt.read(paths, spans=spans)
    return time.process_time() - start


if __name__ == "__main__":
    for make, spans in ((conll, True), (conll, False), (label_studio, True)):
        times = []
        for docs in (1_000, 10_000):
            with tempfile.TemporaryDirectory() as folder:
                paths = make(Path(folder), docs)
                times.append(min(seconds(paths, spans) for _ in range(2)))
        print(f"{make.__name__}, spans={spans}: {times[0]:.2f} s, {times[1]:.2f} s, ratio {times[1] / times[0]:.1f}")
