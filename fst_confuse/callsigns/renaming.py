"""Choose replacement call-signs that conflict with none of the call-signs that they overlap."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from fst_confuse.callsigns.conflicts import ConflictDetector
from fst_confuse.callsigns.formats import Format
from fst_confuse.callsigns.parsing import CallSign
from fst_confuse.callsigns.schedule import Schedule
from fst_confuse.callsigns.scorer import score_pairs_approximately
from fst_confuse.progress import track_progress

_THRESHOLD_MARGIN = 0.999  # covers the rounding error of the float32 kernel
_MIN_BATCH_SIZE, _MAX_BATCH_SIZE = 4, 1024  # candidates scored at once; the first usually passes


class Renamer:
    """Allocates unique replacement call-signs greedily. Call-signs are referred to by index.

    Few candidates that pass the pair rules score above the threshold. So the first pass applies
    only the rules and scores its results in one batch. The second pass replaces those that failed,
    one at a time, with scoring.

    Args:
        unavailable: Call-signs never to allocate. One without an operator applies to all operators.
    """

    def __init__(
        self, schedule: Schedule, detector: ConflictDetector, allowed: Format,
        unavailable: Iterable[CallSign],
    ) -> None:  # fmt: skip
        self.schedule, self.detector, self.allowed = schedule, detector, allowed
        self.used = {
            (callsign.prefix, callsign.identifier)
            for callsign in chain(schedule.callsigns, unavailable)
        }
        pairs = schedule.pairs[schedule.pairs[:, 0] != schedule.pairs[:, 1]]
        arcs = np.concatenate((pairs, pairs[:, ::-1]))
        arcs = arcs[np.argsort(arcs[:, 0], kind="stable")]
        degrees = np.bincount(arcs[:, 0], minlength=len(schedule.callsigns))
        self.neighbours = np.split(arcs[:, 1], np.cumsum(degrees)[:-1])

    def find_replacements(self, indices: Sequence[int]) -> tuple[dict[int, CallSign], list[int]]:
        """Return the replacements by index, and the indices for which there is none."""
        callsigns, used = list(self.schedule.callsigns), set(self.used)
        # Highest degree first, because those call-signs are the most constrained.
        order = sorted(indices, key=lambda index: -len(self.neighbours[index]))
        pending = set(indices)
        for check_scores in (False, True):
            queue = [index for index in order if index in pending]
            for index in track_progress(queue, "renaming", len(queue)):
                others = [callsigns[i] for i in self.neighbours[index].tolist() if i not in pending]
                for new in self._allocate_callsigns(index, others, used, check_scores=check_scores):
                    pending.remove(index)
                    callsigns[index] = new
            if not check_scores:
                candidates = [(index, callsigns[index]) for index in queue if index not in pending]
                for index, candidate in self._find_similar(candidates, callsigns):
                    pending.add(index)
                    used.remove((candidate.prefix, candidate.identifier))
        replacements = {index: callsigns[index] for index in indices if index not in pending}
        return replacements, sorted(pending)

    def find_alternatives(
        self, replacements: dict[int, CallSign], count: int
    ) -> dict[int, list[CallSign]]:
        """Return up to `count` alternatives to each replacement, given all other replacements."""
        callsigns = [replacements.get(i, old) for i, old in enumerate(self.schedule.callsigns)]
        used = self.used | {(new.prefix, new.identifier) for new in replacements.values()}
        others = {
            index: [callsigns[i] for i in self.neighbours[index].tolist()] for index in replacements
        }
        alternatives = {
            index: self._allocate_callsigns(index, others[index], used, count=count)
            for index in replacements
        }
        candidates = [(index, new) for index, options in alternatives.items() for new in options]
        for index, candidate in self._find_similar(candidates, callsigns):
            alternatives[index].remove(candidate)
            alternatives[index] += self._allocate_callsigns(
                index, others[index], used, check_scores=True
            )
        return alternatives

    def _find_similar(
        self, candidates: list[tuple[int, CallSign]], callsigns: Sequence[CallSign]
    ) -> list[tuple[int, CallSign]]:
        """Return the (index, candidate) pairs that reach the threshold against a neighbour."""
        scorer, threshold = self.detector.scorer, self.detector.threshold
        if not candidates or threshold >= 1:
            return []
        neighbours = [self.neighbours[index] for index, _ in candidates]
        rows = np.repeat(np.arange(len(candidates)), list(map(len, neighbours)))
        distinct, columns = np.unique(np.concatenate(neighbours), return_inverse=True)
        scores = score_pairs_approximately(
            scorer.build_lattices([candidate for _, candidate in candidates]),
            np.stack((rows, columns), axis=1),
            scorer.build_lattices([callsigns[index] for index in distinct]),
        )
        return [candidates[row] for row in np.unique(rows[scores >= threshold * _THRESHOLD_MARGIN])]

    def _allocate_callsigns(
        self, index: int, others: list[CallSign], used: set[tuple[str, str]], *,
        count: int = 1, check_scores: bool = False,
    ) -> list[CallSign]:  # fmt: skip
        """Return up to `count` replacements for call-sign `index`, and add them to `used`.

        Each violates no pair rule with `others`. With `check_scores`, each also scores below the
        threshold against them.
        """
        old, rules = self.schedule.callsigns[index], self.detector.rules
        used_keys = set(chain.from_iterable(rules.get_keys(other.identifier) for other in others))
        candidates: Iterator[CallSign] = (
            CallSign(old.prefix, identifier, separator=old.separator)
            for identifier in self.allowed.iterate_nearest(old.identifier, old.prefix)
            if rules.is_compatible(identifier, used_keys)
            and (old.prefix, identifier) not in used
            and ("", identifier) not in used
            and self.allowed.is_allowed(identifier, self.schedule.destinations[index])
        )
        if check_scores and others and self.detector.threshold < 1:
            candidates = self._filter_dissimilar(candidates, others)
        allocated = list(islice(candidates, count))
        used.update((new.prefix, new.identifier) for new in allocated)
        return allocated

    def _filter_dissimilar(
        self, candidates: Iterator[CallSign], others: list[CallSign]
    ) -> Iterator[CallSign]:
        """Yield the candidates that score below the threshold against all of `others`."""
        batch_size, cutoff = _MIN_BATCH_SIZE, self.detector.threshold * _THRESHOLD_MARGIN
        while batch := list(islice(candidates, batch_size)):
            max_scores = self.detector.scorer.compute_matrix(others, batch).max(axis=0)
            yield from (batch[index] for index in np.flatnonzero(max_scores < cutoff))
            batch_size = min(4 * batch_size, _MAX_BATCH_SIZE)
