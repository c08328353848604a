"""Linear algebra, in floats and in fractions. It knows nothing of data sets."""
