"""Generalizability theory: why annotators disagree, how sure that is, and the cheapest design that fixes it.

Names are imported on first use, so that the command line starts without pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from gtheory.errors import DataError, DesignError, EstimationError, GTheoryError, GTheoryWarning
from gtheory.notes import Note
from gtheory.version import VERSION as __version__

_HOMES = {
    "analyses.agreement": ("Agreement", "agreement"),
    "analyses.compare": ("Comparison",),
    "analyses.corpus": ("CorpusCheck", "check_corpus"),
    "analyses.final_labels": ("FinalLabels", "final_labels"),
    "analyses.look": ("report",),
    "analyses.report": ("Report",),
    "analyses.groups": ("for_each",),
    "analyses.diagnose": ("Diagnosis",),
    "analyses.dstudy": ("DStudy",),
    "analyses.gstudy": ("GStudy", "from_components", "from_mean_squares", "gstudy"),
    "analyses.judges": ("Judges", "judges"),
    "analyses.load": ("load",),
    "analyses.mgstudy": ("MGStudy", "mgstudy"),
    "analyses.inspection": ("inspect",),
    "analyses.meta": ("MetaAnalysis", "meta_analysis"),
    "analyses.plan": ("Plan",),
    "analyses.read": ("infer_design", "load_example", "read"),
    "analyses.reproducibility": ("Reproducibility", "reproducibility_table"),
    "analyses.run": ("run_study",),
    "analyses.scores": ("Scores",),
    "analyses.simulate": ("simulate",),
    "analyses.spans": ("Spans", "spans"),
    "design.design": ("Design",),
    "documents.findings": ("Finding",),
    "io.files": ("Source",),
}
__all__ = ["DataError", "DesignError", "EstimationError", "GTheoryError", "GTheoryWarning", "Note"]
__all__ += [name for names in _HOMES.values() for name in names]

if TYPE_CHECKING:
    from gtheory.analyses.agreement import Agreement as Agreement
    from gtheory.analyses.agreement import agreement as agreement
    from gtheory.analyses.compare import Comparison as Comparison
    from gtheory.analyses.corpus import CorpusCheck as CorpusCheck
    from gtheory.analyses.corpus import check_corpus as check_corpus
    from gtheory.analyses.diagnose import Diagnosis as Diagnosis
    from gtheory.analyses.dstudy import DStudy as DStudy
    from gtheory.analyses.final_labels import FinalLabels as FinalLabels
    from gtheory.analyses.final_labels import final_labels as final_labels
    from gtheory.analyses.groups import for_each as for_each
    from gtheory.analyses.gstudy import GStudy as GStudy
    from gtheory.analyses.gstudy import from_components as from_components
    from gtheory.analyses.gstudy import from_mean_squares as from_mean_squares
    from gtheory.analyses.gstudy import gstudy as gstudy
    from gtheory.analyses.inspection import inspect as inspect
    from gtheory.analyses.judges import Judges as Judges
    from gtheory.analyses.judges import judges as judges
    from gtheory.analyses.load import load as load
    from gtheory.analyses.look import report as report
    from gtheory.analyses.meta import MetaAnalysis as MetaAnalysis
    from gtheory.analyses.meta import meta_analysis as meta_analysis
    from gtheory.analyses.mgstudy import MGStudy as MGStudy
    from gtheory.analyses.mgstudy import mgstudy as mgstudy
    from gtheory.analyses.plan import Plan as Plan
    from gtheory.analyses.read import infer_design as infer_design
    from gtheory.analyses.read import load_example as load_example
    from gtheory.analyses.read import read as read
    from gtheory.analyses.report import Report as Report
    from gtheory.analyses.reproducibility import Reproducibility as Reproducibility
    from gtheory.analyses.reproducibility import reproducibility_table as reproducibility_table
    from gtheory.analyses.run import run_study as run_study
    from gtheory.analyses.scores import Scores as Scores
    from gtheory.analyses.simulate import simulate as simulate
    from gtheory.analyses.spans import Spans as Spans
    from gtheory.analyses.spans import spans as spans
    from gtheory.design.design import Design as Design
    from gtheory.documents.findings import Finding as Finding
    from gtheory.io.files import Source as Source
else:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"gtheory.{module}"), name))
        raise AttributeError(f"module 'gtheory' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
