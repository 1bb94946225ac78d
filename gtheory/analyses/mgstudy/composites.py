"""D-studies, plans, diagnoses and scores of several variables and their weighted composite."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from gtheory.analyses.diagnose import api as diagnose_api
from gtheory.analyses.dstudy import api as dstudy_api
from gtheory.analyses.dstudy import text as dstudy_text
from gtheory.analyses.dstudy.charts import chart, single_charts
from gtheory.analyses.dstudy.projection import project, with_detectable_change
from gtheory.analyses.dstudy.ranges import notes_that_apply
from gtheory.analyses.dstudy.request import cases, make_scenario
from gtheory.analyses.dstudy.text import COMPONENTS_TABLE, CORRELATIONS_TABLE, PROJECTIONS_TABLE
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.analyses.fitted import Fitted, Renesting
from gtheory.analyses.mgstudy import correlations, text
from gtheory.analyses.plan import api as plan_api
from gtheory.analyses.result import Result, analysis, kept
from gtheory.analyses.scores import api as scores_api
from gtheory.core import arguments, limits, options
from gtheory.core.descriptions import described_like
from gtheory.core.errors import DataError, DesignError, GTheoryError
from gtheory.core.options import Coefficient, CutScores, Facets, Grid, Grids, Share
from gtheory.core.wording import quote, quoted, suggestion
from gtheory.data.variables import Variables, weighted_sum
from gtheory.design.lattice import Array, Effect
from gtheory.io.export import free_name
from gtheory.models.fit import refitted, with_fixed
from gtheory.models.multivariate import Multivariate, composite, covary
from gtheory.render import caveats
from gtheory.render.document import Chart, Section
from gtheory.render.methods import Method

Weights = Annotated[Mapping[str, float], options.pairs("VARIABLE=WEIGHT")]
Sizes = Mapping[str, Any]  # as `n` gives them: for a facet one size, several, or a mapping from variables to those


@dataclass(frozen=True, eq=False, repr=False)
class Covaried(Result):
    """What an analysis that follows from a multivariate G-study can rely on."""

    _model: Multivariate
    _variables: Variables | None  # None for a saved study


def _own_facet(variable: str, facet: str) -> str:
    """Name a facet that is not linked as one variable's own, such as "fluency item"."""
    prefix = "variable " if variable[:1].isdigit() else ""
    return f"{prefix}{variable} {facet}".replace("`", "'")


def _by_variable(names: Sequence[str], option: str, given: object) -> dict[str, Any]:
    """Read an option that maps variables to values."""
    values = {str(key): value for key, value in arguments.mapping(option, given, '{"fluency": 1}').items()}
    if unknown := [key for key in values if key not in names]:
        raise GTheoryError(
            f"`{option}` names {quoted(unknown)}, which is no variable.{suggestion(unknown[0], names)} "
            f"The variables are {quoted(names)}."
        )
    return values


def _read_weights(names: Sequence[str], weights: Weights | None) -> Array:
    given = _by_variable(names, "weights", weights) or dict.fromkeys(names, 1 / len(names))
    numbers = np.array([arguments.number(f"The weight of {name}", given.get(name, 0), -1e15, 1e15) for name in names])
    if not numbers.any():
        raise GTheoryError("Every one of the `weights` is 0, so there is no composite.")
    return numbers


@dataclass(frozen=True)
class _Request:
    """A composite that was asked for. It translates the user's facets into those of the composite's own model."""

    model: Multivariate
    weights: Array
    measured: Effect
    fixed: Effect
    given: Effect

    @classmethod
    def of(
        cls, study: Covaried, object: Facets, weights: Weights | None, fixed: Facets, given: Facets = ()
    ) -> "_Request":
        """Check the request. Unbalanced data are fitted again without the means of the fixed levels."""
        model = study._model
        variables = study._variables
        numbers = _read_weights(model.names, weights)
        asked = make_scenario(model.fits[0], None, object, fixed, (), given=given)
        if apart := model.lattice.ordered(asked.measured - model.linked):
            raise DesignError(f"The object must be the same for all variables, and {quoted(apart)} is not `linked`.")
        if variables and asked.fixed and not all(part.layout.balanced for part in variables.parts):
            fits = [with_fixed(fit, part, asked.fixed) for fit, part in zip(model.fits, variables.parts, strict=True)]
            scores = [part.levelled(asked.fixed).response.column(0) for part in variables.parts]
            model = covary(variables, fits, scores, asked.fixed)
        return cls(model, numbers, asked.measured, asked.fixed, asked.given)

    @property
    def named_weights(self) -> dict[str, float]:
        return dict(zip(self.model.names, self.weights.tolist(), strict=True))

    @property
    def used(self) -> list[str]:
        """The variables whose weight is not 0."""
        return [name for name, weight in self.named_weights.items() if weight]

    @property
    def object_facets(self) -> list[str]:
        return self.model.lattice.ordered(self.measured)

    @property
    def fixed_facets(self) -> list[str]:
        return self._in_composite(self.fixed)

    @property
    def given_facets(self) -> list[str]:
        return self._in_composite(self.given)

    @property
    def own_facets(self) -> dict[str, dict[str, str]]:
        """For each variable, the composite's names for its facets. Empty where all facets are linked."""
        lattice = self.model.lattice
        if self.model.linked >= lattice.top:
            return {}
        return {name: {facet: self.facet_name(name, facet) for facet in lattice.facets} for name in self.used}

    def _in_composite(self, chosen: Effect) -> list[str]:
        """Return these facets under their names in the composite."""
        facets = self.model.lattice.ordered(chosen)
        return list(dict.fromkeys(self.facet_name(name, facet) for facet in facets for name in self.used))

    def facet_name(self, variable: str, facet: str) -> str:
        """Return the name that a variable's facet has in the composite."""
        return facet if facet in self.model.linked else _own_facet(variable, facet)

    def sizes(self, n: Sizes | None) -> dict[str, dict[str, Any]]:
        """Return each variable's sizes of each facet in `n`, where "fluency item" is fluency's own facet item.

        A size for one variable's own facet holds over that for all of them.
        """
        lattice = self.model.lattice
        names = self.model.names
        own_facets = {_own_facet(name, facet): (name, facet) for name in names for facet in lattice.facets}
        by_facet: dict[str, dict[str, Any]] = {}
        general_first = sorted((n or {}).items(), key=lambda entry: entry[0] in own_facets)
        for key, size in general_first:
            if key in own_facets:
                name, facet = own_facets[key]
                size = {name: size}
            else:
                facet = lattice.facet(key, "n")
            if isinstance(size, Mapping) and facet in self.model.linked:
                raise DesignError(f"All variables share the levels of {quote(facet)}, so give it one size in `n`.")
            each = _by_variable(names, "n", size) if isinstance(size, Mapping) else dict.fromkeys(names, size)
            by_facet.setdefault(facet, {}).update({name: options.sizes(value) for name, value in each.items()})
        return by_facet

    def variable_sizes(self, n: Sizes | None, variable: str) -> Sizes | None:
        """Return `n` for one variable."""
        if n is None:
            return None
        return {facet: each[variable] for facet, each in self.sizes(n).items() if variable in each}

    def composite_sizes(self, n: Sizes | None) -> Sizes | None:
        """Return `n` for the composite."""
        if n is None:
            return None
        return {
            self.facet_name(name, facet): size
            for facet, each in self.sizes(n).items()
            for name, size in each.items()
            if name in self.used
        }

    def prices(self, option: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return prices or times under the composite's names for the effects. One may map variables to values."""
        lattice = self.model.lattice
        prices: dict[str, Any] = {}
        for key, price in arguments.mapping(option, given, '{"label": 0.5, "coder": 200}').items():
            facets = lattice.facets if key == "label" else lattice.mentioned(key, option)
            if self.model.linked.issuperset(facets):
                prices[key] = price
                continue
            names = self.model.names
            each = _by_variable(names, option, price) if isinstance(price, Mapping) else dict.fromkeys(names, price)
            if lacking := [name for name in self.used if name not in each]:
                raise GTheoryError(f"The `{option}` of {key} lacks {quoted(lacking)}. Give 0 where there is none.")
            for name in self.used:
                effect = " x ".join(f"`{self.facet_name(name, facet)}`" for facet in facets)
                own = arguments.number(f"The `{option}` of {key} for {name}", each[name], 0)
                prices[effect] = prices.get(effect, 0) + own  # "label" and "item x coder" are one effect
        return prices

    def check_design(self, design: Renesting | None) -> None:
        lattice = self.model.lattice
        apart = lattice.ordered(lattice.top - self.model.linked)
        if design is not None and apart:
            raise DesignError(f"`design` needs every facet to be `linked`, and {quoted(apart)} is not. Leave it out.")

    def fitted(self, is_observed: bool) -> Fitted:
        """Return the composite as a G-study of one variable, for the observed pattern or for a complete design."""
        observed = self.measured if is_observed else None
        return Fitted((), composite(self.model, self.weights, _own_facet, observed), _is_composite=True)


@dataclass(frozen=True, eq=False, repr=False)
class MDStudy(dstudy_api.DStudy):
    """The reliability of each variable and of their composite."""

    _model: Multivariate
    _variable_designs: Sequence[Sequence[Scenario]]  # designs by variables

    _TABLES = (PROJECTIONS_TABLE, COMPONENTS_TABLE, CORRELATIONS_TABLE)

    @property
    @kept
    def correlations(self) -> pd.DataFrame:
        """For each design, the correlations of each two variables' universe scores and of their errors."""
        tables = [
            correlations.in_design(self._model, designs).assign(design=number)
            for number, designs in enumerate(self._variable_designs, start=1)
        ]
        return pd.concat(tables, ignore_index=True)

    def _section(self) -> Section:
        return text.dstudy_section(self._cases, self._projections, self.correlations, self._cuts, self._caveats)

    def _method(self) -> Method:
        method = super()._method()
        rows = self._projections.head(len(self._model.names))
        weights = dict(zip(rows["variable"], rows["weight"], strict=True))
        return replace(method, text=f"{method.text} {text.weights_sentence(weights)}")

    def _more_charts(self) -> list[Chart]:
        """Charts of the composite, against the sizes of its own facets."""
        rows = self._projections[dstudy_text.is_overall(self._projections)]
        sizes = pd.DataFrame([design.sizes for design in self._cases]).add_prefix("n_")
        table = _without_sizes(self._charted(rows)).reset_index(drop=True).join(sizes)
        is_chosen = (sizes.nunique() > 1).sum() != 1  # a curve needs exactly one size that varies
        charts = [chart(table, arguments.COEFFICIENTS, self._cases[0], is_chosen)]
        charts += single_charts(table, self._cases[0], is_chosen)
        return [replace(chart, title=f"{chart.title}, for the composite") for chart in charts]


def _without_sizes(projections: pd.DataFrame) -> pd.DataFrame:
    return projections.filter(regex="^(?!n_)")


def _check_count(designs: int) -> None:
    limits.check(designs, limits.VARIABLE_GRID, "designs for several variables", "Give fewer.", GTheoryError)


def _steps(facet: str, by_variable: Mapping[str, Any]) -> list[dict[str, float]]:
    """Pair up the variables' sizes of one facet: all their first sizes, all their second, and so on.

    A variable with a single size keeps it throughout.
    """
    tried = {
        name: arguments.sizes(f"`n` of {facet}", size, limits.GRID, fractional=True)
        for name, size in by_variable.items()
    }
    lengths = {len(sizes) for sizes in tried.values()} - {1}
    if len(lengths) > 1:
        raise DesignError(f"Give every variable one size of {quote(facet)}, or the same number of sizes.")
    steps = range(max(lengths, default=1))
    return [{name: sizes[step % len(sizes)] for name, sizes in tried.items()} for step in steps]


def _grid(request: _Request, n: Sizes) -> list[Sizes]:
    """Return the `n` of each design in a grid, which combines the steps of each facet with those of the others."""
    designs: list[Sizes] = [{}]
    for facet, by_variable in request.sizes(n).items():
        is_linked = facet in request.model.linked
        steps = [step[request.model.names[0]] if is_linked else step for step in _steps(facet, by_variable)]
        designs = [{**design, facet: step} for design in designs for step in steps]
        _check_count(len(designs))
    return designs


def _designs(request: _Request, n: Grids | None) -> list[Sizes | None]:
    """Return the `n` of each design to project to. None stands for the observed design."""
    if n is None:
        return [None]
    designs: list[Sizes | None] = []
    for grid in n if isinstance(n, Sequence) else [n]:
        designs += _grid(request, grid)
        _check_count(len(designs))
    return designs


def _design_rows(request: _Request, designs: Sequence[Scenario], of_composite: pd.DataFrame) -> pd.DataFrame:
    """Return one design's projections: a row for each variable's design, and then the composite's rows."""
    names = request.model.names
    universe, _, absolute = correlations.effective_weights(request.model, designs, request.weights)
    variables = project(designs).assign(weight=request.weights, effective_weight=universe, error_share=absolute)
    common_sizes = {
        column: sizes.iloc[0] if sizes.nunique() == 1 else np.nan
        for column, sizes in variables.filter(regex="^n_").items()
    }
    rows = pd.concat([variables, _without_sizes(of_composite).assign(**common_sizes)], ignore_index=True)
    rows.insert(0, "variable", [*names, *[free_name("composite", names)] * len(of_composite)])
    return with_detectable_change(rows, designs[0].is_label)


@analysis
def dstudy(
    self: Covaried,
    *,
    object: Facets,
    weights: Weights | None = None,
    n: Grids | None = None,
    design: Renesting | None = None,
    fixed: Facets = (),
    cut: CutScores | None = None,
    within: Facets = (),
    given: Facets = (),
) -> MDStudy:
    """The reliability of each variable and of their weighted composite; by default, as observed.

    Args:
        n: The sizes to try, as for one variable. A facet that is not linked may have a size for each variable.
        cut: One or several pass marks for the weighted total, on its own scale.

    Who meets whom:
        design: How the work will be shared out, such as "item x coder" for the same coders throughout. All facets must
            be linked.

    Returns:
        A D-study whose `projections` have, for each numbered `design`, a row for each `variable` and one named
        composite, or one for each cut. `effective_weight` is a variable's share of the composite's universe variance,
        and `error_share` its share of the absolute error. Its `correlations` are those `of` universe scores, relative
        errors and absolute errors.

    Example:
        >>> data = gt.load_example("pilot").assign(rounded=lambda rows: rows["score"].round())
        >>> study = gt.mgstudy(data, "item x coder", score=["score", "rounded"])
        >>> study.dstudy(object="item").projections["variable"].tolist()
        ['score', 'rounded', 'composite']
    """
    request = _Request.of(self, object, weights, fixed, given)
    request.check_design(design)
    model = request.model
    scenarios = [make_scenario(fit, None, object, fixed, within, design, given=given) for fit in model.fits]
    is_observed = n is None and scenarios[0].lattice.parents == model.lattice.parents
    composite_study = request.fitted(is_observed)

    variable_designs = []
    composites: list[dstudy_api.DStudy] = []
    tables = []
    for number, sizes in enumerate(_designs(request, n), start=1):
        designs = [
            cases(scenario, request.variable_sizes(sizes, name))[0]
            for name, scenario in zip(model.names, scenarios, strict=True)
        ]
        if is_observed and model.overlaps:
            designs = [replace(own, n=own.observed_sizes(), is_observed=True) for own in designs]
        result = inspect.unwrap(dstudy_api.dstudy)(  # unwrapped, since this call has checked the options and will warn
            composite_study,
            object=request.object_facets,
            fixed=request.fixed_facets,
            n=request.composite_sizes(sizes),
            design=design,
            cut=cut,
            within=within,
            given=request.given_facets,
        )
        variable_designs.append(designs)
        composites.append(result)
        tables.append(_design_rows(request, designs, result.projections).assign(design=number))

    first = composites[0]
    study = MDStudy(
        notes=(),
        _cases=[result._cases[0] for result in composites],
        _projections=pd.concat(tables, ignore_index=True),
        _cuts=first._cuts,
        _caveats={name: [mark for result in composites for mark in result._caveats[name]] for name in first._caveats},
        _model=model,
        _variable_designs=variable_designs,
        _inputs={"weights": request.named_weights},
    )
    notes = notes_that_apply(self.notes, study._cases[0])
    notes += [note for result in composites for note in result.notes]
    if study.correlations["at_boundary"].any():
        notes.append(text.CORRELATION_BEYOND_ONE)
    return replace(study, notes=tuple(dict.fromkeys(notes)))


@analysis
@described_like(plan_api.plan)
def plan(
    self: Covaried,
    *,
    object: Facets,
    cost: Annotated[Mapping[str, Any], options.pairs("EFFECT=PRICE")],
    weights: Weights | None = None,
    target: Share | None = None,
    budget: plan_api.Amount | None = None,
    coefficient: plan_api.Planned = "dependability",
    assurance: Share | None = None,
    n: Grid | None = None,
    design: Renesting | None = None,
    fixed: Facets = (),
    within: Facets = (),
    cut: options.CutScores | None = None,
    difference: plan_api.Difference | None = None,
    power: Share = 0.8,
    time: Annotated[Mapping[str, Any], options.pairs("EFFECT=TIME")] | None = None,
    time_limit: plan_api.Amount | None = None,
) -> plan_api.Plan:
    """The best design for the composite. Each facet that is not linked is sized for each variable.

    Args:
        cost: Your prices, such as label=0.5,coder=100. Where all facets are linked, a label is one row with all its
            variables. Otherwise it is one score, and each variable may have its own price.
        coefficient: Which figure to plan for: dependability if totals are used as they stand, generalizability if they
            only rank, or cut_dependability for passing and failing at `cut`.

    Who meets whom:
        design: How the work will be shared out, such as "item x coder" for the same coders throughout. All facets must
            be linked.

    Other goals:
        difference: In place of `target`: the smallest gap between two objects' totals that the study should show.
        cut: One or several pass marks for the total, for the coefficient cut_dependability. The plan is for the hardest
            to decide.
        power: The chance that the study shows a gap of `difference`.

    Returns:
        The plan for the composite. Its `best` is the design to choose.

    Example:
        >>> data = gt.load_example("pilot").assign(rounded=lambda rows: rows["score"].round())
        >>> study = gt.mgstudy(data, "item x coder", score=["score", "rounded"])
        >>> int(study.plan(object="item", cost={"label": 1}, target=0.8).best["n_coder"])
        3
    """
    request = _Request.of(self, object, weights, fixed)
    request.check_design(design)
    composite_study = request.fitted(is_observed=False)
    sizes = request.composite_sizes(n)
    given = [facet for facet, size in (sizes or {}).items() if np.isscalar(size)]
    free = composite_study._fit.lattice.top - {*request.object_facets, *request.fixed_facets, *given}
    limits.check(len(free), limits.PLAN_FACETS, "sizes to choose", "Fix the others in `n`.", GTheoryError)
    result: plan_api.Plan = inspect.unwrap(plan_api.plan)(
        composite_study,
        object=request.object_facets,
        fixed=request.fixed_facets,
        time=None if time is None else request.prices("time", time),
        cost=request.prices("cost", cost),
        n=sizes,
        design=design,
        within=within,
        target=target,
        budget=budget,
        coefficient=coefficient,
        assurance=assurance,
        cut=cut,
        difference=difference,
        power=power,
        time_limit=time_limit,
    )
    notes = (*self.notes, text.weights_note(request.named_weights), *result.notes)
    return replace(result, notes=notes, _variables=request.own_facets, _inputs={"weights": request.named_weights})


def _of_total(study: Covaried, weights: Array) -> Fitted | None:
    """Fit the composite's own scores as the variables were fitted. None unless every row has all the variables."""
    rows = weighted_sum(study._variables, weights) if study._variables else None
    if rows is None:
        return None
    return Fitted((), refitted(study._model.fits[0], rows), rows, "composite", _is_composite=True)


@analysis
@described_like(scores_api.scores)
def scores(
    self: Covaried,
    *,
    object: Facets,
    weights: Weights | None = None,
    fixed: Facets = (),
    within: Facets = (),
    given: Facets = (),
    cut: CutScores | None = None,
) -> scores_api.Scores:
    """Each object's weighted total, and a best estimate that allows for the coders it got, with a band and a rank.

    Args:
        cut: One or several pass marks for the weighted total, on its own scale. A total at or above a mark passes.

    Returns:
        The scores of the composite. `table` has a row for each object, and `decisions` a row for each cut.

    Example:
        >>> data = gt.load_example("pilot").assign(rounded=lambda rows: rows["score"].round())
        >>> study = gt.mgstudy(data, "item x coder", score=["score", "rounded"])
        >>> list(study.scores(object="item", weights={"score": 1, "rounded": 1}).table.columns)
        ['n', 'mean', 'sem', 'estimate', 'low', 'high', 'rank']
    """
    request = _Request.of(self, object, weights, ())
    if self._variables is None:
        raise GTheoryError("Scores need the rows, and a saved G-study holds only components. Give the data.")
    total = _of_total(self, request.weights)
    if total is None:
        raise DataError(
            f"A total needs all of {quoted(self._model.names)} in every row, with every facet `linked`. Fill in or "
            "remove the rows that lack one, or score each variable apart."
        )
    result: scores_api.Scores = inspect.unwrap(scores_api.scores)(
        total, object=object, fixed=fixed, within=within, given=given, cut=cut
    )
    notes = (*caveats.inherited(self.notes), text.weights_note(request.named_weights), *result.notes)
    return replace(result, notes=notes, _inputs={"weights": request.named_weights})


@analysis
@described_like(diagnose_api.diagnose)
def diagnose(
    self: Covaried,
    *,
    object: Facets,
    weights: Weights | None = None,
    coefficient: Coefficient = "dependability",
    n: Grid | None = None,
    fixed: Facets = (),
    threshold: Annotated[float, options.between(0, 100)] = 8,
    within: Facets = (),
    given: Facets = (),
) -> diagnose_api.Diagnosis:
    """Rank the sources of the composite's error and, where every row has all variables, find the levels behind them.

    Returns:
        The diagnosis of the composite. Its `sources` rank the effects by their share of the error.

    Example:
        >>> data = gt.load_example("pilot").assign(rounded=lambda rows: rows["score"].round())
        >>> study = gt.mgstudy(data, "item x coder", score=["score", "rounded"])
        >>> study.diagnose(object="item").sources.index[0]
        'item x coder'
    """
    request = _Request.of(self, object, weights, fixed, given)
    composite_study = _of_total(self, request.weights) or request.fitted(is_observed=n is None)
    result = diagnose_api.diagnosis_of(
        composite_study,
        object=request.object_facets,
        fixed=request.fixed_facets,
        n=request.composite_sizes(n),
        coefficient=coefficient,
        threshold=threshold,
        within=within,
        given=request.given_facets,
    )
    notes = [*notes_that_apply(self.notes, result._review.scenario), text.weights_note(request.named_weights)]
    for note in result.notes:
        lacks_common_rows = note.code == "no_raw_data" and self._variables is not None
        notes.append(text.NO_COMPOSITE_ROWS if lacks_common_rows else note)
    return replace(result, notes=tuple(dict.fromkeys(notes)), _inputs={"weights": request.named_weights})
