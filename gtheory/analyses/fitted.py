"""What an analysis that follows from a G-study can rely on."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from gtheory import options
from gtheory.analyses.result import Result
from gtheory.decisions.request import make_setting
from gtheory.decisions.weights import Scenario
from gtheory.design.design import Design
from gtheory.models.fit import Fit, with_fixed
from gtheory.responses.observations import Observations


@dataclass(frozen=True, eq=False, repr=False)
class Fitted(Result):
    _fit: Fit
    _observations: Observations | None = None
    _score: str = "score"  # the column's name

    def _setting(self, *request: Any) -> Scenario:
        setting = make_setting(self._fit, *request)
        return replace(setting, model=with_fixed(self._fit, self._observations, setting.fixed))


Renesting = Annotated[str | Design, options.Kind(key="dstudy_design")]
