"""A grammar composed with its lexicon, as arrays."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fst_confuse.fsa.batch import Floats, Indices, sizes_to_offsets

if TYPE_CHECKING:
    from fst_confuse.fsts import Fst


class WordTransducer(NamedTuple):
    """An acyclic transducer from words to phones, in topological order from state 0.

    Weights multiply along a path.
    """

    arc_offsets: Indices  # [state]: its first arc; a state's arcs are sorted by word
    word: Indices  # [arc]: the FST's input label; 0 is epsilon
    symbol: Indices  # [arc]: the FST's output label minus 1; -1 is epsilon
    target: Indices  # [arc]
    weight: Floats  # [arc]
    final_weight: Floats  # [state]; 0 if it is not final
    word_count: int

    @classmethod
    def from_fst(cls, transducer: "Fst", power: float, word_weights: Floats) -> "WordTransducer":
        """Convert an FST whose weights are negative logs. It is not mutated.

        Args:
            power: Each probability is raised to this. 0 drops the weights.
            word_weights: [word label - 1]: a further factor on the word's arcs.
        """
        from fst_confuse import fsts

        arcs = fsts.to_arcs(transducer.copy().topsort().arcsort("ilabel"))
        is_final = np.isfinite(arcs.final)
        final_weight = np.zeros(len(is_final))
        final_weight[is_final] = np.exp(-power * arcs.final[is_final])
        return cls(
            arc_offsets=sizes_to_offsets(np.bincount(arcs.source, minlength=len(is_final))),
            word=arcs.ilabel.astype(np.int64),
            symbol=arcs.olabel.astype(np.int64) - 1,
            target=arcs.target.astype(np.int64),
            weight=np.exp(-power * arcs.cost) * np.append(1.0, word_weights)[arcs.ilabel],
            final_weight=final_weight,
            word_count=len(word_weights),
        )
