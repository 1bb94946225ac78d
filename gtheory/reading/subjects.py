"""What a table's headings suggest is being measured, and who gave the labels. Every list here is a convention."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from gtheory.design.lattice import Lattice
from gtheory.design.roles import is_examinee, is_order, part_of, role, says, stems, words_of
from gtheory.io.table import Table
from gtheory.reading.columns import profile, profiles

_FEW = 5
_FAMILIES = "gpt|llama|mistral|mixtral|qwen|deepseek|gemini"
_MAYBE_MODEL = re.compile(rf"(?i){_FAMILIES}|claude|gemma")  # the last two are people's names too
_MODEL_NAME = re.compile(
    rf"(?i)(?<![a-z])({_FAMILIES}|chatgpt|llm|openai|anthropic)(?![a-z]{{2}})"
    r"|(claude|gemma|phi)[-_ .]?(\d|opus|sonnet|haiku)"
)
_MODEL_SIZE = re.compile(r"(?i)[-_ ]\d+b\b")  # billions of parameters


def abridges_system(facet: str) -> bool:
    return bool(re.fullmatch(r"(?i)sys[-_ .]?(name|id)?", facet))


def may_judge(facet: str) -> bool:
    return says(facet, "scored or scorer")


def is_scored(facet: str) -> bool:
    """Whether a heading names people, systems or products, which get a score over all that they did."""
    return says(facet, "examinee", "product") or abridges_system(facet) or may_judge(facet)


def likely_coder(lattice: Lattice, announced: str | None, is_label: bool) -> str | None:
    """`announced` is the facet that a heading or the layout shows to be the coders. Classes always have a giver."""
    if announced in lattice.named:
        return announced
    named = [facet for facet in lattice.named if part_of(facet) in ("coder", "slot")]
    either = [facet for facet in lattice.named if is_label and may_judge(facet)]
    rest = [facet for facet in lattice.named if part_of(facet) != "item"]
    is_pair = is_label and len(lattice.named) == 2 and len(rest) == 1
    return next(iter(named or (rest if is_pair else either)), None)


def _names_material(facet: str) -> bool:
    """Whether a heading names what is scored, as task and station do. That it ends in "id" does not show this."""
    named = " ".join(word for word in words_of(facet) if word != "id")
    return part_of(named) in ("item", "criterion", "scheme")


def coder_groups(lattice: Lattice, levels: Mapping[str, int], coder: str | None) -> list[str]:
    """The facets that only group the coders, such as their team or site, and so are no part of what was labelled.

    Coders may also be nested in what they score. A facet with no telling heading is taken for that, unless it has
    fewer levels than the items that the coders share.
    """
    if coder not in lattice.named:
        return []
    shared = [f for f in lattice.named if f not in lattice.closure([coder]) and part_of(f) in ("item", None)]
    items = max((levels[facet] for facet in shared), default=0)
    above = lattice.ordered(lattice.parents[coder] - lattice.closure(shared)) if shared else []
    return [f for f in above if part_of(f) in ("group", "coder") or (levels[f] < items and not _names_material(f))]


def _without_conditions(facets: Sequence[str], levels: Mapping[str, int]) -> list[str]:
    """A few prompts, or levels of an unnamed kind, beside many items are ways of asking and not what is asked about."""
    most = max((levels[facet] for facet in facets), default=0)
    vague = [facet for facet in facets if part_of(facet) is None or "prompt" in stems(facet)]
    return [facet for facet in facets if facet not in vague or levels[facet] > min(_FEW, most / _FEW)]


def unexplained(lattice: Lattice, measured: Sequence[str], coder: str | None) -> list[str]:
    """The facets beside the object and the coders of which no heading says what they are."""
    placed = lattice.closure([*measured, *filter(None, [coder])])
    free = [facet for facet in lattice.named if facet not in placed and coder not in lattice.closure([facet])]
    return [facet for facet in free if part_of(facet) is None and not is_order(facet)]


def is_assessed(table: Table, facet: str) -> bool:
    """Whether its levels are people or models under test, each of which is to get a score."""
    return is_examinee(facet) or may_judge(facet) or are_models(table, facet)


def likely_objects(
    lattice: Lattice, levels: Mapping[str, int], coder: str | None, items: Sequence[str], is_label: bool
) -> list[list[str]]:
    """One object of measurement or, where it is in doubt, several. `items` are the facets that say what was scored."""
    free = [facet for facet in lattice.named if coder not in lattice.closure([facet]) and not is_order(facet)]
    free = [facet for facet in free if not (is_label and facet in coder_groups(lattice, levels, coder))]
    others = [facet for facet in free if facet in items or part_of(facet) in ("item", None)] or free
    either = [facet for facet in others if may_judge(facet)]
    scored = [facet for facet in others if says(facet, "examinee", "product") or abridges_system(facet)]
    if coder and not scored:
        scored = either
    units = lattice.primaries(lattice.closure(_without_conditions(others, levels) if coder else others))
    material = [facet for facet in units if part_of(facet) == "item"]
    if is_label and coder:
        objects = [[*units, *scored]]
    elif scored:
        objects = [[facet] for facet in lattice.primaries(lattice.closure(scored))]
    elif len(material) == 1 and not (coder or either):
        objects = [material]
    elif coder:
        objects = [units]
    else:
        objects = [[facet] for facet in units]
    return [lattice.primaries(lattice.closure(facets)) for facets in objects if facets]


def likely_schemes(levels: Mapping[str, int]) -> list[str]:
    """Facets such as the granularity, whose few levels are separate questions and stand for no others."""
    schemes = (facet for facet in levels if role(facet) == "scheme" and "template" not in stems(facet))
    return [facet for facet in schemes if levels[facet] <= _FEW]


def likely_fixed(lattice: Lattice, levels: Mapping[str, int], measured: Sequence[str]) -> list[str]:
    """Schemes and orders of presentation, of which there are no more to be had, if something else is left to vary."""
    outside = [facet for facet in lattice.named if facet not in lattice.closure(measured)]
    schemes = [facet for facet in likely_schemes(levels) if says(facet, "closed")]
    closed = [facet for facet in outside if (is_order(facet) or facet in schemes) and not lattice.parents[facet]]
    return closed if closed != outside else []


def likely_strata(lattice: Lattice, measured: Sequence[str]) -> list[str]:
    """The sittings that people were examined in. What differs between them may be the conditions, not the people."""
    above = [parent for facet in measured if is_examinee(facet) for parent in lattice.parents[facet]]
    sittings = {facet for facet in above if role(facet) == "occasion" or says(facet, "sitting")}
    return lattice.primaries(lattice.closure(sittings))


def _is_person(name: str) -> bool:
    return says(name, "person", "coder") or bool(re.fullmatch(r"[A-Za-z]?\d*|[^\W\d_][a-z]+", name))


def may_be_model(name: str) -> bool:
    """Whether a name has that of a family of language models in it."""
    return bool(_MAYBE_MODEL.search(name))


def is_model(name: str, others: Sequence[str]) -> bool:
    """Whether a coder's name is a model's beyond doubt.

    A size such as 7b shows this, and so does a word such as system, but not if the `others` are named on that pattern.
    """
    if _MODEL_NAME.search(name):
        return True
    if says(name, "machine"):
        return all(says(other, "person", "coder") for other in others if not says(other, "machine"))
    if not _MODEL_SIZE.search(name) or says(name, "person", "coder"):
        return False
    return all(words_of(other)[:1] != words_of(name)[:1] for other in others if not _MODEL_SIZE.search(other))


def are_models(table: Table, facet: str) -> bool:
    """Whether most of a facet's levels are named after models."""
    names = profile(table, facet).levels
    return 2 * sum(is_model(name, names) for name in names) > len(names)


def likely_models(table: Table, coder: str) -> list[str]:
    """The coders that a column, or else their names, show to be models. None unless two people are left."""
    columns = profiles(table)
    who = next(column for column in columns if column.name == str(table.column(coder).name))
    models = [name for name in who.levels if is_model(name, who.levels)]
    may_all_be_models = "judge" in stems(coder) or says(coder, "machine")
    if may_all_be_models and not all(_is_person(name) for name in who.levels if name not in models):
        models = []
    for column in (one for one in columns if len(one.levels) == 2 and not one.blank and one is not who):
        for side in (0, 1):
            is_split = says(column.levels[side], "machine") and says(column.levels[1 - side], "person")
            if is_split and column.follows(who.cells):
                models = [who.levels[code] for code in np.unique(who.codes[column.codes == side]) if code >= 0]
    return models if len(who.levels) - len(models) > 1 else []


def without_groupings(lattice: Lattice, table: Table, measured: Sequence[str]) -> Lattice:
    """The design less the facets that only group an object whose ids are its own."""
    columns = {facet: profile(table, facet) for facet in lattice.named}
    for parent in lattice.named:
        inside = lattice.inside(parent) - {parent} if parent in lattice.named else set()
        if len(inside) == 1 and inside <= set(measured) and columns[parent].follows(columns[min(inside)].cells):
            lattice = lattice.without(parent)
    return lattice
