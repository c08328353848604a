"""The tilted lattice: its estimate, its tails and their inversion."""
