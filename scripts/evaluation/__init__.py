"""Evaluations that print the figures in docs/. Run one with `scripts/evaluate NAME`."""
