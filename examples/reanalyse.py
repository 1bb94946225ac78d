"""Reanalyse a published table: the components of Bayerl & Paul (2007), and a table of label pairs."""

import gtheory as gt

design = "consonant x granularity x team x material"
rates = gt.load_example("shriberg_lof")
print(rates.attrs["description"])
study = gt.gstudy(rates, design, score="agreement", negative="sequential")
print(study)

# With only the printed components, the ranking of sources is the same; single levels need the data.
printed = study.components["raw_variance"].round(5)
print(gt.from_components(printed, design, n=study.n, negative="sequential").diagnose(object=None).sources)

labels = gt.load_example("reidsma")
print(labels.attrs["description"])
for options in ({}, {"missing": "U"}, {"missing": "U", "merge": dict.fromkeys("ABCD", "single")}):
    found = gt.agreement(labels, item="item", coder="coder", label="label", **options)
    print(f"alpha {found.coefficients.at['alpha', 'estimate']:.2f} with {options}")
