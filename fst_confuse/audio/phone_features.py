"""Per-phone confidence features from a Viterbi forced alignment under pocketsphinx's HMMs.

The alignment is compared with three alternatives: the best phone of each frame in isolation, an
unconstrained phone loop, and the pronunciations at edit distance 1. All costs are in nats.
"""

import math
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from fst_confuse.audio import dtw, features, sphinx
from fst_confuse.audio.batch import UtteranceBatch
from fst_confuse.audio.dtw import NO_SKIP, Costs, Indices
from fst_confuse.audio.endpoints import find_speech_span
from fst_confuse.audio.recordings import Recording
from fst_confuse.audio.sphinx import STATES_PER_PHONE, AcousticModel
from fst_confuse.audio.waveform import Samples
from fst_confuse.phones import ENGLISH_PHONES, VOWELS, PhoneSequence

PhoneFeatures = NDArray[np.float64]
"""[phone, feature]. `ForcedAligner.extract_features` lists the columns."""

MARGIN_FRAMES = 15  # retained on each side of the detected speech
NORMALIZATION_GROUP_SIZE = 25  # the maximum number of recordings that share a cepstral mean
MAX_SPEECH_SECONDS = 8
# Cost differences are divided by these, because correlated frames overstate the evidence.
SOFTMIN_TEMPERATURES = np.array([5.0, 15.0])

# Even when correct, vowels fit their models better than stops and weak fricatives do.
_MANNER_CLASSES = (VOWELS, ("p", "t", "k", "b", "d", "g"), ("f", "th", "v", "dh", "hh"))


class ForcedAligner:
    """Aligns any number of pronunciations with one recording's [frame, HMM state] costs."""

    def __init__(self, model: AcousticModel, state_costs: Costs) -> None:
        self._model, self._state_costs = model, state_costs
        monophone_costs = state_costs[:, model.monophone_states]
        loop_totals = _decode_phone_loop(monophone_costs)
        self._phone_costs = monophone_costs.min(axis=2)  # [frame, phone], of its best state
        self._phone_ranks = _rank_within_rows(self._phone_costs)
        self._loop_frame_costs = np.diff(loop_totals.min(axis=1), prepend=0)
        self._loop_ranks = _rank_within_rows(loop_totals)
        self._speech_phone_ids = np.flatnonzero(np.isin(model.phones, ENGLISH_PHONES))
        self._silence_costs = self._phone_costs[:, model.phones.index(sphinx.SILENCE)].copy()

    def can_align(self, pronunciation: PhoneSequence) -> bool:
        """Return whether the recording has at least one frame for each HMM state."""
        return STATES_PER_PHONE * len(pronunciation) <= len(self._state_costs)

    def select_pronunciation(self, pronunciations: Sequence[PhoneSequence]) -> PhoneSequence | None:
        """Return the pronunciation of least Viterbi cost, or None if none can be aligned."""

        def compute_cost(pronunciation: PhoneSequence) -> float:
            return float(self._compute_viterbi_costs(self._encode_phones(pronunciation)[None])[0])

        return min(filter(self.can_align, pronunciations), key=compute_cost, default=None)

    def extract_features(self, pronunciation: PhoneSequence) -> PhoneFeatures:
        """Align `pronunciation`, which must satisfy `can_align`, and return its features.

        The columns are:
            0-2: The phone's mean triphone cost, monophone cost, and excess over the phone loop.
            3-8: The fraction of its frames in which it ranks first, and in the top three: among
                isolated frames, in the phone loop, and among the positions of the alignment.
            9-13: Its minimum and maximum triphone and monophone costs; its total triphone cost.
            14: Its log duration.
            15-16: The word's mean excess over the phone loop, and its compressed total excess.
            17-22: The margins of `_compute_edit_margins`.
            23-27: Indicators of its manner class, and of word-initial and word-final position.
        """
        phone_ids = self._encode_phones(pronunciation)
        phone_count = len(phone_ids)
        states = self._model.get_triphone_states(phone_ids[None]).ravel()
        costs = dtw.pad_with_silence(
            np.take(self._state_costs, states, axis=1), self._silence_costs
        )
        totals = dtw.accumulate_costs(costs, NO_SKIP)
        path = dtw.backtrace_path(totals, NO_SKIP)[1:-1]
        path_costs = costs[np.arange(len(path)) + 1, path]
        frames = np.flatnonzero((path > 0) & (path <= len(states)))  # those that are not silence
        positions = (path[frames] - 1) // STATES_PER_PHONE  # each one's index in `pronunciation`
        frame_phones = phone_ids[positions]
        starts, durations = np.flatnonzero(np.diff(positions, prepend=-1)), np.bincount(positions)

        frame_costs = (path_costs[frames], self._phone_costs[frames, frame_phones])
        excess = path_costs - self._loop_frame_costs
        state_totals = totals[frames + 1, 3:-1]  # without the padding and silence columns
        position_totals = state_totals.reshape(len(frames), -1, STATES_PER_PHONE).min(axis=2)
        ranks = (
            self._phone_ranks[frames, frame_phones],
            self._loop_ranks[frames, frame_phones],
            _rank_within_rows(position_totals)[np.arange(len(frames)), positions],
        )
        in_top_k = [rank < k for rank in ranks for k in (1, 3)]
        sums = np.add.reduceat(np.column_stack([*frame_costs, excess[frames], *in_top_k]), starts)
        extremes = [
            ufunc.reduceat(values, starts)
            for values in frame_costs
            for ufunc in (np.minimum, np.maximum)
        ]
        frame_statistics = np.column_stack([sums / durations[:, None], *extremes, sums[:, 0]])

        # Phone i and its two neighbours span the frames from boundaries[i] to boundaries[i + 3].
        boundaries = [0, 0, *frames[starts[1:]], len(path), len(path)]
        edit_margins = [
            self._compute_edit_margins(phone_ids, i, slice(boundaries[i], boundaries[i + 3]))
            for i in range(phone_count)
        ]
        word_fit = np.tile([excess[frames].mean(), np.arcsinh(excess.sum() / 10)], (phone_count, 1))
        manners = [[phone in manner for manner in _MANNER_CLASSES] for phone in pronunciation]
        is_word_edge = np.arange(phone_count)[:, None] == [0, phone_count - 1]
        return np.column_stack(
            [frame_statistics, np.log(durations), word_fit, edit_margins, manners, is_word_edge]
        )

    def _compute_edit_margins(
        self, phone_ids: Indices, position: int, frames: slice
    ) -> NDArray[np.float64]:
        """Return the cost increase from a substitution, insertion and deletion at `position`.

        Only that phone and its neighbours are realigned, over `frames`. Each kind of edit gives a
        soft minimum at each of `SOFTMIN_TEMPERATURES`, compressed by arcsinh.
        """
        phone_id = phone_ids[position]
        other_ids = self._speech_phone_ids[self._speech_phone_ids != phone_id]
        substitutions = np.tile(phone_ids, (len(other_ids), 1))
        substitutions[:, position] = other_ids
        insertions = np.vstack(
            [np.insert(substitutions, i, phone_id, axis=1) for i in (position, position + 1)]
        )
        deletion = np.delete(phone_ids, position)[None]
        start, end = max(position - 1, 0), position + 2
        unedited_cost = self._compute_viterbi_costs(phone_ids[None], slice(start, end), frames)
        margins = []
        for edited, length_change in ((substitutions, 0), (insertions, 1), (deletion, -1)):
            costs = self._compute_viterbi_costs(edited, slice(start, end + length_change), frames)
            scaled_gains = (unedited_cost - costs)[:, None] / SOFTMIN_TEMPERATURES
            margins.append(-np.logaddexp.reduce(scaled_gains))
        return np.asarray(np.arcsinh(np.clip(np.concatenate(margins), -50, 50)))

    def _compute_viterbi_costs(
        self, phone_ids: Indices, positions: slice = slice(None), frames: slice = slice(None)
    ) -> NDArray[np.float64]:
        """Return the cost of aligning `positions` of each row of `phone_ids` with `frames`."""
        states = self._model.get_triphone_states(phone_ids)[:, positions]
        costs = np.take(self._state_costs[frames], states.ravel(), axis=1)
        offsets = np.arange(len(phone_ids) + 1) * states[0].size
        return dtw.score_templates(costs, self._silence_costs[frames], offsets, NO_SKIP)

    def _encode_phones(self, pronunciation: PhoneSequence) -> Indices:
        return np.array([self._model.phones.index(phone) for phone in pronunciation])


def iterate_aligners(batch: UtteranceBatch[Recording]) -> Iterator[tuple[Recording, ForcedAligner]]:
    """Yield an aligner for each usable recording, in an order independent of the manifest's.

    Each speaker's recordings are shuffled and split into groups for cepstral mean normalisation.
    """
    model = AcousticModel()
    group_keys: dict[Recording, tuple[str | None, int]] = {}
    shuffled = sorted(batch.utterances, key=_get_shuffle_key)
    for speaker, speaker_group in groupby(shuffled, lambda recording: recording.speaker):
        speaker_recordings = list(speaker_group)
        group_count = math.ceil(len(speaker_recordings) / NORMALIZATION_GROUP_SIZE)
        for index, recording in enumerate(speaker_recordings):
            group_keys[recording] = (speaker, index * group_count // len(speaker_recordings))
    for _, group in groupby(batch.iterate_samples(shuffled), lambda item: group_keys[item[0]]):
        recordings, clips = [], []
        for recording, samples in group:
            clip = _trim_silence(samples)
            if len(clip) > MAX_SPEECH_SECONDS * sphinx.SAMPLE_RATE:
                reason = f"it has over {MAX_SPEECH_SECONDS} s of speech; split it into words"
                batch.skip_utterance(recording, reason)
            else:
                recordings.append(recording)
                clips.append(clip)
        if clips:
            for recording, costs in zip(recordings, model.compute_state_costs(clips), strict=True):
                yield recording, ForcedAligner(model, costs)


def _get_shuffle_key(recording: Recording) -> tuple[str, int]:
    """Return a key that sorts by speaker, and then in a deterministic pseudo-random order."""
    return recording.speaker or "", zlib.crc32(f"{recording.text} {recording.path.stem}".encode())


def _trim_silence(samples: Samples) -> Samples:
    factor = sphinx.SAMPLE_RATE // features.SAMPLE_RATE
    decimated = samples[: len(samples) // factor * factor].reshape(-1, factor).mean(axis=1)
    start, end = find_speech_span(features.extract_features(decimated, "imelda1").levels)
    hop_size = factor * features.HOP_SIZE
    return samples[max(start - MARGIN_FRAMES, 0) * hop_size : (end + MARGIN_FRAMES) * hop_size]


def _decode_phone_loop(costs: Costs) -> Costs:
    """Run Viterbi over a free phone loop on [frame, phone, state] costs.

    Returns:
        [frame, phone]: the least total cost of a path that is in that phone at that frame.
    """
    phone_totals = np.empty(costs.shape[:2], np.float32)
    totals = np.full(costs.shape[1:], np.inf)
    predecessor_totals = totals.copy()
    predecessor_totals[:, 0] = 0
    for frame, frame_costs in enumerate(costs):
        totals = frame_costs + np.minimum(totals, predecessor_totals)
        predecessor_totals[:, 0] = totals[:, -1].min()
        predecessor_totals[:, 1:] = totals[:, :-1]
        phone_totals[frame] = totals.min(axis=1)
    return phone_totals


def _rank_within_rows(costs: Costs) -> NDArray[np.intp]:
    return costs.argsort(axis=1, kind="stable").argsort(axis=1)
