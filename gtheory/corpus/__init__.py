"""Likely errors in a corpus that was labelled once."""
