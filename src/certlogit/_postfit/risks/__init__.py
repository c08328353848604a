"""Risks with intervals, of single rows and standardised."""
