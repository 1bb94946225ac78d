"""The facts of a scenario, and the notes on it, which D-studies, plans and diagnoses share."""

from dataclasses import replace

from gtheory.decisions.weights import Scenario
from gtheory.documents.remarks import decisions as remarks
from gtheory.documents.scenario import ScenarioFacts
from gtheory.models.fit import Fit
from gtheory.notes import Note


def facts_of(case: Scenario) -> ScenarioFacts:
    n, sizes, observed = {facet: case.n[facet] for facet in case.outside}, case.model.sizes, None
    if case.is_observed and sizes:
        observed = sizes.rows / sizes.count(case.measured) if len(n) > 1 else sizes.size(case.outside[0], case.measured)
    sampling = case.fixed, case.universe, case.pool
    return ScenarioFacts(case.lattice, case.measured, *sampling, case.within, n, case.model.confidence, observed)


def scenario_notes(case: Scenario, fit: Fit) -> list[Note]:
    """On an object's parents that count as signal, and on fixed levels that the objects' means weight differently."""
    lattice, facts, notes = case.lattice, facts_of(case), list[Note]()
    parents = lattice.primaries(frozenset().union(*(lattice.parents[facet] for facet in case.measured)))
    if parents and not case.within:
        compared = replace(case, within=frozenset(parents)).value("dependability")
        notes += remarks.of_parents(facts, parents, case.value("dependability"), compared)
    if fit.sizes and case.fixed and fit.sizes.pattern(case.measured, case.fixed)[1]:
        leaks = fit.sizes.layout is None and fit.method == "anova" and not fit.by_category
        notes += remarks.of_uneven_mix(facts, leaks)
    return notes
