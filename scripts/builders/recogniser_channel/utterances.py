"""Read the Whisper and wav2vec2 hypotheses that `scripts/build-data recogniser-errors` writes."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from builders.recogniser_channel.earnings import is_usable_segment
from fst_confuse.errors import ConfuseError
from fst_confuse.fitting.rates import ErrorRates
from fst_confuse.fitting.segmentation import AlignedSegment, segment_transcript
from fst_confuse.lexicon import Lexicon
from fst_confuse.phones import BOUNDARY

CLEAN_SNR = 24.0  # the SNR assigned to speech without added noise
# A hypothesis with more phones than ratio * reference phones + margin is a hallucination.
_HALLUCINATION_RATIO = 1.5
_HALLUCINATION_MARGIN = 2


class RecognisedUtterance(NamedTuple):
    """A reference and a hypothesis, as words and as phones. `snr` is None without added noise."""

    words: AlignedSegment
    phones: AlignedSegment
    condition: str
    snr: float | None


def _transcribe_text(lexicon: Lexicon, text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the tokens and unstressed phones of `text`, or empty tuples on failure."""
    try:
        tokens = lexicon.split(re.sub(r"[^\w' ]", " ", text.lower()))
        phones = [phone for word in lexicon.words(tokens) for phone in word.forms[0]]
    except ConfuseError:
        return (), ()
    return tokens, tuple(phone.rstrip("012") for phone in phones if phone != BOUNDARY)


def read_utterances(path: Path) -> list[RecognisedUtterance]:
    """Read a TSV file of hypotheses. A hallucinated or unpronounceable one becomes empty."""
    lexicon = Lexicon()
    utterances = []
    with path.open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream, delimiter="\t"):
            spoken_words, spoken_phones = _transcribe_text(lexicon, row["spoken"])
            heard_words, heard_phones = _transcribe_text(lexicon, row["heard"])
            max_phones = _HALLUCINATION_RATIO * len(spoken_phones) + _HALLUCINATION_MARGIN
            if len(heard_phones) > max_phones:
                heard_words, heard_phones = (), ()
            utterances.append(
                RecognisedUtterance(
                    words=AlignedSegment(spoken_words, heard_words),
                    phones=AlignedSegment(spoken_phones, heard_phones),
                    condition=row["condition"],
                    snr=float(row["snr"]) if row["snr"] else None,
                )
            )
    return utterances


def count_usable_segments(utterances: Iterable[RecognisedUtterance]) -> Counter[AlignedSegment]:
    return Counter(
        segment
        for utterance in utterances
        for segment in segment_transcript(*utterance.words)
        if is_usable_segment(segment)
    )


def measure_error_rates(utterances: Sequence[RecognisedUtterance]) -> ErrorRates:
    """Measure the phone substitution, deletion and insertion rates by Levenshtein alignment."""
    edit_counts = Counter(
        edit.tag for utterance in utterances for edit in Levenshtein.editops(*utterance.phones)
    )
    phone_count = sum(len(utterance.phones.spoken) for utterance in utterances)
    return ErrorRates(
        edit_counts["replace"] / phone_count,
        edit_counts["delete"] / phone_count,
        edit_counts["insert"] / (edit_counts["insert"] + phone_count),
    )


def group_by_snr(
    utterances: Iterable[RecognisedUtterance],
) -> dict[float, list[RecognisedUtterance]]:
    """Group the clean, babble and white-noise utterances, in increasing order of SNR."""
    groups: dict[float, list[RecognisedUtterance]] = {}
    for utterance in utterances:
        if utterance.condition in ("clean", "babble", "white"):
            snr = CLEAN_SNR if utterance.snr is None else utterance.snr
            groups.setdefault(snr, []).append(utterance)
    return dict(sorted(groups.items()))
