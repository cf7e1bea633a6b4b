"""The E step: the expected count of each cell of a channel table, by forward-backward."""

from typing import NamedTuple

import numpy as np

from fst_confuse.channel.noise import FloatArray
from fst_confuse.fsa.batch import AcceptorBatch, Indices
from fst_confuse.scoring import trellis
from fst_confuse.scoring.weights import EditWeights, build_forward_weights


class TrainingPairs(NamedTuple):
    """Observed pairs of spoken and heard phrases.

    Attributes:
        spoken: Phone acceptors over the channel's input symbols.
        heard: Phone acceptors over the channel's output symbols.
        pairs: [pair, 2]: an index into `spoken` and an index into `heard`.
        counts: [pair]: the number of times each pair was observed.
    """

    spoken: AcceptorBatch
    heard: AcceptorBatch
    pairs: Indices
    counts: FloatArray


def table_to_weights(table: FloatArray) -> EditWeights:
    """Return the forward score's edit weights for a table in the layout of `Channel.table`."""
    stop = table[-1, -1]
    return build_forward_weights(
        stop * table[:-1, :-1], stop * table[:-1, -1], table[-1, :-1], stop
    )


def assemble_count_table(
    substitution: FloatArray, deletion: FloatArray, insertion: FloatArray
) -> FloatArray:
    """Arrange edit counts, or gradients by log edit weights, in the layout of `Channel.table`.

    The last cell is the stop count: one for each substitution or deletion.
    """
    stop_count = substitution.sum() + deletion.sum()
    return np.block([[substitution, deletion[:, None]], [insertion, stop_count]])


def compute_expected_counts(table: FloatArray, training: TrainingPairs) -> tuple[FloatArray, float]:
    """Return the expected count of each cell of `table`, and the log likelihood of `training`."""
    edits = trellis.compute_expected_counts(
        table_to_weights(table), training.spoken, training.heard, training.counts, training.pairs
    )
    counts = assemble_count_table(edits.substitution, edits.deletion, edits.insertion)
    counts[-1, -1] += training.counts.sum()  # insertion also stops at the end of each phrase
    return counts, float(training.counts @ edits.log_totals)
