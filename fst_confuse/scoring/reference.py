"""The definition of each score, as a pynini composition whose total weight it is.

A `spoken` acceptor is over `channel.spoken`, and its weights are probabilities. A `heard` acceptor
is over `channel.heard`, and has each string once with weight 1. Both are log64, and FST label n is
symbol n - 1. C is the channel transducer, and "." is composition. No argument is mutated.
"""

from typing import TYPE_CHECKING

import numpy as np
import pynini

from fst_confuse import fsts
from fst_confuse.fsts import Fst
from fst_confuse.scoring.weights import compute_phone_scales, get_edit_weights

if TYPE_CHECKING:
    from fst_confuse.channel import Channel


def compose_forward(channel: "Channel", spoken: Fst, heard: Fst) -> Fst:
    """Build spoken . C . heard, a log64 transducer from spoken to heard symbols."""
    return fsts.compose(spoken, channel.fst, heard)


def compose_inner_product(channel: "Channel", first: Fst, second: Fst) -> Fst:
    """Build (first . W . C') . inverse(second . W . C'), a log64 transducer over spoken symbols.

    C' has the square roots of C's weights, and W weights each phone by `compute_phone_scales`. The
    total is K(x, y), and the Bhattacharyya score is K(x, y) / sqrt(K(x, x) * K(y, y)).
    """
    scales = enumerate(compute_phone_scales(channel).tolist(), 1)
    scaling = fsts.build_fst(((0, 0, label, label, scale) for label, scale in scales), {0: 1})
    root_channel = fsts.compose(scaling, _raise_weights(channel.fst, 0.5))
    first_output, second_output = (fsts.compose(x, root_channel) for x in (first, second))
    return fsts.compose(first_output.arcsort("olabel"), pynini.invert(second_output))


def compose_dp(channel: "Channel", spoken: Fst, heard: Fst) -> Fst:
    """Build warp(spoken) . M . warp(heard), a tropical transducer from spoken to heard symbols.

    warp drops an acceptor's weights and lets each phone repeat. M is the substitution table.
    """
    table = get_edit_weights(channel, "dp").substitution
    substitution = fsts.build_fst(
        ((0, 0, a + 1, b + 1, weight) for (a, b), weight in np.ndenumerate(table)), {0: 1}
    )
    first, second = (
        fsts.compose(_raise_weights(acceptor, 0), _build_repeater(symbol_count)).project("output")
        for acceptor, symbol_count in zip((spoken, heard), table.shape, strict=True)
    )
    return fsts.to_tropical(fsts.compose(first, substitution, second))


def _build_repeater(symbol_count: int) -> Fst:
    """Build a transducer that writes each input label once or more. State n has just written n."""
    labels = range(1, symbol_count + 1)
    copies = [(state, label, label, label, 1.0) for state in (0, *labels) for label in labels]
    repeats = [(label, label, 0, label, 1.0) for label in labels]
    return fsts.build_fst(copies + repeats, dict.fromkeys(labels, 1.0))


def _raise_weights(fst: Fst, power: float) -> Fst:
    """Copy `fst` with each probability raised to `power`."""
    arcs = fsts.to_arcs(fst)
    final = np.multiply(arcs.final, power, out=arcs.final, where=np.isfinite(arcs.final))
    return fsts.from_arcs(arcs._replace(final=final, cost=arcs.cost * power))
