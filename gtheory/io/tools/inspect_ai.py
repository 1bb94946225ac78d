"""Inspect's logs: one JSON object, or an .eval file, which is a zip of a header and a JSON file for each sample."""

import io
import json
import math
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gtheory.core import limits
from gtheory.core.errors import DataError, Note
from gtheory.core.wording import quote
from gtheory.io.records import Record
from gtheory.io.tools.runs import Attempt, Run, digest

# Inspect's own rule, in its `value_to_float`: correct, incorrect, partly correct and no answer.
_GRADES = {"C": 1.0, "I": 0.0, "P": 0.5, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_OPENING = re.compile(rb'\s*\{\s*"version"\s*:\s*\d+\s*,\s*"status"\s*:\s*"\w+"\s*,\s*"eval"\s*:')


def owns(path: Path, opening: bytes) -> bool:
    return opening.startswith(b"PK") if path.suffix.lower() == ".eval" else bool(_OPENING.match(opening))


def _members(content: bytes) -> Iterator[Record]:
    """Yield the header of an .eval file, and then its samples. A run that was cut off has only a start."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {member.filename: member for member in archive.infolist()}  # the last of a name stands
            largest = max((member.file_size for member in members.values()), default=0)
            limits.check(largest, limits.FILE_BYTES, "bytes in one sample", "Export the scores as CSV.")
            yield json.loads(archive.read("header.json" if "header.json" in members else "_journal/start.json"))
            for name in members:
                if name.startswith("samples/") and name.endswith(".json"):
                    yield json.loads(archive.read(name))
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, RuntimeError) as error:
        raise DataError(f"It cannot be opened as an Inspect log ({error}). Copy it again.") from error


def _number(value: Any) -> float | None:
    if isinstance(value, str):
        value = _GRADES.get(value, _WORDS.get(value.lower(), value))
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return number if math.isfinite(number) else None


def _attempt(sample: Record, cluster_key: str | None) -> Attempt:
    """A scorer that gives several named values is a scorer for each."""
    scores: dict[str, float | None] = {}
    for scorer, score in (sample.get("scores") or {}).items():
        value = score.get("value")
        if isinstance(value, dict):
            scores |= {f"{scorer}/{name}": _number(part) for name, part in value.items()}
        else:
            scores[scorer] = _number(value)
    asked = sample["input"]
    if isinstance(asked, list):  # of messages, whose ids are random
        asked = [message["content"] for message in asked]
    content = digest([asked, sorted(sample.get("choices") or ())])
    cluster = str((sample.get("metadata") or {}).get(cluster_key, ""))
    return Attempt(str(sample["id"]), int(sample["epoch"]), content, scores, bool(sample.get("error")), cluster)


def _reported(header: Record) -> Iterable[tuple[str, Mapping[str, Record]]]:
    """Yield each scorer of the header with its metrics."""
    for score in (header.get("results") or {}).get("scores", ()):
        scorer = score.get("scorer", score["name"])
        yield scorer if scorer == score["name"] else f"{scorer}/{score['name']}", score.get("metrics", {})


def _means(header: Record) -> dict[str, float]:
    """Return each scorer's mean. Where the epochs were combined in several ways, the first stands."""
    means: dict[str, float] = {}
    for scorer, metrics in _reported(header):
        for name in ("accuracy", "mean"):
            if (mean := _number(metrics.get(name, {}).get("value"))) is not None:
                means.setdefault(scorer, mean)
    return means


def _cluster_key(header: Record) -> str | None:
    """Return the key of the samples' metadata by which the log's own standard errors group them."""
    keys = (metric.get("params", {}).get("cluster") for _, own in _reported(header) for metric in own.values())
    return next(filter(None, keys), None)


def _notes(header: Record) -> tuple[Note, ...]:
    notes = []
    task = quote(header["eval"]["task"])
    if key := _cluster_key(header):
        notes.append(Note("log_clusters", f'The log of {task} groups its samples by {quote(key)}, now in "cluster".'))
    if header.get("invalidated"):
        message = f"Some samples of {task} are marked as invalid. They were read, as the log's own figures count them."
        notes.append(Note("log_invalidated", message, warning=True))
    return tuple(notes)


def read(path: Path, name: str) -> Run:
    content = path.read_bytes()
    if content.startswith(b"PK"):
        samples = _members(content)
        header = next(samples)
    else:
        header = json.loads(content)
        samples = iter(header.get("samples") or ())
    spec = header["eval"]
    plan = header.get("plan") or {}
    steps = [[step.get("solver"), step.get("params")] for step in plan.get("steps", ())]
    roles = {role: digest(model) for role, model in (spec.get("model_roles") or {}).items()}
    settings = {**spec.get("model_args", {}), **spec.get("model_generate_config", {}), **plan.get("config", {})}
    planned = len(spec["dataset"].get("sample_ids") or ()) * (spec.get("config", {}).get("epochs") or 1)
    cluster_key = _cluster_key(header)
    attempts = (_attempt(sample, cluster_key) for sample in samples)
    return Run(
        file=name,
        model=spec["model"],
        task=spec["task"],
        attempts=sorted(attempts, key=lambda attempt: (attempt.epoch, attempt.sample)),
        identity=f"{spec.get('task_id') or name} {spec['model']}",
        started=spec["created"],
        planned=planned,
        model_settings={**settings, **roles, "solver": digest(steps)},
        task_settings={**spec.get("task_args", {}), "version": spec.get("task_version", 0)},
        means=_means(header),
        notes=_notes(header),
    )
