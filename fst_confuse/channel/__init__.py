"""The channel C: a memoryless edit transducer from spoken phones to heard phones.

loading        `load_channel`: from a built-in name, a table file, an array or an FST
channel        `Channel`: the edit probabilities at any SNR
contexts       context-dependent phones, such as t/final
tables         reads and writes confusion tables
fst_import     converts an FST to a confusion table
features       the phonetic features of a confusion
extrapolation  extends an English channel to other phones by regression on those features
noise          Cox and Vinagre's noise transforms and stress
calibration    compares a channel with human confusion matrices
"""

from fst_confuse.channel.channel import Channel
from fst_confuse.channel.loading import list_built_in_channels, load_channel

__all__ = ["Channel", "list_built_in_channels", "load_channel"]
