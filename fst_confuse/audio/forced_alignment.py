"""Generate labelled verification data by force-aligning true and false pronunciations."""

import functools
import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fst_confuse.audio import sphinx
from fst_confuse.audio.batch import UtteranceBatch
from fst_confuse.audio.conditions import Condition
from fst_confuse.audio.impostors import Impostor, build_edit_transducer, list_impostors
from fst_confuse.audio.phone_features import ForcedAligner, PhoneFeatures, iterate_aligners
from fst_confuse.audio.recordings import Manifest, Recording, read_manifest
from fst_confuse.channel import Channel, load_channel
from fst_confuse.files import Source
from fst_confuse.lexicon import Lexicon
from fst_confuse.lexicon.word import combine_verbalizations
from fst_confuse.phones import Alphabet, PhoneSequence

DEFAULT_CHANNEL = "asr-wideband"
MAX_PHONES = 40
UNIFORM_SAMPLE_COUNT = 16  # of impostors, and of other texts, per recording
WEIGHTED_SAMPLE_COUNT = 4
# The remaining, most probable, edits are acoustically too close to the truth to train on.
TRAINABLE_FRACTION = 0.8


class AlignedImpostor(NamedTuple):
    """The features of an `Impostor`. It is trainable if it is in `TRAINABLE_FRACTION`."""

    features: PhoneFeatures
    error_index: int
    is_trainable: bool

    @property
    def error_features(self) -> PhoneFeatures:
        """The feature vector of the incorrect phone."""
        return np.asarray(self.features[self.error_index])


class AlignedRecording(NamedTuple):
    """One recording, aligned with its true text and with false ones.

    Attributes:
        pronunciation: The best-scoring pronunciation of the true text.
        features: The features of that pronunciation.
        uniform_impostors: Sampled uniformly from the pronunciations at edit distance 1.
        weighted_impostors: Sampled from the same set in proportion to the channel's odds.
        other_texts: Sampled uniformly from the manifest's other texts, excluding homophones.
    """

    recording: Recording
    pronunciation: PhoneSequence
    features: PhoneFeatures
    uniform_impostors: list[AlignedImpostor]
    weighted_impostors: list[AlignedImpostor]
    other_texts: dict[str, PhoneFeatures]


@dataclass(frozen=True, eq=False)
class ForcedAlignments:
    """The aligned recordings in manifest order, and the paths of those that were skipped."""

    cases: tuple[AlignedRecording, ...]
    skipped: tuple[str, ...] = ()


def force(
    manifest: Manifest,
    *,
    channel: Source | Channel | None = None,
    lexicon: Lexicon | None = None,
    condition: Condition | None = None,
    seed: int = 0,
) -> ForcedAlignments:
    """Force-align each recording with its own text, with one-phone impostors, and with other texts.

    Args:
        manifest: Recordings of one English word each, or of a short phrase with no pause.
        channel: Weights the edits. By default `asr-wideband`.
        lexicon: By default en-us.
        condition: A degradation to apply first.
        seed: Seeds the sampling and any added noise.
    """
    batch = UtteranceBatch(read_manifest(manifest), sphinx.SAMPLE_RATE, condition, seed)
    lexicon = lexicon or Lexicon()
    edit_fst = build_edit_transducer(load_channel(channel or DEFAULT_CHANNEL))
    get_impostors = functools.lru_cache(256)(lambda phones: list_impostors(phones, edit_fst))
    pronunciations = {
        recording.text: _list_pronunciations(recording, lexicon) for recording in batch.utterances
    }
    texts = sorted(text for text in pronunciations if pronunciations[text])
    aligned = {}
    for recording, aligner in iterate_aligners(batch):
        true_variants = pronunciations[recording.text]
        if not true_variants:
            reason = f"its text has over {MAX_PHONES} phones; split it into words"
            batch.skip_utterance(recording, reason)
            continue
        pronunciation = aligner.select_pronunciation(true_variants)
        if not pronunciation:
            batch.skip_utterance(recording, "it is too short for its text; check both")
            continue
        features = aligner.extract_features(pronunciation)
        rng = np.random.default_rng([seed, zlib.crc32(features.data)])  # independent of row order
        other_texts = {}
        for index in rng.choice(len(texts), min(UNIFORM_SAMPLE_COUNT, len(texts)), replace=False):
            variants = pronunciations[texts[index]]
            is_homophone = not set(true_variants).isdisjoint(variants)
            if not is_homophone and (best := aligner.select_pronunciation(variants)):
                other_texts[texts[index]] = aligner.extract_features(best)
        impostors = [
            impostor
            for impostor in get_impostors(pronunciation)
            if impostor.pronunciation not in true_variants
            and aligner.can_align(impostor.pronunciation)
        ]
        uniform, weighted = _sample_impostors(aligner, impostors, rng)
        aligned[recording] = AlignedRecording(
            recording=recording,
            pronunciation=pronunciation,
            features=features,
            uniform_impostors=uniform,
            weighted_impostors=weighted,
            other_texts=other_texts,
        )
    cases = tuple(aligned[recording] for recording in batch.utterances if recording in aligned)
    return ForcedAlignments(cases, tuple(batch.skipped))


def _sample_impostors(
    aligner: ForcedAligner, impostors: list[Impostor], rng: np.random.Generator
) -> tuple[list[AlignedImpostor], list[AlignedImpostor]]:
    """Align a uniform and a weighted sample of `impostors`, which are sorted by increasing odds."""
    count = len(impostors)

    def align_impostor(index: int) -> AlignedImpostor:
        return AlignedImpostor(
            features=aligner.extract_features(impostors[index].pronunciation),
            error_index=impostors[index].error_index,
            is_trainable=index < TRAINABLE_FRACTION * count,
        )

    odds = np.array([impostor.odds for impostor in impostors])
    uniform = rng.choice(count, min(UNIFORM_SAMPLE_COUNT, count), replace=False)
    weighted = rng.choice(count, WEIGHTED_SAMPLE_COUNT, p=odds / odds.sum())
    return list(map(align_impostor, uniform)), list(map(align_impostor, weighted))


def _list_pronunciations(recording: Recording, lexicon: Lexicon) -> list[PhoneSequence]:
    """Return the text's pronunciations in pocketsphinx's phones, up to `MAX_PHONES` long."""
    phrase = combine_verbalizations(recording.text, [recording.look_up_words(lexicon)])
    alphabet = Alphabet()
    converted = dict.fromkeys(sphinx.convert_phones(phones, alphabet) for phones in phrase.forms)
    return [phones for phones in converted if len(phones) <= MAX_PHONES]
