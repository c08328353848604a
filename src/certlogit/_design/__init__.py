"""Validation: formulas, frames and arrays become one validated design."""
