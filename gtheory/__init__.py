"""Generalizability theory: why annotators disagree, how sure that is, and the cheapest design that fixes it.

Names are imported on first use, so that the command line starts without pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from gtheory.errors import DataError, DesignError, EstimationError, GTheoryError, GTheoryWarning
from gtheory.notes import Note
from gtheory.version import VERSION as __version__  # noqa: F401

__all__ = [
    "Agreement",
    "DStudy",
    "DataError",
    "Design",
    "DesignError",
    "Diagnosis",
    "EstimationError",
    "Finding",
    "GStudy",
    "GTheoryError",
    "GTheoryWarning",
    "MetaAnalysis",
    "Note",
    "Plan",
    "Reproducibility",
    "agreement",
    "from_components",
    "from_mean_squares",
    "gstudy",
    "infer_design",
    "load",
    "load_example",
    "meta_analysis",
    "read",
    "reproducibility_table",
    "simulate",
]

_HOMES = {
    "analyses.diagnose": ("Diagnosis",),
    "analyses.dstudy": ("DStudy",),
    "analyses.plan": ("Plan",),
    "analyses.simulate": ("simulate",),
    "analyses.agreement": ("Agreement", "Reproducibility", "agreement", "reproducibility_table"),
    "analyses.meta": ("MetaAnalysis", "meta_analysis"),
    "analyses.gstudy": ("GStudy", "from_components", "from_mean_squares", "gstudy", "load"),
    "analyses.read": ("infer_design", "load_example", "read"),
    "design.design": ("Design",),
    "documents.findings": ("Finding",),
}

if TYPE_CHECKING:
    from gtheory.analyses.agreement import Agreement, Reproducibility, agreement, reproducibility_table
    from gtheory.analyses.diagnose import Diagnosis
    from gtheory.analyses.dstudy import DStudy
    from gtheory.analyses.gstudy import GStudy, from_components, from_mean_squares, gstudy, load
    from gtheory.analyses.meta import MetaAnalysis, meta_analysis
    from gtheory.analyses.plan import Plan
    from gtheory.analyses.read import infer_design, load_example, read
    from gtheory.analyses.simulate import simulate
    from gtheory.design.design import Design
    from gtheory.documents.findings import Finding
else:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"gtheory.{module}"), name))
        raise AttributeError(f"module 'gtheory' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
