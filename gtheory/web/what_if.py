"""Other sizes, a target, prices and coders left out: their controls, their keywords and their effect."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from gtheory.core.errors import GTheoryError
from gtheory.core.figures import GOOD, defined, mark
from gtheory.core.wording import join, plural, quote
from gtheory.design.design import Design
from gtheory.design.roles import noun_of
from gtheory.io.table import as_text, encode
from gtheory.reading.reading import Reading
from gtheory.reading.statement import noun
from gtheory.reports.draft import check_options
from gtheory.reports.first_page.page import USES_TABLE
from gtheory.reports.result import Report
from gtheory.web.choices import Choice, keywords

_KEYWORDS = {"size": "n", "target": "target", "price": "cost"}
_MOST_CODERS = 2_000  # that are listed


@dataclass(frozen=True)
class Control:
    group: Literal["size", "target", "price"]
    facet: str
    label: str
    placeholder: str = ""

    @property
    def name(self) -> str:
        return f"{self.group}-{self.facet}" if self.facet else self.group


@dataclass(frozen=True)
class Levers:
    """What can be changed in the report on some data."""

    controls: Sequence[Control] = ()
    coder: str | None = None  # the column
    coders: Sequence[str] = ()


@dataclass(frozen=True)
class Effect:
    use: str
    before: str
    after: str


def _applies(reading: Reading, control: Control) -> bool:
    try:
        check_options(reading, {_KEYWORDS[control.group]: None})
    except GTheoryError:
        return False
    return True


def _controls(reading: Reading) -> list[Control]:
    facets = Design(reading.design).facets if reading.design and reading.object else ()
    if not facets:
        return []
    each = join(noun(reading, facet) for facet in reading.object)
    controls = []
    for facet in facets:
        if facet not in (*reading.object, *reading.within, *reading.fixed):
            controls.append(Control("size", facet, f"Number of {plural(noun(reading, facet))} for each {each}"))
    controls.append(Control("target", "", "Target, between 0 and 1", f"{GOOD:g}"))
    controls.append(Control("price", "label", f"Price of each {'label' if reading.is_label else 'score'}"))
    for facet in facets:
        if facet not in (*reading.object, "label"):
            controls.append(Control("price", facet, f"Price of each {noun(reading, facet)}"))
    return [control for control in controls if _applies(reading, control)]


def levers_of(reading: Reading) -> Levers:
    coders = []
    if reading.coder and not reading.table.has_note("no_coders"):
        table = reading.chosen_rows()
        coders = [as_text(level) for level in encode(table.column(reading.coder))[1]]
    return Levers(_controls(reading), reading.coder, coders if 2 < len(coders) <= _MOST_CODERS else ())


def _number(control: Control, text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise GTheoryError(f"{control.label}: {quote(text)} is not a number. Write it like 3 or 0.8.")
    return int(number) if number.is_integer() else number


def chosen(levers: Levers, typed: Mapping[str, str], left_out: Sequence[str]) -> list[Choice]:
    """Turn what was typed and ticked into choices."""
    choices = []
    for control in levers.controls:
        if text := typed.get(control.name, "").strip():
            number = _number(control, text)
            options = {_KEYWORDS[control.group]: {control.facet: number} if control.facet else number}
            choices.append(Choice("what_if", control.name, f"{control.label}: {text}", options))
    if left_out:
        text = f"Left out: {join(left_out, most=6)}"
        choices.append(Choice("what_if", "leave_out", text, {"exclude": {levers.coder: list(left_out)}}))
    return choices


def filled_in(levers: Levers, choices: Sequence[Choice]) -> tuple[dict[str, str], list[str]]:
    """What `chosen` would turn into these choices."""
    options = keywords([choice for choice in choices if choice.kind == "what_if"])
    typed = {}
    for control in levers.controls:
        value = options.get(_KEYWORDS[control.group])
        number = value.get(control.facet) if isinstance(value, dict) else value
        typed[control.name] = "" if number is None else str(number)
    return typed, options.get("exclude", {}).get(levers.coder, [])


def with_changes_stated(report: Report, choices: Sequence[Choice]) -> Report:
    """The report, saying at its top what was changed, since its reader may never see the page."""
    # The reading says who was left out, in code where the report is anonymised.
    changes = [
        "Some answers were left out by choice." if choice.key == "leave_out" else f"{choice.text}."
        for choice in choices
        if choice.kind == "what_if"
    ]
    if not changes:
        return report
    return replace(report, _reading=" ".join([report._reading, "This report includes what-if changes.", *changes]))


def in_own_words(message: str, levers: Levers) -> str:
    """An error about a keyword, naming the box in which it was typed."""
    for control in levers.controls:
        keyword = f"`{_KEYWORDS[control.group]}`" + (f" of {control.facet}" if control.facet else "")
        pattern = rf"^(?:Under \[\w+\]: )?(?:The )?{re.escape(keyword)}(?= )"
        if found := re.match(pattern, message):
            return quote(control.label) + message[found.end() :]
    return message


def _verdict(row: Mapping[str, Any]) -> str:
    figure = defined(row["estimate"])
    return row["verdict"] if figure is None else f"{row['verdict']} ({mark(figure)})"


def _size(row: Mapping[str, Any]) -> str:
    """Word a size to buy as the report does. Where its range has no upper end, only the lower is known."""
    if math.isinf(row["size_high"]) and math.isfinite(row["size_low"]):
        return f"at least {row['size_low']:,.0f}"
    return f"{row['size']:,.0f}" if math.isfinite(row["size"]) else "out of reach"


def _verdicts(report: Report) -> dict[str, str]:
    words = next(column.words for column in USES_TABLE.columns if column.name == "use")
    verdicts = {}
    for row in report.uses.to_dict("records"):
        use = words.get(row["use"], row["use"])
        verdicts[use if pd.isna(row["group"]) else f"{row['group']}: {use}"] = _verdict(row)
    for row in report.purchase.dropna(subset="size").to_dict("records"):
        order = f"What to buy: {plural(noun_of(row['facet']))}" + (", after the advice" if row["after_advice"] else "")
        verdicts[order if pd.isna(row["group"]) else f"{row['group']}: {order}"] = _size(row)
    return verdicts


def effects(before: Report, after: Report) -> list[Effect]:
    """Each use's verdict and each size to buy, without the changes and with them."""
    old = _verdicts(before)
    new = _verdicts(after)
    return [Effect(use, old.get(use, "not given"), new.get(use, "not given")) for use in new | old]
