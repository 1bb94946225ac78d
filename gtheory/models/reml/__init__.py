"""Variance components by restricted maximum likelihood (REML; Patterson & Thompson 1971).

estimate.py is the way in, and chooses among the rest:

- criterion.py evaluates the criterion of unbalanced data exactly, with blocks.py and cholesky.py.
- optimise.py minimises it from one start. optima.py does so from many (starts.py), and compares the local optima.
- stochastic.py fits data that are costly to factor, with the equations of iterative.py.
"""
