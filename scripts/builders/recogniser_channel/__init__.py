"""Fit and test the built-in channel of speech recognisers.

earnings     the errors of five engines on the Earnings-21 corpus
utterances   the errors of Whisper and wav2vec2, on clean and noisy speech
fitting      the `recogniser` channel and its recommended threshold
"""
