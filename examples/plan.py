"""From a synthetic pilot to a design that is 90% sure to reach its target, and to who labels what."""

import gtheory as gt

study = gt.gstudy(gt.load_example("pilot"), "item x coder", score="score")
plan = study.plan(
    object="item", target=0.8, assurance=0.9, cost={"label": 0.4, "coder": 50}, n={"item": 500}, pool={"coder": 10}
)
print(plan)
print(plan.assignments().head(8))
