"""A WFST toolkit that finds the confusable phrases of a spoken vocabulary.

Example:
    model = fst_confuse.Model(snr=0)
    model.compare("wait", "eight").bhattacharyya
    model.compile("nato").worst_pairs(top=5)
"""

import lazy_loader

# __init__.pyi lists the exports. Each is imported on first use, so the CLI starts without numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
