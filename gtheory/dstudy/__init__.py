"""Projection to other designs, planning and assignment."""
