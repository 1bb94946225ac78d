"""From files and tool exports to a table."""
