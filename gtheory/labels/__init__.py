"""From several coders' labels to one for each item, and to what should be labelled next."""
