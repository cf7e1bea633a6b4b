"""Find confusable phrases, in a list or in a grammar's lattice. Nothing here gives a verdict.

One query against a vocabulary:

list_search      top-k and best pairs of enumerated phrases, by the scoring kernel
grammar_search   top-k in a grammar, by rescoring the phrases that `best_first` proposes
best_first       A* search of a word transducer
results          the types that queries return

All the pairs that `check` must consider:

pair_groups      pairs grouped by their difference in words, and the `PairFinder` interface
list_finder      a `PairFinder` that scores every pair, with `list_search`
lattice_finder   a `PairFinder` for grammars too large to enumerate. It uses the rest:
phone_graph      the word graph, with one arc for each pronunciation
product_search   the product of that graph with itself, pruned by alignment cost
path_pairs       one pair of phrases for each difference in that product
contexts         where a difference can occur, and which words can surround it
context_ranking  the contexts in which a difference scores highest
"""
