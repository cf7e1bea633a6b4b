"""The three scores and the Bayes error, on arrays. Nothing here knows of words, files or English.

A score is computed between a row and a column, which are acceptors of an `fsa.batch`. Their total
is the summed weight of all their alignments, and their score is the total times a scale factor.

phone_lattices   the entry point: the phone acceptors of some phrases, and their scores
weights          a channel as the edit weights of one score
reference        the pynini compositions that define the scores
trellis          the edit recurrence for one pair: totals, alignments and expected counts
operands         acceptors with scale factors and pruning bounds, as rows or columns
kernel           the edit recurrence for 32 rows against a trie of columns, with pruning
simd             the vector intrinsics of the kernel
precision        runs the kernel in float32, then float64, then falls back on the trellis
scorer           matrices, top-k search and best pairs, split into tasks
workers          runs tasks on threads, an executor or a Dask cluster
sampling         random channel outputs
likelihoods      the likelihoods of those outputs under both acceptors of many pairs
segments         acceptors cut at the states that every path visits, with shared ends trimmed
proposal         the importance-sampling proposal for two distant phrases
bayes_error      Monte Carlo estimates of the Bayes error (`min_error`) and of rho
alignment_costs  the table of phone alignment costs that the graph searches use
"""
