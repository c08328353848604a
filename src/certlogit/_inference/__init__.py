"""Estimates, limits and tests of a fit's linear combinations, and their claims."""
