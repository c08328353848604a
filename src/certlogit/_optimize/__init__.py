"""Newton's method, constraints, profiles and the search for a global maximum. It knows no model."""
