"""Fit channels to confusion tables and to pairs of spoken and heard text.

learning        `fit_channel`: EM training of a user's channel, and of the built-in `recogniser`
discriminative  its second stage, which adds a ranking objective at fixed error rates
word_corpus     fits the built-in `human` to a corpus of misheard words
alignments      the E step: expected counts over all alignments
loglinear       the M step: MAP estimation of log odds from counts
design_matrix   the features that tie a table's cells together
ranking         the ranking objective and its gradient
rates           constrains a table's substitution, deletion and insertion rates
adam            stochastic gradient ascent
segmentation    splits a transcript into correct words and error segments
"""
