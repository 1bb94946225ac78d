"""The two ranges of a figure: with these coders on other items, which gives the verdict, and with other coders."""

from collections.abc import Sequence
from dataclasses import replace

from gtheory.analyses.diagnose.review import too_few_scored
from gtheory.analyses.dstudy.caveats import of_projections
from gtheory.analyses.dstudy.projection import project
from gtheory.analyses.dstudy.weights import Scenario
from gtheory.core.arguments import COEFFICIENTS
from gtheory.core.wording import plural
from gtheory.reports.first_page.answer import Estimate


def can_hold(case: Scenario, coder: str | None) -> bool:
    """Say whether a design can be staffed by the data's own coders, whatever else is drawn anew."""
    sizes = case.model.sizes
    if coder is None or sizes is None or coder not in case.lattice.named:
        return False
    is_own_facet = not case.lattice.parents[coder] and coder not in case.measured | case.fixed
    return is_own_facet and case.n[coder] <= sizes.levels(coder)


def _projected(case: Scenario, cut: float | None) -> dict[str, Estimate | None]:
    table = project([case], cut)
    caveats = of_projections([case], table, COEFFICIENTS)
    if cut is not None:
        caveats |= of_projections([case], table, ["cut_dependability"], cut)
    return {name: Estimate.in_row(table.iloc[0], name, of_rows[0]) for name, of_rows in caveats.items()}


def coefficients(case: Scenario, coder: str | None, cut: float | None = None) -> dict[str, Estimate | None]:
    """Return a design's coefficients by name, each with both ranges. Where coders cannot be held, the two are one."""
    new = _projected(replace(case, given=case.given - {coder}), cut)
    these = new
    if coder and can_hold(case, coder):
        these = _projected(replace(case, given=case.given | {coder}), cut)
    is_scant = too_few_scored(case, coder)
    return {name: own and with_new(replace(own, is_scant=is_scant), new[name]) for name, own in these.items()}


def at_weakest_cut(case: Scenario, coder: str | None, cuts: Sequence[float]) -> tuple[float, Estimate | None]:
    """Return the pass mark at which decisions are least dependable, and their reliability there."""
    estimates = {cut: coefficients(case, coder, cut)["cut_dependability"] for cut in cuts}
    return min(estimates.items(), key=lambda pair: pair[1].value if pair[1] else 0)


def with_new(own: Estimate, new: Estimate | None) -> Estimate:
    """Give a figure the range of its counterpart for other coders. That range is never the narrower of the two."""
    if new is None or new.limits is None or own.limits is None:
        return own
    limits = (min(own.limits[0], new.limits[0]), max(own.limits[1], new.limits[1]))
    return replace(own, new=replace(own, limits=limits, caveat=new.caveat))


def sentence(estimate: Estimate, what: str, coder: str) -> str:
    """Say that the verdicts are for these coders, and what `estimate` could be with others."""
    new = estimate.new
    if estimate.limits is None or estimate.is_scant or (new and str(new) == str(estimate)):
        return ""
    these = f"The verdicts are for these {plural(coder)}."
    if new is None:
        return f"{these} Others may do better or worse."
    return f"{these} With others like them, {what} could be {new.range}."
