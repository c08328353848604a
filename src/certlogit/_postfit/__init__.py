"""What is computed from a fit: contrasts, curves, tests by term and risks."""
