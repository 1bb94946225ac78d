"""Whose files are whose, where each holds one document: a folder for each coder, or INCEpTION's for each document."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from gtheory.core.errors import DataError, Note
from gtheory.core.wording import count, join, quote
from gtheory.io.paths import files_under, read_text, reading
from gtheory.io.spans import INITIAL, SOURCES, UNOPENED, skipped_note
from gtheory.io.table import as_text

Coders = dict[str, dict[str, Path]]  # each coder's files by document

# INCEpTION names a document's folder after the file that was imported.
_DOCUMENT_SUFFIXES = (".txt", ".tsv", ".conll", ".conllu", ".xmi", ".xml", ".tcf", ".html", ".pdf", ".json")
_PADDED_NAME = re.compile(r"(.{3})\d{12,20}")  # a very short name gets random digits, new in each document
_CURATED = "versions by a curator"
_NO_CODERS = {"CURATION_USER": _CURATED, "INITIAL_CAS": INITIAL}


def _files_in(folder: Path, suffixes: Sequence[str]) -> dict[str, Path]:
    """Return the files by their path within the folder, without the suffix."""
    files: dict[str, Path] = {}
    for path in files_under(folder):
        if path.suffix.lower() not in suffixes:
            continue
        inner = path.relative_to(folder)
        doc = as_text(inner.with_suffix("").as_posix())
        if doc in files:
            raise DataError(f"{files[doc]} and {path} would be the same document. Move one of them away.")
        files[doc] = path
    return files


def _by_folder(coders: Coders) -> Coders:
    """Each folder is a coder, unless there is just one and it holds only folders, which have a document in common."""
    files, *others = coders.values()
    if others or not all("/" in name for name in files):
        return coders
    subfolders: Coders = {}
    for name, path in files.items():
        coder, _, doc = name.partition("/")
        subfolders.setdefault(coder, {})[doc] = path
    share_a_document = len(set().union(*subfolders.values())) < len(files)
    return subfolders if share_a_document else coders


def _states(project: Path) -> dict[tuple[str, str], str]:
    """Return how far each coder got with each document, from the description in INCEpTION's export of a project."""
    states: dict[tuple[str, str], str] = {}
    for path in project.iterdir():
        if not path.match("exportedproject*.json"):
            continue
        with reading(path):
            try:
                entries = json.loads(read_text(path)).get("annotation_documents") or ()
                states |= {(entry["name"], entry["user"]): entry["state"] for entry in entries}
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                raise DataError("It is not INCEpTION's description of a project. Export the project again.") from error
    return states


def _no_coder(path: Path) -> str | None:
    """Say what a file is, if INCEpTION's names show that it is no coder's."""
    return _CURATED if "curation" in (path.parent.name, path.parent.parent.name) else _NO_CODERS.get(path.stem)


def _by_document(given: Coders) -> tuple[Coders, list[Note]] | None:
    """Read INCEpTION's layout, annotation/DOCUMENT/CODER. Return None for any other."""
    files = [(name, path) for name, own in given.items() for path in own.values()]
    folders = {path.absolute().parent for _, path in files}
    projects = {folder.parent.parent for folder in folders if folder.parent.name == "annotation"}
    states = {project: _states(project) for project in projects}
    with_initial = {path.parent for _, path in files if path.stem == "INITIAL_CAS"}
    copies: dict[tuple[str, str], dict[str, Path]] = defaultdict(dict)
    skipped: Counter[str] = Counter()
    unfinished = set()
    for name, path in files:
        folder = path.absolute().parent
        padded = _PADDED_NAME.fullmatch(path.stem)
        user = padded[1].rstrip("_") if padded and not path.stem.isdigit() else path.stem
        state = states.get(folder.parent.parent, {}).get((folder.name, user))
        if reason := _no_coder(path):
            skipped[reason] += 1
        elif folder.name == "source":
            skipped[SOURCES] += 1
        elif state in ("NEW", "IGNORE"):
            skipped[UNOPENED] += 1
        elif state or folder.suffix.lower() in _DOCUMENT_SUFFIXES or path.parent in with_initial:
            if other := copies[user, folder.name].get(name):
                raise DataError(f"{other} and {path} are one coder's copies of one document. Give each project apart.")
            copies[user, folder.name][name] = path
            if state not in (None, "FINISHED"):
                unfinished.add(path)
        else:
            skipped["files outside the documents' folders"] += 1
    if not copies:
        return None
    notes = [Note("inception_layout", "As in INCEpTION's export, each folder is a document and each file a coder.")]
    total = sum(map(len, copies.values()))
    if 2 * len(unfinished) >= total:  # the team may not mark what it finishes
        message = (
            f"INCEpTION does not mark {len(unfinished):,} of the {count(total, 'file')} as finished. If a coder "
            "stopped part of the way through one, agreement is too low: take that file out."
        )
        notes.append(Note("unfinished_documents", message, warning=True))
        unfinished.clear()
    skipped["files that their coders have not marked as finished"] = len(unfinished)
    share_an_account = any(len(paths) > 1 for paths in copies.values())  # as in a project for each coder
    coders: Coders = defaultdict(dict)
    for (user, doc), paths in copies.items():
        for name, path in paths.items():
            if path not in unfinished:
                coders[as_text(f"{name}/{user}" if share_an_account else user)][as_text(doc)] = path
    return dict(coders), [*notes, *skipped_note("INCEpTION", skipped)]


def coders_in(given: Sequence[tuple[str, Path]], suffixes: Sequence[str]) -> tuple[Coders, list[Note]]:
    """Return the coders in these files or folders. A file that holds all of a coder's work has a blank name."""
    has_folders = any(path.is_dir() for _, path in given)
    found = {name: _files_in(path, suffixes) if has_folders else {"": path} for name, path in given}
    for name, folder in given:
        if not found[name]:
            raise DataError(f"The folder {quote(folder)} holds no {join(suffixes, 'or')} file.")
    if inception := _by_document(found):
        return inception
    reasons = {path: _no_coder(path) for files in found.values() for path in files.values()}
    if all(reasons.values()):  # nothing else was given, so these are what is meant
        return _by_folder(found), []
    kept = {name: {doc: path for doc, path in files.items() if not reasons[path]} for name, files in found.items()}
    notes = skipped_note("INCEpTION", Counter(filter(None, reasons.values())))
    return _by_folder({name: files for name, files in kept.items() if files}), notes
