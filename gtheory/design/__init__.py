"""Design notation and the lattice of effects that it implies."""
