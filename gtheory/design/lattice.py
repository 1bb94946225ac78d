"""The effects of a design.

An effect is a set of facets that holds the nesting parents of each of its members. Degrees of freedom, expected mean
squares and D-study weights all follow from which effects contain which. Replicates are one more facet, nested in all
the others.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtheory.core.errors import DesignError
from gtheory.core.wording import quote, quoted, suggestion
from gtheory.design.notation import names_in, spell

Array = NDArray[Any]
Effect = frozenset[str]
REPLICATE = "replicate"
RESIDUAL = "residual"
INTERACTIONS = "interactions"


class Lattice:
    def __init__(self, parents: Mapping[str, Effect], replicated: bool = False, only: Iterable[Effect] = ()) -> None:
        """A model may have `only` some of the effects."""
        self.only = tuple(only)
        self.dropped: tuple[Effect, ...] = ()  # the effects that the highest one holds as well
        self.parents = dict(parents)
        self.replicated = replicated
        self.facets = tuple(parents)
        self.top = frozenset(parents)

    @property
    def named(self) -> tuple[str, ...]:
        """The facets that the user named."""
        return self.facets[:-1] if self.replicated else self.facets

    @classmethod
    def crossed(cls, facets: Iterable[str]) -> "Lattice":
        """The design in which no facet is nested in another."""
        return cls(dict.fromkeys(facets, frozenset()))

    def with_replicates(self) -> "Lattice":
        if taken := self.top & {REPLICATE, RESIDUAL}:
            raise DesignError(f"The name {quoted(taken)} is needed for the repeats within a cell. Rename that facet.")
        return Lattice({**self.parents, REPLICATE: self.top}, replicated=True)

    def for_data(self, has_repeats: bool) -> "Lattice":
        """With replicates where cells repeat, as they must in a design of one facet."""
        return self.with_replicates() if has_repeats or len(self.facets) == 1 else self

    def dropping(self, effects: Iterable[Effect]) -> "Lattice":
        """The model without these effects too. Of those that contain one of them, only the highest may stay."""
        gone = {*self.dropped, *effects}
        every = self.undropped.effects
        lattice = Lattice(self.parents, self.replicated, [effect for effect in every if effect not in gone])
        lattice.dropped = tuple(effect for effect in every if effect in gone)
        return lattice

    @cached_property
    def undropped(self) -> "Lattice":
        return Lattice(self.parents, self.replicated) if self.dropped else self

    @cached_property
    def interactions(self) -> tuple[Effect, ...]:
        """Those that can be dropped: all but the highest effect, and any that a facet below it is nested in."""
        mains = [effect for effect in self.effects[:-1] if len(self.primaries(effect)) == 1]
        return tuple(effect for effect in self.effects[:-1] if not any(effect <= main for main in mains))

    @property
    def drop_names(self) -> list[str]:
        """The dropped effects, as `drop` takes them."""
        if self.dropped and self.dropped == self.undropped.interactions and INTERACTIONS not in self.facets:
            return [INTERACTIONS]
        return [self._write(effect, strict=True) for effect in self.dropped]

    def holder(self, effect: Effect) -> int:
        """The place of an effect or, if it was dropped, of the error that holds it."""
        return len(self.effects) - 1 if effect in self.dropped else self.effects.index(effect)

    def closure(self, facets: Iterable[str]) -> Effect:
        """The smallest effect that holds these facets."""
        return frozenset().union(*(self.parents[facet] | {facet} for facet in facets))

    def inside(self, facet: str) -> Effect:
        """The facet and all that are nested in it."""
        return frozenset(other for other in self.facets if other == facet or facet in self.parents[other])

    def ordered(self, facets: Iterable[str]) -> list[str]:
        return sorted(facets, key=self.facets.index)

    def primaries(self, effect: Effect) -> list[str]:
        """The facets of an effect that are not there merely as a parent."""
        return self.ordered(effect.difference(*(self.parents[facet] for facet in effect)))

    @cached_property
    def effects(self) -> tuple[Effect, ...]:
        """Every effect, each after all that it contains."""
        subsets = (frozenset(s) for size in range(len(self.facets)) for s in combinations(self.facets, size + 1))
        closed = self.only or [subset for subset in subsets if self.closure(subset) == subset]
        return tuple(sorted(closed, key=lambda effect: (len(effect), len(self.primaries(effect)))))

    @cached_property
    def contains(self) -> Array:
        """1 at [a, b] where effect b holds effect a. Upper triangular."""
        return np.array([[a <= b for b in self.effects] for a in self.effects], dtype=float)

    @cached_property
    def differences(self) -> Array:
        """The Möbius matrix: from totals over each effect's cells to each effect's own part."""
        return np.rint(np.linalg.inv(self.contains.T))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.label(effect) for effect in self.effects)

    def label(self, effect: Effect) -> str:
        return RESIDUAL if self.replicated and effect == self.top else self._write(effect, strict=False)

    def text(self) -> str:
        """The design in notation that parses back."""
        return self._write(frozenset(self.named), strict=True)

    def _write(self, effect: Effect, strict: bool) -> str:
        parts = []
        primaries = self.primaries(effect)
        for facet in primaries:
            is_plain = not strict and all(spell(word) == word for word in facet.split(" "))
            part = facet if is_plain else spell(facet)
            if above := self.parents[facet]:
                outer = self._write(above, strict)
                part += f":({outer})" if len(self.primaries(above)) > 1 else f":{outer}"
            parts.append(f"({part})" if strict and above and len(primaries) > 1 else part)
        return " x ".join(parts)

    def facet(self, name: str, argument: str) -> str:
        """The facet that an argument names."""
        if name in self.parents:
            return name
        if len(alike := [facet for facet in self.facets if facet.casefold() == str(name).casefold()]) == 1:
            return alike[0]
        found = f"`{argument}` names {quote(name)}, which is not a facet of the design."
        raise DesignError(f"{found}{suggestion(str(name), self.facets)} The facets are {quoted(self.facets, most=9)}.")

    def mentioned(self, text: str, argument: str) -> list[str]:
        """The facets in a name, or in an effect's label in any order."""
        if text in self.parents:
            return [text]
        return [self.facet(name, argument) for name in names_in(str(text)) or [text]]

    def effect(self, text: str, argument: str) -> Effect:
        if text == RESIDUAL and RESIDUAL not in self.parents:
            return self.top
        return self.closure(self.mentioned(text, argument))

    def without(self, facet: str) -> "Lattice":
        return Lattice({name: self.parents[name] - {facet} for name in self.named if name != facet})

    def nested(self, facet: str, within: Iterable[str]) -> "Lattice":
        """The design with `facet` nested in more facets."""
        above = self.closure(within)
        moved = self.inside(facet)
        parents = {name: old | above if name in moved else old for name, old in self.parents.items()}
        return Lattice(parents, self.replicated)
