"""Commands and study files."""
