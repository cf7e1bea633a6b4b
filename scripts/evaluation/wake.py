"""Count how many of the top-ranked words really trigger an open-source wake-word engine.

The engine is microWakeWord, with its packaged models and default thresholds. Each word is
synthesised with Piper. It needs the bench and rehearse extras.
"""

import argparse
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures
from pymicro_wakeword import Model as WakeModel

import fst_confuse as fc
from evaluation.ranking_task import RankingTask
from evaluation.runner import OutputBlocks, run_parts
from fst_confuse.analysis.wake import wake
from fst_confuse.audio.cache import Cache, get_default_cache_directory
from fst_confuse.audio.voices import ENGLISH_VOICES, SyntheticUtterance, load_voice
from fst_confuse.lexicon import list_headwords
from fst_confuse.report.output import OutputTable

WAKE_WORD = "alexa"
TOP_K = 300
VOICE_NAMES = ENGLISH_VOICES[:2]
SAMPLE_RATE = 16_000
NOISE_STD = 1e-3  # the engine adapts to the noise floor, so it needs a nonzero one
SIMILARITY_BIN_EDGES = (0, 0.05, 0.1, 0.2, 0.3, 1)


@cache
def load_voices() -> list[Any]:
    return [load_voice(name, Cache(get_default_cache_directory())) for name in VOICE_NAMES]


@cache
def run_detector(text: str) -> tuple[bool, ...]:
    """Return whether `text` triggers the engine, for each voice."""
    detections = []
    for voice in load_voices():
        utterance = SyntheticUtterance(text, voice, speed=1.0, pitch=1.0)
        waveform = np.pad(utterance.load_samples(SAMPLE_RATE), SAMPLE_RATE)
        waveform = waveform + np.random.default_rng(0).normal(0, NOISE_STD, len(waveform))
        pcm = (waveform * 32767).astype("<i2").tobytes()
        frames = MicroWakeWordFeatures().process_streaming(pcm)
        engine = MicroWakeWord.from_builtin(WakeModel(WAKE_WORD))
        detections.append(any(map(engine.process_streaming, frames)))
    return tuple(detections)


def rank_by_edit_distance(words: list[str]) -> dict[str, list[str]]:
    """Return each peer's `TOP_K` words, with ties broken at random."""
    task = RankingTask([*words, WAKE_WORD])
    tie_breakers = np.random.default_rng(0).random(len(words))
    scorers = {
        "Levenshtein": task.build_levenshtein_scorer(),
        "normalised Indel": task.build_indel_scorer(),
    }
    rankings = {}
    for method, score_candidates in scorers.items():
        order = np.lexsort((tie_breakers, -score_candidates(WAKE_WORD)[:-1]))
        rankings[method] = [words[index] for index in order[:TOP_K]]
    return rankings


def build_detection_table(rankings: dict[str, list[str]]) -> OutputTable:
    rows = []
    for method, words in rankings.items():
        detections = np.array([run_detector(word) for word in words])  # [word, voice]
        rows.append((method, int(detections.any(axis=1).sum()), *detections.sum(axis=0).tolist()))
    return OutputTable(("method", "in any voice", *VOICE_NAMES), rows)


def build_similarity_table(words: list[str], similarities: dict[str, float]) -> OutputTable:
    """Tabulate the trigger rate of `words` in each similarity bin."""
    rows = []
    for lower, upper in pairwise(SIMILARITY_BIN_EDGES):
        hits = [any(run_detector(word)) for word in words if lower < similarities[word] <= upper]
        if hits:
            rows.append((f"{lower:g} to {upper:g}", len(hits), f"{np.mean(hits):.0%}"))
    return OutputTable(("likeness", "words", "that woke it"), rows)


def evaluate_words(arguments: argparse.Namespace) -> OutputBlocks:
    """Test each method's top-ranked words. The common words were used to tune the parameters."""
    common_words = RankingTask.from_directory(arguments.data).candidates
    dictionary = set(filter(str.isalpha, list_headwords("en-us")))
    word_lists = {
        "common words": [word for word in common_words if word != WAKE_WORD],
        "the rest of en-us": sorted(dictionary - {*common_words, WAKE_WORD}),
    }
    for name, words in word_lists.items():
        vocabulary = fc.Model(channel="recogniser").compile(words)
        (result,) = wake(WAKE_WORD, within=vocabulary, top=2 * TOP_K)
        similarities = {
            trigger.phrase: trigger.likeness
            for trigger in result.triggers
            if " " not in trigger.phrase
        }
        top_words = list(similarities)[:TOP_K]
        yield f"True triggers in the first {TOP_K} of {len(words):,} ({name})"
        yield build_detection_table({"wake": top_words, **rank_by_edit_distance(words)})
        yield build_similarity_table(top_words, similarities)


def main() -> None:
    run_parts(argparse.ArgumentParser(description=__doc__), {"words": evaluate_words})


if __name__ == "__main__":
    main()
