"""Notes on effects that were left out of the model, and on what a projection then assumes."""

from collections.abc import Sequence

from gtheory.design.lattice import Lattice
from gtheory.documents.scenario import ScenarioFacts, describe_sizes
from gtheory.notes import Note
from gtheory.wording import join, quote


def held(lattice: Lattice) -> str:
    return join(map(lattice.label, lattice.dropped))


def of_model(lattice: Lattice) -> list[Note]:
    message = f"The model leaves out {held(lattice)}. Any such variance is counted as error."
    return [Note("effects_dropped", message)] if lattice.dropped else []


def not_repeated(lattice: Lattice) -> Note:
    message = (
        f"The error holds {held(lattice)}, and is taken to be new in every score. That suits this design. A figure "
        "for any other, in which an object has several scores in one cell of such an effect, assumes that effect is 0."
    )
    return Note("pooled_error", message)


def repeated(facts: ScenarioFacts, effect: str, usual: float, otherwise: float, was_unseen: bool) -> Note:
    design = "As observed" if facts.observed is not None else f"For {describe_sizes(facts)}"
    message = (
        f"{design}, the error is averaged over every score. But it holds {effect}, which was left out of the model and "
        f"is the same in several of those scores, so the figures assume that {effect} is 0. If it were all of the "
        f"error, dependability would be {otherwise:.3f}, not {usual:.3f}."
    )
    if was_unseen:
        message += (
            " These data cannot tell which is nearer. To avoid the assumption, nest one facet in another with "
            "`design`, and give the nested one a size of 1 in `n`."
        )
    return Note("pooled_error_averaged", message, warning=was_unseen)


def not_error(effects: Sequence[str]) -> Note:
    message = (
        f"With this object and these fixed facets, {join(effects)} would not be error. But what was left out of the "
        "model cannot be taken out of the error, so the figures assume that it is 0, and may be too low."
    )
    return Note("pooled_signal", message, warning=True)


def one_each(lattice: Lattice, measured: str, inner: str, outer: str) -> str:
    """Advice on how to project a study in which an object met one level of `inner` at each level of `outer`."""
    return (
        f"Each {measured} met one {inner} for each {outer}. To project that, give `design` as "
        f"{quote(lattice.nested(inner, [outer]).text())}, and in `n` both {inner}=1 and a size for {outer}."
    )
