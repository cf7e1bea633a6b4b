"""Analyses of a whole vocabulary, of a grammar, and of wake words.

simulation            `simulate`: Monte Carlo recognition accuracy, using `map_decoders`
potential_confusions  `analyze`: confusion matrix statistics, with the distribution of `delta`
validation            `validate`: the model against observed confusions, using `ranking`
word_errors           word-level outcomes of a misrecognition, for `simulate` and `analyze`
misheard              `misheard`: the likeliest misrecognitions of a phrase
wake                  `wake`: the likeliest false accepts of a wake word
summaries             the weakest phrases and words of a simulation, for reports
lint                  `lint_grammar`: static checks of a grammar
"""

import lazy_loader

# The exports are listed in __init__.pyi, and imported on first use: `grammar lint` needs no numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
