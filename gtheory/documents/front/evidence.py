"""What stands behind a first page: its terms, the table of majorities, and its methods."""

import pandas as pd

from gtheory.documents.columns import cut_short, interval, numbers, sizes, words
from gtheory.documents.document import Block, Exhibit, Heading, Paragraph
from gtheory.documents.findings import GOOD, TENTATIVE
from gtheory.documents.front.page import Page
from gtheory.documents.methods import Method

_PANELS = (1, 3, 5, 7, 9, 15, 25)
_TERMS = {
    "ranking": 'Reliability for ranking is "generalizability".',
    "face_value": 'Reliability at face value is "dependability".',
    "shares": 'The agreement of the shares of votes is "dependability".',
    "majority": 'The agreement of a majority is the "kappa between panels".',
}


def terms(page: Page, has_effects: bool) -> list[Block]:
    used = set(page.uses()["use"])
    said = [text for code, text in _TERMS.items() if code in used]
    said += ['"A x B" is what is particular to one A with one B, such as one coder\'s view of one item.'] * has_effects
    return [Paragraph(" ".join(["From here on, things go by their technical names.", *said]))] if said else []


def majorities(page: Page) -> pd.DataFrame:
    names = {"value": "kappa", "low": "kappa_low", "high": "kappa_high"}
    found = [
        own.votes.rename(columns=names).rename_axis("coders").reset_index().assign(group=group or None)
        for group, own in page.answers.items()
        if own.votes is not None
    ]
    columns = ["group", "coders", "repeated", *names.values(), "modelled"]
    return pd.concat(found, ignore_index=True)[columns] if found else pd.DataFrame(columns=columns)


def majority_section(page: Page, confidence: float | None) -> list[Block]:
    table = majorities(page)
    own = table[table["group"] == page.ranked[0][0]] if page.by else table
    enough = own.loc[own["kappa"] >= GOOD, "coders"].head(1)
    if (shown := own[own["coders"].isin([*_PANELS, *enough])]).empty:
        return []
    columns = [sizes("Coders", shown["coders"]), numbers("Share repeated", shown["repeated"], ".3f")]
    columns += [numbers("Kappa between panels", shown["kappa"], ".3f")]
    columns += interval(shown["kappa_low"], shown["kappa_high"], confidence)
    columns += [words("From", ("a model" if modelled else "the data" for modelled in shown["modelled"]))]
    caption = "How often a new panel would repeat the majority" + f" ({page.ranked[0][0]})" * bool(page.by)
    footnote = f"Ties are broken at random. {cut_short(len(shown), len(table), 'majorities')}"
    return [Heading("Majorities"), Exhibit(caption, columns, None, footnote, "majorities", lambda: table)]


def method(page: Page) -> Method:
    text = f"Coefficients of {GOOD} or more were taken as good, and of {TENTATIVE} or more as tentative."
    if any(own.votes is not None for own in page.answers.values()):
        text += (
            " Agreement between the majority votes of two panels was measured by kappa, with ties broken at random. It "
            "was found by drawing disjoint panels from each item's labels and, for larger panels, from a mixture of "
            "multinomial distributions."
        )
    return Method(text)
