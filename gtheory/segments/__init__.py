"""Agreement on spans: where coders put them, and what they call them."""
