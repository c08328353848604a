"""Independent binomial rows."""
