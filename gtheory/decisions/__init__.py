"""From components to projections, plans and diagnoses."""
