"""Benchmarks that print the tables of docs/performance.md. Run them with `scripts/bench`.

comparisons   fst-confuse against a peer on the same job
commands      every command at two input sizes
peers         the peer implementations: RapidFuzz and a plain numba loop
inputs        seeded input generators
timing        CPU time and peak memory
table         the types that a benchmark returns
"""
