"""Sweeps, replications, intervals, verdicts and the sizing search."""
