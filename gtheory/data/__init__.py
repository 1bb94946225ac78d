"""From files to tables, and from tables to integer-coded observations."""
