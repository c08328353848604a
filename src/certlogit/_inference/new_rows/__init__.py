"""Rows of the design for new data, and for settings of the covariates."""
