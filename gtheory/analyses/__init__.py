"""One module for each analysis: its options, its run and its result."""
