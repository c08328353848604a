"""The fits that users make: ordinary, Firth and conditional."""
