"""Meta-analysis of agreement rates."""
