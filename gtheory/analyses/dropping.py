"""Effects left out of a G-study: the check of `drop`, and the offer of one where effects are aliased."""

import json
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from gtheory.design.lattice import INTERACTIONS, Effect, Lattice
from gtheory.documents.refusals import worded
from gtheory.errors import DesignError, EstimationError, MismatchError, Refusal
from gtheory.models.anova import analyse
from gtheory.responses.aliases import reduced_layouts
from gtheory.responses.observations import Observations
from gtheory.wording import quote, quoted


def _named(lattice: Lattice, text: str) -> Sequence[Effect]:
    if text.strip().casefold() == INTERACTIONS and text not in lattice.facets:
        return lattice.interactions
    if (effect := lattice.effect(text, "drop")) == lattice.top:
        raise DesignError(f"`drop` names {quote(text)}, which is the error itself, so it cannot be left out.")
    return [effect]


def without_effects(observations: Observations, drop: Sequence[str]) -> Observations:
    lattice = observations.layout.lattice
    if not (effects := {effect for text in drop for effect in _named(lattice, text)}):
        return observations
    kept = [effect for effect in lattice.effects[:-1] if effect not in effects]
    for effect in (effect for effect in lattice.effects if effect in effects):
        if holders := [lattice.label(other) for other in kept if effect < other]:
            raise DesignError(
                f"`drop` leaves out {quote(lattice.label(effect))} and keeps {quoted(holders, most=9)}, which would "
                "take up its variance in place of the error. Drop all of these, or none."
            )
    if not kept:
        raise DesignError("`drop` leaves nothing but the error. Keep at least the effect of what is being measured.")
    return replace(observations, lattice=lattice.dropping(effects))


def _offer(observations: Observations) -> str:
    """Each `drop` is tried before it is offered."""
    ways = []
    for layout in reduced_layouts(observations.layout):
        with suppress(Refusal):
            analyse(layout, observations.response)
            ways.append(layout.lattice)
    if not ways:
        return ""
    first, *others = (lattice.drop_names for lattice in ways)
    value = json.dumps(first[0] if len(first) == 1 else first, ensure_ascii=False)
    flags = " ".join(f"--drop {shlex.quote(name)}" for name in first if '"' not in name and "," not in name)
    text = f" To keep every facet, let the error hold what cannot be told apart: add drop={value}"
    text += f" (in a command, {flags})." if flags.count("--drop ") == len(first) else "."
    return text + (
        f' With drop="{INTERACTIONS}", only the main effects stay.' if others[-1:] == [[INTERACTIONS]] else ""
    )


@contextmanager
def offering_drop(observations: Observations) -> Iterator[None]:
    """Add to a refusal of aliased effects the `drop` that would work."""
    try:
        yield
    except MismatchError as error:
        raise MismatchError(f"{error}{_offer(observations)}") from None
    except Refusal as refusal:
        if refusal.code != "aliased_effects":
            raise
        try:
            with worded():
                raise
        except EstimationError as error:
            raise EstimationError(f"{error}{_offer(observations)}") from None
