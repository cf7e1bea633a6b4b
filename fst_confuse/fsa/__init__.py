"""Acyclic finite-state acceptors stored as numpy arrays, which jitted code can read.

batch            a ragged batch of small acceptors, and the shared array types
concatenation    the concatenations of acceptors that have two paths for one string
shared_strings   a prefilter for acceptors that have a string in common
parallel_arcs    parallel arcs merged into one label
trie             a batch as a prefix trie with shared suffixes, for the scoring kernel
word_transducer  one large transducer from words to phones, for best-first search
"""
