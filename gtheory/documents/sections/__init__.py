"""What each kind of result says: its answer, its tables and its charts."""
