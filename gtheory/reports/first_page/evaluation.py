"""The first page for benchmark results and preferences: the scores, who differs, the noise, and what to run next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gtheory.analyses.compare.api import Comparison
from gtheory.analyses.gstudy.api import GStudy
from gtheory.analyses.means.api import Means
from gtheory.analyses.plan.api import Plan
from gtheory.core import arguments
from gtheory.core.errors import Note
from gtheory.core.wording import capital, count, figure, join, level, money, plural, quote, quoted, with_interval
from gtheory.data.observations import Observations
from gtheory.design.lattice import REPLICATE
from gtheory.design.roles import part_of, role, stems
from gtheory.reading.forms.benchmarks import RUNS, WORDINGS
from gtheory.render import charts
from gtheory.render.columns import by_precision, decimals, interval, numbers, words
from gtheory.render.document import Block, Bullets, Exhibit, Heading, Paragraph, first_warnings
from gtheory.reports.first_page.answer import MOST_NAMES, Nouns, about
from gtheory.reports.first_page.page import possible_ranks
from gtheory.reports.study import NO_PRICES, sections_of

_MOST_ROWS = 10
_MOST_GROUPED_ROWS = 60
_MOST_CHARTED = 20
_NOTABLE = 0.05  # the usual formula is remarked on where it falls short by this part; a convention
_AXES = {"strength": "Strength", "win": "Share won", "choice": "Share chosen"}


@dataclass(frozen=True)
class Evaluation:
    """The results that the page speaks for. It has means, a comparison, or both."""

    study: Mapping[str, Any]
    gstudy: GStudy | None
    means: Means | None
    comparison: Comparison | None
    plan: Plan | None

    def noun(self, facet: str) -> str:
        return "run" if facet == REPLICATE else Nouns(self.study.get("nouns", {}))(facet)

    def for_each(self, facet: str) -> str:
        """What a nested facet's size is counted in, as in " for each task"."""
        parents = self.gstudy._fit.lattice.parents.get(facet, ()) if self.gstudy and facet != REPLICATE else ()
        return f" for each {join(map(self.noun, sorted(parents)))}" if parents else ""

    @property
    def thing(self) -> str:
        """What the systems are called."""
        if self.comparison:
            return self.noun(self.comparison._tests.object_name)
        return join(map(self.noun, self.systems))

    @property
    def systems(self) -> list[str]:
        """The facet of the systems, or none if there is only one system."""
        return [name for section in sections_of(self.study, "means") for name in _names(section, "facets")]

    @property
    def fixed(self) -> list[str]:
        return _names(sections_of(self.study, "compare" if self.comparison else "means")[0], "fixed")

    @property
    def confidence(self) -> float | None:
        return self.comparison._tests.confidence if self.comparison else self.study.get("confidence", 0.95)

    @property
    def axis(self) -> str:
        """What the estimates are."""
        if self.comparison and self.comparison._tests.has_evened_sides:
            return "Adjusted share won"
        return _AXES.get(self.comparison._tests.measure if self.comparison else "", "Score")

    @property
    def scores(self) -> pd.DataFrame:
        """Each system's estimate and limits, highest first."""
        if self.comparison:
            return self.comparison.objects
        assert self.means is not None
        table = self.means._means.rename(columns={"mean": "estimate"})
        return table.sort_values("estimate", ascending=False, kind="stable")

    @property
    def rows(self) -> Observations | None:
        """The scores of a benchmark. Preferences have none."""
        return self.gstudy._observations if self.gstudy and self.means else None

    @property
    def sizes(self) -> dict[str, float]:
        """The present size of each facet but the systems'."""
        if self.means and self.gstudy:
            return {facet: size for facet, size in (self.gstudy.n or {}).items() if facet not in self.systems}
        if self.means:  # one score for each question, which allows no G-study
            return dict.fromkeys(self.means._about.random, float(self.means._means["n"].sum()))
        return dict(self.comparison._tests.sampled) if self.comparison else {}


def _names(section: Mapping[str, Any], key: str) -> list[str]:
    return list(arguments.names(section.get(key, ())))


def _estimate(row: pd.Series, confidence: float | None) -> str:
    """Word a row's estimate, to three figures of it or of its margin of error."""
    format = decimals([row["estimate"], (row["high"] - row["low"]) / 2], 3)
    return with_interval(row["estimate"], row["low"], row["high"], confidence, format)


def lead(page: Evaluation) -> str:
    """Give the one score, or name the highest."""
    if len(page.scores) == 1:
        whose = f" of the only {page.thing}, {quote(page.scores.index[0])}," if page.systems else ""
        return f"The score{whose} is {_estimate(page.scores.iloc[0], page.confidence)}."
    return leader(page.scores, page.thing, page.axis.lower(), page.confidence)


def leader(scores: pd.DataFrame, thing: str, measure: str, confidence: float | None) -> str:
    """Name the first of these systems, highest first, and say how many it is shown to beat if they were compared."""
    tied = scores.index[np.isclose(scores["estimate"], scores["estimate"].iloc[0])]
    if len(tied) > 1:
        return f"{quoted(tied, most=MOST_NAMES)} share the highest {measure}."
    lead = f"The {thing} {quote(tied[0])} has the highest {measure}, {_estimate(scores.iloc[0], confidence)}"
    if "worst_rank" not in scores:
        return f"{lead}."
    beaten = len(scores) - int(scores["worst_rank"].fillna(len(scores)).iloc[0])
    others = len(scores) - 1
    if others == 1:
        return f"{lead}, and is {'' if beaten else 'not '}shown to beat the other."
    every, none = ("both", "neither") if others == 2 else ("all", "none")
    how_many = {others: every, 0: none}.get(beaten, f"{beaten:,}")
    return f"{lead}, and is shown to beat {how_many} of the other {others:,}."


def _key(page: Evaluation) -> str:
    """Say what the intervals allow for."""
    random = [plural(page.noun(facet)) for facet in page.sizes if facet not in page.fixed]
    key = f"Intervals allow for other {join(random)} like these." if random and page.confidence else ""
    if page.fixed:
        key += f" The figures hold for these {join(plural(page.noun(facet)) for facet in page.fixed)} only."
    if page.axis == "Strength":
        key += (
            " Strengths allow for the opponents met: a lead of 0.4 means winning about 60% of games, and 1 about 73%."
        )
    return key.strip()


def _table(page: Evaluation, scores: pd.DataFrame, by: str = "") -> Exhibit:
    """Tabulate the scores. With `by`, the first level of their index is the group."""
    top = scores.head(_MOST_GROUPED_ROWS if by else _MOST_ROWS)
    spec = by_precision(top)
    columns = [words(capital(by), top.index.get_level_values(0))] if by else []
    if page.thing:
        columns.append(words(capital(page.thing), top.index.get_level_values(-1)))
    columns.append(numbers(page.axis, top["estimate"], spec))
    columns += interval(top["low"], top["high"], page.confidence, spec)
    footnote = ""
    if page.comparison:
        columns += possible_ranks(top)
        if page.comparison._tests.has_adjusted_means:
            footnote = f"Scores are adjusted for what each {page.thing} met, so they differ from the plain means."
    if page.axis == "Score" and page.thing:
        footnote += " If the scores count errors, the highest is the worst."
    name = "objects" if page.comparison else "means"
    caption = f"Scores for each {by}" if by else f"{capital(plural(page.thing))}, highest first"
    return Exhibit(caption, columns, footnote=footnote.strip(), name=name, total_rows=len(scores))


def _who_differs(page: Evaluation, comparison: Comparison) -> str:
    pairs = comparison.pairs
    shown = int(pairs["shown"].sum())
    if len(pairs) == 1:
        pair = pairs.iloc[0].rename({"difference": "estimate"})
        said = f"{quote(pair['a'])} less {quote(pair['b'])} is {_estimate(pair, page.confidence)}."
    else:
        how_many = {len(pairs): "all", 0: "none"}.get(shown, f"{shown:,}")
        said = f"Of the {len(pairs):,} pairs, {how_many} "
        said += f"{'is' if shown == 1 else 'are'} shown to differ, allowing for their number."
        if page.axis == "Strength":
            said += " The ranks above allow only for each system's own comparisons, which is less strict."
    if shown < len(pairs):
        said += " A difference that is not shown may still be real."
    return f"{said} Go by these tests, and not by whether two intervals overlap."


def _is_run(facet: str) -> bool:
    return facet == REPLICATE or role(facet) == "occasion" or bool(stems(facet) & RUNS)


def _identical_runs(page: Evaluation) -> list[str]:
    """Say so if every repeat of a question gave the same score."""
    rows = page.rows
    runs = [facet for facet in page.sizes if _is_run(facet)]
    if rows is None or not runs:
        return []
    lattice = rows.layout.lattice
    cells = rows.layout[lattice.closure(facet for facet in lattice.facets if facet not in runs)]
    values = rows.response.column(0)
    if cells.size == len(values) or not np.allclose(values, cells.means(values)[cells.codes], rtol=1e-12, atol=0):
        return []
    things = join(plural(page.noun(facet)) for facet in runs)
    return [
        f"The repeated {things} all gave identical scores, so they add nothing. If they should vary, look for a "
        "cache, a fixed seed or a temperature of 0."
    ]


def _noise_of_score(page: Evaluation, row: pd.Series) -> list[str]:
    if not row["std_error"] > 0:
        return ["The scores show no spread, so these data cannot tell what moves them."]
    limit = plural(page.noun(row["limited_by"]))
    said = [f"The standard error is {figure(row['std_error'])}. More {limit} would do most to lower it."]
    narrower = 1 - row["naive_error"] / row["std_error"]
    if narrower >= _NOTABLE:
        usual = "The usual formula takes every score to be independent."
        said.append(f"{usual} It gives {figure(row['naive_error'])}, which is {narrower:.0%} too small.")
    return said


def _noise(page: Evaluation) -> list[str]:
    said = []
    if page.comparison:
        pairs = page.comparison.pairs
        limits = pairs.loc[pairs["limit_share"] > 0, "limited_by"].value_counts()
        for facet, number in limits.items():
            which = "each difference" if number == len(pairs) else f"{number:,} of the {len(pairs):,} differences"
            said.append(f"More {plural(page.noun(str(facet)))} would do most to sharpen {which}.")
        said += [note.message for note in page.comparison.notes if note.code == "side_bias" and not note.warning]
    elif page.means:
        said += _noise_of_score(page, page.scores.iloc[0])
    return [*said, *_identical_runs(page)]


def _unmeasured(page: Evaluation) -> list[str]:
    """List the usual sources of noise for which the design has no facet."""
    facets = list(page.sizes)
    has_judges = any(part_of(facet) == "coder" for facet in (*facets, *page.fixed))
    said = []
    if page.means:
        questions = max(facets, key=page.sizes.__getitem__)
        if not any(stems(facet) & WORDINGS for facet in facets if facet != questions):
            said.append("Not measured: what another wording of the prompt would give.")
        if not has_judges:
            said.append("Not measured: what another judge would give, if a model or a person graded the answers.")
    else:
        if all(facet == REPLICATE or part_of(facet) == "coder" for facet in (*facets, *page.fixed)):
            said.append("Not measured: what other prompts would give.")
        if not has_judges:
            said.append("Not measured: what other judges would give.")
    if page.means and not any(map(_is_run, facets)):
        said.append("With one run, the noise between runs cannot be told from the rest.")
    return said


def _next_run(page: Evaluation) -> str:
    if page.plan is None:
        if page.comparison and page.comparison.pairs["shown"].all():
            return "Nothing more is needed to put these in order."
        if page.means and page.gstudy is None:
            things = join(plural(page.noun(facet)) for facet in page.sizes)
            return f"Four times as many {things} would about halve the margin of error."
        return "These data give no sound figure for that. `gtheory plan` weighs designs at your prices."
    asked = sections_of(page.study, "plan")[0]
    chance = level(asked.get("power", 0.8))
    if "margin" in asked:
        goal = f"bring the margin of error to {asked['margin']:g}"
    elif page.means is None:
        lead = f"{level(round((1 + asked['difference']) / 2, 6))} of the games"
        goal = f"show in {chance} of studies that one of a pair is ahead, if it truly wins {lead} between them"
    else:
        goal = f"find a true gap of {asked['difference']:g} between two {plural(page.thing)} in {chance} of studies"
    best = page.plan.best
    if best is None:
        return f"No design within the sizes tried would {goal}. `gtheory plan` tries others."
    if page.means is None:
        facets = {f"n_{facet}": facet for facet in page.sizes}
        sizes = [count(size, page.noun(facets[key])) for key, size in best.items() if key in facets]
        return f"To {goal}, that pair needs about {join(sizes)}. `gtheory plan` takes your own goal and prices."
    changed = []
    kept = []
    for facet, now in page.sizes.items():
        planned = best.get(f"n_{facet}", now)
        if abs(planned - now) >= 1:
            changed.append(f"{count(planned, page.noun(facet))}{page.for_each(facet)} (now {about(now)})")
        else:
            kept.append(plural(page.noun(facet)))
    if not changed:
        return f"The present design is enough to {goal}."
    said = f"To {goal}, use about {join(changed)}."
    if kept:
        said += f" Keep the number of {join(kept)} as it is."
    if asked["cost"] != NO_PRICES:
        return f"{said} That costs {money(best['cost'])}."
    return f"{said} That adds the fewest scores. `gtheory plan` takes your own goal and prices."


def _of_whole(page: Evaluation, notes: Sequence[Note]) -> list[Block]:
    laid: list[Block] = [Paragraph(lead(page), is_lead=True)]
    if key := _key(page):
        laid.append(Paragraph(key))
    laid += first_warnings(notes)
    if len(page.scores) > 1:
        laid += [_table(page, page.scores), charts.means(page.scores, "answer", page.thing, page.axis, _MOST_CHARTED)]
    if page.comparison:
        laid += [Heading("Who differs from whom"), Paragraph(_who_differs(page, page.comparison))]
    if noise := [*_noise(page), *_unmeasured(page)]:
        laid += [Heading("Where the noise comes from"), Bullets([(point, "") for point in noise])]
    return [*laid, Heading("What to run next"), Paragraph(_next_run(page))]


def _of_groups(pages: Mapping[str, Evaluation], notes: Sequence[Note]) -> list[Block]:
    """Give each group's scores in one table, after the leaders of the first few."""
    first = max(pages.values(), key=lambda page: page.comparison is not None)  # a lone system has none
    by = first.noun(first.study["by"])
    laid: list[Block] = [Paragraph(f"Each {by} has its own scores. None is pooled with another.", is_lead=True)]
    if first.systems:
        leads = [(f"{group}: {lead(page)}", "") for group, page in pages.items()]
        laid.append(Bullets(leads[:_MOST_ROWS]))
    key = _key(first)
    if first.comparison:
        key += f" The tests allow for the pairs within one {by}, and not for the number of {plural(by)}."
    laid += [Paragraph(key.strip())] if key else []
    laid += first_warnings(notes)
    scores = pd.concat({group: page.scores for group, page in pages.items()})
    table = _table(first, scores.fillna({"best_rank": 1, "worst_rank": 1}), by)
    next_run = f"For the sources of noise and a plan, choose one {by} with `where`, in place of `by`."
    return [*laid, table, Heading("What to run next"), Paragraph(next_run)]


def lay_out(pages: Mapping[str, Evaluation], notes: Sequence[Note]) -> list[Block]:
    """Lay out the page, from the evaluation of each group."""
    return _of_whole(pages[""], notes) if "" in pages else _of_groups(pages, notes)
