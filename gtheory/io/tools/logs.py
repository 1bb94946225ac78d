"""Finding the logs of evaluations among files and folders, and reading them as one table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gtheory.core import limits
from gtheory.core.errors import DataError, GTheoryError, Note
from gtheory.core.wording import count, quoted
from gtheory.io.paths import files_under, full_names, is_stdin, reading, remembered, short_names
from gtheory.io.table import Table
from gtheory.io.tools import inspect_ai, lm_eval
from gtheory.io.tools.runs import Run, score_table
from gtheory.io.zips import Zipped

LOG_TOOLS = {"inspect": inspect_ai, "lm-eval": lm_eval}
_SUFFIXES = (".eval", ".json", ".jsonl")
_INDEXES = ("logs.json", "listing.json", "eval-set.json")  # which Inspect keeps beside its logs
_OPENING = 4096  # bytes, which show whose log a file is


@remembered
def _owner(file: Path) -> str | None:
    if file.suffix.lower() not in _SUFFIXES or not file.is_file():
        return None
    with reading(file):
        if isinstance(file, Zipped):
            opening = file.read_bytes()[:_OPENING]
        else:
            with file.open("rb") as stream:
                opening = stream.read(_OPENING)
    return next((tool for tool, module in LOG_TOOLS.items() if module.owns(file, opening)), None)


def _is_companion(file: Path) -> bool:
    return file.name in _INDEXES or bool(lm_eval.RESULTS.fullmatch(file.name))


def _logs_of(path: Path) -> list[Path]:
    """Return the logs in a folder at any depth, or those that a results file sums up, or the file if it is a log."""
    if path.is_dir():
        files = files_under(path)
        limits.check(len(files), limits.FOLDER_FILES, f"files in {path}", "Give only the folder that holds the data.")
    elif lm_eval.RESULTS.fullmatch(path.name):
        files = [file for file in sorted(path.parent.glob("samples_*")) if lm_eval.results_file(file) == path]
    else:
        files = [path]
    return list(filter(_owner, files))


def log_tool(path: Path) -> str | None:
    """Return the tool whose logs a file or a folder holds, if it holds any."""
    logs = _logs_of(path)
    return _owner(logs[0]) if logs else None


def _run(tool: str, file: Path, name: str) -> Run:
    with reading(file):
        try:
            run: Run = LOG_TOOLS[_owner(file) or tool].read(file, name)
        except GTheoryError:
            raise
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
            found = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise DataError(
                f"It cannot be read as a log of {tool} ({found}). Give the file as it was written."
            ) from error
    return run


def read_logs(tool: str, paths: Sequence[Path]) -> Table:
    """Return a row for each score in these files and folders."""
    if any(map(is_stdin, paths)):
        raise GTheoryError("Logs are not read from standard input. Name the file or its folder.")
    found: list[Path] = []
    others = []
    for path in paths:
        logs = _logs_of(path)
        if path.is_dir():
            others += [file for file in files_under(path) if not _owner(file)]
        elif not logs and _is_companion(path):
            others.append(path)
        elif not logs:
            logs = [path]  # reading it will say what is wrong
        found += logs
    files = list({file.resolve(): file for file in found}.values())
    if not files:
        raise DataError(
            f"There is no log of {tool} in {quoted(map(str, paths))}. Inspect writes .eval or .json files, and "
            "lm-evaluation-harness writes samples_*.jsonl when it is run with --log_samples."
        )
    names = short_names(files)
    table = score_table([_run(tool, file, name) for file, name in zip(files, names, strict=True)])
    results = sorted(set(filter(None, map(lm_eval.results_file, files))))
    if files != list(paths):
        table = table.noted(Note("folder_read", f"Read {count(len(files), 'log')}: {quoted(names)}."))
    if unread := [file.name for file in others if file not in results and file.name not in _INDEXES]:
        table = table.noted(Note("folder_skipped", f"Not read, as no log of samples: {quoted(unread)}.", warning=True))
    return replace(table, paths=full_names([*files, *results]))
