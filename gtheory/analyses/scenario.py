"""What D-studies, plans and diagnoses share: the checks of a request, and the facts of its scenario."""

from gtheory.decisions.weights import Scenario
from gtheory.documents.scenario import ScenarioFacts


def facts_of(case: Scenario) -> ScenarioFacts:
    n, shape, observed = {facet: case.n[facet] for facet in case.outside if case.n}, case.model.sizes, None
    if case.is_observed and shape:
        observed = shape.rows / shape.count(case.measured) if len(n) > 1 else shape.size(case.outside[0], case.measured)
    return ScenarioFacts(
        case.lattice,
        case.measured,
        case.fixed,
        case.universe,
        case.pool,
        case.within,
        n,
        case.model.confidence,
        observed,
    )
