"""Collect Whisper and wav2vec2 transcripts of real and synthetic speech, clean and degraded.

    scripts/build-data recogniser-errors SPEECH_DIRECTORY errors.tsv

Each row is one utterance and its raw transcript, correct or not. Speech Commands is excluded,
because it is the test set. The script needs the `rehearse` extra and espeak-ng, and takes about ten
CPU minutes. An interrupted run resumes from the cache.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from fst_confuse.audio import Condition, read_manifest
from fst_confuse.audio.batch import UtteranceBatch
from fst_confuse.audio.cache import Cache, get_default_cache_directory
from fst_confuse.audio.conditions import BANDS
from fst_confuse.audio.engine_loader import load_engine
from fst_confuse.audio.voices import ENGLISH_VOICES, SyntheticUtterance, load_voice
from fst_confuse.files import get_resource_directory
from fst_confuse.progress import track_progress

ENGINES = {"whisper": "openai/whisper-tiny", "wav2vec2": "facebook/wav2vec2-base-960h"}
# Below 0 dB Whisper hallucinates text that is unrelated to the spoken phones.
CONDITIONS = [
    ("clean", Condition()),
    *(("babble", Condition(noise="babble", snr=snr)) for snr in (18, 12, 6, 3)),
    *(("white", Condition(snr=snr)) for snr in (12, 6, 0)),
    ("telephone", Condition(band=BANDS["telephone"], snr=18)),
    ("reverb", Condition(reverb=0.5, noise="babble", snr=18)),
]
DEFAULT_UTTERANCE_COUNT = 588  # sampled from the pools below, for the built-in channel
# (Whisper, wav2vec2) counts. Whisper gets fewer isolated words, since it pads each input to 30 s.
POOL_SIZES = {
    "librispeech": (260, 80),
    "an4": (40, 40),
    "nato": (36, 36),
    "fsdd": (20, 40),
    "synthetic words": (260, 700),
    "synthetic phrases": (120, 120),
}


def sample_utterances(source, count, speech_directory, cache, rng):
    if not source.startswith("synthetic"):
        recordings = read_manifest(speech_directory / source / "manifest.tsv")
        return [recordings[index] for index in np.resize(rng.permutation(len(recordings)), count)]
    familiar_words = (get_resource_directory("data") / "words/familiar.txt").read_text().split()
    words = [word for word in familiar_words if word.isalpha() and 3 <= len(word) <= 8]
    voices = [load_voice(name, cache) for name in ENGLISH_VOICES]
    word_count = 1 if source == "synthetic words" else 3
    return [
        SyntheticUtterance(
            " ".join(rng.choice(words, word_count)),
            voices[index % len(voices)],
            speed=rng.choice([0.85, 1.0, 1.15]),
            pitch=rng.choice([0.9, 1.0, 1.1]),
        )
        for index in range(count)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("speech_directory", type=Path, help="Contains a directory for each corpus.")
    parser.add_argument("output_path", type=Path, help="The TSV file to write.")
    parser.add_argument("--seed", type=int, default=0, help="Seeds the sampling and the noise.")
    parser.add_argument(
        "--utterances",
        type=int,
        default=DEFAULT_UTTERANCE_COUNT,
        help="The number of utterances, at most 1,196.",
    )
    arguments = parser.parse_args()
    cache, rng = Cache(get_default_cache_directory()), np.random.default_rng(arguments.seed)
    engines = {engine_name: load_engine(name, cache=cache) for engine_name, name in ENGINES.items()}
    jobs = []
    for source, sizes in POOL_SIZES.items():
        for index, utterance in enumerate(
            sample_utterances(source, max(sizes), arguments.speech_directory, cache, rng)
        ):
            engine_names = [
                engine_name
                for engine_name, size in zip(ENGINES, sizes, strict=True)
                if index < size
            ]
            jobs.append((source, utterance, *CONDITIONS[index % len(CONDITIONS)], engine_names))
    job_indices = rng.permutation(len(jobs))[: arguments.utterances]
    with arguments.output_path.open("w", encoding="utf-8", newline="", buffering=1) as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerow(("spoken", "heard", "engine", "condition", "snr", "source", "speaker"))
        for job_index in track_progress(job_indices, "transcribing", len(job_indices)):
            source, utterance, condition_name, condition, engine_names = jobs[job_index]
            for _, samples in UtteranceBatch([utterance], 16_000, condition, arguments.seed):
                for engine_name in engine_names:
                    transcript = " ".join(engines[engine_name].hear(samples).text.split())
                    row = (
                        utterance.text,
                        transcript,
                        engine_name,
                        condition_name,
                        condition.snr,
                        source,
                        utterance.speaker,
                    )
                    writer.writerow(row)


if __name__ == "__main__":
    main()
