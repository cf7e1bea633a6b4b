"""Seeded input generators, shared by the tests and the evaluations."""
