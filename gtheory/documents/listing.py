"""One of a result's tables, put into words for a reader."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from gtheory.documents import headings
from gtheory.documents.caveats import Caveat
from gtheory.documents.columns import BLANK, decimals, p_values, show, sizes, words
from gtheory.documents.document import Column, Exhibit
from gtheory.documents.export import free_name
from gtheory.wording import count, join, level, plural

_COUNTS = re.compile(r"n|k|n_.+|total_.+|(.+_)?(df2?|rank|n_pairs)|cost|coders|votes|won|tied|lost|levels|.+_labels")
_SIZES = re.compile(r"n_.+|(.+_)?(df2?|rank)")  # that need not be whole
_P_VALUES = re.compile(r"(.+_)?p_value|p_adjusted|p_chance|q_(.+_)?p")
_SETTINGS = {"object": "object of measurement", "within": "within", "fixed": "fixed", "weights": "weights"}
_IDS = ("item", "coder", "doc", "level", "label", "category", "row", "start", "end", "own_start", "own_end", "unit")


@dataclass(frozen=True)
class Listing:
    kind: str
    name: str
    frame: pd.DataFrame  # with its index as a column
    subject: str = ""  # what it is of, such as the design
    confidence: float | None = None
    own: Collection[str] = ()  # the user's names for columns and facets
    remarks: Sequence[str] = ()  # sentences for below the table
    caveats: Mapping[str, Sequence[Caveat]] = field(default_factory=dict)  # by column, one for each row
    keys: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # what sets stacked rows apart
    layout: Callable[["Listing"], list[Exhibit]] | None = None  # in place of a column for each column

    def caption(self, title: str = "") -> str:
        title = title or headings.wording(self.kind, self.name).caption
        each = f", for each {join(self.keys)}" if self.keys else ""
        return title + each + (f" ({self.subject})" if self.subject else "")

    def key_columns(self) -> list[Column]:
        return [words(name, values) for name, values in self.keys.items()]

    def marks(self, column: str) -> Sequence[Caveat]:
        return self.caveats.get(column) or [Caveat()] * len(self.frame)

    def exhibits(self) -> list[Exhibit]:
        return (self.layout or _in_words)(self)

    def head(self, rows: int) -> "Listing":
        caveats = {name: found[:rows] for name, found in self.caveats.items()}
        keys = {name: values[:rows] for name, values in self.keys.items()}
        return replace(self, frame=self.frame.head(rows), caveats=caveats, keys=keys)


def subject(inputs: Mapping[str, Any]) -> str:
    """What a result is of, from the arguments that it was given."""

    def named(value: Any) -> str:
        if isinstance(value, Mapping):
            return join(f"{name} {weight:.3g}" for name, weight in value.items())
        return join(value) if isinstance(value, list) else str(value)

    design = inputs.get("dstudy_design") or inputs.get("design")
    parts = [f"design: {design}"] * bool(design)
    parts += [f"{said}: {named(inputs[key])}" for key, said in _SETTINGS.items() if inputs.get(key)]
    if coefficient := inputs.get("coefficient"):
        parts.append(f"coefficient: {'Phi(lambda)' if coefficient == 'cut_dependability' else coefficient}")
    for key, word in (("where", "only"), ("exclude", "without")):
        parts += [f"{word} {column} {named(values)}" for column, values in (inputs.get(key) or {}).items()]
    return "; ".join(parts)


def stack(parts: Sequence[tuple[Mapping[str, Any], Listing]]) -> Listing:
    """Listings of one kind, each with its key. A remark that holds for only some of them says for which."""
    listings = [listing for _, listing in parts]
    keys: dict[str, list[Any]] = {}
    for key, listing in parts:
        for name, value in key.items():
            keys.setdefault(name, []).extend([value] * len(listing.frame))
        for name, inner in listing.keys.items():
            keys.setdefault(free_name(name, key), []).extend(inner)
    holders: dict[str, list[str]] = {}
    for key, listing in parts:
        for remark in dict.fromkeys(listing.remarks):
            holders.setdefault(remark, []).append(", ".join(f"{name} {value}" for name, value in key.items()))
    remarks = [text if len(some) == len(parts) else f"For {join(some)}: {text}" for text, some in holders.items()]
    marked = {name for listing in listings for name in listing.caveats}
    return replace(
        listings[0],
        frame=pd.concat([listing.frame for listing in listings], ignore_index=True),
        remarks=remarks,
        caveats={name: [caveat for listing in listings for caveat in listing.marks(name)] for name in marked},
        keys=keys,
    )


def interval_heading(confidence: float | None, noun: str = "interval") -> str:
    return f"{level(confidence)} {noun}" if confidence else noun.capitalize()


def _text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Mapping):
        return join(count(size, facet) for facet, size in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return "" if pd.isna(value) else f"{value:.15g}" if isinstance(value, float) else str(value)


def _spec(values: pd.Series) -> str:
    """Three decimals for shares and coefficients, and at least three figures for the rest."""
    largest = values[np.isfinite(values)].abs().max()
    return ".3f" if largest == 0 or 0.1 <= largest < 10 else decimals(values, 3)


def _figure(value: float, spec: str) -> str:
    return "no limit" if np.isinf(value) else show(value, spec)


def _column(heading: str, name: str, values: pd.Series, is_name: bool) -> Column:
    """`is_name` is for a column whose cells name things, though they be numbers."""
    if values.dtype.kind not in "iuf" or is_name or (values.dtype.kind != "f" and name in _IDS):
        return Column(heading, [_text(value) for value in values], is_number=False)
    is_whole, values = values.dtype.kind != "f", values.astype(float)
    if name == "cut":
        return Column(heading, [_text(value) for value in values])
    if _P_VALUES.fullmatch(name):
        return p_values(heading, values)
    if is_whole or (_COUNTS.fullmatch(name) and (values.dropna() % 1 == 0).all()):
        return sizes(heading, values)
    spec = ",.2f" if name == "cost" and values.max() >= 1 else ",.1f" if _SIZES.fullmatch(name) else _spec(values)
    return Column(heading, [_figure(value, spec) for value in values])


def _headings(listing: Listing, wording: headings.Wording) -> dict[str, str]:
    """For the columns that are ours. One of ours whose name the user has taken ends in an underscore."""
    found = {}
    for name in listing.frame.columns[: wording.ours]:
        if wording.has_names and name in listing.own:
            continue
        prefix = next((prefix for prefix in wording.prefixes if name.startswith(prefix)), None)
        if prefix is not None:
            rest = name.removeprefix(prefix)
            found[name] = wording.prefixes[prefix].format(name=rest, plural=plural(rest))
        elif heading := wording.heading(name) or wording.heading(name.rstrip("_")):
            found[name] = heading
    return found


def _intervals(listing: Listing, wording: headings.Wording, ours: Collection[str]) -> list[tuple[str, str, str, str]]:
    """The column that each interval follows, its heading, and its two limits."""
    names = [name for name in listing.frame.columns[: wording.ours] if name not in ours]
    names = [name for name in names if not (wording.has_names and name in listing.own)]
    usual = interval_heading(listing.confidence, "band" if listing.kind == "scores" else "interval")
    found = []
    for low in names:
        if match := re.fullmatch(r"(?:(.+)_)?low(_adjusted|_*)", low):
            stem, ending = match[1], match[2]
            high = f"{stem}_high" if stem else "high" + ending * ("high" + ending in names)
            after = next((name for name in (stem, f"{stem}_{wording.of}", wording.of) if name in ours), None)
            if high in names and after:
                special = {"prediction": interval_heading(listing.confidence, "prediction interval")}
                heading = f"Adjusted {usual}" if ending == "_adjusted" else special.get(stem, usual)
                found.append((after, heading, low, high))
    return found


def _in_words(listing: Listing) -> list[Exhibit]:
    """A column for each column, but that two limits make one and that wholly blank ones are left out."""
    listing = replace(listing, frame=listing.frame.rename(columns=str))
    frame, wording = listing.frame.infer_objects(), headings.wording(listing.kind, listing.name)
    ours = _headings(listing, wording)
    intervals = _intervals(listing, wording, ours)
    limits = {name for *_, low, high in intervals for name in (low, high)}
    columns = listing.key_columns()
    for place, (name, values) in enumerate(frame.items()):
        is_blank = len(frame) and name in ours and (values.isna() | values.eq("")).all()
        if name in limits or (is_blank and place):
            continue
        if name in wording.cells:
            values = values.map(lambda code, known=wording.cells[name]: known.get(code, code))
        is_name = wording.has_names and name in listing.own
        columns.append(_column(ours.get(name, name), name if name in ours else "", values, is_name))
        for after, heading, low, high in intervals:
            if after == name and frame[[low, high]].notna().any(axis=None):
                spec, ends = _spec(values.astype(float)), frame[[low, high]].to_numpy(float)
                cells = [
                    BLANK if np.isnan([a, b]).all() else f"{_figure(a, spec)} to {_figure(b, spec)}" for a, b in ends
                ]
                columns.append(Column(heading, cells))
    remarks = [wording.note, *listing.remarks] if len(frame) else ["This table has no rows."]
    return [Exhibit(listing.caption(), columns, None, " ".join(filter(None, remarks)), listing.name)]
