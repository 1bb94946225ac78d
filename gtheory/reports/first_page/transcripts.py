"""The first page for transcripts."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from gtheory.analyses.diagnose.api import Diagnosis
from gtheory.analyses.gstudy.api import GStudy
from gtheory.analyses.transcripts import sources
from gtheory.analyses.transcripts.api import Transcripts
from gtheory.analyses.transcripts.text import costs_sentence
from gtheory.core.errors import Note
from gtheory.core.figures import Figure, percent
from gtheory.core.findings import FEWEST_JUDGED
from gtheory.core.wording import count, join, quote
from gtheory.render.columns import marks, numbers, sizes, words
from gtheory.render.document import Block, Bullets, Exhibit, Heading, Paragraph, first_warnings
from gtheory.reports.first_page.advice import LEAST_GAIN, MOST_HELPS, Advice
from gtheory.reports.first_page.answer import Answer, Estimate, Purchase, Use, marks_key, state, use_list
from gtheory.reports.first_page.page import Page, advice_block

_NAMES = {"broad": "Broad, without the diacritics", "narrow": "Narrow, as typed"}
_OF_RATES = ("source", "cleared")  # the findings that the page repeats
# Conventions.
_MOST_CONSONANTS = 6
_LEAST_COST = 0.005  # of agreement, for a pair of symbols to be named


@dataclass(frozen=True)
class TranscriptPage(Page):
    """A first page that says where the disagreement lies, and has nothing to buy."""

    where: Sequence[Block] = ()

    def lay_out(self, notes: Sequence[Note], also: Sequence[Block], step: Sequence[Block]) -> list[Block]:
        answer = self.answers[""]
        return [
            Paragraph(answer.lead, is_lead=True),
            use_list(answer.uses),
            Paragraph(answer.key),
            *first_warnings(notes),
            *also,
            *self.where,
            Heading("What to train"),
            advice_block(answer, "No sound, spelling or coder is shown to stand out."),
            *step,
        ]


def _use(row: pd.Series, unit: str) -> Use:
    alpha = Estimate.of(row["alpha"], row["alpha_low"], row["alpha_high"])
    alpha = alpha and alpha.scant_if(row["items"] < FEWEST_JUDGED)
    agreement = percent(Figure(row["agreement"]))
    evidence = f"Two coders agree on {agreement} of {unit}s. Agreement beyond chance is {alpha}."
    granularity = row["granularity"]
    if granularity in _NAMES:
        return Use(granularity, _NAMES[granularity], alpha, evidence)
    return Use("single", f"One coder's transcript, {unit} by {unit}", alpha, evidence)


def _lead(coarsest: Estimate, finest: Estimate) -> str:
    if coarsest.verdict == finest.verdict:
        return f"These transcripts {state(finest)}."
    return f"The broad transcripts {state(coarsest)}. The narrow ones {state(finest)}."


def _by_consonant(consonants: pd.DataFrame) -> list[Block]:
    """Show the hardest of the consonants that have enough tokens."""
    table = consonants.set_index(["granularity", "consonant"])
    narrow = table.loc["narrow"]
    shown = narrow[narrow["tokens"] >= FEWEST_JUDGED].head(_MOST_CONSONANTS)
    if shown.empty:
        return [Paragraph(f"No consonant has {FEWEST_JUDGED} tokens, so none is ranked.")]
    columns = [
        words("Consonant", shown.index),
        sizes("Tokens", shown["tokens"]),
        numbers("Broad", table.loc["broad", "agreement"][shown.index], ".0%"),
        numbers("Narrow", shown["agreement"], ".0%"),
        marks("Shown to be hard", shown["hard"]),
    ]
    footnote = f'Of those with {FEWEST_JUDGED} tokens or more. The table "consonants" has all {len(narrow):,}.'
    return [Exhibit("Agreement on the hardest consonants", columns, footnote=footnote)]


def _of_rates(study: GStudy, diagnosis: Diagnosis) -> list[Block]:
    opening = f"The G-study is of the agreement on consonants, by {join(study._fit.lattice.named)}."
    found = [finding for finding in diagnosis.findings if finding.code in _OF_RATES]
    return [Paragraph(opening), Bullets([(finding.message, "") for finding in found])]


def _hard_consonants(consonants: pd.DataFrame, names: tuple[str, ...]) -> list[Advice]:
    if not names:
        return []
    narrow = consonants[consonants["granularity"] == "narrow"]
    hard = narrow[narrow["consonant"].isin(names)]
    rest = narrow.drop(hard.index)
    own, others = (Figure(part["agreement"] @ part["tokens"] / part["tokens"].sum()) for part in (hard, rest))
    evidence = (
        f"Narrow agreement is {percent(own)} on {count(hard['tokens'].sum(), 'token')} of "
        f"{'these' if len(names) > 1 else 'it'}, against {percent(others)} on the other consonants."
    )
    return [Advice("train", join(names), f"Train on {join(names)}.", evidence, facet="consonant", levels=names)]


def _diacritics(broad: Figure, narrow: Figure) -> list[Advice]:
    if broad - narrow < LEAST_GAIN:
        return []
    message = f"Diacritics make {percent(Figure((broad - narrow) / (1 - narrow)))} of the disagreement."
    remedy = "Agree on when each is written, or use the broad transcripts."
    return [Advice("train", "diacritics", message, remedy=remedy, facet="granularity", levels=("narrow",))]


def _swaps(result: Transcripts, granularity: str, agreement: Figure) -> list[Advice]:
    swaps = sources.swaps_table(result._data, result._aligned, granularity)
    swaps = swaps[(swaps["items"] >= FEWEST_JUDGED) & (swaps["cost"] >= _LEAST_COST)].head(MOST_HELPS)
    if swaps.empty:
        return []
    pairs = [
        f"{quote(row['b'])} or {'nothing' if row['is_gap'] else quote(row['a'])} ({count(row['items'], 'item')})"
        for row in swaps.to_dict("records")
    ]
    share = percent(Figure(swaps["cost"].sum() / (1 - agreement)))
    evidence = f"That is {share} of the {'broad ' if granularity == 'broad' else ''}disagreement."
    levels = tuple(swaps["a"] + " / " + swaps["b"])
    message = f"Settle when to write {join(pairs)}."
    return [Advice("train", join(levels), message, evidence, facet="symbol", levels=levels)]


def _coder(result: Transcripts, agreement: Figure) -> list[Advice]:
    weakest = sources.outlier(result._data, result._aligned, result.coders["coder"].iloc[0])
    if weakest is None or weakest.agreement - agreement < LEAST_GAIN:
        return []
    name = str(weakest.coder)
    evidence = f"Without them, agreement is {percent(Figure(weakest.agreement))} in place of {percent(agreement)}."
    remedy = "Compare their habits with the others'. They may be the one who is right."
    message = f"Coder {quote(name)} differs most from the rest."
    return [Advice("train", name, message, evidence, remedy, facet="coder", levels=(name,))]


def page(result: Transcripts, study: GStudy | None, diagnosis: Diagnosis | None) -> TranscriptPage | None:
    """Make the page, or None where the data leave alpha undefined. The others are of its rates, if any."""
    table = result.coefficients
    uses = [_use(row, result._data.unit) for _, row in table.iterrows()]
    coarsest = uses[0].estimate
    finest = uses[-1].estimate
    if coarsest is None or finest is None:
        return None
    broad = Figure(table["agreement"].iloc[0])
    narrow = Figure(table["agreement"].iloc[-1])
    consonants = result.consonants
    helps = [
        *_hard_consonants(consonants, result._hard_consonants()),
        *_diacritics(broad, narrow),
        *_swaps(result, table["granularity"].iloc[0], broad),
        *_coder(result, narrow),
    ]
    key = f"An omission counts as an answer. Agreement beyond chance is 0 for guessing. {marks_key(result._confidence)}"
    where = _by_consonant(consonants) if len(consonants) else []
    if result._data.unit != "phone":
        costs = costs_sentence(result.costs, result._ignore)
        where.append(Paragraph(costs or "Case and punctuation cost nothing here."))
    elif result._data.targets is None:
        where.append(Paragraph('For agreement by consonant, add a column "target" with the IPA that was meant.'))
    if study and diagnosis:
        where += _of_rates(study, diagnosis)
    answer = Answer(_lead(coarsest, finest), uses, finest, key, helps, Purchase())
    return TranscriptPage({"": answer}, None, (), where=[Heading("Where they differ"), *where])
