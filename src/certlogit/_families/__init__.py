"""The binomial and conditional likelihoods, their penalty, and its bounds."""
