"""lm-evaluation-harness's samples: a JSON Lines file for each task. The results file of that date names the model."""

import json
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gtheory.core.errors import Note
from gtheory.core.wording import quote, quoted
from gtheory.io.records import Record
from gtheory.io.tools.runs import Attempt, Run, digest

_SAMPLES = re.compile(r"samples_(?P<task>.+)_(?P<date>\d{4}-\d\d-\d\dT[\d.:-]+)")
RESULTS = re.compile(r"results_\d{4}-\d\d-\d\dT[\d.:-]+\.json")
_OPENING = re.compile(rb'\s*\{\s*"doc_id"\s*:\s*\d+\s*,\s*"doc"\s*:\s*\{')
_NO_MEANS = ("perplexity", "bypass")  # metrics with a number for each sample, of which the mean is not the score


def owns(path: Path, opening: bytes) -> bool:
    return bool(_OPENING.match(opening) or (_SAMPLES.fullmatch(path.stem) and b'"doc_id"' in opening))


def results_file(path: Path) -> Path | None:
    """Return the results that were written with these samples, if they lie beside them."""
    named = _SAMPLES.fullmatch(path.stem)
    results = path.with_name(f"results_{named['date']}.json") if named else None
    return results if results and results.is_file() else None


def _scorer(metric: str, answer_filter: str) -> str:
    return metric if answer_filter == "none" else f"{metric}/{answer_filter}"


def _number(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def _attempts(path: Path, config: Record) -> list[Attempt]:
    """A sample has a line for each filter that takes the answer out of the response."""
    listed = config.get("metric_list") or ()
    no_means = {*_NO_MEANS, *(one["metric"] for one in listed if one.get("aggregation") in ("median", "perplexity"))}
    samples: dict[str, tuple[str, dict[str, float | None]]] = {}
    for line in filter(bytes.strip, path.read_bytes().splitlines()):
        record = json.loads(line)
        numbers = [
            key for key, value in record.items() if key not in ("doc_id", "target") and _number(value) is not None
        ]
        _, scores = samples.setdefault(str(record["doc_id"]), (digest(record.get("doc")), {}))
        for metric in record.get("metrics", numbers):
            scorer = _scorer(metric, record.get("filter", "none"))
            if scorer in scores:
                raise ValueError(
                    f"sample {record['doc_id']} has two scores for {scorer}, and no filter tells them apart"
                )
            scores[scorer] = None if metric in no_means else _number(record.get(metric))
    return [Attempt(sample, 1, content, scores) for sample, (content, scores) in samples.items()]


def _negated(scores: Mapping[str, Any], scorers: Collection[str]) -> dict[str, Any]:
    return {scorer: -score if score and scorer in scorers else score for scorer, score in scores.items()}


def _model_settings(config: Record) -> Record:
    """Return the arguments of the model and of generation, which are saved as an object or as "a=1,b=2"."""
    settings: Record = {}
    for given in (config.get("model_args") or {}, config.get("gen_kwargs") or {}):
        settings |= given if isinstance(given, dict) else dict(re.findall(r"([^,=]+)=([^,]*)", given))
    return {key: str(value) for key, value in settings.items()}


def read(path: Path, name: str) -> Run:
    named = _SAMPLES.fullmatch(path.stem)
    task = named["task"] if named else path.stem
    beside = results_file(path)
    results = json.loads(beside.read_bytes()) if beside else {}
    config = results.get("configs", {}).get(task, {})
    model = results.get("model_name") or path.absolute().parent.name
    notes = []
    if not results.get("model_name"):
        message = f"No results file names the model, so it is called {quote(model)}, as its folder is."
        notes.append(Note("log_model", message, warning=True))
    attempts = _attempts(path, config)
    reported = {key: _number(value) for key, value in results.get("results", {}).get(task, {}).items() if "," in key}
    means = {_scorer(*key.split(",", 1)): mean for key, mean in reported.items() if mean is not None}
    lower = {metric for metric, up in results.get("higher_is_better", {}).get(task, {}).items() if up is False}
    scorers = {scorer for one in attempts for scorer, score in one.scores.items() if score is not None}
    if turned := {scorer for scorer in scorers if scorer.partition("/")[0] in lower}:
        attempts = [replace(one, scores=_negated(one.scores, turned)) for one in attempts]
        means = _negated(means, turned)
        message = f"Lower is better for {quoted(sorted(turned))}, so the signs were turned, and the best ranks first."
        notes.append(Note("log_direction", message, warning=True))
    prompting = {
        "shots": config.get("num_fewshot"),
        "chat_template": bool(results.get("chat_template")),
        "system": results.get("system_instruction"),
    }
    return Run(
        file=name,
        model=model,
        task=task,
        attempts=attempts,
        identity=f"{model} {path.name}",
        started=named["date"] if named else "",
        planned=results.get("n-samples", {}).get(task, {}).get("effective", 0),
        model_settings=_model_settings(results.get("config", {})) | prompting,
        means=means,
        notes=tuple(notes),
    )
