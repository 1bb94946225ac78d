"""Variance components and their sampling distribution."""
