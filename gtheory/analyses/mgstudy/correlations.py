"""How variables covary: in each effect of a G-study, and in the universe scores and errors of a D-study."""

from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement, compress

import numpy as np
import pandas as pd

from gtheory.analyses.dstudy.weights import Scenario
from gtheory.design.lattice import Array
from gtheory.models.multivariate import (
    Multivariate,
    correlation,
    correlation_limits,
    is_at_boundary,
    pair_components,
    pair_draws,
)
from gtheory.models.proportions import divide

PARTS = ("universe", "relative_error", "absolute_error")
_ROUNDING = 1e-9  # of a matrix's largest eigenvalue: a negative one this small is none


def _pair_table(names: tuple[str, str], parts: Array, draws: Array | None, confidence: float | None) -> pd.DataFrame:
    """Tabulate how two variables covary. `parts` holds their variances and their covariance, each by row."""
    low = high = np.full(len(parts[2]), np.nan)
    if draws is not None and confidence is not None:
        low, high = correlation_limits(draws, parts, confidence)
    columns = {
        "a": names[0],
        "b": names[1],
        "covariance": parts[2],
        "correlation": correlation(*parts),
        "low": low,
        "high": high,
        "at_boundary": is_at_boundary(*parts),
    }
    return pd.DataFrame(columns)


def by_effect(model: Multivariate) -> pd.DataFrame:
    """Return each effect's variance of each variable and, where the effect is shared, its covariance of each two."""
    confidence = model.fits[0].confidence
    tables = []
    for a, b in combinations_with_replacement(range(len(model.names)), 2):
        draws = pair_draws(model, a, b) if a != b and confidence is not None else None
        table = _pair_table((model.names[a], model.names[b]), pair_components(model, a, b), draws, confidence)
        table.insert(0, "effect", list(model.lattice.labels))
        tables.append(table if a == b else table[model.is_shared])
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def improper_effects(model: Multivariate) -> list[str]:
    """Return the shared effects whose estimated covariance matrix has a negative eigenvalue."""
    if len(model.names) == 1:
        return []
    eigenvalues = np.linalg.eigvalsh(model.covariances[model.is_shared])
    is_improper = eigenvalues[:, 0] < -_ROUNDING * np.abs(eigenvalues).max(axis=1)
    return list(compress(compress(model.lattice.labels, model.is_shared), is_improper))


def _project(model: Multivariate, designs: Sequence[Scenario], a: int, b: int, components: Array) -> Array:
    """Sum two variables' variance and covariance components, or draws of them, into each of `PARTS`."""
    first = np.vstack(designs[a].weights)
    second = np.vstack(designs[b].weights)
    joint = np.sqrt(first * second)
    if designs[a].is_observed:
        joint = joint * model.overlap(designs[a].measured)[:, a, b]
    return np.array([components[0] @ first.T, components[1] @ second.T, components[2] @ joint.T])


def in_design(model: Multivariate, designs: Sequence[Scenario]) -> pd.DataFrame:
    """Return how each two variables covary in each of `PARTS`. `designs` holds each variable's design.

    Components enter as they were estimated, negative or not, since their covariances do.
    """
    confidence = designs[0].model.confidence
    tables = []
    for a, b in combinations(range(len(designs)), 2):
        parts = _project(model, designs, a, b, pair_components(model, a, b))
        draws = pair_draws(model, a, b, designs[a].fixed, designs[a].given)
        if draws is not None:
            draws = _project(model, designs, a, b, draws)
        table = _pair_table((model.names[a], model.names[b]), parts, draws, confidence)
        table.insert(0, "of", list(PARTS))
        tables.append(table)
    if not tables:  # a single variable
        return pd.DataFrame(columns=["of", "a", "b", "covariance", "correlation", "low", "high", "at_boundary"])
    return pd.concat(tables, ignore_index=True)


def effective_weights(model: Multivariate, designs: Sequence[Scenario], weights: Array) -> Array:
    """Return each variable's share of the composite's variance, for each of `PARTS`. A share can be negative."""
    places = range(len(designs))
    covariances = [[_project(model, designs, a, b, pair_components(model, a, b))[2] for b in places] for a in places]
    contributions = weights[:, None] * np.tensordot(weights, np.array(covariances), 1)
    return divide(contributions, contributions.sum(axis=0)).T
