"""Agreement coefficients, majority votes and item tables."""
