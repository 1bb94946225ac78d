"""Notes on the ids in an assignment sheet."""

from collections.abc import Mapping

from gtheory.notes import Note
from gtheory.wording import count, join, plural, quoted


def placeholders(firsts: Mapping[str, str]) -> Note:
    message = (
        f"The sheet's {join(map(plural, firsts))} are placeholders, such as {quoted(list(firsts.values()))}, and not "
        "those of the data. Give your own ids in `levels`, or the data's file there to use the same ones again."
    )
    return Note("placeholder_ids", message)


def spare_ids(facet: str, given: int, needed: int) -> Note:
    message = (
        f"`levels` gives {count(given, facet)} and the plan needs {needed:,}, so the sheet takes the first "
        f"{needed:,}. To share the work among them all, give their number in `pool`."
    )
    return Note("spare_ids", message, warning=True)


def other_number(facet: str, given: float, planned: float) -> Note:
    message = (
        f"The sheet has the {count(given, facet)} in `levels`, and the plan was costed for {planned:,g}. "
        "Give `levels` to `plan` itself for the best design and the cost at this number."
    )
    return Note("other_number_of_objects", message, warning=True)
