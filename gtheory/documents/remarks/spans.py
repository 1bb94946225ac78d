"""The notes of an analysis of spans."""

from gtheory.notes import Note
from gtheory.wording import count

_FEW_DOCS = 20  # a convention


def of_spans(single: int, shared: int, clashes: int, same_label: int) -> list[Note]:
    notes = []
    if single:
        notes.append(Note("single_readings", f"Left out of the agreement: {count(single, 'doc')} that one coder read."))
    if clashes:
        message = (
            f"A coder's span overlaps an earlier one of their own {count(clashes, 'time')}. The alphas cannot take "
            f"that, so u_alpha leaves out those {clashes:,} spans, and alpha_2004 the {same_label:,} where both have "
            "one label. All else counts them."
        )
        notes.append(Note("own_overlaps", message))
    if shared < _FEW_DOCS:
        found = "are rough" if shared > 1 else "cannot be given"
        notes.append(Note("few_docs", f"Intervals are over the docs, and with {count(shared, 'doc')} they {found}."))
    return notes


def of_conll(dropped: int) -> list[Note]:
    message = f'CoNLL cannot hold overlaps, so it lacks {count(dropped, "span")} of the table "final".'
    return [Note("conll_overlaps", message, warning=True)] if dropped else []
