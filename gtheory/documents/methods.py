"""What a paper should report (Bayerl & Paul 2011, section 5.2), and a methods paragraph to paste."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from gtheory.documents.columns import words
from gtheory.documents.document import Block, Bullets, Exhibit, Heading, Paragraph
from gtheory.version import VERSION
from gtheory.wording import join

FACTS = {
    "annotators": "Number of annotators",
    "material": "Type and amount of material",
    "categories": "Number of categories",
    "selection": "Criteria for selecting annotators",
    "expertise": "Annotators' expert status",
    "training": "Type and intensity of training",
    "index": "Type and computation of the index",
    "purpose": "Purpose of calculating agreement",
}
REFERENCES = {
    "Bayerl & Paul, 2007": (
        "Identifying sources of disagreement: Generalizability theory in manual annotation "
        "studies. Computational Linguistics 33(1)."
    ),
    "Bayerl & Paul, 2011": (
        "What determines inter-coder agreement in manual annotations? A meta-analytic "
        "investigation. Computational Linguistics 37(4)."
    ),
    "Brennan, 2001": "Generalizability Theory. Springer.",
    "Calderon, Reichart & Dror, 2025": "The Alternative Annotator Test for LLM-as-a-Judge. Proceedings of ACL.",
    "DerSimonian & Laird, 1986": "Meta-analysis in clinical trials. Controlled Clinical Trials 7(3).",
    "Gwet, 2014": "Handbook of Inter-Rater Reliability, 4th edition. Advanced Analytics.",
    "Henderson, 1953": "Estimation of variance and covariance components. Biometrics 9(2).",
    "Knapp & Hartung, 2003": (
        "Improved tests for a random effects meta-regression with a single covariate. Statistics in Medicine 22(17)."
    ),
    "Krippendorff, 2011": "Computing Krippendorff's alpha-reliability. University of Pennsylvania.",
    "Patterson & Thompson, 1971": "Recovery of inter-block information when block sizes are unequal. Biometrika 58(3).",
    "Shrout & Fleiss, 1979": (
        "Intraclass correlations: Uses in assessing rater reliability. Psychological Bulletin 86(2)."
    ),
    "Ting et al., 1990": (
        "Confidence intervals on linear combinations of variance components that are unrestricted in sign. "
        "Journal of Statistical Computation and Simulation 35."
    ),
    "Tipton & Pustejovsky, 2015": (
        "Small-sample adjustments for tests of moderators and model fit using robust variance estimation in "
        "meta-regression. Journal of Educational and Behavioral Statistics 40(6)."
    ),
}


@dataclass(frozen=True)
class Method:
    """What one result adds to the methods paragraph, and the facts that it can supply."""

    text: str
    facts: Mapping[str, str] = field(default_factory=dict)


def fact_table(given: Mapping[str, object], methods: Sequence[Method]) -> pd.DataFrame:
    rows = []
    for key, name in FACTS.items():
        found = list(dict.fromkeys(method.facts[key] for method in methods if key in method.facts))
        derived = "; ".join(found if key == "index" else found[:1])
        value = str(given.get(key, "")).strip()
        if key == "material" and value and derived:
            value = f"{value} ({derived})"
        rows.append(
            {
                "fact": key,
                "name": name,
                "value": value or derived or None,
                "source": "study file" if value else "data" if derived else "missing",
            }
        )
    return pd.DataFrame(rows).set_index("fact")


def paragraph(facts: pd.DataFrame, methods: Sequence[Method]) -> str:
    known = facts[(facts["source"] != "missing") & ((facts.index != "index") | (facts["source"] != "data"))]
    context = [f"{row.name}: {row.value.rstrip('.')}." for row in known.itertuples()]
    texts = list(dict.fromkeys(method.text for method in methods if method.text))
    return " ".join([*texts, *context, f"Analyses were run with gtheory {VERSION}."])


def closing(facts: pd.DataFrame, text: str) -> list[Block]:
    missing = list(facts.index[facts["source"] == "missing"])
    footnote = f"Still missing: {join(missing)}. Add them under [report] in the study file." if missing else ""
    columns = [words("Fact", facts["name"]), words("From", facts["source"])]
    cited = [
        (f"{key.replace(', 1', ' (1').replace(', 2', ' (2')}). {title}", "")
        for key, title in REFERENCES.items()
        if key in text
    ]
    return [
        Heading("Methods"),
        Paragraph(text),
        *([Bullets(cited)] if cited else []),
        Exhibit("What a paper should report (Bayerl & Paul 2011)", columns, None, footnote),
    ]
