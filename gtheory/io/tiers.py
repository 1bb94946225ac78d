"""Whose tiers are whose in ELAN and Praat files, and their table: of spans, or of transcripts."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gtheory.core import arguments, limits
from gtheory.core.errors import DataError, Note
from gtheory.core.questions import Answer, OpenQuestions, Question
from gtheory.core.wording import count, quote, quoted
from gtheory.io.paths import files_under, full_names, short_names
from gtheory.io.spans import COLUMNS, DOC_LENGTH, LAYER, UNLABELLED, doubtful_coders, skipped_note
from gtheory.io.table import Table
from gtheory.io.timed import Interval, TimedFile, read_elan, read_praat

TIER_SUFFIXES = {"elan": ".eaf", "praat": ".textgrid"}
_READERS = {"elan": read_elan, "praat": read_praat}
_DECIMALS = 6  # of a second, which is finer than any recording's samples
# Conventions.
_ALIKE = 0.5  # of the words in a tier that another coder's tier has too
_MOST_SPLIT = 2  # times as many intervals as another coder's tier has
_SAME_STRETCH = 0.5  # of the shorter of two intervals
_FEWEST_TEXTS = 10


class _Tier(NamedTuple):
    doc: str
    coder: str
    layer: str
    intervals: list[Interval]
    duration: float | None


def _files(tool: str, given: Sequence[Path], encoding: str) -> list[TimedFile]:
    suffix = TIER_SUFFIXES[tool]
    paths = []
    for path in given:
        found = [file for file in files_under(path) if file.suffix.lower() == suffix] if path.is_dir() else [path]
        if not found:
            raise DataError(f"The folder {quote(path)} holds no {suffix} file.")
        paths += found
    limits.check(len(paths), limits.FOLDER_FILES, "files", "Give a sample of the recordings.")
    return [_READERS[tool](path, encoding) for path in paths]


def _recordings(files: Sequence[TimedFile]) -> list[list[TimedFile]]:
    """Group the files of each recording: by the media that they name or their duration, and then by their names."""
    by_sign = defaultdict(list)
    for file in files:
        by_sign[file.media, file.duration and round(file.duration, 3)].append(file)
    groups: list[list[TimedFile]] = []
    for group in by_sign.values():
        by_stem = defaultdict(list)
        for file in group:
            by_stem[file.path.stem].append(file)
        groups += [group] if len(by_stem) == len(group) else by_stem.values()
    return groups


def _is_one_recording(group: Sequence[TimedFile]) -> bool:
    """Say whether more than chance joins these files. Clips of different recordings can have one round duration."""
    first = group[0]
    is_odd = first.duration is not None and round(first.duration, 1) != round(first.duration, 3)
    return bool(first.media) or is_odd or len({file.path.stem for file in group}) == 1


def _doc_and_coders(group: Sequence[TimedFile]) -> tuple[str, list[str]]:
    """Split the names of one recording's files into what they share and what tells them apart."""
    folders = [file.path.absolute().parent.name for file in group]
    names = [re.split(r"[-_. ]+", file.path.stem) for file in group]
    shared = [word for word in names[0] if all(word in name for name in names)]
    own = [[word for word in name if word not in shared] for name in names]
    if not all(own):
        paths = [file.path.absolute() for file in group]
        is_by_folder = len(set(folders)) == len(folders) and not any(own)
        return group[0].path.stem, folders if is_by_folder else short_names(paths)
    if len(group) > 3 and all(n > 1 for n in Counter(word for name in own for word in name).values()):
        raise DataError(
            f"The files {quoted((file.path.name for file in group), most=4)} seem to be of several recordings, which "
            "nothing in them tells apart. Give a folder for each coder, with one file name for each recording."
        )
    return group[0].media or "_".join(shared) or folders[0], ["_".join(name) for name in own]


def _file_for_each_coder(groups: Sequence[Sequence[TimedFile]], used: Sequence[str]) -> list[_Tier]:
    """Each tier is a layer. Where no file uses two, their names do not matter, and may be the coders'."""
    is_single = all(sum(map(bool, file.tiers.values())) <= 1 for group in groups for file in group)
    tiers = []
    docs: Counter[str] = Counter()
    for group in groups:
        doc, coders = _doc_and_coders(group)
        docs[doc] += 1
        doc += f" ({docs[doc]})" if docs[doc] > 1 else ""
        for coder, file in zip(coders, group, strict=True):
            own = {name: intervals for name, intervals in file.tiers.items() if name in used}
            if is_single and all(len(set(used) & set(other.tiers)) <= 1 for other in group):
                own = {"": next(iter(own.values()), [])}
            tiers += [_Tier(doc, coder, name, intervals, file.duration) for name, intervals in own.items()]
    return tiers


def _tier_for_each_coder(files: Sequence[TimedFile], used: Sequence[str]) -> list[_Tier]:
    docs = short_names([file.path for file in files])
    return [
        _Tier(doc, name, "", intervals, file.duration)
        for doc, file in zip(docs, files, strict=True)
        for name, intervals in file.tiers.items()
        if name in used
    ]


def _ask_if_unlike(files: Sequence[TimedFile], used: Sequence[str]) -> None:
    """Ask which tiers are coders, unless all have much the same words in about as many intervals."""
    words: dict[str, Counter[str]] = defaultdict(Counter)
    sizes: Counter[str] = Counter()
    for file in files:
        for name, intervals in file.tiers.items():
            sizes[name] += len(intervals)
            words[name].update(word for one in intervals for word in one.label.split() or [""])

    def has_most_of(first: str, second: str) -> bool:
        shared = sum(n for word, n in words[second].items() if word in words[first])
        return shared >= _ALIKE * words[second].total() and sizes[second] <= _MOST_SPLIT * sizes[first]

    kin = {tuple(other for other in used if has_most_of(name, other) and has_most_of(other, name)) for name in used}
    has_rivals = any(sum(map(bool, file.tiers.values())) > 1 for file in files)
    if len(kin) == 1 and (has_rivals or len(files) == 1):
        return
    answers = [
        Answer(f"they are {quoted(names)}", {"wide": "coder", "where": {"coder": list(names)}})
        for names in sorted(kin)
        if 1 < len(names) < len(used)
    ]
    answers.append(Answer("each tier is one coder's version of the same thing", {"wide": "coder"}))
    if len(files) > 1:
        answers.insert(len(answers) if has_rivals else 0, Answer("each file is one coder's", {"wide": "layer"}))
    text = (
        f"Nothing shows that the tiers ({quoted(used)}) are coders' versions of one thing, or that two files are of "
        "one recording. If each coder has a file, give them all. Who are the coders?"
    )
    raise OpenQuestions([Question("tiers", text, answers)])


def _owned(files: Sequence[TimedFile], used: Sequence[str], wide: str | None) -> tuple[list[_Tier], Note]:
    """Give each tier its doc, coder and layer. `wide` says what the tiers stand for, if the user has."""
    groups = _recordings(files)
    copies = [group for group in groups if len(group) > 1]
    if wide is None and (unsure := [group for group in copies if not _is_one_recording(group)]):
        answers = [
            Answer("each file is one coder's", {"wide": "layer"}),
            Answer("each file is a recording, with a tier for each coder", {"wide": "coder"}),
        ]
        names = quoted((file.path.name for file in unsure[0]), most=4)
        raise OpenQuestions(
            [Question("tiers", f"Nothing shows whether {names} are of one recording. Are they?", answers)]
        )
    if wide == "layer" or (wide is None and copies):
        by_name = [[file for file in files if file.path.stem == stem] for stem in sorted({f.path.stem for f in files})]
        if not copies:
            groups = by_name if len(by_name) < len(files) else [list(files)]
        tiers = _file_for_each_coder(groups, used)
        coders = quoted(sorted({tier.coder for tier in tiers}))
        message = f"Each file was read as one coder's ({coders}), of {count(len(groups), 'recording')}."
        return tiers, Note("tiers", f"{message} Times are in seconds.")
    if wide is None:
        _ask_if_unlike(files, used)
    message = f"Each tier was read as one coder's ({quoted(used)}). Times are in seconds."
    if wide is None:
        message += " If the tiers are speakers, or different things, these figures are not agreement."
    return _tier_for_each_coder(files, used), Note("tiers", message, warning=wide is None)


def _span_rows(tiers: Sequence[_Tier], blank: str) -> pd.DataFrame:
    """Make a row of each interval, with `blank` as the label of one that has none, and a row for each empty tier."""
    rows: list[tuple[object, ...]] = []
    for tier in tiers:
        spans: list[tuple[object, ...]] = [(start, end, label or blank) for start, end, label in tier.intervals]
        rows += [(tier.doc, tier.coder, *span, tier.layer, tier.duration) for span in spans or [(None, None, "")]]
    frame = pd.DataFrame(rows, columns=[*COLUMNS, LAYER, DOC_LENGTH])
    frame = frame.astype({"start": float, "end": float, DOC_LENGTH: float}).round(_DECIMALS)
    frame[DOC_LENGTH] = frame.groupby("doc")[DOC_LENGTH].transform("max")
    return frame if frame[DOC_LENGTH].notna().all() else frame.drop(columns=DOC_LENGTH)


def _stretches(spans: pd.DataFrame) -> list[str]:
    """Name the stretch of the recording that each span is in. They come in order of their starts."""
    names = []
    first, last = -1.0, -1.0
    for doc, start, end in zip(spans["doc"], spans["start"], spans["end"], strict=True):
        if min(end, last) - start < _SAME_STRETCH * min(end - start, last - first):
            first, last = start, end
        last = max(last, end)
        names.append(f"{doc} {first:.3f}")
    return names


def _transcript_rows(tiers: Sequence[_Tier]) -> pd.DataFrame:
    """Make a row for each stretch that anyone transcribed and each coder of its recording, with their texts joined."""
    rows = []
    for (_, layer), readings in _span_rows(tiers, blank="").groupby(["doc", LAYER]):
        spans = readings.dropna(subset="start").sort_values(["start", "end"])
        texts: dict[tuple[str, str], list[str]] = defaultdict(list)
        items = _stretches(spans)
        for item, coder, label in zip(items, spans["coder"], spans["label"], strict=True):
            texts[item, coder] += [label] if label else []
        coders = readings["coder"].unique()
        rows += [
            (item, coder, " ".join(texts[item, coder]), layer) for item in dict.fromkeys(items) for coder in coders
        ]
    return pd.DataFrame(rows, columns=["item", "coder", "text", LAYER])


def holds_text(spans: Table) -> bool:
    """Say whether the labels of timed spans are transcripts: most are written only once by their coder."""
    marked = spans.frame.dropna(subset="start")
    return len(marked) >= _FEWEST_TEXTS and (~marked.duplicated(["coder", "label"], keep=False)).mean() > 0.5


def read_tiers(tool: str, given: Sequence[Path], encoding: str, wide: str | None, spans: bool) -> Table:
    """Return the spans in these files or folders, or else their texts as rows of item, coder and text."""
    if wide is not None:
        arguments.choice("wide", wide, ["coder", "layer"])
    files = _files(tool, given, encoding)
    used = sorted({name for file in files for name, intervals in file.tiers.items() if intervals})
    if not used:
        raise DataError("No tier has an interval with times, so there is nothing to compare.")
    tiers, reading = _owned(files, used, wide)
    skipped = sum((file.skipped for file in files), Counter[str]())
    if unused := sorted({name for file in files for name in file.tiers} - {*used, "default"}):
        skipped[f"tiers with no timed intervals ({quoted(unused)})"] = len(unused)
    notes = [reading, *skipped_note(tool, skipped), *doubtful_coders({tier.coder for tier in tiers})]
    if empty := [tier for tier in tiers if not tier.intervals]:
        message = (
            f"An empty tier was taken as read, with nothing to mark: {count(len(empty), 'time')}, as for "
            f"{quote(empty[0].coder)} in {quote(empty[0].doc)}. If a coder never got to it, delete that tier."
        )
        notes.append(Note("assumed_seen", message, warning=True))
    frame = _span_rows(tiers, UNLABELLED) if spans else _transcript_rows(tiers)
    if frame[LAYER].nunique() == 1:
        frame = frame.drop(columns=LAYER)
    frame.index += 1
    paths = full_names(file.path for file in files)
    return Table(frame, tuple(notes), paths, ids=("doc", "item", "coder", "label", "text", LAYER), is_timed=True)
