"""Strata, each given its number of events."""
