"""Notes on how far a G-study's estimates can be trusted."""

import numpy as np

from gtheory.design.lattice import Array, Lattice
from gtheory.design.partitions import Layout
from gtheory.models.anova import Anova
from gtheory.models.reml import Reml
from gtheory.models.sizes import Sizes
from gtheory.notes import Note
from gtheory.wording import count, figure, join

FEW_LEVELS = 5


def of_anova(layout: Layout, anova: Anova) -> list[Note]:
    if layout.balanced:
        return []
    estimates = anova.estimates.sum(axis=1)
    carried = np.abs(anova.expected[-1]) * np.maximum(estimates, 0.0)
    if estimates[-1] < 0:
        reason = f"the error variance came out negative ({figure(estimates[-1])})"
    elif layout.fill < 0.1:
        reason = f"only {figure(100 * layout.fill, 2)}% of the design's cells hold a score"
    elif anova.df.min() < 1 or carried[:-1].sum() > carried[-1] > 0:
        reason = "the data are so sparse that other effects swamp the error term"
    else:
        return []
    message = f'The ANOVA estimates are doubtful: {reason}. REML suits such data better; use `method="reml"`.'
    return [Note("reml_recommended", message, warning=True)]


def of_reml(lattice: Lattice, reml: Reml) -> list[Note]:
    notes, what = [], "the scores" if reml.estimates.shape[1] == 1 else "at least one category"
    advice = "Do not report these components or their coefficients. Fill more of the design's cells, or drop a facet."
    if reml.is_arbitrary:
        message = (
            f"The fit is perfect: the design's effects reproduce {what} with no error left, and with so few scores "
            f"the split of the variance between the components is arbitrary. {advice}"
        )
        notes.append(Note("perfect_fit", message, warning=True))
    elif reml.contested.any():
        effects = join(label for label, differs in zip(lattice.labels, reml.contested, strict=True) if differs)
        message = (
            f"The REML estimates are not unique: other values for {effects} fit {what} equally well, so the split "
            f"between them is arbitrary. {advice}"
        )
        notes.append(Note("reml_not_unique", message, warning=True))
    if reml.unresolved:
        message = (
            f"The error variance of {what} is under one part in {round(1 / reml.unresolved):,} of the total, too "
            "little for REML to measure here. It is given as 0, as is any component about as small."
        )
        notes.append(Note("error_below_precision", message))
    return notes


def of_estimates(lattice: Lattice, raw: Array, method: str, negative: str, scale: str) -> list[Note]:
    if not raw.any():
        what = (
            "Every row has the same label (raw agreement is 100%)" if scale != "interval" else "Every score is the same"
        )
        message = f"{what}, so all components are 0, and percentages and coefficients are undefined."
        return [Note("constant_scores", message, warning=True)]
    notes = []
    if method == "reml" and (raw == 0).any():
        effects = join(label for label, value in zip(lattice.labels, raw, strict=True) if value == 0)
        notes.append(Note("boundary", f"On the boundary, with a REML estimate of 0: {effects}."))
    if (raw < 0).any():
        effects = join(label for label, value in zip(lattice.labels, raw, strict=True) if value < 0)
        is_large = -raw.min() > 0.1 * raw[raw > 0].sum()
        message = f"Negative estimates, {'kept as they are' if negative == 'keep' else 'set to 0'}: {effects}. " + (
            (
                "One is over a tenth of the total in size, so the study is small or the design "
                'does not fit; compare `method="reml"`.'
            )
            if is_large
            else "Small ones are sampling error around a component near 0."
        )
        notes.append(Note("negative_estimates", message, warning=bool(is_large)))
    if raw[-1] == 0:
        message = "No error variance was observed. Intervals cannot allow for disagreement that the sample missed."
        notes.append(Note("no_error_observed", message))
    return notes


def of_sizes(sizes: Sizes) -> list[Note]:
    levels = {facet: sizes.levels(facet) for facet in sizes.lattice.named}
    few = [count(size, facet) for facet, size in levels.items() if size < FEW_LEVELS]
    message = (
        f"With only {join(few)}, the components of {'that facet' if len(few) == 1 else 'those facets'} rest on very "
        "few levels, and are uncertain however many rows there are."
    )
    return [Note("few_levels", message)] if few else []
