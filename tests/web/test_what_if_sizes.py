"""The table of a change's effects claims no more of a purchase than the report does."""

import re
from types import SimpleNamespace

import pandas as pd

import gtheory as gt
from gtheory.web.what_if import effects
from tests.helpers import ROOT


def test_a_size_with_no_upper_limit_is_given_as_a_least():
    report = gt.report(ROOT / "designs" / "data" / "tickets_pilot.csv")
    least = re.search(r"needs (at least \d+) coders", " ".join(report.render(detail="brief").split()))[1]
    assert least in str(effects(report, report))


def test_a_figure_is_not_rounded_across_the_mark_that_its_verdict_goes_by():
    uses = pd.DataFrame([{"group": None, "use": "single", "verdict": "only tentatively", "estimate": 0.797}])
    report = SimpleNamespace(uses=uses, purchase=pd.DataFrame(columns=["size"]))
    assert effects(report, report)[0].after == "only tentatively (0.797)"  # and not 0.80, which would be enough
