"""From components and observations to sources, levels and findings."""
