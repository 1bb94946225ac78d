"""A tool's export or a tagged corpus, whose reader names the columns."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gtheory.core import arguments
from gtheory.core.errors import DataError
from gtheory.core.questions import Answer, Question
from gtheory.core.wording import quote, quoted
from gtheory.io.files import Source, files_of, load_table, loaded, names_files
from gtheory.io.spans import DOC_LENGTH, LAYER, layers
from gtheory.io.table import Table, as_text
from gtheory.io.tiers import TIER_SUFFIXES, holds_text
from gtheory.io.tools import ONLY_SPANS, SPAN_TOOLS, NoLabelsError, Tool, recognise, tier_tool, tool_name
from gtheory.io.tools.logs import LOG_TOOLS
from gtheory.reading.forms.logs import as_logs
from gtheory.reading.forms.sheet import OF_ANY_FORM, Roles, Sheet
from gtheory.reading.forms.transcripts import as_transcripts
from gtheory.reading.reading import Reading, unread

_UNANIMOUS = 0.99  # of the answers to a question such as "Do you speak English?"
_ROLES = {name: name for name in ("item", "coder", "label", "doc", "start", "end", "token")}
_ROLES |= {LAYER: "criterion", "sentence": "item", "position": "item", DOC_LENGTH: "length"}


def _tool(source: Source) -> Tool | None:
    if source.tool is not None:
        return tool_name(source.tool)
    if source.layout or source.count or source.header is not None or not names_files(source):
        return None
    paths, _ = files_of(source)
    if source.wide:
        return tier_tool(paths)
    return recognise(paths, source.encoding) if paths and all(path.exists() for path in paths) else None


def _roles(tool: Tool) -> Roles:
    return {name: (role, f"The {tool} format says so.") for name, role in _ROLES.items()}


def _spans(sheet: Sheet, tool: Tool, layout: Mapping[str, Any]) -> Reading:
    names = layers(sheet.table)
    is_chosen = any(sheet.table.find(name) == LAYER for name in sheet.given.get("where") or {})
    left_out = arguments.listed((sheet.given.get("exclude") or {}).get(LAYER))
    names = [name for name in names if name not in left_out]
    answers = [Answer(f"it is {quote(name)}", {"where": {LAYER: [name]}}) for name in names]
    question = Question("layer", f"The export has spans in the layers {quoted(names)}. Which is meant?", answers)
    return sheet.reading(
        "spans",
        _roles(tool),
        layout=layout,
        score=("label",),
        item=("doc",),
        coder="coder",
        is_label=True,
        analysis="spans",
        questions=(question,) if len(names) > 1 and not is_chosen else (),
    )


def _tokens(sheet: Sheet, layout: Mapping[str, Any]) -> Reading:
    """Tags that several coders gave are compared token by token. Those of one are checked for likely errors."""
    item = ("sentence", "position")
    tokens = sheet.reading("tagged corpus", _roles("conll"), layout=layout, score=("label",), item=item, is_label=True)
    if "coder" in sheet.table.frame and sheet.given.get("analysis") != "check":
        return replace(tokens, coder="coder", values={"scale": "nominal", **tokens.values})
    return replace(tokens, analysis="check", options={"token": "token", "label": "label", "sentence": "sentence"})


def _idle_questions(table: Table) -> list[str]:
    """The questions that nearly everyone answers alike, or whose answer is always the opposite of an earlier one."""
    frame = table.frame
    if "question" not in frame or frame.duplicated(["item", "coder", "question"]).any():
        return []
    answers = frame.assign(label=frame["label"].map(as_text)).pivot(
        index=["item", "coder"], columns="question", values="label"
    )
    judged: list[str] = []
    idle = []
    for name in frame["question"].unique():
        own = answers[name][answers[name] != ""].dropna()
        pairs = (set(zip(answers.loc[own.index, earlier], own, strict=True)) for earlier in judged)
        is_opposite = any(len(seen) == 2 and seen == {(b, a) for a, b in seen if a != b} for seen in pairs)
        if is_opposite or own.value_counts(normalize=True).max() >= _UNANIMOUS:
            idle.append(str(name))
        else:
            judged.append(name)
    return idle if judged else []


def _chosen_layer(table: Table, given: Mapping[str, Any]) -> Table:
    conditions = [given.get(key) or {} for key in ("where", "exclude")]
    return load_table(table, *({LAYER: own[LAYER]} if LAYER in own else None for own in conditions))


def _tiers(source: Source, marked: Reading, given: Mapping[str, Any]) -> Reading | None:
    """Tiers are spans, unless they hold text or are given to `transcripts`."""
    is_asked = given.get("analysis") == "transcripts"
    is_of_spans = bool(marked.questions) or "tolerance" in given
    if not is_asked and (is_of_spans or not holds_text(_chosen_layer(marked.table, given))):
        return marked
    texts = loaded(source)
    reading = as_transcripts(Sheet(source, _chosen_layer(texts, given), {**given, "analysis": "transcripts"}))
    return reading and replace(reading, table=texts, layout=marked.layout)


def read_export(source: Source, given: Mapping[str, Any]) -> Reading | None:
    """The reading of a tool's files, or None for any others. Labels of whole items get only their table and roles."""
    tool = _tool(source)
    if tool is None:
        return None
    layout = {} if source.tool else {"tool": tool}
    plain = source if source.tool else replace(source, tool=tool)

    def spans() -> Reading:
        return _spans(Sheet(plain, loaded(replace(plain, spans=True)), given), tool, layout)

    if source.spans or tool in ONLY_SPANS or given.get("analysis") == "spans":
        return spans()
    if tool in LOG_TOOLS:
        return None if "design" in given else replace(as_logs(Sheet(plain, loaded(plain), given)), layout=layout)
    if tool in TIER_SUFFIXES:
        return _tiers(plain, spans(), given)
    try:
        sheet = Sheet(plain, loaded(plain), given)
    except DataError as error:
        with suppress(DataError):
            if tool in SPAN_TOOLS and (marked := spans()).table.frame["start"].notna().any():
                return marked
        if not isinstance(error, NoLabelsError):
            raise
        return unread(loaded(replace(source, tool=None)), str(error))
    if tool != "conll":
        is_chosen = any("question" in (given.get(key) or {}) for key in ("where", "exclude")) or "design" in given
        idle = _idle_questions(sheet.table) if tool == "mturk" and not is_chosen else []
        reading = sheet.reading("export", _roles(tool), layout=layout)
        return replace(reading, values={"exclude": {"question": idle}} if idle else {})
    if "coder" in sheet.table.frame and given.get("analysis") in OF_ANY_FORM and not sheet.told("item", "design"):
        with suppress(DataError):  # the tags are not those of spans
            return spans()
    return _tokens(sheet, layout)
