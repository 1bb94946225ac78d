"""G-studies: from data, from a published table, or from a saved file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gtheory import arguments
from gtheory.analyses import saved
from gtheory.analyses.diagnose import Diagnosis
from gtheory.analyses.dstudy import DStudy
from gtheory.analyses.plan import Plan
from gtheory.analyses.result import Result, kept, warn
from gtheory.analyses.scenario import facts_of
from gtheory.analyses.simulate import by_effect, given_sizes
from gtheory.arguments import Names
from gtheory.decisions.diagnosis.review import review
from gtheory.decisions.diagnosis.sources import percentages
from gtheory.decisions.doubts import cut_notes, mix_notes, projection_notes, stratum_notes
from gtheory.decisions.planning import make_plan
from gtheory.decisions.problem import make_problem
from gtheory.decisions.projection import cases, project
from gtheory.decisions.request import make_setting
from gtheory.decisions.weights import Scenario
from gtheory.design.design import Design
from gtheory.documents import methods
from gtheory.documents.document import Section
from gtheory.documents.export import plain
from gtheory.documents.findings import write_findings
from gtheory.documents.sections import components
from gtheory.errors import GTheoryError
from gtheory.io.files import Source, load_table
from gtheory.io.selection import Conditions
from gtheory.models.fit import Fit, estimate, published, with_fixed
from gtheory.models.sizes import Sizes
from gtheory.notes import Note
from gtheory.responses.coding import Coding
from gtheory.responses.observations import Observations, observe
from gtheory.responses.structure import position_notes


@dataclass(frozen=True, eq=False, repr=False)
class GStudy(Result):
    """Variance components, and the way to everything that follows from them."""

    design: Design
    _fit: Fit
    _observations: Observations | None = None

    _KIND = "gstudy"
    _TABLES = ("components", "anova", "categories", "summary")

    def _by_effect(self, **columns: Any) -> pd.DataFrame:
        return pd.DataFrame({"df": self._fit.df, **columns}, index=pd.Index(self._fit.lattice.labels, name="effect"))

    @property
    @kept
    def components(self) -> pd.DataFrame:
        """Each effect's variance, its raw estimate, its percentage of the total, and its uncertainty."""
        fit = self._fit
        errors, low, high = fit.intervals()
        return self._by_effect(
            variance=fit.variances,
            raw_variance=fit.raw,
            percent=percentages(fit.variances),
            std_error=errors,
            low=low,
            high=high,
        )

    @property
    def anova(self) -> pd.DataFrame:
        """Degrees of freedom, sums of squares and mean squares."""
        df = self._fit.df
        squares = np.full(len(df), np.nan) if self._fit.squares is None else self._fit.squares
        return self._by_effect(sum_of_squares=squares, mean_square=squares / np.where(df > 0, df, np.nan))

    @property
    def categories(self) -> pd.DataFrame:
        """The raw components of each label, which add up to `raw_variance`. Empty for scores."""
        table = pd.DataFrame.from_dict(self._fit.by_category, orient="index", columns=list(self._fit.lattice.labels))
        return table.rename_axis("category")

    @property
    def mean(self) -> float | None:
        return self._fit.mean

    @property
    def n(self) -> dict[str, float] | None:
        """Each facet's number of levels: for a nested facet the mean per parent."""
        sizes = self._fit.sizes
        return None if sizes is None else {facet: sizes.size(facet) for facet in sizes.lattice.facets}

    @property
    def n_observations(self) -> int | None:
        return None if self._fit.sizes is None else self._fit.sizes.rows

    @property
    def balanced(self) -> bool:
        return self._fit.sizes is None or bool(self._fit.sizes.balanced)

    @property
    def method(self) -> str:
        return self._fit.method

    @property
    def scale(self) -> str:
        return self._fit.scale

    @property
    def reml_criterion(self) -> float | None:
        """-2 times the restricted log-likelihood, as lme4 defines it; summed over categories for labels."""
        return self._fit.criterion

    def _following(self, notes: list[Note], **inputs: Any) -> tuple[tuple[Note, ...], dict[str, Any], tuple[str, ...]]:
        """The notes, inputs and paths of a result that follows from this one."""
        warn(notes)
        return (*self.notes, *notes), {**self._inputs, **plain(inputs)}, self._paths

    def _setting(self, *request: Any) -> Scenario:
        setting = make_setting(self._fit, *request)
        return replace(setting, model=with_fixed(self._fit, self._observations, setting.fixed))

    def dstudy(
        self,
        *,
        object: Names,
        n: Mapping[str, Any] | None = None,
        design: str | Design | None = None,
        fixed: Names = (),
        universe: Mapping[str, int] | None = None,
        pool: Mapping[str, int] | None = None,
        cut: float | None = None,
        within: Names = (),
    ) -> DStudy:
        """Reliability of the `object` under other sizes (`n`) or another `design`; by default, as observed."""
        setting = self._setting(object, design, fixed, universe, pool, within)
        cut = None if cut is None else arguments.number("`cut`", cut, -1e60, 1e60)
        designs = cases(setting, n)
        table = project(designs, cut)
        inputs = {
            "object": object,
            "dstudy_n": n,
            "dstudy_design": design,
            "fixed": fixed,
            "universe": universe,
            "pool": pool,
            "cut": cut,
            "within": within,
        }
        notes = [*projection_notes(setting, table), *stratum_notes(designs[-1]), *mix_notes(designs[-1])]
        return DStudy(*self._following(notes + cut_notes(designs[-1], cut), **inputs), designs, table, cut)

    def plan(
        self,
        *,
        object: Names,
        cost: Mapping[str, float],
        target: float | None = None,
        budget: float | None = None,
        coefficient: str = "dependability",
        assurance: float | None = None,
        n: Mapping[str, Any] | None = None,
        design: str | Design | None = None,
        fixed: Names = (),
        pool: Mapping[str, int] | None = None,
        within: Names = (),
    ) -> Plan:
        """The cheapest design that reaches `target`, or the most reliable within `budget`."""
        goal = {"cost": cost, "target": target, "budget": budget, "coefficient": coefficient, "assurance": assurance}
        setting = self._setting(object, design, fixed, None, pool, within)
        problem, notes = make_problem(setting, n=n, **goal)
        planned = make_plan(problem)
        notes += planned.notes + projection_notes(problem.setting, planned.frontier)
        notes += (
            [*stratum_notes(best), *mix_notes(best)] if (best := planned.sizes and problem.case(planned.sizes)) else []
        )
        inputs = {"object": object, "dstudy_n": n, "dstudy_design": design, "fixed": fixed, "pool": pool}
        return Plan(*self._following(notes, **inputs, **goal, within=within), problem, planned)

    def diagnose(
        self,
        *,
        object: Names | None,
        coefficient: str = "dependability",
        n: Mapping[str, Any] | None = None,
        fixed: Names = (),
        threshold: float = 8,
        within: Names = (),
    ) -> Diagnosis:
        """Rank the sources of error and find the levels behind them. With `object=None` the scores are rates."""
        arguments.choice("coefficient", coefficient, arguments.COEFFICIENTS)
        threshold, case = arguments.number("`threshold`", threshold, 0, 100), None
        if object is not None:
            case, *others = cases(self._setting(object, None, fixed, None, None, within), n)
            if others:
                raise GTheoryError("A diagnosis is of one design: give one size for each facet in `n`.")
        elif n is not None or arguments.names(fixed) or arguments.names(within):
            raise GTheoryError("`n`, `fixed` and `within` describe the error of an `object`, and rates have none.")
        elif self._fit.by_category:
            raise GTheoryError(
                f"The scores are {self.scale} labels, not agreement rates. Name the `object` of measurement."
            )
        found = review(case.model if case else self._fit, self._observations, case, coefficient, threshold)
        inputs = {"object": object, "coefficient": coefficient, "dstudy_n": n, "fixed": fixed, "threshold": threshold}
        notes = found.notes + (stratum_notes(case) + mix_notes(case) if case else [])
        return Diagnosis(
            *self._following(notes, **inputs, within=within),
            write_findings(found, facts_of(case) if case else None),
            found,
        )

    def _table(self, name: str) -> pd.DataFrame:
        if name != "summary":
            return super()._table(name)
        keys = ("mean", "n", "n_observations", "balanced", "method", "scale", "reml_criterion")
        return pd.DataFrame([{key: getattr(self, key) for key in keys}])

    def _results(self) -> dict[str, pd.DataFrame]:
        return super()._results() | saved.state(self._fit)

    def _section(self) -> Section:
        return components.section(self._fit, self.design, self.components, self.anova, self.categories)

    def _method(self) -> methods.Method:
        return methods.of_gstudy(self._fit, str(self.design), self._inputs.get("from") != "components")


def gstudy(
    data: Source,
    design: str | Design,
    *,
    score: str,
    where: Conditions = None,
    exclude: Conditions = None,
    scale: str | None = None,
    order: Any = None,
    missing: Any = (),
    merge: Mapping[Any, Any] | None = None,
    empty: str | None = None,
    duplicates: str = "error",
    method: str = "anova",
    negative: str = "zero",
    confidence: float | None = 0.95,
    seed: int = 0,
) -> GStudy:
    """Estimate the variance components of `score` in a long table, or a file that holds one."""
    design = Design(design)
    coding = Coding.checked(arguments.SCALES, scale, order, missing, merge, empty)
    arguments.choice("duplicates", duplicates, arguments.DUPLICATES)
    arguments.choice("method", method, arguments.METHODS)
    arguments.choice("negative", negative, arguments.NEGATIVE)
    confidence, seed = arguments.confidence(confidence), arguments.seed(seed)
    table = load_table(data, where=where, exclude=exclude, scores=score if coding.is_plain else None)
    observations = observe(table, design, score, coding, duplicates)
    fit = estimate(observations, method, negative, confidence, seed)
    positions = position_notes(observations.ids, observations.levels, design._lattice)
    notes = (*fit.notes, *(replace(note, warning=False) for note in positions))  # the user has said that they cross
    inputs = {
        "from": "data",
        **table.as_inputs(),
        "design": str(design),
        "score": score,
        **coding.as_inputs(),
        "duplicates": duplicates,
        "method": method,
        "negative": fit.negative,
        "confidence": confidence,
        "seed": seed,
    }
    warn(notes)
    return GStudy(notes, inputs, table.paths, design, fit, observations)


def _from_table(
    kind: str, values: Any, design: str | Design, n: Any, mean: Any, negative: str, confidence: Any, seed: Any
) -> GStudy:
    design = Design(design)
    lattice, numbers = by_effect(design, "variances" if kind == "components" else kind, values, n)
    sizes = None if n is None and kind == "components" else Sizes.from_sizes(lattice, given_sizes(lattice, n, fewest=2))
    options: dict[str, Any] = {
        "negative": arguments.choice("negative", negative, arguments.NEGATIVE),
        "confidence": arguments.confidence(confidence),
        "seed": arguments.seed(seed),
    }
    mean = None if mean is None else arguments.number("`mean`", mean)
    fit = published(lattice, numbers, sizes, are_mean_squares=kind == "mean_squares", mean=mean, **options)
    warn(fit.notes)
    return GStudy(fit.notes, {"from": kind, "design": str(design), **options}, (), design, fit)


def from_components(
    variances: Mapping[str, float],
    design: str | Design,
    *,
    n: Mapping[str, int] | None = None,
    mean: float | None = None,
    negative: str = "zero",
    confidence: float | None = 0.95,
    seed: int = 0,
) -> GStudy:
    """A G-study from published or assumed components. `negative` is the rule that their source used."""
    return _from_table("components", variances, design, n, mean, negative, confidence, seed)


def from_mean_squares(
    mean_squares: Mapping[str, float],
    design: str | Design,
    *,
    n: Mapping[str, int],
    mean: float | None = None,
    negative: str = "zero",
    confidence: float | None = 0.95,
    seed: int = 0,
) -> GStudy:
    """A G-study from the mean squares of a balanced ANOVA table."""
    return _from_table("mean_squares", mean_squares, design, n, mean, negative, confidence, seed)


def load(path: str | os.PathLike[str]) -> GStudy:
    """Open a G-study that was saved as JSON. It has no raw data, so a diagnosis stops at the sources."""
    source = arguments.path(path)
    design, fit, inputs = saved.restore(source)
    return GStudy(fit.notes, inputs, (str(source.absolute()),), design, fit)
