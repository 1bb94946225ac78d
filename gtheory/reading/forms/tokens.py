"""A tagged corpus as a table, with a row for each token. It is read so only where `check` was asked for."""

import numpy as np

from gtheory.design.roles import words_of
from gtheory.reading.columns import Profile
from gtheory.reading.forms.sheet import Sheet
from gtheory.reading.reading import Reading

_HEADINGS = {
    "token": {"token", "word", "form"},
    "label": {"label", "tag", "pos", "upos"},
    "sentence": {"sentence", "sentence id", "sent id"},
}


def _columns_for(sheet: Sheet, option: str) -> list[Profile]:
    headed = [column for column in sheet.columns if words_of(column.name) in map(words_of, _HEADINGS[option])]
    if option != "sentence":  # numbers there may be ids or positions
        headed = [column for column in headed if column.numbers is None]
    return sheet.allowed(headed, option)


def _starts_again(sentence: Profile) -> bool:
    """Whether an id comes back after other sentences, as it does where each document numbers its own."""
    return int(np.count_nonzero(np.diff(sentence.codes))) >= len(sentence.levels)


def as_tokens(sheet: Sheet) -> Reading | None:
    if sheet.given.get("analysis") != "check" or sheet.coders():
        return None
    columns = {option: _columns_for(sheet, option) for option in _HEADINGS}
    if any(len(candidates) != 1 for candidates in columns.values()) or _starts_again(columns["sentence"][0]):
        return None
    names = {option: column.name for option, [column] in columns.items()}
    roles = {name: (option, "Its heading says so.") for option, name in names.items()}
    return sheet.reading(
        "tagged corpus", roles, score=(names["label"],), is_label=True, analysis="check", options=names
    )
