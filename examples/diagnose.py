"""Find the biased and the noisy coder in a synthetic pilot."""

import gtheory as gt

study = gt.gstudy(gt.load_example("pilot"), "item x coder", score="score")
for finding in study.diagnose(object="item").findings:
    print("*", finding)
