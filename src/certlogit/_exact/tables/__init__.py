"""Odds ratios of 2 x 2 tables."""
