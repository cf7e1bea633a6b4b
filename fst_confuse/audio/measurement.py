"""Estimate a channel from a recogniser's phone errors.

This is section 4 of Cox and Vinagre (2004), extended to insertions and deletions.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fst_confuse.audio import sphinx
from fst_confuse.audio.batch import UtteranceBatch
from fst_confuse.audio.conditions import Condition
from fst_confuse.audio.engine_loader import EngineSource, load_engine
from fst_confuse.audio.recordings import Manifest, read_manifest
from fst_confuse.audio.transcripts import parse_transcript
from fst_confuse.channel import Channel, load_channel
from fst_confuse.channel.noise import normalize_rows
from fst_confuse.fsa.batch import AcceptorBatch, build_union_arcs
from fst_confuse.lexicon import Lexicon, Word
from fst_confuse.phones import BOUNDARY, ENGLISH_PHONES, Alphabet
from fst_confuse.scoring.trellis import find_best_alignment
from fst_confuse.scoring.weights import EditWeights

SUBSTITUTION_COST, INDEL_COST = 1.0, 0.7  # HTK's 10 and 7
PRIOR_COUNT = 10.0  # the pseudo-count of the default channel in each row

# [spoken, heard]: whether `heard` is pocketsphinx's symbol for `spoken`.
_IS_CORRECT = np.array(
    [
        [sphinx.NEAREST_PHONE.get(spoken, spoken) == heard for heard in ENGLISH_PHONES]
        for spoken in ENGLISH_PHONES
    ]
)


@dataclass(frozen=True, eq=False)
class Measurement:
    """The result of `measure`.

    Attributes:
        channel: The smoothed and normalised counts.
        counts: [spoken, heard] over `ENGLISH_PHONES`. An extra last row counts insertions, and an
            extra last column counts deletions.
        recordings: The number of recordings used.
        skipped: The paths of unusable recordings.
    """

    channel: Channel
    counts: NDArray[np.float64]
    recordings: int
    skipped: tuple[str, ...]

    @property
    def phones(self) -> int:
        """The number of phones spoken."""
        return int(self.counts[:-1].sum())

    @property
    def accuracy(self) -> float:
        """Phone accuracy: (correct - inserted) / spoken."""
        return float(self.counts[:-1, :-1][_IS_CORRECT].sum() - self.counts[-1].sum()) / self.phones


def measure(
    manifest: Manifest,
    *,
    recogniser: EngineSource | None = None,
    condition: Condition | None = None,
    lexicon: Lexicon | None = None,
    seed: int = 0,
) -> Measurement:
    """Count a recogniser's phone confusions, and convert them to a channel.

    Args:
        manifest: Recordings of English words or sentences.
        recogniser: As for `load_engine`; its words are converted to phones with `lexicon`. The
            default is pocketsphinx's phone loop, which has no bias towards real words.
        condition: A degradation to apply first.
        lexicon: By default en-us. The reference is the pronunciation nearest to the hypothesis.
        seed: Seeds any added noise.
    """
    engine = sphinx.PhoneLoopEngine() if recogniser is None else load_engine(recogniser)
    batch = UtteranceBatch(read_manifest(manifest), engine.rate, condition, seed)
    lexicon = lexicon or Lexicon()
    references = {recording: recording.look_up_words(lexicon) for recording in batch.utterances}
    indel = np.full(len(ENGLISH_PHONES), np.exp(-INDEL_COST))
    weights = EditWeights(np.where(_IS_CORRECT, 1, np.exp(-SUBSTITUTION_COST)), indel, indel)
    counts = np.zeros((len(ENGLISH_PHONES) + 1,) * 2)
    for recording, hypothesis in batch.iterate_hypotheses(engine):
        if recogniser is None:
            phones = hypothesis.text.split()
        else:
            phones = _convert_to_phones(hypothesis.text, lexicon)
        heard = AcceptorBatch.from_strings([list(map(ENGLISH_PHONES.index, phones))])
        spoken = _build_pronunciation_acceptor(references[recording])
        for label_pair in find_best_alignment(weights, spoken, heard):
            counts[label_pair] += 1  # epsilon is -1, which indexes the last row or column
    return Measurement(_estimate_channel(counts), counts, batch.usable_count, tuple(batch.skipped))


def _convert_to_phones(transcript: str, lexicon: Lexicon) -> list[str]:
    """Return the transcript's first pronunciation, in pocketsphinx's phones."""
    phones = [phone for word in parse_transcript(transcript, lexicon) for phone in word.forms[0]]
    return list(sphinx.convert_phones(phones, Alphabet()))


def _build_pronunciation_acceptor(words: list[Word]) -> AcceptorBatch:
    """Return an unweighted acceptor of all pronunciations, over indices in `ENGLISH_PHONES`."""
    labels = {
        symbol: ENGLISH_PHONES.index(phone) for symbol, phone in Alphabet().base_phones.items()
    }
    word_arcs = []
    for word in words:
        variants = [[labels[p] for p in phones if p != BOUNDARY] for phones in word.forms]
        word_arcs.append(build_union_arcs(variants, [1.0] * len(variants)))
    return AcceptorBatch.from_arcs(word_arcs).concatenate_groups(range(len(words)), [len(words)])


def _estimate_channel(counts: NDArray[np.float64]) -> Channel:
    """Smooth the counts with the default channel, which alone determines an unobserved row."""
    phone_count = len(ENGLISH_PHONES)
    spoken_counts = counts[:-1].sum(axis=1)
    # A symbol such as AH represents several phones: split its counts by their spoken frequencies.
    symbol_to_phone = (_IS_CORRECT * spoken_counts[:, None]).T + 1e-6 * np.eye(phone_count)
    table = np.column_stack([counts[:, :-1] @ normalize_rows(symbol_to_phone), counts[:, -1]])
    table[-1, -1] = spoken_counts.sum()
    table += PRIOR_COUNT * load_channel().table[[*range(phone_count), -1]]
    return Channel("measured", None, ENGLISH_PHONES, ENGLISH_PHONES, normalize_rows(table)[None])
