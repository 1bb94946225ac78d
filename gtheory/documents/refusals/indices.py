"""Why an agreement index or a meta-analysis cannot be computed."""
