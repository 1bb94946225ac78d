"""A scenario in words, and notes on what its figures assume. D-studies, plans, diagnoses and scores share them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod

import pandas as pd

from gtheory.analyses.dstudy import projection
from gtheory.analyses.dstudy.cuts import just_missed
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.core import limits
from gtheory.core.errors import Note
from gtheory.core.wording import count, figure, join, plural
from gtheory.design.lattice import Effect, Lattice
from gtheory.design.nouns import count_of, plural_of, spoken
from gtheory.models.fit import Fit
from gtheory.render.methods import MOST_NAMED

# Changes in a coefficient, by convention.
_VISIBLE = 0.02  # one that shows when it is rounded
_DECISIVE = 0.1  # one that can move a verdict


def cell_name(lattice: Lattice, effect: Effect) -> str:
    """Name one cell of an effect: 'item', or 'system x doc combination'."""
    facets = [spoken(facet) for facet in lattice.primaries(effect)]
    return facets[0] if len(facets) == 1 else f"{' x '.join(facets)} combination"


def describe_panel(scenario: Scenario) -> str:
    """List the sizes of the facets outside the object: '3 coders from a pool of 10'."""
    lattice = scenario.lattice
    parts = []
    for facet, size in scenario.sizes.items():
        part = count_of(size, facet)
        drawn_for = scenario.scopes.get(facet, scenario.measured) - scenario.measured
        above = lattice.parents[facet] | drawn_for
        if above and facet in lattice.named:
            part += f" for each {lattice.label(above)}"
        if facet in scenario.pool_sizes:
            part += f" from a pool of {scenario.pool_sizes[facet]:,}"
        if facet in scenario.fixed and size > 1:
            part = f"these {part}"
        parts.append(part)
    return join(parts)


def describe_sizes(scenario: Scenario) -> str:
    """Say what an object's score is made of: 'the mean of 3 coders', or 'a single label from 1 coder'."""
    if set(scenario.sizes.values()) == {1}:
        opening = "a single label from" if scenario.is_label else "a single score from"
    else:
        opening = "the votes of" if scenario.is_label else "the mean of"
    return f"{opening} {describe_panel(scenario)}"


def describe(scenario: Scenario) -> str:
    """Describe the sizes, and say if they are the data's own: 'the mean of 3 coders and 100 docs (as observed)'."""
    text = describe_sizes(scenario)
    if scenario.observed is None:
        return text
    if len(scenario.sizes) > 1:
        each = count(scenario.observed, "label" if scenario.is_label else "score")
        return f"{text} (in effect, as observed: about {each} each)"
    if f"{scenario.observed:.1f}" == f"{max(scenario.sizes.values()):.1f}":
        return f"{text} (as observed)"
    return f"{text} (the harmonic mean of the numbers observed, which average {scenario.observed:,.1f})"


def who_meets_whom(scenario: Scenario) -> str:
    """End a sentence with ', where every item meets the same coders'. Empty if the object is the only facet named."""
    lattice = scenario.lattice
    shared = []
    clauses = []
    for facet in scenario.sizes:
        if facet not in lattice.named:
            continue
        if facet in scenario.scopes:
            clauses.append(f"each {cell_name(lattice, scenario.scopes[facet])} has its own draw of {plural_of(facet)}")
        elif lattice.parents[facet] & scenario.measured:
            clauses.append(f"each {cell_name(lattice, lattice.parents[facet])} has its own {plural_of(facet)}")
        elif lattice.parents[facet].isdisjoint(scenario.scopes):
            shared.append(plural_of(facet))
    one = cell_name(lattice, scenario.measured)
    if shared and scenario.observed is not None:
        clauses.insert(0, f"each {one} meets the {join(shared)} that it met in the data")
    elif shared:
        clauses.insert(0, f"every {one} meets the same {join(shared)}")
    return f", where {', and '.join(clauses)}" if clauses else ""


def purpose(scenario: Scenario, coefficient: str) -> str:
    """Say what a coefficient is for: 'ranking items', or "each item's absolute score"."""
    one = cell_name(scenario.lattice, scenario.measured)
    if coefficient != "generalizability":
        return f"each {one}'s shares of the votes" if scenario.is_label else f"each {one}'s absolute score"
    action = "comparing the votes on" if scenario.is_label else "ranking"
    within = f" within each {join(scenario.lattice.ordered(scenario.within))}" if scenario.within else ""
    return f"{action} {plural(one)}{within}"


def sampling(scenario: Scenario) -> str:
    """Say how the facets are sampled: 'item as the object of measurement, tasks fixed and a pool of 20 coders'."""
    lattice = scenario.lattice
    parts = [f"{lattice.label(scenario.measured)} as the object of measurement"] if scenario.measured else []
    if scenario.within:
        parts.append(f"comparisons within each {join(lattice.ordered(scenario.within))}")
    if scenario.fixed:
        parts.append(f"{join(map(plural_of, lattice.ordered(scenario.fixed)))} fixed")
    else:
        parts.append("all facets random")
    parts += [f"a finite universe of {count_of(size, facet)}" for facet, size in scenario.universe.items()]
    parts += [f"a pool of {count_of(size, facet)}" for facet, size in scenario.pool_sizes.items()]
    return join(parts, most=MOST_NAMED)


def _dropped(lattice: Lattice) -> str:
    """List the effects that were dropped from the model."""
    return join(map(lattice.label, lattice.dropped))


def of_model(lattice: Lattice) -> list[Note]:
    """Note that a model has dropped effects, if it has."""
    if not lattice.dropped:
        return []
    return [
        Note("effects_dropped", f"The model leaves out {_dropped(lattice)}. Any such variance is counted as error.")
    ]


def undefined_notes(scenario: Scenario, projections: pd.DataFrame) -> Iterator[Note]:
    """Warn of projections with no variance at all, or with none between the objects."""
    if projections[["generalizability", "dependability"]].isna().any(axis=None):
        message = (
            "A coefficient is undefined: its universe and error variances add up to "
            "nothing, so there is no variance to apportion."
        )
        yield Note("undefined_coefficient", message, warning=True)
    elif (projections["universe_variance"] <= 0).any():
        objects = scenario.lattice.label(scenario.measured)
        message = f"The G-study found no variance between the objects ({objects}), so no design can tell them apart."
        yield Note("no_universe_variance", message, warning=True)


def vote_share_notes(scenario: Scenario) -> Iterator[Note]:
    """Note that figures for nominal labels are of their vote shares, and not of a majority."""
    model = scenario.model
    if not (model.kind.is_one_class and model.by_category):
        return
    message = (
        "These figures describe the mean of several labels (their vote shares). A majority vote is less reliable "
        "than that; "
    )
    if len(model.by_category) > limits.VOTE_CATEGORIES:
        message += f"once rare labels are joined with `merge` until at most {limits.VOTE_CATEGORIES} are left, "
    message += "`reproducibility` gives the chance that another panel would vote otherwise."
    yield Note("majority_vote", message)


def of_cut(scenario: Scenario, cut: float, low: float, high: float, is_range_known: bool) -> Iterator[Note]:
    """Warn of a cut outside the scores, which run from `low` to `high`. It may have been meant for a total."""
    if low <= cut <= high:
        return
    where = f"outside the scores, which run from {low:g} to {high:g}" if is_range_known else "far from the scores"
    message = (
        f"The cut of {cut:g} is {where}, so every object falls on one side of it and its dependability says "
        "nothing. A cut is on the scale of the mean score, not of a total"
    )
    scores = prod(scenario.sizes.values())
    if low <= cut / scores <= high:
        message += f": for a total of {cut:g} over {count(scores, 'score')}, give {figure(cut / scores, 4)}"
    yield Note("cut_out_of_range", message + ".", warning=True)


def cut_range_notes(scenario: Scenario, cuts: Sequence[float]) -> Iterator[Note]:
    """Warn of each cut that lies outside the range of the G-study's scores."""
    model = scenario.model
    for cut in cuts:
        low, high = projection.score_range(model)
        yield from of_cut(scenario, cut, low, high, is_range_known=model.span is not None)


def decision_notes(designs: Sequence[Scenario], cuts: Sequence[float]) -> Iterator[Note]:
    """Note the first design in which a mean just fails each cut, and what is assumed of scores on an unknown scale."""
    for cut in cuts:
        for design in designs:
            mean = just_missed(design, cut)
            if mean is not None:
                message = (
                    f"With {describe_sizes(design)}, a mean of {mean:.6g} can occur, and it just fails at the cut of "
                    f"{cut:g}. If it should pass, give a cut a little under {mean:.6g}."
                )
                yield Note("cut_just_missed", message)
                break
    if cuts and designs[0].model.span is None:
        message = (
            "The scale of the scores is not known here, so the rates of wrong decisions take them to be continuous and "
            "normal. For a few right-or-wrong items or a short rating scale, run this from the data."
        )
        yield Note("cut_on_normal", message)


def scenario_notes(case: Scenario, fit: Fit, others: Sequence[Scenario] = ()) -> list[Note]:
    """Note what a scenario assumes of the object's parents, fixed levels, a sparse assignment and dropped effects.

    The last two are checked for the `others` of a grid too.
    """
    designs = [case, *others]
    return [
        *_parents_notes(case),
        *_uneven_mix_notes(case, fit),
        *_kept_assignment_notes(designs),
        *_dropped_effects_notes(designs),
    ]


def _parents_notes(scenario: Scenario) -> Iterator[Note]:
    """Note that differences between the groups in which objects are nested count as signal, where that matters."""
    lattice = scenario.lattice
    parents = lattice.primaries(frozenset().union(*(lattice.parents[facet] for facet in scenario.measured)))
    if not parents or scenario.within:
        return
    usual = scenario.value("dependability")
    within_parents = replace(scenario, within=frozenset(parents)).value("dependability")
    if usual - within_parents >= _VISIBLE:
        objects = plural(lattice.primaries(scenario.measured)[0])
        groups = join(map(plural_of, parents))
        message = (
            f"Differences between {groups} count as signal, which is right only if their {objects} truly differ. "
            f'If some {groups} are just more lenient, give `within="{",".join(parents)}"`: dependability is then '
            f"{within_parents:.3f}, not {usual:.3f}."
        )
        yield Note("parents_as_signal", message, warning=usual - within_parents >= _DECISIVE)


def _uneven_mix_notes(scenario: Scenario, fit: Fit) -> Iterator[Note]:
    """Note fixed levels that the objects' means weight differently."""
    if not (fit.sizes and scenario.fixed):
        return
    _, relative_weight = fit.sizes.pattern(scenario.measured, scenario.fixed)
    if not relative_weight:
        return
    levels = join(map(plural_of, scenario.lattice.primaries(scenario.fixed)))
    if scenario.observed is not None:
        message = (
            f"The objects do not all have the same mix of the fixed {levels}. These figures take no difference between "
            f"{levels} as error, so allow for those differences before you compare plain means."
        )
        yield Note("uneven_fixed", message)
    if fit.sizes.layout is None and fit.method == "anova" and not fit.by_category:
        message = (
            f"In these unbalanced data, differences between {levels} leak into the other ANOVA components. A saved "
            "study cannot take them out: run this from the data."
        )
        yield Note("fixed_from_saved", message, warning=True)


def _kept_assignment_notes(designs: Sequence[Scenario]) -> Iterator[Note]:
    """Note the facets whose levels the objects go on drawing from a pool, as they did in the data."""
    scenario = designs[0]
    facets = [facet for facet in scenario.kept if any(facet in design.pool_sizes for design in designs)]
    if not facets:
        return
    pools = join(count_of(scenario.kept[facet].pool, facet) for facet in facets)
    sharing = cell_name(scenario.lattice, scenario.kept[facets[-1]].scope)
    message = (
        f"In the data each {sharing} met only some of the {pools}, and these figures keep that assignment. If every "
        f"{sharing} will meet the same {join(map(plural_of, facets))}, give the D-study or plan a design of its own "
        f'(--dstudy-design), "{scenario.lattice.text()}".'
    )
    yield Note("assignment_kept", message)


def _dropped_effects_notes(designs: Sequence[Scenario]) -> list[Note]:
    """Note what is assumed of effects that were dropped from the model, in the design where that matters most."""
    lattice = designs[0].model.lattice
    if not lattice.dropped:
        return []
    notes = []
    signal = dict.fromkeys(lattice.label(effect) for design in designs for effect in projection.not_error(design))
    if signal:
        message = (
            f"With this object and these fixed facets, {join(signal)} would not be error. But what was left out of the "
            "model cannot be taken out of the error, so the figures assume that it is 0, and may be too low."
        )
        notes.append(Note("pooled_signal", message, warning=True))
    repeats = list(filter(None, map(projection.most_repeated, designs)))
    if repeats:
        worst = max(repeats, key=lambda repeat: (repeat.was_unseen, repeat.usual - repeat.otherwise))
        notes.append(_repeated_note(worst))
    if notes:
        return notes
    message = (
        f"The error holds {_dropped(lattice)}, and is taken to be new in every score. That suits this design. A figure "
        "for any other, in which an object has several scores in one cell of such an effect, assumes that effect is 0."
    )
    return [Note("pooled_error", message)]


def _repeated_note(repeat: projection.Repeated) -> Note:
    scenario = repeat.design
    effect = scenario.model.lattice.label(repeat.effect)
    design = "As observed" if scenario.observed is not None else f"For {describe_sizes(scenario)}"
    message = (
        f"{design}, the error is averaged over every score. But it holds {effect}, which was left out of the model and "
        f"is the same in several of those scores, so the figures assume that {effect} is 0. If it were all of the "
        f"error, dependability would be {repeat.otherwise:.3f}, not {repeat.usual:.3f}."
    )
    if repeat.was_unseen:
        message += (
            " These data cannot tell which is nearer. To avoid the assumption, nest one facet in another with "
            "`design`, and give the nested one a size of 1 in `n`."
        )
    return Note("pooled_error_averaged", message, warning=repeat.was_unseen)
