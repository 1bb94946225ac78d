"""Facets in sentences. A heading such as !amt_worker_ids is spoken as a noun, and a plain one as it stands."""

import re

from gtheory.core import wording
from gtheory.design.roles import noun_of

_MACHINE_MADE = re.compile(r"^\W|[_.]|[a-z](ID|Id)s?$")


def spoken(facet: str) -> str:
    """What to call one level of a facet."""
    return noun_of(facet) if _MACHINE_MADE.search(facet) else facet


def plural_of(facet: str) -> str:
    return wording.plural(spoken(facet))


def named(facet: str, name: str) -> str:
    """One level, as in 'coder w001', but 'coder7' alone."""
    return name if name.casefold().startswith(facet.casefold()) else f"{spoken(facet)} {name}"


def count_of(number: float, facet: str) -> str:
    """So many levels of a facet, as in '3 workers'."""
    return wording.count(number, spoken(facet))
