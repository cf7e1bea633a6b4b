"""The importance-sampling proposal for two distant phrases.

The Bayes error comes from the channel outputs that are likely under both phrases, which samples
from either phrase rarely reach. The proposal is an acceptor halfway between the two. It copies the
long runs of phones that they share. Between those runs it has one path for each sampled alignment
of the phrases, and each aligned pair of symbols becomes a new symbol whose output distribution is
the normalised geometric mean of theirs.

The proposal affects only the variance of an estimate, never its expectation.
"""

from collections import Counter
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

import numpy as np

from fst_confuse.fsa.batch import AcceptorBatch, build_union_arcs
from fst_confuse.scoring.segments import Segments, join_segments
from fst_confuse.scoring.trellis import GAP, sample_alignments
from fst_confuse.scoring.weights import (
    EditWeights,
    build_forward_weights,
    get_alignment_weights,
    get_edit_weights,
)

if TYPE_CHECKING:
    from fst_confuse.channel import Channel

_MAX_ALIGNMENTS = 48  # sampled for each span in which the phrases differ
_MAX_ARCS = 6_000  # approximate; long phrases get fewer alignments
_MIN_ANCHOR_LENGTH = 5  # a shorter run of shared segments can be a coincidence


def build_proposal(
    channel: "Channel", first: Segments, second: Segments, random: np.random.Generator
) -> tuple[EditWeights, AcceptorBatch]:
    """Build the proposal for two acceptors of channel input symbols.

    Returns:
        The `forward` weights, with a row appended for each new symbol, and the proposal.
    """
    alignment_count = min(_MAX_ALIGNMENTS, max(_MAX_ARCS // (len(first) + len(second)), 1))
    alignment_weights = get_alignment_weights(channel)
    new_labels: dict[tuple[int, int], int] = {}
    segments: Segments = []
    first_index = second_index = 0
    for first_start, second_start, length in _find_anchors(first, second):
        row = join_segments(first[first_index:first_start]).raise_weights(0.5)
        column = join_segments(second[second_index:second_start]).raise_weights(0.5)
        alignments = sample_alignments(alignment_weights, row, column, alignment_count, random)
        if counts := Counter(filter(None, alignments)):
            strings = [
                [
                    new_labels.setdefault(pair, len(channel.spoken) + len(new_labels))
                    for pair in path
                ]
                for path in counts
            ]
            shares = [count / counts.total() for count in counts.values()]
            segments.append(build_union_arcs(strings, shares))
        segments += first[first_start : first_start + length]
        first_index, second_index = first_start + length, second_start + length
    return _append_mean_symbols(channel, list(new_labels)), join_segments(segments)


def _find_anchors(first: Segments, second: Segments) -> list[tuple[int, int, int]]:
    """Find the shared runs, as (start in `first`, start in `second`, length), then an empty one.

    A run gives up its first and last segment to the adjacent spans, where they can take part in
    an alignment.
    """
    unweighted = [[tuple(arc[:3] for arc in arcs) for arcs in side] for side in (first, second)]
    matcher = SequenceMatcher(None, unweighted[0], unweighted[1], autojunk=False)
    anchors = []
    for first_start, second_start, length in matcher.get_matching_blocks():
        if length >= _MIN_ANCHOR_LENGTH:
            skipped = 1 if first_start or second_start else 0
            anchors.append((first_start + skipped, second_start + skipped, length - skipped - 1))
    return [*anchors, (len(first), len(second), 0)]


def _append_mean_symbols(channel: "Channel", symbol_pairs: list[tuple[int, int]]) -> EditWeights:
    """Extend the `forward` weights by one input symbol for each pair of symbols or `GAP`."""
    forward = get_edit_weights(channel, "forward")
    # [input symbol, output symbol]. The last column is deletion. The last row is `GAP`, whose
    # output is an insertion or, with weight 1, nothing.
    outputs = np.block(
        [[forward.substitution, forward.deletion[:, None]], [forward.insertion, 1.0]]
    )
    means = np.array([np.sqrt(outputs[first] * outputs[second]) for first, second in symbol_pairs])
    means = means.reshape(-1, outputs.shape[1])
    means *= forward.final_weight / means.sum(axis=1, keepdims=True)
    table = np.concatenate((outputs[:GAP], means))
    return build_forward_weights(
        table[:, :-1], table[:, -1], forward.insertion, forward.final_weight
    )
