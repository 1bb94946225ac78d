"""The notes on a ranking from games: a favoured side, and systems that never lost or never won."""

from collections.abc import Sequence

from gtheory.analyses.compare.ranking import Ranking
from gtheory.core.errors import Note
from gtheory.core.wording import count, quote, quoted, with_interval


def _note_on_sides(ranking: Ranking, sides: Sequence[str]) -> Note:
    """Say whether a side is favoured."""
    side = ranking.side
    if side is None:
        message = (
            "A bias toward one side could not be measured, and any that exists is part of the result. "
            "To measure it, judge games with the sides swapped too."
        )
        return Note("side_unmeasured", message)
    share = with_interval(side.share, side.low, side.high, ranking.confidence, ".1%", "of games")
    figures = f"between equals, the one in {quote(sides[0])} would win {share}."
    if not side.is_shown:
        return Note("no_side_bias", f"No bias toward a side is shown: {figures}")
    if not side.is_confounding:
        effect = "The sides were shared evenly enough that it changes the result little."
    elif not ranking.is_duel:
        effect = "The sides were shared unevenly, so the strengths were adjusted for it."
    else:
        effect = "The sides were shared unevenly, so the difference was adjusted: both orders count alike."
    favoured = sides[0] if side.share > 0.5 else sides[1]
    return Note("side_bias", f"The verdicts favour {quote(favoured)}: {figures} {effect}", warning=side.is_confounding)


def _notes_on_sweeps(ranking: Ranking) -> list[Note]:
    """Warn of systems whose distance from the rest has no finite estimate."""
    unbeaten, winless = ranking.sweeps()
    if ranking.is_duel or not len(unbeaten):
        return []
    # Where the systems fall into two tiers, the smaller says it all.
    is_halved = len(unbeaten) + len(winless) == len(ranking.names)
    facts = []
    if not is_halved or len(unbeaten) <= len(winless):
        facts.append(f"{quoted(unbeaten)} never lost to the others")
    if not is_halved or len(unbeaten) > len(winless):
        facts.append(f"{quoted(winless)} never beat the others")
    message = (
        f"{', and '.join(facts)}, so the data set no limit to the gap. One tie was added to make it finite: "
        "trust its direction more than its size."
    )
    return [Note("clean_sweep", message, warning=True)]


def notes_on_games(ranking: Ranking, sides: Sequence[str], mirrored: int) -> list[Note]:
    """Gather the notes. `mirrored` is the number of rows that set a system against itself."""
    notes = [_note_on_sides(ranking, sides), *_notes_on_sweeps(ranking)]
    if mirrored:
        notes.append(Note("same_sides", f"Left out: {count(mirrored, 'row')} with the same object on both sides."))
    return notes
