"""From synthetic labels to agreement rates, and from the rates to their sources. See designs/granularities.toml."""

from pathlib import Path

import gtheory as gt

labels = Path(__file__).parents[1] / "designs" / "data" / "granularities.csv"
agreement = gt.agreement(labels, item="item", coder="coder", label="label", by=["category", "granularity", "team"])
study = gt.gstudy(agreement.groups, "category x granularity x team", score="pairwise", size="n_items")
print(study.diagnose(object=None))
