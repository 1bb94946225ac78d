"""The margin of a mean, which is half the width of its interval, in designs that are yet to be run.

As in `means`, each part of the error takes Student's t for the levels that will measure it: those of the largest
sampled facet that it holds. So the margin never grows with a design, and a few judges cost more than their variance.
"""

from functools import reduce
from math import prod

import numpy as np

from gtheory.analyses.dstudy.weights import Designs, Scenario
from gtheory.analyses.plan.power import confidence_of, outermost
from gtheory.design.lattice import Array
from gtheory.models.proportions import critical_t


def _critical_values(scenario: Scenario, n: Designs) -> Array:
    """Return each effect's t, as designs by effects. A single level is charged as two."""
    of_facet = {}
    for facet in outermost(scenario):
        strata = prod(n[parent] for parent in scenario.lattice.parents[facet] - scenario.measured)
        df = strata * (np.atleast_1d(scenario.met(facet, n)) - 1.0)
        of_facet[facet] = critical_t(np.maximum(df, 1.0), confidence_of(scenario))
    held = [[t for facet, t in of_facet.items() if facet in effect] for effect in scenario.moved]
    return np.column_stack(np.broadcast_arrays(*(reduce(np.minimum, own) if own else 0.0 for own in held)))


def margins(scenario: Scenario, estimates: Array, n: Designs) -> Array:
    """Return the margin of each design, along the last axis, from the model's estimates or all its draws."""
    weights = scenario.weights_at(n).absolute * _critical_values(scenario, n) ** 2
    return np.sqrt(scenario.total(estimates, weights))
