"""Read Rev.com's Earnings-21: reference transcripts of calls, and five recognisers' hypotheses."""

import csv
import gzip
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fst_confuse.fitting.segmentation import AlignedSegment, segment_transcript
from fst_confuse.lexicon.dictionaries import get_built_in_dictionary

MAX_SEGMENT_WORDS = 3  # on each side; a longer segment is mostly speech that a transcriber omitted
_HELD_OUT_CALL_INTERVAL = 4  # every fourth call is held out to test multiword errors
_HESITATIONS = frozenset("uh um ah er eh mm hmm mhm".split())
_ISOLATED_ERROR_PATTERN = [False, False, True, False, False]


class WordSubstitution(NamedTuple):
    """A single-word error with two correct words on each side. The fields are the TSV's columns."""

    spoken: str
    heard: str
    engine: str
    split: str


@cache
def is_ordinary_word(word: str) -> bool:
    """Return whether `word` is in the dictionary and is not a numeral, letter or hesitation."""
    return (
        bool(re.fullmatch(r"[a-z][a-z']+|a|i", word))
        and word not in _HESITATIONS
        and word in get_built_in_dictionary("en-us").index
    )


def is_usable_segment(segment: AlignedSegment) -> bool:
    """Return whether `segment` is acoustic evidence, unlike a false start that was edited out."""
    return all(
        0 < len(words) <= MAX_SEGMENT_WORDS and all(map(is_ordinary_word, words))
        for words in segment
    )


@dataclass(frozen=True)
class EarningsCorpus:
    directory: Path

    def read_substitutions(self, split: str) -> list[WordSubstitution]:
        with (self.directory / "substitutions.tsv").open(encoding="utf-8") as stream:
            rows = [row for row in csv.DictReader(stream, delimiter="\t") if row["split"] == split]
        return [WordSubstitution(*(row[name] for name in WordSubstitution._fields)) for row in rows]

    def count_training_segments(self) -> dict[str, Counter[AlignedSegment]]:
        """Count each engine's usable segments, correct or not, in the training calls."""
        counts: dict[str, Counter[AlignedSegment]] = {}
        for engine, segments in self._align_transcripts(held_out=False):
            counts.setdefault(engine, Counter()).update(filter(is_usable_segment, segments))
        return counts

    def find_held_out_multiword_errors(self) -> list[AlignedSegment]:
        """List the distinct errors of two or three words with two correct words on each side."""
        errors = set()
        for _, segments in self._align_transcripts(held_out=True):
            is_error = [segment.spoken != segment.heard for segment in segments]
            errors |= {
                segment
                for index, segment in enumerate(segments)
                if is_error[max(index - 2, 0) : index + 3] == _ISOLATED_ERROR_PATTERN
                and max(map(len, segment)) > 1
                and is_usable_segment(segment)
            }
        return sorted(errors)

    def _align_transcripts(self, *, held_out: bool) -> Iterator[tuple[str, list[AlignedSegment]]]:
        """Yield the engine and the aligned segments of each training or held-out hypothesis."""
        calls: dict[str, dict[str, list[str]]] = {}
        with gzip.open(self.directory / "transcripts.tsv.gz", "rt", encoding="utf-8") as stream:
            next(stream)  # header
            for line in stream:
                call, source, text = line.split("\t")
                words = [
                    word for word in text.replace("-", " ").split() if word not in _HESITATIONS
                ]
                calls.setdefault(call, {})[source] = words
        for index, call in enumerate(sorted(calls)):
            if (index % _HELD_OUT_CALL_INTERVAL == 0) == held_out:
                reference = calls[call].pop("reference")
                for engine, hypothesis in calls[call].items():
                    yield engine, list(segment_transcript(reference, hypothesis))
