"""The list of analyses. It imports none of them until one is used, so that `gtheory --help` is quick.

To add an analysis, write a folder whose api.py has a function marked `@analysis` that returns a `Result`, and give it
an `Entry` here. Its command, its section in a study file, its public name and its place in a report follow from that.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import reduce
from importlib import import_module
from typing import Any, Literal


@dataclass(frozen=True)
class ByGroup:
    """What is shown, beside a summary, when an analysis is repeated for each value of a column."""

    title: str = ""  # by default that of one result
    table: str = ""  # to stack among a report's details
    is_in_full: bool = False  # each group's own result follows the summary, with its charts
    splits_rows: bool = False  # in a study, this is the step that splits the data, and so the one that says so


@dataclass(frozen=True)
class Entry:
    """One analysis. Its key in ANALYSES is the name of its command and of its section in a study file."""

    folder: str  # in gtheory/analyses
    function: str  # in the folder's api.py, where it is public as gt.NAME; or a method, such as "GStudy.plan"
    summary: str  # for --help
    example: str  # of the command's arguments
    _: KW_ONLY
    exports: tuple[str, ...] = ()  # the other public names in api.py, such as the result's class

    # How it is run.
    after: str = ""  # the analysis whose result it takes in place of data
    multivariate: str = ""  # the function for a study of several variables
    simulation: str = ""  # the function that takes its place where there are no data
    shortcut: str = ""  # a function in api.py that needs no G-study, and gives None for data that do
    works_on_saved: bool = False  # a saved G-study is enough for it
    keys_go: Literal["section", "top", "nowhere"] = "section"  # in a study file

    # Its place in a report.
    kind: str = ""  # its result's _KIND, if that is not the analysis's name
    answer_rank: int = 140  # the answers that open a report go from the lowest to the highest
    plain_tables: tuple[str, ...] = ()  # these keep their names; the others take the kind as a prefix
    by_group: ByGroup = ByGroup()

    @property
    def has_gstudy(self) -> bool:
        """Whether it is a G-study, or follows from one."""
        return self.keys_go == "top" or self.after == "gstudy"

    def find(self, is_multivariate: bool = False) -> Callable[..., Any]:
        """Import the function that runs it."""
        return find(self.multivariate if is_multivariate else self.function)

    def find_shortcut(self) -> Callable[..., Any]:
        return getattr(import_module(f"gtheory.analyses.{self.folder}.api"), self.shortcut)


_SCORES = "ratings.csv"
_LABELS = "labels.csv"

# In the order in which a study runs them, and a report gives their details.
ANALYSES = {
    "agreement": Entry(
        "agreement",
        "agreement",
        "Compute kappa, alpha and the like, and find where agreement breaks.",
        f"{_LABELS} --item item --coder coder --label label",
        exports=("Agreement",),
        answer_rank=10,
        plain_tables=(
            "icc",
            "groups",
            "comparison",
            "self_agreement",
            "coders",
            "merges",
            "pairs",
            "group_pairs",
            "votes",
        ),
    ),
    "gstudy": Entry(
        "gstudy",
        "gstudy",
        "Split the variation in the scores into its sources, such as items and coders.",
        f'{_SCORES} --design "item x coder" --score score',
        exports=("GStudy", "from_components", "from_mean_squares"),
        multivariate="mgstudy",
        keys_go="top",
        answer_rank=160,
        plain_tables=("components", "anova", "categories", "summary"),
        by_group=ByGroup("G-studies", "components", is_in_full=True, splits_rows=True),
    ),
    "mgstudy": Entry(
        "mgstudy",
        "mgstudy",
        "Split the variation in several criteria, and say how they go together.",
        'ratings.csv --design "item x coder" --score clarity,accuracy',
        exports=("MGStudy", "load"),
        keys_go="top",
        answer_rank=150,
        plain_tables=("covariances", "anova"),
        by_group=ByGroup(table="components", splits_rows=True),
    ),
    "diagnose": Entry(
        "diagnose",
        "GStudy.diagnose",
        "Find what makes the scores unreliable, and what to do.",
        f"{_SCORES} --object item",
        exports=("Diagnosis",),
        after="gstudy",
        multivariate="MGStudy.diagnose",
        works_on_saved=True,
        kind="diagnosis",
        answer_rank=40,
        plain_tables=("sources", "levels", "cells", "findings"),
    ),
    "means": Entry(
        "means",
        "GStudy._tabulate_means",
        "Give the mean score, overall or by group, with its interval.",
        f"{_SCORES} --facets coder",
        after="gstudy",
        shortcut="means_of_questions",
        answer_rank=50,
        plain_tables=("means",),
    ),
    "compare": Entry(
        "compare",
        "GStudy.compare",
        "Say which systems, or other objects, truly differ.",
        f"{_SCORES} --object system",
        exports=("Comparison",),
        after="gstudy",
        shortcut="compare_preferences",
        kind="comparison",
        answer_rank=70,
        plain_tables=("objects",),
    ),
    "dstudy": Entry(
        "dstudy",
        "GStudy.dstudy",
        "Say how reliable other numbers of coders or items would be.",
        f"{_SCORES} --object item --n coder=1,2,3",
        exports=("DStudy",),
        after="gstudy",
        multivariate="MGStudy.dstudy",
        works_on_saved=True,
        answer_rank=30,
        plain_tables=("projections", "correlations"),
    ),
    "scores": Entry(
        "scores",
        "GStudy.scores",
        "Give each item's or person's score, with its range and rank, and say who passes.",
        f"{_SCORES} --object item --cut 3",
        exports=("Scores",),
        after="gstudy",
        multivariate="MGStudy.scores",
        answer_rank=60,
        plain_tables=("decisions",),
    ),
    "plan": Entry(
        "plan",
        "GStudy.plan",
        "Find the cheapest way to reach a reliability, or the best within a budget.",
        f"{_SCORES} --object item --cost label=0.1 --target 0.8",
        exports=("Plan",),
        after="gstudy",
        multivariate="MGStudy.plan",
        works_on_saved=True,
        answer_rank=110,
        plain_tables=("best", "frontier", "alternatives"),
    ),
    "reproducibility": Entry(
        "agreement",
        "Agreement.reproducibility",
        "Say how often another panel's majority vote would differ.",
        f"{_LABELS} --coders 3,5,7",
        exports=("Reproducibility", "reproducibility_table"),
        after="agreement",
        simulation="Reproducibility.simulated",
        answer_rank=120,
    ),
    "judges": Entry(
        "judges",
        "judges",
        "Say whether a model, or a new coder, can stand in for a coder.",
        f"{_LABELS} --candidates model",
        exports=("Judges",),
        answer_rank=90,
        plain_tables=("tests", "references"),
    ),
    "labels": Entry(
        "labels",
        "final_labels",
        "Settle one label for each item, and say what to label next.",
        f"{_LABELS} --output final.csv",
        exports=("FinalLabels",),
        kind="final_labels",
        answer_rank=80,
        plain_tables=("labels", "queue", "thresholds", "shares", "adjudication"),
    ),
    "check": Entry(
        "corpus",
        "check_corpus",
        "Find likely errors in a corpus that was labelled once.",
        "corpus.csv --token token --label tag --sentence sentence",
        exports=("CorpusCheck",),
        kind="corpus_check",
        answer_rank=100,
        plain_tables=("suspects", "ngrams", "rules"),
    ),
    "spans": Entry(
        "spans",
        "spans",
        "Measure agreement on spans, such as entities, and say why coders differ.",
        "export.json --tool label-studio",
        exports=("Spans",),
        answer_rank=20,
        plain_tables=("disagreements", "places", "units", "final"),
    ),
    "transcripts": Entry(
        "transcripts",
        "transcripts",
        "Align transcripts in words, characters or IPA, and say how coders differ.",
        "typed.csv --unit phone",
        exports=("Transcripts",),
        answer_rank=5,
        plain_tables=("consonants", "confusions", "costs", "final", "units"),
    ),
    "meta": Entry(
        "meta",
        "meta_analysis",
        "Pool agreement rates over studies, and test what moves them.",
        "batches.csv --rate agreement --n items --moderators training",
        exports=("MetaAnalysis",),
        kind="meta_analysis",
        answer_rank=130,
        plain_tables=("pooled", "subgroups", "studies", "leave_one_out"),
    ),
    "inspect": Entry(
        "inspect",
        "inspect",
        "Describe a file: its columns, their design, and the command to run next.",
        "data.csv",
        keys_go="nowhere",
        kind="inspection",
    ),
}

# Each analysis's entry, by the _KIND of its result.
BY_KIND = {entry.kind or name: entry for name, entry in ANALYSES.items()}

# The module that holds each of the analyses' public names.
MODULES = {
    name: f"gtheory.analyses.{entry.folder}.api"
    for entry in ANALYSES.values()
    for name in (entry.function, *entry.exports)
    if "." not in name
}


def find(name: str) -> Callable[..., Any]:
    """Import a public function or method, such as "agreement" or "GStudy.plan"."""
    path = name.split(".")
    module: Any = import_module(MODULES[path[0]])
    return reduce(getattr, path, module)
