"""From a reading of a file to a study: what its first page needs, each part chosen once those before have run."""

import math
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from gtheory.analyses.diagnose.review import coder_of
from gtheory.analyses.dstudy.request import cases, make_scenario
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.groups import each
from gtheory.analyses.inspect.commands import Input
from gtheory.analyses.transcripts.sources import OWN_FACETS
from gtheory.core import arguments
from gtheory.core.errors import GTheoryError, Note
from gtheory.core.figures import GOOD
from gtheory.core.findings import OPEN, YES
from gtheory.core.questions import OpenQuestions, merged
from gtheory.core.version import STUDY_FILE_VERSION
from gtheory.core.wording import join, quote, quoted
from gtheory.data.structure import infer
from gtheory.design.design import Design
from gtheory.design.lattice import REPLICATE
from gtheory.design.partitions import Partition
from gtheory.design.roles import is_order, noun_of, role, says
from gtheory.io.files import load_table
from gtheory.reading.reading import Reading
from gtheory.reading.statement import noun
from gtheory.reports.coder_groups import group_columns
from gtheory.reports.first_page.answer import Estimate, overall
from gtheory.reports.first_page.ranges import at_weakest_cut, can_hold, coefficients
from gtheory.reports.periods import likely_period
from gtheory.reports.runner import Run
from gtheory.reports.study import NO_PRICES, ON_DATA, READING, Study

_FOR_ALL = ("where", "exclude", "accept", "confidence", "seed")
_FOR_SPANS = ("tolerance", "lengths", "seen")
_FOR_TRANSCRIPTS = ("unit", "ignore")
_IN_USE = ("n", "cut")
_ON_A_DESIGN = (*_IN_USE, "design", "object", "by", "within", "fixed", "candidates", "target", "cost", "method", "drop")
_OF_RELIABILITY = (*_IN_USE, "target", "within")  # which only the page on reliability answers
# Conventions.
_GROWTH = 10  # a plan may take this many times the levels of a facet,
_LEAST_REACH = 20  # or this many levels if that is more
_SURE = 0.9  # of reaching the mark, before a smaller design is suggested
_LEAD = 0.1  # in the share of games won less lost, which a plan for preferences is to find
_MOST_COMPARED = 50


def _one(names: Sequence[str]) -> str | list[str]:
    return names[0] if len(names) == 1 else list(names)


def _sizes(reviews: Sequence[Any]) -> dict[str, float]:
    """Each facet's smallest size in any group."""
    return {facet: min(review.scenario.sizes[facet] for review in reviews) for facet in reviews[0].scenario.sizes}


def _upwards(size: int) -> str:
    """The range in which a plan may raise a size."""
    return f"{size}..{max(_GROWTH * size, _LEAST_REACH)}"


def _ranges(case: Scenario, now: Mapping[str, float], must_grow: bool, groups: Sequence[str]) -> dict[str, int | str]:
    """The sizes to search. With no prices to go by, a plan only adds to the design or only takes from it.

    It keeps the number of the coders' `groups`, such as experts and crowd, since there may be no others.
    """
    ranges: dict[str, int | str] = {}
    for facet, size in now.items():
        whole = max(1, round(size))
        if facet in (*case.fixed, *groups, REPLICATE) or is_order(facet) or role(facet) == "scheme":
            ranges[facet] = whole
        elif must_grow:
            ranges[facet] = _upwards(whole)
        else:
            ranges[facet] = f"1..{math.ceil(size)}"
    return ranges


def _more(now: Mapping[str, float], fixed: Sequence[str]) -> dict[str, int | str]:
    """The sizes to search for an evaluation, from the present ones up."""
    sizes = {facet: max(1, round(size)) for facet, size in now.items()}
    return {facet: size if facet in fixed or is_order(facet) else _upwards(size) for facet, size in sizes.items()}


def _round_margin(table: pd.DataFrame) -> float | None:
    """The median half-width of a table's intervals, to one significant figure. None if they have no width."""
    margins = ((table["high"] - table["low"]) / 2).dropna()
    margin = margins.median() if len(margins) else math.nan
    return float(f"{margin:.1g}") if 0 < margin < math.inf else None


def check_options(reading: Reading, given: Mapping[str, Any]) -> None:
    """Refuse an option that would do nothing to data of this form."""
    if reading.analysis == "spans":
        what = "spans"
        idle = [key for key in given if key not in (*_FOR_SPANS, "item", "coder", "score", "merge", "empty", *_FOR_ALL)]
    elif reading.analysis == "transcripts":
        what = "transcripts"
        idle = [key for key in given if key not in (*_FOR_TRANSCRIPTS, "item", "coder", "score", "empty", *_FOR_ALL)]
    elif reading.analysis == "check":
        what = "a corpus"
        idle = [key for key in given if key not in _FOR_ALL]
    elif reading.design is None:
        what = "counts of labels"
        idle = [key for key in given if key in (*_FOR_SPANS, *_ON_A_DESIGN)]
    elif reading.form == "preferences":
        what = "preferences"
        idle = [key for key in given if key in (*_FOR_SPANS, *_OF_RELIABILITY, "by", "candidates", "method", "drop")]
    elif not reading.object:
        what = "rates"
        idle = [key for key in given if key in (*_FOR_SPANS, *_IN_USE)]
    else:
        what = "labels or scores of whole items"
        idle = [key for key in given if key in _FOR_SPANS]
    if reading.analysis != "transcripts":
        idle += [key for key in given if key in _FOR_TRANSCRIPTS]
    if idle:
        raise GTheoryError(f"The data were read as {what}, to which `{idle[0]}` does not apply. Leave it out.")


def opening(source: Input, reading: Reading, given: Mapping[str, Any]) -> Study:
    """The top of the study file, which holds every answer and every guess."""
    study: Study = {
        "version": STUDY_FILE_VERSION,
        "title": join(Path(file).name for file in source.files if file != "-") or "Report",
        "data": source.files[0] if len(source.files) == 1 else source.files,
    }
    layout = {**source.options, **reading.layout}
    study |= {key: value for key, value in layout.items() if key in READING}
    if reading.design:
        study |= {"design": reading.design, "score": reading.score[0], "by": reading.by}
        study |= {key: reading.options.get(key, given.get(key)) for key in ("size", "drop", "method")}
    study |= {key: reading.values.get(key, given.get(key)) for key in ON_DATA}
    nouns = {facet: noun(reading, facet) for facet in reading.nouns}
    study["nouns"] = {facet: word for facet, word in nouns.items() if word != noun_of(facet)}
    study = {key: value for key, value in study.items() if not _is_unset(value)}
    return study | {key: given[key] for key in ("confidence", "seed") if key in given}


def _is_unset(value: object) -> bool:
    return value is None or (isinstance(value, Sized) and not len(value))


@dataclass
class Draft:
    """A study that grows a section at a time, and the notes on what it had to leave out."""

    run: Run
    reading: Reading
    notes: list[Note] = field(default_factory=list)
    period: str | None = None  # the column that the caller named
    stated_group: str | None = None  # the caller's `coder_group`

    def extra(self, name: str, section: Mapping[str, Any]) -> Any:
        """Add an analysis that the report can do without. If it fails, a note says why."""
        try:
            return self.run.add(name, section)
        except OpenQuestions:
            raise
        except GTheoryError as error:
            self.notes.append(Note("left_out", f"The report has no [{name}]. {error}", warning=name == "judges"))
            return None

    def fill(self, given: Mapping[str, Any]) -> None:
        """Add the analyses that the reading's form calls for."""
        reading = self.reading
        self.stated_group = given.get("coder_group")
        self.period = given.get("period")
        if reading.analysis == "transcripts":
            self.transcripts(given)
        elif reading.design is None and reading.analysis:
            sides = {key: given[key] for key in _FOR_SPANS if key in given}
            self.run.add(reading.analysis, {**reading.options, **sides})
        elif reading.design is None:
            self.run.add("agreement", self.columns(reading.item))
        elif reading.form == "preferences":
            self.preferences(given)
        elif self.is_benchmark(given):
            self.benchmark(given)
        elif not reading.object:
            self.run.result("gstudy")
            self.run.add("diagnose", {"rates": True} | ({"fixed": given["fixed"]} if given.get("fixed") else {}))
        else:
            if reading.candidates:
                self.keep_apart()
            goal = {key: given[key] for key in ("target", "cost") if key in given}
            self.study(goal, {key: given[key] for key in _IN_USE if key in given})
            if reading.form == "rubric" and reading.by and not reading.is_label:
                self.run.study["total"] = True
        if self.period and "period" not in self.run.study.get("agreement", {}):
            raise GTheoryError(
                "`period` follows the coders' agreement on one question, which this report does not give. "
                "Choose one question with `where`, or use `agreement`."
            )
        if "coder_group" in given and "coder_group" not in self.run.study.get("agreement", {}):
            raise GTheoryError(
                "`coder_group` is part of the coders' agreement, and the report on these data has none. "
                "Leave it out, or give it to `gtheory agreement`."
            )

    def coder_group(self) -> dict[str, str]:
        """The key that has the agreement compare groups of coders: the caller's column, or else the first found."""
        table = load_table(self.run.data, self.run.study.get("where"), self.run.study.get("exclude"))
        names = [self.stated_group] if self.stated_group else list(group_columns(self.reading, table))
        if not names:
            return {}
        name, *others = names
        if others:
            text = f"The groups of coders in {quote(name)} were compared. For {quoted(others, 'or', 3)}"
            self.notes.append(Note("other_coder_groups", f"{text}, name the column in `coder_group`."))
        columns = [replace(one, role="coder group") if one.column == name else one for one in self.reading.columns]
        self.reading = replace(self.reading, columns=tuple(columns))
        return {"coder_group": name}

    def is_benchmark(self, given: Mapping[str, Any]) -> bool:
        """Whether the scores are those of models that no coders rated, and nobody asked about their reliability."""
        reading = self.reading
        if reading.is_label or given.keys() & {*_OF_RELIABILITY}:
            return False
        is_of_systems = len(reading.object) == 1 and says(reading.object[0], "machine")
        return reading.form == "benchmark results" or (is_of_systems and reading.coder is None and not reading.by)

    def benchmark(self, given: Mapping[str, Any]) -> None:
        """Add the models' scores, their differences, and a plan that would sharpen them."""
        reading = self.reading
        systems = () if reading.analysis == "means" else reading.object
        held = {"fixed": _one(reading.fixed)} if reading.fixed else {}
        means = self.run.add("means", ({"facets": _one(systems)} if systems else {}) | held)
        if reading.by:  # a plan would be for one group
            if systems:
                self.extra("compare", {"object": _one(systems)} | held)
            return
        if ("gstudy", 1) not in self.run.made:  # one score for each question leaves no choice to plan
            return
        sizes = {facet: size for facet, size in self.run.result("gstudy").n.items() if facet not in systems}
        plan = held | {"cost": given.get("cost", NO_PRICES), "n": _more(sizes, reading.fixed)}
        if not systems:
            if margin := _round_margin(means._means):
                self.extra("plan", plan | {"margin": margin / 2})
        elif comparison := self.extra("compare", {"object": _one(systems)} | held):
            self.plan_gap(comparison, {"object": _one(systems)} | plan)

    def preferences(self, given: Mapping[str, Any]) -> None:
        """Add the comparison of wins, and a plan that would sharpen it."""
        reading = self.reading
        scope = dict(reading.options) | ({"fixed": _one(reading.fixed)} if reading.fixed else {})
        comparison = self.run.add("compare", scope)
        if not comparison.pairs["shown"].all():
            scope.pop("wins", None)
            self.extra("plan", scope | {"difference": _LEAD, "cost": given.get("cost", NO_PRICES)})

    def plan_gap(self, comparison: Any, section: Mapping[str, Any]) -> None:
        """Plan for a gap that these data would often miss: the usual margin of the pairs that are left open."""
        pairs = comparison.pairs
        if margin := _round_margin(pairs[~pairs["shown"]]):
            self.extra("plan", {**section, "difference": margin})

    def transcripts(self, given: Mapping[str, Any]) -> None:
        """Align the transcripts. Where teams or materials differ, add the G-study of the agreement on consonants."""
        ignored = {"ignore": list(arguments.names(given["ignore"]))} if "ignore" in given else {}
        result = self.run.add("transcripts", {**self.reading.options, **ignored})
        facets = [column.column for column in self.reading.columns if column.role == "facet"]
        if not facets or result.consonants.empty:
            return
        facets = [*OWN_FACETS, *facets]
        rates = result.rates(facets)
        if rates.empty:
            self.notes.append(Note("left_out", "The report has no G-study, as no team has two coders on one item."))
            return
        lattice, notes = infer({facet: Partition.of(rates[facet].factorize()[0], len(rates)) for facet in facets})
        self.notes += notes
        top = {"groups": True, "design": lattice.text(), "score": "pairwise"}
        self.run.study.update(top)
        if self.extra("diagnose", {"rates": True}) is None:
            for key in top:
                del self.run.study[key]

    def columns(self, item: Sequence[str]) -> dict[str, Any]:
        """Name the columns for an analysis that takes no design."""
        return {"item": _one(item), "coder": self.reading.coder, "label": self.reading.score[0]}

    @property
    def groups(self) -> list[str]:
        """The columns that only group the coders."""
        return [column.column for column in self.reading.columns if column.role == "coder group"]

    def unit(self, facets: Sequence[str]) -> list[str]:
        """Those of `facets` that say what a coder was given to label."""
        return [facet for facet in facets if facet != self.reading.coder and facet not in self.groups]

    def keep_apart(self) -> None:
        """Models are left out of every analysis but the one that tests them."""
        reading = self.reading
        study = self.run.study
        if reading.coder is None:
            raise GTheoryError("`candidates` are coders, and no column's heading shows it to hold the coders.")
        own = {"candidates": list(reading.candidates), "exclude": study.get("exclude", {})}
        study["exclude"] = merged(study, {"exclude": {reading.coder: list(reading.candidates)}})["exclude"]
        if not reading.by:
            self.extra("judges", self.columns(self.unit(Design(study["design"]).facets)) | own)

    def study(self, goal: Mapping[str, Any], in_use: Mapping[str, Any]) -> None:
        """Add the analyses that follow from a G-study.

        `goal` has the caller's `target` and `cost`, and `in_use` their `n` and `cut`, if any.
        """
        reading = self.reading
        first = each(self.run.result("gstudy"))[0]
        lattice = first._fit.lattice
        is_label = first._fit.kind.is_categorical
        is_of_systems = reading.form == "benchmark results" or any(says(facet, "machine") for facet in reading.object)
        competes = is_of_systems and not is_label
        scope = {"object": _one(reading.object)} | ({"fixed": _one(reading.fixed)} if reading.fixed else {})
        asked = scope | ({"within": _one(reading.within)} if reading.within else {})
        aimed = asked | ({"coefficient": "generalizability"} if competes else {})
        sized = {"n": in_use["n"]} if "n" in in_use else {}
        held = self.held(in_use.get("n"))
        reviews = [result._review for result in each(self.run.add("diagnose", aimed | sized | held))]
        is_vote = is_label and reviews[0].scenario.sizes.keys() <= {reading.coder, REPLICATE}
        has_coders = reading.coder and reading.coder not in lattice.closure(reading.object)
        if has_coders and not reading.by and is_vote == is_label:
            self.agreement(lattice.named)
        elif reading.form == "test-retest" and not (reading.by or reading.coder or is_label):  # for its limits
            (occasion,) = (facet for facet in lattice.named if facet not in reading.object)
            self.extra("agreement", self.columns(reading.object) | {"coder": occasion})
        if "cut" in in_use:
            self.run.add("dstudy", asked | dict(in_use))
        elif not is_vote:
            self.extra("dstudy", asked | sized)
        if competes and len(reading.object) == 1 and first.n[reading.object[0]] <= _MOST_COMPARED:
            self.extra("compare", scope)
        objects = {facet: size for facet, size in in_use.get("n", {}).items() if facet in reading.object}
        priced = aimed | ({"n": objects} if objects else {})  # so that a plan pays for the objects to come
        if "cut" in in_use:
            priced |= {"coefficient": "cut_dependability", "cut": in_use["cut"]}
        if goal and is_vote and len(reviews[0].scenario.sizes) == 1 and first._fit.kind.is_one_class:
            self.run.add("plan", {**priced, "coefficient": "majority", "target": GOOD, "cost": NO_PRICES, **goal})
        elif goal:
            now = [self.aim(review, priced) for review in reviews]
            must_grow = any(estimate is None or estimate.value < goal.get("target", GOOD) for estimate in now)
            sizes = _ranges(reviews[0].scenario, _sizes(reviews), must_grow, self.groups)
            bounds = {} if "cost" in goal else {"n": sizes | objects}
            self.run.add("plan", priced | {"target": GOOD, "cost": NO_PRICES} | bounds | dict(goal))
        elif not is_vote and not lattice.dropped:
            self.plan(priced, reviews, may_shrink=not competes)

    def held(self, n: Mapping[str, Any] | None) -> dict[str, str]:
        """Have the diagnosis take the coders as given where the first page does, so that they give one verdict."""
        reading = self.reading
        coder = None
        for study in each(self.run.result("gstudy")):
            scenario = make_scenario(study._fit, study._observations, reading.object, reading.fixed, reading.within)
            case = cases(scenario, n)[0]
            coder = coder_of(case, reading.coder)
            if case.confidence is None or not can_hold(case, coder):
                return {}
        return {"given": coder} if coder else {}

    def agreement(self, facets: Sequence[str]) -> None:
        """Add the coders' agreement. An occasion on which they labelled the same items again is set apart."""
        groups = self.coder_group()
        unit = self.unit(facets)
        taken = (*self.reading.object, *self.reading.within)
        again = [facet for facet in unit if role(facet) == "occasion" and facet not in taken]
        section = self.columns([facet for facet in unit if facet not in again[:1]])
        section |= {"occasion": again[0]} if again else {}
        section |= groups
        if period := self.period or likely_period(self.reading):
            section["period"] = period
        is_asked_for = self.period or self.stated_group  # and so an error if it cannot be done
        add = self.run.add if is_asked_for else self.extra
        add("agreement", section)

    def aim(self, review: Any, aimed: Mapping[str, Any]) -> Estimate | None:
        """The figure that a plan is to raise: that at the caller's pass mark, or else the diagnosis's."""
        if "cut" in aimed:
            return at_weakest_cut(review.scenario, self.reading.coder, arguments.listed(aimed["cut"]))[1]
        return overall(review)

    def plan(self, aimed: Mapping[str, Any], reviews: Sequence[Any], may_shrink: bool) -> None:
        """Add a plan that nobody asked for, unless even these coders' figure is too unsure to spend money on."""
        estimates = [estimate for review in reviews if (estimate := self.aim(review, aimed))]
        if len(estimates) < len(reviews):
            return
        weakest = min(estimates, key=lambda estimate: estimate.value)
        must_grow = weakest.value < GOOD
        may_shrink &= weakest.for_new.verdict == YES and len(reviews) == 1 and reviews[0].confidence is not None
        review = reviews[estimates.index(weakest)]
        in_hand = weakest if "cut" in aimed else coefficients(review.scenario, self.reading.coder)[review.coefficient]
        if not in_hand or in_hand.caveat.lack or in_hand.verdict == OPEN or not (must_grow or may_shrink):
            return
        now = _sizes(reviews)
        sizes = _ranges(reviews[0].scenario, now, must_grow, self.groups)
        section = {**aimed, "target": GOOD, "cost": NO_PRICES, "n": sizes | aimed.get("n", {})}
        plan = self.extra("plan", section if must_grow else section | {"assurance": _SURE})
        if not plan or must_grow:
            return
        is_doubted = any(note.warning and note not in self.run.result("diagnose").notes for note in plan.notes)
        if is_doubted or plan.best is None or all(plan.best[f"n_{facet}"] >= round(now[facet]) for facet in now):
            self.run.remove("plan")
