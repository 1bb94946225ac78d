"""The notes of each analysis, written from its facts."""
