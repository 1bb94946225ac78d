"""From a table to integer-coded scores, labels or sets, and the checks on them."""
