"""The public face of a design."""

import re
from dataclasses import dataclass

from gtheory.core.errors import DesignError
from gtheory.core.wording import join
from gtheory.design import notation
from gtheory.design.lattice import Effect, Lattice

_R_RESERVED = re.compile(r"if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA|NA_[a-z]+_")


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Design:
    """Which facets cross and which nest: `item x coder`, `item:doc`, `person x (rater:task)`.

    `str()` gives a text that parses back.
    """

    _text: str
    _tree: notation.Token | notation.Group
    _lattice: Lattice

    def __init__(self, text: "str | Design") -> None:
        if not isinstance(text, str | Design):
            raise DesignError(f'`design` is {text!r}; it must be text such as "item x coder".')
        source = text if isinstance(text, str) else text._text
        tree = notation.parse(source)
        vars(self).update(_text=source, _tree=tree, _lattice=Lattice(notation.nesting(source, tree)))  # past `frozen`

    @property
    def facets(self) -> tuple[str, ...]:
        """The facets' names."""
        return self._lattice.facets

    @property
    def effects(self) -> tuple[str, ...]:
        """The label of every effect, from the main effects to the highest."""
        return self._lattice.labels

    def describe(self) -> str:
        """The design in words."""
        lattice = self._lattice
        if len(self.facets) == 1:
            return f"Each {self.facets[0]} is scored several times."
        sentences = [
            f"Each {facet} belongs to one {_cell(lattice, above)}." for facet, above in lattice.parents.items() if above
        ]
        if len(crossed := lattice.primaries(lattice.top)) > 1:
            shared = frozenset.intersection(*(lattice.parents[facet] for facet in crossed))
            opening = f"Within one {_cell(lattice, shared)}, any" if shared else "Any"
            others = join(f"any {facet}" for facet in crossed[1:])
            sentences.append(f"{opening} {crossed[0]} can meet {others}: they are crossed.")
        return " ".join(sentences)

    def lme4_formula(self, score: str = "score") -> str:
        """The same model for R's lme4, where a cell holds one score. With replicates, add the highest effect.

        Args:
            score: The column of scores.
        """
        lattice = self._lattice
        effects = lattice.effects[:-1] or lattice.effects
        terms = (":".join(map(_r_name, lattice.ordered(effect))) for effect in effects)
        return f"{_r_name(score)} ~ 1 + " + " + ".join(f"(1|{term})" for term in terms)

    def _point_at(self, facet: str, message: str) -> str:
        token = next(token for token in notation.leaves(self._tree) if token.text == facet)
        return notation.point_at(self._text, token, message)

    def __str__(self) -> str:
        return notation.unparse(self._tree)

    def __repr__(self) -> str:
        return f"Design({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Design) and self._lattice.parents == other._lattice.parents

    def __hash__(self) -> int:
        return hash(frozenset(self._lattice.parents.items()))


def _cell(lattice: Lattice, effect: Effect) -> str:
    facets = lattice.primaries(effect)
    return facets[0] if len(facets) == 1 else f"combination of {join(facets)}"


def _r_name(name: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d_][\w.]*", name) and not _R_RESERVED.fullmatch(name)
    escaped = re.sub(r"[`\\]", r"\\\g<0>", name)
    return name if is_plain else f"`{escaped}`"
