"""Pool the agreement rates of 16 synthetic batches, and test what moves them."""

import gtheory as gt

print(gt.meta_analysis(gt.load_example("batches"), rate="agreement", n="items", moderators=["training", "categories"]))
