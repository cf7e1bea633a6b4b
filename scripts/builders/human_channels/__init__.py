"""Fit the built-in channels of human listeners.

syllables   a log-linear model of phone confusions in nonsense-syllable tests
corpus      word confusions from the English Consistent Confusion Corpus
model       the `human`, `non-native` and `radio` channels, which combine the two
"""
