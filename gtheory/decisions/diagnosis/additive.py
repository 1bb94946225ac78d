"""Comparing levels that never score the same unit, in a model that leaves out the interactions in the way.

No two examiners see one candidate at one station. Once the stations' predicted effects are taken from the scores, they
can be compared on the candidates that they share.
"""

import numpy as np

from gtheory.decisions.diagnosis.comparison import Comparison
from gtheory.design.lattice import Array
from gtheory.models.effects import Predictor
from gtheory.models.fit import Fit
from gtheory.responses.observations import Observations
from gtheory.responses.response import Scores


def on_wider_units(observations: Observations, fit: Fit, facet: str) -> tuple[Observations, Comparison, Array] | None:
    """The adjusted scores, the comparison, and the variance that the adjustment adds to each level's mean."""
    layout, scores, variances = observations.layout, observations.response, np.maximum(fit.raw, 0.0)
    effects = layout.lattice.effects[:-1]
    others = [effect for effect in effects if facet not in effect]
    if not (layout.lattice.dropped and others and isinstance(scores, Scores) and variances[-1] > 0):
        return None
    if layout.lattice.closure([facet]) == layout.lattice.top:
        return None
    comparison = Comparison(layout, facet, unit := max(others, key=layout.size))
    if not comparison.compared.any():
        return None
    predictor = Predictor(layout, dict(zip(effects, variances / variances[-1], strict=False)))
    predicted, values, levels = predictor.predict(scores.values).effects, scores.values.copy(), layout.of(facet)
    added = np.zeros(levels.size)
    for effect in (effect for effect in others if not effect <= unit):
        values -= predicted[effect][layout[effect].codes]
        joint = layout[effect | comparison.own]
        errors = variances[-1] * predictor.error_variances(effect)[joint.within(layout[effect])]
        added += np.bincount(joint.within(levels), joint.counts**2 * errors) / levels.counts**2
    return observations.with_response(scores.with_values(values)), comparison, added
